"""Read a file as the command would with the user's entries, and spell that command."""

import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from bayeslcr.app.fields import FIELDS
from bayeslcr.app.questions import Interview, Question
from bayeslcr.app.setup import FILE, SEVERAL, Setup
from bayeslcr.data.dataset import Read, read_once
from bayeslcr.data.guessing.description import Description, describe_all
from bayeslcr.data.guessing.roles import Guess, guess
from bayeslcr.data.guessing.suggestion import (
    by_template,
    columns_of,
    possible_counts,
    suggested_request,
)
from bayeslcr.data.item_types import DEFAULT_TYPE
from bayeslcr.data.options.codes import ALL_ITEMS, Declarations
from bayeslcr.data.options.declaring import declared
from bayeslcr.data.options.doubts import Doubt, Trial, try_remedies
from bayeslcr.data.options.names import Names
from bayeslcr.data.options.request import Remedy, Request
from bayeslcr.data.options.types import assign_types, types_by_item
from bayeslcr.data.panel.patterns import stem
from bayeslcr.data.respondents.condition import columns_in
from bayeslcr.data.sources.archives import which_sheet
from bayeslcr.data.survey import Source, Survey, open_survey
from bayeslcr.data.text import listed, quoted
from bayeslcr.data.waves import PLACEHOLDER, PLACEHOLDERS
from bayeslcr.errors import InputError

_OCCASIONS = {"waves": "wave", "trajectories": "time"}
_NO_ITEMS = "No column is an item yet. Give the role Item to those that the classes are to rest on."
_LACKING = {
    "waves": "Choose the column of waves. If there is a row for each person, the items' names "
    "must show their wave, as sad_1 and sad_2 do, or be given as a pattern under Rarer options.",
    "trajectories": "Choose the column of times. If there is a row for each person, the items' "
    "names must show their time, as score_1 and score_2 do, or be given as a pattern under Rarer "
    "options.",
    "groups": "Choose the column that says which group each person is in.",
}


@dataclass(frozen=True)
class Preview:
    """What the page shows of a file.

    Attributes
    ----------
    setup
        The user's entries, filled in with the suggestions.
    problems
        The mistakes that no choice can settle.
    request, words
        The options that read the file, and all the options as a command takes them.
    """

    setup: Setup
    questions: Sequence[Question] = ()
    problems: Sequence[str] = ()
    survey: Survey | None = None
    columns: Sequence[Description] = ()
    possible_design: Sequence[str] = ()
    request: Request = field(default_factory=Request)
    words: Sequence[str] = ()

    @property
    def open_questions(self) -> list[Question]:
        return [question for question in self.questions if not question.answer]

    @property
    def is_ready(self) -> bool:
        return bool(self.words) and not (self.problems or self.open_questions)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def time_patterns(self) -> list[str]:
        """The patterns that could name each person's own times in a wide file."""
        others = [it.name for it in self.columns if self.setup.role(it.name) != "items"]
        patterns = (it for it in by_template(others) if PLACEHOLDER in it)
        return [pattern.replace(PLACEHOLDER, "{time}") for pattern in patterns]

    def with_types(self, values: list[str]) -> Setup:
        """Return the entries with the items' types set as ``--types`` would with these values."""
        items = self.setup.having("items", self.names)
        is_wide = any(map(PLACEHOLDERS.search, self.request.items))
        groups = by_template(items) if is_wide else {name: [name] for name in items}
        names = Names([stem(pattern, PLACEHOLDER) for pattern in groups])
        given = {PLACEHOLDERS.sub(PLACEHOLDER, it): to for it, to in types_by_item(values).items()}
        by_stem = {stem(pattern, PLACEHOLDER): kind for pattern, kind in given.items()}
        assigned = assign_types(by_stem, names, range(len(groups)))
        types = {name: assigned[at] for at, group in enumerate(groups.values()) for name in group}
        return replace(self.setup, types={**self.setup.types, **types})


class _Opened(NamedTuple):
    """A file's columns under one choice of rows and layout, and what they seem to be."""

    request: Request
    survey: Survey
    columns: list[Description]
    guess: Guess
    suggested: Setup


