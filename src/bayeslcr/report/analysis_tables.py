"""The report's tables of classification, effects, outcomes, subscales and checks."""

from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.text import listed
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.analysis.shapes import LEAST_MISPLACED
from bayeslcr.posterior.attachments import ExtraTable
from bayeslcr.report.blocks import Cell, Table, class_cells
from bayeslcr.report.naming import Naming, amount
from bayeslcr.report.selection import classes_left_out, left_out, shown_classes, variables_in
from bayeslcr.report.wording import (
    BLANK,
    class_names,
    decimals_for,
    interval,
    number,
    p_value,
    percent,
    probability,
)

_MOST_ROWS = 60
_MOST_PAIRS = 10
_HEADINGS = {
    "aic": "AIC",
    "bic": "BIC",
    "loo": "LOO",
    "se": "SE",
    "sd": "SD",
    "pareto": "Pareto",
    "vi": "VI",
    "ari": "ARI",
}


def _by_class(analysis: Analysis, caption: str, head: str, cells: pd.Series, note: str) -> Table:
    """Classes across. ``cells`` has an index whose last level is the class."""
    count = len(analysis.classes)
    classes = shown_classes(analysis)
    rows, shown = [], Naming(analysis)
    for first in range(0, min(len(cells), _MOST_ROWS * count), count):
        name, *level = cells.index[first][:-1]
        label = Cell(shown(name), " ".join(shown.level(name, str(own)) for own in level))
        rows.append([label, *cells.iloc[first : first + classes]])
    note = left_out(len(rows), len(cells) // count, "rows") + classes_left_out(analysis) + note
    return Table(caption, [head, *class_cells(analysis)[:classes]], rows, note)


def _estimates(
    table: pd.DataFrame, signed: bool = False, scale: float = 1, least: int = 2
) -> pd.Series:
    """``signed`` ones are bold where the interval excludes zero."""
    cells = []
    classes = len(table.index.unique("class"))
    for row in table.to_numpy().reshape(-1, classes, 3) * scale:
        decimals = decimals_for(row, least)
        for mean, lower, upper in row:
            clear = round(lower, decimals) > 0 or round(upper, decimals) < 0
            cells.append(Cell(*interval(mean, lower, upper, decimals), strong=signed and clear))
    return pd.Series(cells, table.index, dtype=object)


def classification(analysis: Analysis) -> Table:
    quality = analysis.classification
    classes = shown_classes(analysis)
    names = class_cells(analysis)[:classes]
    rows: list[list[Cell]] = [
        [name, *(Cell(number(value), shade=value) for value in assignments[:classes])]
        for name, assignments in zip(names, quality.misclassification.to_numpy(), strict=False)
    ]
    certainty = [Cell(number(value)) for value in quality.mean_probability.iloc[:classes]]
    return Table(
        "Where each class's members are assigned",
        ["True class", *names],
        [*rows, [Cell("Mean probability"), *certainty]],
        f"{classes_left_out(analysis)}Each respondent is assigned to their most probable class "
        "(columns). The last row is the mean probability of the class among those assigned to it.",
    )


def _in_readable_units(analysis: Analysis) -> pd.DataFrame:
    """The marginal effects, with slopes for a step that can be read, and categories' own labels."""
    table, shown = analysis.marginal_effects, Naming(analysis)
    keys, steps = [], []
    for name, level, group in table.index:
        steps.append(analysis.units.get(name, 1.0) if level == "per unit" else 1.0)
        level = " vs ".join(shown.level(name, part) for part in level.split(" vs "))
        keys.append((name, level if steps[-1] == 1 else f"per {amount(steps[-1])}", group))
    table[["mean", "lower", "upper"]] *= np.reshape(steps, (-1, 1))
    return table.set_axis(pd.MultiIndex.from_tuples(keys, names=table.index.names))


def marginal_effects(analysis: Analysis) -> Table:
    effects = _in_readable_units(analysis)
    cells = _estimates(effects[["mean", "lower", "upper"]], True, 100, 1)
    note = "The change in the probability of each class, averaged over the respondents."
    note += " Bold marks an interval that excludes zero."
    if len(analysis.codebook.design.variables) > 1:
        note += " Each is from the model with every predictor."
    if analysis.specification.selects_predictors:
        note += " Inclusion is the probability that it matters at all."
        inclusion = effects["inclusion"]
        prior = analysis.predictor_inclusion_prior
        terms = [term for term in analysis.codebook.design.terms if prior[term.name] == 1]
        kept = {name for term in terms for name in variables_in(term)}
        labels = []
        for (name, level, group), value in inclusion.items():
            status = "always kept" if name in kept else f"inclusion {probability(value)}"
            labels.append((name, f"{level}; {status}", group))
        cells = cells.set_axis(pd.MultiIndex.from_tuples(labels))
    caption = "Average marginal effects in percentage points, with 95% intervals"
    return _by_class(analysis, caption, "Predictor", cells, note)


def subscales(analysis: Analysis) -> Table:
    cells = _estimates(analysis.subscale_profiles[["mean", "lower", "upper"]])
    note = "Scores run from 0, the lowest possible, to 1, the highest."
    if constant := {
        constant.item for each in analysis.attachments.subscales for constant in each.constants
    }:
        note += (
            f" Everyone gave one answer to {listed(sorted(constant))}, which adds the same to "
            "each class."
        )
    return _by_class(
        analysis, "Expected subscale scores, with 95% intervals", "Subscale", cells, note
    )


def outcomes(analysis: Analysis) -> list[Table]:
    table = analysis.outcomes
    reference = class_names(analysis)[analysis.reference]
    plain = analysis.assigned_description
    has_categories = any(analysis.attachments.outcomes.dtypes == "category")
    described = [
        Cell(
            interval(mean, mean - np.nan_to_num(sd), mean + np.nan_to_num(sd))[0],
            f"n = {size:,.0f}",
        )
        for size, mean, sd in plain[["respondents", "mean", "sd"]].to_numpy()
    ]
    adjusted = " and adjusted" if len(analysis.attachments.covariates.columns) else ""
    parts = [
        (
            f"Outcomes by class, corrected for misclassification{adjusted}, with 95% intervals",
            _estimates(table[["mean", "lower", "upper"]]),
            "A category's number is a proportion." if has_categories else "",
        ),
        (
            f"Corrected differences from {reference}",
            _estimates(table[["difference", "difference_lower", "difference_upper"]], True),
            "Bold marks a 95% interval that excludes zero.",
        ),
        (
            "Plain description of those assigned to each class, not corrected",
            pd.Series(described, plain.index, dtype=object),
            "Misclassification blurs these. Use them to describe the groups, and not to test them. "
            f"A mean of fewer than {SMALLEST_GROUP} respondents is left blank.",
        ),
    ]
    found = [_by_class(analysis, caption, "Outcome", cells, note) for caption, cells, note in parts]
    return [*found[:2], outcome_tests(analysis), found[2]]


def outcome_tests(analysis: Analysis) -> Table:
    table = analysis.outcome_tests
    rows = [
        [
            Cell(Naming(analysis)(str(test.Index))),
            Cell(f"{test.classes}"),
            Cell(number(test.f)),
            Cell(
                f"{round(test.numerator_df, 1):g} and {test.denominator_df:,.0f}"
                if test.f >= 0
                else BLANK
            ),
            Cell(p_value(test.p_value), strong=test.p_value < 0.05),
        ]
        for test in table.head(_MOST_ROWS).itertuples()
    ]
    note = (
        f"{left_out(len(rows), len(table), 'outcomes')}Each is a Wald test among the classes that "
        "have an estimate. The p-values make no allowance for the number of outcomes."
    )
    head = ["Outcome", "Classes", "F", "Degrees of freedom", "p"]
    return Table("Tests that an outcome is the same in all the classes", head, rows, note)


def pairs(analysis: Analysis) -> Table:
    table = analysis.checks.pairs
    rows = [
        [
            Cell(" and ".join(pair.Index)),
            Cell(number(pair.correlation)),
            Cell(number(pair.excess, 1)),
            Cell(number(pair.p_value, 3), strong=pair.flagged),
        ]
        for pair in table.head(_MOST_PAIRS).itertuples()
    ]
    note = (
        f"{left_out(len(rows), len(table), 'pairs')}The excess is in standard deviations of "
        "data simulated from the fit. The p-value allows for the number of pairs, and is "
        "bold if under 0.01."
    )
    unordered = {item.name for item in analysis.codebook.items if not item.ordered}
    if any(unordered.intersection(pair) for pair in table.index[:_MOST_PAIRS]):
        note += (
            " A correlation needs the order of both items' answers, and is blank where that is not "
            "certain. Declare it with answers= (--answers)."
        )
    measured = {item.name for item in analysis.codebook.measured}
    if any(measured.intersection(pair) for pair in table.index[:_MOST_PAIRS]):
        note += " A measured item is cut at its quartiles for this."
    return Table(
        "The item pairs that are most related within classes",
        ["Items", "Correlation", "Excess", "Adjusted p"],
        rows,
        note,
    )


def shapes(analysis: Analysis) -> Table:
    table = analysis.checks.items
    rows = [
        [
            Cell(item.Index),
            Cell(item.type),
            Cell(percent(item.misplaced, 1), strong=item.flagged),
            Cell(number(item.excess, 1)),
            Cell(number(item.p_value, 3), strong=item.flagged),
        ]
        for item in table.head(_MOST_PAIRS).itertuples()
    ]
    note = (
        f"{left_out(len(rows), len(table), 'items')}Misplaced is the share of respondents who "
        "would have to change their answer, or their band of values, for each class to have the "
        "distribution that the model gives it. Chance alone misplaces some. The p-value allows for "
        f"the number of items. Bold marks one under 0.01 with {LEAST_MISPLACED:.0%} or more "
        "misplaced."
    )
    head = ["Item", "Type", "Misplaced", "Excess", "Adjusted p"]
    return Table("How well each item's type fits it within classes", head, rows, note, words=2)


def direct(analysis: Analysis) -> Table:
    table = analysis.checks.direct
    rows = [
        [
            *map(Cell, case.Index),
            Cell(percent(case.misplaced, 1)),
            Cell(number(case.excess, 1)),
            Cell(number(case.p_value, 3), strong=case.flagged),
        ]
        for case in table.head(_MOST_PAIRS).itertuples()
    ]
    note = (
        f"{left_out(len(rows), len(table), 'cases')}Misplaced is the share of respondents who "
        "would have to change their answer for the predictor's levels, or its quartiles, to answer "
        "alike within each class. The p-value allows for the number of cases, and is bold if under "
        "0.01."
    )
    head = ["Predictor", "Item", "Misplaced", "Excess", "Adjusted p"]
    return Table("Where a predictor most acts on an item directly", head, rows, note, words=2)


def _heading(name: object) -> str:
    text = " ".join(_HEADINGS.get(word, word) for word in str(name).split("_"))
    return text[:1].upper() + text[1:]


def _column(values: pd.Series) -> list[str]:
    """One number of decimals for a whole column."""
    if values.name == "probability":
        return [probability(value) for value in values.astype(float)]
    if values.name == "bootstrap_p":
        return [p_value(value) for value in values.astype(float)]
    decimals = 0 if values.dtype.kind in "iu" else 2
    if values.dtype.kind == "f" and values.abs().max() >= 10:
        decimals = 1

    def text(value: Any) -> str:
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        return (
            value
            if isinstance(value, str)
            else number(np.nan if pd.isna(value) else value, decimals)
        )

    return [text(value) for value in values]


def extra(analysis: Analysis, titled: ExtraTable) -> Table:
    table = titled.table.head(_MOST_ROWS)
    names: list[Any] = [" ".join(map(str, key)) for key in table.index.to_frame().to_numpy()]
    if table.index.names == ["class"]:
        names = class_cells(analysis)
    columns = [_column(column) for _, column in table.items()]
    rows = [list(row) for row in zip(names, *columns, strict=False)]
    head = [", ".join(map(_heading, table.index.names)), *map(_heading, table.columns)]
    if len(head) > max(6, len(rows) + 1):  # A wide table fits a page better on its side.
        head, *rows = map(list, zip(head, *rows, strict=True))
    note = left_out(len(table), len(titled.table), "rows")
    return Table(titled.title, head, rows, note, lead=titled.note)
