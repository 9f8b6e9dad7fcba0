"""The order of the moves, and the one driver that loops over them and records."""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.fence import mark, undo_if_outside
from bayeslcr.kernels.likelihood.rows import freeze, pass_rows
from bayeslcr.kernels.likelihood.slab import KEEP, VALUE
from bayeslcr.kernels.moves.birth_death import birth_death, renew
from bayeslcr.kernels.moves.coefficient_gibbs import polya_gamma_step
from bayeslcr.kernels.moves.hamiltonian import hamiltonian_step
from bayeslcr.kernels.moves.items import draw_answers, select_items
from bayeslcr.kernels.moves.labels import draw_labels
from bayeslcr.kernels.moves.membership import draw_weights, move_baseline
from bayeslcr.kernels.moves.prior_scales import draw_scales, jump_scales
from bayeslcr.kernels.moves.reseat import draw_concentration, reseat
from bayeslcr.kernels.moves.split_merge import split_merge
from bayeslcr.kernels.moves.term_selection import select_terms
from bayeslcr.kernels.numerics.atomics import read
from bayeslcr.kernels.numerics.jit import entry, int64, kernel
from bayeslcr.kernels.state import (
    BIRTH_DEATH,
    CLASSES,
    DRAW_SCALES,
    JUMP_SCALES,
    MOVE_COEFFICIENTS,
    MOVE_JOINTLY,
    POLYA_GAMMA,
    RENEW,
    RESEAT,
    SELECT_ITEMS,
    SELECT_TERMS,
    SPLIT_MERGE,
    SWEEP,
    Floats,
    Integers,
    Prior,
    Rows,
    State,
    Trace,
    Tuning,
    Work,
)


@kernel
def _record(
    rows: Rows, state: State, shares: Floats, likelihood: float, trace: Trace, draw: int
) -> None:
    """Write one draw. If the number of classes is unknown, empty ones are left out."""
    occupied, kept, mass = 0, 0, 0.0
    for group in range(state.counters[CLASSES]):
        used = state.statistics[rows.heads[-1], group] > 0.0
        occupied += used
        if used or not trace.labels.shape[1]:
            for place in range(len(state.parameters)):
                trace.parameters[draw, kept, place] = state.parameters[place, group]
            trace.shares[draw, kept] = shares[group]
            mass += shares[group]
            kept += 1
    for group in range(kept):
        trace.shares[draw, group] /= mass
    for item in range(len(state.items)):
        trace.items[draw, item] = state.items[item]
    for column in range(len(state.columns)):
        trace.columns[draw, column] = state.columns[column]
    for row in range(trace.labels.shape[1]):
        trace.labels[draw, row] = state.labels[row]
    trace.scalars[draw, 0], trace.scalars[draw, 1] = occupied, state.counters[CLASSES]
    trace.scalars[draw, 2], trace.scalars[draw, 3] = likelihood, state.concentration[0]


@entry
def advance(
    rng: Generator,
    rows: Rows,
    prior: Prior,
    tuning: Tuning,
    state: State,
    before: State,
    trace: Trace,
    thin: int,
    stop: Integers,
    work: Work | None,
    collapsed: bool | None,
    jumps: bool | None,
) -> None:
    """Fill the trace with every ``thin``-th sweep.

    ``before`` is room to note where a move began. The last three arguments choose the moves, and
    Numba leaves out the code for any that is None:

    - ``work`` alone: a fixed number of classes;
    - ``collapsed`` alone: an unknown number, without predictors;
    - ``work`` and ``jumps``: an unknown number, with predictors.
    """
    shares, due = np.zeros(state.parameters.shape[1]), np.zeros(len(tuning.every), np.int64)
    no_exposure, cells, asymmetric = np.zeros(len(shares)), rows.heads[-1], prior.anchor > 0.0
    for column in range(len(state.columns)):
        asymmetric |= prior.mean[column] != 0.0

    for sweep in range(1, len(trace.shares) * thin + 1):
        if read(stop, 0):
            return
        state.counters[SWEEP] += 1
        for move in range(len(due)):
            due[move] = tuning.every[move] and state.counters[SWEEP] % tuning.every[move] == 0
        likelihood = math.nan

        # Moves with the answer probabilities summed out.
        if jumps is not None:
            if due[SPLIT_MERGE]:
                split_merge(rng, rows, prior, state, work)
        if collapsed is not None:
            if due[SPLIT_MERGE]:
                split_merge(rng, rows, prior, state, None)
            if due[RESEAT]:
                reseat(rng, rows, prior, state)
            if prior.shape:
                draw_concentration(rng, prior, state)
        mark(tuning, state, before)
        if due[SELECT_ITEMS]:
            select_items(rng, rows, prior, state)

        # Parameters given the labels. A collapsed chain needs them only for the record.
        if work is not None or sweep % thin == 0:
            draw_answers(rng, rows, prior, state)
            undo_if_outside(tuning, state, before)
            if len(state.columns) == 1:
                draw_weights(rng, prior, state, no_exposure)
                for group in range(state.counters[CLASSES]):
                    shares[group] = math.exp(state.parameters[cells, group])
        if work is not None:
            if due[POLYA_GAMMA]:
                polya_gamma_step(rng, rows, prior, state)
            if asymmetric and state.counters[SWEEP] % 3 == 0:
                move_baseline(rng, prior, state)
            if due[DRAW_SCALES]:
                draw_scales(rng, prior, state)

            # Moves with the labels summed out, and then new labels.
            if jumps is not None:
                if due[BIRTH_DEATH]:
                    birth_death(rng, rows, prior, state, work)
            if due[RENEW]:
                mark(tuning, state, before)
                renew(rng, rows, prior, state, work)
                undo_if_outside(tuning, state, before)
            sizes = tuning.sizes
            if due[MOVE_COEFFICIENTS] or due[SELECT_TERMS] or due[JUMP_SCALES]:
                sizes = freeze(rows, state, work)
            if due[JUMP_SCALES]:
                jump_scales(rng, rows, prior, state, work)
            if due[SELECT_TERMS]:
                select_terms(rng, rows, prior, tuning, state, work)
            for joint in range(2):
                if due[MOVE_JOINTLY if joint else MOVE_COEFFICIENTS]:
                    metric = tuning.sizes if joint else sizes
                    mark(tuning, state, before)
                    likelihood = hamiltonian_step(
                        rng, rows, prior, tuning, state, work, metric, joint
                    )
                    if undo_if_outside(tuning, state, before):
                        likelihood = math.nan
            tuning.steps[2] /= 1.0 + 0.1 * tuning.steps[2]
            if math.isnan(likelihood):
                likelihood = pass_rows(rows, state, work, int64(VALUE | KEEP))
            for group in range(state.counters[CLASSES]):
                shares[group] = work.sizes[0, group]
            draw_labels(rng, rows, state, work)

        if sweep % thin == 0:
            _record(rows, state, shares, likelihood, trace, sweep // thin - 1)
