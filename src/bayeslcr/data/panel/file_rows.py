"""Where the people and waves of a panel study are in its file."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data.sources.table import Mask, Positions


@dataclass(frozen=True, eq=False)
class FileRows:
    """The person and the wave of each of a file's rows.

    Attributes
    ----------
    person : (file rows,)
        The position in ``Dataset.index``, or -1 where the id is blank.
    wave : (file rows,)
        The position in ``Waves.names``, or -1 if the row was left out or is of no wave. It is None
        for a wide file, whose rows have every wave.
    """

    person: Positions
    wave: Positions | None = None

    @property
    def first_numbers(self) -> Positions:
        """The number, from 1, of each person's first row."""
        people, rows = np.unique(self.person, return_index=True)
        return rows[people >= 0] + 1

    def spread(self, values: NDArray[np.generic], used: Mask) -> NDArray[np.float64]:
        """Lay out (people used, wave, ...) values as the file is, with NaN in rows not used.

        The result is (file row, ...) for a long file, and (file row, wave, ...) for a wide one.
        """
        padded = np.full((len(used) + 1, values.shape[1] + 1, *values.shape[2:]), np.nan)
        padded[np.flatnonzero(used), :-1] = values
        return padded[self.person, :-1] if self.wave is None else padded[self.person, self.wave]

    def ids(self, index: pd.Index) -> pd.Index:
        """Return each file row's id, from each person's. A blank id is missing."""
        if (self.person >= 0).all():
            return index[self.person]
        return index.astype(object).take(self.person, fill_value=np.nan)
