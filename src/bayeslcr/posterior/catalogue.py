"""The declaration of every quantity of a fit.

To add a result, yield a `Quantity` from one of the functions in `DECLARATIONS`, or add a function
there. If the chains have to record it, also give `Draws` a field for it. The order of declaration
is the order of the convergence table, among the quantities without class axes and then the rest.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bayeslcr.data.codebook import Codebook
from bayeslcr.kernels.numerics.arrays import Flags, Floats
from bayeslcr.model.dependence.effect_design import EffectDesign
from bayeslcr.model.dependence.effects import Kind
from bayeslcr.model.specification import Specification
from bayeslcr.posterior import dependence_effects, disclosure, scores, tables
from bayeslcr.posterior.accuracy import accuracy_quantities
from bayeslcr.posterior.disclosure import INCLUSION, PUBLIC, UNLESS_SMALL_CLASS
from bayeslcr.posterior.groups import group_quantities
from bayeslcr.posterior.population.design_variance import POSITIVE, PROBABILITY
from bayeslcr.posterior.quantity import Dimension, Quantity
from bayeslcr.posterior.trajectories import trajectory_quantities
from bayeslcr.sampling.draws import CLASS, DESTINATION, ORIGIN, Draws, class_axes, shares_by_wave

_STEP = 1e-3  # of a finite difference, in standard errors


class FitContext(NamedTuple):
    """What the declarations depend on."""

    codebook: Codebook
    specification: Specification
    reference: int = 0  # the position of the reference class
    share_influence: Floats | None = None  # as in `Run`
    centred_totals: int = 0  # the length of ``Draws.influence``, once a design has been allowed for
    draws: Draws | None = None  # pooled, by which ``share_influence`` is carried to other results


# For an array that is stored for further computation, and is not itself a result.
_internal = partial(Quantity, monitored=False, exported=False)


def _class_count(context: FitContext) -> Iterator[Quantity]:
    specification = context.specification
    inferred, is_process = not specification.fixed, specification.classes == "dp"
    about_count = partial(Quantity, dimensions=(), disclosure=PUBLIC, describes_count=True)
    yield about_count("class_count", "occupied", monitored=inferred, exported=inferred)
    yield about_count(
        "concentration",
        "concentration",
        monitored=is_process and specification.priors.concentration is None,
        exported=is_process,
    )
    yield _internal("total_class_count", "total", (), PUBLIC)


def _sampler_statistics(context: FitContext) -> Iterator[Quantity]:
    # Without a fixed number or predictors the chain is collapsed, and records no likelihood.
    recorded = context.specification.fixed or bool(context.codebook.design.terms)
    yield _internal("log_likelihood", "log_likelihood", (), PUBLIC, monitored=recorded)
    yield _internal("divergent", "divergent", (), PUBLIC)


def _selection(context: FitContext) -> Iterator[Quantity]:
    codebook, specification = context.codebook, context.specification
    yield Quantity(
        "item_inclusion",
        "items",
        (Dimension.of("item", [item.name for item in codebook.items]),),
        INCLUSION,
        monitored=specification.selects_items,
        exported=specification.selects_items,
        arviz_name="item_included",
    )
    yield Quantity(
        "predictor_inclusion",
        "terms",
        (Dimension.of("predictor", [term.name for term in codebook.design.terms]),),
        INCLUSION,
        monitored=specification.selects_predictors,
        exported=specification.selects_predictors,
        arviz_name="predictor_included",
    )


def _local_dependence(context: FitContext) -> Iterator[Quantity]:
    codebook = context.codebook
    design = EffectDesign(codebook.items, codebook.dependence)
    names = [item.name for item in codebook.items]
    acted_on: list[list[str]] = [[] for _ in range(design.size)]
    for effect in design.effects:
        for of_effect in acted_on[effect.span]:
            of_effect += [names[basis.item] for basis in effect.bases]
    in_sampler_coding = Dimension.of("effect", range(design.size))
    yield _internal("effect", "effects", (in_sampler_coding,), disclosure.of_effects(acted_on))
    candidates = Dimension.of("item", names if codebook.dependence.direct else [])
    yield Quantity(
        "direct_inclusion", "direct", (candidates,), PUBLIC, arviz_name="direct_included"
    )

    def effects_of(name: str, kind: Kind) -> Quantity:
        levels, labels = dependence_effects.LEVELS[kind], dependence_effects.labels(codebook, kind)
        item_count = len({"item", "other"}.intersection(levels))  # Those levels come first.
        return Quantity(
            name,
            lambda draws: dependence_effects.contrasts(codebook, draws.effects, kind).values,
            (Dimension(f"{name}_of", levels, labels),),
            disclosure.of_effects([label[:item_count] for label in labels]),
        )

    yield effects_of("loading", "loading")
    yield effects_of("pair_effect", "pair")
    yield effects_of("trait_mean", "trait mean")
    items = [names.index(label[0]) for label in dependence_effects.labels(codebook, "direct")]
    yield replace(
        effects_of("direct_effect", "direct"), included=lambda draws: draws.direct[..., items]
    )
    if codebook.dependence.outliers:
        yield Quantity(
            "outlier_share",
            lambda draws: design.outlier_share(draws.effects),
            (),
            PUBLIC,
            PROBABILITY,
        )


def direct_influence(
    influence: Floats | None, draws: Draws | None, of_flows: Callable[[Floats], Floats]
) -> Floats | None:
    """Carry a panel study's direct influence on the flows to a function of them, by differences."""
    if influence is None or draws is None:
        return None
    flows = draws.flows.mean(axis=0)
    steps = _STEP * influence.reshape(-1, *flows.shape)
    return (of_flows(flows + steps) - of_flows(flows)) / _STEP


