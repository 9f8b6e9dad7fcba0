"""The ways in which each row's missing predictors could be filled in."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from bayeslcr.data.limits import MAX_COMPLETED_VALUES, check_limit
from bayeslcr.data.predictors.design import Design
from bayeslcr.data.predictors.distribution import (
    Conditional,
    Distribution,
    Floats,
    Integers,
    as_numbers,
    from_numbers,
)
from bayeslcr.data.predictors.rank import finite_rows
from bayeslcr.errors import InputError

MOST_COMPLETIONS = 32  # of a row that lacks several predictors; past that they are a sample

_CANDIDATE_VALUES = 2**23  # numbers in memory at a time while completions are chosen
_DROP = "missing_predictors='drop' (--missing-predictors drop)"


@dataclass(frozen=True, eq=False)
class Completions:
    """The completions of each row: one for every choice of bins for its missing predictors.

    A complete row has one. A completion's probability, given its row's known predictors, is
    proportional to its ``base`` times the probabilities of its bins in the learned regressions. A
    row's completions are consecutive. If no row lacks a predictor, the arrays with two axes have no
    columns.
    """

    rows: Integers  # (completion,)
    frame: pd.DataFrame  # (completion, predictor) with nothing missing
    base: Floats  # (completion,) the factor from fixed regressions and from any subsampling
    regressors: Floats  # (completion, regressor) of all the predictors' regressions
    bins: NDArray[np.int16]  # (completion, learned predictor)
    numbers: Floats  # (row, predictor) as they were given, in the distribution's order
    distribution: Distribution

    @classmethod
    def of(
        cls,
        design: Design,
        distribution: Distribution,
        frame: pd.DataFrame,
        *responses: NDArray[Any],
    ) -> "Completions":
        """Complete a frame. The (row, ...) ``responses`` only seed any sample of completions."""
        if distribution.learned or (distribution and frame.isna().any(axis=None)):
            return _completed(design, distribution, frame, responses)
        count, none = len(frame), np.zeros((len(frame), 0))
        bins = none.astype(np.int16)
        return cls(np.arange(count), frame, np.ones(count), none, bins, none, distribution)

    @cached_property
    def incomplete(self) -> NDArray[np.bool_]:
        """The (row,) flags of those that lack any predictor."""
        return np.any(np.isnan(self.numbers), axis=1)

    @cached_property
    def starts(self) -> Integers:
        """The (row + 1,) offsets of the rows' completions."""
        return np.searchsorted(self.rows, np.arange(len(self.numbers) + 1))

    @cached_property
    def probabilities(self) -> Floats:
        """The (completion,) probabilities given the known predictors, at the first estimate."""
        return self._probabilities(self.distribution.coefficients)

    def _probabilities(self, coefficients: Floats) -> Floats:
        weights, imputed = self.base.copy(), np.flatnonzero(self.incomplete[self.rows])
        by_predictor = self._bin_probabilities(coefficients, imputed)
        for bins, probabilities in zip(self.bins[imputed].T, by_predictor, strict=True):
            weights[imputed] *= probabilities[np.arange(len(imputed)), bins]
        return _normalised(weights + 1e-300, self.rows)

    def _bin_probabilities(self, coefficients: Floats, chosen: Integers | slice) -> list[Floats]:
        """Return the (completion, bin) probabilities in each learned predictor's regression."""
        distribution, regressors = self.distribution, self.regressors[chosen]
        return [
            distribution.conditionals[j].probabilities(
                regressors[:, : distribution.regressor_ends[j]], matrix
            )
            for j, matrix in zip(
                distribution.learned, distribution.unpacked(coefficients), strict=True
            )
        ]

    def averaging(self, coefficients: Floats | None = None) -> sparse.csr_array:
        """Return the (row, completion) matrix of probabilities, which averages over completions."""
        entries = self.probabilities if coefficients is None else self._probabilities(coefficients)
        parts = entries.copy(), np.arange(len(self.rows)), self.starts
        return sparse.csr_array(parts, (len(self.numbers), len(self.rows)))

    def given_answers(
        self, coefficients: Floats, by_class: Floats, membership: Floats
    ) -> sparse.csr_array:
        """Return `averaging` given the answers too, on which missingness may depend.

        Let c be the probabilities in `averaging`, pi the (completion, class) prior class
        probabilities ``by_class``, and p the (row, class) posterior ``membership``. A completion
        then has the probability c sum_k p_k pi_k / (the row's sum of c pi_k).
        """
        averaging = self.averaging(coefficients)
        ratios = membership / np.maximum(averaging @ by_class, 1e-300)
        averaging.data *= np.sum(by_class * ratios[self.rows], axis=1)
        return averaging

    def summed_scores(self, coefficients: Floats, summing: Any) -> Floats:
        """Return (sum, coefficient) sums of the gradients of log P(a row's known predictors).

        ``summing`` is a linear function from (row, ...) to (sum, ...) arrays. By Fisher's identity,
        a row's gradient is the mean over its completions of w (e - p)', with w the regressors, e
        the indicators of the bin and p the bins' probabilities.
        """
        averaging, distribution, parts = self.averaging(coefficients), self.distribution, []
        by_predictor = self._bin_probabilities(coefficients, slice(None))
        for j, bins, fitted in zip(distribution.learned, self.bins.T, by_predictor, strict=True):
            residuals = np.eye(fitted.shape[1])[bins] - fitted
            end, count = distribution.regressor_ends[j], distribution.conditionals[j].shape[0]
            for regressor in self.regressors.T[end - count : end]:
                parts.append(summing(averaging @ (regressor[:, None] * residuals)))
        return np.hstack(parts)

    @cached_property
    def likeliest(self) -> pd.DataFrame:
        """The predictors of each row, with its most probable completion."""
        if not self.incomplete.any():
            return self.frame
        order = np.lexsort([-self.probabilities, self.rows])
        return self.frame.iloc[order[self.starts[:-1]]].reset_index(drop=True)


