"""What a model sees of each row."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.kernels.numerics.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Observations:
    """The data of N rows. Rows are merged and subsampled on all of these arrays alike.

    In a panel study, the answers and the values have an axis of W waves after the first, and so
    may the groups. In a study of trajectories they have one of visits.
    """

    answers: NDArray[np.int8]  # (N, coded item) counted from 0, with -1 for a missing answer
    values: Floats  # (N, measured item) on the emissions' scale, with NaN for a missing value
    design: Floats  # (N, P); for a row that lacks a predictor, the mean over its completions
    groups: NDArray[np.int8]  # (N,) the level of the predictor with direct effects, or else 0
    known: NDArray[np.int8] | None = None  # (N,) the row's class, or -1 if that is not known
    # In a panel study, the (N, completion, interval, Q) predictors of the transitions, with one
    # interval if none changes, and the (N, completion) probabilities of those completions.
    transition_design: Floats | None = None
    completion_probabilities: Floats | None = None
    times: Floats | None = None  # (N, visit) in a study of trajectories, and NaN after the last
    nesting: Integers | None = None  # (N,) each row's group, in a model with classes of groups

    def by_occasion(self) -> "Observations":
        """Return the answers, values and groups with a row for each person at each wave."""
        if self.answers.ndim == 2:
            return self
        people, waves, _ = self.answers.shape
        groups = np.broadcast_to(self.groups.reshape(people, -1), (people, waves)).ravel()
        answers = self.answers.reshape(len(groups), self.answers.shape[2])
        values = self.values.reshape(len(groups), self.values.shape[2])
        return Observations(answers, values, np.ones((len(groups), 1)), groups)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: array for name, array in vars(self).items() if array is not None}

    def __len__(self) -> int:
        return len(self.answers)

    def __getitem__(self, rows: Integers) -> "Observations":
        if np.array_equal(rows, np.arange(len(self))):  # A copy of a million rows is worth saving.
            return self
        return Observations(**{name: array[rows] for name, array in self.arrays().items()})


def merge_rows(*arrays: NDArray[Any]) -> tuple[Integers, Integers]:
    """Find the sets of rows that are identical in all these (N, ...) arrays.

    Returns each set's first row, and each row's set. If over 90% are distinct, none are merged.
    """
    every_row = np.arange(len(arrays[0]))
    sets = np.zeros(len(every_row), np.int64)
    matrices = (array.reshape(len(array), math.prod(array.shape[1:])) for array in reversed(arrays))
    for column in (column for matrix in matrices for column in matrix.T):
        codes, values = pd.factorize(column, use_na_sentinel=False)
        sets, distinct = pd.factorize(sets * len(values) + codes)
        if len(distinct) > 0.9 * len(every_row):
            return every_row, every_row
    firsts = np.zeros(sets.max() + 1, np.int64)
    firsts[sets[::-1]] = every_row[::-1]
    return firsts, sets
