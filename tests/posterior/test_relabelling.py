from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayeslcr
from bayeslcr.posterior import relabelling
from bayeslcr.posterior.estimates import hdi
from bayeslcr.sampling.draws import FIELDS_BY_CLASS


@pytest.fixture(scope="module", params=[400, 3000], ids=["all rows", "a sample of rows"])
def fit(request):
    return bayeslcr.fit(bayeslcr.simulate(2, request.param), "y*", "x1,x2", classes=3, chains=2)


@pytest.mark.parametrize("part", [relabelling._PART, 20_000], ids=["kept", "in parts"])
@settings(max_examples=4)
@given(seed=st.integers(0, 10**6))
def test_shuffled_labels_are_put_back(fit, part, seed):
    draws = fit.posterior.run.draws[:, :150]
    orders = np.random.default_rng(seed).permuted(
        np.broadcast_to(np.arange(3), draws.shares.shape), axis=2
    )
    chains, steps = np.indices(draws.total.shape)[..., None]
    names = [name for name in FIELDS_BY_CLASS if getattr(draws, name).shape[2]]
    shuffled = replace(
        draws, **{name: getattr(draws, name)[chains, steps, orders] for name in names}
    )
    with patch.object(relabelling, "_PART", part):
        restored = relabelling.relabel(fit.posterior.dataset, shuffled, draws.total, [3])
    for name in FIELDS_BY_CLASS:
        np.testing.assert_array_equal(getattr(restored, name), getattr(draws, name))


def test_the_interval_is_the_shortest():
    draws = np.random.default_rng(0).exponential(size=(100_000, 1))
    np.testing.assert_allclose(hdi(draws)[:, 0], [0, -np.log(0.05)], atol=0.06)
