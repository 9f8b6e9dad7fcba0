"""Four doubles in one register, one class in each lane.

Numba's vectoriser gives up on table look-ups and on ``exp``, which is most of our work. These
operations emit portable LLVM vector instructions directly. Offsets count elements from the start
of a C-ordered float64 array of any shape, and are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from bayeslcr.kernels.jit import intrinsic

LANES = 4

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _Lanes()


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _arithmetic(python_operator: Callable[..., Any], instruction: str) -> None:
    @type_callable(python_operator)
    def typer(context: Any) -> Any:
        return lambda left, right: _lanes if left == right == _lanes else None

    @lower_builtin(python_operator, _lanes, _lanes)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _arithmetic(getattr(operator, _name), _instruction)
    _arithmetic(getattr(operator, f"i{_name}"), _instruction)


def _inline(signature: Any, emit: Callable[..., Any]) -> Any:
    return signature, lambda context, builder, _, arguments: emit(builder, *arguments)


def _constant(value: float) -> Any:
    return ir.Constant(_VECTOR, [value] * LANES)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(_INDICES, order))


def _fused(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.fmuladd.v4f64")
    return builder.call(function, [left, right, addend])


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _reduce(builder: Any, vector: Any, combine: Callable[..., Any]) -> Any:
    vector = combine(vector, _shuffle(builder, vector, [2, 3, 0, 1]))
    vector = combine(vector, _shuffle(builder, vector, [1, 0, 3, 2]))
    return builder.extract_element(vector, ir.IntType(32)(0))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The four elements that start at ``offset``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(address, align=8, typ=_VECTOR)

    return _lanes(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write four elements, starting at ``offset``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, _lanes), emit


@intrinsic
def element(typing: Any, array: Any, offset: Any) -> Any:
    """One element, without the test for a negative index that ordinary indexing pays for."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return builder.load(builder.gep(data, [arguments[1]]))

    return array.dtype(array, types.intp), emit


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The same number in every lane."""

    def emit(builder: Any, number: Any) -> Any:
        first = builder.insert_element(_constant(0.0), number, ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * LANES)

    return _inline(_lanes(types.float64), emit)


@intrinsic
def one_hot(typing: Any, lane: Any) -> Any:
    """1 in the given lane and 0 in the others; all 0 if there is no such lane."""

    def emit(builder: Any, index: Any) -> Any:
        first = builder.insert_element(ir.Constant(_INTEGERS, None), index, ir.IntType(32)(0))
        numbers = ir.Constant(_INTEGERS, list(range(LANES)))
        same = builder.icmp_signed("==", _shuffle(builder, first, [0] * LANES), numbers)
        return builder.select(same, _constant(1.0), _constant(0.0))

    return _inline(_lanes(types.int64), emit)


@intrinsic
def fma(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """``left * right + addend``."""
    return _inline(_lanes(_lanes, _lanes, _lanes), _fused)


@intrinsic
def maximum(typing: Any, left: Any, right: Any) -> Any:
    """The larger number in each lane."""
    return _inline(_lanes(_lanes, _lanes), _larger)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    return _inline(types.float64(_lanes), lambda b, value: _reduce(b, value, b.fadd))


@intrinsic
def largest(typing: Any, vector: Any) -> Any:
    """The largest of the lanes."""

    def emit(builder: Any, value: Any) -> Any:
        return _reduce(builder, value, lambda left, right: _larger(builder, left, right))

    return _inline(types.float64(_lanes), emit)


@intrinsic
def exp(typing: Any, vector: Any) -> Any:
    """``exp`` of numbers up to 709, to a relative error of 1e-13. Below -500 it gives 0.

    With x = k log 2 + r, this is a series in r times 2**k. Adding 1.5 * 2**52 rounds k and leaves
    it in the low bits. The early cut to zero keeps later products clear of slow subnormals.
    """

    def emit(builder: Any, x: Any) -> Any:
        rounder = _constant(1.5 * 2**52 + 1023)
        shifted = _fused(builder, x, _constant(1 / math.log(2)), rounder)
        r = _fused(builder, builder.fsub(shifted, rounder), _constant(-math.log(2)), x)
        terms = [_constant(1 / math.factorial(power)) for power in range(12)]
        while len(terms) > 1:  # Estrin's scheme has a third of the latency of Horner's.
            pairs = zip(terms[::2], terms[1::2], strict=False)
            odd_one = terms[-1:] if len(terms) % 2 else []
            terms = [_fused(builder, high, r, low) for low, high in pairs] + odd_one
            r = builder.fmul(r, r)
        bits = builder.shl(builder.bitcast(shifted, _INTEGERS), ir.Constant(_INTEGERS, [52] * 4))
        result = builder.fmul(terms[0], builder.bitcast(bits, _VECTOR))
        tiny = builder.fcmp_ordered("<", x, _constant(-500.0))
        return builder.select(tiny, _constant(0.0), result)

    return _inline(_lanes(_lanes), emit)
