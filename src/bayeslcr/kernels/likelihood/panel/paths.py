"""Draws of each person's classes at all the waves, from their joint posterior (Chib 1996).

In the notation of ``forward_backward.py``, the first class is drawn from the responsibilities r,
the completion and the node in proportion to a_m B_1(z_1), and each later class in proportion to
T_t(z_t, k) B_t+1(k).
"""

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.likelihood.chunk import CLASSES
from bayeslcr.kernels.likelihood.panel.forward_backward import (
    People,
    backward,
    backward_offset,
    completion_count,
    completion_offset,
)
from bayeslcr.kernels.likelihood.panel.panel_pass import emit_waves, node_count
from bayeslcr.kernels.likelihood.panel.transitions import fill_transitions, transition_offset
from bayeslcr.kernels.likelihood.structure import Mixture
from bayeslcr.kernels.numerics.arrays import ByteMatrix, ByteVector, IntegerVector, Vector
from bayeslcr.kernels.numerics.jit import boolean, entry, kernel
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE, padded
from bayeslcr.kernels.state import Rows, Work


@kernel
def _draw_index(rng: Generator, weights: Vector, count: int) -> int:
    """Draw one of the first ``count`` positions, in proportion to its weight."""
    summed = 0.0
    for index in range(count):
        summed += weights[index]
    point, index = rng.random() * summed - weights[0], 0
    while point >= 0.0 and index < count - 1:
        index += 1
        point -= weights[index]
    return index


@kernel
def _draw_path(
    rng: Generator,
    rows: Rows,
    work: Work,
    people: People,
    lane: int,
    weights: Vector,
    path: ByteVector,
) -> int:
    """Draw one person's ``path``, and return their node. ``weights`` is scratch."""
    b, transitions = work.panel.backward[people.chunk], work.panel.transitions[people.chunk]
    classes, components = people.classes, completion_count(rows, people) * people.nodes
    for k in range(classes):
        weights[k] = work.responsibilities[(people.block * padded(classes) + k) * BLOCK_SIZE + lane]
    current = path[0] = _draw_index(rng, weights, classes)
    for component in range(components):
        m, node = divmod(component, people.nodes)
        first = b[backward_offset(rows, people, m, 0, node) + current * BLOCK_SIZE + lane]
        a_m = rows.panel.probabilities[completion_offset(rows, people, m) + lane]
        weights[component] = a_m * first
    m, node = divmod(_draw_index(rng, weights, components), people.nodes)
    for wave in range(1, rows.panel.waves):
        row = transition_offset(rows, classes, m, wave - 1) + current * classes * BLOCK_SIZE
        future = backward_offset(rows, people, m, wave, node)
        for k in range(classes):
            at = k * BLOCK_SIZE + lane
            weights[k] = transitions[row + at] * b[future + at]
        current = path[wave] = _draw_index(rng, weights, classes)
    return node


@entry
def draw_paths(
    rng: Generator,
    rows: Rows,
    work: Work,
    respondent_rows: IntegerVector,
    paths: ByteMatrix,
    nodes: IntegerVector,
) -> None:
    """After a pass with KEEP, draw each respondent's (wave,) path and their node of any trait.

    ``respondent_rows`` has their rows. It is quickest if those of one block are adjacent.
    """
    classes, ready = work.work_queue[CLASSES], -1
    mixture = Mixture(0, classes, 1, True, False, False, False)
    weights = np.zeros(work.panel.backward.shape[1] // BLOCK_SIZE)
    for respondent in range(len(respondent_rows)):
        block, lane = divmod(respondent_rows[respondent], BLOCK_SIZE)
        people = People(block, 0, classes, node_count(rows))
        if block != ready:
            fill_transitions(rows, work, people.chunk, classes, block)
            emit_waves(rows, work, mixture, people)
            backward(rows, work, people, boolean(False))
            ready = block
        nodes[respondent] = _draw_path(rng, rows, work, people, lane, weights, paths[respondent])
