"""Missing predictors: the coefficients of their regressions, and a draw of each row's completion.

A completion c of a row is one set of values for the predictors that it lacks. With the completions
and the labels summed out, a row has the likelihood

    sum_c base_c l_c prod_r P(bin of predictor r in c | its regressors in c, gamma_r),

where l_c is the likelihood of its answers given c, base_c is a fixed weight, and gamma_r are the
coefficients of regression r. The target for each gamma_r in turn is its normal prior times the
rows' likelihoods, raised to their weights. It is sampled by Hamiltonian Monte Carlo. No completion
is drawn for that, so it is valid for any weights.
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.imputation_model import (
    BINS,
    FIRST_COEFFICIENT,
    FIRST_REGRESSOR,
    REGRESSORS,
    bin_residuals,
    weigh_completions,
)
from bayeslcr.kernels.likelihood.chunk import COLUMNS, FROZEN, VALUE
from bayeslcr.kernels.likelihood.row_pass import freeze, pass_rows
from bayeslcr.kernels.likelihood.structure import block_weights
from bayeslcr.kernels.membership import coefficients_of
from bayeslcr.kernels.moves.outcome import DRAWN, Outcome, tried
from bayeslcr.kernels.numerics.arrays import Matrix, Vector
from bayeslcr.kernels.numerics.jit import boolean, int64, kernel, routine
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    add_to,
    fma,
    load_block,
    log,
    splat_block,
    store,
    total,
)
from bayeslcr.kernels.numerics.variates import accept
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work

_LONGEST_ANGLE = 1.8  # the longest trajectory, in radians of a standard normal's orbit
_MOST_STEPS = 12


@kernel
def _log_posterior(
    rows: Rows,
    which: int,
    coefficients: Vector,
    terms: Matrix,
    is_first: bool,
    gradient: Vector,
) -> float:
    """Return the log target of one regression, up to a constant, and write its ``gradient``.

    A completion's term in its row's likelihood is ``terms[0, c] * terms[1, c]``. The second factor
    is the probability of its bin in this regression, and is written here. On the call that
    ``is_first``, ``terms[0]`` holds the whole terms, and that probability is divided out of them.

    The gradient is that of a multinomial logit, with each completion weighted by its posterior
    probability in its row.
    """
    incomplete, regression = rows.incomplete, rows.incomplete.regressions[which]
    bins, count, offset = regression[BINS], regression[REGRESSORS], regression[FIRST_COEFFICIENT]
    layers, row_length = incomplete.layers, terms.shape[1]
    regressors, first_regressor = incomplete.regressors, regression[FIRST_REGRESSOR]
    most_layers = 0
    for block in range(len(layers) - 1):
        most_layers = max(most_layers, layers[block + 1] - layers[block])
    residuals, sums = np.zeros(most_layers * bins * BLOCK_SIZE), np.zeros(count * bins * BLOCK_SIZE)
    log_likelihood = splat_block(0.0)
    for block in range(len(layers) - 1):
        likelihood = splat_block(0.0)
        for layer in range(layers[block], layers[block + 1]):
            at, completion = (layer - layers[block]) * bins * BLOCK_SIZE, layer * BLOCK_SIZE
            probability = bin_residuals(incomplete, which, coefficients, layer, residuals, at)
            if is_first:
                store(terms, completion, load_block(terms, completion) / probability)
            store(terms, row_length + completion, probability)
            likelihood = fma(load_block(terms, completion), probability, likelihood)
        weights = load_block(rows.design_blocks, block * rows.design_blocks.shape[1] * BLOCK_SIZE)
        log_likelihood = fma(weights, log(likelihood), log_likelihood)
        scale = weights / likelihood
        for layer in range(layers[block], layers[block + 1]):
            at, completion = (layer - layers[block]) * bins * BLOCK_SIZE, layer * BLOCK_SIZE
            posterior = (
                scale * load_block(terms, completion) * load_block(terms, row_length + completion)
            )
            regressor_row = layer * regressors.shape[1] + first_regressor
            for regressor in range(count):
                x = posterior * load_block(regressors, (regressor_row + regressor) * BLOCK_SIZE)
                for bin in range(bins):
                    residual = load_block(residuals, at + bin * BLOCK_SIZE)
                    add_to(sums, (regressor * bins + bin) * BLOCK_SIZE, x * residual)
    value = total(log_likelihood)
    for entry in range(count * bins):
        shrinkage = incomplete.precisions[offset + entry] * coefficients[offset + entry]
        gradient[entry] = total(load_block(sums, entry * BLOCK_SIZE)) - shrinkage
        value -= shrinkage * coefficients[offset + entry] / 2
    return value


@kernel
def _move_regression(
    rng: Generator, rows: Rows, which: int, coefficients: Vector, terms: Matrix
) -> bool:
    """Simulate one trajectory, and return whether its end was accepted.

    The inverse mass matrix is R R', with R from ``incomplete.roots``, so the momentum p is standard
    normal. A step of angle h updates p for a time tan(h / 2), the position for sin(h), and p again.
    That is the integrator of ``hamiltonian.py``, with the two updates exchanged.

        A = exp(H - H'),   H = |p|^2 / 2 - log target.

    The fewer rows there are for each coefficient, the further the posterior is from normal, so the
    more and the shorter the steps are. Afterwards ``terms[0]`` holds the whole terms again.
    """
    incomplete, regression = rows.incomplete, rows.incomplete.regressions[which]
    offset, size = regression[FIRST_COEFFICIENT], regression[REGRESSORS] * regression[BINS]
    roots, dimensions = incomplete.roots, incomplete.roots.shape[1]
    steps = min(1 + int(10 * math.sqrt(size / len(rows.weights))), _MOST_STEPS)
    angle = _LONGEST_ANGLE * math.sqrt(rng.random()) / steps

    position, gradient, momentum = np.zeros(len(coefficients)), np.zeros(size), np.zeros(dimensions)
    for entry in range(len(coefficients)):
        position[entry] = coefficients[entry]
    log_ratio = -_log_posterior(rows, which, position, terms, boolean(True), gradient)
    old_factors = np.zeros(terms.shape[1])
    for completion in range(len(old_factors)):
        old_factors[completion] = terms[1, completion]
    for dimension in range(dimensions):
        momentum[dimension] = rng.standard_normal()
        log_ratio += momentum[dimension] ** 2 / 2

    log_target = 0.0
    for step in range(steps + 1):
        time = math.tan(angle / 2) * (2.0 if 0 < step < steps else 1.0)
        for entry in range(size):
            for dimension in range(dimensions):
                momentum[dimension] += time * gradient[entry] * roots[offset + entry, dimension]
        if step < steps:
            for entry in range(size):
                velocity = 0.0
                for dimension in range(dimensions):
                    velocity += roots[offset + entry, dimension] * momentum[dimension]
                position[offset + entry] += math.sin(angle) * velocity
            log_target = _log_posterior(rows, which, position, terms, boolean(False), gradient)
    log_ratio += log_target
    for dimension in range(dimensions):
        log_ratio -= momentum[dimension] ** 2 / 2

    is_accepted = math.isfinite(log_ratio) and accept(rng, log_ratio)
    for entry in range(offset, offset + size if is_accepted else 0):
        coefficients[entry] = position[entry]
    for completion in range(len(old_factors)):
        terms[0, completion] *= terms[1, completion] if is_accepted else old_factors[completion]
    return is_accepted


@kernel
def _fill_terms(rows: Rows, state: State, work: Work, terms: Matrix) -> float:
    """Write each completion's term of its row's likelihood in ``terms[0]``.

    In a multilevel study, return the log likelihood less the one that those terms make.
    """
    task = FROZEN | VALUE if rows.groups.classes else FROZEN
    excess, layers = pass_rows(work.row_pass, rows, state, work, task), rows.incomplete.layers
    for completion in range(terms.shape[1]):
        terms[0, completion] = work.completion_probabilities[completion]
        # With no predictor in the class model, l_c is the same for all of a row's completions.
        if work.work_queue[COLUMNS] > 1:
            terms[0, completion] *= work.completion_likelihoods[completion]
    for block in range(len(layers) - 1 if rows.groups.classes else 0):
        summed = splat_block(0.0)
        for layer in range(layers[block], layers[block + 1]):
            summed += load_block(terms, layer * BLOCK_SIZE)
        excess -= total(block_weights(rows, block) * log(summed))
    return excess


@routine
def move_imputation(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Update the coefficients of each regression that imputes a predictor.

    In a multilevel study the rows are not independent. A move for the likelihood in which they are
    is then a proposal, and is accepted with the ratio of the two likelihoods' ratios (Liu 2001).
    """
    freeze(rows, state, work)
    terms, saved = (
        np.zeros((2, len(work.completion_probabilities))),
        np.zeros(len(state.imputation)),
    )
    excess, accepted = _fill_terms(rows, state, work, terms), 0
    for which in range(len(rows.incomplete.regressions)):
        for entry in range(len(saved)):
            saved[entry] = state.imputation[entry]
        is_accepted = _move_regression(rng, rows, which, state.imputation, terms)
        if is_accepted and rows.groups.classes:
            weigh_completions(rows, work, state.imputation)
            before, excess = excess, _fill_terms(rows, state, work, terms)
            is_accepted = accept(rng, excess - before)
            if not is_accepted:
                for entry in range(len(saved)):
                    state.imputation[entry] = saved[entry]
                weigh_completions(rows, work, state.imputation)
                excess = _fill_terms(rows, state, work, terms)
        accepted += is_accepted
    weigh_completions(rows, work, state.imputation)
    return tried(len(rows.incomplete.regressions), accepted)


@kernel
def _class_probability(rows: Rows, state: State, completion: int, k: int) -> float:
    """pi_k(x) at one completion's predictors, as 1 / sum_h exp(x'(beta_h - beta_k))."""
    design, coefficients = rows.incomplete.design, coefficients_of(state)
    sum_odds = 0.0
    for h in range(state.classes[0]):
        log_odds = coefficients[0, h] - coefficients[0, k]
        for column in range(1, len(state.columns)):
            x = design[completion // BLOCK_SIZE, column, completion % BLOCK_SIZE]
            log_odds += x * (coefficients[column, h] - coefficients[column, k])
        sum_odds += math.exp(min(log_odds, 700.0))
    return 1.0 / sum_odds


@routine
def draw_completions(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """A Gibbs step for each respondent's completion, for the moves that condition on x.

        P(c | z_i = k) is proportional to P(c | the row's known predictors) pi_k(x_c).

    It is drawn in one scan, by weighted reservoir sampling, and written into the design of
    ``rows``, which must be the chain's own copy. The classes' sums of x are then counted again.
    """
    incomplete, intercept = rows.incomplete, len(state.natural_parameters)
    for column in range(1, len(state.columns)):
        for k in range(state.classes[0]):
            state.statistics[intercept + column, k] = 0.0
    for row in range(len(rows.counts)):
        block, lane, weight_sum, chosen = row // BLOCK_SIZE, row % BLOCK_SIZE, 0.0, -1
        first, last = incomplete.layers[block], incomplete.layers[block + 1]
        for layer in range(first, last if last - first > 1 else 0):
            weight = work.completion_probabilities[layer * BLOCK_SIZE + lane]
            if weight > 0.0:
                label = int64(state.labels[row])
                weight *= _class_probability(rows, state, layer * BLOCK_SIZE + lane, label)
                weight_sum += weight
                if rng.random() * weight_sum <= weight:
                    chosen = layer
        for column in range(1, len(state.columns)):
            if chosen >= 0:
                rows.design[row, column] = incomplete.design[chosen, column, lane]
                rows.design_blocks[block, column, lane] = rows.design[row, column]
            state.statistics[intercept + column, state.labels[row]] += rows.design[row, column]
    return DRAWN
