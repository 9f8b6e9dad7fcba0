"""Code new rows by a fit's codebook."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from bayeslcr.data import rows
from bayeslcr.data.codebook import Codebook, Item
from bayeslcr.data.columns.amounts import bound_of
from bayeslcr.data.columns.free_text import RARE, could_be_typed
from bayeslcr.data.columns.levels import Categories, Level, read_categories
from bayeslcr.data.columns.numbers import BLANKS, read_numbers, with_bounds
from bayeslcr.data.columns.tally import Floats
from bayeslcr.data.columns.variables import Values
from bayeslcr.data.columns.vetting import MOST_NAMED, doubt_about, undeclared_extremes
from bayeslcr.data.columns.wild import EXTREME, implausible_values
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.measurements import checked_for_type, stop_if_lost
from bayeslcr.data.options.codes import ALL_ITEMS, Declared
from bayeslcr.data.options.doubts import Doubt, Doubts, settled, stop_at, try_remedies
from bayeslcr.data.options.names import Names, Selection
from bayeslcr.data.options.request import Remedy, Request
from bayeslcr.data.predictors.rank import check_finite
from bayeslcr.data.respondents.condition import columns_in
from bayeslcr.data.sources.table import Column, Mask
from bayeslcr.data.survey import Source, Survey, open_survey
from bayeslcr.data.text import key, listed, number_of, quoted, text_of, tidy
from bayeslcr.data.variable_reading import read_variables
from bayeslcr.errors import InputError

T = TypeVar("T")

_UNSEEN = -2


def recode(codebook: Codebook, data: Any, **options: Any) -> Dataset:
    """Read new rows as the fit's were read, matching columns by name.

    A row with no answers is used if it has any of the model's predictors. The fit's id column is
    used if the data has it and ``id`` names no other. The fit's ``where`` applies if the data has
    any of its columns and no other is given; ``where=""`` takes every row.

    The `options` are those of `Request` that say how a file is read. Codes add to the fit's.
    """
    return _read_as_fitted(codebook, data, Request.of(**options), partial(_coded, codebook))


def recode_outcomes(
    codebook: Codebook, data: Any, columns: Selection, **options: Any
) -> pd.DataFrame:
    """Read further columns of the fit's data, for every input row.

    The `options` are those of `Request`, and a plain list of codes is for all the `columns`.
    """
    request = Request.of(outcomes=columns, **options)

    def by_column(given: dict[str, list[str]]) -> dict[str, list[str]]:
        codes = dict(given)
        if general := codes.pop(ALL_ITEMS, None):
            codes |= {name: [*general, *codes.get(name, ())] for name in request.outcomes}
        return codes

    request = replace(request, missing=by_column(request.missing), real=by_column(request.real))
    return _read_as_fitted(codebook, data, request, _outcomes)


def _outcomes(survey: Survey, request: Request) -> pd.DataFrame:
    """The requested outcomes, as float64 or Categorical, for every input row."""
    names = survey.table.names
    doubts = Doubts()
    forced = names.select(request.categorical).values()
    values = read_variables(survey, names.select(request.outcomes), forced, doubts)
    doubts.stop()
    return rows.outcome_frame(values, rows.row_index(survey.whole, request.id))


def _read_as_fitted(
    codebook: Codebook, data: Any, request: Request, read: Callable[[Survey, Request], T]
) -> T:
    layout = codebook.layout
    needed = [column.name for column in codebook.columns]
    source = Source(data, [needed, list(layout.split)])
    header = layout.header if request.header is None else request.header
    request = replace(request, header=header, decimal=request.decimal or layout.decimal)
    if request.where is None and layout.where:
        table = try_remedies(source.table, request).result
        if table is None or any(name in table.names for name in columns_in(layout.where)):
            request = replace(request, where=layout.where)

    def attempt(request: Request) -> T:
        table = source.table(request)
        request = _as_fitted(request, codebook, table.names)
        return read(open_survey(table, request, layout.split, to_fit=False), request)

    return settled(attempt, request)


def _as_fitted(request: Request, codebook: Codebook, names: Names) -> Request:
    """The request, with the fit's own options for those of its columns that are here."""
    layout = codebook.layout

    def present(columns: Iterable[str]) -> list[str]:
        return [name for name in columns if name in names]

    def merged(given: Any, fitted: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
        return given | {name: [*fitted[name], *given.get(name, ())] for name in present(fitted)}

    items = [item.name for item in codebook.items] + [item.name for item in codebook.set_aside]
    variables = codebook.design.variables
    missing = {column.name: column.missing for column in codebook.columns if column.missing}
    answers = {item.name: item.answers for item in codebook.coded}
    types = {item.name: item.type for item in codebook.measured}
    return replace(
        request,
        items=present([*items, *layout.split]),
        predictors=present(variable.name for variable in variables),
        types={name: types[name] for name in present(types)},
        id=request.id or next(iter(present([codebook.id or ""])), None),
        counts=request.counts if request.counts and request.counts in names else None,
        weights=request.weights if request.weights and request.weights in names else None,
        max_weight=request.max_weight if request.weights and request.weights in names else None,
        ticks=[*request.ticks, *present(layout.ticks)],
        split=[*request.split, *present(layout.split)],
        missing=merged(request.missing, missing | layout.missing),
        real=merged(request.real, layout.real),
        answers={name: list(answers[name]) for name in present(answers)},
    )


def _coded(codebook: Codebook, survey: Survey, request: Request) -> Dataset:
    design, names = codebook.design, survey.table.names
    if absent := [column.name for column in codebook.columns if column.name not in names]:
        raise InputError(
            f"The model needs columns that the new data lacks: {listed(absent)}. "
            f"{names.suggestion(absent[0])} Add an empty column for an item that was not asked."
        )
    doubts = Doubts()
    values: dict[str, Values] = {}
    for variable in design.variables:
        with doubts.gathering():
            column, declared = survey.column(variable.name)
            if variable.levels is None:
                declared = declared._replace(real=[*variable.real, *declared.real])
                numbers = _numbers(column, declared, variable.plausible)
                values[variable.name] = numbers[column.index]
            else:
                found = _categories(column, declared.missing, variable.levels, variable.codes)
                values[variable.name] = found
    gaps = {name: rows.is_missing(found) for name, found in values.items()}
    causes = {
        f"missing {name}": lacking
        for name, lacking in gaps.items()
        if not codebook.distribution or name == codebook.dependence.direct
    }
    used = ~np.any([~survey.chosen, *causes.values()], axis=0)

    items: list[Values] = []
    blank = np.ones(len(used), bool)
    for item in codebook.items:
        with doubts.gathering():
            column, declared = survey.column(item.name)
            if item.measured:
                general = survey.declarations.general(names.position(item.name))
                items.append(_measurements(column, declared, general, item))
            else:
                found = _categories(column, declared.missing, item.answers, item.codes)
                items.append(found)
                _check_seen(column, found, used, "answer")
            blank &= rows.is_missing(items[-1])
    for name, value in values.items():
        if isinstance(value, Categories):
            # The fit left out blank respondents, so it may never have met their category.
            with doubts.gathering():
                _check_seen(survey.table.column(name), value, used & ~blank, "category")
            causes[f"unseen category of {name}"] = value.index == _UNSEEN
    doubts.stop()
    used &= ~np.any([np.all([blank, *gaps.values()], axis=0), *causes.values()], axis=0)

    frame = rows.predictor_frame(values, used)
    check_finite(design, frame, np.flatnonzero(used) + 1)
    index = rows.row_index(survey.whole, request.id)
    excluded = rows.exclusions(
        index, used, {rows.NO_ANSWERS: blank, **causes}, survey.left_out, survey.whole.row_numbers
    )
    counts = np.ones(len(frame), np.int64)
    answers, measured = rows.item_matrices(items, used)
    return Dataset(codebook, answers, measured, frame, counts, used, index, excluded)


def _measurements(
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


def _categories(
    column: Column, missing: Sequence[str], texts: Sequence[str], codes: Sequence[str]
) -> Categories:
    """The column under a fit's levels, with `_UNSEEN` in rows that have another."""
    found = read_categories(column, read_numbers(column, missing, real=texts))
    typed = texts.index(RARE) if RARE in texts else -1 if RARE in missing else _UNSEEN
    by_text = {key(text): position for position, text in enumerate(texts)}
    by_code = {key(code): position for position, code in enumerate(codes)}
    positions = []
    for level in found.levels:  # Labels outrank codes.
        fallback = by_code if level.text == level.code else by_text
        unknown = typed if could_be_typed(key(level.text)) else _UNSEEN
        positions.append(by_text.get(key(level.text), fallback.get(key(level.code), unknown)))
    return found.arranged((Level(text, text) for text in texts), positions)


def _check_seen(column: Column, found: Categories, among: Mask, noun: str) -> None:
    """Stop if one of these rows has an answer or a category that the fit never saw."""
    unseen = among & (found.index == _UNSEEN)
    if not unseen.any():
        return
    row = int(np.argmax(unseen))
    codes = tuple(dict.fromkeys(map(tidy, column.values[np.unique(column.index[unseen])])))
    finding = (
        f"The column {quoted(column.name)} has the {noun} {quoted(column.shown(row))} in row "
        f"{row + 1:,}, which the fit never saw. It knows {listed(found.texts, 12)}, but not "
        f"{listed(codes)}."
    )
    otherwise = f"Correct it, or fit again with that {noun} in the data or in answers= (--answers)."
    remedy = Remedy("missing", column.name, codes) if len(codes) <= MOST_NAMED else None
    stop_at([Doubt(finding, remedy, otherwise)])
