"""The items' inclusion and parameters, given the labels (White, Wyse and Murphy 2016).

An item is in with odds of its prior odds times its evidence as included, over that as excluded.
Its parameters are then drawn given the classes' statistics, or everyone's if it is out. If its
family is not conjugate, both are only proposed, and the family accepts or refuses them together.
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.items import (
    EVIDENCE,
    REDRAW,
    RELEASE,
    block_of,
    cells_of,
    copy_first_class,
    evidence,
    fill_table,
    method,
    pooled_method,
    redraw,
    release,
)
from bayeslcr.kernels.moves.outcome import DRAWN, Outcome, tried
from bayeslcr.kernels.numerics.arrays import FlagVector
from bayeslcr.kernels.numerics.jit import int64, kernel, routine
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work


@kernel
def _draw_inclusion(
    rng: Generator, rows: Rows, prior: PriorArrays, state: State, work: Work, included: FlagVector
) -> None:
    for item in range(len(included)):
        block = block_of(rows, prior, state, item, state.classes[0])
        statistics = cells_of(rows, state.statistics, item)
        log_odds = prior.item_odds[item] + evidence(method(work, item, EVIDENCE), block, statistics)
        included[item] = rng.random() * (1.0 + math.exp(-log_odds)) < 1.0


@kernel
def _draw_pooled(
    rng: Generator, rows: Rows, prior: PriorArrays, state: State, work: Work, item: int
) -> None:
    block = block_of(rows, prior, state, item, int64(1))
    redraw(pooled_method(work, item, REDRAW), rng, block, cells_of(rows, rows.totals, item))
    copy_first_class(block.parameters, state.classes[0])


@kernel
def _draw_parameters(
    rng: Generator, rows: Rows, prior: PriorArrays, state: State, work: Work, included: FlagVector
) -> Outcome:
    """Take each item to this inclusion, with new parameters, unless its family refuses."""
    accepted = 0
    for item in range(len(included)):
        block = block_of(rows, prior, state, item, state.classes[0])
        statistics = cells_of(rows, state.statistics, item)
        if included[item]:
            done = redraw(method(work, item, REDRAW), rng, block, statistics)
        else:
            done = not block.included or release(
                method(work, item, RELEASE), rng, block, statistics
            )
        if done:
            accepted += 1
            state.items[item] = included[item]
        if not state.items[item] and not included[item]:
            _draw_pooled(rng, rows, prior, state, work, item)
    fill_table(rows, prior, state, work)
    return tried(len(included), accepted)


@routine
def select_items(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Update every item's inclusion together with its parameters."""
    included = np.zeros(len(state.items), np.bool_)
    _draw_inclusion(rng, rows, prior, state, work, included)
    return _draw_parameters(rng, rows, prior, state, work, included)


@routine
def draw_items(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Update every item's parameters."""
    return _draw_parameters(rng, rows, prior, state, work, state.items)


@routine
def select_collapsed_items(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Draw inclusion alone, in a chain whose parameters are summed out."""
    _draw_inclusion(rng, rows, prior, state, work, state.items)
    return DRAWN


@routine
def draw_excluded_items(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Draw the excluded items' parameters, whose posterior owes nothing to the labels."""
    for item in range(len(state.items)):
        if not state.items[item]:
            _draw_pooled(rng, rows, prior, state, work, item)
    fill_table(rows, prior, state, work)
    return DRAWN
