"""Negative binomial items: the interpolation's error, an independent maximum, and any size."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from studies import quick_fit, reloaded

import bayeslcr
from bayeslcr.api.study import Study
from bayeslcr.families import FAMILIES
from bayeslcr.families.negative_binomial import LEAST_SIZE, MOST_SIZE
from bayeslcr.model.reference import Predictors, evaluate_likelihood
from bayeslcr.posterior.analysis.shapes import shape_finding
from bayeslcr.sampling.buffers import new_state, new_work
from bayeslcr.sampling.layout import observations_of
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.search.evaluator import Evaluator, WhitenedCoordinates
from bayeslcr.sampling.search.search import Search

MEANS, SIZES = np.array([[1.0, 12, 3], [9, 2, 20]]), np.array([[1.0, 4, 2], [5, 1, 8]])
REAL = {"types": "negative_binomial", "real": ["(extreme)", 0]}


def counts(scale=1, rows=400):
    rng = np.random.default_rng(0)
    k = (rng.random(rows) < 0.4).astype(int)
    values = rng.poisson(rng.gamma(SIZES[k], scale * MEANS[k] / SIZES[k]))
    return pd.DataFrame(values).add_prefix("q")


@pytest.mark.parametrize("mean", [0.01, 3.0, 1e3, 1e6])
def test_the_density_is_scipys_for_counts_up_to_a_million(mean):
    family, y = FAMILIES["negative_binomial"], np.append(0, np.geomspace(1, 1e6, 200).round())
    r = np.geomspace(LEAST_SIZE, MOST_SIZE, 300)
    sd = np.sqrt(mean + mean**2 / r)
    eta = family.table(np.full_like(r, mean), sd)
    wanted = stats.nbinom.logpmf(y, r[:, None], (r / (r + mean))[:, None])
    np.testing.assert_allclose(eta.T @ family.features(y), wanted, rtol=1e-10, atol=5e-6)
    recorded = family.moments(eta.astype(np.float32).astype(float))
    np.testing.assert_allclose(recorded, np.broadcast_arrays(mean, sd), rtol=1e-5)


def test_the_maximum_is_scipys():
    y = counts().to_numpy()[:, None]

    def deviance(theta):
        mean, r = np.exp(theta[:12]).reshape(2, 2, 3)
        logs = stats.nbinom.logpmf(y, r, r / (r + mean)).sum(axis=2)
        return -special.logsumexp(logs + special.log_softmax([0, theta[12]]), axis=1).sum()

    best = optimize.minimize(deviance, np.append(np.log([MEANS, SIZES]), 0), tol=1e-3)
    study = Study.of(counts(), "q*", **REAL)
    ours = Search(study.dataset, study.specification, None).answers[2]
    assert ours.log_likelihood == pytest.approx(-best.fun, abs=0.005) and ours.parameters == 13


def test_counts_in_the_millions_give_their_means_and_sds(tmp_path):
    data, means = counts(1e5), 1e5 * MEANS
    fit = quick_fit(data, "q*", classes=2, **REAL)
    for table, truth in ((fit.means, means), (fit.sds, np.sqrt(means + means**2 / SIZES))):
        assert np.all(np.abs(table["mean"] - truth.T.ravel()) < 4.5 * table["sd"])
    again = reloaded(fit, tmp_path / "fit.nc", rows=False)
    np.testing.assert_allclose(again.predict(data), fit.membership, atol=1e-6)


def test_the_gradient_under_a_trait_and_direct_effects_with_censored_items_beside():
    data = counts(rows=100).assign(score=lambda it: it["q2"].clip(2, 15), group=["a", "b"] * 50)
    types = {"q*": "negative_binomial", "score": "censored"}
    options = REAL | {"types": types, "trait": True, "direct": "group", "classes": 2}
    study = Study.of(data, ["q0", "q1", "score"], **options)
    problem = build_problem(study.dataset, study.specification)
    state = new_state(problem.rows, 2, problem.capacity)
    state.parameters[:, :2] = np.random.default_rng(0).normal(0, 0.5, (len(state.parameters), 2))
    work = new_work(problem.rows, problem.capacity)
    frame = WhitenedCoordinates(Evaluator(problem.model, problem.rows, problem.prior, work), state)
    steps = 1e-5 * np.eye(frame.size)
    differences = [(frame.evaluate(step)[0] - frame.evaluate(-step)[0]) / 2e-5 for step in steps]
    np.testing.assert_allclose(frame.evaluate(np.zeros(frame.size))[1], differences, atol=1e-3)

    evaluator, rows = Evaluator(problem.model, problem.rows, problem.prior, work), problem.rows
    ours = (evaluator.likelihoods(state) + rows.constants) @ rows.weights
    parameters = np.vstack([state.natural_parameters, state.parameters[-2:]])[:, :2]
    observed = observations_of(problem.model, rows), Predictors.complete(rows.design)
    wanted = evaluate_likelihood(problem.model, *observed, rows.weights, parameters).log_likelihood
    scale = problem.model.emissions.standardisations[-1].scale
    jacobian = -np.log(scale) * data["score"].between(3, 14).sum()
    assert ours == pytest.approx(wanted + jacobian, abs=1e-3)


def test_overdispersed_poisson_items_are_offered_the_type():
    fit = quick_fit(counts(3), "q*", classes=2, **REAL | {"types": "poisson"})
    assert "--types q1=negative_binomial" in shape_finding(fit.checks.items, "poisson")


def test_a_simulated_item_must_be_overdispersed():
    with pytest.raises(bayeslcr.InputError, match="variances"):
        bayeslcr.Scenario.measured("negative_binomial", [4], [2])
