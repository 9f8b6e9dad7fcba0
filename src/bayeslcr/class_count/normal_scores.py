"""One item's values on the scale on which a single population would be normal.

A standardised value y becomes

    z = a + b (exp(p w) - 1) / p,   with w = asinh((y - c) / s),

for which z is most nearly standard normal. With p = 0 that is Johnson's (1949) S_U family, and as s
falls to 0 it becomes a shifted Box-Cox transformation, for skew in either direction. It is smooth
and has few parameters, so it cannot close a gap between two classes.

A value that many respondents share says only that z lies in an interval. At a floor or a ceiling,
that interval is unbounded.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.special import exprel, ndtr, ndtri, softmax, xlogy

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.families.base import Standardisation
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers

SHAPE_PARAMETERS = 3  # c, s and p

_BAND_LIMITS = ndtr(np.linspace(-4, 4, 65))  # the quantiles at which the fit's bands are cut
_LEAST_PILE = 0.02  # the share of respondents at an end, from which it is a floor or ceiling
_COARSE_SHARE, _COARSE_COUNT = 0.05, 20  # at one inner value, from which a scale is coarse
_LINEAR = 0.0, 20.0, 0.0  # c, log s and p
_BOUNDS = np.transpose([(-np.inf, np.inf), (-10, 10), (-20, 20), (-10, 4), (-1, 1)])


class NormalScores(NamedTuple):
    """The arrays are by row. Where the item is missing, z is unbounded and the Jacobian is 1."""

    lower: Floats  # the bounds on z, which are equal if it is known
    upper: Floats
    log_jacobians: Floats  # log dz / dy
    gain: float  # in log likelihood over a linear scale, less `SHAPE_PARAMETERS`; 0 if it is linear
    has_pile: bool  # whether there is a floor or a ceiling
    is_coarse: bool  # whether every value is taken as an interval


def normal_scores(values: Floats, weights: Floats, counts: Integers) -> NormalScores:
    """Transform an item's (row,) values. Each row has a weight, and a count of respondents."""
    given = ~np.isnan(values)
    centre, scale = Standardisation.of(values[given], counts[given])
    distinct, places = np.unique(np.round((values[given] - centre) / scale, 6), return_inverse=True)
    masses = np.bincount(places, weights[given]).astype(float)
    tallies = np.bincount(places, counts[given])
    edges = np.concatenate([distinct[:1], (distinct[1:] + distinct[:-1]) / 2, distinct[-1:]])
    parameters, gain = _fit(edges[1:-1], masses)

    limits = _transform(edges, parameters)
    # The slope is taken across each value's own interval, which a spike in it would not change.
    log_jacobians = np.log(np.maximum(np.diff(limits), 1e-300) / np.diff(edges) / scale)
    limits[[0, -1]] = -np.inf, np.inf
    is_coarse = tallies[1:-1].max(initial=0) >= max(_COARSE_SHARE * tallies.sum(), _COARSE_COUNT)
    if is_coarse:
        limits[1:-1] = _without_heaping(limits[1:-1], masses / masses.sum())
    is_pile = piles(tallies)
    scores, is_interval = _transform(distinct, parameters), is_pile | is_coarse
    by_row = np.repeat([[-np.inf], [np.inf], [0.0]], len(values), axis=1)
    bounds = np.where(is_interval, [limits[:-1], limits[1:]], scores)
    by_row[:, given] = np.vstack([bounds, log_jacobians])[:, places]
    return NormalScores(by_row[0], by_row[1], by_row[2], gain, bool(is_pile.any()), is_coarse)


def piles(tallies: Floats | Integers) -> Flags:
    """Flag a floor or a ceiling, given the respondents at each distinct value in order."""
    is_pile = tallies >= max(_LEAST_PILE * tallies.sum(), SMALLEST_GROUP)
    is_pile[1:-1] = False
    return is_pile


def _transform(values: Floats, parameters: Floats) -> Floats:
    """Return z. The parameters are z and the log of its slope at y = 0, then c, log s and p."""
    level, log_slope, centre, log_scale, power = parameters
    scale = np.exp(log_scale)
    w = np.arcsinh((values - centre) / scale) - np.arcsinh(-centre / scale)
    return level + np.exp(log_slope) * np.hypot(centre, scale) * w * exprel(power * w)


def _fit(middles: Floats, masses: Floats) -> tuple[Floats, float]:
    """Return the parameters and the gain, given the distinct values' weights and their midpoints.

    They maximise the likelihood of the counts in narrow bands, whose outer two are unbounded.
    Unlike a density, that is bounded however many values are tied. The scale stays linear unless
    BIC prefers the transformation.
    """
    total = masses.sum()
    cuts = np.unique(
        np.searchsorted(masses.cumsum(), _BAND_LIMITS * total).clip(0, len(middles) - 1)
    )
    observed = np.add.reduceat(masses, np.append(0, cuts + 1))

    def deviance_residuals(parameters: Floats) -> Floats:
        cumulative = ndtr(_transform(middles[cuts], parameters))
        expected = total * np.diff(cumulative, prepend=0.0, append=1.0) + 1e-12
        half = np.maximum(xlogy(observed, observed / expected) - observed + expected, 0.0)
        return np.sign(observed - expected) * np.sqrt(2 * half)

    linear = least_squares(lambda free: deviance_residuals(np.append(free, _LINEAR)), [0.0, 0.0])
    starts = np.clip([(middles[0] - 0.2, -2.0), (middles[-1] + 0.2, -2.0), (0.0, 0.5)], -19, 19)
    fits = (
        least_squares(deviance_residuals, [0, 0, *start, 0], bounds=_BOUNDS, ftol=1e-3, max_nfev=60)
        for start in starts
    )
    best = min(fits, key=lambda fit: fit.cost)
    if linear.cost - best.cost < SHAPE_PARAMETERS * np.log(total) / 2:
        return np.append(linear.x, _LINEAR), 0.0
    return best.x, linear.cost - best.cost - SHAPE_PARAMETERS


def _without_heaping(limits: Floats, shares: Floats) -> Floats:
    """Move the limits between a coarse scale's values, so that no favoured value stands out.

    Respondents favour some values, such as the one for "agree" to every question of a scale. The
    thresholds e = inverse Phi(cumulative share) would remove that, but also any gap between
    classes. So the result is e plus a kernel regression of ``limits`` - e on e. Its bandwidth is
    the widest step in e, and it keeps only the departures from normality that are wider than that.
    """
    thresholds = ndtri(shares.cumsum()[:-1].clip(1e-12, 1 - 1e-12))
    bandwidth = np.sqrt(2 * np.pi) * shares[1:-1].max()
    grid = np.linspace(thresholds[0], thresholds[-1], 200)
    departures = np.interp(grid, thresholds, limits) - grid
    kernel = softmax(-(((grid[:, None] - grid) / bandwidth) ** 2) / 2, axis=1)
    return np.maximum.accumulate(np.interp(thresholds, grid, grid + kernel @ departures))
