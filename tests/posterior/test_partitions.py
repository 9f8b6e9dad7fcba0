import itertools
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from studies import QUICK, quick_fit

import bayeslcr
from bayeslcr.errors import InputError
from bayeslcr.model.simulation import SCENARIOS
from bayeslcr.posterior.attachments import Attachments, ExtraTable
from bayeslcr.posterior.partitions import contingency
from bayeslcr.posterior.partitions.summaries import (
    coclustering,
    credible_ball,
    expected_vi,
    minimise_exact_vi,
    minimise_vi,
    nearest_draw,
    variation_of_information,
    vi_lower_bound,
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


def plain_bound(labels, draws):
    """The paper's formula, from the full matrix."""
    matrix, same = together(draws).mean(axis=0), together(np.asarray(labels))
    ratios = same.sum(axis=1) * matrix.sum(axis=1) / (matrix * same).sum(axis=1) ** 2
    return np.log2(ratios).mean()


each_search = pytest.mark.parametrize(
    ("search", "loss"), [(minimise_vi, plain_bound), (minimise_exact_vi, expected_vi)]
)


def test_matches_the_reference(shared):
    reference = json.loads((shared / "reference" / "partition.json").read_text())
    draws = np.loadtxt(shared / "reference" / "partition_draws.csv", delimiter=",", dtype=np.int8)
    ball = credible_ball(reference["partition"], draws)
    for found, expected in [
        (expected_vi(reference["partition"], draws), reference["expected_vi"]),
        (expected_vi(draws[0], draws), reference["first_draw"]["expected_vi"]),
        (vi_lower_bound(reference["partition"], draws), reference["vi_lower_bound"]),
        (vi_lower_bound(draws[0], draws), reference["first_draw"]["vi_lower_bound"]),
        (ball.horizontal.distance, reference["ball_95"]["horizontal_distance"]),
        (ball.upper.distance, reference["ball_95"]["upper_vertical_distance"]),
        (ball.lower.distance, reference["ball_95"]["lower_vertical_distance"]),
    ]:
        assert found == pytest.approx(expected, abs=1e-5)
    assert expected_vi(minimise_exact_vi(draws), draws) <= reference["expected_vi"] + 1e-5
    assert variation_of_information(minimise_vi(draws), reference["partition"]) == 0


@given(small_draws)
def test_the_bound_matches_the_full_matrix(draws):
    assert vi_lower_bound(draws[0], draws) == pytest.approx(plain_bound(draws[0], draws), abs=1e-9)


@each_search
@pytest.mark.parametrize("noise", [0.2, 0.4, 0.6, 1.0])
def test_finds_the_best_of_all_partitions(search, loss, noise):
    draws = noisy_draws([0, 0, 0, 1, 1, 2], 12, noise)
    every = [()]
    for _ in range(6):
        every = [(*labels, k) for labels in every for k in range(len(set(labels)) + 1)]
    least = min(loss(labels, draws) for labels in every)
    assert loss(search(draws), draws) == pytest.approx(least)


@each_search
@given(draws=small_draws)
def test_no_move_or_merge_improves_the_result(search, loss, draws):
    labels = search(draws)
    sizes = np.bincount(labels)
    assert sizes.tolist() == sorted(sizes, reverse=True)
    rows, classes = np.arange(labels.size), range(sizes.size + 1)
    moves = [np.where(rows == row, k, labels) for row in rows for k in classes]
    merges = [np.where(labels == a, b, labels) for a, b in itertools.combinations(classes, 2)]
    least = min(loss(other, draws) for other in [*moves, *merges, *draws])
    assert loss(labels, draws) <= least + 1e-8


@pytest.mark.parametrize("noise", [0.3, 0.5, 0.6])
def test_rows_that_move_together_end_where_no_single_move_gains(noise):
    draws = noisy_draws(np.arange(70) % 4, 9, noise)
    labels, rows = minimise_vi(draws), np.arange(70)
    moves = [np.where(rows == row, k, labels) for row in rows for k in range(labels.max() + 2)]
    assert plain_bound(labels, draws) <= min(plain_bound(own, draws) for own in moves) + 1e-9


def test_the_bound_keeps_a_class_that_the_exact_expectation_merges():
    """Each draw takes every row's class from the true model of the paper's second simulation."""
    membership = SCENARIOS[2].membership(bayeslcr.simulate(2, 1500)).to_numpy()
    points = np.random.default_rng(1).random((200, 1500, 1))
    draws = (points > membership.cumsum(axis=1)[:, :-1]).sum(axis=2).astype(np.int8)
    assert minimise_vi(draws).max() + 1 == 3
    assert minimise_exact_vi(draws, [minimise_vi(draws)]).max() + 1 == 2


def test_a_fit_has_both_partitions():
    fit = quick_fit(bayeslcr.simulate(2, 300), "y*", classes=3)
    draws, bound, exact = fit.posterior.clustering.labels, fit.partition(), fit.partition("exact")
    assert vi_lower_bound(bound, draws) < vi_lower_bound(exact, draws)
    assert expected_vi(exact, draws) < expected_vi(bound, draws)
    assert fit.partition("vi").equals(fit.partition())
    assert fit.credible_ball().centre.equals(fit.partition())
    with pytest.raises(InputError, match="needs method='nearest'"):
        fit.partition("exact", classes=3)


@each_search
def test_recovers_classes_that_no_draw_has_right(search, loss):
    truth = np.repeat([0, 1, 2, 3], [120, 90, 60, 30])
    np.testing.assert_array_equal(search(noisy_draws(truth, 60, 0.2)), truth)


@each_search
def test_a_diffuse_posterior_gives_one_class(search, loss):
    assert not search(noisy_draws(np.arange(200) % 2, 50, 0.8)).any()


@each_search
def test_the_result_is_no_worse_than_a_given_start(search, loss):
    """The draws that the search would start from are decoys, far from all the others."""
    truth = np.arange(64) % 4
    draws = np.tile(truth, (151, 1)).astype(np.int8)
    draws[::10] = np.arange(64) // 16
    assert loss(search(draws, starts=[truth]), draws) <= loss(truth, draws)


@each_search
def test_classes_stop_at_a_hundred(search, loss):
    draws = np.random.default_rng(1).integers(100, size=(6, 130), dtype=np.int8)
    assert np.unique(search(draws)).tolist() == list(range(100))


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


@pytest.mark.parametrize("summary", [minimise_vi, minimise_exact_vi, nearest_draw, coclustering])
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


@pytest.mark.filterwarnings("ignore::bayeslcr.ConvergenceWarning")
def test_two_stage_says_how_its_number_was_reached():
    data = bayeslcr.simulate(1, 200)
    stages = bayeslcr.two_stage(data, "y*", classes="dp", progress=False, **QUICK)
    assert (
        "most probable number" in stages.verdict
        and not stages.fits["count"].posterior.attachments.methods()
    )
    (methods,) = stages.final.posterior.attachments.methods()
    assert "chosen from the same data" in methods and "Dirichlet process" in methods
    fixed = replace(stages, fits={**stages.fits, "count": stages.final})
    assert "most probable" not in fixed.verdict and "chosen number" in fixed.verdict

    saved = stages.final.posterior.attachments.tables["two_stage"].to_json()
    del saved["methods"]  # as in format 1
    (methods,) = Attachments(tables={"two_stage": ExtraTable.from_json(saved)}).methods()
    assert "chosen from the same data" in methods and "lower bound" not in methods
