import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import QUICK, reloaded

import bayeslcr
from bayeslcr import InputError, cshq
from bayeslcr.cshq import simulation

REVERSED = ["BR1", "BR2", "SOD1", "SD2", "SD3", "DS1"]
RAW = {"reversal": "raw", "sleepiness": "1-3"}


def sheet(*rows):
    return pd.DataFrame([np.broadcast_to(row, 33) for row in rows], columns=cshq.ITEMS, dtype=float)


def test_scores_worked_by_hand():
    scores = cshq.score(sheet(1, 3), **RAW)
    assert scores[list(cshq.SUBSCALES)].to_numpy().tolist() == [
        [10, 3, 7, 4, 3, 7, 3, 10],
        [14, 1, 5, 12, 9, 21, 9, 22],
    ]
    assert scores["total"].tolist() == [45, 87]


@settings(max_examples=10)
@given(st.lists(st.integers(1, 3), min_size=33, max_size=33))
def test_every_coding_gives_the_same_scores(row):
    raw = sheet(row)
    expected = cshq.score(raw, **RAW)
    applied = raw.assign(**4 - raw[REVERSED], **raw[["DS7", "DS8"]] - 1)
    worded = raw.map({1: "Rarely (0-1)", 2: " SOMETIMES", 3: "3 = Usually"}.get).assign(
        **raw[["DS7", "DS8"]].map({1: "Not sleepy", 2: "Very sleepy", 3: "Falls asleep"}.get)
    )
    numbered = {code: f"q{at}" for at, code in enumerate(cshq.ITEMS)}
    for scores in (
        cshq.score(applied, reversal="applied", sleepiness="0-2"),
        cshq.score(worded),
        cshq.score(worded, reversal="applied"),
        cshq.score(cshq.answers(expected)),
        cshq.score(raw.rename(columns=numbered), columns=numbered, **RAW),
        cshq.score(raw.assign(BR4=raw["SA1"]).rename(columns={"SA3": "br6"}), **RAW),
    ):
        pd.testing.assert_frame_equal(scores, expected)


def test_the_cutoff_and_missing_answers():
    data = sheet(*([2] * raised + [1] * (33 - raised) for raised in (7, 8, 9, 10, 10)))
    data.iloc[3, -3:] = data.iloc[4, -4:] = 9
    options = {"reversal": "applied", "sleepiness": "1-3", "missing": [9]}
    scores = cshq.score(data, **options)
    assert scores["above_cutoff"].tolist() == [False, False, True, pd.NA, pd.NA]
    assert cshq.cutoff_counts(scores).tolist() == [1, 1, 1, 2]
    scores = cshq.score(data, cutoff="at-or-above", prorate=True, **options)
    assert scores["above_cutoff"].tolist() == [False, True, True, True, pd.NA]
    assert scores["total"][3] == 44 and np.isnan(scores["Daytime sleepiness"][3])


@pytest.mark.parametrize("sleepiness_scores", ["1-3", "0-2"])
def test_prevalence_under_every_rule(sleepiness_scores):
    data = sheet(*([2] * raised + [1] * (33 - raised) for raised in (7, 8, 9, 10, 11, 11)))
    data.iloc[-1, 0] = None
    scores = cshq.score(
        data, reversal="applied", sleepiness="1-3", sleepiness_scores=sleepiness_scores
    )
    table = cshq.prevalence(scores)
    assert table["respondents"].tolist() == [3, 4, 1, 2]
    assert table["percent"].tolist() == [60, 80, 20, 40]
    assert scores["above_cutoff"].sum() == (3 if sleepiness_scores == "1-3" else 1)
    assert cshq.prevalence(scores, [1, 1, 1, 1, 6, 9])["percent"].tolist() == [80, 90, 60, 70]


