"""Averages of a multinomial logit's probabilities over the respondents' predictors."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.population.centred_totals import CentredTotals
from bayeslcr.data.predictors.design import Design, Factor, Term
from bayeslcr.data.predictors.expression import columns_in
from bayeslcr.data.text import quoted
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.population.design_variance import (
    Bounds,
    DesignVariance,
)

DRAWS = 4000  # with a quarter as many, an interval's end is off by an eighth of an sd

_SAMPLED_ROWS = 300  # rows over which each draw is averaged
_BLOCK = 2**17  # numbers worked on at once

Point = dict[str, object]  # values of some predictors


class Population(NamedTuple):
    """The distinct values of the predictors over which an average is taken."""

    rows: pd.DataFrame
    weights: Floats  # (row,) which sum to one
    centred_totals: CentredTotals | None  # of a survey's design, for values by row
    size: float  # the number of respondents behind them

    @classmethod
    def of(
        cls, dataset: Dataset, frame: pd.DataFrame, averaging: sparse.csr_array, size: float
    ) -> "Population":
        """Group a ``frame`` of completions, in which each (row, completion) has some weight."""
        over = sorted(frame, key=lambda name: frame[name].nunique())
        weights = pd.Series(dataset.weights @ averaging)
        grouped = weights.groupby([frame[name] for name in over], observed=True)
        sizes, totals = grouped.sum(), dataset.centred_totals
        if totals:
            totals = totals.through(averaging / sizes.sum()).merged(grouped.ngroup().to_numpy())
        return cls(
            sizes.index.to_frame(False), sizes.to_numpy() / sizes.sum(), totals or None, size
        )


class Averager:
    """Averages a function of the coefficients over the respondents' predictors, in each draw.

    With many distinct rows, the average uses a control variate. All the rows are used at the mean
    coefficients, and a systematic sample of them gives each draw's departure from that. So the
    error from subsampling shrinks with the posterior.

    An average has an axis of the draws followed by the centred totals of the average itself, at the
    mean coefficients. Their squares add up to its sampling variance: see `DesignVariance`. Without
    a design, each row of the systematic sample is a unit.
    """

    def __init__(
        self,
        design: Design,
        coefficients: Floats,
        design_variance: DesignVariance,
        population: Population | None = None,
        groups: tuple[Floats, Floats] | None = None,
    ) -> None:
        """Take (draw, class, column) coefficients, and the values of any predictors not set.

        ``groups`` has the (draw, class, h) intercepts of any classes h of groups, and their (draw,
        h) shares of the respondents. Averages are then over those too. Both are kept as further
        columns.
        """
        if groups:
            shares = np.broadcast_to(groups[1][:, None], groups[0].shape)
            coefficients = np.concatenate([coefficients, groups[0], shares], axis=-1)
        self.design, self.coefficients, self.design_variance = design, coefficients, design_variance
        population = population or Population(pd.DataFrame(index=[0]), np.ones(1), None, 1.0)
        self.rows, self.weights, self._centred_totals, self._respondents = population

    def estimates(self, values: Floats, classes: pd.Index, bounds: Bounds) -> pd.DataFrame:
        """Summarise a (draw and total, class) average, or a difference of two."""
        draws, direct = np.split(values, [len(self.coefficients)])
        return self.design_variance.estimates(
            draws, classes, bounds, direct if direct.any() else None
        )

    def probabilities(self, points: list[Point]) -> Floats:
        """Average the probabilities with each point set for all: (point, draw and total, class)."""
        return self._average(partial(_sums_at, self.design, points))

    def average(self, matrices: Callable[[pd.DataFrame], list[Floats]]) -> Floats:
        """Average the probabilities or their derivatives, as (draw and total, class).

        ``matrices`` takes rows to their design matrix and, for a derivative, to that matrix's
        derivative too.
        """
        return self._average(
            lambda drawn, weights, rows: _weighted_sums(drawn, weights, *matrices(rows))
        )

    def _average(self, sums: Callable[[Floats, Floats, pd.DataFrame], Floats]) -> Floats:
        """Average by ``sums``, which takes coefficients, weights and rows to weighted sums."""
        if self.coefficients.shape[-1] > len(self.design.columns):
            sums = partial(_over_group_classes, sums, len(self.design.columns))
        averages = self._by_draw(sums)
        mean_coefficients, step = self.coefficients.mean(axis=0, keepdims=True), _BLOCK // 16
        if self._centred_totals is None:
            rows, shares = self._sample
            centred = (np.eye(len(rows)) - shares[:, None]) * np.sqrt(shares / self._respondents)
            return np.concatenate(
                [averages, sums(mean_coefficients, centred, rows)[..., 0, :, :].mT], axis=-2
            )
        totals_of_ones = self._centred_totals(np.ones(len(self.rows)))
        direct: Any = 0.0
        for part in (slice(first, first + step) for first in range(0, len(self.rows), step)):
            weights = self._centred_totals.matrix(rows=part).T - np.outer(
                self.weights[part], totals_of_ones
            )
            direct += sums(mean_coefficients, weights, self.rows[part])[..., 0, :, :].mT
        return np.concatenate([averages, direct], axis=-2)

    def _by_draw(self, sums: Callable[[Floats, Floats, pd.DataFrame], Floats]) -> Floats:
        if len(self.rows) <= _SAMPLED_ROWS:
            return sums(self.coefficients, self.weights, self.rows)
        mean_coefficients = self.coefficients.mean(axis=0, keepdims=True)
        parts = (slice(first, first + _BLOCK) for first in range(0, len(self.rows), _BLOCK))
        at_mean = sum(
            sums(mean_coefficients, self.weights[part], self.rows[part]) for part in parts
        )
        sample, weights = self._sample
        return (
            at_mean
            + sums(self.coefficients, weights, sample)
            - sums(mean_coefficients, weights, sample)
        )

    @cached_property
    def _sample(self) -> tuple[pd.DataFrame, Floats]:
        """The rows or a systematic sample of them, with weights that add up to one."""
        if len(self.rows) <= _SAMPLED_ROWS:
            return self.rows, self.weights
        chosen = np.searchsorted(
            self.weights.cumsum(), (np.arange(_SAMPLED_ROWS) + 0.5) / _SAMPLED_ROWS
        )
        return self.rows.iloc[chosen], np.full(_SAMPLED_ROWS, 1 / _SAMPLED_ROWS)


def _over_group_classes(
    sums: Callable[[Floats, Floats, pd.DataFrame], Floats],
    columns: int,
    extended: Floats,
    weights: Floats,
    rows: pd.DataFrame,
) -> Floats:
    """Average ``sums`` over the classes of groups, which follow the coefficients' ``columns``."""
    intercepts, shares = np.split(extended[..., columns:], 2, axis=-1)
    parts = []
    for h in range(shares.shape[-1]):
        coefficients = extended[..., :columns].copy()
        coefficients[..., 0] += intercepts[..., h]
        share = shares[..., h].reshape(*shares.shape[:2], *[1] * (weights.ndim - 1))
        parts.append(share * sums(coefficients, weights, rows))
    return np.sum(parts, axis=0)


