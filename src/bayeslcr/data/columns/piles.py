"""Values piled at an end of a column's range, and the measured types that suit its shape."""

import numpy as np

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.columns.tally import Tally
from bayeslcr.data.item_types import CENSORED_TYPE, OVERDISPERSED_TYPE, types_for_numbers

_NOTABLE_PILE = 0.03  # of the respondents
_OVERDISPERSED = 2.0  # a variance over a mean


def piled_ends(tally: Tally) -> tuple[float | None, float | None]:
    """Return the lowest and the highest value, with None for one that too few respondents have.

    A value that under `SMALLEST_GROUP` have is no sign of a limit, and could identify someone.
    """
    low, high = (
        float(tally.values[end]) if tally.counts[end] >= SMALLEST_GROUP else None for end in (0, -1)
    )
    return low, high


def suited_types(tally: Tally) -> list[str]:
    """List the measured types to offer for these numbers, with the likeliest first.

    Whole numbers that start at 0 or 1, and are overdispersed with a tail to the right, suggest the
    negative binomial. Otherwise a notable pile at an end suggests censoring. Without one, that type
    is not offered.
    """
    values, counts = tally
    types = types_for_numbers(values)
    ends = [end for end in piled_ends(tally) if end is not None]
    is_piled = counts[np.isin(values, ends)].max(initial=0) >= _NOTABLE_PILE * counts.sum()
    if not is_piled:
        types.remove(CENSORED_TYPE)
    mean = np.average(values, weights=counts)
    variance = np.average((values - mean) ** 2, weights=counts)
    has_tail = values[0] <= 1 and values[-1] > 2 * mean and counts[-1] < SMALLEST_GROUP
    is_count = OVERDISPERSED_TYPE in types and has_tail and variance > _OVERDISPERSED * mean
    likeliest = OVERDISPERSED_TYPE if is_count else CENSORED_TYPE
    return sorted(types, key=lambda name: name != likeliest)
