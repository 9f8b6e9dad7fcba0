"""How an option is declared: once, as a dataclass field with its type, default, help and form.

Python's signatures and docstrings, the commands' options and the command that repeats a run are
all made from those fields. ``bayeslcr --help`` imports this, so it must import nothing heavy.
"""

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any

from bayeslcr.data.options import shell
from bayeslcr.data.options.codes import ALL_ITEMS, by_column, option_value
from bayeslcr.data.options.names import entries, split_commas
from bayeslcr.data.options.types import type_values, types_by_item
from bayeslcr.data.text import key, quoted, tidy
from bayeslcr.errors import InputError

_OR = re.compile(r"\||\bor\b", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Form:
    """How options of one kind are spelt, in Python and in a command.

    Attributes
    ----------
    read
        From any value that Python takes, None included, to the one that is used inside.
    command_type, parse
        What a command takes, if not the same type, and from that to a value that Python takes.
    write, can_write
        From a value that was `read` to the command's values, and whether those say all of it.
    python_hint, command_hint
        What the help adds to say how it is given.
    """

    read: Callable[[Any], Any] = lambda value: value
    command_type: Any = None
    parse: Callable[[Any], Any] = lambda value: value
    write: Callable[[Any], list[str]] = lambda value: [str(value)]
    can_write: Callable[[Any], bool] = lambda value: True
    python_hint: str = ""
    command_hint: str = ""

    def words(self, name: str, value: Any) -> list[str]:
        """The option with a value that was `read`, quoted for any shell."""
        if isinstance(value, bool):
            return [("--" if value else "--no-") + name.replace("_", "-")]
        return [] if value is None else [shell.option(name, text) for text in self.write(value)]


def joined(names: list[str]) -> list[str]:
    """Option values: one comma-separated list, or a value for each name if any has symbols."""
    plain = names and all(re.fullmatch(r"[\w.?]+", name) for name in names)
    return [",".join(names)] if plain else names


def all_of(conditions: list[str | None]) -> str:
    """One condition that holds where all of these do."""
    given = list(dict.fromkeys(condition for condition in conditions if condition))
    if len(given) == 1:
        return given[0]
    return " and ".join(f"({part})" if _OR.search(part) else part for part in given)


def by_name(values: Iterable[str], option: str, form: str) -> dict[str, str]:
    """Parse a repeated option whose values are ``NAME=TEXT``."""
    parsed: dict[str, str] = {}
    for value in values:
        name, _, text = (shell.unescaped(part.strip()) for part in value.partition("="))
        if not name or not text or name in parsed:
            raise InputError(f"Give --{option} as {form}, with each name once, not {value!r}.")
        parsed[name] = text
    return parsed


def _lists_by_name(given: Any) -> dict[str, list[str]]:
    lists = given if isinstance(given, Mapping) else {ALL_ITEMS: given}
    return {str(name): entries(values) for name, values in lists.items() if values is not None}


def _code_values(codes: Mapping[str, list[str]]) -> list[str]:
    return [option_value(column, listing) for column, listing in codes.items() if listing]


def _can_write_codes(codes: Mapping[str, list[str]]) -> bool:
    wanted = {column: listing for column, listing in codes.items() if listing}
    try:
        return by_column(_code_values(codes)) == wanted
    except InputError:
        return False


def _can_write_subscales(subscales: Mapping[str, list[str]]) -> bool:
    return not any(
        "=" in title or (len(items) > 1 and re.search(r"[][(),`]", "".join(items)))
        for title, items in subscales.items()
    )


def _texts_by_name(given: Any) -> dict[str, str]:
    if not isinstance(given, Mapping | None):
        raise InputError("labels is a dict by column, as in labels={'q1': 'Trouble sleeping'}.")
    texts = {tidy(name): tidy(text) for name, text in (given or {}).items()}
    if blank := [name for name, text in texts.items() if not text]:
        raise InputError(f"The label of {quoted(blank[0])} is blank. Give it some text.")
    return texts


def _switch(given: object) -> bool | None:
    """True, or None so that no command names it."""
    if given not in (True, False, None):
        raise InputError(f"outliers is True or False, not {given!r}.")
    return True if given else None


def _time_and_event(given: Any) -> list[str]:
    """The two columns' names, and then any values that are named as the event."""
    parts = entries(given)
    parts = split_commas(parts[0]) if len(parts) == 1 else parts
    if parts and (len(parts) < 2 or isinstance(given, set) or key(parts[0]) == key(parts[1])):
        raise InputError(
            "survival names a column of times and then one of events, as in "
            "survival=('years', 'died') (--survival years,died)."
        )
    return parts


PLAIN = Form()
SWITCH = Form(read=_switch)
TEXT = Form(command_type=str | None, parse=shell.unescaped)
COLUMN = Form(read=lambda name: None if name is None else tidy(name), parse=shell.unescaped)
COLUMNS = Form(read=entries, command_type=list[str] | None, write=joined)
SURVIVAL = Form(
    read=_time_and_event,
    command_type=list[str] | None,
    write=joined,
    python_hint="Give (time, event), or (time, event, value) to say which value is the event.",
    command_hint="Give TIME,EVENT, or TIME,EVENT,VALUE to say which value is the event.",
)
WORD_OR_NUMBER = Form(
    command_type=str, parse=lambda text: int(key(text)) if key(text).isdecimal() else text
)
CONDITION = Form(
    command_type=list[str] | None, parse=all_of, command_hint="If repeated, all must hold."
)
CODES = Form(
    read=_lists_by_name,
    command_type=list[str] | None,
    parse=by_column,
    write=_code_values,
    can_write=_can_write_codes,
    python_hint="A list for all items, or a dict by column.",
    command_hint="Give A,B for all items, or COLUMN=A,B for one.",
)
TYPES = Form(
    read=types_by_item,
    command_type=list[str] | None,
    write=type_values,
    python_hint="One type for all items, or a dict by name or pattern.",
    command_hint="Give TYPE for all items, or COLUMNS=TYPE for some.",
)
SUBSCALES = Form(
    read=_lists_by_name,
    command_type=list[str] | None,
    parse=lambda values: by_name(values, "subscales", "NAME=ITEMS"),
    write=lambda given: [f"{title}={','.join(items)}" for title, items in given.items()],
    can_write=_can_write_subscales,
    python_hint="A dict of items by name.",
    command_hint="Give NAME=ITEMS for each.",
)
LABELS = Form(
    read=_texts_by_name,
    command_type=list[str] | None,
    parse=lambda values: by_name(values, "labels", "COLUMN=TEXT"),
    write=lambda given: [
        f"{shell.escaped(name, '=')}={shell.escaped(text, '')}" for name, text in given.items()
    ],
    python_hint="A dict of texts by column.",
    command_hint="Give COLUMN=TEXT for each.",
)


def option(default: Any, help: str, form: Form = PLAIN) -> Any:
    """Declare an option. The `help` serves for both Python and the command."""
    return field(default=default, metadata=described(help, form))


def described(help: str, form: Form) -> dict[str, Any]:
    """The metadata of an option's field."""
    return {"help": help, "form": form}


def declared(*groups: Any) -> dict[str, Field[Any]]:
    """The options of these dataclasses, by name."""
    return {option.name: option for group in groups for option in fields(group)}


def form_of(option: Field[Any]) -> Form:
    return option.metadata["form"]


def check_names(given: Iterable[str], known: Collection[str]) -> None:
    """Refuse a name that is no option."""
    for name in given:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1)
            advice = f"Did you mean {nearest[0]}=?" if nearest else "Leave it out."
            raise InputError(f"{quoted(name)} is not an option of this function. {advice}")
