"""A model's parameters, as named blocks of the rows of one (C + P, class) matrix.

The kernels call that matrix ``State.parameters``. The emissions' blocks come first, and then the
structure's.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bayeslcr.families.base import Parameters
from bayeslcr.kernels.numerics.arrays import Integers


class ParameterBlock(NamedTuple):
    """Consecutive rows of parameters. Selection includes or excludes an emission's as a whole."""

    name: str  # such as "item[q1]", "effects" or "coefficients"
    size: int  # the number of rows
    family: Parameters | None = None  # its prior and its updates; None for the coefficients
    is_tied: bool = False  # whether all classes have the same values


def offsets_of(blocks: Iterable[ParameterBlock]) -> Integers:
    """Return the row at which each block starts, followed by the number of rows in all."""
    return np.cumsum([0, *(block.size for block in blocks)], dtype=np.int64)
