"""The backward and forward recursions (Baum et al. 1970), for a block of sixteen people.

For each completion m, of probability a_m, and each node n of the trait, whose weight is in e,

    B_W(k) = e_W(k),            B_t(h) = e_t(h) sum_k T_t(h, k) B_t+1(k),
    L_k = the sum over m and n of a_m B_1(k).

Once the mixture has given the responsibilities r for the first class,

    F_1(k) = a_m r_k / L_k,     F_t+1(k) = sum_h F_t(h) e_t(h) T_t(h, k).

Summed over m, the posterior probability of node n and class k at wave t is F_t(k) B_t(k). That of
the move from h to k is xi_t(h, k) = F_t(h) e_t(h) T_t(h, k) B_t+1(k), summed over n too.

To prevent underflow, each e_t is first divided by the sum of all the person's B_t+1.
"""

from typing import NamedTuple

from bayeslcr.kernels.likelihood.panel.transitions import (
    distinct_intervals,
    transition_offset,
    transition_predictor,
)
from bayeslcr.kernels.likelihood.structure import block_weights
from bayeslcr.kernels.likelihood.sums import add_block
from bayeslcr.kernels.numerics.jit import inlined, kernel
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    add_to,
    element,
    fma,
    load_block,
    log,
    maximum,
    padded,
    splat_block,
    store,
)
from bayeslcr.kernels.state import Rows, Work


class People(NamedTuple):
    """A block of people, the chunk whose buffers they use, and the sizes of their recursions."""

    block: int
    chunk: int
    classes: int
    nodes: int


@inlined
def wave_offset(people: People, wave: int, node: int) -> int:
    """The offset of a (class, 16) array within a (wave, node, padded class, 16) one."""
    return (wave * people.nodes + node) * padded(people.classes) * BLOCK_SIZE


@inlined
def backward_offset(rows: Rows, people: People, completion: int, wave: int, node: int) -> int:
    """The same for ``PanelWork.backward``, which has such an array for each completion."""
    return wave_offset(people, completion * rows.panel.waves + wave, node)


@inlined
def completion_count(rows: Rows, people: People) -> int:
    return element(rows.panel.layers, people.block + 1) - element(rows.panel.layers, people.block)


@inlined
def completion_offset(rows: Rows, people: People, completion: int) -> int:
    """The offset of the block's a_m in ``PanelRows.probabilities``."""
    return (element(rows.panel.layers, people.block) + completion) * BLOCK_SIZE


@kernel
def backward(rows: Rows, work: Work, people: People, wants_scale: bool) -> None:
    """From e in ``PanelWork.emissions``, write B, and L in ``PanelWork.likelihoods``.

    If ``wants_scale``, the log of all that was divided out of e is added to ``Work.log_scales``.
    """
    buffers, chunk, classes = work.panel, people.chunk, people.classes
    e, b, transitions = (
        buffers.emissions[chunk],
        buffers.backward[chunk],
        buffers.transitions[chunk],
    )
    last, size, summed = rows.panel.waves - 1, classes * BLOCK_SIZE, splat_block(1.0)
    for wave in range(last, -1, -1):
        if wants_scale and wave < last:
            add_to(work.log_scales, people.block * BLOCK_SIZE, log(summed))
        inverse, summed = splat_block(1.0) / summed, splat_block(0.0)
        for node in range(people.nodes):
            here = wave_offset(people, wave, node)
            for at in range(here, here + size, BLOCK_SIZE):
                store(e, at, load_block(e, at) * inverse)
            for m in range(completion_count(rows, people)):
                out = backward_offset(rows, people, m, wave, node)
                later = backward_offset(rows, people, m, wave + 1, node)
                matrix = transition_offset(rows, classes, m, wave)
                for h in range(0, size, BLOCK_SIZE):
                    future = splat_block(1.0 if wave == last else 0.0)
                    for k in range(0, 0 if wave == last else size, BLOCK_SIZE):
                        move = load_block(transitions, matrix + h * classes + k)
                        future = fma(move, load_block(b, later + k), future)
                    value = load_block(e, here + h) * future
                    store(b, out + h, value)
                    summed += value

    for k in range(0, size, BLOCK_SIZE):
        likelihood = splat_block(0.0)
        for m in range(completion_count(rows, people)):
            a_m = load_block(rows.panel.probabilities, completion_offset(rows, people, m))
            for node in range(people.nodes):
                first = load_block(b, backward_offset(rows, people, m, 0, node) + k)
                likelihood = fma(a_m, first, likelihood)
        store(buffers.likelihoods[chunk], k, maximum(likelihood, splat_block(1e-300)))


