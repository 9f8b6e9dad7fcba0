"""Lay out new rows with waves or times as a long table with the fit's columns."""

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.growth import TIME
from bayeslcr.data.panel.patterns import find_occasions, matches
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


def as_fitted_visits(table: Table, codebook: Codebook, time: str | None) -> Table:
    """Do the same for a study of trajectories, whose new rows may have any times."""
    names, column, placeholder = table.names, str(codebook.growth.column), f"{{{TIME}}}"
    items = [*(item.name for item in codebook.items), *codebook.layout.split]
    if time or (column in names and any(name in names for name in items)):
        return table
    needed = [*items, column, *(each.name for each in codebook.columns)]
    templates = codebook.layout.wide or {name: f"{name}_{placeholder}" for name in needed}
    templates = {name: it for name, it in templates.items() if matches(it, placeholder, names)}
    if not (patterns := [templates[name] for name in items if name in templates]):
        raise InputError(
            "The model is of trajectories, and the new data does not say when its answers were "
            f"given. Give it a column {quoted(column)} and one of ids, or else a column for each "
            f"item and time, such as {quoted(f'{items[0]}_1')}."
        )
    times = find_occasions(patterns, placeholder, names, ())[1]
    families = {name: columns_of(it, placeholder, times, names) for name, it in templates.items()}
    hidden = {at for name in items for at in families.get(name, ()) if at >= 0}
    is_own = column in families or (codebook.layout.wide and column != TIME)
    return stacked(table, families, "(occasion)" if is_own else column, times, hidden)
