"""Large data: time to a converged posterior, memory, and how both grow with rows and cores."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cases
import numpy as np

import bayeslcr
from bayeslcr.api.study import Study
from bayeslcr.sampling.chain import move_on
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.search.search import Search
from bayeslcr.sampling.threads import Controls
from bayeslcr.sampling.warmup.stages import warm_up


def survey(rows):
    """Five overlapping classes, thirty items of two to five answers, and five predictors."""
    rng = np.random.default_rng(0)
    items = [rng.dirichlet(np.full(2 + item % 4, 3.0), 5) for item in range(30)]
    return bayeslcr.simulate(bayeslcr.Scenario(items, rng.normal(0, 0.5, (5, 6))), rows)


def fifty_thousand(options):
    data, items, predictors = (
        bayeslcr.simulate(2, 50_000),
        cases.SIMULATION_ITEMS,
        cases.SIMULATION_PREDICTORS,
    )
    for seed in range(1, options.seeds + 1):
        fit, cpu, _ = cases.timed_fit(data, items, predictors, classes=3, seed=seed)
        print(f"50,000 rows, seed {seed}: {cpu:.1f} CPU s. {fit.diagnostics.verdict}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(csv := Path(folder) / "data.csv", index=False)
        for interpreter, script in (
            (options.rscript, "run_polca.R"),
            (options.python, "run_stepmix.py"),
        ):
            if interpreter:
                print(
                    cases.peer(
                        interpreter, script, csv, items=items, predictors=predictors, classes=3
                    ),
                    flush=True,
                )


def million(options):
    data = survey(1_000_000)
    fit, cpu, wall = cases.timed_fit(data, "y*", "x*", classes=5)
    started = time.perf_counter()
    membership, partition = fit.membership, fit.partition()
    after = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # in kB on Linux
    print(
        f"1,000,000 rows: fit {wall:.0f} s ({cpu:.0f} CPU s), membership and partition "
        f"{after:.0f} s"
    )
    print(f"  peak memory {peak:.2f} GB. {fit.diagnostics.verdict}")
    agreement = bayeslcr.adjusted_rand_index(partition, data["true_class"])
    print(
        f"  {len(membership):,} rows of membership; the partition's ARI is {agreement:.2f}",
        flush=True,
    )


def growth(options):
    """The same moves and step sizes at each size, so that a sweep is the same work."""
    seconds, tuned = {}, None
    for rows in (10_000, 100_000, 1_000_000):
        study = Study.of(
            survey(rows), items="y*", predictors="x*", classes=5, select="none", warmup=20
        )
        problem = build_problem(study.dataset, study.specification)
        solutions = Search(study.dataset, study.specification, None).solutions(5)
        chain = warm_up(problem, np.random.default_rng(1), solutions, Controls()).chain
        tuned = chain.tuning.joint_step if tuned is None else tuned
        chain.tuning.joint_step[:] = tuned
        sweeps, started = max(40, 4_000_000 // rows), time.process_time()
        move_on(problem, chain, sweeps, 1, Controls())
        seconds[rows] = (time.process_time() - started) / sweeps
        ratio = (
            f", {seconds[rows] / seconds[rows // 10]:.1f} times the last"
            if len(seconds) > 1
            else ""
        )
        print(f"{rows:,} rows: {1000 * seconds[rows]:.1f} ms a sweep{ratio}", flush=True)


def cores(options):
    """Wall time of a default fit in a process that may use one core, and then two."""
    for chains, call in (
        (4, f"cases.read({str(options.data / 'bfi.csv')!r}), cases.BFI, classes=5"),
        (4, "bayeslcr.simulate(2, 50_000), 'y*', 'x*', classes=3"),
        (1, "bayeslcr.simulate(2, 200_000), 'y*', 'x*', classes=3, draws=400"),
    ):
        code, walls = (
            f"import bayeslcr, cases; print(cases.timed_fit({call}, chains={chains})[2])",
            [],
        )
        for count in (1, 2):
            allowed = sorted(os.sched_getaffinity(0))[:count]
            output = subprocess.check_output(
                [sys.executable, "-c", code],
                cwd=cases.HERE,
                preexec_fn=lambda own=allowed: os.sched_setaffinity(0, own),
            )
            walls.append(float(output))
        print(
            f"{chains} chains, {call}: {walls[0]:.1f} s, {walls[1]:.1f} s, "
            f"{walls[0] / walls[1]:.2f} times",
            flush=True,
        )


CASES = {"million": million, "50000": fifty_thousand, "growth": growth, "cores": cores}

if __name__ == "__main__":
    parsed = cases.options(__doc__, CASES)
    for name in parsed.cases:
        CASES[name](parsed)
