"""All that the page holds while it is open: the user's files, their runs, and the processes."""

import re
import shutil
import threading
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self

from bayeslcr.app.jobs import Job, Worker
from bayeslcr.app.runs import Run
from bayeslcr.app.setup import Setup

if TYPE_CHECKING:
    from bayeslcr.app.preview import Preview, Reader

_LONGEST_NAME = 60  # characters, so that any script's fit in a file system's 255 bytes


@dataclass
class DataFile:
    """The page's copy of a file, with the user's entries about it and its runs."""

    number: int
    path: Path
    entries: Setup = field(default_factory=Setup)
    credit: str = ""
    runs: list[Run] = field(default_factory=list)
    _forms: list[tuple[Setup, dict[str, str]]] = field(default_factory=list)

    @cached_property
    def _reader(self) -> "Reader":
        from bayeslcr.app.preview import Reader  # It loads pandas, which the first page needs not.

        return Reader(self.path)

    def preview(self) -> "Preview":
        return self._reader.preview(self.entries)

    def new_form(self, shown: Setup) -> int:
        """Return the number of a form that shows these entries."""
        self._forms.append((shown, {}))
        return len(self._forms) - 1

    def enter(self, number: int, form: Mapping[str, str]) -> None:
        """Keep what has changed in a form since it was shown, or last sent.

        So a field that the user has not touched undoes nothing that was entered elsewhere.
        """
        shown, sent = self._forms[number]
        texts = {name: text.replace("\r\n", "\n") for name, text in form.items()}
        changes = {
            name: text
            for name, text in texts.items()
            if shown.text_of(name) is None or text != sent.get(name, shown.text_of(name))
        }
        sent |= texts
        self.entries = self.entries.updated(changes, self._reader.suggested)


class Workspace:
    """The files and the runs, which are kept in one private ``folder``."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: list[DataFile] = []
        self.stopping = threading.Event()
        self._jobs: list[Job] = []
        self._spare: Worker | None = None
        self._lock = threading.RLock()
        self._sampling = threading.Lock()  # A fit uses every core, so fits take turns.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self.stopping.set()
            for job in self._jobs:
                job.cancel()
            if self._spare:
                self._spare.kill()

    def add_file(self, name: str, content: IO[bytes]) -> DataFile:
        """Keep a copy under the file's own name, as far as that is safe in a path and a command."""
        name = re.sub(r"[^\w .()+,-]", "_", re.split(r"[/\\]", name)[-1])[-_LONGEST_NAME:]
        with self._lock:
            number = len(self.files) + 1
            path = self.folder / f"file-{number}" / (name.strip(". -") or "data.csv")
            path.parent.mkdir(exist_ok=True)
            with path.open("wb") as copy:
                shutil.copyfileobj(content, copy)
            self.files.append(DataFile(number, path))
            return self.files[-1]

    def add_run(self, file: DataFile, preview: "Preview") -> Run:
        with self._lock:
            number, path = len(file.runs) + 1, file.path
            run = Run(number, path.parent, path.name, preview.setup, preview.words)
            file.runs.append(run)
        self.start(run.fitting, is_fit=True)
        return run

    def prepare_worker(self) -> None:
        """Have a process load the libraries while the user is still choosing."""
        with self._lock:
            if not (self._spare or self.stopping.is_set()):
                self._spare = Worker(self.folder)

    def start(self, job: Job, is_fit: bool = False) -> None:
        def work() -> None:
            with self._sampling if is_fit else nullcontext():
                with self._lock:
                    self.prepare_worker()
                    worker, self._spare = self._spare, None
                if worker:
                    job.run(worker)
            self.prepare_worker()

        with self._lock:
            self._jobs.append(job)
        threading.Thread(target=work, daemon=True).start()
