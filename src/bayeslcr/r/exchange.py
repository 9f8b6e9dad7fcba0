"""Carry data frames and results between R and Python, as plain vectors.

reticulate's own conversion turns a logical NA into False, fails on haven's columns and drops a
table's index. So a column crosses as its distinct values and each row's position among them, which
counts from 1 and is 0 for a missing value.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.api.results import Fit
from bayeslcr.data.options.names import Names
from bayeslcr.data.sources.r_files import r_column
from bayeslcr.data.sources.table import Column, Table
from bayeslcr.data.text import text_of, tidy
from bayeslcr.posterior.estimates import COLUMNS

_TYPES = {"f": "float64", "i": "Int64", "b": "boolean"}  # that can hold a missing value


def table(names: Sequence[str], rows: int, columns: Sequence[Mapping[str, Any]]) -> Table:
    """Return R's columns as a table. Each has ``distinct``, ``positions`` and ``attributes``."""
    names = list(map(tidy, names))

    @cache
    def load(at: int) -> Column:
        distinct, attributes = np.asarray(columns[at]["distinct"]), columns[at]["attributes"] or {}
        exact = pd.array(distinct, _TYPES.get(distinct.dtype.kind, object))
        cells = pd.Series(exact.take(np.asarray(columns[at]["positions"]) - 1, allow_fill=True))
        column = r_column(names[at], cells, attributes)
        return column if "class" in attributes else replace(column, original=cells)

    return Table(Names(names), rows, load)


def for_r(value: Any) -> Any:
    """Return a result as what reticulate carries unchanged. A table is a dict with ``columns``."""
    if isinstance(value, pd.Series):
        is_one_estimate = list(value.index) == list(COLUMNS)
        value = (
            pd.DataFrame([value.to_dict()])
            if is_one_estimate
            else value.to_frame(value.name or "value")
        )
    if isinstance(value, pd.DataFrame):
        return _frame(value)
    if isinstance(value, Mapping):
        return {str(name): for_r(entry) for name, entry in value.items()}
    if is_dataclass(value) and not isinstance(value, Fit):
        return {it.name: for_r(getattr(value, it.name)) for it in fields(value)}
    if isinstance(value, pd.Index | list | tuple):
        return list(map(for_r, value))
    if isinstance(value, pd.Timestamp):
        return value.date()
    return value.item() if isinstance(value, np.generic) else value


def _frame(frame: pd.DataFrame) -> dict[str, Any]:
    """The named levels of the index come first. A column for each class is a probability."""
    across = frame.columns.name
    prefix = "probability_" if across == "class" else f"{across}_" if across else ""
    levels = [(name, frame.index.get_level_values(name)) for name in frame.index.names if name]
    columns = [*levels, *((f"{prefix}{name}", cells) for name, cells in frame.items())]
    return {
        ".names": [str(name) for name, _ in columns],
        ".columns": [_vector(pd.Series(cells)) for _, cells in columns],
        ".verdict": frame.attrs.get("verdict"),
    }


def _vector(cells: pd.Series) -> dict[str, Any]:
    if cells.dtype.kind == "M":
        days = (cells - pd.Timestamp(0)) / pd.Timedelta(days=1)
        return _vector(days) | {"class": "Date"}
    if cells.dtype.kind == "f":
        return {"numbers": cells.to_numpy(np.float64, na_value=np.nan)}
    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes = cells.cat.codes.to_numpy(np.int32) + 1
        return {"levels": list(map(text_of, cells.cat.categories)), "positions": codes}
    positions, found = pd.factorize(cells)
    distinct = np.asarray(found.tolist())
    if distinct.dtype.kind in "iu" and np.abs(distinct).max() < 2**31:
        distinct = distinct.astype(np.int32)
    is_exact = distinct.dtype.kind in "bf" or distinct.dtype == np.int32
    return {
        "distinct": distinct if is_exact else list(map(text_of, found.tolist())),
        "positions": (positions + 1).astype(np.int32),
    }
