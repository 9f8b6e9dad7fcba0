import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bayeslcr.errors import InputError
from bayeslcr.posterior import contingency
from bayeslcr.posterior.partitions import (
    coclustering,
    credible_ball,
    expected_vi,
    minimise_vi,
    nearest_draw,
    variation_of_information,
)

small_draws = arrays(
    np.int8,
    st.tuples(st.integers(1, 7), st.integers(1, 9)),
    elements=st.sampled_from([0, 3, 4, 99]),
    fill=st.nothing(),
)


def noisy_draws(truth, draws, noise, seed=1):
    """Copies of a partition with some rows moved at random, and new labels in each."""
    rng = np.random.default_rng(seed)
    shape = draws, len(truth)
    labels = np.where(rng.random(shape) < noise, rng.integers(max(truth) + 2, size=shape), truth)
    return np.array([rng.permutation(100)[row] for row in labels], dtype=np.int8)


def together(labels):
    return labels[..., :, None] == labels[..., None, :]


def test_matches_the_reference(shared):
    reference = json.loads((shared / "reference" / "partition.json").read_text())
    draws = np.loadtxt(shared / "reference" / "partition_draws.csv", delimiter=",", dtype=np.int8)
    ball = credible_ball(reference["partition"], draws)
    for found, expected in [
        (expected_vi(reference["partition"], draws), reference["expected_vi"]),
        (expected_vi(draws[0], draws), reference["first_draw"]["expected_vi"]),
        (ball.horizontal.distance, reference["ball_95"]["horizontal_distance"]),
        (ball.upper.distance, reference["ball_95"]["upper_vertical_distance"]),
        (ball.lower.distance, reference["ball_95"]["lower_vertical_distance"]),
    ]:
        assert found == pytest.approx(expected, abs=1e-5)
    assert expected_vi(minimise_vi(draws), draws) <= reference["expected_vi"] + 1e-5


@pytest.mark.parametrize("noise", [0.2, 0.4, 0.6, 1.0])
def test_finds_the_best_of_all_partitions(noise):
    draws = noisy_draws([0, 0, 0, 1, 1, 2], 12, noise)
    every = [()]
    for _ in range(6):
        every = [(*labels, k) for labels in every for k in range(len(set(labels)) + 1)]
    least = min(expected_vi(labels, draws) for labels in every)
    assert expected_vi(minimise_vi(draws), draws) == pytest.approx(least)


@given(small_draws)
def test_no_move_or_merge_improves_the_result(draws):
    labels = minimise_vi(draws)
    sizes = np.bincount(labels)
    assert sizes.tolist() == sorted(sizes, reverse=True)
    rows, classes = np.arange(labels.size), range(sizes.size + 1)
    moves = [np.where(rows == row, k, labels) for row in rows for k in classes]
    merges = [np.where(labels == a, b, labels) for a, b in itertools.combinations(classes, 2)]
    least = min(expected_vi(other, draws) for other in [*moves, *merges, *draws])
    assert expected_vi(labels, draws) <= least + 1e-8


def test_recovers_classes_that_no_draw_has_right():
    truth = np.repeat([0, 1, 2, 3], [120, 90, 60, 30])
    np.testing.assert_array_equal(minimise_vi(noisy_draws(truth, 60, 0.2)), truth)


def test_a_diffuse_posterior_gives_one_class():
    assert not minimise_vi(noisy_draws(np.arange(200) % 2, 50, 0.8)).any()


def test_the_result_is_no_worse_than_a_given_start():
    """The draws that the search would start from are decoys, far from all the others."""
    truth = np.arange(64) % 4
    draws = np.tile(truth, (151, 1)).astype(np.int8)
    draws[::10] = np.arange(64) // 16
    assert expected_vi(minimise_vi(draws, starts=[truth]), draws) <= expected_vi(truth, draws)


