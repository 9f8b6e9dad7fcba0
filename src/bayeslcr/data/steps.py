"""Make sure of each ordinal item's steps: their order, and any that nobody chose.

The model takes an item's answers as equally spaced, so 1, 2, 4, 5 without its 3 is another model.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

from bayeslcr.data.codebook import Item
from bayeslcr.data.columns.levels import Categories, Level
from bayeslcr.data.columns.neighbours import families
from bayeslcr.data.columns.ordering import is_scale, numbered_ranks
from bayeslcr.data.columns.scales import FIXED_FORMS, USUAL_FORMS
from bayeslcr.data.columns.wording import is_aside, is_opinion
from bayeslcr.data.limits import MAX_ANSWERS, check_limit
from bayeslcr.data.options.codes import spelled
from bayeslcr.data.options.doubts import Doubt, Doubtful, Doubts
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.scoring import order_doubt
from bayeslcr.data.text import NUMBER, key, listed, quoted, text_of

# With so many rows on each side of it, a step can hardly have gone unchosen by chance.
_COMMON = 20
_MILLION = 10**6  # Numbers are compared as whole millionths.


@dataclass(frozen=True, eq=False)
class Scale:
    """An ordinal item, and what its file and the options say about the answers on offer.

    Attributes
    ----------
    found
        Its answers in the rows that can be used.
    in_any_row
        Its answers in all the rows chosen.
    declared
        Whether its answers were listed, by the user or by an ordered categorical type.
    vouched
        The keys of the answers that the user both listed and declared real.
    """

    item: Item
    found: Categories
    in_any_row: Sequence[Level]
    declared: bool = False
    vouched: frozenset[str] = frozenset()
    value_labels: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return _keys(self.found.levels)


@dataclass
class _Family:
    """Like items: the lists of answers that they offer, and how many gave each list."""

    offered: dict[tuple[str, ...], Sequence[Level]] = field(default_factory=dict)
    given: Counter[tuple[str, ...]] = field(default_factory=Counter)


def with_all_steps(scales: Sequence[Scale], doubts: Doubts) -> dict[Item, tuple[Item, Categories]]:
    """Give each item and its rows again with the steps that nobody chose, adding to `doubts`."""
    family_of = families(scale.item.name for scale in scales)
    by_family: dict[str | None, _Family] = defaultdict(_Family)
    for scale in scales:
        family = by_family[family_of[scale.item.name]]
        family.given[scale.keys] += 1
        levels = [level for level in scale.in_any_row if not is_aside(key(level.text))]
        texts, codes = [level.text for level in levels], [level.code for level in levels]
        if scale.declared or is_scale(texts, codes):
            family.offered[_keys(levels)] = levels
    distinct = list({scale.keys: scale.item for scale in scales}.values())
    completed = {}
    for scale in scales:
        with doubts.gathering():
            steps = _completed(scale, by_family[family_of[scale.item.name]], distinct)
            item = replace(scale.item, answers=steps.texts, codes=steps.codes)
            completed[scale.item] = item, steps
    return completed


def _completed(scale: Scale, family: _Family, items: Sequence[Item]) -> Categories:
    found = scale.found
    if len(found.levels) == 2:  # One step apart, whichever comes first.
        return found
    if doubt := order_doubt(scale.item, items, "An ordinal item", scale.vouched):
        raise Doubtful([doubt])
    if scale.declared:
        return found
    steps = _steps(scale, family)
    what = f"steps in the scale of {quoted(scale.item.name)}"
    check_limit(len(steps), MAX_ANSWERS, what, "List its answers in answers= (--answers).")
    keys = _keys(steps)
    return found.arranged(steps, [keys.index(answer) for answer in scale.keys])


def _keys(levels: Sequence[Level]) -> tuple[str, ...]:
    return tuple(key(level.code) for level in levels)


def _steps(scale: Scale, family: _Family) -> list[Level]:
    """All the steps from an item's lowest answer to its highest."""
    levels = list(scale.found.levels)
    if all(map(NUMBER.fullmatch, scale.keys)):
        levels = _with_labelled(scale)
        if set(_keys(levels)) <= scale.value_labels.keys():
            return levels
        steps, is_certain = _numbered_steps(scale, levels, family)
    else:
        steps, is_certain = _worded_steps(scale, family)
    absent = set(map(key, scale.item.missing)) - set(scale.keys)
    steps = [step for step in steps if key(step.code) not in absent]
    # Several items that have just these answers, all common, may offer no others.
    all_common = min(level.rows for level in scale.found.levels) >= _COMMON
    is_separate_scale = all_common and family.given[scale.keys] > 1
    if steps and (len(steps) == len(levels) or (is_certain and not is_separate_scale)):
        return steps
    raise Doubtful([_gap_doubt(scale.item.name, levels, steps)])


