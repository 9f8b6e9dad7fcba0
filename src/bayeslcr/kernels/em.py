"""Maximisation by generalised EM, accelerated by squared extrapolation (Varadhan and Roland 2008).

The objective is the log posterior density of ``State.parameters``, with the labels summed out.
Under a flat prior it is the log likelihood.
"""

import math

import numpy as np

from bayeslcr.kernels.density import log_posterior
from bayeslcr.kernels.items import fill_natural_parameters, maximise_items
from bayeslcr.kernels.likelihood.chunk import SINGLE_PRECISION, STATISTICS, VALUE
from bayeslcr.kernels.numerics.arrays import Matrix
from bayeslcr.kernels.numerics.atomics import read
from bayeslcr.kernels.numerics.jit import entry, kernel
from bayeslcr.kernels.numerics.lanes import LANES, exp, load, splat, store
from bayeslcr.kernels.numerics.linear import cholesky, copy, solve
from bayeslcr.kernels.state import PriorArrays, Rows, State, Work

_DAMPING = 0.7


@kernel
def _update_coefficients(
    rows: Rows, prior: PriorArrays, state: State, work: Work, gradient: Matrix
) -> None:
    """Take one approximate Newton step in each class's coefficients.

    The curvature is n_k mean(x x') plus the prior's precision. Here n_k is the larger of the
    class's expected sizes, given the predictors alone and given the answers too. The step is
    shortened if it would change the linear predictor by more than 1, in root mean square over the
    rows.
    """
    intercept, columns = len(state.natural_parameters), len(state.columns)
    curvature, step = np.zeros((columns, columns)), np.zeros(columns)
    for k in range(state.classes[0]):
        size = max(work.prior_sizes[k], work.posterior_sizes[k]) + 1e-6
        for a in range(columns):
            for b in range(a + 1):
                curvature[a, b] = size * rows.gram[a, b]
            curvature[a, a] += prior.precision[a]
            step[a] = gradient[intercept + a, k]
        cholesky(curvature)
        solve(curvature, step)
        mean_square = 0.0
        for a in range(columns):
            for b in range(columns):
                mean_square += step[a] * rows.gram[a, b] * step[b]
        shortening = math.sqrt(max(mean_square, 1.0))
        for column in range(columns):
            state.parameters[intercept + column, k] += step[column] / shortening


@kernel
def _recentre(prior: PriorArrays, state: State, gradient: Matrix) -> None:
    """Add to each column's coefficients the constant that maximises their prior.

    The likelihood is invariant to that shift, so the sum of the gradient over the classes is the
    log prior's derivative in it.
    """
    intercept, classes = len(state.natural_parameters), state.classes[0]
    for column in range(len(state.columns)):
        derivative = 0.0
        for k in range(classes):
            derivative += gradient[intercept + column, k]
        if prior.anchor:
            shift = derivative / prior.baseline_precision[column]
        elif column:
            shift = derivative / (classes * prior.precision[column])
        else:  # For the log weights, the derivative is K lambda - sum_k w_k.
            shift = -math.log(max(1.0 - derivative / (classes * prior.share), 1e-12))
        for k in range(classes):
            state.parameters[intercept + column, k] += shift


@kernel
def _update_transition_slopes(
    rows: Rows, prior: PriorArrays, state: State, work: Work, gradient: Matrix
) -> None:
    """Take a step of at most 1 in each slope of a panel study's transitions.

    It is the derivative over a bound on the curvature, which allows for correlated predictors.
    """
    for block in range(rows.emission_count + 1, len(state.items)):
        for c in range(rows.item_offsets[block], rows.item_offsets[block + 1]):
            for k in range(state.classes[0]):
                information = work.statistics[c, k] + max(-work.likelihood_gradient[c, k], 0.0)
                curvature = (
                    rows.panel.collinearity * information
                    + prior.strength * prior.hyperparameters[c]
                )
                state.parameters[c, k] += min(max(gradient[c, k] / curvature, -1.0), 1.0)


@kernel
def _update_group_classes(
    rows: Rows, prior: PriorArrays, state: State, work: Work, gradient: Matrix
) -> None:
    """Take a step of at most 1 in each class of groups' intercepts, and in its log share.

    Each is the derivative over the expected count. The intercepts' weighted mean step is left to
    `_update_coefficients`. A predictor of groups may take the same step too, so theirs is damped.
    """
    count, classes, groups = rows.groups.classes, state.classes[0], work.groups
    first, intercept = rows.item_offsets[rows.emission_count], len(state.natural_parameters)
    steps, of_shares = np.zeros((count, classes)), np.zeros(count)
    for h in range(count):
        precision = prior.strength * prior.hyperparameters[first + h] + 1e-6
        for k in range(classes):
            of_shares[h] += gradient[first + h, k] / classes
        for k in range(classes):
            derivative = gradient[first + h, k] - of_shares[h] + gradient[intercept, k] / count
            step = derivative / (work.statistics[first + h, k] + precision)
            steps[h, k] = _DAMPING * min(max(step, -1.0), 1.0)
        size = max(groups.sizes[h], len(rows.groups.sizes) * groups.shares[h]) + precision
        of_shares[h] = min(max(of_shares[h] / size, -0.5), 0.5)
    for k in range(classes if count else 0):
        weighted, size, mean = 0.0, 1e-300, 0.0
        for h in range(count):
            weighted += work.statistics[first + h, k] * steps[h, k]
            size += work.statistics[first + h, k]
            mean += steps[h, k] / count
        state.parameters[intercept, k] += mean - weighted / size
        for h in range(count):
            steps[h, k] -= mean
    for h in range(count):
        for k in range(classes):
            of_shares[h] -= steps[h, k] / classes
        for k in range(classes):
            state.parameters[first + h, k] += steps[h, k] + of_shares[h]


