"""Bringing a chain to the posterior and tuning it. Nothing drawn here reaches the results."""

from copy import deepcopy

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels import state as moves
from bayeslcr.kernels.state import CLASSES
from bayeslcr.sampling.budget import warmup_sweeps
from bayeslcr.sampling.chain import Chain, Stretch, move_on
from bayeslcr.sampling.layout import new_state
from bayeslcr.sampling.plan import reschedule, schedule
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.search.solutions import Solutions
from bayeslcr.sampling.search.surface import Surface
from bayeslcr.sampling.threads import Controls, serial_algebra
from bayeslcr.sampling.warmup.metric import with_metric
from bayeslcr.sampling.warmup.starts import at_mode, new_chain

_WATCHED = 100  # draws recorded at the end of warm-up
_MOST_EXTRA_ROUNDS = 10


def warm_up(
    problem: Problem, rng: Generator, start: Solutions | int, controls: Controls
) -> Stretch:
    """Start a chain at the best solution or, if their number is unknown, with so many classes."""
    rng, sweeps, every = deepcopy(rng), warmup_sweeps(problem), schedule(problem)
    with serial_algebra():
        if isinstance(start, Solutions):
            classes = start.best.classes
            chain = new_chain(problem, rng, at_mode(problem, start.best, controls), start.rivals)
        else:
            classes = start
            chain = new_chain(problem, rng, new_state(problem.rows, classes, problem.capacity))
            chain = _form_classes(problem, chain, every, sweeps * 2 // 5, controls)
        if moves.MOVE_JOINTLY in every:
            chain = _measure_metric(problem, chain, every, sweeps, controls)
    chain = _adapt(problem, chain, every, sweeps // 5, controls).chain
    chain.tuning.visits[1] = 0
    chain.tuning.steps[2] = 0.1
    watched = min(_WATCHED, sweeps * 2 // 5)
    stretch = move_on(problem, chain, watched, max(1, sweeps * 2 // 5 // _WATCHED), controls)
    stretch.chain.tuning.steps[2] = 0.0
    if watched:
        reschedule(problem, stretch, classes)
    return stretch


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