class _Prefixes(NamedTuple):
    """Completions of the predictors up to some position. Arrays are (completion, ...)."""

    rows: Integers
    numbers: Floats  # (completion, predictor)
    regressors: Floats
    base: Floats
    weights: Floats  # ``base`` times the probabilities in the learned regressions, at their modes

    def take(self, chosen: NDArray[Any]) -> "_Prefixes":
        return _Prefixes._make(array[chosen] for array in self)


def _completed(
    design: Design,
    distribution: Distribution,
    frame: pd.DataFrame,
    responses: tuple[NDArray[Any], ...],
) -> Completions:
    conditionals = distribution.conditionals
    numbers = np.column_stack(
        [as_numbers(frame[design.variables[j].name]) for j in distribution.order]
    )
    is_missing = np.isnan(numbers)
    bin_counts = [float(len(conditional.values)) for conditional in conditionals]
    combinations = np.where(is_missing, bin_counts, 1.0).prod(axis=1)
    is_sampled = (is_missing.sum(axis=1) > 1) & (combinations > MOST_COMPLETIONS)
    sizes = np.where(is_sampled, MOST_COMPLETIONS, combinations)
    check_limit(
        sizes[is_missing.any(axis=1)].sum() * len(design.columns),
        MAX_COMPLETED_VALUES,
        "values in all the ways of filling in the missing predictors",
        f"Leave out the predictors that are most often missing, or give {_DROP}.",
    )

    seeds = np.zeros(len(frame), np.uint64)
    known = np.column_stack(list(map(Conditional.bins, conditionals, numbers.T)))
    seeds[is_sampled] = row_seeds(*(part[is_sampled] for part in (known, *responses)))

    width = len(conditionals) + distribution.regressor_ends[-1] + max(bin_counts)
    work = np.minimum(combinations, MOST_COMPLETIONS * max(bin_counts)).cumsum() * width
    chunks = np.flatnonzero(np.diff(work // _CANDIDATE_VALUES)) + 1
    parts = [
        _complete_rows(design, distribution, numbers, rows, is_sampled, seeds)
        for rows in np.split(np.arange(len(frame)), chunks)
    ]
    prefixes = _Prefixes._make(map(np.concatenate, zip(*parts, strict=True)))
    if not (is_completed := np.bincount(prefixes.rows, minlength=len(frame)) > 0).all():
        names = frame.columns[frame.iloc[is_completed.argmin()].isna()]
        raise InputError(
            f"A row lacks {' and '.join(names)}, and no usual value would make all the predictors' "
            f"terms defined for it. Use a form that is always defined, or give {_DROP}."
        )
    bins = [conditionals[j].bins(prefixes.numbers[:, j]) for j in distribution.learned]
    return Completions(
        rows=prefixes.rows,
        frame=_as_frame(design, distribution, prefixes.numbers)[list(frame.columns)],
        base=_normalised(prefixes.base, prefixes.rows),
        regressors=prefixes.regressors,
        bins=np.array(bins, np.int16).reshape(len(bins), len(prefixes.rows)).T,
        numbers=numbers,
        distribution=distribution,
    )


def _complete_rows(
    design: Design,
    distribution: Distribution,
    numbers: Floats,
    rows: Integers,
    is_sampled: NDArray[np.bool_],
    seeds: NDArray[np.uint64],
) -> _Prefixes:
    """Take the predictors in turn: branch on a missing one's bins, and weight by a known one.

    A sample is taken only before the next branching and at the end, so that its probabilities use
    as many of the row's known predictors as they can.
    """
    prefixes = _Prefixes(rows, numbers[rows], np.zeros((len(rows), 0)), *np.ones((2, len(rows))))
    for j, conditional in enumerate(distribution.conditionals):
        is_missing = np.isnan(numbers[:, j])
        prefixes = _subsample(prefixes, is_sampled & is_missing, seeds + np.uint64(j))
        added = distribution.added_regressors(design, j, prefixes.numbers)
        prefixes = prefixes._replace(regressors=np.hstack([prefixes.regressors, added]))
        probabilities = conditional.probabilities(prefixes.regressors) + 1e-30

        bins = conditional.bins(prefixes.numbers[:, j])[:, None]
        parents, bins = np.nonzero((bins < 0) | (bins == np.arange(len(conditional.values))))
        prefixes, factors = prefixes.take(parents), probabilities[parents, bins]
        is_new = is_missing[prefixes.rows]
        prefixes.numbers[is_new, j] = np.take(conditional.values, bins[is_new])
        prefixes = prefixes._replace(
            base=prefixes.base if conditional.learned else prefixes.base * factors,
            weights=_normalised(prefixes.weights * factors, prefixes.rows),
        )
    prefixes = prefixes.take(finite_rows(design, _as_frame(design, distribution, prefixes.numbers)))
    return _subsample(prefixes, is_sampled, seeds + np.uint64(len(distribution.conditionals)))


def _subsample(
    prefixes: _Prefixes, applies: NDArray[np.bool_], seeds: NDArray[np.uint64]
) -> _Prefixes:
    """Take a `systematic_sample` of the completions of each row to which it ``applies``."""
    most = np.where(applies, MOST_COMPLETIONS, len(prefixes.rows))[prefixes.rows]
    kept, inclusion = systematic_sample(prefixes.rows, prefixes.weights, seeds, most)
    if kept.all():
        return prefixes
    prefixes, inclusion = prefixes.take(kept), inclusion[kept]
    return prefixes._replace(base=prefixes.base / inclusion, weights=prefixes.weights / inclusion)


def systematic_sample(
    rows: Integers, weights: Floats, seeds: NDArray[np.uint64], most: Integers | int
) -> tuple[NDArray[np.bool_], Floats]:
    """Sample the completions of each row that has more than the ``most``.

    One with probability p is taken with probability q = min(1, most p). Returns the (completion,)
    flags of those that are kept, and q. With the weights divided by q, any sum over a row's
    completions keeps its expectation (Fearnhead and Clifford 2003).
    """
    most = np.broadcast_to(most, rows.shape)
    thinned = np.bincount(rows)[rows] > most
    rows, inclusion, kept = rows[thinned], np.ones(len(thinned)), ~thinned
    if thinned.any():
        probabilities = np.minimum(most[thinned] * _normalised(weights[thinned], rows), 1.0)
        offsets = pd.util.hash_array(seeds[rows]) / 2.0**64
        ends = pd.Series(probabilities).groupby(rows).cumsum() + offsets
        kept[thinned] = np.floor(ends) > np.floor(ends - probabilities)
        inclusion[thinned] = probabilities
    return kept, inclusion


def row_seeds(*parts: NDArray[Any]) -> NDArray[np.uint64]:
    """Hash (row, ...) arrays. Rows' samples then have errors that cancel, but equal rows agree."""
    flat = [part.reshape(len(part), math.prod(part.shape[1:])) for part in parts]
    contents = pd.DataFrame(np.hstack(flat)).fillna(-1)
    return pd.util.hash_pandas_object(contents, index=False).to_numpy()


def _normalised(weights: Floats, rows: Integers) -> Floats:
    """Scale (completion,) weights to sum to one within each row."""
    return weights / np.bincount(rows, weights)[rows]


def _as_frame(design: Design, distribution: Distribution, numbers: Floats) -> pd.DataFrame:
    columns = {}
    for j, column in zip(distribution.order, numbers.T, strict=True):
        name, levels = design.variables[j].name, design.variables[j].levels
        columns[name] = from_numbers(column, levels)
    return pd.DataFrame(columns)
