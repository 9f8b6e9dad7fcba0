"""What is done with a multilevel fit: reading its groups, its tables, predictions and privacy."""

import docx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from studies import QUICK, quick_fit, reloaded

import bayeslcr
from bayeslcr import InputError
from bayeslcr.data.dataset import prepare
from bayeslcr.posterior.analysis.analysis import shareable

NUMBERS = {"groups": "school", "classes": 3, "group_classes": 2}


def named(data):
    return data.assign(school="Academy" + data["group"].astype(str)).drop(columns="group")


@pytest.fixture(scope="module")
def data():
    frame = named(bayeslcr.simulate(7, 1200))
    later = frame["true_class"] + np.random.default_rng(0).normal(size=len(frame))
    return frame.assign(later=later, x2=frame["x2"].mask(frame.index % 10 == 0))


@pytest.fixture(scope="module")
def fit(data):
    fit = quick_fit(data, "y*", "x1,x2", outcomes="later", **NUMBERS)
    order = fit.outcomes["mean"].droplevel([0, 1]).sort_values().index
    return fit.relabel(order=list(order), reference=order[0])


def test_the_tables_have_the_truth(fit, data):
    truth = data.groupby("school", sort=False)["true_group_class"].first()
    assert list(fit.group_membership.index) == list(truth.index)
    assert bayeslcr.adjusted_rand_index(fit.group_membership.idxmax(axis=1), truth) > 0.8
    kinds = fit.group_membership.idxmax(axis=1)[data["school"]].to_numpy()
    shares = pd.crosstab(kinds, data["true_class"], normalize="index").to_numpy()
    assert np.all(abs(fit.group_shares["mean"] - shares.ravel()) < 3 * fit.group_shares["sd"])
    members, overall = (
        np.bincount(kinds)[1:] / len(kinds),
        data["true_class"].value_counts(True, False).sort_index(),
    )
    between = members @ (shares - overall.to_numpy()) ** 2
    wanted = [*between / overall / (1 - overall), between.sum() / (1 - overall @ overall)]
    assert np.all(abs(fit.group_variation["mean"] - wanted) < 3 * fit.group_variation["sd"])
    slopes = fit.coefficients.xs("x1", level="term")
    assert np.all(abs(slopes["mean"] - [0.5, 0.8]) < 3.5 * slopes["sd"])
    assert np.all(abs(fit.outcomes["mean"] - [1, 2, 3]) < 3.5 * fit.outcomes["sd"])
    assert fit.group_class_shares["mean"].is_monotonic_decreasing


def test_probabilities_are_averaged_over_the_classes_of_groups(fit):
    intercepts = np.array([(0, -0.7, -1), (0, 0.7, 1)]) + np.array([0, -0.4, -0.9])
    wanted = softmax(intercepts + 2 * np.array([0, 0.5, 0.8]), axis=1).mean(axis=0)
    table = fit.class_probabilities({"x1": 2, "x2": 0})
    assert np.all(abs(table["mean"] - wanted) < 3 * table["sd"])
    assert fit.shares["mean"].to_numpy() == pytest.approx(fit.membership.mean(), abs=0.01)


def test_known_groups_keep_their_class_and_new_ones_are_judged_by_their_members(fit, data):
    pd.testing.assert_frame_equal(fit.predict(data), fit.membership)
    row = data.iloc[[1]].assign(**{f"y{j}": np.nan for j in range(1, 9)})
    surest = [fit.group_membership[h].idxmax() for h in (1, 2)]
    rows = pd.concat([row.assign(school=it) for it in (*surest, "new", "")], ignore_index=True)
    found = fit.predict(rows, scores=True)
    share = fit.group_class_shares["mean"][1]
    assert found["group_class_1"].tolist() == pytest.approx([1, 0, share, share], abs=0.01)
    assert found[1][2] == pytest.approx(share * found[1][0] + (1 - share) * found[1][1], abs=0.01)
    assert fit.predict(row.drop(columns="school"))[1].item() == pytest.approx(found[1][2])
    renamed = fit.predict(data.assign(school="other" + data["school"]), scores=True)
    assert renamed["group_class_1"].to_numpy() == pytest.approx(
        fit.group_membership[1][data["school"]]
    )


def test_a_saved_fit_is_whole_and_can_go_on(fit, tmp_path):
    again = reloaded(fit, tmp_path / "fit.nc")
    for name in ("group_shares", "group_membership", "group_variation", "membership"):
        pd.testing.assert_frame_equal(getattr(again, name), getattr(fit, name))
    assert again.summary() == fit.summary()
    assert again.extend(20, progress=False).posterior.run.kept == QUICK["draws"] + 20
    assert "group_share" in fit.to_arviz().posterior


