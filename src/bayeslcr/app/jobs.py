"""Run a command in a process of its own, so that it can be followed and cancelled."""

import importlib
import io
import multiprocessing
import os
import shlex
import signal
import tempfile
import threading
import traceback
from contextlib import redirect_stderr, redirect_stdout, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from bayeslcr import cli

_PROCESSES = multiprocessing.get_context("spawn")
_NOT_CONVERGED = 3  # the command's status when it wrote results that must not be reported
_PRELOADED = (
    "bayeslcr.api.workflow",
    "bayeslcr.report.manuscript.word",
    "bayeslcr.storage.results",
)
_DIED = "The run ended unexpectedly. The computer may have run out of memory."


def _work(connection: Connection, scratch: str) -> None:
    """Load the libraries, wait for one command, and send its progress and then its end."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which stops this.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    tempfile.tempdir = scratch
    for module in _PRELOADED:
        importlib.import_module(module)
    from bayeslcr.api.progress import OBSERVER

    words, folder = connection.recv()
    os.chdir(folder)
    OBSERVER.set(lambda stage, done, planned: connection.send((stage, planned and done / planned)))
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        try:
            status = cli.main(words)
        except Exception:
            status = 1
            errors.write(f"This is a fault in bayeslcr.\n{traceback.format_exc()}")
    connection.send((errors.getvalue().removeprefix("Error: ").strip(), None, status))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)


class Worker:
    """A process that is ready to run one command."""

    def __init__(self, scratch: Path) -> None:
        self.connection, theirs = _PROCESSES.Pipe()
        self._process = _PROCESSES.Process(target=_work, args=(theirs, str(scratch)))
        self._process.start()
        theirs.close()

    def kill(self) -> None:
        self._process.kill()
        self._process.join()


class Job:
    """One command, as it would be typed in the ``folder``, and how far it has got.

    Attributes
    ----------
    stage, fraction
        What it is doing, and the share of that which is done, or 0 if that is not known.
    message
        Why it failed, or else its warnings.
    """

    def __init__(self, command: str, folder: Path) -> None:
        self.command, self._folder = command, folder
        self.stage, self.fraction, self.message = "Waiting for the run before it", 0.0, ""
        self.succeeded = self.cancelled = False
        self.ended = threading.Event()
        self._worker: Worker | None = None

    def run(self, worker: Worker) -> None:
        """Do the work, and return when it has ended."""
        self._worker, self.stage = worker, "Reading the file"
        try:
            if not self.cancelled:
                worker.connection.send((shlex.split(self.command)[1:], self._folder))
                while len(news := worker.connection.recv()) == 2:
                    self.stage, self.fraction = news
                self.message, _, status = news
                self.succeeded = status in (0, _NOT_CONVERGED)
        except (EOFError, OSError):
            self.message = "" if self.cancelled else _DIED
        finally:
            worker.kill()
            self.ended.set()

    def cancel(self) -> None:
        if not self.ended.is_set():
            self.cancelled = True
            with suppress(ValueError):
                self._worker.kill() if self._worker else self.ended.set()
