"""Time a plain NumPy version of Neal's (2000) algorithm 3, and score the number of classes.

The model is a Dirichlet process mixture with Dirichlet(1) answer probabilities. Its concentration
has a Gamma(2, rate 4) prior, and is updated as in Escobar and West (1995).
"""

import argparse
import json
import time

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

SHAPE, RATE = 2.0, 4.0


def run_chain(rng, codes, sweeps):
    """The number of classes and the concentration after each sweep."""
    rows, items = codes.shape
    levels = codes.max(axis=0) + 1
    answered = [np.flatnonzero(row >= 0) for row in codes]
    # Classes fill the first slots. The slot after them is empty, and stands for a new class.
    counts = np.zeros((rows + 1, items, levels.max()))
    totals = np.tile(levels.astype(float), (rows + 1, 1))
    sizes = np.zeros(rows + 1)
    labels = np.full(rows, -1)
    classes, concentration = 0, SHAPE / RATE
    trace = np.empty((sweeps, 2))
    for sweep in range(sweeps):
        for row, asked in enumerate(answered):
            answers, old = codes[row, asked], labels[row]
            if old >= 0:
                counts[old, asked, answers] -= 1
                totals[old, asked] -= 1
                sizes[old] -= 1
                if sizes[old] == 0:
                    classes -= 1
                    for array in counts, totals, sizes:
                        array[[old, classes]] = array[[classes, old]]
                    labels[labels == classes] = old
            chances = (counts[: classes + 1, asked, answers] + 1) / totals[: classes + 1, asked]
            weights = chances.prod(axis=1)
            weights[:classes] *= sizes[:classes]
            weights[classes] *= concentration
            cumulative = weights.cumsum()
            new = labels[row] = cumulative.searchsorted(rng.random() * cumulative[-1])
            counts[new, asked, answers] += 1
            totals[new, asked] += 1
            sizes[new] += 1
            classes = max(classes, new + 1)
        rate = RATE - np.log(rng.beta(concentration + 1, rows))
        odds = (SHAPE + classes - 1) / (rows * rate)
        concentration = rng.gamma(SHAPE + classes - (rng.random() > odds / (1 + odds))) / rate
        trace[sweep] = classes, concentration
    return trace


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv")
    parser.add_argument("--items", required=True, type=lambda text: text.split(","))
    parser.add_argument("--chains", default=4, type=int)
    parser.add_argument("--tune", default=100, type=int)
    parser.add_argument("--draws", default=1000, type=int)
    parser.add_argument("--seed", default=1, type=int)
    options = parser.parse_args()

    data = pd.read_csv(options.csv, keep_default_na=False, na_values=[""])[options.items]
    data = data.dropna(how="all")
    codes = np.column_stack([pd.factorize(data[item])[0] for item in data])
    generators = np.random.default_rng(options.seed).spawn(options.chains)
    started = time.process_time()
    traces = np.array([run_chain(rng, codes, options.tune + options.draws) for rng in generators])
    seconds = time.process_time() - started

    classes, concentration = traces[:, options.tune :].transpose(2, 0, 1)
    ess = float(array_stats.ess(classes, method="bulk"))
    result = {
        "peer": f"Neal's algorithm 3 in NumPy {np.__version__}",
        "rows": len(data),
        "cpu_seconds": seconds,
        "ess": ess,
        "ess_per_second": ess / seconds,
        "class_count": (np.bincount(classes.astype(int).ravel())[1:] / classes.size).tolist(),
        "concentration": concentration.mean(),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
