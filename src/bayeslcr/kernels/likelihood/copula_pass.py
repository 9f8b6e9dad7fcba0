"""The pass over the rows for a model with correlated normal items.

It is the pass for independent items, with the terms of ``copula.py`` in its first and last stages.
"""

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
from bayeslcr.kernels.likelihood.copula import (
    add_log_copula,
    add_products,
    collect_copula,
    copula_sections,
    tabulate_copula,
)
from bayeslcr.kernels.likelihood.emission import exponentiate, item_likelihoods, tabulate_items
from bayeslcr.kernels.likelihood.row_pass import pass_chunks
from bayeslcr.kernels.likelihood.statistics import add_statistics, collect_statistics
from bayeslcr.kernels.likelihood.structure import mix_classes, prior_odds
from bayeslcr.kernels.likelihood.sums import clear_chunk
from bayeslcr.kernels.numerics.jit import boolean, routine
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE, padded, store
from bayeslcr.kernels.state import Rows, State, Work


@routine
def run_copula_pass(rows: Rows, state: State, work: Work, task: int) -> float:
    """The routine behind `pass_rows` for a model with correlated normal items."""
    work.work_queue[LOGS] = 1
    if not task & FROZEN:
        tabulate_items(rows, state, work, boolean(True))
        tabulate_copula(rows, state, work)
    sections = len(rows.feature_positions) + copula_sections(rows) if task & STATISTICS else 0
    log_likelihood = pass_chunks(rows, state, work, task, sections)
    if task & STATISTICS:
        collect_statistics(rows, work, state.classes[0], work.work_queue[COLUMNS])
        collect_copula(rows, work, state.classes[0], work.work_queue[COLUMNS])
    return log_likelihood


@routine
def copula_chunk(rows: Rows, work: Work, chunk: int) -> None:
    """The routine behind `pass_chunk` for a model with correlated normal items."""
    task = work.work_queue[TASK]
    mixture = start_chunk(work, chunk, len(rows.feature_positions) + copula_sections(rows))
    classes = mixture.classes
    likelihoods = work.frozen if task & (FREEZE | FROZEN) else work.responsibilities
    if task & STATISTICS:
        clear_chunk(work.node_sums, chunk, len(rows.nodes) * padded(classes))

    begin, end = chunk_range(work, chunk, len(rows.design_blocks))
    for number in range(begin, end):
        block = locate_block(task, classes, number, begin)
        if not task & FROZEN:
            at = block.likelihoods
            item_likelihoods(rows, work, number, classes, boolean(True), likelihoods, at)
            add_log_copula(rows, work, mixture, block, likelihoods)
            store(work.log_scales, number * BLOCK_SIZE, exponentiate(classes, likelihoods, at))
        prior_odds(rows, work, mixture, block, likelihoods)
        mix_classes(rows, work, mixture, block, likelihoods)
        if task & STATISTICS:
            add_statistics(rows, work, mixture, block, work.responsibilities)
            add_products(rows, work, mixture, block, work.responsibilities)
