"""The order of waves, where their names leave no doubt of it."""

import re
from collections.abc import Sequence
from itertools import pairwise

import pandas as pd

from bayeslcr.data.columns.suspects import is_customary
from bayeslcr.data.text import NUMBER, fold

Rank = tuple[float, ...]

_NUMBER = re.compile(r"((?:(?<![^ ])-)?\d{1,18}(?:\.\d+)?)")  # A hyphen after a word is no minus.
_YEAR = re.compile(r"(19|20)\d\d")
_MONTH = re.compile(r"\d+\.(\d|1[0-2])")  # 2020.10 may follow 2020.9
_BACKWARDS = re.compile(r"ago|before|prior|pre(?!g)|minus|lag|back|until|left|^t-")
DATE_FORMATS = (
    "ISO8601",
    *(
        mark.join(parts)
        for mark in "/-. "
        for year in ("%Y", "%y")
        for parts in (("%d", "%m", year), ("%m", "%d", year), ("%y", "%m", "%d"))
    ),
    *(
        form.replace("%b", month).replace(" ", mark)
        for month in ("%b", "%B")
        for mark in (" ", "-", "_", "")
        for form in ("%b %Y", "%Y %b", "%d %b %Y", "%b %d, %Y")
    ),
    "%m/%Y",
    "%m-%Y",
)
_DAYS = {"h|hrs?|hours?": 1 / 24, "d|days?": 1, "w|wks?|weeks?": 7, "m|mos?|mths?|months?": 30.4375}
_DAYS["y|yrs?|years?"] = 365.25
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
_FOLLOW_UP = re.compile(r"follow ?up|(?<![a-z])fu(?![a-z])")
_VISIT = re.compile(r"(visit|v|wave|t|time|session) ?\d")
_OF_WHAT = "( ?(test|treatment|intervention|op))?"
_BASELINE, _MIDDLE, _END, _LATER = range(1, 5)
_STAGES = {
    "screening": 0,
    f"base ?(line)?|bl|(pre|before){_OF_WHAT}": _BASELINE,
    f"mid ?(line|point)|(mid|during){_OF_WHAT}": _MIDDLE,
    f"end ?line|(post|after){_OF_WHAT}": _END,
}


def certain_order(names: Sequence[str]) -> list[int] | None:
    """Return the positions of the waves in order of time, or None if that would be a guess.

    Examples
    --------
    >>> certain_order(["w10", "w2", "w1"]), certain_order(["1 year", "Baseline", "6 months"])
    ([2, 1, 0], [1, 2, 0])
    >>> certain_order(["spring", "autumn"]) is None
    True
    """
    texts = [fold(name) for name in names]
    if all(map(NUMBER.fullmatch, texts)):
        return _sorted_by(_numbered(texts))
    if orders := _date_orders(texts):
        return list(orders.pop()) if len(orders) == 1 else None
    if len({text.partition("_arm_")[2] for text in texts}) == 1:  # REDCap's events in one arm
        texts = [text.partition("_arm_")[0] for text in texts]
    return _sorted_by(_timed(texts) or _staged(texts))


def is_backwards(text: str) -> bool:
    """Whether a folded name counts back in time, as "2 weeks before" does."""
    return bool(_BACKWARDS.search(text))


def _sorted_by(ranks: Sequence[Rank]) -> list[int] | None:
    is_strict = ranks and len(set(ranks)) == len(ranks)
    return sorted(range(len(ranks)), key=ranks.__getitem__) if is_strict else None


def _date_orders(texts: Sequence[str]) -> set[tuple[int, ...]]:
    """Return the order under each format that reads all the texts as dates."""
    if not all(re.search(r"\d{4}|\d+\D\d+\D\d+", text) for text in texts):
        return set()
    cells = pd.Index(texts).str.upper()
    readings = (pd.to_datetime(cells, format=it, errors="coerce", utc=True) for it in DATE_FORMATS)
    return {tuple(it.argsort().tolist()) for it in readings if it.is_unique and not it.hasnans}


