"""A study of tests, from its options to its table."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from studies import quick_fit, reloaded
from tested import TRUTH, screened, two_sites

import bayeslcr
from bayeslcr import InputError, Priors
from bayeslcr.api.study import Study
from bayeslcr.model.beta_prior import shapes
from bayeslcr.posterior.analysis.analysis import shareable

ALL = "(all)"


def read(items="a,b,c", data=None, **options):
    return Study.of(screened() if data is None else data, items, **options)


@cache
def ordinary():
    return quick_fit(screened(), "a,b,c", classes=2, select="none")


def test_two_tests_in_two_populations_recover_the_truth():
    table = two_sites().accuracy()
    assert table.index.names == ["item", "measure", "population"]
    truth = {(ALL, "prevalence", f"site={site}"): p for site, p in TRUTH["prevalence"].items()}
    for test in "ab":
        se, sp = TRUTH["sensitivity"][test], TRUTH["specificity"][test]
        truth |= {(test, "sensitivity", ALL): se, (test, "specificity", ALL): sp}
        for site, p in TRUTH["prevalence"].items():
            positive = p * se + (1 - p) * (1 - sp)
            truth[test, "positive_predictive_value", f"site={site}"] = p * se / positive
            truth[test, "negative_predictive_value", f"site={site}"] = (1 - p) * sp / (1 - positive)
    found = table.loc[list(truth)]
    assert ((found["mean"] - list(truth.values())).abs() < 3.5 * found["sd"]).all()
    assert found["sd"].max() < 0.12


def test_the_prevalence_is_the_share_of_the_diseased_class():
    fit = two_sites()
    prevalence = fit.accuracy().loc[(ALL, "prevalence", ALL)]
    assert np.allclose(prevalence, fit.shares.loc["Diseased"], atol=0.003)


def test_populations_are_the_common_combinations_of_any_predictors():
    data = screened().assign(sex=np.arange(800) % 2, age=np.arange(800) % 50 + 20)
    data.loc[(data["site"] == "south") & (data.index > 8), "sex"] = 0
    assert 0 < np.sum((data["site"] == "south") & (data["sex"] == 1)) < 5
    found = read(data=data, positive=1, predictors="site,sex").dataset.codebook.tests.populations
    assert found == (("north", 0), ("north", 1), ("south", 0))
    assert not read(data=data, positive=1, predictors="age").dataset.codebook.tests.populations


def test_switched_labels_change_nothing():
    posterior = ordinary().posterior
    orders = np.random.default_rng(0).permuted(
        np.indices(posterior.run.draws.shares.shape)[-1], axis=-1
    )
    switched = replace(posterior.run, draws=posterior.run.draws.reordered(orders))
    fit = bayeslcr.Fit(replace(posterior, run=switched))
    assert not np.allclose(fit.shares, ordinary().shares, atol=0.05)
    pd.testing.assert_frame_equal(fit.accuracy(), ordinary().accuracy())


def test_the_other_result_as_positive_exchanges_the_measures():
    one, other = ordinary().accuracy(1)["mean"], ordinary().accuracy(0)["mean"]
    assert one["a", "sensitivity"] == pytest.approx(other["a", "specificity"], abs=1e-6)
    assert one[ALL, "prevalence"] == pytest.approx(1 - other[ALL, "prevalence"])
    assert one[ALL, "prevalence"] == pytest.approx(screened()["ill"].mean(), abs=0.06)


def test_known_classes_keep_their_names_and_find_the_diseased():
    data = screened()
    data["biopsy"] = data["ill"].map({True: "cancer", False: "benign"}).where(data["a"] == 1)
    fit = quick_fit(data, "a,b", known="biopsy", positive=1, predictors="site")
    assert list(fit.classes) == ["cancer", "benign"]
    sensitivity = fit.accuracy().loc[("b", "sensitivity", ALL), "mean"]
    assert sensitivity == pytest.approx(fit.profiles.loc[("b", "1", "cancer"), "mean"])


def test_a_design_widens_the_estimates_as_it_does_the_profiles():
    data = screened().iloc[:300].loc[lambda frame: frame.index.repeat(4)].reset_index()
    fit = quick_fit(data, "a,b,c", clusters="index", positive=1, draws=400)
    row = fit.accuracy().loc[("a", "sensitivity")]
    assert np.allclose(row, fit.profiles.loc[("a", "1", "Diseased")])
    for measure in ("sensitivity", "positive_predictive_value"):
        naive = fit.posterior.quantities[measure].values(fit.posterior.draws)[:, 0].std()
        assert fit.accuracy().loc[("a", measure), "sd"] > 1.4 * naive


def test_a_small_class_is_withheld_from_what_is_shared(tmp_path):
    data = pd.DataFrame([[1] * 5] * 3 + [[0] * 5] * 60, columns=list("abcde"))
    fit = quick_fit(data, list("abcde"), positive=1)
    assert fit.accuracy().notna().all(axis=None)
    assert reloaded(fit, tmp_path / "fit.nc", rows=False).accuracy().isna().all(axis=None)
    assert bayeslcr.Fit(shareable(fit.posterior)).accuracy().isna().all(axis=None)
    assert "accuracy of the tests is not shown" in fit.summary()


@pytest.mark.parametrize("rows", [True, False])
def test_a_saved_study_has_the_same_table(tmp_path, rows):
    again = reloaded(two_sites(), tmp_path / "fit.nc", rows)
    pd.testing.assert_frame_equal(again.accuracy(), two_sites().accuracy())


def test_a_common_loading_follows_the_positive_result_and_is_saved(tmp_path):
    data = screened(loading=2.0).assign(b=lambda frame: 1 - frame["b"])
    fit = quick_fit(data, "a,b,c,d", positive={"*": 1, "b": 0}, trait="common")
    loadings = fit.loadings["mean"]
    assert loadings["a"] > 1 and list(loadings / loadings["a"]) == pytest.approx([1, -1, 1, 1])
    again = reloaded(fit, tmp_path / "fit.nc")
    assert np.allclose(again.predict(data), fit.membership)
    assert "one loading" in again.summary()


@pytest.mark.parametrize(
    ("codes", "positive", "wanted"),
    [
        (("neg", "pos"), None, "pos"),
        (("No", "Yes"), None, "Yes"),
        ((2, 1), 1, "1"),
        (("normal", "abnormal"), [1, "Abnormal"], "abnormal"),
        ((1, 2), {"b": 2}, "2"),
        ((1, 2), None, "not plain which is positive"),
        (("normal", "abnormal"), None, "not plain which is positive"),
        (("neg", "pos"), 1, "neither of which"),
        ((1, 2), [1, 2], "both of which"),
        ((0, 1), {"z": 1}, "can name only the tests"),
    ],
)
def test_the_positive_result_is_unambiguous(codes, positive, wanted):
    data = screened().assign(b=lambda frame: frame["b"].map(dict(enumerate(codes))))
    options = {"positive": positive, "priors": Priors(sensitivity={"a": (9, 2)})}
    if " " in wanted:
        with pytest.raises(InputError, match=wanted):
            read(data=data, **options)
    else:
        codebook = read(data=data, **options).dataset.codebook
        assert codebook.items[1].answers[codebook.tests.positive[1]] == wanted


def test_a_common_loading_needs_to_know_the_directions():
    data = screened().assign(b=lambda frame: frame["b"].map({0: "normal", 1: "abnormal"}))
    with pytest.raises(InputError, match="which answer is the higher"):
        read("a,b,c,d", data, trait="common")


def both(**by_test):
    return Priors(sensitivity=by_test, specificity=by_test)


@pytest.mark.parametrize(
    ("items", "options", "refusal"),
    [
        ("a,b", {}, "5 parameters.*only 3.*at least 2 of"),
        ("a,b", {"priors": Priors(sensitivity={"a": (9, 2)})}, "4 with the priors.*1 more"),
        ("a,b", {"priors": both(a=(1, 1))}, "at least 2 more"),
        ("a,b", {"priors": both(a=(9, 2))}, None),
        ("a", {"priors": both(a=(9, 2))}, None),
        ("a,b", {"predictors": "site"}, None),
        # Nine degrees of freedom for eight parameters, and yet the rank is seven.
        ("a,b", {"predictors": "ward", "pairs": "a:b"}, "8 parameters.*only 7"),
        ("a,b,c", {}, None),
        ("a,b,c", {"types": "ordinal"}, None),
        ("a,b,c", {"trait": "common"}, "8 parameters.*only 7.*Leave out trait"),
        ("a,b,c,d", {"trait": "common"}, None),
        ("a,b,c,d", {"pairs": "a:b,c:d"}, None),
    ],
)
def test_only_an_unidentified_model_is_refused(items, options, refusal):
    if refusal is None:
        assert read(items, positive=1, **options).dataset.codebook.tests
    else:
        with pytest.raises(InputError, match=f"cannot identify.*{refusal}"):
            read(items, positive=1, **options)


def test_three_tests_of_which_nobody_has_more_than_two_are_counted_as_such():
    data = screened()
    data.loc[::2, "a"] = data.loc[1::2, "c"] = np.nan
    with pytest.raises(InputError, match=r"7 parameters.*only 5"):
        read(data=data, positive=1)


def test_an_ordinary_fit_is_refused_only_when_asked_for_its_accuracy():
    fit = quick_fit(screened(), "a,b", classes=2)
    assert "isease" not in fit.summary() + ordinary().summary()
    with pytest.raises(InputError, match="cannot identify"):
        fit.accuracy()


@pytest.mark.parametrize("guess", [{"mode": 0.9, "above": 0.8}, {"mode": 0.2, "below": 0.45}])
def test_a_best_guess_is_the_mode_and_the_bound_a_quantile(guess):
    a, b = shapes(Priors(sensitivity={"a": guess}).sensitivity["a"])
    assert (a - 1) / (a + b - 2) == pytest.approx(guess["mode"])
    level, bound = (0.05, guess["above"]) if "above" in guess else (0.95, guess["below"])
    assert stats.beta(a, b).ppf(level) == pytest.approx(bound)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ((9, 2), "needs the test's name"),
        ({"a": 0.9}, "not two numbers"),
        ({"a": "92"}, "not two numbers"),
        ({"a": (0.9, 0.8)}, "look like probabilities"),
        ({"a": (5, -1)}, "Each parameter must be"),
        ({"a": {"mode": 90, "above": 80}}, "not percentages"),
        ({"a": {"mode": 0.7, "above": 0.8}}, "must itself be above"),
        ({"a": {"mean": 0.9, "above": 0.8}}, "needs 'mode'"),
        ({"a": {"mode": 0.9, "above": 0.01}}, "so wide a bound"),
        ({"z": (9, 2)}, "not among the tests"),
    ],
)
def test_a_bad_prior_is_refused(setting, message):
    with pytest.raises(InputError, match=message):
        read(priors=Priors(sensitivity=setting))


def test_a_prior_that_suits_the_mirror_image_does_not_exchange_the_classes():
    """A sensitivity near 0.1 is what the mirror image has: one less the specificity."""
    fit = quick_fit(screened(), "a,b,c", priors=Priors(sensitivity={"a": (2, 18)}))
    assert fit.accuracy().loc[("b", "sensitivity"), "mean"] > 0.5
    assert "conflict with the prior on the sensitivity of a" in " ".join(fit.summary().split())


def test_a_common_trait_does_not_absorb_the_condition():
    """Under a normal prior with sd 3, or even 1, these data gave a loading of over 4."""
    rng = np.random.default_rng(4)
    ill, trait = rng.random(600) < 0.35, rng.normal(size=600)
    chances = [special.expit(np.where(ill, 2 + 0.2 * j, -3) + 1.3 * trait) for j in range(5)]
    data = pd.DataFrame({f"t{j}": (rng.random(600) < each) * 1 for j, each in enumerate(chances)})
    fit = quick_fit(data, "t*", positive=1, trait="common", draws=500)
    assert abs(fit.loadings["mean"].iloc[0]) < 2 and not fit.lacks_evidence
    found = fit.accuracy()["mean"].xs("sensitivity", level="measure")
    assert list(found) == pytest.approx(data[ill].mean(), abs=0.06)


def test_accuracy_warns_if_there_is_no_evidence_of_classes():
    noise = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 3))).add_prefix("t")
    with pytest.warns(UserWarning, match="no evidence of classes"):
        quick_fit(noise, "t*", positive=1).accuracy()
