"""Tables of classification, predictive checks and convergence, and those attached to a fit."""

from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.data.item_types import type_name
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.analysis.shapes import LEAST_MISPLACED
from bayeslcr.posterior.attachments import ExtraTable
from bayeslcr.posterior.convergence.diagnostics import rounded_up, sampled_probabilities
from bayeslcr.posterior.convergence.rule import LEAST_ESS, MOST_ERROR, MOST_RHAT
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.blocks import Cell, Row, TableBlock
from bayeslcr.report.choice import CRITERIA
from bayeslcr.report.classes import MOST_CLASSES, class_names, classes_left_out
from bayeslcr.report.model_parts import over_waves
from bayeslcr.report.naming import Shown
from bayeslcr.report.tables import (
    MOST_ROWS,
    ColumnFormats,
    class_cells,
    class_table,
    interval_note,
    listing,
    percentage_cells,
)
from bayeslcr.report.wording import (
    BLANK,
    BOUNDS,
    joined,
    left_out,
    number,
    p_value,
    percent,
    probability,
)

_MOST_CHECKED = 10  # rows in a table of checks
_BY_OCCASION = " A person is assigned at each wave that they attended, given all their answers."
_CAPITALS = ("aic", "bic", "loo", "se", "sd", "vi", "ari")
_QUANTITIES = {
    "class_count": "Number of classes",
    "concentration": "Concentration",
    "log_likelihood": "Log-likelihood",
    "item_inclusion": "Item inclusion",
    "predictor_inclusion": "Predictor inclusion",
    "share": "Class shares",
    "coefficient": "Coefficients",
    "adjusted_coefficient": "Coefficients with every predictor in",
    "transition": "Transition probabilities",
    "wave_share": "Class shares at each wave",
    "transition_coefficient": "Coefficients of the moves",
    "profile": "Answer probabilities",
    "mean": "Means of measured items",
    "loading": "Loadings",
    "pair_effect": "Pairs' effects",
    "trait_mean": "Groups' means of the trait",
    "direct_inclusion": "Inclusion of direct effects",
    "direct_effect": "Direct effects",
    "outlier_share": "Share of outliers",
    "sd": "Their standard deviations",
    "correlation": "Correlations",
    "curve_coefficient": "Coefficients of the curves",
    "random_sd": "SDs of the random effects",
    "random_correlation": "Correlations of the random effects",
    "residual_sd": "Residual SDs",
}
_TEST: ColumnFormats = {
    "Excess": lambda row: number(row.excess, 1),
    "Adjusted p": lambda row: Cell(p_value(row.p_value), strong=row.flagged),
}


def class_sizes(analysis: Analysis) -> TableBlock:
    """Tabulate each class's share and, if the fit has its rows, how surely it is assigned."""
    head, note = (
        ["Class", "Share, %"],
        interval_note(analysis, f"Shares are posterior means{over_waves(analysis)}"),
    )
    columns = [class_cells(analysis), percentage_cells(analysis.shares[BOUNDS].to_numpy())]
    if analysis.respondents is not None:
        quality = analysis.classification
        head += ["Average posterior probability", "Probability of correct assignment"]
        for values in (quality.mean_probability, np.diag(quality.misclassification)):
            columns.append([Cell(probability(value)) for value in values])
        note += (
            " The average posterior probability of a class is among those assigned to it as their "
            "most probable class. The probability of correct assignment is among its true members. "
            f"Relative entropy, where 1 is certain classification, is {number(quality.entropy)} "
            f"given the parameters, and {number(quality.membership_entropy)} allowing for their "
            f"uncertainty.{' All use the predictors too.' * bool(analysis.codebook.design.terms)}"
        )
        note += _BY_OCCASION * bool(analysis.codebook.waves)
    caption = "Class sizes" + " and quality of classification" * (len(head) > 2)
    rows = list(zip(*columns, strict=False))
    return TableBlock(caption, head, rows, joined(classes_left_out(analysis), note))


def classification(analysis: Analysis) -> TableBlock:
    quality = analysis.classification
    matrix = quality.misclassification.to_numpy()[:, :MOST_CLASSES]
    rows = [
        [name, *(Cell(number(value), shade=value) for value in assignments)]
        for name, assignments in zip(class_cells(analysis), matrix, strict=False)
    ]
    certainty = map(number, quality.mean_probability.iloc[:MOST_CLASSES])
    rows.append([Cell("Mean probability"), *map(Cell, certainty)])
    note = (
        "Each respondent is assigned to their most probable class (columns). The last row is the "
        "mean probability of the class among those assigned to it."
    )
    note += _BY_OCCASION * bool(analysis.codebook.waves)
    caption = "Probabilities of assignment, by true class"
    return class_table(analysis, caption, "True class", rows, note)


def pairs(analysis: Analysis, shown: Shown = str) -> TableBlock:
    """Tabulate the check of conditional independence in each pair of items."""
    table = analysis.checks.pairs
    note = (
        "The excess is in standard deviations of data simulated from the fit. The p-value allows "
        "for the number of pairs, and is bold if under 0.01."
    )
    names = {name for pair in table.index[:_MOST_CHECKED] for name in pair}
    items = [item for item in analysis.codebook.items if item.name in names]
    if not all(item.ordered for item in items):
        note += (
            " A correlation needs the order of both items' answers, and is blank where that is not "
            "certain. Declare it with answers= (--answers)."
        )
    if any(item.measured for item in items):
        note += " A measured item is cut at its quartiles for this."
    columns: ColumnFormats = {
        "Items": lambda row: " and ".join(map(shown, row.Index)),
        "Correlation": lambda row: number(row.correlation),
    }
    caption = "The item pairs that are most related within classes"
    return listing(caption, table, {**columns, **_TEST}, note, most=_MOST_CHECKED, of="pairs")


