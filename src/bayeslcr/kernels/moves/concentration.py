"""The Dirichlet process's concentration (Escobar and West 1995)."""

import math

from numpy.random import Generator

from bayeslcr.kernels.moves.outcome import DRAWN, Outcome
from bayeslcr.kernels.numerics.jit import routine
from bayeslcr.kernels.numerics.variates import log_gamma
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work


@routine
def draw_concentration(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Given eta ~ Beta(concentration + 1, N), it is a mixture of two Gamma distributions.

    Both have the prior's rate less log(eta). With k classes, one has the shape s = shape + k - 1,
    and the other s + 1, at odds of s to N times that rate.
    """
    respondents = float(len(state.labels))
    odds_against = rng.standard_gamma(respondents) / rng.standard_gamma(
        state.concentration[0] + 1.0
    )
    rate = prior.rate + math.log1p(odds_against)
    shape = prior.shape + state.classes[0] - 1
    if rng.random() * (shape + respondents * rate) < shape:
        shape += 1.0
    state.concentration[0] = math.exp(log_gamma(rng, shape)) / rate
    return DRAWN
