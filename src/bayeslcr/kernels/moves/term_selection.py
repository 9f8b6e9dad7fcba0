"""Reversible jumps that add, drop or swap a predictor term, with the labels summed out.

A term enters along the part of its columns that the included ones don't explain, and leaves by
handing them that explained part. This shear has Jacobian one, and lets a chain pass between
correlated predictors. New coefficients come from one Newton step at zero, with the outer product
of the rows' scores as curvature.
"""

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.likelihood.rows import pass_rows
from bayeslcr.kernels.likelihood.slab import FROZEN, KEEP, VALUE, padded
from bayeslcr.kernels.moves.membership import (
    add_prior_precision,
    coefficient_prior,
    prior_precision,
)
from bayeslcr.kernels.numerics.jit import int64, kernel
from bayeslcr.kernels.numerics.lanes import (
    LANES,
    TILE,
    fma,
    fold,
    load,
    load_tile,
    splat_tile,
    store,
    total,
)
from bayeslcr.kernels.numerics.linear import cholesky, copy, gaussian, solve_lower, solve_upper
from bayeslcr.kernels.numerics.variates import accept, uniform_index
from bayeslcr.kernels.state import BASELINE, CLASSES, Floats, Prior, Rows, State, Tuning, Work

_SWAP_CHANCE = 0.25


@kernel
def _direction(rows: Rows, prior: Prior, state: State, term: int) -> Floats:
    """(term's columns, P): each of its columns less its regression on the other included ones."""
    first, last, columns = prior.terms[term], prior.terms[term + 1], len(state.columns)
    others, count = np.zeros(columns, np.int64), 0
    for column in range(columns):
        if state.columns[column] and not first <= column < last:
            others[count] = column
            count += 1
    factor, fitted = np.zeros((count, count)), np.zeros(count)
    for down in range(count):
        for across in range(down + 1):
            factor[down, across] = rows.gram[others[down], others[across]]
        factor[down, down] *= 1.0 + 1e-10
    cholesky(factor)
    direction = np.zeros((last - first, columns))
    for own in range(last - first):
        for index in range(count):
            fitted[index] = rows.gram[first + own, others[index]]
        solve_lower(factor, fitted)
        solve_upper(factor, fitted)
        direction[own, first + own] = 1.0
        for index in range(count):
            direction[own, others[index]] = -fitted[index]
    return direction


