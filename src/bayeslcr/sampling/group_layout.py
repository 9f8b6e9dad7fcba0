"""The arrays for a multilevel study: see ``kernels/likelihood/groups.py``."""

import numpy as np
from numpy.typing import NDArray

from bayeslcr.kernels.numerics.arrays import Floats, empty_arrays
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE
from bayeslcr.kernels.state import GroupRows, GroupWork, Rows
from bayeslcr.model.observations import Observations
from bayeslcr.model.structures.base import Structure
from bayeslcr.model.structures.groups import GroupStructure
from bayeslcr.sampling.alignment import aligned

NO_GROUPS = empty_arrays(GroupRows, classes=0)
NO_GROUP_WORK = empty_arrays(GroupWork, emission_pass=0, has_odds=np.zeros(1, np.int64))


def lay_out_groups(
    structure: Structure, observations: Observations, counts: NDArray[np.number], weights: Floats
) -> GroupRows:
    """Scale the weights within each group to its number of respondents (Asparouhov 2006).

    The groups keep their positions, so one with none of these rows has no weight.
    """
    if not isinstance(structure, GroupStructure) or (groups := observations.nesting) is None:
        return NO_GROUPS
    sizes = np.bincount(groups, counts).clip(min=1.0)
    means, padding = np.bincount(groups, weights) / sizes, (0, -len(groups) % BLOCK_SIZE)
    exponents = np.pad(weights / means[groups].clip(min=1e-300), padding)
    runs = np.flatnonzero(np.diff(groups, prepend=-1, append=-1))
    means = np.pad(means, (0, -len(means) % BLOCK_SIZE))
    return GroupRows(
        structure.group_classes, np.pad(groups, padding), exponents, sizes, means, runs
    )


def group_work(rows: Rows, capacity: int, emission_pass: int) -> GroupWork:
    count, groups, padded_rows = (
        rows.groups.classes,
        len(rows.groups.weights),
        len(rows.groups.of_row),
    )
    return GroupWork(
        emission_pass=emission_pass,
        has_odds=np.zeros(1, np.int64),
        odds_ratios=np.zeros((count, capacity)),
        log_shares=np.zeros(count),
        shares=np.zeros(count),
        likelihoods=aligned((padded_rows * count,)),
        by_row=aligned((padded_rows * count,)),
        posterior=aligned((count, groups)),
        log_likelihoods=np.zeros(groups),
        sizes=np.zeros(count),
        odds=aligned((padded_rows * capacity,)),
        members=np.zeros((count, capacity)),
        sums=aligned(((2 * count + rows.design.shape[1]) * capacity * BLOCK_SIZE,)),
        scratch=aligned((3 * capacity * BLOCK_SIZE,)),
    )