@inlined
def _pair_recursions(
    rows: Rows, work: Work, people: People, m: int, interval: int, is_added: bool
) -> None:
    """Write one completion's xi / T in ``PanelWork.moves``, or add it to what is there."""
    buffers, chunk, size = work.panel, people.chunk, people.classes * BLOCK_SIZE
    b, leaving, moves = buffers.backward[chunk], buffers.leaving[chunk], buffers.moves[chunk]
    for node in range(people.nodes):
        later = backward_offset(rows, people, m, interval + 1, node)
        for h in range(0, size, BLOCK_SIZE):
            past = load_block(leaving, wave_offset(people, 0, node) + h)
            for k in range(0, size, BLOCK_SIZE):
                at = h * people.classes + k
                before = load_block(moves, at) if is_added or node else splat_block(0.0)
                store(moves, at, fma(past, load_block(b, later + k), before))


@inlined
def _add_moves(
    rows: Rows, work: Work, people: People, m: int, interval: int, wants_gradient: bool
) -> None:
    """Add one completion's w xi to the chunk's sums, and its residuals if ``wants_gradient``."""
    buffers, chunk, classes = work.panel, people.chunk, people.classes
    transitions, moves = buffers.transitions[chunk], buffers.moves[chunk]
    intervals, layer = rows.panel.waves - 1, element(rows.panel.layers, people.block) + m
    weights, matrix = (
        block_weights(rows, people.block),
        transition_offset(rows, classes, m, interval),
    )
    for h in range(classes):
        in_origin = splat_block(0.0)
        for move in range(h * classes, (h + 1) * classes):
            at = move * BLOCK_SIZE
            xi = weights * load_block(moves, at) * load_block(transitions, matrix + at)
            store(moves, at, xi)
            add_block(buffers.sums, chunk, classes * classes, interval, move, xi)
            in_origin += xi
        for move in range(h * classes, (h + 1) * classes if wants_gradient else 0):
            at = move * BLOCK_SIZE
            residual = load_block(moves, at) - in_origin * load_block(transitions, matrix + at)
            add_block(buffers.sums, chunk, classes * classes, intervals + interval, move, residual)
            for column in range(len(rows.panel.mean_squares)):
                term = transition_predictor(rows, layer, interval, column) * residual
                section = 2 * intervals + column
                add_block(buffers.sums, chunk, classes * classes, section, move, term)


@kernel
def forward(rows: Rows, work: Work, people: People, first: int, wants_gradient: bool) -> None:
    """Write ``PanelWork.posterior``, and add the people's moves to their chunk's sums.

    ``first`` is the offset of their r in ``Work.responsibilities``. If all the intervals have the
    same T, the gradient needs only the moves' total over them, which is entered under the last.
    """
    buffers, chunk, classes = work.panel, people.chunk, people.classes
    e, b, transitions = (
        buffers.emissions[chunk],
        buffers.backward[chunk],
        buffers.transitions[chunk],
    )
    f, leaving, posterior = buffers.forward[chunk], buffers.leaving[chunk], buffers.posterior[chunk]
    size, last = classes * BLOCK_SIZE, rows.panel.waves - 1
    is_pooled = wants_gradient and distinct_intervals(rows) == 1
    for m in range(completion_count(rows, people)):
        a_m = load_block(rows.panel.probabilities, completion_offset(rows, people, m))
        for k in range(0, size, BLOCK_SIZE):
            r = load_block(work.responsibilities, first + k)
            start = a_m * r / load_block(buffers.likelihoods[chunk], k)
            for node in range(people.nodes):
                store(f, wave_offset(people, 0, node) + k, start)
        for wave in range(rows.panel.waves):
            for node in range(people.nodes):
                own, here = wave_offset(people, 0, node), wave_offset(people, wave, node)
                future = backward_offset(rows, people, m, wave, node)
                for k in range(0, size, BLOCK_SIZE):
                    past = load_block(f, own + k)
                    others = load_block(posterior, here + k) if m else splat_block(0.0)
                    store(posterior, here + k, fma(past, load_block(b, future + k), others))
                    store(leaving, own + k, past * load_block(e, here + k))
            if wave == last:
                break
            _pair_recursions(rows, work, people, m, wave, is_pooled and wave > 0)
            if wave == last - 1 or not is_pooled:
                _add_moves(rows, work, people, m, wave, wants_gradient)
            matrix = transition_offset(rows, classes, m, wave)
            for node in range(people.nodes):
                own = wave_offset(people, 0, node)
                for k in range(0, size, BLOCK_SIZE):
                    arriving = splat_block(0.0)
                    for h in range(0, size, BLOCK_SIZE):
                        move = load_block(transitions, matrix + h * classes + k)
                        arriving = fma(load_block(leaving, own + h), move, arriving)
                    store(f, own + k, arriving)
