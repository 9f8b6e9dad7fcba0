"""Markers are planted in a few respondents, and looked for in everything that is for sharing."""

import json
import re
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reported import (
    Page,
    changed,
    leaks,
    quick,
    regression,
    shared_outputs,
    shared_view,
    survey,
    without_rows,
    words_of,
)

import bayeslcr
from bayeslcr import cshq
from bayeslcr.posterior import small_groups as groups
from bayeslcr.posterior.privacy.small_classes import small_classes
from bayeslcr.report.results import result_tables, summary_json
from bayeslcr.report.typical import typical_answers
from bayeslcr.storage import netcdf

pytestmark = pytest.mark.filterwarnings("ignore::bayeslcr.ConvergenceWarning")

INCOME, AGE, WILD = 7342137.0, 91.375, 198537.0


@pytest.fixture(scope="module")
def marked_data():
    data = survey(rows=240)
    rng = np.random.default_rng(1)
    data["colour"] = np.where(data["q2"] > 1, "red", "green")
    data.loc[:1, "colour"] = "MARKanswer"
    data.loc[2:4, "group"] = "aMARKreference"  # first in the alphabet
    data.loc[5:6, "group"] = "zMARKlevel"
    data["job"] = rng.choice(["clerk", "nurse", "smith"], 240)
    data.loc[7:8, "job"] = "MARKoutcome"
    data["bonus"] = np.where(data.index == 9, INCOME, 0.0)
    data["prize"] = np.where(data.index == 10, INCOME, 0.0)
    data["pets"] = rng.choice(["cat", "dog", "cat;dog"], 240)
    data.loc[11:12, "pets"] = ["MARKoption", "cat;MARKoption"]
    data["q7_TEXT"] = np.where(data.index % 9, None, [f"MARK said {at}" for at in data.index])
    data["q6"] = data["q6"].astype(object)
    data.loc[13, "q6"] = "MARK ring me at home"
    data.loc[14, "age"], data.loc[15, "age"] = WILD, AGE
    data.loc[16, "person"] = "MARKperson"
    data.loc[17, ["age", "group"]] = None
    return data


@pytest.fixture(scope="module")
def marked(marked_data):
    return quick(
        marked_data,
        "q*,colour,pets",
        "age + C(group, Treatment('aMARKreference')) + bonus",
        classes=2,
        id="person",
        outcomes="job,prize,score",
        split="pets",
        where="person != 'MARKperson'",
        missing={"age": [WILD], "q6": ["MARK ring me at home"]},
        real={"bonus": [INCOME], "prize": [INCOME], "age": [AGE]},
        answers={"job": ["clerk", "nurse", "smith", "MARKoutcome"]},
    )


def test_no_marker_reaches_a_shareable_output(marked, tmp_path):
    texts, numbers = shared_outputs(marked, tmp_path)
    assert not leaks(texts, r"MARK|secret-|age(;| and) missing group")
    # Not amid the digits of another number, where they can stand by chance.
    assert not leaks(texts, r"(?<![\d.])(7,?342,?137|198,?537|91\.375)")
    for value in (INCOME, WILD, AGE):
        for size in (1, marked.provenance.respondents):  # A mean over everyone would give it away.
            assert not np.isclose(numbers, value / size, rtol=1e-9).any()
    said = " ".join(json.loads(texts["whole json"])["withheld"])
    for name in ("'colour'", "'pets'", "'group'", "'bonus'", "'job'", "'prize'", "where=", "real="):
        assert name in said
    assert said in Page(texts["whole report"]).text and said in Page(texts["loaded report"]).text
    assert "reference category" in texts["workbook"]


def test_the_owner_keeps_everything(marked, tmp_path):
    summary_json(marked.posterior)
    tables = result_tables(marked.posterior)
    assert tables["coefficients"]["mean"].notna().all()
    for name in ("profiles", "coefficients", "outcomes", "item_inclusion", "diagnostics"):
        assert "MARK" in tables[name].to_csv()
    marked.save(tmp_path / "fit.nc")
    assert bayeslcr.load(tmp_path / "fit.nc").coefficients.equals(marked.coefficients)


