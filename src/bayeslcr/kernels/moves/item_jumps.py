"""Item selection with the class indicators summed out, by reversible jumps (Green 1995).

It serves the models with local dependence or correlated items, which never draw the indicators.

An included item (gamma = 1) has parameters theta for each class, and an excluded one (gamma = 0)
has one set for all classes. Its correlations, loading and other effects stay in either case.

A jump proposes all of the item's parameters afresh, from its family's posterior given *working
statistics* S. These are computed from a pass over the rows at the present state x, so that the
log likelihood has the gradient of sum(S eta(theta)) there, for the natural parameters eta. The
family's proposal has the density

    q(theta | S) = prior(theta) exp(sum(S eta(theta))) / (E(S) w(theta)),

where E is its evidence and w its importance weight, which is 1 if it is conjugate. With L the
likelihood, and o the item's prior odds given the other items' inclusion, define

    log W(gamma, theta; S) = gamma log o + log L + log E(S) - sum(S eta(theta)).

A jump from x to x' is attempted with probability a(x) = min(1, the odds of x' by the evidence
alone), so an item that is clearly in or out costs no pass. It is then accepted with probability

    min(1, w') min(1, 1 / w) min(1, [W(x'; S(x)) a(x')] / [W(x; S(x')) a(x)]),

a factorised Metropolis-Hastings ratio that keeps detailed balance (Christen and Fox 2005).

Expected counts overstate what the data say about the classes' differences, as the indicators are
unknown. So each use of the move draws the fraction rho of that information which the working
statistics of coded items are to carry.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.items import (
    EVIDENCE,
    REDRAW,
    WEIGH,
    Block,
    copy_first_class,
    evidence,
    fill_natural_parameters,
    model_of,
    redraw,
    weigh,
)
from bayeslcr.kernels.likelihood.chunk import STATISTICS, VALUE
from bayeslcr.kernels.likelihood.row_pass import pass_rows
from bayeslcr.kernels.moves.outcome import Outcome
from bayeslcr.kernels.numerics.arrays import Matrix
from bayeslcr.kernels.numerics.jit import boolean, kernel, macro, routine
from bayeslcr.kernels.numerics.linear import copy
from bayeslcr.kernels.numerics.variates import accept, uniform_index
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work

_FRACTIONS = 3  # rho is 1, 1/2 or 1/4


class _Expansion(NamedTuple):
    """What a pass found at one state. Every matrix has the shape (C, capacity)."""

    statistics: Matrix  # the expected sufficient statistics
    gradient: Matrix  # of the log likelihood in the natural parameters
    by_class: Matrix  # the working statistics for proposing an included item
    pooled: Matrix  # in the first column, ``summed`` / rho, to propose an excluded item
    summed: Matrix  # in the first column, the sum of ``by_class``, for the attempt probability


@kernel
def _new_expansion(state: State) -> _Expansion:
    shape = state.natural_parameters.shape
    return _Expansion(
        np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(shape)
    )


@kernel
def _expand(rows: Rows, state: State, work: Work, expansion: _Expansion) -> float:
    """Make a pass at the state, keep its statistics and gradient, and return the log likelihood."""
    log_likelihood = pass_rows(work.row_pass, rows, state, work, VALUE | STATISTICS)
    copy(work.statistics, expansion.statistics)
    copy(work.likelihood_gradient, expansion.gradient)
    return log_likelihood


@kernel
def _fill_working_counts(
    rows: Rows, state: State, expansion: _Expansion, item: int, fraction: float
) -> None:
    """Write a coded item's working counts by class, with each class's total at the item's offset.

    Let n_k be the expected number who answered in class k, p its probabilities, and r the residual
    counts, which are the gradient in its logits. An included item has rho (n_k p + r). An excluded
    one has rho n_k p + r, less (1 - rho) times the class's share of the sum of r. Its proposed
    differences between classes are then a Newton step under rho times the information.
    """
    first, last, classes = rows.item_offsets[item], rows.item_offsets[item + 1], state.classes[0]
    sizes, counts, respondents = expansion.statistics[first], expansion.by_class, 1e-300
    for k in range(classes):
        counts[first, k] = 0.0
        respondents += sizes[k]
    for answer in range(first + 1, last):
        total = 0.0
        for k in range(classes):
            counts[answer, k] = expansion.gradient[answer, k]
            if rows.dependence.group_count:  # The gradient is then r, and otherwise n_k p + r.
                counts[answer, k] += sizes[k] * math.exp(state.natural_parameters[answer, k])
            total += counts[answer, k]
        for k in range(classes):
            if state.items[item]:
                counts[answer, k] *= fraction
            else:
                counts[answer, k] -= (1.0 - fraction) * total * sizes[k] / respondents
            counts[answer, k] = max(counts[answer, k], 0.0)
            counts[first, k] += counts[answer, k]


@kernel
def _fill_working_statistics(
    rows: Rows, state: State, expansion: _Expansion, item: int, fraction: float
) -> None:
    """Write an item's three sets of working statistics. A measured item's are its gradient."""
    first, last, is_measured = rows.item_offsets[item], rows.item_offsets[item + 1], False
    for feature in rows.feature_positions:
        is_measured |= feature == first
    if not is_measured:
        _fill_working_counts(rows, state, expansion, item, fraction)
    for statistic in range(first, last):
        total = 0.0
        for k in range(state.classes[0]):
            if is_measured:
                expansion.by_class[statistic, k] = expansion.gradient[statistic, k]
            total += expansion.by_class[statistic, k]
        expansion.summed[statistic, 0] = total
        expansion.pooled[statistic, 0] = total if is_measured else total / fraction


@kernel
def _prior_log_odds(prior: PriorArrays, state: State, item: int) -> float:
    """Return log o, the log odds of including an item given which of the others are in.

    The rate at which items with a learned prior are included is 1/2 or a sparse rate s, at even
    odds, and is summed out. Each other such item multiplies the odds of s by 2 s if it is in, and
    by 2 (1 - s) if it is out.
    """
    log_odds, sparse = prior.item_odds, prior.sparse_inclusion
    if not prior.learned[item]:
        return log_odds
    sparse_log_odds = 0.0
    for other in range(len(state.items)):
        if prior.learned[other] and other != item:
            sparse_log_odds += math.log(2.0 * (sparse if state.items[other] else 1.0 - sparse))
    rate = 0.5 + (sparse - 0.5) / (1.0 + math.exp(-sparse_log_odds))
    return log_odds + math.log(rate / (1.0 - rate))


@macro
def _proposal(
    rows: Rows, prior: PriorArrays, state: State, expansion: _Expansion, item: int, included: bool
) -> tuple[Block, Matrix]:
    """Return the item's block as included or excluded, and the working statistics S for that."""
    statistics = expansion.by_class if included else expansion.pooled
    block = model_of(rows, prior, state, statistics, item, included)[0]
    return block, statistics[rows.item_offsets[item] : rows.item_offsets[item + 1]]


