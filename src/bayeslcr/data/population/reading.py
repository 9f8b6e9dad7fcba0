"""Read the columns of a survey's design."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data.columns.doubtful import Role
from bayeslcr.data.columns.numbers import BLANKS, read_numbers
from bayeslcr.data.columns.vetting import vet
from bayeslcr.data.columns.wild import EXTREME
from bayeslcr.data.options.codes import Declarations, spelled
from bayeslcr.data.options.doubts import Doubt, Doubtful
from bayeslcr.data.options.request import Remedy, Request
from bayeslcr.data.population.design import OPTIONS, SurveyDesign, Units
from bayeslcr.data.population.weights import check_effective_size, check_extreme_weights
from bayeslcr.data.respondents.condition import written
from bayeslcr.data.sources.table import Column, Table
from bayeslcr.data.text import counted, fold, key, listed, quoted, text_of
from bayeslcr.errors import InputError

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

DISTINCT = "(distinct)"  # in ``real``: codes such as 1.1 and 1.10, or 1 and 01, are different

_WHOLE = re.compile(r"(?<=\d)[.,]0$")
_DIGITS = 6  # of a weight over the mean, so that another scale gives the very same draws


def design_names(request: Request) -> list[str]:
    """Return the names of the design's columns."""
    return [name for option in (*OPTIONS, "groups") if (name := getattr(request, option))]


def read_weights(
    table: Table,
    name: str,
    declared: Declarations,
    kept: Mask,
    items: Collection[int],
    cap: float | None,
) -> Floats:
    """Read each input row's weight, trimmed to any ``cap``.

    It is NaN outside the ``kept`` rows, and may be in a row that has no answers.
    """
    column, given = table.column(name).blanked(~kept), declared.of(table.names.position(name))
    negative = read_numbers(column, given.missing).numbers[column.index] < 0
    _refuse_rows(column, negative, "a negative weight")
    # An extreme weight is no reason to leave its row out, so it has a check of its own.
    _, parsed = vet(column, given._replace(real=[*given.real, EXTREME]), Role())
    if parsed.words.any():
        row, cell = column.first_row(parsed.words)
        raise InputError(
            f"The weights column {quoted(column.name)} has {quoted(cell)} in row {row:,}. Write it "
            "as a number, or give a weight of 0 to leave the row out."
        )
    weights = parsed.numbers[column.index]
    lacking = np.isnan(weights) & kept
    if lacking.any():
        lacking &= np.any([~table.load(position).empty() for position in items], axis=0)
    _refuse_rows(column, lacking, "no weight")
    if not (weights > 0).any():
        raise InputError(
            f"The weights column {quoted(column.name)} has no weight above 0 in the rows chosen. "
            "Check that it is the right column."
        )
    if cap is not None:
        return np.minimum(weights, cap)
    if EXTREME not in given.real:
        check_extreme_weights(
            column.name, np.where(np.isin(weights, _numbers(given.real)), np.nan, weights)
        )
    return weights


def _numbers(codes: Collection[str]) -> Floats:
    return pd.to_numeric(pd.Series(list(codes), dtype=object), errors="coerce").to_numpy(float)


def _refuse_rows(column: Column, wrong: Mask, what: str) -> None:
    if wrong.any():
        name, first = column.name, column.number(int(wrong.argmax()))
        finding = (
            f"The weights column {quoted(name)} has {what} in "
            f"{counted(int(wrong.sum()), 'row')}, first in row {first:,}. Every "
            "respondent needs a weight of 0 or more. Correct them, or if those rows are not in "
            "the weighted sample, leave them out."
        )
        raise Doubtful([Doubt(finding, Remedy("where", written(name, ">", "0")))])


