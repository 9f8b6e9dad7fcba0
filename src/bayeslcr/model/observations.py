"""What a model sees of each row, and the independent units into which the rows fall."""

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


@dataclass(frozen=True, eq=False)
class IndependentUnits:
    """Sets of adjacent rows, over which the log likelihood is a sum.

    Whatever merges or subsamples the data must keep each of them whole.
    """

    starts: Integers  # (unit + 1,) each unit's first row, and then N

    def __len__(self) -> int:
        return len(self.starts) - 1

    def rows_of(self, units: Integers) -> Integers:
        """Return all the rows of these units, unit by unit."""
        sizes = np.diff(self.starts)[units]
        return np.repeat(self.starts[units] - sizes.cumsum() + sizes, sizes) + np.arange(
            sizes.sum()
        )

    def merged(self, *arrays: NDArray[Any]) -> tuple[Integers, Integers]:
        """Merge the units whose rows are identical, one by one, in all these (N, ...) arrays.

        Returns the rows that are kept, and each row's position among those.
        """
        if len(self) == self.starts[-1]:
            return merge_rows(*arrays)
        sizes = np.diff(self.starts)
        unit = np.repeat(np.arange(len(self)), sizes)
        place = np.arange(len(unit)) - self.starts[unit]
        patterns = np.full((len(self), sizes.max()), -1)
        patterns[unit, place] = merge_rows(*arrays)[1]
        firsts, sets = merge_rows(patterns)
        return self.rows_of(firsts), (sizes[firsts].cumsum() - sizes[firsts])[sets[unit]] + place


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
