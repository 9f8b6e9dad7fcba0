"""How far an item's prior must be narrowed, so that it does not widen a tight class.

The prior of a class's variance is on the scale of the item's total variance. If the classes lie far
apart, that is many times their own, and the prior would outweigh the data. A prior that was vague
enough for every such case would instead select weak items out (Lindley's paradox). So it is scaled
down only for an item in which a tight group of values can be seen.

A *group* is an interval that holds two thirds of the values in the interval thrice as wide, where
an even density would give it one third. For a normal class, the narrowest such interval reaches
about one standard deviation to each side of the mean.
"""

import numpy as np
from scipy.special import betainc

from bayeslcr.kernels.numerics.arrays import Floats

_HALF_WIDTHS = 0.5 * 2 ** (-np.arange(10) / 2)  # in the item's sds, down to about the least sd
_CENTRES = (np.arange(200) + 0.5) / 200  # the quantiles at which an interval is centred
_LEVEL = 1e-5  # of each interval's binomial test against an even density


def prior_scale(values: Floats, counts: Floats, least_sd: float) -> float:
    """Return c = (2 h)^2, or 1 if that is less, where h is the narrowest group's half-width.

    The ``values`` are standardised. Ties must make no group, or the prior would help a class to
    collapse onto them. So h is at least the item's ``least_sd``, no value counts more often than
    the median of the five around it, and its count is spread to either side.
    """
    distinct, places = np.unique(np.round(values, 6), return_inverse=True)
    ties = np.bincount(places, counts)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(ties, 2, "reflect"), 5)
    ties = np.minimum(ties, np.median(around, axis=1))
    ranks = ties.cumsum() - ties / 2
    centres = np.interp(_CENTRES * ties.sum(), ranks, distinct)

    def within(reach: Floats) -> Floats:
        """Count the (half-width, centre) values that lie within reach."""
        below, above = (np.interp(centres + s * reach[:, None], distinct, ranks) for s in (-1, 1))
        return above - below

    half_widths = _HALF_WIDTHS[least_sd <= _HALF_WIDTHS]
    inside = within(half_widths)
    beside = within(3 * half_widths) - inside
    is_group = (inside >= 2 * beside) & (betainc(inside + 1e-9, beside + 1, 1 / 3) < _LEVEL)
    return float(2 * half_widths[is_group.any(axis=1)].min(initial=0.5)) ** 2
