"""From a file or a frame to coded answers, predictors and exclusions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data import rows
from bayeslcr.data.codebook import Codebook, Item, SetAside
from bayeslcr.data.columns.items import check_first_row, read_item
from bayeslcr.data.columns.levels import Categories
from bayeslcr.data.columns.ordering import is_scale
from bayeslcr.data.columns.suspects import plausible_range
from bayeslcr.data.columns.variables import Values, read_counts, read_variable
from bayeslcr.data.limits import MAX_ITEMS, check_limit
from bayeslcr.data.names import Selection, entries
from bayeslcr.data.options import Codes, Declarations
from bayeslcr.data.predictors.design import Variable, build_design
from bayeslcr.data.predictors.expression import columns_in
from bayeslcr.data.predictors.formula import name_hints, parse_terms
from bayeslcr.data.predictors.rank import check_finite, check_rank, constant_predictor
from bayeslcr.data.sources.reading import read_table, respondents
from bayeslcr.data.sources.table import Column, Table
from bayeslcr.data.text import key, listed, quoted, tidy
from bayeslcr.errors import InputError


@dataclass(frozen=True, eq=False)
class Dataset:
    """Coded data, with every input row accounted for.

    Attributes
    ----------
    answers : (rows used, items) int8
        Positions in each item's answers, or -1 where missing.
    predictors
        The source columns of the design in the rows used, as float64 or Categorical.
    counts : (rows used,) int64
        How many respondents each row stands for.
    used : (input rows,) bool
    index : (input rows,)
        The ids, a pandas frame's own index, or row numbers from 1.
    excluded
        The `row` number and the `reason` of each row that is not used.
    """

    codebook: Codebook
    answers: NDArray[np.int8]
    predictors: pd.DataFrame
    counts: NDArray[np.int64]
    used: NDArray[np.bool_]
    index: pd.Index
    excluded: pd.DataFrame


def prepare(
    data: Any,
    items: Selection,
    predictors: Selection = None,
    *,
    id: str | None = None,
    counts: str | None = None,
    missing: Codes = None,
    answers: Codes = None,
    real: Codes = None,
    categorical: Selection = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read and code a questionnaire.

    Parameters
    ----------
    data
        A file's path, or a pandas or Polars frame.
    items
        Column names or globs. Text that is not exactly a column's name is split at commas.
    predictors
        Column names, globs, or a formula such as ``"age + sex * asd"``.
    id, counts
        A column of respondent ids, and a column of frequencies.
    missing, answers, real
        Further codes that mean no answer; the answers in order; and codes that only look
        missing. Each is a list for all items, or a dict by column or glob, with ``"*"`` for
        all items.
    categorical
        Numeric predictors to treat as categories.
    sheet, encoding
        A workbook's sheet, and a text file's encoding.

    Raises
    ------
    InputError
        If the data or the options have a mistake, or can be read in two ways.
    """
    if not any(entries(items)):
        raise InputError("No items are named. Give the columns of answers in items= (--items).")
    items, predictors = entries(items), entries(predictors)
    hints = [items, name_hints(predictors), id, counts]
    table = read_table(data, hints, sheet=sheet, encoding=encoding)
    roles = {"the counts": counts, "the id": None if id and rows.is_index_name(table, id) else id}
    special = {role: table.names.position(tidy(n)) for role, n in roles.items() if n is not None}
    chosen = table.names.select(items, skip=special.values())
    check_limit(len(chosen), MAX_ITEMS, "items", "Choose fewer.")
    terms, wrapped = parse_terms(predictors, table.names, set(special.values()))
    sources = {
        name: table.names.position(name)
        for term in terms
        for factor in term
        for name in columns_in(factor.expression)
    }
    _check_roles(table, chosen, sources, special)
    forced = _categorical(table, categorical, sources) | wrapped
    declared = Declarations(
        table.names, chosen, sources, missing=missing, real=real, answers=answers
    )
    table = respondents(table, list(chosen.values()))

    weights = np.ones(table.rows, np.int64)
    if counts is not None:
        weights = read_counts(table.column(tidy(counts)))
    coded, about = _read_items(table, chosen, declared, counts is not None)
    values: dict[str, Values] = {}
    for name, at in sources.items():
        column = table.column(name)
        options = declared.missing(at), declared.real(at), declared.answers(at)
        values[name] = read_variable(column, *options, categorical=name in forced)
        about[name] = _About.of(column, declared.missing(at))

    causes = {f"missing {name}": rows.is_missing(column) for name, column in values.items()}
    causes[rows.ZERO_COUNT] = weights == 0
    eligible = ~np.logical_or.reduce(list(causes.values()))
    if not eligible.any():
        raise _nothing_left(causes)
    whole = {name for name, at in chosen.items() if declared.answers(at)}
    kept, set_aside = _set_aside(coded, eligible, whole, about)
    answered = np.zeros(table.rows, bool)
    for item in kept.values():
        answered |= item.index >= 0
    used = eligible & answered

    variables = []
    for name, found in values.items():
        label, absent = about[name].label, about[name].missing
        if isinstance(found, Categories):
            values[name] = found = found.keeping(found.seen(used))
            if len(found.levels) == 1:
                raise constant_predictor(name, found.texts[0])
            variables.append(Variable(name, found.texts, label, found.codes, absent))
        else:
            accepted, span = tuple(declared.real(sources[name])), plausible_range(found[used])
            variables.append(Variable(name, None, label, (), absent, accepted, span))
    design = build_design(terms, variables)
    frame = rows.predictor_frame(values, used)
    check_finite(design, frame, np.flatnonzero(used) + 1)
    check_rank(design, frame)

    described = tuple(
        Item(
            name,
            about[name].label,
            item.texts,
            item.codes,
            about[name].missing,
            ordered=name in whole or about[name].ordered or is_scale(item.texts, item.codes),
        )
        for name, item in kept.items()
    )
    codebook = Codebook(described, set_aside, design, tidy(id) or None, tidy(counts) or None)
    matrix = np.column_stack([item.index[used].astype(np.int8) for item in kept.values()])
    index = rows.row_index(table, id)
    excluded = rows.exclusions(index, used, {rows.NO_ANSWERS: ~answered, **causes})
    return Dataset(codebook, matrix, frame, weights[used], used, index, excluded)


