"""Read a column as an item."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayeslcr.data.columns.levels import (
    Categories,
    check_codes,
    count_distinct,
    declare,
    read_categories,
)
from bayeslcr.data.columns.numbers import BLANKS, Numbers, read_numbers
from bayeslcr.data.columns.ordering import is_scale
from bayeslcr.data.columns.wording import is_aside
from bayeslcr.data.limits import MAX_ANSWERS, check_limit
from bayeslcr.data.options import spelled
from bayeslcr.data.sources.table import Column
from bayeslcr.data.text import counted, key, listed, quoted
from bayeslcr.errors import InputError

_MANY_ANSWERS = 20
_SPELLINGS = 10


def read_item(
    column: Column,
    missing: Sequence[str] = (),
    real: Sequence[str] = (),
    answers: Sequence[str] = (),
    counted_rows: bool = False,
) -> Categories:
    """Code an item's answers, refusing a column that is not one.

    Parameters
    ----------
    missing, real, answers
        What the user declared for this column. Declared answers need no further checks.
    counted_rows
        Whether rows stand for many respondents, so that each may well have its own answer.
    """
    parsed = read_numbers(column, missing)
    distinct = count_distinct(column, parsed)
    if distinct > MAX_ANSWERS * _SPELLINGS:
        raise _too_many(column.name, distinct)
    found = _read_answers(column, parsed)
    if len(found.levels) > MAX_ANSWERS:
        raise _too_many(column.name, len(found.levels))
    if not answers:
        if not column.ordered:
            _check_is_item(column, found, counted_rows)
        check_codes(column, found, real, is_item=True)
        if not column.ordered:
            _check_stray_words(column, found, real)
            return found
        answers = list({key(text): text for text in column.categories or ()}.values())
        answers = [answer for answer in answers if key(answer) not in BLANKS]
    absent = {key(code) for code in missing}
    answers = [answer for answer in answers if key(answer) not in absent]
    what = f"answers declared for {quoted(column.name)}"
    check_limit(len(answers), MAX_ANSWERS, what, "Merge some of them.")
    return declare(column.name, found, answers)


def _read_answers(column: Column, parsed: Numbers) -> Categories:
    """The categories of an unordered type may be listed as they appeared, so a scale goes first."""
    if column.categories is not None and not column.ordered:
        found = read_categories(replace(column, categories=None), parsed)
        steps = [level for level in found.levels if not is_aside(key(level.text))]
        if is_scale([level.text for level in steps]):
            return found
    return read_categories(column, parsed)


def _too_many(name: str, distinct: int) -> InputError:
    return InputError(
        f"The column {quoted(name)} has {distinct:,} different values, and the limit for an item "
        f"is {MAX_ANSWERS} answers. It looks like an id, free text or a continuous measurement. "
        "Take it out of the items, or group its values into a few answers."
    )


def _check_is_item(column: Column, found: Categories, counted_rows: bool) -> None:
    """Refuse an id or a measurement."""
    if all(key(level.code) in column.value_labels for level in found.levels):
        return
    distinct, rows = len(found.levels), sum(level.rows for level in found.levels)
    numbers = np.array([level.number for level in found.levels if not math.isnan(level.number)])
    sparse = not counted_rows and 2 * distinct > rows
    fractional = (numbers != np.round(numbers)).any()
    if fractional and (distinct > 11 or (sparse and distinct > 4)):
        kind = "a continuous measurement"
    elif sparse and (distinct > _MANY_ANSWERS or (distinct == rows and distinct > 7)):
        kind = "an id, free text or a continuous measurement"
    elif len(numbers) > _MANY_ANSWERS and not (numbers.min() <= 1 and _unbroken(numbers)):
        kind = "a continuous measurement"
    else:
        return
    raise InputError(
        f"The column {quoted(column.name)} has {distinct} different values in "
        f"{counted(rows, 'row')} ({listed(found.texts, 4)}), so it looks like {kind} and not an "
        "item. Take it out of the items, or group its values into a few answers. If each value "
        "is an answer, declare them with answers= (--answers)."
    )


def _unbroken(numbers: np.ndarray) -> bool:
    return bool(np.ptp(numbers) == len(numbers) - 1)


def _check_stray_words(column: Column, found: Categories, real: Sequence[str]) -> None:
    """Stop at words among number codes, other than steps such as "None" and "5 or more"."""
    numeric = sum(level.rows for level in found.levels if not math.isnan(level.number))
    accepted = {key(code) for code in real} | {"none"} | column.value_labels.keys()
    words = [
        level
        for level in found.levels
        if math.isnan(level.number)
        and not level.is_among(accepted)
        and not level.code.lstrip("<>= ")[:1].isdigit()
    ]
    if words and numeric >= sum(level.rows for level in words) and not is_scale(found.texts):
        word = words[0]
        row = int(np.argmax(found.index == found.levels.index(word))) + 1
        raise InputError(
            f"The item {quoted(column.name)} has number codes, but also {quoted(word.code)} in "
            f"{counted(word.rows, 'row')}, first in row {row:,}. Correct it, or if it means no "
            f"answer, give {spelled('missing', column.name, [word.code])}. If it is an answer, "
            f"give {spelled('real', column.name, [word.code])}."
        )


def check_first_row(items: Sequence[Categories]) -> None:
    """Refuse a first row of words that nobody else gave: a second header, not a respondent."""
    firsts = [item.levels[item.index[0]] for item in items if item.index[0] >= 0]
    alone = [level for level in firsts if level.rows == 1 and math.isnan(level.number)]
    if len(alone) >= 2 and len(alone) == len(firsts) and len(items[0].index) >= 20:
        raise InputError(
            f"Row 1 has answers that nobody else gave ({listed((a.text for a in alone), 3)}), so "
            "it looks like a second header row. Delete it, or if it is a respondent, declare "
            "the items' answers with answers= (--answers)."
        )
