"""Ordinal and measured items in the tables, checks, plots and pages. A few short fits serve all."""

import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reported import (
    chosen,
    leaks,
    page_of,
    quick,
    regression,
    shared_outputs,
    shared_view,
    without_rows,
    words_of,
)
from scipy.stats import norm

import bayeslcr
from bayeslcr import InputError
from bayeslcr.posterior.analysis.determination import determination
from bayeslcr.posterior.bands import QUARTILES, cut_points
from bayeslcr.report import distributions
from bayeslcr.report.methods import methods
from bayeslcr.report.results import result_tables, summary_json
from bayeslcr.report.typical import typical_answers

pytestmark = pytest.mark.filterwarnings("ignore::bayeslcr.ConvergenceWarning")

STEPS = ["Never", "Sometimes", "Often", "Always"]
TYPES = {"bmi": "normal", "mood": "ordinal", "pay": "normal", "pain": "ordinal"}
ITEMS = ["bmi", "mood", "smokes", "pay", "pain", "visits"]
STRAY, CODE, LONE = 7342137.0, 198537.0, 4417.375


@cache
def people():
    """Two classes of 360 and 240. Measured items come before and among the coded ones."""
    rng = np.random.default_rng(0)
    ill = np.arange(600) >= 360
    steps = bayeslcr.Scenario.ordinal((0.4, 0.3, 0.2, 0.1), (-0.4, 1.2))
    frame = pd.DataFrame(
        {
            "bmi": rng.normal(np.where(ill, 32, 24), np.where(ill, 4, 2)).round(2),
            "mood": np.take(STEPS, steps.block(0).draw(rng, ill.astype(int))[0]),
            "smokes": np.where(rng.random(600) < np.where(ill, 0.8, 0.1), "yes", "no"),
            "pay": rng.normal(np.where(ill, 30_000, 45_000), 6000).round(),
            "pain": steps.block(0).draw(rng, ill.astype(int))[0],
            "visits": 5 * rng.binomial(2, np.where(ill, 0.7, 0.2)),
            "age": rng.normal(40 + 5 * ill, 8).round(),
            "ill": ill,
        }
    )
    frame.loc[::10, "bmi"] = np.nan
    frame["index"] = 2 * frame["bmi"] + frame["pain"]
    return frame


@cache
def mixed():
    options = {"outcomes": "index,age", "subscales": {"burden": "pain,-mood"}, "draws": 100}
    return quick(people(), ITEMS, "age", types=TYPES, classes=2, **options)


@cache
def measured():
    return quick(people(), "bmi,pay", types="normal", classes=2, draws=100)


def test_means_and_sds_are_those_of_the_true_classes():
    fit = mixed()
    scores = people()[["bmi", "mood", "pay", "pain", "visits"]].assign(
        mood=people()["mood"].map(STEPS.index) + 1
    )
    classes = scores.groupby(1 + people()["ill"])
    for table, truth in ((fit.means, classes.mean()), (fit.sds, classes.std()[["bmi", "pay"]])):
        found = table.loc[list(truth)]
        assert (abs(found["mean"].to_numpy() - truth.to_numpy().T.ravel()) < 2 * found["sd"]).all()
    assert fit.means.index.names == fit.sds.index.names == ["item", "class"]
    assert list(fit.profiles.index.unique("item")) == ["mood", "smokes", "pain", "visits"]
    assert measured().profiles.empty and regression().sds.empty


def test_an_item_with_no_known_order_has_no_mean():
    fit = quick(people().assign(pet=["cat", "dog", "fish"] * 200), "pet,pain", classes=1, draws=10)
    assert list(fit.means.index.unique("item")) == ["pain"]


