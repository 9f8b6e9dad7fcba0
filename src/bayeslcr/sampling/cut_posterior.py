"""The chain that samples a cut posterior (Plummer 2015; Bakk and Kuha 2018).

With theta the items' parameters and beta the coefficients, the target is

    p(theta | an earlier fit) p(beta | theta, the answers and the predictors).

So this regression never feeds back into the classes, and yet the coefficients carry the uncertainty
about them. A `Replay` loads each draw of theta in turn, and a few sweeps follow that leave the
second factor invariant, with the labels summed out. ``adjusting.py`` and ``second_step.py`` differ
in their moves, and in where beta starts for each draw.
"""

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.kernels.state import State
from bayeslcr.kernels.sweep import Replay
from bayeslcr.sampling.buffers import capacity_for, new_state
from bayeslcr.sampling.chain import NO_REPLAY, Chain, run_sweeps
from bayeslcr.sampling.draws import evenly
from bayeslcr.sampling.plan import Rates
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.search.evaluator import Evaluator
from bayeslcr.sampling.threads import Controls
from bayeslcr.sampling.warmup.starts import chain_at

_INFORMATION_ROWS = 20_000
_ADAPTATION = 0.3  # the initial gain with which the step size adapts


def coefficient_chain(problem: Problem, rng: Generator, classes: int, schedule: Rates) -> Chain:
    """Make an untuned chain with zero coefficients. Its moves must leave theta unchanged."""
    state = new_state(problem.rows, classes, capacity_for(classes))
    return chain_at(problem, rng, state)._replace(schedule=schedule)


def tune_step_size(
    problem: Problem, chain: Chain, sweeps: int, controls: Controls, replay: Replay = NO_REPLAY
) -> Chain:
    """Adapt the leapfrog step given the replay's first draw, or the current theta, and fix it."""
    chain.tuning.adaptation[0] = _ADAPTATION
    chain = run_sweeps(problem, chain, 1, sweeps, controls, replay).chain
    chain.tuning.adaptation[0] = 0.0
    return chain


def information_at(problem: Problem, state: State, controls: Controls) -> Floats:
    """Estimate ``Tuning.coefficient_information`` by the outer products of the rows' scores.

    A row's score is the Kronecker product of x and r - pi, where pi are its class probabilities
    given its predictors, and r its responsibilities. Large data are subsampled.
    """
    rows, some = problem.rows, evenly(len(problem.rows.weights), _INFORMATION_ROWS)
    with controls.work(rows, problem.capacity) as work:
        evaluator = Evaluator(problem.model, rows, problem.prior, work)
        responsibilities = evaluator.responsibilities(state, refill=False)[some]
    coefficients = state.parameters[len(state.natural_parameters) :, : state.classes[0]]
    residuals = responsibilities - softmax(rows.design[some] @ coefficients, axis=1)
    scores = (rows.design[some, :, None] * residuals[:, None]).reshape(len(some), -1)
    weights = rows.weights[some] * rows.weights.sum() / rows.weights[some].sum()
    return np.ascontiguousarray((scores.T * weights) @ scores)
