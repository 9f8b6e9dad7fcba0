"""Label draws, laid out for counting them against a partition."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayeslcr.kernels.partition import tabulate

_WORK = 2**25  # Steps in one compiled call: hundredths of a second.


@dataclass(frozen=True)
class CodedDraws:
    """Draws in which every occupied class of every draw is a numbered cell.

    Attributes
    ----------
    codes : uint8 array (rows, draws)
        Each draw's classes, numbered from 0 without gaps.
    offsets : uint32 array (draws + 1,)
        Each draw's first cell, and then the number of cells.
    """

    codes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, draws: np.ndarray, order: np.ndarray | None = None) -> "CodedDraws":
        """Recode `draws` (draws, rows), optionally in another order."""
        codes = np.empty(draws.shape[::-1], dtype=np.uint8)
        offsets = np.zeros(len(draws) + 1, dtype=np.uint32)
        for column, index in enumerate(range(len(draws)) if order is None else order):
            occupied = np.cumsum(np.bincount(draws[index]) > 0, dtype=np.uint8)
            codes[:, column] = (occupied - 1).take(draws[index])
            offsets[column + 1] = offsets[column] + occupied[-1]
        return cls(codes, offsets)

    def blocks(self, rows: int, steps: int = 1) -> Iterator[slice]:
        """Cut `rows` into short jobs, given the steps that a row takes for each draw."""
        size = max(1, _WORK // (steps * self.codes.shape[1]))
        return (slice(start, min(start + size, rows)) for start in range(0, rows, size))

    def table(self, labels: np.ndarray, first: int = 0) -> np.ndarray:
        """Count rows by (label, cell). Cells of the draws before `first` are left at zero."""
        labels = labels.astype(np.uint8)
        table = np.zeros((int(labels.max()) + 1, self.offsets[-1]), dtype=np.uint32)
        for block in self.blocks(len(labels)):
            tabulate(labels[block], self.codes[block], self.offsets, first, table)
        return table
