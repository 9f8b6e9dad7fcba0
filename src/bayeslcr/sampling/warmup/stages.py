"""Bringing a chain to the posterior and tuning it. Nothing drawn here reaches the results."""

from copy import deepcopy

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.kernels.state import State
from bayeslcr.sampling.budget import sweeps_in, warmup_sweeps
from bayeslcr.sampling.chain import Chain, Stretch, move_on
from bayeslcr.sampling.plan import Rates, schedule
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.search.solutions import Solutions
from bayeslcr.sampling.search.surface import Surface
from bayeslcr.sampling.threads import Controls, serial_algebra
from bayeslcr.sampling.warmup.metric import with_metric
from bayeslcr.sampling.warmup.starts import at_mode, at_random_labels, chain_at

_NEED_METRIC = ("move_jointly", "select_direct")
_WATCHED = 100  # draws recorded at the end of warm-up
_MOST_EXTRA_ROUNDS = 10
_RARE_VISIT = 0.1
_SPARE_SHARE = 0.05
_STEADY = 0.6  # of its median share, above which a small class stays if the data need it
_FEW_MEMBERS = 50
_STICKY = 0.25  # a correlation that lasts for two draws
_MOST_LENGTHENING = 2.0
_MOST_USEFUL_STEPS = 10  # in a joint trajectory


def warm_up(
    problem: Problem, rng: Generator, start: Solutions | int, controls: Controls
) -> Stretch:
    """Start a chain at the best solution or, if their number is unknown, with so many classes."""
    rng = deepcopy(rng)
    if isinstance(start, Solutions):
        with serial_algebra():
            chain = chain_at(problem, rng, at_mode(problem, start.best, controls), start.rivals)
    else:
        chain = chain_at(problem, rng, at_random_labels(problem, rng, start))
        chain = _form_classes(problem, chain, controls)
    return tune(problem, chain, controls)


