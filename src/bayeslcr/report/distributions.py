"""Each item's estimates and its distribution in each class, from the tables alone.

So they are blank wherever the tables withhold something, and none is a respondent's own value.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Item
from bayeslcr.data.item_types import ITEM_TYPES
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.measured import measured_family
from bayeslcr.posterior.bands import QUARTILES, band_probabilities, cut_points
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.scores import answer_slices
from bayeslcr.report.wording import number

BOUNDS = ["mean", "lower", "upper"]

_COARSE = np.array([0.02, 0.15, 0.5, 0.85, 0.98])  # each class's quantiles, to compare classes by
_FINE = (np.arange(200) + 0.5) / 200


class Moments(NamedTuple):
    """A measured item's estimates, each (class, [mean, lower, upper])."""

    item: Item
    means: Floats
    sds: Floats

    def quantiles(self, levels: Floats) -> Floats:
        """(class, level) of the model's distribution at the posterior means."""
        family = measured_family(self.item.type)
        return family.distribution(self.means[:, :1], self.sds[:, :1]).ppf(levels)

    def chances(self, cuts: Floats) -> Floats:
        """(band, class) the probability of each band between these points."""
        return band_probabilities(self.item.type, self.means[:, 0], self.sds[:, 0], cuts).T


def item_estimates(posterior: Posterior) -> list[Floats]:
    """For each item, (answer, class, [mean, lower, upper]). A measured item has no answers."""
    values = posterior.profiles[BOUNDS].to_numpy().reshape(-1, len(posterior.classes), 3)
    return [values[cells] for cells in answer_slices(posterior.codebook).values()]


def by_item(table: pd.DataFrame, classes: int) -> dict[str, Floats]:
    """From estimates by item and class, each item's (class, [mean, lower, upper])."""
    values = table[BOUNDS].to_numpy().reshape(-1, classes, 3)
    return dict(zip(table.index.unique("item"), values, strict=True))


def moments(posterior: Posterior) -> dict[str, Moments]:
    """By the name of each measured item."""
    if not posterior.codebook.measured:
        return {}
    means = by_item(posterior.means, len(posterior.classes))
    sds = by_item(posterior.sds, len(posterior.classes))
    return {
        item.name: Moments(item, means[item.name], sds[item.name])
        for item in posterior.codebook.measured
    }


def distributions(posterior: Posterior) -> list[Floats]:
    """For each item, (answer or band, class) probabilities by which classes can be compared."""
    items = posterior.codebook.items
    chances = [estimates[..., 0] for estimates in item_estimates(posterior)]
    measured = moments(posterior)
    # One call for each type, as SciPy takes a millisecond to make a distribution.
    for kind in {item.type for item in posterior.codebook.measured}:
        places = [at for at, item in enumerate(items) if item.type == kind]
        means = np.array([measured[items[at].name].means[:, 0] for at in places])
        sds = np.array([measured[items[at].name].sds[:, 0] for at in places])
        points = measured_family(kind).distribution(means[..., None], sds[..., None]).ppf(_COARSE)
        cuts = np.sort(np.nan_to_num(points, nan=np.inf).reshape(len(places), 1, -1))
        for at, bands in zip(places, band_probabilities(kind, means, sds, cuts), strict=True):
            chances[at] = bands.T
    return chances


def named_bands(estimates: Moments, shares: Floats) -> tuple[tuple[str, ...], Floats]:
    """A few bands with round ends near the model's quartiles, and (band, class) probabilities."""
    points = estimates.quantiles(_FINE)
    cuts = cut_points(points.ravel(), np.repeat(shares, len(_FINE)), QUARTILES)
    if not len(cuts):
        return ("Any value",), estimates.chances(cuts) * np.where(np.isnan(points[:, 0]), np.nan, 1)
    if ITEM_TYPES[estimates.item.type].whole:
        cuts = np.unique(np.floor(cuts))
        return _whole_names(cuts, ITEM_TYPES[estimates.item.type].lowest), estimates.chances(cuts)
    decimals = -math.floor(math.log10(np.diff(cuts).min() / 2)) if len(cuts) > 1 else 2
    cuts = np.unique(cuts.round(decimals))
    ends = [number(cut, max(decimals, 0)) for cut in cuts]
    inner = [f"{low} to {high}" for low, high in itertools.pairwise(ends)]
    return (f"Up to {ends[0]}", *inner, f"Over {ends[-1]}"), estimates.chances(cuts)


def _whole_names(lasts: Floats, lowest: float) -> tuple[str, ...]:
    """``lasts`` has the last value in each band but the highest."""
    names = []
    for first, last in zip([lowest, *lasts[:-1] + 1], lasts, strict=True):
        if first == last:
            names.append(number(last, 0))
        elif math.isinf(first):
            names.append(f"Up to {number(last, 0)}")
        else:
            names.append(f"{number(first, 0)} to {number(last, 0)}")
    return (*names, f"{number(lasts[-1] + 1, 0)} or more")
