"""The part of the classes' fit that a direct effect of the predictors on one item would give.

If one item differs by sex, two classes that go with sex fit better than one, although no two items
are related. That is a direct effect, and no sign of classes. The gain of item j is

    sum over rows i of  w_i (log P(y_ij | x_i) - log P(y_ij)),

with the classes summed out of both.
"""

import numpy as np
from scipy.special import softmax

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.item_types import ITEM_TYPES
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.measured import measured_family
from bayeslcr.sampling.draws import Draws, evenly

_DRAWS = 20
_MOST_ANSWERS = 200_000  # rows by items


def lone_item_gain(dataset: Dataset, draws: Draws, counts: Integers) -> float:
    """Return the largest gain among the items, each averaged over a few of the pooled draws.

    ``counts`` is each draw's number of classes. A model with direct effects gets no such credit,
    and nor does one with waves or times, where an item's association over time is evidence too.

    """
    codebook = dataset.codebook
    if not codebook.design.terms or codebook.dependence.direct or codebook.is_longitudinal:
        return 0.0
    rows = evenly(len(dataset.counts), max(1000, _MOST_ANSWERS // len(codebook.items)))
    weights = dataset.weights[rows] * dataset.weights.sum() / dataset.weights[rows].sum()
    design = codebook.design.matrix(dataset.completions.likeliest.iloc[rows])
    gains = []
    # Where the rows are only a sample, the draws differ too little to need many.
    for at in evenly(len(draws), max(2, _DRAWS * len(rows) // len(dataset.counts))):
        draw = draws[at].with_classes(counts[at])
        prior_probabilities = softmax(design @ draw.coefficients.T, axis=1)
        shares = np.average(prior_probabilities, axis=0, weights=weights)
        likelihoods = _likelihoods(dataset, rows, draw) + 1e-300
        given = np.einsum("kij,ik->ij", likelihoods, prior_probabilities)
        gains.append(weights @ np.log(given / np.tensordot(shares, likelihoods, 1)))
    return max(float(np.mean(gains, axis=0).max()), 0.0)


def _likelihoods(dataset: Dataset, rows: Integers, draw: Draws) -> Floats:
    """Return the (class, row, item) likelihoods f_kj(y_ij), which are 1 for a missing answer."""
    answers, levels = dataset.answers[rows], [len(item.answers) for item in dataset.codebook.coded]
    positions = np.cumsum([0, *levels])[:-1] + answers
    parts = [np.where(answers < 0, 1.0, draw.profiles[:, positions])]
    for at, item in enumerate(dataset.codebook.measured):
        distribution = measured_family(item).distribution(draw.means[:, [at]], draw.sds[:, [at]])
        density = distribution.pmf if ITEM_TYPES[item.type].whole else distribution.pdf
        parts.append(np.nan_to_num(density(dataset.values[rows, at]), nan=1.0)[..., None])
    return np.concatenate(parts, axis=2)
