"""The paper's coefficient step: Polya-Gamma Gibbs (Polson, Scott and Windle 2013).

Each class's offsets depend on all the others, so a class is updated in full, its Polya-Gamma
variables included, before the next one is looked at.
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.moves.membership import draw_weights, prior_precision
from bayeslcr.kernels.numerics.jit import kernel
from bayeslcr.kernels.numerics.linear import gaussian
from bayeslcr.kernels.numerics.polya_gamma import draw_polya_gamma
from bayeslcr.kernels.state import BASELINE, CLASSES, Floats, Prior, Rows, State


@kernel
def _predict(rows: Rows, state: State, linear: Floats, group: int) -> None:
    cells = rows.heads[-1]
    for row in range(len(linear)):
        value = 0.0
        for column in range(len(state.columns)):
            value += rows.design[row, column] * state.parameters[cells + column, group]
        linear[row, group] = value


@kernel
def _log_sum(linear: Floats, row: int, without: int) -> float:
    peak, mass = -math.inf, 0.0
    for group in range(linear.shape[1]):
        if group != without and linear[row, group] > peak:
            peak = linear[row, group]
    for group in range(linear.shape[1]):
        if group != without:
            mass += math.exp(linear[row, group] - peak)
    return peak + math.log(mass)


@kernel
def polya_gamma_step(rng: Generator, rows: Rows, prior: Prior, state: State) -> None:
    """Draw the included coefficients given the labels, which enter through their sums of x."""
    design, weights, parameters = rows.design, rows.weights, state.parameters
    classes, baseline, cells = state.counters[CLASSES], state.counters[BASELINE], rows.heads[-1]
    free, count = np.zeros(len(state.columns), np.int64), 0
    for column in range(0 if prior.anchor else 1, len(state.columns)):
        if state.columns[column]:
            free[count] = column
            count += 1
    linear, value = np.zeros((len(design), classes)), np.zeros(count)
    for group in range(classes):
        _predict(rows, state, linear, group)

    for group in range(classes if count else 0):
        if prior.anchor and group == baseline:
            continue
        precision, shift = np.zeros((count, count)), np.zeros(count)
        for index in range(count):
            column, centre = free[index], 0.0
            if group != baseline:
                centre = prior.mean[column] + prior.anchor * parameters[cells + column, baseline]
            precision[index, index] = prior_precision(prior, state, column)
            shift[index] = precision[index, index] * centre
            shift[index] += state.statistics[cells + column, group] * (classes > 1)
        for row in range(len(design) if classes > 1 else 0):
            rivals, omega = _log_sum(linear, row, group), 0.0
            for _ in range(int(weights[row])):
                omega += draw_polya_gamma(rng, linear[row, group] - rivals)
            offset = rivals if prior.anchor else rivals - parameters[cells, group]
            for index in range(count):
                x = design[row, free[index]]
                shift[index] += x * (omega * offset - weights[row] / 2)
                for other in range(index + 1):
                    precision[index, other] += omega * x * design[row, free[other]]
        gaussian(rng, precision, shift, value, count > 0)
        for index in range(count):
            parameters[cells + free[index], group] = value[index]
        _predict(rows, state, linear, group)

    if prior.anchor:  # Selection moves see the baseline's dummy values, so these must move too.
        for column in free[:count]:
            dummy = rng.standard_normal() / math.sqrt(prior.pinning[column])
            dummy -= parameters[cells + column, baseline]
            for group in range(classes):
                parameters[cells + column, group] += dummy
    else:  # Given an exponential clock for each respondent, weights are conjugate.
        exposure = np.zeros(classes)
        for row in range(len(design)):
            clock, normaliser = rng.standard_gamma(weights[row]), _log_sum(linear, row, classes)
            for group in range(classes):
                rate = linear[row, group] - parameters[cells, group] - normaliser
                exposure[group] += clock * math.exp(rate)
        draw_weights(rng, prior, state, exposure)