def _timed(texts: Sequence[str]) -> list[Rank]:
    """Rank waves by their numbers or by the time that has passed. It is empty if neither can."""
    if any(map(is_backwards, texts)):
        return []
    for number, word in enumerate(_ORDINALS, start=1):
        texts = [re.sub(rf"\b{word}\b", str(number), text) for text in texts]
    texts = [re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text) for text in texts]
    return _numbered(texts) or _durations(texts)


def _numbered(texts: Sequence[str]) -> list[Rank]:
    """Rank names that differ only in numbers that rise together, or in a year and its parts."""
    pieces = [_NUMBER.split(text) for text in texts]
    words = {tuple(re.sub(r"[\W_]", "", word) for word in parts[::2]) for parts in pieces}
    if len(words) > 1:
        return []
    numbers = zip(*(parts[1::2] for parts in pieces), strict=True)
    varying = [column for column in numbers if len(set(column)) > 1 or len(texts) == 1]
    if not varying or _may_mislead(varying[0]):
        return []
    if len({parts[0].endswith("-") for parts in pieces}) > 1:  # as in day-7 beside day0
        return []
    ranks = [tuple(map(float, rank)) for rank in zip(*varying, strict=True)]
    rise_together = all(
        list(column) == sorted(column) for column in zip(*sorted(ranks), strict=True)
    )
    return ranks if rise_together or all(map(_YEAR.fullmatch, varying[0])) else []


def _may_mislead(texts: Sequence[str]) -> bool:
    """Whether numbers may be dates that sort otherwise, or may include a missing code."""
    numbers = sorted(map(float, texts))
    gaps = [high - low for low, high in pairwise(numbers)]
    if not gaps:
        return False
    if numbers[0] >= 0 and 70 <= numbers[-1] < 100 and max(gaps) > 50:
        return True
    if all(len(text) > 4 and _YEAR.fullmatch(text[-4:]) for text in texts):
        return len({text[-4:] for text in texts}) > 1
    parts = [
        tuple(map(int, text.split(".")))
        for text in sorted(texts, key=float)
        if _MONTH.fullmatch(text)
    ]
    if parts != sorted(parts):
        return True
    ends = ((numbers[0], gaps[0], numbers[0] < -1), (numbers[-1], gaps[-1], numbers[-1] > 90))
    return any(is_odd and is_customary(end) and gap > sum(gaps) / 2 for end, gap, is_odd in ends)


def _durations(texts: Sequence[str]) -> list[Rank]:
    """Rank times in several units, such as "6 months" and "year 1", by their length in days."""
    ranks: list[Rank] = []
    units = set()
    for text in texts:
        numbers = _NUMBER.findall(text)
        unit = re.sub(r"[\W_]", "", _NUMBER.sub("", text))
        days = [length for spelling, length in _DAYS.items() if re.fullmatch(spelling, unit)]
        if len(numbers) != 1 or not days:
            return []
        ranks.append((float(numbers[0]) * days[0],))
        units.add(unit)
    return ranks if len(units) > 1 else []


def _staged(texts: Sequence[str]) -> list[Rank]:
    """Rank the stages of a trial, such as "pre" and "post", and any timed waves after them."""
    texts = [re.sub(r"_|(?<=\w)-(?=[a-z])", " ", text) for text in texts]
    stages = {
        text: stage for text in texts for name, stage in _STAGES.items() if re.fullmatch(name, text)
    }
    later = [text for text in texts if text not in stages]
    are_follow_ups = all(map(_FOLLOW_UP.search, later))
    last = max(stages, key=stages.__getitem__, default="")
    # "6 months" may come before or after "post", and a follow-up before or after "endline".
    is_open = not last or stages[last] == _BASELINE
    if later and not is_open and not (are_follow_ups and last.startswith(("post", "after"))):
        return []
    times = _timed([_FOLLOW_UP.sub("", text).strip() for text in later])
    if are_follow_ups and len(later) == 1:
        times = [(1.0,)]
    if len(times) < len(later) or any(time <= (0,) for time in times):
        return []
    # Between visits 1 and 3, the baseline may be visit 2.
    if min(times, default=()) == (1,) and (2,) not in times and any(map(_VISIT.match, later[1:])):
        return []
    ranks: dict[str, Rank] = {
        text: (_LATER, *time) for text, time in zip(later, times, strict=True)
    }
    return [ranks.get(text) or (stages[text],) for text in texts]
