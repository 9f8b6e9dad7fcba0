"""Show how each column of a file is read, and suggest a command that fits it."""

import os
import re
import shlex
import textwrap
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from bayeslcr.data.columns.items import read_item
from bayeslcr.data.columns.levels import Categories, count_distinct
from bayeslcr.data.columns.numbers import read_numbers
from bayeslcr.data.columns.suspects import SuspectCodes
from bayeslcr.data.columns.variables import Values, read_counts, read_variable
from bayeslcr.data.dataset import prepare
from bayeslcr.data.names import is_named
from bayeslcr.data.options import by_column, option_value
from bayeslcr.data.rows import is_missing
from bayeslcr.data.sources.reading import read_table, respondents
from bayeslcr.data.sources.table import Column
from bayeslcr.data.text import counted, fold, printable
from bayeslcr.errors import InputError

_ID = re.compile(r"(.*[\W_])?id|(response|respondent|case|subject|participant|person)_?(id)?|seqn")
_COUNTS = re.compile(r"counts?|freq|frequency|n")
_BACKGROUND = re.compile(r"age|sex|gender|race|ethnic.*|educ.*|income|region|marital.*|degree")
_BOOKKEEPING = re.compile(
    r"(.*[\W_])?(class|cluster|weights?|wt|wgt)|status|progress|finished|duration.*|ipaddress|"
    r"location(lat|long)itude|distributionchannel|userlanguage|recipient.*|externalreference"
)
_WIDTH = 96
_MOST_SHOWN = 12
_MOST_PREDICTORS = 10


@dataclass(frozen=True)
class _Reading:
    """What a column turned out to be, and what to say about it."""

    name: str
    kind: str
    lines: tuple[str, ...]
    answers: tuple[str, ...] = ()
    suspects: tuple[str, ...] = ()
    mostly_filled: bool = False


def inspect(
    path: str | os.PathLike[str], *, sheet: str | int | None = None, encoding: str | None = None
) -> str:
    """Describe a file's columns and suggest a ``fit`` command, as text safe for a terminal."""
    table = read_table(path, [], sheet=sheet, encoding=encoding)
    named = [at for at, name in enumerate(table.names.names) if is_named(name)]
    table = respondents(table)
    repeats = Counter(table.names.names)
    size = f"{counted(table.rows, 'row')}, {counted(len(named), 'column')}"
    lines = [f"{path}: {size}" + (f", from the sheet {table.sheet}" if table.sheet else ""), ""]
    readings = []
    for position in named:
        column = table.load(position)
        if repeats[column.name] > 1:
            reading = _Reading(column.name, "other", ("a duplicated name: rename it to use it",))
        else:
            reading = _read(column)
        readings.append(reading)
        lines.append(f"{column.name}: {reading.lines[0]}")
        for detail in filter(None, (column.label, *reading.lines[1:])):
            lines += [f"    {line}" for line in textwrap.wrap(detail, _WIDTH)]
    source = {"sheet": table.sheet, "encoding": encoding}
    return "\n".join(map(printable, [*lines, "", *_suggestion(path, readings, source)]))


def _read(column: Column, suspects: tuple[str, ...] = ()) -> _Reading:
    name, rows = column.name, len(column.index)
    try:
        parsed = read_numbers(column, suspects)
        if parsed.blank.all():
            return _Reading(name, "other", ("empty",))
        if _ID.fullmatch(fold(name)) and 2 * count_distinct(column, parsed) > rows:
            return _Reading(name, "id", ("an id",))
        if _COUNTS.fullmatch(fold(name)):
            total = read_counts(column).sum()
            return _Reading(name, "counts", (f"counts, {total:,} in all",))
        try:
            return _described(name, "item", read_item(column, suspects), suspects)
        except SuspectCodes:
            raise
        except InputError:
            return _described(name, "predictor", read_variable(column, suspects), suspects)
    except SuspectCodes as error:
        reading = _read(column, (*suspects, *error.counts))
        codes = ", ".join(f"{code} ({counted(n, 'row')})" for code, n in error.counts.items())
        note = f"Check: taken here as missing, but a fit needs --missing or --real for {codes}."
        return replace(reading, lines=(*reading.lines, note))
    except InputError as error:
        return _Reading(name, "other", ("not usable as it is", str(error)))


