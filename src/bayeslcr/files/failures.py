"""What a user is told when the system refuses a write."""

import errno
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayeslcr.errors import InputError

_REMEDIES = {
    errno.ENOSPC: "Free some space, or choose another place.",
    errno.EFBIG: "Raise the limit on file sizes (ulimit -f), or choose another disk.",
    errno.EACCES: "If it is open in another program, close it. Otherwise choose another place.",
}


def system_error(error: BaseException | None) -> OSError | None:
    """The system's error behind this one, as libraries wrap it in errors of their own."""
    while error is not None and not isinstance(error, OSError):
        error = error.__cause__ or error.__context__
    return error


def cannot_write(path: Path, error: OSError) -> str:
    remedy = _REMEDIES.get(error.errno or 0, "Choose another place.")
    return f"Cannot write {path}: {error.strerror or error}. {remedy}"


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn a failure to write ``path`` into a message with the cause and the remedy."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if (cause := system_error(error)) is None:
            raise
        # Let go of the writer now. A zip file that outlives its buffer prints a traceback at exit.
        traceback.clear_frames(cause.__traceback__)
        raise InputError(cannot_write(path, cause)) from cause
