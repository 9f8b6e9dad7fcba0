"""The compiled likelihood of trajectories, against the reference and against its differences."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from bayeslcr.api.study import Study
from bayeslcr.model.curves.parameters import CurveParameters
from bayeslcr.model.reference import Predictors, evaluate_likelihood
from bayeslcr.sampling.layout import observations_of
from bayeslcr.sampling.search.search import objective_of
from bayeslcr.sampling.search.starts import at_random
from bayeslcr.sampling.threads import Controls

TYPES = {"a": "normal", "b": "normal", "rating": "ordinal", "count": "poisson"}
TYPES |= {"wide": "negative_binomial", "score": "censored"}
EVERY = "a,b,yes,rating,kind,count,wide,score"
MODELS = [
    ("a", {"random": "none", "degree": 1}),
    ("a,b", {"random": "slope", "covariance": "diagonal"}),
    ("a,rating", {"random": "intercept", "degree": 3}),
    ("yes,kind", {"random": "intercept"}),
    (EVERY, {"random": "none"}),
    (EVERY, {"random": "slope", "covariance": "diagonal", "known": "given"}),
]


def cohort(people=21):
    """Up to eleven visits, which is more than one log's worth, and a last block that is partial."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"id": np.arange(people).repeat(11), "t": rng.uniform(0, 9, people * 11)})
    data = data[rng.random(len(data)) < rng.uniform(0.2, 1.2, people).repeat(11)]
    size = len(data)
    items = {
        "a": rng.normal(5, 2, size),
        "b": rng.normal(size=size),
        "yes": rng.integers(2, size=size),
        "rating": rng.integers(1, 5, size),
        "kind": rng.choice(list("xyz"), size),
        "count": rng.integers(7, size=size),
        "wide": rng.integers(7, size=size),
        "score": rng.normal(1, 2, size).clip(0, 3),
    }
    gaps = {
        name: pd.Series(it, data.index).mask(rng.random(size) < 0.15) for name, it in items.items()
    }
    return data.assign(**gaps, given=(data["id"] % 4).map({0: "one", 1: "two"}))


def at_some_state(items, options, classes=3):
    types = {name: kind for name, kind in TYPES.items() if name in items.split(",")}
    study = Study.of(cohort(), items, types=types, id="id", time="t", classes=classes, **options)
    objective, rng = objective_of(study.dataset, study.specification), np.random.default_rng(1)
    state = at_random(rng, objective.rows, classes, 1)[0].state(objective.rows)
    state.parameters[:, :classes] += rng.normal(0, 0.2, (len(state.parameters), classes))
    return objective, state


@pytest.mark.parametrize(("items", "options"), MODELS)
def test_the_likelihood_is_the_references_and_the_gradient_is_its_own(items, options):
    objective, state = at_some_state(items, options)
    model, rows = objective.model, objective.rows
    with objective.evaluator(3, Controls()) as evaluator:
        gradient, by_person = evaluator.evaluate(state)[1], evaluator.likelihoods(state)
        responsibilities = evaluator.responsibilities(state)
        for position in evaluator._free_positions(state):
            ends = [deepcopy(state), deepcopy(state)]
            ends[0].parameters.ravel()[position] += 1e-5
            ends[1].parameters.ravel()[position] -= 1e-5
            difference = (evaluator.evaluate(ends[0])[0] - evaluator.evaluate(ends[1])[0]) / 2e-5
            assert gradient.ravel()[position] == pytest.approx(difference, abs=1e-4)

    seen = observations_of(model, rows)
    parameters = np.vstack([state.natural_parameters, state.parameters[-1:]])[:, :3]
    wanted = evaluate_likelihood(
        model, seen, Predictors.complete(seen.design), rows.weights, parameters
    )
    log_jacobian = sum(
        np.log(scale) * np.sum(~np.isnan(values) & ~family.is_censored(values), axis=1)
        for (family, _, (_, scale)), values in zip(
            model.emissions.measures, np.moveaxis(seen.values, -1, 0), strict=True
        )
    )
    # The kernels' times are rounded to six decimals.
    assert by_person + rows.constants == pytest.approx(wanted.by_unit - log_jacobian, abs=2e-4)
    assert responsibilities == pytest.approx(wanted.responsibilities, abs=1e-4)


def test_the_nodes_give_the_integral_over_a_normal_intercept():
    objective, state = at_some_state("count", {"random": "intercept", "degree": 1}, classes=1)
    with objective.evaluator(1, Controls()) as evaluator:
        found = evaluator.likelihoods(state) + objective.rows.constants
    _, level, slope, sd = state.natural_parameters[:, 0]
    seen = observations_of(objective.model, objective.rows)
    z = objective.model.emissions.growth.standardised(seen.times)

    def density(e):
        logs = stats.poisson.logpmf(seen.values[..., 0], np.exp(level + slope * z + sd * e))
        return np.exp(np.nansum(logs, axis=1) - found) * stats.norm.pdf(e)

    # The nodes stop at 4.5 sds, beyond which the normal density has 7e-6 of its mass.
    assert integrate.quad_vec(density, -4.65, 4.65)[0] == pytest.approx(1, abs=2e-3)


def test_autoregressive_residuals_have_their_normal_density():
    study = Study.of(
        cohort(), "a", types="normal", id="id", time="t", classes=1, random="intercept", degree=1
    )
    dataset = study.dataset.with_growth(residual_range=0.2)
    objective = objective_of(dataset, study.specification)
    state = at_random(np.random.default_rng(1), objective.rows, 1, 1)[0].state(objective.rows)
    with objective.evaluator(1, Controls()) as evaluator:
        found = (evaluator.likelihoods(state) + objective.rows.constants)[objective.positions]
    emissions = objective.model.emissions
    fitted = CurveParameters(emissions.design, emissions.curves(state.natural_parameters.T[:1]))
    (level, slope), residual_sd = fitted.coefficients(0).ravel(), fitted.values[0, 2]
    for times, values, value in zip(dataset.times, dataset.values[..., 0], found, strict=True):
        t, y = times[~np.isnan(values)], values[~np.isnan(values)]
        if np.diff(t).min(initial=1) > 0.011:  # Nearer visits have their correlation capped.
            covariance = (
                residual_sd**2 * np.exp(-abs(t - t[:, None]) / 0.2) + fitted.root.item() ** 2
            )
            mean = level + slope * dataset.codebook.growth.standardised(t)
            assert value == pytest.approx(
                stats.multivariate_normal.logpdf(y, mean, covariance), abs=1e-3
            )
