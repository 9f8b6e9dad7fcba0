"""Read CSV and TSV files."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from bayeslcr.data.limits import MAX_RESPONDENTS, check_respondents
from bayeslcr.data.names import Names
from bayeslcr.data.sources.header import ROWS_SEARCHED, Header, find_header
from bayeslcr.data.sources.table import TEXT, Column, Table
from bayeslcr.data.text import counted, quoted, tidy
from bayeslcr.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = ",;\t|"
_CELLS_A_BLOCK = 200_000
_LONGEST_CELL = 2**31 - 1


def read_delimited(path: Path, hints: Sequence[str], encoding: str | None) -> Table:
    """Read a text file, with the separator under which its header holds the hinted names."""
    encoding = _encoding(path, encoding)
    csv.field_size_limit(_LONGEST_CELL)
    try:
        with path.open(encoding=encoding, newline="") as file:
            head = [line.lstrip("\ufeff") for line in islice(file, ROWS_SEARCHED * 10)]
            separator = max(SEPARATORS, key=lambda each: _top(head, each, hints)[0])
            _, header, lines_above = _top(head, separator, hints)
            file.seek(0)
            lines = (line.replace("\0", "") for line in islice(file, lines_above, None))
            rows = _rows(lines, separator, header, lines_above)
            return _table(rows, header, decimal_comma=separator == ";")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"Can't read {quoted(path.name)} as {quoted(encoding)} text ({error}). Name its "
            "encoding, as in encoding='cp1251' (--encoding cp1251), or save it as UTF-8."
        ) from None


def _encoding(path: Path, given: str | None) -> str:
    from charset_normalizer import from_bytes

    content = path.read_bytes()
    if (lines := content.count(b"\n")) > MAX_RESPONDENTS + ROWS_SEARCHED:
        check_respondents(lines, "lines in the file")
    if given:
        return given
    # Short answers look like noise to the library's scoring, so only its decoding is asked for.
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
    possible = {encoding for match in matches for encoding in match.could_be_from_charset}
    if not possible:
        raise InputError(
            f"{quoted(path.name)} is not text in UTF-8, UTF-16 or cp1252. Name its encoding, as "
            "in encoding='cp1251' (--encoding cp1251), or save it as UTF-8."
        )
    return min(possible, key=ENCODINGS.index)


def _top(head: list[str], separator: str, hints: Sequence[str]) -> tuple[Header, list[str], int]:
    """The header under this separator, its names, and the number of lines down to its end."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    for row in islice(reader, ROWS_SEARCHED):
        rows.append(row)
        ends.append(reader.line_num)
    found = find_header(rows, hints)
    if not rows:
        return found, [], 0
    names = [tidy(name) for name in rows[found.row]]
    if _has_row_names([row for row in rows[found.row + 1 :] if any(row)], len(names)):
        names.insert(0, "")
    return found, names, ends[found.row]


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
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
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


def _table(rows: Iterator[list[str]], header: list[str], decimal_comma: bool) -> Table:
    """Gather rows a block at a time, holding each column's distinct cells as one joined text."""
    packed: list[list[str]] = [[] for _ in header]
    indices = [[np.empty(0, np.uint8)] for _ in header]
    offsets = [0] * len(header)
    count = 0
    while block := list(islice(rows, max(500, _CELLS_A_BLOCK // max(1, len(header))))):
        count += len(block)
        for position, cells in enumerate(np.array(block, dtype=TEXT).T):
            index, distinct = pd.factorize(cells)
            index += offsets[position]
            offsets[position] += len(distinct)
            packed[position].append("\0".join(distinct))
            indices[position].append(index.astype(np.min_scalar_type(offsets[position])))

    def load(position: int) -> Column:
        values = np.array([cell for text in packed[position] for cell in text.split("\0")], TEXT)
        index = np.concatenate(indices[position])
        return Column(header[position], values, index, decimal_comma=decimal_comma)

    return Table(Names(header), count, load, is_grid=True)
