"""The part of a class's gain that only mends a pair of items.

Two items that nearly repeat each other make a class pay, although no group of respondents stands
behind it: a class that shows in just two items cannot be told from their dependence. A pair's
misfit is the log likelihood that its own table would gain over the table that the classes imply,

    R = sum over the two items' answers of observed * log(observed / expected).

A real class lowers R a little for each of many pairs. Where R is as large as half the class's whole
gain, the fall in R is put down to the pair.
"""

import numpy as np
from scipy.special import softmax, xlogy

from bayeslcr.kernels.state import Floats, Rows
from bayeslcr.sampling.layout import answer_cells
from bayeslcr.sampling.search.landscape import Mode

_MOST_ANSWERS = 1500  # among more, no one pair can matter
_OUTSTANDING = 0.5


class Pairs:
    """The tables of all pairs of items in some rows, scaled up to so many ``respondents``."""

    def __init__(self, rows: Rows, respondents: float) -> None:
        self._cells, self._intercept = answer_cells(rows.heads), rows.heads[-1]
        levels = np.diff(rows.heads) - 1
        self._scale = respondents / rows.weights.sum()
        self._observed: Floats | None = None
        if len(self._cells) <= _MOST_ANSWERS:
            self._starts, self._items = (
                levels.cumsum() - levels,
                np.repeat(range(len(levels)), levels),
            )
            codes = np.arange(len(self._cells)) - self._starts[self._items]
            chosen = (rows.answers[:, self._items] == codes) * np.sqrt(rows.weights)[:, None]
            self._observed = chosen.T @ chosen
            self._by_chance = np.outer(levels - 1, levels - 1) / 2

    def mended(self, fewer: Mode, more: Mode, gain: float) -> float:
        """The fall in R from one maximum to the next, over outstanding pairs that share no item."""
        if self._observed is None or gain <= 0:
            return 0.0
        before, after = (self._misfit(self._observed, mode) for mode in (fewer, more))
        fall = 0.0
        while before.max() > _OUTSTANDING * gain:
            pair = np.unravel_index(before.argmax(), before.shape)
            fall += max(before[pair] - after[pair], 0.0)
            before[pair, :] = before[:, pair] = 0.0
        return min(fall, gain)

    def _misfit(self, observed: Floats, mode: Mode) -> Floats:
        """(item, item) R, less what chance would give."""
        chances = np.exp(mode.parameters[self._cells])
        joint = chances * softmax(mode.parameters[self._intercept]) @ chances.T
        expected = joint * self._by_pair(observed)[np.ix_(self._items, self._items)]
        misfit = self._by_pair(xlogy(observed, observed / np.maximum(expected, 1e-9)))
        np.fill_diagonal(misfit, 0.0)
        return self._scale * (misfit - self._by_chance)

    def _by_pair(self, cells: Floats) -> Floats:
        return np.add.reduceat(np.add.reduceat(cells, self._starts, axis=0), self._starts, axis=1)
