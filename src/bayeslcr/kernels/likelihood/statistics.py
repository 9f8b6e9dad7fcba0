"""Stage 3 of a pass: the expected sufficient statistics of independent items.

    S_ck = sum_i w_i r_ik s_ic

These are the E step of EM, and also the log likelihood's gradient in eta_ck. For the coded items,
each row adds w r to its leaves in the trie, and the leaves' sums are then carried up to the root.
"""

from bayeslcr.kernels.likelihood.structure import Mixture, RowBlock, block_weights
from bayeslcr.kernels.likelihood.sums import (
    FIRST_COLUMN_SECTION,
    add_block,
    add_up_chunks,
    read_sum,
)
from bayeslcr.kernels.numerics.arrays import Matrix, Vector
from bayeslcr.kernels.numerics.jit import inlined, kernel
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    LANES,
    add_to,
    element,
    load,
    load_block,
    load_column,
    padded,
    splat,
    store,
    transpose,
)
from bayeslcr.kernels.state import Rows, Work


@inlined
def tally_answers(
    rows: Rows, block: int, memberships: Vector, at: int, unit: int, sums: Matrix, root: int
) -> None:
    """Add each row's membership of four classes to its leaves, times the w of the block ``unit``.

    If that is -1, the rows are not weighted.
    ``memberships`` is (4, 16) from offset ``at``, and ``sums`` is (node, 4) from offset ``root``.
    """
    leaves, design = rows.leaves, rows.design_blocks
    first, last = block * leaves.shape[1] * BLOCK_SIZE, (block + 1) * leaves.shape[1] * BLOCK_SIZE
    for row in range(0, BLOCK_SIZE, LANES):
        weights = splat(1.0)
        if unit >= 0:  # A quarter of `block_weights`.
            weights = load(design, unit * design.shape[1] * BLOCK_SIZE + row)
        a, b, c, d = transpose(  # from four classes to four rows
            weights * load(memberships, at + row),
            weights * load(memberships, at + BLOCK_SIZE + row),
            weights * load(memberships, at + 2 * BLOCK_SIZE + row),
            weights * load(memberships, at + 3 * BLOCK_SIZE + row),
        )
        for leaf in range(first + row, last, BLOCK_SIZE):
            add_to(sums, root + element(leaves, leaf), a)
            add_to(sums, root + element(leaves, leaf + 1), b)
            add_to(sums, root + element(leaves, leaf + 2), c)
            add_to(sums, root + element(leaves, leaf + 3), d)


@inlined
def add_statistics(
    rows: Rows, work: Work, mixture: Mixture, block: RowBlock, posterior: Vector
) -> None:
    """Add one block's w r s to its chunk's rows of ``work.node_sums`` and ``work.sums``."""
    chunk, classes = mixture.chunk, mixture.classes
    for k in range(0, classes, LANES):
        at = block.probabilities + k * BLOCK_SIZE
        root = chunk * work.node_sums.shape[1] + k * len(rows.nodes)
        tally_answers(rows, block.number, posterior, at, block.unit, work.node_sums, root)
    for feature in range(rows.features.shape[1]):
        weighted = load_column(rows.features, block.number, feature)
        weighted *= block_weights(rows, block.unit)
        section = FIRST_COLUMN_SECTION + mixture.columns + feature
        for k in range(classes):
            r = load_block(posterior, block.probabilities + k * BLOCK_SIZE)
            add_block(work.sums, chunk, classes, section, k, weighted * r)


@kernel
def total_answers(rows: Rows, classes: int, statistics: Matrix) -> None:
    """Write at each item's offset the sum of the statistics at its other positions."""
    item_offsets, capacity = rows.item_offsets, statistics.shape[1]
    for k in range(0, classes, LANES):
        for item in range(len(item_offsets) - 1):
            answered = splat(0.0)
            for c in range(item_offsets[item] + 1, item_offsets[item + 1]):
                answered += load(statistics, c * capacity + k)
            store(statistics, item_offsets[item] * capacity + k, answered)


@kernel
def count_answers(rows: Rows, node_sums: Matrix, classes: int, statistics: Matrix) -> None:
    """Turn the sums at the trie's leaves into the coded items' (C, capacity) ``statistics``.

    Each node passes its sum to its parent and to its own answer, which overwrites ``node_sums``.
    The measured items' statistics are set to zero.
    """
    nodes, capacity = rows.nodes, statistics.shape[1]
    for k in range(0, classes, LANES):
        root = k * len(nodes)
        for c in range(rows.item_offsets[-1]):
            store(statistics, c * capacity + k, splat(0.0))
        for node in range(len(nodes) - 1, 0, -1):
            weight = load(node_sums, root + node * LANES)
            add_to(node_sums, root + element(nodes, 2 * node) * LANES, weight)
            add_to(statistics, element(nodes, 2 * node + 1) * capacity + k, weight)
    total_answers(rows, classes, statistics)


@kernel
def copy_statistics_to_gradient(work: Work, classes: int) -> None:
    """For independent items, the log likelihood's gradient in eta is S."""
    for k in range(0, classes, LANES):
        for offset in range(k, work.statistics.size, work.statistics.shape[1]):
            store(work.likelihood_gradient, offset, load(work.statistics, offset))


@kernel
def collect_statistics(rows: Rows, work: Work, classes: int, columns: int) -> None:
    """Fill ``work.statistics`` and ``work.likelihood_gradient`` once every chunk is done."""
    add_up_chunks(work.node_sums, len(rows.nodes) * padded(classes))
    count_answers(rows, work.node_sums, classes, work.statistics)
    for feature in range(len(rows.feature_positions)):
        c, section = rows.feature_positions[feature], FIRST_COLUMN_SECTION + columns + feature
        for k in range(classes):
            work.statistics[c, k] = read_sum(work.sums, classes, section, k)
    copy_statistics_to_gradient(work, classes)
