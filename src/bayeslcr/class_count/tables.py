"""The tables of the numbers of classes and of the secondary modes, with their verdicts."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from bayeslcr.class_count.choice import Choice, SecondaryModeSummary, Step
from bayeslcr.class_count.criteria import information_criteria
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.specification import Specification

Stop = Literal["limit", "pairs", "rare class", "threshold", "chance"]

LISTED = 0.01  # the weight from which a secondary mode is listed

_WHOLE = 0.7  # a class is divided if less than this share of it stays together
_WHY_NOT_EXACT = {
    "misfit": (
        "Taken whole, further classes still improve the fit by more than chance, as happens when "
        "items are not quite independent within classes. The posterior number would then grow "
        "with the sample, so it was not used."
    ),
    "unsettled": "The posterior of the number was sampled, and did not converge.",
    "too large": "With so many respondents, the posterior of the number is not sampled.",
    "unavailable": (
        "The posterior of the number cannot be sampled for this model. That needs every item to "
        "be categorical and independent within a class, no waves, survey design or known classes, "
        "the default kind of prior, and not too many predictors."
    ),
}


def gain_table(steps: Sequence[Step]) -> pd.DataFrame:
    """Tabulate the steps by number of classes.

    ``relative_gain`` is a step's gain, less its part from pairs, over the sum of the earlier gains.
    """
    columns = ["log_likelihood", "parameters", "gain", "gain_se", "from_pairs"]
    table = pd.DataFrame(
        [[getattr(step, name) for name in columns] for step in steps],
        pd.RangeIndex(1, len(steps) + 1, name="classes"),
        columns,
    ).astype(dict.fromkeys(columns, float) | {"parameters": int})
    earlier = table["gain"].cumsum().shift()
    table["relative_gain"] = (table["gain"] - table["from_pairs"]) / earlier.where(earlier > 0)
    table["smallest_class"] = [round(step.smallest_class, 12) for step in steps]
    return table


def criteria_table(steps: Sequence[Step], respondents: int, has_design: bool) -> pd.DataFrame:
    """Add the information criteria and the entropy to the `gain_table`.

    Under a survey's design, every row is adjusted by the design effect of the largest model.
    """
    table = gain_table(steps)
    effect = steps[-1].design_effect if has_design and steps else 1.0
    return table.assign(
        **information_criteria(table["log_likelihood"], table["parameters"], respondents, effect),
        entropy=[step.entropy for step in steps],
        replicated=[step.replicated for step in steps],
        design_effect=effect if has_design else np.nan,
    )


def class_choice(choice: Choice | None, specification: Specification, classes: int) -> pd.DataFrame:
    """Return the table of gains with its verdict. The fit describes ``classes`` classes."""
    table = gain_table(choice.steps if choice else [])
    table["reported"] = table.index == classes
    table.attrs["verdict"] = verdict(choice, specification)
    return table


def verdict(choice: Choice | None, specification: Specification) -> str:
    """Say how the number of classes was reached."""
    if choice and choice.route.account:
        return choice.route.account
    if choice and choice.route.kind == "chosen":
        return (
            f"{why_chosen(choice, specification.min_gain)} A chosen number has no probability, and "
            "the intervals take it as known."
        )
    if specification.fixed:
        return f"The number of classes was set to {specification.most_classes}."
    if choice:
        return (
            "The number of classes was sampled with everything else, as the gains show no sign of "
            "the misfit that would inflate it."
        )
    return "The number of classes was sampled with everything else, with no check for misfit."


def why_chosen(choice: Choice, min_gain: float) -> str:
    route = choice.route
    if route.by_gains not in (None, route.classes):
        return (
            f"The known classes leave {route.classes} in all. By what each class adds to the fit, "
            f"the answers alone would give {route.by_gains}."
        )
    opening = "The number of classes was chosen by what each class adds to the fit"
    if choice.covariances and choice.covariances.reason:
        is_allowed_for = bool(choice.covariances.shapes or choice.covariances.residuals)
        tables = " The tables of fit do not allow for that." * is_allowed_for
        return f"{opening}. It is {route.classes}, because {choice.covariances.reason}.{tables}"
    if choice.covariances:  # Such items have no posterior of the number, whatever the gains.
        return f"{opening}: {_by_gains(route.classes, choice.steps, min_gain)}"
    return (
        f"{opening}: {_by_gains(route.classes, choice.steps, min_gain)} "
        f"{_WHY_NOT_EXACT[route.reason or 'unsettled']}"
    )


def stopping_reason(classes: int, steps: Sequence[Step], min_gain: float) -> Stop:
    """Return why the rule of gains stopped at this number of classes."""
    if classes >= len(steps):
        return "limit"
    last, left_out = steps[classes - 1], steps[classes]
    earlier, net = _sum_of_gains(steps[:classes]), left_out.gain - left_out.from_pairs
    if left_out.from_pairs > max(net, 0.0):
        return "pairs"
    has_earlier = classes > (2 if math.isnan(steps[0].gain) else 1)
    if has_earlier and last.gain - last.from_pairs < min_gain * (earlier - last.gain):
        return "rare class"
    return "threshold" if 0 < net < min_gain * earlier else "chance"


def _sum_of_gains(steps: Sequence[Step]) -> float:
    return float(np.nansum([step.gain for step in steps]))


def _by_gains(classes: int, steps: Sequence[Step], min_gain: float) -> str:
    """Put the `stopping_reason` into words."""
    reason = stopping_reason(classes, steps, min_gain)
    if reason == "limit":
        return f"{classes} is the most that the options and the data allow."
    if reason == "pairs":
        return f"class {classes + 1} would mostly make up for items that overlap."
    if reason == "rare class":
        return (
            f"class {classes} adds little, but clearly more than chance, and the gains end there."
        )
    left_out = steps[classes]
    if reason == "threshold":
        relative = (left_out.gain - left_out.from_pairs) / _sum_of_gains(steps[:classes])
        share = math.floor(1000 * relative) / 10  # so that it never reads as enough
        amount = f"{share:.1f}%" if share else "under 0.1%"
        before = "the earlier ones"
        if not math.isnan(steps[0].gain):
            before = "the dependence within classes and any earlier ones"
        return (
            f"class {classes + 1} would add {amount} to what {before} added, and "
            f"{100 * min_gain:g}% is needed."
        )
    overlap = ", apart from making up for items that overlap" if left_out.from_pairs > 0 else ""
    return f"class {classes + 1} would add no more than chance{overlap}."


def solutions(
    choice: Choice | None, profiles: Floats, shares: Floats, names: list[str], items: list[str]
) -> pd.DataFrame:
    """Tabulate the reported mode, whose signature is ``profiles``, and the secondary modes."""
    columns = ["weight", "agreement", "moved", "smallest_class", "difference"]
    rows: list[tuple[float, float, float, float, str]] = []
    if choice:
        weight = 1.0 - sum(secondary.weight for secondary in choice.alternatives)
        rows.append((weight, 1.0, 0.0, float(shares.min()), "The solution that is reported."))
    for secondary in choice.alternatives if choice else []:
        if choice and secondary.weight >= LISTED:
            order = mode_order(profiles, choice)
            overlap = np.array(secondary.overlap)[order]
            moved = 1 - np.trace(secondary.overlap)
            smallest = overlap.sum(axis=0).min()
            difference = _difference(secondary, overlap, order, names, items)
            rows.append((secondary.weight, secondary.agreement, moved, smallest, difference))
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="solution"), columns)


def mode_order(profiles: Floats, choice: Choice) -> Integers:
    """Match each class of a signature with a class of the search's best mode, by L1 distance.

    What is withheld is NaN in both, so it is matched with its like.
    """
    mode = np.array(choice.profiles)
    distances = np.nansum(np.abs(profiles[:, None] - mode), axis=2)
    distances += np.sum(np.isnan(profiles)[:, None] != np.isnan(mode), axis=2)
    return linear_sum_assignment(distances)[1]


def _difference(
    secondary: SecondaryModeSummary,
    overlap: Floats,
    order: Integers,
    names: list[str],
    items: list[str],
) -> str:
    """Say how a secondary mode differs. ``overlap`` is by reported class, and then by its class."""
    sizes = overlap.sum(axis=1)
    destinations = overlap.argmax(axis=1)
    staying = overlap.max(axis=1) / np.maximum(sizes, 1e-12)
    effects = [
        f"joins most of {_and([names[k] for k in np.flatnonzero(destinations == destination)])}"
        for destination in np.flatnonzero(np.bincount(destinations) > 1)
    ]
    if (divided := np.flatnonzero(staying < _WHOLE)).size:
        effects.append(f"divides {_and([names[k] for k in divided])}")
    if not effects and (exchanged := np.flatnonzero(destinations != order)).size:
        return f"It has like classes, with {_and([names[k] for k in exchanged])} exchanged."
    if not effects:
        effects.append(f"has like classes, with the bounds of {names[staying.argmin()]} moved most")
    return (
        f"It {', and '.join(effects)}. Its profiles differ most on "
        f"{_and([items[at] for at in secondary.items])}."
    )


def _and(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
