"""The pass over the rows for a model with links, whose lines ``links.py`` makes.

A row adds up its lines, which gives its log likelihood in each component. With e the outliers'
share and U the chance of its answers at random, its likelihood in a class is

    L = (1 - e) (the weighted sum over the class's nodes) + e U.

So an outlier has a class too, of which its answers say nothing. From L on, it is the plain pass.
"""

import math

from bayeslcr.kernels.likelihood.links import (
    NOTHING,
    START,
    collect_links,
    first_line,
    outlier_logs,
    tabulate_links,
    width_of,
)
from bayeslcr.kernels.likelihood.rows import pass_slabs
from bayeslcr.kernels.likelihood.slab import (
    CLASSES,
    COLUMNS,
    COUNTS,
    FREEZE,
    FROZEN,
    KEEP,
    TASK,
    clear_sums,
    mix_classes,
    write_odds,
)
from bayeslcr.kernels.numerics.arrays import Vector
from bayeslcr.kernels.numerics.jit import boolean, inlined, int64, routine
from bayeslcr.kernels.numerics.lanes import (
    TILE,
    add_to,
    element,
    exp,
    fma,
    largest,
    load_tile,
    maximum,
    padded,
    splat_tile,
    store,
    total,
)
from bayeslcr.kernels.state import Rows, State, Work


@routine
def run_linked_pass(rows: Rows, state: State, work: Work, task: int) -> float:
    """The routine behind `pass_rows` for a model with links."""
    if not task & FROZEN:
        tabulate_links(rows, state, work)
    likelihood = pass_slabs(rows, state, work, task, int64(0))
    if task & COUNTS:
        collect_links(rows, state, work)
    return likelihood


@inlined
def _feature(rows: Rows, row: int, feature: int) -> float:
    return element(
        rows.features, (row // TILE * rows.features.shape[1] + feature) * TILE + row % TILE
    )


@inlined
def weigh_components(
    rows: Rows, work: Work, row: int, width: int, log_share: float, out: Vector
) -> tuple[float, float]:
    """Write a row's likelihood in each component, with a factor taken out.

    Returns the log of that factor, and e U over it.
    """
    links, table = rows.links, work.links.table
    stride, clusters = table.shape[1], links.lines.shape[1]
    features = first_line(rows, element(links.groups, row)) + len(links.pattern_starts) - 1
    peaks = splat_tile(-math.inf)
    for lane in range(0, width, TILE):
        summed = load_tile(table, START * stride + lane)
        for at in range(row * clusters, (row + 1) * clusters):
            summed += load_tile(table, element(links.lines, at) * stride + lane)
        for feature in range(rows.features.shape[1]):
            line = load_tile(table, (features + feature) * stride + lane)
            summed = fma(splat_tile(_feature(rows, row, feature)), line, summed)
        store(out, lane, summed)
        peaks = maximum(peaks, summed)
    peak, random = largest(peaks), 0.0
    if len(links.random_logs):
        log_random = log_share + element(links.random_logs, row)
        peak = max(peak, log_random)
        random = math.exp(log_random - peak)
    for lane in range(0, width, TILE):
        store(out, lane, exp(load_tile(out, lane) - splat_tile(peak)))
    return peak, random


@inlined
def class_total(components: Vector, member: int, nodes: int) -> float:
    """The sum over one class's nodes, which are one or whole tiles."""
    if nodes == 1:
        return element(components, member)
    summed = splat_tile(0.0)
    for at in range(member * nodes, (member + 1) * nodes, TILE):
        summed += load_tile(components, at)
    return total(summed)


@inlined
def _scale_class(components: Vector, member: int, nodes: int, factor: float) -> None:
    if nodes == 1:
        components[member] *= factor
        return
    for at in range(member * nodes, (member + 1) * nodes, TILE):
        store(components, at, load_tile(components, at) * splat_tile(factor))


@inlined
def _tally(rows: Rows, work: Work, slab: int, row: int, width: int, weights: Vector) -> None:
    """Add a row's weight in each component to the sums of its lines."""
    links, sums = rows.links, work.links.sums
    stride, clusters = sums.shape[2], links.lines.shape[1]
    features = first_line(rows, element(links.groups, row)) + len(links.pattern_starts) - 1
    for lane in range(0, width, TILE):
        here, weight = slab * sums.shape[1] * stride + lane, load_tile(weights, lane)
        add_to(sums, here + START * stride, weight)
        for at in range(row * clusters, (row + 1) * clusters):
            add_to(sums, here + element(links.lines, at) * stride, weight)
        for feature in range(rows.features.shape[1]):
            moment = splat_tile(_feature(rows, row, feature)) * weight
            add_to(sums, here + (features + feature) * stride, moment)


@routine
def linked_slab(rows: Rows, work: Work, slab: int) -> None:
    """Fill the slab's lines of ``work.sums`` and ``work.links.sums``."""
    links, room, tiles = rows.links, work.links, len(rows.tiles)
    task, classes, columns = work.board[TASK], work.board[CLASSES], work.board[COLUMNS]
    width, nodes = width_of(links, classes), links.nodes.shape[1]
    likelihood = work.frozen if task & (FREEZE | FROZEN) else work.posterior
    components, inverses = room.components[slab], room.inverses[slab]
    log_share, outliers = outlier_logs(links, room)[0], 0.0

    clear_sums(work, slab, int64(0))
    if task & COUNTS:
        for at in range(slab * room.table.size, (slab + 1) * room.table.size, TILE):
            store(room.sums, at, splat_tile(0.0))

    begin = tiles * slab // len(work.sums)
    for tile in range(begin, tiles * (slab + 1) // len(work.sums)):
        here = (tile if task & KEEP else begin) * padded(classes) * TILE
        source = tile * padded(classes) * TILE if task & (FREEZE | FROZEN) else here
        count = min(TILE, len(rows.weights) - tile * TILE)
        if not task & FROZEN:
            for member in range(classes):  # Rows after the last have no weight, but need a value.
                store(likelihood, source + member * TILE, splat_tile(1.0))
            for place in range(count):
                row = tile * TILE + place
                peak, random = weigh_components(
                    rows, work, row, width, log_share, components[place]
                )
                work.scales[row] = peak
                inverses[place, -1] = random
                for member in range(classes):
                    in_class = class_total(components[place], member, nodes) + random
                    likelihood[source + member * TILE + place] = in_class
                    inverses[place, member] = 1.0 / in_class

        line = slab * work.sums.shape[1]
        write_odds(rows, work, tile, likelihood, source, here, line)
        mix_classes(
            rows,
            work,
            tile,
            likelihood,
            source,
            here,
            line,
            task,
            classes,
            columns,
            int64(0),
            boolean(True),
        )

        if task & COUNTS:
            for place in range(count):
                row = tile * TILE + place
                for member in range(classes):
                    chance = element(work.posterior, here + member * TILE + place)
                    factor = element(rows.weights, row) * chance * inverses[place, member]
                    _scale_class(components[place], member, nodes, factor)
                    outliers += factor * inverses[place, -1]
                _tally(rows, work, slab, row, width, components[place])
    if task & COUNTS:
        room.sums[slab, NOTHING, 0] = outliers