def test_rare_categories_leave_the_others_as_they_were(marked, marked_data, tmp_path):
    loaded = without_rows(marked, tmp_path)
    reference = loaded.posterior.codebook.design.terms[1].factors[0].reference
    assert reference == marked.posterior.dataset.predictors["group"].mode()[0]
    assert [own.name for own in loaded.posterior.codebook.design.variables if own.plausible] == [
        "age"
    ]
    whole, shown = marked.coefficients.loc[2, "mean"], loaded.coefficients.loc[2, "mean"]
    assert set(shown.index[shown.isna()]) == {"group[(rare 1)]", "group[(rare 2)]", "bonus"}
    for level in {"north", "south", "west"} - {reference}:
        expected = whole[f"group[{level}]"] - whole[f"group[{reference}]"]
        assert shown[f"group[{level}]"] == pytest.approx(expected)
    with pytest.warns(UserWarning, match="left blank.*Give a withheld value again"):
        predicted = loaded.predict(marked_data)
    assert predicted.iloc[[2, 3, 4, 5, 6, 9, 14]].isna().all(axis=None)
    assert np.allclose(predicted.iloc[18:], marked.membership.iloc[18:])
    effects = shared_view(marked).marginal_effects
    assert len(effects) == 3 * 2 and effects["mean"].notna().all()
    assert np.allclose(effects.loc["age", "mean"], marked.marginal_effects.loc["age", "mean"])


def test_a_rare_outcome_is_pooled_so_that_no_subtraction_finds_it(marked):
    outcomes = shared_view(marked).outcomes
    assert list(outcomes.index.unique("outcome")) == ["job", "score"]
    levels = outcomes.loc["job"].index.unique("level")
    assert len(levels) == 3 and levels[-1].endswith("or a rare category")
    assert np.allclose(outcomes.loc["job", "mean"].groupby("class").sum(), 1)


def test_the_saved_draws_do_not_depend_on_a_rare_cell_of_an_interaction(tmp_path):
    data = survey(rows=200).assign(arm=["a", "b"] * 100)
    west_a = data.index[(data["group"] == "west") & (data["arm"] == "a")]
    data.loc[west_a[2:], "arm"] = "b"
    fit = quick(data, "q*", "C(group, ref='north') * C(arm, ref='a')", classes=2, select="none")
    columns = fit.posterior.codebook.design.columns
    shift = np.zeros(len(columns))  # It changes the odds of those two respondents alone.
    shift[[columns.index("group[west]"), columns.index("group[west]:arm[b]")]] = 5, -5
    draws = replace(
        fit.posterior.run.draws, coefficients=fit.posterior.run.draws.coefficients + shift
    )
    other = changed(fit, run=replace(fit.posterior.run, draws=draws))
    loaded = without_rows(fit, tmp_path)
    assert np.allclose(
        loaded.posterior.draws.coefficients,
        without_rows(other, tmp_path).posterior.draws.coefficients,
    )
    blank = loaded.coefficients.loc[2, "mean"].isna()
    assert list(blank.index[blank]) == ["group[west]", "group[west]:arm[b]"]
    with pytest.warns(UserWarning, match="left blank"):
        predicted = loaded.predict(data)
    expected = fit.membership.mask(pd.Series(data.index.isin(west_a[:2])), axis=0)
    assert np.allclose(predicted, expected, equal_nan=True)
    points = loaded.class_probabilities({"group": "west", "arm": ["a", "b"]})["mean"]
    assert points.isna().tolist() == [True, True, False, False]


def with_strays(strays, large=2):
    """Respondents whose answers are like nobody else's, beside large classes."""
    rng = np.random.default_rng(0)
    usual = np.arange(120)[:, None] % large
    data = pd.DataFrame(
        np.where(rng.random((120, 30)) < 0.9, usual, rng.integers(2, size=(120, 30)))
    )
    data.iloc[:strays] = 2
    data = data.add_prefix("q").assign(age=rng.normal(40, 9, 120), income=rng.normal(6e6, 1e6, 120))
    data.loc[: strays - 1, ["income", "age"]] = INCOME, AGE
    return data


