"""From a questionnaire to a fit."""

import os
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from bayeslcr.api.options import FitOptions, taking
from bayeslcr.api.results import Fit, warned
from bayeslcr.api.study import Study


@taking(FitOptions)
def fit(*columns: Any, **options: Any) -> Fit:
    """Fit a latent class model, with a regression of class on predictors if any are given.

    Parameters
    ----------
    {options}

    Raises
    ------
    InputError
        If the data or the options have a mistake.

    Warns
    -----
    ConvergenceWarning
        If the run did not converge.
    """
    given = FitOptions.of(*columns, **options)
    study = Study.read(given)
    return warned(finish(study, given.executor, given.progress, given.checkpoint, given.resume))


def finish(
    study: Study,
    executor: Executor | None,
    progress: bool,
    checkpoint: str | os.PathLike[str] | None,
    resume: bool,
) -> Fit:
    """Fit the study, and remove the checkpoint once it is no longer needed."""
    path = Path(checkpoint) if checkpoint else None
    result = study.fit(executor, progress, path, resume)
    if path:
        path.unlink(missing_ok=True)
    return result
