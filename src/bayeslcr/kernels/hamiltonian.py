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

from bayeslcr.kernels.answers import answer_gradient, normalise
from bayeslcr.kernels.jit import kernel
from bayeslcr.kernels.lanes import LANES, fma, load, splat, store, total
from bayeslcr.kernels.likelihood import COUNTS, FROZEN, KEEP, VALUE, collect, pass_rows
from bayeslcr.kernels.linear import cholesky, copy, solve_lower, solve_upper
from bayeslcr.kernels.membership import coefficient_precision, coefficient_prior
from bayeslcr.kernels.state import CLASSES, Floats, Prior, Rows, State, Tuning, Work
from bayeslcr.kernels.variates import accept

_MOST_STEPS = 24
_ACCEPTANCE = 0.75


@kernel
def log_posterior(
    rows: Rows, prior: Prior, state: State, work: Work, task: int, gradient: Floats
) -> tuple[float, float]:
    """The log likelihood (if ``task`` has VALUE) and log prior, with the gradient of their sum."""
    likelihood = pass_rows(rows, state, work, task)
    collect(rows, work, gradient)
    value = coefficient_prior(prior, state, gradient)
    if task & COUNTS:
        value += answer_gradient(rows, prior, state, gradient)
    return likelihood, value


@kernel
def _kick(
    state: State, tuning: Tuning, factor: Floats, gradient: Floats, momentum: Floats, time: float
) -> None:
    """Add ``time`` A' gradient to the momentum, which runs over coefficients, cells, directions."""
    classes, cells = state.counters[CLASSES], len(gradient) - len(state.columns)
    packed, at = np.zeros(len(factor)), 0
    for column in range(len(state.columns)):
        for group in range(classes if state.columns[column] else 0):
            packed[at] = gradient[cells + column, group]
            at += 1
    solve_lower(factor, packed)
    for index in range(at):
        momentum[index] += time * packed[index]
    if len(momentum) == at:
        return
    scales, slow = tuning.scales, tuning.slow
    for offset in range(0, scales.size, LANES):
        push = load(scales, offset) * load(gradient, offset)
        store(momentum, at + offset, fma(splat(time), push, load(momentum, at + offset)))
    for direction in range(len(slow)):
        along = splat(0.0)
        for offset in range(0, gradient.size, LANES):
            along += load(slow, direction * gradient.size + offset) * load(gradient, offset)
        momentum[at + scales.size + direction] += time * total(along)


@kernel
def _drift(
    rows: Rows, state: State, tuning: Tuning, factor: Floats, momentum: Floats, time: float
) -> None:
    """Add ``time`` A momentum to the included parameters."""
    parameters, classes, heads = state.parameters, state.counters[CLASSES], rows.heads
    velocity, packed = np.zeros(parameters.shape), np.zeros(len(factor))
    for index in range(len(packed)):
        packed[index] = momentum[index]
    solve_upper(factor, packed)
    at = len(packed)
    if len(momentum) > at:
        scales, slow = tuning.scales, tuning.slow
        for offset in range(0, scales.size, LANES):
            store(velocity, offset, load(scales, offset) * load(momentum, at + offset))
        for direction in range(len(slow)):
            speed = splat(momentum[at + scales.size + direction])
            for offset in range(0, velocity.size, LANES):
                along = load(slow, direction * velocity.size + offset)
                store(velocity, offset, fma(speed, along, load(velocity, offset)))
        for item in range(len(state.items)):
            for cell in range(heads[item] + 1, heads[item + 1] if state.items[item] else 0):
                for group in range(classes):
                    parameters[cell, group] += time * velocity[cell, group]
        normalise(heads, parameters, classes)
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
    """One trajectory of about a quarter turn. Unless ``joint``, ``work.frozen`` must be current.

    ``sizes`` must not depend on what moves. Returns the new log likelihood, with every row's
    probabilities left in ``work``, or NaN if the move was refused.
    """
    factor = coefficient_precision(rows, prior, state, sizes)
    cholesky(factor)
    momentum = np.zeros(len(factor) + joint * (tuning.scales.size + len(tuning.slow)))
    ratio = 0.0
    for index in range(len(momentum)):
        at = index - len(factor)
        if at < 0 or at >= tuning.scales.size or tuning.scales.flat[at]:
            momentum[index] = rng.standard_normal()
            ratio += 0.5 * momentum[index] ** 2
    saved, gradient = np.zeros(state.parameters.shape), np.zeros(state.parameters.shape)
    copy(state.parameters, saved)

    time = tuning.steps[joint] * (0.7 + 0.5 * rng.random())
    steps = min(_MOST_STEPS, 1 + int((1.1 + rng.random()) / time))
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
            _drift(rows, state, tuning, factor, momentum, time)
    for index in range(len(momentum)):
        ratio -= 0.5 * momentum[index] ** 2

    chance = math.exp(min(ratio, 0.0)) if math.isfinite(ratio) else 0.0
    adapted = tuning.steps[joint] * math.exp(tuning.steps[2] * (chance - _ACCEPTANCE))
    tuning.steps[joint] = max(1e-3, min(adapted, 2.0))
    if math.isfinite(ratio) and accept(rng, ratio):
        return likelihood
    copy(saved, state.parameters)
    return math.nan
