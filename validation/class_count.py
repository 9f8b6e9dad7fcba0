"""How often the default run, the two-stage workflow and BIC find the true number of classes.

Run ``python validation/class_count.py``. Every method sees the same simulated data.
"""

import itertools

import numpy as np
import pandas as pd
from harness import options, quiet_fit, show, spread, workers

import bayeslcr
from bayeslcr.model.simulation import SCENARIOS
from bayeslcr.sampling.search.search import Search


def bic_choice(fit):
    """Add classes for as long as BIC falls, with all of the fit's items and predictors."""
    maxima, least = Search(fit.posterior.dataset, fit.specification, None).model, np.inf
    for classes in itertools.count(1):
        best = maxima[classes]
        bic = np.log(fit.provenance.respondents) * best.parameters - 2 * best.log_likelihood
        if bic >= least:
            return classes - 1
        least = bic


def replicate(number, rows, seed):
    """Each method's number. One from a run that did not converge is NaN."""
    truth = SCENARIOS[number]
    frame = bayeslcr.simulate(truth, rows, seed)
    joint = quiet_fit(frame, truth.items, truth.predictors)
    first = quiet_fit(frame, truth.items)  # the two-stage workflow's first

    def if_converged(fit, classes):
        return classes if fit.diagnostics.converged else np.nan

    return {
        "default, with predictors": if_converged(joint, len(joint.classes)),
        "default, without": if_converged(first, len(first.classes)),
        "two-stage": if_converged(first, first.partition().nunique()),
        "gains alone": first.posterior.choice.route.by_gains,
        "BIC with predictors": bic_choice(joint),
        "BIC without": bic_choice(first),
        "exact with predictors": not joint.specification.chosen,
        "exact without": not first.specification.chosen,
    }


def main():
    parser = options(__doc__, replicates=50)
    parser.add_argument("--simulations", type=int, nargs="+", choices=SCENARIOS, default=[2])
    parser.add_argument("--rows", type=int, nargs="+", default=[150, 500])
    given = parser.parse_args()
    with workers(given) as executor:
        for number in given.simulations:
            for rows in given.rows:
                runs = spread(executor, replicate, given.replicates, number, rows)
                errors = runs.select_dtypes("number") - SCENARIOS[number].classes
                table = {"too few": errors < 0, "right": errors == 0, "too many": errors > 0}
                table["not converged"] = errors.isna()
                counts = pd.DataFrame({name: own.sum() for name, own in table.items()})
                show(f"Simulation {number}, {rows} rows", counts)
                print(runs.select_dtypes(bool).sum().to_string(), flush=True)


if __name__ == "__main__":
    main()
