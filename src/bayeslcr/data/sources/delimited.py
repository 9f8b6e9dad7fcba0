"""Read text files, whose cells are set apart by commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.data.limits import MAX_RESPONDENTS, check_respondents
from bayeslcr.data.options.names import Names
from bayeslcr.data.sources.header import ROWS_SEARCHED, find_header, lacks_header, numbered_names
from bayeslcr.data.sources.table import TEXT, Column, Table, has_grouping_points
from bayeslcr.data.text import counted, quoted, tidy
from bayeslcr.errors import InputError

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", *(f"cp{page}" for page in range(1250, 1257))]
ENCODINGS += ["cp874", "gb18030", "big5", "cp932", "cp949"]
SEPARATORS = ",;\t| "
# Commas and spaces also turn up inside cells, so they prove least.
_BY_STRENGTH = "\t;|, "
_CELLS_A_PART, _PARTS_A_BLOCK = 20_000, 50
_LONGEST_CELL = 2**31 - 1

# The separator, the names, and the number of lines above the first respondent.
_Layout = tuple[str, list[str], int]


def read_delimited(
    path: Path, hints: Sequence[str], encoding: str | None, header: bool | None
) -> Table:
    """Read a text file, with the separator under which its header holds the hinted names."""
    encoding = _encoding(path, encoding)
    csv.field_size_limit(_LONGEST_CELL)
    try:
        with path.open(encoding=encoding, newline="") as file:
            head = [line.lstrip("\ufeff") for line in islice(file, ROWS_SEARCHED * 10)]
            separator, names, lines_above = _layout(head, hints, header)
            file.seek(0)
            lines = (line.replace("\0", "") for line in islice(file, lines_above, None))
            if lines_above == 0:
                lines = (line.lstrip("\ufeff") for line in lines)
            rows = _rows(lines, separator, names, lines_above)
            table = _table(rows, names)
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"Can't read {quoted(path.name)} as {quoted(encoding)} text ({error}). Name its "
            "encoding, as in encoding='cp1251' (--encoding cp1251), or save it as UTF-8."
        ) from None
    semicolons = separator == ";"
    grouping = has_grouping_points(islice(_reader(head, separator), ROWS_SEARCHED), semicolons)
    return table.changed(
        lambda _, column: replace(column, decimal_comma=semicolons, grouping_point=grouping)
    )


def _encoding(path: Path, given: str | None) -> str:
    import chardet

    content = path.read_bytes()
    if (lines := content.count(b"\n")) > MAX_RESPONDENTS + ROWS_SEARCHED:
        check_respondents(lines, "lines in the file")
    detect = partial(chardet.detect, max_bytes=len(content), include_encodings=ENCODINGS)
    return given or detect(content)["encoding"] or "utf-8"


def _layout(head: list[str], hints: Sequence[str], header: bool | None) -> _Layout:
    """Choose the separator, and find the header under it."""
    parsed = {mark: list(islice(_reader(head, mark), ROWS_SEARCHED)) for mark in _BY_STRENGTH}
    widths = {mark: [len(row) for row in rows if any(row)] for mark, rows in parsed.items()}
    even = [mark for mark, found in widths.items() if len(set(found)) == 1 and found[0] > 1]
    plain = even[0] if even else max(widths, key=lambda mark: widths[mark][:1])
    if (even or header is False) and lacks_header(parsed[plain], header):
        return plain, numbered_names(widths[plain][0]), 0
    return max((_reading(head, mark, hints) for mark in SEPARATORS), key=itemgetter(0))[1]


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _reading(head: list[str], separator: str, hints: Sequence[str]) -> tuple[tuple, _Layout]:
    """Give a separator's merit, in which the better compares greater, and its layout.

    A layout is regular if nearly all rows below the header have a cell for each of its several
    names. Spaces win only where they clearly fit.
    """
    reader = _reader(head, separator)
    numbered = [(row, reader.line_num) for row in islice(reader, ROWS_SEARCHED)]
    rows, ends = zip(*numbered or [([], 0)], strict=True)
    found = find_header(rows, hints)
    names = [tidy(name) for name in rows[found.row]]
    below = [row for row in rows[found.row + 1 :] if any(row)]
    if _has_row_names(below, len(names)):
        names.insert(0, "")
    matching = sum(len(row) == len(names) for row in below)
    is_regular, is_mark = len(rows[found.row]) > 1 and matching > 0.9 * len(below), separator != " "
    possible = is_mark or (is_regular and found.names_met > 0)
    fits = is_regular and (found.hints_met > 0 or is_mark)
    merit = possible, fits, found.hints_met, len(names) > 1, is_mark, found
    return merit, (separator, names, ends[found.row])


def _has_row_names(rows: list[list[str]], width: int) -> bool:
    """Whether each row starts with a name that the header leaves out, as R's write.table does."""
    return (
        all(len(row) == width + 1 for row in rows)
        and len({row[0] for row in rows}) == len(rows)
        and any(row[-1].strip() for row in rows)
    )


