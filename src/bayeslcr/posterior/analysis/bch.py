"""Class means that are corrected for misclassification by the BCH method.

See Bolck, Croon and Hagenaars (2004) and Vermunt (2010). Each respondent has a weight W in each
class. If D[k, c] is the mean weight in class c among true members of class k, then W D^-1 is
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

The outcome may itself depend on the predictors that R depends on. So R is replaced by stabilised
inverse probability weights, under which it depends on the answers alone.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayeslcr.class_count.criteria import relative_entropy
from bayeslcr.kernels.numerics.arrays import Flags, Floats
from bayeslcr.posterior.analysis.covariates import response_weights
from bayeslcr.posterior.analysis.outcome_sample import OutcomeSample
from bayeslcr.posterior.analysis.resampling import Means, Resampling

_LEAST_RELIABILITY = 0.15  # of a class's corrected weights, in all but 5% of draws
_WORK = 20_000_000  # rows times draws
_SINGULAR = 1e-10  # a singular value, relative to the largest, that is only rounding error
_FEW_COLUMNS = 8  # up to which a dense product is quicker


class BchCorrection:
    """The BCH estimator of one fit.

    Its (class, row) ``weights`` W are the posterior mean class probabilities given the answers
    alone.
    """

    def __init__(self, sample: OutcomeSample) -> None:
        self._sample, rows = sample, len(sample.dataset.counts)
        self._resampling = Resampling(sample, int(np.clip(_WORK // rows, 200, 2000)))
        self.weights = self._resampling.probabilities
        self.entropy = relative_entropy(self.weights.T, sample.weights)

    def reliable(self, present: Flags) -> Flags:
        """Return (class,) flags: whether these rows' answers separate the class well enough.

        Reliability is the variance of the true indicator over that of the corrected weight W D^-1:
        1 if classes are known, and 0 if the answers say nothing about them.
        """
        weights = self._sample.weights * present
        covariance = np.atleast_2d(np.cov(self.weights, aweights=weights, ddof=0))
        resampled = zip(self._resampling.by_draw(400), self._resampling.bootstrap(), strict=False)
        joints = np.array([(q * (drawn * present)) @ self.weights.T for q, drawn in resampled])
        sizes = joints.sum(axis=2)
        errors, inverse = _classification_errors(joints)
        shares = sizes / sizes.sum(axis=1, keepdims=True)
        variance = (covariance @ inverse * inverse).sum(axis=1)
        reliability = (shares * (1 - shares) + 1e-12) / (variance + 1e-12)
        # A singular D has a bounded pseudo-inverse, which does not invert it.
        reliability[np.abs(np.einsum("dkc,dck->dk", errors, inverse) - 1) > 1e-3] = 0.0
        return np.quantile(reliability, 0.05, axis=0) >= _LEAST_RELIABILITY

    def means(self, column: pd.Series, present: Flags) -> Means:
        """Estimate the class means of an outcome, from the rows in which it is ``present``."""
        sample, resampling = self._sample, self._resampling
        drawn: list[Iterable[Floats]] = [resampling.by_draw()]
        at_mean, response = [self.weights], present.astype(float)
        if not present.all() and len(sample.predictors):
            drawn.append(resampling.by_draw_with_predictors())
            at_mean.append(sample.probabilities.T)
            response = response_weights(present, sample.weights, self.weights, sample.predictors)
        perturbed = ((weights, *at_mean) for weights in resampling.perturbed_weights())
        replicates = chain(zip(resampling.bootstrap(), *drawn, strict=False), perturbed)
        return resampling.means(self._solve(_outcome_matrix(column, present), response, replicates))

    def _solve(
        self, levels: sparse.csr_array, response: Floats, replicates: Iterable[tuple[Floats, ...]]
    ) -> Floats:
        """Solve for the (replicate, level, class) means, given the (row,) response weights R.

        Each replicate has the (row,) weights, the (class, row) q and, with dropout, p.
        """
        share = np.average(response, weights=self._sample.weights)
        columns: Any = sparse.vstack([sparse.csr_array(response[None]), levels * response], "csr")
        if columns.shape[0] <= _FEW_COLUMNS:
            columns = columns.toarray()
        joints, sums = [], []
        for weights, q, *p in replicates:
            weighted = (self.weights * weights).T
            true_classes = q * response + (p[0] - q) * (response - share) if p else q * response
            joints.append(true_classes @ weighted)
            sums.append(columns @ weighted)
        _, inverse = _classification_errors(np.array(joints))
        sizes, totals = np.split(np.array(sums) @ inverse, [1], axis=1)
        return np.divide(totals, sizes, out=np.zeros_like(totals), where=sizes != 0)


def _classification_errors(joints: Floats) -> tuple[Floats, Floats]:
    """Return D and its pseudo-inverse, from (draw, true class, weighted class) sums of weights."""
    sizes = joints.sum(axis=2, keepdims=True)
    errors = np.divide(joints, sizes, out=np.zeros_like(joints), where=sizes != 0)
    return errors, np.linalg.pinv(errors, _SINGULAR)


def _outcome_matrix(column: pd.Series, present: Flags) -> sparse.csr_array:
    """Return the (level, row) values or categories' indicators, which are 0 unless ``present``."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return sparse.csr_array(np.where(present, column, 0.0)[None])
    coordinates = column.cat.codes.to_numpy()[present], np.flatnonzero(present)
    shape = len(column.cat.categories), len(column)
    return sparse.csr_array((np.ones(present.sum()), coordinates), shape)
