"""The options that choose and read a table's rows and columns, and changes to them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from bayeslcr.data.options import shell
from bayeslcr.data.options.codes import ALL_ITEMS, option_value
from bayeslcr.data.options.names import entries
from bayeslcr.data.options.types import type_values, types_by_item
from bayeslcr.data.text import tidy
from bayeslcr.errors import InputError

_OR = re.compile(r"\||\bor\b", re.IGNORECASE)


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
    """

    option: str
    value: Any
    codes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asked to have read. :func:`bayeslcr.fit` describes each option."""

    items: list[str] = field(default_factory=list)
    predictors: list[str] = field(default_factory=list)
    outcomes: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)
    id: str | None = None
    counts: str | None = None
    missing: dict[str, list[str]] = field(default_factory=dict)
    answers: dict[str, list[str]] = field(default_factory=dict)
    real: dict[str, list[str]] = field(default_factory=dict)
    ticks: list[str] = field(default_factory=list)
    split: list[str] = field(default_factory=list)
    where: str | None = None
    header: bool | None = None
    decimal: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None

    @classmethod
    def of(cls, **options: Any) -> "Request":
        """From options in any of the forms that users may give them."""
        for name in ("items", "predictors", "outcomes", "categorical", "ticks", "split"):
            options[name] = entries(options.get(name))
        for name in ("missing", "answers", "real"):
            given = options.get(name)
            lists = given if isinstance(given, Mapping) else {ALL_ITEMS: given}
            options[name] = {
                str(key): entries(own) for key, own in lists.items() if own is not None
            }
        for name in ("id", "counts"):
            options[name] = None if options.get(name) is None else tidy(options[name])
        options["types"] = types_by_item(options.get("types"))
        return cls(**options)

    def __post_init__(self) -> None:
        if not isinstance(self.header, bool | None):
            raise InputError(
                "header is True or False. Rows above the names are passed over by themselves."
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal is '.' or ',', not {self.decimal!r}.")
        if not isinstance(self.where, str | None):
            raise InputError('Give where as text, such as where="visit == 1".')

    def amended(self, remedy: Remedy) -> "Request":
        """The options with a remedy added."""
        old = getattr(self, remedy.option)
        new = remedy.value
        if remedy.option == "types":
            others = {columns: name for columns, name in old.items() if columns != remedy.value}
            new = others | {remedy.value: remedy.codes[0]}
        elif isinstance(old, dict):
            new = old | {remedy.value: list(dict.fromkeys([*old.get(new, ()), *remedy.codes]))}
        elif remedy.option == "where":
            new = all_of([old, remedy.value])
        elif isinstance(old, list):
            new = list(dict.fromkeys([*old, remedy.value]))
        return replace(self, **{remedy.option: new})

    def command_words(self) -> list[str]:
        """The options as the command takes them, quoted for any shell."""
        words = []
        for name in (own.name for own in fields(self)):
            value = getattr(self, name)
            if name == "header" and value is not None:
                words.append("--header" if value else "--no-header")
            elif name == "types":
                words += [shell.option(name, text) for text in type_values(value)]
            elif isinstance(value, dict):
                words += [shell.option(name, option_value(*pair)) for pair in value.items()]
            elif isinstance(value, list):
                words += [shell.option(name, own) for own in joined(value)]
            elif value is not None:
                words.append(shell.option(name, str(value)))
        return words


def joined(names: list[str]) -> list[str]:
    """Option values: one comma-separated list, or a value for each name if any has symbols."""
    plain = names and all(re.fullmatch(r"[\w.?]+", name) for name in names)
    return [",".join(names)] if plain else names


def all_of(conditions: list[str | None]) -> str:
    """One condition that holds where all of these do."""
    given = list(dict.fromkeys(condition for condition in conditions if condition))
    if len(given) == 1:
        return given[0]
    return " and ".join(f"({own})" if _OR.search(own) else own for own in given)
