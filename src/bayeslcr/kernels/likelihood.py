"""The likelihood with the labels summed out, and its gradient: one pass over the rows.

Rows are cut into slabs whose number depends on the data alone. Any thread may take the next slab,
and the slabs' sums are added in order, so the result is the same on any number of threads.
"""

import math

import numpy as np

from bayeslcr.kernels.atomics import read, reset, take
from bayeslcr.kernels.jit import entry, kernel
from bayeslcr.kernels.lanes import (
    LANES,
    element,
    exp,
    fma,
    largest,
    load,
    maximum,
    splat,
    store,
    total,
)
from bayeslcr.kernels.state import CLASSES, Floats, Rows, State, Work

# What a pass does besides the coefficients' gradient.
VALUE = 1  # compute the log likelihood
COUNTS = 2  # tally the expected answers by class
KEEP = 4  # leave every row's probabilities in Work.posterior and Work.expected
FREEZE = 8  # leave every row's answer likelihood in Work.frozen
FROZEN = 16  # read it from there, as the answer probabilities have not changed

# Positions in Work.board.
TICKET, DONE, TASK, WIDTH, ACTIVE, CLOSED = BOARD = range(6)

_TILE = 64  # rows at a time: short loops of independent rows keep the pipeline full
_ABSENT = -1e300  # the intercept of a padding lane


@kernel
def padded(classes: int) -> int:
    """The number of lanes that so many classes take."""
    return (classes + LANES - 1) // LANES * LANES


@kernel
def _slab(rows: Rows, work: Work, slab: int) -> None:
    design, weights, leaves, active = rows.design, rows.weights, rows.leaves, work.active
    table, frozen, expected, posterior = work.table, work.frozen, work.expected, work.posterior
    task, width, columns = work.board[TASK], work.board[WIDTH], work.board[ACTIVE]
    sums, groups, stride = work.sums[slab], leaves.shape[1], design.shape[1]
    slopes = len(rows.nodes) * width
    shares = slopes + columns * width
    for offset in range(0 if task & COUNTS else slopes, shares + width + LANES, LANES):
        store(sums, offset, splat(0.0))
    begin = len(weights) * slab // len(work.sums)
    end = len(weights) * (slab + 1) // len(work.sums)
    peaks, scales, value = np.zeros(2 * _TILE * LANES), np.zeros(2 * _TILE), 0.0

    for first in range(begin, end, _TILE):
        count = min(_TILE, end - first)
        origin = (first if task & KEEP else begin) * width
        for lane in range(0, width, LANES):
            for tile in range(count):
                row, here = first + tile, origin + tile * width + lane
                linear = load(table, slopes + lane)
                for column in range(1, columns):
                    x = splat(element(design, row * stride + element(active, column)))
                    linear = fma(x, load(table, slopes + column * width + lane), linear)
                if task & FROZEN:
                    answers = load(frozen, row * width + lane)
                else:
                    answers = splat(0.0)
                    for group in range(groups):
                        answers += load(table, element(leaves, row * groups + group) * width + lane)
                    if task & FREEZE:
                        store(frozen, row * width + lane, answers)
                joint = linear + answers
                store(expected, here, linear)
                store(posterior, here, joint)
                if lane:
                    linear = maximum(linear, load(peaks, 2 * tile * LANES))
                    joint = maximum(joint, load(peaks, (2 * tile + 1) * LANES))
                store(peaks, 2 * tile * LANES, linear)
                store(peaks, (2 * tile + 1) * LANES, joint)

        # Without predictors, the first row's expected probabilities serve the whole tile.
        spread = 1 if columns > 1 else 0
        for side in range(2):
            target = posterior if side else expected
            for tile in range(count if side or spread else 1):
                peak = largest(load(peaks, (2 * tile + side) * LANES))
                mass = splat(0.0)
                for here in range(origin + tile * width, origin + (tile + 1) * width, LANES):
                    odds = exp(load(target, here) - splat(peak))
                    store(target, here, odds)
                    mass += odds
                store(peaks, (2 * tile + side) * LANES, splat(peak))
                scales[2 * tile + side] = 1.0 / total(mass)
        if task & VALUE:
            for tile in range(count):
                source = 2 * tile * spread
                own = peaks[(2 * tile + 1) * LANES] - peaks[source * LANES]
                own += math.log(scales[source] / scales[2 * tile + 1])
                work.values[first + tile] = own
                value += weights[first + tile] * own

        for lane in range(0, width, LANES):
            share, surplus = splat(0.0), splat(0.0)
            before = load(expected, origin + lane) * splat(scales[0])
            for tile in range(count):
                row, here = first + tile, origin + tile * width + lane
                if spread:
                    before = load(expected, here) * splat(element(scales, 2 * tile))
                after = load(posterior, here) * splat(element(scales, 2 * tile + 1))
                store(expected, here, before)
                store(posterior, here, after)
                weight = splat(element(weights, row))
                residual = weight * (after - before)
                share = fma(weight, before, share)
                surplus += residual
                for column in range(1, columns):
                    x = splat(element(design, row * stride + element(active, column)))
                    offset = slopes + column * width + lane
                    store(sums, offset, fma(x, residual, load(sums, offset)))
                if task & COUNTS:
                    for group in range(groups):
                        offset = element(leaves, row * groups + group) * width + lane
                        store(sums, offset, fma(weight, after, load(sums, offset)))
            store(sums, slopes + lane, load(sums, slopes + lane) + surplus)
            store(sums, shares + lane, load(sums, shares + lane) + share)
    sums[shares + width] = value


