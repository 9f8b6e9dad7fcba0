"""Updates for a family that is not conjugate, and has two parameters (a, b) in each class.

The classes' parameters must be independent under the prior, and so they are given the labels. Let
p(a, b) be one class's prior density, up to a constant, times exp(sum(S eta)). Newton's method finds
its mode, from a start that depends on the statistics S alone. With H minus the Hessian of log p
there, Laplace's approximation to the integral of p is

    m = p(mode) 2 pi / sqrt(det H).

It stands in for the marginal likelihood when the item is selected. The proposal q is a bivariate t,
centred on the mode with the scale matrix inverse(H). The importance weight w = p / (m q) corrects
for both: a proposal is accepted with probability min(1, w' / w).

A family supplies a `LogPosterior` and an `Approximation`. The functions that take them are macros,
so that each family's routines call its own kernels directly.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayeslcr.families.base import CovarianceRoot
from bayeslcr.kernels.items import Block
from bayeslcr.kernels.numerics.arrays import Floats, Matrix
from bayeslcr.kernels.numerics.jit import kernel, macro
from bayeslcr.kernels.numerics.variates import accept

A, B = 1, 2  # the indices of a and b in the parameters
MOST_NEWTON_STEPS = 60

_T_DEGREES = 6.0  # of the proposal, whose tails must be heavier than the posterior's
_LONGEST_STEP = 2.0
_TOLERANCE = 1e-10  # Newton's method stops when its next step would gain less in log p
_LEAST_CURVATURE = 1e-12


class Expansion(NamedTuple):
    """The value of log p at a point, with its first and second derivatives in a and b."""

    value: float
    d_a: float
    d_b: float
    d_aa: float
    d_ab: float
    d_bb: float


class Laplace(NamedTuple):
    """A normal approximation: H = L L', where L has the rows (l_aa, 0) and (l_ba, l_bb)."""

    a: float
    b: float
    log_density: float  # log p(a, b)
    l_aa: float
    l_ba: float
    l_bb: float


# Of (block, statistics, class, a, b, the power to which the prior is raised).
LogPosterior = Callable[[Block, Matrix, int, float, float, float], Expansion]
# Of (block, statistics, class). It gives `newton`'s result at full strength, from a fixed start.
Approximation = Callable[[Block, Matrix, int], Laplace]


@kernel
def _factorised(a: float, b: float, at: Expansion) -> Laplace:
    """Factorise H. Where log p is not concave, each pivot is replaced by its absolute value."""
    l_aa = math.sqrt(max(abs(at.d_aa), _LEAST_CURVATURE))
    l_ba = -at.d_ab / l_aa
    l_bb = math.sqrt(max(abs(at.d_bb + l_ba * l_ba), _LEAST_CURVATURE))
    return Laplace(a, b, at.value, l_aa, l_ba, l_bb)


@kernel
def _unwhitened(laplace: Laplace, z_a: float, z_b: float) -> tuple[float, float]:
    """Multiply z by inverse(L')."""
    b = z_b / laplace.l_bb
    return (z_a - laplace.l_ba * b) / laplace.l_aa, b


@macro
def newton(
    log_posterior: LogPosterior,
    block: Block,
    statistics: Matrix,
    k: int,
    start: tuple[float, float],
    strength: float,
    steps: int,
) -> Laplace:
    """Maximise log p in class k, by up to so many Newton steps, each halved until it gains."""
    a, b = start
    here = log_posterior(block, statistics, k, a, b, strength)
    for _ in range(steps):
        laplace = _factorised(a, b, here)
        z_a = here.d_a / laplace.l_aa
        z_b = (here.d_b - laplace.l_ba * z_a) / laplace.l_bb
        if not z_a * z_a + z_b * z_b > 2 * _TOLERANCE:
            break
        step_a, step_b = _unwhitened(laplace, z_a, z_b)
        length, has_gained = _LONGEST_STEP / max(abs(step_a), abs(step_b), _LONGEST_STEP), False
        while length * (z_a * z_a + z_b * z_b) > _TOLERANCE and not has_gained:
            new_a, new_b = a + length * step_a, b + length * step_b
            there = log_posterior(block, statistics, k, new_a, new_b, strength)
            has_gained, length = there.value > here.value, length / 2
            if has_gained:
                a, b, here = new_a, new_b, there
        if not has_gained:
            break
    return _factorised(a, b, here)


