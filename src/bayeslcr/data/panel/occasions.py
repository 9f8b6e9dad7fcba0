"""The respondents behind a table's rows: one to a row, or one to a row for each occasion."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data import rows
from bayeslcr.data.columns.numbers import value_codes
from bayeslcr.data.columns.variables import Values
from bayeslcr.data.growth import Growth
from bayeslcr.data.limits import MAX_VISIT_CELLS, MAX_VISITS, check_limit
from bayeslcr.data.options.codes import Declared, spelled
from bayeslcr.data.options.doubts import Doubt, Doubts, stop_at
from bayeslcr.data.options.request import Remedy, Request
from bayeslcr.data.panel.file_rows import FileRows
from bayeslcr.data.panel.time_column import Times, read_times
from bayeslcr.data.panel.wave_column import read_waves
from bayeslcr.data.population.reading import DISTINCT
from bayeslcr.data.respondents.condition import written
from bayeslcr.data.respondents.people import People, cell_codes
from bayeslcr.data.sources.table import TEXT, Column, Mask, Positions
from bayeslcr.data.survey import Survey
from bayeslcr.data.text import counted, quoted
from bayeslcr.errors import InputError

Matrices = tuple[NDArray[np.int8], NDArray[np.float64]]


@dataclass(frozen=True, eq=False)
class CrossSection:
    """A study of one time, in which each of the ``occasions`` is a respondent."""

    occasions: Survey

    @property
    def survey(self) -> Survey:
        """The table with a row for each respondent."""
        return self.occasions

    @property
    def first_numbers(self) -> Positions:
        """The number, from 1, of each respondent's first row in the file."""
        return self.occasions.whole.row_numbers

    def have(self, occasions: Mask) -> Mask:
        """Flag the respondents who have any of these occasions."""
        return occasions

    def occasions_of(self, respondents: Mask) -> Mask:
        """Flag the occasions of these respondents."""
        return respondents

    def item_matrices(self, items: Collection[Values], used: Mask) -> Matrices:
        """Return the answers and the measured values of the respondents used."""
        return rows.item_matrices(items, used)

    def check_fixed(self, names: Collection[str], role: str, doubts: Doubts) -> None:
        """Add a doubt for each of these columns that has two values for one respondent."""