def shapes(analysis: Analysis, shown: Shown = str) -> TableBlock:
    """Tabulate the check of each item's distribution within the classes."""
    note = (
        "Misplaced is the share of respondents who would have to change their answer, or their "
        "band of values, for each class to have the distribution that the model gives it. Chance "
        "alone misplaces some. The p-value allows for the number of items. Bold marks one under "
        f"0.01 with {LEAST_MISPLACED:.0%} or more misplaced."
    )
    columns: ColumnFormats = {
        "Item": lambda row: shown(row.Index),
        "Type": lambda row: type_name(row.type),
        "Misplaced": lambda row: Cell(percent(row.misplaced, 1), strong=row.flagged),
        **_TEST,
    }
    caption, table = "How well each item's type fits it within classes", analysis.checks.items
    return listing(caption, table, columns, note, most=_MOST_CHECKED, of="items", words=2)


def direct(analysis: Analysis, shown: Shown = str) -> TableBlock:
    """Tabulate the check for direct effects of predictors on items."""
    note = (
        "Misplaced is the share of respondents who would have to change their answer for the "
        "predictor's levels, or its quartiles, to answer alike within each class. The p-value "
        "allows for the number of cases, and is bold if under 0.01."
    )
    columns: ColumnFormats = {
        "Predictor": lambda row: shown(row.Index[0]),
        "Item": lambda row: shown(row.Index[1]),
        "Misplaced": lambda row: percent(row.misplaced, 1),
        **_TEST,
    }
    caption, table = "The largest direct effects of predictors on items", analysis.checks.direct
    return listing(caption, table, columns, note, most=_MOST_CHECKED, of="cases", words=2)


def convergence(posterior: Posterior) -> TableBlock:
    table = posterior.diagnostics.table
    kinds = table.index.str.partition("[").get_level_values(0)
    rows: list[Row] = [
        [
            _QUANTITIES.get(kind) or _heading(kind),
            f"{len(quantities):,}",
            _worst(quantities["rhat"]),
            number(np.floor(quantities["ess"].min()), 0),
            _worst(quantities["mcse"]),
            Cell(f"{(~quantities['ok']).sum():,}", strong=not quantities["ok"].all()),
        ]
        for kind, quantities in table.groupby(kinds, sort=False)
    ]
    note = (
        f"An estimate passes with R-hat at most {MOST_RHAT} and at least {LEAST_ESS} effective "
        "draws."
    )
    if probabilities := sampled_probabilities(table):
        note += f" The {probabilities} pass with Monte Carlo error under {MOST_ERROR}."
    head = ["Quantities", "Number", "R-hat", "Effective draws", "Monte Carlo error", "Failing"]
    return TableBlock("Convergence, by the worst quantity of each kind", head, rows, note)


def _worst(values: pd.Series) -> str:
    return rounded_up(values.max()) if values.notna().any() else BLANK


def scores_by_class(analysis: Analysis, titled: ExtraTable) -> TableBlock:
    """Lay out the CSHQ's scores by class as a journal does, with each mean's SD beside it."""
    table = titled.table.head(MOST_CLASSES)
    rows = [[Cell("Assigned, n"), *(Cell(number(size, 0)) for size in table["assigned"])]]
    for name in (name for name in ("total", "age") if f"mean_{name}" in table):
        pairs = table[[f"mean_{name}", f"{name}_sd"]].to_numpy()
        cells = (Cell(number(mean, 1), number(sd, 1) if sd >= 0 else "") for mean, sd in pairs)
        rows.append([Cell(f"{name.capitalize()}, mean (SD)"), *cells])
    above = (Cell(number(100 * share, 1)) for share in table["above_cutoff"])
    rows.append([Cell("Above the cut-off, %"), *above])
    note = titled.note.replace("The other columns describe", "The rows describe")
    return class_table(analysis, titled.title, "", rows, note, shares=True)


def _heading(name: object) -> str:
    words = str(name).replace("pareto", "Pareto").split("_")
    text = " ".join(word.upper() if word in _CAPITALS else word for word in words)
    return text[:1].upper() + text[1:]


def _column(values: pd.Series) -> list[str]:
    """Format a column of any type, with the same decimals for all its numbers."""
    if values.name in ("probability", "bootstrap_p"):
        return list(map(CRITERIA[str(values.name)].format, values.astype(float)))
    decimals = 0 if values.dtype.kind in "iu" else 2
    if values.dtype.kind == "f" and values.abs().max() >= 10:
        decimals = 1

    def text(value: Any) -> str:
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        if isinstance(value, str):
            return value
        return BLANK if pd.isna(value) else number(value, decimals)

    return list(map(text, values))


def extra(analysis: Analysis, titled: ExtraTable) -> TableBlock:
    """Tabulate a table that was attached to the fit, such as a comparison or the CSHQ's."""
    table = titled.table.head(MOST_ROWS)
    names: list[Any] = [", ".join(map(str, key)) for key in table.index.to_frame().to_numpy()]
    if table.index.names == ["class"]:
        names = [*class_cells(analysis), *class_names(analysis)[MOST_CLASSES:]]
    columns = [_column(column) for _, column in table.items()]
    rows = [list(row) for row in zip(names, *columns, strict=False)]
    head = [", ".join(map(_heading, table.index.names)), *map(_heading, table.columns)]
    if len(head) > max(6, len(rows) + 1):  # A wide table fits a page better on its side.
        head, *rows = map(list, zip(head, *rows, strict=True))
    note = left_out(len(table), len(titled.table), "rows")
    return TableBlock(titled.title, head, rows, note, lead=titled.note)
