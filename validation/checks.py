"""How often the posterior predictive checks flag clean data, and a planted dependent pair.

Run ``python validation/checks.py --replicates 100``. In the planted data, three in ten respondents
repeat their answer to one item on the next. A tenth of all answers are missing.
"""

import argparse
import warnings

import numpy as np
import pandas as pd

import bayeslcr
from bayeslcr.cshq.simulation import scenario
from bayeslcr.model.simulation import SCENARIOS

DESIGNS = {
    "simulation 1, 500 rows": (SCENARIOS[1], 500, ("y1", "y2")),
    "simulation 2, 500 rows": (SCENARIOS[2], 500, ("y4", "y5")),
    "33 CSHQ items, 300 rows": (scenario(), 300, ("y5", "y6")),
}


def checked(truth, frame, seed, **options):
    with warnings.catch_warnings(action="ignore", category=bayeslcr.ConvergenceWarning):
        fit = bayeslcr.fit(
            frame, truth.items, classes=truth.classes, seed=seed, progress=False, **options
        )
    return fit.checks


def study(design, replicates, **options):
    truth, rows, (first, second) = DESIGNS[design]
    records = []
    for seed in range(1, replicates + 1):
        frame = bayeslcr.simulate(truth, rows, seed, missing=0.1)
        clean = checked(truth, frame, seed, **options)
        repeats = np.random.default_rng([seed, 9]).random(rows) < 0.3
        frame[second] = frame[second].mask(repeats, frame[first])
        flagged = checked(truth, frame, seed, **options).pairs["flagged"]
        records.append(
            {
                "clean_any_pair": clean.pairs["flagged"].any(),
                "clean_total": clean.total_flagged,
                "planted_found": flagged[first, second],
                "planted_other_pair": flagged.sum() > flagged[first, second],
            }
        )
    return pd.DataFrame(records).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--draws", type=int, help="of each chain; by default, until converged")
    options = vars(parser.parse_args())
    print(pd.DataFrame({design: study(design, **options) for design in DESIGNS}).T.to_string())
