"""The maxima in ``compare``, beside poLCAParallel's time for a 99% chance of the same maximum.

If a share p of its random starts reach the maximum, it needs log(0.01) / log(1 - p) of them, and at
least one. Our time includes every smaller number of classes, from whose maxima the search starts.
No seed changes our search, so the seeds shuffle the items.
"""

import math
import time

import cases
import numpy as np

from bayeslcr.api.study import Study
from bayeslcr.sampling.search.search import Search
from bayeslcr.sampling.threads import serial_algebra

CASES = {
    "election": ("election.csv", cases.ELECTION, range(2, 7)),
    "bfi": ("bfi.csv", cases.BFI, [5]),
}
STARTS = 200
SAME = 0.02  # in log likelihood


def ours(path, items, numbers):
    study = Study.of(path, items, select="none")
    with serial_algebra():
        started = time.process_time()
        search = Search(study.dataset, study.specification, None)
        maxima = {number: search.model[number].log_likelihood for number in numbers}
    return maxima, time.process_time() - started


def theirs(options, path, items, number, maximum, seed):
    """Return the seconds needed, which are a lower bound if no start reached it, and a summary."""
    found = cases.peer(
        options.rscript,
        "run_polcaparallel.R",
        path,
        items=items,
        classes=number,
        starts=STARTS,
        seed=seed,
    )
    reached = np.array(found["log_likelihoods"])
    hits = int(np.sum(reached > maximum - SAME))
    share = max(hits, 1) / STARTS
    starts = 1 if share == 1 else math.ceil(math.log(0.01) / math.log(1 - share))
    summary = f"{number}: {hits} of {STARTS}, best {reached.max() - maximum:+.2f}"
    return starts * found["cpu_seconds"] / STARTS, summary


if __name__ == "__main__":
    options = cases.options(__doc__, CASES)
    for name in options.cases:
        file, items, numbers = CASES[name]
        path = options.data / file
        ours(path, items, [2])  # This compiles.
        for seed in range(1, options.seeds + 1):
            maxima, seconds = ours(
                path, np.random.default_rng(seed).permutation(items).tolist(), numbers
            )
            needed, summaries = zip(
                *(theirs(options, path, items, *it, seed) for it in maxima.items()), strict=True
            )
            print(
                f"{name}, seed {seed}: ours {seconds:.2f} CPU s, theirs {sum(needed):.2f}, ratio "
                f"{seconds / sum(needed):.2f}; {'; '.join(summaries)}",
                flush=True,
            )
