"""Read the column that says when each visit was: numbers, numbered labels or dates."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data.columns.numbers import missing_codes, read_numbers
from bayeslcr.data.columns.variables import read_variable
from bayeslcr.data.growth import Growth, in_years
from bayeslcr.data.options.codes import Declared
from bayeslcr.data.options.doubts import Doubt, Doubtful
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.panel.wave_order import DATE_FORMATS, is_backwards
from bayeslcr.data.sources.table import Column, Mask
from bayeslcr.data.text import fold, listed, quoted, tidy
from bayeslcr.errors import InputError

_LABEL = re.compile(r"([^\W\d]*)[ _]?(\d+(?:\.\d+)?)[ _-]?([^\W\d]*)")  # as in "week 4" or "6m"
_ANY_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_DATE = re.compile(r"\d{4}|\d+\D\d+\D\d+")
_COMPACT_DATE = "%Y%m%d"
_TRIAL_DATES = 50  # on which a format is tried first


class Times(NamedTuple):
    """Each row's time or NaN, and what a codebook records of how they were read."""

    values: NDArray[np.float64]
    date_format: str = ""
    missing: tuple[str, ...] = ()


def read_times(column: Column, declared: Declared, fitted: Growth) -> Times:
    """Read a column of times. If the rows are new, ``fitted`` says how the fit's were read."""
    declared = declared._replace(missing=[*fitted.missing, *declared.missing])
    parsed = read_numbers(column, declared.missing, declared.real)
    given, codes = ~parsed.blank & (column.tally > 0), missing_codes(column, declared)
    times, date_format = np.full(len(given), np.nan), ""
    is_text = (parsed.words & given).any()
    if is_text or np.all((parsed.numbers[given] > 18e6) & (parsed.numbers[given] < 22e6)):
        texts = pd.Index([tidy(cell) for cell in column.values[given].tolist()], dtype=object)
        formats = DATE_FORMATS if is_text else (_COMPACT_DATE,)
        if dated := _as_dates(column, texts, formats, fitted.date_format):
            date_format, times[given] = dated
        elif is_text:
            times[given] = _as_labels(column, texts, parsed.words & given)
    if is_text or date_format:
        return Times(times[column.index], date_format, codes)
    if fitted:
        return Times(parsed.numbers[column.index])
    _check_codes_are_times(column, declared)
    plain = replace(column, categories=None, value_labels={}, nominal=False)
    numbers = read_variable(plain.blanked(parsed.blank[column.index]), (), declared.real)
    assert isinstance(numbers, np.ndarray)
    return Times(numbers, missing=codes)


def _as_dates(
    column: Column, texts: pd.Index, formats: tuple[str, ...], preferred: str
) -> tuple[str, NDArray[np.float64]] | None:
    """Return the format that reads all the texts as dates, and those in years, if one does."""
    if not len(texts) or not any(map(_DATE.search, texts[:_TRIAL_DATES])):
        return None

    def read(cells: pd.Index, form: str) -> NDArray[np.float64]:
        return in_years(pd.to_datetime(cells.str.upper(), format=form, errors="coerce", utc=True))

    possible = [it for it in formats if not np.isnan(read(texts[:_TRIAL_DATES], it)).all()]
    readings = {form: read(texts, form) for form in possible}
    whole = {form: years for form, years in readings.items() if not np.isnan(years).any()}
    if not whole:
        nearest = min(readings.values(), key=lambda it: np.isnan(it).sum(), default=None)
        if nearest is None or formats == (_COMPACT_DATE,):
            return None
        raise InputError(
            f"The column {quoted(column.name)} holds dates, but also "
            f"{listed(texts[np.isnan(nearest)])}. Write them all alike, as in 2021-03-28, or "
            "declare what is no date in missing= (--missing)."
        )
    form = preferred if preferred in whole else next(iter(whole))
    for years in whole.values() if form != preferred else ():
        if (differs := years != whole[form]).any():
            raise InputError(
                f"The dates in {quoted(column.name)}, such as {quoted(texts[differs.argmax()])}, "
                "can be read with the day or the month first. Write them as in 2021-03-28."
            )
    return form, whole[form]


def _as_labels(column: Column, texts: pd.Index, words: Mask) -> list[float]:
    """Read labels that differ only in their number, such as "week 0" and "week 4"."""
    found = [_LABEL.fullmatch(fold(text)) for text in texts]
    wordings = {it and (it[1], it[3].removesuffix("s")) for it in found}
    if len(wordings) == 1 and None not in wordings and not is_backwards(fold(texts[0])):
        return [float(it[2]) for it in found if it]
    odd = [text for text, it in zip(texts, found, strict=True) if not it] or list(texts)
    finding = f"The column of times {quoted(column.name)} has {listed(dict.fromkeys(odd))}"
    if words.sum() == 1:
        finding = column.first_cell(words)
    raise InputError(
        f"{finding}, but a curve needs to know how far apart the visits are. Write the times as "
        "numbers in one unit, such as 0, 6 and 12, or as dates. If a value means no time, declare "
        "it in missing= (--missing)."
    )


def _check_codes_are_times(column: Column, declared: Declared) -> None:
    """Stop if labels, such as "6 months" for the code 2, show that the codes are no times."""
    numbered = {code: _ANY_NUMBER.search(label) for code, label in column.value_labels.items()}
    codes = [code for code, it in numbered.items() if it and it[0] != code]
    if codes and not set(codes) <= set(map(fold, [*declared.real, *declared.missing])):
        finding = (
            f"In the column of times {quoted(column.name)}, the code {codes[0]} means "
            f"{quoted(column.value_labels[codes[0]])}. Curves would take the codes as the times."
        )
        otherwise = "If the visits are not evenly spaced, give a column of the times themselves."
        remedy = Remedy("real", column.name, tuple(codes), "Take the codes as the times")
        raise Doubtful([Doubt(finding, remedy, otherwise)])


def given_times(growth: Growth, at: Any) -> NDArray[np.float64]:
    """Read one or more times that the user asks about, which are dates if the fit's were."""
    given = list(at) if np.ndim(at) else [at]
    try:
        if growth.date_format:
            times = in_years(pd.to_datetime(list(map(str, given)), format="ISO8601", utc=True))
        else:
            times = np.array(given, float)
    except (TypeError, ValueError):
        times = np.zeros(0)
    if times.ndim != 1 or not len(times) or not np.isfinite(times).all():
        raise InputError(f"at= is a list of times, such as {list(map(growth.shown, growth.span))}.")
    return pd.unique(times)
