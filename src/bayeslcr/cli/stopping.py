"""Ending in good order when the system asks, as a cluster's scheduler does at its time limit."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class _Terminated(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


def _unwind(number: int, frame: FrameType | None) -> None:
    raise _Terminated(number)


@contextmanager
def tidying_on_termination() -> Iterator[None]:
    """On SIGTERM or SIGHUP, write the checkpoint and clear unfinished files, and only then die."""
    numbers = []
    if threading.current_thread() is threading.main_thread():
        known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
        numbers = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, _unwind)
    try:
        yield
    except _Terminated as request:
        signal.signal(request.number, signal.SIG_DFL)
        signal.raise_signal(request.number)
        raise
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
