"""Account for every input row: its id, and why it was left out if it was."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data.columns.levels import Categories
from bayeslcr.data.columns.variables import Values
from bayeslcr.data.sources.table import TEXT, Mask, Positions, Table
from bayeslcr.data.text import fold, text_of, tidy

NO_ANSWERS = "no answers"
ZERO_COUNT = "count is 0"
ZERO_WEIGHT = "weight is 0"
NOT_CHOSEN = "outside the rows chosen"
TRIAL = "marked as a preview, a test or spam"


def is_index_name(table: Table, name: str) -> bool:
    """Whether the name is that of a pandas frame's index, and of no column."""
    index = table.index
    return index is not None and name not in table.names and fold(index.name) == fold(name)


def row_index(table: Table, id: str | None) -> pd.Index:
    """The ids as typed, or else a pandas frame's own index, or else row numbers from 1."""
    if id is None or is_index_name(table, id):
        return pd.RangeIndex(1, table.rows + 1, name="row") if table.index is None else table.index
    column = table.column(tidy(id))
    if column.original is not None:
        return pd.Index(column.original, name=column.name)
    texts = np.array([text_of(value).strip() for value in column.values.tolist()], TEXT)
    return pd.Index(texts[column.index], name=column.name)


def is_missing(values: Values) -> Mask:
    """For each row, whether it has no value."""
    return values.index == -1 if isinstance(values, Categories) else np.isnan(values)


def taken(values: Values, rows: Positions) -> Values:
    """The values in these rows, and a missing one for a row of -1."""
    if isinstance(values, Categories):
        return Categories(values.levels, np.append(values.index, np.int16(-1))[rows])
    return np.append(values, np.nan)[rows]


def as_array(values: Values, rows: Mask | slice) -> np.ndarray | pd.Categorical:
    """Some rows of a column, ready for a frame."""
    if isinstance(values, Categories):
        return pd.Categorical.from_codes(values.index[rows], list(values.texts))
    return values[rows]


def item_matrices(
    items: Collection[Values], used: Mask
) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
    """The coded items' answers and the measured items' values, in the rows used."""
    coded = [found.index for found in items if isinstance(found, Categories)]
    measured = [found for found in items if not isinstance(found, Categories)]
    answers = np.empty((used.sum(), len(coded)), np.int8)
    values = np.empty((used.sum(), len(measured)), np.float64)
    for position, index in enumerate(coded):
        answers[:, position] = index[used]
    for position, numbers in enumerate(measured):
        values[:, position] = numbers[used]
    return answers, values


def predictor_frame(values: Mapping[str, Values], used: Mask) -> pd.DataFrame:
    """The predictors of the rows used, numbered from 0."""
    columns = {name: as_array(column, used) for name, column in values.items()}
    return pd.DataFrame(columns, index=pd.RangeIndex(int(used.sum())))


def outcome_frame(values: Mapping[str, Values], index: pd.Index) -> pd.DataFrame:
    """The outcomes of every input row."""
    return pd.DataFrame(
        {name: as_array(column, slice(None)) for name, column in values.items()}, index
    )


def exclusions(
    index: pd.Index,
    used: Mask,
    causes: Mapping[str, Mask],
    left_out: Mapping[str, Mask],
    numbers: Positions,
) -> pd.DataFrame:
    """List the rows not used, each with its entry in `numbers` and all the `causes` that it has.

    A row that was `left_out` before any column was read has only that reason.
    """
    rows = np.flatnonzero(~used)
    reasons = np.full(len(rows), "", object)
    for cause, applies in causes.items():
        hit = applies[rows]
        where, so_far = pd.factorize(reasons[hit])
        longer = [f"{reason}; {cause}" if reason else cause for reason in so_far]
        reasons[hit] = np.array(longer, object)[where]
    for reason, applies in left_out.items():
        reasons[applies[rows]] = reason
    return pd.DataFrame(
        {"row": numbers[rows], "reason": pd.array(reasons, dtype=str)}, index=index[rows]
    )
