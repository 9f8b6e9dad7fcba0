"""Dependence between pairs of items within classes, in real and replicated answers."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data.codebook import Item
from bayeslcr.kernels.state import Floats, Integers
from bayeslcr.posterior.tables import ordered_index

_ALARM = 0.01
_MOST_ABSORBED = 0.5  # beyond this, what is left is too poorly estimated to divide by

Singles = NDArray[np.float32]


class Dependence:
    """Collects each pair's discrepancy, draw by draw.

    A residual is an answer's indicator less its probability in the respondent's class, and is zero
    where the item was not answered. Under local independence, the products of two items'
    residuals have mean zero. The discrepancy is the chi-square of their sums.

    Parameters
    ----------
    answers : (item, respondent)
    levels : (item,) the numbers of answers.
    paired : the positions of the items to check.
    """

    def __init__(self, answers: NDArray[np.int8], levels: Integers, paired: Integers) -> None:
        self._cells = np.flatnonzero(np.isin(np.repeat(np.arange(len(levels)), levels), paired))
        self._items = np.repeat(paired, levels[paired])
        self._codes = (self._cells - (levels.cumsum() - levels)[self._items]).astype(np.int8)
        self._owner = (self._items == paired[:, None]).astype(np.float32)
        self._pairs = np.triu_indices(len(paired), 1)
        self._observed = self._indicators(answers)
        self._answered = (answers[self._items] >= 0).astype(np.float32)
        self._together = self._answered @ self._answered.T / answers.shape[1]
        self._sums = np.zeros((4, *self._together.shape))
        self._replicated: list[Singles] = []

    def add(self, profiles: Singles, labels: NDArray[np.int8], replicate: NDArray[np.int8]) -> None:
        members = (labels == np.arange(len(profiles))[:, None]).astype(np.float32)
        profiles = profiles[:, self._cells]
        expected = (profiles.T * members.sum(axis=1)) @ profiles * self._together
        chances = profiles.T @ members
        chances *= self._answered
        real = _products(self._observed - chances).astype(float)
        replicated = _products(self._indicators(replicate) - chances)
        for total, term in zip(self._sums, (real, real**2, replicated**2, expected), strict=True):
            total += term
        self._replicated.append(self._discrepancy(replicated, expected))

    def _indicators(self, answers: NDArray[np.int8]) -> Singles:
        return (answers[self._items] == self._codes[:, None]).astype(np.float32)

    def _by_pair(self, cells: NDArray[np.floating]) -> Singles:
        return (self._owner @ cells @ self._owner.T)[self._pairs]

    def _discrepancy(self, products: Singles, expected: Singles) -> Singles:
        """Near normal. With Bernstein's denominator, two rare answers that meet count little."""
        return np.cbrt(self._by_pair(products**2 / (expected + np.abs(products) / 3 + 0.5)))

    def table(self, items: list[Item]) -> pd.DataFrame:
        """Each pair is held against the worst pair of each replicate (Westfall and Young 1993).

        The real sums are averaged over the draws. Their variance is then a replicate's less their
        variance among the draws, which is the part that fitting has absorbed. Without allowing for
        that, the check would be blind among the items that define the classes.
        """
        replicated = np.array(self._replicated, float)
        real, squares, variance, expected = self._sums / len(replicated)
        absorbed, whole = (
            self._by_pair(spread / (expected + 0.5)) for spread in (squares - real**2, variance)
        )
        left = 1 - np.minimum(absorbed / np.maximum(whole, 1e-12), _MOST_ABSORBED)
        excess, replicated = standardised(
            self._discrepancy(real, expected) / np.cbrt(left), replicated, 0.05
        )
        worst = np.sort(replicated.max(axis=1, initial=0.0))
        p_value = (len(worst) - np.searchsorted(worst, excess) + 1) / (len(worst) + 1)
        names = [item.name for item in items]
        ordered = np.array([item.ordered for item in items], bool)
        both_ordered = np.outer(ordered, ordered)[self._pairs]
        columns = {
            "correlation": np.where(both_ordered, self._correlations(), np.nan),
            "excess": excess,
            "p_value": p_value,
            "flagged": p_value < _ALARM,
        }
        table = pd.DataFrame(
            columns, ordered_index(list(combinations(names, 2)), ["item", "other"])
        )
        return table.sort_values("excess", ascending=False)

    def _correlations(self) -> Floats:
        """Of the answers' positions, among those who answered both items."""
        scores = self._owner * self._codes
        first = self._owner.argmax(axis=1)
        together = self._together[np.ix_(first, first)]
        with np.errstate(divide="ignore", invalid="ignore"):
            covariance = scores @ self._sums[0] @ scores.T / together
            spread = np.sqrt(np.diag(covariance))
            return np.clip((covariance / np.outer(spread, spread))[self._pairs], -1, 1)


def standardised(real: Floats, replicated: Floats, least: float) -> tuple[Floats, Floats]:
    """Both in sds from the replicates' mean, with ``least`` added to the sd in quadrature.

    Each replicate is left out of its own mean and sd, as the real data is, or it would look tamer.
    """
    centre, variance = replicated.mean(axis=0), replicated.var(axis=0)
    stretch = len(replicated) / max(len(replicated) - 1, 1)
    gaps = (replicated - centre) * stretch
    others = np.maximum(variance * stretch - gaps**2 / len(replicated), 0.0)
    return (real - centre) / np.sqrt(variance + least**2), gaps / np.sqrt(others + least**2)


def _products(residuals: Singles) -> Singles:
    return residuals @ residuals.T
