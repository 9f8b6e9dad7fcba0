"""Show how each column of a file is read, and suggest a command that fits it."""

import os
import textwrap
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.dataset import read_once
from bayeslcr.data.guessing.description import WIDTH, Description, describe_all
from bayeslcr.data.guessing.panels import long_layout, wide_layout
from bayeslcr.data.guessing.roles import Guess, guess, id_names
from bayeslcr.data.guessing.suggestion import possible_counts
from bayeslcr.data.item_types import ITEM_TYPES
from bayeslcr.data.options import shell
from bayeslcr.data.options.doubts import Doubt, Doubtful, try_remedies
from bayeslcr.data.options.request import Request
from bayeslcr.data.options.types import types_by_item
from bayeslcr.data.survey import Source, open_survey
from bayeslcr.data.text import counted, listed, printable, quoted

_AS_IT_IS = "    "  # starts a line of options, which must stay whole to be pasted


def inspect(path: str | os.PathLike[str], **options: Any) -> str:
    """Describe a file's columns and suggest a ``fit`` command, as text safe for a terminal.

    The `options` are those that say how a file is laid out: ``header``, ``where``, ``ticks``,
    ``split``, ``missing``, ``decimal``, ``sheet`` and ``encoding``.
    """
    source = Source(path)
    asked = Request.of(**options)
    trial = try_remedies(
        lambda options: open_survey(source.table(options), options, to_fit=False), asked
    )
    survey = trial.result
    request = trial.request
    # Text in a wrong encoding reads without a fault, so no encoding is tried unasked.
    if survey is None or request.encoding != asked.encoding:
        raise Doubtful(trial.doubts, asked)
    columns = describe_all(survey)
    table = survey.table
    size = f"{counted(table.rows, 'row')}, {counted(len(columns), 'column')}"
    lines = [f"{path}: {size}" + (f", from the sheet {table.sheet}" if table.sheet else "")]
    lines += [
        f"Left out: {rows.sum():,} {why}" for why, rows in survey.left_out.items() if rows.any()
    ]
    lines.append("")
    for column in columns:
        lines.append(f"{column.name}: {column.lines[0]}")
        for detail in filter(None, (column.label, *column.lines[1:], *column.checks)):
            lines += [f"    {line}" for line in textwrap.wrap(detail, WIDTH)]
    request = replace(request, sheet=table.sheet)
    lines += ["", *_suggestion(source, request, columns, trial.doubts)]
    return "\n".join(map(printable, lines))


def _suggestion(
    source: Source, request: Request, columns: list[Description], earlier: tuple[Doubt, ...]
) -> list[str]:
    """The fullest guess that can be read, with the remedies that it needs."""
    found = guess(columns)
    if found.are_scores:
        request = replace(request, types={"*": "normal"})
    if not found.items:
        none = "No column looks like an item with a few distinct answers."
        return _wrapped([none, *_measured_note(found)])
    plain = replace(request, items=found.items)
    with_predictors = replace(plain, predictors=found.predictors, categorical=found.categorical)
    for attempt, id in product((with_predictors, plain), dict.fromkeys((found.id, None))):
        trial = try_remedies(partial(read_once, source), replace(attempt, id=id))
        if trial.result is not None:
            break
    else:
        return ["No command can be suggested yet.", *str(Doubtful(trial.doubts)).splitlines()]
    dataset = trial.result[0]
    request = trial.request
    if counts := possible_counts(found, dataset):
        note = (
            f"No command is suggested, as it depends on what {quoted(counts)} is. No two rows are "
            "alike, as in a table of frequencies. If each row stands for that many respondents, "
            f"fit with {shell.option('counts', counts)}. The items seem to be "
            f"{listed(found.items, 30)}."
        )
        return _wrapped([note])
    notes = _notes(found, request, columns, [*earlier, *trial.doubts])
    notes += _ordinal_note(source, request, dataset.codebook)
    notes += _shape_note(found, request, columns)
    notes += _measured_note(found)
    notes += _panel_note(source, with_predictors, found, columns)
    return [
        *_wrapped(notes),
        "A command to start from. Check its guess at the items and predictors:",
        _command(source, request),
    ]


def _command(source: Source, request: Request) -> str:
    path = shell.path_word(os.fspath(source.data))
    return " ".join(["bayeslcr fit", path, *request.command_words(), "--out results"])


