import numpy as np
import pandas as pd
import pytest
from scipy.special import digamma

from bayeslcr.data.item_types import ITEM_TYPES
from bayeslcr.errors import InputError
from bayeslcr.model.simulation import (
    SCENARIOS,
    Scenario,
    chinese_restaurant,
    expected_classes,
    simulate,
)


@pytest.mark.parametrize("number", [1, 2])
def test_draws_follow_the_scenario(number):
    scenario, frame = SCENARIOS[number], simulate(number, 40_000)
    for name, item in zip(scenario.items, scenario.answer_probabilities, strict=True):
        counts = pd.crosstab(frame["true_class"], frame[name]).to_numpy()
        expected = counts.sum(axis=1, keepdims=True) * np.array(item)
        assert (np.abs(counts - expected) < 4.5 * np.sqrt(expected)).all()
    # At the true coefficients, the score of a multinomial regression has mean zero.
    design = np.column_stack([np.ones(len(frame)), frame[scenario.predictors]])
    odds = np.exp(design @ np.transpose(scenario.coefficients))
    truth = pd.get_dummies(frame["true_class"]).to_numpy(float)
    residuals = truth - odds / odds.sum(axis=1, keepdims=True)
    assert (np.abs(design.T @ residuals) < 4.5 * np.sqrt(design.T**2 @ residuals**2)).all()


def test_the_papers_scenarios_give_the_data_that_they_always_did():
    frame = simulate(2, 50, seed=5, missing=0.1)
    assert frame.filter(like="y").sum().tolist() == [
        70,
        64,
        73,
        85,
        87,
        81,
        98,
        112,
        88,
        71,
        132,
        172,
        113,
    ]


def test_the_third_scenario_has_four_types_and_follows_its_parameters():
    scenario = SCENARIOS[3]
    frame = simulate(3, 30_000, missing=0.1)
    assert set(frame.attrs["types"].values()) == {"categorical", "ordinal", "normal", "poisson"}
    for name, item in scenario.true_items.items():
        found = frame[name].astype(float).groupby(frame["true_class"]).agg(["mean", "std", "count"])
        if ITEM_TYPES[item.type].measured:
            means = np.array(item.means)
            np.testing.assert_allclose(found["std"], item.sds, rtol=0.05)
        else:
            means = item.probabilities @ np.arange(1, len(item.probabilities[0]) + 1)
        assert (abs(found["mean"] - means) < 4.5 * found["std"] / np.sqrt(found["count"])).all()
    # True class probabilities are calibrated.
    chances = scenario.membership(frame).to_numpy()
    residuals = pd.get_dummies(frame["true_class"]).to_numpy(float) - chances
    scores = residuals * chances
    assert (abs(scores.sum(axis=0)) < 4.5 * np.sqrt((scores**2).sum(axis=0))).all()


def test_membership_with_ordinal_and_measured_items():
    ordinal = Scenario.ordinal((0.5, 0.25, 0.25), (0, np.log(2)))  # Class 2 has 1/4, 1/4, 1/2.
    scenario = Scenario([ordinal, Scenario.measured("normal", (0, 1), (1, 2))], [(0,), (0,)])
    found = scenario.membership(pd.DataFrame({"y1": [3, None], "y2": [None, 1.0]}))
    np.testing.assert_allclose(found[2] / found[1], [2, 0.5 / np.exp(-0.5)])


def test_membership_is_bayes_rule():
    scenario = Scenario([[(0.9, 0.1), (0.2, 0.8)]], [(0, np.log(3)), (0, 0)])
    found = scenario.membership(pd.DataFrame({"y1": [2, None], "x1": [1, 1]}))
    np.testing.assert_allclose(found, [[0.3 / 1.1, 0.8 / 1.1], [0.75, 0.25]])


def test_the_second_scenario_explains_the_papers_data(shared):
    frame = pd.read_csv(shared / "data/sim2.csv")
    table = pd.crosstab(SCENARIOS[2].membership(frame).idxmax(axis=1), frame["true_class"])
    both, ours, true = (
        (n * (n - 1) / 2).to_numpy().sum() for n in (table, table.sum(axis=1), table.sum())
    )
    chance = ours * true / (500 * 499 / 2)
    assert (both - chance) / ((ours + true) / 2 - chance) == pytest.approx(0.72, abs=0.005)


def test_missing_answers_change_nothing_else():
    whole, holed = simulate(1, 2000, seed=3), simulate(1, 2000, seed=3, missing=0.2)
    blanks = holed.filter(like="y").isna().to_numpy()
    assert abs(blanks.mean() - 0.2) < 4 * np.sqrt(0.16 / blanks.size)
    pd.testing.assert_frame_equal(holed.fillna(whole), whole, check_dtype=False)
    assert not whole.equals(simulate(1, 2000, seed=4))


def test_the_restaurant_matches_its_law():
    draws = np.array([chinese_restaurant(30, 1.5, seed) for seed in range(3000)])
    expected = expected_classes(30, 1.5)
    assert expected == pytest.approx(1.5 * (digamma(31.5) - digamma(1.5)))
    # Exchangeability: any two rows, however late, share a class with chance 1 / (1 + 1.5).
    for values, mean in [(draws.max(axis=1), expected), (draws[:, -1] == draws[:, -2], 0.4)]:
        assert abs(values.mean() - mean) < 4 * values.std() / np.sqrt(len(values))
    assert (np.diff(np.maximum.accumulate(draws, axis=1), prepend=0) <= 1).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate(8), "from 1 to 7"),
        (lambda: simulate(rows=0), "1 or more"),
        (lambda: simulate(rows=10**9), "limit"),
        (lambda: simulate(seed=-1), "seed"),
        (lambda: simulate(missing=1), "rate"),
        (lambda: Scenario([[(0.5, 0.6)]], [(0,)]), "sum to 1"),
        (lambda: Scenario([[(0.5, 0.5)]], [(0,), (1,)]), "every class"),
        (lambda: Scenario([[(0.5, 0.5), (1,)]], [(0,), (1,)]), "equal lengths"),
        (lambda: Scenario.ordinal((0.5, 0.6), (0, 1)), "sum to 1"),
        (lambda: Scenario.ordinal((0.5, 0.5), "steep"), "list of numbers"),
        (lambda: Scenario([Scenario.ordinal((0.5, 0.5), (0, 1))], [(0,)]), "every class"),
        (lambda: Scenario.measured("ordinal", (0, 1)), "not a measured type"),
        (lambda: Scenario.measured("normal", (0, 1)), "needs a standard deviation"),
        (lambda: Scenario.measured("normal", (0, 1), (1, 0)), "above 0"),
        (lambda: chinese_restaurant(5, 0), "positive"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
