"""The progress bar, and the note that is shown while the sampler compiles."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from html import escape
from typing import Any

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from bayeslcr.kernels.numerics.jit import is_kept
from bayeslcr.kernels.sweep import advance
from bayeslcr.sampling.loop import Progress

_COMPILING = (
    "Compiling the parts of the sampler that this computer has not run before. That can take a "
    "minute, and they are kept for later runs."
)
_COMPILING_AGAIN = (
    "Compiling the sampler, which can take a minute. There is nowhere to keep it, so the next "
    "process will compile it too. To avoid that, set NUMBA_CACHE_DIR to a writable folder."
)

# Another interface, such as the page, may set this to be told of the progress in place of the bar.
OBSERVER: ContextVar[Progress | None] = ContextVar("observer", default=None)


class _CompileNote(event.Listener):
    """Each part compiles when a fit first needs it, so the note covers all of a process's fits."""

    shown = False

    def __init__(self, show: Callable[[str], object]) -> None:
        self._show = show

    def on_start(self, event: Any) -> None:
        is_ours = event.data["dispatcher"].py_func.__module__.startswith("bayeslcr.")
        if is_ours and not _CompileNote.shown:
            _CompileNote.shown = True
            self._show(_COMPILING if is_kept(advance) else _COMPILING_AGAIN)

    def on_end(self, event: Any) -> None:
        pass


@contextmanager
def showing_progress(shown: bool) -> Iterator[Progress]:
    """Give a function that moves the bar, in a notebook or on standard error."""
    if not shown:
        yield lambda stage, done, planned: None
        return
    if observer := OBSERVER.get():
        note = _CompileNote(lambda text: observer(text, 0, 0))
        with event.install_listener("numba:compile", note):
            yield observer
        observer("Checking the fit, and writing the results", 0, 0)
        return
    console = Console(stderr=True)
    note = _CompileNote(partial(console.print, markup=False, highlight=False))
    bar = _notebook_bar() if console.is_jupyter else _terminal_bar(console)
    with bar as move, event.install_listener("numba:compile", note):
        yield move


@contextmanager
def _terminal_bar(console: Console) -> Iterator[Progress]:
    """Draw the bar, unless the output is going to a file or a pipe."""
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    hidden = not console.is_terminal
    with Bar(
        *columns, console=console, transient=True, disable=hidden, refresh_per_second=4
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def move(stage: str, done: int, planned: int) -> None:
            bar.update(task, description=stage)
            if planned:
                bar.update(task, completed=done, total=planned)

        yield move


@contextmanager
def _notebook_bar() -> Iterator[Progress]:
    """Update one output of the cell in place. Rich's own bar would need ipywidgets."""
    from IPython.display import display

    percent: int | None = None
    latest = _bar_output("Starting", percent)
    handle = display(latest, raw=True, display_id=True)

    def move(stage: str, done: int, planned: int) -> None:
        nonlocal percent, latest
        if planned:
            percent = min(100 * done // planned, 100)
        if (output := _bar_output(stage, percent)) != latest:
            handle.update(latest := output, raw=True)

    try:
        yield move
    finally:
        handle.update({"text/plain": ""}, raw=True)


def _bar_output(stage: str, percent: int | None) -> dict[str, str]:
    """Give the bar by media type. A browser animates one that has no value."""
    text = stage if percent is None else f"{stage} {percent}%"
    value = "" if percent is None else f' value="{percent}"'
    html = f'<progress max="100"{value}></progress> {escape(text)}'
    return {"text/plain": text, "text/html": html}
