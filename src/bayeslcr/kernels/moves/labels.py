"""A Gibbs step for the labels, given all the parameters.

Respondents are independent, and P(z_i = k) is the responsibility

    r_ik = pi_k(x_i) f_k(y_i) / sum_h pi_h(x_i) f_h(y_i).

They are drawn by inversion, from the tail sums P(z_i >= k). The other moves need only each class's
sums of the sufficient statistics and of x, which are counted here. The buffers ``tails`` and
``members`` hold one block of rows, and run over (class, row in the block).
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.likelihood.chunk import KEEP, VALUE
from bayeslcr.kernels.likelihood.row_pass import pass_rows
from bayeslcr.kernels.likelihood.statistics import count_answers, tally_answers
from bayeslcr.kernels.moves.outcome import Outcome
from bayeslcr.kernels.numerics.arrays import Vector
from bayeslcr.kernels.numerics.jit import inlined, int64, routine
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    LANES,
    element,
    is_below,
    load_block,
    padded,
    splat,
    splat_block,
    store,
    total,
)
from bayeslcr.kernels.numerics.variates import binomial
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work

_FEW = 12  # further respondents in a row, up to which they are drawn one by one


@routine
def score_rows(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Compute log L and the class sizes, unless the previous move did. Nothing is drawn."""
    log_likelihood = work.log_likelihood[0]
    if math.isnan(log_likelihood):
        log_likelihood = pass_rows(work.row_pass, rows, state, work, VALUE)
    return Outcome(0, 0, False, log_likelihood)


@inlined
def _draw_first_respondents(
    rng: Generator,
    rows: Rows,
    state: State,
    block: int,
    tails: Vector,
    members: Vector,
    scratch: Vector,
) -> None:
    """Draw the class of each row's first respondent, and write its indicators to ``members``.

    With u uniform, z >= k if and only if u < P(z >= k). A row with no respondent gets u = 2, and so
    is in no class.
    """
    first, classes = block * BLOCK_SIZE, state.classes[0]
    count = min(BLOCK_SIZE, len(rows.counts) - first)
    for row in range(BLOCK_SIZE):
        scratch[row] = rng.random() if row < count and element(rows.counts, first + row) else 2.0
    u, label = load_block(scratch, 0), splat_block(0.0)
    at_least = is_below(u, splat_block(1.0))
    for at in range(BLOCK_SIZE, classes * BLOCK_SIZE, BLOCK_SIZE):
        beyond = is_below(u, load_block(tails, at))
        store(members, at - BLOCK_SIZE, at_least - beyond)
        label += beyond
        at_least = beyond
    store(members, (classes - 1) * BLOCK_SIZE, at_least)
    store(scratch, 0, label)
    for row in range(count):
        state.labels[np.uint64(first + row)] = element(scratch, row)


@inlined
def _draw_further_respondents(
    rng: Generator, rows: Rows, state: State, block: int, tails: Vector, members: Vector
) -> None:
    """Add each row's further respondents to ``members``, by a multinomial draw.

    If they are many, it is a sequence of binomial draws: each of those with z >= k has z > k with
    probability P(z >= k + 1) / P(z >= k).
    """
    classes = state.classes[0]
    for row in range(min(BLOCK_SIZE, len(rows.counts) - block * BLOCK_SIZE)):
        remaining = element(rows.counts, block * BLOCK_SIZE + row) - 1
        if remaining <= _FEW:
            for _ in range(remaining):
                u, k = rng.random(), 0
                for at in range(BLOCK_SIZE + row, classes * BLOCK_SIZE, BLOCK_SIZE):
                    k += u < element(tails, at)
                members[np.uint64(k * BLOCK_SIZE + row)] += 1.0
            continue
        for k in range(classes):
            beyond, at = 0, k * BLOCK_SIZE + row
            if remaining and k < classes - 1:
                probability = element(tails, at + BLOCK_SIZE) / element(tails, at)
                beyond = binomial(rng, remaining, probability)
            members[at] += remaining - beyond
            remaining = beyond


@routine
def draw_labels(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Draw every respondent's class, and recount ``state.statistics``."""
    log_likelihood = work.log_likelihood[0]
    if math.isnan(log_likelihood) or not work.has_responsibilities[0]:
        log_likelihood = pass_rows(work.row_pass, rows, state, work, VALUE | KEEP)
    classes, statistics = state.classes[0], state.statistics
    intercept = len(state.natural_parameters)
    width, columns, features = padded(classes), rows.design_blocks.shape[1], rows.features.shape[1]
    tails, members = np.zeros(width * BLOCK_SIZE), np.zeros(width * BLOCK_SIZE)
    scratch = np.zeros(BLOCK_SIZE)
    store(tails, 0, splat_block(1.0))
    for offset in range(0, len(rows.nodes) * width, LANES):
        store(work.node_sums, offset, splat(0.0))
    # The feature table is free between passes, so it holds the measured items' sums.
    for k in range(classes):
        for column in range(columns):
            statistics[intercept + column, k] = 0.0
        for feature in range(features):
            work.feature_table[feature, k] = 0.0

    for block in range(len(rows.design_blocks)):
        tail = splat_block(0.0)
        for at in range((classes - 1) * BLOCK_SIZE, 0, -BLOCK_SIZE):
            tail += load_block(work.responsibilities, block * width * BLOCK_SIZE + at)
            store(tails, at, tail)
        _draw_first_respondents(rng, rows, state, block, tails, members, scratch)
        _draw_further_respondents(rng, rows, state, block, tails, members)
        for lane in range(0, width, LANES):
            node_offset = lane * len(rows.nodes)
            tally_answers(
                rows, block, members, lane * BLOCK_SIZE, int64(-1), work.node_sums, node_offset
            )
        for k in range(classes):
            drawn = load_block(members, k * BLOCK_SIZE)
            statistics[intercept, k] += total(drawn)
            for column in range(1, columns):
                x = load_block(rows.design_blocks, (block * columns + column) * BLOCK_SIZE)
                statistics[intercept + column, k] += total(drawn * x)
            for feature in range(features):
                y = load_block(rows.features, (block * features + feature) * BLOCK_SIZE)
                work.feature_table[feature, k] += total(drawn * y)

    count_answers(rows, work.node_sums, classes, statistics)
    for feature in range(features):
        for k in range(classes):
            statistics[rows.feature_positions[feature], k] = work.feature_table[feature, k]
    return Outcome(0, 0, False, log_likelihood)
