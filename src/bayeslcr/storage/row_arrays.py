"""A data set as the arrays of a saved file, and back."""

import json
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.multilevel import Nesting
from bayeslcr.data.panel.file_rows import FileRows
from bayeslcr.data.population.design import Units
from bayeslcr.data.predictors.design import Design
from bayeslcr.storage.netcdf import Arrays


def row_axes(codebook: Codebook) -> dict[str, tuple[str, ...]]:
    """Name the arrays' dimensions."""
    cells = ("row", "wave") if codebook.is_longitudinal else ("row",)
    return {
        "rows/answers": (*cells, "coded"),
        "rows/values": (*cells, "measured"),
        "rows/predictors": ("row", "predictor"),
        "rows/transition_predictors": ("row_interval", "transition_predictor"),
        "rows/counts": ("row",),
        "rows/known": ("row",),
        "rows/times": cells,
        "rows/group": ("row",),
        "file/person": ("file_row",),
        "file/wave": ("file_row",),
        "units/weights": ("row",),
        "units/of_row": ("row",),
        "units/strata": ("unit",),
        "units/repeats": ("unit",),
    }


def to_bytes(values: Any) -> np.ndarray:
    """Store values as JSON."""
    return np.frombuffer(json.dumps(values, default=str).encode(), np.uint8)


def from_bytes(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())


def row_arrays(dataset: Dataset) -> Arrays:
    """Return all of a data set but its codebook."""
    codebook, index = dataset.codebook, dataset.index
    levels = [index.get_level_values(at) for at in range(index.nlevels)]
    described = [
        {"name": level.name, "dtype": str(level.dtype), "values": level.tolist()}
        for level in levels
    ]
    units = vars(dataset.units) if dataset.units else {}
    file_rows = vars(dataset.file_rows) if dataset.file_rows else {}
    arrays = {
        **{f"units/{name}": array for name, array in units.items()},
        **{f"file/{name}": array for name, array in file_rows.items() if array is not None},
        **({} if dataset.known is None else {"rows/known": dataset.known}),
        **({} if dataset.times is None else {"rows/times": dataset.times}),
        "rows/answers": dataset.answers,
        "rows/values": dataset.values,
        "rows/predictors": _numbers(dataset.predictors, codebook.design),
        "rows/counts": dataset.counts,
        "rows/used": dataset.used,
        "rows/index": to_bytes(described),
        "rows/reasons": to_bytes(dataset.excluded["reason"].tolist()),
    }
    if nesting := dataset.nesting:
        arrays["rows/group"], arrays["rows/group_codes"] = (
            nesting.of_row,
            to_bytes(nesting.codes.tolist()),
        )
    if waves := codebook.waves:
        arrays["rows/transition_predictors"] = _numbers(dataset.transition_predictors, waves.design)
    return arrays


def restore_dataset(codebook: Codebook, arrays: Arrays) -> Dataset:
    """Invert `row_arrays`."""
    used = arrays["rows/used"]
    levels = [_index(**level) for level in from_bytes(arrays["rows/index"])]
    index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]
    units = None
    if "units/weights" in arrays:
        units = Units(*(arrays[f"units/{field.name}"] for field in fields(Units)))
    dataset = Dataset(
        codebook,
        arrays["rows/answers"],
        arrays["rows/values"],
        _frame(arrays["rows/predictors"], codebook.design),
        arrays["rows/counts"],
        used,
        index,
        pd.DataFrame(),
        units,
        arrays.get("rows/known"),
        times=arrays.get("rows/times"),
    )
    if waves := codebook.waves:
        moves = _frame(arrays["rows/transition_predictors"], waves.design)
        dataset = replace(dataset, transition_predictors=moves)
    if codebook.multilevel:
        codes = pd.Index(
            from_bytes(arrays["rows/group_codes"]), str, name=codebook.multilevel.column
        )
        dataset = replace(dataset, nesting=Nesting(arrays["rows/group"].astype(np.int64), codes))
    if "file/person" in arrays:
        file_rows = FileRows(arrays["file/person"], arrays.get("file/wave"))
        dataset = replace(dataset, file_rows=file_rows)
    reasons = pd.array(from_bytes(arrays["rows/reasons"]), dtype=str)
    excluded = pd.DataFrame({"row": dataset.row_numbers[~used], "reason": reasons}, index[~used])
    return replace(dataset, excluded=excluded)


def matches_codebook(dataset: Dataset, classes: int) -> bool:
    """Check the sizes and codes that came from a file, since the kernels check no bounds."""
    codebook, rows, known = dataset.codebook, dataset.used.sum(), dataset.known
    levels = [len(item.answers) for item in codebook.coded]
    cells = (rows, len(codebook.waves.names)) if codebook.waves else (rows,)
    if dataset.times is not None:
        cells = (rows, dataset.times.size // max(rows, 1))
    checks = [
        (dataset.times is None) != bool(codebook.growth),
        dataset.times is None or np.array_equal(np.isfinite(dataset.times), dataset.attended),
        dataset.answers.shape == (*cells, len(levels)),
        dataset.values.shape == (*cells, len(codebook.measured)),
        np.all((dataset.answers >= -1) & (dataset.answers < levels)),
        dataset.counts.shape == (rows,) and dataset.counts.min() >= 1,
        len(dataset.predictors) == rows,
        len(dataset.transition_predictors) == rows * codebook.waves.intervals,
        (known is None) != bool(codebook.known),
        known is None or (known.shape == (rows,) and known.max() < classes),
        not (nesting := dataset.nesting) or nesting.of_row.shape == (rows,),
        not nesting or np.array_equal(np.unique(nesting.of_row), np.arange(len(nesting.codes))),
        bool(dataset.units) == bool(codebook.survey),
        bool(codebook.distribution) or not dataset.predictors.isna().any(axis=None),
    ]
    return all(checks)


def _numbers(frame: pd.DataFrame, design: Design) -> np.ndarray:
    """Return a design's source columns as a matrix, with a category as its position or -1."""
    numbers = np.zeros((len(frame), len(design.variables)))
    for at, variable in enumerate(design.variables):
        column = frame[variable.name]
        numbers[:, at] = column if variable.levels is None else column.cat.codes
    return numbers


def _frame(numbers: np.ndarray, design: Design) -> pd.DataFrame:
    """Invert `_numbers`."""
    frame = pd.DataFrame(index=range(len(numbers)))
    for variable, column in zip(design.variables, numbers.T, strict=True):
        numeric = variable.levels is None
        frame[variable.name] = (
            column if numeric else pd.Categorical.from_codes(column.astype(int), variable.levels)
        )
    return frame


def _index(name: Any, dtype: str, values: list[Any]) -> pd.Index:
    """Rebuild an index. Times get their type back, and what is not a number stays text."""
    return pd.Index(
        values,
        dtype if dtype.startswith("datetime") else None,
        name=str(name) if name is not None else None,
    )
