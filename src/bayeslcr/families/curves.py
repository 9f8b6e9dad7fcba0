"""The parameters of a study of trajectories: a class's curves, and standard deviations.

``kernels/likelihood/curves/`` has the likelihood, and passes on its gradient in eta. Like the
effects of ``effects.py``, these parameters have no M step and no Gibbs step.

Curves
    Index 0 is no parameter. Each other index holds a coefficient b with a Normal(0, s^2) prior,
    where s is in ``Block.prior``. Its eta is b, to which the first adds ``Block.constant``.

    The search compares modes as it does for an exponential family, by sum(S eta). So the curves are
    given a working model, in which each of a class's n members measures each of its eta with a
    fixed information I. That has the statistics (n, I n eta), and -I sum(eta^2) / 2 at index 0.
Scales
    Each index holds the log of an s with a half-normal prior, whose scale is the absolute value of
    ``Block.prior``. If that is negative, the classes share s, and the first holds it. Its eta is
    the sd sqrt(s^2 + ``Block.constant``), so that constant is a floor on the variance.
"""

import math

from numpy.random import Generator

from bayeslcr.families import effects
from bayeslcr.families.base import CovarianceRoot, Parameters, Routines
from bayeslcr.kernels.items import Block
from bayeslcr.kernels.likelihood.curves.common import WORKING_INFORMATION
from bayeslcr.kernels.numerics.arrays import Floats, Matrix
from bayeslcr.kernels.numerics.jit import inlined, routine


@routine
def fill_curves(block: Block) -> None:
    for k in range(block.classes):
        squares = 0.0
        for index in range(1, len(block.prior)):
            eta = block.parameters[index, k] + (block.constant if index == 1 else 0.0)
            block.natural_parameters[index, k] = eta
            squares += eta * eta
        block.natural_parameters[0, k] = -WORKING_INFORMATION * squares / 2


@routine
def curve_log_prior(block: Block) -> float:
    value = 0.0
    for index in range(1, len(block.prior)):
        for k in range(block.classes):
            value -= (block.parameters[index, k] / block.prior[index]) ** 2 / 2
    return block.strength * value


@routine
def curve_gradient(block: Block, likelihood_gradient: Matrix, out: Matrix) -> None:
    for index in range(1, len(block.prior)):
        precision = block.strength / (block.prior[index] * block.prior[index])
        for k in range(block.classes):
            out[index, k] = likelihood_gradient[index, k] - precision * block.parameters[index, k]


@routine
def draw_curves(rng: Generator, block: Block, k: int) -> None:
    for index in range(1, len(block.prior)):
        block.parameters[index, k] = block.prior[index] * rng.standard_normal()


@inlined
def _free_classes(block: Block, index: int) -> int:
    return block.classes if block.prior[index] > 0.0 else 1


@routine
def fill_scales(block: Block) -> None:
    for index in range(len(block.prior)):
        for k in range(block.classes):
            log_scale = block.parameters[index, min(k, _free_classes(block, index) - 1)]
            block.parameters[index, k] = log_scale
            block.natural_parameters[index, k] = math.sqrt(block.constant + math.exp(2 * log_scale))


@routine
def scale_log_prior(block: Block) -> float:
    """With its Jacobian, log s has the log density log s - (s / scale)^2 / 2."""
    value = 0.0
    for index in range(len(block.prior)):
        for k in range(_free_classes(block, index)):
            log_scale = block.parameters[index, k]
            value += log_scale - math.exp(2 * log_scale) / (2 * block.prior[index] ** 2)
    return block.strength * value


@routine
def scale_gradient(block: Block, likelihood_gradient: Matrix, out: Matrix) -> None:
    for index in range(len(block.prior)):
        for k in range(_free_classes(block, index)):
            square = math.exp(2 * block.parameters[index, k])
            slope = square / (block.natural_parameters[index, k] + 1e-300)
            from_prior = block.strength * (1.0 - square / block.prior[index] ** 2)
            out[index, k] = likelihood_gradient[index, k] * slope + from_prior


@routine
def draw_scales(rng: Generator, block: Block, k: int) -> None:
    for index in range(len(block.prior)):
        if block.prior[index] > 0.0:
            block.parameters[index, k] = math.log(block.prior[index] * abs(rng.standard_normal()))


_NO_UPDATES = effects.maximise, effects.evidence, effects.redraw


class _WithoutStatistics(Parameters):
    def covariance_root(self, block: Block, statistics: Floats) -> CovarianceRoot:
        raise TypeError("The curvature of these parameters is measured: see CurveEvaluator.")


class Curves(_WithoutStatistics):
    routines = Routines(fill_curves, curve_log_prior, curve_gradient, *_NO_UPDATES, draw_curves)


class Scales(_WithoutStatistics):
    routines = Routines(fill_scales, scale_log_prior, scale_gradient, *_NO_UPDATES, draw_scales)


CURVES, SCALES = Curves(), Scales()
