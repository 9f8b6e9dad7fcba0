"""The covariance structures of normal items: their sampler is exact, and their maxima are right.

The oracle is validation/covariance_calibration.py.
"""

import itertools
import json
from dataclasses import replace

import covariance_calibration as study
import numpy as np
import pandas as pd
import pytest
from calibration import summary
from exactness import BOUND, COARSEST
from family_calibration import warmed_up, with_data
from scipy import special, stats

from bayeslcr.api.study import Study
from bayeslcr.families import normal
from bayeslcr.posterior.convergence.rhat_ess import mean_error
from bayeslcr.sampling.buffers import new_state, new_work
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.search.evaluator import Evaluator, WhitenedCoordinates
from bayeslcr.sampling.search.search import Search
from bayeslcr.sampling.threads import Controls

constrained = pytest.mark.parametrize("covariance", ["equal", "shared", "full"])
MCLUST = {"equal": "EEI", "diagonal": "VVI", "shared": "EEE", "full": "VVV"}


@constrained
def test_gradient(covariance):
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.choice(pilot, 40) for pilot in study.PILOT.T])
    problem = with_data(study.pilot_problem(covariance), values)
    state = new_state(problem.rows, 2, problem.capacity)
    state.parameters[:, :2] = rng.normal(0, 0.7, (len(state.parameters), 2))
    work = new_work(problem.rows, problem.capacity)
    evaluator = Evaluator(problem.model, problem.rows, problem.prior, work)
    frame = WhitenedCoordinates(evaluator, state)
    steps = 1e-5 * np.eye(frame.size)
    differences = [(frame.evaluate(step)[0] - frame.evaluate(-step)[0]) / 2e-5 for step in steps]
    np.testing.assert_allclose(frame.evaluate(np.zeros(frame.size))[1], differences, atol=1e-5)

    evaluator.prior = evaluator.prior._replace(strength=1.1)
    assert np.abs(frame.evaluate(np.zeros(frame.size))[1] - differences).max() > 1e-3


def events(mixture, membership):
    """(event, draw) probabilities, given (draw, class, row) ones. The order of classes is free."""
    first, second = np.triu_indices(membership.shape[-1], 1)
    together = np.sum(membership[..., first] * membership[..., second], axis=1)
    by_class = [mixture.sds < 4, mixture.correlations < 0, np.abs(mixture.correlations) < 0.4]
    of_first_row = [np.einsum("dk,dkj->dj", membership[..., 0], flags) for flags in by_class]
    return np.hstack([mixture.included, together, *of_first_row]).T


def enumerated(prior, values):
    """The posterior of the `events`, and its error, over every labelling and the prior's draws.

    The shares and the means are integrated out, which leaves the values jointly normal.
    """
    rows, items = np.nonzero(~np.isnan(values))
    gaps = values[rows, items] - np.nanmean(study.PILOT, axis=0)[items]
    covariances, totals, sums = prior.covariances, 0.0, 0.0
    for others in itertools.product([0, 1], repeat=len(values) - 1):
        labels = np.array([0, *others])
        classes = labels[rows]
        has_one_mean = (classes[:, None] == classes) | ~prior.included[:, items, None]
        matrix = covariances[:, classes[:, None], items[:, None], items]
        matrix *= (rows[:, None] == rows) + has_one_mean * (items[:, None] == items) / 0.05
        form = np.linalg.solve(matrix, gaps) @ gaps
        weights = np.exp(-(form + np.linalg.slogdet(matrix)[1]) / 2)
        weights *= special.gamma(study.SHARE + np.bincount(labels, minlength=2)).prod()
        membership = np.broadcast_to(np.eye(2)[:, labels], (len(weights), 2, len(labels)))
        totals, sums = totals + weights, sums + weights * events(prior, membership)
    wanted = sums.sum(axis=1) / totals.sum()
    return wanted, np.linalg.norm(sums - wanted[:, None] * totals, axis=1) / totals.sum()