def tune(problem: Problem, chain: Chain, controls: Controls) -> Stretch:
    """Give a chain its moves, their metric and their steps, and watch it for a while."""
    sweeps, rates = warmup_sweeps(problem), schedule(problem)
    if "move_jointly" in rates:
        with serial_algebra():
            chain = _measure_metric(problem, chain, rates, controls)
    chain = _adapt(problem, chain, rates, sweeps // 5, controls).chain
    chain.tuning.flips[:] = 0
    chain.tuning.adaptation[0] = 0.1
    last = sweeps * 2 // 5
    stretch = move_on(problem, chain, min(_WATCHED, last), max(1, last // _WATCHED), controls)
    stretch.chain.tuning.adaptation[0] = 0.0
    if last:
        _economise(problem, stretch)
    return stretch


def _adapt(
    problem: Problem, chain: Chain, rates: Rates, sweeps: int, controls: Controls
) -> Stretch:
    chain = chain._replace(schedule=rates)
    chain.tuning.adaptation[0] = 0.7
    return move_on(problem, chain, min(sweeps, _WATCHED), max(1, sweeps // _WATCHED), controls)


def _form_classes(problem: Problem, chain: Chain, controls: Controls) -> Chain:
    """Let classes form from all the items and none of the predictors.

    Against random labels every item looks useless, so selection would drop them all. And twin
    classes that have drifted to different slopes are very slow to merge.
    """
    sweeps, rates = warmup_sweeps(problem) * 2 // 5, schedule(problem)
    early = {name: every for name, every in rates.items() if not name.startswith("select_")}
    early |= {name: 1 for name in rates if name.startswith("split_merge")}
    early.setdefault("draw_items", 1)
    chain.state.columns[1:] = False
    chain = _adapt(problem, chain, early, sweeps, controls).chain
    for _ in range(_MOST_EXTRA_ROUNDS):  # Go on for as long as surplus classes are still leaving.
        before = chain.state.classes[0]
        chain = _adapt(problem, chain, early, sweeps // 2, controls).chain
        if chain.state.classes[0] >= before:
            break
    chain.state.columns[:] = True
    return chain


def _measure_metric(problem: Problem, chain: Chain, rates: Rates, controls: Controls) -> Chain:
    """Measure the joint move's metric at a mode, and again at the mean of the next draws."""
    sweeps = warmup_sweeps(problem)
    early = {name: every for name, every in rates.items() if name not in _NEED_METRIC}
    if problem.has_predictors:
        early["move_coefficients"] = 1
    chain = _adapt(problem, chain, early, sweeps // 10, controls).chain
    with controls.work(problem.rows, problem.capacity) as work:
        surface = Surface(problem.cells, problem.rows, problem.prior, work)
        mode = deepcopy(chain.state)
        surface.polish(mode, 100)
        chain = chain._replace(tuning=with_metric(chain.rng, surface, mode, chain.tuning))
    stretch = _adapt(problem, chain, rates, sweeps * 3 // 10, controls)
    chain = stretch.chain
    if len(stretch.draws) < _WATCHED // 2:
        return chain
    with controls.work(problem.rows, problem.capacity) as work:
        surface = Surface(problem.cells, problem.rows, problem.prior, work)
        centre = _central_state(surface, stretch)
        if surface.evaluate(centre)[0] < surface.evaluate(deepcopy(chain.state))[0]:
            return chain  # Labels switched on the way, so the mean lies between modes.
        return chain._replace(tuning=with_metric(chain.rng, surface, centre, chain.tuning))


def _central_state(surface: Surface, stretch: Stretch) -> State:
    """The mean of the draws, and then an M step, as the mean log of a rare answer is too low."""
    state = deepcopy(stretch.chain.state)
    state.parameters[:] = stretch.centre
    state.parameters[len(state.table) :][~state.columns] = 0.0
    if surface.cells.links:
        state.parameters[: len(state.table)][~state.items[surface.cells.item_of]] = 0.0
    else:
        surface.maximise_items(state)
    return state


def _economise(problem: Problem, stretch: Stretch) -> None:
    """Spend less on the moves that the end of warm-up showed to be of little use."""
    tuning, rates = stretch.chain.tuning, stretch.chain.schedule
    if sweeps_in(1.0, problem, stretch.chain.state.classes[0], 0, 10**4) < 10**4:
        tuning.visits[:] = np.where(tuning.flips > 0, 1.0, _RARE_VISIT)
    if "move_jointly" not in rates:
        return
    # A class that the data does not need wanders, so no one metric fits. Other moves do better.
    shares = np.sort(stretch.draws.shares, axis=1)
    steady = max(_STEADY * np.median(shares[:, 0]), _FEW_MEMBERS / problem.rows.weights.sum())
    has_spare_class = shares.min() <= min(_SPARE_SHARE, steady)
    duration = tuning.joint_duration[0]
    is_laboured = duration > _MOST_USEFUL_STEPS * tuning.joint_step[0] and duration > np.pi / 2
    if not has_spare_class:
        if "renew_class" in rates:
            rates["renew_class"] = 20
        if "draw_items" in rates and problem.cells.not_conjugate.any():
            rates["draw_items"] = 5
        tuning.joint_duration[0] *= _lengthening(shares)
    elif is_laboured and problem.labelled:
        rates["move_jointly"] = 4
        if problem.has_predictors:
            rates["move_coefficients"] = 1
    elif problem.has_predictors:
        rates["move_coefficients"] = 2


def _lengthening(shares: Floats) -> float:
    """How much longer a trajectory must be for a fresh draw of the (draw, class) shares.

    A ridge that curves is longer than the metric knows. A trajectory that turns through an angle
    along it leaves a correlation of that angle's cosine, and a quarter turn leaves none.
    """
    if len(shares) < _WATCHED // 2:
        return 1.0
    gaps = shares - shares.mean(axis=0)
    variances = (gaps**2).sum(axis=0) + 1e-20
    first, second = ((gaps[lag:] * gaps[:-lag]).sum(axis=0) / variances for lag in (1, 2))
    lasting = np.minimum(first, second).max()  # It is about the square of that cosine.
    if lasting < _STICKY:
        return 1.0
    return min(np.pi / 2 / np.arccos(np.sqrt(lasting)), _MOST_LENGTHENING)
