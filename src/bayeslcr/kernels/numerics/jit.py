"""The ways in which a kernel is compiled.

With ``NUMBA_BOUNDSCHECK=1`` every index is checked, those of ``lanes.py`` too.
"""

import contextlib
import hashlib
import pickle
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, get_origin

import numba
import numba.extending
import numpy as np
from numba.core import config
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys

from bayeslcr.kernels.numerics.compiler import InnerCompiler, OuterCompiler

F = TypeVar("F", bound=Callable[..., Any])

# Untyped, as Numba's own hints describe neither its private options nor calls from compiled code.
_njit: Any = numba.njit
intrinsic: Any = numba.extending.intrinsic
# Cast constants with these, or a callee is compiled anew for each value.
int64: Any = numba.int64
boolean: Any = numba.boolean

_KERNELS = Path(__file__).parents[1]
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}


_source = cache(Path.read_bytes)


@cache
def _modules(folder: Path) -> list[Path]:
    return list(folder.rglob("*.py"))


@cache
def fingerprint(folder: Path) -> str:
    """A hash of the kernels' sources, of those in ``folder``, and of whether bounds are checked."""
    paths = sorted({*_modules(_KERNELS), *_modules(folder)})
    digest = hashlib.sha256(b"".join(map(_source, paths)))
    digest.update(str(config.BOUNDSCHECK).encode())  # type: ignore[attr-defined]
    return digest.hexdigest()[:12]


def _unwrapped(function: Callable[..., Any], compiler: type, **options: Any) -> Any:
    """Compile without a Python wrapper, which is most of the compile time of a small function."""
    options |= {"no_cpython_wrapper": True, "pipeline_class": compiler}
    options["_nrt"] = _owns_memory(function)
    return _njit(**_OPTIONS, **options)(function)


def _owns_memory(function: Callable[..., Any]) -> bool:
    """Whether it allocates, which kernels do with ``np.zeros`` alone, or is handed an array.

    Only then must it count references, at two atomic operations for each array that it handles.
    """
    callees = (function.__globals__.get(name) for name in function.__code__.co_names)
    return "zeros" in function.__code__.co_names or any(
        callee.targetoptions.get("_nrt") and _has_arrays(callee.py_func.__annotations__["return"])
        for callee in callees
        if isinstance(callee, Dispatcher)
    )


def _has_arrays(annotation: Any) -> bool:
    members = [*get_args(annotation), *getattr(annotation, "__annotations__", {}).values()]
    return get_origin(annotation) is np.ndarray or any(map(_has_arrays, members))


def kernel(function: F) -> F:
    """Compile a function that only other kernels call. If it returns an array, define it first."""
    return cast(F, _unwrapped(function, InnerCompiler))


def inlined(function: F) -> F:
    """A kernel that is called for every row or block, where the call would cost more than it."""
    return cast(F, _unwrapped(function, InnerCompiler, forceinline=True))


def macro(function: F) -> F:
    """A few lines that are pasted into their caller, so that they may return views of arrays."""
    return cast(F, _njit(inline="always")(function))


def entry(function: F) -> F:
    """Compile a function that Python calls, without the GIL, and cache it on disk."""
    _add_fingerprint(function)
    compiled = _njit(**_OPTIONS, nogil=True, pipeline_class=OuterCompiler)(function)
    return cast(F, _cached(compiled))


def vectorised_entry(function: F) -> F:
    """An entry that calls no kernel, and whose long loops LLVM's own vectoriser should take."""
    _add_fingerprint(function)
    return cast(F, _cached(_njit(**_OPTIONS, nogil=True)(function)))


def routine(function: F) -> F:
    """Compile a function that kernels call by its address, and cache it: see ``calls.py``."""
    _add_fingerprint(function)
    return cast(F, _cached(_unwrapped(function, OuterCompiler)))


def _add_fingerprint(function: Callable[..., Any]) -> None:
    """Put the sources' hash in the function's name, after which Numba names its cache files.

    Numba notices a change to the function's own file only, and would run stale callees.
    """
    function.__qualname__ += f"_{fingerprint(Path(function.__code__.co_filename).parent)}"


def _cached(compiled: Any) -> Any:
    with contextlib.suppress(RuntimeError):  # Nowhere to write: compile in each process.
        compiled._cache = _OptionalCache(compiled.py_func)
    return compiled


def is_kept(compiled: Any) -> bool:
    """Whether there is a place on disk for the code of this entry or routine."""
    return isinstance(compiled._cache, _OptionalCache)


class _OptionalCache(FunctionCache):
    """A full disk, or a limit on file sizes, costs only the next process a compile."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load code without the compiler's own tables, whose import takes a quarter of a second."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)


class _CheckedFiles(IndexDataCacheFile):
    """A function's index and code files, each of which starts with a checksum.

    A file that is damaged or out of date counts as missing, so the next compile replaces it. Numba
    alone would fail to unpickle it for ever after, or would crash in its machine code.
    """

    def save(self, key: Any, code: Any) -> None:
        super().save(key, (key, code))

    def load(self, key: Any) -> Any:
        """Check the key too, as two processes that save at once can pick the same file name."""
        saved_key, code = super().load(key) or (None, None)
        return code if saved_key == key else None

    def _save_index(self, overloads: dict[Any, str]) -> None:
        self._save_data(self._index_name, overloads)

    def _load_index(self) -> dict[Any, str]:
        return self._load_data(self._index_name) or {}

    def _dump(self, value: Any) -> bytes:
        pickled = super()._dump(value)
        return self._checksum(pickled) + b"\n" + pickled

    def _load_data(self, name: str) -> Any:
        try:
            checksum, _, pickled = Path(self._data_path(name)).read_bytes().partition(b"\n")
        except OSError:
            return None
        return pickle.loads(pickled) if checksum == self._checksum(pickled) else None

    def _checksum(self, pickled: bytes) -> bytes:
        """Hash the content together with Numba's version and the source file's stamp."""
        origin = repr((self._version, self._source_stamp)).encode()
        return hashlib.sha256(origin + pickled).hexdigest().encode()
