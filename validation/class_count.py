"""How often the joint run, the two-stage workflow and BIC find the true number of classes.

Run ``python validation/class_count.py``. Every method sees the same simulated data.
"""

import itertools

import numpy as np
import pandas as pd
from bayeslcr.posterior.maximum import maximise
from harness import options, quiet_fit, show, spread, workers

import bayeslcr
from bayeslcr.model.simulation import SCENARIOS


def bic_choice(dataset, seed):
    """Add classes for as long as BIC falls, with all of the data set's items and predictors."""
    least = np.inf
    for classes in itertools.count(1):
        best = maximise(dataset, classes, seed, None)
        bic = np.log(dataset.counts.sum()) * best.parameters - 2 * best.log_likelihood
        if bic >= least:
            return classes - 1
        least = bic


def replicate(number, rows, settings, plain, seed):
    truth = SCENARIOS[number]
    frame = bayeslcr.simulate(truth, rows, seed)
    joint = quiet_fit(frame, truth.items, truth.predictors, seed=seed, **settings)
    first = quiet_fit(frame, truth.items, seed=seed, **settings)  # the two-stage workflow's first
    return {
        "joint, most probable": joint.class_count.idxmax(),
        "first stage, VI partition": first.partition().nunique(),
        "first stage, most probable": first.class_count.idxmax(),
        "BIC with predictors": bic_choice(joint.dataset, seed),
        **({"BIC without": bic_choice(first.dataset, seed)} if plain else {}),
        "joint converged": joint.diagnostics.converged,
        "first stage converged": first.diagnostics.converged,
    }


def main():
    parser = options(__doc__, replicates=50)
    parser.add_argument("--simulations", type=int, nargs="+", choices=SCENARIOS, default=[2, 1])
    parser.add_argument("--rows", type=int, nargs="+", default=[150, 500])
    parser.add_argument("--draws", type=int, help="of each chain; by default, until converged")
    parser.add_argument("--warmup", type=int)
    parser.add_argument("--thin", type=int, default=1)
    parser.add_argument("--plain-bic", action="store_true", help="also without the predictors")
    given = parser.parse_args()
    settings = {name: getattr(given, name) for name in ("draws", "warmup", "thin")}
    with workers(given) as executor:
        for number in given.simulations:
            for rows in given.rows:
                arguments = (number, rows, settings, given.plain_bic)
                runs = spread(executor, replicate, given.replicates, *arguments)
                errors = runs.select_dtypes("number") - SCENARIOS[number].classes
                table = {"too few": errors < 0, "right": errors == 0, "too many": errors > 0}
                counts = pd.DataFrame({name: own.sum() for name, own in table.items()})
                show(f"Simulation {number}, {rows} rows", counts)
                print(runs.select_dtypes(bool).sum().to_string(), flush=True)


if __name__ == "__main__":
    main()
