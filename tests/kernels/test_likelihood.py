"""The pass over the rows, against the likelihood in plain NumPy."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_cases import SEEDS, RandomCase, random_dependence, random_design, random_items
from scipy import stats

import bayeslcr
from bayeslcr.api.study import Study
from bayeslcr.data.codebook import Item
from bayeslcr.kernels.numerics import lanes
from bayeslcr.kernels.numerics.variates import binomial
from bayeslcr.model.reference import Predictors
from bayeslcr.sampling.incomplete_layout import lay_out_incomplete


@given(
    seed=SEEDS,
    count=st.integers(1, 90),
    coded=st.sampled_from([1, 2, 7, 400]),
    measured=st.sampled_from([0, 0, 1, 3]),
    classes=st.integers(1, 9),
    columns=st.integers(1, 4),
    spread=st.sampled_from([1.0, 30.0]),
)
def test_independent_items(seed, count, coded, measured, classes, columns, spread):
    rng = np.random.default_rng(seed)
    predictors = Predictors.complete(random_design(rng, count, columns))
    case = RandomCase(rng, random_items(rng, coded, measured), predictors, classes, spread)
    case.check_value_and_responsibilities()
    case.check_statistics()
    case.check_gradient()
    case.check_frozen()


@settings(max_examples=15)
@given(
    seed=SEEDS,
    count=st.integers(1, 40),
    normal=st.sampled_from([2, 3, 6]),
    classes=st.sampled_from([1, 2, 5]),
    columns=st.integers(1, 2),
)
def test_correlated_items(seed, count, normal, classes, columns):
    rng = np.random.default_rng(seed)
    items = [*random_items(rng, 2, 1), *[Item("", "", (), type="normal")] * normal]
    items = tuple(items[at] for at in rng.permutation(len(items)))
    predictors = Predictors.complete(random_design(rng, count, columns))
    case = RandomCase(rng, items, predictors, classes, covariance="full")
    case.check_value_and_responsibilities()
    case.check_gradient()
    case.check_frozen()


@given(
    seed=SEEDS,
    count=st.integers(1, 70),
    classes=st.sampled_from([1, 2, 5]),
    columns=st.integers(1, 3),
    trait=st.booleans(),
    pairs=st.sampled_from([[], [(0, 1)], [(0, 1), (1, 3), (2, 4)]]),
    direct=st.booleans(),
    outliers=st.booleans(),
)
def test_local_dependence(seed, count, classes, columns, **kinds):
    rng = np.random.default_rng(seed)
    items = random_items(rng, 5, 0 if kinds["outliers"] else 2)
    predictors = Predictors.complete(random_design(rng, count, columns))
    case = RandomCase(rng, items, predictors, classes, 1.0, random_dependence(rng, items, **kinds))
    case.check_value_and_responsibilities()
    case.check_gradient()
    case.check_frozen()


@pytest.fixture(scope="module")
def completions():
    """For a number and a category, which some rows lack singly and some together."""
    rng, data = np.random.default_rng(0), bayeslcr.simulate(1, 75)
    data["x1"] = data["x1"].mask(rng.random(75) < 0.2)
    data["area"] = np.where(rng.random(75) < 0.2, None, rng.choice(list("abc"), 75))
    return Study.of(data, "y*", "x1,area", classes=2).dataset.completions


@settings(max_examples=15)
@given(seed=SEEDS, classes=st.integers(1, 5), columns=st.integers(1, 4), outliers=st.booleans())
def test_missing_predictors(completions, seed, classes, columns, outliers):
    rng = np.random.default_rng(seed)
    items, design = random_items(rng, 4, 0), random_design(rng, len(completions.rows), columns)
    predictors = Predictors(design, completions.rows, completions.probabilities)
    missing = lay_out_incomplete(completions, design, np.arange(len(completions.numbers)))
    dependence = random_dependence(rng, items, False, [], False, outliers)
    case = RandomCase(rng, items, predictors, classes, 1.0, dependence, missing)
    assert len(missing.base)
    case.check_value_and_responsibilities()
    case.check_gradient()
    case.check_frozen()
    if not outliers:
        case.check_statistics()


def test_the_checks_fail_for_a_wrong_weight():
    rng = np.random.default_rng(0)
    case = RandomCase(
        rng, random_items(rng, 5, 1), Predictors.complete(random_design(rng, 50, 2)), 3
    )
    case.weights = case.weights * np.append(1.01, np.ones(49))
    for check in (
        case.check_value_and_responsibilities,
        case.check_statistics,
        case.check_gradient,
    ):
        with pytest.raises(AssertionError):
            check()


def test_vector_exp_and_log():
    @numba.njit
    def both(values, exps, logs):
        for offset in range(0, len(values), lanes.BLOCK_SIZE):
            lanes.store(exps, offset, lanes.exp(lanes.load_block(values, offset)))
            lanes.store(logs, offset, lanes.log(lanes.load_block(exps, offset)))

    values = np.append(np.linspace(-400, 700, 16_000 - 1), np.nan)
    exps, logs = np.zeros((2, len(values)))
    both(values, exps, logs)
    np.testing.assert_allclose(exps, np.exp(np.maximum(values, lanes.EXP_FLOOR)), rtol=1e-13)
    np.testing.assert_allclose(logs, np.log(exps), rtol=1e-15, atol=1e-15)


@numba.njit
def binomials(rng, trials, probability):
    return [binomial(rng, trials, probability) for _ in range(20_000)]


@pytest.mark.parametrize(
    ("trials", "probability"), [(13, 0.5), (25, 0.1), (60, 0.93), (10**6, 0.3)]
)
def test_binomial_draws(trials, probability):
    draws, law = (
        np.array(binomials(np.random.default_rng(0), trials, probability)),
        stats.binom(trials, probability),
    )
    points = law.ppf(np.linspace(0.02, 0.98, 25))
    gaps = np.mean(draws[:, None] <= points, axis=0) - law.cdf(points)
    assert np.abs(gaps).max() < 4.5 * 0.5 / np.sqrt(len(draws))


@pytest.mark.parametrize("offset", [-1, 5])
def test_vectors_can_be_checked_against_their_bounds(offset):
    @numba.njit(boundscheck=True)
    def summed(values, offset):
        return lanes.total(lanes.load(values, offset))

    assert summed(np.ones(8), 4) == 4
    with pytest.raises(IndexError):
        summed(np.ones(8), offset)
