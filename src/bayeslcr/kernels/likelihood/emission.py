"""Stage 1 of a pass: L_ik, the likelihood of row i's answers in class k, for independent items.

    log L_ik = sum_c s_ic eta_ck

For the coded items, that sum is looked up in a trie. The items are divided into sets, and a node
of the trie stands for a pattern of answers to the first few items of a set. Each pass tabulates
the likelihood of every node once, and a row then needs one look-up for each set, at its leaf.

The trie holds the likelihoods themselves where their product can't underflow and no item is
measured, which saves an exponential for each row and class. Otherwise it holds their logs, and L is
written divided by its largest value in the row, whose log goes to ``Work.log_scales``.

A row whose class is known has L = 0 in every other class.
"""

from bayeslcr.kernels.numerics.arrays import Vector
from bayeslcr.kernels.numerics.jit import inlined, kernel
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    EXP_FLOOR,
    LANES,
    element,
    exp,
    fma,
    largest,
    load,
    load_block,
    load_column,
    maximum,
    padded,
    splat,
    splat_block,
    store,
    transpose,
)
from bayeslcr.kernels.numerics.vectors import Lanes
from bayeslcr.kernels.state import Rows, State, Work

LOG_ZERO = -1e300  # finite, so that the difference of two is a number


@kernel
def needs_logs(rows: Rows, state: State) -> bool:
    """Whether any item is measured, or the product of the items' rarest answers could underflow."""
    if len(rows.feature_positions):
        return True
    eta, capacity = state.natural_parameters, state.natural_parameters.shape[1]
    bound = splat(0.0)  # on -log L
    for item in range(rows.item_count):
        rarest = splat(0.0)
        for c in range(rows.item_offsets[item], rows.item_offsets[item + 1]):
            for k in range(0, state.classes[0], LANES):
                rarest = maximum(rarest, splat(0.0) - load(eta, c * capacity + k))
        bound += rarest
    return not largest(bound) < -EXP_FLOOR


@kernel
def tabulate_items(rows: Rows, state: State, work: Work, logs: bool) -> None:
    """Fill ``work.node_table`` and ``work.feature_table`` from the natural parameters.

    A node's likelihood is its parent's times the probability of its own answer.
    """
    nodes, node_table, factors = rows.nodes, work.node_table, work.answer_factors
    eta = state.natural_parameters
    for k in range(0, state.classes[0], LANES):
        for c in range(rows.item_offsets[rows.item_count]):
            entries = load(eta, c * eta.shape[1] + k)
            store(factors, c * LANES, entries if logs else exp(entries))
        root = k * len(nodes)
        store(node_table, root, splat(0.0 if logs else 1.0))
        for node in range(1, len(nodes)):
            parent = load(node_table, root + element(nodes, 2 * node) * LANES)
            factor = load(factors, element(nodes, 2 * node + 1) * LANES)
            store(node_table, root + node * LANES, parent + factor if logs else parent * factor)
    for feature in range(len(rows.feature_positions)):
        for k in range(state.classes[0]):
            work.feature_table[feature, k] = eta[rows.feature_positions[feature], k]


@inlined
def _look_up(rows: Rows, work: Work, block: int, k: int, logs: bool, out: Vector, at: int) -> None:
    """Write the coded items' L, or its log, for classes k to k + 3, as (4, 16) from offset ``at``.

    A look-up gives one row's four classes, so four rows are looked up together and transposed.
    """
    leaves, table, root = rows.leaves, work.node_table, k * len(rows.nodes)
    first, last = block * leaves.shape[1] * BLOCK_SIZE, (block + 1) * leaves.shape[1] * BLOCK_SIZE
    for row in range(0, BLOCK_SIZE, LANES):
        a = b = c = d = splat(0.0 if logs else 1.0)  # four rows
        for leaf in range(first + row, last, BLOCK_SIZE):
            e = load(table, root + element(leaves, leaf))
            f = load(table, root + element(leaves, leaf + 1))
            g = load(table, root + element(leaves, leaf + 2))
            h = load(table, root + element(leaves, leaf + 3))
            if logs:
                a, b, c, d = a + e, b + f, c + g, d + h
            else:
                a, b, c, d = a * e, b * f, c * g, d * h
        a, b, c, d = transpose(a, b, c, d)  # four classes
        store(out, at + row, a)
        store(out, at + BLOCK_SIZE + row, b)
        store(out, at + 2 * BLOCK_SIZE + row, c)
        store(out, at + 3 * BLOCK_SIZE + row, d)


@kernel
def rule_out_classes(
    rows: Rows, block: int, classes: int, zero: float, out: Vector, at: int
) -> None:
    """Write ``zero``, which is 0 or its log, where a row is known to be in another class."""
    for lane in range(min(BLOCK_SIZE, len(rows.known) - block * BLOCK_SIZE)):
        known = rows.known[block * BLOCK_SIZE + lane]
        for k in range(classes if known >= 0 else 0):
            if k != known:
                out[at + k * BLOCK_SIZE + lane] = zero


@inlined
def item_likelihoods(
    rows: Rows, work: Work, block: int, classes: int, logs: bool, out: Vector, at: int
) -> None:
    """Write a block's L, or log L if ``logs``, in ``out``, as (class, 16) from offset ``at``."""
    for k in range(0, classes, LANES):
        _look_up(rows, work, block, k, logs, out, at + k * BLOCK_SIZE)
    if len(rows.known):
        rule_out_classes(rows, block, classes, LOG_ZERO if logs else 0.0, out, at)
    table = work.feature_table
    for k in range(classes if rows.features.shape[1] else 0):
        log_likelihood = load_block(out, at + k * BLOCK_SIZE)
        for feature in range(rows.features.shape[1]):
            eta = splat_block(element(table, feature * table.shape[1] + k))
            log_likelihood = fma(eta, load_column(rows.features, block, feature), log_likelihood)
        store(out, at + k * BLOCK_SIZE, log_likelihood)


@inlined
def exponentiate(classes: int, out: Vector, at: int) -> Lanes:
    """Replace a block's log L by L over its largest value in the row. Returns that value's log."""
    log_scale = splat_block(LOG_ZERO)
    for offset in range(at, at + classes * BLOCK_SIZE, BLOCK_SIZE):
        log_scale = maximum(log_scale, load_block(out, offset))
    for offset in range(at, at + classes * BLOCK_SIZE, BLOCK_SIZE):
        store(out, offset, exp(load_block(out, offset) - log_scale))
    for k in range(classes, padded(classes)):
        store(out, at + k * BLOCK_SIZE, splat_block(0.0))
    return log_scale
