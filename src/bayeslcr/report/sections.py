"""The tables, plots and passages of the reports, as one list from which each takes its own."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from bayeslcr.data.codebook import Item
from bayeslcr.data.options.codes import Codes
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.privacy.options import WITHHELD
from bayeslcr.report import (
    analysis_tables,
    choice,
    covariance,
    outcomes,
    profiles,
    ratios,
    repeating,
    sample,
    supplement,
)
from bayeslcr.report import panel_exhibits as panel
from bayeslcr.report.accuracy import tables as accuracy
from bayeslcr.report.accuracy.checklist import checklist
from bayeslcr.report.accuracy.estimates import has_accuracy
from bayeslcr.report.blocks import Block, Code, Heading, Picture, TableBlock
from bayeslcr.report.characteristics import sample_by_class
from bayeslcr.report.classes import (
    has_classes,
    has_contrasts,
    has_shares,
    is_described,
    small_classes,
)
from bayeslcr.report.local_dependence import dependence_section
from bayeslcr.report.methods import paragraphs
from bayeslcr.report.model_parts import at_first_wave, inclusion_condition, selects_items
from bayeslcr.report.multilevel import tables as multilevel
from bayeslcr.report.naming import Naming
from bayeslcr.report.outputs import PAGE_WIDTH, Output, ReportStyle
from bayeslcr.report.plots import Plots
from bayeslcr.report.profile_rows import needs_heat_map
from bayeslcr.report.selection import (
    chosen_items,
    curve_variable,
)
from bayeslcr.report.statements import count_statement, partition_finding
from bayeslcr.report.trajectories import tables as growth
from bayeslcr.report.trajectories.checklist import checklist as grolts_checklist
from bayeslcr.report.trajectories.estimates import has_curves, shown_series
from bayeslcr.report.transitions.tables import checks_over_time
from bayeslcr.report.wording import BOUNDS, interval, joined

# A page's sections, in order. A manuscript has none, and follows the order of EXHIBITS.
SECTIONS = (
    *("Findings", "Respondents", "Tests", "Classes", "Groups", "Trajectories", "Transitions"),
    *("Number of classes", "Types or a continuum", "Items", "Predictors", "Subscales"),
    *("Outcomes", "Checks", "Methods", "Repeating this run", "Appendix"),
)

_ITEMS_A_PAGE = 17
_ABOUT_THE_NUMBER = ("compare", "two_stage")
_TOO_SMALL = "Fewer than two classes are large enough to describe, so there is nothing to compare."
_JOURNAL = Output.MANUSCRIPT
_SUPPLEMENT = Output.SUPPLEMENT
_REPORTS = Output.PAGE | _JOURNAL
_EVERYWHERE = _REPORTS | Output.NOTEBOOK
_DESCRIPTIONS: dict[Callable[..., Any], str] = {
    Plots.lines: "A line chart with the items along its axis, and one line for each class.",
    Plots.heat_map: "A shaded grid with a row for each item, and a column for each class.",
    Plots.odds_ratios: "A forest plot with a point and an interval for each predictor and class.",
    Plots.probability: "A chart of each class's probability against one predictor.",
    Plots.trajectories: "A chart against time, with a curve, a band and points for each class.",
    Plots.groups: "A bar for each class of groups, divided by the shares of its members' classes.",
    Plots.total_score: "A chart of the observed counts, as points, against a simulated band.",
}


class Exhibit(NamedTuple):
    """Blocks that some outputs show. A manuscript or a notebook leaves out their running text."""

    section: str
    blocks: Callable[[Analysis, ReportStyle], Iterable[Block]]
    outputs: Output = Output.PAGE
    name: str = ""  # by which a manuscript's prose cites its tables and figures


def exhibited(view: Analysis, output: Output, combine: Codes = None) -> list[tuple[Exhibit, Block]]:
    """Return the blocks that one output shows of a shareable view, each with its exhibit."""
    style = ReportStyle(output in _JOURNAL | _SUPPLEMENT, combine)
    chosen = (exhibit for exhibit in EXHIBITS if output in exhibit.outputs)
    if view.codebook.growth:
        chosen = (exhibit for exhibit in chosen if exhibit.blocks not in _OF_PROFILES)
    return [(exhibit, block) for exhibit in chosen for block in exhibit.blocks(view, style)]


def _plot(view: Analysis, method: Callable[..., Any], **options: Any) -> Picture:
    """Defer a method of `Plots`. A report credits the data once, and so not under each plot."""
    return Picture(partial(method, Plots(view, False), **options), _DESCRIPTIONS.get(method, ""))


def _characteristics(view: Analysis, _: ReportStyle) -> Iterator[Block]:
    if view.respondents is not None:
        yield sample_by_class(view)


def _sizes(view: Analysis, _: ReportStyle) -> Iterator[Block]:
    if has_classes(view) and has_shares(view):
        yield analysis_tables.class_sizes(view)


def _leading_figure(view: Analysis, style: ReportStyle) -> Iterator[Block]:
    if is_described(view) and not has_accuracy(view):  # That table says all that this would.
        method = Plots.heat_map if needs_heat_map(view, style.combine) else Plots.lines
        yield _plot(view, method, answers=style.combine, size=PAGE_WIDTH if style.journal else None)


def _groups(view: Analysis, style: ReportStyle) -> Iterator[Block]:
    yield from multilevel.composition(view, style)
    if multilevel.has_group_classes(view):
        yield _plot(view, Plots.groups)


def _curves(view: Analysis, style: ReportStyle) -> Iterator[Block]:
    if has_curves(view) and shown_series(view):
        yield _plot(view, Plots.trajectories, size=PAGE_WIDTH if style.journal else None)


def _number(view: Analysis, _: ReportStyle) -> Iterator[Block]:
    specification = view.specification
    yield count_statement(view)
    if not specification.fixed:
        yield _plot(view, Plots.class_count)
    if specification.classes == "dp" and specification.priors.concentration is None:
        mean, span = interval(*view.concentration[BOUNDS])
        yield span and f"The concentration of the process is {mean} (95% interval {span})."
    if len(view.class_choice) > 1:
        yield from (_plot(view, Plots.class_choice), choice.gains(view))
        yield from choice.comparison(view) * ("compare" not in view.attachments.tables)
    if len(view.solutions) > 1 and has_classes(view):
        yield from (Heading("Other solutions"), choice.solutions(view))
    for name, extra in view.extra_tables.items():
        if name in _ABOUT_THE_NUMBER:
            yield analysis_tables.extra(view, extra)


def _item_tables(view: Analysis, style: ReportStyle) -> list[TableBlock]:
    is_shown = is_described(view) if style.journal else not view.lacks_evidence
    is_shown &= not (style.journal and has_accuracy(view))
    return profiles.item_tables(view, style) if is_shown else []


def _attached(view: Analysis, style: ReportStyle) -> Iterator[Block]:
    for name, extra in view.extra_tables.items():
        if name in _ABOUT_THE_NUMBER or (name == "cshq_classes" and not has_classes(view)):
            continue
        if not style.journal:
            yield analysis_tables.extra(view, extra)
        elif name == "cshq_classes":
            yield analysis_tables.scores_by_class(view, extra)


def _profile_plots(view: Analysis, style: ReportStyle) -> Iterator[Block]:
    if view.lacks_evidence or small_classes(view).all():
        return
    chosen, omitted = chosen_items(view, None)
    items = [view.codebook.items[j] for j in chosen]
    coded = [item for item in items if not item.measured]
    binary = all(len(item.answers) == 2 for item in coded)
    pages = _pages(coded, _ITEMS_A_PAGE + 2 if binary else _ITEMS_A_PAGE)
    pages += _pages([item for item in items if item.measured], 10 if len(view.classes) <= 6 else 6)
    if style.combine is not None:
        yield profiles.combined(view, style.combine)
    yield omitted
    yield from (_plot(view, Plots.profiles, items=names) for names in pages)


def _pages(items: list[Item], most: int) -> list[list[str]]:
    """Split the items' names into even parts of at most ``most``."""
    if not items:
        return []
    size = math.ceil(len(items) / math.ceil(len(items) / most))
    return [[item.name for item in items[at : at + size]] for at in range(0, len(items), size)]


