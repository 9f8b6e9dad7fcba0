"""The family of a measured item, and the item cut into bands that can be handled as answers."""

from typing import Protocol

import numpy as np

from bayeslcr.data.item_types import Limits
from bayeslcr.families import FAMILIES
from bayeslcr.families.base import Measured
from bayeslcr.kernels.numerics.arrays import Floats, Integers


class Typed(Protocol):
    """A measured item, whether of a codebook or of a simulation."""

    @property
    def type(self) -> str: ...

    @property
    def limits(self) -> Limits: ...


def measured_family(item: Typed) -> Measured:
    """Return a measured item's own family, which knows its limits."""
    return _of_type(item.type).within(item.limits)


def _of_type(kind: str) -> Measured:
    family = FAMILIES[kind]
    assert isinstance(family, Measured)
    return family


def band_of(values: Floats, cuts: Floats) -> Integers:
    """Return each value's band, which is the number of cut points below it, or -1 for NaN."""
    return np.where(np.isnan(values), -1, np.searchsorted(cuts, values))


def band_probabilities(kind: str, means: Floats, sds: Floats, cuts: Floats) -> Floats:
    """Return the (..., band) probabilities F(c_b) - F(c_(b-1)) of the bands between cut points c.

    F is the distribution function of the measured type ``kind`` with these (...) moments. The
    increasing ``cuts`` (..., cut) broadcast against them, and the outer bands are unbounded.

    Censoring changes no band's probability if the cuts lie between the thresholds, as a cut
    midway between two observed values does.
    """
    distribution = _of_type(kind).distribution(means[..., None], sds[..., None])
    return np.diff(distribution.cdf(cuts), prepend=0.0, append=1.0)
