"""The model's parts: named parameters, and a structure whose units are not rows."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

import bayeslcr
from bayeslcr.data.codebook import Item
from bayeslcr.data.dataset import prepare
from bayeslcr.data.dependence_matching import with_requested_dependence
from bayeslcr.data.options.request import Request
from bayeslcr.model.emissions import Emissions
from bayeslcr.model.model import Model
from bayeslcr.model.observations import IndependentUnits, Observations, merge_rows
from bayeslcr.model.reference import Predictors, evaluate_likelihood
from bayeslcr.model.structures.mixture import MixtureStructure
from bayeslcr.sampling.layout import lay_out, some_units


def test_the_blocks_of_parameters_are_named_and_follow_each_other():
    data = bayeslcr.simulate(1, 200).assign(group=np.arange(200) % 3)
    dataset = prepare(data, "y1,y2,y3", "x1,group", categorical="group")
    model = Model.of(with_requested_dependence(dataset, Request.of(trait=True, direct="group")))
    assert {name: (span.start, span.stop) for name, span in model.spans.items()} == {
        "item[y1]": (0, 4),
        "item[y2]": (4, 8),
        "item[y3]": (8, 12),
        "effects": (12, 17),  # three loadings, and two contrasts of the groups' trait means
        "direct_effects[y1]": (17, 19),
        "direct_effects[y2]": (19, 21),
        "direct_effects[y3]": (21, 23),
        "coefficients": (23, 27),
    }
    assert [block.is_tied for block in model.blocks] == [False] * 3 + [True] * 4 + [False]


@dataclass(frozen=True)
class OneClassForEachPerson(MixtureStructure):
    """A made-up structure. A person starts at each row whose predictor is 1."""

    columns: int = 2

    def units(self, observations):
        firsts = np.flatnonzero(observations.design[:, 1])
        return IndependentUnits(np.append(firsts, len(observations)))

    def log_likelihoods(self, observations, log_priors, log_emissions, eta):
        starts = self.units(observations).starts
        log_joint = log_priors[starts[:-1]] + np.add.reduceat(log_emissions[..., 0], starts[:-1])
        by_row = np.repeat(softmax(log_joint, axis=1), np.diff(starts), axis=0)
        return logsumexp(log_joint, axis=1), by_row


PANEL = Model(Emissions((Item("q", "q", ("no", "yes")),)), OneClassForEachPerson())
PARAMETERS = np.vstack([np.log([[1, 1], [0.9, 0.2], [0.1, 0.8]]), [[0, 0.3], [0, 0]]])


def panel(rng, people=200):
    sizes = rng.integers(1, 4, people)
    is_first = np.isin(np.arange(sizes.sum()), sizes.cumsum() - sizes)
    answers = rng.integers(2, size=(len(is_first), 1)).astype(np.int8)
    design = np.column_stack([np.ones(len(is_first)), is_first])
    return Observations(answers, np.zeros((len(answers), 0)), design, 0 * answers[:, 0])


def evaluated(observations, weights):
    predictors = Predictors.complete(observations.design)
    return evaluate_likelihood(PANEL, observations, predictors, weights, PARAMETERS)


@given(seed=st.integers(0, 10**6))
def test_merging_keeps_units_whole_and_so_keeps_the_likelihood(seed):
    observations = panel(np.random.default_rng(seed))
    whole = evaluated(observations, np.ones(len(observations)))
    kept, sets = PANEL.structure.units(observations).merged(*observations.arrays().values())
    merged = evaluated(observations[kept], np.bincount(sets).astype(float))
    assert len(merged.by_unit) <= 2 + 4 + 8
    assert merged.log_likelihood == pytest.approx(whole.log_likelihood)
    np.testing.assert_allclose(merged.responsibilities[sets], whole.responsibilities)

    kept, sets = merge_rows(*observations.arrays().values())
    by_rows = evaluated(observations[kept], np.bincount(sets).astype(float))
    assert by_rows.log_likelihood != pytest.approx(whole.log_likelihood)


def test_a_subsample_takes_whole_units():
    observations = panel(np.random.default_rng(0))
    ones, chosen, weights = np.ones(len(observations)), np.array([7, 3, 50]), np.array([1.0, 2, 3])
    rows = lay_out(PANEL, observations, ones, ones)
    fewer = some_units(PANEL, rows, chosen, weights, single_precision=False)
    taken = Observations(fewer.answers, fewer.design[:, :0], fewer.design, 0 * fewer.answers[:, 0])
    wanted = weights @ evaluated(observations, ones).by_unit[chosen]
    assert evaluated(taken, fewer.weights).log_likelihood == pytest.approx(wanted)
