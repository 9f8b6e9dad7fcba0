"""What the user has entered about one file, and where on the page each option is asked for."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bayeslcr.app.fields import FIELDS


class Kind(NamedTuple):
    """A kind of study. Its ``options`` are asked for, and used, only when it is chosen."""

    title: str
    help: str
    options: tuple[str, ...] = ()


KINDS = {
    "once": Kind("One time", "Each person answered once."),
    "waves": Kind(
        "Waves",
        "The same people answered several times. Find who moves between classes.",
        ("wave", "transition_predictors", "transitions", "outcome_wave"),
    ),
    "trajectories": Kind(
        "Trajectories",
        "A score was measured at several visits. Find classes of people by how it changes.",
        ("time", "degree", "random"),
    ),
    "groups": Kind(
        "Groups",
        "People belong to schools, clinics or countries. Find classes of those too.",
        ("groups", "group_classes"),
    ),
}
DESIGN = ("weights", "strata", "clusters")
FILE = ("sheet", "header", "decimal", "encoding", "where", "missing", "ticks", "split")
MAIN = ("classes", "id")
IN_TABLE = ("types", "categorical")

UNUSED = ""
SEVERAL = {"items": "Item", "predictors": "Predictor", "outcomes": "Outcome"}
# The options that name one column. That of ``direct`` is a predictor as well, so it is no role.
SINGLE = {it.name: it.label for it in FIELDS.values() if it.is_column and it.name != "direct"}
ROLES = {UNUSED: "Not used", **SEVERAL, **SINGLE}
_KIND_OF = {option: name for name, kind in KINDS.items() for option in kind.options}


def folded_fields() -> dict[str, list[str]]:
    """Return by group the names of all the options that have no place of their own."""
    placed = {*DESIGN, *FILE, *MAIN, *IN_TABLE, *_KIND_OF, *SEVERAL}
    groups = {"Columns by pattern or formula": list(SEVERAL)}
    for name in (name for name in FIELDS if name not in placed):
        groups.setdefault(FIELDS[name].group, []).append(name)
    return groups


class Answer(NamedTuple):
    """The position of the choice that was made, and any answers as the user ordered them."""

    choice: int
    order: str = ""


@dataclass(frozen=True)
class Setup:
    """A file's entries. What is absent from them is as suggested, or at its default.

    Attributes
    ----------
    roles, types, categorical
        By column: its key in ``SEVERAL`` or none; its type as an item; and whether its numbers
        are codes of categories, as a predictor or an outcome.
    values
        The text of the other fields, by option.
    answers
        By the key of each question that was answered.
    """

    kind: str = ""
    roles: Mapping[str, str] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
    categorical: Mapping[str, bool] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)
    answers: Mapping[str, Answer] = field(default_factory=dict)

    def over(self, suggested: "Setup") -> "Setup":
        """Fill in from the suggestion whatever has not been entered."""
        return Setup(
            self.kind or suggested.kind,
            {**suggested.roles, **self.roles},
            {**suggested.types, **self.types},
            {**suggested.categorical, **self.categorical},
            {**suggested.values, **self.values},
            self.answers,
        )

    @property
    def given(self) -> dict[str, str]:
        """The fields that are filled in, without those of other kinds of study."""
        return {
            name: text
            for name, text in self.values.items()
            if text.strip() and _KIND_OF.get(name, self.kind) == self.kind
        }

    def role(self, column: str) -> str:
        """Return a column's key in ``ROLES``. Being named by an option replaces any other role."""
        role, given = self.roles.get(column, UNUSED), self.given
        named = (option for option in SINGLE if given.get(option) == column)
        return next(named, role)

    def having(self, role: str, columns: Collection[str]) -> list[str]:
        return [name for name in columns if self.roles.get(name) == role == self.role(name)]

    def with_values(self, values: Mapping[str, str]) -> "Setup":
        return replace(self, values={**self.values, **values})

    def text_of(self, name: str) -> str | None:
        """Return what a form shows in a field, whose name is of the form ``role:age``."""
        prefix, _, key = name.partition(":")
        if prefix == "role":
            return self.role(key)
        coded = str(self.categorical.get(key, False)).lower()
        texts = {"option": self.values.get(key, ""), "type": self.types.get(key), "coded": coded}
        return self.kind if name == "kind" else texts.get(prefix)

    def updated(self, form: Mapping[str, str], suggested: "Setup") -> "Setup":
        """Take in the fields that were changed. A role of wave, time or groups sets the kind."""
        posted: dict[str, dict[str, str]] = defaultdict(dict)
        for name, text in form.items():
            prefix, _, key = name.partition(":")
            posted[prefix][key] = text
        kind = form["kind"] if form.get("kind") in KINDS else self.kind
        roles = dict(self.roles)
        values = {name: text for name, text in posted["option"].items() if name in FIELDS}
        for column, role in posted["role"].items():
            if role in ROLES:
                current = {**suggested.values, **self.values, **values}
                values |= {option: "" for option in SINGLE if current.get(option) == column}
                values |= {role: column} if role in SINGLE else {}
                roles[column] = role if role in SEVERAL else UNUSED
                kind = _KIND_OF.get(role, kind)
        answers = {
            key: Answer(int(choice), posted["order"].get(f"{key}:{choice}", ""))
            for key, choice in posted["question"].items()
            if choice.isdecimal()
        }
        return Setup(
            kind,
            roles,
            {**self.types, **posted["type"]},
            {**self.categorical, **{name: it == "true" for name, it in posted["coded"].items()}},
            {**self.values, **values},
            {**self.answers, **answers},
        )
