"""Hamiltonian Monte Carlo with the labels summed out (Neal 2011).

It moves the coefficients, alone or jointly with the answer probabilities. The position changes by
A p for a standard normal momentum p, and p by A' times the gradient. That is exact for any fixed
matrix A, square or not. Ours has three parts: the spread that answer probabilities would have if
labels were known, the same for coefficients, and a few directions in which not knowing the labels
widens the posterior most. Those are the ones along which Gibbs steps crawl.
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.likelihood.rows import collect_answers, collect_slopes, pass_rows
from bayeslcr.kernels.likelihood.slab import COUNTS, FROZEN, KEEP, VALUE
from bayeslcr.kernels.moves.items import answer_gradient, normalise
from bayeslcr.kernels.moves.membership import coefficient_precision, coefficient_prior
from bayeslcr.kernels.numerics.jit import kernel
from bayeslcr.kernels.numerics.lanes import LANES, element, fma, load, splat, store, transpose
from bayeslcr.kernels.numerics.linear import cholesky, copy, solve_lower, solve_upper
from bayeslcr.kernels.numerics.variates import accept
from bayeslcr.kernels.state import CLASSES, Floats, Prior, Rows, State, Tuning, Work

_MOST_STEPS = 24
_ACCEPTANCE = 0.83


@kernel
def log_posterior(
    rows: Rows, prior: Prior, state: State, work: Work, task: int, gradient: Floats
) -> tuple[float, float]:
    """The gradient, and if ``task`` has VALUE the log likelihood and the log prior."""
    likelihood = pass_rows(rows, state, work, task)
    collect_slopes(rows, work, gradient)
    value = coefficient_prior(prior, state, gradient)
    if task & COUNTS:
        collect_answers(rows, work, gradient)
        value += answer_gradient(rows, prior, state, gradient, task & VALUE != 0)
    return likelihood, value


@kernel
def _kick(
    state: State, tuning: Tuning, factor: Floats, gradient: Floats, momentum: Floats, time: float
) -> None:
    """Add ``time`` A' gradient to the momentum, which runs over coefficients, cells, directions.

    Its second line is scratch.
    """
    classes, cells = state.counters[CLASSES], len(gradient) - len(state.columns)
    scales, slow, size, at = tuning.scales, tuning.slow, gradient.size, len(factor)
    joint, step = momentum.shape[1] > at, splat(time)
    for offset in range(0, scales.size if joint else 0, LANES):
        push = load(scales, offset) * load(gradient, offset)
        store(momentum, at + offset, fma(step, push, load(momentum, at + offset)))
    for direction in range(0, len(slow) if joint else 0, LANES):
        a = b = c = d = splat(0.0)
        for offset in range(direction * size, (direction + 1) * size, LANES):
            slope = load(gradient, offset - direction * size)
            a, b = fma(slope, load(slow, offset), a), fma(slope, load(slow, offset + size), b)
            c = fma(slope, load(slow, offset + 2 * size), c)
            d = fma(slope, load(slow, offset + 3 * size), d)
        a, b, c, d = transpose(a, b, c, d)
        offset = at + scales.size + direction
        store(momentum, offset, fma(step, a + b + c + d, load(momentum, offset)))
    packed, at = momentum[1], 0
    for column in range(len(state.columns)):
        for group in range(classes if state.columns[column] else 0):
            packed[at] = gradient[cells + column, group]
            at += 1
    solve_lower(factor, packed)
    for index in range(at):
        momentum[0, index] += time * packed[index]


@kernel
def _drift(
    rows: Rows,
    state: State,
    tuning: Tuning,
    factor: Floats,
    momentum: Floats,
    time: float,
    velocity: Floats,
) -> None:
    """Add ``time`` A momentum to the included parameters. ``velocity`` is scratch."""
    parameters, classes, heads = state.parameters, state.counters[CLASSES], rows.heads
    scales, slow, size, at = tuning.scales, tuning.slow, velocity.size, len(factor)
    joint, capacity = momentum.shape[1] > at, velocity.shape[1]
    for offset in range(0, size, LANES):
        own = joint and offset < scales.size
        store(
            velocity,
            offset,
            load(scales, offset) * load(momentum, at + offset) if own else splat(0.0),
        )
    for direction in range(0, len(slow) if joint else 0, LANES):
        first = at + scales.size + direction
        a, b = splat(momentum[0, first]), splat(momentum[0, first + 1])
        c, d = splat(momentum[0, first + 2]), splat(momentum[0, first + 3])
        for offset in range(direction * size, (direction + 1) * size, LANES):
            near = fma(a, load(slow, offset), b * load(slow, offset + size))
            far = fma(c, load(slow, offset + 2 * size), d * load(slow, offset + 3 * size))
            place = offset - direction * size
            store(velocity, place, load(velocity, place) + near + far)
    if joint:
        for item in range(len(state.items)):
            last = heads[item + 1] * capacity if state.items[item] else 0
            for offset in range((heads[item] + 1) * capacity, last, LANES):
                store(
                    parameters,
                    offset,
                    fma(splat(time), load(velocity, offset), load(parameters, offset)),
                )
        normalise(heads, parameters, classes)
    packed = momentum[1]
    for index in range(at):
        packed[index] = momentum[0, index]
    solve_upper(factor, packed)
    at = 0
    for column in range(len(state.columns)):
        for group in range(classes if state.columns[column] else 0):
            place = heads[-1] + column
            parameters[place, group] += time * (packed[at] + velocity[place, group])
            at += 1


@kernel
def hamiltonian_step(
    rng: Generator,
    rows: Rows,
    prior: Prior,
    tuning: Tuning,
    state: State,
    work: Work,
    sizes: Floats,
    joint: int,
) -> float:
    """One trajectory. Unless ``joint``, ``work.frozen`` must be current.

    ``sizes`` must not depend on what moves. Returns the new log likelihood, with every row's
    probabilities left in ``work``, or NaN if the move was refused.
    """
    factor = coefficient_precision(rows, prior, state, sizes)
    cholesky(factor)
    momentum = np.zeros((2, len(factor) + joint * (tuning.scales.size + len(tuning.slow))))
    ratio = 0.0
    for index in range(momentum.shape[1]):
        at = index - len(factor)
        if at < 0 or at >= tuning.scales.size or element(tuning.scales, at):
            momentum[0, index] = rng.standard_normal()
            ratio += 0.5 * momentum[0, index] * momentum[0, index]
    saved, gradient = np.zeros(state.parameters.shape), np.zeros(state.parameters.shape)
    velocity = np.zeros(state.parameters.shape)
    copy(state.parameters, saved)

    time = tuning.steps[joint] * (0.7 + 0.5 * rng.random())
    steps = min(
        _MOST_STEPS,
        1 + int((tuning.steps[3] if joint else math.pi / 2) * (0.6 + 0.8 * rng.random()) / time),
    )
    likelihood = 0.0
    for step in range(steps + 1):
        at_end = step == 0 or step == steps
        task = (COUNTS if joint else FROZEN) | (VALUE if at_end else 0)
        if step == steps:
            task |= KEEP
        likelihood, log_prior = log_posterior(rows, prior, state, work, task, gradient)
        _kick(state, tuning, factor, gradient, momentum, time / 2 if at_end else time)
        if at_end:
            ratio += (likelihood + log_prior) * (1.0 if step else -1.0)
        if step < steps:
            _drift(rows, state, tuning, factor, momentum, time, velocity)
    for index in range(momentum.shape[1]):
        ratio -= 0.5 * momentum[0, index] * momentum[0, index]

    chance = math.exp(min(ratio, 0.0)) if math.isfinite(ratio) else 0.0
    adapted = tuning.steps[joint] * math.exp(tuning.steps[2] * (chance - _ACCEPTANCE))
    tuning.steps[joint] = max(1e-3, min(adapted, 2.0))
    if math.isfinite(ratio) and accept(rng, ratio):
        return likelihood
    copy(saved, state.parameters)
    return math.nan
