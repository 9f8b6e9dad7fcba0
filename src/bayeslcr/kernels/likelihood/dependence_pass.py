"""The pass over the rows for a model with a trait, pairs, direct effects or outliers.

``dependence_terms.py`` tabulates the log likelihoods. The three stages are then
``dependence_emission.py``, the same ``structure.py`` as for independent items, and
``dependence_statistics.py``.
"""

from bayeslcr.kernels.likelihood.chunk import (
    FREEZE,
    FROZEN,
    LOGS,
    STATISTICS,
    TASK,
    chunk_range,
    locate_block,
    start_chunk,
)
from bayeslcr.kernels.likelihood.dependence_emission import dependent_likelihoods
from bayeslcr.kernels.likelihood.dependence_statistics import (
    add_table_weights,
    clear_weights,
    collect_dependence,
)
from bayeslcr.kernels.likelihood.dependence_terms import log_outlier_share, tabulate_dependence
from bayeslcr.kernels.likelihood.row_pass import pass_chunks
from bayeslcr.kernels.likelihood.structure import mix_classes, prior_odds
from bayeslcr.kernels.numerics.jit import int64, routine
from bayeslcr.kernels.state import Rows, State, Work


@routine
def run_dependence_pass(rows: Rows, state: State, work: Work, task: int) -> float:
    """The routine behind `pass_rows` for a model with local dependence."""
    work.work_queue[LOGS] = 1
    if not task & FROZEN:
        tabulate_dependence(rows, state, work)
    log_likelihood = pass_chunks(rows, state, work, task, int64(0))
    if task & STATISTICS:
        collect_dependence(rows, state, work)
    return log_likelihood


@routine
def dependence_chunk(rows: Rows, work: Work, chunk: int) -> None:
    """The routine behind `pass_chunk` for a model with local dependence."""
    task, mixture = work.work_queue[TASK], start_chunk(work, chunk, int64(0))
    likelihoods = work.frozen if task & (FREEZE | FROZEN) else work.responsibilities
    log_share, outlier_weight = log_outlier_share(rows, work)[0], 0.0
    if task & STATISTICS:
        clear_weights(work, chunk)

    begin, end = chunk_range(work, chunk, len(rows.design_blocks))
    for number in range(begin, end):
        block = locate_block(task, mixture.classes, number, begin)
        if not task & FROZEN:
            dependent_likelihoods(rows, work, mixture, block, log_share, likelihoods)
        prior_odds(rows, work, mixture, block, likelihoods)
        mix_classes(rows, work, mixture, block, likelihoods)
        if task & STATISTICS:
            outlier_weight = add_table_weights(rows, work, mixture, block, outlier_weight)
    work.dependence.outlier_weights[chunk] = outlier_weight