def _membership(context: FitContext) -> Iterator[Quantity]:
    design, influence = context.codebook.design, context.share_influence
    if context.codebook.waves:
        influence = direct_influence(
            influence, context.draws, lambda flows: shares_by_wave(flows).mean(axis=-2)
        )
    yield Quantity(
        "share",
        "shares",
        (CLASS,),
        PUBLIC,
        PROBABILITY,
        row_influence=influence,
        sums_to_one=True,
    )
    every_column = Dimension.of("term", design.columns)
    yield _internal(
        "raw_coefficient", "coefficients", (CLASS, every_column), disclosure.COEFFICIENTS
    )
    columns = design.columns if design.terms else ()  # An intercept alone only repeats the shares.

    def included(draws: Draws) -> Flags:
        slopes = draws.terms[..., tables.column_terms(design)]
        return np.insert(slopes, 0, True, axis=-1)[..., : len(columns)]

    yield Quantity(
        "coefficient",
        lambda draws: tables.contrasts(draws, context.reference)[..., : len(columns)],
        (CLASS, Dimension.of("term", columns)),
        disclosure.of_coefficient_differences(columns),
        included=included,
        reference=context.reference,
        classes_first=True,
    )


def transition_probabilities(flows: Floats) -> Floats:
    """Divide (..., from, to) flows by their origins' shares. A class with no flow stays put."""
    shares = flows.sum(axis=-1, keepdims=True)
    staying = np.zeros_like(flows) + np.eye(flows.shape[-1])
    return np.divide(flows, shares, out=staying, where=shares > 0)


def _transitions(context: FitContext) -> Iterator[Quantity]:
    waves = context.codebook.waves
    carried = partial(direct_influence, context.share_influence, context.draws)
    moves, interval = (ORIGIN, DESTINATION), Dimension.of("interval", waves.names[1:], "wave")
    # A view's flows already say nothing that is withheld: see ``privacy/waves.py``.
    yield _internal("flow", "flows", (interval, *moves), PUBLIC, PROBABILITY)
    yield Quantity(
        "transition",
        lambda draws: transition_probabilities(draws.flows),
        (interval, *moves),
        disclosure.of_transitions(waves),
        PROBABILITY,
        row_influence=carried(transition_probabilities) if waves.design.terms else None,
        sums_to_one=True,
    )
    yield Quantity(
        "wave_share",
        lambda draws: shares_by_wave(draws.flows),
        (Dimension.of("wave", waves.names), CLASS),
        disclosure.of_wave_shares(waves),
        PROBABILITY,
        row_influence=carried(shares_by_wave) if waves else None,
        sums_to_one=True,
    )
    every_column = Dimension.of("transition_column", waves.columns, "term")
    yield _internal(
        "raw_transition_coefficient",
        "transition_coefficients",
        (*moves, every_column),
        disclosure.of_transition_coefficients(waves),
    )
    yield Quantity(
        "transition_coefficient",
        lambda draws: draws.transition_coefficients[..., waves.matrices :],
        (*moves, Dimension.of("transition_term", waves.design.columns[1:], "term")),
        disclosure.of_transition_slopes(waves),
        against_staying=True,
    )
    terms = [term.name for term in waves.design.terms]
    yield Quantity(
        "transition_inclusion",
        "transition_terms",
        (Dimension.of("transition_predictor", terms, "predictor"),),
        INCLUSION,
        monitored=False,
        exported=context.specification.selects_predictors,
        arviz_name="transition_predictor_included",
    )


