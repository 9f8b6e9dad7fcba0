"""The distributions that values of a trajectory model's parameters give, in the user's units."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from bayeslcr.data.growth import time_basis
from bayeslcr.kernels.likelihood.curves.quadrature import MOST_CORRELATION
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.answer_sampler import draw_category
from bayeslcr.model.curves.design import CurveDesign, scale_of
from bayeslcr.model.dependence.components import Distributions
from bayeslcr.model.measured import measured_family


@dataclass(frozen=True, eq=False)
class CurveParameters:
    """Parameters as in ``Draws.curves``, of shape (..., class, parameter).

    Each result has those leading axes. Every class has a copy of the parameters that they share.
    Items are given by their position j, and times are in the user's units.
    """

    design: CurveDesign
    values: Floats

    def _at(self, positions: Integers | int) -> Floats:
        """The values at these positions c, or 0 at the position -1."""
        taken = self.values[..., np.searchsorted(self.design.stored, positions)]
        return np.where(np.asarray(positions) < 0, 0.0, taken)

    def coefficients(self, j: int) -> Floats:
        """The (curve, p) coefficients b of an item's curves, in the basis of `time_basis`."""
        places, terms = self.design.places[j], self.design.terms
        return self._at(places.coefficients + np.arange(places.curves * terms).reshape(-1, terms))

    def dispersion(self, j: int) -> Floats:
        """A measurement's residual sd, or a count's kappa, which is 0 for a Poisson one."""
        return self._at(self.design.places[j].dispersion)

    def loadings(self, j: int) -> Floats:
        """The (curve,) tau of an item that is not normal."""
        first, curves = self.design.places[j].loadings, self.design.places[j].curves
        return self._at(first + np.arange(curves) * (first >= 0))

    def factor_correlation(self, j: int) -> Floats:
        """The rho of an item that is not normal."""
        position = self.design.places[j].correlation
        return np.where(position < 0, 1.0, MOST_CORRELATION * np.tanh(self._at(position)))

    @property
    def root(self) -> Floats:
        """The (D, E) matrix L, for effects on the first polynomials of `time_basis`."""
        return self._at(self.design.root_positions)

    def effect_root(self, j: int, times: Floats) -> Floats:
        """The (time, E) matrix that takes x to a normal item's random effect at these times."""
        each, growth = self.design.effects_each, self.design.growth
        first = each * self.design.normal.index(j)
        basis = time_basis(growth.standardised(times), 1)[:, :each]
        return basis @ self.root[..., first : first + each, :]

    def linear_predictors(self, j: int, times: Floats) -> Floats:
        """The (time, curve) values of an item's curves, for a person with no random effects."""
        growth = self.design.growth
        return time_basis(growth.standardised(times), growth.degree) @ self.coefficients(j).mT

    def answer_probabilities(self, j: int, predictors: Floats) -> Floats:
        """A coded item's (time, answer) probabilities, at (time, curve) linear ``predictors``."""
        answers, curves, _, _, steps, *_ = self.design.places[j]
        if curves > 1:
            return softmax(np.insert(predictors, 0, 0.0, axis=-1), axis=-1)
        alphas = self._at(np.r_[-1, steps + np.arange(answers - 2), -1])[..., None, :]
        return softmax(alphas + predictors * np.arange(answers) / np.sqrt(answers - 1), axis=-1)

    def conditional_moments(self, j: int, predictors: Floats) -> tuple[Floats, Floats]:
        """A measured item's (time,) means and sds, at those. A censored one's are uncensored."""
        dispersion, predictor = self.dispersion(j)[..., None], predictors[..., 0]
        if scale_of(self.design.items[j]) == "measurement":
            return predictor, dispersion + np.zeros_like(predictor)
        mean = np.exp(np.minimum(predictor, 100.0))
        return mean, np.sqrt(mean + (dispersion * mean) ** 2)

    def probabilities(self, j: int, times: Floats) -> Floats:
        """A coded item's (time, answer) probabilities, averaged over its random intercept."""
        predictors, loadings = self.linear_predictors(j, times), self.loadings(j)[..., None, :]
        averaged = np.zeros((*predictors.shape[:-1], self.design.places[j].answers))
        for node, log_weight in self.design.nodes.T:
            averaged += np.exp(log_weight) * self.answer_probabilities(
                j, predictors + node * loadings
            )
        return averaged

    def moments(self, j: int, times: Floats) -> tuple[Floats, Floats]:
        """A measured item's (time,) means and sds among a class's people, before any censoring."""
        mean, sd = self.conditional_moments(j, self.linear_predictors(j, times))
        if j in self.design.normal:
            return mean, np.sqrt(sd**2 + np.sum(self.effect_root(j, times) ** 2, axis=-1))
        if scale_of(self.design.items[j]) == "measurement":
            return mean, np.hypot(sd, self.loadings(j))
        nodes, log_weights = self.design.nodes
        factors = np.exp(np.minimum(self.loadings(j)[..., None] * nodes, 100.0))
        first, second = factors @ np.exp(log_weights), factors**2 @ np.exp(log_weights)
        inflation = second * (1 + self.dispersion(j)[..., None] ** 2) - first**2
        return mean * first, np.sqrt(mean * first + mean**2 * np.maximum(inflation, 0.0))

    def distributions(self, time: float) -> Distributions:
        """All the items' distributions at one time, as ``Draws`` holds them."""
        items, times = list(enumerate(self.design.items)), np.array([time])
        nothing = np.zeros((*self.values.shape[:-1], 0))
        profiles = [self.probabilities(j, times)[..., 0, :] for j, it in items if not it.measured]
        moments = [self.moments(j, times) for j, item in items if item.measured]
        means, sds = (np.concatenate([nothing, *(it[at] for it in moments)], -1) for at in (0, 1))
        return Distributions(np.concatenate([nothing, *profiles], -1, dtype=np.float32), means, sds)

    def conditionals(self, j: int) -> Floats:
        """The (G, G) matrix W of an item that is not normal, for one (class, parameter) value."""
        nodes, rho = self.design.nodes[0], self.factor_correlation(j)[0]
        if self.design.places[j].correlation < 0:
            return np.eye(len(nodes))
        return softmax(-((nodes - rho * nodes[:, None]) ** 2) / (2 * (1 - rho**2)), axis=1)

    def simulate(self, rng: Generator, classes: Integers, times: Floats) -> list[Floats]:
        """Draw each item's (person, visit) responses, for one (class, parameter) value.

        The people have these ``classes``, and (person, visit) ``times``. Answers count from 0, and
        a response is NaN where the time is.
        """
        design, own = self.design, CurveParameters(self.design, self.values[classes])
        nodes, log_weights = design.nodes
        factor = rng.choice(len(nodes), len(classes), p=np.exp(log_weights))
        x = rng.standard_normal((len(classes), design.root_positions.shape[1], 1))
        x[:, len(design.root_positions) :, 0] = nodes[factor, None]
        basis = time_basis(np.nan_to_num(design.growth.standardised(times)), design.growth.degree)
        effects, each, responses = own.root @ x, design.effects_each, []
        for j, item in enumerate(design.items):
            predictors = basis @ own.coefficients(j).mT
            if j in design.normal:
                first = each * design.normal.index(j)
                predictors += basis[..., :each] @ effects[:, first : first + each]
            else:
                intercepts = nodes[draw_category(rng, self.conditionals(j)[factor])]
                predictors += intercepts[:, None, None] * own.loadings(j)[:, None]
            if item.measured:
                given = measured_family(item).distribution(*own.conditional_moments(j, predictors))
                drawn = given.rvs(times.shape, random_state=rng)
            else:
                probabilities = own.answer_probabilities(j, predictors).reshape(times.size, -1)
                drawn = draw_category(rng, probabilities).reshape(times.shape)
            responses.append(np.where(np.isnan(times), np.nan, drawn))
        return responses
