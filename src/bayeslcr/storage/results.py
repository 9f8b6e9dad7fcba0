"""A posterior as the contents of a saved file, and back."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from bayeslcr.class_count.choice import Choice
from bayeslcr.data.codebook import Codebook
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.analysis.analysis import Analysis, shareable
from bayeslcr.posterior.analysis.paths import as_saved
from bayeslcr.posterior.attachments import Attachments, Continuum, ExtraTable, Subscale
from bayeslcr.posterior.catalogue import FitContext, declare, stored
from bayeslcr.posterior.convergence.rule import COLUMNS
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.privacy.view import without_rows
from bayeslcr.posterior.provenance import Provenance
from bayeslcr.posterior.withheld import Withheld
from bayeslcr.sampling.search.class_change import ClassChange
from bayeslcr.storage import netcdf
from bayeslcr.storage.migrations import migrate
from bayeslcr.storage.netcdf import Arrays
from bayeslcr.storage.row_arrays import (
    from_bytes,
    matches_codebook,
    restore_dataset,
    row_arrays,
    row_axes,
    to_bytes,
)
from bayeslcr.storage.run_arrays import flatten, restore, run_axes

P = TypeVar("P", bound=Posterior)

_VIEW = ("names", "reference", "condition", "order")


def save(analysis: Analysis, path: Path, rows: bool) -> None:
    """Write a fit. Without its ``rows``, it is the shareable view with its draws redacted."""
    posterior = analysis if rows else without_rows(shareable(analysis))
    dataset, attachments = posterior.respondents, posterior.attachments
    if not rows:
        attachments = replace(
            attachments, continuum=analysis.continuum, units=shareable(analysis).units
        )
        if analysis.codebook.waves:
            attachments = replace(attachments, paths=as_saved(analysis, shareable(analysis).paths))
    run_values, arrays = flatten(replace(posterior.run, adjusted=posterior.adjustment))
    values = {
        "specification": posterior.specification.to_json(),
        "codebook": posterior.codebook.to_json(),
        "provenance": asdict(posterior.provenance),
        **run_values,
        "extras": _flatten_attachments(attachments, arrays),
        "choice": posterior.choice.to_json() if posterior.choice else None,
        "class_change": posterior.class_change and asdict(posterior.class_change),
        "view": {name: getattr(posterior, name) for name in _VIEW},
    }
    arrays["convergence/quantities"] = to_bytes(list(posterior.convergence.index))
    arrays |= {f"convergence/{name}": posterior.convergence[name].to_numpy() for name in COLUMNS}
    if dataset:
        arrays |= row_arrays(dataset)
    netcdf.write(path, values, arrays, run_axes() | row_axes(posterior.codebook))


def load(kind: type[P], path: Path) -> P:
    """Read a fit of any released format as a ``kind`` of posterior, and refuse a damaged file."""
    values, arrays = netcdf.read(path)
    try:
        migrate(values, arrays)
        codebook = Codebook.from_json(values["codebook"])
        view = values["view"]
        quantities = pd.Index(from_bytes(arrays["convergence/quantities"]), name="quantity")
        posterior = kind(
            specification=Specification.from_json(values["specification"]),
            codebook=codebook,
            provenance=Provenance(**values["provenance"]),
            run=restore(values, arrays),
            convergence=pd.DataFrame(
                {name: arrays[f"convergence/{name}"] for name in COLUMNS}, quantities
            ),
            respondents=restore_dataset(codebook, arrays) if "rows/answers" in arrays else None,
            attachments=_attachments(values["extras"], arrays),
            choice=values["choice"] and Choice.from_json(values["choice"]),
            class_change=values["class_change"] and ClassChange(**values["class_change"]),
            **view | {name: tuple(view[name]) for name in ("names", "order") if view.get(name)},
        )
        _check(posterior)
    except (KeyError, ValueError, TypeError, IndexError) as error:
        raise netcdf.damaged(path) from error
    return posterior


def _check(posterior: Posterior) -> None:
    """Check the sizes and codes that came from a file, since the kernels check no bounds."""
    codebook, draws = posterior.codebook, posterior.run.draws
    chains, length, classes = draws.shares.shape
    counts, totals = posterior.class_counts, draws.influence.shape[-1]
    checks = [1 <= counts.min() <= counts.max() <= classes, bool(totals) == bool(codebook.survey)]
    context = FitContext(codebook, posterior.specification, centred_totals=totals)
    for quantity in stored(declare(context)).values():
        checks.append(quantity.values(draws).shape == (chains, length, *quantity.shape(classes)))
    if adjusted := posterior.run.adjusted:
        wanted = draws.coefficients[:, adjusted.positions].shape
        checks.append(adjusted.coefficients.shape == wanted)
    if (dataset := posterior.respondents) is not None:
        checks.append(matches_codebook(dataset, classes))
    if not all(checks):
        raise ValueError("the arrays do not match the codebook")


def _flatten_attachments(attachments: Attachments, arrays: Arrays) -> dict[str, Any]:
    """Return the attachments as plain values, and put their columns by row into ``arrays``."""
    return {
        "outcomes": _flatten_frame(attachments.outcomes, "rows/outcomes", arrays),
        "survival": _flatten_frame(attachments.survival, "rows/survival", arrays),
        "covariates": _flatten_frame(attachments.covariates, "rows/covariates", arrays),
        "subscales": [asdict(subscale) for subscale in attachments.subscales],
        "tables": {name: table.to_json() for name, table in attachments.tables.items()},
        "summaries": {
            name: [
                summary.title,
                _flatten_frame(summary.table, f"rows/{name}", arrays),
                summary.note,
            ]
            for name, summary in attachments.summaries.items()
        },
        "withheld": asdict(attachments.withheld),
        "two_valued": attachments.two_valued,
        "units": attachments.units,
        "paths": attachments.paths,
        "continuum": attachments.continuum and asdict(attachments.continuum),
    }


def _attachments(values: dict[str, Any], arrays: Arrays) -> Attachments:
    return Attachments(
        _frame(values["outcomes"], "rows/outcomes", arrays),
        tuple(map(Subscale.from_json, values["subscales"])),
        {name: ExtraTable.from_json(table) for name, table in values["tables"].items()},
        {
            name: ExtraTable(title, _frame(kinds, f"rows/{name}", arrays), note)
            for name, (title, kinds, note) in values["summaries"].items()
        },
        Withheld(**values.get("withheld", {})),
        values.get("two_valued", {}),
        Continuum(**values["continuum"]) if values.get("continuum") else None,
        _frame(values.get("covariates", {}), "rows/covariates", arrays),
        values.get("units", {}),
        _frame(values.get("survival", {}), "rows/survival", arrays),
        values.get("paths", ()),
    )


def _flatten_frame(frame: pd.DataFrame, key: str, arrays: Arrays) -> dict[str, Any]:
    """Put the columns in ``arrays`` as numbers, and give each one's type or categories."""
    kinds: dict[str, Any] = {}
    for at, (name, column) in enumerate(frame.items()):
        if isinstance(column.dtype, pd.CategoricalDtype):
            kinds[name], arrays[f"{key}_{at}"] = list(column.cat.categories), column.array.codes
        else:
            kinds[name] = str(column.dtype)
            arrays[f"{key}_{at}"] = column.to_numpy(float, na_value=np.nan)
    return kinds


def _frame(kinds: dict[str, Any], key: str, arrays: Arrays) -> pd.DataFrame:
    """Invert :func:`_flatten_frame`."""
    columns = {}
    for at, (name, kind) in enumerate(kinds.items()):
        values = arrays[f"{key}_{at}"].reshape(arrays["rows/counts"].shape)
        categorical = isinstance(kind, list)
        columns[name] = (
            pd.Categorical.from_codes(values, kind)
            if categorical
            else pd.Series(values, dtype=kind)
        )
    return pd.DataFrame(columns)
