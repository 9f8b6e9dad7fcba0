"""The membership model's prior, and the steps that draw on little else."""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.numerics.jit import kernel
from bayeslcr.kernels.numerics.linear import copy
from bayeslcr.kernels.numerics.variates import accept, log_gamma, uniform_index
from bayeslcr.kernels.state import BASELINE, CLASSES, Floats, Prior, Rows, State


@kernel
def prior_precision(prior: Prior, state: State, column: int) -> float:
    """At the present scale of the column's term."""
    return prior.precision[column] / state.prior_scales[column] ** 2


@kernel
def _baseline_precision(prior: Prior, state: State, column: int) -> float:
    return prior.pinning[column] / state.prior_scales[column] ** 2


@kernel
def coefficient_prior(prior: Prior, state: State, gradient: Floats) -> float:
    """The normalised log prior of the included coefficients. Adds its gradient to ``gradient``."""
    parameters, baseline, value = state.parameters, state.counters[BASELINE], 0.0
    for column in range(len(state.columns)):
        if not state.columns[column]:
            continue
        place = len(prior.answers) + column
        if column == 0 and not prior.anchor:
            for group in range(state.counters[CLASSES]):
                own = parameters[place, group]
                value += prior.share * own - math.exp(own) - math.lgamma(prior.share)
                gradient[place, group] += prior.share - math.exp(own)
            continue
        for_baseline = _baseline_precision(prior, state, column)
        for_others = prior_precision(prior, state, column)
        value += 0.5 * math.log(for_baseline / math.tau)
        value += 0.5 * math.log(for_others / math.tau) * (state.counters[CLASSES] - 1)
        for group in range(state.counters[CLASSES]):
            own, precision = parameters[place, group], for_baseline
            if group != baseline:
                precision = for_others
                own -= prior.mean[column] + prior.anchor * parameters[place, baseline]
                gradient[place, baseline] += prior.anchor * precision * own
            value -= 0.5 * precision * own * own
            gradient[place, group] -= precision * own
    return value


@kernel
def add_prior_precision(prior: Prior, state: State, column: int, matrix: Floats, at: int) -> None:
    """Add one column's prior precision across classes to the diagonal block that starts ``at``."""
    precision, baseline = prior_precision(prior, state, column), at + state.counters[BASELINE]
    for index in range(at, at + state.counters[CLASSES]):
        if index == baseline:
            matrix[index, index] += _baseline_precision(prior, state, column)
        else:
            matrix[index, index] += precision
            matrix[baseline, baseline] += prior.anchor * precision
            matrix[baseline, index] -= prior.anchor * precision
            matrix[index, baseline] -= prior.anchor * precision


@kernel
def coefficient_precision(rows: Rows, prior: Prior, state: State, sizes: Floats) -> Floats:
    """Roughly the included coefficients' posterior precision, were classes of these sizes known.

    It runs over (column, class), and does not depend on the coefficients.
    """
    classes, included, respondents = state.counters[CLASSES], 0, 0.0
    for column in range(len(state.columns)):
        included += state.columns[column]
    for group in range(classes):
        respondents += sizes[group]
    matrix, down = np.zeros((included * classes, included * classes)), 0
    for column in range(len(state.columns)):
        if not state.columns[column]:
            continue
        across = 0
        for other in range(len(state.columns)):
            if not state.columns[other]:
                continue
            for group in range(classes):
                scale = rows.gram[column, other] * sizes[group]
                for rival in range(classes):
                    overlap = (group == rival) - sizes[rival] / respondents
                    matrix[down + group, across + rival] = scale * overlap
            across += classes
        add_prior_precision(prior, state, column, matrix, down)
        down += classes
    return matrix


@kernel
def draw_weights(rng: Generator, prior: Prior, state: State, exposure: Floats) -> None:
    """Draw w from Gamma(share + size, 1 + exposure), then its sum from the prior.

    The likelihood cannot see the sum. With no exposure, the shares come out Dirichlet.
    """
    place, classes = len(prior.answers), state.counters[CLASSES]
    weights, mass = state.parameters[place], 0.0
    for group in range(classes):
        weights[group] = log_gamma(rng, prior.share + state.statistics[place, group])
        weights[group] -= math.log1p(exposure[group])
        mass += math.exp(weights[group])
    shift = (log_gamma(rng, prior.share * classes) if prior.share else 0.0) - math.log(mass)
    for group in range(classes):
        weights[group] += shift


@kernel
def move_baseline(rng: Generator, prior: Prior, state: State) -> None:
    """Offer another class the part of the prior's baseline, leaving the likelihood as it is.

    A prior that favours one label weighs the relabellings of a solution differently. Without this
    move, a chain would report whichever one it started in.
    """
    parameters, old = state.parameters, state.counters[BASELINE]
    new = uniform_index(rng, state.counters[CLASSES])
    saved, unused = np.zeros(parameters.shape), np.zeros(parameters.shape)
    copy(parameters, saved)
    ratio = -coefficient_prior(prior, state, unused)
    for place in range(len(prior.answers), len(parameters)):
        for group in range(state.counters[CLASSES]):
            parameters[place, group] += prior.anchor * (saved[place, old] - saved[place, new])
    state.counters[BASELINE] = new
    if not accept(rng, ratio + coefficient_prior(prior, state, unused)):
        copy(saved, parameters)
        state.counters[BASELINE] = old
