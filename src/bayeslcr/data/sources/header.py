"""Find the header: the row that holds the columns that the user named."""

import fnmatch
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bayeslcr.data.names import is_glob
from bayeslcr.data.text import NUMBER, fold

ROWS_SEARCHED = 100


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


def find_header(rows: Sequence[Sequence[object]], hints: Sequence[str]) -> Header:
    """The first row that holds about as many of the hinted names as any row does.

    Parameters
    ----------
    rows
        The first rows of a file.
    hints
        Names and globs. If no row holds any, the header is the first full row of words.
    """
    wanted = {fold(hint) for hint in hints}
    globs = [re.compile(fnmatch.translate(hint)) for hint in wanted if is_glob(hint)]
    folded = {cell: fold(cell) for cell in {cell for row in rows for cell in row}}
    cells = [[folded[cell] for cell in row] for row in rows]
    # An answer, such as "yes" under the glob y*, gives itself away by recurring in its column.
    repeats = Counter(pair for row in cells for pair in enumerate(row))
    candidates = []
    for position, row in enumerate(cells):
        names = {cell for at, cell in enumerate(row) if cell and repeats[at, cell] <= 3}
        words = [name for name in names if not NUMBER.fullmatch(name.replace(",", "."))]
        exact = names & wanted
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