@kernel
def _log_attempt(
    rows: Rows, prior: PriorArrays, state: State, work: Work, expansion: _Expansion, item: int
) -> float:
    """Return log a, the log probability of attempting to switch the item from where it is."""
    method, first = work.methods[item, EVIDENCE], rows.item_offsets[item]
    block, statistics = _proposal(rows, prior, state, expansion, item, True)
    log_odds = _prior_log_odds(prior, state, item) + evidence(method, block, statistics)
    block = _proposal(rows, prior, state, expansion, item, False)[0]
    log_odds -= evidence(method, block, expansion.summed[first : first + len(statistics)])
    return min(-log_odds if state.items[item] else log_odds, 0.0)


@kernel
def _log_prior_over_proposal(work: Work, item: int, block: Block, statistics: Matrix) -> float:
    """Return log E(S) - sum(S eta) for a block's parameters."""
    value = evidence(work.methods[item, EVIDENCE], block, statistics)
    for statistic in range(len(statistics)):
        for k in range(block.classes):
            value -= statistics[statistic, k] * block.natural_parameters[statistic, k]
    return value


@routine
def jump_items(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Offer each item a switch, in forward or reverse order so that the move is reversible."""
    here, there = _new_expansion(state), _new_expansion(state)
    parameters, natural = np.zeros(state.parameters.shape), np.zeros(state.natural_parameters.shape)
    fraction, is_reversed = 0.5 ** uniform_index(rng, _FRACTIONS), rng.random() < 0.5
    items = rows.item_count
    log_likelihood, proposed, accepted, is_current = _expand(rows, state, work, here), 0, 0, True
    for turn in range(items):
        item = items - 1 - turn if is_reversed else turn
        _fill_working_statistics(rows, state, here, item, fraction)
        log_attempt = _log_attempt(rows, prior, state, work, here, item)
        if not accept(rng, log_attempt):
            continue
        proposed += 1
        was_included = boolean(state.items[item])
        copy(state.parameters, parameters)
        copy(state.natural_parameters, natural)
        block, statistics = _proposal(rows, prior, state, here, item, not was_included)
        if not redraw(work.methods[item, REDRAW], rng, block, statistics, 0.0):
            continue
        state.items[item] = not was_included
        if was_included:
            copy_first_class(block.parameters, state.classes[0])
        fill_natural_parameters(rows, prior, state, work)
        new_log_likelihood = _expand(rows, state, work, there)
        _fill_working_statistics(rows, state, there, item, fraction)

        log_odds = _prior_log_odds(prior, state, item)
        log_ratio = new_log_likelihood - log_likelihood + (-log_odds if was_included else log_odds)
        log_ratio += _log_prior_over_proposal(work, item, block, statistics)
        log_ratio += _log_attempt(rows, prior, state, work, there, item) - log_attempt
        block, statistics = _proposal(rows, prior, state, there, item, was_included)
        first, last = rows.item_offsets[item], rows.item_offsets[item + 1]
        old = Block(
            parameters[first:last],
            natural[first:last],
            block.prior,
            block.constant,
            block.strength,
            block.classes,
        )
        log_ratio -= _log_prior_over_proposal(work, item, old, statistics)
        is_current = accept(rng, log_ratio) and accept(
            rng, -weigh(work.methods[item, WEIGH], rng, old, statistics)
        )
        if is_current:
            accepted += 1
            log_likelihood = new_log_likelihood
            copy(there.statistics, here.statistics)
            copy(there.gradient, here.gradient)
        else:
            state.items[item] = was_included
            copy(parameters, state.parameters)
            copy(natural, state.natural_parameters)
    return Outcome(proposed, accepted, False, log_likelihood if is_current else math.nan)
