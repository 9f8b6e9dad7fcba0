"""Read a column as an item."""

import math
from dataclasses import replace

import numpy as np

from bayeslcr.data.columns.doubtful import Role
from bayeslcr.data.columns.levels import Categories, count_distinct, declare, read_categories
from bayeslcr.data.columns.neighbours import Neighbours
from bayeslcr.data.columns.numbers import BLANKS, Numbers
from bayeslcr.data.columns.ordering import is_scale
from bayeslcr.data.columns.vetting import vet
from bayeslcr.data.columns.wording import is_aside
from bayeslcr.data.item_types import ITEM_TYPES, types_for_numbers
from bayeslcr.data.limits import MAX_ANSWERS, MOST_SPELLINGS, check_limit
from bayeslcr.data.options.codes import Declared
from bayeslcr.data.options.types import spelled_type
from bayeslcr.data.sources.table import Column
from bayeslcr.data.text import key, listed, quoted
from bayeslcr.errors import InputError

_MANY_ANSWERS = 20


def read_item(column: Column, declared: Declared, neighbours: Neighbours) -> Categories:
    """Code an item's answers, refusing a column that is not one."""
    answers = declared.answers
    column, parsed = vet(column, declared, Role(is_item=True, neighbours=neighbours))
    if (distinct := count_distinct(column, parsed)) > MOST_SPELLINGS:
        raise _too_many(column.name, distinct, parsed)
    found = _read_answers(column, parsed)
    if len(found.levels) > MAX_ANSWERS:
        raise _too_many(column.name, len(found.levels), parsed)
    if not answers and not column.ordered:
        _check_is_item(column, found, parsed)
        return found
    absent = {key(code) for code in declared.missing}
    if not answers:
        answers = list({key(text): text for text in column.categories or ()}.values())
        absent |= BLANKS - set(map(key, declared.real))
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


def _too_many(name: str, distinct: int, parsed: Numbers) -> InputError:
    return InputError(
        f"The column {quoted(name)} has {distinct:,} different values, and the limit for an item "
        f"is {MAX_ANSWERS} answers. It looks like an id, free text or a continuous measurement. "
        "Take it out of the items, or group its values into a few answers."
        + _as_measured(name, parsed)
    )


def measured_types(numbers: np.ndarray) -> list[str]:
    """The types under which these numbers, with any NaN, could be a measured item."""
    present = numbers[~np.isnan(numbers)]
    return types_for_numbers(present.min(), whole=bool((present % 1 == 0).all()))


def _as_measured(name: str, parsed: Numbers) -> str:
    """For a column of numbers, a sentence that offers the types that would take them."""
    if parsed.words.any():
        return ""
    first, *others = measured_types(parsed.numbers)
    more = "".join(f", or {other} for {ITEM_TYPES[other].holds}" for other in others)
    return f" To model its numbers as they are, give {spelled_type(name, first)}{more}."


def _check_is_item(column: Column, found: Categories, parsed: Numbers) -> None:
    """Refuse an id or a measurement."""
    if all(key(level.code) in column.value_labels for level in found.levels):
        return
    distinct = len(found.levels)
    rows = sum(level.rows for level in found.levels)
    numbers = np.array([level.number for level in found.levels if not math.isnan(level.number)])
    sparse = 2 * distinct > rows
    fractional = (numbers != np.round(numbers)).any()
    if fractional and (distinct > 11 or (sparse and distinct > 4)):
        kind = "a continuous measurement"
    elif sparse and (distinct > _MANY_ANSWERS or (distinct == rows and distinct > 7)):
        kind = "an id, free text or a continuous measurement"
    elif len(numbers) > _MANY_ANSWERS and not _is_long_scale(numbers):
        kind = "a continuous measurement"
    else:
        return
    raise InputError(
        f"The column {quoted(column.name)} has {distinct} different values in "
        f"{column.counted(rows)} ({listed(found.texts, 4)}), so it looks like {kind} and not an "
        "item. Take it out of the items, or group its values into a few answers. If each value "
        "is an answer, declare them with answers= (--answers)." + _as_measured(column.name, parsed)
    )


def _is_long_scale(numbers: np.ndarray) -> bool:
    """Whether they are every whole number from 0 or 1 up, as the days in a month are."""
    return bool(numbers.min() <= 1 and np.ptp(numbers) == len(numbers) - 1)
