"""Tell a wave that was missed from one at which no box was ticked."""

from collections.abc import Collection

import numpy as np

from bayeslcr.data.sources.table import Mask, Table
from bayeslcr.errors import InputError


def missed_waves(
    table: Table, items: Collection[int], ticks: Collection[int], is_chosen: bool
) -> Mask:
    """Flag the rows in which a blank tick box is no answer, as every item is blank.

    If all the items are tick boxes, having a row in a long file shows that the person came. In a
    wide file only the user's condition can show it, which ``is_chosen`` says there is.
    """
    blank = np.all([table.load(at).empty() for at in items], axis=0)
    if not {*items} <= {*ticks}:
        return blank
    if table.file_rows is not None and blank.any() and not is_chosen:
        raise InputError(
            "All the items are tick boxes, so a wave that someone missed looks like one at which "
            "they ticked nothing. Say who came with a condition, such as "
            """where="present_{wave} == 1", or give a long file with no row for a missed wave."""
        )
    return np.zeros(table.rows, bool)
