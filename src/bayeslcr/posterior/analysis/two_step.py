"""Class means from a regression of the outcome, by the two-step method (Bakk and Kuha 2018).

For each draw of the measurement model, and a Bayesian bootstrap of the respondents:

1. Class membership is regressed on the covariates, with linear splines for numbers.
2. The outcome is regressed on the classes and covariates: see ``outcome_regression.py`` and
   ``survival_regression.py``.
3. Its predictions for each class are averaged over everyone's covariates.

The outcome never informs the classes. Step 2 conditions on the answers and covariates, so who has
the outcome may depend on those. Dependence on the fit's other predictors is weighted out.
Respondents who lack a covariate are left out, and the rest are weighted to stand for them.

An outcome that the answers determine says nothing more about the class, so the classes are imputed
from step 1 and then taken as known. That is data augmentation, and gives the full variance, which
weighting by the probabilities would not.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Protocol

import numpy as np
import pandas as pd

from bayeslcr.kernels.numerics.arrays import Flags, Floats
from bayeslcr.posterior.analysis.covariates import (
    design_columns,
    is_discrete,
    response_weights,
)
from bayeslcr.posterior.analysis.membership_regression import MembershipRegression
from bayeslcr.posterior.analysis.outcome_families import OutcomeFamily
from bayeslcr.posterior.analysis.outcome_regression import OutcomeRegression
from bayeslcr.posterior.analysis.outcome_sample import OutcomeSample
from bayeslcr.posterior.analysis.resampling import Means, Resampling

_WORK = 4_000_000  # rows times draws


class Regression(Protocol):
    """An outcome's regression on the classes, as `OutcomeRegression` describes it."""

    def coefficients(
        self, weights: Floats, classes: Floats, rng: np.random.Generator | None
    ) -> Floats: ...

    def summary(self, coefficients: Floats, covariates: Floats, weights: Floats) -> Floats: ...