def _distinctness(view: Analysis, _: ReportStyle) -> Iterator[Block]:
    if not has_contrasts(view) or view.respondents is None:
        return
    yield Heading("How distinct the classes are")
    yield f"Relative entropy is {view.classification.entropy:.2f}, on a scale from 0 to 1."
    yield partition_finding(view)
    yield analysis_tables.classification(view)
    if not view.codebook.waves:
        yield _plot(view, Plots.coclustering)


def _items(view: Analysis, _: ReportStyle) -> Iterator[Block]:
    if view.attachments.withheld.inclusion:
        return
    if selects_items(view):
        yield joined(
            "An item is included if its answers differ between classes.",
            inclusion_condition(view, Naming(view))
            or "One that is not says nothing about a respondent's class.",
            "Each is judged against its prior probability of inclusion, given the other items.",
        )
        yield _plot(view, Plots.inclusion, of="items")
    if has_classes(view):
        yield _plot(view, Plots.mosaic, most=6)


def _nothing_to_compare(view: Analysis, consequence: str) -> str:
    return _TOO_SMALL if has_classes(view) else f"Without two or more classes, {consequence}."


def _odds_ratios(view: Analysis, style: ReportStyle) -> Iterator[Block]:
    if not ratios.has_odds_ratios(view):
        if view.codebook.design.terms:
            yield _nothing_to_compare(view, "the predictors have nothing to predict")
        return
    if view.specification.selects_predictors and not style.journal:
        yield _plot(view, Plots.inclusion, of="predictors")
    yield (
        "An odds ratio above 1 means that the predictor goes with being in that class rather than "
        f"in the reference class{at_first_wave(view)}. These are associations, and need not be "
        "causes."
    )
    yield ratios.odds_ratios(view, style)
    if style.journal:
        yield _plot(view, Plots.odds_ratios, most=12, size=PAGE_WIDTH)
    else:
        yield _plot(view, Plots.coefficients, most=6, selected=not len(view.adjusted))


