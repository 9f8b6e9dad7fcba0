"""Code new rows by a fit's codebook."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from bayeslcr.data import rows
from bayeslcr.data.codebook import Codebook
from bayeslcr.data.column_recoding import (
    UNSEEN,
    check_seen,
    recoded_categories,
    recoded_measurements,
    recoded_variable,
)
from bayeslcr.data.columns.levels import Categories
from bayeslcr.data.columns.variables import Values
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.options.codes import ALL_ITEMS
from bayeslcr.data.options.doubts import Doubts, settled, try_remedies
from bayeslcr.data.options.names import Selection
from bayeslcr.data.options.request import Request
from bayeslcr.data.panel.new_waves import as_fitted_visits, as_fitted_waves
from bayeslcr.data.panel.occasions import Cohort, CrossSection, Panel, respondents_of
from bayeslcr.data.panel.transitions import check_finite_in_intervals
from bayeslcr.data.panel.visits import check_within_reach
from bayeslcr.data.population.groups import read_groups
from bayeslcr.data.predictors.design import Variable
from bayeslcr.data.predictors.rank import check_finite
from bayeslcr.data.respondents.condition import columns_in
from bayeslcr.data.sources.table import Mask, Table
from bayeslcr.data.survey import Source, open_survey
from bayeslcr.data.text import listed, number_of
from bayeslcr.data.variable_reading import read_variables
from bayeslcr.data.waves import Waves
from bayeslcr.errors import InputError

T = TypeVar("T")


def recode(codebook: Codebook, data: Any, **options: Any) -> Dataset:
    """Read new rows as the fit's were read, matching columns by name.

    A row with no answers is used if it has any of the model's predictors. The fit's id column is
    used if the data has it and ``id`` names no other. The fit's ``where`` applies if the data has
    any of its columns and no other is given; ``where=""`` takes every row.

    A panel study's rows may be long or wide, whichever the fit's were, and may lack some waves.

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


def _outcomes(respondents: CrossSection, request: Request) -> pd.DataFrame:
    """The requested outcomes, as float64 or Categorical, for every input row."""
    survey = respondents.survey
    names = survey.table.names
    doubts = Doubts()
    respondents.check_fixed(names.select(request.outcomes), "an outcome", doubts)
    forced = names.select(request.categorical).values()
    values = read_variables(survey, names.select(request.outcomes), forced, doubts)
    doubts.stop()
    return rows.outcome_frame(values, rows.row_index(survey.whole, request.id))


def source_of(codebook: Codebook, data: Any) -> Source:
    """Return a source whose header is told by the fit's columns."""
    layout, needed = codebook.layout, [column.name for column in codebook.columns]
    return Source(data, [needed, list(layout.split), list(layout.wide.values())])


def _read_as_fitted(
    codebook: Codebook, data: Any, request: Request, read: Callable[[CrossSection, Request], T]
) -> T:
    layout, source = codebook.layout, source_of(codebook, data)

    def long_table(request: Request) -> Table:
        if codebook.growth:
            return as_fitted_visits(source.table(request), codebook, request.time)
        return as_fitted_waves(source.table(request), codebook, request.wave)

    header = layout.header if request.header is None else request.header
    request = replace(request, header=header, decimal=request.decimal or layout.decimal)
    if request.where is None and layout.where:
        table = try_remedies(long_table, request).result
        if table is None or any(name in table.names for name in columns_in(layout.where)):
            request = replace(request, where=layout.where)

    def attempt(request: Request) -> T:
        table = long_table(request)
        request = _as_fitted(request, codebook, table)
        survey = open_survey(table, request, layout.split, to_fit=False)
        names = survey.table.names
        items = [item.name for item in codebook.items if item.name in names]
        changing = (*codebook.waves.changing, *codebook.growth.changing)
        present = [name for name in changing if name in names]
        return read(respondents_of(survey, request, items, present, codebook.growth), request)

    return settled(attempt, request)


