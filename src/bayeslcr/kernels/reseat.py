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
from bayeslcr.kernels.jit import int64, kernel
from bayeslcr.kernels.lanes import LANES, element, load, one_hot, splat, store, total
from bayeslcr.kernels.likelihood import padded
from bayeslcr.kernels.state import CLASSES, Floats, Integers, Prior, Rows, State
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


@kernel
def reseat(rng: Generator, rows: Rows, prior: Prior, state: State) -> None:
    """Draw each respondent's class in turn, given all the others'."""
    answers, heads, labels = rows.answers, rows.heads, state.labels
    counts, alpha = state.statistics, prior.answers
    capacity, stride, sizes = counts.shape[1], answers.shape[1], counts[heads[-1]]
    items, included, run = included_items(rows, prior, state)
    odds, logs, seats = np.zeros(capacity), np.zeros(capacity), np.zeros(capacity)
    changed, classes, opening = True, 0, 0.0

    for row in range(len(labels)):
        own = int64(labels[row])
        alone = sizes[own] == 1.0
        if changed or alone:  # The class beyond the last is empty, and stands for a new one.
            classes, changed = state.counters[CLASSES], alone
            opening = state.concentration[0] * prior.opening[classes - alone]
            for group in range(min(capacity, classes + LANES)):
                seats[group] = sizes[group] + prior.share if group < classes else 0.0
            seats[classes] = 0.0 if alone else opening
            if alone:
                seats[own] = 1.0
        for first in range(0, max(included, 1), run):
            for lane in range(0, classes + 1, LANES):
                itself, above, below = one_hot(own - lane), splat(1.0), splat(1.0)
                for index in range(first, min(first + run, included)):
                    item = element(items, index)
                    head = element(heads, item)
                    cell = head + 1 + element(answers, row * stride + item)
                    if cell == head:
                        continue
                    above *= (
                        load(counts, cell * capacity + lane) - itself + splat(element(alpha, cell))
                    )
                    below *= (
                        load(counts, head * capacity + lane) - itself + splat(element(alpha, head))
                    )
                if not first:
                    seat = load(seats, lane) - itself
                    above *= seat + itself * splat(opening if alone else 0.0)
                store(odds, lane, above / below)
            if included > run:
                fold_logs(odds, logs, padded(classes + 1), first + run >= included)

        mass = splat(0.0)
        for lane in range(0, classes + 1, LANES):
            mass += load(odds, lane)
        point, chosen = rng.random() * total(mass), 0
        for group in range(classes - alone):
            point -= element(odds, group)
            chosen += point >= 0.0
        if chosen == own or not odds[chosen] > 0.0:
            continue
        tally(rows, counts, row, own, -1.0)
        tally(rows, counts, row, chosen, 1.0)
        labels[row] = chosen
        seats[own] -= 1.0
        seats[chosen] += 1.0
        if chosen == classes:
            state.counters[CLASSES] += 1
            changed = True
        elif alone:
            remove_class(state, own)


@kernel
def draw_concentration(rng: Generator, prior: Prior, state: State) -> None:
    """Draw the Dirichlet process's concentration (Escobar and West 1995)."""
    respondents, shape = float(len(state.labels)), prior.shape + state.counters[CLASSES] - 1
    ratio = rng.standard_gamma(respondents) / rng.standard_gamma(state.concentration[0] + 1.0)
    rate = prior.rate + math.log1p(ratio)
    shape += rng.random() * (shape + respondents * rate) < shape
    state.concentration[0] = math.exp(log_gamma(rng, shape)) / rate
