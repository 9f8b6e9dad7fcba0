"""Fill in, on all of a person's rows, the columns that decide which rows are read."""

from collections.abc import Collection

import numpy as np

from bayeslcr.data.options.codes import Declarations
from bayeslcr.data.options.request import Request
from bayeslcr.data.respondents.people import People, cell_codes
from bayeslcr.data.sources.table import Mask, Table


def with_baseline_carried(
    table: Table, people: People, columns: Collection[int], declared: Declarations
) -> Table:
    """Carry those of the columns that most people have, and that nobody has on two rows.

    Such a column describes the person, so a condition on it must choose all their rows or none.
    """
    carried = {}
    for at in columns:
        column = table.load(at)
        given = (cell_codes(column, declared.of(at)) >= 0) & (people.of_row >= 0)
        if people.count / 2 < given.sum() == people.have(given).sum():
            carried[at] = people.carried(column, given)
    return table.changed(carried.get)


def with_design_carried(
    table: Table, people: People, request: Request, declared: Declarations, kept: Mask
) -> Table:
    """Carry the counts, weights, strata and clusters, which must be fixed in the ``kept`` rows."""
    carried = {}
    for option in ("counts", "weights", "strata", "clusters"):
        if name := getattr(request, option):
            column, at = table.column(name), table.names.position(name)
            codes = cell_codes(column, declared.of(at))
            people.check_fixed(column, np.where(kept, codes, -1), f"the {option}")
            carried[at] = people.carried(column, kept & (codes >= 0), codes >= 0)
    return table.changed(carried.get)
