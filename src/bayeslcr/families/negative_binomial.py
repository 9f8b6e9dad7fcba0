"""Counts y with a mean m = c exp(u) and a size r in each class, so the variance is m + m^2 / r.

    Density                log f(y) = G_y(r) - r log(1 + m / r) - y log(1 + r / m),
                           G_y(r) = log Gamma(y + r) - log Gamma(r) - log y!
    Sufficient statistics  (1, y, g_0(y), ..., g_(TERMS - 1)(y))
    Natural parameters     (-r log(1 + m / r), -log(1 + r / m), T_0(x), ..., T_(TERMS - 1)(x))
    Prior                  exp(u) ~ Exponential(1), as for a Poisson item
                           v ~ Normal(0, 1), where x = tanh(SIZE_SD v)

With r unknown there are no finitely many sufficient statistics. So r is kept between LEAST_SIZE and
MOST_SIZE, and x is log r mapped linearly from that range to (-1, 1). G_y is analytic in x, and is
replaced by its interpolant sum_n g_n(y) T_n(x) in Chebyshev polynomials. The error in log f is
under 1e-5 for any count up to a million, and neither time nor memory depends on the counts' size.

The sampled parameters are u and v, and the item's root mean square count c is ``Block.constant``.
``laplace.py`` has the updates.
"""

import math
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.random import Generator

from bayeslcr.families import laplace
from bayeslcr.families.base import CovarianceRoot, ItemPrior, Measured, Observed, Routines, Shifting
from bayeslcr.families.laplace import Expansion, Laplace
from bayeslcr.families.poisson import SHAPE, Poisson
from bayeslcr.kernels.items import Block
from bayeslcr.kernels.numerics.arrays import Floats, Matrix, Vector
from bayeslcr.kernels.numerics.jit import inlined, kernel, routine
from bayeslcr.kernels.numerics.variates import log_gamma

LEAST_SIZE, MOST_SIZE = 0.02, 1000.0
SIZE_SD = 0.5
TERMS = 24

LOG_RATIO, SIZE = laplace.A, laplace.B  # the indices of u and v in the parameters
SERIES = 2  # the index of g_0 and T_0

_MIDDLE = math.log(MOST_SIZE * LEAST_SIZE) / 2  # log r = _MIDDLE + _HALF_WIDTH x
_HALF_WIDTH = math.log(MOST_SIZE / LEAST_SIZE) / 2
_NODES = chebyshev.chebpts1(TERMS)
_NODE_SIZES = np.exp(_MIDDLE + _HALF_WIDTH * _NODES)
# The (term, node) matrix that takes a function's values at the nodes to its series.
_TO_SERIES = np.ascontiguousarray(np.linalg.inv(chebyshev.chebvander(_NODES, TERMS - 1)))


@inlined
def _size(x: float) -> float:
    return math.exp(_MIDDLE + _HALF_WIDTH * x)


@inlined
def _mean_and_size(eta: Matrix, k: int) -> tuple[float, float]:
    r = _size(eta[SERIES + 1, k])
    return r / math.expm1(-eta[1, k]), r


@kernel
def _linear_terms(m: float, r: float) -> tuple[float, float]:
    """The natural parameters of the statistics 1 and y."""
    return -r * math.log1p(m / r), -math.log1p(r / m)


@kernel
def _series(statistics: Matrix, k: int, x: float) -> tuple[float, float, float]:
    """Return sum_n g_n T_n(x) and its first two derivatives, by Clenshaw's recurrence."""
    value = slope = curve = last_value = last_slope = last_curve = 0.0
    for n in range(TERMS - 1, 0, -1):
        curve, last_curve = 4 * slope + 2 * x * curve - last_curve, curve
        slope, last_slope = 2 * value + 2 * x * slope - last_slope, slope
        value, last_value = statistics[SERIES + n, k] + 2 * x * value - last_value, value
    return (
        statistics[SERIES, k] + x * value - last_value,
        value + x * slope - last_slope,
        2 * slope + x * curve - last_curve,
    )


@inlined
def _log_prior(u: float, v: float) -> float:
    return SHAPE * (u - math.exp(u)) - v * v / 2


@kernel
def _log_posterior(
    block: Block, statistics: Matrix, k: int, u: float, v: float, strength: float
) -> Expansion:
    """The derivatives are taken in u and in l = log r, and then carried from l to v.

    With n counts whose sum is S, and p = m / (m + r), the likelihood's derivative in u is
    S (1 - p) - n r p.
    """
    count, total, x = statistics[0, k], statistics[1, k], math.tanh(SIZE_SD * v)
    m, r = block.constant * math.exp(u), _size(x)
    p, q = m / (m + r), r / (m + r)
    of_one, of_y = _linear_terms(m, r)
    series, slope, curve = _series(statistics, k, x)
    value = series + count * of_one + total * of_y + strength * _log_prior(u, v)
    d_u, d_uu = total * q - count * r * p, -(total + count * r) * p * q
    d_ul = -d_uu - count * r * p
    d_l = slope / _HALF_WIDTH + count * of_one - d_u
    d_ll = curve / (_HALF_WIDTH * _HALF_WIDTH) + count * (of_one + r * p) - d_ul
    dl_dv = _HALF_WIDTH * SIZE_SD * (1.0 - x * x)
    return Expansion(
        value,
        d_u - strength * SHAPE * math.expm1(u),
        d_l * dl_dv - strength * v,
        d_uu - strength * SHAPE * math.exp(u),
        d_ul * dl_dv,
        dl_dv * (d_ll * dl_dv - 2 * SIZE_SD * x * d_l) - strength,
    )


