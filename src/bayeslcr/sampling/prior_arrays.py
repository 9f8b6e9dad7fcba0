"""The user's priors, converted to the arrays that kernels take."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import logit

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.dataset import Dataset
from bayeslcr.errors import InputError
from bayeslcr.families.base import ItemPrior, Observed
from bayeslcr.families.categorical import prior_by_class
from bayeslcr.kernels.evaluation import item_evidence
from bayeslcr.kernels.learned_prior import MEDIAN_PRECISION
from bayeslcr.kernels.likelihood.panel.transitions import ORIGINS
from bayeslcr.kernels.numerics.arrays import Flags, Floats
from bayeslcr.kernels.numerics.lanes import LANES
from bayeslcr.kernels.state import PriorArrays, Rows
from bayeslcr.model.accuracy_prior import priors_by_class
from bayeslcr.model.count_prior import new_class_weights
from bayeslcr.model.curves.emissions import CurveEmissions
from bayeslcr.model.emissions import Emissions
from bayeslcr.model.item_prior import learned_items
from bayeslcr.model.model import Model
from bayeslcr.model.parameters import offsets_of
from bayeslcr.model.priors import (
    GROUP_SD,
    PAPER_SD,
    SCALES,
    TRANSITION_CONCENTRATION,
    TRANSITION_SD,
    Priors,
)
from bayeslcr.model.specification import Specification
from bayeslcr.model.term_prior import kept_terms, needs
from bayeslcr.sampling.buffers import new_state, new_work
from bayeslcr.sampling.learned_prior import fit_prior, given_hyperparameters, smoothed_shares
from bayeslcr.sampling.threads import run_all


def prior_arrays(
    dataset: Dataset, specification: Specification, model: Model, rows: Rows, to_user: Floats
) -> PriorArrays:
    priors, design = specification.priors, dataset.codebook.design
    is_process = specification.classes == "dp"
    is_anchored = priors.kind == "paper" and bool(design.terms)
    emissions, occasions = model.emissions, dataset.occasions
    if isinstance(emissions, CurveEmissions):
        items = list(emissions.priors(occasions.values, occasions.counts.astype(float)))
    else:
        items = [*_item_priors(occasions, emissions, priors), *_effect_priors(emissions)]
    items += _transition_priors(dataset.codebook, priors)
    if (groups := dataset.codebook.multilevel).classes > 1:
        items.append(ItemPrior(np.full(groups.classes, GROUP_SD**-2), groups.count))
    positives, tests = np.zeros(0, np.int64), dataset.codebook.tests
    if tests.has_priors:
        items = list(map(prior_by_class, priors_by_class(dataset.codebook, priors)))
        positives = model.emissions.item_offsets[:-1] + 1 + tests.positive
    mean, precision, mixed = _coefficient_prior(dataset.codebook, priors, to_user)
    if is_process:
        new_weights = np.append(np.ones(specification.most_classes), 0.0)
    else:
        new_weights = new_class_weights(priors, int(rows.counts.sum()))
    hyperparameters = np.concatenate([item.hyperparameters for item in items])
    learned = np.zeros(len(items), bool)
    learned[: len(dataset.codebook.items)] = learned_items(dataset.codebook, priors)
    prior = PriorArrays(
        hyperparameters=hyperparameters,
        excluded_hyperparameters=hyperparameters,
        learned=learned,
        sparse_inclusion=priors.sparse_inclusion(int(learned.sum())),
        constants=np.array([item.constant for item in items], float),
        positives=positives,
        strength=1.0,
        item_odds=float(logit(priors.item_rate)),
        excluded_evidence=np.zeros(len(items)),
        mean=mean,
        precision=precision,
        # The baseline's dummy coefficient is kept on its column's scale. If it were far larger, the
        # differences between classes would be lost to rounding.
        baseline_precision=np.maximum(precision, np.diag(rows.gram)) if is_anchored else precision,
        terms=np.cumsum([1] + [len(term.columns) for term in design.terms], dtype=np.int64),
        needs=needs(design),
        kept=kept_terms(design, specification.keep, dataset.codebook.waves.design),
        mixed=mixed,
        scale_choices=np.array(SCALES),
        new_class_weights=new_weights,
        term_odds=float(logit(priors.predictor_inclusion)),
        anchor=float(is_anchored),
        share=0.0 if is_process else priors.share_parameter,
        max_classes=specification.most_classes,
        shape=priors.concentration_shape,
        rate=priors.concentration_rate,
    )
    prior = given_hyperparameters(rows, prior, smoothed_shares(rows), MEDIAN_PRECISION)
    # On a thread, so that Ctrl-C gets through if this is what compiles the families.
    (pooled,) = run_all(lambda _: pooled_evidence(rows, prior), [()])
    return prior._replace(excluded_evidence=pooled)


def pooled_evidence(rows: Rows, prior: PriorArrays) -> Floats:
    """Each item's log marginal likelihood if excluded, with any learned centre integrated out."""
    evidence = np.zeros(len(rows.families))
    fitted, log_volumes = fit_prior(rows, prior, rows.totals, prior.learned)
    prior = prior._replace(excluded_hyperparameters=fitted.hyperparameters)
    state, work = new_state(rows, 1, LANES), new_work(rows, LANES, passes=False)
    item_evidence(rows, prior, state, work, True, evidence)
    return evidence + log_volumes


