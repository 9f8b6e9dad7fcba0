"""Recognise the file of a panel study, whether it is long or wide."""

import re
from collections import defaultdict
from collections.abc import Collection

from bayeslcr.data.columns.numbers import value_codes
from bayeslcr.data.panel.wave_order import certain_order
from bayeslcr.data.respondents.repeats import occasion_column
from bayeslcr.data.sources.table import Table
from bayeslcr.data.waves import PLACEHOLDER

_WAVE = (
    r"(?:w|wave|t|time|v|visit|m|month|y|year|wk|week|fu)_?\d{1,2}|(?:19|20)\d\d|\d{1,2}"
    r"|pre|post|baseline|endline|follow_?up|fu"
)
_PLACES = (
    rf"(.+?[_. -])({_WAVE})()",
    r"(.+[_. -])(\d{1,2})()",  # as in smoke_month_1, where the month is no wave
    rf"()({_WAVE})([_. -].+)",
    rf"(.+?[_. -])({_WAVE})([_. -].+)",
)
_MOST_DISTINCT = 0.75  # ids for each row of a long file
_NUMBERED_QUESTION = re.compile(r"q?\d+[_. -]|[_. -]q?\d+", re.IGNORECASE)


def long_layout(
    table: Table, ids: Collection[str], items: Collection[str]
) -> tuple[str, str] | None:
    """Return the columns of ids and of waves, if many people have several rows.

    The ids are among ``ids``, or else in the first column.
    """
    names = table.names
    unique = [at for at in names.named if names.names.count(names.names[at]) == 1]
    others = [at for at in unique if names.names[at] not in items]
    for id in [*(at for at in others if names.names[at] in ids), *others[:1]]:
        people = value_codes(table.load(id))
        if people.max() + 1 <= _MOST_DISTINCT * (people >= 0).sum():
            wave = occasion_column(table, [at for at in others if at != id], people, most=False)
            if wave is not None:
                return names.names[id], wave.name
    return None


def wide_layout(names: Collection[str], is_panel: bool = False) -> tuple[list[str], list[str]]:
    """Return the templates of the columns that repeat by wave, and the waves in order.

    Unless the user has said that it ``is_panel``, the names must leave no doubt of that.
    """
    layouts: list[tuple[list[str], list[str]]] = [([], [])]
    for place in _PLACES:
        waves = defaultdict(list)
        for found in filter(None, (re.fullmatch(place, it, re.IGNORECASE) for it in names)):
            waves[found[1] + PLACEHOLDER + found[3]].append(found[2])
        templates = [template for template, its in waves.items() if len(its) > 1]
        spellings = list(dict.fromkeys(wave for it in templates for wave in waves[it]))
        is_likely = templates and (is_panel or _are_plain(templates, spellings))
        if is_likely and (order := certain_order(spellings)):
            layouts.append((templates, [spellings[at] for at in order]))
    return max(layouts, key=lambda layout: len(layout[0]))


def _are_plain(templates: Collection[str], waves: Collection[str]) -> bool:
    """Bare numbers more often count the parts of a question, or the items of a scale."""
    if not all(wave.isdigit() and len(wave) < 4 for wave in waves):
        return len(templates) > 1
    parts = (template.replace(PLACEHOLDER, "") for template in templates)
    return len(templates) > len(waves) and not any(map(_NUMBERED_QUESTION.fullmatch, parts))
