"""The pass over the rows in single precision, for coded items and whole predictors.

It is that of ``slab.py`` with twice the lanes, and always in logs. Its relative error is about
1e-6. That is no loss to a Hamiltonian move, which may steer by any function of the position as long
as its test is exact; nor to a climb, until it nears the top.
"""

import math
from typing import NamedTuple

from bayeslcr.kernels.likelihood.rows import pass_slabs, total_answers
from bayeslcr.kernels.likelihood.slab import (
    CLASSES,
    COLUMNS,
    FIRST_COLUMN_SECTION,
    LIKELIHOOD_SECTION,
    SIZE_SECTION,
    TASK,
    VALUE,
    clear_sums,
)
from bayeslcr.kernels.numerics.jit import inlined, int64, kernel, routine
from bayeslcr.kernels.numerics.lanes import (
    LANES,
    TILE,
    add_to,
    element,
    exp,
    fma,
    fold,
    load,
    load_tile,
    log,
    maximum,
    splat,
    store,
)
from bayeslcr.kernels.numerics.singles import (
    BAND,
    by_class,
    by_row,
    gather,
    load_band,
    load_sheet,
    narrowed,
    scatter,
    sheet_of,
    single_band,
    single_tile,
    widened,
)
from bayeslcr.kernels.numerics.vectors import Lanes
from bayeslcr.kernels.state import Rows, State, Work

BATCH = 16  # tiles that go through each stage together, so that none waits for its own results


@kernel
def _tabulate_items(rows: Rows, state: State, work: Work) -> None:
    """Give each trie node the log likelihood of the answers on the way to it."""
    nodes, node_table, by_cell = rows.nodes, work.rough.node_table, work.rough.by_cell
    cells, capacity = state.table.shape
    for lane in range(0, state.classes[0], BAND):
        for part in range(0, min(BAND, capacity - lane), LANES):
            for cell in range(cells):
                entries = load(state.table, cell * capacity + lane + part)
                store(by_cell, cell * BAND + part, narrowed(entries))
        block = lane * len(nodes)
        for node in range(1, len(nodes)):
            parent = load_band(node_table, block + element(nodes, 2 * node) * BAND)
            answer = load_band(by_cell, element(nodes, 2 * node + 1) * BAND)
            store(node_table, block + node * BAND, parent + answer)


@kernel
def _count_answers(rows: Rows, classes: int, work: Work) -> None:
    """Turn the weight at every slab's leaves into that of each answer."""
    nodes, sums, by_cell = rows.nodes, work.rough.node_sums, work.rough.by_cell
    cells, capacity = work.statistics.shape
    for lane in range(0, classes, BAND):
        block = lane * len(nodes)
        for slab in range(1, len(sums)):
            for offset in range(block, block + len(nodes) * BAND, BAND):
                add_to(sums, offset, load_band(sums, slab * sums.shape[1] + offset))
        for cell in range(cells):
            store(by_cell, cell * BAND, single_band(0.0))
        for node in range(len(nodes) - 1, 0, -1):
            weight = load_band(sums, block + node * BAND)
            add_to(sums, block + element(nodes, 2 * node) * BAND, weight)
            add_to(by_cell, element(nodes, 2 * node + 1) * BAND, weight)
        for part in range(0, min(BAND, capacity - lane), LANES):
            for cell in range(cells):
                counts = widened(load(by_cell, cell * BAND + part))
                store(work.statistics, cell * capacity + lane + part, counts)
    total_answers(rows, classes, work.statistics)


@routine
def run_rough_pass(rows: Rows, state: State, work: Work, task: int) -> float:
    """The routine behind `pass_rows` for a ROUGH task."""
    _tabulate_items(rows, state, work)
    likelihood = pass_slabs(rows, state, work, task, int64(0))
    _count_answers(rows, state.classes[0], work)
    return likelihood


class _Batch(NamedTuple):
    """A run of tiles, and their places in ``work.rough.lines``.

    Each has a record of tiles: its log L, which become its q; its pi; and its included columns.
    """

    first: int
    last: int
    start: int  # of the first record
    stride: int  # from one record to the next
    expected: int  # within a record
    design: int


@inlined
def _softmax(rows: Rows, work: Work, batch: _Batch, part: int) -> Lanes:
    """Take one ``part`` of each record from logs to each class's part of the rows' weights.

    If the task has VALUE, returns the weighted sum of the logs of what they were divided by.
    """
    lines, section, value = work.rough.lines, work.board[CLASSES] * TILE, splat(0.0)
    for tile in range(batch.first, batch.last):
        start = batch.start + (tile - batch.first) * batch.stride + part
        weights = narrowed(load_tile(rows.tiles, tile * rows.tiles.shape[1] * TILE))
        peak, mass = load_tile(lines, start), single_tile(0.0)
        for at in range(start + TILE, start + section, TILE):
            peak = maximum(peak, load_tile(lines, at))
        for at in range(start, start + section, TILE):
            odds = exp(load_tile(lines, at) - peak)
            store(lines, at, odds)
            mass += odds
        scale = weights / mass
        for at in range(start, start + section, TILE):
            store(lines, at, load_tile(lines, at) * scale)
        if work.board[TASK] & VALUE:
            value += widened(fold(weights * (peak + log(mass))))
    return value


