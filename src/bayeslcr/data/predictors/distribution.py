"""How the predictors are distributed, from which missing ones are imputed.

Each predictor is cut into bins: its categories, or up to eight groups of its values. They are put
in order, the least often missing first, and each has a table of its bins' shares within cells of
those before it. The cells are the leaves of a small tree, which halves the rows by the score that
best predicts the bins, for as long as one does. So a row's probability is a product of shares.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.predictors.design import Variable

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

PRIOR_ROWS = 2.0  # the weight of each cell's Dirichlet prior

_MOST_BINS = 8
_MOSTLY = 0.9  # of a bin, from which one value stands for it in place of the mean
_DEPTH = 3
_SMALLEST_CELL = 25
_SIGNIFICANT = 0.05
_TREE_ROWS = 50_000
_TREE_ROWS_IF_WHOLE = 5_000  # for a predictor that only new rows can lack
_DIGITS = 6


@dataclass(frozen=True)
class Split:
    """Those in a cell whose bins' scores add up to more than the threshold move to a new cell."""

    cell: int
    scores: tuple[tuple[float, ...], ...]  # by earlier predictor and bin
    threshold: float


@dataclass(frozen=True)
class Conditional:
    """One predictor, given those before it. A category's number is its position."""

    variable: int  # its position in the design
    values: tuple[float, ...]  # that stand for the bins
    edges: tuple[float, ...]  # between them
    splits: tuple[Split, ...]
    table: tuple[tuple[float, ...], ...]  # (cell, bin) shares among those who have a value
    learned: bool  # whether the fit's rows lack it, so that the sampler draws the table

    def bins(self, numbers: Floats) -> Integers:
        """-1 where the number is missing."""
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.edges, numbers))

    def cells(self, earlier: Sequence[Integers], rows: int) -> Integers:
        """From each earlier predictor's bins."""
        return _cells(self.splits, earlier, rows)

    def blurred(self) -> "Conditional":
        """With edges midway between the bins' values, as its own lie between two people's."""
        return replace(self, edges=tuple(low / 2 + high / 2 for low, high in pairwise(self.values)))

    @property
    def size(self) -> int:
        return len(self.table) * len(self.values)