@kernel
def _newton(
    rows: Rows, prior: Prior, state: State, work: Work, term: int, direction: Floats
) -> tuple[Floats, Floats]:
    """Precision and shift of the proposal, from a pass that was kept without the term."""
    tiles, posterior, expected = rows.tiles, work.posterior, work.expected
    classes, size, columns = state.counters[CLASSES], len(direction), tiles.shape[1]
    count = size * classes
    scores, outer = np.zeros(count * TILE), np.zeros(count * (count + 3) // 2 * LANES)
    for tile in range(len(tiles)):
        for own in range(size):
            x = splat_tile(direction[own, 0])
            for column in range(1, columns):
                x = fma(
                    splat_tile(direction[own, column]),
                    load_tile(tiles, (tile * columns + column) * TILE),
                    x,
                )
            for group in range(classes):
                at = (tile * padded(classes) + group) * TILE
                store(
                    scores,
                    (own * classes + group) * TILE,
                    x * (load_tile(posterior, at) - load_tile(expected, at)),
                )
        at = 0
        for down in range(count):  # Each line has the lower triangle, and then the score's sum.
            weighted = load_tile(scores, down * TILE) * load_tile(tiles, tile * columns * TILE)
            for across in range(down + 2):
                product = (
                    weighted * load_tile(scores, across * TILE) if across <= down else weighted
                )
                store(outer, at, load(outer, at) + fold(product))
                at += LANES

    precision, shift, at = np.zeros((count, count)), np.zeros(count), 0
    for down in range(count):
        for across in range(down + 1):
            precision[down, across] = total(load(outer, at + across * LANES))
        at += (down + 2) * LANES
        shift[down] = total(load(outer, at - LANES))
    for own in range(size):
        column = prior.terms[term] + own
        add_prior_precision(prior, state, column, precision, own * classes)
        pull = prior_precision(prior, state, column) * prior.mean[column]
        for group in range(classes):
            if group != state.counters[BASELINE]:
                shift[own * classes + group] += pull
                shift[own * classes + state.counters[BASELINE]] -= prior.anchor * pull
    return precision, shift


@kernel
def flip(
    rng: Generator, rows: Rows, prior: Prior, state: State, work: Work, term: int
) -> tuple[float, float]:
    """Add or drop a term, and keep a pass at the result. Adding needs a kept pass at the start.

    Returns the new log likelihood, and the log ratio of proposal densities and term priors.
    """
    first, classes, cells = prior.terms[term], state.counters[CLASSES], len(prior.answers)
    adding, direction = not state.columns[first], _direction(rows, prior, state, term)
    value, likelihood, density = np.zeros(len(direction) * classes), 0.0, 0.0
    for own in range(len(direction)):
        for group in range(classes):
            value[own * classes + group] = state.parameters[cells + first + own, group]
    for stage in range(2):  # Adding proposes and then moves; dropping moves and then scores.
        if (stage == 0) == adding:
            precision, shift = _newton(rows, prior, state, work, term, direction)
            density = gaussian(rng, precision, shift, value, adding)
            continue
        for own in range(len(direction)):
            state.columns[first + own] = adding
            for group in range(classes):
                change = value[own * classes + group] * (1.0 if adding else -1.0)
                for column in range(len(state.columns)):
                    state.parameters[cells + column, group] += direction[own, column] * change
        likelihood = pass_rows(rows, state, work, int64(FROZEN | VALUE | KEEP))
    return likelihood, (prior.term_odds - density) * (1.0 if adding else -1.0)


@kernel
def _allowed(prior: Prior, state: State, one: int, other: int) -> bool:
    """Whether these terms may flip: none is kept, and every interaction keeps its main effects."""
    if prior.kept[one] or (other >= 0 and prior.kept[other]):
        return False
    for term in range(len(prior.needs)):
        if state.columns[prior.terms[term]] != (term == one or term == other):
            for part in range(len(prior.needs)):
                flipped = part == one or part == other
                if prior.needs[term, part] and state.columns[prior.terms[part]] == flipped:
                    return False
    return True


@kernel
def select_terms(
    rng: Generator, rows: Rows, prior: Prior, tuning: Tuning, state: State, work: Work
) -> None:
    """Try to flip each term in turn, now and then as a swap. ``work.frozen`` must be current."""
    terms = len(prior.needs)
    saved, unused = np.zeros(state.parameters.shape), np.zeros(state.parameters.shape)
    current, kept = np.nan, False
    for term in range(terms):
        if rng.random() >= tuning.visits[0, term]:
            continue
        one, other = term, -1
        if rng.random() < _SWAP_CHANCE:
            other = uniform_index(rng, terms)
            if state.columns[prior.terms[one]] == state.columns[prior.terms[other]]:
                continue
            if state.columns[prior.terms[one]]:  # A swap adds first, then drops.
                one, other = other, one
        if not _allowed(prior, state, one, other):
            continue
        if np.isnan(current) or not (kept or state.columns[prior.terms[one]]):
            current = pass_rows(rows, state, work, int64(FROZEN | VALUE | KEEP))
        copy(state.parameters, saved)
        ratio, proposed = -current - coefficient_prior(prior, state, unused), current
        for flipped in (one, other):
            if flipped >= 0:
                proposed, correction = flip(rng, rows, prior, state, work, flipped)
                ratio += correction
        kept = accept(rng, ratio + proposed + coefficient_prior(prior, state, unused))
        if kept:
            current = proposed
            tuning.visits[1, term] += 1.0
            continue
        copy(saved, state.parameters)
        for flipped in (one, other):
            if flipped >= 0:
                for column in range(prior.terms[flipped], prior.terms[flipped + 1]):
                    state.columns[column] = not state.columns[column]
