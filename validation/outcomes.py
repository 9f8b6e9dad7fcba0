"""Bias and coverage of the corrected outcomes, in simulation.

Run ``python validation/outcomes.py --replicates 200``. There are three classes and ten items, with
a tenth of the answers missing. In the design with a predictor, the outcomes depend on it too, and
it is itself an outcome. Bias is in standard deviations of the outcome within a class.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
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


def study(design, replicates, rows=1000, entropy=0.6, **options):
    """One row for each replicate, outcome and class, with errors in within-class sds."""
    truth = scenario(design, entropy)
    levels = {"score": "mean", "event": "yes"} | dict.fromkeys(truth.predictors, "mean")
    population = cohort(truth, 400_000, 0)
    groups = population.assign(event=population["event"] == "yes").groupby("true_class")
    means, sds = groups[list(levels)].mean(), groups[list(levels)].std()
    profiles, records = np.hstack(truth.answer_probabilities), []
    for seed in range(1, replicates + 1):
        with warnings.catch_warnings(action="ignore", category=bayeslcr.ConvergenceWarning):
            fit = bayeslcr.fit(
                cohort(truth, rows, seed),
                truth.items,
                truth.predictors,
                classes=3,
                outcomes=list(levels),
                seed=seed,
                progress=False,
                **options,
            )
        match = linear_sum_assignment(-fit.draws.profiles.mean(axis=0) @ profiles.T)[1]
        for name, level in levels.items():
            table, plain = (
                own.loc[name, level] for own in (fit.outcomes, fit.assigned_description)
            )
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
    return pd.concat(records)


def summary(records):
    return records.groupby(["outcome", "true_class"], sort=True).agg(
        bias=("error", "mean"),
        bias_se=("error", "sem"),
        uncorrected_bias=("uncorrected", "mean"),
        coverage=("covered", "mean"),
        difference_coverage=("difference_covered", "mean"),
        blank=("error", lambda errors: errors.isna().mean()),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--entropy", type=float, default=0.6)
    parser.add_argument("--draws", type=int, help="of each chain; by default, until converged")
    for design in DESIGNS:
        records = study(design, **vars(parser.parse_args()))
        covered = records[["covered", "difference_covered"]].mean()
        print(f"{design}: coverage {covered.iloc[0]:.3f}, and {covered.iloc[1]:.3f} of differences")
        print(summary(records).round(3).to_string(), flush=True)
