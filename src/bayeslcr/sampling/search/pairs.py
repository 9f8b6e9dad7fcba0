"""The part of a class's gain that only mends a pair of items.

Two items that nearly repeat each other make a class pay, although no group of respondents stands
behind it: a class that shows in just two items cannot be told from their dependence. A pair's
misfit is the log likelihood that its own table would gain over the table that the classes imply,

    R = sum over the two items' answers of observed * log(observed / expected).

A missing class that shows in three items or more raises R for all the pairs among them. So a pair
stands alone if its R is several times that of any other pair with either of its items, and then a
fall in its R is put down to the pair and not to the class.
"""

import numpy as np
from scipy.special import softmax, xlogy

from bayeslcr.kernels.state import Floats, Rows
from bayeslcr.sampling.layout import answer_cells
from bayeslcr.sampling.search.landscape import Mode

_MOST_ANSWERS = 1500  # among more, no one pair can matter
_ALONE = 5.0  # times any neighbouring pair's R
_LEAST_MISFIT = 10.0  # an R that chance alone hardly gives


class Pairs:
    """The tables of all pairs of items in some rows, scaled up to so many ``respondents``."""

    def __init__(self, rows: Rows, respondents: float) -> None:
        self._cells, self._intercept = answer_cells(rows.heads), rows.heads[-1]
        levels = np.diff(rows.heads) - 1
        self._scale = respondents / rows.weights.sum()
        self._observed: Floats | None = None
        if len(levels) > 1 and len(self._cells) <= _MOST_ANSWERS:
            self._starts, self._items = (
                levels.cumsum() - levels,
                np.repeat(range(len(levels)), levels),
            )
            codes = np.arange(len(self._cells)) - self._starts[self._items]
            chosen = (rows.answers[:, self._items] == codes) * np.sqrt(rows.weights)[:, None]
            self._observed = chosen.T @ chosen
            self._by_chance = np.outer(levels - 1, levels - 1) / 2

    def mended(self, fewer: Mode, more: Mode) -> float:
        """The fall in R from one maximum to the next, over the pairs that stand alone."""
        if self._observed is None:
            return 0.0
        before, after = (self._misfit(self._observed, mode) for mode in (fewer, more))
        ranked = np.sort(before, axis=1)
        worst, second = ranked[:, -1], ranked[:, -2]
        alone = (before == worst[:, None]) & (before == worst) & (before > _LEAST_MISFIT)
        alone &= before > _ALONE * np.maximum(second[:, None], second)
        return float(np.maximum(before - after, 0.0)[np.triu(alone)].sum())

    def _misfit(self, observed: Floats, mode: Mode) -> Floats:
        """(item, item) R, less what chance would give."""
        chances = np.exp(mode.parameters[self._cells])
        joint = chances * softmax(mode.parameters[self._intercept]) @ chances.T
        expected = joint * self._by_pair(observed)[np.ix_(self._items, self._items)]
        misfit = self._by_pair(xlogy(observed, observed / np.maximum(expected, 1e-9)))
        above = self._scale * np.triu(misfit - self._by_chance, 1)
        return above + above.T

    def _by_pair(self, cells: Floats) -> Floats:
        return np.add.reduceat(np.add.reduceat(cells, self._starts, axis=0), self._starts, axis=1)
