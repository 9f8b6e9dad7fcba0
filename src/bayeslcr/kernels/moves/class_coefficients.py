"""Coefficients for classes that split or merge, when predictors and the count are both inferred.

The prior on the count is proportional to 1 / G!, which cancels the G! orders of the classes. So a
set of classes has the product of their own priors as its density, and no other factor enters.
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.moves.membership import prior_precision
from bayeslcr.kernels.numerics.jit import kernel
from bayeslcr.kernels.numerics.lanes import (
    LANES,
    TILE,
    exp,
    fma,
    fold,
    load,
    load_tile,
    log,
    maximum,
    splat_tile,
    store,
    total,
)
from bayeslcr.kernels.numerics.linear import cholesky, gaussian, solve_lower, solve_upper
from bayeslcr.kernels.state import CLASSES, Floats, Integers, Prior, Rows, State

_NEWTON_STEPS = 3
_LONGEST_STEP = 2.0


@kernel
def _log_rest(rows: Rows, state: State, one: int, other: int) -> Floats:
    """Each row's log sum of class odds, leaving out two classes."""
    tiles, parameters, cells = rows.tiles, state.parameters, rows.heads[-1]
    rest, columns = np.zeros(len(tiles) * TILE), tiles.shape[1]
    for tile in range(len(tiles)):
        peak, mass = splat_tile(-1e300), splat_tile(1.0)
        for group in range(state.counters[CLASSES]):
            if group != one and group != other:
                linear = splat_tile(parameters[cells, group])
                for column in range(1, columns):
                    x = load_tile(tiles, (tile * columns + column) * TILE)
                    linear = fma(splat_tile(parameters[cells + column, group]), x, linear)
                higher = maximum(peak, linear)
                peak, mass = higher, fma(mass, exp(peak - higher), exp(linear - higher))
        store(rest, tile * TILE, peak + log(mass))
    return rest


@kernel
def _expand(
    rows: Rows,
    prior: Prior,
    state: State,
    free: Integers,
    rest: Floats,
    sums: Floats,
    value: Floats,
) -> tuple[float, Floats, Floats]:
    """Log density, gradient and curvature of one or two classes' coefficients, given the labels.

    ``value`` and ``sums`` (of x over each class's members) run over (class, included column).
    """
    tiles, size, pair = rows.tiles, len(free), len(value) > len(free)
    density, gradient = 0.0, np.zeros(len(value))
    curvature = np.zeros((len(value), len(value)))
    for index in range(len(value)):
        own, precision = value[index], prior_precision(prior, state, free[index % size])
        if index % size:
            density += 0.5 * (math.log(precision / math.tau) - precision * own * own)
            gradient[index], curvature[index, index] = -precision * own, precision
        else:
            density += prior.share * own - math.exp(own) - math.lgamma(prior.share)
            gradient[index] = prior.share - math.exp(own)
            curvature[index, index] = math.exp(own) + prior.share / 2
        density += sums[index] * own
        gradient[index] += sums[index]

    # Sums over rows: of x x' (lower triangle) for each block of the curvature, and of x by class.
    products, x = np.zeros((size * (size + 3) // 2, 3 * LANES)), np.zeros(size * TILE)
    store(x, 0, splat_tile(1.0))
    for tile in range(len(tiles)):
        one, other = splat_tile(value[0]), splat_tile(value[size] if pair else -1e300)
        for index in range(1, size):
            own_x = load_tile(tiles, (tile * tiles.shape[1] + free[index]) * TILE)
            store(x, index * TILE, own_x)
            one = fma(splat_tile(value[index]), own_x, one)
            other = fma(splat_tile(value[size + index] if pair else 0.0), own_x, other)
        weights, others = (
            load_tile(tiles, tile * tiles.shape[1] * TILE),
            load_tile(rest, tile * TILE),
        )
        peak = maximum(others, maximum(one, other))
        one, other = exp(one - peak), exp(other - peak)
        mass = exp(others - peak) + one + other
        density -= total(weights * (peak + log(mass)))
        one, other, at = weights * one / mass, weights * other / mass, 0
        for down in range(size):
            first, second = one * load_tile(x, down * TILE), other * load_tile(x, down * TILE)
            for across in range(down + 1):
                own_x = load_tile(x, across * TILE)
                store(products, at, load(products, at) + fold((first - first * one) * own_x))
                if pair:
                    store(
                        products,
                        at + LANES,
                        load(products, at + LANES) + fold((second - second * other) * own_x),
                    )
                    store(
                        products,
                        at + 2 * LANES,
                        load(products, at + 2 * LANES) + fold(first * other * own_x),
                    )
                at += 3 * LANES
            store(products, at, load(products, at) + fold(first))
            store(products, at + LANES, load(products, at + LANES) + fold(second))
            at += 3 * LANES
    at = 0
    for down in range(size):
        for across in range(down + 1):
            curvature[down, across] += total(load(products, at))
            if pair:
                curvature[size + down, size + across] += total(load(products, at + LANES))
                cross = -total(load(products, at + 2 * LANES))
                curvature[size + down, across] = curvature[size + across, down] = cross
            at += 3 * LANES
        for side in range(1 + pair):
            gradient[side * size + down] -= total(load(products, at + side * LANES))
        at += 3 * LANES
    return density, gradient, curvature


@kernel
def _laplace(
    rows: Rows, prior: Prior, state: State, free: Integers, rest: Floats, sums: Floats, mode: Floats
) -> Floats:
    """Walk ``mode`` towards the peak, and return the curvature of the last step."""
    curvature = np.zeros((len(mode), len(mode)))
    for _ in range(_NEWTON_STEPS):
        _, step, curvature = _expand(rows, prior, state, free, rest, sums, mode)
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
        curvature = _laplace(rows, prior, state, free, rest, sums, mode)
        for index in range(len(value)):
            offset[index] = value[index] - mode[index]
        proposal = gaussian(rng, curvature, np.zeros(len(value)), offset, stage == 0)
        for index in range(len(value) if stage == 0 else 0):
            value[index] = mode[index] + offset[index]
        weight = _expand(rows, prior, state, free, rest, sums, value)[0] - proposal
        ratio += weight if pair else -weight

    for index in range(size):
        parameters[cells + free[index], first] = halves[index] if split else whole[index]
        parameters[cells + free[index], second] = halves[size + index]
    return ratio
