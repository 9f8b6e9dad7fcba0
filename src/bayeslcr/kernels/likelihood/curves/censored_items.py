"""A censored item's visits, given its random intercept at each node.

With x = (y - m(z) - tau e) / sigma, a value between the limits has the log density
-log sigma - x^2 / 2, less a constant. One at a floor has the log probability log Phi(x), and one at
a ceiling log Phi(-x), with its threshold as y. Those are few, and are taken one at a time.
"""

import math

import numpy as np

from bayeslcr.kernels.likelihood.curves.common import (
    CHANNELS,
    COEFFICIENTS,
    DISPERSION,
    LOADINGS,
    OBSERVED,
    RESPONSE,
    SIDE,
    Members,
    add_curve_gradient,
    add_gradient,
    channel,
    curve,
    get,
    parameter,
    put,
)
from bayeslcr.kernels.numerics.arrays import Floats, Vector
from bayeslcr.kernels.numerics.jit import inlined, routine
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE, element, fma, splat_block
from bayeslcr.kernels.state import Rows, Work

_LOWEST, _HIGHEST, _KNOTS_A_UNIT = -37, 9, 32


def _cubics() -> Floats:
    """Return the (interval, 4) coefficients of Hermite's interpolant of log Phi, to within 1e-9."""
    x = np.arange(_LOWEST * _KNOTS_A_UNIT, _HIGHEST * _KNOTS_A_UNIT + 2) / _KNOTS_A_UNIT
    values = np.log([math.erfc(-each / math.sqrt(2)) / 2 for each in x])
    slopes = np.exp(-x * x / 2 - values) / math.sqrt(2 * math.pi) / _KNOTS_A_UNIT
    rises, left, right = np.diff(values), slopes[:-1], slopes[1:]
    return np.column_stack(
        [values[:-1], left, 3 * rises - 2 * left - right, left + right - 2 * rises]
    )


_CUBICS = _cubics()


@inlined
def _log_phi(x: float) -> tuple[float, float]:
    """Return log Phi(x) and its derivative. Below the table, the second derivative is -1."""
    beyond = min(x - _LOWEST, 0.0)
    position = (min(x, _HIGHEST) - _LOWEST) * _KNOTS_A_UNIT if x > _LOWEST else 0.0
    at, t = 4 * int(position), position - int(position)
    b, c, d = element(_CUBICS, at + 1), element(_CUBICS, at + 2), element(_CUBICS, at + 3)
    slope = (b + t * (2 * c + 3 * t * d)) * _KNOTS_A_UNIT
    value = element(_CUBICS, at) + t * (b + t * (c + t * d))
    return value + beyond * (slope - beyond / 2), slope - beyond


@routine
def censored_likelihoods(rows: Rows, work: Work, members: Members, index: int, out: Vector) -> None:
    places, nodes = rows.curves.items[rows.curves.others[index]], rows.curves.nodes[0]
    sd, scratch = parameter(work, places[DISPERSION], members.k), work.curves.scratch[members.chunk]
    loading = parameter(work, places[LOADINGS], 0) / sd
    visits = sums = squares = splat_block(0.0)
    for node in range(len(nodes)):
        put(out, node, splat_block(0.0))
    for layer in range(rows.curves.layers[members.block], rows.curves.layers[members.block + 1]):
        mean = curve(rows, work, layer, places[COEFFICIENTS], members.k)
        x = (channel(rows, layer, index, RESPONSE) - mean) * splat_block(1.0 / sd)
        observed = channel(rows, layer, index, OBSERVED)
        visits, sums, squares = (
            visits + observed,
            fma(observed, x, sums),
            fma(observed * x, x, squares),
        )
        put(scratch, 0, x)
        for lane in range(BLOCK_SIZE):
            side = rows.curves.responses[layer, index * CHANNELS + SIDE, lane]
            for node in range(len(nodes) if side else 0):
                log_phi = _log_phi(side * (scratch[lane] - loading * nodes[node]))[0]
                out[np.uint64(node * BLOCK_SIZE + lane)] += log_phi
    for node in range(len(nodes)):
        shift = loading * nodes[node]
        value = get(out, node) - visits * splat_block(math.log(sd) + shift * shift / 2)
        put(out, node, fma(sums, splat_block(shift), value) - squares * splat_block(0.5))


@routine
def censored_gradient(
    rows: Rows, work: Work, members: Members, index: int, weights: Vector
) -> None:
    """With g the derivative in -x, the gradient is (g, g e, g x - [uncensored]) / sigma."""
    places, nodes = rows.curves.items[rows.curves.others[index]], rows.curves.nodes[0]
    sd, scratch = parameter(work, places[DISPERSION], members.k), work.curves.scratch[members.chunk]
    loading, inverse_sd = parameter(work, places[LOADINGS], 0) / sd, splat_block(1.0 / sd)
    total = moment = square = splat_block(0.0)
    for node in range(len(nodes)):
        weight, value = get(weights, node), splat_block(nodes[node])
        total, moment = total + weight, fma(weight, value, moment)
        square = fma(weight * value, value, square)
    for layer in range(rows.curves.layers[members.block], rows.curves.layers[members.block + 1]):
        mean = curve(rows, work, layer, places[COEFFICIENTS], members.k)
        x = (channel(rows, layer, index, RESPONSE) - mean) * inverse_sd
        observed = channel(rows, layer, index, OBSERVED)
        put(scratch, 0, x)
        put(scratch, 1, observed * (x * total - splat_block(loading) * moment))  # E(g)
        put(scratch, 2, observed * (x * moment - splat_block(loading) * square))  # E(g e)
        for lane in range(BLOCK_SIZE):
            side = rows.curves.responses[layer, index * CHANNELS + SIDE, lane]
            for node in range(len(nodes) if side else 0):
                slope = _log_phi(side * (scratch[lane] - loading * nodes[node]))[1]
                term = side * slope * element(weights, node * BLOCK_SIZE + lane)
                scratch[BLOCK_SIZE + lane] -= term
                scratch[2 * BLOCK_SIZE + lane] -= term * nodes[node]
        in_mean, in_loading = get(scratch, 1), get(scratch, 2)
        in_sd = x * in_mean - splat_block(loading) * in_loading - observed * total
        add_curve_gradient(rows, work, members, layer, places[COEFFICIENTS], in_mean * inverse_sd)
        add_gradient(work, members, places[LOADINGS], in_loading * inverse_sd)
        add_gradient(work, members, places[DISPERSION], in_sd * inverse_sd)
