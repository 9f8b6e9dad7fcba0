"""Time the report, each in a new process that has just loaded the fit.

    python benchmarks/report.py            # 5,533 rows, and election.csv if ../shared has it
    python benchmarks/report.py --large    # also a thousand items, and a million rows

It fails if 5,533 rows take 10 s, or election.csv 4 s of CPU.
"""

import multiprocessing
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import bayeslcr

ELECTION = Path(__file__).resolve().parents[2] / "shared" / "data" / "election.csv"
SHORT = {"classes": 3, "chains": 2, "draws": 50, "warmup": 30, "progress": False}


def fits(large: bool) -> Iterator[tuple[str, "bayeslcr.Fit"]]:
    sets = bayeslcr.datasets
    yield (
        "nhanes",
        bayeslcr.fit(
            sets.nhanes(), sets.NHANES_ITEMS, sets.NHANES_PREDICTORS, classes=4, progress=False
        ),
    )
    if ELECTION.exists():
        items = [
            trait + name
            for name in "GB"
            for trait in ("MORAL", "CARES", "KNOW", "LEAD", "DISHON", "INTEL")
        ]
        yield (
            "election",
            bayeslcr.fit(ELECTION, items, "PARTY,AGE,EDUC,GENDER", classes=3, progress=False),
        )
    for name, rows, count in (("wide", 2000, 1000), ("long", 1_000_000, 12)) if large else ():
        rng = np.random.default_rng(0)
        age = rng.normal(size=rows)
        labels = np.digitize(age + rng.normal(size=rows), [-0.5, 0.7])
        answers = rng.binomial(2, rng.uniform(0.1, 0.9, (3, count))[labels])
        data = pd.DataFrame(answers).add_prefix("q").assign(age=age)
        yield name, bayeslcr.fit(data, "q*", "age", **SHORT)


def build(saved: Path) -> tuple[float, float]:
    """Seconds on the clock and of CPU, with the imports and kernels that the report needs."""
    warnings.simplefilter("ignore", bayeslcr.ConvergenceWarning)
    fit = bayeslcr.load(saved)
    clock, cpu = time.perf_counter(), time.process_time()
    fit.report(saved.with_suffix(".html"))
    return time.perf_counter() - clock, time.process_time() - cpu


def main() -> bool:
    warnings.simplefilter("ignore", bayeslcr.ConvergenceWarning)
    met = True
    with tempfile.TemporaryDirectory() as folder:
        for name, fit in fits("--large" in sys.argv):
            fit.save(saved := Path(folder, "fit.nc"))
            fit.plot.coclustering()  # Compiles the last kernel, if this is the first run.
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                clock, cpu = pool.apply(build, (saved,))
            size = saved.with_suffix(".html").stat().st_size / 1e6
            print(
                f"{name:9}{fit.provenance.rows:>10,} rows{len(fit.item_inclusion):>6,} items"
                f"{clock:7.1f} s{cpu:7.1f} s of CPU{size:6.2f} MB",
                flush=True,
            )
            met &= {"nhanes": clock < 10, "election": cpu < 4}.get(name, True)
    return met


if __name__ == "__main__":
    sys.exit(not main())
