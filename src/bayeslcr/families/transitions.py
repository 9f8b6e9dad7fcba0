"""The coefficients of a panel study's transitions: see ``kernels/likelihood/panel/transitions.py``.

A block holds one or more matrices over (origin h, destination k), each in `ORIGINS` rows. Only the
differences within a row matter to the likelihood.

The intercepts are stored as the log transition probabilities p_hk of a person whose predictors are
at their means. Each row of p is Dirichlet(alpha, ..., alpha), with alpha in ``Block.prior``.

A term's slopes are centred within each row. They have the prior of the membership model: before
centring they are independent Normal(0, s^2 / precision), with the precision in ``Block.prior``. If
``Block.constant`` is 1, the term's scale s is one of `SCALES`, and is summed out. Else it is 1.

No Gibbs step draws either kind, and no class can be drawn afresh.
"""

import math

import numpy as np

from bayeslcr.families.base import CovarianceRoot, Parameters, Routines
from bayeslcr.families.effects import draw_class, redraw
from bayeslcr.families.effects import maximise as leave_unchanged
from bayeslcr.kernels.items import Block
from bayeslcr.kernels.likelihood.panel.transitions import ORIGINS
from bayeslcr.kernels.numerics.arrays import Floats, Matrix
from bayeslcr.kernels.numerics.jit import inlined, kernel, routine
from bayeslcr.kernels.term_scales import SCALES

_LEAST_PROBABILITY = 1e-30


@inlined
def _destinations(block: Block, index: int) -> int:
    """K for a row that is in use, and 0 for the others."""
    return block.classes if index % ORIGINS < block.classes else 0


@routine
def fill_intercepts(block: Block) -> None:
    for index in range(len(block.prior)):
        count, row, highest, summed = (
            _destinations(block, index),
            block.parameters[index],
            -math.inf,
            0.0,
        )
        for k in range(count):
            highest = max(highest, row[k])
        for k in range(count):
            summed += math.exp(row[k] - highest)
        log_normaliser = highest + math.log(summed) if count else 0.0
        for k in range(block.classes):
            row[k] = block.natural_parameters[index, k] = row[k] - log_normaliser if count else 0.0


@routine
def intercept_prior(block: Block) -> float:
    """The Dirichlet density with the Jacobian of the log odds: sum_hk alpha log p_hk."""
    value = 0.0
    for index in range(len(block.prior)):
        for k in range(_destinations(block, index)):
            value += block.prior[index] * block.natural_parameters[index, k]
    return block.strength * value


@routine
def intercept_gradient(block: Block, likelihood_gradient: Matrix, out: Matrix) -> None:
    """The prior adds alpha (1 - K p_hk) to the log likelihood's derivative."""
    for index in range(len(block.prior)):
        for k in range(_destinations(block, index)):
            pull = 1.0 - block.classes * math.exp(block.natural_parameters[index, k])
            out[index, k] = (
                likelihood_gradient[index, k] + block.strength * block.prior[index] * pull
            )


@routine
def maximise_intercepts(block: Block, counts: Matrix) -> None:
    """The mode in the log odds has p_hk proportional to n_hk + alpha."""
    for index in range(len(block.prior)):
        for k in range(_destinations(block, index)):
            shape = counts[index, k] + block.strength * block.prior[index]
            block.parameters[index, k] = math.log(max(shape, _LEAST_PROBABILITY))


@routine
def intercept_evidence(block: Block, counts: Matrix) -> float:
    """The log Dirichlet-multinomial probability of the moves from each origin."""
    value = 0.0
    for index in range(len(block.prior)):
        alpha, count, moves = block.prior[index], _destinations(block, index), 0.0
        for k in range(count):
            value += math.lgamma(alpha + counts[index, k]) - math.lgamma(alpha)
            moves += counts[index, k]
        if count:
            value -= math.lgamma(count * alpha + moves) - math.lgamma(count * alpha)
    return value


@routine
def fill_slopes(block: Block) -> None:
    for index in range(len(block.prior)):
        count, row, mean = _destinations(block, index), block.parameters[index], 0.0
        for k in range(count):
            mean += row[k] / count
        for k in range(block.classes):
            row[k] = block.natural_parameters[index, k] = row[k] - mean if count else 0.0