@pytest.fixture(scope="module")
def stray():
    options = {"outcomes": "income,age", "subscales": {"all": "q*"}, "real": {"age": [AGE]}}
    return quick(with_strays(1), "q*", "age", classes=3, draws=100, **options)


def test_a_class_of_one_shows_only_its_size(stray, tmp_path):
    assert stray.assigned.value_counts()[3] == 1 and stray.profiles["mean"].notna().all()
    texts, numbers = shared_outputs(stray, tmp_path)
    assert not leaks(texts, r"7,?342,?137|91\.375")
    assert not np.isclose(numbers, INCOME).any()
    assert leaks(texts, "clearly in class 3, so all but its size").keys() > {"workbook"}
    for view in (shared_view(stray), without_rows(stray, tmp_path)):
        assert view.shares.equals(stray.shares) and not typical_answers(view.posterior, 2)
        for name, table in result_tables(view.posterior, rows=False).items():
            if "class" in table.index.names and name != "shares":
                own = table[table.index.get_level_values("class") == 3]
                shown = own.drop(
                    columns=["inclusion", "respondents", "entropy", "per"], errors="ignore"
                )
                assert shown.isna().all(axis=None), name
        pd.testing.assert_frame_equal(
            view.profiles.drop(3, level="class"), stray.profiles.drop(3, level="class")
        )
    _, arrays = netcdf.read(tmp_path / "shared.nc")
    for name in ("draws/profiles", "draws/coefficients", "adjusted/coefficients"):
        assert np.isnan(arrays[name][:, :, 2]).all() and np.isfinite(arrays[name][:, :, :2]).all()
    assert not arrays["draws/coefficients"][:, :, 0].any()  # No sum to zero is left to solve.
    assert arrays["adjusted/centres"][1] == pytest.approx(with_strays(1)["age"][1:].mean())
    modes = np.array(netcdf.read(tmp_path / "shared.nc")[0]["choice"]["profiles"])
    assert np.isnan(modes).all(axis=1).sum() == 1


def test_the_plots_leave_a_small_class_out(stray):
    view = shared_view(stray)
    effects = view.marginal_effects["mean"]
    assert effects.sum() == pytest.approx(0, abs=1e-12)  # The rest give nothing away.
    assert len(view.plot.coefficients("age").axes[0].patches) == 1
    assert len({line.get_color() for line in view.plot.traces("age").axes[-1].lines}) == 1
    assert np.isnan(view.plot.lines().axes[0].lines[2].get_ydata()).all()
    assert view.plot.coclustering().axes[0].images[0].get_array().shape == (119, 119)
    assert "Class 3 is too small to describe" in words_of(view.plot.profiles())


def test_a_fit_without_rows_predicts_among_the_other_classes(stray, tmp_path):
    loaded = without_rows(stray.relabel(reference=3), tmp_path)
    assert loaded.posterior.reference == 0 and loaded.coefficients.loc[2, "mean"].notna().all()
    with pytest.warns(UserWarning, match="gets probability 0"):
        predicted = loaded.predict(with_strays(1))
    assert np.allclose(predicted.sum(axis=1), 1) and not predicted[3].any()
    assert np.allclose(predicted[1:], stray.membership[1:], atol=1e-3)


def test_small_classes_are_blank_in_the_draws_at_every_count(tmp_path):
    fit = quick(survey(rows=100), "q*", classes="dp", draws=200)
    run = without_rows(fit, tmp_path).posterior.run
    counts = np.unique(fit.posterior.run.draws.occupied)
    assert len(counts) > 2
    blanked = 0
    for count in counts:
        view = fit.given(classes=count)
        profiles = run.draws.profiles[view.posterior.at_count][:, :count]
        tiny = view.membership.sum().to_numpy() < 4
        assert np.isnan(profiles[:, tiny]).all() and np.isfinite(profiles[:, 0]).all()
        blanked += tiny.sum() * (count != len(fit.classes))
    assert blanked


