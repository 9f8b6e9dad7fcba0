"""A normal variable y*, of which only y = min(max(y*, L), U) is observed (Tobin 1958).

L and U are the item's `Limits.thresholds`, to which the values at its floor and ceiling are moved.
In each class y* has a mean m and a precision t. With z_L = (L - m) sqrt(t) and z_U = (m - U)
sqrt(t), and with g(y) = (log t - t (y - m)^2) / 2,

    Likelihood             exp(g(y)) / sqrt(2 pi) between the limits, Phi(z_L) at L, Phi(z_U) at U
    Sufficient statistics  (1, y, y^2, y = L, y = U, 0, 0)
    Natural parameters     (those of a normal item, log Phi(z_L) - g(L), log Phi(z_U) - g(U), L, U)
    Prior                  m ~ Normal(0, MEAN_SD^2), independently of t
                           t ~ Gamma(SHAPE, c RATE), truncated to variances 1 / t above a bound

The prior's scale c is as for a normal item.

The last two natural parameters add nothing to the likelihood. They carry the limits to `shift`,
which is given no prior. The other routines find L and U at the same indices of ``Block.prior``.

The sampled parameters are m and the log excess variance e = log(1 / t - bound), as for a normal
item, and the bound is ``Block.constant``. But the prior of m does not widen with the variance. A
class that lies wholly at a limit says only that m is a few sds beyond it, and such a prior would
then give m a very long tail. ``laplace.py`` has the updates.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayeslcr.data.item_types import NO_LIMITS, Limits
from bayeslcr.families import laplace
from bayeslcr.families.base import (
    CovarianceRoot,
    ItemPrior,
    Measured,
    Observed,
    Routines,
    Shifting,
    Standardisation,
)
from bayeslcr.families.censored_normal import CensoredNormal
from bayeslcr.families.laplace import Expansion, Laplace
from bayeslcr.families.normal import (
    FLOOR_RULE,
    LEAST_SD,
    RATE,
    SCALE,
    SCALE_RULE,
    SHAPE,
    Normal,
    prior_rate,
)
from bayeslcr.families.tight_groups import prior_scale
from bayeslcr.kernels.items import Block
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Matrix, Vector
from bayeslcr.kernels.numerics.jit import inlined, kernel, routine
from bayeslcr.kernels.numerics.variates import gamma_below, log_gamma_below

MEAN_SD = 2.0

MEAN, EXCESS = laplace.A, laplace.B  # the indices of m and e in the parameters
AT_LIMIT, LIMIT = 3, 5  # the indices of the floor's indicator and value; the ceiling's are next

_NORMAL = Normal()
_LOG_ROOT_TAU = math.log(math.tau) / 2


class _Tail(NamedTuple):
    """The normal tail beyond a limit."""

    sign: float  # 1 for the floor, and -1 for the ceiling
    z: float  # sign (limit - m) sqrt(t)
    log_probability: float  # log Phi(z)
    hazard: float  # phi(z) / Phi(z)


@kernel
def _tail(side: int, limit: float, m: float, t: float) -> _Tail:
    """Side 0 is the floor. Where Phi(z) would underflow, its asymptotic series is used."""
    sign = 1.0 - 2.0 * side
    z = sign * (limit - m) * math.sqrt(t)
    log_density = -z * z / 2 - _LOG_ROOT_TAU
    if z > -35.0:
        log_probability = math.log(math.erfc(-z / math.sqrt(2.0)) / 2)
        return _Tail(sign, z, log_probability, math.exp(log_density - log_probability))
    inverse = 1.0 / (z * z)
    hazard = -z / (1.0 - inverse * (1.0 - 3.0 * inverse * (1.0 - 5.0 * inverse)))
    return _Tail(sign, z, log_density - math.log(hazard), hazard)


@kernel
def _write_eta(eta: Matrix, column: int, m: float, t: float, floor: float, ceiling: float) -> None:
    log_t = math.log(t)
    eta[0, column], eta[1, column], eta[2, column] = (log_t - t * m * m) / 2, t * m, -t / 2
    for side in range(2):
        limit = ceiling if side else floor
        g = (log_t - t * (limit - m) * (limit - m)) / 2
        eta[AT_LIMIT + side, column] = _tail(side, limit, m, t).log_probability - g
        eta[LIMIT + side, column] = limit


@inlined
def _log_prior(m: float, e: float, t: float, rate: float) -> float:
    """The log density of (m, e) up to a constant, with the Jacobian |dt / de| = t^2 exp(e)."""
    return (SHAPE + 1.0) * math.log(t) - rate * t + e - m * m / (2 * MEAN_SD * MEAN_SD)


@kernel
def _log_posterior(
    block: Block, statistics: Matrix, k: int, m: float, e: float, strength: float
) -> Expansion:
    """The derivatives are taken in m and in l = log sd, and then carried from l to e.

    The chain rule has dl / de = f / 2 and df / de = f (1 - f), where f = t exp(e).
    """
    t, rate = 1.0 / (block.constant + math.exp(e)), prior_rate(block)
    count, total, squares = statistics[0, k], statistics[1, k], statistics[2, k]
    value, d_m, d_mm = strength * _log_prior(m, e, t, rate), -strength * m, -strength
    d_m, d_mm, d_ml = d_m / (MEAN_SD * MEAN_SD), d_mm / (MEAN_SD * MEAN_SD), 0.0
    d_l, d_ll = 2 * strength * (rate * t - SHAPE - 1.0), -4 * strength * rate * t
    for side in range(2):
        n, limit = statistics[AT_LIMIT + side, k], block.prior[LIMIT + side]
        count, total, squares = count - n, total - n * limit, squares - n * limit * limit
        sign, z, log_probability, hazard = _tail(side, limit, m, t)
        dz_dm, d_zz = -sign * math.sqrt(t), -n * hazard * (z + hazard)
        value += n * log_probability
        d_m, d_l = d_m + n * hazard * dz_dm, d_l - n * hazard * z
        d_mm, d_ll = d_mm + d_zz * t, d_ll + z * (d_zz * z + n * hazard)
        d_ml -= dz_dm * (d_zz * z + n * hazard)

    residual = total - count * m  # The three sums are now over the values between the limits.
    deviance = t * (squares - m * (total + residual))
    value += (count * math.log(t) - deviance) / 2
    d_m, d_l = d_m + t * residual, d_l + deviance - count
    d_mm, d_ml, d_ll = d_mm - t * count, d_ml - 2 * t * residual, d_ll - 2 * deviance
    f = t * math.exp(e)
    d_ee = d_ll * f * f / 4 + d_l * f * (1.0 - f) / 2
    return Expansion(value, d_m, d_l * f / 2 + strength, d_mm, d_ml * f / 2, d_ee)


@kernel
def _approximation(block: Block, statistics: Matrix, k: int) -> Laplace:
    """Newton's method starts from the observed mean and variance, shrunk to 0 and 1."""
    count, total, squares = statistics[0, k] + 1.0, statistics[1, k], statistics[2, k]
    start = total / count, math.log((max(squares - total * total / count, 0.0) + 1.0) / count)
    steps = laplace.MOST_NEWTON_STEPS
    return laplace.newton(_log_posterior, block, statistics, k, start, 1.0, steps)


