"""Ordered answers k = 0 to K - 1: the adjacent-category logit, with a slope for each class.

    log P(k | class g) = a_k + k b_g - log normaliser
    softmax(a) ~ Dirichlet(alpha)        b_g ~ Normal(0, s^2), with s = 2 / sqrt(K - 1)

The head cell holds each class's b / s, and the other cells hold a, of which the first class's copy
counts. Each exp(a_k) is Gamma(alpha_k, sum of alpha). An excluded item has no b, so is categorical.

Given the labels, x = (a, b / s) is proposed from a t distribution around its mode, and the Laplace
approximation stands in for the evidence. A state's weight is its posterior density over the
density with which those two propose it, which is 1 for an excluded item. Accepting by the ratio of
weights makes the step exact (Tierney 1994).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayeslcr.families.base import Family, ItemPrior, Observed, Routines, Spread
from bayeslcr.families.categorical import Categorical, log_softmax
from bayeslcr.kernels.items import Block, copy_first_class
from bayeslcr.kernels.numerics.arrays import Floats, Matrix, Vector
from bayeslcr.kernels.numerics.jit import inlined, int64, kernel, routine
from bayeslcr.kernels.numerics.lanes import LANES, exp, load, splat, store
from bayeslcr.kernels.numerics.linear import cholesky, solve, solve_upper
from bayeslcr.kernels.numerics.variates import accept

SLOPE_SD = 2.0  # of b for two answers

_FREEDOM = 20.0  # of the t distribution, whose tails must be heavier than the posterior's
_MOST_NEWTON_STEPS = 40
_CLOSE = 0.02  # in log density: what the next Newton step would gain, at a mode
_POOLED = Categorical()


class _Laplace(NamedTuple):
    mode: Vector
    factor: Matrix  # the Cholesky factor of the curvature
    evidence: float


@inlined
def _score(block: Block, answer: int) -> float:
    """s k, with k counted from the middle of the scale, which changes no probability."""
    return block.constant * (answer - (len(block.prior) - 2) / 2)


@routine
def fill(block: Block) -> None:
    copy_first_class(block.parameters[1:], block.classes)
    if not block.included:
        for group in range(block.classes):
            block.parameters[0, group] = 0.0
    capacity = block.table.shape[1]
    for answer in range(len(block.prior) - 1):
        a, score = splat(block.parameters[1 + answer, 0]), splat(_score(block, answer))
        for lane in range(0, block.classes, LANES):
            store(
                block.table,
                (1 + answer) * capacity + lane,
                a + score * load(block.parameters, lane),
            )
    log_softmax(block.table, block.table, block.classes)


@routine
def log_prior(block: Block) -> float:
    value = 0.0
    for cell in range(1, len(block.prior)):
        a = block.parameters[cell, 0]
        value += block.prior[cell] * a - block.prior[0] * math.exp(a)
    for group in range(block.classes):
        value -= block.parameters[0, group] * block.parameters[0, group] / 2
    return block.strength * value


@routine
def gradient(block: Block, counts: Matrix, slopes: Matrix) -> None:
    """With r = n - answered p, a_k has the sum of r over classes, and b_g that of k r over k."""
    capacity, strength = counts.shape[1], block.strength
    for lane in range(0, block.classes, LANES):
        in_slope = splat(-strength) * load(block.parameters, lane)
        for cell in range(1, len(counts)):
            offset = cell * capacity + lane
            residual = load(counts, offset) - load(counts, lane) * exp(load(block.table, offset))
            store(slopes, offset, residual)
            in_slope += splat(_score(block, cell - 1)) * residual
        store(slopes, lane, in_slope)
    for cell in range(1, len(counts)):
        pull = block.prior[cell] - block.prior[0] * math.exp(block.parameters[cell, 0])
        slopes[cell, 0] += strength * pull
        for group in range(1, block.classes):
            slopes[cell, 0] += slopes[cell, group]
            slopes[cell, group] = 0.0


@kernel
def _position(block: Block) -> Vector:
    answers = len(block.prior) - 1
    x = np.zeros(answers + block.classes)
    for answer in range(answers):
        x[answer] = block.parameters[1 + answer, 0]
    for group in range(block.classes):
        x[answers + group] = block.parameters[0, group]
    return x


@kernel
def _set(block: Block, x: Vector) -> None:
    answers = len(block.prior) - 1
    for answer in range(answers):
        block.parameters[1 + answer, 0] = x[answer]
    for group in range(block.classes):
        block.parameters[0, group] = x[answers + group]


@kernel
def _log_density(block: Block, counts: Matrix, x: Vector, chances: Matrix) -> float:
    """The log likelihood and log prior at x. Leaves the (class, answer) probabilities."""
    answers, value = len(block.prior) - 1, 0.0
    for answer in range(answers):
        prior = block.prior[1 + answer] * x[answer] - block.prior[0] * math.exp(x[answer])
        value += block.strength * prior
    for group in range(block.classes):
        slope, peak, mass = x[answers + group], -math.inf, 0.0
        for answer in range(answers):
            chances[group, answer] = x[answer] + _score(block, answer) * slope
            value += counts[1 + answer, group] * chances[group, answer]
            peak = max(peak, chances[group, answer])
        for answer in range(answers):
            chances[group, answer] = math.exp(chances[group, answer] - peak)
            mass += chances[group, answer]
        for answer in range(answers):
            chances[group, answer] /= mass
        value -= counts[0, group] * (peak + math.log(mass)) + block.strength * slope * slope / 2
    return value


@kernel
def _derivatives(
    block: Block, counts: Matrix, x: Vector, chances: Matrix, slopes: Vector, curvature: Matrix
) -> None:
    """The gradient, and the lower triangle of minus the Hessian.

    Each class adds its number of answers times the covariance of (the answer's indicators, s k).
    """
    answers, strength = len(block.prior) - 1, block.strength
    for answer in range(answers):
        for other in range(answer):
            curvature[answer, other] = 0.0
        curvature[answer, answer] = strength * block.prior[0] * math.exp(x[answer])
        slopes[answer] = strength * block.prior[1 + answer] - curvature[answer, answer]
    for group in range(block.classes):
        at, mean = answers + group, 0.0
        for other in range(answers, at):
            curvature[at, other] = 0.0
        slopes[at], curvature[at, at] = -strength * x[at], strength
        for answer in range(answers):
            mean += chances[group, answer] * _score(block, answer)
        for answer in range(answers):
            expected, gap = counts[0, group] * chances[group, answer], _score(block, answer) - mean
            slopes[answer] += counts[1 + answer, group] - expected
            slopes[at] += counts[1 + answer, group] * gap
            curvature[at, answer] = expected * gap
            curvature[at, at] += expected * gap * gap
            curvature[answer, answer] += expected
            for other in range(answer + 1):
                curvature[answer, other] -= expected * chances[group, other]


@kernel
def _newton(block: Block, counts: Matrix, x: Vector, steps: int, close: float) -> _Laplace:
    """Move x uphill, halving any step that overshoots."""
    size, chances = len(x), np.zeros((block.classes, len(block.prior) - 1))
    slopes, step, factor = np.zeros(size), np.zeros(size), np.zeros((size, size))
    height = _log_density(block, counts, x, chances)
    for _ in range(steps):
        _derivatives(block, counts, x, chances, slopes, factor)
        for index in range(size):
            step[index] = slopes[index]
            factor[index, index] *= 1.0 + 1e-9  # A flat prior leaves it all but singular.
        cholesky(factor)
        solve(factor, step)
        gain, longest = 0.0, 4.0
        for index in range(size):
            gain += slopes[index] * step[index] / 2
            longest = max(longest, abs(step[index]))
        if not gain > close:
            break
        before, taken, length = height, 0.0, 4.0 / longest
        for _ in range(30):
            for index in range(size):
                x[index] += (length - taken) * step[index]
            height = _log_density(block, counts, x, chances)
            if height >= before:
                break
            taken, length = length, length / 2
    volume = 0.0
    for index in range(size):
        volume += math.log(math.tau) / 2 - math.log(factor[index, index])
    return _Laplace(x, factor, height + volume)


@kernel
def _laplace(block: Block, counts: Matrix) -> _Laplace:
    """It starts from the pooled answers, so that it depends on the counts alone."""
    x, answered = np.zeros(len(block.prior) - 1 + block.classes), block.prior[0]
    for group in range(block.classes):
        answered += counts[0, group]
    for cell in range(1, len(counts)):
        seen = block.prior[cell]
        for group in range(block.classes):
            seen += counts[cell, group]
        x[cell - 1] = math.log(seen / answered)
    return _newton(block, counts, x, int64(_MOST_NEWTON_STEPS), _CLOSE)


@kernel
def _log_weight(block: Block, counts: Matrix, laplace: _Laplace, x: Vector) -> float:
    size, factor = len(x), laplace.factor
    distance = 0.0  # squared, from the mode in the curvature's metric
    proposal = math.lgamma((_FREEDOM + size) / 2) - math.lgamma(_FREEDOM / 2)
    for index in range(size):
        along = 0.0
        for other in range(index, size):
            along += factor[other, index] * (x[other] - laplace.mode[other])
        distance += along * along
        proposal += math.log(factor[index, index]) - math.log(_FREEDOM * math.pi) / 2
    proposal -= (_FREEDOM + size) / 2 * math.log1p(distance / _FREEDOM)
    chances = np.zeros((block.classes, len(block.prior) - 1))
    return _log_density(block, counts, x, chances) - proposal - laplace.evidence


@routine
def maximise(block: Block, counts: Matrix) -> None:
    """One Newton step."""
    _set(block, _newton(block, counts, _position(block), int64(1), 0.0).mode)


@routine
def evidence(block: Block, counts: Matrix) -> float:
    """Laplace's approximation, with the priors' normalising constants."""
    alpha = block.prior
    constant = alpha[0] * math.log(alpha[0]) - block.classes * math.log(math.tau) / 2
    for cell in range(1, len(alpha)):
        constant -= math.lgamma(alpha[cell])
    return _laplace(block, counts).evidence + constant


@routine
def redraw(rng: Generator, block: Block, counts: Matrix) -> bool:
    laplace = _laplace(block, counts)
    x = np.zeros(len(laplace.mode))
    stretch = math.sqrt(_FREEDOM / 2 / rng.standard_gamma(_FREEDOM / 2))
    for index in range(len(x)):
        x[index] = stretch * rng.standard_normal()
    solve_upper(laplace.factor, x)
    for index in range(len(x)):
        x[index] += laplace.mode[index]
    log_ratio = _log_weight(block, counts, laplace, x)
    if block.included:
        log_ratio -= _log_weight(block, counts, laplace, _position(block))
    if not accept(rng, log_ratio):
        return False
    _set(block, x)
    return True


@routine
def release(rng: Generator, block: Block, counts: Matrix) -> bool:
    return accept(rng, -_log_weight(block, counts, _laplace(block, counts), _position(block)))


@routine
def draw_class(rng: Generator, block: Block, group: int) -> None:
    block.parameters[0, group] = rng.standard_normal()


class Ordinal(Family):
    routines = Routines(fill, log_prior, gradient, maximise, evidence, redraw, draw_class, release)
    description = (
        "an adjacent-category logit model, in which each class shifts the log odds of every step "
        "up the scale by the same amount"
    )
    prior_description = (
        "For an ordinal item with K answers, the Dirichlet prior was on the probabilities before "
        f"any shift, and each class's shift had a normal prior with mean 0 and variance "
        f"{SLOPE_SD**2:g}/(K - 1)."
    )
    conjugate = False

    @property
    def pooled(self) -> Family:
        return _POOLED

    def prior(self, observed: Observed) -> ItemPrior:
        slope_sd = SLOPE_SD / math.sqrt(len(observed.concentration) - 1)
        return ItemPrior(self.pooled.prior(observed).cells, slope_sd)

    def spread(self, block: Block, statistics: Floats) -> Spread:
        """From the curvature in x, whose entries are those of `_derivatives`."""
        answers, classes = len(block.prior) - 1, block.classes
        chances, expected = np.exp(block.table[1:]), np.exp(block.table[1:]) * statistics[0]
        scores = block.constant * np.arange(answers)
        gaps = scores[:, None] - scores @ chances
        prior = block.prior[0] * np.exp(block.parameters[1:, 0])
        in_a = np.diag(expected.sum(axis=1) + np.maximum(prior, 1e-2)) - expected @ chances.T
        in_b = np.diag((expected * gaps**2).sum(axis=0) + 1)
        curvature = np.block([[in_a, expected * gaps], [(expected * gaps).T, in_b]])
        root = np.linalg.inv(np.linalg.cholesky(curvature)).T
        places, directions = np.triu_indices(answers + classes)
        cells, groups = np.where(places < answers, 1 + places, 0), np.maximum(places - answers, 0)
        return Spread(cells, groups, directions, root[places, directions])

    def free_parameters(self, answers: int, classes: int) -> int:
        return answers - 1 + classes - 1
