"""Score tests of what a Markov chain of classes leaves unexplained between a person's waves.

In each draw of the paths, a person has a sum of products of something from an earlier wave with a
residual at a later one. A residual has mean zero whatever came before it, so the sum does too, even
if dropout depends on earlier answers. Its mean u_i over the draws is the person's score (Fisher's
identity), and the test refers

    z = sum_i w_i u_i / sqrt(design effect * sum_i w_i^2 (u_i - mean u)^2)

to Student's t. That variance ignores the little that fitting has absorbed, which errs towards
silence. The tests are one-sided, as stable differences between people raise these sums.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import block_diag, eigh

from bayeslcr.data.codebook import Item
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.population.centred_totals import scatter_matrix
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.model.indicator_coding import IndicatorCoding
from bayeslcr.model.transition_logits import transition_matrices
from bayeslcr.posterior.analysis.check_weights import CheckWeights
from bayeslcr.sampling.draws import Draws

_LEAST_VARIANCE = 0.1  # of that with known classes; a rare answer's can't be had from the scores
_TINY = 1e-12


class Association(NamedTuple):
    """The (check,) correlations of the residuals with the past, and their statistics z."""

    correlation: Floats
    excess: Floats


class StabilityCheck:
    """Accumulates each person's products r_s r_t of an item's residuals, over the waves s < t.

    A residual is the position of the answer or band, less its mean in the person's mixture
    component at that wave. An item with no order has one for each answer, and their products add.

    The residuals also have a total, weighted as in the answers' first principal component. Its
    products are the score for a trait with such loadings. They include those between different
    items, and so find a trait far more often than any one item's do.

    Parameters
    ----------
    answers : (item, occasion)
    levels : (item,) the numbers of answers.
    attended : (person, wave)
    """

    def __init__(
        self, items: Sequence[Item], answers: NDArray[np.integer], levels: Integers, attended: Flags
    ) -> None:
        scores = [
            np.arange(count)[None] if item.has_order else np.eye(count)
            for item, count in zip(items, levels, strict=True)
        ]
        self._scores = block_diag(*scores).T.astype(float)  # (indicator, residual)
        items_of = np.repeat(np.arange(len(items)), list(map(len, scores)))
        self._observed = IndicatorCoding(levels).indicators(answers).T @ self._scores
        self._answered = (answers[items_of] >= 0).T.copy()
        self._axis = _principal_axis(self._observed, self._answered)
        self._by_check = np.eye(1 + len(items))[np.append(0, 1 + items_of)]  # The total is first.
        people = np.nonzero(attended)[0]
        self._by_person: sparse.csr_array = scatter_matrix(people, np.ones(len(people)))
        self._waves = self._by_person @ np.column_stack([np.ones(len(people)), answers.T >= 0])
        self._squared_sums = np.zeros((len(attended), len(self._by_check)))
        self._squares = np.zeros((len(people), len(self._by_check)))
        self._draws = 0

    def add(self, profiles: NDArray[np.float32], components: NDArray[np.integer]) -> None:
        """Add one draw's (component, indicator) profiles and (occasion,) components."""
        residuals = self._observed - (profiles @ self._scores).take(components, axis=0)
        residuals *= self._answered
        residuals = np.column_stack([residuals @ self._axis, residuals])
        self._squared_sums += (self._by_person @ residuals) ** 2
        self._squares += residuals**2
        self._draws += 1

    def test(self, weighting: CheckWeights) -> Association:
        """Test the total, and then each item."""
        weights, squares = weighting.weights, self._by_person @ self._squares / self._draws
        scores = (self._squared_sums / self._draws - squares) / 2 @ self._by_check
        variances = weights @ squares / (weights @ self._waves @ self._by_check.T + _TINY)
        pairs = self._waves * (self._waves - 1) / 2
        least = _LEAST_VARIANCE * (weights**2 @ pairs) * (variances**2 @ self._by_check)
        correlations = weights @ scores / ((weights @ pairs) * (variances @ self._by_check) + _TINY)
        return Association(correlations, _standardised(scores, weighting, least))


def _principal_axis(scores: Floats, answered: Flags) -> Floats:
    """Return the weights of the first principal component of (occasion, column) scores."""
    counts = np.maximum(answered.sum(axis=0), 1)
    centred = (scores - scores.sum(axis=0) / counts) * answered
    sds = np.sqrt((centred**2).sum(axis=0) / counts)
    scales = np.divide(1, sds, out=np.zeros_like(sds), where=sds > 0)
    last = [len(sds) - 1] * 2
    return (
        eigh(centred.T @ centred * np.outer(scales, scales), subset_by_index=last)[1][:, 0] * scales
    )


