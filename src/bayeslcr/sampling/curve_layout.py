"""The arrays for a study of trajectories: see ``kernels/likelihood/curves/``."""

import numpy as np
import pandas as pd

from bayeslcr.data.growth import time_basis
from bayeslcr.families import FAMILIES
from bayeslcr.families.curves import SCALES
from bayeslcr.families.poisson import Poisson
from bayeslcr.kernels.likelihood.curves import censored_items, coded_items, count_items, quadrature
from bayeslcr.kernels.likelihood.curves.common import (
    ANSWERS,
    CHANNELS,
    COEFFICIENT,
    CORRELATION,
    node_gradient,
    node_likelihoods,
)
from bayeslcr.kernels.numerics.arrays import Floats, empty_arrays
from bayeslcr.kernels.numerics.calls import address
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE
from bayeslcr.kernels.state import CurveRows, CurveWork
from bayeslcr.model.curves.design import scale_of
from bayeslcr.model.curves.emissions import CurveEmissions
from bayeslcr.model.observations import Observations
from bayeslcr.sampling.alignment import aligned, blocked

NO_CURVES = empty_arrays(CurveRows, terms=0)
NO_CURVE_WORK = empty_arrays(CurveWork, tabulate_nodes=0, sum_over_nodes=0, gradient_over_nodes=0)
_CODED = coded_items.coded_likelihoods, coded_items.coded_gradient
_ROUTINES = {  # for each type that is not normal
    "categorical": _CODED,
    "ordinal": _CODED,
    "poisson": (count_items.poisson_likelihoods, count_items.poisson_gradient),
    "censored": (censored_items.censored_likelihoods, censored_items.censored_gradient),
    "negative_binomial": (
        count_items.negative_binomial_likelihoods,
        count_items.negative_binomial_gradient,
    ),
}
_DIGITS = 6  # of a standardised time, so that its origin and unit leave the draws as they are
_MOST_AUTOCORRELATION = 0.95  # even of two visits at the same time
_STARTING_SHARE = 0.4  # of its prior scale: the sd of a random start, or the start of a scale


def lay_out_curves(
    emissions: CurveEmissions, observations: Observations
) -> tuple[CurveRows, Floats]:
    """Return the people's visits as the kernels read them, and ``Rows.constants``."""
    design, times = emissions.design, observations.times
    assert times is not None
    responses, attended = emissions.responses(observations), ~np.isnan(times)
    standardised = np.nan_to_num(emissions.growth.standardised(times)).round(_DIGITS)
    basis = time_basis(standardised, emissions.growth.degree)

    moments: list[Floats] = []
    channels, constants = _channels(emissions, responses)
    for j in design.normal:
        given = ~np.isnan(responses[..., j])
        columns = [*np.moveaxis(basis, -1, 0), np.nan_to_num(responses[..., j])]
        if residual_range := emissions.growth.residual_range:
            columns, log_jacobians = _whitened(
                columns, np.where(given, times, np.nan) / residual_range
            )
            constants += log_jacobians
        pairs = zip(*np.tril_indices(len(columns)), strict=True)
        moments += [np.einsum("iv,iv,iv->i", given, columns[a], columns[b]) for a, b in pairs]
        moments.append(given.sum(axis=1))
    depths = blocked([attended.sum(axis=1)], len(times), np.int64).max(axis=(1, 2))
    depths *= bool(design.others)

    is_scale = np.array([block.family is SCALES for block in design.blocks])[emissions.item_of]
    typical = _STARTING_SHARE * design.prior_sds
    start = np.where(is_scale, np.log(typical), 0.0)
    for places in design.places:  # At 0, their signs would be undecided for ever.
        start[places.loadings : places.loadings + places.curves * (places.curves > 1)] = 0.5
        start[places.correlation : places.correlation + (places.correlation >= 0)] = 0.5
    return CurveRows(
        terms=design.terms,
        items=np.array(design.places, np.int64),
        types=np.array([list(FAMILIES).index(item.type) for item in design.items], np.int64),
        normal=np.array(design.normal, np.int64),
        others=np.array(design.others, np.int64),
        roles=design.roles,
        root_positions=design.root_positions,
        nodes=design.nodes,
        moments=blocked(moments, len(times), np.float64),
        layers=np.append(0, depths.cumsum()),
        basis=_layered(basis, depths),
        responses=_layered(channels, depths),
        start=start,
        start_sds=typical * (design.roles == COEFFICIENT),
        visits=np.concatenate([times[..., None], responses], axis=-1),
    ), constants


