"""Read Excel and OpenDocument workbooks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from bayeslcr.data.options.names import Names
from bayeslcr.data.sources.archives import which_sheet
from bayeslcr.data.sources.frames import column_of
from bayeslcr.data.sources.header import ROWS_SEARCHED, find_header, lacks_header, numbered_names
from bayeslcr.data.sources.table import Column, Table, has_grouping_points
from bayeslcr.data.text import fold, listed, quoted, tidy
from bayeslcr.errors import InputError


def read_workbook(
    path: Path, hints: Sequence[str], sheet: str | int | None, header: bool | None
) -> Table:
    """Read the given sheet, or else the visible one that holds the hinted names."""
    from python_calamine import CalamineWorkbook

    merges = path.suffix.lower() != ".ods"
    with CalamineWorkbook.from_path(path) as workbook:
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=merges)
            for name in _sheet_names(workbook, sheet)
        }
    tops = {name: found.to_python(nrows=ROWS_SEARCHED) for name, found in sheets.items()}
    headers = {name: find_header(top, hints) for name, top in tops.items()}
    merits = {name: (bool(tops[name]), *headers[name][:2]) for name in sheets}
    chosen = max(merits, key=merits.__getitem__)
    rivals = [n for n in sheets if tops[n] and (header is False or merits[n] == merits[chosen])]
    if len(rivals) > 1 and (header is False or headers[chosen].hints_met):
        raise which_sheet(f"The sheets {listed(rivals)} could each be the data.", rivals, chosen)
    cells = sheets[chosen].to_python() or [[]]
    first = 0 if lacks_header(tops[chosen], header) else headers[chosen].row + 1
    names = [tidy(name) for name in cells[first - 1]] if first else numbered_names(len(cells[0]))
    if merges:
        _fill_merged(cells, sheets[chosen], first)
    rows = cells[first:]
    grouping = has_grouping_points(tops[chosen])

    @cache
    def load(position: int) -> Column:
        series = pd.Series([row[position] for row in rows], dtype=object)
        return replace(column_of(names[position], series), grouping_point=grouping, original=None)

    several = len(workbook.sheet_names) > 1
    table = Table(Names(names), len(rows), load, is_grid=True, sheet=chosen if several else None)
    return replace(table, sheets=tuple(dict.fromkeys([chosen, *filter(tops.get, sheets)])))


def _fill_merged(cells: list[list[Any]], sheet: Any, first: int) -> None:
    """Give a merged cell's value to each respondent that it spans. They start at row `first`."""
    above, before = sheet.start or (0, 0)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        top, bottom, left = top - above, bottom - above, left - before
        if first <= top < len(cells) and 0 <= left < len(cells[top]):
            for row in cells[top + 1 : bottom + 1]:
                row[left] = cells[top][left]


def _sheet_names(workbook: Any, sheet: str | int | None) -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = workbook.sheet_names
    if sheet is None:
        wanted = SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet
        visible = [it.name for it in workbook.sheets_metadata if (it.visible, it.typ) == wanted]
        return visible or names
    numbered = {str(number): name for number, name in enumerate(names, start=1)}
    known = numbered | {fold(name): name for name in names}
    if fold(sheet) not in known:
        raise InputError(
            f"There is no sheet {quoted(sheet)}. Give one of {listed(names, 20)}, "
            "or its number, counted from 1."
        )
    return [known[fold(sheet)]]
