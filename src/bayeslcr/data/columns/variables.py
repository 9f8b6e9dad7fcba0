"""Read a column that is not an item: a predictor, an outcome or the counts."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.columns.levels import (
    Categories,
    check_codes,
    count_distinct,
    declare,
    read_categories,
)
from bayeslcr.data.columns.numbers import Numbers, read_numbers
from bayeslcr.data.columns.suspects import SuspectCodes, suspect_measurements
from bayeslcr.data.limits import MAX_PREDICTOR_COLUMNS, check_respondents
from bayeslcr.data.options import spelled
from bayeslcr.data.sources.table import Column
from bayeslcr.data.text import NUMBER, counted, key, listed, quoted, text_of
from bayeslcr.errors import InputError

Values = NDArray[np.float64] | Categories

MOST_SPELLINGS = 10 * MAX_PREDICTOR_COLUMNS

_QUANTITY = re.compile(
    r"[$€£¥]? ?-?\d[\d.,]* ?([%$€£¥]|[a-z]+)?|\d+[-/.]\d+[-/.]\d+.*|\d+:\d\d.*", re.IGNORECASE
)


def read_variable(
    column: Column,
    missing: Sequence[str] = (),
    real: Sequence[str] = (),
    levels: Sequence[str] = (),
    categorical: bool = False,
) -> Values:
    """Read numbers, with NaN where missing, or else categories.

    A column is categorical if it is worded, fully labelled, of a categorical type, or declared
    so by `categorical` or `levels`.
    """
    parsed = read_numbers(column, missing)
    declared = categorical or bool(levels) or column.categories is not None
    if not declared and _is_numeric(column, parsed):
        numbers = numeric(column, parsed)
        _check_measurement(column, parsed, real)
        return numbers
    distinct = count_distinct(column, parsed)
    if distinct > MOST_SPELLINGS:
        raise InputError(
            f"The column {quoted(column.name)} has {distinct:,} different values, too many to be "
            f"categories: the limit on predictor columns is {MAX_PREDICTOR_COLUMNS}. Leave out "
            "ids and free text, and write dates and amounts as plain numbers."
        )
    found = read_categories(column, parsed)
    if levels:
        return declare(column.name, found, levels)
    check_codes(column, found, real, is_item=False)
    if not declared and not column.value_labels:
        _check_are_categories(column.name, found)
    return found


def _is_numeric(column: Column, parsed: Numbers) -> bool:
    is_number = ~np.isnan(parsed.numbers)
    labelled = [float(code) for code in column.value_labels if NUMBER.fullmatch(code)]
    if labelled and np.isin(parsed.numbers[is_number], labelled).all():
        return False
    tally = column.tally()
    mostly = tally[is_number].sum() >= tally[parsed.words].sum()
    return bool(mostly or len(np.unique(parsed.numbers[is_number])) > 10)


def numeric(column: Column, parsed: Numbers, may_be_categories: bool = True) -> NDArray[np.float64]:
    """Each row's number, refusing a stray word."""
    if parsed.words.any():
        row, cell = column.first_row(parsed.words)
        rows = int(column.tally()[parsed.words].sum())
        name = quoted(column.name)
        raise InputError(
            f"The column {name} holds numbers, but row {row:,} has {quoted(cell)}"
            + (f", and {rows:,} rows in all are not numbers" if rows > 1 else "")
            + ". Correct it"
            + (
                f", or if it means no answer, give "
                f"{spelled('missing', column.name, [text_of(cell).strip()[:80]])}. If the values "
                f"are categories, give categorical=[{name}] (--categorical {name})."
                if may_be_categories
                else ", or leave the cell blank."
            )
        )
    return parsed.numbers[column.index]


def _check_measurement(column: Column, parsed: Numbers, real: Sequence[str]) -> None:
    present = ~parsed.blank
    values, where = np.unique(parsed.numbers[present], return_inverse=True)
    counts = np.bincount(where, column.tally()[present]).astype(np.int64)
    accepted = {key(code) for code in real}
    codes = [code for code in suspect_measurements(values, counts) if key(code) not in accepted]
    if codes:
        rest = values[~np.isin(values, codes)]
        found = {text_of(code): int(counts[np.searchsorted(values, code)]) for code in codes}
        raise SuspectCodes(column.name, found, f"values from {rest[0]:g} to {rest[-1]:g}", False)


def _check_are_categories(name: str, found: Categories) -> None:
    distinct, rows = len(found.levels), sum(level.rows for level in found.levels)
    if distinct > 10 and 2 * sum(bool(_QUANTITY.fullmatch(t)) for t in found.texts) > distinct:
        kind = "dates, times or amounts with a unit. Write them as plain numbers"
    elif distinct > 10 and 2 * distinct > rows:
        kind = "ids or free text. Leave the column out"
    else:
        return
    raise InputError(
        f"The column {quoted(name)} has {distinct:,} different values in {counted(rows, 'row')} "
        f"({listed(found.texts, 3)}), which look like {kind}, or if they are categories, give "
        f"categorical=[{quoted(name)}] (--categorical {quoted(name)})."
    )


def read_counts(column: Column) -> NDArray[np.int64]:
    """Read how many respondents each row stands for."""
    numbers = read_numbers(column).numbers
    name = quoted(column.name)
    if (invalid := ~(numbers >= 0)).any():
        row, cell = column.first_row(invalid)
        raise InputError(
            f"The counts column {name} has {quoted(cell) if text_of(cell) else 'a blank'} in row "
            f"{row:,}. Give every row a whole number of respondents, 0 or more."
        )
    if (fractional := np.abs(numbers - np.round(numbers)) > 1e-9).any():
        row, cell = column.first_row(fractional)
        raise InputError(
            f"The counts column {name} has {quoted(cell)} in row {row:,}, but counts must be whole "
            "numbers of respondents. Survey weights are not supported: taken as counts, they "
            "would misstate the sample size, and so every interval and the number of classes. "
            "Leave out counts= (--counts) for an unweighted fit."
        )
    counts = np.round(numbers)[column.index]
    check_respondents(counts.sum(), f"respondents in the counts column {name}")
    return counts.astype(np.int64)
