"""The Results on the predictors of class membership, and on the outcomes."""

from collections.abc import Iterator

import pandas as pd

from bayeslcr.data.predictors.design import Term
from bayeslcr.report.classes import (
    class_names,
    compared_classes,
    has_shares,
    reference_name,
    undescribed,
)
from bayeslcr.report.evidence import contrasted, predictor_bands, stands_alone
from bayeslcr.report.model_parts import at_first_wave
from bayeslcr.report.naming import amount
from bayeslcr.report.outcomes import outcome_exhibits, outcome_limitations, outcome_results
from bayeslcr.report.outputs import ReportStyle
from bayeslcr.report.prose.paper import Paper, Part, Passage, some, without_advice
from bayeslcr.report.ratios import OddsRatios, has_odds_ratios
from bayeslcr.report.selection import curve_variable
from bayeslcr.report.steps import step_finding
from bayeslcr.report.transitions.estimates import at_outcome_wave
from bayeslcr.report.wording import joined, percent, probability, series

_MOST_RATIOS = 6  # of one class


def predictors(paper: Paper) -> Iterator[Passage]:
    view = paper.view
    if not has_odds_ratios(view):
        if view.codebook.design.terms:
            text = "Without two classes that could be described, the predictors were not examined."
            yield Part.PREDICTORS, text
        return
    when = at_first_wave(view)
    sentences = [paper.pointer("odds ratios", f"the odds ratios (OR) of class membership{when}")]
    if has_shares(view):
        sentences += [*_evidence(paper), *_ratios(paper)]
    if paper.labels("effects"):
        curve = paper.shown(str(curve_variable(view)))
        sentences.append(
            paper.pointer("effects", f"the probability of each class{when} by {curve}")
        )
    yield Part.PREDICTORS, joined(*sentences)
    yield (
        Part.LIMITATIONS,
        "The odds ratios describe associations, which need not be causal, and their intervals were "
        "not adjusted for multiple comparisons.",
    )
    if not len(view.adjusted):
        yield Part.LIMITATIONS, "They were not adjusted for predictors that selection left out."


def _evidence(paper: Paper) -> Iterator[str]:
    view = paper.view
    if view.specification.selects_predictors:
        band = predictor_bands(view)
        yield from term_evidence(paper, view.predictor_inclusion, band, "membership was")


def term_evidence(
    paper: Paper, inclusion: pd.Series, band: pd.Series, subject: str
) -> Iterator[str]:
    """Give each term's inclusion by its band of evidence. The ``subject`` has its verb."""
    name_of_number = "inclusion probability "
    for kind, opening in (
        ("for", f"There was evidence that {subject} associated with"),
        ("against", "There was evidence against an association with"),
        ("unclear", "The evidence was inconclusive for"),
    ):
        entries = []
        for name, value in inclusion[band == kind].items():
            entries.append(f"{paper.shown(str(name))} ({name_of_number}{probability(value)})")
            name_of_number = ""
        if entries:
            yield f"{opening} {some(entries, 8)}."
    if len(kept := band.index[band == "kept"]):
        yield f"We kept {some(map(paper.shown, kept), 8)} in the model throughout."


