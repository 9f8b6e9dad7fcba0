"""Read all the items together, and set aside those that can't be modelled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.codebook import Item, SetAside
from bayeslcr.data.columns.free_text import RARE, SMALLEST_GROUP, FreeText
from bayeslcr.data.columns.items import read_item
from bayeslcr.data.columns.levels import Categories, Level
from bayeslcr.data.columns.neighbours import Neighbours
from bayeslcr.data.columns.numbers import missing_codes
from bayeslcr.data.columns.ordering import is_scale
from bayeslcr.data.columns.ticks import tick_doubts
from bayeslcr.data.columns.variables import Values
from bayeslcr.data.columns.wild import EXTREME
from bayeslcr.data.item_types import ITEM_TYPES
from bayeslcr.data.measurements import check_varies, read_measurements, with_limits
from bayeslcr.data.options.codes import ALL_ITEMS, Declared
from bayeslcr.data.options.doubts import Doubt, Doubts
from bayeslcr.data.rows import is_missing
from bayeslcr.data.scale_ends import end_doubts
from bayeslcr.data.selection import Parts
from bayeslcr.data.steps import Scale, with_all_steps
from bayeslcr.data.survey import Survey
from bayeslcr.data.text import key, listed, quoted, text_of
from bayeslcr.errors import InputError

FREE_TEXT = "it holds free text or ids"

_MOST_LISTED = 3


class Responses(NamedTuple):
    """An item as read, before it is known which rows are used.

    The item is `ordered` only if its answers were declared, by the user or by its categorical type.
    """

    item: Item
    values: Values
    declared: Declared
    value_labels: Mapping[str, str]


def read_items(survey: Survey, parts: Parts, doubts: Doubts) -> list[Responses | SetAside]:
    """Read each item, adding to `doubts`. Free text that only a pattern took is set aside."""
    names = [name for name, at in parts.items.items() if not ITEM_TYPES[parts.types[at]].measured]
    neighbours = Neighbours(
        lambda: map(survey.table.column, names), lambda name: survey.column(name)[1].missing
    )
    items: list[Responses | SetAside] = []
    item_doubts = Doubts()
    for name, at in parts.items.items():
        with item_doubts.gathering():
            try:
                items.append(_read(survey, name, parts.types[at], neighbours))
            except FreeText:
                if at in parts.named:
                    raise
                items.append(SetAside(name, FREE_TEXT))
    if len(names) < len(parts.items):
        neighbours = Neighbours(lambda: map(survey.table.column, parts.items))
    doubts.found += _for_all_items(item_doubts.found, neighbours)

    read = [found for found in items if isinstance(found, Responses)]
    coded = {item.name: found for item, found, *_ in read if isinstance(found, Categories)}
    certain = {item.name for item, _, declared, _ in read if declared.real or item.ordered}
    undeclared = {name: found for name, found in coded.items() if name not in certain}
    doubts.found += tick_doubts(undeclared, survey.chosen, survey.groupings(parts.items.values()))
    if not doubts.found:
        certain |= {name for name, found in coded.items() if found.codes and is_scale(found.texts)}
        doubts.found += end_doubts(coded, coded.keys() - certain, survey.counts * survey.chosen)
    return items


def _read(survey: Survey, name: str, type: str, neighbours: Neighbours) -> Responses:
    column, declared = survey.column(name)
    if not ITEM_TYPES[type].measured:
        found, missing = read_item(column, declared, neighbours), missing_codes(column, declared)
        has_scale = bool(declared.answers) or column.ordered
        item = Item(name, column.label or name, (), (), missing, has_scale, type)
        return Responses(item, found, declared, column.value_labels)
    position = survey.table.names.position(name)
    if survey.declarations.names_answers(position):
        raise InputError(
            f"answers= (--answers) lists answers for {quoted(name)}, but a {type} item holds "
            f"{ITEM_TYPES[type].holds}. Leave it out of that, or give it another type."
        )
    item, numbers = read_measurements(column, declared, type, survey.declarations.general(position))
    return Responses(item, numbers, declared, {})


def _for_all_items(doubts: Sequence[Doubt], neighbours: Neighbours) -> list[Doubt]:
    """Declare codes once for all items, where many have them and each that does is in doubt."""
    remedies = [doubt.remedy for doubt in doubts if doubt.remedy and doubt.option == "missing"]
    if len(remedies) <= _MOST_LISTED:
        return list(doubts)
    doubted = {(remedy.value, key(code)) for remedy in remedies for code in remedy.codes}
    given = {(name, code) for name, codes in neighbours.by_item.items() for code in codes}
    accepted = {code for _, code in given - doubted} | {RARE, EXTREME}
    shared = [remedy for remedy in remedies if accepted.isdisjoint(map(key, remedy.codes))]
    general = {remedy: replace(remedy, value=ALL_ITEMS) for remedy in shared}
    return [replace(it, remedy=general[it.remedy]) if it.remedy in general else it for it in doubts]


def keep_or_set_aside(
    items: Sequence[Responses | SetAside], eligible: NDArray[np.bool_], counts: NDArray[np.int64]
) -> tuple[dict[Item, Values], tuple[SetAside, ...]]:
    """Drop undeclared answers that no usable row gave, and then items with under two answers.

    An ordinal item gets back the steps that lie between those that are left.
    """
    judged = [_judged(it, eligible, counts) if isinstance(it, Responses) else it for it in items]
    set_aside = tuple(found for found in judged if isinstance(found, SetAside))
    kept: dict[Item, Values] = {}
    scales = []
    doubts = Doubts()
    for item, found, declared, labels in (it for it in judged if isinstance(it, Responses)):
        if not isinstance(found, Categories):
            with doubts.gathering():
                check_varies(item.name, found[eligible], item.type)
            kept.update([with_limits(item, found, eligible, counts)])
            continue
        given = found if item.ordered else found.keeping(found.seen(eligible))
        coded = replace(item, answers=given.texts, codes=given.codes)
        coded = replace(coded, ordered=item.ordered or is_scale(given.texts, given.codes))
        kept[coded] = given
        if ITEM_TYPES[item.type].needs_order:
            real = frozenset(map(key, declared.real if item.ordered else ()))
            scales.append(Scale(coded, given, found.levels, item.ordered, real, labels))
    if not kept:
        raise InputError(
            f"None of the items ({listed(item.name for item in set_aside)}) has more than one "
            f"answer in the rows that can be used ({int(eligible.sum()):,}), other than free text. "
            "Check the items and the missing-value codes."
        )
    completed = with_all_steps(scales, doubts)
    doubts.stop()
    return dict(completed.get(item, (item, found)) for item, found in kept.items()), set_aside


def _judged(
    responses: Responses, eligible: NDArray[np.bool_], counts: NDArray[np.int64]
) -> Responses | SetAside:
    """Set the item aside if the eligible rows have under two different answers to it."""
    item, found, declared, _ = responses
    answered = eligible & ~is_missing(found)
    if not answered.any():
        return SetAside(item.name, "nobody answered it")
    if isinstance(found, Categories):
        level, *others = compress(found.levels, found.seen(eligible))
        varies = bool(others) or (bool(declared.answers) and len(found.levels) > 1)
        scale = found.texts if item.ordered else ()
    else:
        text, scale = text_of(found[answered][0]), ()
        level, varies = Level(text, text), bool(np.ptp(found[answered]))
    if varies:
        return responses
    if counts[answered].sum() < min(SMALLEST_GROUP, counts[eligible].sum()):
        return SetAside(item.name, f"fewer than {SMALLEST_GROUP} respondents answered it")
    reason = f"only one answer was given, {quoted(level.text)}"
    code = level.code if level.code != level.text else None
    return SetAside(item.name, reason, level.text, code, scale)
