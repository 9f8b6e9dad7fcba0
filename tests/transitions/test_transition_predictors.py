"""The predictors of transitions: their completions, their selection, and the choice by wave."""

import numpy as np
import pandas as pd
import pytest
import transition_calibration as oracle
import transitions as study
from hypothesis import given, settings
from hypothesis import strategies as st
from panels import long_frame, read
from scipy import special, stats

from bayeslcr.api.study import Study
from bayeslcr.data.panel.completions import MOST_COMPLETIONS
from bayeslcr.errors import InputError


def fitted(frame, **options):
    return Study.of(frame, "q*", **study.PANEL, **options).fit(None, False)


@settings(max_examples=10, deadline=None)
@given(seed=st.integers(0, 10**6), waves=st.integers(2, 5), lost=st.sampled_from([0.1, 0.4]))
def test_completions_keep_what_is_known(seed, waves, lost):
    rng, frame = np.random.default_rng(seed), long_frame(waves=range(waves), seed=seed)
    frame["arm"] = frame["arm"].mask(frame["id"] % 7 == 0)
    frame = frame[(rng.random(len(frame)) > lost) | (frame["wave"] == 0)]
    dataset = read(frame, transition_predictors="arm,dose,job")
    found, intervals = dataset.transition_completions, waves - 1
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1)
    assert 1 < found.probabilities.shape[1] <= MOST_COMPLETIONS
    assert found.frame.notna().all(axis=None)
    sources = np.nonzero(found.is_present)[0][:, None] * intervals + np.arange(intervals)
    given = dataset.transition_predictors.iloc[sources.ravel()].reset_index(drop=True)
    assert (given.isna() | (given == found.frame[given.columns])).all(axis=None)
    assert (found.frame["arm"].groupby(found.frame.index // intervals).nunique() == 1).all()
    is_complete = (
        dataset.transition_predictors.notna()
        .all(axis=1)
        .to_numpy()
        .reshape(-1, intervals)
        .all(axis=1)
    )
    assert np.all(found.is_present[is_complete].sum(axis=1) == 1)


def test_a_missed_value_follows_the_persons_others():
    rng, frame = np.random.default_rng(0), long_frame(400, waves=range(5))
    level = rng.normal(10, 2, 400)
    frame["dose"] = np.repeat(level, 5) + rng.normal(0, 0.5, len(frame))
    frame = frame[(frame["wave"] != 2) | (frame["id"] > 200)]
    found = read(frame, transition_predictors="dose").transition_completions
    values = np.zeros(found.probabilities.shape)
    values[found.is_present] = found.frame["dose"].to_numpy().reshape(-1, 4)[:, 1]
    assert np.std((values * found.probabilities).sum(axis=1)[:100] - level[:100]) < 0.7


def test_a_dropouts_last_value_is_carried_forward():
    frame = long_frame().drop(index=[1, 2, 5])
    dataset = read(frame, transition_predictors="dose")
    assert list(dataset.transition_predictors["dose"][:4]) == list(frame["dose"][[0, 0, 4, 4]])
    assert dataset.transition_completions.probabilities.shape[1] == 1


def test_dropping_leaves_out_only_those_who_gave_no_value():
    frame = long_frame().drop(index=[1, 4, 11])
    frame.loc[7, "dose"] = np.nan
    dataset = read(frame, transition_predictors="dose", missing_predictors="drop")
    assert list(dataset.excluded["reason"]) == ["missing dose"]
    assert dataset.transition_completions.is_present[:2, 1].all()


@pytest.mark.parametrize("effect", [0.0, 1.3])
def test_inclusion_is_near_that_from_the_exact_bayes_factor(effect):
    """Twenty items leave the classes all but known, so each origin's factor is one integral."""
    rng, people = np.random.default_rng(0), 300
    x = oracle.balanced_predictor(rng, people)
    yes = np.repeat([[[0.05], [0.95]]], 20, axis=2)
    moves, slopes = np.log([[[[0.7, 0.3], [0.4, 0.6]]]]), np.array([[[0, effect / 2], [0, 0]]])
    answers = oracle.simulated(rng, oracle.Chain(np.full((1, 2), 0.5), moves, slopes, None, yes), x)
    is_whole = ~np.isnan(answers).any(axis=(1, 2))
    answers, x = answers[is_whole], x[is_whole]
    frame = pd.DataFrame(np.concatenate(answers)).add_prefix("q")
    frame["id"], frame["wave"] = np.divmod(np.arange(len(frame)), 3)
    frame["x"] = np.column_stack([x[:, 0], x]).ravel()
    options = {"classes": 2, "transitions": "constant", "transition_predictors": "x"}

    classes, grid = answers.mean(axis=2) > 0.5, np.linspace(-4, 4, 161)
    factors = np.ones(3)
    for origin in (False, True):
        leaves = (classes[:, 1:] != origin)[classes[:, :-1] == origin]
        centred = (x - x.mean())[classes[:, :-1] == origin]
        log_odds = (grid[:, None, None] + grid[:, None] * centred) * (2 * leaves - 1)
        by_slope = stats.logistic.pdf(grid) @ np.exp(special.log_expit(log_odds).sum(axis=2))
        weights = special.softmax(-((grid / np.array([[0.4], [1.0], [2.5]])) ** 2) / 2, axis=1)
        weights[2] *= 2 * stats.norm.cdf(4 / 2.5) - 1
        factors *= weights @ by_slope / by_slope[80]
    wanted = factors.mean() / (1 + factors.mean())
    assert fitted(frame, **options).transition_inclusion["x"] == pytest.approx(wanted, abs=0.05)
    assert fitted(frame, **options, keep="x", draws=20).transition_inclusion["x"] == 1


def test_odds_ratios_do_not_depend_on_a_predictors_origin_or_unit():
    rng = np.random.default_rng(0)
    frame = study.simulated(rng, 200, rng.normal(size=(200, 3)).round(2))
    options = {"classes": 2, "transitions": "by_wave", "transition_predictors": "x", "draws": 50}
    plain, shifted = (
        fitted(frame.assign(x=x), **options) for x in (frame["x"], 2000 + 10 * frame["x"])
    )
    pd.testing.assert_frame_equal(
        shifted.transition_odds_ratios.drop(columns="per"),
        plain.transition_odds_ratios.drop(columns="per"),
        rtol=1e-4,
    )
    np.testing.assert_allclose(
        shifted.posterior.probabilities, plain.posterior.probabilities, atol=1e-4
    )


def test_the_default_finds_the_number_and_whether_transitions_differ():
    assert list(study.count(1000, 1).values()) == [True, False, True, True]


def test_transitions_need_waves():
    with pytest.raises(InputError, match="needs a panel study"):
        Study.of(long_frame(), "sad,sleep,tired", transitions="by_wave")


def test_shares_allow_for_the_sampling_of_a_strong_predictor():
    """It all but fixes the second class, so that share's sd is about that of a proportion."""
    rng, people = np.random.default_rng(0), 600
    x = rng.random(people) < 0.4
    classes = np.column_stack([rng.random(people) < 0.1, x ^ (rng.random(people) < 0.02)])
    frame = pd.DataFrame(rng.random((2 * people, 8)) < 0.1 + 0.8 * classes.reshape(-1, 1))
    frame = frame.add_prefix("q").assign(id=frame.index // 2, wave=frame.index % 2, x=x.repeat(2))
    fit = fitted(frame, classes=2, transition_predictors="x", draws=300)
    for view in (fit, fit.relabel(order=[2, 1])):
        sds = view.wave_shares["sd"].groupby("wave").mean()
        np.testing.assert_allclose(sds, np.sqrt([0.09 / people, 0.24 / people]), rtol=0.15)
