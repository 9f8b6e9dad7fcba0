"""Excluded items in a Hamiltonian move of a model with local dependence.

An excluded item has one set of parameters, which are tied across the classes. With independent
items they are drawn given the total statistics. Under local dependence they interact with the
loadings, the correlations and the other effects, and so must move with them.

Let v be the velocity that the item's parameters would have if it were included. The tied parameter
moves by the weighted mean sum_k u_k v_k, with u proportional to the classes' sizes. The momentum
then gets u_k times the tied parameter's gradient in each class k. That is the transpose of the same
linear map, so the dynamics stay Hamiltonian.
"""

import numpy as np

from bayeslcr.kernels.items import GRADIENT, LOG_PRIOR, gradient, log_prior, model_of, statistics_of
from bayeslcr.kernels.numerics.arrays import Matrix, Vector
from bayeslcr.kernels.numerics.jit import inlined, kernel
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work


@inlined
def _dependent_items(rows: Rows) -> int:
    """The number of items if further blocks say how they depend on each other, and otherwise 0."""
    return rows.item_count if rows.emission_count > rows.item_count else 0


@kernel
def pooling_weights(rows: Rows, state: State, tuning: Tuning) -> Matrix:
    """Return u, of shape (C, capacity); or a matrix with no rows if no item is tied.

    A parameter that all classes share is kept in the first class alone, and so has all of its
    weight there. The metric's entries say where the parameters are kept.
    """
    statistics, capacity = state.natural_parameters.shape
    is_any_tied = False
    for item in range(_dependent_items(rows)):
        is_any_tied |= not state.items[item]
    weights = np.zeros((statistics if is_any_tied else 0, capacity))
    if is_any_tied:
        for position in tuning.metric_rows:
            weights[position // capacity, position % capacity] = tuning.sizes[position % capacity]
    for statistic in range(len(weights)):
        total = 1e-300
        for k in range(capacity):
            total += weights[statistic, k]
        for k in range(capacity):
            weights[statistic, k] /= total
    return weights


@kernel
def tied_log_prior(rows: Rows, prior: PriorArrays, state: State, work: Work) -> float:
    """Return the log prior density of the tied items' parameters, up to a constant."""
    value = 0.0
    for item in range(_dependent_items(rows)):
        if not state.items[item]:
            block = model_of(rows, prior, state, work.statistics, item, False)[0]
            value += log_prior(work.methods[item, LOG_PRIOR], block)
    return value


@kernel
def write_tied_gradient(
    rows: Rows, prior: PriorArrays, state: State, work: Work, weights: Matrix, out: Matrix
) -> None:
    """Write u times the log posterior's gradient in each tied parameter, after a pass."""
    pooled = np.zeros(weights.shape)
    for item in range(_dependent_items(rows)):
        if state.items[item]:
            continue
        first, last = rows.item_offsets[item], rows.item_offsets[item + 1]
        for statistic in range(first, last):
            for k in range(state.classes[0]):
                pooled[statistic, 0] += work.likelihood_gradient[statistic, k]
        block = model_of(rows, prior, state, pooled, item, False)[0]
        gradient(
            work.methods[item, GRADIENT], block, pooled[first:last], statistics_of(rows, out, item)
        )
        for statistic in range(first, last):
            tied = out[statistic, 0]
            for k in range(weights.shape[1]):
                out[statistic, k] = weights[statistic, k] * tied


@kernel
def drift_tied(rows: Rows, state: State, weights: Matrix, velocity: Vector, time: float) -> None:
    """Move each tied parameter, in every class, by ``time`` times its weighted mean velocity."""
    capacity = weights.shape[1]
    for item in range(_dependent_items(rows)):
        if not state.items[item]:
            for statistic in range(rows.item_offsets[item], rows.item_offsets[item + 1]):
                mean = 0.0
                for k in range(state.classes[0]):
                    mean += weights[statistic, k] * velocity[statistic * capacity + k]
                for k in range(state.classes[0]):
                    state.parameters[statistic, k] += time * mean