def test_no_code_reaches_what_is_shared(fit, data, tmp_path):
    shared = reloaded(fit, tmp_path / "shared.nc", rows=False)
    for name in ("report.html", "paper.tex", "paper.docx"):
        fit.report(tmp_path / name)
    text = " ".join(it.text for it in docx.Document(tmp_path / "paper.docx").paragraphs)
    assert "Vermunt, J. K. (2003)" in text and "Group class 2 had" in text
    assert "Academy" not in text + fit.summary()
    assert not any(b"Academy" in path.read_bytes() for path in tmp_path.iterdir())
    pd.testing.assert_frame_equal(shared.group_shares, fit.group_shares, atol=1e-5)
    with pytest.raises(InputError, match="rows"):
        _ = shared.group_membership
    with pytest.warns(UserWarning, match="every group counts as new"):
        assert shared.predict(data.dropna()).sum(axis=1).to_numpy() == pytest.approx(1)


def test_a_class_of_a_few_groups_is_withheld(tmp_path):
    data = named(bayeslcr.simulate(7, 1500))
    few = data["school"][data["true_group_class"] == 2].unique()[:3]
    data = data[(data["true_group_class"] == 1) | data["school"].isin(few)]
    fit = quick_fit(data, "y*", "x1", **NUMBERS)
    assert fit.group_shares.notna().all(axis=None) and "Group class 2" in fit.summary()
    shared = reloaded(fit, tmp_path / "shared.nc", rows=False)
    assert shared.group_shares.loc[2].isna().all(axis=None) and shared.group_variation.isna().all(
        axis=None
    )
    draws, whole = shared.posterior.draws, fit.posterior.draws
    assert np.isnan(draws.group_members).all() and not draws.group_intercepts.any()
    own = np.diff(whole.coefficients[..., 0] + whole.group_intercepts[..., 0])
    assert np.diff(draws.coefficients[..., 0]) == pytest.approx(own, abs=1e-5)
    assert shareable(fit.posterior).attachments.withheld.group_classes == [1]
    fit.report(tmp_path / "report.html")
    assert "Fewer than five groups" in (tmp_path / "report.html").read_text()


def test_groups_of_one_and_of_ten_thousand():
    data = bayeslcr.simulate(7, 40_000)
    large = data["true_group_class"].astype(str)
    large += (data.groupby("true_group_class").cumcount() // 10_000).astype(str)
    data = data.assign(school=large.where(data.index >= 300, data.index.astype(str) + "alone"))
    fit = quick_fit(data, "y*", **NUMBERS)
    sizes = data["school"].value_counts()
    assert (sizes.min(), sizes.max()) == (1, 10_000)
    certainty = fit.group_membership.max(axis=1)
    assert certainty[sizes.index[0]] == pytest.approx(1) and certainty[sizes.index[-1]] < 0.95
    shares = pd.crosstab(data["true_group_class"], data["true_class"], normalize="index")
    assert sorted(fit.group_shares["mean"]) == pytest.approx(sorted(shares.stack()), abs=0.015)


def test_weights_that_are_the_same_in_a_group_count_as_copies_of_it(data):
    data = data.assign(weight=np.where(data["true_group_class"] == 2, 4, 1))
    fit = quick_fit(data, "y*", weights="weight", **NUMBERS)
    share = np.average(data["true_group_class"] == 2, weights=data["weight"])
    assert fit.group_class_shares["mean"][1] == pytest.approx(share, abs=0.05)


def test_compare_has_the_chosen_classes_of_groups_in_every_row(data):
    with pytest.warns(bayeslcr.ConvergenceWarning):
        table = bayeslcr.compare(data, "y*", [1, 2, 3], groups="school", progress=False, **QUICK)
    assert table["parameters"].tolist() == [8, 19, 29]
    assert table["recommended"].tolist() == [False, False, True]
    assert "2 classes of groups" in table.attrs["recommendation"]


@settings(max_examples=10)
@given(seed=st.integers(0, 999))
def test_a_predictor_of_groups_is_filled_in_from_any_member(data, seed):
    level = data["school"].str.len() % 2
    data = data.assign(level=level, kind=level.map({0: "rural", 1: "urban"}))
    kept = (np.random.default_rng(seed).random(len(data)) < 0.3) | (data.index % 30 == seed % 30)
    gaps = data.assign(level=data["level"].where(kept), kind=data["kind"].where(kept))
    for name in ("level", "kind"):
        one, other = (prepare(it, "y*", [name, "x1"], groups="school") for it in (gaps, data))
        pd.testing.assert_frame_equal(one.predictors, other.predictors)
        assert one.codebook.multilevel.predictors == (name,)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda data: data["school"].mask(data.index == 7), {}, "gives no group for 1 row"),
        (lambda data: "one", {}, "only one group"),
        (lambda data: data.index, {}, "different value for every respondent"),
        (lambda data: data["school"], {"strata": "true_class"}, "lies in several strata"),
        (lambda data: data["true_group_class"], {"group_classes": 3}, "are 2 groups"),
        (lambda data: data["school"], {"groups": None}, "needs a column of groups"),
        (lambda data: data["school"], {"group_classes": 11}, "from 1 to 10"),
    ],
)
def test_mistakes_are_named(data, change, options, message):
    with pytest.raises(InputError, match=message):
        quick_fit(data.assign(school=change(data)), "y*", **NUMBERS | options)
