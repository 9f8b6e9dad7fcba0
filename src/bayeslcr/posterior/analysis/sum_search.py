"""The search for a sum of scored answers whose cut-off best divides an outcome.

Each item enters the sum under one coding: not at all, by its score, reversed, or as an indicator of
its answers above or below a threshold. Totals, subscales, single items, counts of symptoms and
rules of "any" or "all" are such sums. A cut-off is judged by the entropy that it leaves, plus the
length of its description in nats, so that a search among many sums gains nothing by chance.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln, xlogy

from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.posterior.scores import answer_scores

# The first kinds of coding. Each threshold adds three more: at it, at or above it, and below it.
_ABSENT, _SCORE, _REVERSED = range(3)
_MOST_THRESHOLDS = 10  # of one item
_BINS = 128  # of a sum, between which a cut-off may lie
_STARTS = 3
_MOST_VISITS = 6  # of a trajectory, that enter a sum one by one


class Cut(NamedTuple):
    """A division of some rows at a threshold of a sum."""

    entropy: float  # of the outcome on the two sides, in nats
    length: float  # of the description of the sum and the threshold, in nats
    sums: Floats  # (row,)
    above: Flags  # (row,)

    @property
    def total(self) -> float:
        return self.entropy + self.length


def entropy(counts: Floats | Integers) -> Floats:
    """Return minus the maximised multinomial log likelihood of (..., level) counts."""
    sizes = counts.sum(axis=-1)
    return xlogy(sizes, sizes) - xlogy(counts, counts).sum(axis=-1)


def best_cut(sums: Floats, lengths: Floats, levels: Integers) -> tuple[int, Cut]:
    """Return the index and cut of the (candidate, row) sum with the least entropy plus length.

    ``lengths`` are the sums' (candidate,) description lengths, and ``levels`` the (row,) outcome.
    """
    count, width = len(sums), levels.max() + 1
    offsets = sums - sums.min(axis=1, keepdims=True)
    bins = (offsets * ((_BINS - 1) / (offsets.max(axis=1, keepdims=True) + 1e-12)) + 0.25).astype(
        int
    )
    flat_index = (np.arange(count)[:, None] * _BINS + bins) * width + levels
    table = np.bincount(flat_index.ravel(), minlength=count * _BINS * width).reshape(
        count, _BINS, width
    )
    candidate, threshold = np.nonzero(table.any(axis=2))
    below = table.cumsum(axis=1)[candidate, threshold]
    entropies = entropy(below) + entropy(np.bincount(levels) - below)
    # Each level after the second gives the two sides one more proportion to differ in by chance.
    proportions = max(int(np.count_nonzero(np.bincount(levels))) - 2, 0)
    lengths = lengths + proportions + np.log(np.maximum(np.bincount(candidate) - 1, 1))
    best = np.argmin(entropies + lengths[candidate])
    index = candidate[best]
    return index, Cut(entropies[best], lengths[index], sums[index], bins[index] > threshold[best])


@dataclass(frozen=True, eq=False)
class Codings:
    """Every coding of every item, for some rows. An item's first coding leaves it out."""

    values: Floats  # (coding, row), and zero where the answer is missing
    answered: Flags  # (coding, row), and false where the item is left out
    items: Integers  # (coding,)
    kinds: Integers  # (coding,) alike for the same coding of different items
    prorated: bool = False  # whether a sum is divided by the number of its items answered

    @classmethod
    def of(cls, dataset: Dataset, rows: Integers, severity: Floats) -> "Codings":
        """Code these rows. Unordered answers are ranked by their mean (row,) ``severity``."""
        codings = []
        for item, (scores, nominal) in enumerate(_item_scores(dataset, severity)):
            distinct = np.unique(scores[~np.isnan(scores)])
            thresholds, given = distinct[1:], scores[rows]
            if len(thresholds) > _MOST_THRESHOLDS:
                thresholds = np.nanquantile(scores, np.linspace(0, 1, _MOST_THRESHOLDS + 2)[1:-1])
            coded = {_ABSENT: 0 * given, _SCORE: given, _REVERSED: distinct[[0, -1]].sum() - given}
            for index, threshold in enumerate(thresholds if len(distinct) > 2 else [], start=1):
                coded |= {
                    3 * index + _SCORE: given >= threshold,
                    3 * index + _REVERSED: given < threshold,
                }
                if nominal and threshold < distinct[-1]:
                    coded[3 * index] = given == threshold
            for kind, values in coded.items():
                answered = ~np.isnan(given) & (kind != _ABSENT)
                codings.append((np.where(answered, values, 0.0), answered, item, kind))
        values, answered, items, kinds = map(np.array, zip(*codings, strict=True))
        return cls(values, answered, items, kinds)

    @property
    def scores(self) -> Floats:
        """The (item, row) scores of the items."""
        return self.values[self.kinds == _SCORE]

    @property
    def complete(self) -> Flags:
        """The (row,) flags of those who answered every item."""
        return self.answered[self.kinds == _SCORE].all(axis=0)

    def among(self, rows: Flags) -> "Codings":
        values, answered = self.values[:, rows], self.answered[:, rows]
        return Codings(values, answered, self.items, self.kinds, self.prorated)

    def search(self, levels: Integers) -> Cut:
        """Return the best cut-off for an outcome's (row,) levels that a local search finds."""
        starts = np.unique(list(self._starts(levels)), axis=0)
        values, answered = (_occurrences(starts, len(self.items)) @ x for x in self._parts)
        lengths = self._lengths(_occurrences(self.kinds[starts], self.kinds.max() + 1))
        sums, cuts = self._sums(values, answered), []
        for _ in range(min(_STARTS, len(starts))):
            index, cut = best_cut(sums, lengths, levels)
            cuts.append(self._improved(starts[index], cut, levels))
            lengths[index] = np.inf
        return min(cuts, key=lambda cut: cut.total)

    @property
    def _parts(self) -> tuple[Floats, Flags]:
        return self.values, self.answered

    def _sums(self, values: Floats, answered: Floats) -> Floats:
        return values / np.maximum(answered, 1) if self.prorated else values

    def _lengths(self, tallies: Floats) -> Floats:
        """Return the description lengths of sums with these (candidate, kind) numbers of items.

        The code is Dirichlet-multinomial, so a sum that codes all its items alike is short. Half
        the code's probability is kept for the plain total, as the commonest by far.
        """
        prior = 1 / tallies.shape[1]
        terms = gammaln(tallies + prior) - gammaln(prior)
        items = tallies.sum(axis=1)
        lengths = np.where(tallies[:, _SCORE] == items, 0.0, gammaln(items + 1) - terms.sum(axis=1))
        return lengths + np.log(2)

    def _improved(self, chosen: Integers, cut: Cut, levels: Integers) -> Cut:
        """Change the (item,) ``chosen`` codings, one at a time, for as long as that helps."""
        chosen, kinds = chosen.copy(), np.eye(self.kinds.max() + 1)[self.kinds]
        while True:
            values, answered, tallies = (
                x[chosen].sum(axis=0) - x[chosen[self.items]] + x for x in (*self._parts, kinds)
            )
            index, better = best_cut(self._sums(values, answered), self._lengths(tallies), levels)
            if better.total > cut.total - 1e-6:
                return cut
            chosen[self.items[index]], cut = index, better

    def _starts(self, levels: Integers) -> Iterator[Integers]:
        """Yield (item,) codings of each kind, adding items in the order of their slopes.

        The slopes are from regressions of the first discriminant variate of the levels. One is on
        each item alone, and one on all together. An item takes the opposite coding if its slope is
        negative.
        """
        absent = np.flatnonzero(self.kinds == _ABSENT)
        target = _discriminant_variate(self.scores, levels)
        for kind in np.unique(self.kinds[self.kinds % 3 == _SCORE]):
            codings = np.flatnonzero(self.kinds == kind)
            centred = self.values[codings] - self.values[codings].mean(axis=1, keepdims=True)
            for slopes in (centred @ target, _ridge(centred, target)):
                for signed in (codings, codings + (slopes < 0)):
                    chosen = absent.copy()
                    for coding in signed[np.argsort(-np.abs(slopes))]:
                        chosen[self.items[coding]] = coding
                        yield chosen.copy()