def test_a_subscale_finds_its_items_among_measured_ones_and_refuses_those():
    fit = mixed()
    sums = people()["pain"] + 4 - people()["mood"].map(STEPS.index)
    assert fit.subscale_scores["burden"].tolist() == sums.tolist()
    means = fit.means["mean"]
    expected = (means["pain"] + 5 - means["mood"] - 1) / 6
    np.testing.assert_allclose(fit.subscale_profiles["mean"], expected, atol=1e-6)
    with pytest.raises(InputError, match="'burden' holds 'pay', and a measured item"):
        quick(people(), ITEMS, types=TYPES, subscales={"burden": "p*"})


def test_an_outcome_made_from_measured_items_is_recognised():
    fit = mixed()
    assert "The answers determine 'index'" in fit.outcomes_verdict
    assert fit.outcomes.loc["age", "difference"].iloc[1] == pytest.approx(5, abs=2)
    posterior, index = measured().posterior, people()["pay"] / 1000 - people()["bmi"]
    assert determination(posterior.dataset, posterior.probabilities.T, index) == 1


def test_predictions_follow_bayes_rule():
    fit = measured()
    draws = fit.posterior.draws
    odds = draws.shares * norm.pdf(28, draws.means[..., 0], draws.sds[..., 0])
    found = fit.predict(pd.DataFrame({"bmi": [28.0], "pay": [np.nan]}))
    expected = (odds / odds.sum(axis=1, keepdims=True)).mean(axis=0)
    np.testing.assert_allclose(found.iloc[0], expected, atol=1e-4)


def test_arviz_and_the_files_have_the_tables_numbers():
    fit = mixed()
    tree = fit.to_arviz()
    content = json.loads(summary_json(fit.posterior))
    tables = result_tables(fit.posterior)
    for name, variable in (("means", "item_mean"), ("sds", "item_sd")):
        table = getattr(fit, name)
        found = tree["posterior"][variable].mean(["chain", "draw"]).transpose().to_series()
        assert found.index.tolist() == table.index.tolist()
        np.testing.assert_allclose(found, table["mean"])
        np.testing.assert_allclose([row["mean"] for row in content[name]], table["mean"])
        assert tables[name].equals(table)
    assert tree["sample_stats"]["diverging"].dtype == bool
    assert "profile" not in measured().to_arviz()["posterior"]
    assert "item_fit" in tables and "total_score" not in result_tables(measured().posterior)


def test_a_mean_is_typical_and_is_shown_against_the_others(tmp_path):
    fit = mixed()
    inside, outside = fit.means.loc["bmi", "mean"][[2, 1]]
    assert f"bmi: mean {inside:.1f} against {outside:.1f}" in page_of(fit, tmp_path).text
    assert f"bmi {inside:.1f} vs {outside:.1f}" in fit.summary()
    gaps = {mark.item: mark.gap for mark in typical_answers(measured().posterior, 0)}
    assert gaps["pay"] == pytest.approx(2 * norm.cdf(15_000 / 6000 / 2) - 1, abs=0.05)


def test_plots_show_measured_items_in_their_own_units():
    fit = mixed()
    figure = fit.plot.profiles()
    assert f"{fit.means.loc[('pay', 1), 'mean']:,.0f}" in words_of(figure)
    low, high = figure.axes[-1].get_xlim()
    assert 15_000 < low < 25_000 and 50_000 < high < 60_000
    assert fit.plot.profiles("smokes,bmi").axes[0].get_xlabel().endswith("“yes”")
    assert re.search(r"Up to 2\d .* Over 3\d", words_of(fit.plot.mosaic("bmi")))
    with pytest.raises(InputError, match="no total score"):
        measured().plot.total_score()


def test_a_mosaics_bands_have_the_probabilities_of_their_names():
    estimates = distributions.moments(mixed().posterior)["pay"]
    names, probabilities = distributions.named_bands(estimates, np.array([0.6, 0.4]))
    end = float(names[0].removeprefix("Up to ").replace(",", ""))
    np.testing.assert_allclose(
        probabilities[0], norm.cdf(end, estimates.means[:, 0], estimates.sds[:, 0])
    )
    np.testing.assert_allclose(probabilities.sum(axis=0), 1)
    assert distributions._whole_names(np.array([0.0, 1, 4]), 0) == ("0", "1", "2 to 4", "5 or more")


