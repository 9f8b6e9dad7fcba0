"""The ``compare`` command."""

import re
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import bayeslcr
from bayeslcr.cli.options import (
    ComparisonArguments,
    Data,
    Items,
    Predictors,
    Prior,
    ReadingArguments,
    Running,
    SamplingArguments,
    arguments,
)
from bayeslcr.cli.output import Force, claim_file
from bayeslcr.cli.terminal import say, wrapped
from bayeslcr.cli.verdicts import comparison_failure, conclude
from bayeslcr.errors import InputError
from bayeslcr.files import CSV, replacing

if TYPE_CHECKING:
    import pandas as pd

    from bayeslcr.api.study import Study

Bootstrap = Annotated[
    int,
    Parameter(
        help="Replicates for the bootstrap likelihood-ratio test of each number, such as 99."
    ),
]

# The columns that the terminal shows, with their short headings. The file has them all.
_SHOWN = {
    "gain": "gain",
    "design_effect": "deff",
    "bic": "bic",
    "bootstrap_p": "boot_p",
    "loo": "loo",
    "loo_difference": "loo_diff",
    "loo_difference_se": "diff_se",
    "entropy": "entropy",
    "smallest_class": "smallest",
    "probability": "probability",
}


def parse_numbers(values: list[str], option: str) -> list[int]:
    """Read ``1-6``, ``2,3,5`` or a mixture."""
    numbers: list[int] = []
    for part in ",".join(values).split(","):
        found = re.fullmatch(r"\s*(\d{1,4})\s*(?:[-:\u2013]\s*(\d{1,4})\s*)?", part)
        if not found or not (span := range(int(found[1]), int(found[2] or found[1]) + 1)):
            raise InputError(
                f"Give --{option} as a range or a list, like 1-6 or 2,3,5, not {part!r}."
            )
        numbers += span
    return numbers


@dataclass(frozen=True)
class ComparisonRequest:
    """What a fit's ``--compare`` and ``--bootstrap`` ask for."""

    numbers: list[int]
    bootstrap: int

    @classmethod
    def of(cls, study: "Study", compare: list[str] | None, bootstrap: int) -> "ComparisonRequest":
        """Check the request, before anything is fitted."""
        from bayeslcr.api.comparing import check_bootstrap, class_numbers

        if bootstrap and not compare:
            raise InputError("--bootstrap tests the numbers in --compare. Add, say, --compare 1-6.")
        check_bootstrap(study, bootstrap)
        return cls(
            class_numbers(study, parse_numbers(compare, "compare")) if compare else [], bootstrap
        )

    def added(
        self, result: "bayeslcr.Fit", study: "Study", executor: Executor | None, progress: bool
    ) -> "tuple[bayeslcr.Fit, pd.DataFrame | None]":
        """Run any comparison, and return the fit with its table attached, and the table."""
        from bayeslcr.api.comparing import compare_study

        if not self.numbers:
            return result, None
        if result.specification.steps == "auto":  # The rows are of the model that it reports.
            two_steps = result.specification.two_steps
            study = study.with_model(steps="auto" if two_steps else 1, chose_two_steps=two_steps)
        table = compare_study(study, self.numbers, executor, progress, self.bootstrap)
        return result.with_comparison(table), table


def compare(
    data: Data,
    *,
    items: Items,
    predictors: Predictors = None,
    classes: list[str] = ["1-6"],  # noqa: B006
    bootstrap: Bootstrap = 0,
    out: Path = Path("results"),
    force: Force = False,
    modelling: ComparisonArguments = ComparisonArguments(),
    reading: ReadingArguments = ReadingArguments(),
    prior: Prior = Prior(),
    sampling: SamplingArguments = SamplingArguments(),
    running: Running = Running(),
) -> None:
    """Compare numbers of classes by AIC, BIC, LOO, entropy and posterior probability.

    Parameters
    ----------
    classes
        A range such as 1-6, or a list such as 2,3,5.
    out
        The folder for compare.csv.
    """
    from bayeslcr.data.export import write_csv

    numbers = parse_numbers(classes, "classes")
    path = out / "compare.csv"
    claim_file(path, force, data)
    options = arguments(modelling, reading, prior, sampling)
    with running.executor() as executor:
        table = bayeslcr.compare(
            data,
            items,
            numbers,
            predictors,
            bootstrap=bootstrap,
            executor=executor,
            progress=running.progress,
            **options,
        )
    try:
        with replacing(path, CSV) as temporary:
            write_csv(table, temporary)
    except InputError:
        say(wrapped(table.attrs["verdict"]))
        say(table.to_csv(lineterminator="\n"))  # The whole table, so that the fits are not lost.
        raise
    say(f"{comparison_text(table)}\n\nThe full table is in {path}")
    conclude(comparison_failure(table))


def comparison_text(table: "pd.DataFrame") -> str:
    """Return the findings and the main columns of a comparison, in about one screen."""
    from bayeslcr.report.choice import CRITERIA

    shown = table[[]].copy()
    for name, heading in _SHOWN.items():
        if name in table and table[name].notna().any():
            texts = table[name].map(CRITERIA[name].format, na_action="ignore").fillna("")
            shown[heading] = texts.str.replace("\N{MINUS SIGN}", "-")  # Not every terminal has it.
    notes = table["converged"].map({True: "", False: "not converged"})
    if "recommended" in table:
        marks = table["recommended"].map({True: "recommended", False: ""})
        notes = (marks + ", " + notes).str.strip(", ")
    if "collapsed" in table:
        notes = (notes + table["collapsed"].map({True: ", collapsed", False: ""})).str.strip(", ")
    body = shown.reset_index().to_string(index=False).splitlines()
    lines = [f"{line}  {note}".rstrip() for line, note in zip(body, ["", *notes], strict=True)]
    size = f"Every row has the same {table['respondents'].iloc[0]:,} respondents."
    return "\n".join([wrapped(f"{table.attrs['verdict']} {size}"), "", *lines])
