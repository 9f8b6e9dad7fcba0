"""Read the column of groups in a multilevel study."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslcr.data.columns.levels import Categories
from bayeslcr.data.columns.variables import Values
from bayeslcr.data.multilevel import Nesting
from bayeslcr.data.options.codes import Declarations
from bayeslcr.data.population.design import Units
from bayeslcr.data.population.reading import Integers, Mask, unit_codes
from bayeslcr.data.sources.table import Table
from bayeslcr.data.text import quoted, text_of
from bayeslcr.errors import InputError


def read_groups(
    table: Table, name: str, declared: Declarations, used: Mask, to_fit: bool = True
) -> Nesting:
    """Number the groups of the rows used in order of appearance.

    Every row that is ``to_fit`` must have one. A new row with none is a group of its own, with a
    blank code, as is every new row if the table lacks the column.
    """
    numbers = np.full(table.rows, -1)
    if to_fit or name in table.names:
        numbers = unit_codes(table, name, "group", declared, used & to_fit)
    of_row = pd.factorize(np.where(numbers < 0, -1 - np.arange(table.rows), numbers)[used])[0]
    firsts = np.flatnonzero(used)[np.unique(of_row, return_index=True)[1]]
    column = table.column(name) if name in table.names else None
    codes = [text_of(column.shown(row)) if column and numbers[row] >= 0 else "" for row in firsts]
    return Nesting(of_row.astype(np.int64), pd.Index(codes, dtype=str, name=name))


def check_groups(nesting: Nesting, units: Units | None, counts: Integers) -> None:
    """Refuse groups that cannot differ, or that cross the design's strata or clusters."""
    name = quoted(str(nesting.codes.name))
    if len(nesting.codes) < 2 or np.bincount(nesting.of_row, counts).max() < 2:
        how = (
            "only one group" if len(nesting.codes) < 2 else "a different value for every respondent"
        )
        raise InputError(
            f"The column {name} has {how}, so there are no groups to compare. In groups= "
            "(--groups), name a column such as the school or the clinic."
        )
    assert units is not None
    is_split = pd.Series(units.of_row).groupby(nesting.of_row).nunique().to_numpy() > 1
    if is_split.any():
        raise InputError(
            f"The group {quoted(nesting.codes[is_split.argmax()])} in {name} lies in several "
            "strata or clusters. If its code is used again in each of them, give every group a "
            "code of its own."
        )


def carried_within_groups(values: Values, groups: Integers) -> Values | None:
    """Fill in a predictor of groups from the other members. Returns None for any other predictor.

    It is one of groups if no two members differ on it, though several of some group gave it.
    ``groups`` is -1 for a row that has none.
    """
    whole = (
        np.where(values.index < 0, np.nan, values.index)
        if isinstance(values, Categories)
        else values.copy()
    )
    by_group = pd.Series(whole[groups >= 0]).groupby(groups[groups >= 0])
    if by_group.nunique().max() > 1 or by_group.count().max() < 2:
        return None
    whole[groups >= 0] = by_group.transform("first")
    if isinstance(values, Categories):
        return replace(values, index=np.nan_to_num(whole, nan=-1).astype(values.index.dtype))
    return whole
