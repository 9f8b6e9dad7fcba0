"""Split one class in two, or merge two, by sequential allocation (Dahl and Newcomb 2022).

Two respondents are drawn. If they share a class, each founds a half and its other members join
one at a time, in random order. If not, their classes merge, and the same walk prices the way back.
Answer probabilities are summed out, so they must be drawn afresh before they are used.
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.moves.class_coefficients import propose_coefficients
from bayeslcr.kernels.moves.classes import remove_class
from bayeslcr.kernels.moves.items import log_evidence, tally
from bayeslcr.kernels.moves.reseat import fold_logs, included_items
from bayeslcr.kernels.numerics.jit import int64, kernel
from bayeslcr.kernels.numerics.lanes import LANES, element, load, splat, store
from bayeslcr.kernels.numerics.linear import copy
from bayeslcr.kernels.numerics.variates import uniform_index
from bayeslcr.kernels.state import CLASSES, Floats, Integers, Prior, Rows, State, Work


@kernel
def _members(rng: Generator, state: State, one: int, other: int) -> Integers:
    """The two anchors, then the rest of their classes in random order."""
    labels = state.labels
    members, count = np.zeros(len(labels), np.int64), 2
    members[0], members[1] = one, other
    for row in range(len(labels)):
        belongs = labels[row] == labels[one] or labels[row] == labels[other]
        if belongs and row != one and row != other:
            place = 2 + uniform_index(rng, count - 1)
            members[count] = members[place]
            members[place] = row
            count += 1
    return members[:count]


@kernel
def _allocate(
    rng: Generator,
    rows: Rows,
    prior: Prior,
    state: State,
    members: Integers,
    counts: Floats,
    split: bool,
) -> tuple[Integers, float]:
    """Seat the members on two sides: at random to ``split``, else where they are now.

    Adds them to the first two lanes of ``counts``. Returns their sides, and the log probability.
    """
    answers, heads, alpha, labels = rows.answers, rows.heads, prior.answers, state.labels
    items, included, run = included_items(rows, prior, state)
    sides = np.zeros(len(members), np.int64)
    odds, logs, chance, log_chance = np.zeros(LANES), np.zeros(LANES), 1.0, 0.0
    for index in range(len(members)):
        row, side = members[index], index
        if index >= 2:
            for first in range(0, max(included, 1), run):
                above = (
                    splat(1.0) if first else load(counts, len(alpha) * LANES) + splat(prior.share)
                )
                below = splat(1.0)
                for position in range(first, min(first + run, included)):
                    item = element(items, position)
                    head = element(heads, item)
                    cell = head + 1 + element(answers, row * answers.shape[1] + item)
                    above *= load(counts, cell * LANES) + splat(element(alpha, cell))
                    below *= load(counts, head * LANES) + splat(element(alpha, head))
                store(odds, 0, above / below)
                if included > run:
                    fold_logs(odds, logs, int64(2), first + run >= included)
            left, right = odds[0], odds[1]
            if split:
                side = int64(rng.random() * (left + right) >= left)
            else:
                side = int64(labels[row] != labels[members[0]])
            chance *= (right if side else left) / (left + right)
            if chance < 1e-100:
                log_chance, chance = log_chance + math.log(chance), 1.0
        sides[index] = side
        tally(rows, counts, row, side, 1.0)
    return sides, log_chance + math.log(chance)


@kernel
def split_merge(rng: Generator, rows: Rows, prior: Prior, state: State, work: Work | None) -> None:
    """Try one split or merge. With ``work`` the classes have coefficients, which jump too."""
    labels, classes, cells = state.labels, state.counters[CLASSES], rows.heads[-1]
    if len(labels) < 2:
        return
    one = uniform_index(rng, len(labels))
    other = (one + 1 + uniform_index(rng, len(labels) - 1)) % len(labels)
    split = labels[one] == labels[other]
    if split and classes == prior.max_classes:
        return
    first, second = int64(labels[one]), classes if split else int64(labels[other])
    members = sides = np.zeros(0, np.int64)
    counts = np.zeros((len(state.statistics), LANES))
    ratio = 0.0  # how much the split is favoured over the merge
    if split:
        members = _members(rng, state, one, other)
        sides, log_chance = _allocate(rng, rows, prior, state, members, counts, split)
        ratio -= log_chance
    for place in range(len(counts)):
        if not split:
            counts[place, 0], counts[place, 1] = (
                state.statistics[place, first],
                state.statistics[place, second],
            )
        counts[place, 2] = counts[place, 0] + counts[place, 1]
    for item in range(len(state.items)):
        for side in range(3 if state.items[item] else 0):
            evidence = log_evidence(rows.heads, prior.answers, counts, item, side)
            ratio += evidence if side < 2 else -evidence
    saved: Floats = np.zeros((0, 0))
    if work is not None:
        saved = np.zeros(state.parameters.shape)
        copy(state.parameters, saved)
        ratio += propose_coefficients(rng, rows, prior, state, counts, first, second)
    else:
        ratio += math.log(state.concentration[0] * prior.opening[classes - 1 + split])
        for side in range(3):
            seating = math.lgamma(counts[cells, side] + prior.share) - math.lgamma(1 + prior.share)
            ratio += seating if side < 2 else -seating
    threshold = math.log(1.0 - rng.random())
    if not split and threshold < -ratio:  # The way back can only count against a merge.
        members = _members(rng, state, one, other)
        ratio -= _allocate(rng, rows, prior, state, members, np.zeros(counts.shape), split)[1]
    if not threshold < (ratio if split else -ratio):
        copy(saved, state.parameters)
        return

    for index in range(len(members)):
        labels[members[index]] = second if split and sides[index] else first
    for place in range(len(counts)):
        state.statistics[place, first] = counts[place, 0 if split else 2]
        state.statistics[place, second] = counts[place, 1] * split
    if split:
        state.counters[CLASSES] += 1
    else:
        remove_class(state, second)
