"""Printing."""

import sys
from contextlib import suppress
from typing import TextIO


def say(text: object, stream: TextIO | None = None) -> None:
    """Print text with no control characters, and none that the terminal's encoding lacks."""
    from bayeslcr.data.text import printable

    stream = stream or sys.stdout
    lines, encoding = "\n".join(map(printable, str(text).split("\n"))), stream.encoding or "utf-8"
    with suppress(BrokenPipeError):  # A reader such as ``head`` has seen enough.
        print(lines.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
