"""Printing."""

import sys
import textwrap
from contextlib import suppress
from typing import TextIO

WIDTH = 100


def say(text: object, stream: TextIO | None = None) -> None:
    """Print text with no control characters, and none that the terminal's encoding lacks."""
    from bayeslcr.data.text import printable

    stream = stream or sys.stdout
    lines = "\n".join(map(printable, str(text).split("\n")))
    encoding = stream.encoding or "utf-8"
    with suppress(BrokenPipeError):  # A reader such as ``head`` has seen enough.
        print(lines.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, WIDTH, break_long_words=False, break_on_hyphens=False)