def _whitened(columns: list[Floats], times: Floats) -> tuple[list[Floats], Floats]:
    """Make autoregressive residuals independent, by the transformation of Prais and Winsten.

    Each (person, visit) column x becomes (x - r x') / sqrt(1 - r^2), where x' is its value at the
    last time t' that is not NaN, and r = exp(t' - t). Also returns each person's log Jacobian.
    """

    def before(column: Floats) -> Floats:
        return pd.DataFrame(column).where(~np.isnan(times)).ffill(axis=1).shift(axis=1).to_numpy()

    r = np.nan_to_num(np.exp(before(times) - times)).clip(max=_MOST_AUTOCORRELATION)
    sds = np.sqrt(1 - r**2)
    return [(x - r * np.nan_to_num(before(x))) / sds for x in columns], -np.log(sds).sum(axis=1)


def _channels(emissions: CurveEmissions, responses: Floats) -> tuple[Floats, Floats]:
    """Return the (person, visit, channel) responses of the items that are not normal.

    Also returns each person's log base measure, with the Jacobian of the standardisation.
    """
    others, measures = emissions.design.others, iter(emissions.measures)
    channels = np.zeros((*responses.shape[:2], len(others), CHANNELS))
    constants = np.zeros(responses.shape[:2])
    for j, item in enumerate(emissions.standardised_items):
        given = ~np.isnan(responses[..., j])
        values, (floor, ceiling) = responses[given, j], item.limits.thresholds
        sides = (values <= floor) * 1.0 - (values >= ceiling)
        if item.measured:
            family, _, (_, scale) = next(measures)
            base = Poisson() if scale_of(item) == "count" else family
            constants[given] += (base.log_constant(values) - np.log(scale)) * (sides == 0)
        if j in others:
            cells = [sides == 0, np.clip(values, floor, ceiling), sides]
            channels[given, others.index(j)] = np.column_stack(cells)
    return channels.reshape(*responses.shape[:2], -1), constants.sum(axis=1)


def _layered(by_visit: Floats, depths: np.ndarray) -> Floats:
    """Cut a (person, visit, column) array into (layer, column, 16), to each block's depth."""
    layered = aligned((depths.sum(), by_visit.shape[2], BLOCK_SIZE))
    blocks = np.repeat(np.arange(len(depths)), depths)
    visits = np.arange(len(blocks)) - (depths.cumsum() - depths)[blocks]
    people = blocks[:, None] * BLOCK_SIZE + np.arange(BLOCK_SIZE)
    is_someone = (people < len(by_visit))[..., None]
    layered[:] = (by_visit[people.clip(max=len(by_visit) - 1), visits[:, None]] * is_someone).mT
    return layered


def visits_of(emissions: CurveEmissions, curves: CurveRows) -> tuple[np.ndarray, Floats, Floats]:
    """Recover the answers, the values and the times of the `Observations` that were laid out."""
    responses = curves.visits[..., 1:]
    answers = np.nan_to_num(responses[..., ~emissions.is_measured], nan=-1).astype(np.int8)
    return answers, responses[..., emissions.is_measured], curves.visits[..., 0]


def curve_work(curves: CurveRows, capacity: int, chunks: int) -> CurveWork:
    """Allocate the buffers, with the addresses of the routines that these items need."""
    (effects, size), nodes, others = (
        curves.root_positions.shape,
        curves.nodes.shape[1],
        curves.others,
    )
    answers = int(curves.items[:, ANSWERS].max())
    correlated = np.any(curves.items[:, CORRELATION] >= 0)

    def by_class(count: int) -> Floats:
        return aligned((chunks, capacity, count * BLOCK_SIZE))

    routines = np.zeros((len(others), 2), np.int64)
    for index, code in enumerate(curves.types[others]):
        likelihoods, gradient = _ROUTINES[list(FAMILIES)[code]]
        routines[index] = address(node_likelihoods, likelihoods), address(node_gradient, gradient)
    stages = {
        "tabulate_nodes": quadrature.fill_node_tables,
        "sum_over_nodes": quadrature.add_node_sum,
        "gradient_over_nodes": quadrature.add_node_gradient,
    }
    return CurveWork(
        **{
            name: address(getattr(quadrature, name), routine) if len(others) else 0
            for name, routine in stages.items()
        },
        routines=routines,
        parameters=np.zeros((len(curves.roles), capacity)),
        root=np.zeros((effects, size)),
        node_factors=np.zeros((len(others), nodes, answers + 1)),
        conditionals=np.zeros((2 * len(others) * correlated, nodes, nodes)),
        residuals=by_class(len(curves.normal) * (curves.terms + 1)),
        means=by_class(size + 1),
        products=by_class(effects * size),
        covariances=by_class(size * size + 1),
        by_node=aligned((chunks, capacity * (1 + 2 * len(others)), nodes * BLOCK_SIZE)),
        scratch=aligned((chunks, (3 + size + answers + nodes) * BLOCK_SIZE)),
        exchange=aligned((chunks, BLOCK_SIZE)),
    )
