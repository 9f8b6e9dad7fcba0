"""Recognise the customary codes for "no answer" among a column's numbers.

A code is suspect if it stands apart from the values that are no such code, or is heaped among
them. Neither test looks at which value is the most extreme.
"""

import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.text import text_of

_HIGH = re.compile(r"[789]|9+[5-9]|66+|77+|88+|99+\.9+")
_LOW = re.compile(r"-([1-9]|9+[0-9]|66+|77+|88+|9+\.9+)")
_NINES = re.compile(r"-?(9+[789]|777+|888+)")
_WHOLE_CODES = {
    sign * int(stem * times + last)
    for sign in (1, -1)
    for stem in "6789"
    for times in range(15)
    for last in "0123456789"
}
_FRACTIONAL_CODES = {
    sign * float(f"{'9' * before}.{'9' * after}")
    for sign in (1, -1)
    for before in range(1, 9)
    for after in range(1, 7)
}
# For each number, the share of like questions that have it.
Steps = Callable[[], Mapping[float, float]]

_FEW = 12
_HEAP = 5


def is_customary(code: float) -> bool:
    """Whether surveys commonly use this number for no answer."""
    return bool(_HIGH.fullmatch(text_of(code)) or _LOW.fullmatch(text_of(code)))


CUSTOMARY = np.array(sorted(filter(is_customary, map(float, _WHOLE_CODES | _FRACTIONAL_CODES))))


class Tally(NamedTuple):
    """A column's distinct numbers in rising order, and how many respondents have each."""

    values: NDArray[np.float64]
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, numbers: NDArray[np.float64], counts: NDArray[np.integer]) -> "Tally":
        """From numbers in any order, some of which may be NaN or repeated."""
        present = ~np.isnan(numbers)
        values, where = np.unique(numbers[present], return_inverse=True)
        return cls(values, np.bincount(where, counts[present], len(values)).astype(np.int64))

    def without(self, values: Collection[float]) -> "Tally":
        kept = ~np.isin(self.values, list(values))
        return Tally(self.values[kept], self.counts[kept])

    def mirrored(self) -> "Tally":
        return Tally(-self.values[::-1], self.counts[::-1])

    @property
    def is_discrete(self) -> bool:
        """Whether the values are a few whole numbers, like the steps of a scale."""
        return len(self.values) <= 2 * _FEW and bool((self.values % 1 == 0).all())


def suspect_codes(tally: Tally, may_thin_out: bool = False, steps: Steps = dict) -> list[float]:
    """The customary codes that are probably not real values.

    Parameters
    ----------
    may_thin_out
        Whether this may be a count, in whose tail some values are skipped by chance.
    steps
        What like questions show. It is called only if need be.
    """
    values, counts = tally
    customary = np.isin(values, CUSTOMARY)
    if not customary.any() or len(values) < 2 or _is_regular(values):
        return []

    def adjoins(inner: int, outer: int) -> bool:
        """Whether the value at `outer` goes on from the one at `inner`."""
        low, high = sorted(values[[inner, outer]])
        if high - low <= 1:
            return True
        if counts[outer] >= _HEAP or high - low > _FEW:
            return False
        has_tail = values[0] == 0 and inner >= 5 and 20 * counts[inner] < counts.sum()
        thin = high - low <= 3 and counts[outer] - 1 <= counts[inner]
        thin = thin and (counts[inner] < _HEAP or has_tail)
        if thin and may_thin_out:
            return True
        elsewhere = min(steps().get(step, 0) for step in np.arange(low + 1, high))
        return elsewhere >= 1 / 3 or (thin and elsewhere > 0)

    found = _heaped(tally, customary) + _above(tally, customary, adjoins)
    top = values[~np.isin(values, found)].max(initial=-np.inf)
    found += _below(tally, customary, adjoins, top, steps)
    return sorted(set(map(float, found)))


