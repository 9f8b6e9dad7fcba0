"""The tables of outcomes by class. Their cells are made once, for the tables, prose and summary."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.events import YES
from bayeslcr.data.text import key
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.analysis.description import MEAN
from bayeslcr.posterior.analysis.outcome_contrasts import (
    DIFFERENCE,
    HAZARD,
    ODDS,
    RATE,
    RISK,
    Scale,
    kind_of_adjustment,
)
from bayeslcr.posterior.analysis.outcome_verdict import cautions, rendered
from bayeslcr.posterior.analysis.survival import FEWEST_AT_RISK, survival_names
from bayeslcr.report.blocks import Cell, Row, TableBlock
from bayeslcr.report.classes import class_names, reference_name, shown_classes
from bayeslcr.report.distributions import by_row
from bayeslcr.report.naming import Naming, Shown, amount
from bayeslcr.report.tables import (
    MOST_ROWS,
    ColumnFormats,
    class_table,
    estimate_cells,
    interval_note,
    listing,
    percentage_cells,
)
from bayeslcr.report.transitions.estimates import at_outcome_wave
from bayeslcr.report.wording import (
    BLANK,
    BOUNDS,
    interval,
    joined,
    left_out,
    number,
    odds_ratio,
    p_value,
    series,
)

_REFERENCE = Cell("Reference")
_MOST_COLUMNS = 20  # of the table of pairs
_DASH = "A dash stands for an estimate that the data cannot support."


class Line(NamedTuple):
    """One row of the tables: a number, a yes/no outcome, one category of several, or survival."""

    name: str
    level: str
    label: str
    measure: str  # the contrast that is reported first
    estimates: list[Cell]  # by class, of which survival has none
    is_category: bool = False  # one of three or more

    @property
    def heading(self) -> str:
        return f"{self.label}, {'%' if self.measure == RISK else MEAN}"


class OutcomeCells:
    """The outcomes of a shareable view, as they are printed. ``shown`` writes a column's name."""

    def __init__(self, view: Analysis, shown: Shown | None = None) -> None:
        self.view, self._naming = view, Naming(view)
        self._shown = shown or self._naming
        self.names = class_names(view)[: shown_classes(view)]
        table = view.outcome_contrasts
        self._contrasts = dict(zip(table.index, table.iloc[:, :3].to_numpy(float), strict=True))
        self.lines: list[Line] = []
        for name, column in view.attachments.outcomes.items():
            scale = Scale.of(column)
            estimates = scale.reported(_by_level(view.outcomes, name, BOUNDS))
            for level, values in zip(scale.levels, np.moveaxis(estimates, 0, -1), strict=True):
                is_risk, several = scale.measure == RISK, len(scale.levels) > 1
                cells = percentage_cells(values) if is_risk else estimate_cells(values, 1)
                label = self._label(name, level, several) if is_risk else self._shown(name)
                self.lines.append(Line(name, level, label, scale.measure, cells, several))
        self.survival = None
        if len(frame := view.attachments.survival):
            level = frame.iloc[:, 1].cat.categories[1]
            label = self._label(frame.columns[1], level)
            self.survival = Line(survival_names(frame)[0], level, label, HAZARD, [])

    def _label(self, name: str, level: str, is_category: bool = False) -> str:
        text = self._naming.level(name, level)
        is_implied = YES.fullmatch(key(text)) and not is_category
        return self._shown(name) if is_implied else f"{self._shown(name)}: {text}"

    def shown(self, name: str) -> str:
        """Write the name of a column, or of a test of survival."""
        frame = self.view.attachments.survival
        if len(frame) and name in survival_names(frame):
            return f"{name.partition(' (')[0]} ({self._shown(frame.columns[1])})"
        return self._shown(name)

    @property
    def compared(self) -> list[Line]:
        """The lines that have contrasts, with survival last."""
        return [*self.lines, *filter(None, [self.survival])]

    def p_value(self, name: str) -> str:
        return p_value(self.view.outcome_tests["p_value"].get(name, np.nan))

    def has(self, line: Line, measure: str) -> bool:
        return (line.name, line.level, measure, *self.view.classes[:2]) in self._contrasts

    def contrast(self, line: Line, measure: str, k: int, versus: int) -> Cell:
        """Format class ``k`` against another. A difference of risks is in percentage points."""
        pair = self.view.classes[[k, versus]]
        values = self._contrasts.get((line.name, line.level, measure, *pair), np.full(3, np.nan))
        if measure != DIFFERENCE:
            ratio, lower, upper = values
            estimate, span, clear = odds_ratio(ratio, lower, upper, 2 + int(lower < 0.01))
            return Cell(estimate, span, strong=clear)
        return estimate_cells(values[None] * (100 if line.measure == RISK else 1), 1, True)[0]

    def against_reference(self, line: Line, measure: str) -> list[Cell]:
        reference = self.view.reference
        return [
            _REFERENCE if k == reference else self.contrast(line, measure, k, reference)
            for k in range(len(self.names))
        ]

    def term(self, line: Line, measure: str) -> str:
        """Name a measure, with how it was adjusted."""
        approach = self.view.outcome_approaches.get(line.name)
        if not (approach and approach.adjusted):
            return measure
        return f"{kind_of_adjustment(measure)} {measure}"

    def adjustment(self, standardised: str = "", conditional: str = "") -> str:
        """Say what these estimates were adjusted for, and how."""
        if not any(approach.adjusted for approach in self.view.outcome_approaches.values()):
            return "They are not adjusted."
        ways = [f"{standardised} are standardised to the whole sample"] * bool(standardised)
        ways += [f"{conditional} are conditional on the covariates"] * bool(conditional)
        covariates = series(map(self._shown, self.view.attachments.covariates), 20)
        return f"They are adjusted for {covariates}: {', and '.join(ways)}."

    def cautions(self) -> list[str]:
        """State what must be read with the estimates."""
        lines = cautions(self.view.outcome_approaches, self.view.classes)
        return [rendered(line, self.shown) for line in lines]

    def survival_at_end(self) -> tuple[str, list[Cell]] | None:
        """Return the last time that the most curves reach, and the survival then in per cent."""
        curves = by_row(self.view.survival_curves)
        reached = {time: np.isfinite(curves[time,][:, 0]).sum() for (time,) in curves if time}
        if not any(reached.values()):
            return None
        time = max(reversed(reached), key=reached.__getitem__)
        unit = self._shown(self.view.attachments.survival.columns[0])
        return f"{unit} = {amount(time)}", percentage_cells(curves[time,])

    def totals(self, column: str) -> list[Cell]:
        """Format the classes' expected events or person-time."""
        return [
            Cell(number(value, 0)) for value in self.view.hazard_ratios[column][: len(self.names)]
        ]


