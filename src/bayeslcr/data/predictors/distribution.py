"""The joint distribution of the predictors, from which missing ones are imputed.

The predictors are put in order, the least often missing first, and the distribution is a product
of regressions of each on all those before it (Ibrahim, Lipsitz and Chen 1999). Each is a
`MultinomialLogit` for the predictor's category, or for the bin of its value. The regressors are the
class model's own terms in the earlier predictors, transformations and interactions included, so
imputation keeps every relation by which one term could be confounded with another.

Arrays of ``numbers`` are (row, predictor), in that order of the predictors. They hold a value or a
category's position, and NaN where it is missing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from bayeslcr.data.predictors.bins import coarse_edges
from bayeslcr.data.predictors.design import Design, Factor, crossed
from bayeslcr.data.predictors.expression import columns_in, evaluate
from bayeslcr.data.predictors.multinomial import MultinomialLogit
from bayeslcr.data.predictors.tree_cells import Split, cell_indicators

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Matrix = tuple[tuple[float, ...], ...]
Product = tuple[Factor, ...]

DIGITS = 6  # that are kept, so that other units, or counts for copies, give the same draws

_LARGEST_SCORE = 30.0  # in sds; a regressor beyond that counts as this far out


@dataclass(frozen=True)
class Conditional:
    """One predictor's regression on those before it.

    Attributes
    ----------
    variable
        Its position among the design's variables.
    values, edges
        The numbers that stand for its bins, and those between the bins.
    scores, slope_precisions
        As in `MultinomialLogit`.
    coefficients
        The (regressor, bin) posterior mode of the coefficients, given the predictors alone.
    learned
        Whether some of the fit's rows lack it, so that the sampler draws the coefficients.
    centres, scales
        These standardise the regressors that the predictor before this one adds.
    splits
        None, unless its regressors are instead the cells of a tree: see ``tree_cells.py``.
    """

    variable: int
    values: tuple[float, ...]
    edges: tuple[float, ...]
    scores: Matrix
    slope_precisions: tuple[float, ...]
    coefficients: Matrix
    learned: bool
    centres: tuple[float, ...] = ()
    scales: tuple[float, ...] = ()
    splits: tuple[Split, ...] | None = None

    @cached_property
    def model(self) -> MultinomialLogit:
        scores, precisions = np.array(self.scores), np.array(self.slope_precisions)
        return MultinomialLogit(len(self.coefficients), scores, precisions)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of its regressors and of its bins."""
        return len(self.coefficients), len(self.values)

    def bins(self, numbers: Floats) -> Integers:
        """Return the bin of each (row,) number, or -1 where it is missing."""
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.edges, numbers))

    def probabilities(self, regressors: Floats, coefficients: Floats | None = None) -> Floats:
        """Return the (row, bin) probabilities softmax(w'C).

        ``regressors`` are (row, regressor) for all the regressions up to this one, whose w are the
        last columns. C defaults to the conditional's own ``coefficients``.
        """
        coefficients = np.array(self.coefficients) if coefficients is None else coefficients
        return softmax(regressors[:, -len(coefficients) :] @ coefficients, axis=1)

    def blurred(self) -> "Conditional":
        """Return a copy with `coarse_edges`, which a conditional from a file of format 2 lacks."""
        edges = coarse_edges(np.array(self.values), np.array(self.edges))
        return replace(self, edges=tuple(edges.tolist()))


