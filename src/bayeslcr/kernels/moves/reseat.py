"""Collapsed Gibbs for an unknown number of classes (Neal 2000, algorithm 3).

Shares and answer probabilities are summed out. A respondent joins a class with weight
``size + prior.share``, or opens one with weight ``concentration * prior.opening[k]``. That covers
both the Dirichlet process and the mixture of finite mixtures (Miller and Harrison 2018).
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.likelihood.slab import padded
from bayeslcr.kernels.moves.classes import remove_class
from bayeslcr.kernels.moves.items import tally
from bayeslcr.kernels.numerics.jit import inlined, int64, kernel
from bayeslcr.kernels.numerics.lanes import (
    LANES,
    element,
    fma,
    load,
    maximum,
    one_hot,
    splat,
    store,
    total,
)
from bayeslcr.kernels.numerics.variates import log_gamma
from bayeslcr.kernels.state import CLASSES, Floats, Integers, Prior, Rows, State


@kernel
def included_items(rows: Rows, prior: Prior, state: State) -> tuple[Integers, int, int]:
    """The included items, their number, and how many predictive ratios multiply safely."""
    items, count, smallest, largest = np.zeros(len(state.items), np.int64), 0, 1.0, 1.0
    for item in range(len(state.items)):
        items[count] = item
        count += state.items[item]
    for cell in range(len(prior.answers)):
        smallest, largest = min(smallest, prior.answers[cell]), max(largest, prior.answers[cell])
    return items, count, int(600.0 / math.log((len(rows.weights) + largest) / smallest))


@kernel
def fold_logs(odds: Floats, logs: Floats, count: int, finish: bool) -> None:
    """Move a running product into logs before it underflows; to ``finish``, bring it back."""
    peak = -math.inf
    for group in range(count):
        logs[group] += math.log(odds[group])
        odds[group], peak = 1.0, max(peak, logs[group])
    for group in range(count if finish else 0):
        odds[group], logs[group] = math.exp(logs[group] - peak), 0.0


@inlined
def _seats(prior: Prior, state: State, heads: Integers, run: int, lane: int, seats: Floats) -> None:
    """For four classes, all that a row's odds owe to the class alone, in runs of items.

    ``seats[run, 0]`` is for a row from outside the class, and ``seats[run, 1]`` for a member.
    """
    counts, capacity, zero, one = state.statistics, seats.shape[2], splat(0.0), splat(1.0)
    classes, sizes = state.counters[CLASSES], load(counts, len(prior.answers) * capacity + lane)
    empty, company = (
        maximum(one - sizes, zero),
        one - maximum(one - maximum(sizes - one, zero), zero),
    )
    # The class beyond the last stands for a new one. So does a row's own, if it is alone there.
    opening = splat(state.concentration[0] * prior.opening[classes]) * one_hot(classes - lane)
    joining = (one - empty) * (sizes + splat(prior.share)) + opening
    opening = splat(state.concentration[0] * prior.opening[classes - 1]) * (one - company)
    staying = company * (sizes + splat(prior.share - 1.0)) + opening
    for part in range(len(seats)):
        outside = inside = one
        for index in range(part * run, min((part + 1) * run, len(heads))):
            head = element(heads, index)
            answered, asked = (
                load(counts, head * capacity + lane),
                splat(element(prior.answers, head)),
            )
            outside *= answered + asked
            inside *= maximum(answered - one, zero) + asked
        store(seats, 2 * part * capacity + lane, joining / outside)
        store(seats, (2 * part + 1) * capacity + lane, staying / inside)
        joining = staying = one


@kernel
def reseat(rng: Generator, rows: Rows, prior: Prior, state: State) -> None:
    """Draw each respondent's class in turn, given all the others'."""
    answers, labels, counts, alpha = rows.answers, state.labels, state.statistics, prior.answers
    capacity, stride, sizes = counts.shape[1], answers.shape[1], len(alpha) * counts.shape[1]
    items, included, run = included_items(rows, prior, state)
    heads, parts = np.zeros(included, np.int64), max(1, (included + run - 1) // run)
    for index in range(included):
        heads[index] = rows.heads[items[index]]
    odds, logs, seats = np.zeros(capacity), np.zeros(capacity), np.zeros((parts, 2, capacity))
    classes, left, joined, mass, alone = 0, 0, 0, 0.0, False

    for turn in range(len(labels)):
        row, stale = element(rows.queue, 2 * turn), not element(rows.queue, 2 * turn + 1)
        if classes != state.counters[CLASSES] or left != joined:
            changed, classes, stale = (
                classes != state.counters[CLASSES],
                state.counters[CLASSES],
                True,
            )
            for lane in range(0, classes + 1, LANES):
                if changed or lane == left // LANES * LANES or lane == joined // LANES * LANES:
                    _seats(prior, state, heads, run, lane, seats)
        if stale or element(labels, row) != left:  # Otherwise it has the last row's odds.
            left = joined = int64(element(labels, row))
            alone = element(counts, sizes + left) == 1.0
            for part in range(parts):
                for lane in range(0, classes + 1, LANES):
                    itself = one_hot(left - lane)
                    others = splat(1.0) - itself
                    if alone and not part:
                        others -= one_hot(classes - lane)
                    weight = others * load(seats, 2 * part * capacity + lane)
                    weight = fma(itself, load(seats, (2 * part + 1) * capacity + lane), weight)
                    for index in range(part * run, min((part + 1) * run, included)):
                        # A missing answer picks the head cell, which cancels its own denominator.
                        answer = element(answers, row * stride + element(items, index))
                        cell = element(heads, index) + 1 + answer
                        seen = maximum(load(counts, cell * capacity + lane) - itself, splat(0.0))
                        weight *= seen + splat(element(alpha, cell))
                    store(odds, lane, weight)
                if parts > 1:
                    fold_logs(odds, logs, padded(classes + 1), part == parts - 1)
            summed = splat(0.0)
            for lane in range(0, classes + 1, LANES):
                summed += load(odds, lane)
            mass = total(summed)

        # Staying is the usual outcome, so it is tried first.
        point, chosen = rng.random() * mass - element(odds, left), 0
        if point < 0.0:
            continue
        odds[left] = 0.0
        for group in range(classes - alone):
            point -= element(odds, group)
            chosen += point >= 0.0
        if not odds[chosen] > 0.0:  # Only rounding can lead here.
            classes = 0
            continue
        tally(rows, counts, row, left, -1.0)
        tally(rows, counts, row, chosen, 1.0)
        labels[row] = joined = chosen
        if chosen == classes:
            state.counters[CLASSES] += 1
        elif alone:
            remove_class(state, left)


@kernel
def draw_concentration(rng: Generator, prior: Prior, state: State) -> None:
    """Draw the Dirichlet process's concentration (Escobar and West 1995)."""
    respondents, shape = float(len(state.labels)), prior.shape + state.counters[CLASSES] - 1
    ratio = rng.standard_gamma(respondents) / rng.standard_gamma(state.concentration[0] + 1.0)
    rate = prior.rate + math.log1p(ratio)
    shape += rng.random() * (shape + respondents * rate) < shape
    state.concentration[0] = math.exp(log_gamma(rng, shape)) / rate
