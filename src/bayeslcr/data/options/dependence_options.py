"""The options for local dependence, which let answers depend on more than the class."""

# ruff: noqa: RUF009 (`option` makes a field, not a shared default)

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from bayeslcr.data.options import declaring as forms
from bayeslcr.data.options import shell
from bayeslcr.data.options.declaring import option
from bayeslcr.data.options.names import entries
from bayeslcr.data.text import key, printable
from bayeslcr.errors import InputError

Pairs = str | Sequence[str] | Sequence[Sequence[str]] | None

COMMON = "common"  # the value of ``trait`` that gives all the items one loading


def name_pairs(given: object) -> list[tuple[str, str]]:
    """Read the option ``pairs`` in any of its forms.

    Examples
    --------
    >>> name_pairs([("q1", "q2"), "q3:q4,q5:q6"]), name_pairs(["q1", "q2"])
    ([('q1', 'q2'), ('q3', 'q4'), ('q5', 'q6')], [('q1', 'q2')])
    """
    if given is None:
        return []
    parts: list[Any] = (
        list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    )
    if len(parts) == 2 and all(isinstance(part, str) and not {*part} & {*":,"} for part in parts):
        parts = [parts]
    found = []
    for part in parts:
        if not isinstance(part, str):
            found.append(entries(part))
        elif ":" in part:
            found += [entries(text.split(":")) for text in part.split(",")]
        else:
            found.append(entries(part.split(",")))
    if not all(len(names) == 2 and all(names) for names in found):
        raise InputError(
            "pairs has two items in each pair, as in pairs=[('q1', 'q2'), ('q3', 'q4')] "
            "(--pairs q1:q2,q3:q4)."
        )
    return [(first, second) for first, second in found]


def _pair_values(pairs: Sequence[tuple[str, str]]) -> list[str]:
    texts = [":".join(shell.escaped(name, ":,") for name in pair) for pair in pairs]
    return [",".join(texts)] if texts else []


def spelled_pairs(pairs: Sequence[tuple[str, str]]) -> str:
    """The option with these pairs, in Python and on the command line."""
    return printable(f"pairs={list(pairs)!r} ({shell.option('pairs', _pair_values(pairs)[0])})")


def spelled_direct(name: str) -> str:
    return printable(f"direct={name!r} ({shell.option('direct', name)})")


PAIRS = forms.Form(
    read=name_pairs,
    command_type=list[str] | None,
    write=_pair_values,
    python_hint="A list of pairs of names.",
    command_hint="Give A:B for each pair.",
)


def _trait(given: object) -> bool | str | None:
    """True, ``"common"``, or None so that no command names it."""
    if given not in (True, False, None, COMMON):
        raise InputError(
            f"trait is True or False, or {COMMON!r} (--trait {COMMON}), not {given!r}."
        )
    return COMMON if given == COMMON else True if given else None


_COMMAND_VALUES: dict[str, bool | str] = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
    COMMON: COMMON,
}

TRAIT = forms.Form(
    read=_trait,
    command_type=str,
    parse=lambda text: _COMMAND_VALUES.get(key(text), text),
    python_hint=f'True for a loading each, or "{COMMON}" for one that all items share.',
    command_hint=f'Give it alone for a loading each, or with "{COMMON}" for one that all share.',
)


def with_trait_value(words: Sequence[str]) -> list[str]:
    """Give ``--trait`` a value where it is used as a switch, since the parser needs one.

    Examples
    --------
    >>> with_trait_value(["--trait", "data.csv"]), with_trait_value(["--trait", "common"])
    (['--trait=true', 'data.csv'], ['--trait', 'common'])
    """
    switches = {"--trait": "--trait=true", "--no-trait": "--trait=false"}
    return [
        word if word == "--trait" and key(following) == COMMON else switches.get(word, word)
        for word, following in zip(words, [*words[1:], ""], strict=False)
    ]


@dataclass(frozen=True, kw_only=True)
class DependenceOptions:
    """What the answers depend on, besides the classes."""

    trait: bool | Literal["common"] = option(
        False,
        "Add a continuous trait, such as severity, within the classes. With one class it is an "
        "item response model.",
        TRAIT,
    )
    pairs: Pairs = option(None, "Pairs of items that depend on each other within classes.", PAIRS)
    direct: str | None = option(
        None,
        "A categorical predictor in whose groups items may work differently: the test of "
        "measurement invariance.",
        forms.COLUMN,
    )
    outliers: bool = option(False, "Allow for respondents who answer at random.", forms.SWITCH)