def _described(name: str, kind: str, values: Values, suspects: tuple[str, ...]) -> _Reading:
    absent = is_missing(values)
    missing = f"{int(absent.sum()):,} missing"
    filled = bool(absent.mean() <= 0.2)
    if not isinstance(values, Categories):
        span = f"numbers from {np.nanmin(values):g} to {np.nanmax(values):g}, {missing}"
        return _Reading(name, kind, (span,), (), suspects, filled)
    given = sum(level.rows > 0 for level in values.levels)
    shown = [f"{level.text} ({level.rows:,})" for level in values.levels[:_MOST_SHOWN]]
    if len(values.levels) > _MOST_SHOWN:
        shown.append(f"and {len(values.levels) - _MOST_SHOWN:,} more")
    if len(together := " | ".join(shown)) <= _WIDTH:
        shown = [together]
    lines = (f"{counted(len(values.levels), 'answer')}, {missing}", *shown)
    return _Reading(name, kind if given > 1 else "other", lines, values.texts, suspects, filled)


def _roles(readings: list[_Reading]) -> tuple[list[_Reading], list[_Reading]]:
    """Guess the items, which come in families that share a stem or a scale, and the predictors."""
    usable = [
        reading
        for reading in readings
        if reading.kind in ("item", "predictor")
        and reading.name.isprintable()
        and not _BOOKKEEPING.fullmatch(fold(reading.name))
    ]
    possible = [r for r in usable if r.kind == "item" and not _BACKGROUND.fullmatch(fold(r.name))]
    stems = Counter(_stem(reading.name) for reading in possible)
    scales = Counter(reading.answers for reading in possible)
    items = [r for r in possible if stems[_stem(r.name)] > 1 or scales[r.answers] > 2]
    if 2 * len(items) < len(possible) or len(items) < 3:
        items = possible
    taken = {item.name for item in items}
    others = [r for r in usable if r.name not in taken and r.mostly_filled]
    return items, [r for r in others if not r.answers or r.kind == "item"][:_MOST_PREDICTORS]


def _stem(name: str) -> str:
    return re.split(r"[\d_]", fold(name))[0]


def _suggestion(
    path: str | os.PathLike[str], readings: list[_Reading], source: dict[str, str | None]
) -> list[str]:
    """The fullest guess that `prepare` accepts."""
    items, predictors = _roles(readings)
    if not items:
        return ["No column looks like an item, which has a few distinct answers."]
    single = dict(source)
    for kind in ("id", "counts"):
        single[kind] = next((reading.name for reading in readings if reading.kind == kind), None)
    for chosen in (predictors, []):
        missing = [option_value(r.name, r.suspects) for r in items + chosen if r.suspects]
        try:
            names = _names(items), _names(chosen)
            prepare(path, *names, missing=by_column(missing), **single)
        except InputError as error:
            refusal = str(error)
            continue
        options = [("items", value) for value in names[0]]
        options += [("predictors", value) for value in names[1]]
        options += [("missing", value) for value in missing]
        options += [(option, value) for option, value in single.items() if value is not None]
        file = os.fspath(path)
        words = ["bayeslcr", "fit", f"./{file}" if file.startswith("-") else file]
        for option, value in options:
            words += [f"--{option}={value}"] if value.startswith("-") else [f"--{option}", value]
        command = shlex.join([*words, "--out", "results"])
        return ["A command to start from. Check its guess at the items and predictors:", command]
    return [f"No command can be suggested yet. {refusal}"]


def _names(readings: list[_Reading]) -> list[str]:
    """Option values: one comma-separated list, or a value for each name if any has symbols."""
    names = [reading.name for reading in readings]
    plain = names and all(re.fullmatch(r"[\w. ]+", name) for name in names)
    return [",".join(names)] if plain else names
