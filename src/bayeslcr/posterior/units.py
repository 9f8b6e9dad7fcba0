"""The step in each numeric predictor for which its effect is shown."""

import math

import numpy as np
import pandas as pd

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.predictors.design import Design, Factor
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.posterior.small_groups import few_differ, rare, tally

_READABLE = (0.3, 5.0)  # the range of sds for which a step of 1 is readable
_DECILES_APART = 2.56  # the first and the last, in a normal distribution's sds


def readable_units(dataset: Dataset) -> dict[str, float]:
    """Choose a step for each numeric column and factor.

    With two values it is the gap between them. Otherwise it is 1 if a robust estimate s of the sd
    is near 1, and else the largest power of ten up to 2s. No step gives away a small group's value.
    """
    codebook, counts = dataset.codebook, dataset.counts
    of_transitions = _units(codebook.waves.design, dataset.transition_predictors, counts)
    return of_transitions | _units(codebook.design, dataset.predictors, counts)


def _units(design: Design, frame: pd.DataFrame, counts: Integers) -> dict[str, float]:
    factors = [Factor(column.name, column.name) for column in design.variables if not column.levels]
    factors += [factor for term in design.terms for factor in term.factors if not factor.levels]
    units = {}
    for name, factor in {factor.name: factor for factor in factors}.items():
        known, values = factor.known(frame), np.full(len(frame), np.nan)
        values[known] = factor.values(frame[known])[:, 0]
        units[name] = _unit(values, counts)
    return units


def _unit(values: Floats, counts: Integers) -> float:
    """The ``values`` are as in `tally`, with NaN for those that are missing."""
    sizes, known = tally(values, counts), ~np.isnan(values)
    if len(sizes) < 2 or few_differ(values, counts):
        return 1.0
    values, counts = values[known], np.repeat(counts, len(values) // len(counts))[known]
    if len(sizes) == 2 and not rare(sizes):
        return float(np.ptp(values))
    deciles = np.quantile(values, [0.1, 0.9], weights=counts, method="inverted_cdf")
    scale = np.ptp(deciles) / _DECILES_APART
    if not scale:
        scale = np.average(np.abs(values - deciles[0]), weights=counts * (values != deciles[0]))
    if _READABLE[0] <= scale < _READABLE[1]:
        return 1.0
    return 10.0 ** math.floor(math.log10(2 * scale))


def column_units(design: Design, units: dict[str, float]) -> Floats:
    """Return each design column's step. An interaction's is the product of its factors' steps."""
    by_term = [
        math.prod(units.get(factor.name, 1.0) for factor in term.factors) for term in design.terms
    ]
    return np.append(1.0, np.repeat(by_term, [len(term.columns) for term in design.terms]))
