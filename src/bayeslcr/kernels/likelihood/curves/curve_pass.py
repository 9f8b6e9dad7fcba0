"""The routines behind `pass_rows` and `pass_chunk` for a study of trajectories."""

from bayeslcr.kernels.likelihood.chunk import (
    COLUMNS,
    FREEZE,
    FROZEN,
    LOGS,
    STATISTICS,
    TASK,
    chunk_range,
    locate_block,
    start_chunk,
)
from bayeslcr.kernels.likelihood.curves.common import (
    COEFFICIENT,
    NORMALISER,
    SHARED,
    WORKING_INFORMATION,
    Members,
    get,
    parameter,
    put,
)
from bayeslcr.kernels.likelihood.curves.normal_items import (
    add_normal_gradient,
    normal_log_likelihood,
)
from bayeslcr.kernels.likelihood.curves.quadrature import (
    gradient_over_nodes,
    sum_over_nodes,
    tabulate_nodes,
)
from bayeslcr.kernels.likelihood.emission import LOG_ZERO, exponentiate, rule_out_classes
from bayeslcr.kernels.likelihood.row_pass import pass_chunks
from bayeslcr.kernels.likelihood.structure import block_weights, mix_classes, prior_odds
from bayeslcr.kernels.likelihood.sums import FIRST_COLUMN_SECTION, read_sum
from bayeslcr.kernels.numerics.jit import kernel, routine
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE, load_block, store
from bayeslcr.kernels.numerics.linear import copy
from bayeslcr.kernels.state import Rows, State, Work


@routine
def run_curve_pass(rows: Rows, state: State, work: Work, task: int) -> float:
    buffers, positions = work.curves, rows.curves.root_positions
    work.work_queue[LOGS] = 1
    if not task & FROZEN:
        copy(state.natural_parameters, buffers.parameters)
        for d in range(positions.shape[0]):
            for e in range(positions.shape[1]):
                buffers.root[d, e] = parameter(work, positions[d, e], 0)
        if len(rows.curves.others):
            tabulate_nodes(buffers.tabulate_nodes, rows, work)
    sections = len(rows.curves.roles) if task & STATISTICS else 0
    log_likelihood = pass_chunks(rows, state, work, task, sections)
    if task & STATISTICS:
        _collect_gradient(rows, work, state.classes[0])
    return log_likelihood


@kernel
def _collect_gradient(rows: Rows, work: Work, classes: int) -> None:
    """Fill ``work.likelihood_gradient``, and the statistics of ``families/curves.py``.

    A parameter that the classes share has its whole gradient in the first.
    """
    section, gradient = FIRST_COLUMN_SECTION + work.work_queue[COLUMNS], work.likelihood_gradient
    for c in range(len(rows.curves.roles)):
        role = rows.curves.roles[c]
        for k in range(classes):
            gradient[c, k] = 0.0
            gradient[c, 0 if role == SHARED else k] += read_sum(work.sums, classes, section + c, k)
            statistic = WORKING_INFORMATION * parameter(work, c, k) if role == COEFFICIENT else 0.0
            work.statistics[c, k] = work.posterior_sizes[k] * (statistic + (role == NORMALISER))


@routine
def curve_chunk(rows: Rows, work: Work, chunk: int) -> None:
    """Take each block of people through the emission, the mixture and the gradient."""
    task, buffers, has_others = work.work_queue[TASK], work.curves, len(rows.curves.others) > 0
    mixture = start_chunk(work, chunk, len(rows.curves.roles) if task & STATISTICS else 0)
    classes, section = mixture.classes, FIRST_COLUMN_SECTION + mixture.columns
    likelihoods = work.frozen if task & (FREEZE | FROZEN) else work.responsibilities
    exchange = buffers.exchange[chunk]

    begin, end = chunk_range(work, chunk, len(rows.design_blocks))
    for number in range(begin, end):
        block = locate_block(task, classes, number, begin)
        if not task & FROZEN:
            for k in range(classes):
                members = Members(number, k, chunk, classes, section)
                put(exchange, 0, normal_log_likelihood(rows, work, members))
                if has_others:
                    sum_over_nodes(buffers.sum_over_nodes, rows, work, members, exchange)
                store(likelihoods, block.likelihoods + k * BLOCK_SIZE, get(exchange, 0))
            if len(rows.known):
                rule_out_classes(rows, number, classes, LOG_ZERO, likelihoods, block.likelihoods)
            log_scale = exponentiate(classes, likelihoods, block.likelihoods)
            store(work.log_scales, number * BLOCK_SIZE, log_scale)
        prior_odds(rows, work, mixture, block, likelihoods)
        mix_classes(rows, work, mixture, block, likelihoods)
        for k in range(classes if task & STATISTICS else 0):
            members = Members(number, k, chunk, classes, section)
            weights = block_weights(rows, number)
            weights *= load_block(work.responsibilities, block.probabilities + k * BLOCK_SIZE)
            add_normal_gradient(rows, work, members, weights)
            if has_others:
                put(exchange, 0, weights)
                gradient_over_nodes(buffers.gradient_over_nodes, rows, work, members, exchange)
