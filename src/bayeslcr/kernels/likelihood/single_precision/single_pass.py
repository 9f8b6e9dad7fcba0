"""The pass over the rows in single precision, for coded items and complete predictors.

It computes what ``row_pass.py`` does, with twice the lanes, on a wide block of 64 rows at a time,
and always from logs. Its relative error is about 1e-6. That is no loss to a Hamiltonian move, whose
leapfrog steps may use any function of the position as long as its Metropolis test is exact; nor to
EM, until it nears the mode.

The first and third stages are in ``trie.py``. The mixture is here.
"""

import math
from typing import NamedTuple

from bayeslcr.kernels.likelihood.chunk import (
    CLASSES,
    COLUMNS,
    STATISTICS,
    TASK,
    VALUE,
    chunk_range,
)
from bayeslcr.kernels.likelihood.row_pass import pass_chunks
from bayeslcr.kernels.likelihood.single_precision import trie
from bayeslcr.kernels.likelihood.sums import (
    FIRST_COLUMN_SECTION,
    LIKELIHOOD_SECTION,
    SIZE_SECTION,
    sum_offset,
)
from bayeslcr.kernels.numerics.arrays import SingleMatrix
from bayeslcr.kernels.numerics.jit import inlined, int64, kernel, routine
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    LANES,
    add_to,
    element,
    exp,
    fma,
    fold,
    load,
    load_block,
    log,
    maximum,
    splat,
    store,
)
from bayeslcr.kernels.numerics.singles import (
    SINGLE_LANES,
    WIDE_BLOCK_SIZE,
    dot,
    load_wide,
    single_block,
    single_classes,
    single_wide,
    widened,
)
from bayeslcr.kernels.numerics.vectors import Lanes
from bayeslcr.kernels.state import Rows, State, Work

_BLOCKS = WIDE_BLOCK_SIZE // BLOCK_SIZE  # in a wide block


@routine
def run_single_pass(rows: Rows, state: State, work: Work, task: int) -> float:
    """The routine behind `pass_rows` for a SINGLE_PRECISION task."""
    trie.tabulate_nodes(rows, state, work)
    log_likelihood = pass_chunks(rows, state, work, task, int64(0))
    if task & STATISTICS:
        trie.collect_statistics(rows, work, state.classes[0])
    return log_likelihood


class _Offsets(NamedTuple):
    """Where the parts of a chunk's row of ``SinglePrecisionWork.scratch`` start."""

    sums: int  # (section, class, 16) partial sums, in the sections of ``sums.py`` from the sizes on
    posterior: int  # (class, 64) log L, which becomes log (pi L) and then w r
    prior: int  # (class, 64) the log odds, which become w pi


@inlined
def _add_log_odds(rows: Rows, work: Work, offsets: _Offsets, start: int) -> None:
    """Write the classes' log odds, and add them to log L. The rows' design is at ``start``."""
    scratch, design = work.single_precision.scratch, rows.single_design_blocks
    store(scratch, offsets.prior, single_wide(0.0))
    for k in range(1, work.work_queue[CLASSES]):
        log_odds = single_wide(element(work.log_odds, k))
        for column in range(1, work.work_queue[COLUMNS]):
            slope = single_wide(element(work.log_odds, column * work.log_odds.shape[1] + k))
            x = load_wide(design, start + element(work.included_columns, column) * WIDE_BLOCK_SIZE)
            log_odds = fma(slope, x, log_odds)
        store(scratch, offsets.prior + k * WIDE_BLOCK_SIZE, log_odds)
        add_to(scratch, offsets.posterior + k * WIDE_BLOCK_SIZE, log_odds)


@inlined
def _softmax(work: Work, weights: Lanes, start: int) -> Lanes:
    """Replace the (class, 64) logs a_ik at ``start`` by w_i softmax_k(a_ik).

    If the task has VALUE, returns four partial sums of w_i log sum_k exp(a_ik).
    """
    scratch = work.single_precision.scratch
    end = start + work.work_queue[CLASSES] * WIDE_BLOCK_SIZE
    highest, normaliser = load_wide(scratch, start), single_wide(0.0)
    for at in range(start + WIDE_BLOCK_SIZE, end, WIDE_BLOCK_SIZE):
        highest = maximum(highest, load_wide(scratch, at))
    for at in range(start, end, WIDE_BLOCK_SIZE):
        odds = exp(load_wide(scratch, at) - highest)
        store(scratch, at, odds)
        normaliser += odds
    scale = weights / normaliser
    for at in range(start, end, WIDE_BLOCK_SIZE):
        store(scratch, at, load_wide(scratch, at) * scale)
    if work.work_queue[TASK] & VALUE:
        return widened(fold(weights * (highest + log(normaliser))))
    return splat(0.0)


@inlined
def _add_products(sums: SingleMatrix, at: int, left: Lanes, right: Lanes) -> None:
    store(sums, at, dot(left, right, load_block(sums, at)))


