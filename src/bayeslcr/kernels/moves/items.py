"""The answer model: Dirichlet answer probabilities for each class, and item selection."""

import math

from numpy.random import Generator

from bayeslcr.kernels.numerics.jit import inlined, kernel
from bayeslcr.kernels.numerics.lanes import (
    LANES,
    element,
    exp,
    fma,
    load,
    log,
    maximum,
    one_hot,
    splat,
    store,
)
from bayeslcr.kernels.numerics.variates import log_gamma
from bayeslcr.kernels.state import CLASSES, Floats, Integers, Prior, Rows, State


@kernel
def log_evidence(heads: Integers, alpha: Floats, counts: Floats, item: int, group: int) -> float:
    """Log probability of one class's answers to one item, with their probabilities summed out."""
    head = heads[item]
    value = math.lgamma(alpha[head]) - math.lgamma(alpha[head] + counts[head, group])
    for cell in range(head + 1, heads[item + 1]):
        if counts[cell, group] > 0:
            value += math.lgamma(alpha[cell] + counts[cell, group])
            if alpha[cell] != 1.0:
                value -= math.lgamma(alpha[cell])
    return value


@kernel
def select_items(rng: Generator, rows: Rows, prior: Prior, state: State) -> None:
    """Draw every item's inclusion given the labels (White, Wyse and Murphy 2016).

    The answer probabilities are summed out, so they must be drawn afresh before they are used.
    """
    for item in range(len(state.items)):
        odds = prior.item_odds[item]
        for group in range(state.counters[CLASSES]):
            odds += log_evidence(rows.heads, prior.answers, state.statistics, item, group)
        state.items[item] = rng.random() * (1.0 + math.exp(-odds)) < 1.0


@kernel
def normalise(heads: Integers, parameters: Floats, classes: int) -> None:
    """Shift each item's log answer probabilities so that the probabilities sum to one."""
    capacity = parameters.shape[1]
    for item in range(len(heads) - 1):
        for lane in range(0, classes, LANES):
            first, last = (heads[item] + 1) * capacity + lane, heads[item + 1] * capacity
            peak, mass = load(parameters, first), splat(0.0)
            for offset in range(first, last, capacity):
                peak = maximum(peak, load(parameters, offset))
            for offset in range(first, last, capacity):
                mass += exp(load(parameters, offset) - peak)
            peak += log(mass)
            for offset in range(first, last, capacity):
                store(parameters, offset, load(parameters, offset) - peak)


@kernel
def draw_answers(rng: Generator, rows: Rows, prior: Prior, state: State) -> None:
    """Draw answer probabilities from Dirichlet(prior + counts); pooled for an excluded item."""
    heads, counts, parameters = rows.heads, state.statistics, state.parameters
    classes = state.counters[CLASSES]
    for item in range(len(state.items)):
        for cell in range(heads[item] + 1, heads[item + 1]):
            if state.items[item]:
                for group in range(classes):
                    shape = prior.answers[cell] + counts[cell, group]
                    parameters[cell, group] = log_gamma(rng, shape)
            else:
                shape = prior.answers[cell]
                for group in range(classes):
                    shape += counts[cell, group]
                shared = log_gamma(rng, shape)
                for group in range(classes):
                    parameters[cell, group] = shared
    normalise(heads, parameters, classes)


@kernel
def answer_gradient(
    rows: Rows, prior: Prior, state: State, gradient: Floats, valued: bool
) -> float:
    """Turn the expected counts in ``gradient`` into the log posterior's gradient, in place.

    Head cells get the count plus the prior's. If ``valued``, returns the included items'
    log prior, as a density of log probabilities.
    """
    heads, parameters, capacity = rows.heads, state.parameters, gradient.shape[1]
    classes, value = state.counters[CLASSES], 0.0
    for item in range(len(state.items)):
        head = heads[item]
        included = splat(1.0 if state.items[item] else 0.0)
        for lane in range(0, classes, LANES):
            answered = load(gradient, head * capacity + lane) + splat(prior.answers[head])
            store(gradient, head * capacity + lane, answered)
            for cell in range(head + 1, heads[item + 1]):
                offset = cell * capacity + lane
                seen = load(gradient, offset) + splat(prior.answers[cell])
                store(
                    gradient, offset, included * (seen - answered * exp(load(parameters, offset)))
                )
        if valued and state.items[item]:
            for cell in range(head + 1, heads[item + 1]):
                for group in range(classes):
                    value += prior.answers[cell] * parameters[cell, group]
    return value


@inlined
def tally(rows: Rows, counts: Floats, row: int, group: int, change: float) -> None:
    """Add a respondent's answers and predictors to a class's statistics, or take them away."""
    answers, heads, capacity = rows.answers, rows.heads, counts.shape[1]
    lane, step = group // LANES * LANES, one_hot(group % LANES) * splat(change)
    for item in range(answers.shape[1]):  # Whole vectors, which the next loads can be fed from.
        answer = element(answers, row * answers.shape[1] + item)
        if answer >= 0:
            head = element(heads, item) * capacity + lane
            store(counts, head, load(counts, head) + step)
            cell = head + (1 + answer) * capacity
            store(counts, cell, load(counts, cell) + step)
    for column in range(rows.design.shape[1]):
        place = (heads[-1] + column) * capacity + lane
        x = splat(element(rows.design, row * rows.design.shape[1] + column))
        store(counts, place, fma(x, step, load(counts, place)))
