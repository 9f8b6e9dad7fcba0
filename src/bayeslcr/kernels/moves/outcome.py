"""The one shape of a move: it takes randomness first, and says how it went."""

import math
from typing import NamedTuple

from numpy.random import Generator

from bayeslcr.kernels.numerics.calls import interface
from bayeslcr.kernels.numerics.jit import macro
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work


class Outcome(NamedTuple):
    """A Gibbs step makes no proposal, so it counts none."""

    proposed: int
    accepted: int
    divergent: bool  # whether a trajectory's energy went astray
    log_likelihood: float  # NaN, unless it is known, and ``work`` has the new state's class sizes


@interface
def make_move(
    address: int,
    rng: Generator,
    rows: Rows,
    prior: PriorArrays,
    tuning: Tuning,
    state: State,
    work: Work,
) -> Outcome:
    """Update the state in place, leaving the posterior as it is."""


@macro
def tried(proposed: int, accepted: int) -> Outcome:
    """The outcome of so many Metropolis-Hastings proposals."""
    return Outcome(proposed, accepted, False, math.nan)


@macro
def unmoved(work: Work) -> Outcome:
    """The outcome of a step that made no pass, and changed nothing that the likelihood sees."""
    return Outcome(0, 0, False, work.log_likelihood[0])


DRAWN = Outcome(0, 0, False, math.nan)  # the outcome of a Gibbs step
