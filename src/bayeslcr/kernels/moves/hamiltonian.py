"""Hamiltonian Monte Carlo with the labels summed out (Neal 2011).

It moves the coefficients, alone or jointly with the items' parameters. The position changes by
A p for a standard normal momentum p, and p by A' times the gradient. That is exact for any fixed
matrix A, square or not. Ours has three parts: the spread that coefficients would have if labels
were known, the same for the items' parameters, and a few directions in which not knowing the labels
widens the posterior most. Those are the ones along which Gibbs steps crawl.

A step of length h drifts for tan(h / 2), kicks for sin(h), and drifts again. For a standard normal
posterior that is an exact turn through the angle h, so steps can be longer than leapfrog's. For
one that turns at another frequency, the times are scaled to it. Each drift and kick is a shear,
and their order reads the same backwards. So the move is exact whatever steers the kicks, and single
precision is enough for all but the test at the end.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.density import log_posterior
from bayeslcr.kernels.items import fill_table, item_prior
from bayeslcr.kernels.likelihood.rows import freeze, pass_rows
from bayeslcr.kernels.likelihood.slab import COUNTS, FROZEN, ROUGH, VALUE
from bayeslcr.kernels.membership import coefficient_precision, coefficient_prior
from bayeslcr.kernels.moves.outcome import Outcome
from bayeslcr.kernels.numerics.arrays import Matrix, SingleVector, Vector
from bayeslcr.kernels.numerics.jit import boolean, kernel, routine
from bayeslcr.kernels.numerics.lanes import (
    LANES,
    TILE,
    add_to,
    element,
    fma,
    fold,
    load,
    load_tile,
    splat,
    store,
    transpose,
)
from bayeslcr.kernels.numerics.linear import cholesky, copy, solve_lower, solve_upper
from bayeslcr.kernels.numerics.singles import narrowed, single_tile, widened
from bayeslcr.kernels.numerics.variates import accept
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work

_MOST_STEPS = 24
_LONGEST_STEP = 2.0
_COEFFICIENT_TURN = 2.0  # the mean length of a trajectory of the coefficients alone
_ACCEPTANCE = 0.9  # at which warm-up aims
_DIVERGENCE = 1000.0  # an error in the energy
_COEFFICIENT_FREQUENCY = 0.7  # roughly, as not knowing the labels widens their posterior


class _Momentum(NamedTuple):
    """By the part of A. Where the coefficients move alone, the other parts are empty."""

    coefficients: Vector  # over (included column, class)
    items: Vector
    slow: Vector


class _Scratch(NamedTuple):
    packed: Vector  # as ``_Momentum.coefficients``
    velocity: Vector  # as a line of ``Tuning.slow``
    slopes: SingleVector  # the same
    speeds: SingleVector  # as ``_Momentum.slow``


@kernel
def _standard_normal(rng: Generator, size: int) -> Vector:
    values = np.zeros(size)
    for index in range(size):
        values[index] = rng.standard_normal()
    return values


@kernel
def _kinetic_energy(momentum: _Momentum) -> float:
    squares = 0.0
    for part in momentum:
        for value in part:
            squares += value * value
    return squares / 2


@kernel
def _kick(
    state: State,
    tuning: Tuning,
    factor: Matrix,
    gradient: Matrix,
    time: float,
    momentum: _Momentum,
    scratch: _Scratch,
) -> None:
    """Add ``time`` A' gradient to the momentum. The coefficients' A is inverse(factor')."""
    packed, filled = scratch.packed, 0
    for column in range(len(state.columns)):
        if state.columns[column]:
            for group in range(state.classes[0]):
                packed[filled] = gradient[len(state.table) + column, group]
                filled += 1
    solve_lower(factor, packed)
    for index in range(filled):
        momentum.coefficients[index] += time * packed[index]
    if not len(momentum.items):
        return

    for entry in range(len(tuning.spread)):
        slope = element(gradient, element(tuning.spread_places, entry))
        along = np.uint64(element(tuning.spread_directions, entry))
        momentum.items[along] += time * element(tuning.spread, entry) * slope

    slow, size = tuning.slow, len(scratch.slopes)
    for place in range(0, gradient.size, LANES):
        store(scratch.slopes, place, narrowed(load(gradient, place)))
    for direction in range(0, len(momentum.slow), LANES):
        a = b = c = d = single_tile(0.0)  # four directions' dot products with the gradient
        for place in range(0, size, TILE):
            slopes, at = load_tile(scratch.slopes, place), direction * size + place
            a = fma(slopes, load_tile(slow, at), a)
            b = fma(slopes, load_tile(slow, at + size), b)
            c = fma(slopes, load_tile(slow, at + 2 * size), c)
            d = fma(slopes, load_tile(slow, at + 3 * size), d)
        e, f, g, h = transpose(fold(a), fold(b), fold(c), fold(d))
        add_to(momentum.slow, direction, splat(time) * widened(e + f + g + h))


@kernel
def _drift(
    rows: Rows,
    state: State,
    tuning: Tuning,
    factor: Matrix,
    time: float,
    momentum: _Momentum,
    scratch: _Scratch,
) -> None:
    """Add ``time`` A momentum to the included parameters."""
    parameters, packed, velocity = state.parameters, scratch.packed, scratch.velocity
    capacity, size = parameters.shape[1], len(velocity)
    if len(momentum.items):
        for direction in range(len(momentum.slow)):
            scratch.speeds[direction] = momentum.slow[direction]
        for place in range(0, size, TILE):
            even = odd = single_tile(0.0)
            for direction in range(0, len(momentum.slow), 2):
                at = direction * size + place
                speed = single_tile(element(scratch.speeds, direction))
                even = fma(speed, load_tile(tuning.slow, at), even)
                speed = single_tile(element(scratch.speeds, direction + 1))
                odd = fma(speed, load_tile(tuning.slow, at + size), odd)
            store(velocity, place, widened(even + odd))
        for entry in range(len(tuning.spread)):
            along = element(momentum.items, element(tuning.spread_directions, entry))
            velocity[np.uint64(element(tuning.spread_places, entry))] += (
                element(tuning.spread, entry) * along
            )
        for item in range(len(state.items)):
            if state.items[item]:
                first, last = rows.heads[item] * capacity, rows.heads[item + 1] * capacity
                for place in range(first, last, LANES):
                    add_to(parameters, place, splat(time) * load(velocity, place))

    for index in range(len(packed)):
        packed[index] = momentum.coefficients[index]
    solve_upper(factor, packed)
    index = 0
    for column in range(len(state.columns)):
        if state.columns[column]:
            place = len(state.table) + column
            for group in range(state.classes[0]):
                parameters[place, group] += time * (
                    packed[index] + velocity[place * capacity + group]
                )
                index += 1


@kernel
def _log_prior(
    rows: Rows, prior: PriorArrays, state: State, work: Work, jointly: bool, unused: Matrix
) -> float:
    """That of what moves."""
    value = coefficient_prior(prior, state, unused)
    return value + item_prior(rows, prior, state, work) if jointly else value


@kernel
def _trajectory(
    rng: Generator,
    rows: Rows,
    prior: PriorArrays,
    tuning: Tuning,
    state: State,
    work: Work,
    jointly: bool,
) -> Outcome:
    """Follow a trajectory, and accept or refuse its end."""
    if jointly:
        sizes, step_size, duration = tuning.sizes, tuning.joint_step, tuning.joint_duration[0]
        frequency, source, steering = tuning.joint_frequency[0], 0, COUNTS | ROUGH
    else:
        freeze(rows, state, work)
        sizes, step_size, duration = work.frozen_sizes, tuning.coefficient_step, _COEFFICIENT_TURN
        frequency, source, steering = _COEFFICIENT_FREQUENCY, FROZEN, FROZEN
    # Half turns of one length would only mirror the position, so longer ones vary more.
    duration *= 1.0 + min(duration / 8, 0.5) * (2 * rng.random() - 1)
    longest = step_size[0] * (0.8 + 0.4 * rng.random())
    steps = min(_MOST_STEPS, 1 + int(duration / longest))
    angle = frequency * min(duration / steps, longest)
    drift_time, kick_time = math.tan(angle / 2) / frequency, math.sin(angle) / frequency

    factor = coefficient_precision(rows, prior, state, sizes)  # The sizes are not what moves.
    cholesky(factor)
    momentum = _Momentum(
        _standard_normal(rng, len(factor)),
        _standard_normal(rng, tuning.spread_directions[-1] + 1 if jointly else 0),
        _standard_normal(rng, len(tuning.slow) if jointly else 0),
    )
    scratch = _Scratch(
        np.zeros(len(factor)),
        np.zeros(tuning.slow.shape[1]),
        np.zeros(tuning.slow.shape[1], np.float32),
        np.zeros(len(tuning.slow), np.float32),
    )
    saved, gradient = np.zeros(state.parameters.shape), np.zeros(state.parameters.shape)
    copy(state.parameters, saved)

    likelihood = work.log_likelihood[0]
    if math.isnan(likelihood):
        likelihood = pass_rows(work.row_pass, rows, state, work, source | VALUE)
    log_prior = _log_prior(rows, prior, state, work, jointly, gradient)
    energy_before = _kinetic_energy(momentum) - likelihood - log_prior
    for step in range(steps + 1):  # One step's last drift and the next one's first are made as one.
        time = 2 * drift_time if 0 < step < steps else drift_time
        _drift(rows, state, tuning, factor, time, momentum, scratch)
        if jointly:
            fill_table(rows, prior, state, work)
        if step < steps:
            log_posterior(rows, prior, state, work, steering, gradient)
            _kick(state, tuning, factor, gradient, kick_time, momentum, scratch)
    likelihood = pass_rows(work.row_pass, rows, state, work, source | VALUE)
    log_prior = _log_prior(rows, prior, state, work, jointly, gradient)
    error = _kinetic_energy(momentum) - likelihood - log_prior - energy_before

    chance = math.exp(min(-error, 0.0)) if math.isfinite(error) else 0.0
    adapted = step_size[0] * math.exp(tuning.adaptation[0] * (chance - _ACCEPTANCE))
    step_size[0] = max(1e-3, min(adapted, _LONGEST_STEP))
    if math.isfinite(error) and accept(rng, -error):
        return Outcome(1, 1, False, likelihood)
    copy(saved, state.parameters)
    if jointly:
        fill_table(rows, prior, state, work)
    return Outcome(1, 0, not abs(error) < _DIVERGENCE, math.nan)


@routine
def move_coefficients(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Move the coefficients, given the items' parameters."""
    return _trajectory(rng, rows, prior, tuning, state, work, boolean(False))


@routine
def move_jointly(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Move the coefficients and the included items' parameters together."""
    return _trajectory(rng, rows, prior, tuning, state, work, boolean(True))
