"""What the reports say and show of the outcomes by class.

Each function takes a shareable view, and gives nothing if it has no outcomes. The prose takes its
numbers from the tables' cells.
"""

from functools import partial
from itertools import groupby

from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.analysis.outcome_contrasts import HAZARD, ODDS, RISK
from bayeslcr.posterior.analysis.outcome_verdict import estimation, rendered
from bayeslcr.posterior.analysis.survival import survival_names
from bayeslcr.report import outcome_tables as tables
from bayeslcr.report.blocks import Block, Cell, Picture
from bayeslcr.report.classes import has_classes, has_contrasts, reference_name
from bayeslcr.report.naming import Shown
from bayeslcr.report.outcome_tables import Line, OutcomeCells, p_clause
from bayeslcr.report.outputs import PAGE_WIDTH, ReportStyle
from bayeslcr.report.plots import Plots
from bayeslcr.report.transitions.estimates import at_outcome_wave
from bayeslcr.report.wording import BLANK, joined, series

_MOST_OUTCOMES = 12  # that the prose reports


def has_outcomes(view: Analysis) -> bool:
    """Return whether there are outcomes, and classes to compare them between."""
    return view.attachments.has_outcomes and has_contrasts(view)


def outcome_exhibits(view: Analysis, style: ReportStyle) -> list[Block]:
    """Return the tables and the survival plot. A page has the verdict and further tables too."""
    if not view.attachments.has_outcomes:
        return []
    if not has_contrasts(view):
        enough = " that are large enough to describe" * has_classes(view)
        return [f"Without two or more classes{enough}, there are no outcomes to compare."]
    is_page, cells = not style.journal, OutcomeCells(view)
    blocks: list[Block] = [view.outcomes_verdict] if is_page else []
    if cells.lines:
        blocks += [tables.estimates(cells), *tables.ratios(cells)]
        blocks += tables.differences(cells) * is_page
    if cells.survival:
        blocks.append(tables.survival(cells, cells.survival))
        if cells.survival_at_end():
            size = None if is_page else PAGE_WIDTH
            blocks.append(Picture(partial(Plots(view, False).survival, size=size)))
    blocks += tables.pairs(cells)
    if is_page:
        blocks += [tables.tests(cells), *([tables.uncorrected(cells)] if cells.lines else [])]
    return blocks


def outcome_methods(view: Analysis, shown: Shown) -> str:
    """Say briefly how the outcomes were estimated."""
    if not has_outcomes(view):
        return ""
    lines = estimation(view.outcome_approaches, list(view.attachments.covariates))
    if when := at_outcome_wave(view):
        lines.insert(0, f"Outcomes were related to the class{when}.")
    return rendered(joined(*lines), OutcomeCells(view, shown).shown)


def outcome_limitations(view: Analysis, shown: Shown) -> list[str]:
    """State every caution about the outcomes, for a Limitations section."""
    if not has_outcomes(view):
        return []
    naming = OutcomeCells(view, shown).shown
    return [rendered(line, naming) for line in view.outcome_cautions]


def outcome_results(view: Analysis, shown: Shown) -> list[str]:
    """Report the outcomes for a Results section: a paragraph for each, and one for survival."""
    if not has_outcomes(view):
        return []
    cells = OutcomeCells(view, shown)
    outcomes = [list(lines) for _, lines in groupby(cells.lines, lambda line: line.name)]
    paragraphs = [_outcome(cells, lines) for lines in outcomes[:_MOST_OUTCOMES]]
    if len(outcomes) > _MOST_OUTCOMES:
        paragraphs.append("The tables have the other outcomes.")
    if cells.survival:
        paragraphs.append(_survival(cells, cells.survival))
    return paragraphs


def _by_class(cells: OutcomeCells, row: list[Cell], unit: str = "", named: bool = False) -> str:
    """List a row's estimates with their classes. With ``named``, the first names its interval."""
    parts: list[str] = []
    for cell, name in zip(row, cells.names, strict=True):
        if cell.detail:
            kind = "95% interval " * (named and not parts)
            parts.append(f"{cell.text}{unit} ({kind}{cell.detail}) in {name}")
    return series(parts, len(parts))


def _test(cells: OutcomeCells, name: str, what: str) -> str:
    text = cells.p_value(name)
    return "" if text == BLANK else f" (test of {what}, {p_clause(text)})"


def _contrasts(cells: OutcomeCells, line: Line, measures: list[str]) -> str:
    clauses = [
        f"the {cells.term(line, measure)} was {listed}"
        for measure in measures
        if (
            listed := _by_class(
                cells, cells.against_reference(line, measure), named=measure == HAZARD
            )
        )
    ]
    return f"Compared with {reference_name(cells.view)}, {'; '.join(clauses)}" if clauses else ""


def _outcome(cells: OutcomeCells, lines: list[Line]) -> str:
    """Report one outcome. Of three or more categories, only the commonest gets its numbers."""
    name = lines[0].name
    line = lines[0]
    if line.is_category:
        commonest = cells.view.attachments.outcomes[name].value_counts().idxmax()
        line = next(each for each in lines if each.level == commonest)
    is_risk = line.measure == RISK
    listed = _by_class(cells, line.estimates, "%" * is_risk, named=True)
    if not listed:
        return f"The data could not support an estimate of {cells.shown(name)} in any class."
    quantity = f"percentage with {line.label}" if is_risk else f"mean of {line.label}"
    test = _test(cells, name, "no difference" + f" in {cells.shown(name)}" * line.is_category)
    compared = _contrasts(cells, line, [line.measure] + [ODDS] * (not line.is_category))
    return joined(
        f"The {cells.term(line, quantity)} was {listed}{test}.", compared and f"{compared}."
    )


def _survival(cells: OutcomeCells, line: Line) -> str:
    if line.name not in cells.view.outcome_approaches:
        return f"The data could not support an estimate of {cells.shown(line.name)} in any class."
    events, sentences = cells.totals("events"), []
    if all(cell.text != BLANK for cell in events):
        parts = [f"{cell.text} in {name}" for cell, name in zip(events, cells.names, strict=True)]
        sentences.append(f"The expected number of events ({line.label}) was {series(parts, 12)}.")
    if compared := _contrasts(cells, line, [HAZARD]):
        subject = "" if sentences else f" for {line.label}"
        compared = compared.replace(f"{HAZARD} was", f"{HAZARD}{subject} was", 1)
        sentences.append(f"{compared}{_test(cells, line.name, 'equal hazards')}.")
    if at_end := cells.survival_at_end():
        quantity, listed = cells.term(line, "percentage"), _by_class(cells, at_end[1], "%")
        sentences.append(f"At {at_end[0]}, the {quantity} free of the event was {listed}.")
    text = cells.p_value(survival_names(cells.view.attachments.survival)[1])
    if text != BLANK:
        some = "no clear " * cells.view.outcome_approaches[line.name].proportional
        sentences.append(
            f"There was {some}evidence against proportional hazards ({p_clause(text)})."
        )
    return joined(*sentences)
