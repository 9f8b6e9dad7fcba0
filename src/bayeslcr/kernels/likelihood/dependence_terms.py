"""The tables of log likelihoods of a model with local dependence, made once for each pass.

- A *cluster* is one coded item, or a set of them that pairs join.
- Its *states* are all its joint answers. Its *patterns* are the joint answers in the data, in which
  any of its items may be missing.
- A *unit* is a state or, numbered after all the states, a measured item.
- A *group* is a level of the predictor that has direct effects. Without them there is one.
- A *component* is a class k together with a quadrature node t of the trait.

In component (k, t) and group g, a cluster is in state u with the probability

    log P(u | k, t, g) = (the sum of eta_ck over the answers c that make up u)
                         + common_u + group_gu + slope_u (t + mean_g) - log normaliser.

These *terms* are linear in the effects: the slopes in the loadings, the common terms in the pairs'
effects, and the groups' terms in the direct effects. A pattern's probability is the sum over the
states that agree with it, which sums out a missing partner. A measured item's family shifts its
natural parameters by the same sum of terms.

A loading l attenuates an item's marginal log odds over the trait. So it also adds to the common
terms, in proportion to sqrt(LOGISTIC_SD^2 + l^2) - LOGISTIC_SD, which roughly undoes that. The
items' parameters, and so their priors, then mean what they do without a trait.

Let b_j(k, t) be minus the log normaliser of cluster j. With a trait, the log probability of a fully
answered cluster is then c_uk + slope_u t + b_j(k, t), where c_uk has the terms without t. So a row
adds up only the K + 1 numbers (c_u, slope_u) of each such cluster, from ``linear_terms``, and the
sum of all the b_j is made once. Without a trait, b_j is taken as 0 and there are no linear terms.

``DependenceWork.table`` has a column for each component, and for each group these rows:

- its *origin*, which every row adds: log(1 - e), the node's log weight, and the sum of the b_j;
- for each cluster, -b_j, which a row adds if it has no answer there;
- each pattern's log probability less b_j, which is read unless the pattern has linear terms;
- the shifted eta of each feature.
"""

import math

import numpy as np

from bayeslcr.kernels.items import shift, statistics_of
from bayeslcr.kernels.numerics.arrays import Matrix
from bayeslcr.kernels.numerics.jit import inlined, kernel
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    EXP_FLOOR,
    exp,
    largest,
    load_block,
    log,
    maximum,
    splat_block,
    store,
    whole_blocks,
)
from bayeslcr.kernels.state import DependenceRows, Rows, State, Work

LOGISTIC_SD = 1.7  # The logistic distribution is close to a normal one with this sd.
OUTLIER_SHAPE = 19.0  # The outliers' share e has a Beta(1, this) prior.

# The kinds of term, which are the rows of ``DependenceWork.terms``. Its last column is no unit's:
# it holds each group's mean of the trait and, as a common term, the standard normal z behind e.
SLOPE, COMMON, FIRST_GROUP = range(3)

_LOG_ZERO = -1e30


@inlined
def component_count(dependence: DependenceRows, classes: int) -> int:
    """The number of components, padded to whole blocks."""
    return whole_blocks(classes * dependence.nodes.shape[1])


@inlined
def origin_row(rows: Rows, group: int) -> int:
    """The row of the table at which a group starts. Its clusters' rows come next."""
    dependence = rows.dependence
    patterns = len(dependence.pattern_starts) - 1
    return group * (len(dependence.cluster_starts) + patterns + len(rows.feature_positions))


@inlined
def first_pattern_row(rows: Rows, group: int) -> int:
    """The row of the table at which a group's patterns start."""
    return origin_row(rows, group) + len(rows.dependence.cluster_starts)


@inlined
def first_feature_row(rows: Rows, group: int) -> int:
    """The row of the table at which a group's features start."""
    return first_pattern_row(rows, group) + len(rows.dependence.pattern_starts) - 1


@kernel
def log_outlier_share(rows: Rows, work: Work) -> tuple[float, float]:
    """Return log e and log(1 - e), where e = 1 - Phi(-z)^(1 / OUTLIER_SHAPE)."""
    if not len(rows.dependence.outlier_log_likelihoods):
        return _LOG_ZERO, 0.0
    z = max(min(work.dependence.terms[COMMON, -1], 30.0), -30.0)
    tail = math.erfc(abs(z) / math.sqrt(2.0)) / 2
    log_complement = (math.log(tail) if z > 0 else math.log1p(-tail)) / OUTLIER_SHAPE
    return math.log(-math.expm1(log_complement)), log_complement


@kernel
def clear(matrix: Matrix) -> None:
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            matrix[row, column] = 0.0


@inlined
def _intercept(terms: Matrix, unit: int, group: int) -> float:
    """The sum of a unit's terms at t = 0: common_u + group_gu + slope_u mean_g."""
    kind = FIRST_GROUP + group
    return terms[COMMON, unit] + terms[kind, unit] + terms[SLOPE, unit] * terms[kind, -1]


@kernel
def fill_node_shifts(rows: Rows, work: Work, unit: int, group: int) -> None:
    """Write the sum of a measured item's terms at each node in ``node_shifts``."""
    terms, nodes = work.dependence.terms, rows.dependence.nodes[0]
    intercept = _intercept(terms, unit, group)
    for node in range(len(nodes)):
        work.dependence.node_shifts[node] = intercept + terms[SLOPE, unit] * nodes[node]


