"""The (H, K) matrix theta of a multilevel study: see ``kernels/likelihood/groups.py``.

Its entries are independent normals with mean 0 and the precision in ``Block.prior``, and each
column is then centred, as the intercepts have its mean. That mean is not weighted by omega, or else
large groups would leave the posterior a thin curved ridge. ``Block.constant`` is the number of
groups.

No Gibbs step draws it. Its M step needs the gradient, and is in ``kernels/em.py``.
"""

import math

import numpy as np
from scipy.linalg import block_diag, null_space
from scipy.special import softmax

from bayeslcr.families import effects
from bayeslcr.families.base import CovarianceRoot, Parameters, Routines
from bayeslcr.kernels.items import Block
from bayeslcr.kernels.numerics.arrays import Floats, Matrix
from bayeslcr.kernels.numerics.jit import inlined, routine


@inlined
def _column_mean(block: Block, matrix: Matrix, k: int) -> float:
    summed = 0.0
    for h in range(len(block.prior)):
        summed += matrix[h, k]
    return summed / len(block.prior)


@routine
def fill(block: Block) -> None:
    for k in range(block.classes):
        mean = _column_mean(block, block.parameters, k)
        for h in range(len(block.prior)):
            block.parameters[h, k] = block.natural_parameters[h, k] = block.parameters[h, k] - mean


@routine
def log_prior(block: Block) -> float:
    value = 0.0
    for h in range(len(block.prior)):
        for k in range(block.classes):
            value -= block.prior[h] * block.parameters[h, k] ** 2 / 2
    return block.strength * value


@routine
def gradient(block: Block, likelihood_gradient: Matrix, out: Matrix) -> None:
    for k in range(block.classes):
        mean = _column_mean(block, likelihood_gradient, k)
        for h in range(len(block.prior)):
            pull = block.strength * block.prior[h] * block.parameters[h, k]
            out[h, k] = likelihood_gradient[h, k] - mean - pull


@routine
def evidence(block: Block, sizes: Matrix) -> float:
    """Laplace's Occam factor at the present theta, plus sum(S eta), which callers take off.

    Each entry is taken to be independent of the others, with its cell's size S as its information.
    """
    value = 0.0
    for h in range(len(block.prior)):
        for k in range(block.classes):
            theta, precision = block.natural_parameters[h, k], block.prior[h]
            value += theta * (sizes[h, k] - precision * theta / 2)
            value -= math.log1p(sizes[h, k] / precision) / 2 * (1 - 1 / len(block.prior))
    return value


def _multinomial_information(counts: Floats) -> Floats:
    return np.diag(counts) - np.outer(counts, counts) / counts.sum()


class GroupClasses(Parameters):
    routines = Routines(
        fill,
        log_prior,
        gradient,
        effects.maximise,
        evidence,
        effects.redraw,
        effects.draw_class,
    )

    def covariance_root(self, block: Block, statistics: Floats) -> CovarianceRoot:
        """A root of the covariance given both kinds of class, among the centred matrices.

        The members of each class of groups are a multinomial sample, and so are the groups.
        """
        count, classes = statistics.shape
        shares = softmax(block.parameters.sum(axis=1) / np.sqrt(classes))
        information = block_diag(*map(_multinomial_information, np.maximum(statistics, 1e-9)))
        information += np.kron(
            _multinomial_information(block.constant * shares),
            np.full((classes, classes), 1 / classes),
        )
        basis = np.kron(null_space(np.ones((1, count))), np.eye(classes))
        precision = basis.T @ information @ basis + block.prior[0] * np.eye(basis.shape[1])
        root = basis @ np.linalg.cholesky(np.linalg.inv(precision))
        columns, entries = np.indices(root.T.shape)
        return CovarianceRoot(*np.divmod(entries, classes), columns, root.T)


GROUP_CLASSES = GroupClasses()
