"""Two ways in which a normal mixture gains likelihood from classes that are no kinds of people.

A class *collapses* if it closes in on tied values, until the floor on its variance stops it. Two
classes are *concentric* if they differ in their spread and hardly in their means. They then make up
one population with heavy tails, as when some respondents favour extreme answers.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from bayeslcr.data.covariance import COVARIANCES, NORMAL_TYPE
from bayeslcr.families.correlations import as_matrices
from bayeslcr.families.normal import EXCESS
from bayeslcr.kernels.numerics.arrays import Flags, Integers
from bayeslcr.sampling.search.maxima import Maxima

_NEAR_FLOOR = 1.05  # a variance, as a multiple of its floor
_LEAST_DISTANCE = 1.0  # between two classes' means, in standard deviations within them


def has_collapsed(maxima: Maxima, classes: int) -> bool:
    """Whether one class's own variance lies at the floor, where the whole sample's does not."""
    if COVARIANCES[maxima.objective.model.emissions.covariance].is_shared:
        return False
    return bool(np.any(_at_floor(maxima, classes) & ~_at_floor(maxima, 1)))


def _at_floor(maxima: Maxima, classes: int) -> Flags:
    """Flag each normal item's variance, and any correlations, if at the floor in some class."""
    emissions, floors = maxima.objective.model.emissions, maxima.objective.prior.constants
    mode = maxima[classes].local_modes[0]
    normal = [at for at, item in enumerate(emissions.items) if item.type == NORMAL_TYPE]
    excess = np.exp(mode.parameters[emissions.item_offsets[normal] + EXCESS].min(axis=1))
    flags = floors[normal] + excess < _NEAR_FLOOR * floors[normal]
    if not emissions.correlated:
        return flags
    matrices = as_matrices(emissions.item_correlations(mode.natural_parameters.T))
    least = np.linalg.eigvalsh(matrices).min()
    return np.append(flags, least < _NEAR_FLOOR * floors[len(emissions.items)])


def merge_concentric(maxima: Maxima, classes: int) -> Integers:
    """Number the classes at a maximum from 0, giving concentric ones the same number.

    The squared distance between two classes is the Mahalanobis one for the measured items, under
    the mean of their two covariance matrices. Any other item adds -8 log sum_y sqrt(p_y q_y), which
    puts its Bhattacharyya distance on the same scale.
    """
    emissions = maxima.objective.model.emissions
    natural = maxima[classes].local_modes[0].natural_parameters.T
    profiles, means, sds = emissions.base(natural)
    covariances = np.tile(np.eye(means.shape[1]), (classes, 1, 1))
    if emissions.correlated:
        rows, columns = np.ix_(emissions.correlated_columns, emissions.correlated_columns)
        covariances[:, rows, columns] = as_matrices(emissions.item_correlations(natural))
    covariances *= sds[:, :, None] * sds[:, None]
    differences = (means[:, None] - means)[..., None]
    pooled = (covariances[:, None] + covariances) / 2
    squares = (differences.mT @ np.linalg.solve(pooled, differences))[..., 0, 0]
    ends = np.cumsum(
        [len(item.answers) for item in emissions.items if not item.measured], dtype=int
    )
    for roots in np.split(np.sqrt(profiles), ends, axis=1)[:-1]:
        squares -= 8 * np.log(roots @ roots.T + 1e-30)
    return connected_components(squares < _LEAST_DISTANCE**2)[1]
