"""A count's visits, given its random intercept at each node. Its mean is mu = exp(m(z) + tau e).

Less log y!, a Poisson count has the log density y log mu - mu. A negative binomial one, whose
variance is mu + (kappa mu)^2 and whose size is r = 1 / kappa^2, has

    log Gamma(y + r) - log Gamma(r) + y log(mu / r) - (y + r) log(1 + mu / r).
"""

import math

from bayeslcr.kernels.likelihood.curves.common import (
    COEFFICIENTS,
    DISPERSION,
    LOADINGS,
    OBSERVED,
    RESPONSE,
    Members,
    add_curve_gradient,
    add_gradient,
    channel,
    curve,
    get,
    increase,
    parameter,
    put,
)
from bayeslcr.kernels.numerics.arrays import Vector
from bayeslcr.kernels.numerics.jit import inlined, kernel, routine
from bayeslcr.kernels.numerics.lanes import exp, fma, log, maximum, splat_block
from bayeslcr.kernels.numerics.vectors import Lanes
from bayeslcr.kernels.state import Rows, Work

_HIGHEST_LOG_MEAN = 200.0  # beyond which `exp` is held, as the likelihood is nil there anyway
_RECURRENCES = 8  # that raise an argument of Stirling's series, whose error is then under 1e-11


@inlined
def _mean(log_mean: Lanes) -> Lanes:
    zero = splat_block(0.0)
    return exp(zero - maximum(zero - log_mean, splat_block(-_HIGHEST_LOG_MEAN)))


@inlined
def _node_factor(work: Work, index: int, node: int) -> Lanes:
    return splat_block(work.curves.node_factors[index, node, 0])


@routine
def poisson_likelihoods(rows: Rows, work: Work, members: Members, index: int, out: Vector) -> None:
    places, nodes = rows.curves.items[rows.curves.others[index]], rows.curves.nodes[0]
    at_zero = total = expected = splat_block(0.0)
    for layer in range(rows.curves.layers[members.block], rows.curves.layers[members.block + 1]):
        log_mean = curve(rows, work, layer, places[COEFFICIENTS], members.k)
        at_zero = fma(channel(rows, layer, index, RESPONSE), log_mean, at_zero)
        total += channel(rows, layer, index, RESPONSE)
        expected = fma(channel(rows, layer, index, OBSERVED), _mean(log_mean), expected)
    for node in range(len(nodes)):
        shift = splat_block(parameter(work, places[LOADINGS], 0) * nodes[node])
        put(out, node, fma(total, shift, at_zero) - expected * _node_factor(work, index, node))


@routine
def poisson_gradient(rows: Rows, work: Work, members: Members, index: int, weights: Vector) -> None:
    """The derivative in log mu is y - mu."""
    places, nodes = rows.curves.items[rows.curves.others[index]], rows.curves.nodes[0]
    total = moment = factor = factor_moment = splat_block(0.0)
    for node in range(len(nodes)):
        weight, value = get(weights, node), splat_block(nodes[node])
        scaled = weight * _node_factor(work, index, node)
        total, moment = total + weight, fma(weight, value, moment)
        factor, factor_moment = factor + scaled, fma(scaled, value, factor_moment)
    for layer in range(rows.curves.layers[members.block], rows.curves.layers[members.block + 1]):
        count, first = channel(rows, layer, index, RESPONSE), places[COEFFICIENTS]
        mean = _mean(curve(rows, work, layer, first, members.k))
        mean *= channel(rows, layer, index, OBSERVED)
        add_curve_gradient(rows, work, members, layer, first, count * total - mean * factor)
        add_gradient(work, members, places[LOADINGS], count * moment - mean * factor_moment)


@kernel
def _log_gamma(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return log Gamma(x), up to a constant, and its derivative, by Stirling's series."""
    one, product, reciprocals = splat_block(1.0), splat_block(1.0), splat_block(0.0)
    for _ in range(_RECURRENCES):
        product, reciprocals, x = product * x, reciprocals + one / x, x + one
    log_x, inverse = log(x), one / x
    series = slope = splat_block(0.0)
    for power, term in ((7, -1 / 1680), (5, 1 / 1260), (3, -1 / 360), (1, 1 / 12)):
        series = fma(series, inverse * inverse, splat_block(term))
        slope = fma(slope, inverse * inverse, splat_block(-power * term))
    value = (x - splat_block(0.5)) * log_x - x + series * inverse - log(product)
    return value, log_x + (slope * inverse - splat_block(0.5)) * inverse - reciprocals


@routine
def negative_binomial_likelihoods(
    rows: Rows, work: Work, members: Members, index: int, out: Vector
) -> None:
    places, nodes = rows.curves.items[rows.curves.others[index]], rows.curves.nodes[0]
    size = parameter(work, places[DISPERSION], 0) ** -2
    at_size = _log_gamma(splat_block(size))[0]
    for node in range(len(nodes)):
        put(out, node, splat_block(0.0))
    for layer in range(rows.curves.layers[members.block], rows.curves.layers[members.block + 1]):
        count = channel(rows, layer, index, RESPONSE)
        log_odds = curve(rows, work, layer, places[COEFFICIENTS], members.k)
        log_odds -= splat_block(math.log(size))
        odds = _mean(log_odds) * channel(rows, layer, index, OBSERVED)
        power = count + splat_block(size)
        at_zero = fma(count, log_odds, _log_gamma(power)[0] - at_size)
        for node in range(len(nodes)):
            shift = splat_block(parameter(work, places[LOADINGS], 0) * nodes[node])
            normaliser = log(fma(odds, _node_factor(work, index, node), splat_block(1.0)))
            increase(out, node, fma(count, shift, at_zero) - power * normaliser)


@routine
def negative_binomial_gradient(
    rows: Rows, work: Work, members: Members, index: int, weights: Vector
) -> None:
    """The derivative in log mu is d = (y - mu) / (1 + mu / r).

    That in r is psi(y + r) - psi(r) - log(1 + mu / r) - d / r, and dr / dkappa = -2 r / kappa.
    """
    places, nodes = rows.curves.items[rows.curves.others[index]], rows.curves.nodes[0]
    dispersion = parameter(work, places[DISPERSION], 0)
    size, inverse_size = splat_block(dispersion**-2), splat_block(dispersion**2)
    at_size = _log_gamma(size)[1]
    for layer in range(rows.curves.layers[members.block], rows.curves.layers[members.block + 1]):
        count, first = channel(rows, layer, index, RESPONSE), places[COEFFICIENTS]
        at_zero = _mean(curve(rows, work, layer, first, members.k))
        at_zero *= channel(rows, layer, index, OBSERVED)
        digammas = _log_gamma(count + size)[1] - at_size
        in_mean = in_loading = in_size = splat_block(0.0)
        for node in range(len(nodes)):
            mean, weight = at_zero * _node_factor(work, index, node), get(weights, node)
            inflation = fma(mean, inverse_size, splat_block(1.0))
            derivative = weight * (count - mean) / inflation
            in_mean += derivative
            in_loading = fma(derivative, splat_block(nodes[node]), in_loading)
            in_size = fma(weight, digammas - log(inflation), in_size)
        add_curve_gradient(rows, work, members, layer, first, in_mean)
        add_gradient(work, members, places[LOADINGS], in_loading)
        in_dispersion = (in_mean - in_size * size) * splat_block(2.0 / dispersion)
        add_gradient(work, members, places[DISPERSION], in_dispersion)