@kernel
def _approximation(block: Block, statistics: Matrix, k: int) -> Laplace:
    """Newton's method starts from a Poisson item's mode, and the prior's median size."""
    ratio = (SHAPE + statistics[1, k]) / (SHAPE + statistics[0, k] * block.constant)
    start, steps = (math.log(ratio), 0.0), laplace.MOST_NEWTON_STEPS
    return laplace.newton(_log_posterior, block, statistics, k, start, 1.0, steps)


@routine
def fill(block: Block) -> None:
    eta = block.natural_parameters
    for k in range(block.classes):
        u, v = laplace.current(block, k)
        x = math.tanh(SIZE_SD * v)
        eta[0, k], eta[1, k] = _linear_terms(block.constant * math.exp(u), _size(x))
        eta[SERIES, k], eta[SERIES + 1, k] = 1.0, x
        for index in range(SERIES + 2, SERIES + TERMS):
            eta[index, k] = 2 * x * eta[index - 1, k] - eta[index - 2, k]


@routine
def log_prior(block: Block) -> float:
    value = 0.0
    for k in range(block.classes):
        value += _log_prior(block.parameters[LOG_RATIO, k], block.parameters[SIZE, k])
    return block.strength * value


@routine
def gradient(block: Block, statistics: Matrix, out: Matrix) -> None:
    laplace.write_gradient(_log_posterior, block, statistics, out)


@routine
def maximise(block: Block, statistics: Matrix) -> None:
    laplace.maximise_classes(_log_posterior, block, statistics)


@routine
def evidence(block: Block, statistics: Matrix) -> float:
    """Laplace's approximation, with the normalising constant of each class's prior."""
    log_normaliser = math.lgamma(SHAPE) - SHAPE * math.log(SHAPE) + math.log(math.tau) / 2
    return laplace.log_integral(_approximation, block, statistics) - block.classes * log_normaliser


@routine
def weigh(rng: Generator, block: Block, statistics: Matrix) -> float:
    return laplace.current_log_weight(_log_posterior, _approximation, block, statistics)


@routine
def redraw(rng: Generator, block: Block, statistics: Matrix, old_log_weight: float) -> bool:
    proposals = np.zeros((2, block.classes))
    return laplace.metropolis_hastings(
        _log_posterior, _approximation, rng, block, statistics, old_log_weight, proposals
    )


@routine
def draw_class(rng: Generator, block: Block, k: int) -> None:
    block.parameters[LOG_RATIO, k] = log_gamma(rng, SHAPE) - math.log(SHAPE)
    block.parameters[SIZE, k] = rng.standard_normal()


@routine
def shift(eta: Matrix, classes: int, shifts: Vector, shifted: Matrix) -> None:
    """Write the natural parameters with the mean moved from m to m exp(s), for each shift s.

    ``shifted`` is (statistic, class * shift), with the shifts varying fastest.
    """
    for k in range(classes):
        m, r = _mean_and_size(eta, k)
        for node in range(len(shifts)):
            column = k * len(shifts) + node
            shifted[0, column], shifted[1, column] = _linear_terms(m * math.exp(shifts[node]), r)
            for index in range(SERIES, SERIES + TERMS):
                shifted[index, column] = eta[index, k]


@routine
def unshift(eta: Matrix, classes: int, shifts: Vector, sums: Matrix, statistics: Matrix) -> None:
    """Add statistics whose likelihood matches the shifted one, in r and to first order in m.

    Let p_s = m_s / (m_s + r) at the shifted mean m_s. The sums of 1 and of y are weighted by
    p_s / p_0 and (1 - p_s) / (1 - p_0), which matches the derivative in m. The two likelihoods then
    differ by a function of r, whose Chebyshev series is added to the sums of g.

    ``sums`` is laid out like the result of `shift`. Each shift s is then overwritten by the log
    likelihood's derivative in it, which is the sum of y (1 - p_s) - r p_s.
    """
    derivatives, differences = np.zeros(len(shifts)), np.zeros(TERMS)
    for k in range(classes):
        m, r = _mean_and_size(eta, k)
        count = total = 0.0
        for node in range(len(shifts)):
            column, m_s = k * len(shifts) + node, m * math.exp(shifts[node])
            count += sums[0, column] * m_s / m * (m + r) / (m_s + r)
            total += sums[1, column] * (m + r) / (m_s + r)
            derivatives[node] += r * (sums[1, column] - sums[0, column] * m_s) / (m_s + r)
            for n in range(TERMS):
                statistics[SERIES + n, k] += sums[SERIES + n, column]
                of_one, of_y = _linear_terms(m_s, _NODE_SIZES[n])
                differences[n] += sums[0, column] * of_one + sums[1, column] * of_y
        statistics[0, k] += count
        statistics[1, k] += total
        for at in range(TERMS):
            of_one, of_y = _linear_terms(m, _NODE_SIZES[at])
            difference, differences[at] = differences[at] - count * of_one - total * of_y, 0.0
            for n in range(TERMS):
                statistics[SERIES + n, k] += _TO_SERIES[n, at] * difference
    for node in range(len(shifts)):
        shifts[node] = derivatives[node]


