"""A table made ready for reading its columns: rows chosen, boxes ticked and lists split."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data import rows
from bayeslcr.data.columns.splitting import find_options, split_column
from bayeslcr.data.columns.tally import FEW
from bayeslcr.data.columns.ticks import read_ticks
from bayeslcr.data.columns.variables import read_counts
from bayeslcr.data.item_types import ITEM_TYPES
from bayeslcr.data.layout import Layout
from bayeslcr.data.limits import MAX_ITEMS, check_limit
from bayeslcr.data.options.codes import Declarations, Declared
from bayeslcr.data.options.doubts import Doubts
from bayeslcr.data.options.names import Names, Selection, entries
from bayeslcr.data.options.request import Request
from bayeslcr.data.options.types import assign_types
from bayeslcr.data.population.reading import design_names, read_weights
from bayeslcr.data.predictors.formula import name_hints
from bayeslcr.data.respondents import platforms
from bayeslcr.data.respondents.carrying import with_baseline_carried, with_design_carried
from bayeslcr.data.respondents.condition import columns_in, parse
from bayeslcr.data.respondents.missed_waves import missed_waves
from bayeslcr.data.respondents.people import People
from bayeslcr.data.respondents.repeats import check_one_row_each
from bayeslcr.data.respondents.strays import check_no_strays
from bayeslcr.data.respondents.where import rows_where
from bayeslcr.data.sources.reading import read_table, respondents
from bayeslcr.data.sources.table import Column, Mask, Table
from bayeslcr.data.text import fold, listed, quoted
from bayeslcr.data.waves import PLACEHOLDERS
from bayeslcr.errors import InputError


@dataclass(frozen=True, eq=False)
class Source:
    """A file or a frame. It is read again only if an option that parses it has changed."""

    data: Any
    hints: Sequence[Selection] = ()
    _tables: dict[tuple[object, ...], Table] = field(default_factory=dict)

    def table(self, request: Request) -> Table:
        parsing = (request.sheet, request.encoding, request.header)
        if parsing not in self._tables:
            named: list[Selection] = [request.items, name_hints(request.predictors), *self.hints]
            named += [request.outcomes, request.adjust_for, request.split, special_names(request)]
            named += [request.survival[:2], name_hints(request.transition_predictors)]
            hints = [[PLACEHOLDERS.sub("*", it) for it in entries(each)] for each in named]
            self._tables[parsing] = read_table(self.data, hints, *parsing)
        return self._tables[parsing]


@dataclass(frozen=True, eq=False)
class Survey:
    """A table whose columns can each be read as an item or a variable.

    Attributes
    ----------
    table
        It has every input row, but nothing in those that are left out.
    whole
        The same rows as they are in the file.
    left_out
        For each reason, the rows that it leaves out. No row has two.
    counts
        How many respondents each row stands for.
    weights
        The survey weight of each of them, which is 1 if there are none.
    people
        Whose each row is, if a person may have several.
    """

    table: Table
    whole: Table
    left_out: dict[str, Mask]
    counts: NDArray[np.int64]
    weights: NDArray[np.float64]
    declarations: Declarations
    layout: Layout
    people: People | None = None

    @property
    def chosen(self) -> Mask:
        """The rows that are not left out."""
        return ~_any_of(self.left_out)

    @property
    def sampled(self) -> Mask:
        """The rows that are part of the survey's sample, whether or not they are chosen."""
        return ~(self.left_out[rows.TRIAL] | self.left_out.get(rows.ZERO_COUNT, False))

    def groupings(self, besides: Collection[int]) -> Iterator[Column]:
        """The file's other columns that have a few values, and so may say who was asked what."""
        others = (at for at in range(len(self.whole.names.names)) if at not in besides)
        return (column for column in map(self.whole.load, others) if len(set(column.values)) <= FEW)

    def column(self, name: str) -> tuple[Column, Declared]:
        """A column, and what was declared about it. A yes/no column has used that up."""
        column = self.table.column(name)
        position = self.table.names.position(name)
        return column, Declared() if column.is_tick else self.declarations.of(position)


