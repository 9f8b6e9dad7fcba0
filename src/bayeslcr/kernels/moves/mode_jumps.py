"""A Metropolis step between modes that divide the groups differently, and the members alike.

Hamiltonian moves seldom cross between such modes. The proposal adds or subtracts the difference
between two of them, each with probability 1/2, so it is symmetric.
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.density import log_prior
from bayeslcr.kernels.items import fill_natural_parameters
from bayeslcr.kernels.likelihood.chunk import STATISTICS, VALUE
from bayeslcr.kernels.likelihood.row_pass import pass_rows
from bayeslcr.kernels.moves.outcome import Outcome
from bayeslcr.kernels.numerics.jit import int64, routine
from bayeslcr.kernels.numerics.linear import copy
from bayeslcr.kernels.numerics.variates import accept
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work


@routine
def jump_modes(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Move the coefficients and the included blocks by one of ``Tuning.mode_jumps``."""
    likelihood, task = work.log_likelihood[0], int64(STATISTICS)
    if not len(tuning.mode_jumps):
        return Outcome(0, 0, False, likelihood)
    if math.isnan(likelihood):
        likelihood = pass_rows(work.row_pass, rows, state, work, int64(VALUE))
    before, saved = (
        likelihood + log_prior(rows, prior, state, work, task),
        np.zeros(state.parameters.shape),
    )
    copy(state.parameters, saved)

    jump = tuning.mode_jumps[int(rng.random() * len(tuning.mode_jumps))]
    sign, offsets = 1.0 if rng.random() < 0.5 else -1.0, rows.item_offsets
    for block in range(
        len(offsets)
    ):  # The last is that of the coefficients, which are all included.
        if block == len(state.items) or state.items[block]:
            for index in range(
                offsets[block], offsets[block + 1] if block < len(state.items) else len(jump)
            ):
                for k in range(state.classes[0]):
                    state.parameters[index, k] += sign * jump[index, k]
    fill_natural_parameters(rows, prior, state, work)
    likelihood = pass_rows(work.row_pass, rows, state, work, int64(VALUE))
    log_ratio = likelihood + log_prior(rows, prior, state, work, task) - before
    if math.isfinite(log_ratio) and accept(rng, log_ratio):
        return Outcome(1, 1, False, likelihood)
    copy(saved, state.parameters)
    fill_natural_parameters(rows, prior, state, work)
    return Outcome(1, 0, False, math.nan)