@dataclass(frozen=True)
class _About:
    """What is kept of a column besides its values."""

    label: str
    missing: tuple[str, ...]
    ordered: bool

    @classmethod
    def of(cls, column: Column, missing: list[str]) -> "_About":
        # New data may hold a missing code's label where this data holds the code, or the reverse.
        codes = [*missing, *column.missing]
        keys = set(map(key, codes))
        for code, label in column.value_labels.items():
            if code in keys or key(label) in keys:
                codes += [code, label]
        return cls(column.label or column.name, tuple(dict.fromkeys(codes)), column.ordered)


def _read_items(
    table: Table, chosen: Mapping[str, int], declared: Declarations, counted_rows: bool
) -> tuple[dict[str, Categories], dict[str, _About]]:
    coded, about = {}, {}
    for name, at in chosen.items():
        column = table.column(name)
        options = declared.missing(at), declared.real(at), declared.answers(at)
        coded[name] = read_item(column, *options, counted_rows)
        about[name] = _About.of(column, declared.missing(at))
    if not counted_rows and not any(map(declared.answers, chosen.values())):
        check_first_row(list(coded.values()))
    return coded, about


def _check_roles(
    table: Table, items: Mapping[str, int], sources: Mapping[str, int], special: Mapping[str, int]
) -> None:
    taken: dict[int, str] = {}
    claims = [(at, "an item") for at in items.values()]
    claims += [(at, "a predictor") for at in sources.values()]
    for at, role in claims + [(at, role) for role, at in special.items()]:
        if taken.setdefault(at, role) != role:
            raise InputError(
                f"The column {quoted(table.names.names[at])} is used as both {taken[at]} and "
                f"{role}. Take it out of one, or narrow the pattern that matches it."
            )


def _categorical(table: Table, selection: Selection, sources: Mapping[str, int]) -> set[str]:
    names = {at: name for name, at in sources.items()}
    forced = set()
    for part in table.names.parts(selection):
        matched = {names[at] for at in table.names.select([part]).values() if at in names}
        if not matched:
            raise InputError(
                f"categorical= (--categorical) names {quoted(part)}, which is not a predictor. "
                "Add it to the predictors, or leave it out."
            )
        forced |= matched
    return forced


def _set_aside(
    coded: Mapping[str, Categories],
    eligible: NDArray[np.bool_],
    declared: set[str],
    about: Mapping[str, _About],
) -> tuple[dict[str, Categories], tuple[SetAside, ...]]:
    """Drop undeclared answers that no usable row gave, and then items with under two answers."""
    kept, set_aside = {}, []
    for name, item in coded.items():
        seen = item.seen(eligible)
        if not seen.any():
            set_aside.append(SetAside(name, "nobody answered it"))
        elif len(item.levels) == 1 or (seen.sum() == 1 and name not in declared):
            level = item.levels[int(seen.argmax())]
            reason = f"only one answer was given, {quoted(level.text)}"
            code = level.code if level.code != level.text else None
            scale = item.texts if name in declared or about[name].ordered else ()
            set_aside.append(SetAside(name, reason, level.text, code, scale))
        else:
            kept[name] = item if name in declared or about[name].ordered else item.keeping(seen)
    if not kept:
        raise InputError(
            f"None of the items ({listed(coded)}) has more than one answer in the rows that can "
            f"be used ({int(eligible.sum()):,}). Check the items and the missing-value codes."
        )
    return kept, tuple(set_aside)


def _nothing_left(causes: Mapping[str, NDArray[np.bool_]]) -> InputError:
    worst = sorted(causes, key=lambda cause: -causes[cause].sum())[:5]
    tally = ", ".join(f"{quoted(c)} in {causes[c].sum():,}" for c in worst if causes[c].any())
    return InputError(
        f"No row can be used: {tally}. Leave out predictors that are mostly missing, and check "
        "the missing-value codes."
    )
