"""The pass over a multilevel study, in which each group g is in one of H classes (Vermunt 2003).

The structure's block holds an (H, K) matrix theta. It adds theta_hk to the log odds of class k in
the groups of class h, and the sums of its rows give those classes' probabilities:

    omega_h = softmax_h(sum_k theta_hk / sqrt(K)),
    pi_ihk  = softmax_k(x_i' beta_k + theta_hk),        f_ih = sum_k pi_ihk L_ik,
    f_g     = sum_h omega_h prod_(i in g) f_ih^(w_i / W_g),

where W_g is the mean weight in the group. The log likelihood is sum_g W_g log f_g, and q_gh is the
h-th term of f_g as a share of it. Missing predictors are summed out within f_ih.

A row's responsibilities are those of a plain mixture with the prior odds sum_h q_gh pi_ihk / f_ih.
So the pass surrounds any emission's own: once to store L, and once with those odds for the items'
statistics.
"""

import math

import numpy as np

from bayeslcr.kernels.likelihood.chunk import (
    CLASSES,
    COLUMNS,
    FREEZE,
    FROZEN,
    KEEP,
    LOGS,
    STATISTICS,
    VALUE,
)
from bayeslcr.kernels.likelihood.row_pass import pass_rows
from bayeslcr.kernels.likelihood.structure import (
    block_weights,
    linear_predictor,
    predictor,
    tabulate_log_odds,
)
from bayeslcr.kernels.likelihood.sums import FIRST_COLUMN_SECTION, sum_offset
from bayeslcr.kernels.numerics.jit import inlined, int64, kernel, routine
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    add_to,
    element,
    exp,
    fma,
    fold,
    load_block,
    log,
    maximum,
    padded,
    splat_block,
    store,
    total,
)
from bayeslcr.kernels.numerics.vectors import Lanes
from bayeslcr.kernels.state import Rows, State, Work


@routine
def run_group_pass(rows: Rows, state: State, work: Work, task: int) -> float:
    """The routine behind `pass_rows`. The sizes in ``work`` are given the groups' answers."""
    groups = work.groups
    if not task & FROZEN:
        pass_rows(groups.emission_pass, rows, state, work, int64(FREEZE))
    if task & FREEZE:
        return 0.0
    classes, columns = state.classes[0], tabulate_log_odds(state, work)
    work.work_queue[CLASSES], work.work_queue[COLUMNS] = classes, columns
    _tabulate(rows, state, work)
    _multiply_members(rows, work, classes, columns)
    _classify_groups(rows, work)
    _classify_members(rows, work, classes, columns, task & KEEP != 0)
    if task & STATISTICS:
        groups.has_odds[0] = 1
        pass_rows(groups.emission_pass, rows, state, work, task & ~VALUE)
        groups.has_odds[0] = 0
    _collect(rows, work, classes, columns, task & STATISTICS != 0)
    work.has_responsibilities[0] = 0
    return _share_among_rows(rows, work) if task & VALUE else 0.0


@kernel
def _tabulate(rows: Rows, state: State, work: Work) -> None:
    """Write exp(theta), scaled within each row, and omega."""
    groups, classes = work.groups, state.classes[0]
    first, highest, summed = rows.item_offsets[rows.emission_count], -math.inf, 0.0
    for h in range(len(groups.shares)):
        theta, largest, groups.log_shares[h] = state.natural_parameters[first + h], -math.inf, 0.0
        for k in range(classes):
            largest = max(largest, theta[k])
            groups.log_shares[h] += theta[k] / math.sqrt(classes)
        for k in range(classes):
            groups.odds_ratios[h, k] = math.exp(theta[k] - largest)
        highest = max(highest, groups.log_shares[h])
    for h in range(len(groups.shares)):
        summed += math.exp(groups.log_shares[h] - highest)
    for h in range(len(groups.shares)):
        groups.log_shares[h] -= highest + math.log(summed)
        groups.shares[h] = math.exp(groups.log_shares[h])


