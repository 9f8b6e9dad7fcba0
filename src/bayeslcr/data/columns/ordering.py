"""The order of answers, and whether it is certain or only a guess."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from bayeslcr.data.columns.scales import SCALES
from bayeslcr.data.columns.wording import is_aside, is_non_answer
from bayeslcr.data.text import NUMBER, key

_NOTHING = ("none", "never", "no")
_FIGURE = r"[$€£¥]? ?(\d{1,15}(?:\.\d{1,2})?)"
_AMOUNT = re.compile(
    r"(?:(?P<below><=?|≤|less than|fewer than|under|below|up to)|"
    r"(?P<above>>=?|≥|more than|over|above|at least))? ?"
    rf"{_FIGURE}(?: ?(?:-|to|or) ?{_FIGURE})?(?P<unit>\D*)"
)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_UNIT_ONLY = re.compile(r"[+%]?( ?[a-z]+)?( (or|and|a|per) [a-z]+){0,2}")
_OR_LESS = re.compile(r"\b(or|and) (less|fewer|under|below|younger)\b")
_OR_MORE = re.compile(r"\+|\b(or|and) (more|over|above|older|longer)\b")
_CLOCK = re.compile(r"[ap]\.?m\.?|o'clock|uhr|h")
_NUMBERED = re.compile(r"\(?(-?\d{1,2})(?:$|(?P<mark>\)|\.| ?[-=:,]| \()? ?(?P<words>[^\W\d].*))")
_UNIT = re.compile(r"(sec|min|h(ou)?r|day|night|week|month|y(ea)?r|time|[ap]\.?m\b|k\b|x\b)")


def natural_order(answers: Sequence[str]) -> list[int]:
    """Positions of the answers: by a common scale, their numbers, or else the alphabet.

    Answers such as "Other" and "Don't know" go last. The result may be a guess: see `is_scale`.
    """
    keys = [key(answer) for answer in answers]
    positions = sorted(range(len(keys)), key=lambda position: _alphabetical(keys[position]))
    asides = [position for position in positions if is_aside(keys[position])]
    steps = [position for position in positions if position not in asides]
    texts = [keys[position] for position in steps]
    ranks = known_ranks(texts) or _likely_ranks(texts) or range(len(texts))
    return [steps[at] for at in sorted(range(len(steps)), key=ranks.__getitem__)] + asides


def is_scale(answers: Sequence[str], codes: Sequence[str] = ()) -> bool:
    """Whether the answers, as listed, certainly run along one scale.

    They do if their `codes`, or they themselves, are rising numbers, or if every one of them has
    its own step on a scale that is recognised. "Don't know" is on no scale, whatever its code.
    """
    keys = [key(answer) for answer in answers]
    if any(map(is_non_answer, keys)):
        return False
    if all(NUMBER.fullmatch(code) for code in codes or keys):
        ranks = [float(code) for code in codes or keys]
    else:
        ranks = known_ranks(keys)
    return bool(ranks) and all(low < high for low, high in pairwise(ranks))


def is_step(key: str) -> bool:
    """Whether the words are a step of a common scale, or an amount such as "5 or more"."""
    amount = _AMOUNT.fullmatch(_THOUSANDS.sub("", key))
    if amount and len(amount[3]) < 7 and _UNIT_ONLY.fullmatch(amount["unit"]):
        return True
    return any(key in scale for scale in SCALES)


def known_ranks(keys: Sequence[str]) -> list[float]:
    """Each answer's place in an order that is certain. Empty if there is no such order."""
    for ranks in (_numbered(keys), _amounts(keys), [step for step, _ in _scale_places(keys)]):
        if ranks and len(set(ranks)) == len(keys):
            return [float(rank) for rank in ranks]
    return []


def _likely_ranks(keys: Sequence[str]) -> list[float]:
    """A guess, good enough for display: by near-synonyms, or by each answer's first number."""
    if places := _scale_places(keys):
        return [step + place / 100 for step, place in places]
    firsts = [re.search(r"\d{1,15}", text.replace(",", ""), re.ASCII) for text in keys]
    if any(text not in _NOTHING for text, first in zip(keys, firsts, strict=True) if not first):
        return []
    return [float(first[0]) if first else -math.inf for first in firsts]


def _alphabetical(text: str) -> list[object]:
    parts = re.split(r"([0-9]{1,18})", text)
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]


def _scale_places(keys: Sequence[str]) -> list[tuple[int, int]]:
    """Each answer's place on the first scale that has them all, less any gloss or shared word."""
    stems = [re.split(r" ?[-(:,]", text)[0] for text in keys]
    shared = set.intersection(*(set(text.split()) for text in keys)) if keys else set()
    bare = [" ".join(word for word in text.split() if word not in shared) for text in keys]
    for spellings in (keys, stems, bare):
        for scale in SCALES:
            if all(spelling in scale for spelling in spellings):
                return [scale[spelling] for spelling in spellings]
    return []


def _numbered(keys: Sequence[str]) -> list[float]:
    """The codes in answers such as "1 = Poor", or "1 Poor" if the codes are consecutive."""
    found = [match for text in keys if (match := _NUMBERED.fullmatch(text))]
    if not keys or len(found) < len(keys) or any(map(is_aside, keys)):
        return []
    codes = [float(match[1]) for match in found]
    unmarked = [match["words"] for match in found if match["words"] and not match["mark"]]
    consecutive = max(codes) - min(codes) == len(codes) - 1
    if unmarked and not consecutive:
        return []
    return [] if any(_UNIT.match(match["words"] or "") for match in found) else codes


def _amounts(keys: Sequence[str]) -> list[float]:
    """The ranks of amounts such as "under 18" and "18-24", in one unit and not overlapping."""
    spans, units = [], set()
    for text in keys:
        if text in _NOTHING:
            spans.append((-math.inf, -math.inf))
            continue
        found = _AMOUNT.fullmatch(_THOUSANDS.sub("", text))
        if not found:
            return []
        low, high = float(found[3]), float(found[4] or found[3])
        if found["below"] or _OR_LESS.search(found["unit"]):
            low = -math.inf
        if found["above"] or _OR_MORE.search(found["unit"]):
            high = math.inf
        words = _OR_LESS.sub("", _OR_MORE.sub("", found["unit"])).split()
        if high != 0:
            units.add(" ".join(word.removesuffix("s") for word in words))
        spans.append((low, high))
    if len(units) > 1 or any(map(_CLOCK.fullmatch, units)):
        return []
    # "Under 5" starts above an answer of 0 or "None".
    floor = 0.0 if (0, 0) in spans else -math.inf
    spans = [(max(low, floor) if high > 0 else low, high) for low, high in spans]
    rising = sorted(spans)
    if any(low > high for low, high in spans) or any(a[1] > b[0] for a, b in pairwise(rising)):
        return []
    return [rising.index(span) for span in spans]
