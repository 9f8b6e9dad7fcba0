"""Bookkeeping for a changing number of classes."""

from bayeslcr.kernels.numerics.jit import kernel
from bayeslcr.kernels.state import CLASSES, State


@kernel
def remove_class(state: State, group: int) -> None:
    """Drop an empty class, and move the last class into its place."""
    last = state.counters[CLASSES] - 1
    for place in range(len(state.parameters)):
        state.parameters[place, group] = state.parameters[place, last]
        state.statistics[place, group] = state.statistics[place, last]
        state.parameters[place, last] = state.statistics[place, last] = 0.0
    for row in range(len(state.labels)):
        if state.labels[row] == last:
            state.labels[row] = group
    state.counters[CLASSES] = last
