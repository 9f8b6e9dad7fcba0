"""From the coefficients of the transitions, in the user's units, to each interval's logits."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayeslcr.data.waves import Waves
from bayeslcr.kernels.numerics.arrays import Floats, Integers


def interval_columns(waves: Waves) -> Integers:
    """Return the (interval, column of ``Waves.design``) positions in ``Waves.columns``."""
    columns = np.arange(len(waves.design.columns)) + waves.matrices - 1
    positions = np.tile(columns, (waves.intervals, 1))
    positions[:, 0] = np.minimum(np.arange(waves.intervals), waves.matrices - 1)
    return positions


def transition_matrices(waves: Waves, coefficients: Floats, predictors: pd.DataFrame) -> Floats:
    """Return the (person, interval, from, to) probabilities, softmax_k(a_thk + x_it' b_hk).

    The ``coefficients`` are (from, to, column). The ``predictors`` are complete, with a row for
    each person's each interval.
    """
    matrix = waves.design.matrix(predictors).reshape(-1, waves.intervals, len(waves.design.columns))
    by_interval = coefficients[..., interval_columns(waves)]
    return softmax(np.einsum("itp,hktp->ithk", matrix, by_interval), axis=-1)