def _is_regular(values: NDArray[np.float64]) -> bool:
    """Whether the values are a whole scale with wide steps, such as 1, 3, 5, 7 or -5, 0, 5."""
    if len(values) > _FEW or len(set(np.diff(values))) > 1:
        return False
    return bool(values[0] == -values[-1] or (len(values) > 3 and values[1] - values[0] > 1))


def _heaped(tally: Tally, customary: NDArray[np.bool_]) -> list[float]:
    """Codes that far more people have than the values around them, wherever they lie."""
    values, counts = tally
    found = []
    for at in np.flatnonzero(customary & (counts >= _HEAP)):
        below, above = counts[:at][~customary[:at]], counts[at:][~customary[at:]]
        if not len(below) or not len(above):
            continue
        if len(values) > _FEW:
            eligible = bool(_NINES.fullmatch(text_of(values[at])))
            others = max(below[-5:].max(), above[:5].max())
        else:
            # A slip of the pen beyond a code does not make it part of the scale.
            eligible = values[at] > 0 and values[at] - values[at - 1] > 1
            others = above.sum()
        if eligible and counts[at] >= _HEAP * others:
            found.append(values[at])
    return found


def _above(
    tally: Tally, customary: NDArray[np.bool_], adjoins: Callable[[int, int], bool]
) -> list[float]:
    """The codes above all other values, from the first that stands apart."""
    values = tally.values
    start = max(1, len(values) - int(np.argmin([*(customary & (values > 0))[::-1], False])))
    bottom = values[int(np.argmin(customary & (values < 0)))]
    for at in range(start, len(values)):
        if values[at - 1] >= 0 and not adjoins(at - 1, at) and _is_far(tally, at, bottom):
            return values[at:].tolist()
    return []


def _is_far(tally: Tally, at: int, bottom: float) -> bool:
    """Whether a value is farther above the one before it than a tail would put it."""
    values, counts = tally
    gap, spread = values[at] - values[at - 1], values[at - 1] - bottom
    if (at <= _FEW and abs(values[at]) < 10 and tally.is_discrete) or gap > spread / 2:
        return True
    if not _NINES.fullmatch(text_of(values[-1])):
        return False
    # One person of 99 is plausible. A heap of them, with nobody just younger, is not.
    if gap > 2 and counts[at:].sum() > 3 * counts[max(0, at - 3) : at].mean():
        return True
    spacing = np.diff(values[max(0, at - 6) : at]).mean() if at > 1 else 0
    return bool(abs(values[at]) > 900 and gap > 5 * spacing)


def _below(
    tally: Tally,
    customary: NDArray[np.bool_],
    adjoins: Callable[[int, int], bool],
    top: float,
    steps: Steps,
) -> list[float]:
    """The negative codes below all other values, unless they are the lower half of a scale."""
    values = tally.values
    end = int(np.argmin([*(customary & (values < 0)), False]))
    if end == 0:
        return []
    start = min(end, len(values) - 1)
    if values[start] < 0:
        flipped = tally.mirrored()
        for at in range(start, 0, -1):
            if not adjoins(at, at - 1) and _is_far(flipped, len(values) - at, -top):
                return values[:at].tolist()
        return []
    joined = end
    if values[end] < 1 and 0 in values:
        while joined > 0 and adjoins(joined, joined - 1):
            joined -= 1
    if joined < end and _is_lower_half(tally, joined, top, steps):
        return values[:joined].tolist()
    return values[:end].tolist()


def _is_lower_half(tally: Tally, first: int, top: float, steps: Steps) -> bool:
    """Whether the negative values from position `first` up to 0 belong with the positive ones.

    They do if they reach as far, here or in a like question. If they reach over half as far, they
    do unless there is a cliff between the numbers of people at 0 and just below it.
    """
    reach, zero = -tally.values[first], int(np.searchsorted(tally.values, 0))
    if reach >= top:
        return (reach, top) != (2, 1) or 2 in steps()
    is_smooth = 2 * tally.counts[zero - 1] >= tally.counts[zero]
    is_long = 2 * reach > top
    return bool(is_long and (is_smooth or reach > 3)) or -top in steps()