def _as_fitted(request: Request, codebook: Codebook, table: Table) -> Request:
    """The request, with the fit's own options for those of its columns that are here."""
    layout, names = codebook.layout, table.names

    def present(columns: Iterable[str]) -> list[str]:
        return [name for name in columns if name in names]

    def merged(given: Any, fitted: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
        return given | {name: [*fitted[name], *given.get(name, ())] for name in present(fitted)}

    items = [item.name for item in codebook.items] + [item.name for item in codebook.set_aside]
    variables = codebook.design.variables
    missing = {column.name: column.missing for column in codebook.columns if column.missing}
    answers = {item.name: item.answers for item in codebook.coded}
    types = {item.name: item.type for item in codebook.measured}
    if wave := (request.wave or codebook.waves.column) if codebook.waves else None:
        answers[wave] = codebook.waves.names
    has_id = codebook.id and (codebook.id in names or rows.is_index_name(table, codebook.id))
    return replace(
        request,
        items=present([*items, *layout.split]),
        predictors=present(variable.name for variable in variables),
        types={name: types[name] for name in present(types)},
        id=request.id or (codebook.id if has_id else None),
        wave=wave,
        time=(request.time or codebook.growth.column) if codebook.growth else None,
        counts=request.counts if request.counts and request.counts in names else None,
        weights=request.weights if request.weights and request.weights in names else None,
        max_weight=request.max_weight if request.weights and request.weights in names else None,
        ticks=[*request.ticks, *present(layout.ticks)],
        split=[*request.split, *present(layout.split)],
        missing=merged(request.missing, missing | layout.missing),
        real=merged(request.real, layout.real),
        answers={name: list(answers[name]) for name in present(answers)},
    )


def _coded(codebook: Codebook, respondents: CrossSection, request: Request) -> Dataset:
    survey, occasions = respondents.survey, respondents.occasions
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
            values[variable.name] = recoded_variable(*survey.column(variable.name), variable)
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
            column, declared = occasions.column(item.name)
            if item.measured:
                general = survey.declarations.general(names.position(item.name))
                items.append(recoded_measurements(column, declared, general, item))
            else:
                found = recoded_categories(column, declared.missing, item.answers, item.codes)
                items.append(found)
                check_seen(column, found, respondents.occasions_of(used), "answer")
            blank &= ~respondents.have(~rows.is_missing(items[-1]))
    for name, value in values.items():
        if isinstance(value, Categories):
            # The fit left out blank respondents, so it may never have met their category.
            with doubts.gathering():
                check_seen(survey.table.column(name), value, used & ~blank, "category")
            causes[f"unseen category of {name}"] = value.index == UNSEEN
    by_interval: dict[str, Values] = {}
    if isinstance(respondents, Panel) and codebook.waves:
        moving = [variable.name for variable in codebook.waves.design.variables]
        fixed = [name for name in moving if name not in codebook.waves.changing]
        respondents.check_fixed(fixed, "a predictor that never changed in the fit", doubts)
        for variable in codebook.waves.design.variables:
            with doubts.gathering():
                by_interval[variable.name] = _by_interval(respondents, variable, used & ~blank)
    doubts.stop()
    used &= ~np.any([np.all([blank, *gaps.values()], axis=0), *causes.values()], axis=0)

    frame = rows.predictor_frame(values, used)
    check_finite(design, frame, survey.whole.row_numbers[used])
    index = rows.row_index(survey.whole, request.id)
    excluded = rows.exclusions(
        index, used, {rows.NO_ANSWERS: blank, **causes}, survey.left_out, respondents.first_numbers
    )
    counts = np.ones(len(frame), np.int64)
    answers, measured = respondents.item_matrices(items, used)
    dataset = Dataset(codebook, answers, measured, frame, counts, used, index, excluded)
    if column_of_groups := codebook.multilevel.column:
        nesting = read_groups(
            survey.whole, column_of_groups, survey.declarations, used, to_fit=False
        )
        dataset = replace(dataset, nesting=nesting)
    if not isinstance(respondents, Panel):
        return dataset
    if isinstance(respondents, Cohort):
        times = respondents.visit_times(used, dataset.attended)
        check_within_reach(codebook.growth, respondents, times)
        return replace(dataset, times=times, file_rows=respondents.file_rows)
    moves = rows.predictor_frame(by_interval, np.repeat(used, codebook.waves.intervals))
    _fill_in_waves(moves, codebook.waves)
    check_finite_in_intervals(codebook.waves.design, moves, respondents, used)
    return replace(dataset, transition_predictors=moves, file_rows=respondents.file_rows)


def _fill_in_waves(moves: pd.DataFrame, waves: Waves) -> None:
    """Where the wave itself predicts the transitions, give its value at waves that have no row."""
    for variable in waves.design.variables:
        if variable.name == waves.column:
            read = number_of if variable.levels is None else variable.level_named
            ends = pd.Series(list(map(read, waves.names[1:])) * (len(moves) // waves.intervals))
            moves[variable.name] = moves[variable.name].fillna(
                ends.astype(moves[variable.name].dtype)
            )


def _by_interval(panel: Panel, variable: Variable, among: Mask) -> Values:
    """Read a transition predictor for every (person, interval).

    A category that the fit never saw stops the run ``among`` these people, and is else missing.
    """
    column, declared = panel.read_from(variable.name).column(variable.name)
    sources = panel.interval_rows(variable.name)
    column = column.at(np.maximum(sources, 0)).blanked(sources < 0)
    found = recoded_variable(column, declared, variable)
    if not isinstance(found, Categories):
        return found
    check_seen(column, found, np.repeat(among, len(panel.waves) - 1), "category")
    return replace(found, index=np.maximum(found.index, -1))
