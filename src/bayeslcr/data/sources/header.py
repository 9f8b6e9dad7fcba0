"""Find the header: the row that holds the columns that the user named."""

import fnmatch
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from bayeslcr.data.options.doubts import Doubt, Doubtful
from bayeslcr.data.options.names import is_glob, is_named, readings
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.text import NUMBER, fold, key, listed, tidy

ROWS_SEARCHED = 100

Rows = Sequence[Sequence[object]]

_NO_PART = ("response", "open-ended response")
_ID = re.compile(r"(.*[ _])?id")


class Header(NamedTuple):
    """A candidate header. The better of two readings of a file compares greater."""

    hints_met: int
    names_met: int
    earliness: int
    width: int

    @property
    def row(self) -> int:
        """The header's position among the rows."""
        return -self.earliness


def find_header(rows: Rows, hints: Sequence[str]) -> Header:
    """The first row that holds about as many of the hinted names as any row does.

    Parameters
    ----------
    rows
        The first rows of a file.
    hints
        Names and globs. If no row holds any, the header is the first full row of words.
    """
    wanted = {fold(hint) for hint in hints}
    globs = [
        re.compile("|".join(map(fnmatch.translate, readings(hint))))
        for hint in wanted
        if is_glob(hint)
    ]
    rows = list(rows)
    for position in range(len(rows) - 2):
        if names := joined_names(rows[position : position + 5]):
            rows[position : position + 2] = [names, []]
            break
    folded = {cell: fold(cell) for cell in {cell for row in rows for cell in row}}
    cells = [[folded[cell] for cell in row] for row in rows]
    # An answer, such as "yes" under the glob y*, gives itself away by recurring in its column.
    repeats = Counter(pair for row in cells for pair in enumerate(row))
    boxes = _tick_boxes(cells)
    candidates = []
    for position, row in enumerate(cells):
        distinct = {
            cell for at, cell in enumerate(row) if cell and (repeats[at, cell] <= 3 or at in boxes)
        }
        words = [name for name in distinct if not NUMBER.fullmatch(name.replace(",", "."))]
        exact = distinct & wanted
        matches = [set(filter(glob.match, words)) for glob in globs]
        met = len(exact) + sum(map(bool, matches))
        candidates.append(Header(met, len(exact.union(*matches)), -position, len(row)))
    best = max(candidates, default=Header(0, 0, 0, 0))
    if best.hints_met == 0:
        return best if list(hints) == ["*"] else find_header(rows, ["*"])._replace(hints_met=0)
    return next(
        header
        for header in candidates
        if header.hints_met == best.hints_met and 3 * header.names_met > 2 * best.names_met
    )


def _tick_boxes(rows: Sequence[Sequence[str]]) -> set[int]:
    """The columns that have blanks and but one value, which may well be the column's own name."""
    columns = (set(cells) - {None} for cells in zip_longest(*filter(any, rows)))
    return {at for at, distinct in enumerate(columns) if len(distinct) == 2 and "" in distinct}


def may_start_parts(cell: object) -> bool:
    """Whether a row with this first cell could be SurveyMonkey's second, blank under the id."""
    return fold(cell) in ("", *_NO_PART)


def joined_names(rows: Rows) -> list[str]:
    """The names, if the first two rows are one header as SurveyMonkey writes it. Else nothing.

    The upper row has each question once, and the lower has its parts, or "Response" if it has none.
    """
    if len(rows) < 3 or len(rows[0]) != len(rows[1]) or len(rows[0]) < 2:
        return []
    if not may_start_parts(rows[1][0]):
        return []
    upper = [name if is_named(name) else "" for name in map(tidy, rows[0])]
    lower = [tidy(cell) for cell in rows[1]]
    pairs = list(zip(upper, lower, strict=True))
    marked = [at for at, (name, part) in enumerate(pairs) if name and fold(part) in _NO_PART]
    given_below = {fold(row[at]) for row in rows[2:] for at in marked if at < len(row)}
    has_parts = any(part and not name and not NUMBER.fullmatch(part) for name, part in pairs)
    starts_with_id = _ID.fullmatch(fold(upper[0])) and not lower[0]
    if not (marked and not given_below & set(_NO_PART)) and not (has_parts and starts_with_id):
        return []
    names = []
    question = ""
    for name, part in pairs:
        question = name or question
        has_part = part and fold(part) not in _NO_PART
        names.append(f"{question} - {part}" if has_part else name)
    return names


def numbered_names(width: int) -> list[str]:
    """The names of columns that have no header."""
    return [f"v{number}" for number in range(1, width + 1)]


def _reads_as_answers(first: list[str], below: list[list[str]]) -> bool:
    """Whether most of a row's cells are given by others too, or are numbers with no order."""
    names = [cell for cell in first if cell]
    numbers = [float(cell) for cell in names if NUMBER.fullmatch(cell)]
    # Questions may well be called 1, 2, 3.
    counting = len(numbers) > 1 and all(high - low == 1 for low, high in pairwise(numbers))
    if counting and len(numbers) >= len(names) - 1:
        return False
    if len(numbers) == len(names) and any(low >= high for low, high in pairwise(numbers)):
        return True
    # A header may be repeated whole, as where two files were joined.
    others = [row for row in below if row != first]
    boxes = _tick_boxes([first, *below])
    cells = [(at, cell) for at, cell in enumerate(first) if cell and at not in boxes]
    recurring = [at for at, cell in cells if any(row[at] == cell for row in others)]
    return 2 * len(recurring) > len(names)


def lacks_header(rows: Rows, header: bool | None) -> bool:
    """Whether to number the columns. Unless told, stop at a first row that reads like the rest."""
    keys = {cell: key(cell) for cell in set().union(*rows)}
    first, *filled = [cells for row in rows if any(cells := [keys[cell] for cell in row])] or [[]]
    below = [row for row in filled if len(row) == len(first)]
    if header is None and len(filled) > 1 and _reads_as_answers(first, below):
        finding = (
            f"The first row ({listed(first, 5)}) looks like a respondent and not like names. "
            "Without a header, the columns are called v1, v2 and so on."
        )
        otherwise = "If that row does hold the names, give header=True (--header)."
        respondent = Remedy("header", False, meaning="The first row is a respondent")
        names = Remedy("header", True, meaning="The first row holds the names")
        raise Doubtful([Doubt(finding, respondent, otherwise, (names,))])
    # New rows for a fit without a header may come with the names that it gave them.
    return header is False and not all(re.fullmatch(r"v\d+", cell) for cell in first)
