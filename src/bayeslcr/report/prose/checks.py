"""The Results on convergence, on the fit of the model, and on types against a continuum."""

from collections.abc import Iterator

import pandas as pd

from bayeslcr.data.text import counted
from bayeslcr.posterior.analysis import one_population
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.analysis.checks import SATURATED
from bayeslcr.posterior.analysis.trajectory_checks import form_findings, form_table
from bayeslcr.posterior.convergence.diagnostics import rounded_up
from bayeslcr.posterior.convergence.evidence import ENOUGH
from bayeslcr.report.blocks import Cell, Row, TableBlock
from bayeslcr.report.classes import has_classes
from bayeslcr.report.prose.paper import SENTENCE_END, Paper, Part, Passage, some, without_advice
from bayeslcr.report.prose.trajectories import against_one_population, form_checks
from bayeslcr.report.prose.transitions import checks_over_time
from bayeslcr.report.statements import evidence_text
from bayeslcr.report.transitions.tables import CHECK_NAMES
from bayeslcr.report.wording import joined, number, p_value, percent

_CONTINUUM = {
    "types": "The classes were not merely levels of one continuous trait",
    "ordered": "The classes were mostly ordered levels of one continuous trait",
    "continuum": "One continuous trait described the answers at least as well as distinct classes",
    "unclear": "The data could not distinguish distinct classes from one continuous trait",
}
_NO_BETTER = (
    "Classes with different means fitted no better than one population with correlated items, "
    "given the items' shapes"
)
_DEPARTED = (
    "The data departed from one population with correlated items, but did not point clearly to "
    "classes with different means"
)
# By the verdict of a test that only measured items have.
_OF_MEASUREMENTS = {
    one_population.CROSSING.verdict: "The classes fitted clearly better than one population with "
    "correlated items, and their profiles crossed",
    one_population.GAPS.verdict: "The measurements had a clear gap between every two classes",
    one_population.SOME_GAPS.verdict: "The measurements had a clear gap between only some classes",
    one_population.NO_GAIN.verdict: _NO_BETTER,
    one_population.HEAVY_TAILS.verdict: _NO_BETTER,
    one_population.DEPARTURE.verdict: _DEPARTED,
    one_population.ALIKE_IN_MEANS.verdict: _DEPARTED,
    one_population.OTHER_ITEMS.verdict: "The normal items alone were consistent with one "
    "population, and the model could not correlate the other items with them",
    one_population.TOO_MANY_ITEMS.verdict: "There were too many items to compare the classes with "
    "one population in which they were correlated",
}
_UNLIKE_IN_MEANS = "The classes may describe the shape of one population, and not distinct types."
_NOT_TYPES = {
    "types": "We compared the classes with a single trait only, and several traits might describe "
    "the answers as well.",
    "ordered": "The classes are better understood as levels of one dimension than as different "
    "kinds of people, however well they were separated.",
    "continuum": "The classes may be no more than bands of a continuum, with arbitrary boundaries, "
    "however well they were separated.",
    "unclear": "Whether the classes are distinct kinds or levels of one dimension remains open.",
}


def check_table(view: Analysis) -> TableBlock:
    """Tabulate every check that was made, with its result."""
    rows: list[Row] = []

    def add(name: str, result: str, failed: bool | None = None) -> None:
        verdict = "" if failed is None else "Failed" if failed else "Passed"
        rows.append([name, Cell(verdict, strong=bool(failed)), result])

    add("Convergence", _run(view), not view.diagnostics.converged)
    if view.specification.most_classes > 1:
        text = f"The probability that they fit better than one class is {evidence_text(view)}"
        text += f", and {ENOUGH} is required."
        add("Evidence of classes", text, view.class_evidence < ENOUGH)
    if view.respondents is not None and (checks := view.checks).conclusive:
        for name, table, unit in (
            ("Local independence", checks.pairs, "item pair"),
            ("Item distributions", checks.items, "item"),
            ("No direct effects", checks.direct, "predictor-item pair"),
        ):
            if len(table):
                add(name, f"{_share(table, unit)} flagged.", table["flagged"].any())
        for check, table in checks.waves.groupby(level="check", sort=False):
            name = f"No {CHECK_NAMES[check][0].lower()}{CHECK_NAMES[check][1:]}"
            add(name, f"{_share(table, 'test')} flagged.", table["flagged"].any())
        if checks.has_total:
            result = "Its distribution is " + "not " * checks.total_flagged + "reproduced."
            add("Total score", joined(result, checks.total_meaning), checks.total_flagged)
    for check, test in form_table(view).iterrows():
        name = {"shape": "Shape of the curves", "variances": "Equal residual variances"}[str(check)]
        result = (
            f"The likelihood-ratio statistic is {number(test['statistic'], 1)} on {test['df']} df"
        )
        finding = without_advice(form_findings(view)[str(check)])
        add(name, f"{result} (p {p_value(test['p_value'])}). {finding}", test["flagged"])
    if (change := view.class_change) and has_classes(view):
        text = (
            f"A joint model with the predictors reassigns {percent(change.moved)} of respondents."
        )
        text += " So the fit took two steps." * view.specification.two_steps
        add("Classes unchanged by predictors", text, change.is_material)
    add("Classes or a continuum", without_advice(view.continuum.verdict))
    note = ""
    if view.respondents is not None:
        note = joined(
            "A posterior predictive check flags a pair or an item at p < 0.01, adjusted for their "
            "number, and the total score at p < 0.05." * view.checks.has_any,
            view.checks.scope,
        )
    return TableBlock("Checks of the model", ["Check", "Verdict", "Result"], rows, note, words=3)


