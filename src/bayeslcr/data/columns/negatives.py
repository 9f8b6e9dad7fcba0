"""Tell the lower half of a scale, or of a change score, from the codes -1, -2 and so on.

Codes lie beside a floor, at which the real values stop short. Real negative values go on from the
positive ones, and thin out as those do.
"""

import math
from collections.abc import Mapping

import numpy as np

from bayeslcr.data.columns.tally import Tally

# Beyond this, a lone value that mirrors the top is more likely a code, as -9 is beside 0 to 9.
_FARTHEST_END = 5
_WIDEST_BELL = 200
# Chi-squared on 3 degrees of freedom is above this one time in fifty.
_POOR_FIT = 9.8


def is_two_sided(counts: Mapping[float, int], top: float) -> bool:
    """Whether whole numbers with these counts are a scale from -`top` to `top`.

    They are if they reach both ends. If they reach over half way down, they are if the counts fall
    by under a third from 0 to -1, or fall from 1 to -2 as a tail does: steadily, and ever faster.
    A tail must reach -3, since a rare -1 and a rarer -2 are just how codes look.
    """
    reach = 0
    while counts.get(-reach - 1):
        reach += 1
    if reach >= top or (reach and -top in counts and top <= _FARTHEST_END):
        return (reach, top) != (2, 1) or 2 in counts
    if 2 * reach <= top:
        return False
    one, zero, minus_one, minus_two = (counts.get(step, 0) for step in (1, 0, -1, -2))
    if reach > 3 or 3 * minus_one >= 2 * zero:
        return True
    if reach < 3 or not 0.9 * one > zero > minus_one > minus_two:
        return False
    first, second, third = zero / one, minus_one / zero, minus_two / minus_one
    return first / 3 < second < first and third < 1.25 * second


def lacks_midpoint(counts: Mapping[float, int]) -> bool:
    """Whether they are a scale such as -3 to 3 without 0, on which a fifth or more are negative."""
    top = len(counts) // 2
    is_mirrored = top >= 3 and set(counts) == set(range(-top, top + 1)) - {0}
    negative = sum(count for value, count in counts.items() if value < 0)
    return is_mirrored and 5 * negative >= sum(counts.values())


def is_bell(tally: Tally) -> bool:
    """Whether whole numbers, several of them negative, are like a rounded normal variable.

    The test is the deviance, 2 sum O log(O / E), over the groups that would show a floor or a
    ceiling: below all values, negative, 0, positive, the highest value, and above it. The lowest
    and the highest value must also be ones that a sample of this size could well reach, and no gap
    between values may be wide.
    """
    values, counts = tally
    negative = values < 0
    if (values % 1).any() or not 1 < values[-1] < _WIDEST_BELL:
        return False
    if negative.sum() < 3 or values[negative][-1] < -2:
        return False
    mean = np.average(values, weights=counts)
    sd = math.sqrt(np.average((values - mean) ** 2, weights=counts))
    if np.diff(values).max() > max(3, 1.4 * sd):
        return False
    edges = np.array([values[0] - 0.5, -0.5, 0.5, values[-1] - 0.5, values[-1] + 0.5])

    def expected_below(edge: float) -> float:
        return float(counts.sum()) * math.erfc((mean - edge) / (sd * math.sqrt(2))) / 2

    at_ends = [expected_below(values[0] + 0.5), counts.sum() - expected_below(values[-1] - 0.5)]
    if (at_ends < 0.01 * counts[[0, -1]] ** 2).any():
        return False
    expected = np.diff([0, *map(expected_below, edges), counts.sum()])
    observed = np.bincount(np.searchsorted(edges, values), counts, len(expected))
    seen = observed > 0
    ratios = observed[seen] / np.maximum(expected[seen], 1e-9)
    return bool(2 * observed[seen] @ np.log(ratios) < _POOR_FIT)
