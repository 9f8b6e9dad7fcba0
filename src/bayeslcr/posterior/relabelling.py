"""Giving each class the same label in every draw of every chain (Stephens 2000).

Let p_ski be the probability that row i, of weight w_i, is in class k under draw s. The algorithm
alternates two steps, each of which lowers the Kullback-Leibler divergence of the draws from a
target q. Each draw takes the permutation v that maximises

    sum over k and i of  w_i p_s,v(k),i log q_ki,

which is a linear assignment problem. Then q becomes the mean of the permuted probabilities. In
a panel study, i runs over the people at every wave that they attended.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.posterior.accuracy import diseased_class, is_named_by_tests
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.sampling.draws import Draws, evenly
from bayeslcr.sampling.layout import some_units
from bayeslcr.sampling.threads import Controls, run_all

_CANDIDATE_ROWS = 20_000  # from which the representative rows are taken
_MOST_ROWS = 1000  # representative rows, shared equally among the classes
_FEW_ROWS = 40  # of each class, which are enough to see that labels hardly ever switch
_FEW_CLASSES = 4  # up to which every permutation is tried
_PILOT_DRAWS = 60  # that give the first target
_MOST_ROUNDS = 20
_SETTLED = 0.002  # the fraction of draws that may still change in the last round
_PART = 2**21  # class probabilities in a thread's task; on fewer, threads only wait for each other


def relabel(dataset: Dataset, draws: Draws, counts: Integers, wanted: Iterable[int]) -> Draws:
    """Align the classes of (chain, draw) draws, and number them by decreasing mean share.

    ``counts`` is each draw's number of classes. For each of the ``wanted`` numbers, the draws that
    have so many are aligned with each other. All other draws are left as they are, and so are any
    classes that the model's structure names. In a study of tests, each draw's class with more
    positive results is second.
    """
    if is_named_by_tests(dataset.codebook, draws.shares.shape[-1]) and np.all(counts == 2):
        diseased = diseased_class(dataset.codebook, draws)
        return draws.reordered(np.stack([1 - diseased, diseased], axis=-1))
    pooled, counts = draws.pooled(), counts.ravel()
    classifier = Classifier.of(dataset, evenly(len(dataset.counts), _CANDIDATE_ROWS))
    every_order = np.tile(np.arange(pooled.shares.shape[1]), (len(counts), 1))
    named = len(classifier.model.structure.names)
    for classes in (count for count in set(wanted) if count > named + 1):
        which = np.flatnonzero(counts == classes)
        at_count = pooled.with_classes(classes)[which if len(which) < len(counts) else slice(None)]
        orders = _orders(classifier, at_count)
        sizes = np.take_along_axis(at_count.shares, orders, axis=1).mean(axis=0)
        sizes[:named] = np.inf
        every_order[which, :classes] = orders[:, np.argsort(-sizes, kind="stable")]
    return _relabel_groups(draws.reordered(every_order.reshape(draws.shares.shape)))


def _relabel_groups(draws: Draws) -> Draws:
    """Align any classes of groups, and number them by their decreasing shares of the groups.

    Each draw takes the permutation that brings them nearest to their means, in least squares. A
    class is described by the roots of its share of the groups, and of its members' classes.
    """
    pooled = draws.pooled()
    if not pooled.group_shares.size:
        return draws
    features = np.sqrt(np.concatenate([pooled.group_shares, pooled.group_class_shares[:, None]], 1))
    features = np.concatenate(
        [features, pooled.group_intercepts * np.sqrt(pooled.shares)[..., None] / 2], 1
    )
    mean = features[-1]
    orders: Integers = np.zeros(0, np.int64)
    for _ in range(_MOST_ROUNDS):
        previous, orders = orders, np.argsort(_best_labels(features.mT @ mean), axis=1)
        mean = np.take_along_axis(features, orders[:, None], axis=2).mean(axis=0)
        if np.array_equal(orders, previous):
            break
    sizes = np.take_along_axis(pooled.group_class_shares, orders, axis=1).mean(axis=0)
    orders = orders[:, np.argsort(-sizes, kind="stable")].reshape(draws.group_class_shares.shape)
    arrays = {
        name: np.take_along_axis(
            array, orders if array.ndim == orders.ndim else orders[..., None, :], axis=-1
        )
        for name, array in draws.arrays().items()
        if "group_class" in Draws.axes()[name]
    }
    return draws.changed(**arrays)


def _orders(classifier: Classifier, draws: Draws) -> Integers:
    """Align the draws by a few rows if labels hardly ever switch, and otherwise by many rows."""
    few = _FEW_ROWS * draws.shares.shape[1]
    if 2 * few < min(len(classifier.rows.weights), _MOST_ROWS):
        orders = stephens(_representative_rows(classifier, draws[-1:], few), draws, once=True)
        if _hardly_switch(orders):
            return orders
    return stephens(_representative_rows(classifier, draws[-1:], _MOST_ROWS), draws)


def _hardly_switch(orders: Integers) -> bool:
    return bool(np.any(orders[1:] != orders[:-1], axis=1).sum() <= _SETTLED * len(orders))


def stephens(classifier: Classifier, draws: Draws, once: bool = False) -> Integers:
    """Return the (draw, new label) former class that takes each label, for pooled draws.

    The first target comes from the last draw, and is improved on a pilot sample of the draws. With
    ``once``, the pilot and then all the draws get only one round each.
    """
    mean = next(classifier.blocks(draws[-1:]))[0][0]
    orders = np.zeros(0, np.int64)
    for subset in [draws.thinned(_PILOT_DRAWS), draws] if len(draws) > _PILOT_DRAWS else [draws]:
        previous, assign = None, _assigner(classifier, subset)
        for _ in range(_MOST_ROUNDS):
            orders, summed = assign(np.log(mean + 1e-12) * classifier.weights)
            mean = summed / len(subset)
            if previous is None:  # If labels hardly ever switch, a closer target changes nothing.
                is_settled = once or _hardly_switch(orders)
            else:
                is_settled = np.any(orders != previous, axis=1).sum() <= _SETTLED * len(subset)
            if is_settled:
                break
            previous = orders
    return orders


class _Assignment(NamedTuple):
    orders: Integers  # (draw, new label) the former class
    summed: Floats  # (new label, row) the permuted probabilities, summed over the draws


def _assigner(classifier: Classifier, draws: Draws) -> Callable[[Floats], _Assignment]:
    """Return a function that aligns these draws with a (new label, row) target w_i log q_ki.

    If the class probabilities are few, they are kept from round to round. Otherwise they are
    computed anew in each round, on every core.
    """
    named = len(classifier.model.structure.names)
    step = max(1, _PART // (draws.shares.shape[1] * len(classifier.weights)))
    if len(draws) <= step:
        blocks = [block for block, _ in classifier.blocks(draws)]
        return lambda target: _joined([_assign(block, target, named) for block in blocks])

    def assign_part(first: int, target: Floats, controls: Controls) -> _Assignment:
        assignments = []
        for block, _ in classifier.blocks(draws[first : first + step]):
            controls.check()
            assignments.append(_assign(block, target, named))
        return _joined(assignments)

    firsts = range(0, len(draws), step)
    return lambda target: _joined(run_all(assign_part, [(first, target) for first in firsts]))


def _joined(parts: list[_Assignment]) -> _Assignment:
    orders, sums = zip(*parts, strict=True)
    return _Assignment(np.concatenate(orders), np.sum(sums, axis=0))


def _assign(probabilities: Floats, target: Floats, named: int) -> _Assignment:
    """Align (draw, class, row) probabilities with a (new label, row) target w_i log q_ki.

    The first ``named`` classes keep their labels.
    """
    classes, flat = len(target), probabilities.reshape(-1, probabilities.shape[2])
    scores = (flat @ target.T).reshape(-1, classes, classes)  # (draw, class, new label)
    is_free = np.arange(classes) >= named
    scores[:, ~(np.outer(is_free, is_free) | np.eye(classes, dtype=bool))] = -np.inf
    labels = scores.argmax(axis=2)
    clashing = np.any(np.sort(labels, axis=1) != np.arange(classes), axis=1)
    if clashing.any():
        labels[clashing] = _best_labels(scores[clashing])
    summed = np.eye(classes).take(labels.ravel(), axis=0).T @ flat
    return _Assignment(np.argsort(labels, axis=1), summed)


def _best_labels(scores: Floats) -> Integers:
    """Solve each draw's assignment problem, and return the (draw, class) new labels."""
    classes = scores.shape[1]
    if classes > _FEW_CLASSES:
        return np.array([linear_sum_assignment(losses)[1] for losses in -scores], np.int64)
    every = np.array(list(permutations(range(classes))))
    return every[scores[:, np.arange(classes), every].sum(axis=2).argmax(axis=1)]


def _representative_rows(classifier: Classifier, pivot: Draws, most: int) -> Classifier:
    """Keep at most ``most`` distinct rows: a sample, stratified by class under the pivot draw.

    The sampled rows' weights are divided by their stratum's sampling fraction.
    """
    rows = classifier.rows
    if len(rows.weights) <= most:
        return replace(classifier, every_wave=True)
    likeliest = next(classifier.blocks(pivot))[0][0].argmax(axis=0)
    weights = np.zeros(len(rows.weights))
    for k in (occupied := np.unique(likeliest)):
        members = np.flatnonzero(likeliest == k)
        sample = members[evenly(len(members), most // len(occupied))]
        weights[sample] = rows.weights[sample] * len(members) / len(sample)
    kept = np.flatnonzero(weights)
    fewer = some_units(classifier.model, rows, kept, weights[kept], single_precision=False)
    return Classifier(classifier.model, fewer, np.arange(len(kept)), every_wave=True)
