from types import SimpleNamespace

import numpy as np
import outcomes as script
import pandas as pd
import pytest
from scipy.stats import binom, t
from studies import QUICK, quick_fit, reloaded

import bayeslcr
from bayeslcr import InputError


@pytest.fixture(scope="module")
def data():
    data = bayeslcr.simulate(1, 600, missing=0.05)
    noise = np.random.default_rng(1).standard_normal(600)
    data["score"] = (data["true_class"] + noise).mask(data.index % 9 == 0)
    data["grade"] = (noise > 0) + data["true_class"]
    data.loc[5, "x1"] = None
    return data.assign(person=[f"p{row}" for row in data.index])


@pytest.fixture(scope="module")
def fit(data):
    options = {"outcomes": "score,grade", "categorical": "grade", "id": "person"}
    return quick_fit(data, "y*", "x1", classes=2, **options)


def test_unbiased_and_covering_when_outcomes_depend_on_a_predictor():
    replicates = 16
    given = SimpleNamespace(replicates=replicates, rows=1000, entropy=0.6, draws=QUICK["draws"])
    records = script.study(SimpleNamespace(map=map), "predictor", given)
    table, limit = script.summary(records), t.ppf(0.9998, replicates - 1)
    assert (table["bias"].abs() < limit * table["bias_se"]).all()
    assert (table["uncorrected_bias"].abs() > limit * table["bias_se"]).any()
    trials = 3 * replicates  # the outcomes of one class err together
    assert records["covered"].mean() >= binom.ppf(0.001, trials, 0.95) / trials


def test_one_class_gives_the_plain_mean_and_its_error(data):
    counted = data.assign(n=1 + data.index % 4)
    fit = quick_fit(counted, "y*", classes=1, outcomes="score", counts="n", draws=1000)
    scores = counted["score"].repeat(counted["n"]).dropna()
    estimate, described = fit.outcomes.iloc[0], fit.assigned_description.iloc[0]
    assert estimate["mean"] == pytest.approx(scores.mean(), abs=0.1 * scores.sem())
    assert estimate["sd"] == pytest.approx(scores.sem(), rel=0.07)
    assert described.tolist() == pytest.approx([len(scores), scores.mean(), scores.std()])


def test_views_and_files_keep_the_outcomes(fit, tmp_path):
    assert np.allclose(fit.outcomes.loc["grade", "mean"].groupby("class").sum(), 1)
    view = reloaded(fit.relabel(["big", "small"], reference="small"), tmp_path / "fit.nc")
    assert view.outcomes["mean"].tolist() == fit.outcomes["mean"].tolist()
    gaps = [own.outcomes["difference"].dropna().to_numpy() for own in (fit, view)]
    assert np.allclose(gaps[0], -gaps[1])


def test_a_fit_without_rows_holds_no_outcomes(fit, tmp_path):
    shared = reloaded(fit, tmp_path / "fit.nc", rows=False)
    assert fit.extras.outcomes["score"].iloc[1].tobytes() not in (tmp_path / "fit.nc").read_bytes()
    for name in ("outcomes", "assigned_description", "checks", "classification", "subscale_scores"):
        with pytest.raises(InputError, match="rows=False"):
            getattr(shared, name)


def test_outcomes_can_be_added_to_the_same_rows_only(fit, data):
    added = fit.with_outcomes(data.fillna({"score": -99}), "score", missing=[-99])
    pd.testing.assert_frame_equal(added.outcomes.loc["score"], fit.outcomes.loc["score"])
    assert added.provenance.reading["missing"] == {"score": [-99]}
    for other in (data[::-1], data[1:], data.assign(x1=-data["x1"]), data.assign(person="p0")):
        with pytest.raises(InputError, match="same order"):
            fit.with_outcomes(other, "score")
    with pytest.raises(InputError, match="both an item and an outcome"):
        fit.with_outcomes(data, "y1")


def test_what_cannot_be_corrected_is_blank_and_explained(fit, data):
    noise = quick_fit(data, "y5,y6,y7,y8", classes=2, outcomes="score", select="none")
    assert noise.outcomes.isna().all(axis=None) and "too poorly" in noise.outcomes_verdict
    further = data.assign(total=data.filter(like="y").sum(axis=1), rare=data["x2"][:4])
    added = fit.with_outcomes(further, "total,rare")
    assert added.outcomes.isna().all(axis=None)
    assert "total is computed from the items" in added.outcomes_verdict
    assert "have a value of rare" in added.outcomes_verdict
    assert added.assigned_description.loc["total", "mean"].notna().all(axis=None)
