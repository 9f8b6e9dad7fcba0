"""Read predictors and outcomes from a table, and make a design of the predictors."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data import rows
from bayeslcr.data.columns.levels import Categories, has_order
from bayeslcr.data.columns.numbers import missing_codes
from bayeslcr.data.columns.ticks import tick_doubts
from bayeslcr.data.columns.variables import Values, as_single_level, few_codes, read_variable
from bayeslcr.data.columns.wild import plausible_range
from bayeslcr.data.options.doubts import Doubts
from bayeslcr.data.predictors.design import Design, Factor, Variable, build_design
from bayeslcr.data.predictors.rank import constant_predictor
from bayeslcr.data.survey import Survey
from bayeslcr.data.text import quoted
from bayeslcr.errors import InputError


def design_and_frame(
    survey: Survey,
    terms: Sequence[Sequence[Factor]],
    values: Mapping[str, Values],
    used: NDArray[np.bool_],
    counts: NDArray[np.int64],
) -> tuple[Design, pd.DataFrame]:
    """Return the design, with the categories that the rows used have, and its columns there.

    The ``values``, ``used`` and ``counts`` have the same rows. The ``survey`` gives only the
    columns' labels and declarations.
    """
    values = dict(values)
    for name, found in values.items():
        if rows.is_missing(found)[used].all():
            raise InputError(
                f"The predictor {quoted(name)} has no value in any row that has answers. Take it "
                "out of the predictors, and check the missing-value codes."
            )
        if isinstance(found, Categories):
            values[name] = found.keeping(found.seen(used))
    variables = [_variable(survey, name, found, used) for name, found in values.items()]
    references = {
        name: _commonest(found, counts * used)
        for name, found in values.items()
        if isinstance(found, Categories) and not has_order(*survey.column(name), found)
    }
    return build_design(terms, variables, references), rows.predictor_frame(values, used)


def read_variables(
    survey: Survey,
    columns: Mapping[str, int],
    categorical: Collection[int],
    doubts: Doubts,
    may_be_ticks: bool = True,
) -> dict[str, Values]:
    """Read predictors or outcomes, adding to `doubts`. Both are given by their positions."""
    values = {}
    for name, at in columns.items():
        with doubts.gathering():
            column, declared = survey.column(name)
            values[name] = read_variable(column, *declared, categorical=at in categorical)
            single = as_single_level(values[name]) if may_be_ticks else None
            if single and not (declared.real or column.ordered):
                doubts.found += tick_doubts({name: single}, survey.chosen, survey.groupings([at]))
    return values


def _variable(survey: Survey, name: str, found: Values, used: NDArray[np.bool_]) -> Variable:
    column, declared = survey.column(name)
    label = column.label or name
    missing = missing_codes(column, declared)
    if not isinstance(found, Categories):
        numbers = found[used & ~np.isnan(found)]
        real = tuple(declared.real)
        return Variable(
            name, None, label, (), missing, real, plausible_range(numbers), few_codes(numbers)
        )
    if len(found.levels) == 1:
        raise constant_predictor(name, found.texts[0])
    split_from = survey.table.names.split_from(name)
    return Variable(name, found.texts, label, found.codes, missing, split_from=split_from)


def _commonest(found: Categories, counts: NDArray[np.int64]) -> str:
    return found.texts[np.bincount(found.index + 1, counts)[1:].argmax()]
