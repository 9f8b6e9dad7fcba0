"""Read all the items together, and set aside those that can't be modelled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.codebook import Item, SetAside
from bayeslcr.data.columns.free_text import RARE, SMALLEST_GROUP, FreeText
from bayeslcr.data.columns.items import read_item
from bayeslcr.data.columns.levels import Categories
from bayeslcr.data.columns.neighbours import Neighbours
from bayeslcr.data.columns.numbers import missing_codes
from bayeslcr.data.columns.ordering import is_scale
from bayeslcr.data.columns.ticks import tick_doubts
from bayeslcr.data.columns.wild import EXTREME
from bayeslcr.data.options.codes import ALL_ITEMS
from bayeslcr.data.options.doubts import Doubt, Doubts
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.selection import Parts
from bayeslcr.data.survey import Survey
from bayeslcr.data.text import key, listed, quoted
from bayeslcr.errors import InputError

FREE_TEXT = "it holds free text or ids"

_MOST_LISTED = 3


@dataclass(frozen=True, eq=False)
class Answers:
    """An item as read, before it is known which rows are used.

    Attributes
    ----------
    found
        None if it holds free text.
    listed, ordered
        Whether its answers were declared by the user, and by an ordered categorical type.
    """

    name: str
    found: Categories | None
    label: str = ""
    missing: tuple[str, ...] = ()
    listed: bool = False
    ordered: bool = False


def read_items(survey: Survey, parts: Parts, doubts: Doubts) -> list[Answers]:
    """Read each item, adding to `doubts`. Free text that only a pattern took is no item."""
    neighbours = Neighbours(lambda: map(survey.table.column, parts.items))
    items, own_doubts, undeclared = [], Doubts(), {}
    for name, at in parts.items.items():
        with own_doubts.gathering():
            column, declared = survey.column(name)
            try:
                found = read_item(column, declared, neighbours)
            except FreeText:
                if at in parts.named:
                    raise
                items.append(Answers(name, None))
                continue
            missing = missing_codes(column, declared.missing)
            label = column.label or name
            items.append(
                Answers(name, found, label, missing, bool(declared.answers), column.ordered)
            )
            if len(found.levels) == 1 and not (declared.real or declared.answers or column.ordered):
                undeclared[name] = found
    doubts.found += _for_all_items(own_doubts.found, neighbours)
    doubts.found += tick_doubts(undeclared, survey.chosen)
    return items


def _for_all_items(doubts: Sequence[Doubt], neighbours: Neighbours) -> list[Doubt]:
    """Declare codes once for all items, where many have them and each that does is in doubt."""
    remedies = [own.remedy for own in doubts if own.remedy and own.remedy.option == "missing"]
    if len(remedies) <= _MOST_LISTED:
        return list(doubts)
    doubted = {(remedy.value, key(code)) for remedy in remedies for code in remedy.codes}
    given = {(name, code) for name, codes in neighbours.by_item.items() for code in codes}
    accepted = {code for _, code in given - doubted} | {RARE, EXTREME}
    shortened = []
    for doubt in doubts:
        remedy = doubt.remedy
        if remedy and remedy.option == "missing" and accepted.isdisjoint(map(key, remedy.codes)):
            doubt = replace(doubt, remedy=Remedy("missing", ALL_ITEMS, remedy.codes))
        shortened.append(doubt)
    return shortened


def keep_or_set_aside(
    items: Sequence[Answers], eligible: NDArray[np.bool_], counts: NDArray[np.int64]
) -> tuple[dict[Item, Categories], tuple[SetAside, ...]]:
    """Drop undeclared answers that no usable row gave, and then items with under two answers."""
    kept, set_aside = {}, []
    for item in items:
        found = item.found
        if found is None:
            set_aside.append(SetAside(item.name, FREE_TEXT))
        elif not (seen := found.seen(eligible)).any():
            set_aside.append(SetAside(item.name, "nobody answered it"))
        elif len(found.levels) == 1 or (seen.sum() == 1 and not item.listed):
            given = counts[eligible & (found.index >= 0)].sum()
            is_private = given < min(SMALLEST_GROUP, counts[eligible].sum())
            set_aside.append(_unanimous(item, found, int(seen.argmax()), is_private))
        else:
            declared = item.listed or item.ordered
            found = found if declared else found.keeping(seen)
            ordered = declared or is_scale(found.texts, found.codes)
            coded = Item(item.name, item.label, found.texts, found.codes, item.missing, ordered)
            kept[coded] = found
    if not kept:
        raise InputError(
            f"None of the items ({listed(item.name for item in items)}) has more than one answer "
            f"in the rows that can be used ({int(eligible.sum()):,}), other than free text. Check "
            "the items and the missing-value codes."
        )
    return kept, tuple(set_aside)


def _unanimous(item: Answers, found: Categories, at: int, is_private: bool) -> SetAside:
    if is_private:
        return SetAside(item.name, f"fewer than {SMALLEST_GROUP} respondents answered it")
    level = found.levels[at]
    reason = f"only one answer was given, {quoted(level.text)}"
    code = level.code if level.code != level.text else None
    return SetAside(
        item.name, reason, level.text, code, found.texts if item.listed or item.ordered else ()
    )
