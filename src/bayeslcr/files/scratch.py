"""Folders for unfinished files, beside their destination.

They can hold respondents' data, so they are not hidden, and any later write to the same place
clears those of a killed process. They are made with plain ``mkdir``: on Windows, ``tempfile``
retries for hours where writing is denied, and its files keep their owner-only permissions.
"""

import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bayeslcr.files.locks import BusyError, lock_path, locked
from bayeslcr.files.swap import undo

_PREFIX = "bayeslcr-unfinished-"
_LEFTOVER = re.compile(rf"{_PREFIX}([0-9a-f]{{8}})|\.bayeslcr-([0-9a-f]{{8}})\.lock")


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A new, empty folder. Its lock tells other processes that it is in use."""
    token = secrets.token_hex(4)
    scratch = folder / f"{_PREFIX}{token}"
    with locked(lock_path(folder, token), patience=30):
        try:
            scratch.mkdir()
            yield scratch
        finally:
            with suppress(OSError):  # Then a later write clears it.
                _clear(scratch)


def sweep(folder: Path) -> None:
    """Clear away what killed processes left in this folder."""
    matches = (_LEFTOVER.fullmatch(path.name) for path in folder.glob("*bayeslcr-*"))
    for token in {match[1] or match[2] for match in matches if match}:
        with suppress(BusyError, OSError), locked(lock_path(folder, token), patience=0) as held:
            if held:
                _clear(folder / f"{_PREFIX}{token}")


def _clear(scratch: Path) -> None:
    if scratch.is_dir() and not scratch.is_symlink():
        undo(scratch)
        shutil.rmtree(scratch)