def _occurrences(indices: Integers, size: int) -> Floats:
    """Count how often each number occurs in each row of ``indices``, as (candidate, size)."""
    return np.array([np.bincount(row, minlength=size) for row in indices], float)


def _ridge(centred: Floats, targets: Floats) -> Floats:
    """Return the slopes of (row, ...) targets on (column, row) values, with a slight penalty."""
    products = centred @ centred.T
    products += np.diag(1 + 1e-6 * products.diagonal())
    return np.linalg.solve(products, centred @ targets).astype(float)


def _discriminant_variate(scores: Floats, levels: Integers) -> Floats:
    """Return the (row,) scoring of the levels that the (item, row) scores predict best."""
    indicators = np.eye(levels.max() + 1)[levels]
    scaled = (indicators - indicators.mean(axis=0)) / np.sqrt(indicators.sum(axis=0) + 1e-12)
    centred = scores - scores.mean(axis=1, keepdims=True)
    return scaled @ np.linalg.eigh((centred @ scaled).T @ _ridge(centred, scaled))[1][:, -1]


def _item_scores(dataset: Dataset, severity: Floats) -> Iterator[tuple[Floats, bool]]:
    """Yield each item's (row,) scores, NaN where missing, and whether their order is a guess."""
    for item, given in zip(
        dataset.codebook.coded, np.moveaxis(dataset.answers, -1, 0), strict=True
    ):
        scores = answer_scores(item)
        if not item.has_order:
            weights = (dataset.weights * by for by in (1.0, severity))
            sizes, totals = (
                np.bincount(given.ravel() + 1, it.repeat(given[0].size), len(scores) + 1)[1:]
                for it in weights
            )
            scores = np.argsort(np.argsort(totals / (sizes + 1e-12))).astype(float)
        for column in _by_person(np.append(scores, np.nan)[given]):
            yield column, not item.has_order
    for values in np.moveaxis(dataset.values, -1, 0):
        for column in _by_person(values):
            yield column, False


def _by_person(scores: Floats) -> list[Floats]:
    """Return (row,) scores as they are, and reduce (row, visit) ones to several such columns.

    Those are the first few visits, and each person's last, mean, lowest and highest score.
    """
    if scores.ndim == 1:
        return [scores]
    visits = pd.DataFrame(scores)
    summaries = (
        visits.ffill(axis=1).iloc[:, -1],
        visits.mean(axis=1),
        visits.min(axis=1),
        visits.max(axis=1),
    )
    columns = [*scores.T[:_MOST_VISITS], *(it.to_numpy() for it in summaries)]
    return [column for column in columns if not np.isnan(column).all()]