@inlined
def _layers(rows: Rows, block: int, columns: int) -> tuple[int, int]:
    """The range of a block's layers of completions, or (-1, 0) if it has only its own design."""
    first, last = rows.incomplete.layers[block], rows.incomplete.layers[block + 1]
    return (first, last) if last > first + 1 and columns > 1 else (-1, 0)


@inlined
def _write_odds(
    rows: Rows, work: Work, block: int, layer: int, classes: int, columns: int
) -> Lanes:
    """Write exp(x' beta_k), scaled, first in the scratch. Returns the layer's probability."""
    odds, highest = work.groups.scratch, splat_block(0.0)
    if columns == 1:
        for k in range(classes):
            store(odds, k * BLOCK_SIZE, splat_block(element(work.log_odds, k)))
        return splat_block(1.0)
    design, at = (rows.design_blocks, block) if layer < 0 else (rows.incomplete.design, layer)
    for k in range(classes):
        log_odds = linear_predictor(design, at, work, columns, k)
        store(odds, k * BLOCK_SIZE, log_odds)
        highest = maximum(highest, log_odds)
    for offset in range(0, classes * BLOCK_SIZE, BLOCK_SIZE):
        store(odds, offset, exp(load_block(odds, offset) - highest))
    if layer < 0:
        return splat_block(1.0)
    return load_block(work.completion_probabilities, layer * BLOCK_SIZE)


@inlined
def _write_prior(work: Work, block: int, classes: int, h: int) -> Lanes:
    """Write pi_ihk after the odds in the scratch, and return sum_k pi_ihk L_ik."""
    scratch, ratios, stride = work.groups.scratch, work.groups.odds_ratios, classes * BLOCK_SIZE
    summed = joint = splat_block(0.0)
    for k in range(classes):
        odds = load_block(scratch, k * BLOCK_SIZE) * splat_block(ratios[h, k])
        store(scratch, stride + k * BLOCK_SIZE, odds)
        summed += odds
    inverse, first = splat_block(1.0) / summed, block * padded(classes) * BLOCK_SIZE
    for offset in range(0, stride, BLOCK_SIZE):
        pi = load_block(scratch, stride + offset) * inverse
        store(scratch, stride + offset, pi)
        joint = fma(pi, load_block(work.frozen, first + offset), joint)
    return joint


@kernel
def _multiply_members(rows: Rows, work: Work, classes: int, columns: int) -> None:
    """Write every f_ih, and in ``GroupWork.by_row`` the log of its factor in f_g.

    A completion's likelihood is written too, with omega in place of q: see `move_imputation`.
    """
    groups, count, padded_rows = work.groups, len(work.groups.shares), len(rows.groups.of_row)
    for block in range(len(rows.design_blocks)):
        at = block * count * BLOCK_SIZE
        for h in range(count):
            store(groups.likelihoods, at + h * BLOCK_SIZE, splat_block(0.0))
        first, last = _layers(rows, block, columns)
        for layer in range(first, last):
            probability, mean = (
                _write_odds(rows, work, block, layer, classes, columns),
                splat_block(0.0),
            )
            for h in range(count):
                f = _write_prior(work, block, classes, h)
                add_to(groups.likelihoods, at + h * BLOCK_SIZE, probability * f)
                mean = fma(splat_block(groups.shares[h]), f, mean)
            if layer >= 0:
                store(work.completion_likelihoods, layer * BLOCK_SIZE, mean)
        exponents = load_block(rows.groups.exponents, block * BLOCK_SIZE)
        for h in range(count):
            f = load_block(groups.likelihoods, at + h * BLOCK_SIZE)
            store(groups.by_row, h * padded_rows + block * BLOCK_SIZE, exponents * log(f))


