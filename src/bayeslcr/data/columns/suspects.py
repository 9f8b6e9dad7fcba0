"""Recognise codes that probably mean "no answer", so that none is taken for one unasked."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.options import spelled
from bayeslcr.data.text import counted, quoted, text_of
from bayeslcr.errors import InputError

_HIGH = re.compile(r"[789]|9+[5-9]|66+|77+|88+|99+\.9+")
_LOW = re.compile(r"-([1-9]|9+[0-9]|66+|77+|88+|9+\.9+)")
_WORD = re.compile(r"#[a-z/0]+[!?]|null|nil|[-?*]+|\.[a-z.]|\\n|[+-]?inf(inity)?")
_LABEL = re.compile(
    r"(do not|don'?t) know|dk|refus(ed|al)|declined|no (answer|response)|not (asked|applicable)|"
    r"missing|skipped"
)
_FEW = 12


class SuspectCodes(InputError):
    """Codes in a column that must be declared either missing or real."""

    def __init__(self, column: str, counts: Mapping[str, int], beside: str, is_item: bool) -> None:
        self.counts = dict(counts)
        found = " and ".join(f"{quoted(c)} in {counted(n, 'row')}" for c, n in counts.items())
        everywhere = ""
        if is_item and all(re.fullmatch(r"-?[\w.]+", code) for code in counts):
            python = ", ".join(c if c.lstrip("-").isdigit() else repr(c) for c in counts)
            everywhere = f", or for all items missing=[{python}] (--missing={','.join(counts)})"
        super().__init__(
            f"The column {quoted(column)} has {found}, beside {beside}. That looks like a "
            f"missing-value code. If it means no answer, give "
            f"{spelled('missing', column, list(counts))}{everywhere}. If it is real, give "
            f"{spelled('real', column, list(counts))}."
        )

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        return InputError, (str(self),)


def is_suspect_word(key: str) -> bool:
    """Whether a word is a spreadsheet's error or a program's mark for no value."""
    return bool(_WORD.fullmatch(key))


def is_customary(code: float) -> bool:
    """Whether surveys commonly use this number for no answer."""
    return bool(_HIGH.fullmatch(text_of(code)) or _LOW.fullmatch(text_of(code)))


def is_suspect_label(key: str) -> bool:
    """Whether a value label says that there was no answer."""
    return bool(_LABEL.fullmatch(key))


def plausible_range(values: NDArray[np.float64]) -> tuple[float, float]:
    """Bounds well beyond a measurement's values, too coarse to give any one of them away."""
    low, high = float(values.min()), float(values.max())
    margin = (high - low) / 2
    step = 10.0 ** np.floor(np.log10(high - low or 1))
    below = 0.0 if low >= 0 else np.floor((low - margin) / step) * step
    return float(below), float(np.ceil((high + margin) / step) * step)


def suspect_codes(codes: Sequence[float]) -> list[float]:
    """Among a scale's distinct codes, the customary missing-value codes that stand apart."""
    scale = sorted(codes)
    steps = set(np.diff(scale))
    if len(scale) > 3 and len(steps) == 1 and scale[0] != -1:
        return []
    start = len(scale)
    while start > 1 and _HIGH.fullmatch(text_of(scale[start - 1])):
        start -= 1
    # A seven-point scale on which nobody chose 6 is commoner than a 7 for "refused" beside 1 to 5.
    gaps = [at for at in range(start, len(scale)) if scale[at] - scale[at - 1] > 1]
    gaps = [at for at in gaps if scale[at - 1 :] != [5, 7]]
    end = gaps[0] if gaps else len(scale)
    return _suspect_negatives(scale[:end]) + scale[end:]


def _suspect_negatives(scale: list[float]) -> list[float]:
    """Negative codes, unless they are the lower half of a scale such as -3 to 3."""
    negatives = [code for code in scale if code < 0]
    if not negatives or not all(_LOW.fullmatch(text_of(code)) for code in negatives):
        return []
    if scale == [-code for code in reversed(scale)]:
        return []
    if len(negatives) < len(scale) and (0 not in scale or negatives == [-1]):
        mirrored = [code for code in negatives if -code <= scale[-1]]
        if not mirrored or -mirrored[0] != scale[-1]:
            return negatives if scale[-1] > 0 or negatives != [-1] else []
    apart = [at for at in range(1, min(len(negatives) + 1, len(scale))) if _apart(scale, at)]
    return scale[: apart[-1]] if apart else []


def _apart(scale: list[float], at: int) -> bool:
    gap, beyond = scale[at] - scale[at - 1], -scale[at - 1] - scale[-1]
    return (gap > 1 and beyond > 0) or (gap > 3 and beyond == 0)


def suspect_measurements(values: NDArray[np.float64], counts: NDArray[np.int64]) -> list[float]:
    """Among a measurement's sorted distinct values, missing-value codes at either end."""
    if len(values) <= _FEW and (values == np.round(values)).all():
        return suspect_codes(values.tolist())
    low, high = 0, len(values)
    while high > 2 and _HIGH.fullmatch(text_of(values[high - 1])):
        high -= 1
    while low < high - 2 and _LOW.fullmatch(text_of(values[low])):
        low += 1
    spread = values[high - 1] - values[low]
    found = []
    for at in range(low, 0, -1):
        gap = values[at] - values[at - 1]
        if gap > spread / 2 or (values[at] >= 0 and (gap > 1 or at == 1)):
            found += values[:at].tolist()
            break
    for at in range(high, len(values)):
        gap = values[at] - values[at - 1]
        # One person of 99 is plausible. A heap of them, with nobody just younger, is not.
        heaped = gap > 1 and counts[at:].sum() >= 3 * counts[max(0, at - 3) : at].mean()
        if gap > spread / 2 or (heaped and text_of(values[-1]).startswith("99")):
            found += values[at:].tolist()
            break
    return found
