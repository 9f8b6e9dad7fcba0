"""Suggest a study for a form to start from, with its columns named one by one."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslcr.data.columns.numbers import value_codes
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.guessing.description import Description
from bayeslcr.data.guessing.panels import long_layout, wide_layout
from bayeslcr.data.guessing.roles import Guess, id_names
from bayeslcr.data.item_types import DEFAULT_TYPE, ITEM_TYPES
from bayeslcr.data.options.names import Names
from bayeslcr.data.options.request import Request
from bayeslcr.data.panel.patterns import matches
from bayeslcr.data.sources.table import Table
from bayeslcr.data.waves import PLACEHOLDER

_TIME = re.compile(r"time|(day|week|month|year)s?", re.IGNORECASE)
_FEWEST_QUESTIONS = 3  # for classes at each wave


def suggested_request(table: Table, columns: Sequence[Description], found: Guess) -> Request:
    """Return the guess as options, with a type for every column in case it becomes an item.

    A long file gets an ``id`` and a ``wave``, or a ``time`` if it has no family of questions. A
    wide one gets patterns as its items.
    """
    types = {column.name: _likeliest_type(column, found) for column in columns}
    request = Request(
        items=found.items, predictors=found.predictors, categorical=found.categorical, types=types
    )
    if long := long_layout(table, id_names(columns), found.items):
        return _for_long_file(request, table, found, *long)
    unique = next((it.name for it in columns if it.name == found.id and it.distinct == 1), None)
    return replace(request, id=unique, items=wide_layout(found.items)[0] or found.items)


def _for_long_file(request: Request, table: Table, found: Guess, id: str, wave: str) -> Request:
    """Only what changes within people is an item. Curves take any column of their own times."""
    people = value_codes(table.column(id))

    def changes(name: str) -> bool:
        values = pd.Series(value_codes(table.column(name)))
        return bool(values[values >= 0].groupby(people[values >= 0]).nunique().max() > 1)

    items = [name for name in found.items if name != wave and changes(name)]
    predictors = [name for name in found.predictors if name != wave]
    if len(items) >= _FEWEST_QUESTIONS and not found.are_scores:
        return replace(request, id=id, wave=wave, items=items, predictors=predictors)
    scores = [it.name for it in found.measured if it.name != wave and changes(it.name)] + items
    time = next(filter(_TIME.fullmatch, scores), wave)
    items = [name for name in scores if name != time][:1]
    predictors = [name for name in predictors if not changes(name)]
    return replace(request, id=id, time=time, items=items, predictors=predictors)


def _likeliest_type(column: Description, found: Guess) -> str:
    """A question is categorical. A score is normal, unless its shape calls for another type."""
    if not column.measured_types or (column.name in found.items and not found.are_scores):
        return DEFAULT_TYPE
    likeliest = column.measured_types[0]
    return likeliest if ITEM_TYPES[likeliest].purpose else "normal"


def by_template(columns: Collection[str]) -> dict[str, list[str]]:
    """Group the columns of a wide file by their pattern. One that fits none stands for itself."""
    names = Names(list(columns))
    groups = {it: columns_of(it, names) for it in wide_layout(columns, is_panel=True)[0]}
    grouped = {name for members in groups.values() for name in members}
    return groups | {name: [name] for name in columns if name not in grouped}


def columns_of(template: str, names: Names) -> list[str]:
    """Return the columns that a pattern with ``{wave}`` stands for, or else the name itself."""
    if PLACEHOLDER not in template:
        return [template]
    return [names.names[at] for at in matches(template, PLACEHOLDER, names)]


def possible_counts(found: Guess, dataset: Dataset) -> str | None:
    """Return the column that would hold the frequencies, if the file may be a table of them.

    Such a table has no ids, and no two of its rows are alike.
    """
    if not found.counts or found.id or dataset.codebook.is_longitudinal:
        return None
    design = dataset.codebook.design.matrix(dataset.completions.likeliest)
    distinct = np.unique(np.column_stack([dataset.answers, design]), axis=0)
    return found.counts[0] if len(distinct) == len(design) else None