def _effects(view: Analysis, style: ReportStyle) -> Iterator[Block]:
    has_draws = view.respondents is not None and len(view.adjusted)
    if ratios.has_odds_ratios(view) and has_draws and curve_variable(view):
        yield Heading(f"Effects on the probability of each class{at_first_wave(view)}")
        if not style.journal:
            yield ratios.marginal_effects(view)
        yield _plot(view, Plots.probability)


def _outcomes(view: Analysis, style: ReportStyle) -> list[Block]:
    elsewhere = supplement.outcome_pairs(view, style) if style.journal else []
    return [block for block in outcomes.outcome_exhibits(view, style) if block not in elsewhere]


def _subscales(view: Analysis, style: ReportStyle) -> list[Block]:
    if not view.attachments.subscales or view.lacks_evidence:
        return []
    if style.journal:
        return [profiles.subscales(view)] if is_described(view) else []
    return [_plot(view, Plots.subscales), profiles.subscales(view)]


def _checks(view: Analysis, _: ReportStyle) -> Iterator[Block]:
    if view.respondents is not None:
        yield from (Heading("Does the model fit?"), view.checks.verdict)
        tabulators = (
            analysis_tables.shapes,
            analysis_tables.pairs,
            analysis_tables.direct,
            checks_over_time,
        )
        yield from (table for tabulate in tabulators if (table := tabulate(view)).rows)
        if view.checks.has_total:
            yield _plot(view, Plots.total_score)
    yield from (Heading("Convergence"), view.diagnostics.verdict)
    yield from (analysis_tables.convergence(view), _plot(view, Plots.traces, most=1))


def _repeating(view: Analysis, _: ReportStyle) -> Iterator[Block]:
    source, command = view.provenance, repeating.command(view)
    versions = ", ".join(f"{name} {version}" for name, version in source.versions.items())
    place = "Run this in the folder that holds the data file"
    if not source.source:
        place = "Run this in Python, with the same data frame in the variable “data”"
    elif not command:
        place += ", in Python"
    yield f"The seed was {view.specification.seed}. The versions were {versions}. {place}:"
    yield Code(command or repeating.python(view))
    if view.attachments.withheld.options:
        yield f"First put your own values back in place of {WITHHELD}."
    compared = view.attachments.tables
    if "two_stage" in compared or ("compare" in compared and not command):
        yield "That repeats this fit, and not the others that it is compared with."


def _total_score(view: Analysis, _: ReportStyle) -> Iterator[Block]:
    if view.respondents is not None and view.checks.has_total and view.checks.conclusive:
        yield _plot(view, Plots.total_score)


