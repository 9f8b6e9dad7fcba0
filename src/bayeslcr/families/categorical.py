"""Unordered answers y = 0 to Y - 1, with their own probabilities in each class k.

    Density                f_k(y) = theta_ky
    Sufficient statistics  the indicator of each answer y, at index 1 + y
    Natural parameters     log theta_ky, which are also the sampled parameters
    Prior                  theta_k ~ Dirichlet(alpha), independently in each class

If n_ky members of class k gave answer y, the posterior of theta_k is Dirichlet(alpha + n_k). Index
0 of the prior holds A = sum_y alpha_y, and that of the counts holds N_k = sum_y n_ky.

A diagnostic test has two answers, and may have a different Beta prior in each of two classes: see
`prior_by_class`. Then alpha and A are those of class k in every formula.
"""

import math
from inspect import unwrap

import numpy as np
from numpy.random import Generator

from bayeslcr.families.base import CovarianceRoot, Family, ItemPrior, Observed, Routines
from bayeslcr.kernels.items import Block
from bayeslcr.kernels.numerics.arrays import Floats, Matrix
from bayeslcr.kernels.numerics.jit import kernel, macro, routine
from bayeslcr.kernels.numerics.lanes import LANES, exp, load, log, maximum, splat, store
from bayeslcr.kernels.numerics.variates import log_gamma

_LEAST_PROBABILITY = 1e-12  # the smallest probability in an M step, so that its log is finite


def prior_by_class(alpha: Floats) -> ItemPrior:
    """Lay out the (2, 2) Beta parameters, by class and answer, of an item with two answers.

    The first class's are where an exchangeable prior has them. The second class's take the place of
    A and of the constant, which is otherwise 0.
    """
    return ItemPrior(np.append(alpha[1, 0], alpha[0]), float(alpha[1, 1]))


@macro
def _alpha(block: Block, index: int, k: int) -> float:
    """Return alpha_y in class k for the index 1 + y, or A for the index 0.

    Priors by class say nothing of a model with one class, in which the item has a uniform prior.
    """
    value = block.prior[index]
    if block.constant != 0.0:
        first, second = block.prior[1], block.prior[2]
        if block.classes == 1:
            first, second = 1.0, 1.0
        elif k > 0:
            first, second = block.prior[0], block.constant
        value = first * (index != 2) + second * (index != 1)
    return value


@kernel
def log_softmax(scores: Matrix, out: Matrix, classes: int) -> None:
    """Subtract each class's log-sum-exp from the (1 + answer, class) scores, in place.

    The resulting log probabilities are written to ``out`` too. Index 0 is left alone.
    """
    capacity = scores.shape[1]
    for lane in range(0, classes, LANES):
        largest, sum_exp = load(scores, capacity + lane), splat(0.0)
        for offset in range(capacity + lane, scores.size, capacity):
            largest = maximum(largest, load(scores, offset))
        for offset in range(capacity + lane, scores.size, capacity):
            sum_exp += exp(load(scores, offset) - largest)
        log_normaliser = largest + log(sum_exp)
        for offset in range(capacity + lane, scores.size, capacity):
            log_probabilities = load(scores, offset) - log_normaliser
            store(scores, offset, log_probabilities)
            store(out, offset, log_probabilities)


@routine
def fill(block: Block) -> None:
    log_softmax(block.parameters, block.natural_parameters, block.classes)


@routine
def log_prior(block: Block) -> float:
    """The Dirichlet density with the Jacobian of the log odds: sum_ky alpha_y log theta_ky."""
    value = 0.0
    for index in range(1, len(block.prior)):
        for k in range(block.classes):
            value += _alpha(block, index, k) * block.natural_parameters[index, k]
    return block.strength * value


@routine
def gradient(block: Block, counts: Matrix, out: Matrix) -> None:
    """The derivative in log theta_ky is n_ky + alpha_y - (N_k + A) theta_ky."""
    capacity = counts.shape[1]
    for lane in range(0, block.classes, LANES):
        shape_sum = load(counts, lane) + splat(block.strength * block.prior[0])
        for index in range(1, len(counts)):
            offset = index * capacity + lane
            shape = load(counts, offset) + splat(block.strength * block.prior[index])
            theta = exp(load(block.natural_parameters, offset))
            store(out, offset, shape - shape_sum * theta)
    if block.constant != 0.0:  # The vectors above take one prior for all the classes.
        for k in range(block.classes):
            total = counts[0, k] + block.strength * _alpha(block, 0, k)
            for index in range(1, len(counts)):
                part = counts[index, k] + block.strength * _alpha(block, index, k)
                out[index, k] = part - total * math.exp(block.natural_parameters[index, k])


@routine
def maximise(block: Block, counts: Matrix) -> None:
    """The mode in the log odds is at theta_ky = (n_ky + alpha_y) / (N_k + A)."""
    for k in range(block.classes):
        shape_sum = counts[0, k] + block.strength * _alpha(block, 0, k)
        for index in range(1, len(counts)):
            shape = counts[index, k] + block.strength * _alpha(block, index, k)
            block.parameters[index, k] = math.log(max(shape / shape_sum, _LEAST_PROBABILITY))


@routine
def evidence(block: Block, counts: Matrix) -> float:
    """The log Dirichlet-multinomial probability of the answers, in the order given.

    Each class has the factor Gamma(A) / Gamma(A + N_k) prod_y Gamma(alpha_y + n_ky) /
    Gamma(alpha_y).
    """
    value = 0.0
    for index in range(len(block.prior)):
        prior_term, log_ratio = math.lgamma(block.prior[index]), 0.0
        for k in range(block.classes):
            if counts[index, k] > 0:
                alpha = _alpha(block, index, k)
                if block.constant != 0.0:
                    prior_term = math.lgamma(alpha)
                log_ratio += math.lgamma(alpha + counts[index, k]) - prior_term
        value += log_ratio if index else -log_ratio
    return value


@routine
def redraw(rng: Generator, block: Block, counts: Matrix, current_log_weight: float) -> bool:
    """Draw the logs of Gamma(alpha_y + n_ky) variates. `fill` normalises them to a Dirichlet."""
    for index in range(1, len(counts)):
        for k in range(block.classes):
            block.parameters[index, k] = log_gamma(rng, _alpha(block, index, k) + counts[index, k])
    return True


@routine
def draw_class(rng: Generator, block: Block, k: int) -> None:
    for index in range(1, len(block.prior)):
        block.parameters[index, k] = log_gamma(rng, _alpha(block, index, k))


class Categorical(Family):
    routines = Routines(fill, log_prior, gradient, maximise, evidence, redraw, draw_class)
    description = "its own answer probabilities in each class"
    prior_description = ""
    collapses = True
    learns_prior = True

    def prior(self, observed: Observed) -> ItemPrior:
        return ItemPrior(np.append(observed.concentration.sum(), observed.concentration))

    def covariance_root(self, block: Block, statistics: Floats) -> CovarianceRoot:
        """The log of a Gamma(s) draw has an sd near 1 / sqrt(s)."""
        alpha = block.prior[1:, None]
        if block.constant:
            by_class = np.vectorize(lambda index, k: unwrap(_alpha)(block, index, k))
            alpha = by_class([[1], [2]], range(block.classes))
        shapes = statistics[1:] + block.strength * alpha
        return CovarianceRoot.independent(
            1 / np.sqrt(np.maximum(shapes, 1e-2)), shift_invariant=True
        )

    def free_parameters(self, answers: int, classes: int) -> int:
        return (answers - 1) * classes
