"""The report's tables of the numbers of classes and of the rival solutions."""

from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.blocks import Cell, Table
from bayeslcr.report.wording import number, percent, probability


def gains(posterior: Posterior) -> Table:
    rows = [
        [
            Cell(str(classes), strong=row["reported"]),
            Cell(number(row["log_likelihood"], 1)),
            Cell(number(row["parameters"], 0)),
            Cell(number(row["gain"], 1)),
            Cell(number(row["gain_se"], 1)),
            Cell(number(row["from_pairs"], 1)),
            Cell(percent(row["relative_gain"], 1)),
            Cell(percent(row["smallest_class"], 1)),
        ]
        for classes, row in posterior.class_choice.iterrows()
    ]
    head = ["Classes", "Log-likelihood", "Parameters", "Gain", "SE", "From pairs"]
    return Table(
        "What each class adds, in numbers",
        [*head, "Relative gain", "Smallest class"],
        rows,
        "These are maximum-likelihood fits to all the items, without predictors. To see another "
        "number in full, fit it with classes= (--classes).",
        folded=True,
    )


def solutions(posterior: Posterior) -> Table:
    rows = [
        [
            str(solution),
            row["difference"],
            probability(row["weight"]),
            number(row["agreement"]),
            percent(row["moved"]),
        ]
        for solution, row in posterior.solutions.iterrows()
    ]
    return Table(
        f"Distinct solutions with {len(posterior.classes)} classes",
        ["Solution", "How it differs", "Weight", "Agreement", "Moved"],
        rows,
        "A weight is an approximate share of the posterior. Agreement is the adjusted Rand index "
        "with the reported solution, and the last column is the share who change class. All "
        "other results are for the reported solution alone.",
        words=2,
    )
