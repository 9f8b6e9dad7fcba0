"""The transition probabilities of a panel study, and the gradient in their coefficients.

Each origin h has its own multinomial logit. Over the interval t, with the predictors x_t,

    T_t(h, k) is proportional to exp(a_thk + x_t' b_hk).

The intercepts a are the same for all intervals, unless they differ by wave. They follow the
emissions' rows of ``State.natural_parameters``, and the slopes b follow them. Each matrix (h, k)
takes `ORIGINS` rows there, of which the first K are in use.

With xi_t(h, k) a person's posterior probability of that move, the gradient of their log likelihood
in its log odds is the residual xi_t(h, k) - T_t(h, k) sum_j xi_t(h, j).
"""

import math

from bayeslcr.kernels.likelihood.sums import add_up_chunks, read_sum
from bayeslcr.kernels.numerics.jit import inlined, kernel
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    EXP_FLOOR,
    LANES,
    element,
    exp,
    fma,
    load_block,
    load_column,
    maximum,
    splat_block,
    store,
)
from bayeslcr.kernels.numerics.vectors import Lanes
from bayeslcr.kernels.state import Rows, State, Work

ORIGINS = 10  # the most classes of a panel study


@inlined
def coefficient_row(rows: Rows, matrix: int, origin: int) -> int:
    """The position c of one origin's coefficients. The slopes' matrices follow the intercepts'."""
    return rows.item_offsets[rows.emission_count] + matrix * ORIGINS + origin


@inlined
def intercept_matrix(rows: Rows, interval: int) -> int:
    """Which of the matrices of intercepts applies over an interval."""
    return min(interval, rows.panel.intercept_matrices - 1)


@inlined
def predictors_change(rows: Rows) -> bool:
    return rows.panel.design.shape[1] > len(rows.panel.mean_squares)


@inlined
def transition_predictor(rows: Rows, layer: int, interval: int, column: int) -> Lanes:
    """One layer's values of a predictor over an interval."""
    first = interval * len(rows.panel.mean_squares) if predictors_change(rows) else 0
    return load_column(rows.panel.design, layer, first + column)


@inlined
def distinct_intervals(rows: Rows) -> int:
    """The number of a person's transition matrices, which is 1 if all intervals have the same."""
    is_constant = rows.panel.intercept_matrices == 1 and not predictors_change(rows)
    return 1 if is_constant else rows.panel.waves - 1


@inlined
def transition_offset(rows: Rows, classes: int, completion: int, interval: int) -> int:
    """Where the (K, K, 16) matrices T of a block's people start in ``PanelWork.transitions``."""
    distinct = distinct_intervals(rows)
    return (completion * distinct + min(interval, distinct - 1)) * classes * classes * BLOCK_SIZE


@inlined
def section_count(rows: Rows) -> int:
    """The number of (K K, 4) sections in ``PanelWork.sums``.

    They are each interval's sum of w xi, each interval's sum of w times the residual, and for each
    predictor the sum of w x times the residual.
    """
    return 2 * (rows.panel.waves - 1) + len(rows.panel.mean_squares)


@kernel
def tabulate_transitions(rows: Rows, state: State, work: Work) -> None:
    """Fill ``PanelWork.coefficients`` with exp(a_thk), and then with b_hk - b_hh."""
    eta, table, classes = state.natural_parameters, work.panel.coefficients, state.classes[0]
    for matrix in range(len(table)):
        for h in range(classes):
            c = coefficient_row(rows, matrix, h)
            for k in range(classes):
                if matrix < rows.panel.intercept_matrices:
                    table[matrix, h, k] = math.exp(max(eta[c, k], EXP_FLOOR))
                else:
                    table[matrix, h, k] = eta[c, k] - eta[c, h]


@inlined
def _fill_odds_ratios(
    rows: Rows, work: Work, chunk: int, classes: int, layer: int, interval: int
) -> None:
    """Write exp(x_t' (b_hk - b_hh)) for one layer, as (K, K, 16). The exponent is at most 300."""
    slopes, ratios = work.panel.coefficients, work.panel.odds_ratios[chunk]
    first, columns = rows.panel.intercept_matrices, len(rows.panel.mean_squares)
    for h in range(classes):
        for k in range(classes):
            ratio = splat_block(1.0)
            if columns and k != h:
                negated = splat_block(0.0)
                for column in range(columns):
                    x = transition_predictor(rows, layer, interval, column)
                    negated = fma(splat_block(-slopes[first + column, h, k]), x, negated)
                ratio = exp(splat_block(0.0) - maximum(negated, splat_block(EXP_FLOOR)))
            store(ratios, (h * classes + k) * BLOCK_SIZE, ratio)


