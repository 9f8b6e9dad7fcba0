"""Tick boxes, which hold something if they were ticked and else nothing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.columns.levels import Categories, Level
from bayeslcr.data.columns.numbers import read_numbers, value_codes
from bayeslcr.data.columns.vetting import doubt_about
from bayeslcr.data.columns.wording import is_mark, is_non_answer
from bayeslcr.data.options.codes import spelled
from bayeslcr.data.options.doubts import Doubt, Doubtful
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.sources.table import TEXT, Column, Mask
from bayeslcr.data.text import NUMBER, key, listed, quoted
from bayeslcr.errors import InputError

ANSWERS = ("No", "Yes")

_NO = re.compile(r"0|no?|false|off|unchecked|unticked|not (selected|checked|ticked)|nein|non")
_YES = re.compile(r"1|x|y|yes|true|on|checked|ticked|selected|ja|oui|sí|[✓✔☑]")
_BLANK_SHARE = 0.2
_CHANCE = 1e-5  # below which a group did not lack every mark by chance


def yes_or_no(like: Column, name: str, label: str, states: NDArray[np.integer]) -> Column:
    """A column with the rows of `like`. For each of its values, 1 is yes, 0 no and -1 missing."""
    index = np.where(states < 0, len(ANSWERS), states).astype(np.uint8)[like.index]
    column = Column(name, np.array([*ANSWERS, ""], TEXT), index, label, weights=like.weights)
    column = replace(column, categories=ANSWERS, ordered=True, is_tick=True)
    return column.take(np.ones(len(index), bool))


def read_ticks(column: Column, missing: Sequence[str], real: Sequence[str]) -> Column:
    """Yes where the box holds its mark, and No where it is blank or says no."""
    parsed = read_numbers(column, missing)
    absent, accepted = set(map(key, [*missing, *column.missing])), set(map(key, real))
    states = np.zeros(len(column.values), np.int8)
    marks = {}
    for at, code in enumerate(column.keys()):
        if code in absent or (label := column.label_key(code)) in absent:
            states[at] = -1
        elif not (parsed.blank[at] or _NO.fullmatch(code) or _NO.fullmatch(label)):
            states[at], marks[code] = 1, label
    # A box may itself be the option "Don't know".
    suspects = (c for c in marks if _is_code(c) or (len(marks) > 1 and is_non_answer(marks[c])))
    if doubtful := [code for code in suspects if code not in accepted]:
        raise Doubtful([doubt_about(column, parsed, doubtful, "its ticks")])
    distinct = {"yes" if _YES.fullmatch(code) else code for code in marks.keys() - accepted}
    tally = column.tally[states > 0]
    # The box beside "Other" holds whatever each respondent typed.
    is_typed = parsed.words[states > 0].any() and 2 * len(distinct) > tally.sum()
    if len(distinct) > 1 and not is_typed:
        raise InputError(
            f"The column {quoted(column.name)} has {listed(marks)}, but a tick box has one mark or "
            "a blank. Take it out of ticks= (--ticks), or narrow the pattern that matches it."
        )
    return yes_or_no(column, column.name, column.label, states)


def _is_code(code: str) -> bool:
    """Whether it is a mark for no value, or a number that no option would have."""
    if NUMBER.fullmatch(code):
        return not 0 < float(code) < 97
    return is_mark(code) and code != "*"


def tick_doubts(
    columns: Mapping[str, Categories], rows: Mask, groupings: Iterable[Column]
) -> list[Doubt]:
    """Doubts about the `columns` that have, in these rows, one mark and otherwise blanks.

    If one of the `groupings` has a group with no mark at all, its blanks may be no answers.
    """
    blanks = {
        name: float((item.index[rows] < 0).mean())
        for name, item in columns.items()
        if len(item.levels) == 1 and not _NO.fullmatch(key(item.texts[0]))
    }
    boxes = {name: columns[name].levels[0] for name, share in blanks.items() if share > 0}
    ticked = len(boxes) > 1 or any(
        _YES.fullmatch(key(level.code)) or key(name).endswith(key(level.text))
        for name, level in boxes.items()
    )
    if not ticked or max(blanks.values()) < _BLANK_SHARE:
        return []
    marked = np.any([columns[name].index >= 0 for name in boxes], axis=0)
    unasked = next(filter(None, (_unasked(column, marked, rows) for column in groupings)), "")
    return [_tick_doubt(name, level, unasked) for name, level in boxes.items()]


def _tick_doubt(name: str, mark: Level, unasked: str) -> Doubt:
    finding = f"The column {quoted(name)} has only {quoted(mark.text)} and blanks, like a tick box"
    no = Remedy("ticks", name, meaning="A blank means no")
    unanswered = Remedy("real", name, (mark.code,), "A blank means that there is no answer")
    if not unasked:
        real = spelled("real", name, [mark.code])
        otherwise = f"If a blank means no answer, declare the one value real, as in {real}."
        return Doubt(f"{finding}, where a blank means no.", no, otherwise, (unanswered,))
    return Doubt(
        f"{finding}. But no row with {unasked} has a mark, so they may not have been asked.",
        unanswered,
        "The options below keep the blanks as no answer. If a blank means no, give ticks= "
        "(--ticks) instead, and choose the rows that were asked with where= (--where).",
        (no,),
    )


def _unasked(column: Column, marked: Mask, rows: Mask) -> str:
    """In words, a value of the column whose rows have no mark, far beyond chance. Else nothing."""
    groups = value_codes(column)[rows] + 1
    sizes, marks = np.bincount(groups), np.bincount(groups, marked[rows])
    unmarked = (marks == 0) & ((1 - marked[rows].mean()) ** sizes < _CHANCE)
    unmarked[0] = False  # Its own blanks may be those of one more box.
    if not unmarked.any() or np.count_nonzero(sizes[1:]) < 2:
        return ""
    row = np.flatnonzero(rows)[np.argmax(unmarked[groups])]
    return f"{quoted(column.shown(row))} in {quoted(column.name)}"
