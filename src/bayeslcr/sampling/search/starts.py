"""Starting values for EM: random, or near a mode that has one class more or fewer."""

import zlib
from itertools import product

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.likelihood.panel.transitions import ORIGINS
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.kernels.state import Rows
from bayeslcr.sampling.panel_layout import with_classes
from bayeslcr.sampling.search.objective import Mode

_FLOOR = np.log(0.003)  # EM is slow to raise a probability from near zero, so none starts there
_SPLIT_SD = 0.3  # the sd of the perturbation of each parameter in a split
_GROUP_SD = 0.7  # of the intercepts with which the classes of groups start
_REGROUPED = 16  # random starts
_RARE = 3.0  # minus the log odds of a rare class of groups, against the others
_EFFECT_SCALE = 0.4  # multiplies a random start's effects, which are mostly positive


def _start(rows: Rows, parameters: Floats) -> Mode:
    """Make a start with zero slopes and every item, from the parameters of a model without slopes.

    If that model has constant transitions and this one has not, every interval is given them.
    """
    first, intercept = rows.item_offsets[rows.emission_count], rows.item_offsets[-1]
    start = np.zeros((intercept + rows.design.shape[1], parameters.shape[1]))
    transitions = np.resize(parameters[first:-1], (_transition_rows(rows), start.shape[1]))
    start[: first + len(transitions)] = np.maximum(
        np.vstack([parameters[:first], transitions]), _FLOOR
    )
    if rows.groups.classes:  # No model without them has a start for these, so they are random.
        rng = np.random.default_rng(zlib.crc32(parameters.tobytes()))
        theta = _GROUP_SD * rng.standard_normal(start[first:intercept].shape)
        start[first:intercept] = theta - theta.mean(axis=1, keepdims=True)
    start[intercept] = parameters[-1] - parameters[-1].max()
    return Mode(start, np.ones(len(rows.families), bool))


def _transition_rows(rows: Rows) -> int:
    return rows.panel.intercept_matrices * ORIGINS


def at_random(rng: Generator, rows: Rows, classes: int, count: int) -> list[Mode]:
    """Draw starts with equal shares, whose item parameters are logs of Gamma(2, 1) variates.

    A measured item's parameters are centred over the classes, so that they lie around the item's
    middle. Correlations start at zero, and staying in a class is about as likely as leaving it.
    Curves have normal coefficients instead, which are further apart in some starts than in others.
    """
    first = rows.item_offsets[rows.emission_count]
    if rows.curves.terms:
        deviations = rng.standard_normal((count, first, classes)) * rows.curves.start_sds[:, None]
        curves = rows.curves.start[:, None] + deviations * rng.uniform(0.3, 1.3, (count, 1, 1))
        return [_start(rows, np.vstack([each, np.zeros(classes)])) for each in curves]
    logs = np.log(rng.gamma(2.0, size=(count, first + 1, classes)))[:, :-1]
    logs[:, rows.feature_positions] -= logs[:, rows.feature_positions].mean(axis=2, keepdims=True)
    is_dependence = slice(rows.item_offsets[rows.item_count], first)
    logs[:, is_dependence] *= _EFFECT_SCALE if rows.dependence.group_count else 0.0
    staying = np.log(classes) * np.eye(min(_transition_rows(rows), ORIGINS), classes)
    return [_start(rows, np.vstack([each, staying, np.zeros(classes)])) for each in logs]


def nearby(rows: Rows, modes: list[Mode]) -> list[Mode]:
    """Turn modes of the answers' likelihood into starts for a model with predictors or a prior."""
    return [_start(rows, mode.parameters) for mode in modes]


def splits(rng: Generator, rows: Rows, modes: list[Mode]) -> list[Mode]:
    """Make a start for each class of each mode, with that class split into two perturbed halves."""
    first, starts = rows.item_offsets[rows.emission_count], []
    for mode in modes:
        for k in range(mode.classes):
            parameters = with_classes(rows, mode.parameters, np.append(np.arange(mode.classes), k))
            perturbation = _SPLIT_SD * rng.standard_normal(first)
            perturbation[rows.item_offsets[rows.item_count] :] = 0.0
            if rows.curves.terms:
                perturbation *= rows.curves.start_sds
            parameters[:first, k] += perturbation
            parameters[:first, -1] -= perturbation
            parameters[first:, [k, -1]] -= np.log(2)
            starts.append(_start(rows, parameters))
    return starts


def removals(rows: Rows, modes: list[Mode]) -> list[Mode]:
    """Make a start for each class of each mode, with that class removed."""
    return [
        _start(rows, with_classes(rows, mode.parameters, np.delete(np.arange(mode.classes), k)))
        for mode in modes
        for k in range(mode.classes)
    ]


def regrouped(rng: Generator, rows: Rows, mode: Mode) -> list[Mode]:
    """Make starts with a mode's classes of members, and other classes of groups.

    Each of those in turn is made rare and more extreme, and then all are drawn at random.
    """
    span, starts = slice(*rows.item_offsets[-2:]), []
    theta = mode.parameters[span]
    for h, stretch in product(range(len(theta)), (1.5, 3.0)):
        parameters, others = mode.parameters.copy(), np.delete(theta, h, axis=0).mean(axis=0)
        contrasts = theta[h] - others - np.mean(theta[h] - others)
        parameters[span.start + h] = others + stretch * contrasts - _RARE / np.sqrt(mode.classes)
        parameters[span.stop] += parameters[span].mean(axis=0) - others
        starts.append(parameters)
    for _ in range(_REGROUPED):
        starts.append(mode.parameters.copy())
        starts[-1][span] = 2 * _GROUP_SD * rng.standard_normal(theta.shape)
    return [Mode(parameters, mode.items) for parameters in starts]
