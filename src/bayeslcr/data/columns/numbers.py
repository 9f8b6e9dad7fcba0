"""Tell a column's numbers from its blanks and its words."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data.columns.amounts import bound_of
from bayeslcr.data.columns.suspects import CUSTOMARY
from bayeslcr.data.options.codes import Declared
from bayeslcr.data.options.doubts import Doubt, Doubtful
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.sources.table import TEXT, Column, Mask
from bayeslcr.data.text import NUMBER, fold, key, number_of

BLANKS = frozenset({"", "na", "n/a", "nan", "#n/a", ".", "<na>"})

_USUAL_BLANKS = frozenset({"", "NA", "N/A", "#N/A", "."})
_NOT_THOUSANDS = re.compile(r"[.,](?!\d{3}\s*$)", re.MULTILINE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ ',.])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d*)?", re.ASCII)


class Numbers(NamedTuple):
    """For each of a column's values: its number or NaN, and whether it means no answer."""

    numbers: NDArray[np.float64]
    blank: Mask

    @property
    def words(self) -> Mask:
        """Which values are neither numbers nor missing."""
        return np.isnan(self.numbers) & ~self.blank

    def without(self, which: Mask) -> "Numbers":
        """Take these values as missing."""
        return Numbers(np.where(which, np.nan, self.numbers), self.blank | which)


def read_numbers(column: Column, missing: Iterable[str] = (), real: Iterable[str] = ()) -> Numbers:
    """Parse a column's values.

    `missing` adds codes, or their labels, to the usual blanks, and `real` takes some away.
    """
    numbers, blank = _parse(column)
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    kept = {key(code) for code in real} - {""}
    if kept & BLANKS:
        blank &= ~column.among(kept, blank)
    codes = {key(code) for code in missing} | ({key(code) for code in column.missing} - kept)
    labels, absent = column.value_labels.items(), _as_labels(column, codes) | (BLANKS - kept)
    codes |= {code for code, label in labels if key(label) in absent and code not in kept}
    if codes := codes - {""}:
        blank |= column.among(codes, np.isnan(numbers))
        blank |= np.isin(numbers, [*map(number_of, codes)])
    return Numbers(numbers, blank).without(blank)


def _as_labels(column: Column, keys: set[str]) -> set[str]:
    """Those that may stand for a label. What is also a code, as 9 may be, stands for the code."""
    return keys - column.value_labels.keys() - set(map(key, column.missing))


def with_bounds(column: Column, parsed: Numbers) -> Numbers:
    """Read each top or bottom code among numbers, such as "85 or older", as its bound."""
    numbers = parsed.numbers.copy()
    numbers[parsed.words] = [bound_of(key(value)) for value in column.values[parsed.words]]
    return Numbers(numbers, parsed.blank)


def missing_codes(column: Column, declared: Declared) -> tuple[str, ...]:
    """The column's missing codes and their labels, as new data may hold either."""
    real = set(map(key, declared.real))
    codes = [*declared.missing, *(code for code in column.missing if key(code) not in real)]
    keys = set(map(key, codes))
    for code, label in column.value_labels.items():
        if code in keys or key(label) in _as_labels(column, keys):
            codes += [code, label]
    return tuple(dict.fromkeys(codes))


def value_codes(column: Column) -> NDArray[np.intp]:
    """A number for each row that is the same for the same value, or -1 for a blank."""
    if column.original is not None and column.original.dtype.kind in "iu":
        exact = pd.factorize(column.original)[0]  # Long ids differ in digits that floats lose.
        return np.where(column.empty(), -1, exact)
    values = column.values
    if values.dtype == TEXT:
        texts = map(str.strip, values.tolist())
        values = np.array([None if text.lower() in BLANKS else text for text in texts], object)
    return pd.factorize(values)[0][column.index]


def _parse(column: Column) -> Numbers:
    values = column.values
    if values.dtype != TEXT:
        return Numbers(values, np.isnan(values))
    # Most columns have one decimal mark and no other, and need no closer look.
    texts = ["nan" if text in _USUAL_BLANKS else text for text in values]
    joined = "\n".join(texts)
    comma = column.decimal == "," if column.decimal else column.decimal_comma
    may_be_thousands = ("." in joined or "," in joined) and not _NOT_THOUSANDS.search(joined)
    if "_" in joined or may_be_thousands or (comma and "." in joined):
        return _parse_each(column)
    if comma:
        texts = [text.replace(",", ".") for text in texts]
    try:
        numbers = np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        return _parse_each(column)
    return Numbers(numbers, np.isnan(numbers))


def _parse_each(column: Column) -> Numbers:
    """Read each value with a decimal point and with a decimal comma, and let the column decide."""
    texts = [fold(text) for text in column.values.tolist()]
    blank = np.array([text in BLANKS for text in texts], bool)
    point = np.array([_number(text, ".") for text in texts], np.float64)
    comma = np.array([_number(text, ",") for text in texts], np.float64)
    only_point = ~np.isnan(point) & np.isnan(comma)
    only_comma = np.isnan(point) & ~np.isnan(comma)
    unsure = (point < comma) | (point > comma)
    use_comma = bool(only_comma.any())
    if unsure.any() and column.decimal:
        use_comma = column.decimal == ","
    elif unsure.any() and only_point.any() == use_comma:
        dotted = np.abs(point[unsure]) < np.abs(comma[unsure])
        # Beside 950, a 45.000 is more likely a thousand times as much as it looks.
        plain = point[~unsure]
        hundreds = ((np.abs(plain) >= 100) & ~np.isin(plain, CUSTOMARY)).any()
        if not use_comma and column.decimal_comma and not dotted.any() and not hundreds:
            use_comma = True
        elif use_comma or not dotted.all() or hundreds or column.grouping_point:
            raise _unsure(column, unsure, "," if dotted[0] else ".", mixed=use_comma)
    return Numbers(np.where(only_comma | (unsure & use_comma), comma, point), blank)


def _unsure(column: Column, unsure: Mask, decimal: str, mixed: bool) -> Doubtful:
    """`decimal` is the mark under which the `unsure` values are in the thousands."""
    finding = column.first_cell(unsure)
    finding += ", where the mark could be a decimal mark or a thousands separator."
    if mixed:
        return Doubtful([Doubt(f"{finding} Write all its numbers with the same decimal mark.")])
    other = "." if decimal == "," else ","
    otherwise = f'If it is a decimal mark, give decimal="{other}" (--decimal "{other}") instead.'
    thousands = Remedy("decimal", decimal, meaning="It is a thousands separator")
    decimals = Remedy("decimal", other, meaning="It is a decimal mark")
    return Doubtful([Doubt(finding, thousands, otherwise, (decimals,))])


def _number(text: str, decimal: str) -> float:
    """The number that the text spells with this decimal mark, or NaN."""
    other = "," if decimal == "." else "."
    if other not in text and NUMBER.fullmatch(plain := text.replace(",", ".")):
        return float(plain)
    grouped = _GROUPED.fullmatch(text)
    if grouped and grouped[1] != decimal and grouped[2] in (None, decimal):
        return float(text.replace(grouped[1], "").replace(",", "."))
    return np.nan