@routine
def fill(block: Block) -> None:
    for k in range(block.classes):
        m, e = laplace.current(block, k)
        t = 1.0 / (block.constant + math.exp(e))
        _write_eta(block.natural_parameters, k, m, t, block.prior[LIMIT], block.prior[LIMIT + 1])


@routine
def log_prior(block: Block) -> float:
    value = 0.0
    for k in range(block.classes):
        m, e = laplace.current(block, k)
        value += _log_prior(m, e, 1.0 / (block.constant + math.exp(e)), prior_rate(block))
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
    rate = prior_rate(block)
    log_normaliser = math.lgamma(SHAPE) - SHAPE * math.log(rate) + math.log(MEAN_SD)
    log_normaliser += log_gamma_below(SHAPE, rate / block.constant) + _LOG_ROOT_TAU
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
    rate = prior_rate(block)
    variance = rate / gamma_below(rng, SHAPE, rate / block.constant)
    block.parameters[MEAN, k] = MEAN_SD * rng.standard_normal()
    block.parameters[EXCESS, k] = math.log(max(variance - block.constant, 1e-12 * block.constant))


@routine
def shift(eta: Matrix, classes: int, shifts: Vector, shifted: Matrix) -> None:
    """Write the natural parameters with the mean of y* moved from m to m + s, for each shift s.

    ``shifted`` is (statistic, class * shift), with the shifts varying fastest.
    """
    for k in range(classes):
        t = -2 * eta[2, k]
        for node in range(len(shifts)):
            m, column = eta[1, k] / t + shifts[node], k * len(shifts) + node
            _write_eta(shifted, column, m, t, eta[LIMIT, k], eta[LIMIT + 1, k])


