"""The data and models that the benchmarks share, and how they are run and timed."""

import argparse
import json
import subprocess
import time
import warnings
from pathlib import Path

import pandas as pd

import bayeslcr

HERE = Path(__file__).resolve().parent

ELECTION = [
    f"{trait}{who}"
    for who in "GB"
    for trait in ("MORAL", "CARES", "KNOW", "LEAD", "DISHON", "INTEL")
]
ELECTION_PREDICTORS = ["PARTY", "AGE", "EDUC", "GENDER"]
PHQ = [f"DPQ0{number}0" for number in range(1, 10)]
NHANES = [*PHQ, "SLQ030", "SLQ050", "SLQ120"]
BFI = [f"{trait}{number}" for trait in "ACENO" for number in range(1, 6)]
ALZHEIMER = ["Hallucination", "Activity", "Aggression", "Agitation", "Diurnal", "Affective"]
SIMULATION_ITEMS = [f"y{number}" for number in range(1, 14)]
SIMULATION_PREDICTORS = [f"x{number}" for number in range(1, 7)]

warnings.simplefilter("ignore", bayeslcr.ConvergenceWarning)


def parser(description, cases, seeds=3):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(cases)}; by default, all")
    parser.add_argument("--data", type=Path, default=HERE.parents[1] / "shared" / "data")
    parser.add_argument(
        "--python", help="the Python of the peers' environment; see peers/README.md"
    )
    parser.add_argument("--rscript", help="the Rscript of an R that has poLCA and mclust")
    parser.add_argument("--seeds", type=int, default=seeds)
    return parser


def options(description, cases, seeds=3):
    parsed = parser(description, cases, seeds).parse_args()
    parsed.cases = parsed.cases or list(cases)
    return parsed


def read(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def timed_fit(data, items, predictors=None, warmed=False, **settings):
    """A fit, with its CPU and wall seconds. Tiny runs first take imports and compiling aside."""
    tiny = settings | {"draws": 5, "warmup": 5, "chains": 1}
    if settings.keys().isdisjoint({"types", "classes", "groups"}):
        tiny["min_gain"] = 0
    for classes in () if warmed else {settings.get("classes", "auto"), 2}:
        tiny["classes"] = classes
        bayeslcr.fit(data.head(2000), items, predictors, progress=False, **tiny)
    cpu, wall = time.process_time(), time.perf_counter()
    fit = bayeslcr.fit(data, items, predictors, progress=False, **settings)
    return fit, time.process_time() - cpu, time.perf_counter() - wall


def peer(interpreter, script, csv, **arguments):
    """The JSON that one of the scripts in peers/ prints."""
    command = [interpreter, HERE / "peers" / script, csv]
    for name, value in arguments.items():
        if value is not None:
            command += [f"--{name}", ",".join(value) if isinstance(value, list) else str(value)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return json.loads(output.splitlines()[-1])
