"""How long a user waits: for help, the first compile, whole commands, partitions and Ctrl-C."""

import os
import signal
import subprocess
import sys
import tempfile
import time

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
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as out:
        cold, *warm = (seconds(*election(options, out), NUMBA_CACHE_DIR=cache) for _ in range(4))
    print(
        f"The election command: {sorted(warm)[1]:.1f} s; the first compile adds "
        f"{cold - sorted(warm)[1]:.1f} s"
    )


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
    "joint": joint,
    "partition": partition,
    "interrupt": interrupt,
}

if __name__ == "__main__":
    parsed = cases.options(__doc__, CASES)
    for name in parsed.cases:
        CASES[name](parsed)
