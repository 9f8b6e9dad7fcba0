"""The likelihood with the labels summed out, and its gradient: one pass over the rows.

Rows are cut into slabs whose number depends on the data alone. Any thread may take the next slab,
and the slabs' sums are added in order, so the result is the same on any number of threads.
"""

import math

import numpy as np

from bayeslcr.kernels.likelihood.slab import (
    ACTIVE,
    CLOSED,
    COUNTS,
    DONE,
    FREEZE,
    FROZEN,
    GROUPS,
    LOGS,
    TASK,
    TICKET,
    padded,
    pass_slab,
)
from bayeslcr.kernels.numerics.atomics import read, reset, take
from bayeslcr.kernels.numerics.jit import entry, int64, kernel
from bayeslcr.kernels.numerics.lanes import (
    EXP_FLOOR,
    LANES,
    element,
    exp,
    load,
    maximum,
    splat,
    store,
    total,
)
from bayeslcr.kernels.state import CLASSES, Floats, Rows, State, Work


@entry
def assist(rows: Rows, work: Work) -> None:
    """Lend this thread to the passes of another, until the board is closed."""
    while not read(work.board, CLOSED):
        if read(work.board, TICKET) < len(work.sums):
            slab = take(work.board, TICKET)
            if slab < len(work.sums):
                pass_slab(rows, work, slab)
                take(work.board, DONE)


@kernel
def pass_rows(rows: Rows, state: State, work: Work, task: int) -> float:
    """Run one pass at the state's parameters, and leave the class sizes in ``work.sizes``.

    Returns the log likelihood, if ``task`` has VALUE.
    """
    parameters, table, nodes, heads = state.parameters, work.table, rows.nodes, rows.heads
    classes, capacity, board, sums = (
        state.counters[CLASSES],
        parameters.shape[1],
        work.board,
        work.sums,
    )
    width, cells = padded(classes), heads[-1]
    slopes, columns = len(nodes) * width, 0
    if not task & FROZEN:
        deepest = splat(0.0)  # A bound on minus the log likelihood of any row in any class.
        for item in range(len(heads) - 1):
            rarest = splat(0.0)
            for offset in range(heads[item] * capacity, heads[item + 1] * capacity, capacity):
                for lane in range(0, width, LANES):
                    rarest = maximum(rarest, splat(0.0) - load(parameters, offset + lane))
            deepest += rarest
        store(sums, 0, deepest)
        logs = not max(max(sums[0, 0], sums[0, 1]), max(sums[0, 2], sums[0, 3])) < -EXP_FLOOR
        board[LOGS] = logs
        for lane in range(0, width, LANES):
            for cell in range(cells):  # The sums are free until the pass begins.
                own = load(parameters, cell * capacity + lane)
                store(sums, cell * LANES, own if logs else exp(own))
            block = lane * len(nodes)
            store(table, block, splat(0.0 if logs else 1.0))
            for node in range(1, len(nodes)):
                above = load(table, block + element(nodes, 2 * node) * LANES)
                own = load(sums, element(nodes, 2 * node + 1) * LANES)
                store(table, block + node * LANES, above + own if logs else above * own)
    peak = -math.inf
    for column in range(len(state.columns)):
        if state.columns[column]:
            for group in range(classes):
                own_odds = parameters[cells + column, group] - parameters[cells + column, 0]
                table[slopes + columns * classes + group] = own_odds
                peak = max(peak, own_odds)
            work.active[columns] = column
            columns += 1
    for group in range(classes if columns == 1 else 0):
        table[slopes + group] = math.exp(max(table[slopes + group] - peak, EXP_FLOOR))

    board[DONE], board[TASK], board[GROUPS], board[ACTIVE] = 0, task, classes, columns
    reset(board, TICKET)
    while read(board, DONE) < len(sums):
        if read(board, TICKET) < len(sums):
            slab = take(board, TICKET)
            if slab < len(sums):
                if not read(work.stop, 0):
                    pass_slab(rows, work, slab)
                take(board, DONE)
    sizes = slopes + columns * classes * LANES
    for slab in range(1, len(sums)):
        for offset in range(0 if task & COUNTS else slopes, sizes + (classes + 1) * LANES, LANES):
            store(sums, offset, load(sums, offset) + load(sums, slab * sums.shape[1] + offset))
    for group in range(classes):
        work.sizes[0, group] = total(load(sums, sizes + group * LANES))
        work.sizes[1, group] = work.sizes[0, group] + total(load(sums, slopes + group * LANES))
    return total(load(sums, sizes + classes * LANES))


@kernel
def freeze(rows: Rows, state: State, work: Work) -> Floats:
    """Store the answers' likelihood, and return class sizes that depend on it alone."""
    classes, cells = state.counters[CLASSES], rows.heads[-1]
    intercepts, columns = np.zeros(classes), np.zeros(len(state.columns), np.int64)
    for column in range(len(columns)):
        columns[column], state.columns[column] = state.columns[column], column == 0
    for group in range(classes):
        intercepts[group], state.parameters[cells, group] = state.parameters[cells, group], 0.0
    pass_rows(rows, state, work, int64(FREEZE))
    for column in range(len(columns)):
        state.columns[column] = columns[column]
    sizes = np.zeros(classes)
    for group in range(classes):
        state.parameters[cells, group] = intercepts[group]
        sizes[group] = work.sizes[1, group] + 0.5
    return sizes


@kernel
def collect_answers(rows: Rows, work: Work, out: Floats) -> None:
    """Turn the trie's tallies into answer counts, laid out as in ``State.statistics``."""
    nodes, heads, sums, capacity = rows.nodes, rows.heads, work.sums, out.shape[1]
    for lane in range(0, work.board[GROUPS], LANES):
        block = lane * len(nodes)
        for cell in range(heads[-1]):
            store(out, cell * capacity + lane, splat(0.0))
        for node in range(len(nodes) - 1, 0, -1):
            own = load(sums, block + node * LANES)
            above = block + element(nodes, 2 * node) * LANES
            cell = element(nodes, 2 * node + 1) * capacity + lane
            store(sums, above, load(sums, above) + own)
            store(out, cell, load(out, cell) + own)
        for item in range(len(heads) - 1):
            answered = splat(0.0)
            for cell in range(heads[item] + 1, heads[item + 1]):
                answered += load(out, cell * capacity + lane)
            store(out, heads[item] * capacity + lane, answered)


@kernel
def collect_slopes(rows: Rows, work: Work, out: Floats) -> None:
    """Write the log likelihood's gradient in the included coefficients."""
    classes = work.board[GROUPS]
    offset = len(rows.nodes) * padded(classes)
    for index in range(work.board[ACTIVE]):
        place = rows.heads[-1] + work.active[index]
        out[place, 0] = 0.0  # Over the classes, the gradient sums to zero.
        for group in range(1, classes):
            out[place, group] = total(load(work.sums, offset + (index * classes + group) * LANES))
            out[place, 0] -= out[place, group]
