"""Arrays that are aligned and blocked for the kernels' vectors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE


def aligned(shape: tuple[int, ...], kind: type = np.float64) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    buffer: NDArray[Any] = np.zeros(size + 64, kind)
    start = -buffer.ctypes.data % 64 // buffer.itemsize
    return buffer[start : start + size].reshape(shape)


def blocked(
    columns: Sequence[NDArray[Any]], count: int, kind: type, width: int = BLOCK_SIZE
) -> NDArray[Any]:
    """Cut columns of ``count`` rows into a (block, column, ``width``) array, padded with zeros."""
    padding = -count % width
    blocks = aligned(((count + padding) // width, len(columns), width), kind)
    for at, column in enumerate(columns):
        blocks[:, at] = np.pad(column, (0, padding)).reshape(-1, width)
    return blocks
