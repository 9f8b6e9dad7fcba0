"""The posterior density as Python sees it, for searches, tuning and predictions."""

from bayeslcr.kernels.likelihood.rows import pass_rows
from bayeslcr.kernels.likelihood.slab import KEEP, VALUE, padded
from bayeslcr.kernels.moves.hamiltonian import log_posterior
from bayeslcr.kernels.moves.items import normalise
from bayeslcr.kernels.moves.membership import coefficient_precision
from bayeslcr.kernels.numerics.jit import entry, int64
from bayeslcr.kernels.numerics.lanes import LANES, TILE, element, load, load_tile, store
from bayeslcr.kernels.state import CLASSES, Floats, Prior, Rows, State, Work


@entry
def evaluate(
    rows: Rows, prior: Prior, state: State, work: Work, task: int, gradient: Floats
) -> tuple[float, float]:
    """Normalise the answer probabilities, then give the log likelihood, log prior and gradient."""
    normalise(rows.heads, state.parameters, state.counters[CLASSES])
    return log_posterior(rows, prior, state, work, task, gradient)


@entry
def known_label_precision(rows: Rows, prior: Prior, state: State, sizes: Floats) -> Floats:
    """The coefficients' part of the metric that Hamiltonian moves use."""
    return coefficient_precision(rows, prior, state, sizes)


@entry
def classify(
    rows: Rows, state: State, work: Work, draws: Floats, out: Floats, values: Floats
) -> None:
    """Every row's class probabilities under each of a block of draws.

    Parameters
    ----------
    draws : (draws, C + P, capacity), each laid out as ``State.parameters``.
    out : (draws, classes, N) receives the probabilities.
    values : (draws, N) receives the log likelihoods, or is (draws, 0).
    """
    parameters, posterior, width = state.parameters, work.posterior, padded(out.shape[1])
    for draw in range(len(draws)):
        for offset in range(0, parameters.size, LANES):
            store(parameters, offset, load(draws, draw * parameters.size + offset))
        pass_rows(rows, state, work, int64(KEEP | VALUE if values.shape[1] else KEEP))
        for group in range(out.shape[1]):
            line, whole = (draw * out.shape[1] + group) * out.shape[2], out.shape[2] // TILE
            for tile in range(whole):
                store(out, line + tile * TILE, load_tile(posterior, (tile * width + group) * TILE))
            for row in range(out.shape[2] - whole * TILE):
                out[draw, group, whole * TILE + row] = element(
                    posterior, (whole * width + group) * TILE + row
                )
        for row in range(values.shape[1]):
            values[draw, row] = work.values[row]