def test_sleepiness_can_score_from_zero():
    data = cshq.simulate(40)
    data.loc[1, "DS7"] = data.loc[2, "P1"] = None
    usual = cshq.score(data, prorate=True)
    lower = cshq.score(data, prorate=True, sleepiness_scores="0-2")
    changed = {"DS7": 1, "DS8": 1, "Daytime sleepiness": 2, "total": 2}
    for name in [*cshq.ITEMS, *cshq.SUBSCALES, "total"]:
        pd.testing.assert_series_equal(lower[name], usual[name] - changed.get(name, 0))
    assert lower.loc[3:, "total"].tolist() == lower.loc[3:, list(cshq.ITEMS)].sum(axis=1).tolist()
    pd.testing.assert_frame_equal(cshq.answers(lower), cshq.answers(usual))
    with pytest.raises(InputError, match="all its columns"):
        cshq.answers(lower[list(cshq.ITEMS)])


def test_value_labels_are_raw_answers(tmp_path):
    path, labels = tmp_path / "a.sav", {1: "rarely", 2: "sometimes", 3: "usually"}
    pyreadstat.write_sav(sheet(1), path, variable_value_labels=dict.fromkeys(REVERSED, labels))
    assert cshq.score(path, sleepiness="1-3")["total"].tolist() == [45]
    with pytest.raises(InputError, match="raw coding"):
        cshq.score(path, sleepiness="1-3", reversal="applied")


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (sheet(1), {"sleepiness": "1-3"}, "--reversal"),
        (sheet(3), {"reversal": "raw"}, "--sleepiness"),
        (sheet(3), RAW | {"sleepiness": "0-2"}, "or 0 to 2"),
        (sheet(1), RAW | {"reversal": True}, "'raw' or 'applied'"),
        (sheet(1), RAW | {"sleepiness_scores": "0-3"}, "'1-3' or '0-2'"),
        (sheet(1), RAW | {"cutoff": 41}, "at-or-above"),
        (sheet(1).set_axis(range(1, 34), axis=1), RAW, "differ between versions"),
        (sheet(1).assign(BR4=2), RAW, "same question"),
        (sheet(1).assign(P1="not usually"), RAW, "'not usually'"),
        (sheet(1).assign(P1=9), RAW, "--missing P1=9"),
        (sheet(1), RAW | {"columns": {"P1": "P2"}}, "both P1 and P2"),
        (sheet(1), RAW | {"columns": {"q1": "BR1"}}, "not a CSHQ code"),
    ],
)
def test_nothing_is_guessed(data, options, message):
    with pytest.raises(InputError, match=message):
        cshq.score(data, **options)


def test_the_simulation_has_the_papers_totals():
    totals = (np.array(simulation.scenario().answer_probabilities) @ [1, 2, 3]).sum(axis=0)
    assert totals == pytest.approx([39.9, 49.9, 50.5, 66.9])


def test_a_fit_has_table_four_and_the_subscales(tmp_path):
    data = cshq.simulate()
    data.loc[1, "P1"] = data.loc[2, "asd"] = None
    data.loc[3, "age"] = 999
    fit = cshq.fit(data, "asd", classes=4, missing={"age": [999]}, progress=False)
    assert fit.diagnostics.converged and "SIMULATED" in fit.summary()
    fit.save(tmp_path / "fit.nc")
    view = bayeslcr.load(tmp_path / "fit.nc").relabel(list("ABCD"))
    scores = cshq.score(data).assign(age=data["age"].replace(999, np.nan))
    groups, table = scores.groupby(view.assigned), view.extra_tables["cshq_classes"].table
    expected = groups[["total", "age", "above_cutoff"]].mean().astype(float)
    assert np.allclose(table[["mean_total", "mean_age", "above_cutoff"]], expected)
    assert np.allclose(table["total_sd"], groups["total"].std()) and list(table.index) == [*"ABCD"]
    assert np.all(np.abs(table["share"] - list(simulation.SHARES)) < 4 * table["share_sd"])
    used = fit.assigned.notna()
    subscales = scores.loc[used, list(cshq.SUBSCALES)]
    assert np.array_equal(fit.subscale_scores[used], subscales, equal_nan=True)
    shared = reloaded(fit, tmp_path / "shared.nc", rows=False)
    assert list(shared.extra_tables) == ["cshq_cutoff", "cshq_prevalence"]
    assert shared.extra_tables["cshq_prevalence"].table.equals(cshq.prevalence(cshq.score(data)))
    assert "from 33 to 99" in shared.posterior.attachments.methods()[0]

    predicted = fit.predict(cshq.answers(scores).assign(asd=data["asd"]))
    assert np.allclose(predicted, fit.membership, equal_nan=True)
    with pytest.raises(InputError, match="never saw"):  # numbers might be reversed or not
        fit.predict(scores.assign(asd=data["asd"]))


