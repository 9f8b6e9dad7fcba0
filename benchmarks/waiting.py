"""How long a user waits: for help, the first compile, whole commands, partitions and Ctrl-C."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cases

import bayeslcr

COMMAND = [sys.executable, "-m", "bayeslcr"]


def seconds(*arguments, **environment):
    started = time.perf_counter()
    subprocess.run(
        [*COMMAND, *arguments], check=True, capture_output=True, env=os.environ | environment
    )
    return time.perf_counter() - started


def election(options, out):
    columns = [
        "--items",
        ",".join(cases.ELECTION),
        "--predictors",
        ",".join(cases.ELECTION_PREDICTORS),
    ]
    return [
        "fit",
        options.data / "election.csv",
        *columns,
        "--classes",
        "3",
        "--out",
        out,
        "--force",
    ]


def help_text(options):
    print(f"--help: {sorted(seconds('--help') for _ in range(5))[2]:.2f} s")


def compiling(options):
    """What an empty cache adds to a default command.

    Simulation 2 also tries to infer the count. It is the only one that the other checkout fits.
    """
    checkouts = {"here": cases.HERE.parent, "in the other checkout": options.checkout}
    for file, items, predictors in (
        ("election.csv", cases.ELECTION, cases.ELECTION_PREDICTORS),
        ("sim2.csv", cases.SIMULATION_ITEMS, cases.SIMULATION_PREDICTORS),
    ):
        command = ["fit", options.data / file, "--items", ",".join(items), "--force"]
        command += ["--predictors", ",".join(predictors)]
        for name, checkout in checkouts.items():
            if checkout and (name == "here" or file == "sim2.csv"):
                added = [first_run_adds(command, checkout, seed) for seed in range(options.seeds)]
                print(f"{file}, {name}: compiling adds {sorted(added)} s", flush=True)


def first_run_adds(command, checkout, seed):
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as out:
        where = {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(checkout.resolve() / "src")}
        cold, warm = (seconds(*command, f"--seed={seed + 1}", "--out", out, **where) for _ in "ab")
    return round(cold - warm, 1)


def commands(options):
    """The PHQ-9 under its design and with a trait, and the bootstrap test."""
    phq = ["fit", options.data / "nhanes_2017_design.csv", "--missing", "7,9", "--items"]
    design = ["--weights", "WTMEC2YR", "--strata", "SDMVSTRA", "--clusters", "SDMVPSU"]
    cesd = ["compare", options.data / "cesd.csv", "--items", "F1*", "--classes", "1-5"]
    named = {
        "design": [*phq, "DPQ*", "--predictors", "RIDAGEYR + C(RIAGENDR) + INDFMPIR", *design],
        "trait": [*phq, ",".join(cases.PHQ), "--types", "ordinal", "--trait", "--classes", "3"],
        "bootstrap": [*cesd, "--bootstrap", "99"],
    }
    for name, command in named.items():
        found = []
        for seed in range(options.seeds + 1):  # The first run compiles.
            with tempfile.TemporaryDirectory() as out:
                found.append(round(seconds(*command, f"--seed={max(seed, 1)}", "--out", out), 1))
        print(f"{name}: {sorted(found[1:])} s", flush=True)


def continuum(options):
    sets, found = bayeslcr.datasets, []
    for seed in range(options.seeds + 1):
        fit = bayeslcr.fit(sets.nhanes(), sets.NHANES_ITEMS, seed=max(seed, 1), progress=False)
        started = time.perf_counter()
        _ = fit.continuum
        found.append(round(time.perf_counter() - started, 2))
    print(f"The continuum test on NHANES: {sorted(found[1:])} s")


def joint(options):
    data = cases.read(options.data / "sim2.csv")
    for seed in range(1, options.seeds + 1):
        fit, _, wall = cases.timed_fit(data, "y*", "x*", seed=seed)
        print(
            f"Default fit of sim2.csv: {wall:.1f} s, P(3) {fit.class_count[3]:.2f}, converged "
            f"{fit.diagnostics.converged}"
        )


def partition(options):
    bayeslcr.fit(bayeslcr.simulate(2, 100), "y*", classes=3, progress=False).partition()
    fit = bayeslcr.fit(bayeslcr.simulate(2, 5000), "y*", "x*", classes=3, draws=250, progress=False)
    started = time.perf_counter()
    fit.partition()
    print(
        f"Partition of 5,000 rows from {len(fit.posterior.clustering.labels):,} draws: "
        f"{time.perf_counter() - started:.1f} s"
    )


def interrupt(options):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as out:
        for stage, environment in (("compiling", {"NUMBA_CACHE_DIR": cache}), ("sampling", {})):
            command, delays = [*COMMAND, *election(options, out), "--draws", "100000"], []
            for wait in (3, 5, 8):
                process = subprocess.Popen(
                    command,
                    env=os.environ | environment,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
                time.sleep(wait)
                process.send_signal(signal.SIGINT)
                started = time.perf_counter()
                assert process.wait() == 130
                delays.append(time.perf_counter() - started)
            print(f"Ctrl-C while {stage}: at most {max(delays):.2f} s")


CASES = {
    "help": help_text,
    "compile": compiling,
    "commands": commands,
    "continuum": continuum,
    "joint": joint,
    "partition": partition,
    "interrupt": interrupt,
}

if __name__ == "__main__":
    parser = cases.parser(__doc__, CASES)
    parser.add_argument("--checkout", type=Path, help="another one, to compile beside ours")
    parsed = parser.parse_args()
    for name in parsed.cases or CASES:
        CASES[name](parsed)
