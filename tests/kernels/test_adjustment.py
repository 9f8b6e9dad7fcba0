"""Adjusted coefficients follow their posterior given the answer probabilities and every term.

The oracle is importance sampling from the prior, which shares no code with the kernels.
"""

import numpy as np
import pytest
from exactness import BOUND, TINY, Case
from oracle import SCALES, default_design
from scipy.optimize import approx_fprime, minimize
from scipy.special import softmax

import bayeslcr
from bayeslcr import Priors
from bayeslcr.sampling import adjusting
from bayeslcr.sampling.adjusting import adjust_chain
from bayeslcr.sampling.budget import adjustment_plan
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.threads import Controls

DRAWS, PRIOR_DRAWS = 4000, 400_000


def membership_from_the_prior(rng, classes, sd):
    """(draw, row, class) probabilities from the predictors alone."""
    design, terms = default_design(TINY["x"], TINY["site"])
    scales = rng.choice([sd] if sd else SCALES, (PRIOR_DRAWS, 2))[:, terms, None]
    slopes = scales / np.sqrt(2) * rng.standard_normal((PRIOR_DRAWS, len(terms), classes))
    weights = rng.gamma(2, size=(PRIOR_DRAWS, 1, classes))
    return softmax(np.log(weights) + design @ slopes, axis=2)


def statistics(membership):
    first = membership[:, :, 0]
    return np.column_stack([first, (first[:, 0] - first[:, -1]) ** 2, first.std(axis=1)])


@pytest.mark.parametrize("sd", [None, 2.5])
def test_coefficients_given_the_answer_probabilities(sd):
    case = Case(2, "predictors", ["x", "site"], Priors(coefficient_sd=sd))
    draws = case.sample(sweeps=400)[0].draws
    start = draws[np.full(DRAWS, np.flatnonzero(~draws.terms.any(axis=1))[-1])]
    steps = adjustment_plan(case.problem, 2)[1]
    found = adjust_chain(case.problem, start, np.full(DRAWS, 2), steps, 0, Controls())
    matrix = case.dataset.codebook.design.matrix(case.dataset.predictors)
    ours = statistics(softmax(matrix @ found.mT, axis=2))

    ends = np.cumsum([len(item.answers) for item in case.dataset.codebook.items])
    likelihood = np.ones((len(TINY), 2))
    for answers, probabilities in zip(
        case.dataset.answers.T, np.split(start.profiles[0].T, ends[:-1]), strict=True
    ):
        likelihood *= np.where(answers[:, None] < 0, 1, probabilities[answers])
    membership = membership_from_the_prior(np.random.default_rng(0), 2, sd)
    weights = (membership * likelihood).sum(axis=2).prod(axis=1)
    wanted = np.average(statistics(membership), axis=0, weights=weights)

    effective = weights.sum() ** 2 / (weights @ weights)
    errors = ours.std(axis=0) * np.sqrt(1 / DRAWS + 1 / effective)
    worst = np.max(np.abs(ours.mean(axis=0) - wanted) / (BOUND * errors))
    assert worst < 1, f"an estimate is off by {worst:.1f} times its bound"


@pytest.fixture(scope="module")
def large():
    """A draw that lacks a term, and Laplace's approximation given its answer probabilities.

    With 24,000 rows and three coefficients, that is exact to well within the Monte Carlo error.
    """
    items = [np.array([[0.8, 0.2], [0.3, 0.7]])] * 6
    data = bayeslcr.simulate(bayeslcr.Scenario(items, [[0, 0, 0], [-0.5, 0.7, 0]]), 24_000)
    short = {"chains": 1, "draws": 20, "warmup": 50, "progress": False}
    with pytest.warns(bayeslcr.ConvergenceWarning):
        fit = bayeslcr.fit(data, "y*", "x*", classes=2, **short).posterior
    draws = fit.run.draws[0]
    start = draws[np.full(1000, np.flatnonzero(~draws.terms[:, 1])[-1])]
    probabilities = start.profiles[0].astype(float).T.reshape(6, 2, 2)
    likelihood = probabilities[np.arange(6), fit.dataset.answers].prod(axis=1)
    matrix = fit.codebook.design.matrix(fit.dataset.predictors)

    def loss(beta):
        second = 1 / (1 + np.exp(-matrix @ beta))
        return -np.log((1 - second) * likelihood[:, 0] + second * likelihood[:, 1]).sum()

    mode = minimize(loss, np.zeros(3)).x
    hessian = approx_fprime(mode, lambda beta: approx_fprime(beta, loss, 1e-4), 1e-4)
    sds = np.sqrt(np.diag(np.linalg.inv(hessian)))
    return build_problem(fit.dataset, fit.specification), start, mode, sds


@pytest.mark.parametrize(
    ("moves", "factor", "is_right"),
    [
        (["start_coefficients", "move_coefficients"], 1.0, True),
        (["start_coefficients"], 1.0, True),
        (["start_coefficients"], 2.0, False),  # the control
    ],
)
def test_coefficients_in_large_data(large, monkeypatch, moves, factor, is_right):
    problem, start, mode, sds = large
    information, usual = adjusting.information_at, adjusting.adjustment_schedule
    asked = []

    def schedule(problem, is_normal=False):
        asked.append(is_normal)
        return dict.fromkeys(moves, 1) if is_normal else usual(problem)

    monkeypatch.setattr(adjusting, "adjustment_schedule", schedule)
    monkeypatch.setattr(adjusting, "information_at", lambda *given: factor * information(*given))
    found = adjust_chain(problem, start, np.full(len(start), 2), 1, 0, Controls())
    z = (found[:, 1] - found[:, 0] - mode) / sds
    errors = np.r_[z.mean(axis=0), (z.std(axis=0) - 1) * np.sqrt(2)] * np.sqrt(len(z))
    assert asked[-1] and (np.abs(errors).max() < BOUND) == is_right, errors
