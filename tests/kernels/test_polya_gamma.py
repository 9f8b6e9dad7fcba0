import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polyagamma import random_polyagamma
from scipy import stats

from bayeslcr.kernels.numerics.polya_gamma import _series_accepts, draw_polya_gamma


@numba.njit
def sample(rng, z, size):
    draws = np.empty(size)
    for index in range(size):
        draws[index] = draw_polya_gamma(rng, z)
    return draws


@numba.njit
def accepts(x, uniform):
    return _series_accepts(x, uniform)


def assert_mean(values, expected):
    assert abs(values.mean() - expected) < 4.5 * values.std() / np.sqrt(values.size)


# The method changes at |z| = 3.125 and at 40.
@pytest.mark.parametrize("z", [0.0, 1e-3, -1.0, 3.1, 3.2, -7.0, 39.0, 41.0, 500.0])
def test_moments_and_laplace_transform(z):
    draws = sample(np.random.default_rng(1), z, 300_000)
    mean = np.tanh(z / 2) / (2 * z) if z else 1 / 4
    variance = (np.sinh(z) - z) / (4 * z**3 * np.cosh(z / 2) ** 2) if z else 1 / 24
    assert_mean(draws, mean)
    assert_mean((draws - mean) ** 2, variance)
    t = 3 / mean
    assert_mean(np.exp(-t * draws), np.cosh(z / 2) / np.cosh(np.sqrt(z * z / 4 + t / 2)))


@pytest.mark.parametrize("z", [0.0, 1.5, -3.0, 4.0, 12.0, 60.0])
def test_agrees_with_the_polyagamma_package(z):
    rng = np.random.default_rng(2)
    theirs = random_polyagamma(1, z, size=100_000, method="devroye", random_state=rng)
    assert stats.ks_2samp(sample(rng, z, 100_000), theirs).pvalue > 1e-4


@pytest.mark.parametrize("x", [0.4, 0.63, 0.65, 1.0])
def test_acceptance_is_the_density_over_the_envelope(x):
    """Under 0.1% of proposals are rejected, so samples alone would not show a wrong series."""
    half = np.arange(50) + 0.5
    above = (-1) ** np.arange(50) * np.pi * half * np.exp(-((half * np.pi) ** 2) * x / 2)
    below = (-1) ** np.arange(50) * np.pi * half * np.exp(-2 * half**2 / x)
    below *= (2 / np.pi / x) ** 1.5
    ratio = above.sum() / below[0] if x <= 0.64 else below.sum() / above[0]
    assert accepts(x, ratio - 1e-12)
    assert not accepts(x, ratio + 1e-12)


@pytest.mark.parametrize("z", [1e4, -1e9, 1e18])
def test_huge_tilts_keep_their_mean_and_spread(z):
    scaled = (sample(np.random.default_rng(3), z, 50_000) * 2 * abs(z) - 1) * np.sqrt(abs(z) / 2)
    assert_mean(scaled, 0)
    assert_mean(scaled**2, 1)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_finite_tilt_gives_positive_draws(z):
    draws = sample(np.random.default_rng(4), z, 20)
    assert np.all((draws > 0) & np.isfinite(draws))


def test_values_that_are_not_finite_do_not_hang():
    assert np.isnan(sample(np.random.default_rng(5), np.nan, 1)[0])
    assert sample(np.random.default_rng(5), np.inf, 1)[0] == 0
