"""The arrays for a panel study: see ``kernels/likelihood/panel/``."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayeslcr.kernels.likelihood.panel.transitions import ORIGINS
from bayeslcr.kernels.numerics.arrays import Floats, Integers, empty_arrays
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE, LANES
from bayeslcr.kernels.state import PanelRows, PanelWork, Rows
from bayeslcr.model.observations import Observations
from bayeslcr.model.structures.base import Structure
from bayeslcr.model.structures.transitions import TransitionStructure
from bayeslcr.sampling.alignment import aligned

ONE_TIME = empty_arrays(PanelRows, waves=1, intercept_matrices=0, collinearity=1.0)
NO_PANEL_WORK = empty_arrays(PanelWork, emission_pass=0, emit=0, tally=0)


def occasion_positions(people: int, waves: int) -> Integers:
    """Return where the kernels keep each occasion, for the occasions in order of their people."""
    blocks, lanes = np.divmod(np.arange(people)[:, None], BLOCK_SIZE)
    return ((blocks * waves + np.arange(waves)) * BLOCK_SIZE + lanes).ravel()


def in_kernel_order(by_occasion: NDArray[Any], waves: int) -> NDArray[Any]:
    """Put an (N W, ...) array in the kernels' order, with zeros for the people after the last."""
    if waves == 1:
        return by_occasion
    people = len(by_occasion) // waves
    shape = ((people + -people % BLOCK_SIZE) * waves, *by_occasion.shape[1:])
    ordered = np.zeros(shape, by_occasion.dtype)
    ordered[occasion_positions(people, waves)] = by_occasion
    return ordered


def lay_out_panel(structure: Structure, observations: Observations, weights: Floats) -> PanelRows:
    """Cut the people's completions into layers. A person's own must come before any padding."""
    design, probabilities = observations.transition_design, observations.completion_probabilities
    if not isinstance(structure, TransitionStructure):
        return ONE_TIME
    assert design is not None and probabilities is not None
    people, completions, intervals, columns = design.shape
    mean_design = np.einsum("im,imtq->itq", probabilities, design)
    gram = np.einsum("i,itp,itq->pq", weights, mean_design, mean_design) / intervals / weights.sum()
    sds = np.sqrt(np.diag(gram)) + 1e-300

    padding = [(0, -people % BLOCK_SIZE), (0, 0)]
    probabilities = np.pad(probabilities, padding).reshape(-1, BLOCK_SIZE, completions).mT
    probabilities[:, 0] += probabilities.sum(axis=1) == 0  # for the people after the last
    is_layer = probabilities.any(axis=2)
    by_block = np.pad(design.reshape(people, -1), padding)
    by_block = by_block.reshape(len(probabilities), BLOCK_SIZE, completions, intervals * columns)
    layered = aligned((is_layer.sum(), intervals * columns, BLOCK_SIZE))
    layered[:] = np.moveaxis(by_block, 1, -1)[is_layer]
    return PanelRows(
        waves=structure.waves,
        intercept_matrices=structure.study.matrices,
        layers=np.append(0, is_layer.sum(axis=1).cumsum()),
        probabilities=probabilities[is_layer].ravel(),
        design=layered,
        mean_design=mean_design,
        mean_squares=np.diag(gram).copy(),
        collinearity=float(
            np.linalg.eigvalsh(gram / np.outer(sds, sds).clip(1e-300)).max(initial=1.0)
        ),
    )


def panel_work(rows: Rows, capacity: int, chunks: int) -> PanelWork:
    """Allocate the buffers, without the addresses."""
    panel, nodes = rows.panel, max(rows.dependence.nodes.shape[1], 1)
    waves, columns, completions = panel.waves, len(panel.mean_squares), np.diff(panel.layers).max()

    def by_class(count: int) -> Floats:
        return aligned((chunks, count * capacity * BLOCK_SIZE))

    return NO_PANEL_WORK._replace(
        coefficients=np.zeros((panel.intercept_matrices + columns, capacity, capacity)),
        odds_ratios=by_class(capacity),
        transitions=by_class(completions * (waves - 1) * capacity),
        emissions=by_class(waves * nodes),
        backward=by_class(completions * waves * nodes),
        likelihoods=by_class(1),
        forward=by_class(nodes),
        leaving=by_class(nodes),
        moves=by_class(capacity),
        posterior=by_class(waves * nodes),
        sums=aligned((chunks, (2 * (waves - 1) + columns) * capacity**2 * LANES)),
        smoothed=aligned((waves, len(rows.design_blocks) * capacity * BLOCK_SIZE)),
        flows=np.zeros((waves - 1, capacity, capacity)),
    )


def with_classes(rows: Rows, by_class: Floats, classes: Integers) -> Floats:
    """Take these ``classes`` of (position, class) parameters, which may repeat or omit some.

    The origins of any transitions are taken along with their destinations. ``by_class`` may be of
    the same model without its predictors.
    """
    taken = by_class[:, classes]
    if rows.panel.waves == 1:
        return taken
    first = rows.item_offsets[rows.emission_count]
    for start in range(first, min(rows.item_offsets[-1], len(taken) - ORIGINS + 1), ORIGINS):
        taken[start : start + len(classes)] = taken[start + classes]
    return taken
