"""The pass over a panel study's people, against the sum over every path in plain NumPy."""

import itertools
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_cases import (
    SEEDS,
    Point,
    RandomCase,
    random_dependence,
    random_design,
    random_items,
)

from bayeslcr.data.codebook import Item
from bayeslcr.data.predictors.design import Design, Term
from bayeslcr.data.waves import Waves
from bayeslcr.kernels.evaluation import classify
from bayeslcr.kernels.likelihood.chunk import KEEP, SMOOTH, UNOBSERVED, VALUE
from bayeslcr.kernels.likelihood.panel.paths import draw_paths
from bayeslcr.kernels.likelihood.panel.transitions import ORIGINS
from bayeslcr.model.model import Model
from bayeslcr.model.observations import Observations
from bayeslcr.model.reference import Predictors
from bayeslcr.model.structures.transitions import TransitionStructure
from bayeslcr.sampling import buffers
from bayeslcr.sampling.layout import lay_out


class RandomPanel(RandomCase):
    """Its occasions and emissions are those of a `RandomCase`. A third of the waves are missed."""

    def __init__(self, rng, items, people, waves, classes, slopes=1, **emissions):
        pooled = Predictors.complete(np.ones((people * waves, 1)))
        super().__init__(rng, items, pooled, classes, **emissions)
        answers, values, groups = (
            array.reshape(people, waves, *array.shape[1:])
            for array in (self.responses.answers, self.responses.values, self.responses.groups)
        )
        is_missed = rng.random((people, waves)) < 1 / 3
        answers[is_missed], values[is_missed] = -1, np.nan

        terms = tuple(Term(f"x{at}", (f"x{at}",)) for at in range(slopes))
        study = Waves(tuple("abcde"[:waves]), "wave", Design(terms), by_wave=rng.random() < 0.5)
        counts = rng.integers(1, 4 if slopes else 2, people)
        probabilities = rng.random((people, counts.max())) * (
            np.arange(counts.max()) < counts[:, None]
        )
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        moving = rng.normal(size=(people, counts.max(), rng.choice([1, waves - 1]), slopes))
        design = random_design(rng, people, 2)
        self.predictors, self.weights = Predictors.complete(design), self.weights[:people]
        self.model = Model(self.emissions, TransitionStructure(2, study))
        self.responses = Observations(answers, values, design, groups, None, moving, probabilities)
        self.rows = lay_out(self.model, self.responses, np.ones(people), self.weights)

        coefficients = np.zeros((len(study.columns), ORIGINS, classes))
        coefficients[:, :classes] = rng.normal(size=(len(study.columns), classes, classes))
        eta = np.vstack([self.point.natural_parameters, *coefficients])
        self.point = Point(eta, rng.normal(size=(2, classes)))
        capacity = buffers.capacity_for(classes)
        self.state = buffers.new_state(self.rows, classes, capacity)
        self.state.parameters[:, :classes] = np.vstack(self.point)
        self.state.natural_parameters[:, :classes] = eta
        with mock.patch.object(buffers, "_ROWS_A_CHUNK", rng.choice([16 * waves, 10**6])):
            self.work = buffers.new_work(self.rows, capacity)

    def check_value_and_responsibilities(self):
        wanted, people = self.reference(self.point), len(self.weights)
        assert self.run(VALUE)[0] == pytest.approx(wanted.log_likelihood, rel=1e-11, abs=1e-9)
        found, by_row = np.zeros((1, self.classes, len(self.rows.answers))), np.zeros((1, people))
        draw, imputation = self.state.parameters[None].copy(), self.state.imputation[None]
        classify(self.rows, self.state, self.work, draw, imputation, found, by_row)
        by_person = found.reshape(self.classes, -1, people).T.reshape(-1, self.classes)
        np.testing.assert_allclose(by_person, wanted.responsibilities, atol=1e-9)
        np.testing.assert_allclose(by_row[0] + self.rows.constants, wanted.by_unit, 1e-11, 1e-9)

    def check_all(self):
        self.check_value_and_responsibilities()
        self.check_gradient()
        self.check_frozen()


SIZES = {
    "seed": SEEDS,
    "people": st.integers(1, 50),
    "waves": st.integers(2, 4),
    "classes": st.sampled_from([1, 2, 3, 5]),
    "slopes": st.integers(0, 2),
}


@settings(max_examples=30)
@given(coded=st.sampled_from([1, 5, 300]), measured=st.sampled_from([0, 0, 2]), **SIZES)
def test_independent_items(seed, coded, measured, **sizes):
    rng = np.random.default_rng(seed)
    RandomPanel(rng, random_items(rng, coded, measured), **sizes).check_all()


