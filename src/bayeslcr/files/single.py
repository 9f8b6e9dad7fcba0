"""Replacing one file, whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bayeslcr.errors import InputError
from bayeslcr.files.authorship import is_ours
from bayeslcr.files.failures import explained
from bayeslcr.files.kinds import Kind
from bayeslcr.files.locks import BusyError, lock_of, locked
from bayeslcr.files.manifest import MANIFEST, digest, listed, write_entries
from bayeslcr.files.scratch import scratch_in, sweep

# The names that Python methods write, and that a user's own data or manuscript can have.
_LIKE_DATA = ("", ".xlsx", ".docx", ".tex")


def check_writable(path: Path, kind: Kind | None = None) -> None:
    """Refuse now a file that could not be written later. Missing folders may be made later."""
    with explained(path):
        if path.exists() and not path.is_file():
            what = "a folder" if path.is_dir() else "not an ordinary file"
            raise InputError(f"Cannot write {path}: it is {what}. Give a file's name.")
        if kind:
            kind.check(path)
        nearest = next((own for own in path.absolute().parents if own.exists()), path.parent)
        sweep(nearest)
        with scratch_in(nearest):
            pass
        if path.exists():
            path.rename(path)  # Windows refuses this while another program has the file open.
            _protect_data(path)


def _protect_data(path: Path) -> None:
    could_be_data = path.suffix.lower() in _LIKE_DATA and path.stat().st_size > 0
    if could_be_data and not is_ours(path.parent, path.name, listed(path.parent)):
        raise not_ours(path)


def not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} was not written by bayeslcr, or has been changed since, so it is never replaced. "
        "Move or delete it, or choose another place."
    )


@contextmanager
def replacing(path: Path, kind: Kind | None = None) -> Iterator[Path]:
    """A temporary path, which takes the place of ``path`` only once it is written in full."""
    check_writable(path, kind)
    with explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_in(path.parent) as scratch:
            temporary = scratch / f"file{path.suffix}"
            yield temporary
            flush(temporary)
            temporary.replace(path)
            _record(path, scratch)


def flush(path: Path) -> None:
    """Wait until the file is on the disk. Some disks say only then that they are full."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _record(path: Path, scratch: Path) -> None:
    """Keep a results folder's manifest true. Failing that, the file counts as the user's own."""
    folder = path.parent
    with suppress(BusyError, OSError):
        if path.name not in listed(folder):
            return
        with locked(lock_of(folder / MANIFEST), patience=0):
            write_entries(scratch / MANIFEST, listed(folder) | {path.name: digest(path)})
            (scratch / MANIFEST).replace(folder / MANIFEST)
