"""Coefficients for classes that appear or vanish, when predictors and the count are both inferred.

The prior on the count is proportional to 1 / G!, which cancels the G! orders of the classes. So a
set of classes has the product of their own priors as its density, and no other factor enters.
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.classes import remove_class
from bayeslcr.kernels.jit import kernel
from bayeslcr.kernels.linear import cholesky, gaussian, solve_lower, solve_upper
from bayeslcr.kernels.state import CLASSES, Floats, Integers, Prior, Rows, State
from bayeslcr.kernels.variates import accept, log_gamma, uniform_index

_NEWTON_STEPS = 3
_LONGEST_STEP = 2.0


@kernel
def _log_rest(rows: Rows, state: State, one: int, other: int) -> Floats:
    """Each row's log sum of class odds, leaving out two classes."""
    design, parameters, cells = rows.design, state.parameters, rows.heads[-1]
    rest = np.zeros(len(design))
    for row in range(len(design)):
        peak, mass = -1e300, 0.0
        for group in range(state.counters[CLASSES]):
            if group != one and group != other:
                linear = 0.0
                for column in range(design.shape[1]):
                    linear += design[row, column] * parameters[cells + column, group]
                if linear > peak:
                    mass, peak = mass * math.exp(peak - linear) + 1.0, linear
                else:
                    mass += math.exp(linear - peak)
        rest[row] = peak + math.log(mass) if mass else peak
    return rest


@kernel
def _expand(
    rows: Rows, prior: Prior, free: Integers, rest: Floats, sums: Floats, value: Floats
) -> tuple[float, Floats, Floats]:
    """Log density, gradient and curvature of one or two classes' coefficients, given the labels.

    ``value`` and ``sums`` (of x over each class's members) run over (class, included column).
    """
    design, size, pair = rows.design, len(free), len(value) > len(free)
    density, gradient = 0.0, np.zeros(len(value))
    curvature, x = np.zeros((len(value), len(value))), np.zeros(size)
    for index in range(len(value)):
        own, precision = value[index], prior.precision[free[index % size]]
        if index % size:
            density += 0.5 * (math.log(precision / math.tau) - precision * own * own)
            gradient[index], curvature[index, index] = -precision * own, precision
        else:
            density += prior.share * own - math.exp(own) - math.lgamma(prior.share)
            gradient[index] = prior.share - math.exp(own)
            curvature[index, index] = math.exp(own) + prior.share / 2
        density += sums[index] * own
        gradient[index] += sums[index]
    for row in range(len(design)):
        one, other = 0.0, 0.0 if pair else -1e300
        for index in range(size):
            x[index] = design[row, free[index]]
            one += x[index] * value[index]
            if pair:
                other += x[index] * value[size + index]
        peak = max(rest[row], max(one, other))
        one, other = math.exp(one - peak), math.exp(other - peak) if pair else 0.0
        mass = math.exp(rest[row] - peak) + one + other
        density -= peak + math.log(mass)
        one, other = one / mass, other / mass
        for down in range(size):
            gradient[down] -= one * x[down]
            for across in range(down + 1):
                curvature[down, across] += one * (1.0 - one) * x[down] * x[across]
            if pair:
                gradient[size + down] -= other * x[down]
                for across in range(down + 1):
                    product = other * x[down] * x[across]
                    curvature[size + down, size + across] += (1.0 - other) * product
                    curvature[size + down, across] -= one * product
    for down in range(size if pair else 0):
        for across in range(down):
            curvature[size + across, down] = curvature[size + down, across]
    return density, gradient, curvature


@kernel
def _laplace(
    rows: Rows, prior: Prior, free: Integers, rest: Floats, sums: Floats, mode: Floats
) -> Floats:
    """Walk ``mode`` towards the peak, and return the curvature of the last step."""
    curvature = np.zeros((len(mode), len(mode)))
    for _ in range(_NEWTON_STEPS):
        _, step, curvature = _expand(rows, prior, free, rest, sums, mode)
        factor, longest = np.zeros(curvature.shape), _LONGEST_STEP
        for down in range(len(mode)):
            for across in range(down + 1):
                factor[down, across] = curvature[down, across]
        cholesky(factor)
        solve_lower(factor, step)
        solve_upper(factor, step)
        for index in range(len(mode)):
            longest = max(longest, abs(step[index]))
        for index in range(len(mode)):
            mode[index] += step[index] * _LONGEST_STEP / longest
    return curvature


