"""Keeping a chain to one solution.

The target is then the posterior restricted to answer probabilities inside the fence. A move that
is reversible for the whole posterior is reversible for the restricted one if it is undone whenever
it ends outside. So each move of the answer probabilities is followed by its own check.
"""

from bayeslcr.kernels.numerics.jit import kernel
from bayeslcr.kernels.numerics.linear import copy
from bayeslcr.kernels.state import CLASSES, State, Tuning


@kernel
def _outside(tuning: Tuning, state: State) -> bool:
    for side in range(len(tuning.fence)):
        position = 0.0
        for cell in range(tuning.fence.shape[1]):
            for group in range(state.counters[CLASSES]):
                position += tuning.fence[side, cell, group] * state.parameters[cell, group]
        if position > tuning.fence_limits[side]:
            return True
    return False


@kernel
def _copy_position(source: State, target: State) -> None:
    copy(source.parameters, target.parameters)
    for item in range(len(source.items)):
        target.items[item] = source.items[item]


@kernel
def mark(tuning: Tuning, state: State, before: State) -> None:
    """Note in ``before`` where a move starts from."""
    if len(tuning.fence):
        _copy_position(state, before)


@kernel
def undo_if_outside(tuning: Tuning, state: State, before: State) -> bool:
    """Go back to the mark if the move has crossed the fence. Returns whether it had."""
    crossed = _outside(tuning, state)
    if crossed:
        _copy_position(before, state)
    return crossed
