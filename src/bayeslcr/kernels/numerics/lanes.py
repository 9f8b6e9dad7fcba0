"""Short vectors of doubles: four classes side by side, or a tile of sixteen rows.

Numba's vectoriser gives up on table look-ups, ``exp`` and ``log``, which is most of our work. These
operations emit portable LLVM vector instructions directly. Offsets count elements from the start
of a C-ordered array of any shape, and are checked only with ``NUMBA_BOUNDSCHECK=1``.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from bayeslcr.kernels.numerics.jit import inlined, intrinsic

LANES = 4
TILE = 16
EXP_FLOOR = -300.0

Lanes = Any  # a vector of either length, which exists only in compiled code


@inlined
def padded(classes: int) -> int:
    """The number of lanes that so many classes take."""
    return (classes + LANES - 1) // LANES * LANES


class _Vector(types.Type):
    def __init__(self, size: int) -> None:
        self.size = size
        super().__init__(name=f"Vector{size}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.DoubleType(), kind.size))


def _arithmetic(python_operator: Callable[..., Any], instruction: str) -> None:
    @type_callable(python_operator)
    def typer(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, _Vector) and left == right else None

    @lower_builtin(python_operator, _Vector, _Vector)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _arithmetic(getattr(operator, _name), _instruction)
    _arithmetic(getattr(operator, f"i{_name}"), _instruction)


def _inline(signature: Any, emit: Callable[..., Any]) -> Any:
    return signature, lambda context, builder, _, arguments: emit(builder, *arguments)


def _filled(size: int, value: float) -> Any:
    kind = ir.IntType(64) if isinstance(value, int) else ir.DoubleType()
    return ir.Constant(ir.VectorType(kind, size), [value] * size)


def _shuffle(builder: Any, left: Any, right: Any, order: Any) -> Any:
    indices = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), list(order))
    return builder.shuffle_vector(left, right, indices)


def _broadcast(builder: Any, number: Any, size: int) -> Any:
    empty = ir.Constant(ir.VectorType(number.type, size), None)
    first = builder.insert_element(empty, number, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * size)


def _fused(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    kind, name = ir.FunctionType(left.type, [left.type] * 3), f"llvm.fmuladd.v{left.type.count}f64"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, [left, right, addend])


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _halved(builder: Any, vector: Any, size: int) -> Any:
    while (half := vector.type.count // 2) >= size:
        parts = (_shuffle(builder, vector, vector, range(at, at + half)) for at in (0, half))
        vector = builder.fadd(*parts)
    return vector


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """By Estrin's scheme, which has a third of the latency of Horner's."""
    terms = [_filled(x.type.count, value) for value in coefficients]
    while len(terms) > 1:
        pairs, odd_one = zip(terms[::2], terms[1::2], strict=False), terms[len(terms) // 2 * 2 :]
        terms = [_fused(builder, high, x, low) for low, high in pairs] + odd_one
        x = builder.fmul(x, x)
    return terms[0]


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    offset = arguments[1]
    if context.enable_boundscheck:
        last = builder.add(offset, offset.type(getattr(kind, "count", 1) - 1))
        for index in (offset, last):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [offset]), kind.as_pointer())


def _loader(result: Callable[[Any], Any]) -> Any:
    def load(typing: Any, array: Any, offset: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            kind = context.get_data_type(signature.return_type)
            pointer = _pointer(context, builder, signature, arguments, kind)
            return builder.load(pointer, align=array.dtype.bitwidth // 8, typ=kind)

        return result(array)(array, types.intp), emit

    return intrinsic(load)


def _splatter(size: int) -> Any:
    def splat(typing: Any, value: Any) -> Any:
        return _inline(_Vector(size)(types.float64), lambda b, x: _broadcast(b, x, size))

    return intrinsic(splat)


# (array, offset): a vector, or one element without the test for a negative index.
load = _loader(lambda array: _Vector(LANES))
load_tile = _loader(lambda array: _Vector(TILE))
element = _loader(lambda array: array.dtype)

# (number): a vector of it.
splat = _splatter(LANES)
splat_tile = _splatter(TILE)


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector, starting at ``offset``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], pointer, align=8)

    return types.void(array, types.intp, vector), emit


@intrinsic
def add_to(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Add a vector to the one that starts at ``offset``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        added = arguments[2]
        pointer = _pointer(context, builder, signature, arguments, added.type)
        held = builder.load(pointer, align=8, typ=added.type)
        builder.store(builder.fadd(held, added), pointer, align=8)

    return types.void(array, types.intp, vector), emit


@intrinsic
def one_hot(typing: Any, lane: Any) -> Any:
    """1 in the given one of four lanes and 0 in the others; all 0 if there is no such lane."""

    def emit(builder: Any, index: Any) -> Any:
        numbers = ir.Constant(ir.VectorType(index.type, LANES), list(range(LANES)))
        same = builder.icmp_signed("==", _broadcast(builder, index, LANES), numbers)
        return builder.select(same, _filled(LANES, 1.0), _filled(LANES, 0.0))

    return _inline(_Vector(LANES)(types.int64), emit)


@intrinsic
def fma(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """``left * right + addend``."""
    return _inline(left(left, left, left), _fused)


@intrinsic
def maximum(typing: Any, left: Any, right: Any) -> Any:
    """The larger number in each lane."""
    return _inline(left(left, left), _larger)


@intrinsic
def fold(typing: Any, vector: Any) -> Any:
    """Four lanes with the same sum as a tile."""
    return _inline(_Vector(LANES)(vector), lambda builder, x: _halved(builder, x, LANES))


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, x: Any) -> Any:
        return builder.extract_element(_halved(builder, x, 1), ir.IntType(32)(0))

    return _inline(types.float64(vector), emit)


@intrinsic
def largest(typing: Any, vector: Any) -> Any:
    """The largest of the lanes."""

    def emit(builder: Any, x: Any) -> Any:
        while half := x.type.count // 2:
            x = _larger(
                builder, *(_shuffle(builder, x, x, range(at, at + half)) for at in (0, half))
            )
        return builder.extract_element(x, ir.IntType(32)(0))

    return _inline(types.float64(vector), emit)


@intrinsic
def transpose(typing: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    """Four vectors of four lanes, turned so that lanes become vectors."""

    def emit(context: Any, builder: Any, signature: Any, rows: Any) -> Any:
        even, odd = [0, 4, 2, 6], [1, 5, 3, 7]
        mixed = [
            [_shuffle(builder, rows[at], rows[at + 1], lanes) for at in (0, 2)]
            for lanes in (even, odd)
        ]
        columns = [
            _shuffle(builder, front, back, half)
            for half in ([0, 1, 4, 5], [2, 3, 6, 7])
            for front, back in mixed
        ]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(first, LANES)(first, first, first, first), emit


@intrinsic
def exp(typing: Any, vector: Any) -> Any:
    """``exp`` of numbers up to 709, to a relative error of 1e-13. Lower ones count as EXP_FLOOR.

    With x = k log 2 + r, this is a series in r times 2**k. Adding 1.5 * 2**52 rounds k and leaves
    it in the low bits. The floor keeps a product of two results from vanishing.
    """

    def emit(builder: Any, x: Any) -> Any:
        size = vector.size
        x = _larger(builder, _filled(size, EXP_FLOOR), x)
        rounder = _filled(size, 1.5 * 2**52 + 1023)
        shifted = _fused(builder, x, _filled(size, 1 / math.log(2)), rounder)
        r = _fused(builder, builder.fsub(shifted, rounder), _filled(size, -math.log(2)), x)
        series = _polynomial(builder, r, [1 / math.factorial(power) for power in range(12)])
        bits = builder.shl(builder.bitcast(shifted, _filled(size, 0).type), _filled(size, 52))
        return builder.fmul(series, builder.bitcast(bits, x.type))

    return _inline(vector(vector), emit)


@intrinsic
def log(typing: Any, vector: Any) -> Any:
    """``log`` of positive normal numbers, to an error of 1e-15; NaN for NaN or infinity.

    With x = m 2**k and m within a factor sqrt(2) of 1, log m is 2 atanh((m - 1) / (m + 1)).
    """

    def emit(builder: Any, x: Any) -> Any:
        size, one, root_half = vector.size, 0x3FF0000000000000, 0x3FE6A09E667F3BCD
        bits = builder.bitcast(x, _filled(size, 0).type)
        biased = builder.lshr(builder.add(bits, _filled(size, one - root_half)), _filled(size, 52))
        scaled = builder.sub(
            builder.add(bits, _filled(size, one)), builder.shl(biased, _filled(size, 52))
        )
        m = builder.bitcast(scaled, x.type)
        k = builder.bitcast(builder.or_(biased, _filled(size, 0x4330000000000000)), x.type)
        k = builder.fadd(builder.fsub(k, _filled(size, 2.0**52 + 1023)), builder.fsub(x, x))
        s = builder.fdiv(builder.fsub(m, _filled(size, 1.0)), builder.fadd(m, _filled(size, 1.0)))
        series = _polynomial(builder, builder.fmul(s, s), [2 / odd for odd in range(1, 20, 2)])
        return _fused(builder, k, _filled(size, math.log(2)), builder.fmul(s, series))

    return _inline(vector(vector), emit)
