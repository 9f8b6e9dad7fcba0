"""What every study shares: its options, and the spreading of replicates over an executor."""

import argparse
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd

import bayeslcr

HERE = Path(__file__).resolve().parent


def options(description, replicates, data=False):
    """A parser with the common options, to which a study adds its own."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--replicates", type=int, default=replicates)
    parser.add_argument("--workers", type=int, default=1, help="processes on this computer")
    parser.add_argument("--scheduler", help="the address of a Dask scheduler, used instead")
    if data:
        parser.add_argument(
            "--data", type=Path, required=True, help="the folder with sim1.csv and sim2.csv"
        )
    return parser


@contextmanager
def workers(given):
    """The executor that the options ask for. Prints the time taken at the end."""
    started = time.perf_counter()
    if given.scheduler:
        import cloudpickle
        from distributed import Client

        for module in list(sys.modules.values()):  # Remote workers have only the package.
            if Path(getattr(module, "__file__", None) or "").parent == HERE:
                cloudpickle.register_pickle_by_value(module)
        with Client(given.scheduler) as client:
            yield client.get_executor(pure=False)
    else:
        with ProcessPoolExecutor(given.workers) as pool:
            yield pool
    print(f"\nThis took {time.perf_counter() - started:.0f} s.")


def spread(executor, task, replicates, *arguments):
    """One row for each of ``task(*arguments, seed)``, with the seeds 1 to ``replicates``."""
    seeds = range(1, replicates + 1)
    return pd.DataFrame(executor.map(partial(task, *arguments), seeds), seeds)


def quiet_fit(*arguments, **settings):
    """A fit with no progress bar or warning, for studies that count convergence themselves."""
    with warnings.catch_warnings(action="ignore", category=bayeslcr.ConvergenceWarning):
        return bayeslcr.fit(*arguments, progress=False, **settings)


def show(title, table, decimals=2):
    print(f"\n{title}\n{table.round(decimals).to_string()}", flush=True)