def open_survey(
    table: Table,
    request: Request,
    known_options: Mapping[str, Sequence[str]] | None = None,
    to_fit: bool = True,
) -> Survey:
    """Choose the rows, check that they are respondents, and apply ``ticks`` and ``split``.

    Parameters
    ----------
    known_options
        The options of split columns, where a fit has settled them.
    to_fit
        Whether the rows are to be fitted, so that each must be another person.
    """
    names = table.names
    special = names.matching([name for name in special_names(request) if name in names])
    items = {n: at for n, at in names.matching(request.items).items() if at not in special.values()}
    check_limit(len(items), MAX_ITEMS, "items", "Choose fewer.")
    everything = {name: at for at, name in enumerate(names.names)}
    declared = Declarations(
        names, items, everything, request.missing, request.real, request.answers
    )
    whole = respondents(table, list(items.values()))
    if mark := request.decimal:
        whole = whole.changed(lambda _, column: replace(column, decimal=column.decimal or mark))

    named = {name: names.position(name) for name in columns_in(request.where) if name in names}
    people = People.of(whole, request.id) if request.wave or request.time else None
    if people:
        whole = with_baseline_carried(whole, people, named.values(), declared)
    left_out = _left_out(whole, request, declared, named.values())
    if people:
        whole = with_design_carried(whole, people, request, declared, ~_any_of(left_out))
    weights = np.ones(whole.rows)
    if request.weights is not None:
        kept, cap = ~_any_of(left_out), request.max_weight
        weights = read_weights(whole, request.weights, declared, kept, items.values(), cap)
        left_out[rows.ZERO_WEIGHT] = weights == 0
    elif request.max_weight is not None:
        raise InputError(
            "max_weight= (--max-weight) trims weights. Name them in weights= (--weights)."
        )
    chosen = whole.blanked(_any_of(left_out))
    types = assign_types(request.types, names, set(items.values()))
    measured = {at for at, name in types.items() if ITEM_TYPES[name].measured}
    check_no_strays(chosen, list(items.values()), measured, declared, bool(request.counts))
    counts = np.ones(whole.rows, np.int64)
    if request.counts is not None:
        kept = ~_any_of(left_out)
        counts = read_counts(whole.column(request.counts), kept)
        left_out[rows.ZERO_COUNT] = kept & (counts == 0)
        chosen = whole.blanked(_any_of(left_out))
        chosen = chosen.changed(lambda _, column: replace(column, weights=counts))
    used = {*items.values(), *names.matching(name_hints(request.predictors)).values()}
    platforms.check_forms_opened(chosen, used, named.values())
    if to_fit and not people and request.counts is None and request.clusters is None:
        id = names.position(request.id) if request.id and request.id in names else None
        check_one_row_each(chosen, id, items.values(), named.values(), used)

    ticks = names.select(request.ticks, skip=special.values())
    lists = names.select(request.split, skip=special.values())
    ready, options = _with_boxes(chosen, ticks, lists, declared, known_options or {})
    touched = {**named, **ticks, **lists}
    layout = Layout(
        header=request.header,
        decimal=request.decimal,
        where=request.where or None,
        ticks=tuple(ticks),
        split=options,
        missing={n: codes for n, at in touched.items() if (codes := tuple(declared.missing(at)))},
        real={n: codes for n, at in touched.items() if (codes := tuple(declared.real(at)))},
    )
    absent = _any_of(left_out)
    if people and ticks:
        absent |= missed_waves(whole, items.values(), ticks.values(), is_chosen=bool(request.where))
    ready = ready.changed(lambda _, column: column.blanked(absent) if column.is_tick else column)
    return Survey(ready, whole, left_out, counts, weights, declared, layout, people)


def special_names(request: Request) -> list[str]:
    """List the columns of ids, waves, times, counts, known classes and the survey's design."""
    occasions = (request.id, request.wave, request.time)
    special = (*occasions, request.counts, request.known, *design_names(request))
    return [name for name in special if name]


def _any_of(masks: Mapping[str, Mask]) -> Mask:
    return np.any(list(masks.values()), axis=0)


def _left_out(
    table: Table, request: Request, declared: Declarations, named: Collection[int]
) -> dict[str, Mask]:
    trials = platforms.trial_responses(table, settled=named)
    if trials.all():
        raise InputError(
            "Qualtrics marks every row as a preview, a test or spam. To analyse them all the same, "
            """give where="Status != ''" (--where "Status != ''")."""
        )
    if not request.where:
        return {rows.TRIAL: trials}
    chosen = rows_where(table.blanked(trials), parse(request.where), declared) & ~trials
    if not chosen.any():
        column = table.column(columns_in(request.where)[0])
        firsts = np.unique(column.index, return_index=True)[1][:100]
        raise InputError(
            f"No row meets the condition {quoted(request.where)} in where= (--where). The column "
            f"{quoted(column.name)} has {listed(dict.fromkeys(map(column.shown, firsts)))}."
        )
    return {rows.TRIAL: trials, rows.NOT_CHOSEN: ~chosen & ~trials}


def _with_boxes(
    table: Table,
    ticks: Mapping[str, int],
    lists: Mapping[str, int],
    declared: Declarations,
    known_options: Mapping[str, Sequence[str]],
) -> tuple[Table, dict[str, tuple[str, ...]]]:
    """The table with yes/no columns for tick boxes and, at its end, for the options of lists."""
    made: dict[int, Column] = {}
    names = list(table.names.names)
    groups = {}
    options = {}
    doubts = Doubts()
    for name, at in ticks.items():
        if at not in lists.values():
            with doubts.gathering():
                made[at] = read_ticks(table.column(name), declared.missing(at), declared.real(at))
    for name, at in lists.items():
        with doubts.gathering():
            column = table.load(at)
            declaration = declared.of(at)
            if not declared.names_answers(at):  # The other items' scale is no list of options.
                declaration = declaration._replace(answers=())
            options[name] = tuple(known_options.get(name) or find_options(column, declaration))
            members = split_column(
                column, options[name], declaration, blank_is_no=at in ticks.values()
            )
            groups[at] = range(len(names), len(names) + len(members))
            made |= dict(zip(groups[at], members, strict=True))
            taken = {fold(member.name) for member in members}  # Some exports have such columns too.
            names = [f"{name} (as in the file)" if fold(name) in taken else name for name in names]
            names += [member.name for member in members]
    doubts.stop()
    ready = replace(table, load=lambda at: made[at] if at in made else table.load(at))
    return replace(ready, names=Names(names, groups)), options
