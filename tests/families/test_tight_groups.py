"""The prior of an item whose classes lie far apart: it leaves their spread alone, and is exact."""

import family_calibration as study
import item_priors
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from studies import quick_fit

from bayeslcr.families.normal import SCALE, relative_floor
from bayeslcr.families.tight_groups import prior_scale
from bayeslcr.sampling.buffers import new_state, new_work
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.search.evaluator import Evaluator, WhitenedCoordinates
from bayeslcr.sampling.threads import Controls


@pytest.mark.parametrize(
    ("tight", "kind", "covariance"),
    [(100, "normal", "full"), (25, "normal", "diagonal"), (100, "censored", "auto")],
)
def test_a_tight_class_far_from_a_wide_one_keeps_its_spread(tight, kind, covariance):
    correlation = 0.6 * (covariance == "full")
    matrix = correlation + (1 - correlation) * np.eye(3)
    errors = np.random.default_rng(0).multivariate_normal(np.zeros(3), matrix, 200)
    data = pd.DataFrame(np.vstack([10 + errors[:tight], 40 + 7 * errors[tight:]])).add_prefix("q")
    fit = quick_fit(data, "q*", types=kind, classes=2, covariance=covariance, real="(extreme)")
    number = fit.means.loc["q0", "mean"].idxmin()
    sds = fit.sds.xs(number, level="class")
    assert data[:tight].std().between(sds["lower"], sds["upper"]).all()
    if correlation:
        _, _, lower, upper = fit.correlations.loc[("q0", "q1", number)]
        assert lower < data[:tight].corr().loc["q0", "q1"] < upper


@pytest.mark.parametrize("rows", [40, 600, 20_000])
def test_one_population_keeps_the_usual_prior_however_it_is_tied(rows):
    rng = np.random.default_rng(0)
    values = rng.normal(size=rows)
    heaped = np.where(rng.random(rows) < 0.1, 0.5, values)
    for column in (values, (3 * values).round(), values.clip(0), heaped):
        least = relative_floor(column, np.ones(rows))
        assert prior_scale(stats.zscore(column), np.ones(rows), least) == 1


@pytest.fixture(params=["normal", "censored"])
def narrowed(request):
    """The type, the values and the problem of an item that has a tight group."""
    rng = np.random.default_rng(0)
    pilot = np.append(rng.normal(10, 1, 40), rng.normal(40, 7, 40))
    frame = pd.DataFrame({"q0": pilot, "q1": pilot[::-1]})
    read = study.small_study(frame, types=request.param, classes=2, covariance="diagonal")
    problem = build_problem(read.dataset, read.specification)
    assert problem.prior.hyperparameters[SCALE] < 0.05
    return request.param, pilot, problem


def test_a_narrowed_prior_has_its_gradient(narrowed):
    problem = narrowed[2]
    state = new_state(problem.rows, 2, problem.capacity)
    state.parameters[:, :2] = np.random.default_rng(0).normal(0, 0.7, (len(state.parameters), 2))
    work = new_work(problem.rows, problem.capacity)
    frame = WhitenedCoordinates(Evaluator(problem.model, problem.rows, problem.prior, work), state)
    steps = 1e-5 * np.eye(frame.size)
    differences = [(frame.evaluate(step)[0] - frame.evaluate(-step)[0]) / 2e-5 for step in steps]
    np.testing.assert_allclose(frame.evaluate(np.zeros(frame.size))[1], differences, atol=1e-5)


def test_a_narrowed_prior_has_its_evidence_and_its_draws(narrowed):
    kind, pilot, problem = narrowed
    rng = np.random.default_rng(0)
    prior = item_priors.PRIORS[kind](rng, pilot, 200_000, 1)
    if kind == "normal":  # A censored item's evidence is only Laplace's approximation.
        values = pilot[:2]
        found = study.with_data(problem, np.column_stack([values, values])).prior.excluded_evidence
        logs = prior.log_density(values).sum(axis=(1, 2))
        wanted = special.logsumexp(logs, b=1 / len(logs)) + np.log(2 * np.pi * pilot.var())
        assert found[0] == pytest.approx(wanted, abs=0.05)

    empty = study.with_data(problem, np.full((2, 2), np.nan))
    draws = run_sweeps(empty, study.warmed_up(empty, rng), 4000, 4, Controls()).draws
    for sampled, drawn in ((draws.means, prior.mean), (draws.sds, prior.sd)):
        below = sampled.reshape(-1, 1) < np.quantile(drawn, [0.1, 0.5, 0.9])
        assert below.mean(axis=0) == pytest.approx([0.1, 0.5, 0.9], abs=0.03)
