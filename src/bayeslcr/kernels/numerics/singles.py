"""Vectors in single precision, which has twice the lanes, for sums that need not be exact.

A band has eight classes side by side. A sheet has a band for each of a tile's sixteen rows or, once
it is turned, a tile for each of the band's classes. The operations of ``lanes.py`` take them too.
"""

from typing import Any

from llvmlite import ir
from numba import types

from bayeslcr.kernels.numerics.jit import intrinsic
from bayeslcr.kernels.numerics.lanes import LANES, TILE
from bayeslcr.kernels.numerics.vectors import (
    VectorType,
    broadcast,
    inline,
    joined,
    pointer,
    shuffle,
    split,
)

BAND = 8

_BAND_TYPE = ir.VectorType(ir.FloatType(), BAND)
_SHEET = VectorType(BAND * TILE, 32)


def _splatter(size: int) -> Any:
    def splat(typing: Any, value: Any) -> Any:
        return inline(VectorType(size, 32)(types.float32), lambda b, x: broadcast(b, x, size))

    return intrinsic(splat)


def _loader(size: int) -> Any:
    def load(typing: Any, array: Any, offset: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            kind = ir.VectorType(ir.FloatType(), size)
            place = pointer(context, builder, array, arguments[0], arguments[1], kind)
            return builder.load(place, align=4, typ=kind)

        return VectorType(size, 32)(array.copy(dtype=types.float32), types.intp), emit

    return intrinsic(load)


# (number): a vector of it.
single_band, single_tile = map(_splatter, (BAND, TILE))
# (array, offset): a vector.
load_band, load_sheet = map(_loader, (BAND, BAND * TILE))


@intrinsic
def sheet_of(typing: Any, band: Any) -> Any:
    """The sheet in which every row has this band."""
    return inline(_SHEET(VectorType(BAND, 32)), lambda builder, x: joined(builder, [x] * TILE))


@intrinsic
def narrowed(typing: Any, vector: Any) -> Any:
    """Doubles, rounded to singles."""
    kind = ir.VectorType(ir.FloatType(), vector.size)
    return inline(VectorType(vector.size, 32)(vector), lambda builder, x: builder.fptrunc(x, kind))


@intrinsic
def widened(typing: Any, vector: Any) -> Any:
    """Singles, as doubles."""
    kind = ir.VectorType(ir.DoubleType(), vector.size)
    return inline(VectorType(vector.size)(vector), lambda builder, x: builder.fpext(x, kind))


def _bands(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Each row's place, for the arguments of `gather`. A leaf is four times its node."""
    table, block, leaves, first = arguments[:4]
    places = []
    for row in range(TILE):
        at = builder.add(first, first.type(row))
        leaf = pointer(context, builder, signature.args[2], leaves, at, ir.IntType(32))
        leaf = builder.zext(builder.load(leaf, typ=ir.IntType(32)), block.type)
        offset = builder.add(block, builder.mul(leaf, block.type(BAND // LANES)))
        places.append(pointer(context, builder, signature.args[0], table, offset, _BAND_TYPE))
    return places


@intrinsic
def gather(typing: Any, table: Any, block: Any, leaves: Any, first: Any) -> Any:
    """The sheet of the bands, in one ``block`` of a table, of 16 leaves from the ``first`` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = _bands(context, builder, signature, arguments)
        return joined(builder, [builder.load(at, align=4, typ=_BAND_TYPE) for at in places])

    return _SHEET(table, types.intp, leaves, types.intp), emit


@intrinsic
def scatter(typing: Any, table: Any, block: Any, leaves: Any, first: Any, sheet: Any) -> Any:
    """Add a sheet to the bands that `gather` would read."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = _bands(context, builder, signature, arguments)
        for place, added in zip(places, split(builder, arguments[4], BAND), strict=True):
            held = builder.load(place, align=4, typ=_BAND_TYPE)
            builder.store(builder.fadd(held, added), place, align=4)

    return types.void(table, types.intp, leaves, types.intp, _SHEET), emit


@intrinsic
def by_class(typing: Any, sheet: Any) -> Any:
    """Turn a sheet of rows. Each round takes the even lanes to the front, and the odd behind."""

    def emit(builder: Any, x: Any) -> Any:
        tiles = split(builder, x, TILE)
        for _ in range(BAND.bit_length() - 1):
            pairs = list(zip(tiles[::2], tiles[1::2], strict=True))
            orders = range(0, 2 * TILE, 2), range(1, 2 * TILE, 2)
            tiles = [shuffle(builder, *pair, order) for order in orders for pair in pairs]
        return joined(builder, tiles)

    return inline(_SHEET(_SHEET), emit)


@intrinsic
def by_row(typing: Any, sheet: Any) -> Any:
    """Turn it back. Each round deals the front half's lanes in among the back half's."""

    def emit(builder: Any, x: Any) -> Any:
        tiles = split(builder, x, TILE)
        half, dealt = BAND // 2, [lane // 2 + lane % 2 * TILE for lane in range(2 * TILE)]
        for _ in range(BAND.bit_length() - 1):
            pairs = zip(tiles[:half], tiles[half:], strict=True)
            orders = dealt[:TILE], dealt[TILE:]
            tiles = [shuffle(builder, *pair, order) for pair in pairs for order in orders]
        return joined(builder, tiles)

    return inline(_SHEET(_SHEET), emit)