@dataclass(frozen=True)
class Distribution:
    """The predictors in their order. It is empty if a row that lacks one is left out."""

    conditionals: tuple[Conditional, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.conditionals)

    @cached_property
    def learned(self) -> tuple[Conditional, ...]:
        return tuple(conditional for conditional in self.conditionals if conditional.learned)

    @cached_property
    def shares(self) -> Floats:
        """The learned tables end to end, as the values that are present give them."""
        return np.concatenate([np.zeros(0), *(np.ravel(each.table) for each in self.learned)])

    @cached_property
    def bounds(self) -> Integers:
        """Where each cell starts among those shares, and then their number."""
        sizes = [len(each.values) for each in self.learned for _ in each.table]
        return np.cumsum([0, *sizes], dtype=np.int64)

    @property
    def prior(self) -> Floats:
        """The Dirichlet parameters of those shares, in proportion to each bin's mean share."""
        means = (np.tile(np.mean(each.table, axis=0), len(each.table)) for each in self.learned)
        return PRIOR_ROWS * np.concatenate([np.zeros(0), *means])

    @classmethod
    def of(
        cls, variables: Sequence[Variable], frame: pd.DataFrame, counts: Integers, weights: Floats
    ) -> "Distribution":
        """From the rows used, with the respondents in each and their weight."""
        columns = [as_numbers(frame[variable.name]) for variable in variables]
        gaps = [int(counts @ np.isnan(numbers)) for numbers in columns]
        found: list[Conditional] = []
        earlier: list[Integers] = []
        codings: list[Floats] = []
        for at in sorted(range(len(variables)), key=gaps.__getitem__):
            numbers, levels = columns[at], variables[at].levels
            present = np.flatnonzero(~np.isnan(numbers))
            if levels:
                values, edges = np.arange(len(levels), dtype=float), np.arange(0.5, len(levels) - 1)
            else:
                values, edges = _bins(numbers[present], counts[present], weights[present])
            bins = np.where(np.isnan(numbers), -1, np.searchsorted(edges, numbers))
            sizes = np.bincount(bins[present], weights[present], len(values))
            shares = sizes / weights[present].sum()
            coding = _coding(values, shares, bool(levels))

            most = _TREE_ROWS if gaps[at] else _TREE_ROWS_IF_WHOLE
            some = present[np.unique(np.linspace(0, len(present) - 1, most).astype(int))]
            splits = _grow(
                [each[some] for each in earlier], codings, coding[bins[some]], weights[some]
            )
            cells = _cells(splits, [each[present] for each in earlier], len(present))
            table = np.tile(PRIOR_ROWS * shares, (len(splits) + 1, 1))
            np.add.at(table, (cells, bins[present]), weights[present])
            table = np.maximum(table / table.sum(axis=1, keepdims=True), 10.0**-_DIGITS)
            found.append(
                Conditional(
                    variable=at,
                    values=tuple(values.tolist()),
                    edges=tuple(edges.tolist()),
                    splits=splits,
                    table=_plain(table),
                    learned=gaps[at] > 0,
                )
            )
            earlier.append(bins)
            codings.append(coding)
        return cls(tuple(found))

    @classmethod
    def from_json(cls, content: Any, variables: Sequence[Variable]) -> "Distribution":
        """Kernels check no bounds, so every size is checked here."""
        found: list[Conditional] = []
        for saved in content["conditionals"]:
            splits = tuple(
                Split(int(split["cell"]), _plain(split["scores"]), float(split["threshold"]))
                for split in saved["splits"]
            )
            values, edges = (tuple(map(float, saved[name])) for name in ("values", "edges"))
            table, learned = _plain(saved["table"]), bool(saved["learned"])
            levels, sizes = variables[saved["variable"]].levels, [len(e.values) for e in found]
            if (
                np.shape(table) != (len(splits) + 1, len(edges) + 1)
                or len(values) != len(edges) + 1
                or (levels and values != tuple(range(len(levels))))
                or any(list(map(len, split.scores)) != sizes for split in splits)
            ):
                raise ValueError("its predictors' distribution is not valid")
            found.append(Conditional(saved["variable"], values, edges, splits, table, learned))
        if found and sorted(each.variable for each in found) != list(range(len(variables))):
            raise ValueError("its predictors' distribution is not valid")
        return cls(tuple(found))


