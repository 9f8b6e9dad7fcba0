"""The ways in which each person's missing predictors of the transitions could be filled in."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class TransitionCompletions:
    """Each person's completions, each of which has the predictors over all of their intervals.

    A person who lacks nothing has one.
    """

    # (completion and interval, predictor) with nothing missing, by person and intervals fastest
    frame: pd.DataFrame
    # (person, completion) given the person's known predictors, and then zeros as padding
    probabilities: NDArray[np.float64]

    @property
    def is_present(self) -> NDArray[np.bool_]:
        return self.probabilities > 0