@dataclass(frozen=True)
class Distribution:
    """The predictors' regressions, in order. It is empty if incomplete rows are left out."""

    conditionals: tuple[Conditional, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.conditionals)

    @cached_property
    def order(self) -> list[int]:
        """The predictors' positions among the design's variables."""
        return [conditional.variable for conditional in self.conditionals]

    @cached_property
    def learned(self) -> list[int]:
        """The places, in that order, of the predictors whose coefficients the sampler draws."""
        return [j for j, conditional in enumerate(self.conditionals) if conditional.learned]

    @cached_property
    def coefficients(self) -> Floats:
        """The learned predictors' coefficients at their modes, end to end as a draw holds them."""
        parts = (np.ravel(self.conditionals[j].coefficients) for j in self.learned)
        return np.concatenate([np.zeros(0), *parts])

    def unpacked(self, coefficients: Floats) -> list[Floats]:
        """Split a vector like `coefficients` into the learned (regressor, bin) matrices."""
        shapes = [self.conditionals[j].shape for j in self.learned]
        parts = np.split(coefficients, np.cumsum([rows * bins for rows, bins in shapes], dtype=int))
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]

    @cached_property
    def regressor_ends(self) -> Integers:
        """For each predictor, the number of regressors that `added_regressors` has given so far."""
        widths = [
            len(conditional.centres if conditional.splits is None else conditional.coefficients)
            for conditional in self.conditionals[1:]
        ]
        return np.cumsum([1, *widths], dtype=np.int64)

    def added_regressors(self, design: Design, j: int, numbers: Floats) -> Floats:
        """Return the (row, regressor) values that the j-th regression adds."""
        conditional = self.conditionals[j]
        if j == 0:
            return np.ones((len(numbers), 1))
        if conditional.splits is not None:
            bins = list(map(Conditional.bins, self.conditionals[:j], numbers.T))
            return cell_indicators(conditional.splits, bins)
        columns = term_columns(design, self.order[:j], numbers)
        return standardised(columns, np.array(conditional.centres), np.array(conditional.scales))

    @classmethod
    def from_json(cls, content: Any, design: Design) -> "Distribution":
        """Read a saved distribution. Kernels check no bounds, so every size is checked here."""
        conditionals: list[Conditional] = []
        for saved in content["conditionals"]:
            vectors = ("values", "edges", "slope_precisions", "centres", "scales")
            parts: dict[str, Any] = {name: tuple(map(float, saved[name])) for name in vectors}
            parts |= {name: rounded(saved[name]) for name in ("scores", "coefficients")}
            if saved["splits"] is not None:
                parts["splits"] = tuple(
                    Split(int(split["cell"]), rounded(split["scores"]), float(split["threshold"]))
                    for split in saved["splits"]
                )
            parts["learned"] = bool(saved["learned"])
            conditionals.append(Conditional(saved["variable"], **parts))
        distribution = cls(tuple(conditionals))
        if conditionals and not distribution._matches(design):
            raise ValueError("its predictors' distribution is not valid")
        return distribution

    def _matches(self, design: Design) -> bool:
        if sorted(self.order) != list(range(len(design.variables))):
            return False
        numbers = np.array([[conditional.values[0] for conditional in self.conditionals]])
        checks = []
        for j, conditional in enumerate(self.conditionals):
            levels = design.variables[conditional.variable].levels
            (regressors, bins), ends = conditional.shape, np.append(0, self.regressor_ends)
            checks += [
                self.added_regressors(design, j, numbers).shape[1] == ends[j + 1] - ends[j],
                np.shape(conditional.coefficients) == (regressors, bins),
                conditional.model.basis.shape[1] == len(conditional.slope_precisions) == bins,
                regressors <= ends[j + 1] and bins == len(conditional.edges) + 1,
                not levels or conditional.values == tuple(range(len(levels))),
            ]
        return all(checks)


def as_numbers(column: pd.Series) -> Floats:
    """Return a predictor's values or its categories' positions, with NaN where it is missing."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return np.where(codes < 0, np.nan, codes)
    return column.to_numpy(float)


def from_numbers(numbers: Floats, levels: Sequence[str] | None) -> Any:
    """Invert `as_numbers`."""
    if not levels:
        return numbers
    return pd.Categorical.from_codes(np.nan_to_num(numbers, nan=-1).astype(int), list(levels))


def rounded(rows: Any) -> Matrix:
    return tuple(tuple(round(float(number), DIGITS) for number in row) for row in rows)


def term_columns(design: Design, order: Sequence[int], numbers: Floats) -> Floats:
    """Return the (row, column) terms that read the last of these predictors, and none but these.

    A predictor that has no term to itself is taken as one. A category has an indicator for every
    level, so nothing depends on which is the reference.
    """
    names = [design.variables[j].name for j in order]
    frame = pd.DataFrame(numbers[:, : len(order)], columns=names, copy=False)

    def reads(factors: Product) -> set[str]:
        return {name for factor in factors for name in columns_in(factor.expression)}

    def columns(factor: Factor) -> Floats:
        values = evaluate(factor.expression, frame)[:, None]
        return (values == np.arange(len(factor.levels))) * 1.0 if factor.levels else values

    products = [term.factors for term in design.terms]
    if {names[-1]} not in map(reads, products):
        products.append((Factor(names[-1], names[-1]),))
    products = [factors for factors in products if {names[-1]} <= reads(factors) <= set(names)]
    with np.errstate(all="ignore"):
        return np.hstack([crossed(list(map(columns, factors))) for factors in products])


def standardised(columns: Floats, centres: Floats, scales: Floats) -> Floats:
    """Standardise (row, column) terms. Where one is undefined, as the log of 0 is, it is 0."""
    with np.errstate(all="ignore"):
        scores = np.nan_to_num((columns - centres) / scales, posinf=0, neginf=0)
    return scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE).round(DIGITS)
