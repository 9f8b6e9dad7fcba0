"""Warm-up: bringing each chain to the posterior, and tuning it. None of its draws is reported.

A first stage measures the metric and adapts the step sizes. A second refines the steps, and records
the draws from which ``move_frequencies.py`` sets the final schedule.
"""

from concurrent.futures import Executor
from copy import deepcopy
from itertools import cycle

from numpy.random import Generator

from bayeslcr.kernels.state import PriorArrays, State
from bayeslcr.sampling.budget import warmup_sweeps
from bayeslcr.sampling.chain import Chain, Segment, run_sweeps
from bayeslcr.sampling.learned_prior import given_hyperparameters
from bayeslcr.sampling.plan import Rates, schedule, with_labels_every
from bayeslcr.sampling.problem import MANY_CLASSES, Problem
from bayeslcr.sampling.search.curve_evaluator import evaluator_of
from bayeslcr.sampling.search.evaluator import Evaluator
from bayeslcr.sampling.search.solutions import Solutions
from bayeslcr.sampling.threads import Controls, run_all, serial_algebra
from bayeslcr.sampling.warmup.metric import with_metric
from bayeslcr.sampling.warmup.move_frequencies import adapted_schedule, lengthening
from bayeslcr.sampling.warmup.starts import at_mode, at_random_labels, chain_at, with_group_modes

_NEED_METRIC = ("move_jointly", "select_direct")
_FAST, _MIDDLING, _SLOW = 0.7, 0.25, 0.12  # how the steps adapt, at the start of a stage
_RECORDED = 100  # draws recorded at the end of warm-up
_MOST_EXTRA_ROUNDS = 10


def warm_up_all(
    problem: Problem,
    streams: list[Generator],
    solutions: Solutions | None,
    executor: Executor | None,
) -> list[Segment]:
    """Warm up a chain for each random stream. A fixed number of classes needs its ``solutions``.

    They would all start at the same mode and find the same metric there. So the first does that for
    all, and they are independent for the last two fifths of warm-up.
    """
    if solutions is None:  # Chains start in turn from too many classes and from too few.
        many = min(problem.specification.most_classes, MANY_CLASSES, len(problem.rows.weights))
        starts = zip(streams, cycle([many, 1]), strict=False)
        return run_all(warm_up, [(problem, rng, start) for rng, start in starts], executor)
    (pilot,) = run_all(_pilot, [(problem, streams[0], solutions)], executor)
    chains = [pilot, *(pilot._replace(rng=rng) for rng in streams[1:])]
    return _lengthened(problem, run_all(_settle, [(problem, chain) for chain in chains], executor))


def warm_up(
    problem: Problem, rng: Generator, start: Solutions | int, controls: Controls
) -> Segment:
    """Start a chain at the best solution or, if their number is unknown, with so many classes."""
    return tune(problem, _start(problem, rng, start, controls), controls)


def tune(problem: Problem, chain: Chain, controls: Controls) -> Segment:
    """Give a chain its moves, their metric and their steps, where it stands."""
    segment = _settle(problem, _first_stage(problem, chain, controls), controls)
    return _lengthened(problem, [segment])[0]


def _pilot(problem: Problem, rng: Generator, start: Solutions, controls: Controls) -> Chain:
    return _first_stage(problem, _start(problem, rng, start, controls), controls)


def _start(problem: Problem, rng: Generator, start: Solutions | int, controls: Controls) -> Chain:
    rng = deepcopy(rng)
    if isinstance(start, Solutions):
        with serial_algebra():
            state = at_mode(problem, start.best, controls)
        return with_group_modes(
            problem, chain_at(problem, rng, state, start.secondary_modes), start
        )
    chain = chain_at(problem, rng, at_random_labels(problem, rng, start))
    return _form_classes(problem, chain, controls)