class TwoStep:
    """The membership model of one fit and its covariates, which all the outcomes share.

    Its arrays are of the ``complete`` rows, which have every covariate.
    """

    def __init__(self, sample: OutcomeSample, complete: Flags) -> None:
        dataset, frame = sample.dataset, sample.attachments.covariates
        frame = frame.reindex(range(len(complete)))
        self._seed, self._rows = sample.posterior.specification.seed, np.flatnonzero(complete)
        self._resampling = Resampling(sample, int(np.clip(_WORK // len(complete), 200, 1000)))
        self._counts, self._frame = dataset.counts[complete], frame[complete]

        by_answers, predictors = self._resampling.probabilities, sample.predictors
        always_known = design_columns(frame.dropna(axis=1), sample.weights)
        further = np.vstack([by_answers, always_known, predictors])
        inverse_probabilities = response_weights(complete, sample.weights, further[:0], further)
        self._inverse_probabilities = inverse_probabilities[complete]
        self._weights = sample.weights[complete] * self._inverse_probabilities
        self._attendance_weights = sample.attendance_weights[complete]

        self._columns = design_columns(self._frame, self._weights)
        splines = design_columns(self._frame, self._weights, splines=True)
        self._conditioned = np.vstack([by_answers[:, complete], splines])
        self._predictors = predictors[:, complete]
        shares = self._resampling.shares.mean(axis=0)
        self._likelihoods = self._likelihood(by_answers, shares)
        self._membership = MembershipRegression(splines, self._weights, self._likelihoods)
        self._classes = self._membership.posterior(self._membership.mode.point, self._likelihoods)
        self._coefficients: list[Floats] = []

    def _likelihood(self, by_answers: Floats, shares: Floats) -> Floats:
        """Return the (class, complete row) likelihoods, each row's up to a factor."""
        return by_answers.take(self._rows, axis=1) / (shares[:, None] + 1e-300)

    def _replicates(self) -> Iterator[tuple[Floats, Floats]]:
        """Yield the weights and likelihoods of each draw, and then of each perturbed weighting."""
        resampling = self._resampling
        drawn = map(self._likelihood, resampling.by_draw(), resampling.shares)
        perturbed = ((weights, self._likelihoods) for weights in resampling.perturbed_weights())
        for weights, likelihoods in chain(
            zip(resampling.bootstrap(), drawn, strict=False), perturbed
        ):
            yield weights[self._rows] * self._inverse_probabilities, likelihoods

    def _classified(self) -> Iterator[tuple[Floats, Floats]]:
        """Yield each replicate's weights and (class, row) probabilities. Step 1 is fitted once."""
        for replicate, (weights, likelihoods) in enumerate(self._replicates()):
            if replicate == len(self._coefficients):
                self._coefficients.append(self._membership.coefficients(weights, likelihoods))
            yield weights, self._membership.posterior(self._coefficients[replicate], likelihoods)

    def sample(self, present: Flags) -> tuple[Floats, Floats, Floats]:
        """Return what a regression is first fitted to, in the rows in which it is ``present``.

        That is the (column, row) covariates, the (row,) weights and the (class, row) probabilities.
        """
        observed = present[self._rows]
        weights = self._weights * self._response_weights(observed)
        return self._columns[:, observed], weights[observed], self._classes[:, observed]

    def _response_weights(self, observed: Flags) -> Floats:
        return response_weights(observed, self._weights, self._conditioned, self._predictors)

    def refitted(
        self, regressions: Sequence[Regression], present: Flags, determined: bool = False
    ) -> Means:
        """Refit regressions of one `sample` to every replicate, and stack their summaries."""
        observed = present[self._rows]
        rows, target = np.flatnonzero(observed), self._represented(observed)
        response = self._response_weights(observed)
        rng, estimates = np.random.default_rng([self._seed, 3]), []
        for replicate, (weights, classes) in enumerate(self._classified()):
            drawn = rng if replicate < len(self._resampling.shares) else None
            if determined and drawn:
                weights, classes = self._imputed(rng, classes)
            fitted = (weights * response)[rows], classes.take(rows, axis=1)
            summaries = [
                each.summary(each.coefficients(*fitted, drawn), self._columns, weights * target)
                for each in regressions
            ]
            estimates.append(np.vstack(summaries))
        return self._resampling.means(np.array(estimates))

    def means(self, family: OutcomeFamily, present: Flags, determined: bool) -> tuple[Means, Means]:
        """Estimate a response's standardised means, and its means at the covariates' centre."""
        regression = OutcomeRegression(family, *self.sample(present), imputed=determined)
        both = self.refitted([regression], present, determined)
        levels = both.draws.shape[1] // 2
        return both.part(slice(levels), family.bounds), both.part(slice(levels, None))

    def _imputed(self, rng: np.random.Generator, classes: Floats) -> tuple[Floats, Floats]:
        """Draw the classes. Return (row,) bootstrap weights, and their (class, row) shares."""
        counts = rng.multinomial(self._counts, classes.T).T
        inflation = self._inverse_probabilities * self._attendance_weights
        class_weights = rng.gamma(counts * (self._weights / inflation / self._counts))
        weights = class_weights.sum(axis=0)
        return weights * inflation, class_weights / (weights + 1e-300)

    def _represented(self, observed: Flags) -> Flags:
        """Flag the rows to standardise over: those whose covariates all have a slope."""
        flags = [unrepresented(column, observed) for _, column in self._frame.items()]
        return ~np.any([np.zeros_like(observed), *flags], axis=0)

    def members(self, present: Flags) -> Floats:
        """Return the (class, complete row) expected weights of those who have an outcome."""
        return self._classes * self._weights * present[self._rows]


def unrepresented(column: pd.Series, observed: Flags) -> Flags:
    """Flag the rows whose value of a covariate the observed rows can say nothing about.

    That is a category that no observed row has, or any other number if they all share one.
    """
    seen = column[observed]
    if is_discrete(column) or seen.nunique() == 1:
        return (column.notna() & ~column.isin(seen.unique())).to_numpy()
    return np.zeros_like(observed)
