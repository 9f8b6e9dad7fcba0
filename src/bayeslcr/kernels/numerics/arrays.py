"""Names for the types of arrays. Those with a rank also tell Numba their exact type."""

from typing import Annotated, Any, TypeVar, get_args

import numba
import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

Vector = Annotated[Floats, numba.types.float64[::1]]
Matrix = Annotated[Floats, numba.types.float64[:, ::1]]
Cube = Annotated[Floats, numba.types.float64[:, :, ::1]]
SingleVector = Annotated[NDArray[np.float32], numba.types.float32[::1]]
SingleMatrix = Annotated[NDArray[np.float32], numba.types.float32[:, ::1]]
SingleCube = Annotated[NDArray[np.float32], numba.types.float32[:, :, ::1]]
IntegerVector = Annotated[Integers, numba.types.int64[::1]]
IntegerMatrix = Annotated[Integers, numba.types.int64[:, ::1]]
IndexMatrix = Annotated[NDArray[np.int32], numba.types.int32[:, ::1]]
IndexVector = Annotated[NDArray[np.int32], numba.types.int32[::1]]
IndexCube = Annotated[NDArray[np.int32], numba.types.int32[:, :, ::1]]
ByteVector = Annotated[NDArray[np.int8], numba.types.int8[::1]]
ByteMatrix = Annotated[NDArray[np.int8], numba.types.int8[:, ::1]]
FlagVector = Annotated[Flags, numba.types.boolean[::1]]
FlagMatrix = Annotated[Flags, numba.types.boolean[:, ::1]]

# A tuple's numbers can't be changed in place, so one that a kernel updates is an array of one.
Number = Vector
Counter = IntegerVector


def empty_arrays(kind: type[T], **given: Any) -> T:
    """A named tuple in which every field that is not ``given`` is an empty array of its type."""
    fields = {}
    for name, annotation in kind.__annotations__.items():
        if name not in given:
            array = get_args(annotation)[1]
            fields[name] = np.zeros((0,) * array.ndim, str(array.dtype))
    return kind(**fields, **given)
