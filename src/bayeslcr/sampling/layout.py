"""Coded data as the arrays that kernels take: see ``kernels/state.py``."""

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.predictors.completions import Completions
from bayeslcr.kernels.numerics.arrays import Floats, Integers, empty_arrays
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE, LANES
from bayeslcr.kernels.numerics.singles import WIDE_BLOCK_SIZE
from bayeslcr.kernels.state import IncompleteRows, Rows
from bayeslcr.model.curves.emissions import CurveEmissions
from bayeslcr.model.emissions import Emissions
from bayeslcr.model.model import Model
from bayeslcr.model.observations import Observations, merge_rows
from bayeslcr.sampling.alignment import blocked
from bayeslcr.sampling.buffers import family_codes
from bayeslcr.sampling.copula_layout import NO_COPULA, lay_out_copula
from bayeslcr.sampling.curve_layout import NO_CURVES, lay_out_curves, visits_of
from bayeslcr.sampling.dependence_layout import NO_DEPENDENCE, lay_out_dependence
from bayeslcr.sampling.group_layout import NO_GROUPS, lay_out_groups
from bayeslcr.sampling.incomplete_layout import all_complete, by_completions
from bayeslcr.sampling.panel_layout import (
    ONE_TIME,
    in_kernel_order,
    lay_out_panel,
    occasion_positions,
)

_MOST_NODES = 256  # leaves for one set of items, so that the trie's tables stay in cache
_ROWS_A_NODE = 6  # a node costs about as much as this many rows save by it
_NO_ITEMS = empty_arrays(
    Rows,
    nodes=np.zeros((1, 2), np.int32),
    queue=np.zeros((0, 2), np.int64),
    item_count=0,
    emission_count=0,
    panel=ONE_TIME,
    curves=NO_CURVES,
    groups=NO_GROUPS,
    dependence=NO_DEPENDENCE,
    copula=NO_COPULA,
    incomplete=all_complete(0),
)


def merge_units(
    model: Model, observations: Observations, completions: Completions
) -> tuple[Integers, Integers]:
    """Merge identical rows. Returns the rows to keep, and each row's position among those.

    They are sorted by their numbers of completions or of visits, so that blocks need few layers.
    """
    firsts, sets = merge_rows(*observations.arrays().values(), completions.numbers)
    order = by_completions(completions, firsts)
    if (probabilities := observations.completion_probabilities) is not None:
        order = order[
            np.argsort(np.count_nonzero(probabilities[firsts[order]], axis=1), kind="stable")
        ]
    if observations.times is not None and not completions.incomplete.any():
        order = np.argsort(np.isnan(observations.times[firsts]).sum(axis=1), kind="stable")
    return firsts[order], np.argsort(order)[sets]


def lay_out(
    model: Model,
    observations: Observations,
    counts: NDArray[np.number],
    weights: NDArray[np.number],
    incomplete: IncompleteRows | None = None,
    single_precision: bool = True,
) -> Rows:
    """Build the `Rows` that kernels read.

    Only EM and Hamiltonian moves use the ``single_precision`` copy.
    """
    emissions, design = model.emissions, np.array(observations.design, float, order="C")
    weights, totals = np.array(weights, np.float64), np.zeros((model.item_offsets[-1], 1))
    known = np.zeros(0, np.int8) if observations.known is None else np.array(observations.known)
    columns = [weights, *design.T[1:]]  # See ``Rows.design_blocks``.
    rows = _NO_ITEMS._replace(
        answers=np.zeros((len(design), 0), np.int8),
        design=design,
        known=known,
        counts=np.array(counts, np.int64),
        weights=weights,
        item_offsets=model.item_offsets,
        families=family_codes(model),
        totals=totals,
        design_blocks=blocked(columns, len(design), np.float64),
        gram=np.ascontiguousarray(design.T @ (design * weights[:, None]) / weights.sum()),
        item_count=len(emissions.items),
        emission_count=len(emissions.blocks),
        panel=lay_out_panel(model.structure, observations, weights),
        groups=lay_out_groups(model.structure, observations, counts, weights),
        incomplete=incomplete or all_complete(len(design)),
    )
    if isinstance(emissions, CurveEmissions):
        curves, constants = lay_out_curves(emissions, observations)
        return rows._replace(curves=curves, constants=constants)
    rows = _with_items(rows, emissions, observations.by_occasion())
    # That pass is for the plain model. A measured item's sums, for one, need all their digits.
    is_plain = not (
        emissions.features.size or rows.incomplete.base.size or known.size or rows.groups.classes
    )
    if single_precision and is_plain and rows.leaves.size and rows.panel.waves == 1:
        singles = blocked(columns, len(design), np.float32, WIDE_BLOCK_SIZE)
        return rows._replace(single_design_blocks=singles)
    return rows


