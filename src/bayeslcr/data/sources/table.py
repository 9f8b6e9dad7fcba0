"""A table as read from any source, with each column held as values and an index into them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data.options.names import Names
from bayeslcr.data.text import counted, key, quoted, tidy

Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]

TEXT = np.dtype(object)
_DECIMAL = re.compile(r"\s*-?\d+([.,])(\d{1,2}|\d{4,})\s*")


def has_grouping_points(rows: Iterable[Iterable[object]], semicolons: bool = False) -> bool:
    """Whether a file's first rows have decimal commas or `semicolons`, and no decimal point."""
    cells = (cell for row in rows for cell in row if isinstance(cell, str))
    marks = {found[1] for cell in cells if (found := _DECIMAL.fullmatch(cell))}
    return "." not in marks and (semicolons or "," in marks)


@dataclass(frozen=True, eq=False)
class Column:
    """One column. Work is done on `values`, which for an answer are few however many the rows.

    Attributes
    ----------
    values
        Text, or float64 with NaN for a blank. A value may appear more than once.
    index
        Each row's position in `values`.
    label
        The question's text, if the source has it.
    value_labels
        The words for each code, by the code's key.
    missing
        Codes that the source declares missing.
    categories, ordered
        A categorical column's categories, and whether they were declared as a scale.
    decimal_comma
        Whether the source is of a kind in which 1,234 is a little over one.
    grouping_point
        Whether the rest of the source suggests that 1.234 is over a thousand.
    decimal
        The decimal mark, where the user or the type of the cells has settled it.
    nominal
        Whether the source says that its codes are only names.
    is_tick
        Whether it was made from a tick box or a list, and so holds only No and Yes.
    weights
        How many respondents each row stands for, if not one.
    row_numbers
        The number to give for each row, where the rows are not the file's.
    original
        A frame's own column, for ids.
    """

    name: str
    values: np.ndarray
    index: NDArray[np.integer]
    label: str = ""
    value_labels: Mapping[str, str] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    categories: tuple[str, ...] | None = None
    ordered: bool = False
    decimal_comma: bool = False
    grouping_point: bool = False
    decimal: str | None = None
    nominal: bool = False
    is_tick: bool = False
    weights: NDArray[np.int64] | None = None
    row_numbers: NDArray[np.intp] | None = None
    original: pd.Series | None = None

    def take(self, rows: Mask) -> "Column":
        """The column with only these rows, and only the values that they hold."""
        index = self.index[rows]
        present = np.bincount(index, minlength=len(self.values)) > 0
        renumbered = (np.cumsum(present) - 1).astype(index.dtype)
        original = None if self.original is None else self.original[rows]
        weights = None if self.weights is None else self.weights[rows]
        values, index = self.values[present], renumbered[index]
        return replace(self, values=values, index=index, weights=weights, original=original)

    def at(self, rows: Positions) -> "Column":
        """The column with these rows in this order. They keep their numbers, and may repeat."""
        gathered = replace(
            self,
            index=self.index[rows],
            weights=None if self.weights is None else self.weights[rows],
            row_numbers=rows + 1 if self.row_numbers is None else self.row_numbers[rows],
            original=None if self.original is None else self.original.iloc[rows],
        )
        return gathered.take(np.ones(len(rows), bool))

    def number(self, row: int) -> int:
        """The number in the file, from 1, of a row that is counted here from 0."""
        return row + 1 if self.row_numbers is None else int(self.row_numbers[row])

    def blanked(self, rows: Mask) -> "Column":
        """The column with nothing in these rows, so that the others keep their numbers.

        If there are any such rows, theirs is the last of `values`.
        """
        if not rows.any():
            return self
        kept = self.take(~rows)
        blank = np.array(["" if self.values.dtype == TEXT else np.nan], self.values.dtype)
        index = np.full(len(rows), len(kept.values), np.int32)
        index[~rows] = kept.index
        return replace(self, values=np.append(kept.values, blank), index=index)

    @cached_property
    def tally(self) -> NDArray[np.intp]:
        """How many respondents hold each of `values`."""
        return np.bincount(self.index, self.weights, len(self.values)).astype(np.intp)

    def keys(self, which: Mask | slice = slice(None)) -> np.ndarray:
        """Give the key of each of these `values`, and a blank in place of the others."""
        keys = np.full(len(self.values), "", TEXT)
        keys[which] = [key(value) for value in self.values[which].tolist()]
        return keys

    def label_key(self, code: str) -> str:
        """Give the key of a code's value label, or the code if it has none."""
        return key(self.value_labels.get(code, code))

    def among(self, keys: Collection[str], which: Mask | slice = slice(None)) -> Mask:
        """Mark those of these `values` that have one of the keys."""
        return pd.Index(self.keys(which)).isin(keys)

    def rows_with(self, keys: Collection[str]) -> Mask:
        """Mark the rows whose cell has one of the keys."""
        return self.among(keys)[self.index]

    def frequencies(self, which: Mask | slice = slice(None)) -> Counter[str]:
        """Count the respondents who gave each of these values, by its key."""
        counts: Counter[str] = Counter()
        for value, count in zip(self.values[which], self.tally[which].tolist(), strict=True):
            counts[key(value)] += count
        return counts

    def counted(self, count: int) -> str:
        """A count from `tally`, with its noun."""
        return counted(count, "row" if self.weights is None else "respondent")

    def first_row(self, which: Mask) -> tuple[int, object]:
        """The number, from 1, and the cell of the first row that holds one of these values."""
        row = int(np.argmax(which[self.index]))
        return self.number(row), self.values[self.index[row]]

    def first_cell(self, which: Mask) -> str:
        """Say where one of these values first appears, as the start of a message."""
        row, cell = self.first_row(which)
        return f"The column {quoted(self.name)} has {quoted(cell)} in row {row:,}"

    def shown(self, row: int) -> str:
        """The cell in a row, counted from 0, with its value label if it has one."""
        cell = self.values[self.index[row]]
        label = self.value_labels.get(key(cell))
        return tidy(cell) if label is None else f"{label} ({tidy(cell)})"

    def empty(self) -> Mask:
        """For each row, whether the cell holds nothing at all."""
        if self.values.dtype == TEXT:
            return np.array([not text.strip() for text in self.values], bool)[self.index]
        return np.isnan(self.values)[self.index]


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of equal length, each built when it is asked for.

    Attributes
    ----------
    index
        A pandas frame's own index.
    is_grid
        Whether the source is laid out by hand, as text files and sheets are.
    sheet, sheets
        In a workbook of several, the one that was read, and all that could have been.
    file_rows
        If the table was reshaped, the position in the file of each of its rows.
    """

    names: Names
    rows: int
    load: Callable[[int], Column]
    index: pd.Index | None = None
    is_grid: bool = False
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    file_rows: Positions | None = None

    @property
    def row_numbers(self) -> Positions:
        """Each row's number in the file, from 1."""
        return 1 + (np.arange(self.rows) if self.file_rows is None else self.file_rows)

    def column(self, name: str) -> Column:
        """The column with this name, called as the user typed it."""
        return replace(self.load(self.names.position(name)), name=name)

    def take(self, rows: Mask) -> "Table":
        """The table with only these rows."""
        if rows.all():
            return self
        return replace(
            self,
            rows=int(rows.sum()),
            load=lambda position: self.load(position).take(rows),
            index=None if self.index is None else self.index[rows],
        )

    def at(self, rows: Positions) -> "Table":
        """The table with these rows in this order. They keep their numbers, and may repeat."""
        return replace(
            self,
            rows=len(rows),
            load=lambda position: self.load(position).at(rows),
            index=None if self.index is None else self.index[rows],
            is_grid=False,
            file_rows=self.row_numbers[rows] - 1,
        )

    def blanked(self, rows: Mask) -> "Table":
        """The table with nothing in these rows."""
        return self.changed(lambda _, column: column.blanked(rows))

    def changed(self, change: Callable[[int, Column], Column]) -> "Table":
        """The table with a change made to each column, given its position, as it is loaded."""
        return replace(self, load=lambda position: change(position, self.load(position)))
