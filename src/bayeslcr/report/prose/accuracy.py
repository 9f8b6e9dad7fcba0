"""A manuscript's Methods, Results and Limitations on the accuracy of tests."""

from collections.abc import Iterator

from bayeslcr.posterior.accuracy import PREVALENCE
from bayeslcr.report.accuracy import statements
from bayeslcr.report.accuracy.estimates import estimate, has_accuracy, population_labels
from bayeslcr.report.accuracy.tables import percentage
from bayeslcr.report.blocks import Cell
from bayeslcr.report.prose.paper import Paper, Part, Passage, without_advice
from bayeslcr.report.wording import joined, series

_MOST_NAMED = 6  # tests or populations whose estimates the text gives one by one


def study_methods(paper: Paper) -> list[str]:
    """Open the Methods, with a mark in brackets for what only the authors know."""
    if not paper.view.codebook.tests:
        return []
    return [
        "This study of diagnostic accuracy is reported by the STARD-BLCM checklist (Kostoulas et "
        f"al. 2017), whose items are in {paper.named('checklist')}.",
        "[Authors: describe the design, the participants and their recruitment, each test with its "
        "cut-off, and the handling of indeterminate results (items 5 to 13, 15 and 18). Define the "
        "condition that the tests jointly detect (item 14a).]",
    ]


def accuracy_methods(paper: Paper) -> list[str]:
    view = paper.view
    if not view.codebook.tests:
        return []
    priors = view.specification.priors
    if priors.on_tests:
        text = f"We put Beta priors on the accuracy{paper.cite('test priors')}."
    else:
        kind = "uniform priors" if priors.answer_concentration == 1 else "the Supplement's priors"
        text = f"Sensitivities and specificities had {kind}."
    return [
        *statements.model_methods(view, paper.shown),
        text,
        "[Authors: justify the priors, and report fits under others (items 14b and 24).]",
    ]


def accuracy(paper: Paper) -> Iterator[Passage]:
    view = paper.view
    if not view.codebook.tests:
        return
    observed = paper.pointer("test results", "the observed results")
    if not has_accuracy(view):
        yield Part.ACCURACY, joined(observed, statements.headline(view, paper.shown))
        return
    prevalence = percentage(estimate(view, PREVALENCE))
    yield (
        Part.ACCURACY,
        joined(
            observed,
            paper.pointer("accuracy", "the accuracy of each test"),
            f"The prevalence was {prevalence.text}% ({paper.interval} {prevalence.detail}).",
            *_by_test(paper),
            *_by_population(paper),
            paper.pointer("test priors", "how far the data moved each prior"),
        ),
    )
    yield Part.LIMITATIONS, joined(*map(without_advice, statements.cautions(view, paper.shown)))
    beyond = " beyond that in the model" * bool(view.codebook.dependence)
    yield (
        Part.LIMITATIONS,
        "The condition was latent, and so is whatever the tests detect in common. Any dependence "
        f"between their errors{beyond} would bias the estimates, usually towards higher accuracy.",
    )


def _text(cell: Cell) -> str:
    return f"{cell.text}% ({cell.detail})"


def _by_test(paper: Paper) -> Iterator[str]:
    rows = paper.rows("accuracy")
    for column, measure in enumerate(("Sensitivity", "Specificity"), start=1):
        entries = [f"{_text(row[column])} for {row[0].text}" for row in rows]
        if len(rows) <= _MOST_NAMED:
            yield f"{measure} was {series(entries)}."
        else:
            means = [float(row[column].text) for row in rows]
            lowest, highest = (entries[means.index(end(means))] for end in (min, max))
            yield f"{measure} ranged from {lowest} to {highest}."


def _by_population(paper: Paper) -> Iterator[str]:
    labels = population_labels(paper.view, paper.shown)
    yield paper.pointer("populations", "the prevalence and the predictive values by population")
    estimates = {
        label: estimate(paper.view, PREVALENCE, population=name) for name, label in labels.items()
    }
    entries = [
        f"{_text(percentage(row))} for {label}"
        for label, row in estimates.items()
        if row.notna().all()
    ]
    if 0 < len(entries) <= _MOST_NAMED:
        yield f"By population, the prevalence was {series(entries)}."
