"""How many classes matter.

Real items are never quite independent within classes, and under any misfit the posterior number of
classes grows without bound with the sample (Cai, Campbell and Broderick 2021). So the rule asks
what each class adds, as a share of what the earlier ones added. That does not grow with the sample.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from bayeslcr.sampling.search.maxima import Gain

SUPPORTED = 2.0  # standard errors, from which a gain is more than chance
_SMALL_CLASSES = 3  # the most that are kept although each adds little
_LEVEL = 1 / 2  # the least that each of their gains may be, as a share of the one before
_CLIFF = 1 / 3  # and the most that the next gain may be, as a share of their last


@dataclass(frozen=True)
class Ruling:
    classes: int
    misfit: bool  # whether further classes add more than chance, and yet do not matter


def rule(gain: Callable[[int], Gain], min_gain: float, most: int, trait: float = 0.0) -> Ruling:
    """Keep each class that adds more than chance, and ``min_gain`` of the earlier gains' sum.

    The gain of a ``trait`` counts among the earlier ones, or any skew in it would be a class.

    A class that only mends a pair of items is kept just if one that matters comes after it.

    A few classes that add less are kept if they finish the job: their gains stay level, and then
    fall off a cliff. That is what rare classes look like, while misfit tails off step by step.
    """

    def added(classes: int) -> Gain:
        if classes == 1:
            return Gain(max(trait, 0.0), 0.0, 0.0)
        return gain(classes) if classes <= most else Gain(0.0, 0.0, 0.0)

    kept, trying = 1, 2
    while True:
        earlier = sum(added(classes).value for classes in range(1, trying))
        if _is_supported(added(trying)) and added(trying).net >= min_gain * earlier:
            kept = trying
        elif trying - kept > _SMALL_CLASSES or not _only_mends(added(trying)):
            break
        trying += 1
    following = added(kept + 1)
    earlier = sum(added(classes).value for classes in range(1, kept + 1))
    if following.net > 0 and following.net >= min_gain * earlier:  # It might matter, if it is real.
        return Ruling(kept, misfit=_only_mends(following))

    for last in range(kept + 1, kept + 1 + _SMALL_CLASSES):
        if not _is_supported(added(last)) or added(last).from_pairs > added(last).value / 4:
            break
        after = added(last + 1)
        if not _fits_better(after) and after.value < _CLIFF * added(last).net:
            return Ruling(last, misfit=False)
        if after.value < _LEVEL * added(last).value:
            break
    return Ruling(kept, misfit=_fits_better(following) or _fits_better(following, added(kept + 2)))


def _is_supported(gain: Gain) -> bool:
    """Whether a class adds more than chance, leaving aside any pairs that it mends."""
    return gain.net > SUPPORTED * gain.error


def _only_mends(gain: Gain) -> bool:
    return _fits_better(gain) and gain.from_pairs > gain.net


def _fits_better(*gains: Gain) -> bool:
    """Whether these classes together add more than chance, by any means."""
    error = math.hypot(*(gain.error for gain in gains))
    return sum(gain.value for gain in gains) > SUPPORTED * error
