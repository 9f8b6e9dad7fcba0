"""Stage 3 of a pass with local dependence: the sufficient statistics and the gradient.

Row i has the posterior weight w_i r_ik J_ikt / L_ik in component (k, t). Adding that to the table's
entries that the row used gives the log likelihood's gradient in the table. For a linear term the
weights are summed over the nodes, and for the slope they are multiplied by t. The chain rule runs
back through ``dependence_terms.py``: from the table to the terms, and from those to the effects.
"""

import math

import numpy as np

from bayeslcr.kernels.items import statistics_of, unshift
from bayeslcr.kernels.likelihood.dependence_emission import row_feature, row_lines, sum_over_nodes
from bayeslcr.kernels.likelihood.dependence_terms import (
    COMMON,
    FIRST_GROUP,
    LOGISTIC_SD,
    OUTLIER_SHAPE,
    SLOPE,
    clear,
    component_count,
    fill_node_shifts,
    first_feature_row,
    first_pattern_row,
    log_outlier_share,
    origin_row,
)
from bayeslcr.kernels.likelihood.statistics import total_answers
from bayeslcr.kernels.likelihood.structure import Mixture, RowBlock
from bayeslcr.kernels.numerics.arrays import Vector
from bayeslcr.kernels.numerics.jit import inlined, int64, kernel
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    LANES,
    add_to,
    element,
    fma,
    load,
    load_block,
    maximum,
    one_hot,
    splat,
    splat_block,
    store,
    total,
)
from bayeslcr.kernels.state import Rows, State, Work


@inlined
def _scale_class(joint: Vector, k: int, nodes: int, factor: float) -> None:
    if nodes == 1:
        joint[k] *= factor
        return
    for at in range(k * nodes, (k + 1) * nodes, BLOCK_SIZE):
        store(joint, at, load_block(joint, at) * splat_block(factor))


@inlined
def clear_weights(work: Work, chunk: int) -> None:
    """Set a chunk's ``table_weights`` and ``linear_weights`` to zero."""
    for sums in (work.dependence.table_weights, work.dependence.linear_weights):
        size = sums.shape[1] * sums.shape[2]
        for at in range(chunk * size, (chunk + 1) * size, LANES):
            store(sums, at, splat(0.0))


@inlined
def _add_linear_weights(
    rows: Rows, work: Work, mixture: Mixture, row: int, weights: Vector
) -> None:
    """Add a row's weight in each class, and its weighted sum of t, to each of its states'."""
    dependence, sums, classes = rows.dependence, work.dependence.linear_weights, mixture.classes
    clusters, nodes = dependence.states.shape[1], dependence.nodes.shape[1]
    moments = splat_block(0.0)
    for k in range(classes):
        for node in range(0, nodes, BLOCK_SIZE):
            t = load_block(dependence.nodes, node)
            moments = fma(load_block(weights, k * nodes + node), t, moments)
    for lane in range(0, classes + 1, LANES):
        added = one_hot(classes - lane) * splat(total(moments))
        for k in range(lane, min(lane + LANES, classes)):
            added = fma(one_hot(k - lane), splat(sum_over_nodes(weights, k, nodes)), added)
        start = mixture.chunk * sums.shape[1] * sums.shape[2] + lane
        for at in range(row * clusters, (row + 1) * clusters):
            add_to(sums, start + element(dependence.states, at) * sums.shape[2], added)


@inlined
def add_row_weights(rows: Rows, work: Work, mixture: Mixture, row: int, weights: Vector) -> None:
    """Add a row's weight in each component to the linear terms and table rows that it used."""
    dependence, sums = rows.dependence, work.dependence.table_weights
    stride, group = sums.shape[2], element(dependence.groups, row)
    origin, first_feature = origin_row(rows, group), first_feature_row(rows, group)
    if dependence.states.shape[1]:
        _add_linear_weights(rows, work, mixture, row, weights)
    begin, end = row_lines(rows, row)
    for component in range(0, component_count(dependence, mixture.classes), BLOCK_SIZE):
        start = mixture.chunk * sums.shape[1] * stride + component
        weight = load_block(weights, component)
        add_to(sums, start + origin * stride, weight)
        for at in range(begin, end):
            add_to(sums, start + element(dependence.lines, at) * stride, weight)
        for feature in range(rows.features.shape[1]):
            statistic = splat_block(row_feature(rows, row, feature))
            add_to(sums, start + (first_feature + feature) * stride, statistic * weight)