def _by_level(table: pd.DataFrame, name: str, columns: list[str]) -> Floats:
    """Return one outcome's (column, level, class) values."""
    values = table[table.index.isin([name], "outcome")]
    return np.moveaxis(np.array(list(by_row(values, columns).values())), -1, 0)


def _table(
    cells: OutcomeCells, caption: str, rows: list[Row], *notes: str, **options: Any
) -> TableBlock:
    has_dash = any(cell == Cell(BLANK) for row in rows for cell in row)
    note = joined(
        interval_note(cells.view, "Estimates are corrected for misclassification"),
        *notes,
        _DASH * has_dash,
    )
    omitted = left_out(MOST_ROWS, len(rows), "rows")
    return class_table(
        cells.view, caption, "Outcome", rows[:MOST_ROWS], note, omitted=omitted, **options
    )


def estimates(cells: OutcomeCells) -> TableBlock:
    """Tabulate the estimates and tests together, as a journal does, with risks in per cent."""
    rows: list[Row] = []
    for before, line in zip([None, *cells.lines], cells.lines, strict=False):
        test = Cell(cells.p_value(line.name))
        if not line.is_category:
            rows.append([Cell(line.heading), *line.estimates, test])
            continue
        if not before or before.name != line.name:
            rows.append(
                [Cell(f"{cells.shown(line.name)}, %"), *[Cell("")] * len(cells.names), test]
            )
        label = Cell(Naming(cells.view).level(line.name, line.level), inset=True)
        rows.append([label, *line.estimates, Cell("")])
    notes = [
        cells.adjustment("means and percentages"),
        "p is from Wald's test that the outcome is the same in all the classes.",
        *cells.cautions(),
    ]
    caption = f"Outcomes by class{at_outcome_wave(cells.view)}"
    return _table(cells, caption, rows, *notes, shares=not cells.view.codebook.waves, after=["p"])


def _contrasts(
    cells: OutcomeCells, caption: str, measure_of: Callable[[Line], str], *notes: str
) -> list[TableBlock]:
    """Tabulate one measure of each outcome that has it, against the reference class."""
    rows: list[Row] = [
        [
            Cell(f"{line.label}, {cells.term(line, measure)}"),
            *cells.against_reference(line, measure),
        ]
        for line in cells.lines
        if cells.has(line, measure := measure_of(line))
    ]
    caption = f"{caption} against {reference_name(cells.view)}{at_outcome_wave(cells.view)}"
    bold = "Bold marks an interval that excludes no difference."
    return [_table(cells, caption, rows, *notes, bold)] if rows else []


def ratios(cells: OutcomeCells) -> list[TableBlock]:
    """Tabulate each outcome's first measure, and then the odds ratios."""
    rates = any(line.measure == RATE for line in cells.lines)
    several = any(line.is_category for line in cells.lines)
    return _contrasts(
        cells,
        "Outcomes",
        lambda line: line.measure,
        cells.adjustment("the risks and means that are compared"),
        "A rate ratio is the ratio of two mean counts." * rates,
    ) + _contrasts(
        cells,
        "Odds ratios of outcomes",
        lambda _: ODDS,
        cells.adjustment(conditional="odds ratios"),
        "With three or more categories, the odds are against the first." * several,
    )


