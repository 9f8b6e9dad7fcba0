"""Draw every respondent's class, given the parameters."""

from numpy.random import Generator

from bayeslcr.kernels.likelihood.rows import collect_answers
from bayeslcr.kernels.likelihood.slab import padded
from bayeslcr.kernels.numerics.jit import kernel
from bayeslcr.kernels.numerics.lanes import (
    LANES,
    TILE,
    element,
    load,
    load_tile,
    one_hot,
    splat,
    splat_tile,
    store,
    total,
)
from bayeslcr.kernels.numerics.variates import binomial
from bayeslcr.kernels.state import CLASSES, Rows, State, Work

_FEW = 12  # respondents in a row, up to which they are drawn one by one


@kernel
def draw_labels(rng: Generator, rows: Rows, state: State, work: Work) -> None:
    """Draw labels from ``work.posterior``, and recount the statistics.

    A row that stands for several respondents is shared out by a multinomial draw.
    """
    leaves, tiles, posterior, drawn, sums = (
        rows.leaves,
        rows.tiles,
        work.posterior,
        work.expected,
        work.sums,
    )
    classes, statistics, cells = state.counters[CLASSES], state.statistics, rows.heads[-1]
    width, nodes, groups, columns = (
        padded(classes),
        len(rows.nodes),
        leaves.shape[1],
        tiles.shape[1],
    )
    for offset in range(0, nodes * width, LANES):
        store(sums, offset, splat(0.0))
    for place in range(cells, len(statistics)):
        for group in range(classes):
            statistics[place, group] = 0.0

    for tile in range(len(tiles)):
        here = tile * width * TILE
        for group in range(classes - 2, -1, -1):  # Now the chance of this class or a later one.
            at = here + group * TILE
            store(posterior, at, load_tile(posterior, at) + load_tile(posterior, at + TILE))
        for group in range(width):
            store(drawn, group * TILE, splat_tile(0.0))
        for row in range(min(TILE, len(rows.weights) - tile * TILE)):
            left, group = int(element(tiles, tile * columns * TILE + row)), 0
            several = left > _FEW
            while left:
                taken = 1
                if not several:
                    point, group = rng.random(), 0
                    for at in range(here + TILE + row, here + classes * TILE, TILE):
                        group += point < element(posterior, at)
                    state.labels[tile * TILE + row] = group
                elif group < classes - 1:
                    at = here + group * TILE + row
                    taken = left - binomial(
                        rng, left, element(posterior, at + TILE) / element(posterior, at)
                    )
                else:
                    taken = left
                drawn[group * TILE + row] += taken
                block, change = (
                    group // LANES * LANES * nodes,
                    one_hot(group % LANES) * splat(float(taken)),
                )
                for at in range(tile * groups * TILE + row, (tile + 1) * groups * TILE, TILE):
                    node = block + element(leaves, at)
                    store(sums, node, load(sums, node) + change)
                left -= taken
                group += 1
        for group in range(classes):
            members = load_tile(drawn, group * TILE)
            statistics[cells, group] += total(members)
            for column in range(1, columns):
                x = load_tile(tiles, (tile * columns + column) * TILE)
                statistics[cells + column, group] += total(members * x)
    collect_answers(rows, work, statistics)
