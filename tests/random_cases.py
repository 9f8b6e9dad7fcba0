"""Random data and parameters, on which a pass is held against the likelihood in plain NumPy."""

from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from exactness import flat_prior
from hypothesis import strategies as st
from scipy import special

from bayeslcr.data.codebook import Item
from bayeslcr.data.local_dependence import LocalDependence
from bayeslcr.families.base import Standardisation
from bayeslcr.kernels.evaluation import classify, evaluate
from bayeslcr.kernels.likelihood.chunk import FREEZE, FROZEN, STATISTICS, VALUE
from bayeslcr.model.emissions import Emissions
from bayeslcr.model.model import Model
from bayeslcr.model.observations import Observations
from bayeslcr.model.reference import evaluate_likelihood
from bayeslcr.model.structures.mixture import MixtureStructure
from bayeslcr.sampling import buffers
from bayeslcr.sampling.layout import lay_out

SEEDS = st.integers(0, 10**6)


class Point(NamedTuple):
    """The parameters as the pass takes them."""

    natural_parameters: np.ndarray  # (C, K)
    coefficients: np.ndarray  # (P, K)


def random_items(rng, coded, measured):
    kinds = rng.choice(["categorical", "ordinal"], coded)
    items = [Item("", "", tuple("abcde"[: rng.integers(2, 6)]), type=kind) for kind in kinds]
    for kind in rng.choice(["normal", "poisson"], measured):
        items.insert(rng.integers(len(items) + 1), Item("", "", (), type=kind))
    return tuple(items)


def random_design(rng, count, columns):
    return np.column_stack([np.ones(count), rng.normal(size=(count, columns - 1))])


