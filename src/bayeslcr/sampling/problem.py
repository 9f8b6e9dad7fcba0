"""A data set and a specification, turned into what a chain needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln, logit

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.dataset import Dataset
from bayeslcr.errors import InputError
from bayeslcr.kernels.state import Flags, Floats, Prior, Rows
from bayeslcr.model.basis import standardise
from bayeslcr.model.count_prior import opening_weights
from bayeslcr.model.priors import PAPER_SD, SCALES, Priors
from bayeslcr.model.specification import Specification
from bayeslcr.model.term_prior import kept_terms, needs
from bayeslcr.sampling.layout import capacity_for, lay_out, merge_rows, with_queue

MANY_CLASSES = 15  # where half of the chains start when the count is unknown
MAX_COEFFICIENTS = 1000  # classes by design columns; each sweep factorises a matrix of this order


@dataclass(frozen=True)
class Problem:
    """Everything that a chain needs, and that is the same for all chains."""

    specification: Specification
    rows: Rows
    prior: Prior
    to_user: Floats  # (P, P) from the prior's scale to coefficients in the user's units

    @property
    def has_predictors(self) -> bool:
        return self.rows.design.shape[1] > 1

    @property
    def collapsed(self) -> bool:
        return not (self.specification.fixed or self.has_predictors)

    @property
    def capacity(self) -> int:
        """Lanes for the most classes, and one more to stand for a new class."""
        return capacity_for(self.prior.max_classes + (not self.specification.fixed))


def build_problem(dataset: Dataset, specification: Specification) -> Problem:
    """Check that the model suits the data, and lay both out."""
    _check(dataset, specification)
    design, answers = dataset.codebook.design, dataset.answers
    if specification.priors.kind == "paper":
        matrix, to_user = design.matrix(dataset.predictors), np.eye(len(design.columns))
    else:
        matrix, to_user = standardise(design, dataset.predictors, dataset.counts)
    weights: np.ndarray
    if specification.fixed:
        kept, sets = merge_rows(answers, matrix)
        weights = np.bincount(sets, dataset.counts)
    else:
        kept = np.repeat(np.arange(len(answers)), dataset.counts)
        weights = np.ones(len(kept))
    if not np.array_equal(kept, np.arange(len(answers))):
        answers, matrix = answers[kept], matrix[kept]
    rows = lay_out(answers, [len(item.answers) for item in dataset.codebook.items], matrix, weights)
    if not specification.fixed and not design.terms:
        rows = with_queue(rows)
    return Problem(
        specification, rows, _prior(dataset.codebook, specification, rows, to_user), to_user
    )


def _check(dataset: Dataset, specification: Specification) -> None:
    classes, priors = specification.chosen or specification.classes, specification.priors
    respondents, columns = int(dataset.counts.sum()), len(dataset.codebook.design.columns)
    if isinstance(classes, int) and respondents < classes:
        raise InputError(
            f"There are fewer respondents ({respondents}) than classes ({classes}). "
            "Ask for fewer classes."
        )
    if columns == 1:
        return
    if classes == "dp":
        raise InputError(
            "The Dirichlet process takes no predictors. To infer the number of classes together "
            "with predictors, use classes='auto' (--classes auto)."
        )
    if classes == "auto" and not priors.symmetric:
        raise InputError(
            "The paper's prior, or a prior mean other than zero, singles out one class, so it "
            "needs a fixed number of classes. Give one, as in classes=3 (--classes 3), or leave "
            "out min_gain=0 (--min-gain 0) to have one chosen."
        )
    held = classes if isinstance(classes, int) else min(priors.max_classes, MANY_CLASSES)
    if held * columns > MAX_COEFFICIENTS:
        raise InputError(
            f"{held} classes by {columns} design columns pass the limit of {MAX_COEFFICIENTS:,} "
            "coefficients. Use fewer predictors or classes (max_classes, if they are inferred)."
        )


def _by_name(setting: Any, names: list[str], default: float | None, what: str) -> list[Any]:
    if not isinstance(setting, Mapping):
        return [setting] * len(names)
    for name in setting:
        if name not in names:
            raise InputError(f"The prior's {what} names {name!r}. It can name: {', '.join(names)}.")
    return [setting.get(name, default) for name in names]


def _answer_prior(codebook: Codebook, priors: Priors, rows: Rows) -> tuple[Floats, Floats]:
    names = [item.name for item in codebook.items]
    settings = _by_name(priors.answer_concentration, names, 1.0, "answer_concentration")
    cells, odds = [], []
    for index, (item, setting) in enumerate(zip(codebook.items, settings, strict=True)):
        if np.ndim(setting) and len(setting) != len(item.answers):
            raise InputError(
                f"The prior's answer_concentration has {len(setting)} numbers for {item.name!r}, "
                f"which has {len(item.answers)} answers. Give them by item name."
            )
        alpha = np.broadcast_to(setting, len(item.answers))
        after = alpha + np.bincount(rows.answers[:, index] + 1, rows.weights, len(alpha) + 1)[1:]
        pooled = (
            np.sum(gammaln(after) - gammaln(alpha)) + gammaln(alpha.sum()) - gammaln(after.sum())
        )
        cells += [alpha.sum(), *alpha]
        odds.append(logit(priors.item_inclusion) - pooled)
    return np.array(cells), np.array(odds)


def _coefficient_prior(
    codebook: Codebook, priors: Priors, to_user: Floats
) -> tuple[Floats, Floats, Flags]:
    """The means and precisions by column, and which terms have a mixture of scales."""
    terms, paper = codebook.design.terms, priors.kind == "paper"
    names = ["Intercept"] * paper + [term.name for term in terms]
    widths = [1] * paper + [len(term.columns) for term in terms]
    given = _by_name(priors.coefficient_sd, names, None, "coefficient_sd")
    sds = np.repeat([sd or (PAPER_SD if paper else 1.0) for sd in given], widths)
    mixed = np.array([sd is None and not paper for sd in given[paper:]])
    means = np.repeat(_by_name(priors.coefficient_mean, names, 0.0, "coefficient_mean"), widths)
    if paper:
        return means, 1 / sds**2, mixed
    means, first = np.concatenate([[0.0], means]), 1
    for term in terms:
        own = slice(first, first := first + len(term.columns))
        if len(term.columns) == 1:
            means[own] *= np.sign(to_user[own, own].item())
        elif term.parents and means[own].any():
            raise InputError(
                f"The interaction {term.name!r} has several columns, so its prior mean has no one "
                "scale. Leave its coefficient_mean at zero."
            )
        else:
            means[own] = np.linalg.solve(to_user[own, own], means[own])
    return means, np.concatenate([[priors.share_concentration], 2 / sds**2]), mixed


def _prior(codebook: Codebook, specification: Specification, rows: Rows, to_user: Floats) -> Prior:
    priors, terms, process = (
        specification.priors,
        codebook.design.terms,
        specification.classes == "dp",
    )
    answers, item_odds = _answer_prior(codebook, priors, rows)
    mean, precision, mixed = np.zeros(1), np.array([priors.share_concentration]), np.zeros(0, bool)
    if terms:
        mean, precision, mixed = _coefficient_prior(codebook, priors, to_user)
    if process:
        opening = np.append(np.ones(specification.most_classes), 0.0)
    else:
        opening = opening_weights(priors, int(rows.weights.sum()))
    anchored = priors.kind == "paper" and bool(terms)
    return Prior(
        answers=answers,
        item_odds=item_odds,
        mean=mean,
        precision=precision,
        # A dummy is kept to its column's scale. Far above it, it would swamp the contrasts' digits.
        pinning=np.maximum(precision, np.diag(rows.gram)) if anchored else precision,
        terms=np.cumsum([1] + [len(term.columns) for term in terms], dtype=np.int64),
        needs=needs(codebook.design),
        kept=kept_terms(codebook.design, specification.keep),
        mixed=mixed,
        scale_choices=np.array(SCALES),
        opening=opening,
        term_odds=float(logit(priors.predictor_inclusion)),
        anchor=float(anchored),
        share=0.0 if process else priors.share_concentration,
        max_classes=specification.most_classes,
        shape=priors.concentration_shape if process and priors.concentration is None else 0.0,
        rate=priors.concentration_rate,
    )