def _rows(
    lines: Iterable[str], separator: str, header: list[str], lines_above: int
) -> Iterator[list[str]]:
    """The rows, each as wide as the header."""
    reader = _reader(lines, separator, strict=True)
    width = len(header)
    named = max((position + 1 for position, name in enumerate(header) if name), default=0)
    done = 0
    try:
        for row in reader:
            if len(row) == width:
                yield row
            elif re.search(r"[^\s\x1a]", "".join(row)):
                if len(row) < named or "".join(row[width:]).strip():
                    raise InputError(
                        f"Line {lines_above + done + 1:,} has {counted(len(row), 'cell')} but "
                        f"the header has {width}: {quoted(separator.join(row))}. Put quotes "
                        f"around any value that holds {quoted(separator)}, give each row all "
                        "its cells, and delete lines that are not respondents."
                    )
                yield (row + [""] * width)[:width]
            done = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"The row that starts on line {lines_above + done + 1:,} has a stray or unclosed "
            f'quotation mark ({error}). Remove it, or write it as "" inside a quoted value.'
        ) from None


def _coded_blocks(rows: Iterator[list[str]], width: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield blocks of rows as (rows, width) positions in an array of the block's distinct cells.

    The cells are hashed a few rows at a time, while they are still in the processor's cache.
    """

    def coded(part: list[list[str]]) -> tuple[np.ndarray, np.ndarray]:
        return pd.factorize(np.fromiter(chain.from_iterable(part), TEXT, len(part) * width))

    size = max(1, _CELLS_A_PART // max(1, width))
    parts = map(coded, iter(lambda: list(islice(rows, size)), []))
    while width and (block := list(islice(parts, _PARTS_A_BLOCK))):
        merged, texts = pd.factorize(np.concatenate([distinct for _, distinct in block]))
        starts = accumulate((len(distinct) for _, distinct in block), initial=0)
        codes = [
            merged[start + it].astype(np.int32)
            for start, (it, _) in zip(starts, block, strict=False)
        ]
        yield np.concatenate(codes).reshape(-1, width), texts


def _table(rows: Iterator[list[str]], header: list[str]) -> Table:
    """Gather rows a block at a time, holding each column's distinct cells as one joined text."""
    packed: list[list[str]] = [[] for _ in header]
    indices = [[np.empty(0, np.uint8)] for _ in header]
    offsets = [0] * len(header)
    count = 0
    for codes, texts in _coded_blocks(rows, len(header)):
        count += len(codes)
        for position, cells in enumerate(np.ascontiguousarray(codes.T)):
            index, present = pd.factorize(cells)
            distinct = texts[present]
            index += offsets[position]
            offsets[position] += len(distinct)
            packed[position].append("\0".join(distinct))
            indices[position].append(index.astype(np.min_scalar_type(offsets[position])))

    def load(position: int) -> Column:
        values = np.array([cell for text in packed[position] for cell in text.split("\0")], TEXT)
        index = np.concatenate(indices[position])
        if 4 * len(values) < count:  # Each block has the same few, so they are worth merging.
            merged, values = pd.factorize(values)
            index = merged.astype(np.min_scalar_type(len(values)))[index]
        return Column(header[position], values, index)

    return Table(Names(header), count, load, is_grid=True)