@kernel
def fill_transitions(rows: Rows, work: Work, chunk: int, classes: int, block: int) -> None:
    """Write T for a block's people in ``PanelWork.transitions``, for each of their completions."""
    ratios, out = work.panel.odds_ratios[chunk], work.panel.transitions[chunk]
    first_layer = element(rows.panel.layers, block)
    for layer in range(first_layer, element(rows.panel.layers, block + 1)):
        for interval in range(distinct_intervals(rows)):
            if interval == 0 or predictors_change(rows):
                _fill_odds_ratios(rows, work, chunk, classes, layer, interval)
            intercepts = work.panel.coefficients[intercept_matrix(rows, interval)]
            start = transition_offset(rows, classes, layer - first_layer, interval)
            for h in range(classes):
                first, summed = h * classes * BLOCK_SIZE, splat_block(0.0)
                for k in range(classes):
                    at = first + k * BLOCK_SIZE
                    odds = splat_block(intercepts[h, k]) * load_block(ratios, at)
                    store(out, start + at, odds)
                    summed += odds
                inverse = splat_block(1.0) / summed
                for at in range(start + first, start + first + classes * BLOCK_SIZE, BLOCK_SIZE):
                    store(out, at, load_block(out, at) * inverse)


@kernel
def collect_flows(rows: Rows, work: Work, classes: int) -> None:
    """Fill ``PanelWork.flows`` with sum_i w_i xi_it(h, k), once every chunk is done."""
    moves, flows = classes * classes, work.panel.flows
    add_up_chunks(work.panel.sums, section_count(rows) * moves * LANES)
    for interval in range(len(flows)):
        for h in range(classes):
            for k in range(classes):
                flows[interval, h, k] = read_sum(work.panel.sums, moves, interval, h * classes + k)


@kernel
def _collect_intercepts(rows: Rows, state: State, work: Work, matrix: int, h: int) -> None:
    """Write the gradient and the statistics of one origin's intercepts in one matrix.

    Let n_k be the expected number of moves to class k, u_k the sum of their residuals, and
    p = exp(a). The statistics are the counts (sum_j n_j) p_k n_k / (n_k - u_k), whose M step is one
    of iterative proportional fitting. Without predictors they are just n_k.
    """
    classes, intervals, c = state.classes[0], rows.panel.waves - 1, coefficient_row(rows, matrix, h)
    leaving = 0.0
    for k in range(classes):
        count = residual = 0.0
        for interval in range(intervals):
            if intercept_matrix(rows, interval) == matrix:
                count += work.panel.flows[interval, h, k]
                move = h * classes + k
                residual += read_sum(work.panel.sums, classes * classes, intervals + interval, move)
        work.likelihood_gradient[c, k] = residual
        expected = max(count - residual, 1e-12 * count) + 1e-300
        work.statistics[c, k] = work.panel.coefficients[matrix, h, k] * count / expected
        leaving += count
    for k in range(classes):
        work.statistics[c, k] *= leaving


@kernel
def collect_transitions(rows: Rows, state: State, work: Work) -> None:
    """Write the transitions' rows of ``work.statistics`` and ``work.likelihood_gradient``.

    A slope's statistic is the expected number of its moves, times its predictor's mean square.
    """
    classes, intervals, matrices = (
        state.classes[0],
        len(work.panel.flows),
        rows.panel.intercept_matrices,
    )
    for h in range(classes):
        for matrix in range(matrices):
            _collect_intercepts(rows, state, work, matrix, h)
        for k in range(classes):
            count = 0.0
            for interval in range(intervals):
                count += work.panel.flows[interval, h, k]
            for column in range(len(rows.panel.mean_squares)):
                c, section = coefficient_row(rows, matrices + column, h), 2 * intervals + column
                derivative = read_sum(work.panel.sums, classes * classes, section, h * classes + k)
                work.likelihood_gradient[c, k] = derivative
                work.statistics[c, k] = count * rows.panel.mean_squares[column]