@kernel
def _log_weight(laplace: Laplace, a: float, b: float, log_density: float) -> float:
    """Return log w at a point where log p is known. The constants of m and q cancel."""
    z_a = laplace.l_aa * (a - laplace.a) + laplace.l_ba * (b - laplace.b)
    z_b = laplace.l_bb * (b - laplace.b)
    log_kernel = -(_T_DEGREES + 2) / 2 * math.log1p((z_a * z_a + z_b * z_b) / _T_DEGREES)
    return log_density - laplace.log_density - log_kernel


@kernel
def _proposal(rng: Generator, laplace: Laplace) -> tuple[float, float]:
    """Draw (a, b) from q. A bivariate t has a uniform angle, and a radius in closed form."""
    radius = math.sqrt(_T_DEGREES * ((1.0 - rng.random()) ** (-2 / _T_DEGREES) - 1.0))
    angle = math.tau * rng.random()
    step_a, step_b = _unwhitened(laplace, radius * math.cos(angle), radius * math.sin(angle))
    return laplace.a + step_a, laplace.b + step_b


@macro
def current(block: Block, k: int) -> tuple[float, float]:
    return block.parameters[A, k], block.parameters[B, k]


@macro
def write_gradient(
    log_posterior: LogPosterior, block: Block, statistics: Matrix, out: Matrix
) -> None:
    for k in range(block.classes):
        a, b = current(block, k)
        here = log_posterior(block, statistics, k, a, b, block.strength)
        out[A, k], out[B, k] = here.d_a, here.d_b


@macro
def maximise_classes(log_posterior: LogPosterior, block: Block, statistics: Matrix) -> None:
    """Take an M step of a few Newton steps from the current parameters."""
    for k in range(block.classes):
        mode = newton(log_posterior, block, statistics, k, current(block, k), block.strength, 4)
        block.parameters[A, k], block.parameters[B, k] = mode.a, mode.b


@macro
def log_integral(approximation: Approximation, block: Block, statistics: Matrix) -> float:
    """Return the sum of log m over the classes."""
    value = 0.0
    for k in range(block.classes):
        laplace = approximation(block, statistics, k)
        value += laplace.log_density + math.log(math.tau / (laplace.l_aa * laplace.l_bb))
    return value


@macro
def current_log_weight(
    log_posterior: LogPosterior, approximation: Approximation, block: Block, statistics: Matrix
) -> float:
    """Return the sum of log w over the classes, at the current parameters."""
    value = 0.0
    for k in range(block.classes):
        a, b = current(block, k)
        log_density = log_posterior(block, statistics, k, a, b, 1.0).value
        value += _log_weight(approximation(block, statistics, k), a, b, log_density)
    return value


@macro
def metropolis_hastings(
    log_posterior: LogPosterior,
    approximation: Approximation,
    rng: Generator,
    block: Block,
    statistics: Matrix,
    old_log_weight: float,
    proposals: Matrix,
) -> bool:
    """Propose every class's parameters from q, and return whether any were accepted.

    Given ``old_log_weight``, the item is changing its inclusion, so all the classes are accepted or
    rejected together. If that is NaN, each class is a step of its own. ``proposals`` is (2, class)
    working space.
    """
    is_joint, is_replaced, log_ratio = not math.isnan(old_log_weight), False, -old_log_weight
    for k in range(block.classes):
        laplace = approximation(block, statistics, k)
        a, b = _proposal(rng, laplace)
        new = _log_weight(laplace, a, b, log_posterior(block, statistics, k, a, b, 1.0).value)
        proposals[0, k], proposals[1, k] = a, b
        log_ratio += new
        if not is_joint:
            old_a, old_b = current(block, k)
            old_density = log_posterior(block, statistics, k, old_a, old_b, 1.0).value
            if accept(rng, new - _log_weight(laplace, old_a, old_b, old_density)):
                block.parameters[A, k], block.parameters[B, k], is_replaced = a, b, True
    if is_joint and accept(rng, log_ratio):
        is_replaced = True
        for k in range(block.classes):
            block.parameters[A, k], block.parameters[B, k] = proposals[0, k], proposals[1, k]
    return is_replaced


def pairwise_root(in_a: Floats, between: Floats, in_b: Floats) -> CovarianceRoot:
    """Return R = inverse(L') for each class, from the (class,) entries of its information L L'."""
    l_aa = np.sqrt(in_a)
    l_ba = between / l_aa
    l_bb = np.sqrt(in_b - l_ba**2)
    values = np.array([1 / l_aa, -l_ba / (l_aa * l_bb), 1 / l_bb])
    classes = np.indices(values.shape)[1]
    indices = np.broadcast_to([[A], [A], [B]], values.shape)
    return CovarianceRoot(indices, classes, 2 * classes + [[0], [1], [1]], values)
