"""The regression on every predictor, for the classes that a run with selection has found.

A coefficient from draws that leave other predictors out is not adjusted for them. So for each of
some draws of the answer probabilities, all the coefficients are drawn anew with every term in. The
classes are then the run's own, and the coefficients still carry the doubt about them (a cut
posterior: Plummer 2015; Bakk and Kuha 2018).
"""

from concurrent.futures import Executor

import numpy as np

from bayeslcr.kernels.adjustment import complete
from bayeslcr.kernels.state import Floats, Integers
from bayeslcr.sampling.budget import adjustment_plan
from bayeslcr.sampling.draws import Adjusted, Draws, evenly
from bayeslcr.sampling.layout import answer_cells, capacity_for, new_state
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.threads import Controls, run_all, serial_algebra
from bayeslcr.sampling.warmup.starts import new_tuning

_TUNING_STEPS = 30


def adjust(problem: Problem, draws: Draws, held: Integers, executor: Executor | None) -> Adjusted:
    """From relabelled (chain, draw) draws, each of which has so many classes ``held``."""
    frequencies = np.bincount(held.ravel()) / held.size
    wanted, steps = adjustment_plan(problem, int(frequencies.argmax()))
    if draws.terms.all():
        wanted = held.shape[1]
    positions = evenly(held.shape[1], int(wanted / frequencies.max()))
    tasks = [
        (problem, draws[chain, positions], held[chain, positions], steps, chain)
        for chain in range(len(draws))
    ]
    # The standardised columns are the user's times ``to_user``, and so are their means.
    centres = problem.rows.gram[0] @ np.linalg.inv(problem.to_user)
    return Adjusted(positions, np.stack(run_all(adjust_chain, tasks, executor)), centres)


def adjust_chain(
    problem: Problem, draws: Draws, held: Integers, steps: int, chain: int, controls: Controls
) -> Floats:
    """(draw, class, column) coefficients. A draw that has every term is left as it is."""
    rng = np.random.default_rng([problem.specification.seed, chain, 3])
    rows, prior, coefficients = problem.rows, problem.prior, draws.coefficients.copy()
    lacking = ~draws.terms.all(axis=1) & (held > 1)
    for classes in np.unique(held[lacking]):
        which = np.flatnonzero(lacking & (held == classes))
        own, capacity = draws[which].with_classes(classes), capacity_for(classes)
        state = new_state(rows, classes, capacity)
        tuning = new_tuning(problem, state)
        columns = np.ones((len(own), len(state.columns)), bool)
        columns[:, 1:] = np.repeat(own.terms, np.diff(prior.terms), axis=1)
        with serial_algebra(), controls.work(rows, capacity) as work:
            packed = _packed(problem, own, capacity)
            model = (rng, rows, prior, tuning, state, work)
            tuning.steps[2] = 0.3  # The leapfrog step is tuned on a copy of one draw.
            complete(*model, packed[:1].copy(), columns, _TUNING_STEPS)
            tuning.steps[2] = 0.0
            complete(*model, packed, columns, steps)
        controls.check()
        standardised = packed[:, rows.heads[-1] :, :classes]
        coefficients[which, :classes] = np.einsum("pq,dqg->dgp", problem.to_user, standardised)
    return coefficients


def _packed(problem: Problem, draws: Draws, capacity: int) -> Floats:
    """(draw, C + P, capacity) as ``State.parameters``."""
    heads, classes = problem.rows.heads, draws.shares.shape[1]
    packed = np.zeros((len(draws), heads[-1] + len(problem.to_user), capacity))
    profiles = np.maximum(draws.profiles, np.float32(1e-37)).transpose(0, 2, 1)
    packed[:, answer_cells(heads), :classes] = np.log(profiles)
    packed[:, heads[-1] :, :classes] = np.linalg.inv(problem.to_user) @ draws.coefficients.mT
    return packed
