"""Taking a run from its start, a checkpoint or an earlier end to a judged finish."""

from concurrent.futures import Executor
from pathlib import Path

import pandas as pd

from bayeslcr.api.progress import showing_progress
from bayeslcr.data.dataset import Dataset
from bayeslcr.errors import InputError
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.convergence import Judge
from bayeslcr.sampling.checkpoint import Checkpoint
from bayeslcr.sampling.loop import Sampler
from bayeslcr.sampling.memory import check_memory
from bayeslcr.sampling.problem import pose
from bayeslcr.sampling.run import Run
from bayeslcr.sampling.starts import check_chains
from bayeslcr.sampling.threads import serial_algebra


def sample(
    dataset: Dataset,
    specification: Specification,
    *,
    executor: Executor | None,
    progress: bool,
    checkpoint: Path | None = None,
    resume: bool = False,
    earlier: Run | None = None,
) -> tuple[Run, pd.DataFrame]:
    """The finished, relabelled run and its convergence table.

    A checkpoint is left in place, for the caller to delete once the results are safe.
    """
    if executor is not None and not isinstance(executor, Executor):
        raise InputError(
            f"executor is a concurrent.futures.Executor, not {type(executor).__name__}. "
            "For a Dask client, give client.get_executor(pure=False)."
        )
    if resume and checkpoint is None:
        raise InputError("resume=True needs checkpoint=, the file that the first run was given.")
    with serial_algebra():
        problem = pose(dataset, specification)
        check_memory(problem)
        kept = Checkpoint(checkpoint, problem) if checkpoint else None
        if kept and kept.path.exists():
            if not resume:
                raise InputError(
                    f"{checkpoint} holds an unfinished run. Go on with resume=True (--resume), or "
                    "delete it."
                )
            earlier = kept.read()
        if earlier:
            check_chains(problem, earlier.chains)
        judge = Judge(dataset, specification)
        with showing_progress(progress) as move:
            sampler = Sampler(problem, executor, move, kept.offer if kept else lambda run: None)
            try:
                run = sampler.finish(earlier or sampler.begin(), judge)
            except BaseException:
                if kept:
                    kept.write()
                raise
    if kept and kept.path.exists():
        kept.write()
    return run, judge.table