class Reader:
    """Previews one file. Its latest results are kept, so that a reload reads nothing again."""

    def __init__(self, path: Path) -> None:
        self._source = Source(path)
        self._lock = threading.Lock()
        self._opened: _Opened | None = None
        self._latest: tuple[Setup, Preview] | None = None

    @property
    def suggested(self) -> Setup:
        return self._opened.suggested if self._opened else Setup()

    def preview(self, entries: Setup) -> Preview:
        with self._lock:
            if not self._latest or entries not in (self._latest[0], self._latest[1].setup):
                preview, folder = self._preview(entries), f"{self._source.data.parent}{os.sep}"
                problems = [problem.replace(folder, "") for problem in preview.problems]
                self._latest = entries, replace(preview, problems=problems)
            return self._latest[1]

    def _preview(self, entries: Setup) -> Preview:
        interview = Interview(entries.answers)
        preview = Preview(entries)
        try:
            layout = {name: text for name, text in entries.given.items() if name in FILE}
            opening = try_remedies(self._open, Request.of(**_values(layout)), interview)
            if not (opened := opening.result):
                return _after(preview, opening, interview)
            setup = entries.over(opened.suggested)
            preview = Preview(setup, (), (), opened.survey, opened.columns, opened.guess.design)
            options = _values(setup.given)
            request = _request(setup, preview.names, options)
            request = replace(request, sheet=opened.request.sheet)
            trial = self._read(request, opened, interview)
        except InputError as error:
            return replace(
                preview, questions=[*interview.questions.values()], problems=[str(error)]
            )
        others = {name: text for name, text in setup.given.items() if name not in declared(Request)}
        words = [word for name, text in others.items() for word in FIELDS[name].words(text)]
        return replace(
            _after(preview, trial, interview),
            columns=_as_declared(opened, setup, trial.request),
            request=trial.request,
            words=[*trial.request.command_words(), *words] if trial.result else (),
        )

    def _open(self, request: Request) -> _Opened:
        if not self._opened or self._opened.request != request:
            table = self._source.table(request)
            if len(table.sheets) > 1:
                raise which_sheet("Which sheet has the data?", list(table.sheets), table.sheets[0])
            # In a wide file, a condition may name a column that only stacking will make.
            applies = all(name in table.names for name in columns_in(request.where))
            opening = request if applies else replace(request, where=None)
            survey = open_survey(table, opening, to_fit=False)
            columns = describe_all(survey)
            found = guess(columns)
            suggested = _as_setup(suggested_request(survey.table, columns, found), survey)
            self._opened = _Opened(request, survey, columns, found, suggested)
        return self._opened

    def _read(self, request: Request, opened: _Opened, interview: Interview) -> Trial[Any]:
        """Read with the answers so far. A file that may be a table of frequencies asks if it is."""

        def read(request: Request) -> Read:
            if request.groups and opened.suggested.values.keys() & _OCCASIONS.values():
                # Groups count as clusters, which would excuse the several rows of each person.
                read_once(self._source, replace(request, groups=None))
            return read_once(self._source, request)

        trial = try_remedies(read, request, interview)
        counts = trial.result and possible_counts(opened.guess, trial.result.dataset)
        if not counts or request.counts or counts in (*request.items, *request.predictors):
            return trial
        finding = f"No two rows are alike, as in a table of frequencies. What is {quoted(counts)}?"
        choices = (
            Remedy("counts", counts, meaning="The number of respondents that each row stands for"),
            Remedy("counts", None, meaning="Something else: each row is one respondent"),
        )
        remedy = interview(Doubt(finding, others=choices))
        return try_remedies(read, trial.request.amended(remedy), interview) if remedy else trial


def _after(preview: Preview, trial: Trial[Any], interview: Interview) -> Preview:
    """Add the questions that a trial raised, and why it failed if they are not the cause."""
    preview = replace(preview, questions=list(interview.questions.values()))
    if trial.result is not None:
        return preview
    problems = [f"{it.finding} {it.otherwise}".strip() for it in trial.doubts if not it.choices]
    if not (problems or preview.open_questions):
        problems = [f"Your answer does not settle this: {trial.doubts[-1].finding}"]
    return replace(preview, problems=problems)


