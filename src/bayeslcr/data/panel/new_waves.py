"""Lay out a panel study's new rows as a long table with the fit's columns."""

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.panel.stacking import columns_of, stacked
from bayeslcr.data.sources.table import Table
from bayeslcr.data.text import quoted
from bayeslcr.data.waves import PLACEHOLDER
from bayeslcr.errors import InputError


def as_fitted_waves(table: Table, codebook: Codebook, wave: str | None) -> Table:
    """Stack the table over the fit's waves if it is wide. ``wave`` names any other column of waves.

    Wide columns are named as the fit's were, or as in ``sad_{wave}`` if the fit's file was long.
    """
    waves, layout, names = codebook.waves, codebook.layout, table.names
    items = [*(item.name for item in codebook.items), *layout.split]
    is_long = waves.column and waves.column in names and any(name in names for name in items)
    if not waves.column or wave or is_long:
        return table
    needed = [*items, *(column.name for column in codebook.columns)]
    templates = layout.wide or {name: f"{name}_{PLACEHOLDER}" for name in needed}
    families = {
        name: positions
        for name, template in templates.items()
        if max(positions := columns_of(template, PLACEHOLDER, waves.names, names)) >= 0
    }
    if families.keys().isdisjoint(items):
        example = next(iter(templates.values())).replace(PLACEHOLDER, waves.names[0])
        raise InputError(
            "The model is of a panel study, and the new data does not say which wave its answers "
            f"are from. Give it a column {quoted(waves.column)} and one of ids, or else a column "
            f"for each item and wave, such as {quoted(example)}."
        )
    hidden = {at for name in items for at in families.get(name, ()) if at >= 0}
    return stacked(table, families, waves.column, waves.names, hidden)
