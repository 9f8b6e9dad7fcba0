"""The groups of a multilevel study, such as schools: as a whole, and row by row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MAX_GROUP_CLASSES = 10


@dataclass(frozen=True)
class Multilevel:
    """What a codebook records of the groups. It is false if the study has none.

    Attributes
    ----------
    column, count
        The name of the column of groups, and how many there are among the rows used.
    classes
        The number of classes of groups. With one, the groups are only the design's clusters.
    predictors
        The predictors that are the same throughout each group.
    """

    column: str | None = None
    count: int = 0
    classes: int = 1
    predictors: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.column is not None

    @property
    def labels(self) -> range:
        """The numbers of the classes of groups, from 1. A study without groups has none."""
        return range(1, 1 + self.classes * bool(self))


@dataclass(frozen=True, eq=False)
class Nesting:
    """Each row's group. The codes are ids, and so are kept with the rows and never shared."""

    of_row: NDArray[np.int64]  # (row used,) the position of its group's code
    codes: pd.Index  # (group,) as the file has them, in order of appearance
