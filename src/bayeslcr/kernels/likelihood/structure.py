"""Stage 2 of a pass: the mixture. Of the items it sees only L, their likelihood in each class.

    pi_ik = softmax_k(x_i' beta_k)              prior class probabilities
    f_i   = sum_k pi_ik L_ik                    the row's likelihood
    r_ik  = pi_ik L_ik / f_i                    responsibilities

The log likelihood is sum_i w_i log f_i, and its gradient in beta_k is sum_i w_i x_i (r_ik - pi_ik).
Each lane of a vector holds a row, so sums over the classes need no shuffling.
"""

import math
from typing import NamedTuple

from bayeslcr.kernels.likelihood.sums import (
    FIRST_COLUMN_SECTION,
    LIKELIHOOD_SECTION,
    SIZE_SECTION,
    add_block,
)
from bayeslcr.kernels.numerics.arrays import Cube, Vector
from bayeslcr.kernels.numerics.calls import interface
from bayeslcr.kernels.numerics.jit import inlined, kernel
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    EXP_FLOOR,
    element,
    exp,
    fma,
    load_block,
    load_column,
    log,
    maximum,
    padded,
    splat_block,
    store,
    total,
)
from bayeslcr.kernels.numerics.vectors import Lanes
from bayeslcr.kernels.state import Rows, State, Work


class Mixture(NamedTuple):
    """The size of the mixture, and what one chunk of a pass is to compute of it."""

    chunk: int
    classes: int
    columns: int  # the number that are included
    is_scaled: bool  # whether L was divided by exp(``Work.log_scales``)
    wants_value: bool
    wants_responsibilities: bool
    wants_gradient: bool  # in the predictors' coefficients; the intercepts' comes with r


class RowBlock(NamedTuple):
    """A block of rows, and the flat offsets of its (class, 16) arrays."""

    number: int
    likelihoods: int  # of L, in whichever array holds it
    probabilities: int  # of pi and r, in ``Work.prior_probabilities`` and ``Work.responsibilities``
    unit: int  # the block that has their weights: the same, or their people's in a panel study


@inlined
def block_weights(rows: Rows, block: int) -> Lanes:
    """The weights w of a block's rows, which are stored in place of the intercept."""
    return load_block(rows.design_blocks, block * rows.design_blocks.shape[1] * BLOCK_SIZE)


@inlined
def row_weight(rows: Rows, block: int, lane: int) -> float:
    """One of `block_weights`."""
    return element(rows.design_blocks, block * rows.design_blocks.shape[1] * BLOCK_SIZE + lane)


@kernel
def tabulate_log_odds(state: State, work: Work) -> int:
    """Fill ``work.log_odds`` and ``work.included_columns``, and return the number included.

    With the intercept alone, all rows have the same odds, which are stored in place of their logs.
    """
    classes, log_odds = state.classes[0], work.log_odds
    columns, highest = 0, -math.inf
    for column in range(len(state.columns)):
        if state.columns[column]:
            beta = state.parameters[len(state.natural_parameters) + column]
            for k in range(classes):
                log_odds[columns, k] = beta[k] - beta[0]
                highest = max(highest, log_odds[columns, k])
            work.included_columns[columns] = column
            columns += 1
    if columns == 1:
        for k in range(classes):
            log_odds[0, k] = math.exp(max(log_odds[0, k] - highest, EXP_FLOOR))
    return columns


@inlined
def predictor(design: Cube, block: int, work: Work, column: int) -> Lanes:
    """A block's values of the ``column``-th included column, which must not be the intercept."""
    return load_column(design, block, element(work.included_columns, column))


@inlined
def linear_predictor(design: Cube, block: int, work: Work, columns: int, k: int) -> Lanes:
    """The log odds x' (beta_k - beta_0) for one block of a (block, P, 16) ``design``."""
    log_odds = splat_block(element(work.log_odds, k))
    for column in range(1, columns):
        slope = splat_block(element(work.log_odds, column * work.log_odds.shape[1] + k))
        log_odds = fma(slope, predictor(design, block, work, column), log_odds)
    return log_odds


