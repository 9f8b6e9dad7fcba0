"""Stop at people who have several rows, who would count as several respondents."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data.columns.numbers import value_codes
from bayeslcr.data.limits import MAX_WAVES
from bayeslcr.data.options import shell
from bayeslcr.data.options.doubts import Doubt, Doubtful
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.respondents.condition import written
from bayeslcr.data.sources.table import Column, Mask, Table
from bayeslcr.data.text import NUMBER, counted, fold, listed, printable, quoted, tidy
from bayeslcr.errors import InputError

_REDCAP = ("redcap_event_name", "redcap_repeat_instance", "event name", "repeat instance")
_OCCASION = re.compile(r"event|visit|wave|time|occasion|session|round|phase|period|instance|year")


def check_one_row_each(
    table: Table,
    id: int | None,
    items: Collection[int],
    settled: Collection[int],
    used: Collection[int],
) -> None:
    """Stop if an id is in more than one row with answers.

    REDCap's first column is its id, so its exports are checked even if `id` is None. The user may
    then keep several events of each person, by a condition on the event's column in `settled`.
    If the column that tells a person's rows apart is `used` in the model, they are all wanted.
    """
    names = table.names
    events = [names.position(name) for name in _REDCAP if name in names]
    chosen_events = []
    if id is None:
        id = names.named[0]
        is_redcap = fold(names.names[id]).endswith("id") or "redcap_event_name" in names
        if not events or not is_redcap:
            return
        chosen_events = [at for at in events if at in settled]
    ids = table.load(id)
    people = value_codes(ids)
    for at in chosen_events:
        people = _paired(people, value_codes(table.load(at)))
    if not _repeated(people).any():
        return
    answered = np.zeros(table.rows, bool)
    for at in items:
        answered |= ~table.load(at).empty()
    people = np.where(answered, people, -1)
    if not (repeated := _repeated(people)).any():
        return
    first = int(np.argmax(repeated))
    rows = np.flatnonzero(people == people[first])[:2] + 1
    finding = (
        f"The column {quoted(ids.name)} has {quoted(ids.shown(first))} in rows {rows[0]:,} and "
        f"{rows[1]:,}, and {counted(len(np.unique(people[repeated])), 'id')} in all with more than "
        "one row. Each row would count as another person, and the intervals would be too narrow."
    )
    keep_all = (
        "To keep them all, and have the intervals allow for it, give "
        f"clusters={ids.name!r} ({shell.option('clusters', ids.name)})."
    )
    others = [at for at in names.named if at != id and at not in items]
    occasion = occasion_column(table, others, people, most=2 * repeated.sum() > answered.sum())
    # REDCap may need two conditions, on the event and on the repeat within it.
    further = (table.load(at) for at in events if at not in chosen_events)
    occasion = occasion or next((it for it in further if np.ptp(value_codes(it)[repeated])), None)
    if occasion is None:
        raise InputError(
            f"{finding} Keep one row for each person, or if they are different people, leave out "
            f"id= (--id). {printable(keep_all)}"
        )
    as_panel = printable(
        f"To model how people move between classes, give id={ids.name!r} and wave="
        f"{occasion.name!r} ({shell.option('id', ids.name)} {shell.option('wave', occasion.name)})"
    )
    as_clusters = Remedy(
        "clusters", ids.name, meaning="Keep all the rows, and have the intervals allow for it"
    )
    if names.position(occasion.name) in used:
        finding += f" As {quoted(occasion.name)} is a predictor, keep them all as clusters."
        otherwise = f"{as_panel}, and take it out of the predictors."
        raise Doubtful([Doubt(finding, as_clusters, otherwise)])
    shown = dict.fromkeys(map(tidy, occasion.values[pd.unique(occasion.index[people >= 0])]))
    values = sorted(shown, key=float) if all(map(NUMBER.fullmatch, shown)) else list(shown)
    finding += f" Choose one value of {quoted(occasion.name)}: {listed(values)}."
    earliest, *later = (Remedy("where", written(occasion.name, "==", it)) for it in values[:8])
    otherwise = f"{printable(keep_all)} {as_panel}."
    raise Doubtful([Doubt(finding, earliest, otherwise, (*later, as_clusters))])


def _paired(people: NDArray[np.intp], codes: NDArray[np.intp]) -> NDArray[np.intp]:
    """A number for each pair of a person and a code, or -1 where there is no person."""
    pairs = pd.factorize(people * (codes.max() + 2) + codes + 1)[0]
    return np.where(people >= 0, pairs, -1)


def _repeated(codes: NDArray[np.intp]) -> Mask:
    return (codes >= 0) & (np.bincount(codes + 1)[codes + 1] > 1)


def occasion_column(
    table: Table, columns: list[int], people: NDArray[np.intp], most: bool
) -> Column | None:
    """The column that tells a person's rows apart. Unless `most` repeat, its name must say so."""
    names = table.names.names
    named = [at for at in columns if _OCCASION.search(fold(names[at]))]
    for at in dict.fromkeys([*named, *(columns if most else ())]):
        column = table.load(at)
        codes = value_codes(column)
        few = len(np.unique(codes[people >= 0])) <= min(MAX_WAVES, (people >= 0).sum() // 2)
        if few and names.count(names[at]) == 1 and not _repeated(_paired(people, codes)).any():
            return column
    return None
