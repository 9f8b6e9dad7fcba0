import numpy as np
import pandas as pd
import pytest
from studies import quick_fit, reloaded

import bayeslcr
from bayeslcr import InputError
from bayeslcr.api.study import Study
from bayeslcr.model.simulation import SCENARIOS
from bayeslcr.posterior.analysis.subscales import row_scores


def test_scores_and_profiles(tmp_path):
    data = bayeslcr.simulate(1, 3000, missing=0.05)
    fit = quick_fit(data, "y*", classes=2, subscales={"a": "y[1-3],-y2", "b": ["y4"]})
    expected = (data["y1"] + 4 - data["y2"] + data["y3"]).to_numpy(float, na_value=np.nan)
    assert np.array_equal(fit.subscale_scores["a"], expected, equal_nan=True)
    means = np.array(SCENARIOS[1].answer_probabilities)[:3, ::-1] @ [1, 2, 3]
    table = fit.subscale_profiles.loc["a"]
    assert np.all(
        np.abs(table["mean"] - (means[0] + 4 - means[1] + means[2] - 3) / 6) < 4 * table["sd"]
    )
    plain = ((fit.subscale_scores["a"] - 3) / 6).groupby(fit.assigned).mean()
    assert np.allclose(table["assigned_mean"], plain)
    shared = reloaded(fit, tmp_path / "fit.nc", rows=False).subscale_profiles
    pd.testing.assert_frame_equal(shared, fit.subscale_profiles.drop(columns="assigned_mean"))


WORDS = pd.DataFrame(
    {
        "a": ["often", "never", "sometimes"] * 5,
        "gap": ["often", "never", "never"] * 5,
        "odd": ["calm", "wild", "tense"] * 5,
        "same": 1,
        "steady": "sometimes",
        "unsure": ["often", "never", "sometimes", "don't know", "never"] * 3,
        "dictionary": pd.Categorical(["wild", "calm", "tense"] * 5, ["wild", "calm", "tense"]),
        "blank": None,
    }
)
REAL = {"unsure": ["don't know"]}


def test_words_score_by_their_order():
    answers = {"gap": ["never", "sometimes", "often"], "odd": ["calm", "tense", "wild"]}
    fit = quick_fit(WORDS, "*", classes=1, answers=answers, real=REAL, subscales={"s": "a,gap,odd"})
    assert fit.subscale_scores["s"].tolist()[:3] == [7, 5, 5]


def test_an_item_that_everyone_answered_alike_takes_its_subscales_scale():
    data = pd.DataFrame({"a": [0, 1, 2, 3] * 5, "b": [3, 2, 1, 0] * 5, "same": 1, "words": "never"})
    data["other"] = ["never", "sometimes", "often", "often"] * 5
    fit = quick_fit(data, "*", classes=1, subscales={"s": "a,b,-same", "t": "words,other"})
    assert fit.subscale_scores[:3].to_numpy().tolist() == [[5, 2], [5, 3], [5, 4]]
    assert fit.subscale_profiles["assigned_mean"].tolist() == pytest.approx([5 / 9, 1.25 / 4])
    assert fit.subscale_profiles["mean"].tolist() == pytest.approx([5 / 9, 1.25 / 4], abs=0.02)


@pytest.mark.parametrize(
    "steps",
    [
        ["15 minutes or less", "16-30 minutes", "31-60 minutes", "More than 1 hour"],
        ["Never", "Rarely", "Often", "Always"],
        ["None", "Several", "Most", "Every one"],
    ],
)
@pytest.mark.parametrize("as_categories", [False, True])
def test_words_are_scored_in_their_true_order_or_not_at_all(steps, as_categories):
    places = [3, 0, 2, 1] * 5
    words = [steps[place] for place in places]
    data = pd.DataFrame({"q": pd.Categorical(words, words[:4]) if as_categories else words})
    try:
        study = Study.of(data, items="q", subscales={"s": "q"})
    except InputError as error:
        assert "needs the order" in str(error)
        # Any order that the message declares is the true one.
        assert str(steps) in str(error) or "LOWEST" in str(error)
        study = Study.of(data, items="q", subscales={"s": "q"}, answers=steps)
    assert (row_scores(study.dataset, study.attachments.subscales)[:, 0] - 1).tolist() == places


@pytest.mark.parametrize(
    ("subscales", "message"),
    [
        ({"s": "a,gap"}, "list all that it offers"),
        ({"s": "odd"}, "needs the order"),
        ({"s": "dictionary"}, "needs the order"),
        ({"s": "unsure"}, "no score for"),
        ({"s": "a,blank"}, "nobody answered"),
        ({"s": "steady"}, "only one answer"),
        ({"s": "a,same"}, "only one answer"),
        ({"s": "a,z"}, "only the fit's items"),
        ({"s": []}, "no items"),
        (["a"], "Give subscales as"),
    ],
)
def test_a_score_is_never_guessed(subscales, message):
    with pytest.raises(InputError, match=message):
        Study.of(WORDS, items="*", real=REAL, subscales=subscales)