@kernel
def _classify_groups(rows: Rows, work: Work) -> None:
    """Write q, log f_g and the classes' numbers of groups. ``GroupWork.by_row`` becomes q too."""
    groups, runs, of_row = work.groups, rows.groups.runs, rows.groups.of_row
    count, posterior, by_row = len(groups.shares), groups.posterior, groups.by_row
    for h in range(count):
        groups.sizes[h] = 0.0
        for at in range(0, posterior.shape[1], BLOCK_SIZE):
            store(posterior, h * posterior.shape[1] + at, splat_block(groups.log_shares[h]))
        for run in range(len(runs) - 1):
            summed = 0.0
            for row in range(element(runs, run), element(runs, run + 1)):
                summed += element(by_row, h * len(of_row) + row)
            posterior[h, np.uint64(element(of_row, element(runs, run)))] += summed
    for at in range(0, posterior.shape[1], BLOCK_SIZE):
        highest, normaliser = splat_block(-math.inf), splat_block(0.0)
        for offset in range(at, posterior.size, posterior.shape[1]):
            highest = maximum(highest, load_block(posterior, offset))
        for offset in range(at, posterior.size, posterior.shape[1]):
            store(posterior, offset, exp(load_block(posterior, offset) - highest))
            normaliser += load_block(posterior, offset)
        store(groups.log_likelihoods, at, highest + log(normaliser))
        for h in range(count):
            q = load_block(posterior, h * posterior.shape[1] + at) / normaliser
            store(posterior, h * posterior.shape[1] + at, q)
            groups.sizes[h] += total(q * load_block(rows.groups.weights, at))
    for h in range(count):
        for row in range(len(of_row)):
            of_group = element(posterior, h * posterior.shape[1] + element(of_row, row))
            by_row[np.uint64(h * len(of_row) + row)] = of_group


@kernel
def _classify_members(rows: Rows, work: Work, classes: int, columns: int, keeps: bool) -> None:
    """Write each row's prior odds given the rest of its group, and fill ``GroupWork.sums``.

    Those have, for each h, the sums of w P(h, k) without and with the row's own answers. Then comes
    the gradient in each column's coefficients, which is the sum of x times their difference.
    """
    groups, count, stride = work.groups, len(work.groups.shares), classes * BLOCK_SIZE
    for offset in range(0, (2 * count + columns) * stride, BLOCK_SIZE):
        store(groups.sums, offset, splat_block(0.0))
    for block in range(len(rows.design_blocks)):
        at, weights = block * padded(classes) * BLOCK_SIZE, block_weights(rows, block)
        for offset in range(at, at + stride, BLOCK_SIZE):
            store(groups.odds, offset, splat_block(0.0))
        first, last = _layers(rows, block, columns)
        for layer in range(first, last):
            probability = _write_odds(rows, work, block, layer, classes, columns)
            for offset in range(2 * stride, 3 * stride, BLOCK_SIZE):
                store(groups.scratch, offset, splat_block(0.0))
            for h in range(count):
                f = _write_prior(work, block, classes, h)
                q = load_block(groups.by_row, h * len(rows.groups.of_row) + block * BLOCK_SIZE)
                factor = (
                    probability
                    * q
                    / load_block(groups.likelihoods, (block * count + h) * BLOCK_SIZE)
                )
                for offset in range(0, stride, BLOCK_SIZE):
                    odds = factor * load_block(groups.scratch, stride + offset)
                    prior = weights * odds * f
                    posterior = weights * odds * load_block(work.frozen, at + offset)
                    add_to(groups.odds, at + offset, odds)
                    add_to(groups.sums, 2 * h * stride + offset, prior)
                    add_to(groups.sums, (2 * h + 1) * stride + offset, posterior)
                    add_to(groups.scratch, 2 * stride + offset, posterior - prior)
            _add_gradient(rows, work, block, layer, stride, columns)
        if keeps:
            _keep_probabilities(work, at, stride)


@inlined
def _add_gradient(
    rows: Rows, work: Work, block: int, layer: int, stride: int, columns: int
) -> None:
    """Add x times the residuals, which are last in the scratch, to each column's sums."""
    groups = work.groups
    design, at = (rows.design_blocks, block) if layer < 0 else (rows.incomplete.design, layer)
    for column in range(columns):
        x = predictor(design, at, work, column) if column else splat_block(1.0)
        for offset in range(0, stride, BLOCK_SIZE):
            residual = load_block(groups.scratch, 2 * stride + offset)
            add_to(groups.sums, (2 * len(groups.shares) + column) * stride + offset, x * residual)


