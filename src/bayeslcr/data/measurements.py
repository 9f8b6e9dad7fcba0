"""Read a column as a measured item, whose numbers are modelled as they are."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.codebook import Item
from bayeslcr.data.columns.amounts import are_quantities
from bayeslcr.data.columns.doubtful import Role, doubtful_numbers, holds_numbers
from bayeslcr.data.columns.free_text import pool_typed_words
from bayeslcr.data.columns.numbers import Numbers, missing_codes, read_numbers, with_bounds
from bayeslcr.data.columns.ordering import is_step
from bayeslcr.data.columns.piles import limits_of
from bayeslcr.data.columns.tally import Floats, Tally
from bayeslcr.data.columns.vetting import vet
from bayeslcr.data.columns.wild import EXTREME, plausible_range
from bayeslcr.data.columns.wording import is_aside, is_mark
from bayeslcr.data.item_types import DEFAULT_TYPE, ITEM_TYPES, ORDERED_TYPE, types_for_numbers
from bayeslcr.data.limits import LARGEST_COUNT, LARGEST_MEASUREMENT, MOST_SPELLINGS
from bayeslcr.data.options.codes import Declared, spelled
from bayeslcr.data.options.doubts import Doubt, Doubtful
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.options.types import spelled_type
from bayeslcr.data.sources.table import Column, Mask
from bayeslcr.data.text import NUMBER, listed, number_of, quoted, text_of
from bayeslcr.errors import InputError

_ROLE = Role(measured=True)
_ROUNDING = 1e-9  # how far a computed whole number may be from whole
_LEAST_RELATIVE_RANGE = 1e-12


def read_measurements(
    column: Column, declared: Declared, type: str, general: Collection[str] = ()
) -> tuple[Item, Floats]:
    """Describe a measured item, and give each row's number or NaN.

    `general` has the missing codes that were declared for all items.
    """
    item = Item(column.name, column.label or column.name, (), ordered=True, type=type)
    column = replace(column, categories=None, ordered=False)
    declared = declared._replace(answers=())
    raw = read_numbers(column, declared.missing, declared.real)
    _check_holds_numbers(column, raw, declared, type)
    column, parsed = vet(column, declared, _ROLE)
    parsed = with_bounds(column, parsed)
    if parsed.words.any():
        raise _impossible(column, parsed.words, type, "Write it as a number")
    numbers = checked_for_type(column, parsed.numbers, type)[column.index]
    present = numbers[~np.isnan(numbers)]
    if not len(present):
        return item, numbers

    stop_if_lost(column, _ordinary_codes(column, declared, general))
    inside = [code for code in general if present.min() <= number_of(code) <= present.max()]
    missing = [code for code in missing_codes(column, declared) if code not in (EXTREME, *inside)]
    dropped = raw.numbers[parsed.blank & ~np.isnan(raw.numbers)]
    item = replace(item, missing=(*missing, EXTREME) if len(dropped) else tuple(missing))
    plausible = plausible_range(present, dropped)
    return replace(item, real=tuple(declared.real), plausible=plausible), numbers


def with_limits(
    item: Item, numbers: Floats, eligible: Mask, counts: NDArray[np.int64]
) -> tuple[Item, Floats]:
    """Find a censored item's limits among the eligible rows, and move any strays on to them."""
    if not ITEM_TYPES[item.type].has_limits:
        return item, numbers
    limits = limits_of(Tally.of(numbers[eligible], counts[eligible]))
    return item.within(limits), np.clip(numbers, limits.floor, limits.ceiling)


def check_varies(name: str, numbers: Floats, type: str) -> None:
    """Refuse numbers that are too few or too close for the type's model to describe."""
    if ITEM_TYPES[type].whole:
        return
    distinct = np.unique(numbers[~np.isnan(numbers)])
    span = float(np.ptp(distinct))
    if span < max(1 / LARGEST_MEASUREMENT, _LEAST_RELATIVE_RANGE * np.abs(distinct).max()):
        raise InputError(
            f"The values of {quoted(name)} span only {span:.3g}, around {distinct[0]:.3g}, which "
            "is too little to compute with. Change their unit or their origin, or take the column "
            "out of the items."
        )
    if len(distinct) == 2:
        finding = (
            f"The column {quoted(name)} has only the values {listed(distinct)} in the rows that "
            f"can be used, so it can't be a {type} item. Take them as two answers."
        )
        raise Doubtful([Doubt(finding, Remedy("types", name, (DEFAULT_TYPE,)))])


