"""Item selection with the class indicators summed out, against importance sampling of the prior."""

from dataclasses import replace

import dependence_calibration
import item_priors
import numpy as np
import pandas as pd
import pytest
from exactness import BOUND, weighted
from family_calibration import small_study, warmed_up
from scipy import special

from bayeslcr import Priors
from bayeslcr.model.observations import Observations
from bayeslcr.posterior.convergence.rhat_ess import mean_error
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.layout import lay_out
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.threads import Controls

POWERS = np.array([0.3, 0.6, 0.2, 0.3, 1.2, 0.3, 0.4])


def discrepancy(problem, flags, log_weights, error_in_odds=0.0, sweeps=8000):
    """The largest error in an item's inclusion, in units of its bound."""
    weights = special.softmax(log_weights)
    wanted = weights @ flags
    error = np.sqrt(weights**2 @ (flags - wanted) ** 2)
    problem = replace(problem, prior=problem.prior._replace(item_odds=error_in_odds))
    chain = warmed_up(problem, np.random.default_rng(0))
    chain.schedule["jump_items"] = 1
    included = run_sweeps(problem, chain, sweeps, 1, Controls()).draws.items[:, : flags.shape[1]]
    errors = np.hypot(mean_error(included.T[:, None].astype(float)), error)
    assert errors.max() < 0.02, "too coarse to test"
    return np.max(np.abs(included.mean(axis=0) - wanted) / (BOUND * errors))


@pytest.mark.parametrize("kind", item_priors.PRIORS)
def test_each_family_under_any_weights(kind):
    rng, draws, pilot = np.random.default_rng(0), 150_000, np.array(item_priors.PILOTS[kind])
    frame = pd.DataFrame({"q1": pilot[:7], "q2": pilot[[0, 2, 1, 7, 6, 5, 4]]})
    flags, family = rng.random((draws, 2)) < 0.5, item_priors.PRIORS[kind]
    joint = np.log(rng.dirichlet([1, 1], draws))[..., None]
    for column, is_in in zip(frame.to_numpy().T, flags.T, strict=True):
        inside, outside = (
            family(rng, column, draws, 2),
            item_priors.excluded(family, rng, column, draws, 2),
        )
        joint = joint + np.where(
            is_in[:, None, None], inside.log_density(column), outside.log_density(column)
        )
    log_weights = special.logsumexp(joint, axis=1) @ POWERS

    options = {"classes": 2, "warmup": 100, "priors": Priors(answer_concentration=1)}
    study = small_study(frame, types=kind, **options)
    problem = build_problem(weighted(study.dataset, POWERS), study.specification)
    assert discrepancy(problem, flags, log_weights, sweeps=20_000) < 1
    assert discrepancy(problem, flags, log_weights, 0.7) > 1


@pytest.mark.parametrize("name", ["trait", "pairs", "direct", "outliers"])
def test_with_local_dependence(name):
    study, rng = dependence_calibration, np.random.default_rng(0)
    answers = np.int8([[0, 0, -1, -1], [0, -1, -1, 1], [2, 1, 1, -1]])
    groups = np.int8([0, 1, 1]) * (name == "direct")
    flags, log_weights = [], []
    for _ in range(10_000):
        *parameters, found = study.draw_prior(rng, study.MODELS[name])
        flags.append([found["first item included"], found["second item included"]])
        log_weights.append(
            study.log_likelihood(study.state_probabilities(*parameters), answers, groups)
        )

    _, problem = study.pilot(name)
    ones = np.ones(len(answers))
    rows = lay_out(
        problem.model, Observations(answers, np.zeros((3, 0)), ones[:, None], groups), ones, ones
    )
    problem = replace(problem, rows=rows)
    assert discrepancy(problem, np.array(flags), log_weights) < 1
    assert discrepancy(problem, np.array(flags), log_weights, 0.7) > 1