def test_with_one_large_class_inclusion_is_withheld_too(tmp_path):
    fit = quick(with_strays(2, large=1), "q*", "income", classes=2)
    texts, _ = shared_outputs(fit, tmp_path)
    assert not leaks(texts, "classes differ on|depends on")
    assert json.loads(texts["whole json"])["item_inclusion"] == {}
    assert without_rows(fit, tmp_path).posterior.run.draws.items.all()


@pytest.mark.parametrize(("strays", "counts", "shown"), [(4, 1, False), (5, 1, True), (1, 5, True)])
def test_five_respondents_are_enough(strays, counts, shown):
    fit = quick(with_strays(strays).assign(n=counts), "q*", classes=3, counts="n")
    assert shared_view(fit).profiles["mean"].notna().all() == shown


def test_a_class_that_is_spread_over_many_is_described():
    fit = regression()
    probabilities = np.tile([0.9, 0.1], (fit.provenance.rows_used, 1))
    probabilities[:2] = 0.4, 0.6
    draws = replace(
        fit.posterior.run.draws, shares=np.ones_like(fit.posterior.run.draws.shares) * [0.9, 0.1]
    )
    fit = changed(fit, run=replace(fit.posterior.run, draws=draws))
    vars(fit.posterior)["wave_probabilities"] = probabilities[:, None]
    assert not small_classes(fit.posterior)
    probabilities[2:] = 0.99, 0.01
    probabilities[:4] = 0, 1  # Seven are expected, and four of them are certain.
    assert small_classes(fit.posterior) == [[2, 1]]


def test_under_five_respondents_in_all_are_not_described(tmp_path):
    fit = quick(pd.DataFrame({"a": [1, 2, 1], "b": [1, 2, 2]}), "*", classes=1)
    shared_outputs(fit, tmp_path)
    assert without_rows(fit, tmp_path).profiles.isna().all(axis=None)


def test_an_old_file_without_rows_is_judged_by_its_shares(stray):
    view = shared_view(
        changed(stray, respondents=None, attachments=stray.posterior.attachments.without_rows())
    )
    assert view.profiles["mean"].isna().groupby("class").all().tolist() == [False, False, True]
    assert "could not be looked for" in " ".join(view.summary().split())


def test_the_cshq_table_gives_no_small_class_away_by_subtraction():
    data = cshq.simulate(100)
    rarest = [data[item].value_counts().idxmin() for item in cshq.ITEMS]
    data = data[cshq.score(data)["total"] < 55].copy()
    data.loc[data.index[:3], list(cshq.ITEMS)] = rarest
    fit = cshq.fit(data, classes=3, draws=40, warmup=100, chains=2, progress=False)
    table = shared_view(fit).extra_tables["cshq_classes"].table
    small = table["assigned"].between(1, 4)
    assert small.any() and table.loc[small, ["mean_total", "mean_age"]].isna().all(axis=None)
    assert table.loc[table["above_cutoff"].isna(), "assigned"].sum() >= 5
    assert table["above_cutoff"].notna().any()


def test_an_ordinary_fit_loses_nothing(tmp_path):
    fit = regression()
    assert json.loads(summary_json(fit.posterior))["withheld"] == []
    whole, shared = (
        result_tables(fit.posterior, rows=False),
        result_tables(shared_view(fit).posterior, rows=False),
    )
    assert [name for name in whole if not whole[name].equals(shared[name])] in ([], ["total_score"])
    with warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", bayeslcr.ConvergenceWarning)
        assert without_rows(fit, tmp_path).predict(survey().set_axis(_columns(fit), axis=1)).size


def _columns(fit):
    return [fit.posterior.codebook.items[0].name, *survey().columns[1:]]


