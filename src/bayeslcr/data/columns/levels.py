"""Read a column as categories: an item's answers, or a categorical predictor's levels."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data.columns.numbers import BLANKS, Numbers
from bayeslcr.data.columns.ordering import is_scale, natural_order
from bayeslcr.data.columns.suspects import (
    SuspectCodes,
    is_customary,
    is_suspect_label,
    is_suspect_word,
    suspect_codes,
)
from bayeslcr.data.options import spelled
from bayeslcr.data.sources.table import Column
from bayeslcr.data.text import NUMBER, key, listed, quoted, text_of, tidy
from bayeslcr.errors import InputError

_BOOLEANS = {"true": "True", "false": "False"}


class Level(NamedTuple):
    """One category: its text, the code that stands for it in the data, and its rows."""

    text: str
    code: str
    rows: int = 0

    @property
    def number(self) -> float:
        """The code as a number, or NaN."""
        return float(self.code) if NUMBER.fullmatch(self.code) else math.nan

    def is_among(self, keys: set[str]) -> bool:
        """Whether the text or the code has one of these keys."""
        return key(self.text) in keys or key(self.code) in keys


@dataclass(frozen=True, eq=False)
class Categories:
    """A column's levels in order, and each row's position among them, or -1 if missing."""

    levels: tuple[Level, ...]
    index: NDArray[np.int16]

    def arranged(self, levels: Iterable[Level], positions: Sequence[int]) -> "Categories":
        """The same rows under new levels, where `positions` says what each old one becomes."""
        return Categories(tuple(levels), np.array([*positions, -1], np.int16)[self.index])

    def seen(self, rows: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each level, whether one of these rows has it."""
        return np.bincount(self.index[rows] + 1, minlength=len(self.levels) + 1)[1:] > 0

    def keeping(self, kept: NDArray[np.bool_]) -> "Categories":
        """The same rows with only some levels. Rows of the others become missing."""
        if kept.all():
            return self
        levels = (level for level, keep in zip(self.levels, kept, strict=True) if keep)
        return self.arranged(levels, np.where(kept, np.cumsum(kept) - 1, -1).tolist())

    @property
    def texts(self) -> tuple[str, ...]:
        """The levels as they are shown."""
        return tuple(level.text for level in self.levels)

    @property
    def codes(self) -> tuple[str, ...]:
        """The code behind each level, or nothing if the levels are their own codes."""
        codes = tuple(level.code for level in self.levels)
        return () if codes == self.texts else codes


def count_distinct(column: Column, parsed: Numbers) -> int:
    """Quickly, the number of different values, before spellings of one word are merged."""
    numbers = parsed.numbers[~np.isnan(parsed.numbers)]
    return len(pd.unique(numbers)) + len(set(column.values[parsed.words].tolist()))


