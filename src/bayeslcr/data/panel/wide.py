"""Turn a wide file, and the options that name its columns, into those of a long file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from bayeslcr.data.growth import TIME
from bayeslcr.data.options.names import Names
from bayeslcr.data.options.request import Request
from bayeslcr.data.panel.patterns import find_occasions, is_pattern, matches, stem
from bayeslcr.data.panel.stacking import columns_of, stacked
from bayeslcr.data.panel.wave_column import check_few_waves
from bayeslcr.data.predictors.formula import name_hints
from bayeslcr.data.sources.table import Table
from bayeslcr.data.survey import special_names
from bayeslcr.data.text import fold, key, listed, quoted
from bayeslcr.data.waves import PLACEHOLDERS, WAVE
from bayeslcr.errors import InputError

_FORMULAS = ("predictors", "transition_predictors")
_OF_PEOPLE = ("outcomes", "survival", "adjust_for")


class Long(NamedTuple):
    """A table with a row for each occasion, and the options that read it.

    If it was stacked, ``templates`` says how each new column's sources are named.
    """

    table: Table
    request: Request
    templates: dict[str, str]


def as_long(table: Table, request: Request) -> Long:
    """Stack the table if the items have the placeholder of an option: ``{wave}`` or ``{time}``.

    The new column of occasions is called after the option, and becomes its value. Each
    person's own times may be named by a pattern in ``time``, which then takes its place.
    """
    names, patterns = table.names, table.names.parts(request.items)
    marks = (PLACEHOLDERS.search(part) for part in patterns if part not in names)
    if not (mark := next(filter(None, marks), None)):
        return Long(table, request, {})
    placeholder, option = mark[0], mark[1]
    own_times = request.time if option == TIME and placeholder in (request.time or "") else None
    if getattr(request, option) and not own_times:
        raise InputError(
            f"{option}= (--{option}) is for a long file, and {placeholder} in the items is for a "
            "wide one. Leave out one of them."
        )
    plain = [*special_names(request), *(n for it in _OF_PEOPLE for n in getattr(request, it))]
    plain += [name for it in _FORMULAS for name in name_hints(getattr(request, it))]
    plain = [name for name in names.parts(plain) if name in names]
    skip = [names.position(name) for name in special_names(request) if name in names]
    items, occasions = find_occasions(patterns, placeholder, names, skip)
    if option == WAVE:
        check_few_waves(len(occasions), f"In the items' names, {placeholder}")
    if alike := [it for it in occasions if sum(key(it) == key(each) for each in occasions) > 1]:
        raise InputError(
            f"In the items' names, {placeholder} is written as {listed(alike)}. If those are one "
            f"{option}, rename the columns alike."
        )
    namer = _Namer(names, placeholder, occasions, {})
    changes: dict[str, Any] = {option: option, "items": list(map(namer.add, items))}
    if own_times:
        changes[TIME] = namer.in_expression(f"`{own_times}`").strip("`")
    hidden = {at for positions in namer.families.values() for at in positions if at >= 0}
    for name in _FORMULAS:
        changes[name] = [it for part in names.parts(getattr(request, name)) for it in namer(part)]
    changes["where"] = request.where and namer.in_expression(request.where)

    made = set(map(fold, [*namer.templates, option]))
    for name in plain:
        if names.position(name) in hidden or fold(name) in made:
            raise InputError(
                f"The column {quoted(name)} is named by itself, but it is also one that "
                f"{placeholder} matches or makes. Give a copy of it another name, and use that."
            )
    long = stacked(table, namer.families, option, occasions, hidden)
    request = _by_stem(replace(request, **changes), placeholder)
    _check_boxes_asked(long.names.matching([*request.ticks]), namer)
    return Long(long, request, namer.templates)


class _Namer(NamedTuple):
    """Names the new columns, and keeps their ``templates``."""

    names: Names
    placeholder: str
    occasions: Sequence[str]
    templates: dict[str, str]

    @property
    def families(self) -> dict[str, list[int]]:
        return {
            name: columns_of(template, self.placeholder, self.occasions, self.names)
            for name, template in self.templates.items()
        }

    def add(self, template: str) -> str:
        """Return the name of the template's new column."""
        name = stem(template, self.placeholder)
        known = {fold(it): other for it, other in self.templates.items()}
        other = known.get(fold(name), template)
        if fold(other) != fold(template) or f"{{{fold(name)}}}" == self.placeholder:
            raise InputError(
                f"The columns {quoted(template)} would be called {quoted(name)}, and so would "
                "others. Rename them."
            )
        if fold(name) not in known:
            self.templates[name] = template
        return name

    def __call__(self, part: str) -> list[str]:
        """Rewrite one entry of the predictors: a name, a pattern or a formula."""
        if self.placeholder not in part:
            return [part]
        return list(map(self.add, self._matched(part))) or [self.in_expression(part)]

    def in_expression(self, text: str) -> str:
        """Rewrite the names in a formula or a condition."""
        mark = re.escape(self.placeholder)
        return re.sub(rf"`[^`]*`|[\w.]*{mark}[\w.]*", self._renamed, text)

    def _renamed(self, found: re.Match[str]) -> str:
        if self.placeholder not in (pattern := found[0].strip("`")):
            return found[0]
        if not (templates := self._matched(pattern)):
            raise InputError(
                f"No column matches {quoted(pattern)} at {listed(self.occasions)}. "
                f"{self.names.suggestion(pattern)}"
            )
        name = self.add(templates[0])
        return name if name.isidentifier() else f"`{name}`"

    def _matched(self, pattern: str) -> list[str]:
        if not is_pattern(pattern, self.placeholder):
            return []
        occasions = set(map(fold, self.occasions))
        found = matches(pattern, self.placeholder, self.names).values()
        return list(
            {fold(it): it for it, occasion in found if fold(occasion) in occasions}.values()
        )


def _by_stem(request: Request, placeholder: str) -> Request:
    """Let the options about cells name a new column by its pattern, as well as by its name."""

    def renamed(entry: str) -> str:
        if placeholder not in entry:
            return entry
        return ",".join(stem(part.strip(), placeholder) for part in entry.split(","))

    def merged(codes: Mapping[str, list[str]]) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for name, listing in codes.items():
            by_name.setdefault(renamed(name), []).extend(listing)
        return by_name

    return replace(
        request,
        categorical=list(map(renamed, request.categorical)),
        ticks=list(map(renamed, request.ticks)),
        split=list(map(renamed, request.split)),
        types={renamed(name): kind for name, kind in request.types.items()},
        missing=merged(request.missing),
        real=merged(request.real),
        answers=merged(request.answers),
    )


def _check_boxes_asked(boxes: Mapping[str, int], namer: _Namer) -> None:
    """Refuse a tick box with no column at some occasion, where its blanks would be read as no."""
    for name, positions in namer.families.items():
        if name in boxes and -1 in positions:
            absent = namer.templates[name].replace(
                namer.placeholder, namer.occasions[positions.index(-1)]
            )
            raise InputError(
                f"There is no column {quoted(absent)}, and in a tick box a blank means no. Add it, "
                "filled with a code that you declare in missing= (--missing)."
            )