@kernel
def _em_step(
    rows: Rows, prior: PriorArrays, state: State, work: Work, task: int, gradient: Matrix
) -> float:
    """Take one EM step. If ``task`` has VALUE, return the objective from before the step."""
    log_likelihood, log_prior = log_posterior(rows, prior, state, work, task, gradient)
    _update_transition_slopes(rows, prior, state, work, gradient)
    _update_group_classes(rows, prior, state, work, gradient)
    maximise_items(rows, prior, state, work)
    _update_coefficients(rows, prior, state, work, gradient)
    _recentre(prior, state, gradient)
    return log_likelihood + log_prior


@kernel
def _fill_norm_weights(rows: Rows, state: State, weights: Matrix) -> None:
    """Write the (C + P, capacity) weights of the norm in which steps are measured.

    An answer's or a transition's log probability is weighted by the probability, or else the rare
    ones would dominate the norm. Every other parameter has the weight 1 / 4.
    """
    eta = state.natural_parameters
    for offset in range(0, weights.size, LANES):
        store(weights, offset, exp(load(eta, offset)) if offset < eta.size else splat(0.25))
    for block in range(rows.item_count, len(state.items)):
        for index in range(rows.item_offsets[block], rows.item_offsets[block + 1]):
            for k in range(
                state.classes[0] if block != rows.emission_count or rows.groups.classes else 0
            ):
                weights[index, k] = 0.25
    for index in rows.feature_positions:
        for k in range(state.classes[0]):
            weights[index, k] = 0.25


@kernel
def _extrapolate(
    state: State, start: Matrix, middle: Matrix, weights: Matrix, longest: float
) -> float:
    """Extrapolate from two EM steps, r and then r + v, to start + 2 a r + a^2 v.

    The first step led from ``start`` to ``middle``, and the second to the current state. Returns
    the step length a = |r| / |v|, which is clipped to lie between 1 and ``longest``. No parameter
    moves more than 1 beyond the second step.
    """
    end, classes = state.parameters, state.classes[0]
    r_square, v_square = 0.0, 1e-300
    for index in range(len(end)):
        for k in range(classes):
            r = middle[index, k] - start[index, k]
            v = end[index, k] - middle[index, k] - r
            r_square += weights[index, k] * r * r
            v_square += weights[index, k] * v * v
    length = min(max(math.sqrt(r_square / v_square), 1.0), longest)
    for index in range(len(end)):
        for k in range(classes):
            r = middle[index, k] - start[index, k]
            v = end[index, k] - middle[index, k] - r
            change = start[index, k] + length * (2.0 * r + length * v) - end[index, k]
            end[index, k] += min(max(change, -1.0), 1.0)
    return length


@entry
def run_em(
    rows: Rows,
    prior: PriorArrays,
    state: State,
    work: Work,
    cycles: int,
    tolerance: float,
    single_until: float,
) -> float:
    """Run up to so many cycles, and return a value of the objective that the state has reached.

    A cycle is two EM steps, an extrapolation, and a third step. If the extrapolation lowered the
    objective, the cycle falls back to its first step. It stops early once two cycles in a row gain
    less than ``tolerance``. Passes are in single precision until a cycle gains less than
    ``single_until``, and never if that is infinite.

    Every term must be included, at prior scale 1. With no cycles, it takes only an M step for the
    items, from ``work.statistics``.
    """
    if cycles == 0:
        maximise_items(rows, prior, state, work)
    shape = state.parameters.shape
    start, middle = np.zeros(shape), np.zeros(shape)
    gradient, weights = np.zeros(shape), np.zeros(shape)
    objective = -math.inf
    longest = 2.0
    small_gains = 0
    task = STATISTICS | SINGLE_PRECISION if single_until < math.inf else STATISTICS
    fill_natural_parameters(rows, prior, state, work)
    for _ in range(cycles):
        if small_gains == 2 or read(work.stop, 0):
            break
        copy(state.parameters, start)
        _em_step(rows, prior, state, work, task, gradient)
        copy(state.parameters, middle)
        reached = _em_step(rows, prior, state, work, task | VALUE, gradient)
        _fill_norm_weights(rows, state, weights)
        length = _extrapolate(state, start, middle, weights, longest)
        fill_natural_parameters(rows, prior, state, work)
        extrapolated = _em_step(rows, prior, state, work, task | VALUE, gradient)
        if extrapolated >= reached:
            reached = extrapolated
            longest = max(longest, 2.0 * length)
        else:
            copy(middle, state.parameters)
            fill_natural_parameters(rows, prior, state, work)
            longest = max(1.0, length / 2.0)
        gain, objective = reached - objective, reached
        small_gains = small_gains + 1 if gain < tolerance and not task & SINGLE_PRECISION else 0
        if gain < single_until:
            task = STATISTICS
    return objective