@settings(max_examples=6)
@given(**SIZES | {"people": st.integers(1, 20)})
def test_correlated_items(seed, **sizes):
    rng = np.random.default_rng(seed)
    items = (*random_items(rng, 1, 0), *[Item("", "", (), type="normal")] * 3)
    RandomPanel(rng, items, covariance="full", **sizes).check_all()


@settings(max_examples=15)
@given(
    trait=st.booleans(),
    pairs=st.sampled_from([[], [(0, 1)]]),
    direct=st.booleans(),
    **SIZES | {"classes": st.integers(1, 3)},
)
def test_local_dependence(seed, trait, pairs, direct, **sizes):
    rng = np.random.default_rng(seed)
    items = random_items(rng, 3, 1)
    dependence = random_dependence(rng, items, trait, pairs, direct, False)
    RandomPanel(rng, items, dependence=dependence, **sizes).check_all()


def test_the_checks_fail_for_transposed_transitions():
    rng = np.random.default_rng(0)
    case = RandomPanel(rng, random_items(rng, 4, 0), 30, 3, 3)
    first = case.model.structure_span.start
    matrix = case.state.natural_parameters[first : first + 3, :3]
    matrix[:] = matrix.T.copy()
    for check in (case.check_value_and_responsibilities, case.check_gradient):
        with pytest.raises(AssertionError):
            check()


def test_fifty_waves_of_many_items_do_not_underflow():
    """If every origin has the same transitions, the waves are independent mixtures."""
    rng = np.random.default_rng(0)
    pooled = RandomCase(rng, random_items(rng, 60, 0), Predictors.complete(np.ones((50, 1))), 2)
    pooled.responses, pooled.weights = replace(pooled.responses, known=None), np.ones(50)
    structure = TransitionStructure(1, Waves(tuple(map(str, range(50))), "wave"))
    answers, values, _, groups, *_ = vars(pooled.responses).values()
    one, no_slopes = np.ones((1, 1)), np.zeros((1, 1, 1, 0))
    person = Observations(answers[None], values[None], one, groups[None], None, no_slopes, one)
    wanted = pooled.reference(pooled.point).log_likelihood
    pooled.weights = np.ones(1)
    pooled.rows = lay_out(Model(pooled.emissions, structure), person, one[0], one[0])
    pooled.state, pooled.work = (
        buffers.new_state(pooled.rows, 2, 4),
        buffers.new_work(pooled.rows, 4),
    )
    eta, shares = pooled.point
    pooled.state.natural_parameters[:, :2] = np.vstack([eta, np.repeat(shares, ORIGINS, axis=0)])
    pooled.state.parameters[-1, :2] = shares
    assert wanted < -2000
    assert pooled.run(VALUE)[0] == pytest.approx(wanted, rel=1e-11)


def test_the_flows_are_those_of_people_who_never_answered():
    rng = np.random.default_rng(1)
    case = RandomPanel(rng, random_items(rng, 3, 0), 40, 4, 3, slopes=2)
    case.run(UNOBSERVED)
    flows = case.work.panel.flows[:, :3, :3].copy()
    case.responses.answers[:] = -1
    by_wave = case.reference(case.point).responsibilities.reshape(40, 4, 3)
    sizes = np.einsum("i,itk->tk", case.weights, by_wave)
    np.testing.assert_allclose(flows.sum(axis=2), sizes[:-1])
    np.testing.assert_allclose(flows.sum(axis=1), sizes[1:])


@pytest.mark.parametrize("trait", [False, True])
def test_paths_are_drawn_from_their_posterior(trait):
    """Their classes at each wave are the reference's, and their moves are those of a pass."""
    rng, people, copies = np.random.default_rng(2), 20, 4000
    items = (Item("", "", ("a", "b"), type="ordinal"),) * 3
    dependence = random_dependence(rng, items, trait, [], False, False)
    case = RandomPanel(rng, items, people, 3, 2, dependence=dependence)
    case.run(SMOOTH)
    expected = case.work.panel.flows[:, :2, :2] / case.weights.sum()
    case.run(KEEP)
    paths, nodes = np.zeros((people * copies, 3), np.int8), np.zeros(people * copies, np.int64)
    draw_paths(rng, case.rows, case.work, np.repeat(np.arange(people), copies), paths, nodes)

    paths, bound = paths.reshape(people, copies, 3), 4.5 * 0.5 / np.sqrt(copies)
    wanted = case.reference(case.point).responsibilities[:, 1].reshape(people, 3)
    assert np.abs(paths.mean(axis=1) - wanted).max() < bound
    shares = case.weights / case.weights.sum()
    for t, h, k in itertools.product(range(2), repeat=3):
        moved = shares @ np.mean((paths[..., t] == h) & (paths[..., t + 1] == k), axis=1)
        assert abs(moved - expected[t, h, k]) < bound * np.linalg.norm(shares)
    assert (nodes.std() > 0) == trait