def _ratios(paper: Paper) -> Iterator[str]:
    """Give each class's ratios whose intervals exclude 1, of the terms that have evidence."""
    view, design = paper.view, paper.view.codebook.design
    if undescribed(view, view.reference):
        return
    ratios, band = OddsRatios.of(view, len(design.columns)), predictor_bands(view)
    names = [design.columns[at] for at in ratios.columns]
    cells = dict(zip(names, ratios.cells, strict=True))
    is_above = dict(zip(names, ratios.values[..., 0] > 1, strict=True))
    supported = [term for term in design.terms if band[term.name] in ("for", "kept")]
    columns = {name: t for t in supported if stands_alone(design, t) for name in t.columns}
    odds = "adjusted odds" if len(design.terms) > 1 and len(view.adjusted) else "odds"
    interval = iter([f"{paper.interval} "])  # Only the first interval is named.
    for place, k in enumerate(compared_classes(view)):
        clear, clauses = [name for name in columns if cells[name][place].strong], []
        if undescribed(view, k) or not clear:
            continue
        for word, above in (("higher", True), ("lower", False)):
            entries = [
                ratio_entry(paper, columns[name], name, cell.text, cell.detail, next(interval, ""))
                for name, cell in ((name, cells[name][place]) for name in clear[:_MOST_RATIOS])
                if is_above[name][place] == above
            ]
            clauses += [f"{word} {series(entries)}"] * bool(entries)
        rest = ", among other associations" * (len(clear) > _MOST_RATIOS)
        yield (
            f"The {odds} of being in {class_names(view)[k]} rather than {reference_name(view)}"
            f"{at_first_wave(view)} were {', and '.join(clauses)}{rest}."
        )
    for is_supported, finding in (
        (True, "no single interval"),
        (False, "an interval nevertheless"),
    ):
        if contrary := [
            paper.shown(term.name)
            for term in design.terms
            if (known := [cell for name in term.columns for cell in cells[name] if cell.detail])
            and (term in supported) == is_supported != any(cell.strong for cell in known)
        ]:
            yield f"For {some(contrary)}, {finding} excluded an odds ratio of one."
    if not all(stands_alone(design, term) for term in design.terms):
        yield "The odds ratios of terms that share a variable must be taken together."


def ratio_entry(paper: Paper, term: Term, column: str, ratio: str, span: str, interval: str) -> str:
    """Say what an odds ratio compares, and give it with its interval."""
    name, step = paper.shown(term.name), ""
    if contrast := contrasted(paper.shown, term, column):
        change = f"for {name} “{contrast[0]}” than “{contrast[1]}”"
    else:
        unit = paper.view.units.get(column, 1.0)
        change = f"with increasing {name}"
        step = " per unit" if unit == 1 else f" per {amount(unit)} units"
    return f"{change} (OR {ratio}{step}, {interval}{span})"


def steps(paper: Paper) -> Iterator[Passage]:
    view, change = paper.view, paper.view.class_change
    if not step_finding(view):
        return
    moved = f"{percent(change.moved)} of respondents{paper.cite('checks')}" if change else ""
    if view.specification.two_steps:
        text = "The classes were defined by the answers alone, and then related to the predictors"
        text += f", because a joint model reassigned {moved}." if change else "."
    elif change and change.is_material:
        text = f"Including the predictors changed the classes, and reassigned {moved}."
        yield (
            Part.LIMITATIONS,
            "The predictors helped to define the classes, which therefore differ from those of the "
            "answers alone, on which the numbers of classes were compared.",
        )
    else:
        text = "Including the predictors did not materially change the classes."
    yield Part.PREDICTORS, text


def codes_as_numbers(paper: Paper) -> Iterator[Passage]:
    if variables := paper.view.codebook.codes_taken_as_numbers:
        names = some(paper.shown(variable.name) for variable in variables)
        yield (
            Part.LIMITATIONS,
            f"We treated {names} as numeric despite few distinct values, which assumes the same "
            "effect for each step.",
        )


def outcomes(paper: Paper) -> Iterator[Passage]:
    view = paper.view
    paragraphs = outcome_results(view, paper.shown)
    if pointer := paper.pointer("outcomes", f"the outcomes by class{at_outcome_wave(view)}"):
        paragraphs[:1] = [joined(pointer, *paragraphs[:1])]
    elif not paragraphs:
        blocks = outcome_exhibits(view, ReportStyle(journal=True))
        paragraphs = [block for block in blocks if isinstance(block, str)]
    if pointer := paper.pointer("outcome pairs", "the contrasts between every pair of classes"):
        paragraphs[-1] += f" {pointer}"
    for text in paragraphs:
        yield Part.OUTCOMES, without_advice(text).replace("95% interval", paper.interval)
    for caution in outcome_limitations(view, paper.shown):
        yield Part.LIMITATIONS, without_advice(caution)