@inlined
def _add_log_odds(rows: Rows, work: Work, batch: _Batch) -> None:
    """Write each record's columns and its log odds, and add those to its log L."""
    lines, end = work.rough.lines, batch.start + (batch.last - batch.first) * batch.stride
    tiles = rows.tiles
    for column in range(1, work.board[COLUMNS]):
        source = (batch.first * tiles.shape[1] + element(work.active, column)) * TILE
        for at in range(batch.start + batch.design + column * TILE, end, batch.stride):
            store(lines, at, narrowed(load_tile(tiles, source)))
            source += tiles.shape[1] * TILE
    for at in range(batch.start + batch.expected, end, batch.stride):
        store(lines, at, single_tile(0.0))  # The first class's are 0.
    for group in range(1, work.board[CLASSES]):
        odds = batch.expected + group * TILE
        intercept = single_tile(work.log_odds[0, group])
        for record in range(batch.start, end, batch.stride):
            store(lines, record + odds, intercept)
        for column in range(1, work.board[COLUMNS]):
            slope, x = single_tile(work.log_odds[column, group]), batch.design + column * TILE
            for record in range(batch.start, end, batch.stride):
                add_to(lines, record + odds, slope * load_tile(lines, record + x))
        for record in range(batch.start, end, batch.stride):
            add_to(lines, record + group * TILE, load_tile(lines, record + odds))


@inlined
def _add_sums(work: Work, batch: _Batch, sums: int) -> None:
    """Add to the sums of pi and of x (q - pi). With the intercept alone, pi is left out."""
    lines, end = work.rough.lines, batch.start + (batch.last - batch.first) * batch.stride
    columns, section = work.board[COLUMNS], work.board[CLASSES] * TILE
    for at in range(0, section, TILE):
        size = surplus = single_tile(0.0)
        for record in range(batch.start, end, batch.stride):
            residual = load_tile(lines, record + at)
            if columns > 1:
                pi = load_tile(lines, record + batch.expected + at)
                size += pi
                residual -= pi
                store(lines, record + batch.expected + at, residual)
            surplus += residual
        add_to(lines, sums + at, size)
        add_to(lines, sums + section + at, surplus)
        for column in range(1, columns if at else 1):  # The first class's follow from the others'.
            slope, x = single_tile(0.0), batch.design + column * TILE
            for record in range(batch.start, end, batch.stride):
                residual = load_tile(lines, record + batch.expected + at)
                slope = fma(load_tile(lines, record + x), residual, slope)
            add_to(lines, sums + (1 + column) * section + at, slope)


@kernel
def _write_sums(work: Work, slab: int, whole_odds: float) -> None:
    """From the slab's tiles of sums to ``work.sums``."""
    classes, columns, lines = work.board[CLASSES], work.board[COLUMNS], work.rough.lines
    sizes = slab * work.sums.shape[1] + SIZE_SECTION * classes * LANES
    residuals = slab * work.sums.shape[1] + FIRST_COLUMN_SECTION * classes * LANES
    for index in range((1 + columns) * classes):
        summed = widened(load_tile(lines, slab * lines.shape[1] + index * TILE))
        store(work.sums, sizes + index * LANES, fold(summed))
    if columns == 1:
        weight = splat(0.0)
        for group in range(classes):
            weight += load(work.sums, residuals + group * LANES)
        for group in range(classes):
            size = weight * splat(work.log_odds[0, group] / whole_odds)
            store(work.sums, sizes + group * LANES, size)
            add_to(work.sums, residuals + group * LANES, splat(0.0) - size)


@routine
def rough_slab(rows: Rows, work: Work, slab: int) -> None:
    """Fill the slab's lines of ``work.sums`` and ``work.rough.node_sums``.

    Its line of ``work.rough.lines`` holds tiles of sums, and then a batch's records.
    """
    classes, columns = work.board[CLASSES], work.board[COLUMNS]
    leaves, nodes, groups = rows.leaves, len(rows.nodes), rows.leaves.shape[1] * TILE
    node_sums, lines = work.rough.node_sums, work.rough.lines
    width = (classes + BAND - 1) // BAND * BAND
    node_line, line = slab * node_sums.shape[1], slab * lines.shape[1]
    start, stride = line + (1 + columns) * classes * TILE, (width + classes + columns) * TILE
    clear_sums(work, slab, int64(0))
    for at in range(node_line, node_line + nodes * width, BAND):
        store(node_sums, at, single_band(0.0))
    for at in range(line, start, TILE):
        store(lines, at, single_tile(0.0))

    # If all rows have the same pi, ``work.log_odds`` has its odds, and each look-up starts from it.
    starts, whole_odds = work.rough.starts[slab], 0.0
    for group in range(classes if columns == 1 else 0):
        whole_odds += work.log_odds[0, group]
    for group in range(classes):
        starts[group] = math.log(work.log_odds[0, group] / whole_odds) if columns == 1 else 0.0

    end, value = len(leaves) * (slab + 1) // len(work.sums), splat(0.0)
    for first in range(len(leaves) * slab // len(work.sums), end, BATCH):
        last = min(first + BATCH, end)
        batch = _Batch(first, last, start, stride, width * TILE, (width + classes) * TILE)
        for lane in range(0, classes, BAND):
            for tile in range(first, last):
                logs = sheet_of(load_band(starts, lane))
                for leaf in range(tile * groups, (tile + 1) * groups, TILE):
                    logs += gather(work.rough.node_table, lane * nodes, leaves, leaf)
                store(lines, start + (tile - first) * stride + lane * TILE, by_class(logs))
        if columns > 1:
            _add_log_odds(rows, work, batch)
            value -= _softmax(rows, work, batch, batch.expected)
        value += _softmax(rows, work, batch, int64(0))
        _add_sums(work, batch, line)
        for lane in range(0, classes, BAND):
            for tile in range(first, last):
                at = start + (tile - first) * stride + lane * TILE
                chances = by_row(load_sheet(lines, at))
                for leaf in range(tile * groups, (tile + 1) * groups, TILE):
                    scatter(node_sums, node_line + lane * nodes, leaves, leaf, chances)
    store(work.sums, slab * work.sums.shape[1] + LIKELIHOOD_SECTION * classes * LANES, value)
    _write_sums(work, slab, whole_odds)
