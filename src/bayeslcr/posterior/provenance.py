"""What a fit says about where it came from."""

import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from bayeslcr import __version__
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.options.names import Selection, entries


@dataclass(frozen=True)
class Provenance:
    """Counts of rows, the options for reading them, and software versions.

    Attributes
    ----------
    source
        The data file's name without its folder, or None for a data frame.
    reading
        The arguments of :func:`bayeslcr.fit` that chose and read the columns.
    exclusions
        The number of rows left out for each reason.
    note
        A caveat about the data, shown wherever the results are.
    extensions
        The ``draws`` of each later call of ``extend``.
    command
        ``"fit"``, or ``"cshq"`` if ``reading`` holds the arguments of :func:`bayeslcr.cshq.fit`.
    missing
        For each item and then each predictor, the respondents used who lack it.
    file_rows, occasions
        With waves or times, ``rows``, ``rows_used`` and ``exclusions`` count people. These are then
        the number of rows in the file, and of the waves or visits of the respondents used.
    attendance
        In a panel study, the respondents used who attended each wave, or None where it is withheld.
    """

    source: str | None
    reading: dict[str, Any]
    rows: int
    rows_used: int
    respondents: int
    exclusions: dict[str, int]
    versions: dict[str, str]
    note: str = ""
    extensions: Sequence[int | None] = ()
    command: str = "fit"
    missing: Sequence[int] | None = None
    file_rows: int | None = None
    occasions: int | None = None
    attendance: Sequence[int | None] = ()

    @classmethod
    def of(cls, dataset: Dataset, data: Any, reading: dict[str, Any]) -> "Provenance":
        """A frame's caveat is taken from ``data.attrs["note"]``, which bundled data sets have."""
        versions = {"bayeslcr": __version__, "Python": platform.python_version()}
        versions |= {name: version(name) for name in ("numpy", "numba", "scipy")}
        reasons = dataset.excluded["reason"].value_counts()
        return cls(
            source=Path(data).name if isinstance(data, str | os.PathLike) else None,
            reading={name: _plain(value) for name, value in reading.items() if value is not None},
            rows=len(dataset.used),
            rows_used=len(dataset.counts),
            respondents=int(dataset.counts.sum()),
            exclusions={str(reason): int(count) for reason, count in reasons.items() if count},
            versions=versions,
            note=str(getattr(data, "attrs", {}).get("note", "")),
            missing=missing_values(dataset),
            file_rows=len(dataset.file_rows.person) if dataset.file_rows else None,
            occasions=int(dataset.occasions.counts.sum()) if dataset.file_rows else None,
            attendance=(dataset.counts @ dataset.attended).tolist()
            if dataset.codebook.waves
            else (),
        )

    def with_outcomes(
        self,
        names: list[str],
        survival: list[str],
        covariates: list[str],
        codes: Mapping[str, Any],
        categorical: Selection,
        ticks: Selection = None,
        split: Selection = None,
        decimal: str | None = None,
    ) -> "Provenance":
        """Record outcomes, and the options that read them, as if the fit had been given them."""
        named = {"outcomes": names, "survival": survival, "adjust_for": covariates}
        reading = {
            option: value
            for option, value in (self.reading | named).items()
            if option not in named or value
        }
        for option, given in codes.items():
            if given is not None:
                old = reading.get(option, {})
                new = (
                    given
                    if isinstance(given, Mapping)
                    else dict.fromkeys(names + survival[:2] + covariates, given)
                )
                reading[option] = (old if isinstance(old, dict) else {"*": old}) | _plain(new)
        for option, columns in {"categorical": categorical, "ticks": ticks, "split": split}.items():
            if columns is not None:
                reading[option] = entries(reading.get(option)) + entries(columns)
        if decimal is not None:
            reading["decimal"] = decimal
        return replace(self, reading=reading)


def missing_values(dataset: Dataset) -> list[int]:
    """Count the respondents who lack each of ``Codebook.columns``.

    In a panel study, a person lacks an item if they skipped it at a wave that they attended, and a
    transition predictor if it is unknown in any interval.
    """
    codebook, rows = dataset.codebook, len(dataset.counts)
    attended = dataset.attended if codebook.is_longitudinal else True
    coded, measured = (iter(np.moveaxis(it, -1, 0)) for it in (dataset.answers, dataset.values))
    gaps = [
        attended & (np.isnan(next(measured)) if item.measured else next(coded) < 0)
        for item in codebook.items
    ]
    predictors = {**dataset.transition_predictors, **dataset.predictors}
    gaps += [predictors[it.name].isna().to_numpy() for it in codebook.columns[len(gaps) :]]
    return [int(dataset.counts @ gap.reshape(rows, -1).any(axis=1)) for gap in gaps]


def _plain(value: Any) -> Any:
    """Convert an argument to values that JSON can hold."""
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_plain(entry) for entry in value]
    return value if isinstance(value, int | float) else str(value)
