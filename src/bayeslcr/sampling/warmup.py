"""Starting a chain and tuning its moves. Nothing drawn here reaches the results."""

from copy import deepcopy
from typing import Any

import numpy as np
from numpy.random import Generator

from bayeslcr.errors import InputError
from bayeslcr.kernels import state as moves
from bayeslcr.kernels.state import BASELINE, CLASSES, State, Tuning
from bayeslcr.sampling.budget import sweeps_in, warmup_sweeps
from bayeslcr.sampling.chain import Chain, Stretch, move_on
from bayeslcr.sampling.draws import evenly
from bayeslcr.sampling.layout import lay_out, new_state, new_work
from bayeslcr.sampling.metric import with_metric
from bayeslcr.sampling.modes import Surface
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.threads import Controls, serial_algebra

_SEARCH_ROWS = 10_000
_WATCHED = 100  # draws recorded at the end of warm-up
_RARE_VISIT = 0.1
_SPARE_SHARE = 0.05
_MOST_USEFUL_STEPS = 10  # in a joint trajectory
_MOST_EXTRA_ROUNDS = 10


def schedule(problem: Problem) -> dict[int, int]:
    """The moves that a warmed-up chain runs, each in every so many sweeps."""
    specification, every = problem.specification, {}
    if specification.selects_items:
        every[moves.SELECT_ITEMS] = 1
    if not specification.fixed:
        every |= {moves.SPLIT_MERGE: 2, moves.RESEAT: 1, moves.BIRTH_DEATH: 1}
    if problem.has_predictors and specification.selects_predictors:
        every[moves.SELECT_TERMS] = 1 if specification.fixed else 2
    if specification.sampler == "polya-gamma":
        return every | {moves.POLYA_GAMMA: int(problem.has_predictors)}
    if problem.has_predictors:
        every[moves.MOVE_COEFFICIENTS] = 10 if specification.fixed else 1
    if specification.fixed and specification.classes != 1:
        every[moves.MOVE_JOINTLY] = 1
        if specification.priors.symmetric or not problem.has_predictors:
            every[moves.RENEW] = 1
    return every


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


def warm_up(
    problem: Problem, rng: Generator, classes: int, starts: int, controls: Controls
) -> Stretch:
    """Start a chain with so many classes; if they are fixed, from the best of some searches."""
    rng, sweeps, every = deepcopy(rng), warmup_sweeps(problem), schedule(problem)
    with serial_algebra():
        if problem.specification.fixed:
            chain = new_chain(problem, rng, _mode(problem, rng, classes, starts, controls))
        else:
            chain = new_chain(problem, rng, new_state(problem.rows, classes, problem.capacity))
            chain = _form_classes(problem, chain, every, sweeps * 2 // 5, controls)
        if moves.MOVE_JOINTLY in every:
            chain = _measure_metric(problem, chain, every, sweeps, controls)
    chain = _adapt(problem, chain, every, sweeps // 5, controls).chain
    chain.tuning.visits[1] = 0
    chain.tuning.steps[2] = 0.1
    watched = min(_WATCHED, sweeps * 2 // 5)
    stretch = move_on(problem, chain, watched, max(1, sweeps * 2 // 5 // _WATCHED), controls)
    tuning = stretch.chain.tuning
    tuning.steps[2] = 0.0
    if watched and sweeps_in(1.0, problem, classes, 0, 10**4) < 10**4:
        tuning.visits[0] = np.where(tuning.visits[1] > 0, 1.0, _RARE_VISIT)
    if moves.MOVE_JOINTLY in every and watched:
        _allow_for_spare_classes(problem, stretch)
    return stretch


def _allow_for_spare_classes(problem: Problem, stretch: Stretch) -> None:
    """A class that the data does not need wanders, so no one metric fits. Other moves do better."""
    tuning = stretch.chain.tuning
    if stretch.draws.shares.min() > _SPARE_SHARE:
        tuning.every[moves.RENEW] *= 20
    elif tuning.steps[3] > _MOST_USEFUL_STEPS * tuning.steps[1] and tuning.steps[3] > np.pi / 2:
        tuning.every[moves.MOVE_JOINTLY] = 4
        tuning.every[moves.MOVE_COEFFICIENTS] = problem.has_predictors
    elif problem.has_predictors:
        tuning.every[moves.MOVE_COEFFICIENTS] = 2


def _adapt(
    problem: Problem, chain: Chain, every: dict[int, int], sweeps: int, controls: Controls
) -> Stretch:
    chain.tuning.every[:] = [every.get(move, 0) for move in moves.MOVES]
    chain.tuning.steps[2] = 0.7
    return move_on(problem, chain, min(sweeps, _WATCHED), max(1, sweeps // _WATCHED), controls)


def _form_classes(
    problem: Problem, chain: Chain, every: dict[int, int], sweeps: int, controls: Controls
) -> Chain:
    """Let classes form from all the items and none of the predictors.

    Against random labels every item looks useless, so selection would drop them all. And twin
    classes that have drifted to different slopes are very slow to merge.
    """
    early = every | {moves.SELECT_ITEMS: 0, moves.SELECT_TERMS: 0, moves.SPLIT_MERGE: 1}
    chain.state.columns[1:] = False
    chain = _adapt(problem, chain, early, sweeps, controls).chain
    for _ in range(_MOST_EXTRA_ROUNDS):  # Go on for as long as surplus classes are still leaving.
        before = chain.state.counters[CLASSES]
        chain = _adapt(problem, chain, early, sweeps // 2, controls).chain
        if chain.state.counters[CLASSES] >= before:
            break
    chain.state.columns[:] = True
    return chain


def _measure_metric(
    problem: Problem, chain: Chain, every: dict[int, int], sweeps: int, controls: Controls
) -> Chain:
    """Measure the joint move's metric at a mode, and again at the mean of the next draws."""
    early = every | {moves.MOVE_JOINTLY: 0, moves.MOVE_COEFFICIENTS: int(problem.has_predictors)}
    chain = _adapt(problem, chain, early, sweeps // 10, controls).chain
    with controls.work(problem.rows, problem.capacity) as work:
        surface, centre = Surface(problem.rows, problem.prior, work), deepcopy(chain.state)
        surface.polish(centre, 100)
        chain = chain._replace(tuning=with_metric(chain.rng, surface, centre, chain.tuning))
    chain, draws, _ = _adapt(problem, chain, every, sweeps * 3 // 10, controls)
    if len(draws) < _WATCHED // 2:
        return chain
    centre, classes = deepcopy(chain.state), draws.shares.shape[1]
    centre.parameters[surface.cells, :classes] = np.log(draws.profiles.mean(axis=0) + 1e-30).T
    coefficients = np.linalg.solve(problem.to_user, draws.coefficients.mean(axis=0).T)
    centre.parameters[surface.first_column :, :classes] = coefficients * centre.columns[:, None]
    with controls.work(problem.rows, problem.capacity) as work:
        surface = Surface(problem.rows, problem.prior, work)
        if surface.evaluate(centre)[0] < surface.evaluate(deepcopy(chain.state))[0]:
            return chain  # Labels switched on the way, so the mean lies between modes.
        return chain._replace(tuning=with_metric(chain.rng, surface, centre, chain.tuning))


def _mode(problem: Problem, rng: Generator, classes: int, starts: int, controls: Controls) -> State:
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