def _panel_note(
    source: Source, request: Request, found: Guess, columns: list[Description]
) -> list[str]:
    """Offer a command for transitions, if the file is laid out by wave and that can be read."""
    templates, waves = wide_layout(found.items)
    if long := long_layout(source.table(request), id_names(columns), found.items):
        request = replace(request, id=long[0], wave=long[1])
        seen = f"Each {quoted(long[0])} has a row for each {quoted(long[1])} that they came to"
    elif templates:
        request = replace(request, id=found.id, items=templates)
        seen = f"Columns repeat for {listed(waves)}"
    else:
        return []
    for attempt in (request, replace(request, predictors=[], categorical=[])):
        if (trial := try_remedies(partial(read_once, source), attempt)).result is not None:
            note = f"{seen}, as in a panel study. To model how people move between classes, use:"
            orders = [doubt for doubt in trial.doubts if doubt.option == "answers"]
            checks = [f"Check, if you do: {doubt.finding} {doubt.otherwise}" for doubt in orders]
            other = "--time in place of --wave" if long else "{time} in place of {wave}"
            curves = f"For classes of people by how a score changes, give that item, and {other}."
            return [note, _AS_IT_IS + _command(source, trial.request), *checks, curves]
    return []


def _notes(
    found: Guess, request: Request, columns: list[Description], doubts: list[Doubt]
) -> list[str]:
    notes = [f"Check: {doubt.finding}" for doubt in doubts if doubt.option not in (None, "missing")]
    if any(doubt.option == "missing" for doubt in doubts):
        notes.append(
            "Check: the command takes the doubtful values above as missing. For one that is real, "
            "write --real in place of --missing."
        )
    if found.id and not request.id:
        notes.append(f"Check: {quoted(found.id)} is not used as the id, as some rows share one.")
    if request.categorical:
        notes.append(
            f"Check: the command takes the codes of {listed(request.categorical)} as categories. "
            "Leave out of --categorical any whose codes are amounts."
        )
    if found.design:
        notes.append(
            f"Not used, as they may be a survey's design: {listed(found.design)}. If so, name them "
            "in --weights, --strata and --clusters, or the results will describe only the sample."
        )
    used = {*request.items, *request.predictors, request.id, *found.design}
    usable = [column.name for column in columns if column.kind in ("answers", "numbers")]
    if unused := [name for name in usable if name not in used]:
        notes.append(f"Not used, though some may be items or predictors: {listed(unused, 30)}.")
    return notes


def _ordinal_note(source: Source, request: Request, codebook: Codebook) -> list[str]:
    """Say which items look ordinal, with the options under which they are read so."""
    names = [item.name for item in codebook.look_ordinal]
    if not names:
        return []
    ordinal = replace(request, types=types_by_item(codebook.ordinal_types))
    trial = try_remedies(partial(read_once, source), ordinal)
    remedies = [doubt.remedy for doubt in trial.doubts if doubt.remedy]
    added = Request(types=ordinal.types).amended(*remedies).command_words()
    which = "The items" if len(names) == len(codebook.items) else f"The items {listed(names)}"
    note = (
        f"{which} look ordinal, with three or more answers in order. The command below makes no "
        "use of that order. If the answers are steps of a scale, and not codes for kinds, add:"
    )
    checks = [f"Check, if you do: {doubt.finding}" for doubt in trial.doubts]
    return [note, _AS_IT_IS + " ".join(added), *checks]


def _shape_note(found: Guess, request: Request, columns: list[Description]) -> list[str]:
    """Say which scores suit another type than the one in the command, with the whole option."""
    if not found.are_scores:
        return []
    likeliest = {it.name: it.measured_types[0] for it in columns if it.name in found.items}
    others = {name: kind for name, kind in likeliest.items() if ITEM_TYPES[kind].purpose}
    if not others:
        return []
    by_type = defaultdict(list)
    for name, kind in others.items():
        by_type[kind].append(name)
    seen = "; ".join(f"{ITEM_TYPES[kind].suits} in {listed(it)}" for kind, it in by_type.items())
    types = request.types | others
    if len(others) == len(likeliest) and len(by_type) == 1:
        types = dict.fromkeys(request.types, *by_type)
    return [
        f"There seem to be {seen}. As normal items, such shapes can come out as classes. To model "
        "them, write this in place of the command's --types:",
        _AS_IT_IS + " ".join(Request(types=types).command_words()),
    ]


def _measured_note(found: Guess) -> list[str]:
    """Say which columns could be measured items, and of which types."""
    by_types = defaultdict(list)
    for column in found.measured:
        by_types[" or ".join(column.measured_types)].append(column.name)
    if not by_types:
        return []
    choices = "; ".join(f"{listed(names, 30)} as {types}" for types, names in by_types.items())
    first = found.measured[0]
    items = [] if first.name in found.items else [first.name]
    example = Request(items=items, types={first.name: first.measured_types[0]})
    return [
        f"Could be measured items: {choices}. To use one so, add options such as:",
        _AS_IT_IS + " ".join(example.command_words()),
    ]


def _wrapped(notes: list[str]) -> list[str]:
    wrap = partial(textwrap.wrap, width=WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    wrapped = ([note] if note.startswith(_AS_IT_IS) else wrap(note) for note in notes)
    return [line for lines in wrapped for line in lines]
