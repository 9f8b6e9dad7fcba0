"""The ways in which a kernel is compiled."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending
from numba.core.caching import FunctionCache
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

F = TypeVar("F", bound=Callable[..., Any])

# Untyped, as Numba's own hints describe neither its private options nor calls from compiled code.
_njit: Any = numba.njit
intrinsic: Any = numba.extending.intrinsic
int64: Any = numba.int64  # Cast constants with it, or a callee is compiled anew for each value.


class _CompactLower(Lower):
    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.function.attributes.add("optsize")


@register_pass(mutates_CFG=True, analysis_only=False)
class _CompactLowering(NativeLowering):
    _name = "bayeslcr_compact_lowering"
    lowering_class = _CompactLower


class _CompactCompiler(CompilerBase):
    """Numba's usual pipeline, with LLVM told not to unroll and duplicate loops.

    Ours are short and vectorised by hand, so that gains nothing and adds a third to the compile.
    """

    def define_pipelines(self) -> list[Any]:
        manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [
            (_CompactLowering if own is NativeLowering else own, text)
            for own, text in manager.passes
        ]
        manager.finalize()
        return [manager]


_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": _CompactCompiler}

SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
).hexdigest()[:12]


def kernel(function: F) -> F:
    """Compile a function that only other kernels call.

    It gets no Python wrapper, which is most of the compile time of a small function. Unless it
    allocates, which kernels do with ``np.zeros`` alone, it also counts no references: that would
    be two atomic operations for each array of each tuple, in every call.
    """
    allocates = "zeros" in function.__code__.co_names
    return cast(F, _njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=allocates)(function))


def inlined(function: F) -> F:
    """A kernel that is called for every row, where passing its tuples would cost more than it."""
    return cast(
        F, _njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=False, forceinline=True)(function)
    )


class _OptionalCache(FunctionCache):
    """A full disk, or a limit on file sizes, costs only the next process a compile."""

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)


def entry(function: F) -> F:
    """Compile a function that Python calls, without the GIL, and cache it on disk.

    Numba notices a change to the function's own file only, and would run stale callees. It names
    cache files after the function, so the name carries a hash of every kernel source.
    """
    function.__qualname__ += f"_{SOURCES}"
    compiled = _njit(**_OPTIONS, nogil=True)(function)
    with contextlib.suppress(RuntimeError):  # Nowhere to write: compile in each process.
        compiled._cache = _OptionalCache(function)
    return cast(F, compiled)
