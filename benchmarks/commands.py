"""Whole commands, from the file to the report: wall seconds, CPU seconds and peak memory.

With ``--checkout``, another checkout's runs alternate with ours, so that the machine slows both
alike. A short first run of each takes compiling aside, except in the case ``first-demo``.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cases
import numpy as np
import scale

import bayeslcr

SMALL = 3000  # rows of a large file that are enough to compile for it


def large(rows):
    """Five classes on thirty items, and four predictors of which two are noise."""
    rng = np.random.default_rng(0)
    items = [rng.dirichlet(np.full(2 + item % 4, 3.0), 5) for item in range(30)]
    coefficients = rng.normal(0, 0.5, (5, 5)) * [1, 1, 1, 0, 0]
    return bayeslcr.simulate(bayeslcr.Scenario(items, coefficients), rows).round(3)


PHQ = "--missing 7,9 --items DPQ* --predictors RIDAGEYR,RIAGENDR,INDFMPIR"
# The data, as a file in the folder of data sets or as a function that makes it, and the options.
CASES = {
    "cesd": ("cesd.csv", "--items F1*"),
    "gss": ("gss08.csv", "--items DEFECT,HLTH,RAPE,POOR,SINGLE,NOMORE --predictors AGE,SEX"),
    "nhanes": ("nhanes_2017_design.csv", PHQ),
    "design": (
        "nhanes_2017_design.csv",
        f"{PHQ} --weights WTMEC2YR --strata SDMVSTRA --clusters SDMVPSU",
    ),
    "trait": (
        lambda: scale.scores(3000, "trait"),
        "--items y* --types ordinal --trait --classes 3",
    ),
    "profiles": ("../studies/lpa_pisa.csv", "--items *_* --items enjoyment --types normal"),
    "tests": ("../studies/tests_dentistry.csv", "--items V* --counts count --positive 1"),
    "transitions": (
        "../studies/lta_help.csv",
        "--items blues,concentrate,depressed,sleep,lonely,sad --id id --wave wave",
    ),
    "trajectories": (
        "../studies/trajectory_paquid.csv",
        "--items y --types normal --id id --time time --predictors male,educated",
    ),
    "groups": (
        "../studies/multilevel_nyts18.csv",
        "--items E* --groups group --predictors female,high_school",
    ),
    "200000": (lambda: large(200_000), "--items y* --predictors x*"),
    "300000": (lambda: large(300_000), "--items y* --predictors x* --classes 5"),
    "1000000": (lambda: large(1_000_000), "--items y* --predictors x*"),
    "first-demo": (None, ""),
}


def measured(checkout, words, is_first=False):
    """Run a command with that checkout's package. Return None if it lacks an option."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"PYTHONPATH": str(checkout.resolve() / "src")}
        settings |= {"NUMBA_CACHE_DIR": f"{folder}/cache"} if is_first else {}
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "bayeslcr", *words, "--out", f"{folder}/results"],
            env=os.environ | settings,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall, code = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
    figures = wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6, code == 0
    return figures if code in (0, 3) else None


def shown(runs):
    if None in runs:
        return "refused"
    wall, cpu, peak, converged = zip(*runs, strict=True)
    return (
        f"{statistics.median(wall):.1f} s ({min(wall):.1f} to {max(wall):.1f}), "
        f"{statistics.median(cpu):.1f} CPU s, {max(peak):.2f} GB, {sum(converged)} converged"
    )


def compare(name, options, folder):
    source, settings = CASES[name]
    checkouts = [cases.HERE.parent, *options.checkout]
    words = short = ["demo"]
    if isinstance(source, str):
        words = short = ["fit", options.data / source, *settings.split()]
    elif source:
        (data := source()).to_csv(folder / "data.csv", index=False)
        data.head(SMALL).to_csv(folder / "short.csv", index=False)
        words, short = (["fit", folder / it, *settings.split()] for it in ("data.csv", "short.csv"))
        del data
    for checkout in checkouts if source else ():
        measured(checkout, short)
    runs = [
        [measured(checkout, [*words, f"--seed={seed}"], not source) for checkout in checkouts]
        for seed in range(1, options.seeds + 1)
    ]
    for checkout, found in zip(checkouts, zip(*runs, strict=True), strict=True):
        print(f"{name}, {checkout.name}: {shown(found)}", flush=True)


if __name__ == "__main__":
    parser = cases.parser(__doc__, CASES)
    parser.add_argument("--checkout", type=Path, action="append", default=[])
    parsed = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for case in parsed.cases or CASES:
            compare(case, parsed, Path(scratch))
