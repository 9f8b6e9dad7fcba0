"""Class probabilities at chosen predictor values, and average marginal effects.

Every draw counts, and a term that a draw leaves out has zero coefficients, so results are averaged
over the selection of predictors.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from bayeslcr.data.predictors.design import Term, Variable
from bayeslcr.data.predictors.expression import Expression, columns_in
from bayeslcr.data.text import listed, quoted, text_of
from bayeslcr.errors import InputError
from bayeslcr.kernels.state import Floats
from bayeslcr.posterior.estimates import COLUMNS, estimates
from bayeslcr.posterior.points import find_variable, read_points
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.tables import ordered_index
from bayeslcr.sampling.threads import serial_algebra

_DRAWS = 1000
_SAMPLE = 300
_BLOCK = 2**17
_GRID = 25
_STEPS = {"Lt", "LtE", "Gt", "GtE", "Eq", "NotEq"}


class _Averager:
    """Averages over the respondents' predictors, for each draw.

    With many distinct rows, all of them are used at the mean coefficients, and a systematic sample
    gives each draw's departure from that. So the sampling error shrinks with the posterior.
    """

    def __init__(self, posterior: Posterior, over: list[str]) -> None:
        self.design = posterior.codebook.design
        self.coefficients = posterior.draws.spread(_DRAWS).coefficients
        self.rows, self.weights = pd.DataFrame(index=[0]), np.ones(1)
        if over:
            frame, counts = posterior.dataset.predictors, pd.Series(posterior.dataset.counts)
            over = sorted(over, key=lambda name: frame[name].nunique())
            sizes = counts.groupby([frame[name] for name in over], observed=True).sum()
            self.rows, self.weights = sizes.index.to_frame(False), sizes.to_numpy() / sizes.sum()

    def probabilities(self, values: dict[str, object]) -> Floats:
        """(draw, class) with these predictors set for everyone."""
        return self.average(lambda rows: [self.matrix(_setting(rows, values))])

    def matrix(self, rows: pd.DataFrame) -> Floats:
        with np.errstate(all="ignore"):
            matrix = self.design.matrix(rows)
        if not (finite := np.isfinite(matrix).all(axis=0)).all():
            raise InputError(
                f"The term {quoted(self.design.columns[finite.argmin()])} has no finite value at "
                "some of those predictor values. Choose values like those in the data."
            )
        return matrix

    def average(self, matrices: Callable[[pd.DataFrame], list[Floats]]) -> Floats:
        """``matrices`` gives the design of some rows and, for a slope, its derivative."""
        if len(self.rows) <= _SAMPLE:
            return _mean(self.coefficients, self.weights, *matrices(self.rows))
        centre = self.coefficients.mean(axis=0, keepdims=True)
        parts = (slice(first, first + _BLOCK) for first in range(0, len(self.rows), _BLOCK))
        whole = sum(_mean(centre, self.weights[own], *matrices(self.rows[own])) for own in parts)
        chosen = np.searchsorted(self.weights.cumsum(), (np.arange(_SAMPLE) + 0.5) / _SAMPLE)
        sample, weights = matrices(self.rows.iloc[chosen]), np.full(_SAMPLE, 1 / _SAMPLE)
        return whole + _mean(self.coefficients, weights, *sample) - _mean(centre, weights, *sample)


def _setting(rows: pd.DataFrame, values: dict[str, object]) -> pd.DataFrame:
    rows = rows.copy(deep=False)
    for name, value in values.items():
        text = isinstance(value, str)
        rows[name] = pd.Categorical([value]).repeat(len(rows)) if text else value
    return rows


def _mean(
    coefficients: Floats, weights: Floats, matrix: Floats, derivative: Floats | None = None
) -> Floats:
    """(draw, class) the weighted sum of the rows' probabilities, or of their slopes."""
    sums, step = [], max(1, _BLOCK // (len(matrix) * coefficients.shape[1]))
    for first in range(0, len(coefficients), step):
        block = coefficients[first : first + step]
        values = block @ matrix.T
        values -= values.max(axis=1, keepdims=True)
        np.exp(values, out=values)
        values /= values.sum(axis=1, keepdims=True)
        if derivative is not None:
            rises = block @ derivative.T
            values *= rises - (values * rises).sum(axis=1, keepdims=True)
        sums.append(values @ weights)
    return np.concatenate(sums)


def class_probabilities(posterior: Posterior, at: object) -> pd.DataFrame:
    return _at_points(posterior, read_points(posterior.codebook.design, at))


def probability_curve(posterior: Posterior, name: str) -> pd.DataFrame:
    variable = find_variable(posterior.codebook.design, name)
    grid = variable.levels or _grid(posterior, variable)
    index = pd.Index(grid, name=variable.name)
    return _at_points(posterior, pd.DataFrame({variable.name: grid}, index))


def _grid(posterior: Posterior, variable: Variable) -> list[float]:
    """The values if they are few, and else even steps over the central 98% of respondents."""
    values, counts = (
        posterior.dataset.predictors[variable.name].to_numpy(),
        posterior.dataset.counts,
    )
    if len(distinct := np.unique(values)) <= 12:
        return distinct.tolist()
    low, high = np.quantile(values, [0.01, 0.99], weights=counts, method="inverted_cdf")
    if low == high:
        low, high = distinct[[0, -1]]
    return np.linspace(low, high, _GRID).tolist()


def _at_points(posterior: Posterior, points: pd.DataFrame) -> pd.DataFrame:
    others = [own.name for own in posterior.codebook.design.variables if own.name not in points]
    if others and posterior.respondents is None:
        raise InputError(
            "This fit was saved with rows=False, so it cannot average over its respondents. "
            f"Give values for {listed(others)} too."
        )
    averager, classes = _Averager(posterior, others), posterior.classes
    with serial_algebra():
        tables = [
            estimates(averager.probabilities(values), classes).clip(0, 1)
            for values in points.to_dict("records")
        ]
    entries = [(point, group) for point in points.index for group in classes]
    return pd.concat(tables).set_axis(ordered_index(entries, [points.index.name, "class"]))


def marginal_effects(posterior: Posterior) -> pd.DataFrame:
    variables, classes = posterior.codebook.design.variables, posterior.classes
    averager = _Averager(posterior, [variable.name for variable in variables])
    terms, included = posterior.codebook.design.terms, posterior.draws.spread(_DRAWS).terms
    entries, tables = [], [np.zeros((0, len(COLUMNS)))]
    with serial_algebra():
        for variable in variables:
            # Exactly nothing in a draw that leaves the variable out, where a sample leaves a trace.
            present = included[:, [_involves(term, variable) for term in terms]].any(axis=1)
            for level, values in _effects(averager, variable).items():
                values = np.where(np.reshape(present, (-1, 1)), values, 0.0)
                entries += [(variable.name, level, group) for group in classes]
                tables.append(estimates(values, classes).to_numpy())
    index = ordered_index(entries, ["variable", "level", "class"])
    return pd.DataFrame(np.vstack(tables), index, COLUMNS)


def _involves(term: Term, variable: Variable) -> bool:
    return any(variable.name in columns_in(factor.expression) for factor in term.factors)


def _effects(averager: _Averager, variable: Variable) -> dict[str, Floats]:
    """(draw, class) changes in probability, under the name of the change in the variable."""
    name = variable.name
    factors = [
        factor
        for term in averager.design.terms
        for factor in term.factors
        if name in columns_in(factor.expression)
    ]
    reference: object
    if variable.levels is not None:
        reference, others = factors[0].reference, list(factors[0].contrasted)
    elif len(distinct := averager.rows[name].unique().tolist()) == 2:
        reference, others = min(distinct), [max(distinct)]
    else:
        slope = partial(_with_derivative, averager, name, averager.rows[name].std())
        if not any(_has_step(factor.expression) for factor in factors):
            values = averager.average(slope)
            if np.isfinite(values).all():
                return {"per unit": values}
        after = averager.average(lambda rows: [_shifted(averager, rows, name, 1.0)])
        return {"one unit more": after - averager.probabilities({})}
    base = averager.probabilities({name: reference})
    return {
        f"{text_of(level)} vs {text_of(reference)}": averager.probabilities({name: level}) - base
        for level in others
    }


def _shifted(averager: _Averager, rows: pd.DataFrame, name: str, step: Floats | float) -> Floats:
    with np.errstate(all="ignore"):
        return averager.design.matrix(_setting(rows, {name: rows[name] + step}))


def _with_derivative(
    averager: _Averager, name: str, spread: float, rows: pd.DataFrame
) -> list[Floats]:
    """By central differences. It is NaN where there is no slope, as for a square root at zero."""
    size = rows[name].abs().to_numpy()
    step = 1e-4 * np.where(size > 1e-9 * spread, np.minimum(size, spread), spread)
    rise = _shifted(averager, rows, name, step) - _shifted(averager, rows, name, -step)
    return [averager.matrix(rows), rise / (2 * step[:, None])]


def _has_step(expression: Expression) -> bool:
    return isinstance(expression, tuple) and (
        expression[0] in _STEPS or any(map(_has_step, expression[1:]))
    )
