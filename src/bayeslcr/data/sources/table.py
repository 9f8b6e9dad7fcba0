"""A table as read from any source, with each column held as values and an index into them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data.names import Names
from bayeslcr.data.text import key, tidy

TEXT = np.dtype(object)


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
    original: pd.Series | None = None

    def take(self, rows: NDArray[np.bool_]) -> "Column":
        """The column with only these rows, and only the values that they hold."""
        index = self.index[rows]
        present = np.bincount(index, minlength=len(self.values)) > 0
        renumbered = (np.cumsum(present) - 1).astype(index.dtype)
        original = None if self.original is None else self.original[rows]
        return replace(
            self, values=self.values[present], index=renumbered[index], original=original
        )

    def tally(self) -> NDArray[np.intp]:
        """How many rows hold each of `values`."""
        return np.bincount(self.index, minlength=len(self.values))

    def first_row(self, which: NDArray[np.bool_]) -> tuple[int, object]:
        """The number, from 1, and the cell of the first row that holds one of these values."""
        row = int(np.argmax(which[self.index]))
        return row + 1, self.values[self.index[row]]

    def shown(self, row: int) -> str:
        """The cell in a row, counted from 0, with its value label if it has one."""
        cell = self.values[self.index[row]]
        label = self.value_labels.get(key(cell))
        return tidy(cell) if label is None else f"{label} ({tidy(cell)})"

    def empty(self) -> NDArray[np.bool_]:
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
    """

    names: Names
    rows: int
    load: Callable[[int], Column]
    index: pd.Index | None = None
    is_grid: bool = False
    sheet: str | None = None

    def column(self, name: str) -> Column:
        """The column with this name, called as the user typed it."""
        return replace(self.load(self.names.position(name)), name=name)

    def take(self, rows: NDArray[np.bool_]) -> "Table":
        """The table with only these rows."""
        if rows.all():
            return self
        return replace(
            self,
            rows=int(rows.sum()),
            load=lambda position: self.load(position).take(rows),
            index=None if self.index is None else self.index[rows],
        )