@constrained
def test_a_tiny_posterior_matches_enumeration(covariance):
    """It has four rows, missing values and item selection."""
    values = np.array([[18, 20, 27], [21, np.nan, 24], [30, 29, np.nan], [33, 31, 21.0]])
    pilot = study.pilot_problem(covariance)
    prior = study.prior(np.random.default_rng(0), covariance, 40_000, study.floor_of(pilot))
    wanted, oracle_error = enumerated(prior, values)

    def sampled_events(draws):
        mixture = study.Mixture.fitted(draws)
        return events(mixture, special.softmax(mixture.log_joint(values), axis=1))

    def discrepancy(problem):
        chains = (warmed_up(problem, np.random.default_rng(seed)) for seed in range(2))
        runs = (run_sweeps(problem, chain, 4000, 4, Controls()).draws for chain in chains)
        series = np.stack(list(map(sampled_events, runs)), axis=1)
        errors = np.hypot(mean_error(series), oracle_error)
        assert errors.max() < 2 * COARSEST, "the estimates are too coarse to test"
        return np.max(np.abs(series.mean(axis=(1, 2)) - wanted) / (BOUND * errors + 1e-6))

    problem = with_data(pilot, values)
    assert discrepancy(problem) < 1
    assert discrepancy(replace(problem, prior=problem.prior._replace(item_odds=0.6))) > 1


@constrained
def test_calibration(covariance):
    def p_value(sweep):
        ranks = [study.replicate(covariance, sweep, 40, 10, seed) for seed in range(1, 41)]
        return summary(pd.DataFrame(ranks))["p"]

    assert p_value("right") > 0.001 > p_value("control")


def reference(shared, name):
    entry = json.loads((shared / "reference" / "studies.json").read_text())["files"][name]
    return pd.read_csv(shared / "studies" / name)[entry["items"]], entry["models"]


def maximum(data, covariance):
    read = Study.of(data, list(data), types="normal", covariance=covariance)
    return Search(read.dataset, read.specification, None).answers[3]


@pytest.mark.parametrize(
    ("name", "covariance"),
    [("diabetes", each) for each in MCLUST] + [("pisa", "equal"), ("pisa", "shared")],
)
def test_the_maximum_is_mclusts(shared, name, covariance):
    data, models = reference(shared, f"lpa_{name}.csv")
    found, wanted = maximum(data, covariance), models[MCLUST[covariance]]
    assert found.log_likelihood == pytest.approx(wanted["loglik"], abs=0.05)
    assert found.parameters == wanted["n_parameters"]


def test_the_collapsed_maximum_is_mclusts_without_the_floor(shared, monkeypatch):
    """One of its classes closes in on the answer "agree", which a fifth of the pupils share."""
    data, models = reference(shared, "lpa_pisa.csv")
    wanted = models["VVI"]["loglik"]
    assert maximum(data, "diagonal").log_likelihood < wanted - 10
    monkeypatch.setattr(normal, "relative_floor", lambda values, counts: 0.13)
    assert maximum(data, "diagonal").log_likelihood == pytest.approx(wanted, abs=0.05)


def test_the_floor_bounds_the_likelihood_of_full_covariances(shared):
    """Without one, scikit-learn's class closes in on tied values and ends at +1,162."""
    data, models = reference(shared, "lpa_pisa.csv")
    assert models["VVV"]["loglik"] < maximum(data, "full").log_likelihood < -20_000


def test_missing_values_are_summed_out():
    """With one class and one incomplete item, the maximum is in closed form (Anderson 1957)."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    y = np.where(x < 0.5, 2 * x + rng.normal(size=300), np.nan)
    given = ~np.isnan(y)
    residuals = y[given] - np.polyval(np.polyfit(x[given], y[given], 1), x[given])
    wanted = sum(stats.norm(each.mean(), each.std()).logpdf(each).sum() for each in (x, residuals))
    read = Study.of(pd.DataFrame({"x": x, "y": y}), "x,y", types="normal", covariance="full")
    found = Search(read.dataset, read.specification, None).answers[1].log_likelihood
    assert found == pytest.approx(wanted, abs=0.01)