@inlined
def _keep_probabilities(work: Work, at: int, stride: int) -> None:
    """Write a block's pi and r. The odds times L already sum to 1."""
    odds, summed = work.groups.odds, splat_block(0.0)
    for offset in range(at, at + stride, BLOCK_SIZE):
        summed += load_block(odds, offset)
    for offset in range(at, at + stride, BLOCK_SIZE):
        store(work.prior_probabilities, offset, load_block(odds, offset) / summed)
        joint = load_block(odds, offset) * load_block(work.frozen, offset)
        store(work.responsibilities, offset, joint)


@kernel
def _collect(rows: Rows, work: Work, classes: int, columns: int, has_statistics: bool) -> None:
    """Put the sums where any pass leaves them. The statistics of theta are its cells' sizes."""
    groups, count, stride = work.groups, len(work.groups.shares), classes * BLOCK_SIZE
    first, weight = rows.item_offsets[rows.emission_count], 0.0
    for h in range(count):
        weight += groups.sizes[h]
    for k in range(classes):
        work.prior_sizes[k] = work.posterior_sizes[k] = 0.0
        for h in range(count):
            prior = total(load_block(groups.sums, 2 * h * stride + k * BLOCK_SIZE))
            posterior = total(load_block(groups.sums, (2 * h + 1) * stride + k * BLOCK_SIZE))
            groups.members[h, k] = prior
            work.prior_sizes[k] += prior
            work.posterior_sizes[k] += posterior
            if has_statistics:
                of_shares = (groups.sizes[h] - weight * groups.shares[h]) / math.sqrt(classes)
                work.statistics[first + h, k] = max(prior, posterior)
                work.likelihood_gradient[first + h, k] = posterior - prior + of_shares
        for column in range(columns):
            gradient = load_block(groups.sums, (2 * count + column) * stride + k * BLOCK_SIZE)
            section = FIRST_COLUMN_SECTION + column
            store(work.sums, sum_offset(work.sums, int64(0), classes, section, k), fold(gradient))


@kernel
def _share_among_rows(rows: Rows, work: Work) -> float:
    """Return the log likelihood, and write the rows' parts of it.

    A row's part is its log likelihood given the rest of its group, plus an equal share of what
    those leave of the group's. So a group's rows add up to its own term, as a design variance
    needs.
    """
    groups, by_row, classes = work.groups, work.row_log_likelihoods, work.work_queue[CLASSES]
    for block in range(len(rows.design_blocks)):
        at, summed = block * padded(classes) * BLOCK_SIZE, splat_block(0.0)
        for offset in range(at, at + classes * BLOCK_SIZE, BLOCK_SIZE):
            summed += load_block(groups.odds, offset)
        store(by_row, block * BLOCK_SIZE, splat_block(0.0) - log(summed))
    of_row, runs, value = rows.groups.of_row, rows.groups.runs, 0.0
    for run in range(len(runs) - 1):
        explained = 0.0
        for row in range(element(runs, run), element(runs, run + 1)):
            explained += element(rows.groups.exponents, row) * element(by_row, row)
        groups.log_likelihoods[of_row[runs[run]]] -= explained
    for run in range(len(runs) - 1):
        share = groups.log_likelihoods[of_row[runs[run]]] / rows.groups.sizes[of_row[runs[run]]]
        for row in range(element(runs, run), element(runs, run + 1)):
            by_row[np.uint64(row)] += share
    for block in range(len(rows.design_blocks)):
        if work.work_queue[LOGS]:
            add_to(by_row, block * BLOCK_SIZE, load_block(work.log_scales, block * BLOCK_SIZE))
        value += total(block_weights(rows, block) * load_block(by_row, block * BLOCK_SIZE))
    return value
