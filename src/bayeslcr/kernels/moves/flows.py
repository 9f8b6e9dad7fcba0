"""The record of a panel study's flows between classes. It is a move only so as to be scheduled."""

from numpy.random import Generator

from bayeslcr.kernels.likelihood.chunk import UNOBSERVED
from bayeslcr.kernels.likelihood.row_pass import pass_rows
from bayeslcr.kernels.moves.outcome import Outcome, unmoved
from bayeslcr.kernels.numerics.jit import routine
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work


@routine
def compute_flows(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Fill ``PanelWork.flows`` with sum_i w_i P(z_t = h, z_t+1 = k | x_i). Nothing is drawn."""
    pass_rows(work.row_pass, rows, state, work, UNOBSERVED)
    return unmoved(work)
