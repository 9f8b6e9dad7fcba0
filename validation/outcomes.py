"""Bias and coverage of the corrected outcomes, in simulation.

Run ``python validation/outcomes.py --replicates 200``. There are three classes and ten items, with
a tenth of the answers missing. In the design with a predictor, the outcomes depend on it too, and
it is itself an outcome. In the other designs some respondents lack the outcomes, and the truth is
still the mean of the whole class. Bias is in standard deviations of the outcome within a class.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from harness import options, quiet_fit, show, spread, workers
from scipy.optimize import brentq, linear_sum_assignment
from scipy.special import expit

import bayeslcr
from bayeslcr.posterior.analysis.classification import relative_entropy

MISSING = 0.1
PLAIN = [[0.0], [-0.3], [-0.7]]
REGRESSED = [[0, 0], [-0.3, 1], [-0.7, -1]]
FAVOURED = np.array([[item % 3, (item + 1) % 3, (item + 2) % 3] for item in range(10)])


def screening_score(frame):
    """How many of a respondent's answers are the one that the second class favours."""
    answers = frame.filter(regex=r"^y\d").to_numpy(float, na_value=np.nan)
    return (answers == FAVOURED[:, 1] + 1).sum(axis=1)


def by_answers(frame):
    return expit(0.8 * (3 - screening_score(frame)) + 0.5)


def second_phase(frame):
    """All who screen positive are followed up, and a fifth of the others."""
    return np.where(screening_score(frame) >= 5, 1.0, 0.2)


def by_predictor(frame):
    return expit(0.5 - frame["x1"].to_numpy())


def by_class(frame):
    return np.array([0.8, 0.5, 0.8])[frame["true_class"].to_numpy() - 1]


@dataclass(frozen=True)
class Design:
    """``followed`` gives each respondent's chance of having the outcomes."""

    coefficients: list
    followed: Callable | None = None
    shifted: bool = False  # whether the outcomes depend on the predictor within a class


DESIGNS = {
    "no predictor": Design(PLAIN),
    "predictor": Design(REGRESSED, shifted=True),
    "dropout by answers": Design(PLAIN, by_answers),
    "dropout by answers, with a predictor": Design(REGRESSED, by_answers, shifted=True),
    "two-phase": Design(PLAIN, second_phase),
    "two-phase, with a predictor": Design(REGRESSED, second_phase, shifted=True),
    "dropout by predictor": Design(REGRESSED, by_predictor),
    "dropout by class, against the assumption": Design(PLAIN, by_class),
}


def scenario(coefficients, entropy):
    """Each class favours its own answer to each item, by as much as gives this entropy."""

    def made(strength):
        probabilities = (1 - strength) / 3 + strength * np.eye(3)[FAVOURED]
        return bayeslcr.Scenario(probabilities.tolist(), coefficients)

    def gap(strength):
        frame = bayeslcr.simulate(made(strength), 10_000, 0, missing=MISSING)
        membership = made(strength).membership(frame).to_numpy()
        return relative_entropy(membership, np.ones(len(frame))) - entropy

    return made(brentq(gap, 0.05, 0.9, xtol=1e-3))


def outcomes_of(design, frame, seed):
    """Everyone's outcomes, before any is lost."""
    rng, classes = np.random.default_rng([seed, 9]), frame["true_class"].to_numpy() - 1
    shift = frame["x1"].to_numpy() if design.shifted else 0.0
    score = np.array([0.0, 1.0, -0.5])[classes] + shift + rng.standard_normal(len(frame))
    odds = np.array([-1.0, 0.5, 0.0])[classes] + shift + rng.logistic(size=len(frame))
    outcomes = pd.DataFrame({"score": score, "event": odds > 0}, frame.index)
    if design.shifted and design.followed is None:
        outcomes["predictor"] = shift
    return outcomes


def observed(design, frame, seed):
    """The outcomes as a study would have them."""
    outcomes = outcomes_of(design, frame, seed)
    outcomes["event"] = np.where(outcomes["event"], "yes", "no")
    if design.followed is not None:
        lost = np.random.default_rng([seed, 10]).random(len(frame)) >= design.followed(frame)
        outcomes.loc[lost] = None
    return outcomes


def judged(fit, name, true, sd):
    """One row for each class, given the outcome's true means and sds in the fit's order."""
    level = "yes" if name == "event" else "mean"
    table, plain = (own.loc[name, level] for own in (fit.outcomes, fit.assigned_description))
    gap = true - true[0]
    covered = (table["lower"] <= true) & (true <= table["upper"])
    inside = (table["difference_lower"] <= gap) & (gap <= table["difference_upper"])
    columns = {
        "error": (table["mean"] - true) / sd,
        "uncorrected": (plain["mean"] - true) / sd,
        "covered": covered.astype(float).where(table["mean"].notna()),
        "difference_covered": inside.astype(float).where(table["difference"].notna()),
    }
    return pd.DataFrame(columns).assign(outcome=name, converged=fit.diagnostics.converged)


def replicate(truth, targets, rows, draws, seed):
    """Outcomes do not shape the classes, so one fit serves all the designs in ``targets``."""
    frame = bayeslcr.simulate(truth, rows, seed, missing=MISSING)
    fit = quiet_fit(frame, truth.items, truth.predictors, classes=3, draws=draws, seed=seed)
    profiles, records = np.hstack(truth.answer_probabilities), []
    match = linear_sum_assignment(-fit.posterior.draws.profiles.mean(axis=0) @ profiles.T)[1]
    for design, (means, sds) in targets.items():
        outcomes = observed(DESIGNS[design], frame, seed)
        view = fit.with_outcomes(frame.join(outcomes), list(outcomes))
        for name in outcomes:
            record = judged(view, name, means[name].to_numpy()[match], sds[name].to_numpy()[match])
            records.append(record.assign(design=design, true_class=match + 1))
    return {"records": pd.concat(records)}


def study(executor, designs, given):
    """One row for each design, replicate, outcome and class, with errors in within-class sds."""
    records = []
    for coefficients in (PLAIN, REGRESSED):
        names = [name for name in designs if DESIGNS[name].coefficients == coefficients]
        if not names:
            continue
        truth, targets = scenario(coefficients, given.entropy), {}
        population = bayeslcr.simulate(truth, 400_000, 0, missing=MISSING)
        for name in names:
            groups = outcomes_of(DESIGNS[name], population, 0).groupby(population["true_class"])
            targets[name] = groups.mean(), groups.std()
        arguments = (truth, targets, given.rows, given.draws)
        records += spread(executor, replicate, given.replicates, *arguments)["records"].tolist()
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


def main():
    parser = options(__doc__, replicates=200)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--entropy", type=float, default=0.6)
    parser.add_argument("--draws", type=int, help="of each chain; by default, until converged")
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    given = parser.parse_args()
    with workers(given) as executor:
        for design, records in study(executor, given.designs, given).groupby("design", sort=False):
            levels, gaps = records[["covered", "difference_covered"]].mean()
            title = f"{design}: coverage {levels:.3f}, and {gaps:.3f} of differences"
            title += f"; {records['converged'].mean():.1%} of the fits converged"
            show(title, summary(records), 3)


if __name__ == "__main__":
    main()
