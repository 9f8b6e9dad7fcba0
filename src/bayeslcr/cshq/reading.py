"""From a file's answers to item scores. What sources disagree on, the user has to say."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.cshq.instrument import ITEMS, REVERSED, SLEEPINESS, TWINS, words
from bayeslcr.data import rows
from bayeslcr.data.columns.free_text import SMALLEST_GROUP, is_personal
from bayeslcr.data.columns.levels import Categories, Level, count_distinct, read_categories
from bayeslcr.data.columns.numbers import read_numbers
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.limits import MAX_ANSWERS
from bayeslcr.data.options.doubts import Doubt, Doubtful, Doubts, settled
from bayeslcr.data.options.request import Remedy, Request
from bayeslcr.data.selection import choose_columns
from bayeslcr.data.sources.table import Column, Table
from bayeslcr.data.survey import Source, Survey, open_survey
from bayeslcr.data.text import NUMBER, key, listed, quoted, tidy
from bayeslcr.data.variable_reading import read_variables
from bayeslcr.errors import InputError

_GLOSS = re.compile(r"^\(?\d\)? ?[-=.:]? ?| ?[(:,].*| \d.*")  # as in "3 = Usually (5-7 times)"
_SPELLINGS = dict.fromkeys(
    ("never/rarely", "rarely/never", "never or rarely", "rarely or never"), "rarely"
)


@dataclass(frozen=True, eq=False)
class ScoredFile:
    """A file with its items scored.

    ``scores`` has 1, 2, 3 or NaN for each input row and item. ``columns`` maps each item's code to
    the position of its column in the file.
    """

    survey: Survey
    columns: dict[str, int]
    scores: pd.DataFrame

    @property
    def table(self) -> Table:
        return self.survey.table

    def accounted(self, dataset: Dataset) -> Dataset:
        """Give data coded from these scores the file's layout and its reasons for exclusion."""
        excluded = dataset.excluded.copy()
        for reason, applies in self.survey.left_out.items():
            excluded.loc[applies[~dataset.used], "reason"] = reason
        codebook = replace(dataset.codebook, layout=self.survey.layout)
        return replace(dataset, codebook=codebook, excluded=excluded)


@dataclass(frozen=True)
class Coding:
    """What the numbers in the file mean. None means that the user has not said."""

    reversal: str | None
    sleepiness: str | None

    def __post_init__(self) -> None:
        for name, choices in (("reversal", ("raw", "applied")), ("sleepiness", ("1-3", "0-2"))):
            if getattr(self, name) not in (None, *choices):
                raise InputError(
                    f"{name} is {choices[0]!r} or {choices[1]!r}, not {getattr(self, name)!r}."
                )


def score_file(
    data: Any,
    coding: Coding,
    columns: Mapping[str, str] | None,
    *,
    to_fit: bool = False,
    **options: Any,
) -> ScoredFile:
    """Score each item, stopping once at all the doubts about the file.

    The ``options`` are those that :func:`bayeslcr.fit` reads a file by. Any predictors and
    outcomes among them are checked too.
    """
    mapped = _mapping(columns)
    wanted = {code: mapped.get(code, code) for code in (*ITEMS, *TWINS.values())}
    source = Source(data, [list(wanted.values())])
    if options.get("split"):
        raise InputError("A CSHQ fit does not split cells. Give each answer a column of its own.")

    def read(request: Request) -> ScoredFile:
        table = source.table(request)
        found = _positions(table, wanted, mapped)
        items = dict.fromkeys(table.names.names[at] for at in found.values())
        request = replace(request, items=list(items))
        survey = open_survey(table, request, to_fit=to_fit)
        doubts = Doubts()
        scores = _scores(survey, found, coding, doubts)
        if request.predictors or request.outcomes:
            parts = choose_columns(survey.table, request)
            read_variables(survey, parts.predictors | parts.outcomes, parts.categorical, doubts)
        doubts.stop()
        return ScoredFile(survey, found, _frame(scores, rows.row_index(survey.whole, request.id)))

    return settled(read, Request.of(**options))


def _scores(
    survey: Survey, found: dict[str, int], coding: Coding, doubts: Doubts
) -> dict[str, np.ndarray]:
    read = {
        code: _levels(survey.table.load(at), survey.declarations.missing(at))
        for code, at in found.items()
    }
    _check_coding({code: categories.levels for code, categories in read.items()}, coding)
    scores = {}
    for code, categories in read.items():
        name = survey.table.names.names[found[code]]
        lookup = np.full(len(categories.levels) + 1, np.nan)
        for at, level in enumerate(categories.levels):
            with doubts.gathering():
                lookup[at] = _score(code, name, level, coding)
        scores[code] = lookup[categories.index]
    return scores


def _frame(scores: dict[str, np.ndarray], index: pd.Index) -> pd.DataFrame:
    for code, twin in TWINS.items():
        scores[code] = _merged(code, *(scores[name] for name in (code, twin) if name in scores))
    return pd.DataFrame({code: scores[code] for code in ITEMS}, index)