def test_classes_stop_at_a_hundred():
    draws = np.random.default_rng(1).integers(100, size=(6, 130), dtype=np.int8)
    assert np.unique(minimise_vi(draws)).tolist() == list(range(100))


@given(small_draws)
def test_coclustering_and_nearest_draw_match_the_full_matrices(draws):
    matrix = together(draws).mean(axis=0)
    np.testing.assert_allclose(coclustering(draws), matrix)
    losses = ((together(draws) - matrix) ** 2).sum(axis=(1, 2))
    counts = np.array([len(set(draw)) for draw in draws])
    for classes in [None, *set(counts)]:
        labels = nearest_draw(draws, classes)
        eligible = slice(None) if classes is None else counts == classes
        assert (together(draws[eligible]) == together(labels)).all(axis=(1, 2)).any()
        assert ((together(labels) - matrix) ** 2).sum() == pytest.approx(losses[eligible].min())


@pytest.mark.parametrize("summary", [minimise_vi, nearest_draw, coclustering])
def test_results_ignore_labels_layout_and_the_length_of_compiled_calls(summary, monkeypatch):
    draws = noisy_draws(np.arange(50) % 3, 20, 0.45)
    expected = summary(draws)
    monkeypatch.setattr(contingency, "_WORK", 150)
    other = np.asfortranarray(99 - draws)
    other.flags.writeable = False
    np.testing.assert_array_equal(summary(other), expected)


@given(small_draws, st.sampled_from([0.01, 0.5, 0.95, 1.0]))
def test_the_ball_is_the_smallest_that_holds_its_level(draws, level):
    ball = credible_ball(draws[0], draws, level)
    distances = np.array([variation_of_information(draws[0], draw) for draw in draws])
    inside = np.array([draw in ball for draw in draws])
    assert np.mean(distances < ball.radius - 1e-9) < level <= inside.mean()
    counts = np.array([len(set(draw)) for draw in draws])[inside]
    assert (ball.upper.classes, ball.lower.classes) == (counts.min(), counts.max())
    assert ball.horizontal.distance == pytest.approx(ball.radius)
    for bound in ball.horizontal, ball.upper, ball.lower:
        assert bound.distance == pytest.approx(distances[inside][counts == bound.classes].max())
        assert bound.distance == pytest.approx(variation_of_information(draws[0], bound.partition))


def test_a_ball_can_be_read_and_relabelled():
    draws = np.array([[0, 0, 1, 1]] * 7 + [[5, 5, 5, 5], [0, 0, 1, 2], [0, 1, 0, 1]], dtype=np.int8)
    ball = credible_ball([0, 0, 1, 1], draws, 0.9).map(
        lambda labels: pd.Series(labels + 1, index=list("abce")).reindex(list("abcde"))
    )
    assert repr(ball).splitlines() == [
        "90% credible ball of radius 1.000 bits",
        "  horizontal bound (farthest)   1.000 bits, 1 class",
        "  upper bound (fewest classes)  1.000 bits, 1 class",
        "  lower bound (most classes)    0.500 bits, 3 classes",
    ]
    assert ball.lower.partition.dropna().to_dict() == {"a": 1, "b": 1, "c": 2, "e": 3}
    assert ball.contains(ball.upper.partition)
    assert list("xyxxy") not in ball


def test_mistakes_are_named():
    draws = np.zeros((3, 101), dtype=np.int8)
    with pytest.raises(InputError, match=r"No draw has 2 classes.*among 1"):
        nearest_draw(draws, 2)
    with pytest.raises(InputError, match="level is 95"):
        credible_ball(draws[0], draws, 95)
    with pytest.raises(InputError, match="labels 2 of 2 rows"):
        expected_vi([1, 2], draws)
    with pytest.raises(InputError, match="labels 100 of 101 rows"):
        expected_vi([None] + [1] * 100, draws)
    with pytest.raises(InputError, match="over 100 classes"):
        minimise_vi(draws, starts=[range(101)])