@given(st.lists(st.integers(-3, 30), min_size=1), st.integers(0, 200))
def test_cuts_are_nobodys_value_and_leave_no_band_empty(values, zeros):
    values = np.array(values + [0] * zeros, float)
    cuts = cut_points(values, np.ones(len(values)), QUARTILES)
    assert bool(len(cuts)) == (np.ptp(values) > 0) and not np.isin(cuts, values).any()
    assert np.bincount(np.searchsorted(cuts, values), minlength=len(cuts) + 1).all()


def test_the_words_are_true_for_each_mix(tmp_path):
    text = methods(mixed().posterior)
    assert "Each of 2 items (bmi and pay) had a normal distribution" in text
    assert "Laplace approximation for the parameters and inclusion of ordinal items" in text
    assert "Items were categorical" not in text and "of the total score" in text
    assert "It leaves out 2 measured items" in mixed().checks.verdict
    page = page_of(chosen(measured(), "unavailable"), tmp_path).text
    assert "Standard deviations within the classes" in page and "with normal items" in page
    assert not re.search(r"[Aa]nswer probabilities|Laplace app|of the total score|\bnan\b", page)
    assert "Means by class" in measured()._repr_html_()


def test_items_that_look_ordinal_are_pointed_out_once(tmp_path):
    def hints(fit):
        return re.findall("look ordinal.*?see its checks", page_of(fit, tmp_path).text)

    options = {"classes": 1, "draws": 10}
    (hint,) = hints(quick(people(), "mood,pain", **options))
    assert "types='ordinal' (--types ordinal)" in hint
    (hint,) = hints(quick(people(), "mood,pain,bmi", types={"bmi": "normal"}, **options))
    assert "'bmi': 'normal'" in hint and "--types bmi=normal" in hint
    assert not hints(quick(people(), "mood,pain", types="categorical", **options))


def test_well_specified_items_raise_no_alarm():
    checks = mixed().checks
    assert set(checks.items.index) == set(TYPES) and len(checks.pairs) == 15
    assert not checks.items["flagged"].any() and not checks.pairs["flagged"].any()
    assert not json.loads(summary_json(mixed().posterior))["cautions"]


def test_misfit_reaches_the_findings_with_its_remedy(tmp_path):
    rng = np.random.default_rng(1)
    data = people().assign(
        cost=rng.exponential(size=600),
        weight=3 * people()["bmi"] + rng.normal(0, 8, 600),
        pain=np.where(
            people()["ill"], rng.choice([0, 3], 600), rng.choice(4, 600, p=[0.1, 0.4, 0.4, 0.1])
        ),
    )
    types = TYPES | {"cost,weight": "normal"}
    real = {"cost": ["(extreme)"]}
    options = {"types": types, "real": real, "covariance": "diagonal"}
    fit = quick(data, [*ITEMS, "cost", "weight"], classes=2, draws=100, **options)
    flagged = fit.checks.items["flagged"]
    assert set(flagged.index[flagged]) == {"cost", "pain"}
    assert fit.checks.pairs.index[0] == ("bmi", "weight") and fit.checks.pairs["flagged"].iloc[0]
    findings = page_of(fit, tmp_path).text.split("The classes at a glance")[0]
    assert "--covariance shared" in findings
    assert "(cost). If such an item is skewed" in findings
    assert "--types mood=ordinal" in findings and "--types pain=categorical" in findings


def test_classes_that_only_trace_one_items_shape_are_questioned():
    rng = np.random.default_rng(2)
    data = pd.DataFrame({"cost": rng.lognormal(0, 0.6, 500), "height": rng.normal(size=500)})
    fit = quick(data, "*", types="normal", real={"cost": ["(extreme)"]}, classes=2, draws=100)
    assert "one measured item (Class 1 and Class 2 on cost)" in " ".join(fit.summary().split())


