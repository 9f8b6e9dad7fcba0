"""Where a chain starts: at a mode, at random labels, or as a file left it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from bayeslcr.errors import InputError
from bayeslcr.kernels import state as moves
from bayeslcr.kernels.state import BASELINE, CLASSES, State, Tuning
from bayeslcr.sampling.chain import Chain
from bayeslcr.sampling.layout import new_state
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.search.landscape import Mode
from bayeslcr.sampling.search.solutions import Rival
from bayeslcr.sampling.search.surface import Surface
from bayeslcr.sampling.threads import Controls


def at_mode(problem: Problem, mode: Mode, controls: Controls) -> State:
    """A state at a mode, with the statistics that it expects, and with every item included."""
    state = mode.state(problem.rows)
    with controls.work(problem.rows, problem.capacity) as work:
        state.statistics[:] = Surface(problem.rows, problem.prior, work).expected_statistics(state)
    state.items[:] = True
    return state


def new_chain(
    problem: Problem, rng: Generator, state: State, rivals: Sequence[Rival] = ()
) -> Chain:
    """A chain at this state, fenced off from the rivals, with random labels and no moves yet."""
    rows, classes = problem.rows, state.counters[CLASSES]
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
    return Chain(rng, state, new_tuning(problem, state, rivals))


def new_tuning(problem: Problem, state: State, rivals: Sequence[Rival] = ()) -> Tuning:
    """First settings for a chain at this state, with no moves scheduled."""
    classes, terms = state.counters[CLASSES], len(problem.prior.needs)
    shape = (problem.rows.heads[-1], state.parameters.shape[1])
    fence = np.zeros((len(rivals), *shape))
    for side, rival in zip(fence, rivals, strict=True):
        side[:, :classes] = rival.direction
    return Tuning(
        every=np.zeros(len(moves.MOVES), np.int64),
        steps=np.array([0.5, 0.3, 0.0, _duration(problem, classes)]),
        visits=np.array([np.ones(terms), np.zeros(terms)]),
        scales=np.zeros(shape),
        sizes=np.ones(classes),
        slow=np.zeros((0, *state.parameters.shape)),
        fence=fence,
        fence_limits=np.array([rival.halfway for rival in rivals], float),
    )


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
        sides = len(chain.tuning.fence)
        tuning = model.tuning._replace(
            sizes=chain.tuning.sizes,
            slow=np.zeros((len(chain.tuning.slow), *state.parameters.shape)),
            fence=np.zeros((sides, *model.tuning.scales.shape)),
            fence_limits=np.zeros(sides),
        )
        wanted: tuple[Any, ...] = (*state, *tuning)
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
