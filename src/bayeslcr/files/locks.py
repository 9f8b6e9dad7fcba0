"""Locks that the system lets go of when their process ends, however it ends."""

import errno
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_UNSUPPORTED = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)  # as on some network drives


class BusyError(Exception):
    """A process that is still running holds the lock."""


def lock_path(folder: Path, token: str) -> Path:
    return folder / f".bayeslcr-{token}.lock"


def lock_of(path: Path) -> Path:
    """The lock on the right to write ``path``. Many disks ignore the case of names."""
    token = hashlib.sha256(ascii(path.name.casefold()).encode()).hexdigest()[:8]
    return lock_path(path.parent, token)


@contextmanager
def locked(path: Path, patience: float = 1.0) -> Iterator[bool]:
    """Hold the lock, and then delete its file. It gives False where the disk has no locks.

    Raises BusyError if the lock is not free within ``patience`` seconds.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(path, timeout=patience)
    try:
        lock.acquire()
    except Timeout as error:
        raise BusyError from error
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
    try:
        yield lock.is_locked
    finally:
        # Once released, the file may be the next holder's. On Windows, releasing deletes it.
        with suppress(OSError):
            path.unlink()
        lock.release()
