"""The findings in plain words, as one list from which every output takes its own."""

from collections.abc import Callable
from typing import NamedTuple

from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.privacy.view import notes
from bayeslcr.report import sample, statements
from bayeslcr.report.accuracy.statements import cautions, headline
from bayeslcr.report.cautions import measured_cautions, ordinal_hint
from bayeslcr.report.covariance import covariance_finding
from bayeslcr.report.evidence import item_evidence, predictor_findings
from bayeslcr.report.local_dependence import dependence_findings
from bayeslcr.report.multilevel.statements import group_finding
from bayeslcr.report.naming import Naming, Shown
from bayeslcr.report.outcomes import outcome_limitations
from bayeslcr.report.outputs import Output
from bayeslcr.report.prose import (
    accuracy,
    checks,
    classes,
    dependence,
    multilevel,
    number,
    predictors,
    trajectories,
)
from bayeslcr.report.prose import sample as people
from bayeslcr.report.prose import transitions as over_time
from bayeslcr.report.prose.paper import Paper, Part, Wording, without_advice
from bayeslcr.report.sample import taken_as_numbers
from bayeslcr.report.statements import (
    count_statement,
    partition_finding,
    scale_finding,
    secondary_mode_finding,
)
from bayeslcr.report.steps import step_finding
from bayeslcr.report.trajectories.statements import failed_checks, visits_finding
from bayeslcr.report.transitions import statements as panel
from bayeslcr.report.wording import joined, shortened

_HTML = Output.PAGE | Output.NOTEBOOK
_SHORT = _HTML | Output.SUMMARY
_PAGE, _TEXT = Output.PAGE, Output.SUMMARY | Output.WORKBOOK
_APART = Output(0)  # The other outputs have it in a place of its own, and not among the findings.


def _checks_verdict(view: Analysis, _: Shown) -> str:
    return "" if view.respondents is None else view.checks.verdict


def _few_codes(view: Analysis, _: Shown) -> str:
    return taken_as_numbers(view, shortened)


class Finding(NamedTuple):
    """Something that the outputs say in sentences.

    A manuscript has every finding. It takes the ``journal`` wording, or if that says nothing then
    the ``text`` without its advice, so that no caution can be left out of it.
    """

    topic: str  # its heading in the workbook
    text: Callable[[Analysis, Shown], str | list[str]]  # empty if there is nothing to say
    journal: Wording | None = None
    outputs: Output = _SHORT | Output.WORKBOOK


# The summary prints these topics first, apart from those on the classes.
DATA_TOPICS = ("rows", "waves", "visits", "sample", "note", "set aside", "codes", "withheld")
# It prints these under its tables of a panel study.
PANEL_TOPICS = ("transitions", "shares by wave", "constancy", "moves")
_NUMBER = number.number_of_classes
# fmt: off
FINDINGS = (
    Finding("convergence", lambda view, _: view.diagnostics.verdict, checks.convergence, _APART),
    Finding("checks", _checks_verdict, checks.predictive_checks, _APART),
    Finding("accuracy", headline, accuracy.accuracy),
    Finding("accuracy", cautions, accuracy.accuracy),
    Finding("classes", lambda view, _: statements.opening(view), _NUMBER, _HTML),
    Finding("classes", lambda view, _: count_statement(view), _NUMBER, _TEXT),
    Finding("classes", lambda view, _: statements.probable_counts(view), _NUMBER, Output.SUMMARY),
    Finding("continuum", lambda view, _: scale_finding(view), checks.continuum, Output.SUMMARY),
    Finding("continuum", lambda view, _: view.continuum.verdict, checks.continuum, Output.WORKBOOK),
    Finding("solutions", lambda view, _: secondary_mode_finding(view), number.other_solutions),
    Finding("partition", lambda view, _: partition_finding(view), classes.separation, _APART),
    Finding("item evidence", item_evidence, classes.description, _HTML),
    Finding("groups", group_finding, multilevel.classes_of_groups),
    Finding("transitions", panel.stability_finding, over_time.change),
    Finding("shares by wave", panel.share_finding, over_time.change),
    Finding("constancy", panel.form_finding, over_time.change),
    Finding("covariance", covariance_finding, classes.covariances),
    Finding("predictors", predictor_findings, predictors.predictors, _HTML),
    Finding("moves", panel.move_findings, over_time.predictors_of_moves),
    Finding("steps", lambda view, _: step_finding(view), predictors.steps),
    Finding("outcomes", outcome_limitations, predictors.outcomes, _APART),
    Finding("local dependence", dependence_findings, dependence.local_dependence),
    Finding("items", measured_cautions, classes.measured_items),
    Finding("rows", lambda view, _: sample.accounting(view), people.respondents),
    Finding("waves", panel.attendance_finding, over_time.attendance),
    Finding("visits", visits_finding, trajectories.visits),
    Finding("curves", failed_checks, checks.predictive_checks, Output.SUMMARY | Output.NOTEBOOK),
    Finding("sample", sample.sample_finding, people.missing_and_design),
    Finding("note", lambda view, _: view.provenance.note, people.credit, Output.SUMMARY),
    Finding("set aside", sample.set_aside_finding, people.set_aside, Output.SUMMARY),
    Finding("codes", lambda view, _: taken_as_numbers(view), predictors.codes_as_numbers, _HTML),
    Finding("codes", _few_codes, predictors.codes_as_numbers, Output.SUMMARY),
    Finding("withheld", lambda view, _: joined(*notes(view)), people.withheld, _SHORT),
    Finding("quality", lambda view, _: statements.quality(view), checks.predictive_checks, _PAGE),
    Finding("item types", lambda view, _: ordinal_hint(view), classes.item_types, _PAGE),
)
# fmt: on


def _paragraphs(finding: Finding, view: Analysis, shown: Shown) -> list[str]:
    text = finding.text(view, shown)
    return list(filter(None, [text] if isinstance(text, str) else text))


def passages(paper: Paper) -> dict[Part, list[str]]:
    """Return what a manuscript says of all the findings, by its part."""
    by_part: dict[Part, list[str]] = {part: [] for part in Part}
    worded: set[Wording | None] = set()
    for finding in FINDINGS:
        if finding.journal in worded:
            continue
        found = [pair for pair in finding.journal(paper) if pair[1]] if finding.journal else []
        if found:
            worded.add(finding.journal)
        else:
            texts = _paragraphs(finding, paper.view, paper.shown)
            found = [(Part.LIMITATIONS, without_advice(text)) for text in texts]
        for part, text in found:
            by_part[part].append(text)
    return by_part


def stated(view: Analysis, output: Output, shown: Shown) -> dict[str, list[str]]:
    """Return what one output says of a shareable view, as paragraphs by topic."""
    by_topic: dict[str, list[str]] = {}
    for finding in FINDINGS:
        if output in finding.outputs:
            by_topic.setdefault(finding.topic, []).extend(_paragraphs(finding, view, shown))
    return by_topic


def findings(view: Analysis, output: Output = Output.NOTEBOOK) -> list[str]:
    """Return an output's findings in order. In HTML the first is the headline."""
    return [text for texts in stated(view, output, Naming(view)).values() for text in texts]
