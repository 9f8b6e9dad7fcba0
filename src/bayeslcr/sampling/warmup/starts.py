"""A chain's first state, which is a posterior mode or a random partition, and its first tuning."""

import math
from collections.abc import Sequence
from itertools import permutations

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE
from bayeslcr.kernels.restriction import ModeRestriction
from bayeslcr.kernels.state import State, Tuning
from bayeslcr.sampling.budget import is_nearly_normal
from bayeslcr.sampling.buffers import new_state
from bayeslcr.sampling.chain import Chain
from bayeslcr.sampling.design_evidence import direct_penalties
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.search.curve_evaluator import evaluator_of
from bayeslcr.sampling.search.objective import Mode
from bayeslcr.sampling.search.solutions import SecondaryMode, Solutions
from bayeslcr.sampling.threads import Controls
from bayeslcr.sampling.warmup.move_frequencies import least_proposal_rate

_QUARTER_TURN, _LONG_TURN = 1.65, 2.8
_MOST_ORDERED = 5  # classes of groups, as each of their permutations has a constraint


def at_mode(problem: Problem, mode: Mode, controls: Controls) -> State:
    """Return a state at a mode, with its expected statistics and with every item included."""
    state = mode.state(problem.rows)
    with controls.work(problem.rows, problem.capacity) as work:
        evaluator = evaluator_of(problem.model, problem.rows, problem.prior, work)
        first_wave = evaluator.responsibilities(state)[: len(state.labels)]
        sums = problem.rows.design.T @ (first_wave * problem.rows.weights[:, None])
        state.statistics[:, : mode.classes] = np.vstack([evaluator.statistics(state), sums])
        state.labels[:] = first_wave.argmax(axis=1)
        state.items[: problem.model.emissions.first_direct] = True
        state.inclusion_penalties[:] = direct_penalties(problem, evaluator, state)
    return state


def at_random_labels(problem: Problem, rng: Generator, classes: int) -> State:
    """Return a state that assigns the respondents at random to so many classes of equal size."""
    rows = problem.rows
    state = new_state(rows, classes, problem.capacity)
    state.labels[:] = rng.permutation(len(state.labels)) % classes
    for item, offset in enumerate(rows.item_offsets[:-1]):
        positions = (
            offset + 1 + rows.answers[:, item].astype(int)
        ) * problem.capacity + state.labels
        state.statistics.ravel()[:] += np.bincount(positions, minlength=state.statistics.size)
        state.statistics[offset] = state.statistics[offset + 1 : rows.item_offsets[item + 1]].sum(
            axis=0
        )
    np.add.at(state.statistics[rows.item_offsets[-1] :].T, state.labels, rows.design)
    if problem.specification.classes == "dp":
        priors = problem.specification.priors
        learned = priors.concentration_shape / priors.concentration_rate
        state.concentration[0] = priors.concentration or learned
    return state


def chain_at(
    problem: Problem, rng: Generator, state: State, secondary_modes: Sequence[SecondaryMode] = ()
) -> Chain:
    """Return an untuned chain at this state, restricted to its side of each secondary mode."""
    classes, terms = state.classes[0], len(problem.prior.needs)
    weights = np.zeros((len(secondary_modes), *state.natural_parameters.shape))
    for side, secondary in zip(weights, secondary_modes, strict=True):
        side[: len(secondary.direction), :classes] = secondary.direction
    tuning = Tuning(
        coefficient_step=np.array([0.5]),
        coefficient_information=np.zeros((0, 0)),
        joint_step=np.array([0.5]),
        joint_duration=np.array([_duration(problem, classes)]),
        joint_frequency=np.ones(1),
        adaptation=np.zeros(1),
        term_proposal_rates=np.ones(terms),
        least_proposal_rate=np.array([least_proposal_rate(problem, classes)]),
        sizes=np.ones(classes),
        metric_entries=np.zeros(0),
        metric_rows=np.zeros(0, np.int64),
        metric_columns=np.zeros(0, np.int64),
        low_rank_metric=np.zeros(
            (0, math.ceil(state.parameters.size / BLOCK_SIZE) * BLOCK_SIZE), np.float32
        ),
        effect_sds=np.zeros(len(state.natural_parameters)),
        mode_jumps=np.zeros((0, *state.parameters.shape)),
    )
    restriction = ModeRestriction(
        weights, np.array([secondary.halfway for secondary in secondary_modes], float)
    )
    return Chain(rng, state, tuning, restriction, {})


def with_group_modes(problem: Problem, chain: Chain, solutions: Solutions) -> Chain:
    """Let a chain jump between the ways to divide the groups, and keep it to one order of those.

    The metric suits only that order. The restriction is to the theta that no permutation of the
    rows brings nearer to the best mode's, and so leaves out nothing but relabelled copies.
    """
    count, span, best = problem.rows.groups.classes, problem.model.structure_span, solutions.best
    jumps = np.zeros((len(solutions.regroupings), *chain.state.parameters.shape))
    for jump, difference in zip(jumps, solutions.regroupings, strict=True):
        jump[:, : best.classes] = difference
    orders = list(permutations(range(count if count <= _MOST_ORDERED else 0)))[1:]
    weights = np.zeros((len(orders), *chain.state.natural_parameters.shape))
    for side, order in zip(weights, orders, strict=True):
        side[span, : best.classes] = best.parameters[span][list(order)] - best.parameters[span]
    restriction = ModeRestriction(
        np.concatenate([chain.restriction.weights, weights]),
        np.append(chain.restriction.limits, np.zeros(len(orders))),
    )
    return chain._replace(tuning=chain.tuning._replace(mode_jumps=jumps), restriction=restriction)


def _duration(problem: Problem, classes: int) -> float:
    """Return the mean length of a joint trajectory, in posterior sds.

    With much data for each parameter the posterior is Gaussian, and a quarter turn gives a fresh
    draw. With less, its ridges are longer than the metric knows, and going further pays. It does
    not pay with waves or a trait. No Gibbs step follows there, and as nearly half a turn only
    reflects the position, its distance from the centre would mix slowly.
    """
    has_trait = problem.rows.dependence.nodes.shape[1] > 1
    is_short = is_nearly_normal(problem, classes) or problem.rows.panel.waves > 1 or has_trait
    return _QUARTER_TURN if is_short else _LONG_TURN
