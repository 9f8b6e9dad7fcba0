import checks as study
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from studies import QUICK, quick_fit

import bayeslcr
from bayeslcr.posterior.analysis import checks
from bayeslcr.report import analysis_tables as further


def test_a_planted_pair_is_found_and_clean_data_rarely_flagged():
    replicates = 8
    design, seeds = "simulation 1, 500 rows", range(1, replicates + 1)
    rates = pd.DataFrame([study.replicate(design, QUICK["draws"], seed) for seed in seeds]).mean()
    most = binom.ppf(0.999, replicates, 0.05) / replicates
    assert rates["planted_found"] >= 1 - most
    assert rates[["clean_any_pair", "clean_total"]].max() <= most


def test_answers_missing_by_class_or_never_given_together_are_no_alarm():
    data = bayeslcr.simulate(1, 1500, 2)
    skipped = (data["y1"] == 1) & (np.random.default_rng(1).random(1500) < 0.8)
    data[["y2", "y3"]] = data[["y2", "y3"]].mask(skipped, axis=0)
    data.loc[::2, "y5"] = data.loc[1::2, "y6"] = None
    found = quick_fit(data, "y*", classes=2).checks
    assert not found.pairs["flagged"].any() and not found.total_flagged
    assert np.isnan(found.pairs.loc[("y5", "y6"), "correlation"])
    assert np.allclose(found.total_score[["observed", "expected"]].sum(), 1500)


def test_too_few_classes_are_flagged_and_counts_are_honoured():
    slides = bayeslcr.datasets.carcinoma()
    fit = quick_fit(slides.value_counts().reset_index(), "?", counts="count", classes=1)
    assert fit.checks.pairs["flagged"].all() and fit.checks.total_flagged
    positions = slides.apply(lambda column: pd.factorize(column, sort=True)[0])
    assert (
        fit.checks.total_score["observed"].tolist() == np.bincount(positions.sum(axis=1)).tolist()
    )
    expected = positions.corr().loc["A", "B"]
    assert fit.checks.pairs.loc[("A", "B"), "correlation"] == pytest.approx(expected, abs=0.02)
    assert "21 of 21 item pairs" in fit.checks.verdict
    pd.testing.assert_frame_equal(fit.checks.pairs, fit.given(1).checks.pairs)


def test_a_guessed_order_enters_no_number():
    steps = ["calm", "wild", "tense"]
    numbers = bayeslcr.simulate(1, 300)[["y1", "y2", "y3"]]
    words = numbers.map(lambda answer: steps[answer - 1])

    declared = quick_fit(words, "y*", classes=1, answers=steps).checks
    expected = numbers.corr().loc["y1", "y2"]
    assert declared.pairs.loc[("y1", "y2"), "correlation"] == pytest.approx(expected, abs=0.02)
    assert_totals(declared, numbers.sum(axis=1))

    unknown = quick_fit(words, "y*", classes=1)
    assert unknown.checks.pairs["correlation"].isna().all() and unknown.checks.total_flagged
    assert (
        unknown.checks.pairs["flagged"].all() and "blank" in further.pairs(unknown.posterior).note
    )
    assert_totals(unknown.checks, (words != words.mode().iloc[0]).sum(axis=1))
    assert "most common answer" in unknown.checks.verdict

    mixed = quick_fit(numbers.assign(y3=words["y3"]), "y*", classes=1).checks
    assert mixed.pairs["correlation"].dropna().index.tolist() == [("y1", "y2")]
    assert_totals(mixed, numbers["y1"] + numbers["y2"])
    assert "leaves out 1 item" in mixed.verdict


def assert_totals(found, totals):
    assert found.total_score.query("observed > 0")["observed"].to_dict() == dict(
        totals.value_counts()
    )


@pytest.mark.parametrize("missing", [0, 0.1])
def test_the_caption_says_whether_answers_were_filled_in(missing):
    fit = quick_fit(bayeslcr.simulate(1, 100, missing=missing), "y*", classes=1)
    texts = " ".join(" ".join(own.get_text().split()) for own in fit.plot.total_score().texts)
    assert ("drawn from the model" in texts) == bool(missing)


def test_subsampling_is_stated(monkeypatch):
    monkeypatch.setattr(checks, "_MOST_CELLS", 1000)
    monkeypatch.setattr(checks, "_MOST_PAIRED_ANSWERS", 13)
    found = quick_fit(bayeslcr.simulate(1, 900), "y*", classes=2).checks
    assert "500 of the 900 respondents" in found.verdict and "4 of the 8 items" in found.verdict
    assert found.total_score["observed"].sum() == 500 and len(found.pairs) == 6


def test_one_item_and_few_draws():
    data = bayeslcr.simulate(1, 50)
    assert "no pair" in quick_fit(data, "y1", classes=1).checks.verdict
    assert "can tell nothing" in quick_fit(data, "y*", classes=2, draws=4).checks.verdict