def _first_stage(problem: Problem, chain: Chain, controls: Controls) -> Chain:
    rates, speed = schedule(problem), _FAST
    if "move_jointly" in rates:
        rates, speed = with_labels_every(rates, 2), _MIDDLING
        rates |= {name: 4 for name in rates if name == "renew_class"}
        every_item_in = {name: every for name, every in rates.items() if name != "jump_items"}
        with serial_algebra():
            chain = _measure_metric(problem, chain, every_item_in, controls)
    return _adapt(problem, chain, rates, warmup_sweeps(problem) // 5, controls, speed).chain


def _settle(problem: Problem, chain: Chain, controls: Controls) -> Segment:
    """Run the second stage of warm-up, and then fix the chain's step sizes and its schedule."""
    sweeps = warmup_sweeps(problem) * 2 // 5
    segment = _adapt(problem, deepcopy(chain), chain.schedule, sweeps, controls, _SLOW)
    segment.chain.tuning.adaptation[0] = 0.0
    if "move_jointly" not in chain.schedule:
        return segment
    rates = adapted_schedule(problem, segment.draws, segment.chain.tuning)
    # One sweep by the new schedule, so that the first move to use the indicators finds them fresh.
    settled = run_sweeps(problem, segment.chain._replace(schedule=rates), 1, 1, controls)
    return segment._replace(chain=settled.chain)


def _lengthened(problem: Problem, segments: list[Segment]) -> list[Segment]:
    if "move_jointly" in schedule(problem):
        factor = lengthening(problem, [segment.draws for segment in segments])
        for segment in segments:
            segment.chain.tuning.joint_duration[0] *= factor
    return segments


def _adapt(
    problem: Problem,
    chain: Chain,
    rates: Rates,
    sweeps: int,
    controls: Controls,
    speed: float = _FAST,
) -> Segment:
    chain = chain._replace(schedule=rates)
    chain.tuning.adaptation[0] = speed
    return run_sweeps(problem, chain, min(sweeps, _RECORDED), max(1, sweeps // _RECORDED), controls)


def _form_classes(problem: Problem, chain: Chain, controls: Controls) -> Chain:
    """Let classes form from all the items and none of the predictors.

    Given a random partition every item looks useless, so selection would drop them all. And like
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
    early = with_labels_every(early, 1)
    if problem.has_predictors:
        early["move_coefficients"] = 1
    chain = _adapt(problem, chain, early, sweeps // 10, controls).chain
    with controls.work(problem.rows, problem.capacity) as work:
        evaluator = evaluator_of(
            problem.model, problem.rows, _metric_prior(problem, chain.state), work
        )
        mode = deepcopy(chain.state)
        evaluator.run_lbfgs(mode, 100)
        chain = chain._replace(tuning=with_metric(chain.rng, evaluator, mode, chain.tuning))
    segment = _adapt(problem, chain, rates, sweeps * 3 // 10, controls)
    chain = segment.chain
    # In a multilevel study the mean often lies between two modes, where the curvature is too low.
    if len(segment.draws) < _RECORDED // 2 or problem.rows.groups.classes:
        return chain
    with controls.work(problem.rows, problem.capacity) as work:
        evaluator = evaluator_of(
            problem.model, problem.rows, _metric_prior(problem, chain.state), work
        )
        centre = _central_state(evaluator, segment)
        if evaluator.evaluate(centre)[0] < evaluator.evaluate(deepcopy(chain.state))[0]:
            return chain  # Labels switched on the way, so the mean lies between modes.
        return chain._replace(tuning=with_metric(chain.rng, evaluator, centre, chain.tuning))


def _metric_prior(problem: Problem, state: State) -> PriorArrays:
    """Return the chain's prior, with each learned Dirichlet parameter raised to at least 1.

    Under a smaller one, the log probability of an answer that a class lacks has a long tail on one
    side and a steep wall on the other. A metric as wide as the tail would need very short steps.
    """
    hyperparameters = state.answer_centres, state.answer_precisions[1]
    return given_hyperparameters(problem.rows, problem.prior, *hyperparameters, least=1.0)


def _central_state(evaluator: Evaluator, segment: Segment) -> State:
    """Return the draws' mean after an M step, as the mean log of a rare probability is too low."""
    state = deepcopy(segment.chain.state)
    state.parameters[:] = segment.centre
    state.parameters[len(state.natural_parameters) :][~state.columns] = 0.0
    if not evaluator.model.has_items_alone:
        state.items[: evaluator.model.emissions.first_direct] = True
        is_out = ~state.items[evaluator.model.block_of]
        state.parameters[: len(is_out)][is_out] = 0.0
    else:
        evaluator.maximise_items(state)
    return state
