"""Read a column as an item."""

from dataclasses import replace

import numpy as np

from bayeslcr.data.columns.doubtful import Role
from bayeslcr.data.columns.levels import Categories, count_distinct, declare, read_categories
from bayeslcr.data.columns.neighbours import Neighbours
from bayeslcr.data.columns.numbers import BLANKS, Numbers
from bayeslcr.data.columns.ordering import is_scale
from bayeslcr.data.columns.piles import suited_types
from bayeslcr.data.columns.tally import Tally
from bayeslcr.data.columns.vetting import vet
from bayeslcr.data.columns.wording import is_aside
from bayeslcr.data.item_types import ITEM_TYPES
from bayeslcr.data.limits import MAX_ANSWERS, check_limit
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
    _check_is_item(column, parsed, has_scale=bool(answers) or column.ordered)
    found = _read_answers(column, parsed)
    if not answers and not column.ordered:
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


def _check_is_item(column: Column, parsed: Numbers, has_scale: bool) -> None:
    """Refuse a column with more different values than a question's answers would have."""
    distinct, rows = count_distinct(column, parsed), int(column.tally[~parsed.blank].sum())
    numbers = Tally.of(parsed.numbers, column.tally)
    advice = f"The limit for an item is {MAX_ANSWERS} answers."
    if distinct <= MAX_ANSWERS:
        if has_scale or column.among(column.value_labels)[~parsed.blank].all():
            return
        if not _has_too_many_values(numbers, distinct, rows):
            return
        advice = "If each value is an answer, declare them with answers= (--answers)."
    if not parsed.words.any():
        first, *others = suited_types(numbers)
        more = "".join(f", or {other} for {ITEM_TYPES[other].suits}" for other in others)
        option = spelled_type(column.name, first)
        advice += f" To model its numbers as they are, give {option}{more}."
    raise InputError(
        f"The column {quoted(column.name)} has {distinct:,} different values in "
        f"{column.counted(rows)} ({listed(np.unique(column.values[~parsed.blank]), 4)}), so it "
        "looks like an id, free text or a continuous measurement, and not an item. Take it out of "
        f"the items, or group its values into a few answers. {advice}"
    )


def _has_too_many_values(numbers: Tally, distinct: int, rows: int) -> bool:
    is_sparse = 2 * distinct > rows
    if (numbers.values % 1).any():
        return distinct > (4 if is_sparse else 11)
    if is_sparse:
        return distinct > (7 if distinct == rows else _MANY_ANSWERS)
    # A scale may have every whole number from 0 or 1 up, as the days in a month do.
    is_long_scale = numbers.is_unbroken and (numbers.values <= 1).any()
    return len(numbers.values) > _MANY_ANSWERS and not is_long_scale
