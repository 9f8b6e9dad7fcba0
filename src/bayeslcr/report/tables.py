"""The cells and layouts that the tables share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.blocks import Cell, Row, TableBlock
from bayeslcr.report.classes import MOST_CLASSES, class_names, classes_left_out
from bayeslcr.report.colours import COLOURS
from bayeslcr.report.distributions import by_row
from bayeslcr.report.naming import Naming
from bayeslcr.report.wording import decimals_for, interval, joined, left_out, number, percent

MOST_ROWS = 60

# Maps each heading to a function that formats a cell from one row of a frame, as a named tuple.
ColumnFormats = Mapping[str, Callable[[Any], Cell | str]]


def class_cells(posterior: Posterior) -> list[Cell]:
    """Return the name and colour of each class that a table shows."""
    names = class_names(posterior)
    return [Cell(name, colour=colour) for name, colour in zip(names, COLOURS, strict=False)]


def estimate_cells(
    estimates: Floats, least: int = 2, signed: bool = False, decimals: int = 0
) -> list[Cell]:
    """Format (class, [mean, lower, upper]) estimates, by default with decimals that suit them all.

    ``least`` is as for `decimals_for`. If they are ``signed``, those whose printed interval
    excludes zero are bold.
    """
    cells, decimals = [], decimals or decimals_for(estimates, least)
    for mean, lower, upper in estimates[:MOST_CLASSES]:
        is_clear = round(lower, decimals) > 0 or round(upper, decimals) < 0
        cells.append(Cell(*interval(mean, lower, upper, decimals), strong=signed and is_clear))
    return cells


def probability_cells(estimates: Floats) -> list[Cell]:
    """Format (class, [mean, lower, upper]) probabilities, each shaded by its mean."""
    cells = []
    for mean, lower, upper in estimates[:MOST_CLASSES]:
        span = f"{number(lower)}\N{EN DASH}{number(upper)}" if upper >= 0 else ""
        cells.append(Cell(number(mean), span, shade=mean))
    return cells


def percentage_cells(estimates: Floats) -> list[Cell]:
    """Format (class, [mean, lower, upper]) proportions in per cent, with one decimal."""
    return [
        Cell(*interval(mean, low, high, 1)) for mean, low, high in 100 * estimates[:MOST_CLASSES]
    ]


def interval_note(posterior: Posterior, estimates: str) -> str:
    """Name the kind of interval, as the note under a journal's table must."""
    kind = "design-based" if posterior.codebook.survey else "credible"
    return f"{estimates}, with 95% {kind} intervals."


def class_table(
    posterior: Posterior,
    caption: str,
    stub: str,
    rows: Sequence[Row],
    note: str = "",
    *,
    omitted: str = "",
    shares: bool = False,
    after: Sequence[str] = (),
    folded: bool = False,
    open_rows: int = TableBlock.open_rows,
) -> TableBlock:
    """Make a table with a column of labels headed ``stub``, and a column for each class.

    ``omitted`` says which rows are left out. With ``shares``, each class's share stands under its
    name. ``after`` has the headings of any further columns.
    """
    names = class_cells(posterior)
    if shares:
        pairs = zip(names, posterior.shares["mean"], strict=False)
        names = [Cell(f"{name.text}\n({percent(share)})") for name, share in pairs]
        note += " The classes' shares are averaged over the waves." * bool(posterior.codebook.waves)
    note = joined(omitted, classes_left_out(posterior), note)
    return TableBlock(
        caption, [stub, *names, *after], rows, note, folded=folded, open_rows=open_rows
    )


def estimates_table(
    posterior: Posterior,
    caption: str,
    stub: str,
    frame: pd.DataFrame,
    note: str,
    cells: Callable[[Floats], list[Cell]] = estimate_cells,
) -> TableBlock:
    """Make a table with classes across from a frame indexed by name, any level, and class.

    ``cells`` formats one row's (class, column) values, which are by default a mean and its limits.
    """
    shown, values, rows = Naming(posterior), by_row(frame, frame.columns), []
    for (name, *levels), row in list(values.items())[:MOST_ROWS]:
        label = Cell(shown(name), " ".join(shown.level(name, str(level)) for level in levels))
        rows.append([label, *cells(row)])
    omitted = left_out(len(rows), len(values), "rows")
    return class_table(posterior, caption, stub, rows, note, omitted=omitted)


def listing(
    caption: str,
    frame: pd.DataFrame,
    columns: ColumnFormats,
    note: str = "",
    *,
    most: int = MOST_ROWS,
    of: str = "rows",
    words: int = 1,
) -> TableBlock:
    """Make a table of a frame's first ``most`` rows, which its note calls ``of``."""
    rows = [[cell(row) for cell in columns.values()] for row in frame.head(most).itertuples()]
    note = joined(left_out(len(rows), len(frame), of), note)
    return TableBlock(caption, list(columns), rows, note, words=words)