def _sums_at(
    design: Design, points: list[Point], coefficients: Floats, weights: Floats, rows: pd.DataFrame
) -> Floats:
    """Return the (point, draw, class) weighted sums of the rows' probabilities at each point.

    All points set the same predictors, so the other terms' part of the log odds is found once.
    """
    varying: list[Term] = []
    fixed: list[Term] = []
    for term in design.terms:
        (varying if any(involves(term, name) for name in points[0]) else fixed).append(term)
    position = {name: index for index, name in enumerate(design.columns)}
    others = Design(tuple(fixed))
    offset = coefficients[..., [position[name] for name in others.columns]] @ others.matrix(rows).T
    sums = []
    for point in points:
        reduced = Design(tuple(_nonzero(varying, point)))
        # The offset already has the intercept.
        matrix = finite_matrix(reduced, with_values(rows, point))[:, 1:]
        columns = [position[name] for name in reduced.columns[1:]]
        sums.append(_weighted_sums(coefficients[..., columns], weights, matrix, offset=offset))
    return np.array(sums)


def _nonzero(terms: list[Term], point: Point) -> Iterator[Term]:
    """Yield the terms without the columns of other levels, which are zero at this point."""
    for term in terms:
        factors = tuple(_at_level(factor, point) for factor in term.factors)
        if columns := tuple(map(":".join, product(*(factor.columns for factor in factors)))):
            yield replace(term, columns=columns, factors=factors)


def _at_level(factor: Factor, point: Point) -> Factor:
    if factor.levels is None or factor.expression not in point:
        return factor
    return replace(factor, levels=(str(point[factor.expression]),))


def finite_matrix(design: Design, rows: pd.DataFrame) -> Floats:
    with np.errstate(all="ignore"):
        matrix = design.matrix(rows)
    if not (finite := np.isfinite(matrix).all(axis=0)).all():
        raise InputError(
            f"The term {quoted(design.columns[finite.argmin()])} has no finite value at "
            "some of those predictor values. Choose values like those in the data."
        )
    return matrix


def with_values(rows: pd.DataFrame, values: Point) -> pd.DataFrame:
    rows = rows.copy(deep=False)
    for name, value in values.items():
        text = isinstance(value, str)
        rows[name] = pd.Categorical([value]).repeat(len(rows)) if text else value
    return rows


def _weighted_sums(
    coefficients: Floats,
    weights: Floats,
    matrix: Floats,
    derivative: Floats | None = None,
    offset: Floats | None = None,
) -> Floats:
    """Return the (draw, class) weighted sums of the rows' probabilities, or of their derivatives.

    ``coefficients`` is (draw, class, column). The design ``matrix`` and its ``derivative`` are
    (row, column). ``offset`` (draw, class, row) is added to the log odds. With (row, total)
    weights, the result is (draw, class, total).
    """
    sums = []
    step = max(1, _BLOCK // (len(matrix) * coefficients.shape[1]))
    for first in range(0, len(coefficients), step):
        block = coefficients[first : first + step]
        values = block @ matrix.T
        if offset is not None:
            values += offset[first : first + step]
        values -= values.max(axis=1, keepdims=True)
        np.exp(values, out=values)
        values /= values.sum(axis=1, keepdims=True)
        if derivative is not None:
            logit_derivatives = block @ derivative.T
            values *= logit_derivatives - (values * logit_derivatives).sum(axis=1, keepdims=True)
        sums.append(values @ weights)
    return np.concatenate(sums)


def involves(term: Term, name: str) -> bool:
    return any(name in columns_in(factor.expression) for factor in term.factors)
