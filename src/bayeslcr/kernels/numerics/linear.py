"""Small dense Gaussian algebra. Plain loops compile far sooner than ``numpy.linalg``."""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.numerics.arrays import Floats, Matrix, Vector
from bayeslcr.kernels.numerics.jit import kernel
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    element,
    fma,
    load_block,
    splat_block,
    store,
    whole_blocks,
)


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
def invert(matrix: Matrix, inverse: Matrix) -> float:
    """Write the inverse of a positive definite matrix, and return its log determinant.

    Only the lower triangle is read, and it is overwritten. Any columns beyond the square are left.
    """
    cholesky(matrix)
    log_determinant = 0.0
    for row in range(len(matrix)):
        log_determinant += 2.0 * math.log(matrix[row, row])
        for column in range(len(matrix)):
            inverse[row, column] = 1.0 if column == row else 0.0
        solve(matrix, inverse[row])
    return log_determinant


@kernel
def covariance_root(precision: Matrix) -> Matrix:
    """Return [A, A'], each padded to whole blocks of columns, where A A' = inverse(precision).

    With L the Cholesky factor of the precision, elimination takes [precision, I] to
    [L', inverse(L)], and A' is inverse(L). A product with it has no long chain of dependent steps,
    as a triangular solve has.
    """
    size = len(precision)
    width = whole_blocks(size)
    roots = np.zeros((size, 2 * width))
    for row in range(size):
        for column in range(row, size):
            roots[row, column] = precision[row, column]
        roots[row, width + row] = 1.0
    for row in range(size):
        start, offset = row // BLOCK_SIZE * BLOCK_SIZE, row * 2 * width
        for at in range(start, width + row + 1, BLOCK_SIZE):
            reduced = load_block(roots, offset + at)
            for earlier in range(max(at - width, 0), row):
                multiple = splat_block(-element(roots, earlier * 2 * width + row))
                reduced = fma(multiple, load_block(roots, earlier * 2 * width + at), reduced)
            store(roots, offset + at, reduced)
        scale = splat_block(1.0 / math.sqrt(roots[row, row]))
        for at in range(offset + start, offset + width + row + 1, BLOCK_SIZE):
            store(roots, at, scale * load_block(roots, at))
    for row in range(size):
        for column in range(size):
            roots[row, column] = element(roots, column * 2 * width + width + row)
    return roots


@kernel
def times_root(roots: Matrix, transposed: bool, vector: Vector, product: Vector) -> None:
    """Write A or A' times the vector in ``product``, which is padded as a `covariance_root` is."""
    width = roots.shape[1] // 2
    for at in range(0, width, BLOCK_SIZE):
        summed, first = splat_block(0.0), at if transposed else width + at
        for row in range(len(roots)):
            factor = splat_block(element(vector, row))
            summed = fma(factor, load_block(roots, row * 2 * width + first), summed)
        store(product, at, summed)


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