def _by_name(setting: Any, names: list[str], default: float | None, what: str) -> list[Any]:
    """Expand a setting, which is one value or a mapping from names, to a value for each name."""
    if not isinstance(setting, Mapping):
        return [setting] * len(names)
    for name in setting:
        if name not in names:
            raise InputError(f"The prior's {what} names {name!r}. It can name: {', '.join(names)}.")
    return [setting.get(name, default) for name in names]


def _item_priors(dataset: Dataset, emissions: Emissions, priors: Priors) -> Iterator[ItemPrior]:
    codebook, nothing = dataset.codebook, np.zeros(0)
    names = [item.name for item in codebook.coded]
    given = 1.0 if priors.answer_concentration is None else priors.answer_concentration
    settings = iter(_by_name(given, names, 1.0, "answer_concentration"))
    columns = iter(dataset.values.T)
    for item, family in zip(codebook.items, emissions.families, strict=True):
        if item.measured:
            values = next(columns)
            present = ~np.isnan(values)
            observed = Observed(nothing, values[present], dataset.counts[present].astype(float))
        else:
            setting = next(settings)
            if np.ndim(setting) and len(setting) != len(item.answers):
                raise InputError(
                    f"The prior's answer_concentration has {len(setting)} numbers for "
                    f"{item.name!r}, which has {len(item.answers)} answers. Give them by item name."
                )
            observed = Observed(np.full(len(item.answers), setting, float), nothing, nothing)
        yield family.prior(observed)
    if emissions.correlated:
        values = dataset.values[:, emissions.correlated_columns]
        yield emissions.correlations.prior(values, dataset.counts.astype(float))


def _effect_priors(emissions: Emissions) -> list[ItemPrior]:
    """The prior sds of the effects of local dependence, with an `ItemPrior` for each block."""
    design = emissions.effect_design
    sds = np.zeros(design.size)
    for effect in design.effects:
        sds[effect.span] = effect.sd
    ends = offsets_of(block for block in emissions.blocks if block.is_tied)
    is_common = emissions.dependence.has_common_loading
    return [ItemPrior(sds[a:b], float(is_common and a == 0)) for a, b in pairwise(ends)]


def _transition_priors(codebook: Codebook, priors: Priors) -> Iterator[ItemPrior]:
    """The priors of a panel study's intercepts, and of each term's slopes.

    A term's constant says whether its sd is the default, which selection replaces by the mixture.
    """
    waves = codebook.waves
    if waves:
        yield ItemPrior(np.full(waves.matrices * ORIGINS, TRANSITION_CONCENTRATION))
    for term in waves.design.terms:
        (sd,) = _slope_sds(codebook, priors, [term.name])
        yield ItemPrior(
            np.full(len(term.columns) * ORIGINS, 2 / (sd or TRANSITION_SD) ** 2), sd is None
        )


def _slope_sds(codebook: Codebook, priors: Priors, names: list[str]) -> list[float | None]:
    """The sds that were given for these terms, among those of either kind of predictor."""
    every = [*dict.fromkeys([*names, *(term.name for term in codebook.terms)])]
    return _by_name(priors.coefficient_sd, every, None, "coefficient_sd")[: len(names)]


def _coefficient_prior(
    codebook: Codebook, priors: Priors, to_user: Floats
) -> tuple[Floats, Floats, Flags]:
    """The prior means and precisions by column, and which terms have a mixture of scales.

    Except under the paper's prior, the user's sd is that of a difference between two classes. So
    each class's own coefficient has the precision 2 / sd^2.
    """
    terms = codebook.design.terms
    names, widths = [term.name for term in terms], [len(term.columns) for term in terms]
    if not terms:
        return np.zeros(1), np.array([priors.share_parameter]), np.zeros(0, bool)
    if priors.kind == "paper":
        names, widths = ["Intercept", *names], [1, *widths]
    given = _slope_sds(codebook, priors, names)
    means = np.repeat(_by_name(priors.coefficient_mean, names, 0.0, "coefficient_mean"), widths)
    if priors.kind == "paper":
        sds = np.repeat([sd or PAPER_SD for sd in given], widths)
        return means, 1 / sds**2, np.zeros(len(terms), bool)

    means = np.concatenate([[0.0], means])
    for term, columns in zip(terms, codebook.design.slices, strict=True):
        if len(term.columns) == 1:
            means[columns] *= np.sign(to_user[columns, columns].item())
        elif term.parents and means[columns].any():
            raise InputError(
                f"The interaction {term.name!r} has several columns, so its prior mean has no one "
                "scale. Leave its coefficient_mean at zero."
            )
        else:
            means[columns] = np.linalg.solve(to_user[columns, columns], means[columns])
    sds = np.repeat([sd or 1.0 for sd in given], widths)
    precisions = np.concatenate([[priors.share_parameter], 2 / sds**2])
    return means, precisions, np.array([sd is None for sd in given])
