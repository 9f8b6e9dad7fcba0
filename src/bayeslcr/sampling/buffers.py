"""A new state, and room for the kernels to work in."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayeslcr.families import FAMILIES
from bayeslcr.families.base import Family
from bayeslcr.kernels.items import METHODS
from bayeslcr.kernels.likelihood.rows import pass_rows, run_pass
from bayeslcr.kernels.likelihood.slab import BOARD, FIRST_COLUMN_SECTION, TICKET
from bayeslcr.kernels.numerics.arrays import Integers
from bayeslcr.kernels.numerics.calls import address
from bayeslcr.kernels.numerics.lanes import LANES, TILE
from bayeslcr.kernels.state import Rows, State, Work

_ROWS_A_SLAB = 16384


def capacity_for(classes: int) -> int:
    """The number of lanes that so many classes take."""
    return math.ceil(classes / LANES) * LANES


def new_state(rows: Rows, classes: int, capacity: int) -> State:
    """A state with everything included and all parameters zero."""
    cells, columns = rows.heads[-1], rows.design.shape[1]
    return State(
        parameters=np.zeros((cells + columns, capacity)),
        table=np.zeros((cells, capacity)),
        statistics=np.zeros((cells + columns, capacity)),
        labels=np.zeros(len(rows.counts), np.int8),
        items=np.ones(len(rows.families), bool),
        columns=np.ones(columns, bool),
        prior_scales=np.ones(columns),
        classes=np.array([classes], np.int64),
        baseline=np.zeros(1, np.int64),
        sweep=np.zeros(1, np.int64),
        concentration=np.ones(1),
    )


def new_work(
    rows: Rows,
    capacity: int,
    stop: Integers | None = None,
    *,
    passes: bool = True,
    families: bool = True,
) -> Work:
    """Buffers for these rows. Pages that are never written cost no memory.

    A task that makes no ``passes``, or calls no ``families``, is spared their room and their code.
    """
    count = len(rows.tiles) * TILE if passes else 0
    cells, columns, features = int(rows.heads[-1]), rows.design.shape[1], len(rows.feature_cells)
    slabs = int(np.clip(count // _ROWS_A_SLAB, 1, 32))
    board = np.zeros(len(BOARD), np.int64)
    board[TICKET] = slabs
    sections = FIRST_COLUMN_SECTION + columns + features
    return Work(
        row_pass=address(pass_rows, run_pass) if passes else 0,
        methods=_methods(rows.families if families else rows.families[:0]),
        node_table=aligned((len(rows.nodes) * capacity,)),
        feature_table=np.zeros((features, capacity)),
        log_odds=np.zeros((columns, capacity)),
        active=np.zeros(columns, np.int64),
        board=board,
        stop=np.zeros(1, np.int64) if stop is None else stop,
        # Each line is whole cache lines, so that threads share none.
        node_sums=aligned((slabs, 2 * capacity * math.ceil(max(len(rows.nodes), cells) / 2))),
        sums=aligned((slabs, sections * capacity * LANES)),
        expected=aligned((count * capacity,)),
        posterior=aligned((count * capacity,)),
        values=np.zeros(count),
        expected_sizes=np.zeros(capacity),
        posterior_sizes=np.zeros(capacity),
        statistics=aligned((cells, capacity)),
        log_likelihood=np.full(1, np.nan),
        frozen=aligned((count * capacity,)),
        scales=np.zeros(count),
        frozen_sizes=np.zeros(capacity),
        is_frozen=np.zeros(1, np.int64),
    )


def _methods(codes: Integers) -> Integers:
    table = np.zeros((len(codes), len(METHODS)), np.int64)
    for code, family in enumerate(FAMILIES.values()):
        if code in codes:
            table[codes == code] = _addresses(family)
    return table


@cache
def _addresses(family: Family) -> list[int]:
    return [address(caller, getattr(family.routines, name)) for name, caller in METHODS.items()]


def aligned(shape: tuple[int, ...], kind: type = np.float64) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    room: NDArray[Any] = np.zeros(size + 16, kind)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + size].reshape(shape)
