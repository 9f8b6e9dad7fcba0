"""Exchanging a folder's files for new ones, all or none.

It works in a scratch folder inside that folder. The new files wait in ``new``, and the earlier
ones all move to ``old`` before any new one moves in, so the two never mix. While the journal
exists the exchange is unfinished, and any process can undo it.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bayeslcr.files.failures import explained
from bayeslcr.files.manifest import (
    MANIFEST,
    digest,
    files_under,
    read_entries,
    write_entries,
)

NEW = "new"
_OLD = "old"
_JOURNAL = "journal.json"


def prepare(scratch: Path) -> list[str]:
    """Give the new files their manifest, and return their names."""
    new = scratch / NEW
    entries = {name: digest(new / name) for name in files_under(new)}
    write_entries(new / MANIFEST, entries)
    write_entries(scratch / _JOURNAL, entries | {MANIFEST: digest(new / MANIFEST)})
    return list(entries)


def swap(scratch: Path, earlier: Iterable[str]) -> None:
    """Put the prepared files in the place of the ``earlier`` ones. If that fails, call undo."""
    folder, earlier = scratch.parent, list(earlier)
    for name in earlier:
        with explained(folder / name):
            _move(folder / name, scratch / _OLD / name)
    for name in files_under(scratch / NEW):
        with explained(folder / name):
            _move(scratch / NEW / name, folder / name)
    (scratch / _JOURNAL).unlink()
    _remove_emptied(folder, earlier)


def undo(scratch: Path) -> None:
    """Reverse an unfinished exchange, if there is one. It overwrites no file made since."""
    folder, journal = scratch.parent, scratch / _JOURNAL
    if not journal.exists():
        return
    incoming = read_entries(journal, folder)
    for name, recorded in incoming.items():
        placed, waiting = folder / name, scratch / NEW / name
        if not waiting.exists() and placed.is_file() and digest(placed) == recorded:
            _move(placed, waiting)
    for name in files_under(scratch / _OLD):
        _move(scratch / _OLD / name, folder / name)
    journal.unlink()
    _remove_emptied(folder, incoming)


def _move(source: Path, target: Path) -> None:
    if target.exists():
        raise FileExistsError(f"{target} is in the way")
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _remove_emptied(folder: Path, names: Iterable[str]) -> None:
    for inner in {(folder / name).parent for name in names} - {folder}:
        with suppress(OSError):
            inner.rmdir()
