"""Large data: time to a converged posterior, memory, and how both grow with rows and cores.

Each fit has a process of its own, so that its peak memory is its own. With ``--checkout``, the
million rows and the 50,000 are also fitted by another checkout of the project, in turn with ours.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from pkgutil import resolve_name

import cases
import numpy as np
import pandas as pd

import bayeslcr

USUAL = 3000  # rows
KINDS = {
    "categorical": {},
    "ordinal": {"types": "ordinal"},
    "normal": {"types": "normal"},
    "poisson": {"types": "poisson"},
    "trait": {"types": "ordinal", "trait": True},
    "weights": {"weights": "weight"},
}


def survey(rows):
    """Five overlapping classes, thirty items of two to five answers, and five predictors."""
    rng = np.random.default_rng(0)
    items = [rng.dirichlet(np.full(2 + item % 4, 3.0), 5) for item in range(30)]
    return bayeslcr.simulate(bayeslcr.Scenario(items, rng.normal(0, 0.5, (5, 6))), rows)


def simulation(rows):
    return bayeslcr.simulate(2, rows)


def scores(rows, kind):
    """Three classes, each high on four of twelve items, and one predictor."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    classes = (np.outer(x, [0, 0.5, -0.5]) + rng.gumbel(size=(rows, 3))).argmax(axis=1)
    level = 1.5 * (np.arange(12) // 4 == classes[:, None])
    level += 0.6 * rng.normal(size=(rows, 1)) * (kind == "trait")
    if kind == "normal":
        values = rng.normal(level).round(2)
    elif kind == "poisson":
        values = rng.poisson(2 * np.exp(level / 2))
    else:
        values = 1 + np.argmax(
            (level[..., None] - 0.5) * np.arange(4) + rng.gumbel(size=(rows, 12, 4)), axis=2
        )
    return pd.DataFrame(values).add_prefix("y").assign(x1=x, weight=rng.lognormal(0, 0.5, rows))


def measure(maker, arguments, settings, partition=False):
    """Print one fit's figures as JSON. Memory is in GB, from kB on Linux."""
    data = resolve_name(maker if "." in maker else f"scale.{maker}")(*arguments)
    fit, cpu, wall = cases.timed_fit(data, "y*", **{"predictors": "x*"} | settings)
    found = {"wall": wall, "cpu": cpu, "classes": len(fit.classes)}
    if partition:
        started = time.perf_counter()
        _ = fit.membership, fit.partition()
        found["partition"] = time.perf_counter() - started
    found["peak"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(json.dumps(found | {"converged": bool(fit.diagnostics.converged)}))


def measured(*arguments, checkout=None, cores=None, threads=None):
    """The same in a new process, with another checkout, or so many cores and threads."""
    source = {"PYTHONPATH": str(checkout.resolve() / "src")} if checkout else {}
    source |= {"NUMBA_NUM_THREADS": str(threads)} if threads else {}
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    output = subprocess.check_output(
        [sys.executable, "-c", f"import scale; scale.measure{arguments!r}"],
        cwd=cases.HERE,
        env=os.environ | source,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    return json.loads(output)


def show(name, runs):
    """The median of each figure, and its range."""
    table = pd.DataFrame(runs)
    figures = [
        f"{column} {own.median():.3g} ({own.min():.3g} to {own.max():.3g})"
        for column, own in table.drop(columns="converged").items()
    ]
    converged = f"{table['converged'].sum()} of {len(table)} converged"
    print(f"{name}: {', '.join(figures)}; {converged}", flush=True)


def seeds(options):
    return range(1, options.seeds + 1)


def million(options):
    runs = {"five classes": ({"classes": 5}, None), "the default count": ({}, None)}
    if options.checkout:
        runs["five classes, in the other checkout"] = {"classes": 5}, options.checkout
    for name, (settings, checkout) in runs.items():
        found = [
            measured("survey", [10**6], settings | {"seed": seed}, seed == 1, checkout=checkout)
            for seed in seeds(options)[: options.other_seeds if checkout else None]
        ]
        show(f"1,000,000 rows, {name}", found)


def fifty_thousand(options):
    for checkout in {None, options.checkout}:
        found = [
            measured("simulation", [50_000], {"classes": 3, "seed": seed}, checkout=checkout)
            for seed in seeds(options)
        ]
        show(f"50,000 rows{', in the other checkout' if checkout else ''}", found)
    columns = {"items": cases.SIMULATION_ITEMS, "predictors": cases.SIMULATION_PREDICTORS}
    with tempfile.TemporaryDirectory() as folder:
        simulation(50_000).to_csv(csv := Path(folder) / "data.csv", index=False)
        peers = {"run_polca.R": options.rscript, "run_stepmix.py": options.python}
        for script, interpreter in peers.items():
            for seed in seeds(options) if interpreter else ():
                found = cases.peer(interpreter, script, csv, classes=3, seed=seed, **columns)
                print(found, flush=True)


def growth(options):
    """Three classes of each kind, at the usual size of a survey and at ten times that."""
    for kind, settings in KINDS.items():
        for rows in (USUAL, 10 * USUAL):
            found = [
                measured("scores", [rows, kind], settings | {"classes": 3, "seed": seed})
                for seed in seeds(options)
            ]
            show(f"{kind}, {rows:,} rows", found)


def cores(options):
    """One chain over many rows: on one core, on two, and with two threads on one."""
    for allowed, threads in ((1, 1), (2, 2), (1, 2)):
        settings, limits = {"classes": 3, "chains": 1}, {"cores": allowed}
        found = [
            measured("simulation", [100_000], settings | {"seed": seed}, threads=threads, **limits)
            for seed in seeds(options)
        ]
        show(f"{threads} threads on {allowed} cores", found)


CASES = {"million": million, "50000": fifty_thousand, "growth": growth, "cores": cores}

if __name__ == "__main__":
    parser = cases.parser(__doc__, CASES)
    parser.add_argument("--checkout", type=Path, help="another one, to run beside ours")
    parser.add_argument("--other-seeds", type=int, help="how many it runs on the million rows")
    parsed = parser.parse_args()
    for name in parsed.cases or CASES:
        CASES[name](parsed)