def _mapping(columns: Mapping[str, str] | None) -> dict[str, str]:
    if not isinstance(columns, Mapping | None):
        raise InputError("Give columns as a dict from code to column, such as {'BR1': 'q1'}.")
    mapped = {tidy(code).upper(): tidy(name) for code, name in (columns or {}).items()}
    for code in mapped:
        if code not in (*ITEMS, *TWINS.values()):
            raise InputError(
                f"{quoted(code)} is not a CSHQ code. Map each code to its column, as in "
                "columns={'BR1': 'q1'} (--columns BR1=q1)."
            )
    return mapped


def _positions(table: Table, wanted: dict[str, str], mapped: dict[str, str]) -> dict[str, int]:
    names = table.names
    found = {
        code: names.position(name)
        for code, name in wanted.items()
        if code in mapped or name in names
    }
    if absent := [code for code in ITEMS if code not in found and TWINS.get(code) not in found]:
        raise InputError(
            f"The data has no column for the CSHQ items {listed(absent)}. Item numbers differ "
            "between versions, so name the columns by these codes, or map them, as in "
            f"columns={{{absent[0]!r}: 'q1'}} (--columns {absent[0]}=q1). Add an empty column for "
            "an item that was not asked."
        )
    owners: dict[int, str] = {}
    for code, at in found.items():
        if (owner := owners.setdefault(at, code)) != code and TWINS.get(owner) != code:
            raise InputError(
                f"The column {quoted(names.names[at])} is given for both {owner} and {code}. "
                "Correct columns= (--columns)."
            )
    return found


def _levels(column: Column, missing: list[str]) -> Categories:
    parsed = read_numbers(column, missing)
    if (distinct := count_distinct(column, parsed)) > MAX_ANSWERS:
        raise InputError(
            f"The column {quoted(column.name)} has {distinct:,} different values, but a CSHQ item "
            "has three answers. Check columns= (--columns)."
        )
    return read_categories(column, parsed)


def _check_coding(levels: dict[str, tuple[Level, ...]], coding: Coding) -> None:
    def numeric(codes: tuple[str, ...]) -> bool:
        return any(NUMBER.fullmatch(level.text) for code in codes for level in levels[code])

    questions = []
    if coding.reversal is None and numeric(REVERSED):
        questions.append(
            f"Are {', '.join(REVERSED)} as answered, or already reversed? Give reversal='raw' or "
            "'applied' (--reversal)."
        )
    if coding.sleepiness is None and numeric(SLEEPINESS):
        questions.append(
            "Are DS7 and DS8 coded 1-3 or 0-2? Give sleepiness='1-3' or '0-2' (--sleepiness)."
        )
    if questions:
        raise InputError(f"Numeric CSHQ answers can be read in several ways. {' '.join(questions)}")


def _score(code: str, name: str, level: Level, coding: Coding) -> float:
    """Score one answer. Words and value labels are always taken as raw answers."""
    first = 0 if code in SLEEPINESS and coding.sleepiness == "0-2" else 1
    if NUMBER.fullmatch(level.text):
        if (step := float(level.text) - first + 1) in (1, 2, 3):
            return 4 - step if code in REVERSED and coding.reversal == "raw" else step
    else:
        word = _GLOSS.sub("", key(level.text))
        if (word := _SPELLINGS.get(word, word)) in words(code):
            score = words(code).index(word) + 1
            if code in REVERSED and coding.reversal == "applied" and level.number == 4 - score != 2:
                raise InputError(
                    f"The column {quoted(name)} labels {level.code} as {quoted(level.text)}, which "
                    "is the raw coding, but reversal is 'applied'. If the labels are right, leave "
                    "out reversal= (--reversal). If the numbers are, remove the labels."
                )
            return score
    raw = words(code)[:: -1 if code in REVERSED else 1]
    finding = (
        f"The column {quoted(name)} has {quoted(level.text)} in {level.rows:,} of its rows, but "
        f"{code} is answered {listed(raw)}, or {first} to {first + 2}."
    )
    otherwise = "Correct any value that is a slip, or that shows the coding to be another."
    # Typed-in text must not get into the options, which the report repeats.
    if is_personal(key(level.code)) and level.rows < SMALLEST_GROUP:
        raise InputError(f"{finding} Correct or blank that cell.")
    raise Doubtful([Doubt(finding, Remedy("missing", name, (level.code,)), otherwise)])


def _merged(code: str, first: np.ndarray, second: np.ndarray | None = None) -> np.ndarray:
    """Merge one question's scores from the one or two columns that hold it."""
    if second is None:
        return first
    if (differ := np.abs(first - second) > 0).any():
        raise InputError(
            f"{code} and {TWINS[code]} are the same question, but they differ in row "
            f"{differ.argmax() + 1:,}. Correct it, or check columns= (--columns)."
        )
    return np.fmax(first, second)
