"""Match patterns such as ``q*_{wave}`` to the columns of a wide file."""

import re
from collections.abc import Collection, Iterable

from bayeslcr.data.options.names import Names
from bayeslcr.data.text import fold, quoted
from bayeslcr.errors import InputError

_MARKS = "_. -"
_PREFIX = re.compile(r"(?<![^\W_])(w|wave|t|time|v|visit|r|round)[_. -]?$", re.IGNORECASE)


def stem(pattern: str, placeholder: str) -> str:
    """Return the name without the placeholder, or the marks and the word that go with it.

    Examples
    --------
    >>> [stem(it, "{wave}") for it in ("sad_{wave}", "w{wave}.sad", "q1_t{wave}_a")]
    ['sad', 'sad', 'q1_a']
    """
    before, found, after = pattern.partition(placeholder)
    if not found:
        return pattern
    if (bare := _PREFIX.sub("", before)).strip(_MARKS) or after.strip(_MARKS):
        before = bare
    if not after or after[0] in _MARKS:
        before = before.rstrip(_MARKS)
    return (before + after).strip(_MARKS)


def is_pattern(text: str, placeholder: str) -> bool:
    """Whether the text has the placeholder once, and something that says where it ends."""
    before, _, after = text.partition(placeholder)
    is_bounded = not (before.endswith("*") or after.startswith("*"))
    return text.count(placeholder) == 1 and is_bounded and bool((before + after).strip(_MARKS))


def matches(pattern: str, placeholder: str, names: Names) -> dict[int, tuple[str, str]]:
    """Return the template and the occasion of each column that matches, by its position.

    A *template* is a column's name with the placeholder in place of its occasion.
    """
    before, after = (
        re.escape(part).replace(r"\*", ".*").replace(r"\?", ".")
        for part in pattern.split(placeholder)
    )
    expression = re.compile(f"({before})(.+?)({after})", re.IGNORECASE)
    found = {at: expression.fullmatch(names.names[at]) for at in names.named}
    return {at: (it[1] + placeholder + it[3], it[2]) for at, it in found.items() if it}


def find_occasions(
    patterns: Iterable[str], placeholder: str, names: Names, skip: Collection[int]
) -> tuple[list[str], list[str]]:
    """Return the templates and the occasions that the items' patterns match, as they come."""
    found: dict[int, tuple[str, str]] = {}
    for pattern in patterns:
        if not is_pattern(pattern, placeholder):
            raise InputError(
                f"In a wide file, write every item with {placeholder} once, and with no * next to "
                f"it, as in 'sad_{placeholder}' or 'q*_{placeholder}'. Correct {quoted(pattern)}."
            )
        new = {at: it for at, it in matches(pattern, placeholder, names).items() if at not in skip}
        if not new:
            raise InputError(f"No column matches {quoted(pattern)}. {names.suggestion(pattern)}")
        found |= {at: it for at, it in new.items() if len(it[1]) <= len(found.get(at, it)[1])}
    # Beside sleep_1, sleep_quality_1 is another question, and not the occasion "quality_1".
    occasions = {fold(occasion) for _, occasion in found.values()}
    kept = [it for it in found.values() if not _extends(fold(it[1]), occasions)]
    templates = {fold(template): template for template, _ in reversed(kept)}
    spellings = {fold(occasion): occasion for _, occasion in reversed(kept)}
    return (
        list(dict.fromkeys(templates[fold(template)] for template, _ in kept)),
        list(dict.fromkeys(spellings[fold(occasion)] for _, occasion in kept)),
    )


def _extends(occasion: str, occasions: Collection[str]) -> bool:
    """Whether it is one of the occasions, joined to a word."""
    cuts = [at for at, character in enumerate(occasion) if character in _MARKS]
    pairs = [(occasion[:at], occasion[at + 1 :]) for at in cuts]
    pairs += [(last, first) for first, last in pairs]
    return any(it in occasions and not re.search(r"\d", rest) for it, rest in pairs)
