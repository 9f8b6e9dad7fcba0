"""The options that choose and read a table's rows and columns."""

# ruff: noqa: RUF009 (`option` makes a field, not a shared default)

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from bayeslcr.data.item_types import DEFAULT_TYPE, type_choices
from bayeslcr.data.options import declaring as forms
from bayeslcr.data.options.codes import Codes
from bayeslcr.data.options.declaring import option
from bayeslcr.data.options.types import Types

ColumnNames = str | Sequence[str]


@dataclass(frozen=True)
class Columns:
    """The data, and the columns that are analysed."""

    data: Any = field(
        metadata=forms.described(
            "A text, Excel, SPSS, Stata, SAS, R or Parquet file, which may be compressed.",
            forms.Form(python_hint="Give its path, or a pandas or Polars frame."),
        )
    )
    items: ColumnNames = field(
        metadata=forms.described(
            'The questions: column names or patterns such as "q*", comma-separated or one by one.',
            forms.COLUMNS,
        )
    )
    predictors: ColumnNames | None = option(
        None, "Column names, or a formula such as 'age + sex * asd'.", forms.COLUMNS
    )
    _: KW_ONLY
    outcomes: ColumnNames | None = option(
        None,
        "Columns to estimate by class, corrected for misclassification. They do not shape the "
        "classes, unless also predictors.",
        forms.COLUMNS,
    )
    survival: str | Sequence[object] | None = option(
        None, "An outcome that is a time to an event, for hazard ratios and curves.", forms.SURVIVAL
    )
    adjust_for: ColumnNames | None = option(
        None, "Columns that the outcomes by class are adjusted for, such as age.", forms.COLUMNS
    )
    subscales: Mapping[str, ColumnNames] | None = option(
        None, "Sums of items. A minus sign, as in q1,-q2, reverses an item.", forms.SUBSCALES
    )


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How the rows and the cells are read."""

    categorical: ColumnNames | None = option(
        None, "Numeric predictors, outcomes or covariates to treat as categories.", forms.COLUMNS
    )
    types: Types = option(
        None,
        f"How the items are modelled, by default as {DEFAULT_TYPE}. The types are "
        f"{type_choices()}.",
        forms.TYPES,
    )
    labels: Mapping[str, str] | None = option(
        None,
        "Names to show in plots and reports, for columns or for categories such as sex[2].",
        forms.LABELS,
    )
    id: str | None = option(None, "A column of respondent ids.", forms.COLUMN)
    wave: str | None = option(
        None,
        "The column of waves in a panel study with a row for each person and wave. It needs an id. "
        'For a row for each person, write the items as in "q*_{wave}" instead.',
        forms.COLUMN,
    )
    time: str | None = option(
        None,
        "For trajectories, the column of times in a file with a row for each person and visit: "
        "ages, dates or visit numbers. It needs an id. For a row for each person, write the items "
        'as in "score_{time}" instead, and any column of their own times as in "age_{time}".',
        forms.COLUMN,
    )
    transition_predictors: ColumnNames | None = option(
        None,
        "In a panel study, what predicts a move between classes: column names or a formula. One "
        "that changes over time is taken at the wave where the move ends.",
        forms.COLUMNS,
    )
    outcome_wave: str | int | None = option(
        None,
        "In a panel study, the wave whose classes the outcomes are by. It is the last by default.",
        forms.TEXT,
    )
    counts: str | None = option(None, "A column of whole-number frequencies.", forms.COLUMN)
    known: str | None = option(
        None,
        "A column that gives some rows' classes, and is blank in the others. Its values name the "
        "classes.",
        forms.COLUMN,
    )
    positive: Codes = option(
        None,
        "The positive result of each test. It makes the fit a study of diagnostic accuracy, with "
        "two classes.",
        forms.CODES,
    )
    weights: str | None = option(
        None,
        "A column of survey weights, on any scale. A weight of 0 leaves its row out.",
        forms.COLUMN,
    )
    max_weight: float | None = option(
        None, "Trims the weights: any above this, on their own scale, counts as this."
    )
    strata: str | None = option(None, "A column of the survey's strata.", forms.COLUMN)
    lone_strata: Literal["centre"] | None = option(
        None, 'With "centre", a stratum that has one cluster is compared with the grand mean.'
    )
    clusters: str | None = option(
        None,
        "A column of sampling units, or of any groups whose rows are not independent, such as "
        "schools or people with several visits.",
        forms.COLUMN,
    )
    groups: str | None = option(
        None,
        "A column of schools, clinics or countries, to find classes of those by their members' "
        "classes. They count as clusters too.",
        forms.COLUMN,
    )
    missing_predictors: Literal["impute", "drop"] = option(
        "impute", "Whether a row that lacks a predictor is kept, with that imputed, or is left out."
    )
    missing: Codes = option(None, "Further codes that mean no answer.", forms.CODES)
    answers: Codes = option(None, "The answers in order, with any that nobody gave.", forms.CODES)
    real: Codes = option(None, "Codes that look missing but are real.", forms.CODES)
    ticks: ColumnNames | None = option(
        None, "Columns of tick boxes, in which a blank means no.", forms.COLUMNS
    )
    split: ColumnNames | None = option(
        None,
        "Columns with several answers in a cell. Each answer becomes a yes/no column.",
        forms.COLUMNS,
    )
    where: str | None = option(
        None,
        """The rows to use, such as "visit == 1 and site != 'pilot'". It is never run as Python.""",
        forms.CONDITION,
    )
    header: bool | None = option(
        None, "Whether there is a row of names. Without one, the columns are v1, v2 and so on."
    )
    decimal: Literal[".", ","] | None = option(
        None, """The decimal mark, "." or ",", for numbers such as 45.000 that don't show it."""
    )
    sheet: str | int | None = option(
        None, "The workbook's sheet, the zip's file or R's data frame.", forms.TEXT
    )
    encoding: str | None = option(
        None, "The file's encoding, if its text comes out garbled.", forms.TEXT
    )
