import numpy as np
import pandas as pd
import pytest
from studies import quick_fit, reloaded

import bayeslcr
from bayeslcr import InputError
from bayeslcr.api.study import Study
from bayeslcr.model.simulation import SCENARIOS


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
    }
)


def test_words_score_by_their_order():
    answers = {"gap": ["never", "sometimes", "often"], "odd": ["calm", "tense", "wild"]}
    fit = quick_fit(WORDS, "*", classes=1, answers=answers, subscales={"s": "a,gap,odd"})
    assert fit.subscale_scores["s"].tolist()[:3] == [7, 5, 5]


@pytest.mark.parametrize(
    ("subscales", "message"),
    [
        ({"s": "a,gap"}, "list all that it offers"),
        ({"s": "odd"}, "needs the order"),
        ({"s": "a,same"}, "only one answer"),
        ({"s": "a,z"}, "only the fit's items"),
        ({"s": []}, "no items"),
        (["a"], "Give subscales as"),
    ],
)
def test_a_score_is_never_guessed(subscales, message):
    with pytest.raises(InputError, match=message):
        Study.of(WORDS, items="*", subscales=subscales)
