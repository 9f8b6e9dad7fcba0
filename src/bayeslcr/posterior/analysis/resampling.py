"""The draws, bootstrap weights and perturbed weights over which an outcome's means are repeated."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.analysis.outcome_sample import OutcomeSample, by_draw
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.population.design_variance import UNBOUNDED, DesignVariance

_STEP = 1e-4  # of the finite differences that linearise an estimator in the weights


class Means(NamedTuple):
    """An outcome's means, or the proportions in each of its categories."""

    draws: Floats  # (draw, level, class)
    direct: Floats | None  # (total, level, class) its centred totals under a design, or None
    design_variance: DesignVariance
    bounds: tuple[float, float] = UNBOUNDED  # that the estimator keeps to

    def part(self, levels: slice, bounds: tuple[float, float] = UNBOUNDED) -> "Means":
        """Take some of the levels, which have these bounds."""
        direct = None if self.direct is None else self.direct[:, levels]
        return Means(self.draws[:, levels], direct, self.design_variance, bounds)

    def mapped(self, function: Callable[[Floats], Floats]) -> "Means":
        """Apply a function of (..., level, class) values, with the delta method for ``direct``."""
        centre, direct = self.draws.mean(axis=0), self.direct
        with np.errstate(divide="ignore", invalid="ignore"):
            if direct is not None:
                direct = (function(centre + _STEP * direct) - function(centre)) / _STEP
            return Means(function(self.draws), direct, self.design_variance)


class Resampling:
    """At most ``most`` draws of a fit, with class probabilities from the answers alone.

    Attributes
    ----------
    shares : (draw, class)
    probabilities : (class, row)
        The posterior mean class probabilities, given the answers alone.
    """

    def __init__(self, sample: OutcomeSample, most: int) -> None:
        self._sample, self._posterior, self._dataset = sample, sample.posterior, sample.dataset
        self.draws = sample.posterior.draws.thinned(most)
        self.shares = sample.shares(self.draws)
        # For someone whose predictors are unknown, the shares are the only prior.
        self._classifier = Classifier.of(self._dataset, predictors=False)
        self._marginal = replace(self.draws, coefficients=np.log(self.shares + 1e-300)[..., None])
        self.probabilities = self._classifier.mean(self._marginal.thinned(100)).T.copy()

    def by_draw(self, most: int | None = None) -> Iterator[Floats]:
        """Yield each draw's (class, row) probabilities given the answers alone."""
        return by_draw(self._classifier, self._marginal.thinned(most or len(self.draws)))

    def by_draw_with_predictors(self) -> Iterator[Floats]:
        return self._sample.by_draw(self.draws)

    def bootstrap(self) -> Iterator[Floats]:
        """Yield Bayesian bootstrap weights, Gamma(w_i) for each row. Every call gives the same."""
        rng = np.random.default_rng([self._posterior.specification.seed, 2])
        while True:
            yield rng.gamma(self._dataset.weights) * self._sample.attendance_weights

    def perturbed_weights(self) -> Iterator[Floats]:
        """Under a design, yield the (row,) weights w, and then w + h c for each centred total.

        c holds that total's coefficients on the rows. The estimator's finite difference in that
        direction is the centred total of its influence function: see `DesignVariance`.
        """
        if centred_totals := self._dataset.centred_totals:
            yield self._sample.weights
            for total in range(len(centred_totals)):
                change = _STEP * centred_totals.matrix(slice(total, total + 1))[0]
                yield (self._dataset.weights + change) * self._sample.attendance_weights

    def means(self, replicates: Floats) -> Means:
        """Collect (replicate, level, class) estimates: the draws', then the perturbed weights'."""
        draws, perturbed = np.split(replicates, [len(self.draws)])
        direct = (perturbed[1:] - perturbed[0]) / _STEP if len(perturbed) else None
        return Means(draws, direct, DesignVariance.of(self._posterior.codebook, self.draws))
