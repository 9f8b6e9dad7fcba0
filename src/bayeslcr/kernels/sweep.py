"""The driver of a chain, which runs the scheduled moves in turn and records the draws."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayeslcr.kernels.imputation_model import weigh_completions
from bayeslcr.kernels.learned_prior import fill_concentrations
from bayeslcr.kernels.moves.outcome import make_move
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.kernels.numerics.atomics import read
from bayeslcr.kernels.numerics.jit import entry, kernel
from bayeslcr.kernels.numerics.linear import copy
from bayeslcr.kernels.numerics.references import borrowed
from bayeslcr.kernels.restriction import (
    ModeRestriction,
    copy_item_state,
    has_restriction,
    is_outside,
)
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work


class Schedule(NamedTuple):
    """The moves of a sweep, in order, and their counts. Each array has an entry for each move."""

    addresses: Integers  # of the compiled moves
    every: Integers  # the move runs once in so many sweeps; if 0, in each recorded sweep
    early: Flags  # whether it runs one sweep sooner than that, to prepare for the next one's moves
    moves_items: Flags  # whether it changes the items' parameters
    imputed: Flags  # whether it conditions on the drawn values of the missing predictors
    proposed: Integers
    accepted: Integers
    divergent: Integers


class Trace(NamedTuple):
    """The arrays that receive the recorded draws. The entries of unused classes stay zero."""

    # (capacity, draws, C). Classes come first, so that unused ones never touch a page of memory.
    natural_parameters: NDArray[np.float32]
    coefficients: NDArray[np.float32]  # (draws, capacity, P)
    shares: Floats  # (draws, capacity)
    flows: Floats  # (draws, interval, capacity, capacity) as ``PanelWork.flows``
    members: Floats  # (draws, H, capacity) as ``GroupWork.members``
    items: Flags  # (draws, M) whether each is included
    columns: Flags  # (draws, P) whether each is included
    imputation: NDArray[np.float32]  # (draws, coefficient)
    labels: NDArray[np.int8]  # (draws, N), or (draws, 0) if the number of classes is fixed
    occupied: Integers  # the number of classes that have a member
    total: Integers  # the number of classes, with the empty ones
    log_likelihood: Floats
    concentration: Floats
    divergent: Flags  # whether any trajectory diverged since the previous draw
    parameter_sums: Floats  # (C + P, capacity) the sum of ``State.parameters`` over the draws


class Replay(NamedTuple):
    """Earlier draws, on which a cut posterior conditions. One is loaded before each new draw.

    Loading replaces the state's natural parameters. It also replaces the coefficients and their
    inclusion, unless ``columns`` is empty. Then the draw's coefficients are increments, which are
    added to the state's.
    """

    draws: Floats  # (draws, C + P, capacity) natural parameters, then coefficients; or empty
    columns: Flags  # (draws, P) whether each is included; or empty


@kernel
def _load(replay: Replay, draw: int, state: State) -> None:
    intercept = len(state.natural_parameters)
    copy(replay.draws[draw][:intercept], state.natural_parameters)
    for column in range(len(state.columns)):
        coefficients = state.parameters[intercept + column]
        if len(replay.columns):
            state.columns[column] = replay.columns[draw, column]
        for k in range(len(coefficients)):
            base = 0.0 if len(replay.columns) else coefficients[k]
            coefficients[k] = base + replay.draws[draw, intercept + column, k]


@kernel
def _record(state: State, work: Work, trace: Trace, draw: int) -> None:
    """Write one draw. If the number of classes is unknown, empty ones are left out."""
    intercept, is_fixed = len(state.natural_parameters), trace.labels.shape[1] == 0
    recorded, total_size = 0, 0.0
    for k in range(state.classes[0]):
        has_members = state.statistics[intercept, k] > 0.0
        trace.occupied[draw] += has_members
        if has_members or is_fixed:
            for index in range(intercept):
                trace.natural_parameters[recorded, draw, index] = state.natural_parameters[index, k]
            for column in range(len(state.columns)):
                trace.coefficients[draw, recorded, column] = state.parameters[intercept + column, k]
            for index in range(len(trace.parameter_sums)):
                trace.parameter_sums[index, recorded] += state.parameters[index, k]
            trace.shares[draw, recorded] = work.prior_sizes[k]
            total_size += work.prior_sizes[k]
            recorded += 1
    for k in range(recorded):
        trace.shares[draw, k] /= total_size
    for interval in range(len(work.panel.flows)):
        copy(work.panel.flows[interval], trace.flows[draw, interval])
    copy(work.groups.members, trace.members[draw])
    for item in range(len(state.items)):
        trace.items[draw, item] = state.items[item]
    for column in range(len(state.columns)):
        trace.columns[draw, column] = state.columns[column]
    for coefficient in range(len(state.imputation)):
        trace.imputation[draw, coefficient] = state.imputation[coefficient]
    for row in range(trace.labels.shape[1]):
        trace.labels[draw, row] = state.labels[row]
    trace.total[draw] = state.classes[0]
    trace.log_likelihood[draw] = work.log_likelihood[0]
    trace.concentration[draw] = state.concentration[0]


@entry
def advance(
    rng: Generator,
    rows: Rows,
    prior: PriorArrays,
    tuning: Tuning,
    state: State,
    work: Work,
    imputed: Rows,
    schedule: Schedule,
    restriction: ModeRestriction,
    backup: State,
    replay: Replay,
    trace: Trace,
    thin: int,
) -> None:
    """Run ``thin`` sweeps for each draw in the trace, and record the last of them.

    A move that ends outside the ``restriction`` is undone, from a copy that is kept in ``backup``.
    ``imputed`` is the chain's copy of the rows, in which missing predictors are filled in. The
    learned entries of ``prior`` are overwritten, so it must be the chain's own copy too.

    ``work.log_likelihood`` carries each move's `Outcome.log_likelihood` to the next move.
    """
    stream = borrowed(rng)
    fill_concentrations(rows, prior, state)
    weigh_completions(rows, work, state.imputation)
    for sweep in range(len(trace.shares) * thin):
        if read(work.stop, 0):
            return
        draw, is_recorded = sweep // thin, (sweep + 1) % thin == 0
        if len(replay.draws) and sweep % thin == 0:
            _load(replay, draw, state)
            work.is_frozen[0], work.log_likelihood[0] = 0, math.nan
        state.sweep[0] += 1

        for move in range(len(schedule.every)):
            every = schedule.every[move]
            is_due = (state.sweep[0] + schedule.early[move]) % every == 0 if every else is_recorded
            if not is_due:
                continue
            is_restricted = schedule.moves_items[move] and has_restriction(
                restriction, prior, state
            )
            if is_restricted:
                copy_item_state(state, backup)
            data = imputed if schedule.imputed[move] else rows
            outcome = make_move(schedule.addresses[move], stream, data, prior, tuning, state, work)
            schedule.proposed[move] += outcome.proposed
            if is_restricted and is_outside(restriction, prior, state):
                copy_item_state(backup, state)
                work.log_likelihood[0] = math.nan
            else:
                schedule.accepted[move] += outcome.accepted
                work.log_likelihood[0] = outcome.log_likelihood
            if schedule.moves_items[move]:
                work.is_frozen[0] = 0
            if outcome.divergent:
                schedule.divergent[move] += 1
                trace.divergent[draw] = True

        # The gain of the stochastic approximation falls as 1 / (c + sweeps / 10).
        tuning.adaptation[0] /= 1.0 + 0.1 * tuning.adaptation[0]
        if is_recorded:
            _record(state, work, trace, draw)
