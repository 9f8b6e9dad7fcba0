"""Read a data frame that R saved, with its factors and haven's labels. No R code is run."""

import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslcr.data.limits import MAX_R_BYTES, MAX_R_TEXTS, check_limit, check_respondents
from bayeslcr.data.options.names import Names
from bayeslcr.data.sources.archives import copy_within_limit, one_of, opened
from bayeslcr.data.sources.labelled import labelled_column, within
from bayeslcr.data.sources.table import Column, Table
from bayeslcr.data.text import tidy

R_FILES = (".rds", ".rdata", ".rda")

_TEXT_HEADERS = (b"\0\4\0\t", b"\0\0\x80\t")  # that start each string, in ASCII and in UTF-8


class _Object(NamedTuple):
    """An R object of a class that is read here, with its attributes."""

    values: Any
    attributes: Any


def read_r_file(path: Path, folder: Path, name: str | int | None, encoding: str | None) -> Table:
    """Read the only data frame, or the one of this ``name``. It is unpacked into the ``folder``."""
    from rdata import conversion, parser

    with opened(path) as source:
        content = copy_within_limit(source, folder / "unpacked", MAX_R_BYTES).read_bytes()
    remedy = "Make its text columns factors, or save it as CSV."
    check_limit(sum(map(content.count, _TEXT_HEADERS)), MAX_R_TEXTS, "cells of text", remedy)
    expansions = dict(parser.DEFAULT_ALTREP_MAP)
    for sequence in (b"compact_intseq", b"compact_realseq"):
        expansions[sequence] = partial(_within_limit, expansions[sequence])
    classes: Any = dict.fromkeys(("data.frame", "factor", "haven_labelled", "Date"), _Object)
    with warnings.catch_warnings(action="ignore"):  # Of each class that is read as its parent.
        parsed = parser.parse_data(content, altrep_constructor_dict=expansions)
        found = conversion.convert(parsed, classes, default_encoding=encoding or "utf-8")
    objects = found if isinstance(found, dict) else {path.stem: found}
    frames = [str(key) for key, value in objects.items() if "data.frame" in _classes(value)]
    columns = objects[one_of(frames, name, "data frames in the file")].values
    cells = list(columns.values())
    names = [tidy(name) for name in columns]
    rows = len(cells[0].values if isinstance(cells[0], _Object) else cells[0]) if cells else 0
    return Table(Names(names), rows, lambda at: _column(names[at], cells[at]))


def _within_limit(expand: Any, state: Any) -> Any:
    """R stores a sequence such as 1:n as three numbers, of which the first is its length."""
    check_respondents(state.value[0])
    return expand(state)


def _classes(value: Any) -> list[str]:
    return list(value.attributes["class"]) if isinstance(value, _Object) else []


def _column(name: str, vector: Any) -> Column:
    values, attributes = vector if isinstance(vector, _Object) else (vector, {})
    codes = attributes.get("labels", [])
    texts = [] if not len(codes) else next(iter(codes.coords.values())).values.tolist()
    return r_column(name, pd.Series(values), {**attributes, "label_texts": texts})


def r_column(name: str, cells: pd.Series, attributes: Mapping[str, Any]) -> Column:
    """Make the column of an R vector, from its bare values and its attributes.

    The names of haven's ``labels`` are given apart, as ``label_texts``.
    """

    def listing(attribute: str) -> list[Any]:
        return np.atleast_1d(attributes.get(attribute, [])).tolist()

    classes = listing("class")
    if "factor" in classes:
        codes, levels = cells.fillna(0).astype(int) - 1, list(map(str, listing("levels")))
        cells = pd.Series(pd.Categorical.from_codes(codes, levels, "ordered" in classes))
    elif "Date" in classes:
        cells = pd.to_datetime(cells, unit="D")
    labels = dict(zip(listing("labels"), listing("label_texts"), strict=False))
    missing = listing("na_values")
    if "na_range" in attributes:
        missing += within(cells, *listing("na_range"))
    return labelled_column(name, cells, " ".join(listing("label")), labels, missing)
