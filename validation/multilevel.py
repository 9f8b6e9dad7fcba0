"""Classes of groups with every default: their number, and the coverage of the predictors' effects.

Run ``python validation/multilevel.py STUDY``. Each data set has 60 groups of 30, and three classes
of members on eight yes/no items. The data come from NumPy, and not from the package.
"""

import numpy as np
import pandas as pd
from harness import options, quiet_fit, show, spread, workers
from scipy import optimize

GROUPS, SIZE = 60, 30
CHANCES = np.repeat([[0.1, 0.1], [0.85, 0.15], [0.9, 0.85]], 4, axis=1)  # (class, item) of a yes
MIXES = {  # the shares of the classes in each class of groups
    1: [(0.45, 0.3, 0.25)],
    2: [(0.65, 0.25, 0.1), (0.3, 0.35, 0.35)],
    3: [(0.7, 0.2, 0.1), (0.25, 0.6, 0.15), (0.25, 0.25, 0.5)],
}
SLOPES = {"x": np.array([0, 0.5, -0.5]), "z": np.array([0, 0.4, 0.8])}  # of members, and of groups
CONTINUOUS_SD = 0.7  # of a group's own addition to each class's log odds


def design(rng, variation, effects=0.0):
    """Draw groups that have so many classes, or that vary continuously."""
    if variation == "continuous":
        intercepts = np.log(MIXES[1]) + rng.normal(0, CONTINUOUS_SD, (GROUPS, 3))
    else:
        intercepts = np.log(MIXES[variation])[rng.integers(variation, size=GROUPS)]
    groups = np.repeat(np.arange(GROUPS), SIZE)
    columns = {"x": rng.normal(size=len(groups)), "z": rng.normal(size=GROUPS)[groups]}
    log_odds = intercepts[groups] + effects * sum(
        np.outer(columns[it], SLOPES[it]) for it in SLOPES
    )
    classes = (log_odds + rng.gumbel(size=log_odds.shape)).argmax(axis=1)
    answers = pd.DataFrame(1 * (rng.random((len(groups), 8)) < CHANCES[classes])).add_prefix("y")
    return answers.assign(**columns, noise=rng.normal(size=GROUPS)[groups], group=groups)


def counted(number, seed):
    fit = quiet_fit(design(np.random.default_rng([seed, number]), number), "y*", groups="group")
    found = len(fit.group_class_shares)
    return {
        "right": found == number and len(fit.classes) == 3 and fit.diagnostics.converged,
        "too many": found > number,
        "converged": fit.diagnostics.converged,
    }


def count(executor, replicates):
    found = {number: spread(executor, counted, replicates, number).sum() for number in MIXES}
    show(f"Of {replicates} data sets, by the true number of classes of groups", pd.DataFrame(found))


def covered(variation, seed):
    """Score a default fit, if it has three classes of members and converged."""
    data = design(np.random.default_rng([seed, *str(variation).encode()]), variation, 1.0)
    fit = quiet_fit(data, "y*", "x,z,noise", groups="group")
    if len(fit.classes) != 3 or not fit.diagnostics.converged:
        return {"scored": 0.0}
    chances = fit.profiles["mean"].to_numpy().reshape(8, 2, 3)[:, 1].T
    order = optimize.linear_sum_assignment(np.abs(CHANCES[:, None] - chances).sum(axis=2))[1]
    table = fit.relabel(reference=fit.classes[order[0]]).coefficients
    scores = {"scored": 1.0, "classes of groups": len(fit.group_class_shares)}
    for name, slopes in SLOPES.items():
        rows = table.xs(name, level="term").loc[fit.classes[order[1:]]]
        scores[f"{name} covered"] = np.mean(
            (rows["lower"] <= slopes[1:]) & (slopes[1:] <= rows["upper"])
        )
        scores[f"{name} over its true size"] = rows["mean"] @ slopes[1:] / (slopes @ slopes)
    return scores | {f"{name} included": it > 0.5 for name, it in fit.predictor_inclusion.items()}


def coverage(executor, replicates):
    found = {
        it: spread(executor, covered, replicates, it).astype(float) for it in (2, "continuous")
    }
    show("Means", pd.DataFrame({name: table.mean() for name, table in found.items()}), 3)
    show("Standard errors", pd.DataFrame({name: table.sem() for name, table in found.items()}), 3)


STUDIES = {"count": count, "coverage": coverage}

if __name__ == "__main__":
    parser = options(__doc__, replicates=20)
    parser.add_argument("study", choices=STUDIES)
    given = parser.parse_args()
    with workers(given) as executor:
        STUDIES[given.study](executor, given.replicates)