def _with_labelled(scale: Scale) -> list[Level]:
    """The numbered answers, and the codes between them that have a value label."""
    levels = dict(zip(scale.keys, scale.found.levels, strict=True))
    low, high = float(scale.keys[0]), float(scale.keys[-1])
    absent = set(map(key, scale.item.missing))
    texts = {key(level.text) for level in levels.values()}
    for code, label in scale.value_labels.items():
        is_step = code not in absent and (not is_aside(key(label)) or is_opinion(key(label)))
        if is_step and code not in levels and NUMBER.fullmatch(code) and low < float(code) < high:
            levels[code] = Level(f"{label} ({code})" if key(label) in texts else label, code)
            texts.add(key(label))
    return sorted(levels.values(), key=lambda level: level.number)


def _numbered_steps(scale: Scale, levels: list[Level], family: _Family) -> tuple[list[Level], bool]:
    """The evenly spaced numbers that hold these, if few do, and whether like items have them."""
    given = {round(Fraction(level.number) * _MILLION): level for level in levels}
    low, high = min(given), max(given)
    spacing = math.gcd(*(number - low for number in given))
    known = {*_keys(levels), *map(key, scale.item.missing)}.union(*family.offered)

    def spaced(spacing: int) -> list[Level]:
        if len(given) < len(levels) or high - low >= spacing * MAX_ANSWERS:
            return []
        texts = {number: text_of(number / _MILLION) for number in range(low, high + 1, spacing)}
        return [given.get(number, Level(text, text)) for number, text in texts.items()]

    # 1, 3, 5 is evenly spaced, but beside items with 1 to 5 it is part of their scale.
    if spacing == 2 * _MILLION and (halves := spaced(_MILLION)) and known >= set(_keys(halves)):
        return halves, True
    steps = spaced(spacing)
    return steps, known >= set(_keys(steps))


def _worded_steps(scale: Scale, family: _Family) -> tuple[list[Level], bool]:
    """The steps by a like item or a common form of the scale, and whether they are certain."""
    steps = list(scale.found.levels)
    for offered in sorted(family.offered.values(), key=len, reverse=True):
        if filled := _filled(steps, offered):
            steps = filled
            break
    codes = numbered_ranks([key(step.text) for step in steps])
    if codes and codes[-1] - codes[0] >= len(codes):  # As in "1 = Poor", "2 = Fair", "4 = Great".
        return [], False
    for form in (*FIXED_FORMS, *USUAL_FORMS):
        spelt = [_spelled_like(wording, steps[0].text) for wording in form]
        if filled := _filled(steps, [Level(text, text) for text in spelt]):
            is_shared = form in USUAL_FORMS and family.given[scale.keys] > 1
            if is_shared or len(filled) == len(steps):
                break
            return filled, form in FIXED_FORMS
    return steps, True


def _spelled_like(wording: str, example: str) -> str:
    if example.isupper():
        return wording.upper()
    return wording if example.islower() else wording.capitalize()


def _filled(levels: Sequence[Level], offered: Sequence[Level]) -> list[Level]:
    """The levels with those that are `offered` between them. Empty unless all are, in order."""
    keys = [key(level.text) for level in offered]
    given = {key(level.text): level for level in levels}
    if [answer for answer in keys if answer in given] != list(given):
        return []
    first, last = keys.index(key(levels[0].text)), keys.index(key(levels[-1].text))
    texts = [level.text for level in offered[first : last + 1]]
    return [given.get(key(text), Level(text, text)) for text in texts]


def _gap_doubt(name: str, levels: Sequence[Level], steps: Sequence[Level]) -> Doubt:
    given = tuple(level.code for level in levels)
    whole = tuple(step.code for step in steps)
    finding = (
        f"An ordinal item's answers are equal steps, but those of {quoted(name)} "
        f"({listed(given, 12)}) seem to skip some."
    )
    as_given = f"If those are all that it offers, give {spelled('answers', name, given)}."
    others = (Remedy("answers", name, given),)
    if not whole or len(whole) >= 2 * len(given):
        advice = "If it offers others, list them all in order in answers= (--answers)."
        return Doubt(f"{finding} {as_given} {advice}", others=others)
    skipped = [code for code in whole if code not in given]
    finding += f" Nobody gave {listed(skipped)}."
    return Doubt(finding, Remedy("answers", name, whole), as_given, others)
