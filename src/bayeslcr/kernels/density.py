"""The log posterior with the labels summed out, and its gradient."""

from bayeslcr.kernels.items import item_gradient
from bayeslcr.kernels.likelihood.rows import collect_slopes, pass_rows
from bayeslcr.kernels.likelihood.slab import COUNTS, VALUE
from bayeslcr.kernels.membership import coefficient_prior
from bayeslcr.kernels.numerics.arrays import Matrix
from bayeslcr.kernels.numerics.jit import kernel
from bayeslcr.kernels.state import PriorArrays, Rows, State, Work


@kernel
def log_posterior(
    rows: Rows, prior: PriorArrays, state: State, work: Work, task: int, gradient: Matrix
) -> tuple[float, float]:
    """Write the gradient in the included coefficients and, if ``task`` has COUNTS, items too.

    If it has VALUE, returns the log likelihood, and the log prior of those same parameters.
    """
    likelihood = pass_rows(work.row_pass, rows, state, work, task)
    collect_slopes(state, work, gradient)
    log_prior = coefficient_prior(prior, state, gradient)
    if task & COUNTS:
        log_prior += item_gradient(rows, prior, state, work, gradient, task & VALUE != 0)
    return likelihood, log_prior
