"""Recognise a code for no answer that adjoins a scale, as 6 does 1 to 5, from the other items.

Whoever gives a true end answer is at least as extreme on the other items as someone who gives the
answer next to it. Those who gave no answer are not. So each item gets a rest score: the mean of the
other items' standard scores, weighted by their correlations with it, and standardised. The
statistic is the mean rest score at the end, less that at its neighbour.

It is pooled over the items that have the same end, with every item's end left out of the rest
scores, as one respondent often refuses many. It is also tested for each item, with them kept in.

Unordered answers can fail that test too. So it counts only if the items' other answers run along
their rest scores, or if on several items the few who gave the end are much like everyone.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.columns.levels import Categories, Level
from bayeslcr.data.columns.tally import Floats
from bayeslcr.data.columns.vetting import if_real
from bayeslcr.data.options.doubts import Doubt
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.text import counted, listed, quoted

_MOST_ROWS, _MOST_ITEMS = 20_000, 200
_MOST_SHARE = 0.25  # who give an end, for it to be tested
_LOWEST_TRUE_END = -0.15  # in sds of the rest score, among real surveys
# Standard errors: for one item, for several, and for one that has an answer more than the rest.
_CLEAR, _CLEAR_WHEN_POOLED, _CLEAR_IF_EXTRA = 3.5, 3.0, 1.5
_LEAST_RISES = 4  # clear ones between the other answers, for the items to count as scales
_RARE = 0.08
_ORDINARY = 0.2  # the root mean square rest score of those who are much like everyone


class _End(NamedTuple):
    """One item's end answer. Its rest score is signed to rise towards that end."""

    name: str
    level: Level
    share: float
    gap: float  # the mean rest score there, less that at its neighbour
    variance: float  # of the gap
    squared_mean: float  # of the rest score there, less its sampling variance
    rises: int  # steps at which the rest score clearly rises, after the first
    falls: int  # steps before the last at which it clearly falls
    is_peaked: bool  # whether it has three answers, and the rest score is highest at the second


def end_doubts(
    items: Mapping[str, Categories], open_to_doubt: set[str], counts: NDArray[np.int64]
) -> list[Doubt]:
    """Doubts about the ends of items with consecutive codes. Rows that are left out count 0."""
    scales = {
        name: found
        for name, found in items.items()
        if len(found.levels) > 1 and np.all(np.diff([level.number for level in found.levels]) == 1)
    }
    doubts = []
    for first in range(0, len(scales), _MOST_ITEMS):
        some = dict(list(scales.items())[first : first + _MOST_ITEMS])
        # A code at one end blurs the test of the other, which waits until that one is settled.
        by_end = {
            upwards: _pooled_suspects(_ends(some, counts, upwards, True), open_to_doubt)
            or _single_suspects(_ends(some, counts, upwards, False), open_to_doubt)
            for upwards in (True, False)
        }
        upwards = min(by_end, key=lambda end: sum(e.gap / e.variance**0.5 for e in by_end[end]))
        doubts += [_doubt(end, upwards) for end in by_end[upwards]]
    return doubts


def _are_scales(ends: list[_End]) -> bool:
    rises, falls = sum(end.rises for end in ends), sum(end.falls + end.is_peaked for end in ends)
    return rises >= max(_LEAST_RISES, 10 * falls)


def _testable(ends: list[_End], open_to_doubt: set[str]) -> list[_End]:
    return [e for e in ends if e.name in open_to_doubt and e.share < _MOST_SHARE and not e.falls]


def _pooled_suspects(ends: list[_End], open_to_doubt: set[str]) -> list[_End]:
    """The ends that fall short together with two or more others that have their code."""
    suspects: list[_End] = []
    for code in dict.fromkeys(end.level.code for end in ends):
        alike = [end for end in _testable(ends, open_to_doubt) if end.level.code == code]
        if len(alike) < 3:
            continue
        gaps, variances, squares, givers, shares = np.transpose(
            [(e.gap, e.variance, e.squared_mean, e.level.rows, e.share) for e in alike]
        )
        pooled = np.sum((gaps - _LOWEST_TRUE_END) / variances) / np.sqrt(np.sum(1 / variances))
        is_ordinary = np.average(squares, weights=givers) < _ORDINARY**2 and max(shares) < _RARE
        if pooled < -_CLEAR_WHEN_POOLED and (is_ordinary or _are_scales(ends)):
            suspects += compress(alike, gaps < 2 * np.sqrt(variances))
    return suspects


