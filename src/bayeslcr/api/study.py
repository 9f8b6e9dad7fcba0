"""Data read once, with a specification that several fits can vary."""

from concurrent.futures import Executor
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from bayeslcr.api.results import Fit
from bayeslcr.api.running import sample
from bayeslcr.data.dataset import Dataset, prepare
from bayeslcr.data.names import Names, Selection, entries
from bayeslcr.data.outcomes import read_columns
from bayeslcr.data.predictors.design import Design
from bayeslcr.data.predictors.expression import columns_in
from bayeslcr.data.predictors.formula import parse_terms
from bayeslcr.data.sources.reading import read_table
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.extras import Extras
from bayeslcr.posterior.further import in_rows_used
from bayeslcr.posterior.provenance import Provenance
from bayeslcr.posterior.subscales import declare

_FOR_COLUMNS = ("items", "id", "missing", "answers", "real", "categorical", "sheet", "encoding")


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    specification: Specification
    provenance: Provenance
    extras: Extras = field(default_factory=Extras)

    @classmethod
    def of(cls, data: Any, **options: Any) -> "Study":
        """Check the options of :func:`bayeslcr.fit`, and then read the data."""
        if options.get("seed", 1) is None:
            options["seed"] = int(np.random.default_rng().integers(2**32))
        given = {name: value for name, value in options.items() if value is not None}
        names = given.keys() & {own.name for own in fields(Specification)}
        specification = Specification(**{name: given.pop(name) for name in names})
        reading: dict[str, Any] = {"items": ()} | given
        outcomes, subscales = reading.pop("outcomes", ()), reading.pop("subscales", {})
        shared = {name: reading[name] for name in _FOR_COLUMNS if name in reading}
        if outcomes := entries(outcomes):
            found = read_columns(data, outcomes, **shared)
            if "categorical" in reading:
                reading["categorical"] = _less_outcomes(data, outcomes, reading)
        dataset = prepare(data, **reading)
        extras = Extras(subscales=declare(dataset.codebook, subscales, reading.get("answers")))
        if outcomes:
            extras = replace(extras, outcomes=in_rows_used(dataset, found))
        return cls(dataset, specification, Provenance.of(dataset, data, given), extras)

    def with_model(self, **changes: Any) -> "Study":
        return replace(self, specification=replace(self.specification, **changes))

    def without_predictors(self) -> "Study":
        """The same respondents: one who lacks a predictor stays excluded."""
        codebook = replace(self.dataset.codebook, design=Design())
        dataset = replace(self.dataset, codebook=codebook, predictors=self.dataset.predictors[[]])
        return replace(self, dataset=dataset)

    def fit(
        self,
        executor: Executor | None,
        progress: bool,
        checkpoint: Path | None = None,
        resume: bool = False,
    ) -> Fit:
        run, table = sample(
            self.dataset,
            self.specification,
            executor=executor,
            progress=progress,
            checkpoint=checkpoint,
            resume=resume,
        )
        return Fit(
            self.specification,
            self.dataset.codebook,
            self.provenance,
            run,
            table,
            self.dataset,
            extras=self.extras,
        )


def predictor_columns(names: Names, predictors: Selection, skip: Selection) -> list[str]:
    """The columns that the predictors read. Patterns pass over those in ``skip``."""
    skipped = {names.position(name) for name in entries(skip) if name in names}
    terms, _ = parse_terms(entries(predictors), names, skipped)
    read = (name for term in terms for factor in term for name in columns_in(factor.expression))
    return list(dict.fromkeys(read))


def _less_outcomes(data: Any, outcomes: list[str], reading: dict[str, Any]) -> list[str]:
    """The entries of ``categorical`` that are not just for outcomes."""
    hints = [reading["items"], outcomes]
    table = read_table(data, hints, sheet=reading.get("sheet"), encoding=reading.get("encoding"))
    names, special = table.names, [reading.get("id"), reading.get("counts")]
    only = set(names.select(outcomes).values())
    only -= set(map(names.position, predictor_columns(names, reading.get("predictors"), special)))
    parts = names.parts(reading["categorical"])
    return [part for part in parts if not only.issuperset(names.select([part]).values())]
