"""The user's own table, with each row's class and class probabilities as further columns."""

from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.options.request import Request
from bayeslcr.data.recoding import source_of


def as_frame(
    codebook: Codebook,
    data: Any,
    header: bool | None,
    sheet: str | int | None,
    encoding: str | None,
) -> pd.DataFrame:
    """Return the cells of a file or a frame as they are, in the rows that `recode` reads."""
    header = codebook.layout.header if header is None else header
    table = source_of(codebook, data).table(Request(header=header, sheet=sheet, encoding=encoding))
    if isinstance(data, pd.DataFrame) and len(data) == table.rows:
        return data
    columns = map(table.load, range(len(table.names.names)))
    cells = [pd.Series(it.values[it.index]).mask(it.empty()) for it in columns]
    return pd.concat(cells, axis=1).set_axis(table.names.names, axis=1)


def appended(
    frame: pd.DataFrame, dataset: Dataset, predictions: pd.DataFrame, classes: pd.Index
) -> pd.DataFrame:
    """Add the ``predictions`` for a data set to the ``frame`` from which it was read.

    They have a row for each person's each wave, and a column for each class and then each score.
    A wide frame gets the classes' columns for every wave, with the wave's name at the end. If
    the frame already has any of the new names, they all get ``lca_`` in front. A person with no
    answers is left blank, as in a fit, since their class would rest on the predictors alone.
    """
    file_rows, suffixes = dataset.file_rows, [""]
    values = predictions.to_numpy().reshape(len(dataset.used), -1, predictions.shape[1])
    has_answers = np.zeros(len(values), bool)
    by_person = [
        it.reshape(len(it), -1)
        for it in (dataset.answers >= 0, ~np.isnan(dataset.values))
        if it.size
    ]
    has_answers[dataset.used] = np.any([it.any(axis=1) for it in by_person], axis=0)
    values = np.where(has_answers[:, None, None], values, np.nan)
    if file_rows:
        values = file_rows.spread(values, np.ones(len(values), bool))
        values = values.reshape(len(values), -1, predictions.shape[1])
        if file_rows.wave is None:
            suffixes = [f"_{name}" for name in dataset.codebook.waves.names]
    labels = pd.array(list(classes), dtype="Int64" if classes.dtype.kind == "i" else "string")
    added: dict[str, Any] = {}
    for suffix, by_class in zip(suffixes, values[..., : len(classes)].swapaxes(0, 1), strict=True):
        likeliest = np.where(np.isnan(by_class).any(axis=1), -1, by_class.argmax(axis=1))
        added[f"class{suffix}"] = labels.take(likeliest, allow_fill=True)
        added |= {f"probability_{k}{suffix}": by_class[:, at] for at, k in enumerate(classes)}
    added |= zip(predictions.columns[len(classes) :], values[:, 0, len(classes) :].T, strict=True)
    while any(name in frame.columns for name in added):
        added = {f"lca_{name}": column for name, column in added.items()}
    return pd.concat([frame, pd.DataFrame(added, frame.index)], axis=1)