def _with_items(rows: Rows, emissions: Emissions, occasions: Observations) -> Rows:
    """Add the occasions' answers and sufficient statistics, and fill in their totals."""
    waves, totals = rows.panel.waves, rows.totals
    answers, by_occasion = in_kernel_order(occasions.answers, waves), rows.weights.repeat(waves)
    coded = np.flatnonzero(~emissions.is_measured)
    item_offsets, sizes = emissions.item_offsets[coded], np.diff(emissions.item_offsets)[coded]

    dependence, nodes, leaves = NO_DEPENDENCE, rows.nodes, list[NDArray[np.int32]]()
    if emissions.dependence:
        groups = in_kernel_order(occasions.groups, waves)
        dependence = lay_out_dependence(emissions, answers, groups, waves)
    else:
        nodes, leaves = _trie(answers, item_offsets, sizes)

    features, constants = emissions.statistics(occasions.values)
    totals[emissions.features, 0] = [by_occasion @ feature for feature in features]
    for offset, size, given in zip(item_offsets, sizes, occasions.answers.T, strict=True):
        tallies = np.bincount(given + 1, by_occasion, size)[1:]
        totals[offset : offset + size, 0] = tallies.sum(), *tallies
    return rows._replace(
        answers=np.require(occasions.answers, np.int8, ["C", "W"]),
        constants=constants.reshape(-1, waves).sum(axis=1),
        nodes=nodes,
        leaves=blocked(leaves, len(answers), np.int32),
        feature_positions=emissions.features,
        features=blocked(
            [in_kernel_order(each, waves) for each in features], len(answers), np.float64
        ),
        dependence=dependence,
        copula=lay_out_copula(emissions, in_kernel_order(occasions.values, waves)),
    )


def values_of(emissions: Emissions, rows: Rows) -> Floats:
    """Recover the (N W, measured item) values that were laid out, from their first two features."""
    offsets = emissions.item_offsets[np.flatnonzero(emissions.is_measured)]
    firsts = np.searchsorted(emissions.features, offsets)
    present, values = (_unblocked(rows.features[:, at], rows) for at in (firsts, firsts + 1))
    return np.where(present > 0, values, np.nan)


def occasion_weights(emissions: Emissions, rows: Rows) -> Floats:
    """Return the rows' weights at each wave in turn, with 0 where a person missed the wave."""
    if rows.panel.waves == 1:
        return rows.weights
    attended = (rows.answers >= 0).any(axis=1) | ~np.isnan(values_of(emissions, rows)).all(axis=1)
    return (attended.reshape(len(rows.weights), -1).T * rows.weights).ravel()


def observations_of(model: Model, rows: Rows) -> Observations:
    """Recover the observations that were laid out, with each row's mean design."""
    count, waves = len(rows.weights), rows.panel.waves
    groups, known = np.zeros(count * waves, np.int8), rows.known if len(rows.known) else None
    if isinstance(model.emissions, CurveEmissions):
        answers, values, times = visits_of(model.emissions, rows.curves)
        return Observations(answers, values, rows.design, groups, known, times=times)
    values = values_of(model.emissions, rows)
    if model.emissions.dependence:
        groups = rows.dependence.groups[occasion_positions(count, waves)]
    if waves == 1:
        nesting = rows.groups.of_row[:count] if rows.groups.classes else None
        return Observations(rows.answers, values, rows.design, groups, known, nesting=nesting)
    answers = rows.answers.reshape(count, waves, rows.answers.shape[1])
    values = values.reshape(count, waves, values.shape[1])
    mean_design = rows.panel.mean_design[:, None], np.ones((count, 1))
    return Observations(
        answers, values, rows.design, groups.reshape(count, waves), None, *mean_design
    )


def some_units(
    model: Model, rows: Rows, chosen: Integers, weights: Floats, *, single_precision: bool
) -> Rows:
    """Lay out the chosen rows, each once with a new weight, and with its mean design."""
    observations = observations_of(model, rows)[chosen]
    return lay_out(
        model, observations, np.ones(len(chosen)), weights, single_precision=single_precision
    )


def with_queue(rows: Rows) -> Rows:
    """Add ``Rows.queue``: an order in which rows with the same answers are adjacent."""
    sets = merge_rows(rows.answers)[1]
    order = np.argsort(sets, kind="stable")
    return rows._replace(queue=np.column_stack([order, np.diff(sets[order], prepend=-1) == 0]))


def _trie(
    answers: NDArray[np.int8], item_offsets: Integers, sizes: Integers
) -> tuple[NDArray[np.int32], list[NDArray[np.int32]]]:
    """Build the trie. Returns ``Rows.nodes``, and the rows' leaves for each set of items.

    Each item adds a level with a node for every pattern of the set's answers so far. When those
    grow too many, the set is closed, and the next starts from the root.
    """
    most = min(_MOST_NODES, len(answers) // _ROWS_A_NODE)
    nodes, leaves = [np.zeros((1, 2), np.int64)], []
    level_start, level_size = 0, 1
    row_nodes = np.zeros(len(answers), np.int32)  # each row's node, within the last level
    for item, (offset, size) in enumerate(zip(item_offsets, sizes, strict=True)):
        code = answers[:, item].astype(np.int32) + 1
        patterns = row_nodes * np.int32(size) + code
        seen = np.bincount(patterns, minlength=level_size * size) > 0
        parents_start = level_start
        if item and seen.sum() > most:
            leaves.append((row_nodes + np.int32(level_start)) * np.int32(LANES))
            parents_start, patterns = 0, code
            seen = np.bincount(patterns, minlength=size) > 0
        parents, codes = np.divmod(np.flatnonzero(seen), size)
        nodes.append(np.column_stack([parents_start + parents, offset + codes]))
        level_start, level_size = level_start + level_size, len(codes)
        row_nodes = (np.cumsum(seen, dtype=np.int32) - 1)[patterns]
    leaves.append((row_nodes + np.int32(level_start)) * np.int32(LANES))
    return np.concatenate(nodes).astype(np.int32), leaves


def _unblocked(blocks: Floats, rows: Rows) -> Floats:
    flat = blocks.mT.reshape(len(blocks) * BLOCK_SIZE, blocks.shape[1])
    return flat[occasion_positions(len(rows.counts), rows.panel.waves)]
