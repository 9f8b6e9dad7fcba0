"""The reading options in the one form that is used inside, and changes to them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from bayeslcr.data.options.declaring import COLUMN, all_of, check_names, declared, form_of
from bayeslcr.data.options.dependence_options import DependenceOptions
from bayeslcr.data.options.reading import Columns, Reading
from bayeslcr.errors import InputError

_CHOICES = {
    "decimal": (".", ","),
    "missing_predictors": ("impute", "drop"),
    "lone_strata": ("centre",),
}


@dataclass(frozen=True)
class Remedy:
    """An addition to the options.

    Attributes
    ----------
    value
        A column for the options that take columns or are given by column, a condition
        for ``where``, and else the option's whole value.
    codes
        For ``missing``, ``real`` and ``answers``, the column's codes. For ``types``, its one type.
    meaning
        What it says about the data, in words, if its option does not make that plain.
    """

    option: str
    value: Any
    codes: tuple[str, ...] = ()
    meaning: str = field(default="", compare=False)


@dataclass(frozen=True, kw_only=True)
class Request(Reading, DependenceOptions):
    """What the user asked to have read. An option is listed here only if `of` narrows its type."""

    items: list[str] = field(default_factory=list)
    predictors: list[str] = field(default_factory=list)
    transition_predictors: list[str] = field(default_factory=list)
    outcomes: list[str] = field(default_factory=list)
    survival: list[str] = field(default_factory=list)
    adjust_for: list[str] = field(default_factory=list)
    missing_predictors: str | None = None  # type: ignore[assignment]
    categorical: list[str] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    missing: dict[str, list[str]] = field(default_factory=dict)
    answers: dict[str, list[str]] = field(default_factory=dict)
    real: dict[str, list[str]] = field(default_factory=dict)
    positive: dict[str, list[str]] = field(default_factory=dict)
    ticks: list[str] = field(default_factory=list)
    split: list[str] = field(default_factory=list)
    pairs: list[tuple[str, str]] = field(default_factory=list)
    trait: bool | str | None = None  # type: ignore[assignment]
    outliers: bool | None = None  # type: ignore[assignment]

    @classmethod
    def of(cls, **options: Any) -> "Request":
        """From options in any of the forms that users may give them."""
        check_names(options, _FORMS)
        for name, value in options.items():
            is_several = isinstance(value, Iterable) and not isinstance(value, str)
            if is_several and _FORMS[name] is COLUMN:
                raise InputError(
                    f"{name} is one column, given by its name. To cross two, combine them in a new "
                    "column."
                )
        return cls(**{name: _FORMS[name].read(value) for name, value in options.items()})

    def __post_init__(self) -> None:
        if not isinstance(self.header, bool | None):
            raise InputError(
                "header is True or False. Rows above the names are passed over by themselves."
            )
        for name, choices in _CHOICES.items():
            if (given := getattr(self, name)) not in (None, *choices):
                raise InputError(f"{name} is {' or '.join(map(repr, choices))}, not {given!r}.")
        if self.adjust_for and not (self.outcomes or self.survival):
            raise InputError(
                "adjust_for= (--adjust-for) adjusts outcomes, and none are named. Give them in "
                "outcomes= (--outcomes) or survival= (--survival). What predicts the classes goes "
                "in predictors=."
            )
        if self.wave and self.time:
            raise InputError(
                "wave= (--wave) is for people who move between classes, and time= (--time) is for "
                "classes of people by how they change. Leave out one of them."
            )
        cap = self.max_weight
        if cap is not None and not (isinstance(cap, Real) and float(cap) > 0):
            raise InputError(f"max_weight= (--max-weight) is a number above 0, not {cap!r}.")
        if not isinstance(self.where, str | None):
            raise InputError('Give where as text, such as where="visit == 1".')

    def amended(self, *remedies: Remedy) -> "Request":
        """Give the options with these remedies added."""
        changes: dict[str, Any] = {}
        for remedy in remedies:
            old, new = changes.get(remedy.option, getattr(self, remedy.option)), remedy.value
            if remedy.option == "types":
                new = {name: old[name] for name in old if name != new} | {new: remedy.codes[0]}
            elif isinstance(old, dict):
                new = old | {new: list(dict.fromkeys([*old.get(new, ()), *remedy.codes]))}
            elif remedy.option == "where":
                new = all_of([old, new])
            elif isinstance(old, list):
                new = list(dict.fromkeys([*old, new]))
            changes[remedy.option] = new
        return replace(self, **changes)

    def command_words(self) -> list[str]:
        """The options as the command takes them, quoted for any shell."""
        return [
            word for name, form in _FORMS.items() for word in form.words(name, getattr(self, name))
        ]


_FORMS = {
    name: form_of(option)
    for name, option in declared(Columns, Reading, DependenceOptions).items()
    if name in declared(Request)
}
