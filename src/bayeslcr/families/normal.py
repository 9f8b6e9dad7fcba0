"""Measurements y, standardised to mean 0 and sd 1, with a mean m and a precision t in each class.

    Density                f(y) = sqrt(t / (2 pi)) exp(-t (y - m)^2 / 2)
    Sufficient statistics  (1, y, y^2)
    Natural parameters     ((log t - t m^2) / 2, t m, -t / 2)
    Prior                  t ~ Gamma(SHAPE, c RATE), truncated to variances 1 / t above a floor
                           m | t ~ Normal(0, 1 / (c MEAN_WEIGHT t))

The prior's scale c is 1 unless the values have a tight group: see ``tight_groups.py``.

The prior is conjugate. Either each class has its own t, or all share one, which is then kept in the
first class. A *set* of classes is those with one t. The sampled parameters are m, at index 1, and
the log excess variance e = log(1 / t - floor), at index 2. The floor is ``Block.constant``.

Without the floor, a class could collapse onto one value that many respondents share, and the
likelihood would be unbounded. A class with sd s that holds a share p of the respondents adds p / (s
sqrt(2 pi)) to the density at its mean. That is at most the standard normal's highest density if s
>= p. So the least sd is the share of respondents who have the commonest value.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from bayeslcr.families.base import (
    CovarianceRoot,
    ItemPrior,
    Measured,
    Observed,
    Routines,
    Shifting,
    Standardisation,
)
from bayeslcr.families.tight_groups import prior_scale
from bayeslcr.kernels.items import Block
from bayeslcr.kernels.numerics.arrays import Floats, Matrix, Vector
from bayeslcr.kernels.numerics.jit import inlined, kernel, routine
from bayeslcr.kernels.numerics.variates import gamma_below, log_gamma_below

MEAN_WEIGHT, SHAPE, RATE = 0.05, 1.5, 0.25
LEAST_SD = 0.02  # the floor on the sd of standardised values, if hardly any are tied

MEAN, EXCESS = 1, 2  # the indices of m and e in the parameters
SCALE = 1  # the index of c in ``Block.prior``

SCALE_RULE = (
    "The scale c was 1, or four times the variance of the item's tightest group of values if that "
    "was less."
)
FLOOR_RULE = (
    "So that no class could collapse onto tied values, its standard deviation had a lower bound: "
    f"the item's own, multiplied by the larger of {LEAST_SD:g} and the proportion of respondents "
    "tied at any one value"
)


class _NormalGamma(NamedTuple):
    """t ~ Gamma(shape, rate), truncated by the floor, and m | t ~ Normal(mean, 1 / (weight t))."""

    mean: float
    weight: float
    shape: float
    rate: float


@inlined
def classes_in_set(block: Block) -> int:
    """The number of classes that share a variance. ``Block.prior`` starts with 1 if all do."""
    return block.classes if block.prior[0] else 1


@inlined
def prior_rate(block: Block) -> float:
    return block.prior[SCALE] * RATE


@inlined
def _prior_weight(block: Block) -> float:
    return block.prior[SCALE] * MEAN_WEIGHT


@kernel
def _posterior(block: Block, statistics: Matrix, k: int, strength: float) -> _NormalGamma:
    """Update class k's prior, by each class's count n, sum S and sum of squares Q.

        weight = c MEAN_WEIGHT + n    mean = S / weight
        shape = SHAPE + sum n / 2     rate = c RATE + sum (Q - S^2 / weight) / 2

    The sums are over the classes in k's set. The three hyperparameters are first multiplied by
    ``strength``.
    """
    shape, rate = strength * SHAPE, strength * prior_rate(block)
    prior_weight, first = strength * _prior_weight(block), k - k % classes_in_set(block)
    for h in range(first, first + classes_in_set(block)):
        count, total, squares = statistics[0, h], statistics[1, h], statistics[2, h]
        shape += count / 2
        rate += max(squares - total * total / (prior_weight + count), 0.0) / 2
    weight = prior_weight + statistics[0, k]
    return _NormalGamma(statistics[1, k] / weight, weight, shape, rate)


@inlined
def _precision(block: Block, k: int) -> float:
    return 1.0 / (block.constant + math.exp(block.parameters[EXCESS, k]))


@kernel
def _set_precision(block: Block, k: int, precision: float) -> None:
    excess = max(1.0 / precision - block.constant, 1e-12 * block.constant)
    block.parameters[EXCESS, k] = math.log(excess)


@kernel
def _draw(rng: Generator, block: Block, k: int, normal_gamma: _NormalGamma, is_first: bool) -> None:
    """Draw t if class k ``is_first`` in its set, and then m given t."""
    mean, weight, shape, rate = normal_gamma
    if is_first:
        _set_precision(block, k, gamma_below(rng, shape, rate / block.constant) / rate)
    t = _precision(block, k if is_first else 0)
    block.parameters[MEAN, k] = mean + rng.standard_normal() / math.sqrt(weight * t)


@kernel
def _log_gamma_integral(shape: float, rate: float, floor: float) -> float:
    """The log integral of t^(shape - 1) exp(-rate t), from 0 to 1 / floor."""
    return math.lgamma(shape) - shape * math.log(rate) + log_gamma_below(shape, rate / floor)


@routine
def fill(block: Block) -> None:
    for k in range(block.classes):
        block.parameters[EXCESS, k] = block.parameters[EXCESS, k - k % classes_in_set(block)]
        m, t = block.parameters[MEAN, k], _precision(block, k)
        block.natural_parameters[0, k] = (math.log(t) - t * m * m) / 2
        block.natural_parameters[1, k] = t * m
        block.natural_parameters[2, k] = -t / 2


@routine
def log_prior(block: Block) -> float:
    """The log density of the m and e, which includes the Jacobian |dt / de| = t^2 exp(e)."""
    value = 0.0
    for k in range(block.classes):
        m, t = block.parameters[MEAN, k], _precision(block, k)
        value += (math.log(t) - t * _prior_weight(block) * m * m) / 2
        if k % classes_in_set(block) == 0:
            value += (SHAPE + 1.0) * math.log(t) - t * prior_rate(block)
            value += block.parameters[EXCESS, k]
    return block.strength * value


@routine
def gradient(block: Block, statistics: Matrix, out: Matrix) -> None:
    """The derivative in e is by the chain rule, with d log t / de = floor t - 1."""
    strength = block.strength
    for first in range(0, block.classes, classes_in_set(block)):
        t, posterior = _precision(block, first), _posterior(block, statistics, first, strength)
        d_log_t = posterior.shape + strength - t * posterior.rate
        for k in range(first, first + classes_in_set(block)):
            posterior = _posterior(block, statistics, k, strength)
            deviation = block.parameters[MEAN, k] - posterior.mean
            out[MEAN, k] = -t * posterior.weight * deviation
            d_log_t += (strength + out[MEAN, k] * deviation) / 2
        out[EXCESS, first] = strength + (block.constant * t - 1.0) * d_log_t


@routine
def maximise(block: Block, statistics: Matrix) -> None:
    """Set m to its posterior mean, and t to where the derivative in e is then zero.

    That is the smaller root of (a - rate t)(1 - floor t) = strength floor t, where a is the shape
    plus strength / 2 for each class in the set.
    """
    floor, strength = block.constant, block.strength
    for k in range(block.classes):
        posterior = _posterior(block, statistics, k, strength)
        a = posterior.shape + strength * classes_in_set(block) / 2
        b = posterior.rate + floor * (a + strength)
        root = math.sqrt(max(b * b - 4 * a * posterior.rate * floor, 0.0))
        block.parameters[MEAN, k] = posterior.mean
        _set_precision(block, k, 2 * a / (b + root))


@routine
def evidence(block: Block, statistics: Matrix) -> float:
    """The log marginal likelihood is that of the posterior's normaliser over the prior's."""
    value = 0.0
    for k in range(block.classes):
        posterior = _posterior(block, statistics, k, 1.0)
        value += math.log(_prior_weight(block) / posterior.weight) / 2
        if k % classes_in_set(block) == 0:
            value += _log_gamma_integral(posterior.shape, posterior.rate, block.constant)
            value -= _log_gamma_integral(SHAPE, prior_rate(block), block.constant)
    return value


@routine
def redraw(rng: Generator, block: Block, statistics: Matrix, current_log_weight: float) -> bool:
    for k in range(block.classes):
        is_first = k % classes_in_set(block) == 0
        _draw(rng, block, k, _posterior(block, statistics, k, 1.0), is_first)
    return True


@routine
def draw_class(rng: Generator, block: Block, k: int) -> None:
    prior = _NormalGamma(0.0, _prior_weight(block), SHAPE, prior_rate(block))
    _draw(rng, block, k, prior, classes_in_set(block) == 1)


@routine
def shift(eta: Matrix, classes: int, shifts: Vector, shifted: Matrix) -> None:
    """Write the natural parameters with the mean moved from m to m + s, for each shift s.

    ``shifted`` is (statistic, class * shift), with the shifts varying fastest.
    """
    for k in range(classes):
        constant, linear, square = eta[0, k], eta[1, k], eta[2, k]
        for node in range(len(shifts)):
            s, column = shifts[node], k * len(shifts) + node
            shifted[0, column] = constant - s * (linear - square * s)
            shifted[1, column] = linear - 2 * square * s
            shifted[2, column] = square


@routine
def unshift(eta: Matrix, classes: int, shifts: Vector, sums: Matrix, statistics: Matrix) -> None:
    """Add the sums of (1, y - s, (y - s)^2) to ``statistics``, from those of (1, y, y^2).

    ``sums`` is laid out like the result of `shift`. Each shift s is then overwritten by the log
    likelihood's derivative in it, which is the sum of t (y - s - m).
    """
    for node in range(len(shifts)):
        s, derivative = shifts[node], 0.0
        for k in range(classes):
            column = k * len(shifts) + node
            count, total = sums[0, column], sums[1, column] - s * sums[0, column]
            statistics[0, k] += count
            statistics[1, k] += total
            statistics[2, k] += sums[2, column] - s * (total + sums[1, column])
            derivative -= eta[1, k] * count + 2 * eta[2, k] * total
        shifts[node] = derivative


def relative_floor(values: Floats, counts: Floats) -> float:
    """The floor on a class's sd, as a fraction of the item's sd."""
    ties = np.bincount(np.unique(values, return_inverse=True)[1], counts)
    return max(float(ties.max() / ties.sum()), LEAST_SD)


@dataclass(frozen=True)
class Normal(Measured):
    """A normal item, whose variance is by class or ``is_shared`` between the classes."""

    is_shared: bool = False
    routines = Routines(fill, log_prior, gradient, maximise, evidence, redraw, draw_class)
    description = "a normal distribution, with a mean for each class"
    prior_description = (
        "For a normal item, standardised to mean 0 and variance 1, a precision had a "
        f"gamma prior with shape {SHAPE:g} and rate {RATE:g}c, and a class's mean a normal prior "
        f"around 0 with {1 / MEAN_WEIGHT:g}/c times its variance. {SCALE_RULE} {FLOOR_RULE}."
    )
    statistic_count = 3
    standardised = True
    shifting = Shifting(shift, unshift)
    shift_description = "its mean, in its own units"

    def least_sd(self, values: Floats, counts: Floats) -> float:
        return relative_floor(values, counts) * Standardisation.of(values, counts).scale

    def prior(self, observed: Observed) -> ItemPrior:
        least_sd = relative_floor(observed.values, observed.counts)
        hyperparameters = np.full(self.statistic_count, float(self.is_shared))
        centre, scale = Standardisation.of(observed.values, observed.counts)
        standardised = (observed.values - centre) / (scale or 1.0)
        hyperparameters[SCALE] = prior_scale(standardised, observed.counts, least_sd)
        return ItemPrior(hyperparameters, least_sd**2)

    def covariance_root(self, block: Block, statistics: Floats) -> CovarianceRoot:
        """A diagonal approximation, from the information about m and about e.

        At the floor the excess variance is about exponential, so e has an sd near 1.
        """
        excess = np.exp(block.parameters[EXCESS])
        variance, counts = block.constant + excess, statistics[0]
        mean_precision = (counts + block.prior[SCALE] * MEAN_WEIGHT) / variance
        shape = SHAPE + (counts.sum() if self.is_shared else counts) / 2
        e_precision = shape * (excess / variance) ** 2 + block.constant / variance
        root = CovarianceRoot.independent(1 / np.sqrt([mean_precision, e_precision]))
        entries = self.free_parameters(0, block.classes)  # The later classes' e come last.
        kept = {name: getattr(root, name).ravel()[:entries] for name in root._fields[:4]}
        return root._replace(**kept)

    def free_parameters(self, answers: int, classes: int) -> int:
        return classes + (1 if self.is_shared else classes)

    def features(self, values: Floats) -> Floats:
        return np.array([np.ones_like(values), values, values**2])

    def log_constant(self, values: Floats) -> Floats:
        return np.full_like(values, -math.log(math.tau) / 2)

    def table(self, mean: Floats, sd: Floats) -> Floats:
        return np.array([-np.log(sd) - (mean / sd) ** 2 / 2, mean / sd**2, -0.5 / sd**2])

    def moments(self, natural_parameters: Floats) -> tuple[Floats, Floats]:
        variance = -0.5 / natural_parameters[2]
        return natural_parameters[1] * variance, np.sqrt(variance)

    def shifted(self, mean: Floats, sd: Floats, shifts: Floats) -> tuple[Floats, Floats]:
        return mean + shifts, sd + 0 * shifts

    def distribution(self, mean: Floats, sd: Floats) -> Any:
        from scipy import stats

        return stats.norm(mean, sd)
