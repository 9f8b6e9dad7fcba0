"""The progress bar, and the note during the first compile."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from bayeslcr.sampling.loop import Progress

_COMPILING = "Compiling the sampler for this computer. This takes about 20 seconds, once."


class _CompileNote(event.Listener):
    def __init__(self, console: Console) -> None:
        self._console, self._shown = console, False

    def on_start(self, event: Any) -> None:
        if not self._shown:
            self._shown = True
            self._console.print(_COMPILING, markup=False, highlight=False)

    def on_end(self, event: Any) -> None:
        pass


@contextmanager
def showing_progress(shown: bool) -> Iterator[Progress]:
    """A function that moves the bar. It draws on standard error, if that is a terminal."""
    if not shown:
        yield lambda stage, done, planned: None
        return
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    hidden = not (console.is_terminal or console.is_jupyter)
    bar = Bar(*columns, console=console, transient=True, disable=hidden, refresh_per_second=4)
    with bar, event.install_listener("numba:compile", _CompileNote(console)):
        task = bar.add_task("Starting", total=None)

        def move(stage: str, done: int, planned: int) -> None:
            bar.update(task, description=stage)
            if planned:
                bar.update(task, completed=done, total=planned)

        yield move
