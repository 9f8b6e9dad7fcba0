"""The step in each numeric predictor for which its effect is shown."""

import math

import numpy as np

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.predictors.design import Design, Factor
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.posterior.small_groups import few_differ, rare, tally

_READABLE = (0.3, 5.0)  # a spread for which the predictor's own unit will do
_DECILES_APART = 2.56  # the first and the last, in a normal distribution's sds


def readable_units(dataset: Dataset) -> dict[str, float]:
    """By numeric column and factor: the gap between its two values, or else a power of ten."""
    design = dataset.codebook.design
    factors = [Factor(column.name, column.name) for column in design.variables if not column.levels]
    factors += [factor for term in design.terms for factor in term.factors if not factor.levels]
    units = {}
    for name, factor in {factor.name: factor for factor in factors}.items():
        known = factor.known(dataset.predictors)
        units[name] = _unit(factor.values(dataset.predictors[known])[:, 0], dataset.counts[known])
    return units


def _unit(values: Floats, counts: Integers) -> float:
    sizes = tally(values, counts)
    if len(sizes) < 2 or few_differ(sizes):
        return 1.0
    if len(sizes) == 2 and not rare(sizes):
        return float(np.ptp(values))
    deciles = np.quantile(values, [0.1, 0.9], weights=counts, method="inverted_cdf")
    spread = np.ptp(deciles) / _DECILES_APART
    if not spread:
        spread = np.average(np.abs(values - deciles[0]), weights=counts * (values != deciles[0]))
    if _READABLE[0] <= spread < _READABLE[1]:
        return 1.0
    return 10.0 ** math.floor(math.log10(2 * spread))


def column_units(design: Design, units: dict[str, float]) -> Floats:
    """For each column of the design. An interaction's is the product of its factors'."""
    by_term = [math.prod(units.get(own.name, 1.0) for own in term.factors) for term in design.terms]
    return np.append(1.0, np.repeat(by_term, [len(term.columns) for term in design.terms]))