# The exhibits of the classes' profiles, in place of which a study of trajectories has its curves.
_OF_PROFILES = (
    *(_item_tables, _leading_figure, _profile_plots, _items),
    *(covariance.standardised_profiles, profiles.every_answer),
)
# A manuscript numbers its tables and figures in this order, which is that of their first mention.
EXHIBITS = (
    Exhibit("Respondents", lambda view, _: sample.respondents(view)),
    Exhibit("Respondents", _characteristics, _JOURNAL, "sample"),
    Exhibit("Respondents", panel.attendance, _REPORTS, "attendance"),
    Exhibit("Respondents", growth.by_visit, _REPORTS, "visits"),
    Exhibit("Respondents", growth.attrition, Output.PAGE | _SUPPLEMENT, "attrition"),
    Exhibit("Number of classes", _number),
    Exhibit("Number of classes", lambda view, _: choice.comparison(view), _JOURNAL, "comparison"),
    Exhibit("Number of classes", covariance.structure_table, _REPORTS, "structures"),
    Exhibit("Number of classes", growth.models, _REPORTS, "models"),
    Exhibit("Tests", accuracy.results, _REPORTS, "test results"),
    Exhibit("Findings", accuracy.accuracy, _EVERYWHERE, "accuracy"),
    Exhibit("Tests", accuracy.populations, _EVERYWHERE, "populations"),
    Exhibit("Tests", accuracy.priors, Output.PAGE | _SUPPLEMENT, "test priors"),
    Exhibit("Classes", _sizes, _JOURNAL, "classes"),
    Exhibit("Appendix", _item_tables, _EVERYWHERE, "profiles"),
    Exhibit("Findings", _leading_figure, _REPORTS, "profiles"),
    Exhibit("Classes", covariance.standardised_profiles, _REPORTS, "standardised"),
    Exhibit("Classes", covariance.correlation_table, _EVERYWHERE, "correlations"),
    Exhibit("Findings", _curves, _REPORTS, "curves"),
    Exhibit("Trajectories", growth.levels_and_slopes, _EVERYWHERE, "growth"),
    Exhibit("Trajectories", growth.variation, _REPORTS, "variation"),
    Exhibit("Trajectories", growth.values_by_time, Output.PAGE | _SUPPLEMENT, "values"),
    Exhibit("Trajectories", growth.coefficients, Output.PAGE | _SUPPLEMENT, "curve coefficients"),
    Exhibit("Subscales", _subscales, _REPORTS, "subscales"),
    Exhibit("Classes", _attached, _REPORTS, "scores"),
    Exhibit("Groups", multilevel.models, _REPORTS, "group models"),
    Exhibit("Groups", _groups, _EVERYWHERE, "groups"),
    Exhibit("Transitions", panel.wave_shares, _EVERYWHERE, "wave shares"),
    Exhibit("Findings", panel.flow_diagram, _REPORTS, "transitions"),
    Exhibit("Transitions", panel.transitions, _EVERYWHERE, "transitions"),
    Exhibit("Transitions", panel.by_interval, _REPORTS, "intervals"),
    Exhibit("Transitions", panel.paths, _REPORTS, "paths"),
    Exhibit("Items", _items),
    Exhibit("Predictors", _odds_ratios, _EVERYWHERE, "odds ratios"),
    Exhibit("Predictors", _effects, _REPORTS, "effects"),
    Exhibit("Transitions", panel.move_ratios, _EVERYWHERE, "move ratios"),
    Exhibit("Outcomes", _outcomes, _REPORTS, "outcomes"),
    Exhibit("Classes", _profile_plots),
    Exhibit("Classes", _distinctness),
    Exhibit("Types or a continuum", lambda view, _: dependence_section(view)),
    Exhibit("Checks", _checks),
    Exhibit("Methods", lambda view, _: paragraphs(view, Naming(view))),
    Exhibit("Repeating this run", _repeating),
    Exhibit("", checklist, _SUPPLEMENT, "checklist"),
    Exhibit("", grolts_checklist, _SUPPLEMENT, "checklist"),
    *(Exhibit("", blocks, _SUPPLEMENT, name) for name, blocks in supplement.TABLES.items()),
    Exhibit("", _total_score, _SUPPLEMENT, "total"),
)
