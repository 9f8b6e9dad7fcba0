r"""Write a command's words so that bash, PowerShell and cmd all pass them on unchanged.

Double quotes are the only quotes that the three share. Inside them, bash still acts on ``$``,
a backtick, a backslash and ``!`` (except in ``!=``), PowerShell on ``$``, a backtick and curly
quotes, and cmd on ``%``. No escape is common to all three, so those characters are written in an
escape of the program's own, as in ``\x24``, which means nothing to any shell.
"""

import os
import re
import shlex

from bayeslcr.data.text import printable

_BARE = re.compile(r"[\w=./:+-]+", re.ASCII)
_ACTIVE = re.compile(r'["$`%\\\u201c-\u201e]|!(?![= ])')
_ESCAPE = re.compile(r"\\x([0-9a-f]{2})|\\u([0-9a-f]{4})")


def escaped(text: str, also: str = "") -> str:
    """Text with escapes for control characters, and for each of those in `also`."""
    return printable(
        "".join(_escape(character) if character in also else character for character in text)
    )


def unescaped(text: str) -> str:
    """Text with the characters in place of their escapes."""
    return _ESCAPE.sub(lambda found: chr(int(found[1] or found[2], 16)), text)


def _escape(character: str) -> str:
    code = ord(character)
    return f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}"


def word(text: str) -> str:
    """An option's value, for an option that reads escapes."""
    if _BARE.fullmatch(text):
        return text
    safe = _ACTIVE.sub(
        lambda found: found[0] if _ESCAPE.match(text, found.start()) else _escape(found[0]), text
    )
    return f'"{printable(safe)}"'


def option(name: str, value: str) -> str:
    """An option with its value. A value that starts with a hyphen must be joined to it."""
    flag = "--" + name.replace("_", "-")
    if not value.startswith("-"):
        return f"{flag} {word(value)}"
    return f"{flag}={value}" if re.fullmatch(r"-\d+", value) else word(f"{flag}={value}")


def path_word(path: str) -> str:
    """A file's path, in which no escape is read. An odd one is quoted for this computer's shell."""
    path = f"./{path}" if path.startswith("-") else path
    if _BARE.fullmatch(path):
        return path
    return shlex.quote(path) if _ACTIVE.search(path) and os.name != "nt" else f'"{path}"'
