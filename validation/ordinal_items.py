"""Ordinal against categorical items, on data like the paper's study: 150 rows and 33 items.

Run ``python validation/ordinal_items.py``. There are four classes, and three answers. Neither kind
of data comes from the adjacent-category model that is fitted:

- ``cohort`` is `bayeslcr.cshq.simulate`'s, whose classes have free tables;
- ``graded`` has the same chances of a raised score, and cuts one logistic variable twice.
"""

import numpy as np
import pandas as pd
from harness import options, quiet_fit, show, spread, workers
from scipy.special import expit, logit

import bayeslcr
from bayeslcr.cshq.simulation import scenario

GAP = 1.5  # between the two cuts, in log odds


def truth_of(kind):
    cohort = scenario()
    if kind == "cohort":
        return cohort
    raised = 1 - np.array(cohort.answer_probabilities)[..., 0]
    highest = expit(logit(raised) - GAP)
    tables = np.stack([1 - raised, raised - highest, highest], axis=2)
    return bayeslcr.Scenario(tables.tolist(), cohort.coefficients)


def replicate(kind, rows, seed):
    """A result from a run that did not converge is NaN."""
    truth = truth_of(kind)
    frame = bayeslcr.simulate(truth, rows, seed)
    best = truth.membership(frame).idxmax(axis=1)
    found = {
        ("true parameters", "ARI, 4 given"): bayeslcr.adjusted_rand_index(best, frame["true_class"])
    }
    for types in ("categorical", "ordinal"):
        for classes, name in ((truth.classes, "4 given"), ("auto", "default")):
            fit = quiet_fit(frame, truth.items, answers=[1, 2, 3], types=types, classes=classes)
            agreement = bayeslcr.adjusted_rand_index(fit.assigned, frame["true_class"])
            found[types, f"converged, {name}"] = fit.diagnostics.converged
            found[types, f"ARI, {name}"] = agreement if fit.diagnostics.converged else np.nan
        for name, test in (("too few", np.less), ("right", np.equal), ("too many", np.greater)):
            found[types, name] = fit.diagnostics.converged and test(len(fit.classes), truth.classes)
    return found


def main():
    parser = options(__doc__, replicates=20)
    parser.add_argument("--rows", type=int, default=150)
    given = parser.parse_args()
    with workers(given) as executor:
        for kind in ("cohort", "graded"):
            runs = spread(executor, replicate, given.replicates, kind, given.rows)
            runs.columns = pd.MultiIndex.from_tuples(runs.columns)
            table = pd.concat([runs.select_dtypes(float).mean(), runs.select_dtypes(bool).sum()])
            show(kind, table.unstack(), 3)
            gains = (runs["ordinal"] - runs["categorical"].astype(float)).filter(like="ARI")
            show("Ordinal less categorical", gains.astype(float).agg(["mean", "sem"]), 3)


if __name__ == "__main__":
    main()
