"""Starting values for EM: random, or near a mode that has one class more or fewer."""

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.kernels.state import Rows
from bayeslcr.sampling.search.objective import Mode

_FLOOR = np.log(0.003)  # EM is slow to raise a probability from near zero, so none starts there
_SPLIT_SD = 0.3  # the sd of the perturbation of each parameter in a split
_EFFECT_SCALE = 0.4  # multiplies a random start's effects, which are mostly positive


def _start(rows: Rows, parameters: Floats) -> Mode:
    """Make a start from the items' parameters and intercepts, with zero slopes and every item."""
    intercept = rows.item_offsets[-1]
    start = np.zeros((intercept + rows.design.shape[1], parameters.shape[1]))
    start[:intercept] = np.maximum(parameters[:intercept], _FLOOR)
    start[intercept] = parameters[intercept] - parameters[intercept].max()
    return Mode(start, np.ones(len(rows.families), bool))


def at_random(rng: Generator, rows: Rows, classes: int, count: int) -> list[Mode]:
    """Draw starts with equal shares, whose item parameters are logs of Gamma(2, 1) variates.

    A measured item's parameters are centred over the classes, so that they lie around the item's
    middle. Correlations start at zero.
    """
    logs = np.log(rng.gamma(2.0, size=(count, rows.item_offsets[-1] + 1, classes)))
    logs[:, -1] = 0.0
    logs[:, rows.feature_positions] -= logs[:, rows.feature_positions].mean(axis=2, keepdims=True)
    is_dependence = slice(rows.item_offsets[rows.item_count], -1)
    logs[:, is_dependence] *= _EFFECT_SCALE if rows.dependence.group_count else 0.0
    return [_start(rows, parameters) for parameters in logs]


def nearby(rows: Rows, modes: list[Mode]) -> list[Mode]:
    """Turn modes of the answers' likelihood into starts for a model with predictors or a prior."""
    return [_start(rows, mode.parameters) for mode in modes]


def splits(rng: Generator, rows: Rows, modes: list[Mode]) -> list[Mode]:
    """Make a start for each class of each mode, with that class split into two perturbed halves."""
    intercept = rows.item_offsets[-1]
    starts = []
    for mode in modes:
        for k in range(mode.classes):
            parameters = np.column_stack([mode.parameters, mode.parameters[:, k]])
            perturbation = _SPLIT_SD * rng.standard_normal(intercept)
            perturbation[rows.item_offsets[rows.item_count] :] = 0.0
            parameters[:intercept, k] += perturbation
            parameters[:intercept, -1] -= perturbation
            parameters[intercept, [k, -1]] -= np.log(2)
            starts.append(_start(rows, parameters))
    return starts


def removals(rows: Rows, modes: list[Mode]) -> list[Mode]:
    """Make a start for each class of each mode, with that class removed."""
    return [
        _start(rows, np.delete(mode.parameters, k, axis=1))
        for mode in modes
        for k in range(mode.classes)
    ]
