"""How often the posterior predictive checks flag clean data, and a planted dependent pair.

Run ``python validation/checks.py --replicates 100``. In the planted data, three in ten respondents
repeat their answer to one item on the next. A tenth of all answers are missing.
"""

import numpy as np
import pandas as pd
from harness import options, quiet_fit, show, spread, workers

import bayeslcr
from bayeslcr.cshq.simulation import scenario
from bayeslcr.model.simulation import SCENARIOS

DESIGNS = {
    "simulation 1, 500 rows": (SCENARIOS[1], 500, ("y1", "y2")),
    "simulation 2, 500 rows": (SCENARIOS[2], 500, ("y4", "y5")),
    "33 CSHQ items, 300 rows": (scenario(), 300, ("y5", "y6")),
}


def replicate(design, draws, seed):
    truth, rows, (first, second) = DESIGNS[design]
    frame = bayeslcr.simulate(truth, rows, seed, missing=0.1)
    settings = {"classes": truth.classes, "draws": draws, "seed": seed}
    clean = quiet_fit(frame, truth.items, **settings).checks
    repeats = np.random.default_rng([seed, 9]).random(rows) < 0.3
    frame[second] = frame[second].mask(repeats, frame[first])
    flagged = quiet_fit(frame, truth.items, **settings).checks.pairs["flagged"]
    return {
        "clean_any_pair": clean.pairs["flagged"].any(),
        "clean_total": clean.total_flagged,
        "planted_found": flagged[first, second],
        "planted_other_pair": flagged.sum() > flagged[first, second],
    }


def main():
    parser = options(__doc__, replicates=100)
    parser.add_argument("--draws", type=int, help="of each chain; by default, until converged")
    given = parser.parse_args()
    with workers(given) as executor:
        shares = {
            design: spread(executor, replicate, given.replicates, design, given.draws).mean()
            for design in DESIGNS
        }
        show("The share of data sets flagged", pd.DataFrame(shares).T, 3)


if __name__ == "__main__":
    main()
