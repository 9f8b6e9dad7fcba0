"""The findings and the methods of a multilevel study, in plain words and for a manuscript."""

from collections.abc import Iterator

import numpy as np

from bayeslcr.model.priors import GROUP_SD
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.classes import class_names, has_classes, shown_classes
from bayeslcr.report.multilevel.tables import (
    ALL,
    candidates_frame,
    class_shares_frame,
    has_group_classes,
    shares_frame,
    variation_frame,
)
from bayeslcr.report.naming import Shown
from bayeslcr.report.wording import in_words, joined, percent, series, share_text

_OFTEN = 0.01  # of the proposals to jump between modes
_NEAR_BIC = 2.0  # a difference under which two numbers of classes fit about as well


def _groups(view: Posterior, shown: Shown) -> str:
    groups = view.codebook.multilevel
    return f"{groups.count:,} groups ({shown(str(groups.column))})"


def _given_predictors(view: Posterior) -> str:
    return ", beyond what the predictors explain" * bool(view.codebook.design.terms)


def near_numbers(view: Posterior) -> list[int]:
    """List the other numbers of classes of groups that fit about as well as the chosen one."""
    table = candidates_frame(view)
    return table.index[
        (table["bic"] < table["bic"].min() + _NEAR_BIC) & ~table["reported"]
    ].tolist()


def competing_divisions(view: Posterior) -> str:
    """Say so if the chains often jumped between modes that divide the groups differently."""
    counts = view.run.moves.get("jump_modes", [])
    is_frequent = sum(it.accepted for it in counts) > _OFTEN * sum(it.proposed for it in counts)
    return is_frequent * (
        "The groups can be divided in more than one way that fits well, and the results average "
        "over those."
    )


def group_finding(view: Posterior, shown: Shown) -> str:
    """State the number of classes of groups, and how much of the variation lies between them."""
    groups, was_chosen = view.codebook.multilevel, len(candidates_frame(view)) > 1
    if not groups or not has_classes(view):
        return ""
    near = series(map(in_words, near_numbers(view)))
    near = near and f"By BIC, {near} would fit about as well."
    if groups.classes == 1:
        among = f"{_groups(view, shown)}{_given_predictors(view)}"
        finding = f"There is no evidence of classes among the {among}."
        return joined(finding, near) * was_chosen
    if not has_group_classes(view):
        return ""
    total = variation_frame(view).loc[ALL]
    between = "" if np.isnan(total["mean"]) else "{} ({})".format(*share_text(total))
    return joined(
        f"The {_groups(view, shown)} {'fall' if was_chosen else 'were divided'} into "
        f"{in_words(groups.classes)} "
        f"classes{', as chosen by BIC' * was_chosen}{_given_predictors(view)}.",
        near,
        between and f"Of the variation in their members' classes, {between} lies between those.",
        competing_divisions(view),
    )


def compositions(view: Posterior) -> Iterator[tuple[int, str, list[tuple[str, str]]]]:
    """Yield each class of groups' number, its share of them, and its members' shares by name."""
    shares, names = shares_frame(view)["mean"], class_names(view)[: shown_classes(view)]
    for h, size in enumerate(class_shares_frame(view)["mean"], start=1):
        pairs = zip(names, shares.loc[h], strict=False)
        yield h, percent(size), [(name, percent(it)) for name, it in pairs if not np.isnan(it)]


def model_methods(view: Posterior, shown: Shown) -> list[str]:
    """Describe the classes of groups, and how their number was reached."""
    groups, sentences = view.codebook.multilevel, []
    if groups.classes > 1:
        sentences.append(
            f"Each of the {_groups(view, shown)} belonged to one of {in_words(groups.classes)} "
            "latent classes of groups, which set the intercepts of its members' class "
            "probabilities (Vermunt 2003)."
        )
        if view.codebook.survey.weights:
            sentences.append(
                "Weights were scaled within each group to its size, and the group had their mean."
            )
    if len(candidates_frame(view)) > 1:
        sentences.append(
            "Given the number of classes of members, that of groups was chosen by BIC, with the "
            "number of groups as its sample size (Lukociene, Varriale and Vermunt 2010)."
        )
    return sentences


def group_priors(view: Posterior) -> list[str]:
    prior = (
        "What a class of groups added to each log odds, and the log of its own share, had normal "
        f"priors with standard deviation {GROUP_SD:g}, up to a constant."
    )
    return [prior] * (view.codebook.multilevel.classes > 1)
