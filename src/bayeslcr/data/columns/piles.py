"""Values piled at an end of a column's range, and the measured types that suit its shape."""

import math

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.columns.tally import Tally
from bayeslcr.data.item_types import (
    CENSORED_TYPE,
    NO_LIMITS,
    OVERDISPERSED_TYPE,
    Limits,
    types_for_numbers,
)

PILE_TO_STRAYS = 20  # a limit has at least so many respondents for each one beyond it
MOST_STRAYS = 0.01  # of the respondents

LIMIT_RULE = (
    f"A censored item's floor is its lowest value, and its ceiling its highest, if at least "
    f"{SMALLEST_GROUP} respondents have that value. Strays beyond a limit count as at it, if they "
    f"are at most 1 in {PILE_TO_STRAYS} of those at it and {MOST_STRAYS:.0%} of all. If the "
    "values come in steps, the limit stands for all that lies beyond the middle of the last step."
)

_STEP_TO_OTHERS = 5  # respondents at a step, for each between it and the limit, as by prorating
_NOTABLE_PILE = 0.03  # of the respondents
_OVERDISPERSED = 2.0  # a variance over a mean


def limits_of(tally: Tally) -> Limits:
    """Find a floor and a ceiling, at the ends where values are piled.

    A limit is a value that at least `SMALLEST_GROUP` respondents have, so it identifies nobody. It
    is the lowest or the highest value but for a few strays, such as slips in scoring. If setting
    strays aside would leave no value between the two ends, there are taken to be none.
    """
    values, counts = tally
    low, high = _pile(counts, True), _pile(counts[::-1], True)
    if (low or 0) + (high or 0) + 2 >= len(values):
        low, high = _pile(counts, False), _pile(counts[::-1], False)
    floor = NO_LIMITS.floor if low is None else float(values[low])
    ceiling = NO_LIMITS.ceiling if high is None else float(values[-1 - high])
    is_inside = (values > floor) & (values < ceiling)
    inside = Tally(values[is_inside], counts[is_inside])
    step = min(_next_step(inside) - floor, _next_step(inside.mirrored()) + ceiling)
    return Limits(floor, ceiling, step if math.isfinite(step) else 0.0)


def _next_step(tally: Tally) -> float:
    """Return the lowest value that is shared and has few others below it, or else infinity."""
    counts = tally.counts
    is_step = (counts >= SMALLEST_GROUP) & (counts.cumsum() - counts <= counts / _STEP_TO_OTHERS)
    return float(tally.values[is_step].min(initial=math.inf))


def _pile(counts: NDArray[np.int64], allows_strays: bool) -> int | None:
    """Find the last of these (value,) counts that is a pile with only strays before it."""
    most_strays = np.minimum(counts / PILE_TO_STRAYS, MOST_STRAYS * counts.sum()) * allows_strays
    piles = np.flatnonzero((counts >= SMALLEST_GROUP) & (counts.cumsum() - counts <= most_strays))
    return int(piles[-1]) if len(piles) else None


def suited_types(tally: Tally) -> list[str]:
    """List the measured types to offer for these numbers, with the likeliest first.

    Whole numbers that start at 0 or 1, and are overdispersed with a tail to the right, suggest the
    negative binomial. Otherwise a notable pile at an end suggests censoring. Without one, that type
    is not offered.
    """
    values, counts = tally
    types = types_for_numbers(values)
    ends = list(limits_of(tally).ends.values())
    is_piled = counts[np.isin(values, ends)].max(initial=0) >= _NOTABLE_PILE * counts.sum()
    if not is_piled:
        types.remove(CENSORED_TYPE)
    mean = np.average(values, weights=counts)
    variance = np.average((values - mean) ** 2, weights=counts)
    has_tail = values[0] <= 1 and values[-1] > 2 * mean and counts[-1] < SMALLEST_GROUP
    is_count = OVERDISPERSED_TYPE in types and has_tail and variance > _OVERDISPERSED * mean
    likeliest = OVERDISPERSED_TYPE if is_count else CENSORED_TYPE
    return sorted(types, key=lambda name: name != likeliest)
