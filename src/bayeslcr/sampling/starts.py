"""Where a chain starts: at a mode, at random labels, or as a file left it."""

from typing import Any

import numpy as np
from numpy.random import Generator

from bayeslcr.errors import InputError
from bayeslcr.kernels import state as moves
from bayeslcr.kernels.state import BASELINE, CLASSES, State, Tuning
from bayeslcr.sampling.chain import Chain
from bayeslcr.sampling.draws import evenly
from bayeslcr.sampling.layout import lay_out, new_state, new_work
from bayeslcr.sampling.modes import Surface
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.threads import Controls

_SEARCH_ROWS = 10_000


def starting_mode(
    problem: Problem, rng: Generator, classes: int, starts: int, controls: Controls
) -> State:
    """The best mode found, with the statistics it expects. Large data is searched in a sample."""
    rows, prior, capacity = problem.rows, problem.prior, problem.capacity
    sample, state = rows, new_state(rows, classes, capacity)
    if len(rows.weights) > 2 * _SEARCH_ROWS:
        order = rng.permutation(len(rows.weights))
        bounds = np.cumsum(rows.weights[order])
        picks = np.searchsorted(bounds, evenly(int(bounds[-1]), _SEARCH_ROWS), "right")
        chosen, levels = order[picks], (np.diff(rows.heads) - 1).tolist()
        sample = lay_out(rows.answers[chosen], levels, rows.design[chosen], np.ones(len(chosen)))
    surface = Surface(sample, prior, new_work(sample, capacity, controls.stop))
    state.parameters[:] = surface.search(rng, classes, capacity, starts).parameters
    with controls.work(rows, capacity) as work:
        surface = Surface(rows, prior, work)
        if sample is not rows:
            surface.polish(state, 100, 0.2)
        state.statistics[:] = surface.expected_statistics(state)
    return state


def new_chain(problem: Problem, rng: Generator, state: State) -> Chain:
    """A chain at this state, with no moves scheduled. It is given random labels."""
    rows, classes, terms = problem.rows, state.counters[CLASSES], len(problem.prior.needs)
    if not problem.specification.fixed:
        state.labels[:] = rng.permutation(len(state.labels)) % classes
        for item, head in enumerate(rows.heads[:-1]):
            cells = (head + 1 + rows.answers[:, item].astype(int)) * problem.capacity + state.labels
            state.statistics.ravel()[:] += np.bincount(cells, minlength=state.statistics.size)
            state.statistics[head] = state.statistics[head + 1 : rows.heads[item + 1]].sum(axis=0)
        np.add.at(state.statistics[rows.heads[-1] :].T, state.labels, rows.design)
    priors = problem.specification.priors
    if problem.specification.classes == "dp":
        learned = priors.concentration_shape / priors.concentration_rate
        state.concentration[0] = priors.concentration or learned
    tuning = Tuning(
        every=np.zeros(len(moves.MOVES), np.int64),
        steps=np.array([0.5, 0.3, 0.0, _duration(problem, classes)]),
        visits=np.array([np.ones(terms), np.zeros(terms)]),
        scales=np.zeros((rows.heads[-1], problem.capacity)),
        sizes=np.ones(classes),
        slow=np.zeros((0, *state.parameters.shape)),
    )
    return Chain(rng, state, tuning)


def _duration(problem: Problem, classes: int) -> float:
    """The length of a joint trajectory, in posterior sds.

    With much data for each parameter the posterior is Gaussian, and a quarter turn gives a fresh
    draw. With less, its ridges are longer than the metric knows, and going further pays.
    """
    parameters = classes * (problem.rows.heads[-1] + problem.rows.design.shape[1])
    return np.pi / 2 if problem.rows.weights.sum() > 50 * parameters else 2.4


def check_chains(problem: Problem, chains: tuple[Chain, ...]) -> None:
    """Refuse chains from a file that don't belong to this problem. Kernels check no bounds."""
    state = new_state(problem.rows, problem.prior.max_classes, problem.capacity)
    model = new_chain(problem, np.random.default_rng(0), state)
    for chain in chains:
        classes = chain.state.counters[CLASSES]
        slow = np.zeros((len(chain.tuning.slow), *state.parameters.shape))
        wanted: tuple[Any, ...] = (
            *state,
            *model.tuning._replace(slow=slow, sizes=chain.tuning.sizes),
        )
        held: tuple[Any, ...] = (*chain.state, *chain.tuning)
        pairs = zip(held, wanted, strict=True)
        if not (
            all(own.shape == other.shape and own.dtype == other.dtype for own, other in pairs)
            and 0 <= chain.state.counters[BASELINE] < classes <= problem.prior.max_classes
            and 0 <= chain.state.labels.min() <= chain.state.labels.max() < classes
            and (len(chain.tuning.sizes) == classes or not chain.tuning.every[moves.MOVE_JOINTLY])
        ):
            raise InputError(
                "The saved chains do not match the saved data, so they cannot go on. Fit again."
            )