def read_design(
    table: Table,
    request: Request,
    declared: Declarations,
    weights: Floats,
    counts: Integers,
    sampled: Mask,
    used: Mask,
) -> tuple[SurveyDesign, Units | None]:
    """Read the strata and clusters, and scale the weights to a mean of 1.

    The arrays are by input row. The ``sampled`` rows that are not ``used`` keep their units, as the
    variance of a domain's estimate needs. A simple random sample has no `Units`.
    """
    if request.weights:
        check_effective_size(
            request.weights, weights[used], counts[used], table.row_numbers[used] - 1
        )
    relative = weights[used] / weights[used].max()
    relative /= np.average(relative, weights=counts[used])
    relative = np.maximum(relative.round(_DIGITS), 10.0**-_DIGITS)
    names = {option: getattr(request, option) for option in OPTIONS}
    if not (request.strata or request.clusters) and np.ptp(relative) == 0:
        return SurveyDesign(**names), None

    strata = np.zeros(table.rows, np.int64)
    if request.strata:
        strata = unit_codes(table, request.strata, "stratum", declared, used)
    clusters = np.arange(table.rows)
    if request.clusters:
        what = "group" if request.clusters == request.groups else "cluster"
        clusters = unit_codes(table, request.clusters, what, declared, used)
    sampled = sampled & (strata >= 0) & (clusters >= 0)
    # A cluster is known by its stratum too, as codes often start afresh in each.
    of_row = np.full(table.rows, -1)
    of_row[sampled] = pd.factorize((strata * table.rows + clusters)[sampled])[0]
    unit_strata, repeats = np.ones((2, of_row.max() + 1), np.int64)
    unit_strata[of_row[sampled]] = pd.factorize(strata[sampled])[0]
    if not request.clusters:
        repeats[of_row[sampled]] = np.maximum(counts[sampled], 1)

    units = Units(relative, of_row[used], unit_strata, repeats)
    _check_strata(table, request, units, used)
    present = np.unique(units.of_row)
    design = SurveyDesign(
        **names,
        stratum_count=int(unit_strata.max()) + 1,
        unit_count=int(repeats.sum()),
        degrees_of_freedom=max(int(repeats[present].sum()) - len(set(unit_strata[present])), 1),
        weighting_effect=round(float(np.average(relative**2, weights=counts[used])), 2),
    )
    return design, units


def spelling(code: str) -> str:
    """Return the form in which two codes of units are compared."""
    return _WHOLE.sub("", fold(code))


def unit_codes(table: Table, name: str, what: str, declared: Declarations, used: Mask) -> Integers:
    """Return a number for each row's stratum, cluster or group, or -1 where it has none."""
    column, given = table.column(name), declared.of(table.names.position(name))
    real = set(map(key, given.real))
    absent = set(map(key, [*given.missing, *column.missing, *BLANKS])) - real | {""}
    spellings = list(map(spelling, column.values.tolist()))
    known = np.array([None if key(text) in absent else text for text in spellings], object)
    inverse, distinct = pd.factorize(known)
    codes = inverse[column.index].astype(np.int64)
    if (lacking := used & (codes < 0)).any():
        number = column.number(int(lacking.argmax()))
        finding = (
            f"The column {quoted(column.name)} gives no {what} for "
            f"{counted(int(lacking.sum()), 'row')}, first for row {number:,}. Fill "
            "them in, or leave them out."
        )
        cell = text_of(column.shown(int(lacking.argmax())))
        otherwise, others = "", (Remedy("real", name, (cell,)),) if cell else ()
        if cell:
            otherwise = f"If {quoted(cell)} is a {what}, give {spelled('real', name, [cell])}."
        remedy = Remedy("where", written(column.name, "!=", ""), meaning="Leave them out")
        raise Doubtful([Doubt(finding, remedy, otherwise, others)])
    first: dict[str, str] = {}
    for text in distinct[np.unique(codes[used])]:
        other = first.setdefault(key(text), text)
        if other != text and real.isdisjoint({key(text), DISTINCT}):
            raise InputError(
                f"The column {quoted(column.name)} has both {quoted(other)} and {quoted(text)}. If "
                f"they are one {what}, write them alike. If all such codes are different, give "
                f"{spelled('real', name, [DISTINCT])}."
            )
    return codes


def _check_strata(table: Table, request: Request, units: Units, used: Mask) -> None:
    """Refuse a stratum with one unit, which has no variance estimate, unless ``lone_strata``."""
    strata = units.strata[units.of_row]
    alone = np.bincount(units.strata, units.repeats)[strata] < 2
    unit = "cluster" if request.clusters else "respondent"
    if units.repeats.sum() < 2 and not request.groups:
        raise InputError(
            f"There is only one {unit}, so nothing shows how much they vary. Leave out "
            f"{' and '.join(f'{name}= (--{name})' for name in OPTIONS if getattr(request, name))}."
        )
    if not alone.any() or request.lone_strata or not request.strata:
        return
    column: Column = table.column(request.strata)
    rows = np.flatnonzero(used)[alone][np.unique(strata[alone], return_index=True)[1]]
    shown = listed([text_of(column.shown(row)) for row in rows[:20]])
    finding = (
        f"In {quoted(column.name)}, {'the stratum' if len(rows) == 1 else 'each of the strata'} "
        f"{shown} has only one {unit}, so its variance cannot be estimated within it."
    )
    otherwise = (
        "If this file is part of a survey, give the whole of it, and choose rows with where= "
        "(--where). Otherwise the option below compares such a stratum with the grand mean, which "
        "usually widens the intervals a little."
    )
    remedy = Remedy("lone_strata", "centre", meaning="Compare such a stratum with the grand mean")
    raise Doubtful([Doubt(finding, remedy, otherwise)])
