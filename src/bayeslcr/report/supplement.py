"""The tables of a manuscript's supplement, by the names under which its prose cites them."""

from collections.abc import Callable, Iterable, Sequence

from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.report import analysis_tables, choice, profiles, sample
from bayeslcr.report import panel_exhibits as panel
from bayeslcr.report.blocks import Block, TableBlock
from bayeslcr.report.classes import has_classes, has_contrasts, has_shares
from bayeslcr.report.local_dependence import dependence_section
from bayeslcr.report.naming import Naming, Shown
from bayeslcr.report.outcome_tables import OutcomeCells, pairs
from bayeslcr.report.outcomes import has_outcomes
from bayeslcr.report.outputs import ReportStyle
from bayeslcr.report.prose.checks import check_table
from bayeslcr.report.transitions.tables import checks_over_time

Blocks = Callable[[Analysis, ReportStyle], Iterable[Block]]


def _records(view: Analysis, _: ReportStyle) -> Sequence[Block]:
    is_needed = view.provenance.exclusions or view.respondents is None
    return [sample.exclusions(view)] if is_needed else []


def _missing(view: Analysis, _: ReportStyle) -> Sequence[Block]:
    return [sample.missing(view, Naming(view, True))] if (view.missing["share"] > 0).any() else []


def _gains(view: Analysis, _: ReportStyle) -> Sequence[Block]:
    is_needed = view.specification.chosen and len(view.class_choice) > 1
    is_replaced = view.lacks_evidence and view.specification.most_classes > 1
    return [choice.gains(view)] if is_needed and not is_replaced else []


def _solutions(view: Analysis, _: ReportStyle) -> Sequence[Block]:
    return [choice.solutions(view)] if has_classes(view) and len(view.solutions) > 1 else []


def _classification(view: Analysis, _: ReportStyle) -> Sequence[Block]:
    is_known = has_contrasts(view) and has_shares(view) and view.respondents is not None
    return [analysis_tables.classification(view)] if is_known else []


def outcome_pairs(view: Analysis, _: ReportStyle) -> Sequence[Block]:
    return pairs(OutcomeCells(view)) if has_outcomes(view) else []


def _attached(*names: str) -> Blocks:
    def blocks(view: Analysis, _: ReportStyle) -> Sequence[Block]:
        tables = view.attachments.tables
        return [analysis_tables.extra(view, tables[name]) for name in names if name in tables]

    return blocks


def _checked(tabulate: Callable[[Analysis, Shown], TableBlock]) -> Blocks:
    def blocks(view: Analysis, _: ReportStyle) -> Sequence[Block]:
        if view.respondents is None or not view.checks.conclusive:
            return []
        table = tabulate(view, Naming(view, True))
        return [table] if table.rows else []

    return blocks


TABLES: dict[str, Blocks] = {
    "records": _records,
    "missing": _missing,
    "set aside": lambda view, _: sample.set_aside(view, Naming(view, True)),
    "compare": _attached("compare"),
    "gains": _gains,
    "stages": _attached("two_stage"),
    "solutions": _solutions,
    "classification": _classification,
    "answers": profiles.every_answer,
    "intervals": panel.supplementary_intervals,
    "cut-off": _attached("cshq_cutoff", "cshq_prevalence"),
    "dependence": lambda view, _: dependence_section(view),
    "checks": lambda view, _: [check_table(view)],
    "outcome pairs": outcome_pairs,
    "convergence": lambda view, _: [analysis_tables.convergence(view)],
    "pairs": _checked(analysis_tables.pairs),
    "shapes": _checked(analysis_tables.shapes),
    "direct": _checked(analysis_tables.direct),
    "over time": _checked(checks_over_time),
}