def read_categories(column: Column, parsed: Numbers) -> Categories:
    """Merge the spellings of each value, apply value labels, and put the levels in order."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    keys: dict[int, str] = {}
    known: dict[object, tuple[str, str]] = {}
    tally = column.tally()
    for at in np.flatnonzero(~parsed.blank).tolist():
        value = column.values[at] if math.isnan(parsed.numbers[at]) else parsed.numbers[at]
        if value not in known:
            known[value] = key(value), tidy(value)
        keys[at], text = known[value]
        spellings[keys[at]][text] += int(tally[at])
    repeated = Counter(map(key, column.value_labels.values()))
    found = {}
    for name, counts in spellings.items():
        code = _BOOLEANS.get(name) or min(counts, key=lambda text: (-counts[text], text))
        text = column.value_labels.get(name, code)
        shared = name in column.value_labels and (
            repeated[key(text)] > 1
            or (key(text) != name and key(text) in spellings.keys() - column.value_labels.keys())
        )
        found[name] = Level(f"{text} ({code})" if shared else text, code, counts.total())
    order = _order(column, found)
    place = {name: position for position, name in enumerate(order)}
    lookup = np.full(len(column.values), -1, np.int16)
    lookup[list(keys)] = [place[name] for name in keys.values()]
    return Categories(tuple(found[name] for name in order), lookup[column.index])


def _order(column: Column, found: dict[str, Level]) -> list[str]:
    given = list(column.categories or ())
    if column.ordered or given != sorted(given):
        rank = {key(category): position for position, category in enumerate(given)}
        if found.keys() <= rank.keys():
            return sorted(found, key=rank.__getitem__)
    if not any(math.isnan(level.number) for level in found.values()):
        return sorted(found, key=lambda name: found[name].number)
    names = list(found)
    natural = [names[at] for at in natural_order([found[name].text for name in names])]
    labelled = found.keys() <= column.value_labels.keys()
    if labelled and not is_scale([found[name].text for name in natural]):
        return [name for name in column.value_labels if name in found]
    return natural


def declare(name: str, found: Categories, answers: Sequence[str]) -> Categories:
    """Put the levels in a declared order, which may hold some that nobody gave."""
    keys = [key(answer) for answer in answers]
    if len(set(keys)) < len(keys) or BLANKS.intersection(keys):
        raise InputError(
            f"The answers declared for {quoted(name)} ({listed(answers)}) repeat one, or hold "
            "a mark for a missing answer. List each real answer once."
        )
    place = {answer: position for position, answer in enumerate(keys)}
    positions = [place.get(key(it.text), place.get(key(it.code), -1)) for it in found.levels]
    levels = [Level(answer, answer) for answer in answers]
    for position, level in zip(positions, found.levels, strict=True):
        if position < 0:
            row = int(np.argmax(found.index == found.levels.index(level))) + 1
            raise InputError(
                f"The column {quoted(name)} has {quoted(level.text)} (first in row {row:,}, "
                f"{level.rows:,} in all), which is not among its declared answers "
                f"{listed(answers)}. Add it to answers= (--answers), or if it means no answer, "
                f"give {spelled('missing', name, [level.code])}."
            )
        labelled = level.text != level.code
        levels[position] = level if labelled else levels[position]._replace(rows=level.rows)
    return found.arranged(levels, positions)


def check_codes(column: Column, found: Categories, real: Iterable[str], is_item: bool) -> None:
    """Stop at levels that look like missing-value codes and were not declared real."""
    numbers = {level.number for level in found.levels if not math.isnan(level.number)}
    # A labelled scale is whole even where nobody chose one of its steps.
    scale = numbers | {float(code) for code in column.value_labels if NUMBER.fullmatch(code)}
    codes = suspect_codes(sorted(scale))
    accepted = {key(code) for code in real}
    suspects = [
        level
        for level in found.levels
        if (level.number in codes or _says_missing(level)) and not level.is_among(accepted)
    ]
    if suspects:
        rest = [level for level in found.levels if level not in suspects]
        beside = f"the answers {listed(level.text for level in rest)}" if rest else "no other"
        if len(rest) > 1 and len(numbers) == len(found.levels):
            beside = f"answers {text_of(rest[0].code)} to {text_of(rest[-1].code)}"
        counts = {level.code: level.rows for level in suspects}
        raise SuspectCodes(column.name, counts, beside, is_item)


def _says_missing(level: Level) -> bool:
    text = key(level.text)
    return is_suspect_word(text) or (is_customary(level.number) and is_suspect_label(text))


def match_levels(found: Categories, texts: Sequence[str], codes: Sequence[str]) -> list[int]:
    """The position of each level among a fit's, or -1. Labels outrank codes."""
    by_text = {key(text): position for position, text in enumerate(texts)}
    by_code = {key(code): position for position, code in enumerate(codes)}
    positions = []
    for level in found.levels:
        fallback = by_code if level.text == level.code else by_text
        positions.append(by_text.get(key(level.text), fallback.get(key(level.code), -1)))
    return positions
