"""Stack a wide table into a long one, with a row for each person and occasion."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from bayeslcr.data.limits import check_respondents
from bayeslcr.data.options.names import Names
from bayeslcr.data.sources.reading import respondents
from bayeslcr.data.sources.table import TEXT, Column, Table
from bayeslcr.data.text import fold, key, quoted, text_of
from bayeslcr.errors import InputError


def columns_of(
    template: str, placeholder: str, occasions: Sequence[str], names: Names
) -> list[int]:
    """Return the position of a template's column at each occasion, or -1 where there is none."""
    wanted = (template.replace(placeholder, occasion) for occasion in occasions)
    return [names.position(name) if name in names else -1 for name in wanted]


def stacked(
    table: Table,
    families: Mapping[str, Sequence[int]],
    column: str,
    occasions: Sequence[str],
    hidden: Collection[int] = (),
) -> Table:
    """Return the table with all its rows at the first occasion, then at the second, and so on.

    Parameters
    ----------
    families
        For each new column, the positions from `columns_of`.
    column
        The name of the new column that holds the ``occasions``.
    hidden
        The positions of the columns to drop. The others repeat at each occasion.
    """
    table = respondents(table, list(hidden))
    check_respondents(table.rows * len(occasions), "rows, with one for each person and wave")
    repeated = table.at(np.tile(np.arange(table.rows), len(occasions)))
    taken = set(map(fold, [*families, column]))
    kept = [at for at in range(len(table.names.names)) if at not in hidden]
    names = [table.names.names[at] for at in kept]
    names = [f"{name} (as in the file)" if fold(name) in taken else name for name in names]
    names += [*families, column]
    numbers = repeated.row_numbers

    @cache
    def made(name: str) -> Column:
        if name == column:
            index = np.repeat(np.arange(len(occasions), dtype=np.int16), table.rows)
            return Column(name, np.array(occasions, TEXT), index, row_numbers=numbers)
        members = [table.load(at) if at >= 0 else None for at in families[name]]
        return replace(_end_to_end(members, table.rows), name=name, row_numbers=numbers)

    return replace(
        repeated,
        names=Names(names),
        load=lambda at: repeated.load(kept[at]) if at < len(kept) else made(names[at]),
    )


def _end_to_end(members: Sequence[Column | None], rows: int) -> Column:
    """Join one question's columns. A member is None at an occasion when it was not asked."""
    asked = [member for member in members if member is not None]
    filled = [member for member in asked if not member.empty().all()] or asked
    blank = Column("", np.array([np.nan]), np.zeros(rows, np.int8))
    parts = [member if member and member in filled else blank for member in members]
    cells = [part.values for part in parts]
    if any(member.values.dtype == TEXT for member in filled):
        cells = [np.array(list(map(text_of, values.tolist())), TEXT) for values in cells]
    places, values = pd.factorize(np.concatenate(cells), use_na_sentinel=False)
    places = places.astype(np.min_scalar_type(len(values)))
    starts = np.cumsum([0, *map(len, cells)])
    index = [places[start:][part.index] for start, part in zip(starts, parts, strict=False)]
    categories, ordered = _shared_categories(filled)
    return replace(
        filled[0],
        values=values,
        index=np.concatenate(index),
        label=filled[0].label if len({member.label for member in filled}) == 1 else "",
        value_labels=_shared_labels(filled),
        missing=tuple(dict.fromkeys(code for member in filled for code in member.missing)),
        categories=categories,
        ordered=ordered,
        decimal=next((member.decimal for member in filled if member.decimal), None),
        original=None,
    )


def _shared_categories(members: Sequence[Column]) -> tuple[tuple[str, ...] | None, bool]:
    """Return the categories and whether they are ordered, if one member's include the others'."""
    fullest = max(members, key=lambda member: len(member.categories or ()))
    for member in members:
        given = member.categories
        if not given or given != tuple(it for it in fullest.categories or () if it in given):
            return None, False
    return fullest.categories, all(member.ordered for member in members)


def _shared_labels(members: Sequence[Column]) -> dict[str, str]:
    """Merge the value labels, refusing a code whose meaning changes."""
    sources: dict[str, Column] = {}
    for member in members:
        for code, label in member.value_labels.items():
            source = sources.setdefault(code, member)
            if key(source.value_labels[code]) != key(label):
                raise InputError(
                    f"The code {quoted(code)} means {quoted(source.value_labels[code])} in "
                    f"{quoted(source.name)} and {quoted(label)} in {quoted(member.name)}. A "
                    "question needs the same codes and labels at every wave, so recode one."
                )
    return {code: source.value_labels[code] for code, source in sources.items()}