@kernel
def _take_slabs(rows: Rows, work: Work) -> None:
    while read(work.board, TICKET) < len(work.sums):
        slab = take(work.board, TICKET)
        if slab < len(work.sums):
            if not read(work.stop, 0):
                _slab(rows, work, slab)
            take(work.board, DONE)


@entry
def assist(rows: Rows, work: Work) -> None:
    """Lend this thread to the passes of another, until the board is closed."""
    while not read(work.board, CLOSED):
        _take_slabs(rows, work)


@kernel
def pass_rows(rows: Rows, state: State, work: Work, task: int) -> float:
    """Run one pass at the state's parameters. Returns the log likelihood if ``task`` has VALUE."""
    parameters, table, nodes, sums = state.parameters, work.table, rows.nodes, work.sums
    classes, capacity, cells = state.counters[CLASSES], parameters.shape[1], rows.heads[-1]
    width = padded(classes)
    for lane in range(0, width, LANES):
        store(table, lane, splat(0.0))
        for node in range(1, 0 if task & FROZEN else len(nodes)):
            above = load(table, element(nodes, 2 * node) * width + lane)
            own = load(parameters, element(nodes, 2 * node + 1) * capacity + lane)
            store(table, node * width + lane, above + own)
    slopes, columns = len(nodes) * width, 0
    for column in range(len(state.columns)):
        if state.columns[column]:
            for group in range(width):
                absent = 0.0 if column else _ABSENT
                own_value = parameters[cells + column, group] if group < classes else absent
                table[slopes + columns * width + group] = own_value
            work.active[columns] = column
            columns += 1

    board = work.board
    board[DONE], board[TASK], board[WIDTH], board[ACTIVE] = 0, task, width, columns
    reset(board, TICKET)
    _take_slabs(rows, work)
    while read(board, DONE) < len(sums):
        pass
    last = slopes + (columns + 1) * width
    for slab in range(1, len(sums)):
        for offset in range(0 if task & COUNTS else slopes, last + LANES, LANES):
            store(sums, offset, load(sums, offset) + load(sums, slab * sums.shape[1] + offset))
    return sums[0, last]


@kernel
def class_mass(rows: Rows, work: Work, group: int) -> float:
    """The respondents that predictors alone put in a class, in the last pass."""
    return work.sums[0, (len(rows.nodes) + work.board[ACTIVE]) * work.board[WIDTH] + group]


@kernel
def collect(rows: Rows, work: Work, out: Floats) -> None:
    """Unpack the last pass's sums into an array laid out as ``State.statistics``.

    The cells get the answer counts, if they were tallied, and the included columns their sums.
    """
    nodes, heads, sums, width = rows.nodes, rows.heads, work.sums, work.board[WIDTH]
    capacity = out.shape[1]
    for lane in range(0, width, LANES):
        for place in range(len(out)):
            store(out, place * capacity + lane, splat(0.0))
        for index in range(work.board[ACTIVE]):
            own = load(sums, (len(nodes) + index) * width + lane)
            store(out, (heads[-1] + work.active[index]) * capacity + lane, own)
        if not work.board[TASK] & COUNTS:
            continue
        for node in range(len(nodes) - 1, 0, -1):
            own = load(sums, node * width + lane)
            above = element(nodes, 2 * node) * width + lane
            cell = element(nodes, 2 * node + 1) * capacity + lane
            store(sums, above, load(sums, above) + own)
            store(out, cell, load(out, cell) + own)
        for item in range(len(heads) - 1):
            answered = splat(0.0)
            for cell in range(heads[item] + 1, heads[item + 1]):
                answered += load(out, cell * capacity + lane)
            store(out, heads[item] * capacity + lane, answered)