def differences(cells: OutcomeCells) -> list[TableBlock]:
    """Tabulate the differences of the outcomes whose first measure is a ratio."""
    return _contrasts(
        cells,
        "Differences in risks and counts",
        lambda line: "" if line.measure == DIFFERENCE else DIFFERENCE,
        cells.adjustment("differences"),
        "A difference of risks is in percentage points.",
    )


def survival(cells: OutcomeCells, line: Line) -> TableBlock:
    """Tabulate the events, person-time, hazard ratios and survival."""
    time = cells.shown(cells.view.attachments.survival.columns[0])
    title, test = cells.term(line, HAZARD).capitalize(), Cell(cells.p_value(line.name))
    rows: list[Row] = [
        [Cell("Events"), *cells.totals("events"), ""],
        [Cell(f"Person-time ({time})"), *cells.totals("person_time"), ""],
        [Cell(title), *cells.against_reference(line, HAZARD), test],
    ]
    if at_end := cells.survival_at_end():
        rows.append([Cell(f"Event-free at {at_end[0]}, %"), *at_end[1], ""])
    proportional = cells.p_value(survival_names(cells.view.attachments.survival)[1])
    notes = [
        cells.adjustment("percentages", "hazard ratios"),
        "Events and person-time are those expected of each class's members, with no weights, and "
        f"events are withheld if a class has under {SMALLEST_GROUP}. Survival is given while "
        f"{FEWEST_AT_RISK} are at risk. p is from Wald's test of equal hazards.",
        f"A test of proportional hazards gave {p_clause(proportional)}." * (proportional != BLANK),
        *cells.cautions(),
    ]
    caption = f"Time to the event ({line.label}) by class{at_outcome_wave(cells.view)}"
    return _table(cells, caption, rows, *notes, shares=not cells.view.codebook.waves, after=["p"])


def p_clause(text: str) -> str:
    """Write a table's p-value in a sentence."""
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def pairs(cells: OutcomeCells) -> list[TableBlock]:
    """Tabulate each outcome's first measure for every pair of three or more classes."""
    lines = [line for line in cells.compared if cells.has(line, line.measure)]
    if len(cells.names) < 3 or not lines:
        return []
    note = joined(
        left_out(_MOST_COLUMNS, len(lines), "outcomes"),
        interval_note(cells.view, "Each is the first class against the second"),
        "They make no allowance for the number of comparisons.",
    )
    lines = lines[:_MOST_COLUMNS]
    head = [f"{line.label}, {cells.term(line, line.measure)}" for line in lines]
    rows: list[Row] = [
        [f"{name} vs {other}", *(cells.contrast(line, line.measure, k, j) for line in lines)]
        for (j, other), (k, name) in combinations(enumerate(cells.names), 2)
    ]
    return [TableBlock("Outcomes in every pair of classes", ["Classes", *head], rows, note)]


def tests(cells: OutcomeCells) -> TableBlock:
    def freedom(test: Any) -> str:
        both = f"{round(test.numerator_df, 1):g} and {test.denominator_df:,.0f}"
        return both if test.f >= 0 else BLANK

    columns: ColumnFormats = {
        "Outcome": lambda test: cells.shown(str(test.Index)),
        "Classes": lambda test: str(test.classes),
        "F": lambda test: number(test.f),
        "Degrees of freedom": freedom,
        "p": lambda test: Cell(p_value(test.p_value), strong=test.p_value < 0.05),
    }
    caption = "Tests that an outcome is the same in all the classes"
    note = (
        "Each is a Wald test among the classes that have an estimate. The p-values make no "
        "allowance for the number of outcomes."
    )
    return listing(caption, cells.view.outcome_tests, columns, note, of="outcomes")


def uncorrected(cells: OutcomeCells) -> TableBlock:
    """Tabulate the plain means and percentages of those assigned to each class."""
    view, rows = cells.view, []
    described = view.assigned_description.fillna({"sd": 0})
    for line in cells.lines[:MOST_ROWS]:
        scale = Scale.of(view.attachments.outcomes[line.name])
        at = scale.levels.index(line.level)
        sizes, means, sds = _by_level(described, line.name, ["respondents", "mean", "sd"])
        texts = [
            number(100 * mean, 1)
            if line.measure == RISK
            else interval(mean, mean - sd, mean + sd)[0]
            for mean, sd in zip(scale.reported(means)[at], sds[0], strict=True)
        ]
        row = [Cell(text, f"n = {size:,.0f}") for text, size in zip(texts, sizes[0], strict=True)]
        rows.append([Cell(line.heading), *row[: len(cells.names)]])
    note = (
        "Misclassification blurs these. Use them to describe the groups, and not to test them. "
        f"A mean of fewer than {SMALLEST_GROUP} respondents is left blank."
    )
    caption = "Plain description of those assigned to each class, not corrected"
    omitted = left_out(len(rows), len(cells.lines), "rows")
    return class_table(view, caption, "Outcome", rows, note, omitted=omitted)
