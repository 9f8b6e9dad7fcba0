"""From the data and the options that read it, to all that a study holds about its rows."""

from dataclasses import replace
from typing import Any

from bayeslcr.data.dataset import Dataset, prepare
from bayeslcr.data.names import Names, Selection, entries
from bayeslcr.data.outcomes import read_columns
from bayeslcr.data.predictors.expression import columns_in
from bayeslcr.data.predictors.formula import parse_terms
from bayeslcr.data.sources.reading import read_table
from bayeslcr.posterior.extras import Extras
from bayeslcr.posterior.further import in_rows_used
from bayeslcr.posterior.provenance import Provenance
from bayeslcr.posterior.subscales import declare

_FOR_COLUMNS = ("items", "id", "missing", "answers", "real", "categorical", "sheet", "encoding")


def read_study(data: Any, given: dict[str, Any]) -> tuple[Dataset, Provenance, Extras]:
    """``given`` has the options of :func:`bayeslcr.fit` that choose and read columns."""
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
    return dataset, Provenance.of(dataset, data, given), extras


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
