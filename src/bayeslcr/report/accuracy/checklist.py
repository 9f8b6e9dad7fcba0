"""The STARD-BLCM checklist (Kostoulas et al. 2017), with what a manuscript has of each item.

The topics are paraphrased, under the checklist's own numbers.
"""

from collections.abc import Iterator

from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.accuracy.estimates import has_accuracy
from bayeslcr.report.blocks import TableBlock
from bayeslcr.report.checklists import ChecklistItem, checklist_table
from bayeslcr.report.outputs import ReportStyle


def _items(view: Posterior) -> list[ChecklistItem]:
    item, has_rows = ChecklistItem, view.respondents is not None
    by_population = "Results, by population" * bool(view.codebook.tests.populations)
    return [
        item("1", "Title names the kind of study", "Title", "The condition and the tests"),
        item("2", "Structured abstract"),
        item("3", "Background, and what the tests are for"),
        item("4", "Aims and hypotheses"),
        item("5", "Prospective or retrospective design"),
        item("6", "Source population, and who was eligible"),
        item("7", "How candidates were found"),
        item("8", "Setting, places and dates"),
        item("9", "Consecutive, random or convenience sample"),
        item("10", "The tests, in enough detail to repeat them"),
        item("11", "Why these tests"),
        item("12", "What counts as positive", "Methods", "The cut-offs, and when they were set"),
        item("13", "What the readers of the tests knew"),
        item("14a", "The latent class model", "Methods", "What the latent condition is"),
        item("14b", "The priors", "Methods", "Their sources, and a sensitivity analysis"),
        item("15", "Indeterminate results"),
        item("16", "Missing results", "Detailed methods", "Why any are missing"),
        item("17", "Variation in accuracy", "Methods: assumed constant", "Any subgroup analyses"),
        item("18", "Intended sample size"),
        item("19", "Flow of participants", "Results: Sample", "A diagram, from recruitment on"),
        item("20", "The participants", "Results: Sample" * has_rows, "Their clinical features"),
        item("21", "Spread of the condition", "Latent, so only its prevalence", ""),
        item("22", "Time and treatment between the tests"),
        item("23", "Cross-tabulated results", "Results" * has_rows, "Any counts not shown"),
        item(
            "24",
            "Accuracy and its precision",
            by_population or "Results" if has_accuracy(view) else "",
            "Estimates under other priors",
        ),
        item("25", "Adverse events"),
        item("26", "Limitations", "Limitations", "Biases of the design, and generalisability"),
        item("27", "Implications for practice"),
        item("28", "Registration"),
        item("29", "Where the protocol is"),
        item("30", "Funding, and the funders' role"),
    ]


def checklist(view: Posterior, _: ReportStyle) -> Iterator[TableBlock]:
    if view.codebook.tests:
        yield checklist_table("STARD-BLCM", "Kostoulas et al. (2017)", _items(view))