def test_an_sd_at_its_floor_is_named(tmp_path):
    data = people().assign(hours=lambda frame: frame["bmi"].where(frame["ill"], 0))
    fit = quick(data, "hours,pay", types="normal", classes=2, draws=100)
    for view in (fit, without_rows(fit, tmp_path)):
        assert "sits at its floor (hours in Class 1" in " ".join(view.summary().split())


@cache
def marked(covariance="diagonal"):
    """One has a wild income, only two of the ill have a score, and a class of two is far away."""
    rng = np.random.default_rng(3)
    data = people().assign(
        income=rng.normal(30_000, 5000, 600).round(),
        score=np.where(people()["ill"], np.nan, rng.normal(4400, 10, 600)),
        **{f"z{at}": rng.normal(size=600) for at in range(4)},
    )
    data.loc[1, "income"] = STRAY
    data.loc[2, "pay"] = CODE
    data.loc[[598, 599], "score"] = LONE
    data.loc[[1, 3], ["z0", "z1", "z2", "z3"]] += 9
    data.loc[4:5, "visits"] = 613
    options = {
        "types": TYPES | {"income,score,z*": "normal"},
        "real": {"income": [STRAY], "z*": ["(extreme)"], "visits": [613]},
        "missing": {"pay": [CODE]},
        "covariance": covariance,
    }
    return data, quick(data, [*ITEMS, "income", "score", "z*"], classes=3, draws=60, **options)


def test_nothing_shared_rests_on_a_few_values(tmp_path):
    data, fit = marked()
    assert fit.assigned.value_counts()[3] == 2 and fit.means["mean"].notna().all()
    texts, numbers = shared_outputs(fit, tmp_path)
    assert not leaks(texts, r"7,?342,?137|198,?537|4,?417\.375|(?<![\d.])613(?![\d.])")
    assert not np.isin([STRAY, CODE, LONE], numbers).any()
    loaded = without_rows(fit, tmp_path)
    for view in (shared_view(fit), loaded):
        assert "visits" not in view.means.index.unique("item")
        for table in (view.means, view.sds):
            blank = table["mean"].isna().unstack()
            assert blank[3].all() and blank.loc["income"].all()
            assert blank.loc["score"].tolist() == [False, True, True]
            assert not blank.drop(["income", "score"])[[1, 2]].any(axis=None)
    draws = loaded.posterior.run.draws
    hidden = loaded.sds["mean"].isna().unstack().to_numpy().T
    assert (np.isnan(draws.means) == hidden).all() and (np.isnan(draws.sds) == hidden).all()
    assert loaded.posterior.codebook.measured[2].plausible == (-np.inf, np.inf)
    with pytest.warns(UserWarning, match="withheld mean counts as skipped"):
        predicted = loaded.predict(data.iloc[6:])
    expected = fit.predict(data.iloc[6:].assign(income=np.nan, score=np.nan))
    assert np.allclose(predicted, expected, atol=0.01)


def test_nor_does_a_shared_correlation(tmp_path):
    fit = marked("shared")[1]
    assert fit.correlations["mean"].notna().all()
    for view in (shared_view(fit), without_rows(fit, tmp_path)):
        blank = view.correlations["mean"].isna()
        assert blank["bmi", "income"].all() and not blank["bmi", "pay"].all()


def test_the_comparison_finds_the_third_scenarios_classes():
    frame = bayeslcr.simulate(3, 400, missing=0.05)
    options = {"types": frame.attrs["types"], "draws": 100, "warmup": 50, "chains": 2}
    table = bayeslcr.compare(frame, "y*", [2, 3], covariance="diagonal", progress=False, **options)
    assert table["loo"].idxmax() == 3 and table["recommended"][3]
    assert "chosen by what each class adds" in table.attrs["verdict"]
