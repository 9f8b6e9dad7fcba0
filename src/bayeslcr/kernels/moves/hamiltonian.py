"""Hamiltonian Monte Carlo with the labels summed out (Neal 2011).

It moves the coefficients, alone or jointly with the items' parameters. The position changes by
A p for a standard normal momentum p, and p by A' times the gradient. That is exact for any fixed
matrix A, square or not. Ours has three parts: the spread that coefficients would have if labels
were known, the same for the items' parameters, and a few directions in which not knowing the labels
widens the posterior most. Those are the ones along which Gibbs steps crawl.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.density import log_posterior
from bayeslcr.kernels.items import fill_table
from bayeslcr.kernels.likelihood.rows import freeze
from bayeslcr.kernels.likelihood.slab import COUNTS, FROZEN, KEEP, VALUE
from bayeslcr.kernels.membership import coefficient_precision
from bayeslcr.kernels.moves.outcome import Outcome
from bayeslcr.kernels.numerics.arrays import Matrix, Number, Vector
from bayeslcr.kernels.numerics.jit import boolean, kernel, routine
from bayeslcr.kernels.numerics.lanes import (
    LANES,
    add_to,
    element,
    fma,
    load,
    splat,
    store,
    transpose,
)
from bayeslcr.kernels.numerics.linear import cholesky, copy, solve_lower, solve_upper
from bayeslcr.kernels.numerics.variates import accept
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work

_MOST_STEPS = 24
_ACCEPTANCE = 0.83  # at which warm-up aims
_DIVERGENCE = 1000.0  # an error in the energy


class _Momentum(NamedTuple):
    """By the part of A. Where the coefficients move alone, the other parts are empty."""

    coefficients: Vector  # over (included column, class)
    items: Vector
    slow: Vector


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
    packed: Vector,
) -> None:
    """Add ``time`` A' gradient to the momentum. The coefficients' A is inverse(factor')."""
    filled = 0
    for column in range(len(state.columns)):
        if state.columns[column]:
            for group in range(state.classes[0]):
                packed[filled] = gradient[len(state.table) + column, group]
                filled += 1
    solve_lower(factor, packed)
    for index in range(filled):
        momentum.coefficients[index] += time * packed[index]

    if len(momentum.items):
        for entry in range(len(tuning.spread)):
            slope = element(gradient, element(tuning.spread_places, entry))
            along = np.uint64(element(tuning.spread_directions, entry))
            momentum.items[along] += time * element(tuning.spread, entry) * slope

    slow, size = tuning.slow, gradient.size
    for direction in range(0, len(momentum.slow), LANES):
        a = b = c = d = splat(0.0)  # four directions' dot products with the gradient
        for place in range(0, size, LANES):
            slopes, at = load(gradient, place), direction * size + place
            a = fma(slopes, load(slow, at), a)
            b = fma(slopes, load(slow, at + size), b)
            c = fma(slopes, load(slow, at + 2 * size), c)
            d = fma(slopes, load(slow, at + 3 * size), d)
        a, b, c, d = transpose(a, b, c, d)
        add_to(momentum.slow, direction, splat(time) * (a + b + c + d))


@kernel
def _drift(
    rows: Rows,
    state: State,
    tuning: Tuning,
    factor: Matrix,
    time: float,
    momentum: _Momentum,
    packed: Vector,
    velocity: Vector,
) -> None:
    """Add ``time`` A momentum to the included parameters. The last two arguments are scratch."""
    parameters, slow, size = state.parameters, tuning.slow, len(velocity)
    capacity = parameters.shape[1]
    if len(momentum.items):
        for place in range(0, size, LANES):
            store(velocity, place, splat(0.0))
        for entry in range(len(tuning.spread)):
            speed = element(momentum.items, element(tuning.spread_directions, entry))
            velocity[np.uint64(element(tuning.spread_places, entry))] += (
                element(tuning.spread, entry) * speed
            )
        for direction in range(0, len(momentum.slow), LANES):
            a, b = splat(momentum.slow[direction]), splat(momentum.slow[direction + 1])
            c, d = splat(momentum.slow[direction + 2]), splat(momentum.slow[direction + 3])
            for place in range(0, size, LANES):
                at = direction * size + place
                first_two = fma(a, load(slow, at), b * load(slow, at + size))
                last_two = fma(c, load(slow, at + 2 * size), d * load(slow, at + 3 * size))
                add_to(velocity, place, first_two + last_two)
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
                speed = packed[index] + velocity[place * capacity + group]
                parameters[place, group] += time * speed
                index += 1


@kernel
def _trajectory(
    rng: Generator,
    rows: Rows,
    prior: PriorArrays,
    tuning: Tuning,
    state: State,
    work: Work,
    jointly: bool,
    sizes: Vector,
    step_size: Number,
    duration: float,
) -> Outcome:
    """Leapfrog for about ``duration``, and accept or refuse. ``sizes`` must not be what moves."""
    factor = coefficient_precision(rows, prior, state, sizes)
    cholesky(factor)
    momentum = _Momentum(
        _standard_normal(rng, len(factor)),
        _standard_normal(rng, tuning.spread_directions[-1] + 1 if jointly else 0),
        _standard_normal(rng, len(tuning.slow) if jointly else 0),
    )
    saved, gradient = np.zeros(state.parameters.shape), np.zeros(state.parameters.shape)
    packed, velocity = np.zeros(len(factor)), np.zeros(state.parameters.size)
    copy(state.parameters, saved)
    time = step_size[0] * (0.7 + 0.5 * rng.random())
    steps = min(_MOST_STEPS, 1 + int(duration * (0.6 + 0.8 * rng.random()) / time))
    task = COUNTS if jointly else FROZEN

    likelihood, log_prior = log_posterior(rows, prior, state, work, task | VALUE, gradient)
    energy_before = _kinetic_energy(momentum) - likelihood - log_prior
    _kick(state, tuning, factor, gradient, time / 2, momentum, packed)
    for step in range(1, steps + 1):
        _drift(rows, state, tuning, factor, time, momentum, packed, velocity)
        if jointly:
            fill_table(rows, prior, state, work)
        if step == steps:
            task |= VALUE | KEEP
        likelihood, log_prior = log_posterior(rows, prior, state, work, task, gradient)
        _kick(
            state, tuning, factor, gradient, time / 2 if step == steps else time, momentum, packed
        )
    error = _kinetic_energy(momentum) - likelihood - log_prior - energy_before

    chance = math.exp(min(-error, 0.0)) if math.isfinite(error) else 0.0
    adapted = step_size[0] * math.exp(tuning.adaptation[0] * (chance - _ACCEPTANCE))
    step_size[0] = max(1e-3, min(adapted, 2.0))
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
    """The posterior of the coefficients alone is nearly normal, so a quarter turn is enough."""
    freeze(rows, state, work)
    sizes, step_size = work.frozen_sizes, tuning.coefficient_step
    return _trajectory(
        rng, rows, prior, tuning, state, work, boolean(False), sizes, step_size, math.pi / 2
    )


@routine
def move_jointly(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Move the coefficients and the included items' parameters together."""
    step_size, duration = tuning.joint_step, tuning.joint_duration[0]
    return _trajectory(
        rng, rows, prior, tuning, state, work, boolean(True), tuning.sizes, step_size, duration
    )
