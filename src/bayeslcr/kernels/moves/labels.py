"""Every row's class probabilities given the parameters, and a draw of every respondent's class."""

import math

from numpy.random import Generator

from bayeslcr.kernels.likelihood.rows import count_answers, pass_rows
from bayeslcr.kernels.likelihood.slab import KEEP, VALUE
from bayeslcr.kernels.moves.outcome import Outcome
from bayeslcr.kernels.numerics.jit import inlined, int64, routine
from bayeslcr.kernels.numerics.lanes import (
    LANES,
    TILE,
    add_to,
    element,
    load_tile,
    one_hot,
    padded,
    splat,
    splat_tile,
    store,
    total,
)
from bayeslcr.kernels.numerics.variates import binomial
from bayeslcr.kernels.state import PriorArrays, Rows, State, Tuning, Work

_FEW = 12  # respondents in a row, up to which they are drawn one by one


@routine
def score_rows(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Keep a pass at the present state, unless the last move did. Nothing is drawn."""
    likelihood = work.log_likelihood[0]
    if math.isnan(likelihood):
        likelihood = pass_rows(work.row_pass, rows, state, work, VALUE | KEEP)
    return Outcome(0, 0, False, likelihood)


@inlined
def _seat(rows: Rows, work: Work, tile: int, row: int, group: int, respondents: int) -> None:
    """Count so many of a row's respondents in a class: in the tile's members, and in the trie."""
    work.expected[group * TILE + row] += respondents
    block = group // LANES * LANES * len(rows.nodes)
    change = one_hot(group % LANES) * splat(float(respondents))
    leaves = rows.leaves.shape[1] * TILE
    for leaf in range(tile * leaves + row, (tile + 1) * leaves, TILE):
        add_to(work.node_sums, block + element(rows.leaves, leaf), change)


@routine
def draw_labels(
    rng: Generator, rows: Rows, prior: PriorArrays, tuning: Tuning, state: State, work: Work
) -> Outcome:
    """Draw labels from the pass that `score_rows` kept, and recount the statistics.

    A row with many respondents is shared out by a binomial draw for each class in turn.
    """
    classes, statistics, cells = state.classes[0], state.statistics, len(state.table)
    tails, members = work.posterior, work.expected  # Both are overwritten.
    columns, features = rows.tiles.shape[1], rows.features.shape[1]
    for offset in range(0, len(rows.nodes) * padded(classes), LANES):
        store(work.node_sums, offset, splat(0.0))
    for group in range(classes):
        for column in range(columns):
            statistics[cells + column, group] = 0.0
        for feature in range(features):
            work.feature_table[feature, group] = 0.0

    for tile in range(len(rows.tiles)):
        here = tile * padded(classes) * TILE
        for group in range(classes - 2, -1, -1):  # Now the chance of this class or a later one.
            at = here + group * TILE
            add_to(tails, at, load_tile(tails, at + TILE))
        for group in range(classes):
            store(members, group * TILE, splat_tile(0.0))

        for row in range(min(TILE, len(rows.counts) - tile * TILE)):
            left = element(rows.counts, tile * TILE + row)
            if left <= _FEW:
                for _ in range(left):
                    point, group = rng.random(), 0
                    for at in range(here + TILE + row, here + classes * TILE, TILE):
                        group += point < element(tails, at)
                    state.labels[tile * TILE + row] = group
                    _seat(rows, work, tile, row, group, int64(1))
                continue
            for group in range(classes):
                later, at = 0, here + group * TILE + row
                if left and group < classes - 1:
                    later = binomial(rng, left, element(tails, at + TILE) / element(tails, at))
                _seat(rows, work, tile, row, group, left - later)
                left = later

        for group in range(classes):
            drawn = load_tile(members, group * TILE)
            statistics[cells, group] += total(drawn)
            for column in range(1, columns):
                x = load_tile(rows.tiles, (tile * columns + column) * TILE)
                statistics[cells + column, group] += total(drawn * x)
            for feature in range(features):
                y = load_tile(rows.features, (tile * features + feature) * TILE)
                work.feature_table[feature, group] += total(drawn * y)

    count_answers(rows, work.node_sums, classes, statistics)
    for feature in range(features):
        for group in range(classes):
            statistics[rows.feature_cells[feature], group] = work.feature_table[feature, group]
    return Outcome(0, 0, False, work.log_likelihood[0])
