"""Class means that are corrected for misclassification by the BCH method.

See Bolck, Croon and Hagenaars (2004) and Vermunt (2010). Each respondent is spread over the classes
by weights W. If D[g, c] is the mean weight on class c among true members of class g, then W D^-1 is
unbiased for the indicator of the true class, and weighting an outcome by it gives the class means.

That needs W to be unrelated to the outcome within a class. So W comes from the answers alone, and
never from the predictors, on which an outcome may well depend. Each draw of the parameters gives
its own D, and a Bayesian bootstrap of the respondents adds the outcome's sampling error.

Where some lack the outcome y, D must be that of the others. Let R_i say who has it, and p_i be the
class probabilities given the answers and predictors. The means m solve

    sum_i R_i W_i y_i = J m,   J = sum_i R_i W_i p_i'.

If R depends only on what p is given, p is still right among those who remain, so J estimates their
table of weights by true class. No model of R is needed, and some answers may rule out follow-up.

The errors of p and of y are correlated through the predictors, which makes intervals too narrow.
So with q_i the probabilities given the answers alone, and r the share who have the outcome, J has
r sum_i W_i (p_i - q_i)' taken off. That has mean zero, and leaves only q when nobody is missing.

Covariates x get class means m_x in the same way. With n the classes' sizes, the outcome's slopes
on them within the classes are

    b = (sum x x' - sum over classes of n m_x m_x')^-1 (sum x y - sum over classes of n m_x m),

and a class's adjusted mean is m - b'(m_x - everyone's mean of x).
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bayeslcr.kernels.numerics.arrays import Flags, Floats
from bayeslcr.posterior.analysis.classification import relative_entropy
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.population.spread import Spread
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.sampling.draws import Draws

_LEAST_RELIABILITY = 0.15  # of a class's corrected weights, in all but 5% of draws
_WORK = 20_000_000  # rows by draws
_SINGULAR = 1e-10  # a singular value, relative to the largest, that is only rounding error
_NUDGE = 1e-4
_FEW_COLUMNS = 8  # up to which a dense product is quicker


class Means(NamedTuple):
    """Of an outcome's values, or of each of its categories. They can pass what is possible."""

    draws: Floats  # (draw, level, class)
    direct: Floats | None  # (contrast, level, class) under a survey's design: see `Spread`