@dataclass(frozen=True, eq=False)
class Panel(CrossSection):
    """A study in which a respondent has an occasion at each wave that they came to.

    Attributes
    ----------
    column, waves
        The name of the column of waves, and the waves in order.
    wave_of_row : (rows,)
        The position in ``waves``, or -1 if the row is left out or is of no wave.
    answered : (rows,)
        Whether the row has any answer.
    changing
        The columns that are known to change over time, even if they don't in this table.
    """

    people: People
    column: str
    waves: tuple[str, ...]
    wave_of_row: Positions
    answered: Mask
    changing: Collection[str] = ()

    @cached_property
    def grid(self) -> Positions:
        """The row of each (person, wave), or -1 if there is none."""
        grid = np.full((self.people.count, len(self.waves)), -1)
        placed = np.flatnonzero(self.wave_of_row >= 0)
        grid[self.people.of_row[placed], self.wave_of_row[placed]] = placed
        return grid

    @cached_property
    def survey(self) -> Survey:
        """The table with a row for each person.

        A fixed column has the value from whichever row gives it, and a changing one has its value
        at the first wave.
        """
        long = self.occasions
        firsts = self.people.first_rows(long.chosen, long.sampled, self.people.of_row >= 0)
        counts = long.counts[firsts]

        def load(at: int) -> Column:
            given = self._codes(at) >= 0
            sources = self.grid[:, 0] if self._changes(at) else self.people.first_rows(given)
            column = long.table.load(at).at(np.where(sources < 0, firsts, sources))
            weights = None if (counts == 1).all() else counts
            return replace(column.blanked(sources < 0), weights=weights)

        return replace(
            long,
            table=replace(long.table.at(firsts), load=load),
            whole=long.whole.at(firsts),
            left_out={reason: applies[firsts] for reason, applies in long.left_out.items()},
            counts=counts,
            weights=long.weights[firsts],
            people=None,
        )

    @property
    def file_rows(self) -> FileRows:
        if self.occasions.whole.file_rows is not None:
            return FileRows(np.arange(self.people.count))
        return FileRows(self.people.of_row, self.wave_of_row)

    @property
    def first_numbers(self) -> Positions:
        return self.file_rows.first_numbers

    def have(self, occasions: Mask) -> Mask:
        return self.people.have(occasions)

    def occasions_of(self, respondents: Mask) -> Mask:
        return respondents[self.people.of_row] & (self.wave_of_row >= 0)

    def item_matrices(self, items: Collection[Values], used: Mask) -> Matrices:
        grid = self.grid[used]
        by_wave = [rows.taken(found, grid.ravel()) for found in items]
        answers, values = rows.item_matrices(by_wave, np.ones(grid.size, bool))
        return (
            answers.reshape(*grid.shape, answers.shape[1]),
            values.reshape(*grid.shape, values.shape[1]),
        )

    def check_fixed(self, names: Collection[str], role: str, doubts: Doubts) -> None:
        table = self.occasions.table
        for name in names:
            with doubts.gathering():
                codes = self._codes(table.names.position(name))
                self.people.check_fixed(table.column(name), codes, role)

    def changes(self, name: str) -> bool:
        """Whether a column has two values for any person, or is known to change."""
        return self._changes(self.occasions.table.names.position(name))

    def read_from(self, name: str) -> Survey:
        """Return the table that has all of a column's values: the occasions, or the people."""
        return self.occasions if self.changes(name) else self.survey

    @cached_property
    def has_left(self) -> Mask:
        """Whether each (person, wave) comes after the person's last answers."""
        attended = (self.grid >= 0) & self.answered[self.grid]
        return attended[:, ::-1].cumsum(axis=1)[:, ::-1] == 0

    def interval_rows(self, name: str) -> Positions:
        """Return the row in `read_from` with the value at the end of each (person, interval).

        It is flattened, with the intervals varying fastest, and is -1 where there is no such row.
        Once a person `has_left`, their last value is carried forward. That can't change their
        likelihood, and serves only to project their class.
        """
        names, ends = self.occasions.table.names, self.grid[:, 1:]
        if not self.changes(name):
            return np.repeat(np.arange(len(ends)), ends.shape[1])
        if names.position(name) == names.position(self.column):  # It is known at a missed wave.
            return np.where(ends < 0, ends.max(axis=0), ends).ravel()
        has_value = (self.grid >= 0) & (self._codes(names.position(name))[self.grid] >= 0)
        latest = np.maximum.accumulate(has_value * np.arange(len(self.waves)), axis=1)
        carried = np.take_along_axis(self.grid, latest, axis=1)
        return np.where(self.has_left, carried, self.grid)[:, 1:].ravel()

    def _changes(self, at: int) -> bool:
        known = map(self.occasions.table.names.position, (self.column, *self.changing))
        return at in known or self.people.change(self._codes(at)) is not None

    def _codes(self, at: int) -> Positions:
        column = self.occasions.table.load(at)
        declared = Declared() if column.is_tick else self.occasions.declarations.of(at)
        return cell_codes(column, declared)


@dataclass(frozen=True, eq=False, kw_only=True)
class Cohort(Panel):
    """A study of trajectories. A person's n-th wave is the n-th visit at which they answered.

    ``column`` is that of the times. A person has one class, which all their rows share.
    """

    times: Times  # of the rows

    @property
    def file_rows(self) -> FileRows:
        if self.occasions.whole.file_rows is not None:
            return FileRows(np.arange(self.people.count), np.zeros(self.people.count, np.intp))
        return FileRows(self.people.of_row, np.where(self.occasions.chosen, 0, -1))

    def visit_times(self, used: Mask, answered: Mask) -> NDArray[np.float64]:
        """Return the (person used, visit) times, with NaN where there is no ``answered`` visit."""
        return np.where(answered, self.times.values[self.grid[used]], np.nan)


