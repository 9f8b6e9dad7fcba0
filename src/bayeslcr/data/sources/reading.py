"""Read any supported source into a table with one row for each respondent."""

import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.data.limits import check_respondents
from bayeslcr.data.options.names import Names, Selection, entries, split_commas
from bayeslcr.data.sources.archives import ARCHIVES, unpack
from bayeslcr.data.sources.delimited import read_delimited
from bayeslcr.data.sources.frames import from_pandas, from_polars, read_parquet
from bayeslcr.data.sources.header import joined_names, may_start_parts, numbered_names
from bayeslcr.data.sources.labelled import READERS, read_labelled
from bayeslcr.data.sources.r_files import R_FILES, read_r_file
from bayeslcr.data.sources.table import Column, Table
from bayeslcr.data.sources.workbooks import read_workbook
from bayeslcr.data.text import fold, printable
from bayeslcr.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
_TABLES = (".csv", ".tsv", ".dat", *WORKBOOKS, *PARQUET, *READERS, *R_FILES)
_UNSUPPORTED = {".json", ".nc", ".pdf", ".docx", ".feather", ".pkl", ".png", ".tar", ".7z", ".rar"}
_PROGRAMS = {".omv": "jamovi", ".omt": "jamovi", ".jasp": "JASP", ".jmp": "JMP", ".mpx": "Minitab"}
_PROGRAMS |= {".mtw": "Minitab", ".numbers": "Numbers", ".por": "SPSS", ".spv": "SPSS"}

_IMPORT_ID = re.compile(r"""\{ ?["']?importid""")


def read_table(
    data: Any,
    names: Sequence[Selection],
    sheet: str | int | None,
    encoding: str | None,
    header: bool | None,
) -> Table:
    """Read a path or a frame, with any further header rows turned into names and labels.

    Parameters
    ----------
    names
        The user's selections of columns, which tell the header from the rows above it.
    """
    if isinstance(data, str | os.PathLike):
        typed = [entry for selection in names for entry in entries(selection)]
        hints = list(dict.fromkeys(typed + [p for entry in typed for p in split_commas(entry)]))
        table = _read_file(Path(data).expanduser(), hints, sheet, encoding, header)
    elif isinstance(data, Table):  # as the R package hands over a data frame
        table = data
    elif isinstance(data, pd.DataFrame):
        table = from_pandas(data)
    elif type(data).__module__.startswith("polars") and hasattr(data, "collect_schema"):
        table = from_polars(data)
    else:
        raise InputError(
            f"The data must be a file's path, or a pandas or Polars DataFrame, "
            f"not {type(data).__name__}."
        )
    check_respondents(table.rows)
    _check_filled(table)
    width = len(table.names.names)
    if header is False and table.names.names == tuple(map(str, range(width))):
        return _renamed(table, numbered_names(width))
    return _without_question_rows(_with_joined_names(table))


def _read_file(
    path: Path,
    hints: Sequence[str],
    sheet: str | int | None,
    encoding: str | None,
    header: bool | None,
) -> Table:
    suffix = path.suffix.lower()
    shown = f"'{printable(path)}'"
    if not os.path.isfile(path):
        cause = "is a folder, not a file" if os.path.isdir(path) else "does not exist"
        raise InputError(f"{shown} {cause}. Check the path to the data file.")
    if path.stat().st_size == 0:
        raise InputError(f"The file {shown} is empty. Export the data again.")
    if suffix in _UNSUPPORTED | _PROGRAMS.keys():
        how = f"Open it in {_PROGRAMS[suffix]}, and export" if suffix in _PROGRAMS else "Save"
        raise InputError(
            f"Can't read {suffix} files. {how} the data as CSV, xlsx, SPSS (.sav), Stata or SAS."
        )
    if sheet is not None and suffix not in (*WORKBOOKS, *R_FILES, *ARCHIVES):
        raise InputError(f"{shown} is not a workbook. Leave out sheet= (--sheet).")
    try:
        if suffix in (*ARCHIVES, *R_FILES):
            with tempfile.TemporaryDirectory() as folder:
                if suffix in R_FILES:
                    return read_r_file(path, Path(folder), sheet, encoding)
                inner = unpack(path, Path(folder), sheet, _TABLES)
                if inner.suffix.lower() in ARCHIVES:
                    raise InputError(f"{shown} holds another archive. Unpack it first.")
                inner_sheet = None if suffix == ".zip" else sheet
                return _read_file(inner, hints, inner_sheet, encoding, header)
        if suffix in WORKBOOKS:
            return read_workbook(path, hints, sheet, header)
        if suffix in READERS:
            return read_labelled(path, encoding)
        if suffix in PARQUET:
            return read_parquet(path)
        return read_delimited(path, hints, encoding, header)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise InputError(
            f"Can't read {shown}: {printable(error)}. Check that it is a complete file of the "
            "kind that its extension names, and that you may open it."
        ) from error


def _check_filled(table: Table) -> None:
    if table.rows == 0 or not table.names.names:
        raise InputError(
            "The data is empty: it has no rows below the column names. "
            "Give a table with a header and one row for each respondent."
        )


def _renamed(table: Table, names: Sequence[str]) -> Table:
    renamed = table.changed(lambda position, column: replace(column, name=names[position]))
    return replace(renamed, names=Names(names))


def _with_joined_names(table: Table) -> Table:
    """Join a SurveyMonkey export's second header row to its first."""
    if table.rows < 2 or not may_start_parts(_top_cells(table.load(0))[0]):
        return table
    columns = map(table.load, range(len(table.names.names)))
    tops = [column.values[column.index[:4]] for column in columns]
    names = joined_names([table.names.names, *zip(*tops, strict=True)])
    return _renamed(table.take(np.arange(table.rows) > 0), names) if names else table


def _without_question_rows(table: Table) -> Table:
    """Turn a Qualtrics export's question text into labels, and drop its ImportId row."""
    if not (positions := table.names.named[:2]):
        return table
    tops = [_top_cells(table.load(position)) for position in positions]
    imports = [row for top in tops for row, cell in enumerate(top) if _IMPORT_ID.match(cell)]
    # Its Excel and older exports have the question text alone.
    worded = (fold(table.names.names[positions[0]]), tops[0][0]) in (
        ("startdate", "start date"),
        ("status", "response type"),
        ("responseid", "response id"),
        ("v1", "responseid"),
    )
    if not imports and not worded:
        return table
    last = imports[0] if imports else 0
    body = table.take(np.arange(table.rows) > last)
    _check_filled(body)
    if imports and last == 0:
        return body
    questions = table.take(np.arange(table.rows) == 0)
    return body.changed(lambda at, column: replace(column, label=questions.load(at).shown(0)))


def _top_cells(column: Column) -> list[str]:
    return [fold(cell) for cell in column.values[column.index[:3]]]


def respondents(table: Table, items: Sequence[int] = ()) -> Table:
    """Leave out the empty rows of a file or sheet.

    Where the table holds nothing but the `items`, an empty row among the others can't be told
    from a respondent who answered nothing, and stays so that the later rows keep their numbers.
    """
    if not table.is_grid:
        return table
    empty = np.ones(table.rows, bool)
    for position in range(len(table.names.names)):
        if empty.any():
            empty &= table.load(position).empty()
    filled = np.flatnonzero(~empty)
    if len(filled) and set(table.names.named) <= set(items):
        empty[filled[0] : filled[-1]] = False
    table = table.take(~empty)
    _check_filled(table)
    return table
