"""Outcomes by the class at one wave of a panel study: the coverage of the class means.

Run ``python validation/panel_outcomes.py``. Each data set is scenario 5, with 500 people and four
waves. After each wave, 22% of those who said yes to y1 drop out, and 4% of the others. The truth is
each class's mean among 400,000 people, of whom nobody drops out.

Two simpler estimators show what the design guards against. One is the mean of those assigned to a
class. The other is the BCH method with everyone's class probabilities given all their waves.
"""

from functools import cache

import numpy as np
import pandas as pd
from harness import options, quiet_fit, show, spread, workers
from scipy import optimize

import bayeslcr
from bayeslcr.model.simulation import SCENARIOS

PEOPLE, DROPOUT, WAVES = 500, (0.04, 0.22), (4, 2)
YES = np.array(SCENARIOS[5].answer_probabilities)[..., 1].T


def people_of(people, seed):
    """Each person's classes by wave, and their outcomes, whose errors have an sd of 1."""
    whole = bayeslcr.simulate(5, people, seed)
    classes = whole.pivot(index="id", columns="wave", values="true_class")
    fixed = whole.groupby("id")[["x1", "treated"]].first()
    means = {
        "last_class": classes[4],
        "and_predictors": classes[4] + fixed["x1"] - fixed["treated"],
        "whole_path": classes.sum(axis=1) / 2,
    }
    rng = np.random.default_rng([seed, 1])
    return classes, pd.DataFrame(means) + rng.normal(size=(people, len(means)))


@cache
def truth():
    classes, outcomes = people_of(400_000, 0)
    return {wave: outcomes.groupby(classes[wave]).mean() for wave in WAVES}


def in_true_order(fit):
    yes = fit.profiles["mean"].xs("2", level="answer").unstack().to_numpy().T
    order = optimize.linear_sum_assignment(np.abs(YES[:, None] - yes).sum(axis=2))[1]
    return fit.relabel(order=list(order + 1))


def replicate(seed):
    outcomes = people_of(PEOPLE, seed)[1]
    data = bayeslcr.simulate(5, PEOPLE, seed, dropout=DROPOUT)
    model = data.attrs["links"] | {"classes": 3, "transitions": "constant", "seed": seed}
    data = data.join(outcomes, "id")
    fit = in_true_order(quiet_fit(data, "y*", "x1", **model))
    found = {("", "", "converged", 0): fit.diagnostics.converged}
    found["", "", "at the last wave", 0] = (data["wave"] == 4).sum() / PEOPLE
    for wave in WAVES:
        view = fit.with_outcomes(data, list(outcomes), outcome_wave=wave)
        weights = fit.posterior.wave_probabilities[:, wave - 1]
        by_all_waves = np.linalg.solve(weights.T @ weights, weights.T @ outcomes)
        for at, (name, true) in enumerate(truth()[wave].items()):
            table, assigned = (
                it.loc[name, "mean"] for it in (view.outcomes, view.assigned_description)
            )
            results = {
                "covered": (table["lower"] <= true) & (true <= table["upper"]),
                "error": table["mean"] - true,
                "sd": table["sd"],
                "assigned error": assigned["mean"] - true,
                "all waves error": by_all_waves[:, at] - true,
            }
            found |= {(wave, name, it, k): results[it][k] for it in results for k in true.index}
    return found


def main():
    given = options(__doc__, 40).parse_args()
    with workers(given) as executor:
        table = spread(executor, replicate, given.replicates).astype(float)
    table.columns = pd.MultiIndex.from_tuples(
        table.columns, names=["wave", "outcome", "result", "class"]
    )
    means = table.mean().unstack("result")
    show("The data sets", means.loc[""].dropna(axis=1))
    means = means.drop("").dropna(axis=1)
    means["sd of errors"] = table.xs("error", axis=1, level="result").std()
    show("By class: coverage of 95% intervals, mean errors, and mean sd", means)
    show("Coverage", means["covered"].groupby(["wave", "outcome"]).mean(), 3)


if __name__ == "__main__":
    main()