@routine
def unshift(eta: Matrix, classes: int, shifts: Vector, sums: Matrix, statistics: Matrix) -> None:
    """Add the expected sums of (1, y* - s, (y* - s)^2) to ``statistics``, as if none were censored.

    By Fisher's identity, they give the gradient of the likelihood. With the hazard h, a censored
    value has E(y* - m - s) = -sign h / sqrt(t), and E(y* - m - s)^2 = (1 - z h) / t.

    ``sums`` is laid out like the result of `shift`. Each shift s is then overwritten by the log
    likelihood's derivative in it, which is the sum of t E(y* - m - s).
    """
    for node in range(len(shifts)):
        s, derivative = shifts[node], 0.0
        for k in range(classes):
            t, column = -2 * eta[2, k], k * len(shifts) + node
            m, count = eta[1, k] / t, sums[0, column]
            residual = sums[1, column] - count * (m + s)
            squares = sums[2, column] - (m + s) * (sums[1, column] + residual)
            for side in range(2):
                n, limit = sums[AT_LIMIT + side, column], eta[LIMIT + side, k]
                sign, z, _, hazard = _tail(side, limit, m + s, t)
                residual -= n * sign * (hazard + z) / math.sqrt(t)
                squares += n * (1.0 - z * (hazard + z)) / t
            statistics[0, k] += count
            statistics[1, k] += residual + count * m
            statistics[2, k] += squares + m * (2 * residual + count * m)
            derivative += t * residual
        shifts[node] = derivative


def _relative_bound(values: Floats, counts: Floats) -> float:
    """The least sd of a class, over that of y*: the largest share at one value between the ends."""
    ties = np.bincount(np.unique(values, return_inverse=True)[1], counts)
    return max(float(ties[1:-1].max(initial=0.0) / ties.sum()), LEAST_SD)


