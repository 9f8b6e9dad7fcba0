"""Collapsed Gibbs for an unknown number of classes (Neal 2000, algorithm 3).

Shares and answer probabilities are summed out. A respondent joins a class with weight
``size + prior.share``, or opens one with weight ``concentration * prior.opening[k]``. That covers
both the Dirichlet process and the mixture of finite mixtures (Miller and Harrison 2018).
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.answers import tally
from bayeslcr.kernels.classes import remove_class
from bayeslcr.kernels.jit import inlined, int64, kernel
from bayeslcr.kernels.lanes import LANES, element, fma, load, maximum, one_hot, splat, store, total
from bayeslcr.kernels.state import CLASSES, Floats, Integers, Prior, Rows, State
from bayeslcr.kernels.tiles import padded
from bayeslcr.kernels.variates import log_gamma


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
    counts, capacity, one = state.statistics, seats.shape[2], splat(1.0)
    sizes = load(counts, len(prior.answers) * capacity + lane)
    for part in range(len(seats)):
        outside = inside = one
        for index in range(part * run, min((part + 1) * run, len(heads))):
            head = element(heads, index)
            answered, asked = (
                load(counts, head * capacity + lane),
                splat(element(prior.answers, head)),
            )
            outside *= answered + asked
            inside *= maximum(answered - one, splat(0.0)) + asked
        store(
            seats,
            2 * part * capacity + lane,
            (one if part else sizes + splat(prior.share)) / outside,
        )
        store(
            seats,
            (2 * part + 1) * capacity + lane,
            (one if part else sizes + splat(prior.share - 1.0)) / inside,
        )
    classes = state.counters[CLASSES]
    for group in range(lane, lane + LANES):
        size = counts[len(prior.answers), group]
        if size <= 1.0:  # The class beyond the last stands for a new one, as does a row's own.
            opening = state.concentration[0] * prior.opening[classes - int(size)]
            for index in range(min(run, len(heads))):
                opening /= prior.answers[heads[index]]
            seats[0, int(size), group] = opening if size or group == classes else 0.0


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
    classes, left, joined = 0, 0, 0

    for row in range(len(labels)):
        if classes != state.counters[CLASSES] or left != joined:
            changed, classes = classes != state.counters[CLASSES], state.counters[CLASSES]
            for lane in range(0, classes + 1, LANES):
                if changed or lane == left // LANES * LANES or lane == joined // LANES * LANES:
                    _seats(prior, state, heads, run, lane, seats)
        left = joined = int64(element(labels, row))
        alone = element(counts, sizes + left) == 1.0
        for part in range(parts):
            for lane in range(0, classes + 1, LANES):
                itself = one_hot(left - lane)
                others = splat(1.0) - itself - one_hot(classes - lane if alone else -1)
                weight = others * load(seats, 2 * part * capacity + lane)
                weight = fma(itself, load(seats, (2 * part + 1) * capacity + lane), weight)
                for index in range(part * run, min((part + 1) * run, included)):
                    # A missing answer picks the head cell, which cancels its own denominator.
                    cell = (
                        element(heads, index)
                        + 1
                        + element(answers, row * stride + element(items, index))
                    )
                    seen = maximum(load(counts, cell * capacity + lane) - itself, splat(0.0))
                    weight *= seen + splat(element(alpha, cell))
                store(odds, lane, weight)
            if parts > 1:
                fold_logs(odds, logs, padded(classes + 1), part == parts - 1)

        mass = splat(0.0)
        for lane in range(0, classes + 1, LANES):
            mass += load(odds, lane)
        point, chosen = rng.random() * total(mass), 0
        for group in range(classes - alone):
            point -= element(odds, group)
            chosen += point >= 0.0
        if chosen == left or not odds[chosen] > 0.0:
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
