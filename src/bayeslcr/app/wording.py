"""The messages and the findings of the command, as the page shows and uses them.

They name an option in both of its spellings, as in ``trait=True (--trait)``. The page names its
field in their place, and offers any such advice that is complete as a further run.
"""

import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from bayeslcr.app.fields import FIELDS, Field

_OPTIONS = r"""--[a-z-]+(?: (?:"[^"]*"|[^\s()"]+))*"""
_SPELLED = re.compile(rf"\b(?:{'|'.join(FIELDS)})=(?:(?! \(--).)*? \(({_OPTIONS})\)")
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")


def _values(options: str) -> dict[str, list[str]]:
    """Parse options as they are typed into their values by name, without any that is no field."""
    values: dict[str, list[str]] = {}
    for word in shlex.split(options.replace("'", r"\x27")):
        if word.startswith("--"):
            current = values.setdefault(word[2:].replace("-", "_"), [])
        else:
            current.append(word.replace(r"\x27", "'"))
    return {name: texts for name, texts in values.items() if name in FIELDS}


def _named(values: dict[str, list[str]]) -> str:
    parts = (f"“{FIELDS[name].label}” {' '.join(texts)}".strip() for name, texts in values.items())
    return " and ".join(parts)


def plain(message: str) -> str:
    """Name the page's fields in place of the options."""
    return _SPELLED.sub(lambda found: _named(_values(found[1])) or found[0], message)


def help_of(field: Field) -> str:
    """Return an option's help, with the fields' labels for any options that it names."""
    return re.sub(r"--([a-z-]+)", lambda found: _named(_values(found[0])) or found[0], field.help)


def without_advice(message: str) -> str:
    """Drop the sentences that name an option, unless that leaves none."""
    kept = [sentence for sentence in _SENTENCE_END.split(message) if "(--" not in sentence]
    return " ".join(kept) or plain(message)


class Advice(NamedTuple):
    """A run that a finding suggests, as the values of the options that would change."""

    reason: str
    values: dict[str, list[str]]

    @property
    def label(self) -> str:
        parts = (f"{name.replace('_', ' ')} {' '.join(it)}" for name, it in self.values.items())
        return " and ".join(map(str.strip, parts))


def advice_in(findings: Iterable[str]) -> list[Advice]:
    """List the advice in which every option has its value or is a switch, each piece once."""
    found: dict[str, Advice] = {}
    for finding in findings:
        for match in _SPELLED.finditer(finding):
            values = _values(match[1])
            if values and all(
                texts or "true" in FIELDS[it].choices for it, texts in values.items()
            ):
                found.setdefault(match[1], Advice(without_advice(finding), values))
    return list(found.values())