def _run(view: Analysis) -> str:
    """Return the verdict on convergence, without its alarm or its advice."""
    return without_advice(view.diagnostics.verdict).removeprefix(
        "NOT CONVERGED: do not report these results. "
    )


def _share(table: pd.DataFrame, unit: str) -> str:
    return f"{table['flagged'].sum():,} of {counted(len(table), unit)}"


def convergence(paper: Paper) -> Iterator[Passage]:
    view, cited = paper.view, paper.cite("checks", "convergence")
    table = view.diagnostics.table
    if not view.diagnostics.converged:
        yield Part.CHECKS, f"The convergence check failed{cited}."
        yield (
            Part.LIMITATIONS,
            "The sampler did not converge, so none of the estimates can be relied on.",
        )
        return
    worst = ""
    if table["rhat"].notna().any():
        worst = (
            f", with R-hat at most {rounded_up(table['rhat'].max())} and effective sample sizes of "
            f"at least {number(table['ess'].min() // 1, 0)}"
        )
    _, *rest = SENTENCE_END.split(_run(view))
    cautions = (text for text in rest if not text.startswith("Monte Carlo error"))
    yield Part.CHECKS, joined(f"The sampler converged{worst}{cited}.", *cautions)


def predictive_checks(paper: Paper) -> Iterator[Passage]:
    view, shown = paper.view, paper.shown
    if view.codebook.growth:
        yield from form_checks(paper)
        return
    if view.respondents is None:
        yield (
            Part.LIMITATIONS,
            "The fit of the model and the quality of classification are unreported.",
        )
        return
    checks = view.checks
    if not checks.conclusive:
        yield Part.CHECKS, "There were too few draws for posterior predictive checks."
        yield Part.LIMITATIONS, "The fit of the model could not be checked."
        return
    for name, subject, table, unit, finding, joint, limitation in (
        (
            "pairs",
            "local independence",
            checks.pairs,
            "item pair",
            "showed more dependence than the model implied",
            " with ",
            "The model left dependence between some items unexplained, which can add spurious "
            "classes and overstate the certainty of classification.",
        ),
        (
            "shapes",
            "the items' distributions",
            checks.items,
            "item",
            "departed from the assumed distribution within classes",
            "",
            "Some items did not follow their assumed distribution, and some classes may only make "
            "up for that misfit.",
        ),
        (
            "direct",
            "direct effects",
            checks.direct,
            "predictor-item pair",
            "showed an association that the classes did not explain",
            " with ",
            "Some predictors were related to items within classes. Such a lack of measurement "
            "invariance can create classes and bias the odds ratios.",
        ),
    ):
        if not len(table):
            continue
        opening, cited = f"The check of {subject}", paper.cite("checks", name)
        if not len(flagged := table.index[table["flagged"]]):
            yield Part.CHECKS, f"{opening} passed: no {unit} {finding}{cited}."
            continue
        worst = [joint.join(map(shown, key)) if joint else shown(key) for key in flagged[:3]]
        which = f"{'most of all' if len(flagged) > 3 else 'namely'} {some(worst)}"
        yield Part.CHECKS, f"{opening} failed: {_share(table, unit)} {finding}, {which}{cited}."
        yield Part.LIMITATIONS, limitation * has_classes(view)
    if checks.is_saturated:
        yield Part.CHECKS, SATURATED
    if checks.has_total:
        result = (
            "failed: the model did not reproduce"
            if checks.total_flagged
            else ("passed: the model reproduced")
        )
        cited = paper.cite("total")
        yield Part.CHECKS, f"The check of the total score {result} its distribution{cited}."
    yield from checks_over_time(paper)
    tables = checks.pairs, checks.items, checks.direct, checks.waves
    flags = (table["flagged"].any() for table in tables)
    if not has_classes(view) and (checks.total_flagged or any(flags)):
        yield Part.LIMITATIONS, "The model failed some checks, so the data have structure it lacks."
    elif checks.total_flagged:
        yield (
            Part.LIMITATIONS,
            "The model did not reproduce the total score, so respondents may differ within classes "
            "more than it allows.",
        )
    if checks.scope:
        yield Part.CHECKS, f"These checks used a random part of the data{paper.cite('checks')}."


def continuum(paper: Paper) -> Iterator[Passage]:
    view, cited = paper.view, paper.cite("checks")
    finding = view.continuum.finding
    if view.codebook.growth:
        yield from against_one_population(paper)
    elif finding is None:
        yield Part.CHECKS, f"The model could not be compared with one continuous trait{cited}."
    elif wording := _OF_MEASUREMENTS.get(view.continuum.verdict):
        yield Part.CHECKS, f"{wording}{cited}."
        yield Part.LIMITATIONS, _UNLIKE_IN_MEANS * (has_classes(view) and finding != "types")
    elif has_classes(view):
        yield Part.CHECKS, f"{_CONTINUUM[finding]}{cited}."
        yield Part.LIMITATIONS, _NOT_TYPES[finding]
    else:
        text = {
            "types": "A model with classes fitted clearly better than one continuous trait",
            "unclear": "There was no clear sign of either classes or a continuous trait",
        }.get(finding, "The answers were related as along one continuous trait")
        yield Part.CHECKS, f"{text}{cited}."
