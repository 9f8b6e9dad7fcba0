"""Describe one column as a fit would read it."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bayeslcr.data.columns.items import read_item
from bayeslcr.data.columns.levels import Categories
from bayeslcr.data.columns.neighbours import Neighbours
from bayeslcr.data.columns.ordering import is_scale
from bayeslcr.data.columns.piles import suited_types
from bayeslcr.data.columns.tally import FEW, Tally
from bayeslcr.data.columns.variables import Values, read_variable
from bayeslcr.data.columns.wording import is_aside
from bayeslcr.data.options.codes import Declared
from bayeslcr.data.options.doubts import Trial, try_remedies
from bayeslcr.data.options.request import Request
from bayeslcr.data.rows import is_missing
from bayeslcr.data.sources.table import Column
from bayeslcr.data.survey import Survey
from bayeslcr.data.text import NUMBER, counted, key, tidy

Kind = Literal["answers", "tick", "list", "numbers", "dates", "text", "unusable"]

WIDTH = 96

_MOST_SHOWN = 12
_TAKEN = "Taken here as missing."
_DATE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}\b.*|\d{1,2}:\d\d.*|\d{1,2}[- ]?[a-z]{3}[- ]?\d{2,4}.*"
)


@dataclass(frozen=True)
class Description:
    """What a column turned out to be, and what to say about it.

    Attributes
    ----------
    lines
        What it holds, and then any list of its answers.
    checks
        What was doubtful in it.
    is_amounts
        Whether as a predictor it is read as numbers, unless it is declared categorical.
    answers
        The keys of its answers, if it has a few.
    is_scale
        Whether those are words that are recognised as a scale.
    filled, distinct
        The share of rows that have a value, and the number of different values for each row.
    measured_types
        If it has many different numbers, the types under which it could be a measured item, with
        the likeliest first.
    """

    name: str
    kind: Kind
    lines: tuple[str, ...]
    label: str = ""
    answers: tuple[str, ...] = ()
    is_scale: bool = False
    filled: float = 0.0
    distinct: float = 0.0
    measured_types: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    is_amounts: bool = False

    @property
    def is_coded(self) -> bool:
        """Whether it holds numbers, which may be amounts or the codes of categories."""
        numbered = self.kind == "answers" and all(map(NUMBER.fullmatch, self.answers))
        return numbered or self.kind == "numbers"


def describe_all(survey: Survey, only: Collection[str] | None = None) -> list[Description]:
    """Describe the columns that have names, or ``only`` those of them."""
    table, names = survey.table, survey.table.names
    shown = [at for at in names.named if at not in names.groups]
    repeats = Counter(names.names)
    chosen = survey.chosen
    neighbours = Neighbours(lambda: map(table.load, shown))
    duplicated = ("a duplicated name: rename it to use it",)
    return [
        Description(name, "unusable", duplicated)
        if repeats[name] > 1
        else describe(*survey.column(name), neighbours, chosen)
        for name in (names.names[at] for at in shown)
        if only is None or name in only
    ]


def describe(
    column: Column, declared: Declared, neighbours: Neighbours, chosen: np.ndarray
) -> Description:
    """Read the `chosen` rows of a column as an item, or failing that as a predictor."""
    plain = Description(column.name, "unusable", (), column.label)
    cells = [cell for value in column.values[:1000].tolist() if (cell := key(value))]
    if not cells and column.empty().all():
        return replace(plain, lines=("empty",))
    if 2 * sum(bool(_DATE.fullmatch(cell)) for cell in cells) > len(cells):
        return replace(plain, kind="dates", lines=("dates or times",))
    distinct = len(set(map(tidy, column.values.tolist())) - {""}) / chosen.sum()
    plain = replace(plain, distinct=distinct)

    trial = _tried(column, declared, lambda cells, codes: read_item(cells, codes, neighbours))
    if any(doubt.option == "split" for doubt in trial.doubts):
        return replace(plain, kind="list", lines=("several answers in a cell",))
    kind: Kind = "answers"
    if trial.result is None:
        kind = "numbers"
        trial = _tried(column, declared, lambda cells, codes: read_variable(cells, *codes))
    found = trial.result
    if found is None or (kind == "numbers" and isinstance(found, Categories)):
        if found is not None or any("free text" in doubt.finding for doubt in trial.doubts):
            return replace(plain, kind="text", lines=("free text, ids or many categories",))
        return replace(plain, lines=("not usable as it is", trial.doubts[-1].finding))

    absent = is_missing(found)[chosen]
    plain = replace(plain, kind=kind, filled=1 - float(absent.mean()))
    checks = [f"Check: {d.finding} {_TAKEN if d.option == 'missing' else ''}" for d in trial.doubts]
    plain = replace(plain, checks=tuple(checks))
    missing = f"{int(absent.sum()):,} missing"
    if not isinstance(found, Categories):
        span = f"numbers from {np.nanmin(found):g} to {np.nanmax(found):g}, {missing}"
        types = suited_types(Tally.of(found, np.ones(len(found), np.int64)))
        return replace(plain, lines=(span,), is_amounts=True, measured_types=tuple(types))
    numbers = np.array([level.number for level in found.levels])
    if len(numbers) > FEW and not np.isnan(numbers).any() and not found.codes:
        types = suited_types(Tally.of(numbers, np.array([level.rows for level in found.levels])))
        plain = replace(plain, measured_types=tuple(types))
    shown = [f"{level.text} ({level.rows:,})" for level in found.levels[:_MOST_SHOWN]]
    if len(found.levels) > _MOST_SHOWN:
        shown.append(f"and {len(found.levels) - _MOST_SHOWN:,} more")
    if len(together := " | ".join(shown)) <= WIDTH:
        shown = [together]
    steps = [text for text in found.texts if not is_aside(key(text))]
    is_worded = len(steps) > 2 and not any(map(NUMBER.fullmatch, steps))
    given = sum(level.rows > 0 for level in found.levels)
    is_guessed = is_worded and not (column.ordered or found.codes or is_scale(steps))
    order = ", in no known order" if is_guessed else ""
    is_amounts = not np.isnan(numbers).any()
    if column.value_labels or column.nominal or column.categories is not None:
        as_variable = _tried(column, declared, lambda cells, codes: read_variable(cells, *codes))
        is_amounts = isinstance(as_variable.result, np.ndarray)
    return replace(
        plain,
        is_amounts=is_amounts,
        kind="answers" if given > 1 else "tick" if given and absent.any() else "unusable",
        lines=(f"{counted(len(found.levels), 'answer')}{order}, {missing}", *shown),
        answers=tuple(map(key, found.texts)),
        is_scale=is_worded and is_scale(steps),
    )


def _tried(
    column: Column, declared: Declared, read: Callable[[Column, Declared], Values]
) -> Trial[Values]:
    """Read a column with the remedy for each of its doubts taken."""

    def amended(request: Request) -> Values:
        missing = [*declared.missing, *request.missing.get(column.name, ())]
        marked = replace(column, decimal=column.decimal or request.decimal)
        real = [*declared.real, *request.real.get(column.name, ())]
        return read(marked, declared._replace(missing=missing, real=real))

    return try_remedies(amended, Request())
