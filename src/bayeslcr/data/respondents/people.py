"""Group the rows of a long table by person, and find what is fixed within each."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslcr.data.columns.numbers import read_numbers, value_codes
from bayeslcr.data.options.codes import Declared
from bayeslcr.data.rows import is_index_name
from bayeslcr.data.sources.frames import column_of
from bayeslcr.data.sources.table import Column, Mask, Positions, Table
from bayeslcr.data.text import quoted
from bayeslcr.errors import InputError


def cell_codes(column: Column, declared: Declared) -> Positions:
    """Return a (row,) code that is the same for spellings of one value, or -1 if it is missing."""
    parsed = read_numbers(column, declared.missing, declared.real)
    numbers = pd.factorize(parsed.numbers)[0]
    words = len(numbers) + pd.factorize(column.keys(parsed.words))[0]
    return np.where(parsed.words, words, numbers)[column.index]


def id_column(table: Table, id: str) -> Column:
    """Return the column of ids, which may be a pandas frame's index."""
    if table.index is not None and is_index_name(table, id):
        return replace(column_of(id, table.index.to_series()), row_numbers=table.row_numbers)
    return table.column(id)


@dataclass(frozen=True, eq=False)
class People:
    """Who each row of a long table belongs to. It knows nothing of waves or times.

    Attributes
    ----------
    of_row : (rows,)
        The person, numbered from 0 in order of appearance, or -1 where the id is blank.
    ids
        The column of ids. A wide file needs none, as each of its rows is a person.
    """

    of_row: Positions
    ids: Column | None

    @classmethod
    def of(cls, table: Table, id: str | None) -> "People":
        ids = id_column(table, id) if id else None
        if table.file_rows is not None:
            return cls(table.file_rows, ids)
        if ids is None:
            raise InputError(
                "A file with a row for each wave or visit needs a column that says whose each row "
                "is. Give it in id= (--id)."
            )
        codes = value_codes(ids)
        codes[codes >= 0] = pd.factorize(codes[codes >= 0])[0]
        return cls(codes, ids)

    @cached_property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    def first_rows(self, *preferences: Mask) -> Positions:
        """Return each person's first row in the first of the masks that has one, or else -1."""
        found = np.full(self.count, -1)
        for among in reversed(preferences):
            people = pd.Series(self.of_row)[among & (self.of_row >= 0)].drop_duplicates()
            found[people] = people.index
        return found

    def have(self, rows: Mask) -> Mask:
        """Flag the people who have any of these rows."""
        return np.bincount(self.of_row[rows] + 1, minlength=self.count + 1)[1:] > 0

    def change(self, codes: Positions) -> tuple[int, int] | None:
        """Find two rows of one person that have different `cell_codes`, neither of them missing."""
        given = (codes >= 0) & (self.of_row >= 0)
        firsts = np.append(self.first_rows(given), -1)[self.of_row]
        differs = given & (codes != codes[firsts])
        return (int(firsts[differs.argmax()]), int(differs.argmax())) if differs.any() else None

    def check_fixed(self, column: Column, codes: Positions, role: str) -> None:
        """Refuse a column, given with its `cell_codes`, that has two values for one person."""
        if not (rows := self.change(codes)):
            return
        first, second = (
            f"{quoted(column.shown(row))} in row {column.number(row):,}" for row in rows
        )
        whose = f"the id {quoted(self.ids.shown(rows[0]))}" if self.ids else "one person"
        raise InputError(
            f"The column {quoted(column.name)} has {first} and {second}, both for {whose}. As "
            f"{role} it must have one value for each person. Make it the same in all their rows, "
            "or give it in only one. If one of those means no value, declare it in missing= "
            "(--missing)."
        )

    def carried(self, column: Column, *preferences: Mask) -> Column:
        """Return the column with each person's cell of `first_rows` in all their rows."""
        sources = np.append(self.first_rows(*preferences), -1)[self.of_row]
        return column.at(np.where(sources < 0, np.arange(len(sources)), sources))