def _item_distributions(context: FitContext) -> Iterator[Quantity]:
    codebook = context.codebook

    def answers(present: bool) -> Dimension:
        labels = [(item.name, answer) for item in codebook.items for answer in item.answers]
        return Dimension("response", ["item", "answer"], labels if present else [], ": ")

    def moments(name: str, field: str, present: bool = True) -> Quantity:
        items = [item.name for item in codebook.measured if present]
        dimension = Dimension.of("measured_item", items, level="item")
        return _internal(name, field, (CLASS, dimension), disclosure.of_moments(items))

    yield Quantity("profile", "profiles", (CLASS, answers(True)), UNLESS_SMALL_CLASS, PROBABILITY)
    # The measured items' means are monitored. They are reported beside the ordered items' mean
    # scores, which need no monitoring as they follow from the profiles.
    yield replace(moments("mean", "means"), monitored=True)
    scored = [item.name for item in scores.scored_items(codebook)]
    yield Quantity(
        "item_mean",
        lambda draws: scores.mean_draws(draws, codebook),
        (CLASS, Dimension.of("scored_item", scored, level="item")),
        disclosure.of_moments(scored),
        scores.mean_bounds(codebook),
        monitored=False,
    )
    yield replace(
        moments("sd", "sds"), bounds=POSITIVE, monitored=True, exported=True, arviz_name="item_sd"
    )
    pairs = list(combinations([codebook.items[at].name for at in codebook.correlated], 2))
    yield Quantity(
        "correlation",
        "correlations",
        (CLASS, Dimension("item_pair", ["item", "other"], pairs)),
        disclosure.of_correlations(pairs),
        (-1.0, 1.0),
    )
    has_base = bool(codebook.dependence)
    yield _internal("base_profile", "base_profiles", (CLASS, answers(has_base)), UNLESS_SMALL_CLASS)
    yield moments("base_mean", "base_means", has_base)
    yield moments("base_sd", "base_sds", has_base)


def _accuracy(context: FitContext) -> Iterator[Quantity]:
    if context.codebook.tests and context.specification.classes == 2:
        yield from accuracy_quantities(context.codebook, context.share_influence, context.draws)


def _imputation_and_design(context: FitContext) -> Iterator[Quantity]:
    size = len(context.codebook.distribution.coefficients)
    coefficients = Dimension.of("imputation_coefficient", range(size))
    yield _internal("imputation", "imputation", (coefficients,), disclosure.IMPUTATION)
    totals = Dimension.of("centred_total", range(context.centred_totals))
    rule = disclosure.of_centred_totals(context.share_influence)
    yield _internal("influence", "influence", (totals,), rule)


DECLARATIONS: list[Callable[[FitContext], Iterator[Quantity]]] = [
    _class_count,
    _sampler_statistics,
    _selection,
    _local_dependence,
    _membership,
    _transitions,
    lambda context: group_quantities(context.codebook),
    _item_distributions,
    lambda context: trajectory_quantities(context.codebook),
    _accuracy,
    _imputation_and_design,
]


def declare(context: FitContext) -> dict[str, Quantity]:
    """Return a fit's quantities by name. Most that do not apply to its model have no entries.

    It is an error for a field of `Draws` to have no quantity, or one with other class axes. Such
    an array would escape the convergence rule, or be shared without a rule for disclosure.
    """
    quantities = {each.name: each for declared in DECLARATIONS for each in declared(context)}
    by_field = stored(quantities)
    for field, axes in Draws.axes().items():
        if field not in by_field or by_field[field].class_axes != class_axes(axes):
            raise NotImplementedError(f"Draws.{field} needs a Quantity with the same class axes.")
    return quantities


def stored(quantities: dict[str, Quantity]) -> dict[str, Quantity]:
    """Return the quantities that `Draws` holds directly, by the names of their fields."""
    return {each.source: each for each in quantities.values() if isinstance(each.source, str)}