class RandomCase:
    """Random answers, weights and parameters, for the kernels and for the reference."""

    def __init__(
        self,
        rng,
        items,
        predictors,
        classes,
        spread=1.0,
        dependence=None,
        missing=None,
        covariance="diagonal",
    ):
        """``missing`` is the kernels' layout of the predictors' completions.

        In some cases, about half of the rows have a known class.
        """
        count = predictors.rows.max() + 1
        measured = [item for item in items if item.measured]
        levels = [len(item.answers) for item in items if not item.measured]
        dependence = dependence or LocalDependence()
        self.rng, self.predictors, self.classes = rng, predictors, classes
        self.emissions = emissions = Emissions(
            items, (Standardisation(),) * len(measured), dependence, covariance
        )

        values = rng.poisson(2.0, (count, len(measured))).astype(float)
        values += rng.normal(size=values.shape) * [item.type == "normal" for item in measured]
        values[rng.random(values.shape) < 0.2] = np.nan
        answers = rng.integers(-1, levels, (count, len(levels))).astype(np.int8)
        groups = rng.integers(len(dependence.group_shares), size=count).astype(np.int8)
        self.weights = rng.gamma(2.0, size=count)
        design = np.zeros((count, predictors.design.shape[1]))
        np.add.at(design, predictors.rows, predictors.probabilities[:, None] * predictors.design)
        ones = np.ones(count)
        self.model = Model(emissions, MixtureStructure(design.shape[1]))
        known = rng.integers(-classes, classes, count).clip(-1).astype(np.int8)
        self.responses = Observations(
            answers, values, design, groups, known if rng.random() < 0.4 else None
        )
        self.rows = lay_out(self.model, self.responses, ones, self.weights, missing)

        eta = np.zeros((emissions.item_offsets[-1], classes))
        profiles = [rng.dirichlet(np.full(level, 3.0), classes).T for level in levels]
        eta[emissions.answers] = np.log(np.concatenate(profiles))
        for family, span, _ in emissions.measures:
            eta[span] = family.table(*rng.uniform([[0.5], [0.1]], [[4], [2]], (2, classes)))
        eta[emissions.first_effect :] = rng.normal(0, 0.5, (emissions.effect_design.size, 1))
        if count := len(emissions.correlated):
            matrices = [np.corrcoef(rng.normal(size=(count, count + 3))) for _ in range(classes)]
            pairs = np.array(matrices)[:, *np.triu_indices(count, 1)]
            eta[emissions.correlation_span] = emissions.correlations.table(pairs).T
        self.point = Point(eta, spread * rng.normal(size=(design.shape[1], classes)))

        capacity = buffers.capacity_for(classes)
        self.state = buffers.new_state(self.rows, classes, capacity)
        self.state.natural_parameters[:, :classes] = eta
        self.state.parameters[len(eta) :, :classes] = self.point.coefficients
        with mock.patch.object(buffers, "_ROWS_A_CHUNK", rng.choice([32, 10**6])):
            self.work = buffers.new_work(self.rows, capacity)

    def reference(self, point):
        data = self.responses, self.predictors, self.weights
        return evaluate_likelihood(self.model, *data, np.vstack(point))

    def run(self, task):
        """The pass's log likelihood, and its gradient in the coefficients."""
        rows, gradient = self.rows, np.zeros_like(self.state.parameters)
        value, _ = evaluate(rows, flat_prior(rows), self.state, self.work, task, gradient, False)
        first = len(self.state.natural_parameters)
        return value + self.weights @ rows.constants, gradient[first:, : self.classes]

    def moved(self, direction, step):
        """The point after a step, with every item's distribution normalised again."""
        eta, coefficients = (at + step * way for at, way in zip(self.point, direction, strict=True))
        for family, span, _ in self.emissions.measures:
            eta[span] = family.table(*family.moments(eta[span]))
        if self.emissions.correlated:
            pairs = self.emissions.item_correlations(eta.T)
            eta[self.emissions.correlation_span] = self.emissions.correlations.table(pairs).T
        ends = self.emissions.item_offsets
        for j in np.flatnonzero(~self.emissions.is_measured):
            answers = slice(ends[j] + 1, ends[j + 1])
            eta[ends[j]], eta[answers] = 0.0, special.log_softmax(eta[answers], axis=0)
        return Point(eta, coefficients)

    def check_value_and_responsibilities(self):
        wanted, count = self.reference(self.point), len(self.weights)
        value = self.run(VALUE)[0]
        assert value == pytest.approx(wanted.log_likelihood, rel=1e-11, abs=1e-9)

        draw = self.state.parameters.copy()
        draw[: len(self.state.natural_parameters)] = self.state.natural_parameters
        found, by_row = np.zeros((1, self.classes, count)), np.zeros((1, count))
        imputation = self.state.imputation[None]
        classify(self.rows, self.state, self.work, draw[None], imputation, found, by_row)
        np.testing.assert_allclose(found[0].T, wanted.responsibilities, atol=1e-9)
        np.testing.assert_allclose(by_row[0] + self.rows.constants, wanted.by_unit, 1e-11, 1e-9)

    def check_statistics(self):
        """For a model without local dependence, they are sum_i w_i r_ik s_ic."""
        weighted = self.weights[:, None] * self.reference(self.point).responsibilities
        self.run(STATISTICS)
        found, emissions = self.work.statistics[:, : self.classes], self.emissions
        levels = [len(item.answers) for item in emissions.items if not item.measured]
        pairs = zip(self.responses.answers.T, levels, strict=True)
        indicators = np.vstack([given == np.arange(level)[:, None] for given, level in pairs])
        np.testing.assert_allclose(found[emissions.answers], indicators @ weighted, atol=1e-8)
        for (family, span, _), y in zip(emissions.measures, self.responses.values.T, strict=True):
            powers = np.nan_to_num([y * 0 + 1, y, y**2])[: family.statistic_count]
            np.testing.assert_allclose(found[span], powers @ weighted, atol=1e-8)
        sizes = self.work.posterior_sizes[: self.classes]
        np.testing.assert_allclose(sizes, weighted.sum(axis=0), atol=1e-8)

    def check_gradient(self):
        """By central differences along a random direction, for each kind of parameter in turn."""
        in_coefficients = self.run(VALUE | STATISTICS)[1]
        gradient = Point(self.work.likelihood_gradient[:, : self.classes], in_coefficients)
        first_effect = self.emissions.first_effect
        for part, span in (
            (0, slice(first_effect)),
            (0, slice(first_effect, None)),
            (1, slice(None)),
        ):
            direction = Point(*map(np.zeros_like, self.point))
            direction[part][span] = self.rng.normal(size=direction[part][span].shape)
            ahead, behind = self.moved(direction, 1e-5), self.moved(direction, -1e-5)
            rise = self.reference(ahead).log_likelihood - self.reference(behind).log_likelihood
            terms = [g * (a - b) for g, a, b in zip(gradient, ahead, behind, strict=True)]
            scale = sum(np.abs(term).sum() for term in terms)
            rounding = 1e-14 * abs(self.reference(self.point).log_likelihood)
            assert sum(map(np.sum, terms)) == pytest.approx(
                rise, abs=1e-6 * scale + rounding + 1e-12
            )

    def check_frozen(self):
        value, gradient = self.run(VALUE | STATISTICS)
        self.run(FREEZE)
        frozen_value, frozen_gradient = self.run(FROZEN | VALUE)
        assert frozen_value == pytest.approx(value, rel=1e-13)
        np.testing.assert_allclose(frozen_gradient, gradient, atol=1e-9)


def random_dependence(rng, items, trait, pairs, direct, outliers):
    coded = [j for j, item in enumerate(items) if not item.measured]
    return LocalDependence(
        trait=trait and any(item.has_order for item in items),
        pairs=tuple((coded[first], coded[second]) for first, second in pairs),
        direct="group" if direct else None,
        outliers=outliers,
        groups=("a", "b", "c") if direct else (),
        group_shares=(0.5, 0.3, 0.2) if direct else (1.0,),
        margins=tuple(tuple(rng.dirichlet(np.full(len(items[j].answers), 5.0))) for j in coded),
    )
