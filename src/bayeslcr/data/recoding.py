"""Code new rows by a fit's codebook."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data import rows
from bayeslcr.data.codebook import Codebook
from bayeslcr.data.columns.levels import (
    Categories,
    Level,
    count_distinct,
    match_levels,
    read_categories,
)
from bayeslcr.data.columns.numbers import read_numbers
from bayeslcr.data.columns.suspects import is_customary
from bayeslcr.data.columns.variables import MOST_SPELLINGS, Values, numeric
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.options import spelled
from bayeslcr.data.predictors.design import Variable
from bayeslcr.data.predictors.rank import check_finite
from bayeslcr.data.sources.reading import read_table, respondents
from bayeslcr.data.sources.table import Column
from bayeslcr.data.text import key, listed, quoted
from bayeslcr.errors import InputError

_UNSEEN = -2


def recode(
    codebook: Codebook, data: Any, *, id: str | None, sheet: str | int | None, encoding: str | None
) -> Dataset:
    """Read `data` as the codebook's own data was read. See `Codebook.code`."""
    design = codebook.design
    items = [item.name for item in codebook.items]
    needed = items + [variable.name for variable in design.variables]
    table = read_table(data, [needed, id], sheet=sheet, encoding=encoding)
    if absent := [name for name in needed if name not in table.names]:
        raise InputError(
            f"The model needs columns that the new data lacks: {listed(absent)}. "
            f"{table.names.suggestion(absent[0])} Add an empty column for an item that was "
            "not asked."
        )
    if id is None and codebook.id is not None and codebook.id in table.names:
        id = codebook.id
    items += [item.name for item in codebook.set_aside if item.name in table.names]
    table = respondents(table, [table.names.position(name) for name in items])

    values: dict[str, Values] = {}
    for variable in design.variables:
        column = table.column(variable.name)
        if variable.levels is None:
            values[variable.name] = _measurement(column, variable)
        else:
            values[variable.name] = _match(
                column, variable.levels, variable.codes, variable.missing
            )
    causes = {
        f"missing {name}": found.index == -1 if isinstance(found, Categories) else np.isnan(found)
        for name, found in values.items()
    }
    used = np.ones(table.rows, bool)
    for applies in causes.values():
        used &= ~applies

    answers = np.empty((table.rows, len(codebook.items)), np.int8)
    for position, item in enumerate(codebook.items):
        column = table.column(item.name)
        found = _match(column, item.answers, item.codes, item.missing)
        _check_seen(column, found, used, "answer")
        answers[:, position] = found.index
    blank = (answers == -1).all(axis=1)
    for name, value in values.items():
        if isinstance(value, Categories):
            # The fit left out blank respondents, so it may never have met their category.
            _check_seen(table.column(name), value, used & ~blank, "category")
            causes[f"unseen category of {name}"] = value.index == _UNSEEN
    for applies in causes.values():
        used &= ~applies
    if not design.terms:
        used &= ~blank

    frame = rows.predictor_frame(values, used)
    check_finite(design, frame, np.flatnonzero(used) + 1)
    index = rows.row_index(table, id)
    excluded = rows.exclusions(index, used, {rows.NO_ANSWERS: blank, **causes})
    counts = np.ones(len(frame), np.int64)
    return Dataset(codebook, answers[used], frame, counts, used, index, excluded)


def _measurement(column: Column, variable: Variable) -> NDArray[np.float64]:
    """A numeric predictor, refusing a missing-value code far from anything in the fit."""
    parsed = read_numbers(column, variable.missing)
    low, high = variable.plausible or (-np.inf, np.inf)
    real = {key(code) for code in variable.real}
    for code in np.unique(parsed.numbers[(parsed.numbers < low) | (parsed.numbers > high)]):
        if is_customary(code) and key(code) not in real:
            row, cell = column.first_row(parsed.numbers == code)
            raise InputError(
                f"The column {quoted(column.name)} has {quoted(cell)} in row {row:,}, far from its "
                "values in the fit. That looks like a missing-value code. Blank it, or fit again "
                f"with {spelled('missing', column.name, [key(code)])} or "
                f"{spelled('real', column.name, [key(code)])}."
            )
    return numeric(column, parsed, may_be_categories=False)


def _match(
    column: Column, texts: Sequence[str], codes: Sequence[str], missing: Sequence[str]
) -> Categories:
    """The column under a fit's levels, with `_UNSEEN` in rows that have another."""
    parsed = read_numbers(column, missing)
    if (distinct := count_distinct(column, parsed)) > MOST_SPELLINGS:
        raise InputError(
            f"The column {quoted(column.name)} has {distinct:,} different values, but in the fit "
            f"it had only {listed(texts)}. Check that it is the same column."
        )
    found = read_categories(column, parsed)
    positions = [at if at >= 0 else _UNSEEN for at in match_levels(found, texts, codes)]
    return found.arranged((Level(text, text) for text in texts), positions)


def _check_seen(column: Column, found: Categories, among: NDArray[np.bool_], noun: str) -> None:
    unseen = among & (found.index == _UNSEEN)
    if unseen.any():
        row = int(np.argmax(unseen))
        raise InputError(
            f"The column {quoted(column.name)} has the {noun} "
            f"{quoted(column.shown(row))} in row {row + 1:,}, which the fit never saw. It knows "
            f"{listed(found.texts, 12)}. Correct or blank the cell, or fit again with that "
            f"{noun} in the data or declared in answers= or missing= (--answers, --missing)."
        )
