"""Climbing to a mode by EM, accelerated by squared extrapolation (Varadhan and Roland 2008).

The height is the log posterior with the labels summed out, as a density of log probabilities and
coefficients. Under a flat prior it is the log likelihood.
"""

import math

import numpy as np

from bayeslcr.kernels.likelihood.slab import COUNTS, VALUE
from bayeslcr.kernels.moves.hamiltonian import log_posterior
from bayeslcr.kernels.moves.items import normalise
from bayeslcr.kernels.numerics.atomics import read
from bayeslcr.kernels.numerics.jit import entry, int64, kernel
from bayeslcr.kernels.numerics.linear import cholesky, copy, solve_lower, solve_upper
from bayeslcr.kernels.state import CLASSES, Floats, Prior, Rows, State, Work

_LEAST = 1e-12  # an expected count or probability, so that its log is finite


@kernel
def _update_answers(rows: Rows, state: State, gradient: Floats) -> None:
    """Set each probability to (expected count + prior) / (expected total + prior)."""
    parameters, heads = state.parameters, rows.heads
    for item in range(len(state.items)):
        for cell in range(heads[item] + 1, heads[item + 1]):
            for group in range(state.counters[CLASSES]):
                total = gradient[heads[item], group] + _LEAST
                chance = math.exp(parameters[cell, group]) + gradient[cell, group] / total
                parameters[cell, group] = math.log(max(chance, _LEAST))


@kernel
def _update_coefficients(
    rows: Rows, prior: Prior, state: State, work: Work, gradient: Floats
) -> None:
    """One Newton step for each class, cut short if it moves the log odds by over 1 on average."""
    cells, columns = rows.heads[-1], len(state.columns)
    curvature, step = np.zeros((columns, columns)), np.zeros(columns)
    for group in range(state.counters[CLASSES]):
        size = max(work.sizes[0, group], work.sizes[1, group]) + 1e-6
        for down in range(columns):
            for across in range(down + 1):
                curvature[down, across] = size * rows.gram[down, across]
            curvature[down, down] += prior.precision[down]
            step[down] = gradient[cells + down, group]
        cholesky(curvature)
        solve_lower(curvature, step)
        solve_upper(curvature, step)
        square = 0.0
        for down in range(columns):
            for across in range(columns):
                square += step[down] * rows.gram[down, across] * step[across]
        for column in range(columns):
            state.parameters[cells + column, group] += step[column] / math.sqrt(max(square, 1.0))


@kernel
def _recentre(rows: Rows, prior: Prior, state: State, gradient: Floats) -> None:
    """Shift each column's coefficients together, which only the prior sees, to its best place."""
    cells, classes = rows.heads[-1], state.counters[CLASSES]
    for column in range(len(state.columns)):
        slope = 0.0
        for group in range(classes):
            slope += gradient[cells + column, group]
        if prior.anchor:
            shift = slope / prior.pinning[column]
        elif column:
            shift = slope / (classes * prior.precision[column])
        else:  # The slope is the prior's mean for the sum of the weights, less that sum.
            shift = -math.log(max(1.0 - slope / (classes * prior.share), _LEAST))
        for group in range(classes):
            state.parameters[cells + column, group] += shift


@kernel
def _em_step(rows: Rows, prior: Prior, state: State, work: Work, gradient: Floats) -> float:
    """Move the state uphill, and return the height that it had before."""
    normalise(rows.heads, state.parameters, state.counters[CLASSES])
    likelihood, log_prior = log_posterior(rows, prior, state, work, int64(VALUE | COUNTS), gradient)
    _update_answers(rows, state, gradient)
    _update_coefficients(rows, prior, state, work, gradient)
    _recentre(rows, prior, state, gradient)
    return likelihood + log_prior


@kernel
def _extrapolate(rows: Rows, state: State, start: Floats, middle: Floats, most: float) -> float:
    """Go on from two steps, r and then r + v, to start + 2 a r + a^2 v, with a = |r| / |v|.

    In those lengths each cell is weighed by its probability, or rare answers would set the pace.
    Returns a, which is held between 1 and ``most``.
    """
    end, cells, classes = state.parameters, rows.heads[-1], state.counters[CLASSES]
    first_square, bend_square = 0.0, 1e-300
    for place in range(len(end)):
        for group in range(classes):
            weight = math.exp(end[place, group]) if place < cells else 0.25
            first = middle[place, group] - start[place, group]
            bend = end[place, group] - middle[place, group] - first
            first_square += weight * first * first
            bend_square += weight * bend * bend
    reach = min(max(math.sqrt(first_square / bend_square), 1.0), most)
    for place in range(len(end)):
        for group in range(classes):
            first = middle[place, group] - start[place, group]
            bend = end[place, group] - middle[place, group] - first
            leap = start[place, group] + reach * (2.0 * first + reach * bend) - end[place, group]
            end[place, group] += min(max(leap, -1.0), 1.0)
    return reach


@entry
def climb(
    rows: Rows, prior: Prior, state: State, work: Work, cycles: int, tolerance: float
) -> float:
    """Climb for so many cycles of three EM steps, or until two in turn gain under ``tolerance``.

    Every term must be included, at scale 1. An excluded item stays as it is. Returns a height that
    the state has reached.
    """
    shape = state.parameters.shape
    start, middle, gradient = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    height, most, quiet = -math.inf, 2.0, 0
    for _ in range(cycles):
        if quiet == 2 or read(work.stop, 0):
            break
        normalise(rows.heads, state.parameters, state.counters[CLASSES])
        copy(state.parameters, start)
        _em_step(rows, prior, state, work, gradient)
        copy(state.parameters, middle)
        reached = _em_step(rows, prior, state, work, gradient)
        reach = _extrapolate(rows, state, start, middle, most)
        extrapolated = _em_step(rows, prior, state, work, gradient)
        if extrapolated >= reached:
            reached = extrapolated
            most = max(most, 2.0 * reach)
        else:
            copy(middle, state.parameters)
            most = max(1.0, reach / 2.0)
        quiet = quiet + 1 if reached - height < tolerance else 0
        height = reached
    normalise(rows.heads, state.parameters, state.counters[CLASSES])
    return height
