"""The items' part of a rough pass, by look-ups in the trie, with a class in each lane."""

from bayeslcr.kernels.numerics.jit import inlined, kernel
from bayeslcr.kernels.numerics.lanes import LANES, TILE, add_to, element, load, store
from bayeslcr.kernels.numerics.singles import (
    BAND,
    STRIP,
    gather,
    load_band,
    load_by_row,
    narrowed,
    scatter,
    sheet_of,
    single_band,
    store_by_class,
    widened,
)
from bayeslcr.kernels.state import Rows, State, Work


@kernel
def tabulate_nodes(rows: Rows, state: State, work: Work) -> None:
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


@inlined
def look_up(rows: Rows, work: Work, slab: int, tile: int, classes: int, at: int) -> None:
    """Write a tile's log L in the classes' strips, from ``at`` on, added to the slab's starts."""
    groups, starts = rows.leaves.shape[1] * TILE, work.rough.starts
    for lane in range(0, classes, BAND):
        logs = sheet_of(load_band(starts, slab * starts.shape[1] + lane))
        for leaf in range(tile * groups, (tile + 1) * groups, TILE):
            logs += gather(work.rough.node_table, lane * len(rows.nodes), rows.leaves, leaf)
        store_by_class(work.rough.lines, at + lane * STRIP, logs)


@inlined
def tally(rows: Rows, work: Work, slab: int, tile: int, classes: int, at: int) -> None:
    """Add a tile's weighted q, from the same places, to its leaves."""
    groups, sums = rows.leaves.shape[1] * TILE, work.rough.node_sums
    for lane in range(0, classes, BAND):
        chances = load_by_row(work.rough.lines, at + lane * STRIP)
        for leaf in range(tile * groups, (tile + 1) * groups, TILE):
            scatter(sums, slab * sums.shape[1] + lane * len(rows.nodes), rows.leaves, leaf, chances)


@kernel
def count_from_nodes(rows: Rows, classes: int, work: Work) -> None:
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