@interface
def average_over_completions(
    address: int, rows: Rows, work: Work, mixture: Mixture, block: RowBlock, likelihoods: Vector
) -> None:
    """Do the work of `prior_odds` for rows that lack a predictor: see ``completions.py``."""


@inlined
def prior_odds(
    rows: Rows, work: Work, mixture: Mixture, block: RowBlock, likelihoods: Vector
) -> None:
    """Write numbers proportional to a block's pi in ``work.prior_probabilities``."""
    odds, at, classes = work.prior_probabilities, block.probabilities, mixture.classes
    if element(work.groups.has_odds, 0):  # See ``groups.py``.
        first = block.number * padded(classes) * BLOCK_SIZE
        for offset in range(0, classes * BLOCK_SIZE, BLOCK_SIZE):
            store(odds, at + offset, load_block(work.groups.odds, first + offset))
        return
    if mixture.columns == 1:
        for k in range(classes):
            store(odds, at + k * BLOCK_SIZE, splat_block(element(work.log_odds, k)))
        return
    layers = rows.incomplete.layers
    if element(layers, block.number + 1) > element(layers, block.number) + 1:
        average_over_completions(work.completion_pass, rows, work, mixture, block, likelihoods)
        return

    highest = splat_block(0.0)  # The first class's log odds are 0.
    for k in range(1, classes):
        log_odds = linear_predictor(rows.design_blocks, block.number, work, mixture.columns, k)
        store(odds, at + k * BLOCK_SIZE, log_odds)
        highest = maximum(highest, log_odds)
    if total(highest) < -EXP_FLOOR:  # Nothing can overflow, so the first class needs no `exp`.
        highest = splat_block(0.0)
        store(odds, at, splat_block(1.0))
    else:
        store(odds, at, exp(splat_block(0.0) - highest))
    for offset in range(at + BLOCK_SIZE, at + classes * BLOCK_SIZE, BLOCK_SIZE):
        store(odds, offset, exp(load_block(odds, offset) - highest))


@inlined
def mix_classes(
    rows: Rows, work: Work, mixture: Mixture, block: RowBlock, likelihoods: Vector
) -> None:
    """From a block's L and `prior_odds`, write its pi, r and log f, and add to the chunk's sums.

    ``likelihoods`` may be ``work.responsibilities`` itself, and then r overwrites L.
    """
    prior, posterior, sums = work.prior_probabilities, work.responsibilities, work.sums
    chunk, classes, at = mixture.chunk, mixture.classes, block.probabilities
    weights = block_weights(rows, block.number)
    odds_total = joint_total = splat_block(0.0)
    for offset in range(0, classes * BLOCK_SIZE, BLOCK_SIZE):
        odds = load_block(prior, at + offset)
        joint = odds * load_block(likelihoods, block.likelihoods + offset)
        store(posterior, at + offset, joint)
        odds_total += odds
        joint_total += joint
    to_prior = splat_block(1.0) / odds_total

    if mixture.wants_value:
        log_f = log(joint_total * to_prior)
        if mixture.is_scaled:
            log_f += load_block(work.log_scales, block.number * BLOCK_SIZE)
        store(work.row_log_likelihoods, block.number * BLOCK_SIZE, log_f)
        add_block(sums, chunk, classes, LIKELIHOOD_SECTION, 0, weights * log_f)

    for k in range(classes):
        pi = load_block(prior, at + k * BLOCK_SIZE) * to_prior
        store(prior, at + k * BLOCK_SIZE, pi)
        add_block(sums, chunk, classes, SIZE_SECTION, k, weights * pi)
    if not mixture.wants_responsibilities:
        return

    to_posterior = splat_block(1.0) / joint_total
    for k in range(classes):
        r = load_block(posterior, at + k * BLOCK_SIZE) * to_posterior
        store(posterior, at + k * BLOCK_SIZE, r)
        residual = weights * (r - load_block(prior, at + k * BLOCK_SIZE))
        add_block(sums, chunk, classes, FIRST_COLUMN_SECTION, k, residual)
        if mixture.wants_gradient and k > 0:  # The first class's follows from the others'.
            for column in range(1, mixture.columns):
                x = predictor(rows.design_blocks, block.number, work, column)
                add_block(sums, chunk, classes, FIRST_COLUMN_SECTION + column, k, x * residual)
