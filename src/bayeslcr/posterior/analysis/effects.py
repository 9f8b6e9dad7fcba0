"""Class probabilities at chosen predictor values, and average marginal effects.

Let pi_k(x) = softmax(B x)_k, and let the respondents' weights w sum to one. The probability at a
point is sum_i w_i pi_k(x_i), with the point's predictors set in every x_i. A category's effect is a
difference of two of those. A number's effect is the average derivative,

    sum_i w_i pi_k(x_i) (d_ik - sum_h pi_h(x_i) d_ih),  d_i = B dx_i / d(predictor).

The draws of B are from the model with every predictor, whatever selection makes of each. In a
panel study, these are the probabilities at the first wave, and the tables say so.
"""

from functools import partial

import numpy as np
import pandas as pd

from bayeslcr.data.predictors.design import Variable
from bayeslcr.data.predictors.expression import Expression, columns_in
from bayeslcr.data.text import listed, quoted, text_of
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.analysis.averaging import (
    DRAWS,
    Averager,
    Population,
    finite_matrix,
    involves,
    with_values,
)
from bayeslcr.posterior.analysis.predictor_grid import find_variable, read_points
from bayeslcr.posterior.estimates import COLUMNS
from bayeslcr.posterior.population.design_variance import (
    PROBABILITY,
    UNBOUNDED,
    Bounds,
    DesignVariance,
)
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.small_groups import inner_bounds, rare, tally
from bayeslcr.posterior.tables import ordered_index
from bayeslcr.sampling.threads import serial_algebra

_CURVE_DRAWS = 1000
_GRID = 25  # points of a curve
_MOST_VALUES = 12  # that a curve shows one by one
_POINTS = 200  # whose draws are in memory at once
_COMPARISONS = {"Lt", "LtE", "Gt", "GtE", "Eq", "NotEq"}


def _averager(posterior: Posterior, over: list[str], most: int = DRAWS) -> Averager:
    """Prepare to average the probabilities of the described classes ``over`` some predictors."""
    draws = posterior.attachments.withheld.described(posterior.adjusted.thinned(most))
    if not draws.coefficients.shape[1]:
        raise InputError("Every class of this fit is too small to describe.")
    if not len(draws):
        raise InputError(
            "This fit holds too few draws with every predictor in the model. Fit it again, "
            "with this number of classes."
        )
    population = None
    if over:
        dataset, size = posterior.dataset, posterior.provenance.respondents
        population = Population.of(
            dataset, dataset.completions.frame[over], posterior.averaging, size
        )
    variance = DesignVariance.of(posterior.codebook, draws)
    members = np.where(np.isnan(draws.group_members), draws.group_class_shares, draws.group_members)
    groups = (draws.group_intercepts, members) if members.size else None
    return Averager(posterior.codebook.design, draws.coefficients, variance, population, groups)


def _labelled(posterior: Posterior, table: pd.DataFrame) -> pd.DataFrame:
    """In a panel study, say that a table is about the classes at the first wave."""
    waves = posterior.codebook.waves
    return table.assign(wave=waves.names[0]) if waves else table


def class_probabilities(posterior: Posterior, at: object) -> pd.DataFrame:
    return _at_points(posterior, read_points(posterior.codebook.design, at), DRAWS)


def probability_curve(posterior: Posterior, name: str) -> pd.DataFrame:
    variable = find_variable(posterior.codebook.design, name)
    if not (grid := curve_points(posterior, variable)):
        raise InputError(f"Too few respondents differ in {quoted(variable.name)} to draw a curve.")
    index = pd.Index(grid, name=variable.name)
    return _at_points(posterior, pd.DataFrame({variable.name: grid}, index), _CURVE_DRAWS)


def curve_points(posterior: Posterior, variable: Variable) -> list[str] | list[float]:
    """Return the values if they are few, and else a grid over about the central 98% of them.

    The grid's ends are round numbers, and a shareable view leaves out values that few have. There
    are no points if under two are left.
    """
    withheld = posterior.attachments.withheld
    points: list[str] | list[float]
    if variable.levels:
        points = [
            level
            for level in variable.levels
            if level not in withheld.levels.get(variable.name, ())
        ]
    else:
        sizes = tally(posterior.dataset.predictors[variable.name], posterior.dataset.counts)
        if len(sizes) > _MOST_VALUES:
            low, high = inner_bounds(sizes, 0.01)
            if low == high:
                low, high = inner_bounds(sizes, 0.0)
            points = np.unique(np.linspace(low, high, _GRID)).tolist()
        else:
            points = sorted(sizes.drop(rare(sizes) if withheld.screened else []).index.tolist())
    return points if len(points) > 1 and variable.name not in withheld.variables else []


def _by_class(
    posterior: Posterior, averager: Averager, values: Floats, bounds: Bounds = UNBOUNDED
) -> pd.DataFrame:
    """Summarise values for the described classes, and leave the other classes blank."""
    classes = posterior.classes
    described = classes[~posterior.attachments.withheld.small(len(classes))]
    return averager.estimates(values, described, bounds).reindex(classes)


