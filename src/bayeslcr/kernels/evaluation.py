"""Python's entry points to the posterior density, for searches, tuning and prediction."""

from bayeslcr.kernels.density import log_posterior
from bayeslcr.kernels.imputation_model import weigh_completions
from bayeslcr.kernels.items import EVIDENCE, evidence, fill_natural_parameters, model_of
from bayeslcr.kernels.likelihood.chunk import KEEP, SMOOTH, VALUE
from bayeslcr.kernels.likelihood.row_pass import pass_rows
from bayeslcr.kernels.membership import coefficient_precision
from bayeslcr.kernels.numerics.arrays import Cube, Matrix, Vector
from bayeslcr.kernels.numerics.jit import entry
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    LANES,
    element,
    load,
    load_block,
    padded,
    store,
)
from bayeslcr.kernels.state import PriorArrays, Rows, State, Work


@entry
def evaluate(
    rows: Rows,
    prior: PriorArrays,
    state: State,
    work: Work,
    task: int,
    gradient: Matrix,
    refill: bool,
) -> tuple[float, float]:
    """Call `log_posterior`. With ``refill``, first recompute the natural parameters."""
    if refill:
        fill_natural_parameters(rows, prior, state, work)
    return log_posterior(rows, prior, state, work, task, gradient)


@entry
def item_evidence(
    rows: Rows, prior: PriorArrays, state: State, work: Work, pooled: bool, out: Vector
) -> None:
    """Write each item's log marginal likelihood given ``work.statistics`` in ``out``, (M,).

    If ``pooled``, the classes' statistics are added together, as for an excluded item.
    """
    for item in range(len(state.items)):
        block, statistics = model_of(rows, prior, state, work.statistics, item, not pooled)
        out[item] = evidence(work.methods[item, EVIDENCE], block, statistics)


@entry
def known_label_precision(rows: Rows, prior: PriorArrays, state: State, sizes: Vector) -> Matrix:
    """The coefficients' complete-data precision, which is their part of the Hamiltonian metric."""
    return coefficient_precision(rows, prior, state, sizes)


@entry
def classify(
    rows: Rows,
    state: State,
    work: Work,
    draws: Cube,
    imputation: Matrix,
    responsibilities: Cube,
    log_likelihoods: Matrix,
) -> None:
    """Compute every row's responsibilities under each of several draws.

    Parameters
    ----------
    draws : (draw, C + P, capacity) the natural parameters, and then the coefficients.
    imputation : (draw, coefficient) as ``State.imputation``.
    responsibilities : (draw, K, N) receives the result, which in a panel study is for the first
        wave. If it is (draw, K, W N), it receives that for each wave in turn.
    log_likelihoods : (draw, N) receives the rows' log likelihoods; or (draw, 0) to skip them.
    """
    classes, count, size = state.classes[0], len(rows.weights), state.parameters.size
    waves, width, full_blocks = (
        responsibilities.shape[2] // count,
        padded(classes),
        count // BLOCK_SIZE,
    )
    task = KEEP | (VALUE if log_likelihoods.shape[1] else 0) | (SMOOTH if waves > 1 else 0)
    for draw in range(len(draws)):
        for offset in range(0, state.natural_parameters.size, LANES):
            store(state.natural_parameters, offset, load(draws, draw * size + offset))
        for offset in range(state.natural_parameters.size, size, LANES):
            store(state.parameters, offset, load(draws, draw * size + offset))
        weigh_completions(rows, work, imputation[draw])
        pass_rows(work.row_pass, rows, state, work, task)
        for wave in range(waves):
            source = work.panel.smoothed[wave] if wave else work.responsibilities
            for k in range(classes):
                start = ((draw * classes + k) * waves + wave) * count
                for block in range(full_blocks):
                    r = load_block(source, (block * width + k) * BLOCK_SIZE)
                    store(responsibilities, start + block * BLOCK_SIZE, r)
                last = (full_blocks * width + k) * BLOCK_SIZE
                for row in range(full_blocks * BLOCK_SIZE, count):
                    r_row = element(source, last + row % BLOCK_SIZE)
                    responsibilities[draw, k, wave * count + row] = r_row
        for row in range(log_likelihoods.shape[1]):
            log_likelihoods[draw, row] = work.row_log_likelihoods[row]