class Correction:
    """The weights W of one fit, and what each draw makes of them."""

    def __init__(self, posterior: Posterior) -> None:
        self._posterior, self._dataset = posterior, posterior.dataset
        rows = len(self._dataset.counts)
        self._draws = posterior.draws.spread(int(np.clip(_WORK // rows, 200, 2000)))
        self.spread = Spread.of(posterior.codebook, self._draws)
        # For someone whose predictors are unknown, the shares are the only prior.
        self._classifier = Classifier.of(self._dataset, predictors=False)
        intercepts = np.log(self._draws.shares + 1e-300)[..., None]
        self._plain_draws = replace(self._draws, coefficients=intercepts)
        self._weights = self._classifier.mean(self._plain_draws.spread(100))
        self.entropy = relative_entropy(self._weights, self._dataset.weights)

    def _bootstrap(self) -> Iterator[Floats]:
        """For each draw, a Bayesian bootstrap's weights (row,)."""
        rng = np.random.default_rng([self._posterior.specification.seed, 2])
        return map(rng.gamma, repeat(self._dataset.weights))

    def reliable(self, present: Flags) -> Flags:
        """Whether the answers of these rows tell each class from the others well enough.

        Reliability is the variance of the true indicator over that of the corrected weight: 1 if
        classes are known, 0 if nothing is.
        """
        weights = self._dataset.weights * present
        spread = np.atleast_2d(np.cov(self._weights.T, aweights=weights, ddof=0))
        by_draw = _by_draw(self._classifier, self._plain_draws.spread(400))
        resampled = zip(by_draw, self._bootstrap(), strict=False)
        joints = np.array([(q * (drawn * present)) @ self._weights for q, drawn in resampled])
        sizes = joints.sum(axis=2)
        mixing, inverse = _mixing(joints)
        shares = sizes / sizes.sum(axis=1, keepdims=True)
        variance = (spread @ inverse * inverse).sum(axis=1)
        reliability = (shares * (1 - shares) + 1e-12) / (variance + 1e-12)
        # A singular D has a tame pseudo-inverse, which does not undo it.
        reliability[np.abs(np.einsum("dgc,dcg->dg", mixing, inverse) - 1) > 1e-3] = 0.0
        return np.quantile(reliability, 0.05, axis=0) >= _LEAST_RELIABILITY

    def means(self, column: pd.Series, present: Flags) -> Means:
        """Among those for whom it is ``present``, adjusted for any covariates."""
        dataset, levels = self._dataset, _levels(column, present)
        drawn: list[Iterable[Floats]] = [_by_draw(self._classifier, self._plain_draws)]
        at_mean = [self._weights.T]
        if dataset.codebook.design.terms and not present.all():
            drawn.append(_by_draw(Classifier.of(dataset), self._draws))
            at_mean.append(self._posterior.probabilities.T)
        draws = self._solved(levels, present, zip(self._bootstrap(), *drawn, strict=False))
        if not (contrasts := dataset.contrasts):
            return Means(draws, None)
        nudges = (_NUDGE * contrasts.matrix(slice(at, at + 1))[0] for at in range(len(contrasts)))
        nudged = self._solved(levels, present, ((dataset.weights + by, *at_mean) for by in nudges))
        still = self._solved(levels, present, [(dataset.weights, *at_mean)])
        return Means(draws, (nudged - still) / _NUDGE)

    @cached_property
    def covariates(self) -> Floats:
        """(row, column) their values or indicators, standardised, and zero where any is missing."""
        frame = self._posterior.attachments.covariates
        if not len(frame.columns):
            return np.zeros((len(self._weights), 0))
        values = pd.get_dummies(frame, drop_first=True, dtype=float).to_numpy(float)
        known = values[self.has_covariates]
        scaled = (values - known.mean(axis=0)) / np.where(
            np.ptp(known, 0) > 0, known.std(0), np.inf
        )
        return np.where(self.has_covariates[:, None], scaled, 0.0)

    @cached_property
    def has_covariates(self) -> Flags:
        frame = self._posterior.attachments.covariates
        return frame.notna().all(axis=1).to_numpy() if len(frame) else self._dataset.counts > 0

    def _varying(self, present: Flags) -> Floats:
        """(row, direction) the covariates in the directions in which these rows differ."""
        if not self.covariates.size:
            return self.covariates
        centred = self.covariates - self.covariates[present].mean(axis=0)
        variances, directions = np.linalg.eigh(
            centred[present].T @ centred[present] / present.sum()
        )
        return centred @ directions[:, variances > _SINGULAR] * self.has_covariates[:, None]

    def _solved(
        self, levels: sparse.csr_array, present: Flags, cases: Iterable[tuple[Floats, ...]]
    ) -> Floats:
        """(case, level, class) means. Each case has the rows' weights, q and, with dropout, p."""
        covariates = self._varying(present)
        x = covariates * present[:, None]
        share = np.average(present, weights=self._dataset.weights)
        parts = [sparse.csr_array(np.vstack([present, x.T])), levels]
        columns: Any = sparse.vstack(parts, "csr")
        if columns.shape[0] <= _FEW_COLUMNS + x.shape[1]:
            columns = columns.toarray()
        by_class, joints, sums, products, centres = self._weights.T.copy(), [], [], [], []
        for weights, q, *p in cases:
            spread = (by_class * weights).T
            members = q * present + (p[0] - q) * (present - share) if p else q * present
            joints.append(members @ spread)
            sums.append(columns @ spread)
            if x.size:
                products.append((columns @ (x * weights[:, None]))[1:])
                centres.append(weights @ covariates / (weights @ self.has_covariates))
        corrected, count = np.array(sums) @ _mixing(np.array(joints))[1], x.shape[1]
        sizes = corrected[:, :1]
        means = np.divide(
            corrected[:, 1:], sizes, out=np.zeros_like(corrected[:, 1:]), where=sizes != 0
        )
        of_x, of_y = means[:, :count], means[:, count:]
        if not count:
            return of_y
        within = np.array(products) - (means * sizes) @ of_x.mT
        slopes = within[:, count:] @ np.linalg.pinv(within[:, :count], _SINGULAR, hermitian=True)
        return of_y - slopes @ (of_x - np.array(centres)[:, :, None])


def _by_draw(classifier: Classifier, draws: Draws) -> Iterator[Floats]:
    """Each draw's (class, row) probabilities."""
    for block, _ in classifier.blocks(draws):
        for probabilities in block:
            yield probabilities.take(classifier.sets, axis=1)


def _mixing(joints: Floats) -> tuple[Floats, Floats]:
    """D and its inverse in each draw, from the sums of the weights (draw, true class, weight)."""
    sizes = joints.sum(axis=2, keepdims=True)
    mixing = np.divide(joints, sizes, out=np.zeros_like(joints), where=sizes != 0)
    return mixing, np.linalg.pinv(mixing, _SINGULAR)


def _levels(column: pd.Series, present: Flags) -> sparse.csr_array:
    """(level, row) the values, or an indicator of each category; zero unless ``present``."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return sparse.csr_array(np.where(present, column, 0.0)[None])
    places = column.cat.codes.to_numpy()[present], np.flatnonzero(present)
    shape = len(column.cat.categories), len(column)
    return sparse.csr_array((np.ones(present.sum()), places), shape)
