"""Whether the measurements have a gap between two classes, which one population would not have.

Ranks hide a gap, and a fitted mixture has one wherever it imitates a long tail. So the respondents
themselves are counted, along the direction that best tells two classes apart and along each item.
The items are normalised first, so that a floor or a favourite value is no mode.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import betainc

from bayeslcr.class_count.normalising import normalise
from bayeslcr.data.covariance import NORMAL_TYPE
from bayeslcr.kernels.numerics.arrays import Flags, Floats
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.sampling.search.search import answers_only

_CENTRES = np.arange(9) / 8  # of the windows, from one class's mean at 0 to the other's at 1
_HALF_WIDTH = 1 / 8
_DEPTH = 0.5  # the most that a gap's window holds, as a share of the lower mode's
_LEVEL = 0.001  # of the binomial test that it holds fewer


def gaps(posterior: Posterior) -> Flags:
    """Flag each pair of classes that has a clear gap between its means."""
    classes = 1 if posterior.lacks_evidence else len(posterior.classes)
    if classes == 1 or not posterior.codebook.measured:
        return np.zeros(1, bool)
    dataset = answers_only(posterior.dataset.occasions)
    items = tuple(
        replace(item, type=NORMAL_TYPE) if item.measured else item
        for item in dataset.codebook.items
    )
    scored = normalise(replace(dataset, codebook=replace(dataset.codebook, items=items))).dataset
    membership = posterior.occasion_probabilities
    if len(membership) < len(scored.values):  # Each respondent has been given a row.
        membership = np.repeat(membership, dataset.counts, axis=0)
    return np.array(
        [
            any(
                _has_gap(*projected)
                for projected in _projections(scored.values, scored.weights, membership[:, pair])
            )
            for pair in combinations(range(classes), 2)
        ]
    )


def _projections(
    values: Floats, weights: Floats, membership: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """Yield Fisher's discriminant of all the items and then of each, with the rows' weights.

    It is scaled so that the two classes of the (row, 2) ``membership`` have the means 0 and 1. Rows
    that lack one of its items are left out.
    """
    count = values.shape[1]
    for columns in (list(range(count)), *([j] for j in range(count))):
        given = ~np.isnan(values[:, columns]).any(axis=1)
        scores, by_class = values[:, columns][given], membership[given].T * weights[given]
        if by_class.sum(axis=1).min() <= len(columns):
            continue
        means = by_class @ scores / by_class.sum(axis=1, keepdims=True)
        within = sum(
            (scores - mean).T @ ((scores - mean) * members[:, None])
            for mean, members in zip(means, by_class, strict=True)
        )
        direction = np.linalg.pinv(within) @ (means[1] - means[0])
        if distance := direction @ (means[1] - means[0]):
            yield (scores - means[0]) @ direction / distance, weights[given]


def _has_gap(positions: Floats, weights: Floats) -> bool:
    """Whether some window between the two means holds clearly fewer than those at both means."""
    first, _, *between, _, last = (np.abs(positions - _CENTRES[:, None]) < _HALF_WIDTH) @ weights
    mode, valley = min(first, last), min(between)
    return bool(valley < _DEPTH * mode and betainc(mode, valley + 1, 0.5) < _LEVEL)
