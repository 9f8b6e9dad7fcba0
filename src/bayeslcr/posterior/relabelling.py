"""Giving each class the same label in every draw of every chain (Stephens 2000)."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.sampling.draws import BY_CLASS, Draws, evenly
from bayeslcr.sampling.layout import some_rows
from bayeslcr.sampling.threads import Controls, run_all

_CANDIDATES = 20_000
_MOST_ROWS = 1000  # that tell the classes apart; every class has its part of them
_FEW_ROWS = 40  # of each class, which are enough to see that labels hardly ever switch
_FEW_CLASSES = 4
_PILOT = 60  # draws that settle the first target
_MOST_ROUNDS = 20
_SETTLED = 0.002  # the fraction of draws that may still change in the last round
_PART = 2**21  # class probabilities in a thread's task; on fewer, threads only wait for each other


def relabel(dataset: Dataset, draws: Draws, held: Integers, counts: Iterable[int]) -> Draws:
    """The draws with classes aligned and ordered by size, among those that hold each count."""
    pooled, held = draws.pooled(), held.ravel()
    everyone = Classifier.of(dataset, evenly(len(dataset.counts), _CANDIDATES))
    arrays = {name: getattr(pooled, name).copy() for name in BY_CLASS}
    for classes in set(counts) - {1}:
        which = np.flatnonzero(held == classes)
        alike = pooled.with_classes(classes)[which if len(which) < len(held) else slice(None)]
        orders = _orders(everyone, alike)
        sizes = np.take_along_axis(alike.shares, orders, axis=1).mean(axis=0)
        orders = orders[:, np.argsort(-sizes, kind="stable")]
        for array in arrays.values():
            array[which, :classes] = array[which[:, None], orders]
    shaped = {name: array.reshape(getattr(draws, name).shape) for name, array in arrays.items()}
    return replace(draws, **shaped)


def _orders(everyone: Classifier, draws: Draws) -> Integers:
    """By a few rows, if those show that labels hardly ever switch, and otherwise by many."""
    few = _FEW_ROWS * draws.shares.shape[1]
    if 2 * few < min(len(everyone.rows.weights), _MOST_ROWS):
        orders = stephens(_telling_rows(everyone, draws[-1:], few), draws, once=True)
        if _hardly_switch(orders):
            return orders
    return stephens(_telling_rows(everyone, draws[-1:], _MOST_ROWS), draws)


def _hardly_switch(orders: Integers) -> bool:
    return bool(np.any(orders[1:] != orders[:-1], axis=1).sum() <= _SETTLED * len(orders))


def stephens(classifier: Classifier, draws: Draws, once: bool = False) -> Integers:
    """(draw, place) the class that takes each place, to minimise KL divergence from the mean.

    With ``once``, the mean is only that of a pilot, and is not improved.
    """
    mean = next(classifier.blocks(draws[-1:]))[0][0]
    orders, step = np.zeros(0, np.int64), max(1, _PART // mean.size)
    for subset in [draws.spread(_PILOT), draws] if len(draws) > _PILOT else [draws]:
        previous = None
        for _ in range(_MOST_ROUNDS):
            target = np.log(mean + 1e-12) * classifier.rows.weights
            parts = (subset[at : at + step] for at in range(0, len(subset), step))
            results = run_all(_assign, [(classifier, part, target) for part in parts])
            orders = np.concatenate([part for part, _ in results])
            mean = np.sum([summed for _, summed in results], axis=0) / len(subset)
            if previous is None:  # If labels hardly ever switch, a closer target changes nothing.
                is_settled = once or _hardly_switch(orders)
            else:
                is_settled = np.any(orders != previous, axis=1).sum() <= _SETTLED * len(subset)
            if is_settled:
                break
            previous = orders
    return orders


def _assign(
    classifier: Classifier, draws: Draws, target: Floats, controls: Controls
) -> tuple[Integers, Floats]:
    classes, summed = len(target), np.zeros_like(target)
    orders = []
    for block, _ in classifier.blocks(draws):
        controls.check()
        flat = block.reshape(-1, block.shape[2])
        gains = (flat @ target.T).reshape(-1, classes, classes)  # (draw, class, place)
        places = gains.argmax(axis=2)
        clashing = np.any(np.sort(places, axis=1) != np.arange(classes), axis=1)
        places[clashing] = _best_places(gains[clashing])
        summed += np.eye(classes)[places.ravel()].T @ flat
        orders.append(np.argsort(places, axis=1))
    return np.concatenate(orders), summed


def _best_places(gains: Floats) -> Integers:
    """By draw, each class's place in the best assignment. With few classes, all are tried."""
    classes = gains.shape[1]
    if classes > _FEW_CLASSES:
        best = [linear_sum_assignment(own, maximize=True)[1] for own in gains]
        return np.array(best, np.int64).reshape(-1, classes)
    every = np.array(list(permutations(range(classes))))
    return every[gains[:, np.arange(classes), every].sum(axis=2).argmax(axis=1)]


def _telling_rows(everyone: Classifier, pivot: Draws, most: int) -> Classifier:
    """All distinct rows if they are few, or a weighted sample from each of a draw's classes."""
    rows = everyone.rows
    if len(rows.weights) <= most:
        return everyone
    likeliest = next(everyone.blocks(pivot))[0][0].argmax(axis=0)
    weights = np.zeros(len(rows.weights))
    for group in (groups := np.unique(likeliest)):
        members = np.flatnonzero(likeliest == group)
        sample = members[evenly(len(members), most // len(groups))]
        weights[sample] = rows.weights[sample] * len(members) / len(sample)
    kept = np.flatnonzero(weights)
    fewer = some_rows(everyone.cells, rows, kept, weights[kept])
    return Classifier(everyone.cells, fewer, np.arange(len(kept)))
