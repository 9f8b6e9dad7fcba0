"""A command's sole right to its outputs, from its first check to its end."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import takewhile
from pathlib import Path

from bayeslcr.errors import InputError
from bayeslcr.files.failures import explained
from bayeslcr.files.locks import BusyError, lock_of, locked

_CLAIMS: ContextVar[ExitStack] = ContextVar("claims")


@contextmanager
def holding_claims() -> Iterator[None]:
    """Run one command. What it reserves is released when it ends."""
    with ExitStack() as claims:
        claims.callback(_CLAIMS.reset, _CLAIMS.set(claims))
        yield


def reserve(path: Path, shown: Path) -> None:
    """Keep other commands from writing ``path``, which the user knows as ``shown``."""
    with ExitStack() as outside_a_command, explained(shown):
        claims = _CLAIMS.get(outside_a_command)
        missing = list(takewhile(lambda folder: not folder.exists(), path.absolute().parents))
        claims.callback(_remove_if_empty, missing)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            claims.enter_context(locked(lock_of(path)))
        except BusyError:
            raise InputError(
                f"Another run is writing to {shown}. Choose another --out, or wait for it to end."
            ) from None


def _remove_if_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
