"""Stop at rows that are no respondents: sums, means, notes and further headers."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from bayeslcr.data.columns.numbers import read_numbers
from bayeslcr.data.columns.ordering import is_step
from bayeslcr.data.columns.suspects import CUSTOMARY
from bayeslcr.data.columns.tally import Tally
from bayeslcr.data.columns.wording import is_aside, is_mark
from bayeslcr.data.limits import MOST_SPELLINGS
from bayeslcr.data.options.codes import Declarations, Declared
from bayeslcr.data.options.doubts import Doubt, Doubtful, stop_at
from bayeslcr.data.options.names import is_named
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.respondents.condition import written
from bayeslcr.data.sources.table import TEXT, Column, Mask, Table
from bayeslcr.data.text import fold, key, listed, tidy

_TOTAL = re.compile(
    r"((grand |sub-?)?totals?|sum|mean|median|summe|gesamt|mittelwert|moyenne|totaal):?$"
    r"|(source|notes?) ?:"
)
# These could be names or answers, so they count only in a column of numbers.
_STATISTIC = re.compile(
    r"(average|avg|sd|std\.? ?(dev\.?)?|min(imum)?|max(imum)?|mode|count|n|%):?"
)
_ITEMS_CHECKED = 12
_LAST_ROWS = 8
_MOST_STRAYS = 20
_FEW_ROWS = 20


def check_no_strays(
    table: Table,
    items: Sequence[int],
    measured: Collection[int],
    declared: Declarations,
    counted_rows: bool,
) -> None:
    """Stop at a row that is labelled as a total, or most of whose answers nobody could give.

    In a table of `counted_rows`, any row may well have answers of its own. So may any row in
    the `measured` items, whose numbers therefore count neither way.
    """
    strange, answered = np.zeros((2, table.rows), np.uint8)
    items = sorted(items, key=lambda at: at in measured)
    columns = [table.load(at) for at in items[:_ITEMS_CHECKED]]
    for at, column in zip(items, columns, strict=False):
        is_strange = _strange_values(column, declared.of(at), at in measured)[column.index]
        strange += is_strange
        answered += is_strange if at in measured else ~column.empty()
    odd = (strange >= 2) & (2 * strange > answered)
    if odd.sum() > _MOST_STRAYS or counted_rows:
        odd[:] = False
    leading = [table.load(at) for at in range(min(2, len(table.names.names)))]
    for column in leading:
        odd |= _labelled(column)
    stop_at([_doubt(table, row, odd, leading + columns) for row in np.flatnonzero(odd).tolist()])


def _strange_values(column: Column, declared: Declared, is_measured: bool) -> Mask:
    """Which values are the column's name, a rare fraction or sum, or row 1's own words."""
    strange = np.zeros(len(column.values), bool)
    try:
        parsed = read_numbers(column, declared.missing)
    except Doubtful:
        return strange
    tally = column.tally
    numbers = Tally.of(parsed.numbers, tally)
    common = numbers.values[(numbers.counts > 2) & ~np.isin(numbers.values, CUSTOMARY)]
    if not is_measured and len(common) and (common % 1 == 0).all():
        rare = np.isin(parsed.numbers, numbers.values[numbers.counts <= 2])
        huge = (parsed.numbers > 3 * common.max() + 10) & ~np.isin(parsed.numbers, CUSTOMARY)
        strange = rare & ((parsed.numbers % 1 > 0) | huge)
    if column.values.dtype == TEXT and parsed.words.sum() <= 100 * MOST_SPELLINGS:
        keys = column.keys(parsed.words)
        is_name = parsed.words & (keys == key(column.name))
        # A tick box may hold its own name, but then it holds nothing else.
        if tally[is_name].sum() < min(_MOST_STRAYS, tally[~parsed.blank & ~is_name].sum()):
            strange |= is_name
        first = keys[column.index[0]]
        could_be_answer = not first or is_step(first) or is_aside(first) or is_mark(first)
        could_be_answer = could_be_answer or tally[~parsed.blank].sum() < _FEW_ROWS
        if not could_be_answer and tally[keys == first].sum() == 1:
            strange |= keys == first
    if offered := {*map(key, [*declared.real, *declared.answers]), *column.value_labels}:
        strange &= ~column.among(offered, strange)
    return strange


def _labelled(column: Column) -> Mask:
    """The rows near the end in which this column has a word such as "Total", and nowhere else."""
    found = np.zeros(len(column.index), bool)
    if column.values.dtype != TEXT:
        return found
    first = max(0, len(found) - _LAST_ROWS)
    for row, cell in enumerate(column.values[column.index[first:]], start=first):
        is_total = _TOTAL.match(fold(cell))
        is_statistic = _STATISTIC.fullmatch(fold(cell))
        if (is_total or is_statistic) and (column.values == cell)[column.index].sum() == 1:
            above = column.values[column.index[max(0, first - _LAST_ROWS) : first]]
            numbered = len(above) > 0 and all(any(map(str.isdigit, text)) for text in above)
            found[row] = bool(is_total) or numbered
    return found


def _doubt(table: Table, row: int, odd: Mask, columns: list[Column]) -> Doubt:
    cells = {column.name: tidy(column.values[column.index[row]]) for column in columns}
    names = sum(fold(name) == fold(cell) for name, cell in cells.items() if cell)
    number = columns[0].number(row)
    kind = "a second header" if names > 1 or number == 1 else "a total, a mean or a note"
    finding = (
        f"Row {number:,} has {listed(filter(None, cells.values()), 4)}, so it looks like {kind} "
        "and not a respondent."
    )
    otherwise = "If it is a respondent, list the items' answers in answers= (--answers)."
    for column in columns:
        cell, is_unique = cells[column.name], table.names.names.count(column.name) == 1
        is_usable = cell and is_unique and is_named(column.name)
        if is_usable and odd[column.rows_with([key(cell)])].all():
            remedy = Remedy("where", written(column.name, "!=", cell), meaning="Leave it out")
            return Doubt(finding, remedy, otherwise)
    return Doubt(f"{finding} Delete that row.")
