"""Calling compiled code by its address.

The driver calls the moves in this way, and the moves call the item families. So nothing is
compiled that a fit does not use, and a new move or family changes no caller. Both sides take their
types from their annotations. An address is valid only in the process that asked for it.
"""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

from numba.core import cgutils, types
from numpy.random import Generator

from bayeslcr.kernels.numerics.jit import intrinsic
from bayeslcr.kernels.numerics.references import REFERENCED, Reference

F = TypeVar("F", bound=Callable[..., Any])

_PLAIN = {
    int: types.int64,
    float: types.float64,
    bool: types.boolean,
    type(None): types.none,
    Generator: types.npy_rng,
}
_SIGNATURES: dict[Any, Any] = {}  # of each interface, without the address


def _numba_type(annotation: Any) -> Any:
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[1]
    if annotation in _PLAIN:
        return _PLAIN[annotation]
    members = types.BaseTuple.from_types(_annotated_types(annotation), annotation)
    return Reference(members) if annotation in REFERENCED else members


def _annotated_types(annotated: Any) -> list[Any]:
    return list(map(_numba_type, get_type_hints(annotated, include_extras=True).values()))


def interface(declaration: F) -> F:
    """Turn a declaration into a kernel that calls the routine whose address comes first."""
    _, *arguments, result = _annotated_types(declaration)
    outer = result(types.int64, types.StarArgTuple.from_types(arguments))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        kind = convention.get_function_type(result, arguments)
        callee = builder.inttoptr(values[0], kind.as_pointer())
        given = cgutils.unpack_tuple(builder, values[1])
        status, value = convention.call_function(builder, callee, result, arguments, given)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return value

    def call(typing: Any, address: Any, *values: Any) -> Any:
        return outer, emit

    caller = intrinsic(call)
    _SIGNATURES[caller] = result(*arguments)
    return cast(F, caller)


@cache
def address(caller: Any, routine: Any) -> int:
    """Where an interface finds this routine, which is compiled or loaded if need be."""
    wanted = _SIGNATURES[caller]
    if _annotated_types(routine.py_func) != [*wanted.args, wanted.return_type]:
        raise TypeError(f"{routine.__name__} does not have the types of its interface")
    routine.compile(wanted)
    compiled = routine.overloads[wanted.args]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
