"""The GRoLTS checklist (van de Schoot et al. 2017), with what a manuscript has of each item.

The topics are paraphrased, under the checklist's own numbers.
"""

from collections.abc import Iterator

from bayeslcr.posterior.analysis.trajectory_checks import form_table
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.blocks import TableBlock
from bayeslcr.report.checklists import ALL_OF_IT, ChecklistItem, checklist_table
from bayeslcr.report.classes import has_classes
from bayeslcr.report.outputs import ReportStyle
from bayeslcr.report.trajectories.estimates import has_curves
from bayeslcr.report.trajectories.statements import chose_effects
from bayeslcr.report.trajectories.tables import attrition


def _items(view: Posterior) -> list[ChecklistItem]:
    has_rows, tests = view.respondents is not None, form_table(view).index
    has_attrition, models = any(attrition(view, ReportStyle())), "Results: Number of classes"

    def item(number: str, topic: str, where: str, lacking: str = "") -> ChecklistItem:
        return ChecklistItem(number, topic, where, lacking if where else ALL_OF_IT)

    not_applicable = "Does not apply" * (not has_classes(view))
    return [
        item("1", "The metric of time", "Methods", "Its unit and origin"),
        item("2", "The times within each wave", "Results: Sample" * has_rows),
        item("3a", "The mechanism of missing data", "Methods", "Why it is plausible"),
        item("3b", "What goes with attrition", "Supplement" * has_attrition, "Other variables"),
        item("3c", "How missing data were handled", "Methods"),
        item("4", "The items' distributions", "Results: Sample" * has_rows, "Any skew or limits"),
        item("5", "The software", "Methods"),
        item(
            "6a",
            "Other variation within classes",
            models,
            "" if chose_effects(view) else "Why these random effects",
        ),
        item(
            "6b",
            "Other differences in variance between classes",
            "Results: Model checks" if "variances" in tests else not_applicable or "Methods",
            "Why the classes share their random effects' covariance" * has_classes(view),
        ),
        item("7", "Other shapes of curve", "Results: Model checks", "Why a polynomial"),
        item("8", "How covariates entered", "Methods" if view.codebook.terms else "Does not apply"),
        item("9", "Random starts and iterations", "Detailed methods"),
        item("10", "How models were compared", "Methods"),
        item("11", "All the models fitted, with one class too", models, "Any fitted in other runs"),
        item("12", "Class sizes in each model", models),
        item("13", "Entropy", not_applicable or "Results: Description of the classes" * has_rows),
        item("14a", "A plot of the final mean curves", "Figures" * has_curves(view)),
        item("14b", "A plot of each model's mean curves", ""),
        item(
            "14c",
            "The curves with individuals' own values",
            "Figures, with observed means only" * (has_rows and has_curves(view)),
            "Individual lines, if they may be shown",
        ),
        item("15", "The final solution in numbers", "Tables" * has_curves(view)),
        item("16", "The syntax", "", ""),
    ]


def checklist(view: Posterior, _: ReportStyle) -> Iterator[TableBlock]:
    if view.codebook.growth:
        yield checklist_table("GRoLTS", "van de Schoot et al. (2017)", _items(view))
