"""Matching outcomes to the rows of a fit."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.events import follow_up
from bayeslcr.data.options.names import Selection, entries
from bayeslcr.data.predictors.distribution import as_numbers
from bayeslcr.data.recoding import recode, recode_outcomes
from bayeslcr.data.text import fold, listed, quoted, tidy
from bayeslcr.errors import InputError

_SAME_ROWS = "Give the data that was fitted, in the same order, with the outcomes as more columns."


class Outcomes(NamedTuple):
    """Each has a row for each row used, unless it has no columns."""

    outcomes: pd.DataFrame
    survival: pd.DataFrame  # the time and the event, as `follow_up` codes them
    covariates: pd.DataFrame  # that they are adjusted for

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        values: pd.DataFrame,
        survival: pd.DataFrame,
        covariates: pd.DataFrame,
        events: Sequence[str],
    ) -> "Outcomes":
        """From those of every input row. ``events`` are any values named as the event."""
        outcomes = set(map(fold, [*values, *survival]))
        if both := [name for name in covariates if fold(name) in outcomes]:
            raise InputError(
                f"The outcome {quoted(both[0])} cannot be adjusted for itself. Take it out of "
                "adjust_for= (--adjust-for) or of the outcomes."
            )
        values = _in_rows_used(dataset, values, "an outcome")
        if len(survival := _in_rows_used(dataset, survival, "an outcome")):
            survival = follow_up(survival, events)
        covariates = _in_rows_used(dataset, covariates, "a covariate")
        if len(covariates) and covariates.isna().any(axis=1).all():
            raise InputError(
                f"No row has a value of each of {listed(covariates)}. Take one out of adjust_for= "
                "(--adjust-for)."
            )
        return cls(values, survival, covariates)


def _in_rows_used(dataset: Dataset, frame: pd.DataFrame, role: str) -> pd.DataFrame:
    if not len(frame.columns):
        return pd.DataFrame()
    if len(frame) != len(dataset.used):
        raise _other_length(len(frame), dataset)
    frame = frame[dataset.used].reset_index(drop=True)
    items = {fold(item.name) for item in dataset.codebook.items}
    for name, column in frame.items():
        if fold(name) in items:
            raise InputError(
                f"The column {quoted(name)} is used as both an item and {role}. Take it out of "
                "one. The profiles already give each item by class."
            )
        if column.isna().all():
            raise InputError(
                f"The {role.split()[1]} {quoted(name)} has no value in any row that was used."
            )
    return frame


def read_outcomes(
    dataset: Dataset,
    data: Any,
    columns: Selection,
    survival: Sequence[str] = (),
    adjust_for: Selection = None,
    **options: Any,
) -> Outcomes:
    """From the fit's data with more columns, laid out as it was.

    The `options` are those of ``with_outcomes``.
    """
    check_same_rows(dataset, data, options.get("sheet"), options.get("encoding"))
    codebook = dataset.codebook
    options |= {"counts": codebook.counts, "weights": codebook.survey.weights}
    if not entries(columns) and not survival:
        raise InputError("Name the outcomes' columns, or a time and an event in survival=.")
    values, times, covariates = (
        recode_outcomes(codebook, data, names, **options) if entries(names) else pd.DataFrame()
        for names in (columns, survival[:2], adjust_for)
    )
    if survival and len(times.columns) != 2:
        raise InputError("survival= takes one column of times and one of events, and no pattern.")
    return Outcomes.of(dataset, values, times, covariates, survival[2:])


def check_same_rows(
    dataset: Dataset, data: Any, sheet: str | int | None, encoding: str | None
) -> None:
    """Refuse data whose answers, predictors or ids are not the fit's, row by row."""
    codebook = dataset.codebook
    weighing = {"counts": codebook.counts, "weights": codebook.survey.weights}
    new = recode(codebook, data, sheet=sheet, encoding=encoding, **weighing)
    if len(new.used) != len(dataset.used):
        raise _other_length(len(new.used), dataset)
    same = new.used[dataset.used]
    if same.all():
        kept = dataset.used[new.used]
        cells = tuple(range(1, dataset.answers.ndim))
        same = (new.answers[kept] == dataset.answers).all(cells)
        same &= np.isclose(new.values[kept], dataset.values, 1e-6, 0, equal_nan=True).all(cells)
        for name, column in dataset.predictors.items():
            again = as_numbers(new.predictors[name])[kept]
            same &= np.isclose(as_numbers(column), again, 1e-6, 0, equal_nan=True)
        if dataset.codebook.id is not None and new.index.name == dataset.index.name:
            ids = [reading.index[dataset.used].map(tidy) for reading in (dataset, new)]
            same &= ids[0] == ids[1]
    if not same.all():
        row = new.row_numbers[dataset.used][same.argmin()]
        raise InputError(
            f"Row {row:,} has other answers, predictors or id than it had in the fit. {_SAME_ROWS}"
        )


def _other_length(rows: int, dataset: Dataset) -> InputError:
    noun = "people" if dataset.codebook.waves else "rows"
    return InputError(
        f"The data has {rows:,} {noun}, but the fit's had {len(dataset.used):,}. {_SAME_ROWS}"
    )
