"""Stage 1 of a pass with local dependence: from the table to L_ik.

A row adds up its linear terms, and the table's rows for its other patterns and its features, which
gives the log of

    J_ikt = (1 - e) v_t P(the row's answers | class k, node t),

where v_t is the node's quadrature weight and e is the outliers' share. With U_i the probability
of the row's answers if they were given uniformly at random,

    L_ik = sum_t J_ikt + e U_i.

So an outlier has a class too, of which its answers say nothing. A row whose class is known has
L = 0 in every other class. Each lane holds a component.
"""

import math

from bayeslcr.kernels.likelihood.dependence_terms import (
    component_count,
    first_feature_row,
    origin_row,
)
from bayeslcr.kernels.likelihood.emission import LOG_ZERO
from bayeslcr.kernels.likelihood.structure import Mixture, RowBlock
from bayeslcr.kernels.numerics.arrays import Vector
from bayeslcr.kernels.numerics.jit import inlined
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
    maximum,
    splat,
    splat_block,
    store,
    total,
)
from bayeslcr.kernels.state import Rows, Work

_TINY = math.exp(EXP_FLOOR)


@inlined
def row_feature(rows: Rows, row: int, feature: int) -> float:
    block, lane = row // BLOCK_SIZE, row % BLOCK_SIZE
    return element(rows.features, (block * rows.features.shape[1] + feature) * BLOCK_SIZE + lane)


@inlined
def row_lines(rows: Rows, row: int) -> tuple[int, int]:
    """Where a row's entries in ``DependenceRows.lines`` start and end."""
    return element(rows.dependence.line_starts, row), element(rows.dependence.line_starts, row + 1)


@inlined
def known_class(rows: Rows, row: int) -> int:
    """The row's class, or -1 if it is not known."""
    return int(rows.known[row]) if len(rows.known) else -1


@inlined
def _with_outlier(rows: Rows, row: int, log_share: float, log_scale: float) -> tuple[float, float]:
    """Return the log of a scale that also suits e U, and e U divided by that scale."""
    if not len(rows.dependence.outlier_log_likelihoods):
        return log_scale, 0.0
    log_outlier = log_share + element(rows.dependence.outlier_log_likelihoods, row)
    log_scale = max(log_scale, log_outlier)
    return log_scale, math.exp(log_outlier - log_scale)


@inlined
def _from_linear_terms(
    rows: Rows, work: Work, row: int, classes: int, log_share: float, out: Vector
) -> tuple[float, float]:
    """Do as `component_likelihoods`, for a row that has nothing but linear terms (c, slope).

    Then J_kt = exp(c_k) exp(slope t + peak_t) ratio_kt, which takes K + Q exponentials and not K Q.
    """
    buffers, nodes = work.dependence, rows.dependence.nodes
    count, stride, group = (
        nodes.shape[1],
        buffers.table.shape[1],
        element(rows.dependence.groups, row),
    )
    slope, highest = splat_block(element(out, stride + classes)), splat_block(-math.inf)
    for node in range(0, count, BLOCK_SIZE):
        peak = load_block(buffers.origin_peaks, group * count + node)
        highest = maximum(highest, fma(slope, load_block(nodes, node), peak))
    c = element(out, stride)
    for k in range(1, classes):
        c = max(c, element(out, stride + k))
    for at in range(stride, stride + classes, LANES):
        store(out, at, exp(load(out, at) - splat(c)))
    log_scale, outlier = _with_outlier(rows, row, log_share, c + largest(highest))
    for node in range(0, count, BLOCK_SIZE):
        peak = load_block(buffers.origin_peaks, group * count + node)
        by_node = exp(fma(slope, load_block(nodes, node), peak) - splat_block(log_scale - c))
        for k in range(classes):
            ratio = load_block(buffers.origin_ratios, group * stride + k * count + node)
            by_class = splat_block(element(out, stride + k))
            store(out, k * count + node, maximum(by_node * ratio * by_class, splat_block(_TINY)))
    return log_scale, outlier


