import numpy as np
import pytest
from arviz_stats.base import array_stats
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.signal import lfilter

from bayeslcr.posterior.convergence.rhat_ess import mean_error, rhat_and_ess

pytestmark = pytest.mark.filterwarnings("error")


def varied_chains(chains, draws):
    """Slow, fast, antithetic, shifted, rescaled, heavy-tailed and tied quantities."""
    rng = np.random.default_rng(1)
    memories = (-0.7, 0.0, 0.5, 0.9, 0.995)
    plain = np.array([lfilter([1], [1, -m], rng.normal(size=(chains, draws))) for m in memories])
    step = np.arange(chains)[:, None]
    kinds = [plain, plain + step, plain * (1 + step), plain**3, plain.round(), plain > 0.3]
    return np.concatenate(kinds).astype(np.float32)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("chains", "draws"), [(4, 1000), (2, 301), (3, 50), (1, 400)])
def test_agrees_with_arviz(chains, draws, dtype):
    x = varied_chains(chains, draws).astype(dtype)
    x = x[np.ptp(x, axis=2).min(axis=1) > 0]
    rhat, ess = rhat_and_ess(x)
    wide = x.astype(float)
    if chains > 1:
        np.testing.assert_allclose(rhat, array_stats.rhat(wide), rtol=1e-5)
    np.testing.assert_allclose(ess, array_stats.ess(wide, method="bulk"), rtol=1e-4)
    # ArviZ takes the sd before it drops the middle draw of an odd chain.
    tolerance = 0.02 if draws % 2 else 1e-6
    np.testing.assert_allclose(mean_error(x), array_stats.mcse(wide), rtol=tolerance)


@pytest.mark.parametrize("value", [0, 1, 0.1, np.float32(1e9 / 7), True])
def test_a_constant_has_converged(value):
    x = np.full((2, 3, 70), value)
    rhat, ess = rhat_and_ess(x)
    assert rhat.tolist() == [1, 1]
    assert ess.tolist() == [210, 210]
    assert mean_error(x).tolist() == [0, 0]


@pytest.mark.parametrize("draws", [4, 9, 10, 1000])
@pytest.mark.parametrize("values", [(0, 1, 1, 1), (0, 0, 1, 1), (0.1, 0.2, 0.3, 0.7)])
def test_chains_stuck_apart_have_not(values, draws):
    x = np.repeat(np.array(values)[None, :, None], draws, axis=2)
    rhat, ess = rhat_and_ess(x)
    assert rhat[0] == np.inf
    assert ess[0] < 12
    assert mean_error(x)[0] > np.std(values) / 3.5


def test_one_chain_is_judged_by_its_halves():
    noise = np.random.default_rng(2).normal(size=2000)
    rhat, _ = rhat_and_ess(np.array([[noise], [noise + np.linspace(0, 3, 2000)]]))
    assert rhat[0] < 1.01
    assert rhat[1] > 1.2


@pytest.mark.parametrize("shape", [(2, 4, 3), (2, 4, 0), (0, 4, 100)])
def test_too_few_draws_give_nan(shape):
    for result in (*rhat_and_ess(np.ones(shape)), mean_error(np.ones(shape))):
        np.testing.assert_array_equal(result, np.full(shape[0], np.nan), strict=True)


def test_a_value_that_is_not_finite_spoils_only_its_quantity():
    x = varied_chains(2, 100)[:3]
    x[0, 0, 5], x[2, 1, 7] = np.nan, np.inf
    for result in (*rhat_and_ess(x), mean_error(x)):
        assert np.isnan(result).tolist() == [True, False, True]


@given(arrays(np.int8, array_shapes(min_dims=3, max_dims=3, min_side=4, max_side=12)), st.data())
def test_quantities_do_not_affect_each_other(x, data):
    row = data.draw(st.integers(0, len(x) - 1))
    together = np.array([*rhat_and_ess(x), mean_error(x)])
    alone = np.array([*rhat_and_ess(x[[row]]), mean_error(x[[row]])])
    assert not np.isnan(together).any()
    np.testing.assert_allclose(together[:, [row]], alone, rtol=1e-4)
