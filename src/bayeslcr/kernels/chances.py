"""The chance of each completion of a row's missing predictors, given its known ones."""

import math

import numpy as np

from bayeslcr.kernels.numerics.arrays import Vector
from bayeslcr.kernels.numerics.jit import kernel
from bayeslcr.kernels.numerics.lanes import TILE, add_to, load_tile, splat_tile, store
from bayeslcr.kernels.state import Rows, Work


@kernel
def weigh_completions(rows: Rows, work: Work, log_shares: Vector) -> None:
    """Fill ``work.completion_chances``: each base times its shares, scaled to add up to one."""
    incomplete, chances = rows.incomplete, work.completion_chances
    if not len(log_shares) or not len(chances):
        return
    shares, totals = np.zeros(len(log_shares)), np.zeros(TILE)
    for place in range(len(shares)):
        shares[place] = math.exp(log_shares[place]) + 1e-30
    for tile in range(len(incomplete.layers) - 1):
        first, last = incomplete.layers[tile] * TILE, incomplete.layers[tile + 1] * TILE
        store(totals, 0, splat_tile(0.0))
        for at in range(first, last, TILE):
            for completion in range(at, at + TILE):
                odds = incomplete.base[completion]
                for predictor in range(incomplete.places.shape[1]):
                    odds *= shares[incomplete.places[completion, predictor]]
                chances[completion] = odds
            add_to(totals, 0, load_tile(chances, at))
        for at in range(first, last, TILE):
            store(chances, at, load_tile(chances, at) / load_tile(totals, 0))
