"""Tell a column's numbers from its blanks and its words."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.sources.table import TEXT, Column
from bayeslcr.data.text import NUMBER, fold, key, quoted
from bayeslcr.errors import InputError

BLANKS = frozenset({"", "na", "n/a", "nan", "#n/a", ".", "<na>"})

_USUAL_BLANKS = frozenset({"", "NA", "N/A", "#N/A", "."})
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ ',.])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d*)?", re.ASCII)


class Numbers(NamedTuple):
    """For each of a column's values: its number or NaN, and whether it means no answer."""

    numbers: NDArray[np.float64]
    blank: NDArray[np.bool_]

    @property
    def words(self) -> NDArray[np.bool_]:
        """Which values are neither numbers nor missing."""
        return np.isnan(self.numbers) & ~self.blank


def read_numbers(column: Column, missing: Iterable[str] = ()) -> Numbers:
    """Parse a column's values. `missing` adds codes, or their labels, to the usual blanks."""
    numbers, blank = _parse(column)
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    codes = {key(code) for code in (*missing, *column.missing)}
    absent = codes | BLANKS
    codes |= {code for code, label in column.value_labels.items() if key(label) in absent}
    if codes:
        words = np.flatnonzero(np.isnan(numbers) & ~blank)
        blank[words] = [key(value) in codes for value in column.values[words]]
        blank |= np.isin(numbers, [float(code) for code in codes if NUMBER.fullmatch(code)])
    return Numbers(np.where(blank, np.nan, numbers), blank)


def _parse(column: Column) -> Numbers:
    values = column.values
    if values.dtype != TEXT:
        return Numbers(values, np.isnan(values))
    # Most columns have one decimal mark and no other, and need no closer look.
    texts = ["nan" if text in _USUAL_BLANKS else text for text in values]
    joined = "".join(texts)
    if "_" in joined or (column.decimal_comma and "." in joined):
        return _parse_each(column)
    if column.decimal_comma:
        texts = [text.replace(",", ".") for text in texts]
    try:
        numbers = np.fromiter(map(float, texts), np.float64, len(texts))
    except ValueError:
        return _parse_each(column)
    return Numbers(numbers, np.isnan(numbers))


def _parse_each(column: Column) -> Numbers:
    """Read each value with a decimal point and with a decimal comma, and let the column decide."""
    texts = [
        text.strip().lower() if text.isascii() and text.isprintable() else fold(text)
        for text in column.values.tolist()
    ]
    blank = np.array([text in BLANKS for text in texts], bool)
    point = np.array([_number(text, ".") for text in texts], np.float64)
    comma = np.array([_number(text, ",") for text in texts], np.float64)
    only_point = ~np.isnan(point) & np.isnan(comma)
    only_comma = np.isnan(point) & ~np.isnan(comma)
    unsure = (point < comma) | (point > comma)
    use_comma = bool(only_comma.any())
    if unsure.any() and only_point.any() == use_comma:
        dotted = np.abs(point[unsure]) < np.abs(comma[unsure])
        hundreds = (np.abs(point[~unsure]) >= 100).any()
        if not use_comma and column.decimal_comma and not dotted.any():
            use_comma = True
        elif use_comma or not dotted.all() or (column.decimal_comma and hundreds):
            row, cell = column.first_row(unsure)
            raise InputError(
                f"The column {quoted(column.name)} has {quoted(cell)} in row {row:,}, where the "
                "mark could be a decimal mark or a thousands separator. Save the numbers "
                "without thousands separators, and with a decimal point."
            )
    return Numbers(np.where(only_comma | (unsure & use_comma), comma, point), blank)


def _number(text: str, decimal: str) -> float:
    """The number that the text spells with this decimal mark, or NaN."""
    other = "," if decimal == "." else "."
    if other not in text and NUMBER.fullmatch(plain := text.replace(",", ".")):
        return float(plain)
    grouped = _GROUPED.fullmatch(text)
    if grouped and grouped[1] != decimal and grouped[2] in (None, decimal):
        return float(text.replace(grouped[1], "").replace(",", "."))
    return np.nan
