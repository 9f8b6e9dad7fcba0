"""Latent profiles with the defaults: the choice of structure and number, and what goes with it."""

import numpy as np
import pandas as pd
import profiles as designs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from studies import quick_fit, reloaded

import bayeslcr
from bayeslcr.api.study import Study
from bayeslcr.class_count.covariance_search import CovarianceSearch
from bayeslcr.class_count.normal_scores import normal_scores


def choice(data, kind="normal", **options):
    study = Study.of(data, list(data), types=kind, real=["(extreme)", 99], **options)
    return CovarianceSearch(study.dataset, study.specification, None).choose()


@pytest.mark.parametrize(
    ("draw", "covariance"), [(designs.independent, "equal"), (designs.correlated, "shared")]
)
def test_three_classes_are_found_with_their_structure(draw, covariance):
    found = choice(designs.simulated(draw, 3, 1))
    assert (found.classes, found.covariance) == (3, covariance)


@pytest.mark.parametrize(
    ("draw", "kind", "reason"),
    [
        (designs.correlated, "normal", ""),
        (designs.log_normal, "normal", "skew"),
        (designs.heavy_tails, "normal", "spread"),
        (designs.correlated_floor, "normal", "floor"),
        (designs.counts, "poisson", "overdispersion"),
    ],
)
def test_one_population_is_one_class_whatever_its_shape(draw, kind, reason):
    found = choice(designs.simulated(draw, 1, 1), kind)
    assert found.classes == 1 and reason in found.reason
    independent = [each for each in found.candidates if each.covariance == "diagonal"]
    assert independent[1].bic < independent[0].bic, "the data would have misled no one"


def test_the_real_studies(shared):
    def read(name, first, last):
        return pd.read_csv(shared / "studies" / name).loc[:, first:last]

    found = choice(read("lpa_diabetes.csv", "glucose", "sspg"))
    assert (found.classes, found.covariance) == (3, "full")
    found = choice(read("lpa_pisa.csv", "broad_interest", "self_efficacy"))
    assert (found.classes, found.stop) == (1, "concentric")
    fit = quick_fit(read("tipi.csv", "Extraversion", "Openness"), "*", types="normal")
    assert fit.sds["mean"].min() > 1 and fit.means["mean"].between(2, 6).all()
    assert fit.continuum.finding != "types"


@settings(max_examples=10)
@given(st.integers(0, 999), st.floats(0.4, 1.0), st.sampled_from([-1e3, 0.01]))
def test_normal_scores_keep_the_order_and_remove_skew(seed, spread, unit):
    values = unit * np.random.default_rng(seed).lognormal(0, spread, 500)
    scores = normal_scores(values, np.ones(500), np.ones(500, int))
    assert np.all(np.diff(scores.lower[np.argsort(values)]) >= 0)
    assert abs(stats.skew(scores.lower)) < 0.4 < abs(stats.skew(values))


@pytest.fixture(scope="module")
def data():
    """Two classes with opposite correlations, beside a categorical item and an outcome."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=800)
    second = rng.random(800) < special.expit(x - 0.8)
    a, noise = rng.normal(size=(2, 800))
    b = np.where(second, -0.6, 0.6) * a + 0.8 * noise
    frame = pd.DataFrame(
        {"a": 10 + a + 4 * second, "b": 50 + 5 * b, "c": 20 + rng.normal(size=800)}
    )
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    return frame.assign(
        d=np.where(rng.random(800) < 0.2 + 0.6 * second, "yes", "no"),
        x=x,
        y=rng.normal(2.0 * second),
        weight=rng.uniform(0.5, 1.5, 800),
        dx=np.where(second, "ill", "well"),
    )


MODEL = {"items": "a,b,c,d", "types": {"[abc]": "normal"}, "classes": 2}


@pytest.fixture(scope="module")
def fit(data):
    return quick_fit(data, predictors="x", outcomes="y", **MODEL)


def assert_covers(estimates, truth):
    assert np.all(np.abs(estimates["mean"] - truth) < 4 * estimates["sd"])


def test_it_goes_with_gaps_other_items_predictors_and_outcomes(fit):
    assert fit.covariance == "full"
    assert_covers(fit.correlations.loc["a", "b"], [0.6, -0.6])
    assert_covers(fit.correlations.loc["a", "c"], 0.0)
    assert_covers(fit.coefficients.xs("x", level="term"), 1.0)
    assert_covers(fit.outcomes, [0.0, 2.0])
    assert list(fit.item_inclusion > 0.5) == [True, False, False, True]


@pytest.mark.parametrize("option", [{"weights": "weight"}, {"known": "dx"}])
def test_it_goes_with_a_design_and_known_classes(data, option):
    found = quick_fit(data.assign(dx=data["dx"].where(data.index < 50)), **MODEL, **option)
    assert_covers(found.correlations.loc["a", "b"].sort_values("mean"), [-0.6, 0.6])


@pytest.mark.parametrize("rows", [True, False])
def test_it_is_saved_whole_and_predicts(fit, data, rows, tmp_path):
    loaded = reloaded(fit, tmp_path / "fit.nc", rows)
    pd.testing.assert_frame_equal(loaded.correlations, fit.correlations)
    pd.testing.assert_frame_equal(loaded.covariance_choice, fit.covariance_choice)
    np.testing.assert_allclose(loaded.predict(data).iloc[:, :2], fit.membership, atol=0.02)
    if rows:
        assert loaded.extend(50, progress=False).covariance == "full"


def test_the_outputs_of_measurements_alone_are_of_profiles(data, tmp_path):
    quick_fit(data, "a,b,c", types="normal", classes=2).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    for words in ("Latent profile analysis", "Standardised profiles", "Correlations within the"):
        assert words in page


def test_one_skewed_population_is_reported_and_saved(tmp_path):
    found = quick_fit(
        designs.simulated(designs.log_normal, 1, 1), "q*", types="normal", real="(extreme)"
    )
    summary = " ".join(reloaded(found, tmp_path / "fit.nc", rows=False).summary().split())
    assert "no sign of types" in summary and "a logarithm, for skew (every item)" in summary


def test_compare_has_each_structure_unless_one_is_given(data):
    options = {"types": "normal", "draws": 100, "chains": 2, "progress": False}
    with pytest.warns(bayeslcr.ConvergenceWarning):
        table = bayeslcr.compare(data, "a,b", [1, 2], **options)
        plain = bayeslcr.compare(data, "a,b", [1, 2], covariance="diagonal", **options)
    assert list(table["parameters"]) == [4, 7, 4, 9, 5, 8, 5, 11]
    assert list(table.index[table["recommended"]]) == [("full", 2)] == [table["bic"].idxmin()]
    pd.testing.assert_series_equal(plain["bic"], table.loc["diagonal", "bic"])


def test_a_structure_needs_normal_items_and_not_too_many(data):
    with pytest.raises(bayeslcr.InputError, match="there are none"):
        bayeslcr.fit(data, "d,dx", covariance="full")
    wide = pd.DataFrame(np.random.default_rng(0).normal(20, size=(80, 51))).add_prefix("q")
    with pytest.raises(bayeslcr.InputError, match="51 correlated items"):
        bayeslcr.fit(wide, "q*", types="normal", covariance="shared")
