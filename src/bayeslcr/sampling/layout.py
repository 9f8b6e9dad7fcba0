"""Coded data as the arrays that kernels take, and room for them to work in."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.kernels.likelihood.slab import BOARD, TICKET
from bayeslcr.kernels.numerics.lanes import LANES, TILE
from bayeslcr.kernels.state import CLASSES, Floats, Integers, Rows, State, Work

_MOST_NODES = 256  # of one group of items, so that the tables stay in cache
_ROWS_A_NODE = 6  # a node costs about as much as this many rows save by it
_ROWS_A_SLAB = 16384


def merge_rows(answers: NDArray[np.int8], design: Floats) -> tuple[Integers, Integers]:
    """The first of each set of identical rows, and each row's set. Few repeats are left alone."""
    everyone = np.arange(len(answers))
    sets, count = np.zeros(len(answers), np.int64), 1
    for column in (*design.T[1:], *answers.T):
        codes, values = pd.factorize(column)
        sets, distinct = pd.factorize(sets * len(values) + codes)
        count = len(distinct)
        if count > 0.9 * len(answers):
            return everyone, everyone
    firsts = np.zeros(count, np.int64)
    firsts[sets[::-1]] = everyone[::-1]
    return firsts, sets


def lay_out(
    answers: NDArray[np.int8], levels: Sequence[int], design: Floats, weights: NDArray[np.number]
) -> Rows:
    """Rows for the kernels. Items are grouped so that one look-up covers several answers."""
    heads = np.concatenate([[0], np.cumsum(np.add(levels, 1))]).astype(np.int64)
    most = min(_MOST_NODES, len(answers) // _ROWS_A_NODE)
    nodes, leaves, used = [np.zeros((1, 2), np.int64)], [], 1
    first, count, local = 0, 1, np.zeros(len(answers), np.int32)  # the open group's last layer
    for item, level in enumerate(levels):
        own = answers[:, item].astype(np.int32) + 1
        keys = local * np.int32(level + 1) + own
        seen = np.bincount(keys, minlength=count * (level + 1)) > 0
        if item and seen.sum() > most:
            leaves.append(local + np.int32(first))
            first, keys, seen = 0, own, np.bincount(own, minlength=level + 1) > 0
        parents, cells = np.divmod(np.flatnonzero(seen), level + 1)
        nodes.append(np.column_stack([first + parents, heads[item] + cells]))
        first, count, local = used, len(cells), (np.cumsum(seen, dtype=np.int32) - 1)[keys]
        used += count
    leaves.append(local + np.int32(first))
    design = np.array(design, float, order="C")
    return Rows(
        answers=np.array(answers, np.int8, order="C"),
        design=design,
        weights=np.array(weights, float),
        heads=heads,
        nodes=np.concatenate(nodes).astype(np.int32),
        leaves=_tiled([own * np.int32(LANES) for own in leaves], np.int32),
        tiles=_tiled([weights, *design.T[1:]], np.float64),
        queue=np.zeros((0, 2), np.int64),
        gram=np.ascontiguousarray(design.T @ (design * weights[:, None]) / weights.sum()),
    )


def with_queue(rows: Rows) -> Rows:
    """The rows, with an order of visits in which identical ones follow each other."""
    sets = merge_rows(rows.answers, rows.design)[1]
    order = np.argsort(sets, kind="stable")
    return rows._replace(queue=np.column_stack([order, np.diff(sets[order], prepend=-1) == 0]))


def _tiled(columns: list[NDArray[Any]], kind: type) -> NDArray[Any]:
    """(tile, column, row in the tile), with zeros after the last row."""
    spare = -len(columns[0]) % TILE
    shape = ((len(columns[0]) + spare) // TILE, len(columns), TILE)
    tiled = _aligned(math.prod(shape), kind).reshape(shape)
    for at, column in enumerate(columns):
        tiled[:, at] = np.pad(column, (0, spare)).reshape(-1, TILE)
    return tiled


def answer_cells(heads: Integers) -> Integers:
    """The cells that stand for answers, in order."""
    return np.delete(np.arange(heads[-1]), heads[:-1])


def capacity_for(classes: int) -> int:
    """The number of lanes that so many classes take."""
    return -(-classes // LANES) * LANES


def new_state(rows: Rows, classes: int, capacity: int) -> State:
    """A state with everything included and all parameters zero."""
    shape = (rows.heads[-1] + rows.design.shape[1], capacity)
    counters = np.zeros(3, np.int64)
    counters[CLASSES] = classes
    return State(
        parameters=np.zeros(shape),
        statistics=np.zeros(shape),
        labels=np.zeros(len(rows.weights), np.int8),
        items=np.ones(len(rows.heads) - 1, bool),
        columns=np.ones(rows.design.shape[1], bool),
        prior_scales=np.ones(rows.design.shape[1]),
        counters=counters,
        concentration=np.ones(1),
    )


def new_work(rows: Rows, capacity: int, stop: Integers | None = None) -> Work:
    """Buffers for passes over these rows. Pages that are never written cost no memory."""
    count, columns = len(rows.tiles) * TILE, rows.design.shape[1]
    table = (len(rows.nodes) + int(rows.heads[-1]) + LANES * (columns + 2)) * capacity
    slabs = int(np.clip(count // _ROWS_A_SLAB, 1, 32))
    board = np.zeros(len(BOARD), np.int64)
    board[TICKET] = slabs
    return Work(
        table=_aligned(table),
        sums=_aligned(slabs * table).reshape(slabs, table),
        frozen=_aligned(count * capacity),
        expected=_aligned(count * capacity),
        posterior=_aligned(count * capacity),
        scales=np.zeros(count),
        values=np.zeros(count),
        sizes=np.zeros((2, capacity)),
        active=np.zeros(columns, np.int64),
        board=board,
        stop=np.zeros(1, np.int64) if stop is None else stop,
    )


def _aligned(size: int, kind: type = np.float64) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    room: NDArray[Any] = np.zeros(size + 16, kind)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + size]