@inlined
def component_likelihoods(
    rows: Rows, work: Work, row: int, classes: int, log_share: float, out: Vector
) -> tuple[float, float]:
    """Write a row's J in ``out``, divided by a scale that prevents underflow.

    ``out`` is a row of ``DependenceWork.components``, and ``log_share`` is log e. Returns the log
    of the scale, and e U divided by the scale.
    """
    dependence, table, linear = rows.dependence, work.dependence.table, work.dependence.linear_terms
    stride, clusters, nodes = table.shape[1], dependence.states.shape[1], dependence.nodes.shape[1]
    components, group = component_count(dependence, classes), element(dependence.groups, row)
    for lane in range(0, classes + 1 if clusters else 0, LANES):
        summed = splat(0.0)
        for at in range(row * clusters, (row + 1) * clusters):
            summed += load(linear, element(dependence.states, at) * linear.shape[1] + lane)
        store(out, stride + lane, summed)
    begin, end = row_lines(rows, row)
    if begin == end and work.dependence.has_ratios[group] and known_class(rows, row) < 0:
        return _from_linear_terms(rows, work, row, classes, log_share, out)

    origin, first_feature = origin_row(rows, group), first_feature_row(rows, group)
    highest, k, node = splat_block(-math.inf), 0, 0
    for component in range(0, components, BLOCK_SIZE):
        log_joint = load_block(table, origin * stride + component)
        if clusters:
            slope, t = element(out, stride + classes), load_block(dependence.nodes, node)
            log_joint += fma(splat_block(slope), t, splat_block(element(out, stride + k)))
            k, node = (k, node + BLOCK_SIZE) if node + BLOCK_SIZE < nodes else (k + 1, 0)
        for at in range(begin, end):
            log_joint += load_block(table, element(dependence.lines, at) * stride + component)
        for feature in range(rows.features.shape[1]):
            eta = load_block(table, (first_feature + feature) * stride + component)
            log_joint = fma(splat_block(row_feature(rows, row, feature)), eta, log_joint)
        store(out, component, log_joint)
        highest = maximum(highest, log_joint)
    log_scale = largest(highest)
    if known_class(rows, row) >= 0:
        log_scale = LOG_ZERO
        for component in range(components):
            if component // nodes != known_class(rows, row):
                out[component] = LOG_ZERO
            log_scale = max(log_scale, out[component])
    log_scale, outlier = _with_outlier(rows, row, log_share, log_scale)
    for component in range(0, components, BLOCK_SIZE):
        store(out, component, exp(load_block(out, component) - splat_block(log_scale)))
    return log_scale, outlier


@inlined
def sum_over_nodes(joint: Vector, k: int, nodes: int) -> float:
    """Return sum_t J_kt for one row. The number of nodes is one, or a multiple of 16."""
    if nodes == 1:
        return element(joint, k)
    summed = splat_block(0.0)
    for at in range(k * nodes, (k + 1) * nodes, BLOCK_SIZE):
        summed += load_block(joint, at)
    return total(summed)


@inlined
def dependent_likelihoods(
    rows: Rows, work: Work, mixture: Mixture, block: RowBlock, log_share: float, out: Vector
) -> None:
    """Write a block's scaled L in ``out``, and keep its J, e U and 1 / L for stage 3."""
    buffers, chunk, classes = work.dependence, mixture.chunk, mixture.classes
    first, nodes = block.number * BLOCK_SIZE, rows.dependence.nodes.shape[1]
    for k in range(classes):  # Rows after the last have no weight, but need a value.
        store(out, block.likelihoods + k * BLOCK_SIZE, splat_block(1.0))
    for lane in range(min(BLOCK_SIZE, len(rows.weights) - first)):
        row, joint = first + lane, buffers.components[chunk, lane]
        log_scale, outlier = component_likelihoods(rows, work, row, classes, log_share, joint)
        work.log_scales[row] = log_scale
        buffers.outlier_likelihoods[chunk, lane] = outlier
        inverses, known = buffers.inverse_likelihoods[chunk, lane], known_class(rows, row)
        for k in range(classes):
            likelihood = sum_over_nodes(joint, k, nodes) + outlier
            is_possible = known < 0 or known == k
            out[block.likelihoods + k * BLOCK_SIZE + lane] = likelihood if is_possible else 0.0
            inverses[k] = 1.0 / likelihood
