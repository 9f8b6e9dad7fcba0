"""The completions of rows that lack a predictor, as the arrays that kernels take."""

import numpy as np
from scipy import sparse

from bayeslcr.data.predictors.completions import Completions
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.kernels.numerics.lanes import TILE
from bayeslcr.kernels.state import IncompleteRows
from bayeslcr.sampling.buffers import aligned


def all_complete(rows: int) -> IncompleteRows:
    return IncompleteRows(
        layers=np.zeros(-(-rows // TILE) + 1, np.int64),
        design=np.zeros((0, 0, TILE)),
        base=np.zeros(0),
        chances=np.zeros(0),
        places=np.zeros((0, 0), np.int32),
        lacking=np.zeros((0, 0), bool),
        start=np.zeros(0),
        shapes=np.zeros(0),
        bounds=np.zeros(1, np.int64),
        cell_predictors=np.zeros(0, np.int64),
        member_starts=np.zeros(1, np.int64),
        members=np.zeros(0, np.int64),
    )


def by_completions(completions: Completions, rows: Integers) -> Integers:
    """An order of these rows in which a tile's have about as many completions as each other."""
    sizes = np.diff(completions.starts) * completions.incomplete
    return np.argsort(sizes[rows], kind="stable")


def in_tile_order(
    completions: Completions, firsts: Integers, sets: Integers
) -> tuple[Integers, Integers]:
    """Sets of merged rows, as ``merge_rows`` gives them, in that order."""
    if not completions.incomplete.any():
        return firsts, sets
    order = by_completions(completions, firsts)
    return firsts[order], np.argsort(order)[sets]


def lay_out_incomplete(
    completions: Completions, design: Floats, rows: Integers, weights: Floats
) -> IncompleteRows:
    """For these ``rows`` in turn, where ``design`` has a line for every completion.

    ``weights`` are those of all the rows that were completed, and not only of these.
    """
    distribution = completions.distribution
    is_incomplete = completions.incomplete[rows]
    if not is_incomplete.any():
        return all_complete(len(rows))
    spare = -len(rows) % TILE
    sizes = np.diff(completions.starts)[rows]
    depths = np.pad(sizes * is_incomplete, (0, spare)).reshape(-1, TILE).max(axis=1)
    layers = np.append(0, depths.cumsum())

    # Every row of a tile that has layers is in them, and so are the blanks after the last row.
    sizes = sizes * (depths[np.arange(len(rows)) // TILE] > 0)
    owners = np.repeat(np.arange(len(rows)), sizes)
    number = np.arange(len(owners)) - np.repeat(sizes.cumsum() - sizes, sizes)
    sources = completions.starts[rows][owners] + number
    layer, lane = layers[owners // TILE] + number, owners % TILE

    tiled = aligned((layers[-1], design.shape[1], TILE))
    tiled[layer, :, lane] = design[sources]
    base, chances = np.zeros((2, layers[-1], TILE))
    if depths[-1]:
        base[layers[-2]] = chances[layers[-2]] = 1.0
    base[layer, lane], chances[layer, lane] = (
        completions.base[sources],
        completions.chances()[sources],
    )
    places = np.zeros((base.size, completions.places.shape[1]), np.int32)
    places[layer * TILE + lane] = completions.places[sources]

    bounds, counted = distribution.bounds, is_incomplete[owners]
    cells = np.searchsorted(bounds, completions.places[sources[counted]], "right") - 1
    pairs = cells.ravel(), np.repeat(owners[counted], cells.shape[1])
    members = sparse.csr_array((np.ones(cells.size), pairs), (len(bounds) - 1, len(rows)))
    learned = [each.learned for each in distribution.conditionals]
    tables = [len(each.table) for each in distribution.learned]
    return IncompleteRows(
        layers=layers,
        design=tiled,
        base=base.ravel(),
        chances=chances.ravel(),
        places=places,
        lacking=np.ascontiguousarray(completions.bins[rows][:, learned] < 0),
        start=np.log(distribution.shares),
        shapes=distribution.prior + (weights * ~completions.incomplete) @ completions.tallies(),
        bounds=bounds,
        cell_predictors=np.repeat(np.arange(len(tables)), tables).astype(np.int64),
        member_starts=members.indptr.astype(np.int64),
        members=members.indices.astype(np.int64),
    )
