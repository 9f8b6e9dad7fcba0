"""The commands that do no sampling: ``inspect``, ``predict`` and ``simulate``."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import bayeslcr
from bayeslcr.cli.options import Boxes, Data, File
from bayeslcr.cli.output import Force, claim_file
from bayeslcr.cli.terminal import say
from bayeslcr.cli.verdicts import conclude, fit_failure
from bayeslcr.data.item_types import DEFAULT_TYPE
from bayeslcr.data.options.request import Request
from bayeslcr.files import CSV, replacing

if TYPE_CHECKING:
    import pandas as pd


def inspect(data: Data, *, reading: Boxes = Boxes()) -> None:
    """Show how each column of a file is read, and suggest a fit command."""
    from bayeslcr.data import inspection

    say(inspection.inspect(data, **reading.arguments()))


def predict(
    saved: Path,
    data: Path,
    *,
    out: Path = Path("predictions.csv"),
    id: str | None = None,
    next_wave: list[str] | None = None,
    append: Annotated[bool, Parameter(negative=())] = False,
    force: Force = False,
    reading: File = File(),
) -> None:
    """Give class probabilities for new respondents, from a saved fit.

    A fit with a trait or outliers also gives each row's score, or its outlier probability.

    Parameters
    ----------
    saved
        A fit.nc.
    data
        A file with the fit's columns, matched by name.
    out
        The CSV file to write, with one row for each input row, or for each person at each wave.
    id
        A column of ids. By default it is the fit's.
    next_wave
        In a panel study, the name of a wave after the fit's last, to forecast too.
    append
        Write the data itself, with each row's class and probabilities as further columns.
    """
    fit = bayeslcr.load(saved)
    classes = list(map(str, fit.classes))
    claim_file(out, force, saved, data, classes=classes)
    options = reading.arguments()
    later = next_wave and ",".join(next_wave).split(",")
    table = fit.predict(data, id=id, scores=True, next_wave=later, append=append, **options)
    _write(table.set_index(table.columns[0]) if append else table, out, classes)
    # What is appended ends with a probability or a score.
    if blank := int(table.iloc[:, -1 if append else 0].isna().sum()):
        codebook, cause = fit.posterior.codebook, "have no answers"
        if codebook.design.terms:
            imputes = codebook.distribution and not codebook.dependence.direct
            cause = "have neither answers nor predictors" if imputes else "lack a predictor"
            cause = (
                ("have no answers" + " or lack a predictor" * (not imputes)) if append else cause
            )
        if codebook.is_longitudinal:
            cause = f"are of people who {cause}"
        if options.get("where") or codebook.layout.where:
            cause += " or are outside the rows chosen"
        say(f"Rows left blank because they {cause}: {blank:,}")
    conclude(fit_failure(fit))


def simulate(
    scenario: int = 1,
    *,
    rows: int = 500,
    missing: float = 0.0,
    waves: int | None = None,
    dropout: float = 0.0,
    seed: int = 1,
    out: Path = Path("simulated.csv"),
    force: Force = False,
) -> None:
    """Write simulated data, with each row's true class.

    Parameters
    ----------
    scenario
        1 or 2 for the paper's, with two and three classes, 3 for items of every type, 4 for a
        trait, a pair, a direct effect and outliers, 5 for a trial with four waves, 6 for
        trajectories, or 7 for groups.
    rows
        The number of respondents.
    missing
        The probability that each answer is missing.
    waves
        In scenarios 5 and 6, the number of waves or visits.
    dropout
        In those, the probability of leaving the study after each one.
    seed
        The same seed gives the same data.
    out
        The CSV file to write.
    """
    claim_file(out, force)
    table = bayeslcr.simulate(scenario, rows, seed, missing=missing, waves=waves, dropout=dropout)
    with_ids = table if "id" in table else table.assign(id=range(1, rows + 1))
    _write(with_ids.set_index("id"), out)
    by_type = defaultdict(list)
    for item, kind in table.attrs["types"].items():
        if kind != DEFAULT_TYPE:
            by_type[kind].append(item)
    types = {",".join(items): kind for kind, items in by_type.items()}
    if words := Request.of(types=types, **table.attrs["links"]).command_words():
        say(f"For the true model, fit it with {' '.join(words)}")


def _write(table: "pd.DataFrame", path: Path, classes: Sequence[str] = ()) -> None:
    from bayeslcr.data.export import write_csv

    with replacing(path, CSV, classes) as temporary:
        write_csv(table, temporary)
    say(f"Wrote {len(table):,} rows to {path}")
