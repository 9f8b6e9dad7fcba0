"""Read one column of new rows as a fit read it."""

from collections.abc import Collection, Sequence
from itertools import filterfalse

import numpy as np

from bayeslcr.data.codebook import Item
from bayeslcr.data.columns.amounts import bound_of
from bayeslcr.data.columns.free_text import RARE, could_be_typed
from bayeslcr.data.columns.levels import Categories, Level, read_categories
from bayeslcr.data.columns.numbers import BLANKS, read_numbers, with_bounds
from bayeslcr.data.columns.tally import Floats
from bayeslcr.data.columns.variables import Values
from bayeslcr.data.columns.vetting import MOST_NAMED, doubt_about, undeclared_extremes
from bayeslcr.data.columns.wild import EXTREME, implausible_values
from bayeslcr.data.measurements import checked_for_type, stop_if_lost
from bayeslcr.data.options.codes import Declared
from bayeslcr.data.options.doubts import Doubt, stop_at
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.predictors.design import Variable
from bayeslcr.data.sources.table import Column, Mask
from bayeslcr.data.text import key, listed, number_of, quoted, text_of, tidy

UNSEEN = -2


def recoded_variable(column: Column, declared: Declared, variable: Variable) -> Values:
    """Read a predictor's numbers, or its categories as the fit's."""
    if variable.levels is not None:
        return recoded_categories(column, declared.missing, variable.levels, variable.codes)
    declared = declared._replace(real=[*variable.real, *declared.real])
    return _numbers(column, declared, variable.plausible)[column.index]


def recoded_measurements(
    column: Column, declared: Declared, general: Collection[str], item: Item
) -> Floats:
    """Read new rows' numbers as the fit read the item's, dropping the same extremes.

    A number beyond a censored item's limit counts as at that limit.
    """
    low, high = item.plausible or (-np.inf, np.inf)
    real = [*item.real, *declared.real]
    kept = set(map(key, real)) & set(map(key, general))
    missing = [code for code in declared.missing if key(code) not in kept]
    stop_if_lost(column, [c for c in missing if c in general and low <= number_of(c) <= high])
    if EXTREME in item.missing and EXTREME not in declared.real:
        given = read_numbers(column).numbers
        beyond = map(text_of, given[(given < low) | (given > high)])
        missing += set(beyond) - set(map(key, real))
    numbers = _numbers(column, Declared(missing, real), item.plausible)
    floor, ceiling, _ = item.limits
    return np.clip(checked_for_type(column, numbers, item.type), floor, ceiling)[column.index]


def _numbers(column: Column, declared: Declared, plausible: tuple[float, float] | None) -> Floats:
    """Give each value's number, stopping at words and at values far from anything in the fit."""
    accepted = set(map(key, declared.real))
    parsed = read_numbers(column, declared.missing, accepted - BLANKS)
    if any(bound_of(code) >= 0 for code in accepted):
        parsed = with_bounds(column, parsed)
    codes, wild = implausible_values(np.unique(parsed.numbers), plausible or (-np.inf, np.inf))
    parsed, wild = undeclared_extremes(parsed, wild, declared)
    found = [text for text in map(text_of, sorted([*codes, *wild])) if text not in accepted]
    words = column.frequencies(parsed.words)
    found += filterfalse(could_be_typed, words) if RARE in map(key, declared.missing) else words
    if found:
        beside = "the numbers in the fit, none of them near"
        stop_at([doubt_about(column, parsed, found, beside, {*map(text_of, wild)} - accepted)])
    return parsed.numbers


def recoded_categories(
    column: Column, missing: Sequence[str], texts: Sequence[str], codes: Sequence[str]
) -> Categories:
    """The column under a fit's levels, with `UNSEEN` in rows that have another."""
    found = read_categories(column, read_numbers(column, missing, real=texts))
    typed = texts.index(RARE) if RARE in texts else -1 if RARE in missing else UNSEEN
    by_text = {key(text): position for position, text in enumerate(texts)}
    by_code = {key(code): position for position, code in enumerate(codes)}
    positions = []
    for level in found.levels:  # Labels outrank codes.
        fallback = by_code if level.text == level.code else by_text
        unknown = typed if could_be_typed(key(level.text)) else UNSEEN
        positions.append(by_text.get(key(level.text), fallback.get(key(level.code), unknown)))
    return found.arranged((Level(text, text) for text in texts), positions)


def check_seen(column: Column, found: Categories, among: Mask, noun: str) -> None:
    """Stop if one of these rows has an answer or a category that the fit never saw."""
    unseen = among & (found.index == UNSEEN)
    if not unseen.any():
        return
    row = int(np.argmax(unseen))
    codes = tuple(dict.fromkeys(map(tidy, column.values[np.unique(column.index[unseen])])))
    finding = (
        f"The column {quoted(column.name)} has the {noun} {quoted(column.shown(row))} in row "
        f"{column.number(row):,}, which the fit never saw. It knows {listed(found.texts, 12)}, but "
        f"not {listed(codes)}."
    )
    otherwise = f"Correct it, or fit again with that {noun} in the data or in answers= (--answers)."
    remedy = Remedy("missing", column.name, codes) if len(codes) <= MOST_NAMED else None
    stop_at([Doubt(finding, remedy, otherwise)])