def _single_suspects(ends: list[_End], open_to_doubt: set[str]) -> list[_End]:
    """The ends that fall short by themselves. One past most other items' end needs less."""
    codes, suspects = Counter(float(end.level.code) for end in ends), []
    falling = sum(end.gap < -2 * end.variance**0.5 for end in ends)
    if not _are_scales(ends) or falling > max(2, len(ends) / 4):
        return []
    for end in _testable(ends, open_to_doubt):
        code, shortfall = float(end.level.code), (_LOWEST_TRUE_END - end.gap) / end.variance**0.5
        is_extra = 4 * codes[code] <= codes[code - 1] + codes[code + 1]
        limit = _CLEAR_IF_EXTRA if is_extra else _CLEAR if end.rises else np.inf
        if shortfall > limit and end.level.rows >= SMALLEST_GROUP:
            suspects.append(end)
    return suspects


def _ends(
    items: Mapping[str, Categories], counts: NDArray[np.int64], upwards: bool, leaves_out: bool
) -> list[_End]:
    """The highest or the lowest answer of each item that has three or more.

    It is left out of the correlations and, if this ``leaves_out`` the ends, of the rest scores.
    """
    rows = np.flatnonzero(counts)[:: -(-np.count_nonzero(counts) // _MOST_ROWS)]
    weights = counts[rows].astype(float)
    last = np.array([len(found.levels) - 1 for found in items.values()], np.int16)
    given = np.array([found.index[rows] for found in items.values()], np.int16).T  # by column
    steps = np.where(given < 0, -1, given if upwards else last - given)
    is_inner = (steps >= 0) & ((steps < last) | (last == 1))
    scores = _standardised(steps, is_inner, weights)
    correlations = (scores.T * weights) @ scores / weights.sum()
    np.fill_diagonal(correlations, 0.0)
    known = is_inner if leaves_out else steps >= 0
    others = scores if leaves_out else _standardised(steps, known, weights)
    totals = (np.abs(correlations) @ known.T).T
    has_others = totals > 0
    # A row's contribution to the correlations is taken out, or noise would rise along every scale.
    products = scores * others
    products -= products.sum(axis=1, keepdims=True)
    products *= scores / weights.sum()
    rests = (correlations @ others.T).T
    rests += products
    rests /= np.maximum(totals, 1e-9, out=totals)
    rests = _standardised(rests, has_others, weights)

    ends = []
    for at, (name, found) in enumerate(items.items()):
        bins = np.where(has_others[:, at], steps[:, at], -1).astype(np.intp) + 1
        sizes, sums, squares = (
            np.bincount(bins, values, last[at] + 2)[1:]
            for values in (weights, weights * rests[:, at], weights * rests[:, at] ** 2)
        )
        if last[at] < 2 or not sizes[-1] or not sizes[-2]:
            continue
        sizes, sums, squares = (array[sizes > 0] for array in (sizes, sums, squares))
        means = sums / sizes
        variances = np.maximum(squares / sizes - means**2, 1.0) / sizes
        gaps, errors = np.diff(means), np.sqrt(variances[1:] + variances[:-1])
        ratios, level = gaps / errors, found.levels[-1 if upwards else 0]
        # The rest score is made to rise along some step, so one rise shows nothing.
        rises, falls = max((ratios > 2).sum() - 1, 0), (ratios[:-1] < -2).sum()
        is_peaked = len(ratios) == 2 and ratios[1] < -2
        share, squared = sizes[-1] / sizes.sum(), means[-1] ** 2 - variances[-1]
        gap, variance = gaps[-1], errors[-1] ** 2
        ends.append(_End(name, level, share, gap, variance, squared, rises, falls, is_peaked))
    return ends


def _standardised(values: NDArray[np.number], known: NDArray[np.bool_], weights: Floats) -> Floats:
    """(row, item) standard scores among the ``known`` values, and 0 for the others."""
    totals = np.maximum(np.einsum("r,ri->i", weights, known), 1.0)
    scores = np.multiply(values, known, dtype=float)
    scores -= weights @ scores / totals
    scores *= known
    scores /= np.maximum(np.sqrt(np.einsum("r,ri,ri->i", weights, scores, scores) / totals), 1e-9)
    return scores


def _doubt(end: _End, upwards: bool) -> Doubt:
    name, codes = end.name, (end.level.code,)
    finding = (
        f"The column {quoted(name)} has {listed(codes)} in {counted(end.level.rows, 'row')}, at "
        f"the {'top' if upwards else 'bottom'} of its scale. But on the other items, those who "
        "gave it are less extreme than those who gave the answer next to it."
    )
    others = (Remedy("real", name, codes),)
    return Doubt(finding, Remedy("missing", name, codes), if_real(name, codes), others)
