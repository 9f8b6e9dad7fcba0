"""Effects that all classes share, such as loadings, with independent Normal(0, s^2) priors.

They are stored like an item's parameters, so that the moves and the search treat both alike. Every
index holds an effect, with its s in ``Block.prior``. The value in the first class is the parameter,
and the other classes have copies.

If ``Block.constant`` is 1, the first effect is a common loading. Its log density is -(e / s)^4 / 2,
which is nearly flat up to s and then falls steeply.

Effects have no sufficient statistics. So they have no M step, no marginal likelihood and no Gibbs
step given the labels, and those routines do nothing.
"""

import numpy as np
from numpy.random import Generator

from bayeslcr.families.base import CovarianceRoot, Parameters, Routines
from bayeslcr.kernels.items import Block
from bayeslcr.kernels.numerics.arrays import Floats, Matrix
from bayeslcr.kernels.numerics.jit import inlined, routine


@inlined
def _is_common_loading(block: Block, index: int) -> bool:
    return index == 0 and block.constant > 0.0


@routine
def fill(block: Block) -> None:
    for index in range(len(block.prior)):
        effect = block.parameters[index, 0]
        for k in range(block.classes):
            block.parameters[index, k] = block.natural_parameters[index, k] = effect


@routine
def log_prior(block: Block) -> float:
    value = 0.0
    for index in range(len(block.prior)):
        standardised = block.parameters[index, 0] / block.prior[index]
        square = standardised * standardised
        value -= (square * square if _is_common_loading(block, index) else square) / 2
    return block.strength * value


@routine
def gradient(block: Block, likelihood_gradient: Matrix, out: Matrix) -> None:
    """The derivative in e is that of the log likelihood, less e / s^2 or else 2 e^3 / s^4."""
    for index in range(len(block.prior)):
        shrinkage = block.parameters[index, 0] / (block.prior[index] * block.prior[index])
        if _is_common_loading(block, index):
            shrinkage *= 2 * (block.parameters[index, 0] / block.prior[index]) ** 2
        out[index, 0] = likelihood_gradient[index, 0] - block.strength * shrinkage


@routine
def maximise(block: Block, statistics: Matrix) -> None:
    """Leave the effects unchanged."""


@routine
def evidence(block: Block, statistics: Matrix) -> float:
    return 0.0


@routine
def redraw(rng: Generator, block: Block, statistics: Matrix, current_log_weight: float) -> bool:
    return False


@routine
def draw_class(rng: Generator, block: Block, k: int) -> None:
    """Draw nothing, as no effect belongs to a single class."""


class Effects(Parameters):
    routines = Routines(fill, log_prior, gradient, maximise, evidence, redraw, draw_class)

    def covariance_root(self, block: Block, statistics: Floats) -> CovarianceRoot:
        """The sds are 1 / sqrt(I + 1 / s^2), with the Fisher information I in statistics[:, 0]."""
        indices = np.arange(len(block.prior))
        sds = 1 / np.sqrt(statistics[:, 0] + block.prior**-2.0)
        return CovarianceRoot(indices, np.zeros_like(indices), indices, sds)


EFFECTS = Effects()