@dataclass(frozen=True)
class Censored(Measured):
    """The family of an item with these limits. Its means and sds are those of y*."""

    limits: Limits = NO_LIMITS

    routines = Routines(fill, log_prior, gradient, maximise, evidence, redraw, draw_class, weigh)
    description = (
        "a normal distribution with a mean and a variance for each class, censored at any floor "
        "or ceiling (a Tobit model)"
    )
    prior_description = (
        "For a censored item, standardised so that its uncensored values would have mean 0 and "
        f"variance 1, a class's precision had a gamma prior with shape {SHAPE:g} and rate "
        f"{RATE:g}c, and its mean a normal prior around 0 with standard deviation {MEAN_SD:g}. "
        f"{SCALE_RULE} {FLOOR_RULE} other than the lowest and the highest."
    )
    conjugate = False
    statistic_count = 7
    standardised = True
    shifting = Shifting(shift, unshift)
    shift_description = "its uncensored mean, in its own units"

    def within(self, limits: Limits) -> "Censored":
        return Censored(limits)

    def _clipped(self, values: Floats) -> Floats:
        return np.clip(values, *self.limits.thresholds)

    def is_censored(self, values: Floats) -> Flags:
        low, high = self.limits.thresholds
        return (values <= low) | (values >= high)

    def standardisation(self, values: Floats, counts: NDArray[np.number]) -> Standardisation:
        """Estimate the mean and sd of y* by the method of moments, as if there were one class.

        A standard normal is censored so as to have the observed shares at the lowest value and at
        the highest. Its mean and sd are then matched to the observed ones.
        """
        from scipy import special

        values = self._clipped(values)
        at_ends = np.array([counts[values == end].sum() for end in (values.min(), values.max())])
        shares = at_ends / (counts.sum() + 1)  # This leaves some probability between the ends.
        z = special.ndtri(shares)
        densities = np.exp(-z * z / 2 - _LOG_ROOT_TAU)
        mean = (z * shares + densities) @ [1, -1]
        mean_square = 1 + np.sum((z * z - 1) * shares + z * densities)
        observed = Standardisation.of(values, counts)
        # A bootstrap replicate may have every value at one limit.
        scale = (observed.scale or 1.0) / math.sqrt(mean_square - mean**2)
        return Standardisation(float(observed.centre - scale * mean), scale)

    def least_sd(self, values: Floats, counts: Floats) -> float:
        bound = _relative_bound(self._clipped(values), counts)
        return bound * self.standardisation(values, counts).scale

    def prior(self, observed: Observed) -> ItemPrior:
        """The lowest and the highest value stand for L and U: see `Dataset.at_thresholds`.

        Where one of them is no limit, no value has its indicator, and so it has no effect.
        """
        values, counts = self._clipped(observed.values), observed.counts
        centre, scale = self.standardisation(values, counts)
        hyperparameters = np.zeros(self.statistic_count)
        hyperparameters[LIMIT:] = (np.array([values.min(), values.max()]) - centre) / scale
        least_sd = _relative_bound(values, counts)
        hyperparameters[SCALE] = prior_scale((values - centre) / scale, counts, least_sd)
        return ItemPrior(hyperparameters, least_sd**2)

    def covariance_root(self, block: Block, statistics: Floats) -> CovarianceRoot:
        """Invert the expected information about (m, e), with the prior's added.

        Each limit takes from a normal value's information about (m / sd, log sd), which is diag(1,
        2), the part that lies beyond it, and adds phi(z)^2 / Phi(z) (sign, z) (sign, z)'.
        """
        from scipy import special

        m, excess = block.parameters[MEAN], np.exp(block.parameters[EXCESS])
        variance, sign = block.constant + excess, np.array([[1.0], [-1.0]])
        z = sign * (block.prior[LIMIT:, None] - m) / np.sqrt(variance)
        # Under local dependence no statistic is censored, and nothing is taken away.
        z = np.where(statistics[AT_LIMIT:LIMIT].sum(axis=1, keepdims=True) > 0, z, -40.0)
        tail, log_density = special.ndtr(z), -z * z / 2 - _LOG_ROOT_TAU
        density, hazard = np.exp(log_density), np.exp(log_density - special.log_ndtr(z))
        lost = tail - density * (z + hazard)
        in_m = np.maximum(1 - lost.sum(axis=0), 0.0)
        in_l = np.maximum(2 - np.sum(2 * tail - z * density + z * z * (lost - tail), axis=0), 0.0)
        between = np.sum(sign * (density - z * (lost - tail)), axis=0)
        between = np.clip(between, -np.sqrt(in_m * in_l), np.sqrt(in_m * in_l))
        counts, dl_de = statistics[0], excess / variance / 2
        return laplace.pairwise_root(
            counts * in_m / variance + MEAN_SD**-2,
            counts * between * dl_de / np.sqrt(variance),
            (counts * in_l + 4 * SHAPE) * dl_de**2 + block.constant / variance,
        )

    def free_parameters(self, answers: int, classes: int) -> int:
        return 2 * classes

    def features(self, values: Floats) -> Floats:
        y, zeros = self._clipped(values), np.zeros((2, *values.shape))
        return np.array([*_NORMAL.features(y), *(y == at for at in self.limits.thresholds), *zeros])

    def log_constant(self, values: Floats) -> Floats:
        return np.where(self.is_censored(values), 0.0, -_LOG_ROOT_TAU)

    def table(self, mean: Floats, sd: Floats) -> Floats:
        """A limit that the item lacks is given as 0, since no value has its indicator."""
        from scipy import special

        limits = [
            np.full_like(mean, at if math.isfinite(at) else 0) for at in self.limits.thresholds
        ]
        z = np.array([limits[0] - mean, mean - limits[1]]) / sd
        at_limits = special.log_ndtr(z) + np.log(sd) + z * z / 2
        return np.array([*_NORMAL.table(mean, sd), *at_limits, *limits])

    def moments(self, natural_parameters: Floats) -> tuple[Floats, Floats]:
        return _NORMAL.moments(natural_parameters)

    def shifted(self, mean: Floats, sd: Floats, shifts: Floats) -> tuple[Floats, Floats]:
        return _NORMAL.shifted(mean, sd, shifts)

    def distribution(self, mean: Floats, sd: Floats) -> Any:
        return CensoredNormal(_NORMAL.distribution(mean, sd), self.limits)