def _values(texts: Mapping[str, str]) -> dict[str, Any]:
    return {name: FIELDS[name].value(text) for name, text in texts.items()}


def _as_setup(request: Request, survey: Survey) -> Setup:
    items = [name for it in request.items for name in columns_of(it, survey.table.names)]
    is_panel = request.wave or items != request.items
    return Setup(
        "trajectories" if request.time else "waves" if is_panel else "once",
        dict.fromkeys(items, "items") | dict.fromkeys(request.predictors, "predictors"),
        request.types,
        dict.fromkeys(request.categorical, True),
        {name: text for name in ("id", "wave", "time") if (text := getattr(request, name))},
    )


def _request(setup: Setup, names: Sequence[str], options: Mapping[str, Any]) -> Request:
    """Join the table of columns and the fields into the options that read the file.

    Typed items take the place of the table's, and typed predictors and outcomes add to its own.
    """
    chosen = {role: setup.having(role, names) for role in SEVERAL}
    typed_items, occasion = options.get("items", []), _OCCASIONS.get(setup.kind)
    if not (chosen["items"] or typed_items):
        raise InputError(_NO_ITEMS)
    types = {name: setup.types[name] for name in chosen["items"]}
    if occasion and options.get(occasion, "") not in names:
        placeholder = f"{{{occasion}}}"
        groups = by_template(chosen["items"]).items()
        for template, members in groups:
            _check_all_waves_alike(template, members, types, names)
        types = {it.replace(PLACEHOLDER, placeholder): types[first] for it, (first, *_) in groups}
        if not any(placeholder in item for item in typed_items or types):
            raise InputError(_LACKING[setup.kind])
    if setup.kind == "groups" and "groups" not in options:
        raise InputError(_LACKING[setup.kind])
    variables = [*chosen["predictors"], *chosen["outcomes"]]
    reading = {name: value for name, value in options.items() if name in declared(Request)}
    reading |= {role: [*chosen[role], *reading.get(role, [])] for role in SEVERAL}
    reading["items"] = typed_items or list(types)
    reading["types"] = _briefly(types)
    reading["categorical"] = [name for name in variables if setup.categorical.get(name)]
    return Request.of(**reading)


def _check_all_waves_alike(
    template: str, members: Sequence[str], types: Mapping[str, str], names: Sequence[str]
) -> None:
    """The command names an item by its pattern, which takes all its waves with one type."""
    if left := [name for name in columns_of(template, Names(names)) if name not in members]:
        raise InputError(
            f"{quoted(members[0])} is an item, and so {listed(left)} must be too. To leave out a "
            'whole wave, give a condition such as "wave != 3" (or "time != 3") in where= (--where).'
        )
    if len({types[name] for name in members}) > 1:
        raise InputError(f"{listed(members)} are one item at several times. Give them one type.")


def _briefly(types: Mapping[str, str]) -> dict[str, str]:
    """Give the commonest type for all the items, and the others by name."""
    kinds = list(types.values())
    usual = max(dict.fromkeys(kinds), key=kinds.count, default=DEFAULT_TYPE)
    general = {} if usual == DEFAULT_TYPE else {ALL_ITEMS: usual}
    return general | {name: kind for name, kind in types.items() if kind != usual}


def _as_declared(opened: _Opened, setup: Setup, request: Request) -> list[Description]:
    """Describe again the columns for which codes or answers have been declared."""
    names = opened.survey.table.names
    described = [column.name for column in opened.columns if column.kind != "unusable"]
    everything = names.matching(described)
    items = {name: everything[name] for name in setup.having("items", described)}
    codes = [
        {name: listing for name, listing in given.items() if names.matching([name])}
        for given in (request.missing, request.real, request.answers)
    ]
    survey = replace(opened.survey, declarations=Declarations(names, items, everything, *codes))
    try:
        declared_for = {name for name, at in everything.items() if any(survey.declarations.of(at))}
    except InputError:  # The reading has said so already.
        return opened.columns
    again = {column.name: column for column in describe_all(survey, declared_for)}
    return [again.get(column.name, column) for column in opened.columns]
