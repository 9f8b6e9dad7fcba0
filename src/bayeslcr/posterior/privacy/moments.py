"""Means and sds of measured items that would rest on too few respondents."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.privacy.small_classes import attended_probabilities, too_few
from bayeslcr.posterior.small_groups import by_item

P = TypeVar("P", bound=Posterior)

_LEAST_LEFT = 0.02  # of an item's sum of squares, without its few most extreme respondents


def dominated_items(posterior: Posterior) -> list[str]:
    """List the items whose variance is nearly all due to a few respondents, or that few answered.

    Every class's estimates would tell of those few, as the prior and the floor scale with the item.
    """
    dataset = posterior.dataset
    columns = zip(posterior.codebook.measured, by_item(dataset.values), strict=True)
    return [item.name for item, values in columns if _is_dominated(values, dataset.counts)]


def _is_dominated(values: Floats, counts: Integers) -> bool:
    """The ``values`` are (row, wave). A respondent is as extreme as their most extreme value."""
    given = ~np.isnan(values).all(axis=1)
    values = np.repeat(values[given], counts[given], axis=0)
    if len(values) <= SMALLEST_GROUP:
        return True
    others = len(values) - (SMALLEST_GROUP - 1)
    distances = np.nanmax(np.abs(values - np.nanmedian(values)), axis=1)
    rest = values[np.argpartition(distances, others)[:others]]
    return _sum_of_squares(rest) < _LEAST_LEFT * _sum_of_squares(values)


def _sum_of_squares(values: Floats) -> float:
    return float(np.nansum((values - np.nanmean(values)) ** 2))


def seldom_answered(posterior: Posterior, described: Flags) -> dict[str, list[int]]:
    """Find, for each item, the ``described`` classes in which too few respondents have a value."""
    dataset = posterior.dataset
    found = {}
    for item, values in zip(posterior.codebook.measured, by_item(dataset.values), strict=True):
        if (missing := np.isnan(values)).any():
            probabilities = attended_probabilities(posterior) * ~missing[..., None]
            few = too_few(probabilities, dataset.counts)
            if classes := np.flatnonzero(few & described).tolist():
                found[item.name] = classes
    return found


def without_ranges(posterior: P, names: list[str]) -> P:
    """Drop these items' plausible ranges, which a few respondents have set."""
    items = tuple(
        replace(item, plausible=(-np.inf, np.inf)) if item.name in names else item
        for item in posterior.codebook.items
    )
    return posterior.with_codebook(replace(posterior.codebook, items=items))