@inlined
def add_table_weights(
    rows: Rows, work: Work, mixture: Mixture, block: RowBlock, outlier_weight: float
) -> float:
    """Add a block's posterior weights to its chunk's ``table_weights``. This overwrites its J.

    Returns ``outlier_weight`` plus the block's weight of outliers, sum_ik w_i r_ik e U_i / L_ik.
    """
    buffers, chunk = work.dependence, mixture.chunk
    first, nodes = block.number * BLOCK_SIZE, rows.dependence.nodes.shape[1]
    for lane in range(min(BLOCK_SIZE, len(rows.weights) - first)):
        row, joint = first + lane, buffers.components[chunk, lane]
        inverses = buffers.inverse_likelihoods[chunk, lane]
        outlier = buffers.outlier_likelihoods[chunk, lane]
        for k in range(mixture.classes):
            r = element(work.responsibilities, block.probabilities + k * BLOCK_SIZE + lane)
            factor = element(rows.weights, row) * r * inverses[k]
            _scale_class(joint, k, nodes, factor)
            outlier_weight += factor * outlier
        add_row_weights(rows, work, mixture, row, joint)
    return outlier_weight


@kernel
def _add_term_gradient(
    rows: Rows, work: Work, unit: int, group: int, gradient: Vector, classes: int
) -> None:
    """Add to the terms' gradient, from the (classes, node) ``gradient`` in the sum of a unit's.

    A state also has the gradient in its linear terms.
    """
    nodes, in_intercept, in_slope = rows.dependence.nodes[0], 0.0, 0.0
    if unit < len(rows.dependence.state_positions):
        linear = work.dependence.linear_weights[
            0, group * len(rows.dependence.state_positions) + unit
        ]
        in_slope = linear[classes]
        for k in range(classes):
            in_intercept += linear[k]
    for k in range(classes):
        for node in range(len(nodes)):
            derivative = gradient[np.uint64(k * len(nodes) + node)]
            in_intercept += derivative
            in_slope += derivative * nodes[node]
    terms, out, kind = work.dependence.terms, work.dependence.term_gradient, FIRST_GROUP + group
    out[COMMON, unit] += in_intercept
    out[kind, unit] += in_intercept
    out[SLOPE, unit] += in_slope + in_intercept * terms[kind, -1]
    out[kind, -1] += in_intercept * terms[SLOPE, unit]


@kernel
def _collect_cluster(rows: Rows, work: Work, classes: int, cluster: int, group: int) -> None:
    """Add one cluster's part of the statistics and of the gradient, in one group.

    In each component, a pattern's weight is divided among its states in proportion to their
    probabilities P_u, which gives their counts n_u. The gradient in the log odds of state u is then
    n_u - n P_u, where n is the sum of the counts.
    """
    dependence, buffers = rows.dependence, work.dependence
    probabilities, counts = buffers.state_probabilities, buffers.state_counts
    totals, residuals = buffers.cluster_counts, buffers.state_residuals
    starts, nodes = dependence.cluster_starts, dependence.nodes.shape[1]
    first, last = starts[cluster, 0], starts[cluster + 1, 0]
    group_start, stride = group * len(dependence.state_positions), probabilities.shape[1]
    components = component_count(dependence, classes)

    for component in range(0, components, BLOCK_SIZE):
        origin = origin_row(rows, group) * stride + component
        unanswered = load_block(buffers.table_weights, origin + (1 + cluster) * stride)
        answered = load_block(buffers.table_weights, origin) - unanswered
        store(totals, component, maximum(answered, splat_block(0.0)))
        for unit in range(first, last):
            store(counts, (unit - first) * stride + component, splat_block(0.0))
        for pattern in range(starts[cluster, 1], starts[cluster + 1, 1]):
            table_row = first_pattern_row(rows, group) + pattern
            weight = load_block(buffers.table_weights, table_row * stride + component)
            begin, end = dependence.pattern_starts[pattern], dependence.pattern_starts[pattern + 1]
            marginal = splat_block(0.0)
            for unit in dependence.pattern_states[begin:end]:
                marginal += load_block(probabilities, (group_start + unit) * stride + component)
            for unit in dependence.pattern_states[begin:end]:
                probability = load_block(probabilities, (group_start + unit) * stride + component)
                conditional = probability / marginal
                add_to(counts, (unit - first) * stride + component, weight * conditional)

    for unit in range(first, last):
        for component in range(0, components, BLOCK_SIZE):
            probability = load_block(probabilities, (group_start + unit) * stride + component)
            observed = load_block(counts, (unit - first) * stride + component)
            store(residuals, component, observed - load_block(totals, component) * probability)
        _add_term_gradient(rows, work, unit, group, residuals, classes)
        for k in range(classes):
            count = residual = buffers.linear_weights[0, group_start + unit, k]
            for component in range(k * nodes, (k + 1) * nodes):
                count += counts[unit - first, np.uint64(component)]
                residual += residuals[np.uint64(component)]
            for c in dependence.state_positions[unit]:
                if c >= 0:
                    work.statistics[c, k] += count
                    work.likelihood_gradient[c, k] += residual