@kernel
def _over_scales(block: Block) -> tuple[float, float]:
    """Return the slopes' log prior, up to a constant, and the mean of 1 / s^2 given them.

    With d = K - 1 contrasts in each row and S the sum of precision b^2, the density at the scale s
    is proportional to s^-d exp(-S / (2 s^2)).
    """
    squares, contrasts = 0.0, 0
    for index in range(len(block.prior)):
        contrasts += max(_destinations(block, index) - 1, 0)
        for k in range(_destinations(block, index)):
            squares += block.prior[index] * block.parameters[index, k] ** 2
    if not block.constant:
        return -squares / 2, 1.0
    highest, summed, weighted = -math.inf, 0.0, 0.0
    for scale in SCALES:
        highest = max(highest, -contrasts * math.log(scale) - squares / (2 * scale * scale))
    for scale in SCALES:
        density = math.exp(-contrasts * math.log(scale) - squares / (2 * scale * scale) - highest)
        summed += density
        weighted += density / (scale * scale)
    return highest + math.log(summed / len(SCALES)), weighted / summed


@routine
def slope_prior(block: Block) -> float:
    return block.strength * _over_scales(block)[0]


@routine
def slope_gradient(block: Block, likelihood_gradient: Matrix, out: Matrix) -> None:
    """The prior takes precision b E(1 / s^2) off the log likelihood's derivative."""
    shrinkage = block.strength * _over_scales(block)[1]
    for index in range(len(block.prior)):
        for k in range(_destinations(block, index)):
            pull = shrinkage * block.prior[index] * block.parameters[index, k]
            out[index, k] = likelihood_gradient[index, k] - pull


@routine
def slope_evidence(block: Block, information: Matrix) -> float:
    """Laplace's Occam factor at the present slopes, plus sum(S eta), which callers take off.

    Each move's slope is taken to be independent of the others, with the information S.
    """
    value, shrinkage = _over_scales(block)
    for index in range(len(block.prior)):
        for k in range(_destinations(block, index)):
            value += information[index, k] * block.natural_parameters[index, k]
            if k != index % ORIGINS:
                value -= math.log(shrinkage + information[index, k] / block.prior[index]) / 2
    return value


def _multinomial_root(block: Block, counts: Floats, prior_precision: float) -> CovarianceRoot:
    """A root of each row's covariance, for the log odds of its moves against staying.

    Their precision is diag(n) - n n' / sum(n), where n is the row's ``counts`` plus the prior's
    precision. That is exact at the mode under a Dirichlet prior. Under a normal one, it has the
    right limits for many counts and for none.
    """
    classes = block.classes
    indices = np.flatnonzero(np.arange(len(block.prior)) % ORIGINS < classes)
    sizes = np.maximum(counts[indices], 0.0) + prior_precision * block.prior[indices, None]
    is_move = indices[:, None] % ORIGINS != np.arange(classes)
    shape = len(indices), classes - 1
    moves, destinations = sizes[is_move].reshape(shape), np.nonzero(is_move)[1].reshape(shape)
    covariances = np.eye(classes - 1) / moves[:, None] + 1 / sizes[~is_move][:, None, None]
    columns, later = np.triu_indices(classes - 1)
    return CovarianceRoot(
        np.repeat(indices[:, None], len(later), axis=1),
        destinations[:, later],
        np.arange(len(indices))[:, None] * (classes - 1) + columns,
        np.linalg.cholesky(covariances)[:, later, columns],
    )


class TransitionIntercepts(Parameters):
    routines = Routines(
        fill_intercepts,
        intercept_prior,
        intercept_gradient,
        maximise_intercepts,
        intercept_evidence,
        redraw,
        draw_class,
    )

    def covariance_root(self, block: Block, statistics: Floats) -> CovarianceRoot:
        return _multinomial_root(block, statistics, 1.0)


class TransitionSlopes(Parameters):
    """Their M step needs the gradient, and is in ``kernels/em.py``."""

    routines = Routines(
        fill_slopes,
        slope_prior,
        slope_gradient,
        leave_unchanged,
        slope_evidence,
        redraw,
        draw_class,
    )

    def covariance_root(self, block: Block, statistics: Floats) -> CovarianceRoot:
        """A mixed prior counts at its smallest scale, as a metric that is too wide is unstable."""
        return _multinomial_root(block, statistics, SCALES[0] ** -2 if block.constant else 1.0)


INTERCEPTS, SLOPES = TransitionIntercepts(), TransitionSlopes()
