"""Censored items: their limits, an independent maximum, and what the outputs say of them."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from studies import quick_fit, reloaded

import bayeslcr
from bayeslcr.api.study import Study
from bayeslcr.data.codebook import Codebook
from bayeslcr.data.columns.piles import limits_of
from bayeslcr.data.columns.tally import Tally
from bayeslcr.data.inspection import inspect
from bayeslcr.data.item_types import Limits
from bayeslcr.posterior.privacy.view import screened
from bayeslcr.report.cautions import measured_cautions
from bayeslcr.report.columns import column_table
from bayeslcr.sampling.search.search import Search

MEANS = np.array([[1.0, 8.0, 5.0], [7.0, 3.0, -12.0]])  # The second class has q2 at its floor.


def scores(rows=400, whole=True):
    rng = np.random.default_rng(0)
    values = rng.normal(MEANS[(rng.random(rows) < 0.4).astype(int)], 2)
    return pd.DataFrame((values.round() if whole else values).clip(0, 10)).add_prefix("q")


@pytest.mark.parametrize(
    ("counts", "wanted"),
    [
        ([5, 1, 1, 1, 4], Limits(floor=0)),
        ([4, 1, 1, 1, 5], Limits(ceiling=4)),
        ([1, 200, 90, 50, 2], Limits(1, 3, 1)),
        ([11, 200, 900, 400, 30], Limits(0, 4, 1)),
        ([1, 1, 900, 1, 1], Limits()),
    ],
    ids=["five at a floor", "four at no floor", "strays", "too many for strays", "a lone spike"],
)
def test_limits_are_where_several_respondents_are_piled(counts, wanted):
    assert limits_of(Tally(np.arange(5.0), np.array(counts))) == wanted


@pytest.mark.parametrize("whole", [False, True])
def test_the_maximum_is_scipys(whole):
    data = scores(whole=whole)[["q0", "q1"]]
    y, low, high = data.to_numpy()[:, None], whole / 2, 10 - whole / 2

    def deviance(theta):
        normal = stats.norm(theta[:4].reshape(2, 2), np.exp(theta[4:8]).reshape(2, 2))
        logs = np.where(y == 0, normal.logcdf(low), normal.logpdf(y))
        logs = np.where(y == 10, normal.logsf(high), logs).sum(axis=2)
        return -special.logsumexp(logs + special.log_softmax([0, theta[8]]), axis=1).sum()

    best = optimize.minimize(deviance, [*MEANS[:, :2].ravel(), *[0.7] * 4, 0], tol=1e-3)
    study = Study.of(data, "q*", types="censored")
    assert {item.limits for item in study.dataset.codebook.items} == {Limits(0, 10, float(whole))}
    ours = Search(study.dataset, study.specification, None).answers[2]
    assert ours.log_likelihood == pytest.approx(-best.fun, abs=0.002) and ours.parameters == 9


@pytest.fixture(scope="module")
def fit():
    return bayeslcr.fit(scores(), "q*", types="censored", classes=2, progress=False)


def test_a_class_wholly_at_a_floor_converges_and_is_called_so(fit):
    assert fit.diagnostics.converged
    means = fit.means.loc[["q0", "q1"]]
    assert np.all(np.abs(means["mean"] - MEANS[:, :2].T.ravel()) < 4 * means["sd"])
    assert fit.means.loc[("q2", 2), "upper"] < 0
    shares = fit.posterior.at_limits
    for key, truth in {("q0", "floor", 1): 0.401, ("q1", "ceiling", 1): 0.227}.items():
        assert abs(shares.loc[key, "mean"] - truth) < 4 * shares.loc[key, "sd"] < 0.15
    (caution,) = measured_cautions(fit.posterior)
    assert "before censoring" in caution and "(Class 2 at the floor of q2)" in caution
    assert "a floor at 0 and a ceiling at 10" in column_table(fit.posterior).rows[1][2]


def test_a_saved_fit_keeps_its_limits_and_takes_a_value_beyond_as_at_them(fit, tmp_path):
    again, data = reloaded(fit, tmp_path / "fit.nc", rows=False), scores()
    pd.testing.assert_frame_equal(again.posterior.at_limits, fit.posterior.at_limits)
    beyond = data.replace({0.0: -1.0, 10.0: 12.0})
    found = again.predict(beyond, real=[-1])
    np.testing.assert_allclose(found, fit.membership, atol=1e-6)


@pytest.mark.parametrize(
    "damage", [{"floor": 11}, {"floor": float("nan")}, {"step": -1}, {"type": "normal"}]
)
def test_damaged_limits_are_refused(fit, damage):
    content = fit.posterior.codebook.to_json()
    assert Codebook.from_json(content).items == fit.posterior.codebook.items
    content["items"][1] |= damage
    with pytest.raises(bayeslcr.InputError, match="its limits"):
        Codebook.from_json(content)


def test_shares_at_a_limit_are_averaged_over_direct_effects():
    item = bayeslcr.Scenario.measured("censored", [-1], [1], floor=0)
    data = bayeslcr.simulate(bayeslcr.Scenario([item] * 2, [(0, 0)], direct={"y1": 5}), 600)
    options = {"types": "censored", "direct": "x1", "classes": 1, "real": ["(extreme)"]}
    shares = quick_fit(data, "y*", **options).posterior.at_limits["mean"]
    np.testing.assert_allclose(shares, (data[["y1", "y2"]] == 0).mean(), atol=0.025)


def test_normal_items_with_a_floor_are_offered_the_type(tmp_path):
    data = scores()
    found = quick_fit(data, "q*", types="normal", covariance="diagonal", classes=2)
    (caution,) = measured_cautions(screened(found.posterior))
    assert "--types normal" in caution and "--types q2=censored" in caution
    scores(whole=False).add_suffix("_score").to_csv(tmp_path / "scores.csv", index=False)
    assert "    --types censored\n" in inspect(tmp_path / "scores.csv")
