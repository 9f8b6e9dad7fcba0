"""Contingency tables between a partition and label draws, and greedy moves on them.

`codes` (rows, draws) numbers each draw's classes from 0. Class c of draw d is cell
`offsets[d] + c`. Callers pass a range of rows at a time, so that Ctrl-C gets through.
Indices are unsigned because Numba tests every signed one for wrapping around.
"""

import numpy as np

from bayeslcr.kernels.numerics.jit import entry, vectorised_entry

_TIE = 1e-9  # A move must gain more than rounding error, or rows could swap for ever.


@entry
def tabulate(
    labels: np.ndarray, codes: np.ndarray, offsets: np.ndarray, first: int, table: np.ndarray
) -> None:
    """Add the rows to `table` (classes, cells), for the draws from `first` on."""
    for row in range(labels.size):
        label = labels[row]
        for draw in range(np.uint64(first), np.uint64(codes.shape[1])):
            table[label, offsets[draw] + codes[row, draw]] += 1


@entry
def add_to_cells(
    labels: np.ndarray,
    weights: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
    table: np.ndarray,
) -> None:
    """Add each row's weight to `table` (classes, cells), under its label, in every draw."""
    for row in range(labels.size):
        totals = table[labels[row]]
        weight = weights[row]
        for draw in range(codes.shape[1]):
            totals[offsets[draw] + codes[row, draw]] += weight


@entry
def sum_over_cells(
    codes: np.ndarray, offsets: np.ndarray, table: np.ndarray, sums: np.ndarray
) -> None:
    """Fill `sums` (rows, classes) with the sum of `table` (cells, classes) over each row's cells.

    The classes are a multiple of four, so that four sums at a time stay in registers.
    """
    for row in range(codes.shape[0]):
        for k in range(0, table.shape[1], 4):
            first = second = third = fourth = 0.0
            for draw in range(codes.shape[1]):
                cell = offsets[draw] + codes[row, draw]
                first += table[cell, np.uint64(k)]
                second += table[cell, np.uint64(k + 1)]
                third += table[cell, np.uint64(k + 2)]
                fourth += table[cell, np.uint64(k + 3)]
            sums[row, k] = first
            sums[row, k + 1] = second
            sums[row, k + 2] = third
            sums[row, k + 3] = fourth


@entry
def move_rows(
    rows: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
    steps: np.ndarray,
    labels: np.ndarray,
    sizes: np.ndarray,
    table: np.ndarray,
    gains: np.ndarray,
    margins: np.ndarray,
) -> int:
    """Move each of `rows` in turn to the class that most lowers the expected VI.

    With f(n) = n log2 n, N times the expected VI is a constant, plus the sum of f over class
    sizes, less twice the mean over draws of the sum of f over the table.

    Parameters
    ----------
    steps : array (N + 1,)
        f(n + 1) - f(n).
    labels, sizes, table : arrays (N,), (classes,) and (cells, classes)
        The partition, updated in place. An empty class is a candidate like any other.
    gains : array (cells, classes)
        `steps[table]`, kept up to date.
    margins : array (N,)
        Receives how far each row's best other class was from being better.

    Returns
    -------
    int
        The number of rows moved.
    """
    draws, classes = codes.shape[1], sizes.size
    joined = np.empty(classes)
    moved = 0
    for row in rows:
        own = labels[row]
        left = 0.0
        for k in range(classes):
            joined[k] = 0.0
        for draw in range(draws):
            cell = offsets[draw] + codes[row, draw]
            left += steps[np.uint32(table[cell, own] - 1)]
            for k in range(classes):
                joined[k] += gains[cell, k]
        best, least = 0, np.inf
        for k in range(classes):
            cost = steps[sizes[k]] - 2.0 * joined[k] / draws
            if k != own and cost < least:
                best, least = k, cost
        margins[row] = least - (steps[sizes[own] - 1] - 2.0 * left / draws)
        if margins[row] < -_TIE:
            moved += 1
            labels[row] = best
            sizes[own] -= 1
            sizes[best] += 1
            for draw in range(draws):
                cell = offsets[draw] + codes[row, draw]
                table[cell, own] -= 1
                table[cell, best] += 1
                gains[cell, own] = steps[table[cell, own]]
                gains[cell, best] = steps[table[cell, best]]
    return moved


@vectorised_entry
def share_together(codes: np.ndarray, start: int, stop: int, result: np.ndarray) -> None:
    """Fill in how often each row from `start` to `stop` shares a class with each earlier row."""
    draws = codes.shape[1]
    for row in range(start, stop):
        for other in range(row + 1):
            together = np.int32(0)
            for draw in range(draws):
                together = np.int32(together + (codes[row, draw] == codes[other, draw]))
            result[row, other] = result[other, row] = together / draws
