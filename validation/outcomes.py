"""Bias and coverage of the corrected outcomes, in simulation.

Run ``python validation/outcomes.py --replicates 200``. There are three classes and ten items, with
a tenth of the answers missing. In the design with a predictor, the outcomes depend on it too, and
it is itself an outcome. Bias is in standard deviations of the outcome within a class.
"""

import numpy as np
import pandas as pd
from harness import options, quiet_fit, show, spread, workers
from scipy.optimize import brentq, linear_sum_assignment

import bayeslcr
from bayeslcr.posterior.classification import relative_entropy

MISSING = 0.1
DESIGNS = {"no predictor": [[0.0], [-0.3], [-0.7]], "predictor": [[0, 0], [-0.3, 1], [-0.7, -1]]}
FAVOURED = np.array([[item % 3, (item + 1) % 3, (item + 2) % 3] for item in range(10)])


def scenario(design, entropy):
    """Each class favours its own answer to each item, by as much as gives this entropy."""

    def made(strength):
        probabilities = (1 - strength) / 3 + strength * np.eye(3)[FAVOURED]
        return bayeslcr.Scenario(probabilities.tolist(), DESIGNS[design])

    def gap(strength):
        frame = bayeslcr.simulate(made(strength), 10_000, 0, missing=MISSING)
        membership = made(strength).membership(frame).to_numpy()
        return relative_entropy(membership, np.ones(len(frame))) - entropy

    return made(brentq(gap, 0.05, 0.9, xtol=1e-3))


def cohort(truth, rows, seed):
    frame = bayeslcr.simulate(truth, rows, seed, missing=MISSING)
    rng, classes = np.random.default_rng([seed, 9]), frame["true_class"].to_numpy() - 1
    shift = frame["x1"].to_numpy() if truth.predictors else 0.0
    frame["score"] = np.array([0.0, 1.0, -0.5])[classes] + shift + rng.standard_normal(rows)
    odds = np.array([-1.0, 0.5, 0.0])[classes] + shift + rng.logistic(size=rows)
    frame["event"] = np.where(odds > 0, "yes", "no")
    return frame


def outcome_levels(truth):
    return {"score": "mean", "event": "yes"} | dict.fromkeys(truth.predictors, "mean")


def replicate(truth, means, sds, rows, draws, seed):
    levels, profiles, records = outcome_levels(truth), np.hstack(truth.answer_probabilities), []
    settings = {"classes": 3, "outcomes": list(levels), "draws": draws, "seed": seed}
    fit = quiet_fit(cohort(truth, rows, seed), truth.items, truth.predictors, **settings)
    match = linear_sum_assignment(-fit.draws.profiles.mean(axis=0) @ profiles.T)[1]
    for name, level in levels.items():
        table, plain = (own.loc[name, level] for own in (fit.outcomes, fit.assigned_description))
        true, sd = means[name].to_numpy()[match], sds[name].to_numpy()[match]
        gap = true - true[0]
        inside = (table["difference_lower"] <= gap) & (gap <= table["difference_upper"])
        columns = {
            "outcome": name,
            "true_class": match + 1,
            "error": (table["mean"] - true) / sd,
            "uncorrected": (plain["mean"] - true) / sd,
            "covered": (table["lower"] <= true) & (true <= table["upper"]),
            "difference_covered": inside.astype(float).where(table["difference"].notna()),
        }
        record = pd.DataFrame(columns)
        record["covered"] = record["covered"].astype(float).where(table["mean"].notna())
        records.append(record)
    return {"records": pd.concat(records)}


def study(executor, design, given):
    """One row for each replicate, outcome and class, with errors in within-class sds."""
    truth = scenario(design, given.entropy)
    population, names = cohort(truth, 400_000, 0), list(outcome_levels(truth))
    groups = population.assign(event=population["event"] == "yes").groupby("true_class")[names]
    arguments = (truth, groups.mean(), groups.std(), given.rows, given.draws)
    return pd.concat(spread(executor, replicate, given.replicates, *arguments)["records"].tolist())


def summary(records):
    return records.groupby(["outcome", "true_class"], sort=True).agg(
        bias=("error", "mean"),
        bias_se=("error", "sem"),
        uncorrected_bias=("uncorrected", "mean"),
        coverage=("covered", "mean"),
        difference_coverage=("difference_covered", "mean"),
        blank=("error", lambda errors: errors.isna().mean()),
    )


def main():
    parser = options(__doc__, replicates=200)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--entropy", type=float, default=0.6)
    parser.add_argument("--draws", type=int, help="of each chain; by default, until converged")
    given = parser.parse_args()
    with workers(given) as executor:
        for design in DESIGNS:
            records = study(executor, design, given)
            levels, gaps = records[["covered", "difference_covered"]].mean()
            title = f"{design}: coverage {levels:.3f}, and {gaps:.3f} of differences"
            show(title, summary(records), 3)


if __name__ == "__main__":
    main()
