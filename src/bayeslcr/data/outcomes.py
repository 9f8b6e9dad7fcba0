"""Read further columns, such as an outcome, by the rules that predictors follow."""

from typing import Any

import pandas as pd

from bayeslcr.data import rows
from bayeslcr.data.columns.variables import read_variable
from bayeslcr.data.names import Selection, entries
from bayeslcr.data.options import Codes, Declarations
from bayeslcr.data.sources.reading import read_table, respondents


def read_columns(
    data: Any,
    columns: Selection,
    *,
    items: Selection = None,
    id: str | None = None,
    missing: Codes = None,
    answers: Codes = None,
    real: Codes = None,
    categorical: Selection = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read columns as float64 or Categorical, with the rows and the index that `prepare` gives.

    The options are those of `prepare`, and can be passed on unchanged: codes given for all
    items reach only those of the `columns` that are among the `items`.
    """
    columns, items = entries(columns), entries(items)
    table = read_table(data, [columns, items, id], sheet=sheet, encoding=encoding)
    chosen, asked = table.names.select(columns), table.names.select(items)
    forced = set(table.names.select(categorical).values())
    declared = Declarations(table.names, asked, chosen, missing=missing, real=real, answers=answers)
    table = respondents(table, list(asked.values()))
    found = {}
    for name, at in chosen.items():
        options = declared.missing(at), declared.real(at), declared.answers(at)
        values = read_variable(table.column(name), *options, categorical=at in forced)
        found[name] = rows.as_array(values, slice(None))
    return pd.DataFrame(found, index=rows.row_index(table, id))