@pytest.mark.filterwarnings("ignore::bayeslcr.ConvergenceWarning")
def test_table_four_and_figure_three_by_the_partition(tmp_path):
    data = cshq.simulate(300)
    data.iloc[:, :18] = data.iloc[:, :18].mask(np.random.default_rng(1).random((300, 18)) < 0.01)
    fit = cshq.fit(data, classes=6, describe_by="partition", progress=False, **QUICK)
    fit = reloaded(fit, tmp_path / "fit.nc")
    assert not fit.partition().equals(fit.assigned)
    groups = cshq.score(data).groupby(fit.partition())
    table = fit.extra_tables["cshq_classes"].table
    assert table["assigned"].tolist() == groups.size().reindex(fit.classes, fill_value=0).tolist()
    means = groups.mean().where(groups.count() >= 5).reindex(fit.classes)
    np.testing.assert_allclose(table["mean_total"], means["total"])
    wakings = (means["Night wakings"] - 3) / 6
    np.testing.assert_allclose(fit.subscale_profiles.loc["Night wakings", "assigned_mean"], wakings)
    drawn = [line.get_xdata()[4] for line in fit.plot.subscales().axes[0].lines]
    np.testing.assert_allclose(drawn, wakings)
    with pytest.raises(InputError, match="'assigned' or 'partition'"):
        cshq.fit(data, describe_by="vi")


@pytest.mark.filterwarnings("ignore::bayeslcr.ConvergenceWarning")
def test_a_subscale_keeps_an_item_that_everyone_answered_alike(tmp_path):
    data = cshq.simulate(150).assign(P4="rarely", SOD1="rarely", DS8="very sleepy", NW1=None)
    options = {"sleepiness_scores": "0-2", "prorate": True, "cutoff": "at-or-above"}
    fit = cshq.fit(data, classes=1, progress=False, **options, **QUICK)
    fit, scores = reloaded(fit, tmp_path / "fit.nc"), cshq.score(data, **options)
    names = [name for name in cshq.SUBSCALES if name != "Night wakings"]
    pd.testing.assert_frame_equal(fit.subscale_scores, scores[names], check_names=False)
    profiles = fit.subscale_profiles.droplevel("class")
    assert profiles.loc["Sleep onset delay", ["mean", "assigned_mean"]].tolist() == [1, 1]
    sleepy = (scores["Daytime sleepiness"].mean() - 6) / 16
    assert profiles.loc["Daytime sleepiness", "assigned_mean"] == pytest.approx(sleepy)
    assert profiles.loc["Daytime sleepiness", "mean"] == pytest.approx(sleepy, abs=0.01)
    note = fit.extra_tables["cshq_classes"].note
    assert "Night wakings has no score, as too few answered NW1" in note
    (methods,) = fit.posterior.attachments.methods()
    assert all(words in methods for words in ("0 to 2", "31 to 97", "prorated", "41 or above"))


@pytest.mark.filterwarnings("ignore::bayeslcr.ConvergenceWarning")
def test_the_items_may_be_ordinal_but_not_measured():
    cohort = cshq.simulate(rows=60)
    fit = cshq.fit(cohort, classes=1, types={"*": "ordinal", "DS7,DS8": "categorical"}, **QUICK)
    types = {item.name: item.type for item in fit.posterior.codebook.items}
    assert (types["BR1"], types["DS6"], types["DS7"]) == ("ordinal", "ordinal", "categorical")
    assert fit.provenance.reading["types"] == {"*": "ordinal", "DS7,DS8": "categorical"}
    with pytest.raises(InputError, match="has three answers, so it can't be a normal item"):
        cshq.fit(cohort, types="normal")
