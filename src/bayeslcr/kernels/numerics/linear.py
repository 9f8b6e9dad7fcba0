"""Small dense Gaussian algebra. Plain loops compile far sooner than ``numpy.linalg``."""

import math

from numpy.random import Generator

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.kernels.numerics.jit import kernel


@kernel
def cholesky(matrix: Floats) -> None:
    """Replace the lower triangle by its Cholesky factor. Only that triangle is read."""
    for row in range(len(matrix)):
        for column in range(row + 1):
            value = matrix[row, column]
            for inner in range(column):
                value -= matrix[row, inner] * matrix[column, inner]
            if column < row:
                matrix[row, column] = value / matrix[column, column]
            else:
                matrix[row, row] = math.sqrt(value)


@kernel
def solve_lower(factor: Floats, vector: Floats) -> None:
    """Multiply ``vector`` by the inverse of a lower triangular factor."""
    for row in range(len(factor)):
        value = vector[row]
        for column in range(row):
            value -= factor[row, column] * vector[column]
        vector[row] = value / factor[row, row]


@kernel
def solve_upper(factor: Floats, vector: Floats) -> None:
    """Multiply ``vector`` by the inverse of the factor's transpose."""
    for row in range(len(factor) - 1, -1, -1):
        value = vector[row] / factor[row, row]
        vector[row] = value
        for column in range(row):
            vector[column] -= factor[row, column] * value


@kernel
def solve(factor: Floats, vector: Floats) -> None:
    """Multiply ``vector`` by the inverse of the matrix that has this Cholesky factor."""
    solve_lower(factor, vector)
    solve_upper(factor, vector)


@kernel
def gaussian(rng: Generator, precision: Floats, shift: Floats, value: Floats, draw: bool) -> float:
    """Log density at ``value`` of the Normal with mean ``inverse(precision) @ shift``.

    With ``draw``, ``value`` is first drawn from it. Overwrites ``precision`` and ``shift``.
    """
    cholesky(precision)
    solve_lower(precision, shift)
    density = 0.0
    for row in range(len(precision)):
        if draw:
            noise = rng.standard_normal()
            value[row] = shift[row] + noise
        else:
            noise = -shift[row]
            for column in range(row, len(precision)):
                noise += precision[column, row] * value[column]
        density += math.log(precision[row, row]) - 0.5 * (noise * noise + math.log(2 * math.pi))
    if draw:
        solve_upper(precision, value)
    return density


@kernel
def copy(source: Floats, target: Floats) -> None:
    """Copy one matrix into another of the same shape."""
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]