def _check_holds_numbers(column: Column, parsed: Numbers, declared: Declared, type: str) -> None:
    """Refuse a column of words, dates or free text. `vet` deals with a few words among numbers."""
    given = column.frequencies(parsed.words & (parsed.words.cumsum() <= 10 * MOST_SPELLINGS))
    words = {word: n for word, n in given.items() if not is_aside(word) and not is_mark(word)}
    mostly_numbers = holds_numbers(Tally.of(parsed.numbers, column.tally), sum(words.values()))
    if mostly_numbers and not (len(words) > 10 and are_quantities(words)):
        return
    examples = listed(list(dict.fromkeys(column.values[column.among(words, parsed.words)]))[:3])
    finding = f"The column {quoted(column.name)} has values such as {examples}"
    needs = f"a {type} item holds {ITEM_TYPES[type].holds}"
    are_steps = all(map(is_step, words))
    if are_quantities(words) and not are_steps:
        raise InputError(
            f"{finding}, which look like dates, times or amounts with a unit, but {needs}. Write "
            "them as plain numbers."
        )
    pool_typed_words(column, parsed, declared, Role(is_item=True))  # This refuses free text.
    raise InputError(
        f"{finding}, but {needs}. Write them as plain numbers, or if they are answers, give "
        f"{spelled_type(column.name, ORDERED_TYPE if are_steps else DEFAULT_TYPE)}."
    )


def checked_for_type(column: Column, numbers: Floats, type: str) -> Floats:
    """The number for each of the column's values, once the type is known to allow them all."""
    kind = ITEM_TYPES[type]
    largest = LARGEST_COUNT if kind.whole else LARGEST_MEASUREMENT
    if (huge := np.abs(numbers) > largest).any():
        raise InputError(
            f"{column.first_cell(huge)}, and the limit for a {type} item is {largest:.0e}. Correct "
            "it, declare it missing, or change the column's unit."
        )
    invalid = numbers < kind.lowest
    if kind.whole:
        invalid |= np.abs(numbers - np.round(numbers)) > _ROUNDING
    if invalid.any():
        other = spelled_type(column.name, types_for_numbers(numbers)[0])
        raise _impossible(column, invalid, type, f"Fit it with {other}, correct the cell")
    return np.round(numbers) if kind.whole else numbers


def _impossible(column: Column, which: Mask, type: str, advice: str) -> InputError:
    missing = spelled("missing", column.name, [text_of(column.first_row(which)[1])])
    return InputError(
        f"{column.first_cell(which)}, but a {type} item holds {ITEM_TYPES[type].holds}. {advice}, "
        f"or declare it missing with {missing}."
    )


def _ordinary_codes(column: Column, declared: Declared, general: Collection[str]) -> list[str]:
    """Find the `general` codes that would pass here as real values, had they not been declared."""
    if not (codes := list(filter(NUMBER.fullmatch, general))):
        return []
    parsed = read_numbers(column, set(declared.missing) - set(codes), declared.real)
    tally = Tally.of(parsed.numbers, column.tally)
    suspects, wild = doubtful_numbers(column, tally, {}, set(), _ROLE)
    return [code for code in codes if float(code) in tally.without([*suspects, *wild]).values]


def stop_if_lost(column: Column, codes: Sequence[str]) -> None:
    """Stop before a code meant for the questions blanks real values, as 7 would hours of sleep."""
    numbers = read_numbers(column).numbers if codes else np.empty(0)
    if not (lost := [code for code in codes if float(code) in numbers]):
        return
    count = int(column.tally[np.isin(numbers, list(map(float, lost)))].sum())
    finding = (
        f"The column {quoted(column.name)} has {listed(lost)} in {column.counted(count)}, where "
        "it looks like a real value, but as a missing code for all items it would be lost."
    )
    otherwise = (
        "If it means no answer there too, name the column, as in "
        f"{spelled('missing', column.name, lost)}."
    )
    real, missing = (Remedy(option, column.name, tuple(lost)) for option in ("real", "missing"))
    raise Doubtful([Doubt(finding, real, otherwise, (missing,))])
