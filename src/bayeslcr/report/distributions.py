"""Each item's estimates and its distribution in each class, computed from the tables alone.

They are therefore NaN wherever the tables withhold something, and none is a respondent's value.
"""

import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Item
from bayeslcr.data.item_types import ITEM_TYPES
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.measured import band_probabilities, measured_family
from bayeslcr.posterior.bands import QUARTILES, cut_points
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.scores import answer_slices
from bayeslcr.report.wording import BOUNDS, number

_COARSE = np.array([0.02, 0.15, 0.5, 0.85, 0.98])  # each class's quantiles, to compare classes by
_FINE = (np.arange(200) + 0.5) / 200


class Moments(NamedTuple):
    """A measured item's means and standard deviations, each (class, [mean, lower, upper])."""

    item: Item
    means: Floats
    sds: Floats

    def quantiles(self, levels: Floats) -> Floats:
        """Return the (class, level) quantiles of the model, at the posterior means."""
        family = measured_family(self.item)
        return family.distribution(self.means[:, :1], self.sds[:, :1]).ppf(levels)

    def probabilities(self, cuts: Floats) -> Floats:
        """Return the (band, class) probabilities of the bands between the cut points."""
        distribution = measured_family(self.item).distribution(self.means[:, :1], self.sds[:, :1])
        return np.diff(distribution.cdf(cuts), prepend=0.0, append=1.0).T


def item_estimates(posterior: Posterior) -> list[Floats]:
    """Return each item's answer probabilities, as (answer, class, [mean, lower, upper]).

    A measured item has no answers, so its array is empty.
    """
    values = posterior.profiles[BOUNDS].to_numpy().reshape(-1, len(posterior.classes), 3)
    return [values[answers] for answers in answer_slices(posterior.codebook).values()]


def by_row(table: pd.DataFrame, columns: Iterable[str] = BOUNDS) -> dict[tuple[Any, ...], Floats]:
    """Split a table whose last index level is the class into (class, column) arrays.

    The keys are the values of the other index levels.
    """
    count = len(table.index.unique("class")) or 1
    values = table[list(columns)].to_numpy(float)
    return {table.index[at][:-1]: values[at : at + count] for at in range(0, len(table), count)}


def by_item(table: pd.DataFrame) -> dict[str, Floats]:
    """Map each item's name to its (class, [mean, lower, upper]) estimates."""
    return {key[0]: estimates for key, estimates in by_row(table).items()}


def moments(posterior: Posterior) -> dict[str, Moments]:
    """Map each measured item's name to its means and standard deviations."""
    if not (items := posterior.codebook.measured):
        return {}
    means, sds = by_item(posterior.means), by_item(posterior.sds)
    return {item.name: Moments(item, means[item.name], sds[item.name]) for item in items}


def distributions(posterior: Posterior) -> list[Floats]:
    """Return each item's (answer, class) probabilities, with a measured item cut into bands."""
    items = posterior.codebook.items
    probabilities = [estimates[..., 0] for estimates in item_estimates(posterior)]
    measured = moments(posterior)
    # One call for each family, as SciPy takes a millisecond to make a distribution.
    alike = {(item.type, item.limits): item for item in posterior.codebook.measured}
    for (kind, limits), example in alike.items():
        places = [at for at, item in enumerate(items) if (item.type, item.limits) == (kind, limits)]
        means = np.array([measured[items[at].name].means[:, 0] for at in places])
        sds = np.array([measured[items[at].name].sds[:, 0] for at in places])
        distribution = measured_family(example).distribution(means[..., None], sds[..., None])
        points = np.clip(distribution.ppf(_COARSE), *limits.thresholds)
        cuts = np.sort(np.nan_to_num(points, nan=np.inf).reshape(len(places), 1, -1))
        for at, bands in zip(places, band_probabilities(kind, means, sds, cuts), strict=True):
            probabilities[at] = bands.T
    return probabilities


def named_bands(estimates: Moments, shares: Floats) -> tuple[tuple[str, ...], Floats]:
    """Cut a measured item at round numbers near the model's quartiles.

    Returns the bands' names and their (band, class) probabilities.
    """
    points = estimates.quantiles(_FINE)
    cuts = cut_points(points.ravel(), np.repeat(shares, len(_FINE)), QUARTILES)
    if not len(cuts):
        return ("Any value",), np.where(np.isnan(points[:, :1].T), np.nan, 1.0)
    if ITEM_TYPES[estimates.item.type].whole:
        cuts = np.unique(np.floor(cuts))
        return _whole_names(cuts, ITEM_TYPES[estimates.item.type].lowest), estimates.probabilities(
            cuts
        )
    decimals = -math.floor(math.log10(np.diff(cuts).min() / 2)) if len(cuts) > 1 else 2
    cuts = np.unique(cuts.round(decimals))
    ends = [number(cut, max(decimals, 0)) for cut in cuts]
    inner = [f"{low} to {high}" for low, high in itertools.pairwise(ends)]
    return (f"Up to {ends[0]}", *inner, f"Over {ends[-1]}"), estimates.probabilities(cuts)


def _whole_names(upper_ends: Floats, lowest: float) -> tuple[str, ...]:
    """Name bands of whole numbers, given the last value of each band but the highest."""
    names = []
    for first, last in zip([lowest, *upper_ends[:-1] + 1], upper_ends, strict=True):
        if first == last:
            names.append(number(last, 0))
        elif math.isinf(first):
            names.append(f"Up to {number(last, 0)}")
        else:
            names.append(f"{number(first, 0)} to {number(last, 0)}")
    return (*names, f"{number(upper_ends[-1] + 1, 0)} or more")