@kernel
def _collect_measured(rows: Rows, state: State, work: Work, group: int) -> None:
    """Add the measured items' statistics in one group, and their part of the terms' gradient."""
    dependence, buffers = rows.dependence, work.dependence
    table_row, shifts = first_feature_row(rows, group), buffers.node_shifts
    for index in range(len(dependence.measured)):
        item, unit = dependence.measured[index], len(dependence.state_positions) + index
        eta = statistics_of(rows, state.natural_parameters, item)
        statistics = statistics_of(rows, work.statistics, item)
        sums = buffers.table_weights[0][table_row : table_row + len(eta)]
        fill_node_shifts(rows, work, unit, group)
        unshift(buffers.shift_routines[index, 1], eta, state.classes[0], shifts, sums, statistics)
        _add_term_gradient(rows, work, unit, group, shifts, int64(1))  # summed over the classes
        table_row += len(eta)


@kernel
def _outlier_derivative(rows: Rows, work: Work, classes: int) -> float:
    """The log likelihood's derivative in the z behind the outliers' share e.

    With n_1 the posterior weight of the outliers and n_0 that of the others, it is
    (n_1 (1 - e) / e - n_0) h / OUTLIER_SHAPE, where h = phi(z) / Phi(-z).
    """
    log_share, log_complement = log_outlier_share(rows, work)
    n_0 = n_1 = 0.0
    for group in range(rows.dependence.group_count):
        for component in range(component_count(rows.dependence, classes)):
            n_0 += work.dependence.table_weights[0, origin_row(rows, group), component]
    for weight in work.dependence.outlier_weights:
        n_1 += weight
    z = work.dependence.terms[COMMON, -1]
    hazard = math.exp(-z * z / 2 - OUTLIER_SHAPE * log_complement) / math.sqrt(math.tau)
    return hazard / OUTLIER_SHAPE * (n_1 * math.exp(log_complement - log_share) - n_0)


@kernel
def collect_dependence(rows: Rows, state: State, work: Work) -> None:
    """Fill ``work.statistics`` and ``work.likelihood_gradient`` once every chunk is done.

    The statistics leave out the outliers. An effect's gradient is in the first class's column.
    """
    dependence, classes = rows.dependence, state.classes[0]
    term_gradient = work.dependence.term_gradient
    for sums in (work.dependence.table_weights, work.dependence.linear_weights):
        size = sums.shape[1] * sums.shape[2]
        for chunk in range(1, len(sums)):
            for at in range(0, size, LANES):
                add_to(sums, at, load(sums, chunk * size + at))
    clear(term_gradient)
    clear(work.statistics)
    clear(work.likelihood_gradient)

    for group in range(dependence.group_count):
        for cluster in range(len(dependence.cluster_starts) - 1):
            _collect_cluster(rows, work, classes, cluster, group)
    total_answers(rows, classes, work.statistics)
    for group in range(dependence.group_count):
        _collect_measured(rows, state, work, group)
    for c in rows.feature_positions:
        for k in range(classes):
            work.likelihood_gradient[c, k] = work.statistics[c, k]

    if len(dependence.outlier_log_likelihoods):
        term_gradient[COMMON, -1] = _outlier_derivative(rows, work, classes)
    for entry in range(len(dependence.entries)):
        kind, unit, c, is_attenuation = dependence.entries[entry]
        derivative, effect = term_gradient[kind, unit], state.natural_parameters[c, 0]
        if is_attenuation:
            derivative *= effect / math.sqrt(LOGISTIC_SD * LOGISTIC_SD + effect * effect)
        work.likelihood_gradient[c, 0] += dependence.multipliers[entry] * derivative