def as_numbers(column: pd.Series) -> Floats:
    """A predictor's values or its categories' positions, with NaN where it is missing."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return np.where(codes < 0, np.nan, codes)
    return column.to_numpy(float)


def _plain(rows: Any) -> tuple[tuple[float, ...], ...]:
    return tuple(tuple(round(float(number), _DIGITS) for number in row) for row in rows)


def _bins(numbers: Floats, counts: Integers, weights: Floats) -> tuple[Floats, Floats]:
    """Groups of about equal size, or each of a few values alone. None has very few in it."""
    distinct, places = np.unique(numbers, return_inverse=True)
    below = np.append(0.0, np.bincount(places, counts).cumsum())
    starts = [0]
    while len(starts) < _MOST_BINS:
        start, left = starts[-1], _MOST_BINS - len(starts) + 1
        even = (below[-1] - below[start]) / left if len(distinct) - start > left else 0.0
        end = int(np.searchsorted(below, below[start] + max(even, SMALLEST_GROUP)))
        if end >= len(distinct) or below[-1] - below[end] < SMALLEST_GROUP:
            break
        starts.append(end)
    values = []
    for held, heads, sizes in zip(
        np.split(distinct, starts[1:]),
        np.split(np.diff(below), starts[1:]),
        np.split(np.bincount(places, weights), starts[1:]),
        strict=True,
    ):
        is_mostly_one = sizes.max() >= _MOSTLY * sizes.sum()
        is_mostly_one &= heads[sizes.argmax()] >= SMALLEST_GROUP or len(held) == 1
        values.append(held[sizes.argmax()] if is_mostly_one else np.average(held, weights=sizes))
    firsts = np.array(starts[1:], int)
    return np.array(values), distinct[firsts - 1] / 2 + distinct[firsts] / 2


def _coding(values: Floats, shares: Floats, is_categorical: bool) -> Floats:
    """(bin, column) standardised scores, and then zeros for a missing value."""
    if is_categorical:
        columns = (np.eye(len(shares)) - shares) / np.sqrt(np.maximum(shares, 1e-9))
    else:
        centred = (values - shares @ values) / (np.ptp(values) or 1.0)
        columns = centred[:, None] / (np.sqrt(shares @ centred**2) or 1.0)
    return np.vstack([columns, np.zeros(columns.shape[1])])


def _scored(scores: Sequence[Sequence[float]], earlier: Sequence[Integers]) -> Floats:
    """A predictor that is missing, as some are while a tree is grown, has the mean score of 0."""
    parts = (np.append(own, 0.0)[bins] for own, bins in zip(scores, earlier, strict=True))
    return np.asarray(sum(parts))


def _cells(splits: Sequence[Split], earlier: Sequence[Integers], rows: int) -> Integers:
    cells = np.zeros(rows, np.int64)
    for new, split in enumerate(splits, start=1):
        members = np.flatnonzero(cells == split.cell)
        scores = _scored(split.scores, [bins[members] for bins in earlier])
        cells[members[scores > split.threshold]] = new
    return cells


def _grow(
    earlier: list[Integers], codings: list[Floats], targets: Floats, weights: Floats
) -> tuple[Split, ...]:
    """The splits that best predict the (row, column) ``targets``, level by level."""
    splits: list[Split] = []
    growing = {0: np.arange(len(weights))} if earlier else {}
    for _ in range(_DEPTH):
        parents, growing = growing, {}
        for cell, rows in parents.items():
            own = [bins[rows] for bins in earlier]
            if split := _split(cell, own, codings, targets[rows], weights[rows]):
                splits.append(split)
                moves = _scored(split.scores, own) > split.threshold
                growing |= {cell: rows[~moves], len(splits): rows[moves]}
    return tuple(splits)


def _split(
    cell: int, earlier: list[Integers], codings: list[Floats], targets: Floats, weights: Floats
) -> Split | None:
    """At the median of the first canonical score, if the regression is more than chance."""
    total = weights.sum()
    if total < 2 * _SMALLEST_CELL:
        return None
    features = np.hstack([coding[bins] for coding, bins in zip(codings, earlier, strict=True)])
    x, y = (
        (block - weights @ block / total) * np.sqrt(weights)[:, None]
        for block in (features, targets)
    )
    (x_root, x_rank), (y_root, y_rank) = _whitening(x), _whitening(y)
    if not x_rank * y_rank:
        return None
    directions, correlations, _ = np.linalg.svd(x_root.T @ (x.T @ y) @ y_root)
    if chdtrc(x_rank * y_rank, total * np.sum(correlations**2)) > _SIGNIFICANT:
        return None
    slopes = x_root @ directions[:, 0] * np.sqrt(total)
    slopes *= np.sign(slopes[np.abs(slopes).round(_DIGITS).argmax()])
    parts = np.split(slopes, np.cumsum([coding.shape[1] for coding in codings])[:-1])
    scores = _plain(coding[:-1] @ part for coding, part in zip(codings, parts, strict=True))

    distinct, places = np.unique(_scored(scores, earlier).round(_DIGITS), return_inverse=True)
    below = np.bincount(places, weights).cumsum()
    middle = int(np.abs(below - total / 2).argmin())
    if min(below[middle], total - below[middle]) < _SMALLEST_CELL:
        return None
    return Split(cell, scores, float(distinct[middle : middle + 2].mean()))


def _whitening(block: Floats) -> tuple[Floats, int]:
    """The matrix that makes the columns orthonormal, and their rank."""
    variances, directions = np.linalg.eigh(block.T @ block)
    kept = variances > 1e-8 * len(block)
    return directions[:, kept] / np.sqrt(variances[kept]), int(kept.sum())
