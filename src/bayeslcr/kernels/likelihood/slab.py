"""The work on one slab of rows, a tile of sixteen at a time.

Look-ups in the trie have a class in each lane. All else has a row in each lane, so that sums over
classes need no shuffling and no lane is wasted. A transpose takes one layout to the other.
"""

from bayeslcr.kernels.numerics.jit import kernel
from bayeslcr.kernels.numerics.lanes import (
    EXP_FLOOR,
    LANES,
    TILE,
    element,
    exp,
    fma,
    fold,
    load,
    load_tile,
    log,
    maximum,
    splat,
    splat_tile,
    store,
    total,
    transpose,
)
from bayeslcr.kernels.state import Rows, Work

# What a pass does besides the coefficients' gradient.
VALUE = 1  # compute the log likelihood
COUNTS = 2  # tally the expected answers by class
KEEP = 4  # leave every row's probabilities in Work.posterior and Work.expected
FREEZE = 8  # leave every row's answer likelihood in Work.frozen
FROZEN = 16  # read it from there, as the answer probabilities have not changed

# Positions in Work.board. With LOGS the trie holds logs, as products could underflow.
TICKET, DONE, TASK, GROUPS, ACTIVE, LOGS, CLOSED = BOARD = range(7)


@kernel
def padded(classes: int) -> int:
    """The number of lanes that so many classes take."""
    return (classes + LANES - 1) // LANES * LANES


@kernel
def pass_slab(rows: Rows, work: Work, slab: int) -> None:
    """Fill the slab's line of ``work.sums``.

    It holds the trie's tallies, then four partial sums for each class of each included column's
    gradient, of the class sizes, and last of the log likelihood.
    """
    tiles, leaves, active, table, sums = rows.tiles, rows.leaves, work.active, work.table, work.sums
    task, classes, columns = work.board[TASK], work.board[GROUPS], work.board[ACTIVE]
    logs, width, nodes, groups = work.board[LOGS], padded(classes), len(rows.nodes), leaves.shape[1]
    expected, posterior, slopes = work.expected, work.posterior, nodes * width
    likelihood = work.frozen if task & (FREEZE | FROZEN) else posterior
    tallies = slab * sums.shape[1]
    gradient = tallies + slopes
    sizes = gradient + columns * classes * LANES
    value = sizes + classes * LANES
    for offset in range(tallies if task & COUNTS else gradient, value + LANES, LANES):
        store(sums, offset, splat(0.0))
    begin = len(tiles) * slab // len(sums)

    for tile in range(begin, len(tiles) * (slab + 1) // len(sums)):
        here = (tile if task & KEEP else begin) * width * TILE
        source = tile * width * TILE if task & (FREEZE | FROZEN) else here
        design, leaf = tile * tiles.shape[1] * TILE, tile * groups * TILE

        for lane in range(0, 0 if task & FROZEN else width, LANES):
            for row in range(0, TILE, LANES):
                a = b = c = d = splat(0.0 if logs else 1.0)
                for at in range(leaf + row, leaf + groups * TILE, TILE):
                    e = load(table, lane * nodes + element(leaves, at))
                    f = load(table, lane * nodes + element(leaves, at + 1))
                    g = load(table, lane * nodes + element(leaves, at + 2))
                    h = load(table, lane * nodes + element(leaves, at + 3))
                    if logs:
                        a, b, c, d = a + e, b + f, c + g, d + h
                    else:
                        a, b, c, d = a * e, b * f, c * g, d * h
                a, b, c, d = transpose(a, b, c, d)
                store(likelihood, source + lane * TILE + row, a)
                store(likelihood, source + (lane + 1) * TILE + row, b)
                store(likelihood, source + (lane + 2) * TILE + row, c)
                store(likelihood, source + (lane + 3) * TILE + row, d)
        if logs and not task & FROZEN:
            peak = load_tile(likelihood, source)
            for at in range(source, source + classes * TILE, TILE):
                peak = maximum(peak, load_tile(likelihood, at))
            for at in range(source, source + width * TILE, TILE):
                shifted = exp(load_tile(likelihood, at) - peak)
                store(likelihood, at, shifted if at < source + classes * TILE else splat_tile(0.0))
            store(work.scales, tile * TILE, peak)

        # Without predictors the table holds the shares themselves, and not log odds.
        # With them it holds log odds against the first class, which then needs no work.
        first = 1 if columns > 1 else 0
        peak = splat_tile(0.0)
        for group in range(first, classes):
            linear = splat_tile(element(table, slopes + group))
            for column in range(1, columns):
                slope = splat_tile(element(table, slopes + column * classes + group))
                linear = fma(
                    slope, load_tile(tiles, design + element(active, column) * TILE), linear
                )
            store(expected, here + group * TILE, linear)
            peak = maximum(peak, linear)
        if first and not total(peak) < -EXP_FLOOR:
            store(expected, here, exp(splat_tile(0.0) - peak))
        elif first:
            peak = splat_tile(0.0)
            store(expected, here, splat_tile(1.0))
        before = after = splat_tile(0.0)
        for at in range(0, classes * TILE, TILE):
            odds = load_tile(expected, here + at)
            if first and at:
                odds = exp(odds - peak)
                store(expected, here + at, odds)
            before += odds
            odds *= load_tile(likelihood, source + at)
            store(posterior, here + at, odds)
            after += odds
        weights, before = load_tile(tiles, design), splat_tile(1.0) / before
        if task & VALUE:
            own = log(after * before)
            if logs:
                own += load_tile(work.scales, tile * TILE)
            store(work.values, tile * TILE, own)
            store(sums, value, load(sums, value) + fold(weights * own))

        after = splat_tile(1.0) / after
        for group in range(classes):
            prior = load_tile(expected, here + group * TILE) * before
            chance = load_tile(posterior, here + group * TILE) * after
            store(expected, here + group * TILE, prior)
            store(posterior, here + group * TILE, chance)
            residual, at = weights * (chance - prior), gradient + group * LANES
            store(sums, at, load(sums, at) + fold(residual))
            store(
                sums,
                sizes + group * LANES,
                load(sums, sizes + group * LANES) + fold(weights * prior),
            )
            for column in range(1, columns if group else 0):
                x, at = (
                    load_tile(tiles, design + element(active, column) * TILE),
                    at + classes * LANES,
                )
                store(sums, at, load(sums, at) + fold(x * residual))

        for lane in range(0, width if task & COUNTS else 0, LANES):
            for row in range(0, TILE, LANES):
                at, scale = here + lane * TILE + row, load(tiles, design + row)
                a, b = scale * load(posterior, at), scale * load(posterior, at + TILE)
                c, d = (
                    scale * load(posterior, at + 2 * TILE),
                    scale * load(posterior, at + 3 * TILE),
                )
                a, b, c, d = transpose(a, b, c, d)
                for at in range(leaf + row, leaf + groups * TILE, TILE):
                    node = tallies + lane * nodes + element(leaves, at)
                    store(sums, node, load(sums, node) + a)
                    node = tallies + lane * nodes + element(leaves, at + 1)
                    store(sums, node, load(sums, node) + b)
                    node = tallies + lane * nodes + element(leaves, at + 2)
                    store(sums, node, load(sums, node) + c)
                    node = tallies + lane * nodes + element(leaves, at + 3)
                    store(sums, node, load(sums, node) + d)
