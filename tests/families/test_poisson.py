"""Poisson items: an independent maximum, and counts of any size."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from studies import quick_fit, reloaded

import bayeslcr
from bayeslcr.api.study import Study
from bayeslcr.sampling.search.search import Search

RATES = np.array([[0.3, 2, 1], [3, 0.5, 1], [6, 6, 8]])


def counts(rates, rows=500):
    rng = np.random.default_rng(0)
    classes = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    return pd.DataFrame(rng.poisson(rates[classes])).add_prefix("q"), classes


def test_the_maximum_is_that_of_plain_em_from_the_truth():
    data, classes = counts(RATES)
    values, members = data.to_numpy(), np.eye(3)[classes]
    for _ in range(500):
        rates = members.T @ values / members.sum(axis=0)[:, None]
        joint = stats.poisson.logpmf(values[:, None], rates).sum(axis=2) + np.log(members.mean(0))
        members = special.softmax(joint, axis=1)
    study = Study.of(data, "q*", types="poisson")
    ours = Search(study.dataset, study.specification, None).answers[3]
    assert ours.log_likelihood == pytest.approx(special.logsumexp(joint, axis=1).sum(), abs=0.002)
    assert ours.parameters == 3 * 3 + 2


@pytest.mark.parametrize("rates", [RATES, 3000 * RATES, 1e6 + 2000 * RATES])
def test_the_default_finds_the_classes_in_counts_of_any_size(rates, tmp_path):
    data, classes = counts(rates)
    fit = quick_fit(data, "q*", types="poisson", real=[0])
    assert len(fit.classes) == 3 and bayeslcr.adjusted_rand_index(fit.assigned, classes) > 0.7
    means = fit.means.reorder_levels(["class", "item"]).sort_index()
    assert np.all(np.abs(means["mean"] - rates.ravel()) < 4.5 * means["sd"])
    again = reloaded(fit, tmp_path / "fit.nc", rows=False)
    np.testing.assert_allclose(again.predict(data), fit.membership, atol=1e-6)
