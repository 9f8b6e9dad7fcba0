"""The routines behind `pass_rows` and `pass_chunk` for a panel study."""

from bayeslcr.kernels.likelihood.chunk import (
    FREEZE,
    FROZEN,
    SMOOTH,
    STATISTICS,
    TASK,
    UNOBSERVED,
    VALUE,
    chunk_range,
    locate_block,
    start_chunk,
)
from bayeslcr.kernels.likelihood.copula import copula_sections
from bayeslcr.kernels.likelihood.dependence_statistics import clear_weights
from bayeslcr.kernels.likelihood.panel.forward_backward import (
    People,
    backward,
    forward,
    wave_offset,
)
from bayeslcr.kernels.likelihood.panel.occasions import emit, tally
from bayeslcr.kernels.likelihood.panel.transitions import (
    collect_flows,
    collect_transitions,
    fill_transitions,
    section_count,
    tabulate_transitions,
)
from bayeslcr.kernels.likelihood.row_pass import pass_chunks, pass_rows
from bayeslcr.kernels.likelihood.structure import Mixture, RowBlock, mix_classes, prior_odds
from bayeslcr.kernels.likelihood.sums import clear_chunk
from bayeslcr.kernels.numerics.jit import inlined, int64, kernel, routine
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    LANES,
    load_block,
    padded,
    splat_block,
    store,
)
from bayeslcr.kernels.state import Rows, State, Work


@routine
def run_panel_pass(rows: Rows, state: State, work: Work, task: int) -> float:
    """Surround the emissions' own pass, whose chunks are those of `panel_chunk`."""
    if not task & FROZEN:
        tabulate_transitions(rows, state, work)
    if task & UNOBSERVED:
        log_likelihood = pass_chunks(rows, state, work, task, int64(0))
    else:
        log_likelihood = pass_rows(work.panel.emission_pass, rows, state, work, task)
    if task & (STATISTICS | SMOOTH | UNOBSERVED):
        collect_flows(rows, work, state.classes[0])
    if task & STATISTICS:
        collect_transitions(rows, state, work)
    return log_likelihood


@inlined
def node_count(rows: Rows) -> int:
    return max(rows.dependence.nodes.shape[1], 1)


@inlined
def _occasions(rows: Rows, people: People, wave: int) -> RowBlock:
    at = wave_offset(people, wave, 0)
    return RowBlock(people.block * rows.panel.waves + wave, at, at, people.block)


@kernel
def emit_waves(rows: Rows, work: Work, mixture: Mixture, people: People) -> None:
    """Write a block's e at every wave, and start its log scales."""
    store(work.log_scales, people.block * BLOCK_SIZE, splat_block(0.0))
    for wave in range(rows.panel.waves):
        emit(work.panel.emit, rows, work, mixture, _occasions(rows, people, wave))


@inlined
def _keep_smoothed(rows: Rows, work: Work, people: People) -> None:
    """Sum a block's posterior over the nodes, into ``PanelWork.smoothed``."""
    posterior = work.panel.posterior[people.chunk]
    first = people.block * padded(people.classes) * BLOCK_SIZE
    for wave in range(rows.panel.waves):
        for k in range(0, people.classes * BLOCK_SIZE, BLOCK_SIZE):
            summed = splat_block(0.0)
            for node in range(people.nodes):
                summed += load_block(posterior, wave_offset(people, wave, node) + k)
            store(work.panel.smoothed[wave], first + k, summed)


@routine
def panel_chunk(rows: Rows, work: Work, chunk: int) -> None:
    """Take each block of people through the emissions, the recursions and the mixture."""
    task, buffers = work.work_queue[TASK], work.panel
    sizes = start_chunk(work, chunk, len(rows.feature_positions) + copula_sections(rows))
    classes, nodes = sizes.classes, 1 if task & UNOBSERVED else node_count(rows)
    wanted = sizes.wants_value, sizes.wants_responsibilities, sizes.wants_gradient
    mixture = Mixture(chunk, classes, sizes.columns, True, *wanted)  # L is always scaled.
    goes_forward = task & (STATISTICS | SMOOTH | UNOBSERVED)
    if goes_forward:
        clear_chunk(buffers.sums, chunk, section_count(rows) * classes * classes * LANES)
    if task & STATISTICS:
        clear_chunk(work.node_sums, chunk, len(rows.nodes) * padded(classes))
        clear_weights(work, chunk)
    # Frozen likelihoods need their scales too, so no pass may leave those half made.
    wants_scale = not task & UNOBSERVED and (task & (VALUE | FREEZE) != 0 or work.is_frozen[0] != 0)
    likelihoods = work.frozen if task & (FREEZE | FROZEN) else work.responsibilities

    begin, end = chunk_range(work, chunk, len(rows.design_blocks))
    for number in range(begin, end):
        people = People(number, chunk, classes, nodes)
        block = locate_block(task, classes, number, begin)
        if not task & FROZEN:
            if number == begin or len(rows.panel.mean_squares):
                fill_transitions(rows, work, chunk, classes, number)
            if task & UNOBSERVED:
                for at in range(0, wave_offset(people, rows.panel.waves, 0), BLOCK_SIZE):
                    store(buffers.emissions[chunk], at, splat_block(1.0))
            else:
                emit_waves(rows, work, mixture, people)
            backward(rows, work, people, wants_scale)
            for k in range(0, classes * BLOCK_SIZE, BLOCK_SIZE):
                store(likelihoods, block.likelihoods + k, load_block(buffers.likelihoods[chunk], k))
        prior_odds(rows, work, mixture, block, likelihoods)
        mix_classes(rows, work, mixture, block, likelihoods)
        if goes_forward:
            forward(rows, work, people, block.probabilities, task & STATISTICS != 0)
        if task & SMOOTH:
            _keep_smoothed(rows, work, people)
        for wave in range(rows.panel.waves if task & STATISTICS else 0):
            tally(buffers.tally, rows, work, mixture, _occasions(rows, people, wave))
