"""A fit that the page has started: its command, its results, and the names of its classes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bayeslcr.app.jobs import Job
from bayeslcr.app.setup import Setup
from bayeslcr.app.wording import Advice, advice_in
from bayeslcr.data.options import shell
from bayeslcr.data.options.declaring import CODES


def _summary(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "summary.json").read_text("utf-8"))


@dataclass
class Run:
    """One fit of a file. The ``folder`` has the file, and a folder for each command's results.

    Attributes
    ----------
    words
        The options of ``bayeslcr fit``.
    relabellings
        Each ``bayeslcr relabel`` of the fit, in order. All start from the fit's own numbers.
    entries
        What is typed in the forms on its page.
    """

    number: int
    folder: Path
    file_name: str
    setup: Setup
    words: Sequence[str]
    entries: dict[str, str] = field(default_factory=dict)
    relabellings: list[Job] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._results = f"results-{self.number}"
        data = shell.path_word(self.file_name)
        self.fitting = self._job("fit", data, *self.words, "--out", self._results)

    def _job(self, *words: str) -> Job:
        return Job(" ".join(["bayeslcr", *words]), self.folder)

    def _named(self, count: int) -> str:
        return f"{self._results}-named" + (f"-{count}" if count > 1 else "")

    @property
    def latest(self) -> Job:
        return [self.fitting, *self.relabellings][-1]

    @property
    def state(self) -> str:
        if not self.fitting.ended.is_set():
            return "running"
        if not self.fitting.succeeded:
            return "cancelled" if self.fitting.cancelled else "failed"
        return "done" if self.summary["converged"] else "not converged"

    @property
    def _shown(self) -> int:
        """The number, from 1, of the last relabelling that succeeded, or 0."""
        return max((at for at, job in enumerate(self.relabellings, 1) if job.succeeded), default=0)

    @property
    def results(self) -> Path:
        """The folder of the results, under the latest names."""
        return self.folder / (self._named(self._shown) if self._shown else self._results)

    @property
    def summary(self) -> dict[str, Any]:
        return _summary(self.results)

    @property
    def classes(self) -> list[dict[str, Any]]:
        """Each ``class`` with its ``mean`` share, in the fit's own order."""
        return _summary(self.folder / self._results)["shares"]

    @property
    def commands(self) -> list[str]:
        """The commands that give these results."""
        return [job.command for job in [self.fitting, *self.relabellings[: self._shown][-1:]]]

    @property
    def advice(self) -> list[Advice]:
        return advice_in([*self.summary["findings"], self.summary["checks"]])

    def relabelling(self) -> Job:
        """Add the job that names and orders the classes as in the entries."""
        numbers = [str(number) for number in range(1, len(self.classes) + 1)]
        names = {k: [name] for k in numbers if (name := self.entries.get(f"name:{k}", "").strip())}
        places = {k: self.entries.get(f"place:{k}", k) for k in numbers}
        # A class that was moved goes before the one that has stayed in that place.
        order = sorted(numbers, key=lambda k: (int(places[k]), (int(places[k]) - int(k))))
        self.entries |= {f"place:{k}": str(place) for place, k in enumerate(order, 1)}
        words = CODES.words("names", names)
        if order != numbers:
            words.append(shell.option("order", ",".join(order)))
        if (reference := self.entries.get("reference", "1")) != "1":
            words.append(shell.option("reference", reference))
        out = self._named(len(self.relabellings) + 1)
        self.relabellings.append(
            self._job("relabel", f"{self._results}/fit.nc", *words, "--out", out)
        )
        return self.latest

    def appending(self, out: Path) -> Job:
        """Return the job that writes the user's file with the classes added."""
        settings = self.summary["settings"]
        layout = [
            shell.option(it, str(settings[it])) for it in ("sheet", "encoding") if it in settings
        ]
        data, saved = shell.path_word(self.file_name), f"{self.results.name}/fit.nc"
        target = out.relative_to(self.folder).as_posix()
        return self._job("predict", saved, data, *layout, "--append", "--out", target)


def differences(runs: Sequence[Run]) -> Mapping[int, list[str]]:
    """Return by run the options that not all of these runs were given."""
    return {
        run.number: [word for word in run.words if not all(word in it.words for it in runs)]
        for run in runs
    }
