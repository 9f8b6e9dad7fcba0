"""The restriction of a chain to the neighbourhood of one mode.

The target is then the posterior, truncated to an intersection of half-spaces in the natural
parameters eta. A move that is reversible for the whole posterior is reversible for the truncated
one, if it is undone whenever it ends outside. So each move of the items' parameters is followed by
its own check.

Priors on the accuracy of tests are truncated in the same way, to where the diseased class has more
positive results. Without that, the mirror image of the solution would have posterior mass too, and
in it each "sensitivity" is a false positive rate.
"""

import math
from typing import NamedTuple

from bayeslcr.kernels.numerics.arrays import Cube, Vector
from bayeslcr.kernels.numerics.jit import kernel
from bayeslcr.kernels.numerics.linear import copy
from bayeslcr.kernels.state import PriorArrays, State


class ModeRestriction(NamedTuple):
    """For each secondary mode m, the constraint sum(weights[m] * eta) <= limits[m]."""

    weights: Cube  # (secondary mode, C, capacity)
    limits: Vector  # (secondary mode,)


@kernel
def has_restriction(restriction: ModeRestriction, prior: PriorArrays, state: State) -> bool:
    return len(restriction.limits) > 0 or (len(prior.positives) > 0 and state.classes[0] == 2)


@kernel
def is_outside(restriction: ModeRestriction, prior: PriorArrays, state: State) -> bool:
    eta = state.natural_parameters
    excess = 0.0  # the expected positive results in the second class, less those in the first
    for test in range(len(prior.positives)):
        excess += math.exp(eta[prior.positives[test], 1]) - math.exp(eta[prior.positives[test], 0])
    if excess < 0.0:
        return True
    for mode in range(len(restriction.limits)):
        projection = 0.0
        for index in range(len(eta)):
            for k in range(state.classes[0]):
                projection += restriction.weights[mode, index, k] * eta[index, k]
        if projection > restriction.limits[mode]:
            return True
    return False


@kernel
def copy_item_state(source: State, target: State) -> None:
    """Copy all that a move of the items' parameters can change, with a fixed number of classes."""
    copy(source.parameters, target.parameters)
    copy(source.natural_parameters, target.natural_parameters)
    for item in range(len(source.items)):
        target.items[item] = source.items[item]