def respondents_of(
    survey: Survey,
    request: Request,
    items: Collection[str],
    changing: Collection[str] = (),
    fitted: Growth | None = None,
) -> CrossSection:
    """Place each row with its person and its wave or visit, if the request names waves or times.

    For new rows, ``changing`` and ``fitted`` come from the fit.
    """
    people = survey.people
    if people is None:
        return CrossSection(survey)
    answered = np.zeros(survey.table.rows, bool)
    for name in items:
        answered |= cell_codes(*survey.column(name)) >= 0
    column, declared = survey.column(str(request.wave or request.time))
    if request.wave:
        waves, wave_of_row = read_waves(column, declared, answered)
        doubts = _blank_doubts(column, "wave", answered & (wave_of_row < 0))
    else:
        times = read_times(column.blanked(~answered), declared, fitted or Growth())
        wave_of_row = pd.factorize(times.values)[0]
        doubts = _blank_doubts(column, "time", answered & (wave_of_row < 0))
    if people.ids is not None:
        doubts += _blank_doubts(people.ids, "id", answered & (people.of_row < 0))
    stop_at(doubts)
    wave_of_row = np.where(survey.chosen & (people.of_row >= 0), wave_of_row, -1)
    if people.ids is not None and request.wave:
        _check_one_row_each(people.ids, column, wave_of_row, "wave", "")
    elif people.ids is not None and DISTINCT not in declared.real and not fitted:
        ties = f" If they are different visits, give {spelled('real', column.name, [DISTINCT])}."
        _check_one_row_each(people.ids, column, wave_of_row, "time", ties)
    if people.ids is not None and survey.whole.file_rows is None:
        is_column = people.ids.name in survey.table.names
        real = survey.column(people.ids.name)[1].real if is_column else ()
        if DISTINCT not in real:
            _check_ids_spelled_alike(people.ids.take(wave_of_row >= 0))
    if request.wave:
        return Panel(survey, people, column.name, tuple(waves), wave_of_row, answered, changing)
    visit_of_row = _visit_numbers(people, times.values, wave_of_row >= 0, len(items))
    visits = tuple(map(str, range(1, max(visit_of_row.max(), 0) + 2)))
    return Cohort(
        survey, people, column.name, visits, visit_of_row, answered, changing, times=times
    )


def _visit_numbers(
    people: People, times: NDArray[np.float64], placed: Mask, items: int
) -> Positions:
    """Number each person's ``placed`` rows from 0 in order of time, and give the others -1."""
    order = np.flatnonzero(placed)[np.lexsort((times[placed], people.of_row[placed]))]
    whose, numbers = people.of_row[order], np.full(len(placed), -1)
    numbers[order] = np.arange(len(order)) - np.searchsorted(whose, whose)
    most, remedy = numbers.max() + 1, "Average each person's values over longer periods."
    check_limit(most, MAX_VISITS, "visits of one person", f"Check id= (--id). {remedy}")
    cells = "cells of people by items by the most visits that anyone has"
    check_limit(people.count * most * items, MAX_VISIT_CELLS, cells, remedy)
    return numbers


def _blank_doubts(column: Column, what: str, lacking: Mask) -> list[Doubt]:
    if not lacking.any():
        return []
    finding = (
        f"The column {quoted(column.name)} gives no {what} for "
        f"{counted(int(lacking.sum()), 'row')} with answers, first for row "
        f"{column.number(int(lacking.argmax())):,}. Fill them in, or leave them out."
    )
    return [
        Doubt(finding, Remedy("where", written(column.name, "!=", ""), meaning="Leave them out"))
    ]


def _check_ids_spelled_alike(ids: Column) -> None:
    """Refuse ids such as 7 and 007, or a1 and A1, which would split one person in two."""
    if ids.values.dtype != TEXT:
        return
    texts = pd.Series(ids.values, dtype=object).str.strip().drop_duplicates()
    plain = texts.str.casefold().str.replace(r"^0+|\.0$", "", regex=True)
    if (repeated := plain.duplicated()).any():
        first, second = texts[plain == plain[repeated].iloc[0]].iloc[:2]
        raise InputError(
            f"The column {quoted(ids.name)} has both {quoted(first)} and {quoted(second)}. If they "
            "are one person, write them alike. If all such ids are different people, give "
            f"{spelled('real', ids.name, [DISTINCT])}."
        )


def _check_one_row_each(
    ids: Column, waves: Column, wave_of_row: Positions, noun: str, remedy: str
) -> None:
    """Refuse a person's second row at one wave or time, which is the ``noun``."""
    cells = pd.DataFrame({"id": value_codes(ids), "wave": wave_of_row})
    cells = cells[(cells >= 0).all(axis=1)]
    if not (repeated := cells.duplicated()).any():
        return
    first, second = cells.index[(cells == cells[repeated].iloc[0]).all(axis=1)][:2]
    raise InputError(
        f"The id {quoted(ids.shown(first))} has the {noun} {quoted(waves.shown(first))} in both "
        f"row {ids.number(first):,} and row {ids.number(second):,}, and "
        f"{counted(cells['id'][repeated].nunique(), 'id')} in all repeat a {noun}. A person can "
        f"have only one row for each {noun}. Delete the repeats or leave them out with where= "
        "(--where). If ids start afresh in each site or family, combine those columns into one "
        f"id.{remedy}"
    )