def _at_points(posterior: Posterior, points: pd.DataFrame, draws: int) -> pd.DataFrame:
    others = [
        variable.name
        for variable in posterior.codebook.design.variables
        if variable.name not in points
    ]
    if others and posterior.respondents is None:
        raise InputError(
            "This fit was saved with rows=False, so it cannot average over its respondents. "
            f"Give values for {listed(others)} too."
        )
    averager = _averager(posterior, others, draws)
    classes = posterior.classes
    records = points.to_dict("records")
    with serial_algebra():
        tables = [
            _by_class(posterior, averager, values, PROBABILITY).clip(0, 1)
            for first in range(0, len(records), _POINTS)
            for values in averager.probabilities(records[first : first + _POINTS])
        ]
    if not others:
        withheld = posterior.attachments.withheld.reaches(averager.design.matrix(points))
        for point in np.flatnonzero(withheld):
            tables[point] *= np.nan
    entries = [(point, latent_class) for point in points.index for latent_class in classes]
    index = ordered_index(entries, [points.index.name, "class"])
    return _labelled(posterior, pd.concat(tables).set_axis(index))


def marginal_effects(posterior: Posterior) -> pd.DataFrame:
    variables = posterior.codebook.design.variables
    classes = posterior.classes
    averager = _averager(posterior, [variable.name for variable in variables])
    entries = []
    tables = [np.zeros((0, len(COLUMNS)))]
    with serial_algebra():
        for variable in variables:
            if variable.name in posterior.attachments.withheld.variables:
                continue
            for level, values in _effects(posterior, averager, variable).items():
                entries += [(variable.name, level, latent_class) for latent_class in classes]
                tables.append(_by_class(posterior, averager, values).to_numpy())
    index = ordered_index(entries, ["variable", "level", "class"])
    table = pd.DataFrame(np.vstack(tables), index, COLUMNS)
    inclusion = {variable.name: _inclusion(posterior, variable.name) for variable in variables}
    table["inclusion"] = [inclusion[name] for name, _, _ in entries]
    if posterior.attachments.withheld.inclusion:
        table["inclusion"] = np.nan
    return _labelled(posterior, table)


def _inclusion(posterior: Posterior, name: str) -> float:
    """Return the posterior probability that any term that reads this predictor is included."""
    terms = [involves(term, name) for term in posterior.codebook.design.terms]
    return float(posterior.all_draws.terms[:, terms].any(axis=1).mean())


def _effects(posterior: Posterior, averager: Averager, variable: Variable) -> dict[str, Floats]:
    """Return the changes in the class probabilities, by the name of the change in the variable.

    A category or a number with two values is compared with its reference. Any other number has its
    derivative, or where that does not exist, the change for one unit more.
    """
    name = variable.name
    factors = [
        factor
        for term in averager.design.terms
        for factor in term.factors
        if name in columns_in(factor.expression)
    ]
    reference: object
    if variable.levels is not None:
        too_few = posterior.attachments.withheld.levels.get(name, ())
        reference = factors[0].reference
        others = [level for level in factors[0].contrasted if level not in too_few]
    elif len(distinct := averager.rows[name].unique().tolist()) == 2:
        reference = min(distinct)
        others = [max(distinct)]
    else:
        with_derivative = partial(_with_derivative, averager, name, averager.rows[name].std())
        if not any(_has_comparison(factor.expression) for factor in factors):
            values = averager.average(with_derivative)
            if np.isfinite(values).all():
                return {"per unit": values}
        after = averager.average(lambda rows: [_shifted(averager, rows, name, 1.0)])
        return {"one unit more": after - averager.probabilities([{}])[0]}
    rest = _averager(
        posterior, [other.name for other in averager.design.variables if other.name != name]
    )
    base, *changed = rest.probabilities([{name: level} for level in (reference, *others)])
    return {
        f"{text_of(level)} vs {text_of(reference)}": values - base
        for level, values in zip(others, changed, strict=True)
    }


def _shifted(averager: Averager, rows: pd.DataFrame, name: str, step: Floats | float) -> Floats:
    with np.errstate(all="ignore"):
        return averager.design.matrix(with_values(rows, {name: rows[name] + step}))


def _with_derivative(averager: Averager, name: str, sd: float, rows: pd.DataFrame) -> list[Floats]:
    """Return the design matrix and its derivative in a predictor, by central differences.

    The derivative is NaN where it does not exist, as for a square root at zero.
    """
    size = rows[name].abs().to_numpy()
    step = 1e-4 * np.where(size > 1e-9 * sd, np.minimum(size, sd), sd)
    difference = _shifted(averager, rows, name, step) - _shifted(averager, rows, name, -step)
    return [finite_matrix(averager.design, rows), difference / (2 * step[:, None])]


def _has_comparison(expression: Expression) -> bool:
    return isinstance(expression, tuple) and (
        expression[0] in _COMPARISONS or any(map(_has_comparison, expression[1:]))
    )
