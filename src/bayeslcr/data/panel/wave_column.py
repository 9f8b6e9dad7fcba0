"""Read the column that says which wave each row is from."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayeslcr.data.columns.numbers import read_numbers, value_codes
from bayeslcr.data.limits import MAX_WAVES
from bayeslcr.data.options.codes import Declared
from bayeslcr.data.options.doubts import Doubt, Doubtful
from bayeslcr.data.options.request import Remedy
from bayeslcr.data.panel.wave_order import certain_order
from bayeslcr.data.sources.table import Column, Mask, Positions
from bayeslcr.data.text import NUMBER, key, listed, quoted, tidy
from bayeslcr.errors import InputError


def check_few_waves(count: int, source: str) -> None:
    """Refuse more waves than the limit. ``source`` names where they were found."""
    if count > MAX_WAVES:
        raise InputError(
            f"{source} has {count:,} different values, and the limit is {MAX_WAVES} waves. They "
            "look like times or dates. A wave is a round of the study that people share, so "
            "number each person's visits, or group the times into periods. For trajectories, name "
            "the column in time= (--time) instead."
        )


def read_waves(column: Column, declared: Declared, answered: Mask) -> tuple[list[str], Positions]:
    """Return the waves' names in order, and each row's position among them, or -1 if it has none.

    The waves are those in ``declared.answers``, or else those of the ``answered`` rows.
    """
    source = f"The column of waves {quoted(column.name)}"
    check_few_waves(int(value_codes(column.take(answered)).max(initial=-1)) + 1, source)
    check_few_waves(len(declared.answers), source)
    blank = read_numbers(column, declared.missing, declared.real).blank
    codes = [tidy(cell).removesuffix(" 00:00:00") for cell in column.values.tolist()]
    keys = ["" if absent else key(code) for code, absent in zip(codes, blank, strict=True)]
    names: dict[str, str] = {}
    for at in pd.unique(column.index[answered & ~blank[column.index]]):
        names.setdefault(keys[at], column.value_labels.get(keys[at], codes[at]))
    if len(set(map(key, names.values()))) < len(names):
        names = {code: f"{name} ({code})" for code, name in names.items()}
    if declared.answers:
        waves, places = _as_declared(column, names, declared.answers)
    else:
        order = _order(column, names)
        waves, places = [names[code] for code in order], {it: at for at, it in enumerate(order)}
    places = {key(name): at for at, name in enumerate(waves)} | places
    return waves, np.array([places.get(code, -1) for code in keys])[column.index]


def _as_declared(
    column: Column, names: dict[str, str], answers: Sequence[str]
) -> tuple[list[str], dict[str, int]]:
    """Match the declared waves to those found, by label or by code."""
    declared = {key(answer): at for at, answer in enumerate(answers)}
    if len(declared) < len(answers) or "" in declared:
        raise InputError(
            f"The waves declared for {quoted(column.name)} ({listed(answers)}) repeat one, or hold "
            "a blank. List each wave once."
        )
    places = {it: declared.get(key(name), declared.get(it, -1)) for it, name in names.items()}
    if strange := [names[code] for code, at in places.items() if at < 0]:
        raise InputError(
            f"The column {quoted(column.name)} has {listed(strange)}, but the waves are "
            f"{listed(answers, 12)}. Correct it, or leave out those rows with where= (--where)."
        )
    labelled = {at: names[code] for code, at in places.items() if code in column.value_labels}
    return [labelled.get(at, answer) for at, answer in enumerate(answers)], places


def _order(column: Column, names: dict[str, str]) -> list[str]:
    """Put the waves' keys in order, or stop. ``names`` is by key, in order of appearance."""
    codes = list(names)
    if len(codes) < 2:
        return codes
    listing = [key(it.removesuffix(" 00:00:00")) for it in column.categories or ()]
    if {*codes} <= {*listing}:
        codes.sort(key=listing.index)
        if column.ordered:
            return codes
    # Labels outrank their codes, which may have been given alphabetically.
    order = certain_order([names[code] for code in codes])
    if order is None and all(map(NUMBER.fullmatch, codes)):
        codes.sort(key=float)
        labels = [key(names[code]) for code in codes]
        order = None if labels == sorted(labels) else certain_order(codes)
    if order is not None:
        return [codes[at] for at in order]
    waves = tuple(names[code] for code in codes)
    finding = (
        f"The order of the waves in {quoted(column.name)} can't be told from their names: "
        f"{listed(waves, 12)}."
    )
    otherwise = (
        "answers= (--answers) lists them only as they were found, so put them in order of time. "
        "If one is not a wave, leave it out with where= (--where)."
    )
    remedy = Remedy("answers", column.name, waves, "These are the waves, in order of time")
    raise Doubtful([Doubt(finding, remedy, otherwise)])
