"""The commands that sample: ``fit``, ``demo`` and ``extend``."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import bayeslcr
from bayeslcr.cli.options import Prior, Reading, Running, Sampling, by_name
from bayeslcr.cli.output import Folder, Force
from bayeslcr.cli.reporting import RESULTS, publish
from bayeslcr.cli.terminal import say
from bayeslcr.errors import InputError

Switch = Annotated[bool, Parameter(negative=())]


def fit(
    data: Path,
    *,
    items: list[str],
    predictors: list[str] | None = None,
    classes: str = "auto",
    select: Literal["both", "items", "predictors", "none"] = "both",
    outcomes: list[str] | None = None,
    subscales: list[str] | None = None,
    two_stage: Switch = False,
    out: Path = Path("results"),
    force: Force = False,
    resume: Switch = False,
    reading: Reading = Reading(),
    prior: Prior = Prior(),
    sampling: Sampling = Sampling(),
    running: Running = Running(),
) -> None:
    """Find the classes in a questionnaire, and what predicts them.

    Parameters
    ----------
    data
        A CSV, TSV, xlsx, SPSS, Stata or Parquet file.
    items
        The questions: column names or patterns such as 'q*', comma-separated or repeated.
    predictors
        Column names, or a formula such as 'age + sex * asd'.
    classes
        A number, "auto" to infer it, or "dp" for a Dirichlet process.
    select
        What may drop out of the model.
    outcomes
        Columns to estimate by class, corrected for misclassification.
    subscales
        A sum of items, as NAME=ITEMS; repeat it for each. A minus sign reverses an item: a=q1,-q2.
    two_stage
        Follow the paper's workflow, and compare its fits.
    out
        The folder for the results.
    resume
        Go on from the checkpoint of an interrupted run of the same command.
    """
    if two_stage and resume:
        raise InputError("--two-stage keeps no checkpoint, so it cannot --resume. Leave one out.")
    folder, checkpoint = Folder.claim(out, force, RESULTS, data), out / "checkpoint.npz"
    options: dict[str, Any] = reading.arguments() | prior.arguments() | sampling.arguments()
    options |= {"classes": int(classes) if classes.isdecimal() else classes, "select": select}
    options |= {"outcomes": outcomes, "subscales": by_name(subscales, "subscales", "NAME=ITEMS")}
    if force and not resume:
        checkpoint.unlink(missing_ok=True)
    with running.executor() as executor:
        options |= {"executor": executor, "progress": running.progress}
        if not two_stage:
            publish(
                bayeslcr.fit(
                    data, items, predictors, checkpoint=checkpoint, resume=resume, **options
                ),
                folder,
            )
            return
        workflow = bayeslcr.two_stage(data, items, predictors, **options)
    say(f"{workflow}\n")
    publish(workflow.final, folder, {"two_stage": workflow.table}, workflow.fits)


def demo(
    *,
    out: Path = Path("bayeslcr-demo"),
    force: Force = False,
    seed: int = 1,
    running: Running = Running(),
) -> None:
    """Fit bundled data: sleep and depression in NHANES 2017-2018.

    Parameters
    ----------
    out
        The folder for the results.
    seed
        The same seed gives the same result.
    """
    folder, datasets = Folder.claim(out, force, RESULTS), bayeslcr.datasets
    data = datasets.nhanes()
    data.attrs["note"] = datasets.NHANES_CREDIT
    with running.executor() as executor:
        result = bayeslcr.fit(
            data,
            datasets.NHANES_ITEMS,
            datasets.NHANES_PREDICTORS,
            classes=4,
            seed=seed,
            executor=executor,
            progress=running.progress,
        )
    publish(result, folder)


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
    folder = Folder.claim(out, force, RESULTS)
    with running.executor() as executor:
        publish(
            bayeslcr.load(saved).extend(draws, executor=executor, progress=running.progress), folder
        )
