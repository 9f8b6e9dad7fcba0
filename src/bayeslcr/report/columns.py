"""How each column was read, so that a misreading can be seen. It shows no single respondent."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Item
from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.columns.piles import LIMIT_RULE
from bayeslcr.data.columns.suspects import is_customary
from bayeslcr.data.item_types import ITEM_TYPES, type_name
from bayeslcr.data.predictors.design import Variable
from bayeslcr.data.text import NUMBER, listed
from bayeslcr.kernels.numerics.arrays import Integers
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.privacy.labels import is_stock
from bayeslcr.posterior.small_groups import (
    by_item,
    code_sizes,
    few_differ,
    outer_bounds,
    respondents_with,
    tally,
)
from bayeslcr.report.blocks import TableBlock
from bayeslcr.report.censoring import limits_as_read
from bayeslcr.report.model_parts import occasion_noun
from bayeslcr.report.naming import amount
from bayeslcr.report.wording import left_out

_MOST_ROWS, _MOST_ANSWERS = 200, 15


def column_table(posterior: Posterior) -> TableBlock:
    """Describe each item, predictor, outcome and covariate, among the respondents used."""
    dataset, attachments = posterior.dataset, posterior.attachments
    coded, measured = iter(by_item(dataset.answers)), iter(by_item(dataset.values))
    columns: list[tuple[str, str, pd.Series, Item | Variable | None]] = []
    for item in dataset.codebook.items[:_MOST_ROWS]:
        values = next(measured if item.measured else coded).ravel()
        cells = values if item.measured else pd.Categorical.from_codes(values, item.answers)
        columns.append(
            (item.name, f"{type_name(item.type).capitalize()} item", pd.Series(cells), item)
        )
    for variable in dataset.codebook.design.variables:
        columns.append((variable.name, "Predictor", dataset.predictors[variable.name], variable))
    for variable in dataset.codebook.waves.design.variables:
        cells = dataset.transition_predictors[variable.name]
        columns.append((variable.name, "Predictor of the moves", cells, variable))
    if (known := dataset.known) is not None:
        labelled = dataset.codebook.known
        known = np.append(posterior.order, -1)[known] if posterior.order else known
        cells = pd.Series(pd.Categorical.from_codes(known, labelled.names))
        columns.append((str(labelled.column), "Known classes", cells, None))
    frames = attachments.outcomes, attachments.survival, attachments.covariates
    for role, frame in zip(("Outcome", "Survival", "Covariate"), frames, strict=True):
        columns += [(str(name), role, cells, None) for name, cells in frame.items()]

    rows = []
    for name, role, cells, column in columns:
        is_guessed = isinstance(column, Item) and not column.has_order
        read = _values(cells, dataset.counts) + "\n(in no known order)" * is_guessed
        if isinstance(column, Item) and ITEM_TYPES[column.type].has_limits:
            read += f", with {limits_as_read(column)}"
        is_asked = dataset.attended.ravel() if isinstance(column, Item) else True
        lacking = _count(respondents_with(cells.isna() & is_asked, dataset.counts))
        rows.append([name, role, read, _codes(column.missing) if column else "", lacking])
    items = len(dataset.codebook.items)
    note = (
        f"{left_out(min(items, _MOST_ROWS), items, 'items')}Answers are in their order, with the "
        "unweighted numbers of respondents. The end of a range is rounded outwards if few have it. "
        "Blanks are always missing."
    )
    if dataset.codebook.is_longitudinal:
        noun = occasion_noun(posterior)
        note += f" A person counts once for each answer that they gave, or skipped, at any {noun}."
    if any(ITEM_TYPES[item.type].has_limits for item in dataset.codebook.items):
        note += f" {LIMIT_RULE}"
    if attachments.has_outcomes:
        note += " The command that repeats this run has any codes for the outcomes."
    head = ["Column", "Role", "Read as", "Codes taken as missing", "Missing"]
    if not any(row[3] for row in rows):
        head, *rows = (row[:3] + row[4:] for row in (head, *rows))
    caption = "How each column was read"
    return TableBlock(caption, head, rows, note, folded=True, words=len(head) - 1)


def _count(respondents: float, equals: str = "") -> str:
    is_small = 0 < respondents < SMALLEST_GROUP
    return f"< {SMALLEST_GROUP}" if is_small else f"{equals}{respondents:,.0f}"


def _values(cells: pd.Series, counts: Integers) -> str:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = cells.cat.categories
        sizes = code_sizes(cells.cat.codes.to_numpy().reshape(len(counts), -1), counts, len(levels))
        lines = [
            f"{level} (n {_count(size, '= ')})" for level, size in zip(levels, sizes, strict=True)
        ]
        more = [f"and {len(lines) - _MOST_ANSWERS} more"] * (len(lines) > _MOST_ANSWERS)
        return "\n".join(lines[:_MOST_ANSWERS] + more)
    by_value = tally(cells, counts)
    if respondents_with(cells.notna(), counts) < SMALLEST_GROUP or few_differ(cells, counts):
        return "Numbers, whose range would show a few respondents' values"
    return "Numbers from {} to {}".format(*map(amount, outer_bounds(by_value)))


def _codes(codes: Sequence[str]) -> str:
    """List the codes for missing values.

    A file can declare a whole range missing, and an unusual number in it may be one respondent's,
    so such numbers are not shown.
    """
    shown = [
        code
        for code in codes
        if not NUMBER.fullmatch(code) or is_stock(code) or is_customary(float(code))
    ]
    return ", ".join(filter(None, [listed(shown, 12), "other numbers" * (len(shown) < len(codes))]))
