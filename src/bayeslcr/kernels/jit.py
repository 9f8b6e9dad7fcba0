"""The two ways in which a kernel is compiled."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending

F = TypeVar("F", bound=Callable[..., Any])

# Untyped, as Numba's own hints describe neither its private options nor calls from compiled code.
_njit: Any = numba.njit
intrinsic: Any = numba.extending.intrinsic
int64: Any = numba.int64  # Cast constants with it, or a callee is compiled anew for each value.

SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:12]


def kernel(function: F) -> F:
    """Compile a function that only other kernels call.

    It gets no Python wrapper, which is most of the compile time of a small function.
    """
    compiler = _njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
    return cast(F, compiler(function))


def entry(function: F) -> F:
    """Compile a function that Python calls, without the GIL, and cache it on disk.

    Numba notices a change to the function's own file only, and would run stale callees. It names
    cache files after the function, so the name carries a hash of every kernel source.
    """
    function.__qualname__ += f"_{SOURCES}"
    compiled = _njit(error_model="numpy", nogil=True, no_cfunc_wrapper=True)(function)
    with contextlib.suppress(RuntimeError):  # Nowhere to write: compile in each process.
        compiled.enable_caching()
    return cast(F, compiled)
