"""Read workbooks, and SPSS, Stata and Parquet files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.data.limits import check_respondents
from bayeslcr.data.names import Names
from bayeslcr.data.sources.frames import column_of, from_pandas
from bayeslcr.data.sources.header import ROWS_SEARCHED, find_header
from bayeslcr.data.sources.table import Column, Table
from bayeslcr.data.text import fold, key, listed, quoted, text_of, tidy
from bayeslcr.errors import InputError


def read_workbook(path: Path, hints: Sequence[str], sheet: str | int | None) -> Table:
    """Read the given sheet, or else the one that holds the hinted names."""
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as workbook:
        sheets = {
            name: workbook.get_sheet_by_name(name)
            for name in _sheet_names(workbook.sheet_names, sheet)
        }
    headers = {
        name: find_header(found.to_python(nrows=ROWS_SEARCHED), hints)
        for name, found in sheets.items()
    }
    chosen = max(headers, key=lambda name: headers[name][:2])
    rivals = [name for name, header in headers.items() if header[:2] == headers[chosen][:2]]
    if len(rivals) > 1 and headers[chosen].hints_met:
        raise InputError(
            f"The sheets {listed(rivals)} could each be the data. Choose one, as in "
            f"sheet={quoted(chosen)} (--sheet {quoted(chosen)})."
        )
    header, *rows = sheets[chosen].to_python()[headers[chosen].row :] or [[]]
    names = [tidy(name) for name in header]

    def load(position: int) -> Column:
        cells = pd.Series([row[position] for row in rows], dtype=object)
        return replace(column_of(names[position], cells), original=None)

    several = len(workbook.sheet_names) > 1
    return Table(Names(names), len(rows), load, is_grid=True, sheet=chosen if several else None)


def _sheet_names(names: list[str], sheet: str | int | None) -> list[str]:
    if sheet is None:
        return names
    numbered = {str(number): name for number, name in enumerate(names, start=1)}
    known = numbered | {fold(name): name for name in names}
    if fold(sheet) not in known:
        raise InputError(
            f"There is no sheet {quoted(sheet)}. Give one of {listed(names, 20)}, "
            "or its number, counted from 1."
        )
    return [known[fold(sheet)]]


def read_labelled(path: Path, encoding: str | None) -> Table:
    """Read an SPSS or Stata file, with its labels and its declared missing codes."""
    import pyreadstat

    read = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    check_respondents(read(path, metadataonly=True, encoding=encoding)[1].number_rows or 0)
    frame, about = read(path, user_missing=True, encoding=encoding)

    def load(position: int) -> Column:
        name = frame.columns[position]
        column = column_of(tidy(name), frame.iloc[:, position])
        missing = list(about.missing_user_values.get(name, ()))
        spans: Sequence[Any] = about.missing_ranges.get(name, ())
        for span in spans:
            if span["lo"] == span["hi"]:
                missing.append(span["lo"])
            else:
                inside = (column.values >= span["lo"]) & (column.values <= span["hi"])
                missing.extend(np.sort(column.values[inside]))
        labels = about.variable_value_labels.get(name, {})
        return replace(
            column,
            label=tidy(about.column_names_to_labels.get(name)),
            value_labels={key(code): tidy(text) for code, text in labels.items() if tidy(text)},
            missing=tuple(map(text_of, missing)),
            original=None,
        )

    return Table(Names([tidy(name) for name in frame.columns]), len(frame), load)


def read_parquet(path: Path) -> Table:
    """Read a Parquet file. A named pandas index in it becomes a column."""
    try:
        from pyarrow import parquet
    except ImportError:
        raise InputError(
            "Reading Parquet needs pyarrow. Install it with: pip install pyarrow"
        ) from None
    check_respondents(parquet.read_metadata(path).num_rows)
    frame = parquet.read_table(path).to_pandas(integer_object_nulls=True)
    named = any(name is not None and name not in frame for name in frame.index.names)
    table = from_pandas(frame.reset_index(drop=not named, allow_duplicates=True))
    return replace(table, index=None, load=lambda at: replace(table.load(at), original=None))
