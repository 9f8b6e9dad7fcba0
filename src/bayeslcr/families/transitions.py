"""The coefficients of a panel study's transitions: see ``kernels/likelihood/panel/transitions.py``.

A block holds one or more matrices over (origin h, destination k), each in `ORIGINS` rows. Only the
differences within a row matter to the likelihood.

The intercepts are stored as the log transition probabilities p_hk of a person whose predictors are
at their means. Each row of p is Dirichlet(alpha, ..., alpha), with alpha in ``Block.prior``.

A term's slopes are centred within each row. Before centring they are independent normals with mean
0 and the precision in ``Block.prior``.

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
from bayeslcr.kernels.numerics.jit import inlined, routine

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


@routine
def slope_prior(block: Block) -> float:
    value = 0.0
    for index in range(len(block.prior)):
        for k in range(_destinations(block, index)):
            value -= block.prior[index] * block.parameters[index, k] ** 2 / 2
    return block.strength * value


@routine
def slope_gradient(block: Block, likelihood_gradient: Matrix, out: Matrix) -> None:
    for index in range(len(block.prior)):
        for k in range(_destinations(block, index)):
            pull = block.strength * block.prior[index] * block.parameters[index, k]
            out[index, k] = likelihood_gradient[index, k] - pull


@routine
def slope_evidence(block: Block, information: Matrix) -> float:
    """Laplace's Occam factor at the present slopes, plus sum(S eta), which callers take off.

    Each move's slope is taken to be independent of the others, with the information S.
    """
    value = 0.0
    for index in range(len(block.prior)):
        precision = block.prior[index]
        for k in range(_destinations(block, index)):
            slope = block.natural_parameters[index, k]
            value += slope * (information[index, k] - precision * slope / 2)
            if k != index % ORIGINS:
                value -= math.log1p(information[index, k] / precision) / 2
    return value


class _Multinomial(Parameters):
    def covariance_root(self, block: Block, statistics: Floats) -> CovarianceRoot:
        """A root of each row's covariance, for the log odds of its moves against staying.

        Their precision is diag(n) - n n' / sum(n), where n is the row's counts plus
        ``Block.prior``. That is exact at the mode under a Dirichlet prior. Under a normal one, it
        has the right limits for many counts and for none.
        """
        classes = block.classes
        indices = np.flatnonzero(np.arange(len(block.prior)) % ORIGINS < classes)
        sizes = np.maximum(statistics[indices], 0.0) + block.prior[indices, None]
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


class TransitionIntercepts(_Multinomial):
    routines = Routines(
        fill_intercepts,
        intercept_prior,
        intercept_gradient,
        maximise_intercepts,
        intercept_evidence,
        redraw,
        draw_class,
    )


class TransitionSlopes(_Multinomial):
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


INTERCEPTS, SLOPES = TransitionIntercepts(), TransitionSlopes()
