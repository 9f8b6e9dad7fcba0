"""A data set in which skew, floors, ties and overdispersion cannot make classes.

A mixture of normal or Poisson distributions can fit any of those, and its classes are then no kinds
of people (Bauer and Curran 2003). Here a Poisson item becomes negative binomial, and a normal item
is replaced by its `normal_scores`. A score that is known only to lie in an interval is drawn from
the multivariate normal distribution of the scores, given that interval and the other items (Hoff
2007). If the data come from one population with a Gaussian copula, the result is a normal sample.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from bayeslcr.class_count.normal_scores import SHAPE_PARAMETERS, normal_scores
from bayeslcr.data.covariance import NORMAL_TYPE
from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.numerics.arrays import Floats

OVERDISPERSED = {"poisson": "negative_binomial"}

_SWEEPS = 20  # of the Gibbs sampler for scores that lie in intervals
_MOST_JOINT = 100  # items by visits


@dataclass(frozen=True, eq=False)
class Normalised:
    """The changed data set. It is false if no item needed a change.

    Attributes
    ----------
    shapes
        For each of "skew", "floor or ceiling", "ties" and "overdispersion", the items that were
        changed to allow for it, if there are any.
    log_jacobian
        What must be added to a log likelihood of these data to make it one of the original values.
        It is NaN if some scores were drawn, as the two then cannot be compared.
    parameters
        The number that the transformations have, beyond a location and a scale.
    gain
        The rise in the coarse items' own log likelihoods from their transformations. Those leave
        some misfit in proportion to it, so the rule of gains counts it among the earlier ones.
    """

    dataset: Dataset
    shapes: dict[str, list[str]]
    log_jacobian: float
    parameters: int
    gain: float

    def __bool__(self) -> bool:
        return bool(self.shapes)

    @property
    def has_ties(self) -> bool:
        """Whether some scores were drawn, because values were tied at an end or within a scale."""
        return bool(np.isnan(self.log_jacobian))


def normalise(dataset: Dataset) -> Normalised:
    """Change the items that need it, in a data set that has no predictors or known classes.

    In a panel study an item has one transformation for all the waves. So it has in a study of
    trajectories, where a score is drawn given the person's other visits too, unless those are many.
    """
    codebook, (values, weights, counts) = dataset.codebook, dataset.stacked_values()
    is_normal = np.array([item.type == NORMAL_TYPE for item in codebook.measured], bool)
    scores = {
        item.name: normal_scores(column, weights, counts)
        for item, column in zip(codebook.measured, values.T, strict=True)
        if item.type == NORMAL_TYPE
    }
    shapes = {
        "skew": [name for name, found in scores.items() if found.gain],
        "floor or ceiling": [name for name, found in scores.items() if found.has_pile],
        "ties": [name for name, found in scores.items() if found.is_coarse],
        "overdispersion": [item.name for item in codebook.items if item.type in OVERDISPERSED],
    }
    items = tuple(
        replace(item, type=OVERDISPERSED.get(item.type, item.type)) for item in codebook.items
    )
    values, log_jacobian = values.copy(), 0.0
    for at, found in zip(np.flatnonzero(is_normal), scores.values(), strict=True):
        values[:, at] = np.where(np.isnan(values[:, at]), np.nan, found.lower)
        log_jacobian += float(weights @ found.log_jacobians)
    values = values.reshape(dataset.values.shape)
    changed = replace(dataset, codebook=replace(codebook, items=items), values=values)
    if shapes["floor or ceiling"] or shapes["ties"]:
        bounds = np.transpose([(found.lower, found.upper) for found in scores.values()], (1, 2, 0))
        if not dataset.units:  # Each respondent needs a score of their own.
            by_row = bounds.reshape(2, len(dataset.counts), -1).repeat(dataset.counts, axis=1)
            changed, bounds = changed.by_respondent(), by_row.reshape(2, -1, len(scores))
        given, row_weights = changed.values[..., is_normal], changed.stacked_values().weights
        if codebook.growth and given[0].size <= _MOST_JOINT:
            bounds, row_weights = bounds.reshape(2, len(given), -1), changed.weights
        drawn = _draw_scores(bounds[0], bounds[1], row_weights)
        changed.values[..., is_normal] = np.where(
            np.isnan(given), np.nan, drawn.reshape(given.shape)
        )
        log_jacobian = np.nan
    return Normalised(
        changed,
        {shape: names for shape, names in shapes.items() if names},
        float(log_jacobian),
        SHAPE_PARAMETERS * len(shapes["skew"]),
        sum(found.gain for found in scores.values() if found.is_coarse),
    )


def _draw_scores(lower: Floats, upper: Floats, weights: Floats) -> Floats:
    """Draw (row, item) scores between these bounds, by a stochastic EM algorithm.

    Each sweep estimates the mean and covariance of the scores, and then draws each item's from
    their truncated normal distribution given the other items'.
    """
    rng, scores = np.random.default_rng(0), np.clip(0.0, lower, upper)
    for _ in range(_SWEEPS):
        mean = np.average(scores, axis=0, weights=weights)
        covariance = np.atleast_2d(np.cov(scores.T, aweights=weights))
        precision = np.linalg.inv(covariance + 1e-4 * np.eye(len(mean)))
        for j, (low, high) in enumerate(zip(lower.T, upper.T, strict=True)):
            rows, sd = np.flatnonzero(low < high), precision[j, j] ** -0.5
            centre = scores[rows, j] - sd**2 * (scores[rows] - mean) @ precision[j]
            first, last = (ndtr((bound[rows] - centre) / sd) for bound in (low, high))
            quantiles = np.clip(first + (last - first) * rng.random(len(rows)), 1e-15, 1 - 1e-15)
            scores[rows, j] = np.clip(centre + sd * ndtri(quantiles), low[rows], high[rows])
    return scores
