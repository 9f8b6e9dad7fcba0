"""The prior on the membership model's coefficients: see ``PriorArrays``."""

import math

import numpy as np

from bayeslcr.kernels.numerics.arrays import Matrix, Vector
from bayeslcr.kernels.numerics.jit import kernel
from bayeslcr.kernels.state import PriorArrays, Rows, State


@kernel
def prior_precision(prior: PriorArrays, state: State, column: int) -> float:
    """At the present scale of the column's term."""
    scale = state.prior_scales[column]
    return prior.precision[column] / (scale * scale)


@kernel
def _baseline_precision(prior: PriorArrays, state: State, column: int) -> float:
    scale = state.prior_scales[column]
    return prior.pinning[column] / (scale * scale)


@kernel
def coefficient_prior(prior: PriorArrays, state: State, gradient: Matrix) -> float:
    """The normalised log prior of the included coefficients. Adds its gradient to ``gradient``."""
    classes, baseline = state.classes[0], state.baseline[0]
    value = 0.0
    for column in range(len(state.columns)):
        if not state.columns[column]:
            continue
        coefficients = state.parameters[len(state.table) + column]
        slopes = gradient[len(state.table) + column]
        if column == 0 and not prior.anchor:  # The logs of Gamma(share, 1) weights.
            for group in range(classes):
                weight = math.exp(coefficients[group])
                value += prior.share * coefficients[group] - weight - math.lgamma(prior.share)
                slopes[group] += prior.share - weight
            continue
        for_baseline = _baseline_precision(prior, state, column)
        for_others = prior_precision(prior, state, column)
        value += 0.5 * math.log(for_baseline / math.tau)
        value += 0.5 * math.log(for_others / math.tau) * (classes - 1)
        for group in range(classes):
            gap, precision = coefficients[group], for_baseline
            if group != baseline:
                precision = for_others
                gap -= prior.mean[column] + prior.anchor * coefficients[baseline]
                slopes[baseline] += prior.anchor * precision * gap
            value -= 0.5 * precision * gap * gap
            slopes[group] -= precision * gap
    return value


@kernel
def add_prior_precision(
    prior: PriorArrays, state: State, column: int, matrix: Matrix, at: int
) -> None:
    """Add one column's prior precision across classes to the diagonal block that starts ``at``."""
    precision = prior_precision(prior, state, column)
    baseline = at + state.baseline[0]
    for index in range(at, at + state.classes[0]):
        if index == baseline:
            matrix[index, index] += _baseline_precision(prior, state, column)
        else:
            matrix[index, index] += precision
            matrix[baseline, baseline] += prior.anchor * precision
            matrix[baseline, index] -= prior.anchor * precision
            matrix[index, baseline] -= prior.anchor * precision


@kernel
def coefficient_precision(rows: Rows, prior: PriorArrays, state: State, sizes: Vector) -> Matrix:
    """Roughly the included coefficients' posterior precision, were classes of these sizes known.

    It is the prior's plus mean(x x') times (diag(n) - n n' / sum(n)), over (column, class). It does
    not depend on the coefficients.
    """
    classes = state.classes[0]
    included = 0
    for column in range(len(state.columns)):
        included += state.columns[column]
    respondents = 0.0
    for group in range(classes):
        respondents += sizes[group]
    part = 1.0 / respondents
    matrix = np.zeros((included * classes, included * classes))
    down = 0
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
                    overlap = (group == rival) - sizes[rival] * part
                    matrix[down + group, across + rival] = scale * overlap
            across += classes
        add_prior_precision(prior, state, column, matrix, down)
        down += classes
    return matrix
