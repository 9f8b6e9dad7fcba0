"""Priors on tests, and a common loading, give the exact posterior. Each check also fails."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from exactness import BOUND
from family_calibration import warmed_up
from scipy import special, stats

from bayeslcr import Priors
from bayeslcr.api.study import Study
from bayeslcr.posterior.convergence.rhat_ess import mean_error
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.threads import Controls

# 1 is positive, and -1 missing. The file codes the second test the other way round.
RESULTS = np.array([[1, 1, 1, 1]] * 2 + [[0, 0, 0, 0]] * 3 + [[1, 0, 1, 0], [0, 1, -1, 1]])
SENSITIVITY, SPECIFICITY = [(3, 1.5), (1, 1), (1.5, 2)], [(1, 1), (2.5, 1.2), (2, 1.5)]
COARSEST = 0.02  # the largest standard error, in posterior sds, at which a check says something


def problem_of(tests, **options):
    frame = pd.DataFrame(RESULTS[:, :tests]).add_prefix("t").replace(-1, np.nan)
    frame["t1"] = 1 - frame["t1"]
    study = Study.of(frame, "t*", positive={"*": 1, "t1": 0}, **options)
    return build_problem(study.dataset, study.specification)


def likelihoods(rates):
    """The (..., row) probabilities of the results, from (..., test) rates of positive results."""
    results = RESULTS[:, : rates.shape[-1]]
    rates = rates[..., None, :]
    return np.where(results < 0, 1, np.where(results == 1, rates, 1 - rates)).prod(axis=-1)


def weighted(values, weights):
    """The means, errors and sds of (draw, quantity) draws of the prior, by importance sampling."""
    weights = weights / weights.sum()
    squares = (values - weights @ values) ** 2
    return weights @ values, np.sqrt(weights**2 @ squares), np.sqrt(weights @ squares)


def discrepancy(values, exact):
    """The largest difference in the (draw, quantity) values' means, as a multiple of its bound."""
    means, errors, sds = exact
    errors = np.hypot(errors, mean_error(values.T[:, None].astype(float)))
    return np.max(np.abs(values.mean(axis=0) - means) / (BOUND * errors)), np.max(errors / sds)


def positive_rates(draws):
    tests = draws.profiles.shape[-1] // 2
    return draws.profiles[..., 2 * np.arange(tests) + (np.arange(tests) != 1)]


@cache
def with_priors():
    """The problem, and the posterior of the prevalence and of each class's positive rates."""
    rng, size = np.random.default_rng(0), 200_000
    se, sp = (rng.beta(*np.transpose(each), (size, 3)) for each in (SENSITIVITY, SPECIFICITY))
    p = rng.random((size, 1))
    weights = (p * likelihoods(se) + (1 - p) * likelihoods(1 - sp)).prod(axis=1)
    weights *= (se + sp - 1).sum(axis=1) > 0
    by_test = [{f"t{j}": ab for j, ab in enumerate(each)} for each in (SENSITIVITY, SPECIFICITY)]
    priors = Priors(sensitivity=by_test[0], specificity=by_test[1])
    return problem_of(3, priors=priors), weighted(np.hstack([p, 1 - sp, se]), weights)


@pytest.mark.parametrize(
    ("moves", "thin"),
    [("draw_items draw_shares draw_labels", 4), ("move_jointly", 2), ("renew_class", 8)],
)
def test_each_move_keeps_the_posterior_under_priors_on_tests(moves, thin):
    problem, exact = with_priors()

    def check(length=5000, **faults):
        fitted = replace(problem, prior=problem.prior._replace(**faults))
        chain = warmed_up(fitted, np.random.default_rng(0))
        chain = chain._replace(schedule=dict.fromkeys([*moves.split(), "score_rows"], 1))
        draws = run_sweeps(fitted, chain, length, thin, Controls()).draws
        rates = positive_rates(draws).reshape(len(draws), -1)
        return discrepancy(np.column_stack([draws.shares[:, 1], rates]), exact)

    worst, coarseness = check(20_000)
    assert worst < 1 and coarseness < COARSEST
    assert check(positives=problem.prior.positives[:0])[0] > 1  # no truncation
    assert check(constants=1.5 * problem.prior.constants)[0] > 1  # one class's priors wrong


def test_a_common_loading_has_its_posterior():
    """The prior is written again from docs/model.md, with margins rounded as the fit's are."""
    rng, size, nodes = np.random.default_rng(0), 60_000, np.linspace(-4, 4, 13)
    margins = np.array([np.mean(column[column >= 0]) for column in RESULTS.T]).round(2)
    loading = stats.gennorm.rvs(4, scale=1.5 * 2**0.25, size=(size, 1, 1), random_state=rng)
    share = rng.random((size, 1))
    logits = special.logit(rng.random((size, 2, 4)))
    logits += special.ndtri(margins) * (np.hypot(1.7, loading) - 1.7)
    by_row = rates = 0.0
    for node, weight in zip(nodes, special.softmax(-(nodes**2) / 2), strict=True):
        at_node = special.expit(logits + loading * node)
        by_row, rates = by_row + weight * likelihoods(at_node), rates + weight * at_node
    weights = (share * by_row[:, 0] + (1 - share) * by_row[:, 1]).prod(axis=1)

    def summaries(loading, shares, rates):
        overall = np.einsum("dk,dkj->dj", shares, rates)
        gaps = np.abs(rates[:, 0] - rates[:, 1])
        return np.column_stack([np.abs(loading), shares.max(axis=1), overall, gaps])

    exact = weighted(summaries(loading.ravel(), np.hstack([share, 1 - share]), rates), weights)
    problem = problem_of(4, trait="common")

    def check(scale, length):
        sds = problem.prior.hyperparameters.copy()
        sds[problem.model.emissions.first_effect :] *= scale
        fitted = replace(problem, prior=problem.prior._replace(hyperparameters=sds))
        draws = run_sweeps(fitted, warmed_up(fitted, rng), length, 2, Controls()).draws
        assert draws.effects.shape[1] == 1
        return discrepancy(summaries(draws.effects, draws.shares, positive_rates(draws)), exact)

    worst, coarseness = check(1.0, 6000)
    assert worst < 1 and coarseness < 1.5 * COARSEST
    assert check(0.6, 1500)[0] > 1
