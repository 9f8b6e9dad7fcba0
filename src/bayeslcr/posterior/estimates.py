"""Means, standard deviations and highest-density intervals of draws."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

LEVEL = 0.95
COLUMNS = ["mean", "sd", "lower", "upper"]
DIFFERENCES = ["difference", "difference_sd", "difference_lower", "difference_upper"]

FEWEST = 10  # draws below which an estimate is left blank
_BLOCK = 2**22


def hdi(values: NDArray[np.floating]) -> NDArray[np.floating]:
    """Return the (2, column) ends of the shortest interval that holds 95% of each column."""
    ordered = np.sort(values.T, axis=1)
    inside = int(np.ceil(LEVEL * len(values))) - 1
    first = np.argmin(ordered[:, inside:] - ordered[:, : len(values) - inside], axis=1)
    return ordered[np.arange(len(ordered)), np.array([first, first + inside])]


def estimates(values: NDArray[np.floating], index: pd.Index) -> pd.DataFrame:
    """Summarise draws, which run along the first axis, with one row for each entry of the rest."""
    values = values.reshape(len(values), len(index))
    table = np.full((len(index), 4), np.nan)
    if len(values) >= FEWEST:
        for first in range(0, len(index), step := max(1, _BLOCK // len(values))):
            part = values[:, first : first + step].astype(float)
            table[first : first + step] = np.vstack(
                [part.mean(0), part.std(0, ddof=1), hdi(part)]
            ).T
    return pd.DataFrame(table, index, COLUMNS)
