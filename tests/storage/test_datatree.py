import numpy as np
import pytest
import xarray
from studies import quick_fit, reloaded

import bayeslcr
from bayeslcr.posterior.comparison.leave_one_out import leave_one_out
from bayeslcr.storage import datatree

pytestmark = pytest.mark.filterwarnings(
    "ignore::FutureWarning", "ignore::RuntimeWarning", "ignore::UserWarning"
)


@pytest.fixture(scope="module")
def fit():
    """Its number of classes is in doubt, and its rows have counts."""
    data = bayeslcr.simulate(1, 120, missing=0.05).assign(n=np.arange(120) % 40 // 39 + 1)
    fit = quick_fit(data, "y*", "x1", counts="n", min_gain=0, draws=400)
    assert not fit.posterior.at_count.all()
    return fit


def test_no_draw_is_blank_and_the_tables_agree(fit):
    tree = fit.to_arviz()
    assert all(np.isfinite(own).all() for own in tree.posterior.data_vars.values())
    shares = tree.posterior["share"].mean(["chain", "draw"])
    # The tree gives each chain as many draws, where the tables pool all that there are.
    by_chain = [
        own[at_count, : len(fit.classes)].mean(axis=0)
        for own, at_count in zip(
            fit.posterior.run.draws.shares, fit.posterior.at_count, strict=True
        )
    ]
    np.testing.assert_allclose(shares, np.mean(by_chain, axis=0), atol=0.01)
    assert len(np.unique(tree.posterior["class_count"])) > 1
    whole = tree["all_draws"].mean(["chain", "draw"])
    np.testing.assert_allclose(whole["item_included"], fit.item_inclusion)
    assert float(whole["class_count"]) == pytest.approx(fit.class_count @ fit.class_count.index)


def test_adjusted_coefficients_have_a_group_without_a_spike_at_zero():
    data = bayeslcr.simulate(1, 200).assign(idle=np.random.default_rng(0).normal(size=200))
    fit = quick_fit(data, "y*", "x1 + idle", classes=2).relabel(reference=2)
    tree, place = fit.to_arviz(), {"class": 1, "term": "idle"}
    assert (tree.posterior["coefficient"].sel(place) == 0).mean() > 0.2
    adjusted = tree["adjusted"]["coefficient"]
    assert (adjusted.sel(place) != 0).all()
    means = adjusted.sel({"class": 1}).mean(["chain", "draw"])
    np.testing.assert_allclose(means, fit.coefficients["mean"])


def test_adjusted_coefficients_are_at_the_tables_number_of_classes(fit):
    adjusted = fit.to_arviz()["adjusted"]["coefficient"]
    assert np.isfinite(adjusted).all() and adjusted.sizes["class"] == len(fit.classes)
    means = adjusted.mean(["chain", "draw"]).values[1:].ravel()
    assert np.all(np.abs(means - fit.coefficients["mean"]) < 0.25 * fit.coefficients["sd"])


def test_the_log_likelihood_is_that_of_each_respondent(fit):
    tree, dataset = fit.to_arviz(), fit.posterior.dataset
    draw = tree.posterior.isel(chain=1, draw=7)
    odds = np.exp(
        fit.posterior.codebook.design.matrix(dataset.predictors) @ draw["coefficient"].values.T
    )
    joint, first = odds / odds.sum(axis=1, keepdims=True), 0
    for item, answers in zip(fit.posterior.codebook.items, dataset.answers.T, strict=True):
        joint *= np.where(answers[:, None] < 0, 1, draw["profile"].values.T[first + answers])
        first += len(item.answers)
    expected = np.repeat(np.log(joint.sum(axis=1)), dataset.counts)
    np.testing.assert_allclose(tree["log_likelihood"]["answers"][1, 7], expected, atol=1e-4)


def test_arviz_summarises_and_cross_validates(fit):
    arviz = pytest.importorskip("arviz")
    tree = fit.to_arviz()
    assert arviz.summary(tree)[["mean", "sd"]].notna().all(axis=None)
    found = arviz.loo(tree)
    elpd = found.elpd if hasattr(found, "elpd") else found.elpd_loo  # Renamed in ArviZ 1.
    assert elpd == pytest.approx(leave_one_out(fit.posterior).loo, abs=2)


def test_it_is_a_datatree_without_arviz(fit, monkeypatch):
    monkeypatch.setattr(datatree, "find_spec", lambda name: None)
    assert isinstance(fit.to_arviz(), xarray.DataTree)


def test_the_log_likelihood_is_thinned_and_then_left_out(fit, monkeypatch, tmp_path):
    monkeypatch.setattr(datatree, "_FEWEST_DRAWS", 20)
    monkeypatch.setattr(datatree, "_MOST_LIKELIHOODS", 123 * 20)
    assert fit.to_arviz()["log_likelihood"]["answers"].shape == (2, 10, 123)
    monkeypatch.setattr(datatree, "_MOST_LIKELIHOODS", 122 * 20)
    with pytest.warns(UserWarning, match="past 122 respondents"):
        assert "log_likelihood" not in fit.to_arviz()
    assert "log_likelihood" not in reloaded(fit, tmp_path / "fit.nc", rows=False).to_arviz()