def _sizes(mean: Floats, sd: Floats) -> Floats:
    """The sizes r = m^2 / (sd^2 - m). A variance of m or less gives all but a Poisson's."""
    return mean / np.maximum(sd**2 / mean - 1, 1e-9)


class NegativeBinomial(Measured):
    routines = Routines(fill, log_prior, gradient, maximise, evidence, redraw, draw_class, weigh)
    description = "a negative binomial distribution, with a mean and a dispersion for each class"
    prior_description = (
        f"For a negative binomial item, a class's mean m had a gamma prior with shape {SHAPE:g}, "
        "whose mean was the root mean square of the counts. Its variance was m(1 + m/r), where the "
        f"place of log r between log {LEAST_SIZE:g} and log {MOST_SIZE:g} had a logit-normal "
        f"prior with mean 0 and standard deviation {2 * SIZE_SD:g}."
    )
    conjugate = False
    statistic_count = SERIES + TERMS
    shifting = Shifting(shift, unshift)
    shift_description = "the log of its mean"

    def least_sds(self, values: Floats, counts: Floats, means: Floats) -> Floats:
        """The sds at the largest size, or 0 where that adds under a quarter to the variance."""
        return np.sqrt(means + means**2 / MOST_SIZE) * (means > MOST_SIZE / 4)

    def prior(self, observed: Observed) -> ItemPrior:
        """A bootstrap replicate may have only zeros, and is then given c = 1."""
        return ItemPrior(np.zeros(self.statistic_count), Poisson().prior(observed).constant or 1.0)

    def covariance_root(self, block: Block, statistics: Floats) -> CovarianceRoot:
        """The mean and the size are orthogonal. A count's information about u is r p.

        Here p = m / (m + r). The information about log r is p^2 / 2 for large r, and for small r
        nears the probability of a count above 0. A rough formula joins those two.
        """
        x = np.tanh(SIZE_SD * block.parameters[SIZE])
        m, r = (
            block.constant * np.exp(block.parameters[LOG_RATIO]),
            np.exp(_MIDDLE + _HALF_WIDTH * x),
        )
        p = m / (m + r)
        in_log_size = p**2 * -np.expm1(-r * np.log1p(m / r) - r) * (r + 2) / (2 * r + 2)
        in_v = in_log_size * (_HALF_WIDTH * SIZE_SD * (1 - x * x)) ** 2
        return CovarianceRoot.independent(
            1 / np.sqrt(statistics[0] * np.array([r * p, in_v]) + [[SHAPE], [1.0]])
        )

    def free_parameters(self, answers: int, classes: int) -> int:
        return 2 * classes

    def features(self, values: Floats) -> Floats:
        """G_y(r) is 0 at y = 0, and otherwise -log(y B(y, r)), which does not cancel."""
        from scipy import special

        distinct, positions = np.unique(values, return_inverse=True)
        y = np.maximum(distinct, 1.0)
        at_nodes = -(special.betaln(y, _NODE_SIZES[:, None]) + np.log(y)) * (distinct > 0)
        return np.vstack([np.ones_like(distinct), distinct, _TO_SERIES @ at_nodes])[:, positions]

    def log_constant(self, values: Floats) -> Floats:
        return np.zeros_like(values)

    def table(self, mean: Floats, sd: Floats) -> Floats:
        r = np.clip(_sizes(mean, sd), LEAST_SIZE, MOST_SIZE)
        series = chebyshev.chebvander((np.log(r) - _MIDDLE) / _HALF_WIDTH, TERMS - 1)
        return np.array([-r * np.log1p(mean / r), -np.log1p(r / mean), *np.moveaxis(series, -1, 0)])

    def moments(self, natural_parameters: Floats) -> tuple[Floats, Floats]:
        r = np.exp(_MIDDLE + _HALF_WIDTH * natural_parameters[SERIES + 1])
        mean = r / np.expm1(-natural_parameters[1])
        return mean, np.sqrt(mean + mean**2 / r)

    def shifted(self, mean: Floats, sd: Floats, shifts: Floats) -> tuple[Floats, Floats]:
        moved = mean * np.exp(shifts)
        return moved, np.sqrt(moved + moved**2 / _sizes(mean, sd))

    def distribution(self, mean: Floats, sd: Floats) -> Any:
        from scipy import stats

        r = _sizes(mean, sd)
        return stats.nbinom(r, r / (r + mean))