def test_the_total_score_has_no_small_cell_and_no_outer_end(stray):
    whole, bands = stray.checks.total_score, shared_view(stray).checks.total_score
    assert whole.loc[60, "observed"] == 1
    assert bands["observed"].min() >= 5 and bands["observed"].sum() == 120
    assert bands.index[-1].endswith("or more") and bands[["first", "last"]].max(axis=None) < 40
    assert shared_view(stray).plot.total_score().axes[0].get_xlim()[1] < 40


def test_each_line_of_the_map_is_a_group():
    matrix = np.asarray(shared_view(regression()).plot.coclustering().axes[0].images[0].get_array())
    assert np.unique(matrix, axis=0, return_counts=True)[1].min() >= 5
    assert matrix.mean() == pytest.approx(np.nanmean(regression().coclustering()), abs=0.01)


def test_an_outcomes_interval_never_ends_at_one_respondents_value():
    data = survey(rows=120, items=4)
    in_one = quick(data, "q*", classes=2).membership[2] > 0.5
    data["pay"] = np.where(in_one, 7300.0, 100.0) + np.linspace(0, 42.137, 120)
    fit = quick(data, "q*", classes=2, outcomes="pay")
    assert fit.outcomes["upper"].max() > data["pay"].max()  # The correction overshoots.
    assert not fit.outcomes[["lower", "upper"]].isin(list(data["pay"])).any(axis=None)


@pytest.mark.parametrize(
    ("where", "shown"),
    [
        ("group == 'north'", True),
        ("group != 'north'", True),
        ("age >= 18 and age < 65 and q2 in (1, 2)", True),
        ("person != 'secret-00003'", False),
        ("not (person == 'secret-00003')", False),
        ("group == 'north' or person == 'secret-00003'", False),
        ("group != 'north' and person != 'secret-00003'", False),
        ("score < 11.37", False),
    ],
)
def test_a_condition_is_repeated_only_if_it_names_nobody(where, shown):
    fit = quick(survey(rows=90), "q*", classes=1, where=where, draws=10)
    assert (json.loads(summary_json(fit.posterior))["settings"]["where"] == where) == shown
    assert (shared_view(fit).posterior.codebook.layout.where == where) == shown


def test_customary_codes_are_repeated():
    missing = {"*": [-9, "Refused"], "age": [999]}
    fit = quick(survey(rows=90), "q*", "age", classes=1, missing=missing, draws=10)
    assert json.loads(summary_json(fit.posterior))["settings"]["missing"] == missing


@given(st.lists(st.floats(-1e6, 1e6).map(lambda own: round(own, 3)), min_size=13, unique=True))
def test_a_curve_ends_inside_the_outer_five_and_a_clip_outside_everyone(values):
    sizes, ordered = groups.tally(values, np.ones(len(values), int)), sorted(values)
    low, high = groups.inner_bounds(sizes, 0.01)
    assert ordered[4] - 1e-6 <= low < high <= ordered[-5] + 1e-6
    low, high = groups.outer_bounds(sizes)
    assert low <= ordered[0] + 1e-6 and ordered[-1] - 1e-6 <= high


def test_a_curves_ends_are_nobodys_value(stray):
    ages = stray.probability_curve("age").index.unique("age")
    assert not np.isin(ages[[0, -1]], with_strays(1)["age"]).any() and ages[-1] < 60


@given(st.lists(st.integers(0, 9), min_size=1))
def test_bands_hold_everyone_in_groups_of_five(sizes):
    held = np.add.reduceat(sizes, groups.band_starts(np.array(sizes)))
    assert held.sum() == sum(sizes) and held.min() >= min(5, sum(sizes))


@pytest.mark.parametrize(
    ("name", "options", "marker"),
    [
        ("28_free_text.csv", {"classes": 2}, "PRIVATE"),
        ("29_class_of_one.csv", {"classes": 3, "outcomes": "income"}, r"(?<![\d.])73,?421\b"),
    ],
)
def test_the_reference_faults(shared, name, options, marker, tmp_path):
    path = shared / "faults" / name
    assert re.search(marker, path.read_text("utf-8"))
    assert not leaks(shared_outputs(quick(path, "q*", **options), tmp_path)[0], marker)