@inlined
def _add_sums(rows: Rows, work: Work, offsets: _Offsets, start: int) -> None:
    """Add to the sums of w pi and of w x (r - pi). Without predictors, pi is left for later."""
    scratch, design = work.single_precision.scratch, rows.single_design_blocks
    columns, section = work.work_queue[COLUMNS], work.work_queue[CLASSES] * BLOCK_SIZE
    for k in range(work.work_queue[CLASSES]):
        sizes = offsets.sums + k * BLOCK_SIZE
        residual = load_wide(scratch, offsets.posterior + k * WIDE_BLOCK_SIZE)
        if columns > 1:
            pi = load_wide(scratch, offsets.prior + k * WIDE_BLOCK_SIZE)
            _add_products(scratch, sizes, single_wide(1.0), pi)
            residual -= pi
        _add_products(scratch, sizes + section, single_wide(1.0), residual)
        if k == 0:  # Its other sums follow from the other classes'.
            continue
        for column in range(1, columns):
            x = load_wide(design, start + element(work.included_columns, column) * WIDE_BLOCK_SIZE)
            _add_products(scratch, sizes + (1 + column) * section, x, residual)


@kernel
def _write_log_shares(work: Work, chunk: int) -> float:
    """Fill the chunk's ``log_shares``. Without predictors, returns the sum of the classes' odds."""
    classes, odds_total = work.work_queue[CLASSES], 0.0
    has_predictors = work.work_queue[COLUMNS] > 1
    for k in range(classes):
        odds_total += work.log_odds[0, k]
    for k in range(classes):
        log_share = 0.0 if has_predictors else math.log(work.log_odds[0, k] / odds_total)
        work.single_precision.log_shares[chunk, k] = log_share
    return odds_total


@kernel
def _write_sums(work: Work, chunk: int, offsets: _Offsets, value: Lanes, odds_total: float) -> None:
    """Copy the chunk's partial sums to ``work.sums``, and fill in what `_add_sums` left out."""
    classes, scratch, sums = work.work_queue[CLASSES], work.single_precision.scratch, work.sums
    store(sums, sum_offset(sums, chunk, classes, LIKELIHOOD_SECTION, int64(0)), value)
    sizes = sum_offset(sums, chunk, classes, SIZE_SECTION, int64(0))
    residuals = sum_offset(sums, chunk, classes, FIRST_COLUMN_SECTION, int64(0))
    for index in range((offsets.posterior - offsets.sums) // BLOCK_SIZE):
        summed = widened(fold(load_block(scratch, offsets.sums + index * BLOCK_SIZE)))
        store(sums, sizes + index * LANES, summed)
    if work.work_queue[COLUMNS] == 1:
        weight = splat(0.0)
        for k in range(classes):
            weight += load(sums, residuals + k * LANES)
        for k in range(classes):
            size = weight * splat(work.log_odds[0, k] / odds_total)
            store(sums, sizes + k * LANES, size)
            add_to(sums, residuals + k * LANES, splat(0.0) - size)


@routine
def single_chunk(rows: Rows, work: Work, chunk: int) -> None:
    """The routine behind `pass_chunk` for a SINGLE_PRECISION task."""
    buffers, design = work.single_precision, rows.single_design_blocks
    classes, columns = work.work_queue[CLASSES], work.work_queue[COLUMNS]
    width = (classes + SINGLE_LANES - 1) // SINGLE_LANES * SINGLE_LANES
    sums = chunk * buffers.scratch.shape[1]
    posterior = sums + (1 + columns) * classes * BLOCK_SIZE
    offsets = _Offsets(sums, posterior, posterior + width * WIDE_BLOCK_SIZE)
    for at in range(sums, posterior, BLOCK_SIZE):
        store(buffers.scratch, at, single_block(0.0))
    for at in range(0, len(rows.nodes) * width, SINGLE_LANES):
        store(buffers.node_sums, chunk * buffers.node_sums.shape[1] + at, single_classes(0.0))
    odds_total, value = _write_log_shares(work, chunk), splat(0.0)

    begin, end = chunk_range(work, chunk, len(design))
    for wide_block in range(begin, end):
        first, start = wide_block * _BLOCKS, wide_block * design.shape[1] * WIDE_BLOCK_SIZE
        blocks = min(_BLOCKS, len(rows.design_blocks) - first)
        for part in range(_BLOCKS):  # The last block stands in for any beyond, at no weight.
            block = first + min(part, blocks - 1)
            trie.log_likelihoods(rows, work, chunk, block, classes, posterior + part * BLOCK_SIZE)

        weights = load_wide(design, start)  # They are stored in place of the intercept.
        if columns > 1:
            _add_log_odds(rows, work, offsets, start)
            value -= _softmax(work, weights, offsets.prior)
        value += _softmax(work, weights, posterior)
        _add_sums(rows, work, offsets, start)

        for part in range(blocks if work.work_queue[TASK] & STATISTICS else 0):
            trie.tally(rows, work, chunk, first + part, classes, posterior + part * BLOCK_SIZE)
    _write_sums(work, chunk, offsets, value, odds_total)
