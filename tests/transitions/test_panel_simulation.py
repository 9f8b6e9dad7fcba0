"""Simulated panels follow the chain that was asked for, from a scenario or from a maximum."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from bayeslcr import InputError, Scenario, simulate
from bayeslcr.api.study import Study
from bayeslcr.class_count.bootstrap import simulator
from bayeslcr.sampling.search.search import Search

SHARP = [[(0.98, 0.02), (0.02, 0.98)]] * 3
FIRST, SECOND = [(0.9, 0.1), (0.4, 0.6)], [(0.5, 0.5), (0.1, 0.9)]
SLOPES = {"treated": [(0, -1), (1.5, 0)], "stress": [(0, 0.8), (0, 0)], "x1": [(0, 0), (-0.5, 0)]}
SCENARIO = Scenario(SHARP, [(0, 0), (0, 1)], transitions=[FIRST, SECOND], transition_slopes=SLOPES)


def test_each_move_has_its_probability_given_the_predictors_where_it_ends():
    frame = simulate(SCENARIO, 20_000)
    frame["origin"] = frame.groupby("id")["true_class"].shift()
    assert (frame.groupby("id")[["x1", "treated"]].nunique() == 1).all(axis=None)
    for (wave, origin), rows in frame.dropna().groupby(["wave", "origin"]):
        h = int(origin) - 1
        log_odds = np.log([FIRST, SECOND][wave - 2][h]) + sum(
            np.outer(rows[name], slopes[h]) for name, slopes in SLOPES.items()
        )
        residuals = (rows["true_class"] == 2) - softmax(log_odds, axis=1)[:, 1]
        scores = rows[list(SLOPES)].assign(one=1).mul(residuals, axis=0)
        assert (scores.sum().abs() < 4.5 * np.sqrt((scores**2).sum())).all()


def test_dropout_follows_the_last_answer_and_only_takes_out_rows():
    whole = simulate(5, 10_000, waves=3, missing=0.1).set_index(["id", "wave"])
    kept = simulate(5, 10_000, waves=3, missing=0.1, dropout=(0.1, 0.4)).set_index(["id", "wave"])
    pd.testing.assert_frame_equal(kept, whole.loc[kept.index])
    answers = kept["y1"].unstack()
    attended = kept["true_class"].unstack().notna()
    assert attended[1].all() and not (attended[3] & ~attended[2]).any()
    for wave in (1, 2):
        leaving = (~attended[wave + 1]).groupby(answers[wave]).mean()
        np.testing.assert_allclose(leaving, (0.1, 0.4), atol=0.03)


def test_a_person_has_one_trait():
    frame = simulate(replace(SCENARIO, loadings={"y1": 1.0}), 50)
    assert (frame.groupby("id")["true_trait"].nunique() == 1).all()
    options = {"id": "id", "wave": "wave", "transition_predictors": list(SLOPES), "trait": True}
    assert frame.attrs["links"] == options


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: simulate(1, waves=3), "need a scenario with transitions"),
        (lambda: simulate(1, dropout=0.1), "needs a scenario with waves"),
        (lambda: simulate(5, waves=1), "from 2 to"),
        (lambda: simulate(5, dropout=1), "below 1"),
        (lambda: simulate(5, dropout=(0.1, 0.2, 0.3)), "each answer"),
        (lambda: simulate(SCENARIO, waves=5), "need 4 matrices"),
        (lambda: replace(SCENARIO, transitions=[(0.5, 0.6), (0.5, 0.5)]), "sum to 1"),
        (lambda: replace(SCENARIO, transitions=np.eye(3)), "2 by 2"),
        (lambda: replace(SCENARIO, transition_slopes={"z": np.eye(2)}), "diagonal is 0"),
        (lambda: replace(SCENARIO, transition_slopes={"x2": np.zeros((2, 2))}), "be called"),
        (lambda: replace(SCENARIO, outliers=0.1), "cannot have outliers"),
        (lambda: SCENARIO.membership(simulate(SCENARIO, 5)), "only for a study of one time"),
    ],
)
def test_mistakes_are_refused(mistake, words):
    with pytest.raises(InputError, match=words):
        mistake()


def test_the_bootstrap_gives_each_of_a_count_their_own_waves():
    frame = simulate(SCENARIO, 40).assign(count=2)
    study = Study.of(frame, "y*", id="id", wave="wave", counts="count", direct="wave", classes=1)
    assert len(study.dataset.by_respondent().occasions.counts) == 2 * len(frame)


def test_the_bootstrap_draws_panels_like_the_data_with_its_attendance():
    frame = simulate(SCENARIO, 3000, dropout=0.15)
    options = frame.attrs["links"] | {"transitions": "by_wave", "classes": 2}
    study = Study.of(frame, "y*", "x1", **options)
    dataset, search = study.dataset, Search(study.dataset, study.specification, None)
    mode, emissions = search.model[2].local_modes[0], search.problem.model.emissions
    drawn = simulator(dataset, study.specification, emissions, mode)(np.random.default_rng(0))
    np.testing.assert_array_equal(drawn.answers < 0, dataset.answers < 0)

    def moments(data):
        """By wave, sums of the answers times the last answers and times each predictor."""
        yes = np.where(data.attended, 2.0 * data.answers[..., 0] - 1, 0.0)
        moving = data.transition_predictors.fillna(0).to_numpy().reshape(len(yes), 2, -1)
        columns = np.dstack([np.ones((len(yes), 2)), moving])
        return yes[:, 1:, None] * np.dstack([columns, columns * yes[:, :-1, None]])

    differences = moments(drawn) - moments(dataset)
    assert (np.abs(differences.sum(axis=0)) < 4 * np.sqrt((differences**2).sum(axis=0))).all()