@kernel
def _tabulate_cluster(rows: Rows, state: State, work: Work, cluster: int, group: int) -> None:
    """Fill one cluster's ``state_probabilities``, linear terms and table rows, in one group."""
    dependence, terms, classes = rows.dependence, work.dependence.terms, state.classes[0]
    nodes, probabilities = dependence.nodes[0], work.dependence.state_probabilities
    starts, pattern_starts = dependence.cluster_starts, dependence.pattern_starts
    first, last = starts[cluster, 0], starts[cluster + 1, 0]
    group_start, stride = group * len(dependence.state_positions), probabilities.shape[1]
    table, linear_terms = work.dependence.table, work.dependence.linear_terms
    for unit in range(first, last):
        intercept, slope = _intercept(terms, unit, group), terms[SLOPE, unit]
        by_component, linear = probabilities[group_start + unit], linear_terms[group_start + unit]
        linear[classes] = slope
        for k in range(classes):
            log_odds = intercept
            for c in dependence.state_positions[unit]:
                log_odds += state.natural_parameters[c, k] if c >= 0 else 0.0
            linear[k] = log_odds
            for node in range(len(nodes)):
                by_component[np.uint64(k * len(nodes) + node)] = log_odds + slope * nodes[node]

    for component in range(0, component_count(dependence, classes), BLOCK_SIZE):
        begin, end = (group_start + first) * stride + component, (group_start + last) * stride
        highest, normaliser = load_block(probabilities, begin), splat_block(0.0)
        for at in range(begin, end, stride):
            highest = maximum(highest, load_block(probabilities, at))
        for at in range(begin, end, stride):
            odds = exp(load_block(probabilities, at) - highest)
            store(probabilities, at, odds)
            normaliser += odds
        for at in range(begin, end, stride):
            store(probabilities, at, load_block(probabilities, at) / normaliser)
        minus_b = highest + log(normaliser) if len(nodes) > 1 else splat_block(0.0)
        origin = origin_row(rows, group) * stride + component
        store(table, origin, load_block(table, origin) - minus_b)
        store(table, origin + (1 + cluster) * stride, minus_b)
        for pattern in range(starts[cluster, 1], starts[cluster + 1, 1]):
            marginal = splat_block(0.0)
            for at in range(pattern_starts[pattern], pattern_starts[pattern + 1]):
                unit = dependence.pattern_states[at]
                marginal += load_block(probabilities, (group_start + unit) * stride + component)
            table_row = first_pattern_row(rows, group) + pattern
            store(table, table_row * stride + component, log(marginal) + minus_b)


@kernel
def _tabulate_ratios(rows: Rows, work: Work, group: int, classes: int) -> None:
    """Split a group's origin into its peak at each node, and each class's ratio to that."""
    buffers, nodes = work.dependence, rows.dependence.nodes.shape[1]
    origin, widest = buffers.table[origin_row(rows, group)], splat_block(0.0)
    for node in range(0, nodes, BLOCK_SIZE):
        peak = load_block(origin, node)
        for at in range(node, classes * nodes, nodes):
            peak = maximum(peak, load_block(origin, at))
        store(buffers.origin_peaks[group], node, peak)
        for at in range(node, classes * nodes, nodes):
            store(buffers.origin_ratios[group], at, exp(load_block(origin, at) - peak))
            widest = maximum(widest, peak - load_block(origin, at))
    buffers.has_ratios[group] = largest(widest) < -EXP_FLOOR / 2


@kernel
def tabulate_dependence(rows: Rows, state: State, work: Work) -> None:
    """Compute the terms and the table from the natural parameters, which include the effects."""
    dependence, classes = rows.dependence, state.classes[0]
    terms, table = work.dependence.terms, work.dependence.table
    clear(terms)
    for entry in range(len(dependence.entries)):
        kind, unit, c, is_attenuation = dependence.entries[entry]
        effect = state.natural_parameters[c, 0]
        if is_attenuation:
            effect = math.sqrt(LOGISTIC_SD * LOGISTIC_SD + effect * effect) - LOGISTIC_SD
        terms[kind, unit] += dependence.multipliers[entry] * effect

    log_complement, nodes = log_outlier_share(rows, work)[1], dependence.nodes.shape[1]
    for group in range(dependence.group_count):
        origin = table[origin_row(rows, group)]
        for component in range(component_count(dependence, classes)):
            log_weight = log_complement + dependence.nodes[1, component % nodes]
            origin[component] = log_weight if component < classes * nodes else _LOG_ZERO
        for cluster in range(len(dependence.cluster_starts) - 1):
            _tabulate_cluster(rows, state, work, cluster, group)
        if dependence.states.shape[1] and not len(dependence.measured):
            _tabulate_ratios(rows, work, group, classes)
        table_row = first_feature_row(rows, group)
        for index in range(len(dependence.measured)):
            eta = statistics_of(rows, state.natural_parameters, dependence.measured[index])
            fill_node_shifts(rows, work, len(dependence.state_positions) + index, group)
            address = work.dependence.shift_routines[index, 0]
            shifted = table[table_row : table_row + len(eta)]
            shift(address, eta, classes, work.dependence.node_shifts, shifted)
            table_row += len(eta)