@kernel
def propose_coefficients(
    rng: Generator, rows: Rows, prior: Prior, state: State, counts: Floats, first: int, second: int
) -> float:
    """Write Laplace proposals for a split (if ``second`` is a new class) or else a merge.

    ``counts`` has the statistics of the two halves and of the whole. Returns the membership
    model's share of the log acceptance ratio of the split.
    """
    parameters, cells, split = state.parameters, rows.heads[-1], second == state.counters[CLASSES]
    free, size = np.zeros(len(state.columns), np.int64), 0
    for column in range(len(state.columns)):
        free[size] = column
        size += state.columns[column]
    free, rest, ratio = free[:size], _log_rest(rows, state, first, second), 0.0
    halves, whole = np.zeros(2 * size), np.zeros(size)
    for index in range(size):
        halves[index] = whole[index] = parameters[cells + free[index], first]
        halves[size + index] = parameters[cells + free[index], second]
    part = counts[cells, 0] / counts[cells, 2]

    for stage in range(2):  # Draw the new side from the old, then price the old from the new.
        pair = split == (stage == 0)
        value = halves if pair else whole
        mode, sums, offset = np.zeros(len(value)), np.zeros(len(value)), np.zeros(len(value))
        for index in range(len(value)):
            column, side = index % size, index // size if pair else 2
            sums[index] = counts[cells + free[column], side]
            if pair:
                mode[index] = whole[column]
            else:
                mode[index] = part * halves[index] + (1.0 - part) * halves[size + index]
        if pair:
            mode[0] += math.log(part)
            mode[size] += math.log(1.0 - part)
        else:
            mode[0] = math.log(math.exp(halves[0]) + math.exp(halves[size]))
        curvature = _laplace(rows, prior, free, rest, sums, mode)
        for index in range(len(value)):
            offset[index] = value[index] - mode[index]
        proposal = gaussian(rng, curvature, np.zeros(len(value)), offset, stage == 0)
        for index in range(len(value) if stage == 0 else 0):
            value[index] = mode[index] + offset[index]
        weight = _expand(rows, prior, free, rest, sums, value)[0] - proposal
        ratio += weight if pair else -weight

    for index in range(size):
        parameters[cells + free[index], first] = halves[index] if split else whole[index]
        parameters[cells + free[index], second] = halves[size + index]
    return ratio


@kernel
def birth_death(rng: Generator, rows: Rows, prior: Prior, state: State) -> None:
    """Add an empty class or remove one. Its answer probabilities must be drawn before use.

    Slopes come from the prior, and the weight from a Gamma that expects the class to stay empty.
    """
    design, parameters, cells = rows.design, state.parameters, rows.heads[-1]
    classes, birth, empty = state.counters[CLASSES], rng.random() < 0.5, 0
    group = classes
    for candidate in range(classes):
        if state.statistics[cells, candidate] == 0.0:
            empty += 1
            if not birth and uniform_index(rng, empty) == 0:
                group = candidate
    if classes == prior.max_classes if birth else empty == 0:
        return
    for column in range(1, len(state.columns) if birth else 0):
        slope = rng.standard_normal() / math.sqrt(prior.precision[column])
        parameters[cells + column, group] = slope * state.columns[column]

    odds, exposure = _log_rest(rows, state, group, group), 0.0
    for row in range(len(design)):
        linear = 0.0
        for column in range(1, design.shape[1]):
            linear += design[row, column] * parameters[cells + column, group]
        odds[row] = math.exp(linear - odds[row])
        exposure += odds[row]
    if birth:
        parameters[cells, group] = log_gamma(rng, prior.share) - math.log1p(exposure)
    weight = math.exp(parameters[cells, group])
    ratio = weight * exposure - prior.share * math.log1p(exposure) - math.log(float(empty + birth))
    for row in range(len(design)):
        ratio -= math.log1p(weight * odds[row])

    accepted = accept(rng, ratio if birth else -ratio)
    state.counters[CLASSES] += birth
    if accepted != birth:
        remove_class(state, group)
