"""Effective draws per CPU second and the first compile, beside another checkout of the project.

Each side runs its own ``efficiency.py``, case by case. The two run at the same time, so that
whatever else slows the machine slows both. The compile is the CPU time that an empty cache adds
to a fit of simulation 2.
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cases

CASES = ["compile", "simulation", "nhanes-select", "bfi-select", "alzheimer", "carcinoma"]
FITS = {
    "three classes": "bayeslcr.fit(data, 'y*', 'x*', classes=3, progress=False)",
    "every default": "bayeslcr.fit(data, 'y*', 'x*', progress=False)",
}


def run(checkout, cache, *arguments):
    """What Python prints with that checkout's package, and its CPU seconds."""
    environment = os.environ | {"PYTHONPATH": str(checkout / "src"), "NUMBA_CACHE_DIR": cache}
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, check=True, capture_output=True, text=True
    )
    return done.stdout, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def compile_seconds(checkout, call):
    code = f"import bayeslcr; data = bayeslcr.simulate(2, 500); {call}"
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (run(checkout, cache, "-c", code)[1] for _ in range(2))
    return cold - warm


def rates(checkout, cache, name, options):
    """The medians over the seeds: of sampling, and of the default fit."""
    script = checkout / "benchmarks" / "efficiency.py"
    printed, _ = run(
        checkout, cache, script, name, "--data", options.data, "--seeds", str(options.seeds)
    )
    return [float(found.replace(",", "")) for found in re.findall(r"([\d,]+) \(", printed)]


def on_both(task, sides, *arguments):
    with ProcessPoolExecutor(2) as pool:
        return [run.result() for run in [pool.submit(task, side, *arguments) for side in sides]]


def main():
    parser = cases.parser(__doc__, CASES, seeds=7)
    parser.add_argument("--checkout", type=Path, required=True, help="the other one")
    options = parser.parse_args()
    sides = (options.checkout.resolve(), cases.HERE.parent)
    with tempfile.TemporaryDirectory() as cache:
        for name in options.cases or CASES:
            if name == "compile":
                found = {fit: on_both(compile_seconds, sides, call) for fit, call in FITS.items()}
            else:
                theirs, ours = on_both(rates, sides, cache, name, options)
                found = dict(
                    zip(("sampling", "default fit"), zip(theirs, ours, strict=True), strict=True)
                )
            for what, (theirs, ours) in found.items():
                print(
                    f"{name}, {what}: {theirs:,.0f} there, {ours:,.0f} here ({ours / theirs:.2f})",
                    flush=True,
                )


if __name__ == "__main__":
    main()
