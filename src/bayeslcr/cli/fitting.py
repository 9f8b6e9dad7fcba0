"""The commands that sample: ``fit``, ``demo`` and ``extend``."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import bayeslcr
from bayeslcr.cli.comparing import Bootstrap, ComparisonRequest, comparison_text
from bayeslcr.cli.options import (
    AdjustFor,
    Data,
    Items,
    ModelArguments,
    Outcomes,
    Predictors,
    Prior,
    ReadingArguments,
    Running,
    SamplingArguments,
    Subscales,
    Survival,
    arguments,
)
from bayeslcr.cli.output import Folder, Force, SetAsideError
from bayeslcr.cli.reporting import RESULTS, publish
from bayeslcr.cli.verdicts import comparison_failure, conclude, fit_failure, stage_failure
from bayeslcr.data.options.declaring import SUBSCALES

if TYPE_CHECKING:
    import pandas as pd

    from bayeslcr.api.study import Study

Switch = Annotated[bool, Parameter(negative=())]

_CHECKPOINT = "checkpoint.npz"


def fit(
    data: Data,
    *,
    items: Items,
    predictors: Predictors = None,
    outcomes: Outcomes = None,
    survival: Survival = None,
    adjust_for: AdjustFor = None,
    subscales: Subscales = None,
    compare: list[str] | None = None,
    bootstrap: Bootstrap = 0,
    two_stage: Switch = False,
    out: Path = Path("results"),
    force: Force = False,
    resume: Switch = False,
    modelling: ModelArguments = ModelArguments(),
    reading: ReadingArguments = ReadingArguments(),
    prior: Prior = Prior(),
    sampling: SamplingArguments = SamplingArguments(),
    running: Running = Running(),
) -> None:
    """Find the classes in a questionnaire, what predicts them, and with --wave who moves.

    Parameters
    ----------
    compare
        Also compare these numbers of classes, such as 1-6.
    two_stage
        Follow the paper's workflow, and compare its fits.
    out
        The folder for the results.
    resume
        Go on from the checkpoint of an interrupted run of the same command.
    """
    from bayeslcr.api.study import Study
    from bayeslcr.api.workflow import stage_checkpoints, two_stage_study

    folder = Folder.claim(out, force, RESULTS, data)
    options = arguments(modelling, reading, prior, sampling)
    if subscales:
        options["subscales"] = SUBSCALES.parse(subscales)
    options |= {"outcomes": outcomes, "survival": survival, "adjust_for": adjust_for}
    study = Study.of(data, items, predictors, **options)
    comparison = ComparisonRequest.of(study, compare, bootstrap)
    if not two_stage:
        publish_study(study, folder, running, comparison, force, resume)
        return
    checkpoint = folder.path / _CHECKPOINT
    with _discarding(stage_checkpoints(checkpoint).values(), first=force and not resume):
        with running.executor() as executor:
            workflow = two_stage_study(study, executor, running.progress, checkpoint, resume)
            result, table = comparison.added(workflow.final, study, executor, running.progress)
        publish(result, folder, stages=workflow.fits, preface=f"{_preface(table)}{workflow}\n\n")
    conclude(comparison_failure(table), stage_failure(workflow), fit_failure(result))


def publish_study(
    study: "Study",
    folder: Folder,
    running: Running,
    comparison: ComparisonRequest,
    force: bool,
    resume: bool,
    tables: "Mapping[str, pd.DataFrame] | None" = None,
) -> None:
    """Fit with a checkpoint in the folder, and write the results there."""
    checkpoint = folder.path / _CHECKPOINT
    with _discarding([checkpoint], first=force and not resume):
        with running.executor() as executor:
            result = study.fit(executor, running.progress, checkpoint, resume)
            result, table = comparison.added(result, study, executor, running.progress)
        publish(result, folder, tables, preface=_preface(table))
    conclude(comparison_failure(table), fit_failure(result))


@contextmanager
def _discarding(checkpoints: Collection[Path], first: bool) -> Iterator[None]:
    """Delete the checkpoints once the results are saved, if only elsewhere; or ``first`` too."""
    from bayeslcr.storage.checkpoint import discard

    def discard_all() -> None:
        for path in checkpoints:
            discard(path)

    if first:
        discard_all()
    try:
        yield
    except SetAsideError:
        discard_all()
        raise
    discard_all()


def _preface(comparison: "pd.DataFrame | None") -> str:
    return "" if comparison is None else f"{comparison_text(comparison)}\n\n"


def demo(
    name: Literal["nhanes", "cshq"] = "nhanes",
    *,
    out: Path = Path("bayeslcr-demo"),
    force: Force = False,
    seed: int = 1,
    running: Running = Running(),
) -> None:
    """Fit bundled data.

    Parameters
    ----------
    name
        Sleep and depression in NHANES 2017-2018, or a simulated cohort that answered the CSHQ.
    out
        The folder for the results.
    seed
        The same seed gives the same result.
    """
    folder = Folder.claim(out, force, RESULTS)
    datasets = bayeslcr.datasets
    with running.executor() as executor:
        options: dict[str, Any] = {"seed": seed}
        options |= {"executor": executor, "progress": running.progress}
        if name == "cshq":
            data = bayeslcr.cshq.simulate()
            result = bayeslcr.cshq.fit(data, ["age", "sex", "asd"], outcomes=["age"], **options)
            tables = {"simulated_cohort": data}
        else:
            data = datasets.nhanes()
            tables = {}
            data.attrs["note"] = datasets.NHANES_CREDIT
            result = bayeslcr.fit(
                data, datasets.NHANES_ITEMS, datasets.NHANES_PREDICTORS, **options
            )
    publish(result, folder, tables)
    conclude(fit_failure(result))


def extend(
    saved: Path,
    *,
    out: Path,
    draws: int | None = None,
    force: Force = False,
    running: Running = Running(),
) -> None:
    """Run a saved fit's chains for longer.

    Parameters
    ----------
    saved
        A fit.nc.
    out
        The folder for the new results.
    draws
        Further draws for each chain. By default it runs until converged.
    """
    folder = Folder.claim(out, force, RESULTS, saved)
    with running.executor() as executor:
        result = bayeslcr.load(saved).extend(draws, executor=executor, progress=running.progress)
    publish(result, folder)
    conclude(fit_failure(result))
