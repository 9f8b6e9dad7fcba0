"""Maximisation by the BFGS method, for emissions that have no M step (Nocedal and Wright 2006)."""

import math

import numpy as np

from bayeslcr.kernels.density import log_posterior
from bayeslcr.kernels.items import fill_natural_parameters
from bayeslcr.kernels.likelihood.chunk import STATISTICS, VALUE
from bayeslcr.kernels.numerics.arrays import IntegerVector, Matrix, Vector
from bayeslcr.kernels.numerics.atomics import read
from bayeslcr.kernels.numerics.jit import entry, kernel
from bayeslcr.kernels.state import PriorArrays, Rows, State, Work

_SUFFICIENT = 1e-4  # Armijo's share of the gain that the slope promises
_MOST_BACKTRACKS = 25
_LONGEST_STEP = 1.0  # in any one parameter


@kernel
def _evaluate_at(
    rows: Rows,
    prior: PriorArrays,
    state: State,
    work: Work,
    free: IntegerVector,
    position: Vector,
    gradient: Vector,
) -> float:
    """Move the ``free`` parameters to a position, and return the objective, with its gradient."""
    whole, capacity = np.zeros(state.parameters.shape), state.parameters.shape[1]
    for a in range(len(free)):
        state.parameters[free[a] // capacity, free[a] % capacity] = position[a]
    fill_natural_parameters(rows, prior, state, work)
    likelihood, log_prior = log_posterior(rows, prior, state, work, VALUE | STATISTICS, whole)
    value = likelihood + log_prior
    for a in range(len(free)):
        gradient[a] = whole[free[a] // capacity, free[a] % capacity]
        value += 0.0 * gradient[a]  # It becomes NaN if the gradient is not finite.
    return value


@kernel
def _multiply(matrix: Matrix, vector: Vector, product: Vector) -> float:
    """Write the product, and return the quadratic form."""
    form = 0.0
    for a in range(len(vector)):
        total = 0.0
        for b in range(len(vector)):
            total += matrix[a, b] * vector[b]
        product[a] = total
        form += total * vector[a]
    return form


@kernel
def _update(inverse: Matrix, step: Vector, fall: Vector, scratch: Vector) -> None:
    """Update minus the inverse Hessian, unless the gradient's ``fall`` shows no curvature."""
    curvature = 0.0
    for a in range(len(step)):
        curvature += step[a] * fall[a]
    form = _multiply(inverse, fall, scratch)
    if curvature > 1e-10 * form and curvature > 0.0:
        for a in range(len(step)):
            along_step = ((1.0 + form / curvature) * step[a] - scratch[a]) / curvature
            along_scratch = step[a] / curvature
            for b in range(len(step)):
                inverse[a, b] += along_step * step[b] - along_scratch * scratch[b]


@entry
def run_bfgs(
    rows: Rows,
    prior: PriorArrays,
    state: State,
    work: Work,
    free: IntegerVector,
    variances: Vector,
    iterations: int,
    tolerance: float,
) -> float:
    """Maximise the log posterior in place, and return the value that was reached.

    ``free`` has the offsets in the flattened ``State.parameters`` of those that move, and
    ``variances`` a first guess at their posterior variances. It stops early once three iterations
    in a row gain less than ``tolerance``, and promise no more than that.
    """
    size, capacity = len(free), state.parameters.shape[1]
    position, gradient, direction = np.zeros(size), np.zeros(size), np.zeros(size)
    trial, new_gradient, scratch = np.zeros(size), np.zeros(size), np.zeros(size)
    inverse = np.zeros((size, size))
    for a in range(size):
        position[a] = state.parameters[free[a] // capacity, free[a] % capacity]
        inverse[a, a] = variances[a]
    value, small_gains = _evaluate_at(rows, prior, state, work, free, position, gradient), 0
    for _ in range(iterations):
        slope, length = _multiply(inverse, gradient, direction), 1.0
        if small_gains == 3 or not slope > 0.0 or read(work.stop, 0):
            break
        for a in range(size):
            length = min(length, _LONGEST_STEP / (abs(direction[a]) + 1e-300))
        gain = math.nan
        for _ in range(_MOST_BACKTRACKS):
            for a in range(size):
                trial[a] = position[a] + length * direction[a]
            gain = _evaluate_at(rows, prior, state, work, free, trial, new_gradient) - value
            if gain >= _SUFFICIENT * length * slope:
                break
            vertex = length * slope / (2.0 * (length * slope - gain))  # of the parabola
            length *= vertex if vertex > 0.1 else 0.1
        if not gain > 0.0:
            break
        for a in range(size):
            direction[a], position[a] = trial[a] - position[a], trial[a]
            trial[a], gradient[a] = gradient[a] - new_gradient[a], new_gradient[a]
        _update(inverse, direction, trial, scratch)
        value += gain
        small_gains = small_gains + 1 if max(gain, slope / 2) < tolerance else 0
    return _evaluate_at(rows, prior, state, work, free, position, gradient)