def second_order(
    dataset: Dataset, people: Integers, draws: Draws, paths: NDArray[np.int8], by: CheckWeights
) -> Association:
    """Test whether people are in their class of two waves before more often than the model says.

    With e(z) the indicators of a class, a person's sum is of (e(z_t-1) - m)'(e(z_t+1) - p). Here p
    is the model's probabilities of z_t+1, and m the mean of e(z_t-1) among those in the same class
    at wave t. This is the score for adding a constant to the log odds of the class z_t-1. Waves
    after a person's last have mean zero given the data, and are left out.

    ``people`` has the respondents' rows, and ``paths`` is (draw, respondent, wave).
    """
    chances = _NextClass(dataset, people, draws.transition_coefficients.mean(axis=0))
    attended, classes = dataset.attended[people], draws.shares.shape[1]
    is_followed = np.logical_or.accumulate(attended[:, ::-1], axis=1)[:, ::-1]
    person, middle = np.nonzero(is_followed[:, 2:])
    middle += 1
    weights, indicators = by.weights[person], np.eye(classes)
    products, squares = np.zeros(len(person)), np.zeros(2)
    for path in paths:
        before, now, after = (path[person, middle + step] for step in (-1, 0, 1))
        origins = middle * classes + now
        sizes = np.bincount(origins * classes + before, weights, path.shape[1] * classes**2)
        sizes = sizes.reshape(-1, classes)
        past = indicators[before] - (sizes / (sizes.sum(axis=1, keepdims=True) + _TINY))[origins]
        residuals = indicators[after] - chances(path)[person, middle]
        products += np.einsum("ik,ik->i", past, residuals)
        squares += [np.einsum("i,ik,ik", weights, it, it) for it in (past, residuals)]
    scores = np.bincount(person, products, len(people))[:, None] / len(paths)
    correlation = by.weights @ scores / (np.sqrt(squares.prod()) / len(paths) + _TINY)
    return Association(correlation, _standardised(scores, by, np.zeros(1)))


class _NextClass:
    """Gives P(z_t+1 | z_1, ..., z_t) along the people's paths, at one value of the coefficients.

    A person who lacks a predictor has each completion weighted by the moves so far, so that what
    the model puts down to that predictor is not taken for memory.
    """

    def __init__(self, dataset: Dataset, people: Integers, coefficients: Floats) -> None:
        waves, completions = dataset.codebook.waves, dataset.transition_completions
        entries = completions.averaging()[people].tocoo()
        rows = (entries.col[:, None] * waves.intervals + np.arange(waves.intervals)).ravel()
        matrices = transition_matrices(waves, coefficients, completions.frame.iloc[rows])
        self._rows = matrices.reshape(-1, len(coefficients))  # by completion, interval and origin
        self._firsts = np.arange(len(rows)).reshape(-1, waves.intervals) * len(coefficients)
        self._people, self._priors = entries.row, entries.data
        self._by_person = scatter_matrix(entries.row, np.ones(entries.nnz))

    def __call__(self, paths: NDArray[np.int8]) -> Floats:
        """Map (person, wave) classes to (person, interval, class) probabilities."""
        own = paths[self._people]
        chances = self._rows.take(self._firsts + own[:, :-1], axis=0)
        if len(own) == len(paths):
            return chances
        taken = np.take_along_axis(chances, own[:, 1:, None], axis=2)[:, :-1, 0]
        chances *= np.column_stack([self._priors, taken]).cumprod(axis=1)[..., None]
        summed = (self._by_person @ chances.reshape(len(own), -1)).reshape(-1, *chances.shape[1:])
        return summed / summed.sum(axis=2, keepdims=True)


def _standardised(scores: Floats, weighting: CheckWeights, least: Floats) -> Floats:
    """Return z for (person, check) scores, whose sums have at least the (check,) variances."""
    weights = weighting.weights
    variances = weights**2 @ (scores - weights @ scores / weights.sum()) ** 2
    variances *= [weighting.design_effect(column) for column in scores.T]
    return weights @ scores / np.sqrt(np.maximum(variances, least) + _TINY)
