"""A coded item's visits, given its random intercept at each node.

The log odds of answer y against the first are alpha_y + s_y (m_c(z) + tau_c e), with c the answer's
curve. A categorical item has a curve for each answer but the first, with s = 1 and alpha = 0. An
ordinal item with Y answers has one curve, the scores s_y = y / sqrt(Y - 1), and alpha = 0 only at
both ends. That is the adjacent-category logit, and with two answers the two models are one.

So exp(log odds) is a factor for the visit times one for the node, and no pair needs an exponential.
"""

import math

from bayeslcr.kernels.likelihood.curves.common import (
    ANSWERS,
    COEFFICIENTS,
    CURVES,
    LOADINGS,
    OBSERVED,
    RESPONSE,
    STEPS,
    Members,
    add_curve_gradient,
    add_gradient,
    channel,
    curve,
    get,
    increase,
    parameter,
    put,
)
from bayeslcr.kernels.numerics.arrays import IntegerVector, Vector
from bayeslcr.kernels.numerics.jit import inlined, routine
from bayeslcr.kernels.numerics.lanes import (
    element,
    exp,
    fma,
    is_below,
    log,
    maximum,
    splat_block,
)
from bayeslcr.kernels.numerics.vectors import Lanes
from bayeslcr.kernels.state import Rows, Work

_VISITS_A_LOG = 8  # whose normalisers are multiplied before their log is taken


@inlined
def _curve_and_score(places: IntegerVector, answer: int) -> tuple[int, float]:
    if places[CURVES] == 1:
        return 0, answer / math.sqrt(places[ANSWERS] - 1)
    return max(answer - 1, 0), 1.0 * (answer > 0)


@inlined
def _step_position(places: IntegerVector, answer: int) -> int:
    return (
        places[STEPS] + answer - 1
        if places[STEPS] >= 0 and 0 < answer < places[ANSWERS] - 1
        else -1
    )


@inlined
def answer_loading(work: Work, places: IntegerVector, answer: int) -> float:
    """Return s_y tau_c, which is 0 without random effects."""
    which, score = _curve_and_score(places, answer)
    return score * parameter(work, places[LOADINGS] + which, 0) if places[LOADINGS] >= 0 else 0.0


@inlined
def _has_answer(rows: Rows, layer: int, index: int, answer: int) -> Lanes:
    distance = channel(rows, layer, index, RESPONSE) - splat_block(answer)
    return is_below(distance * distance, splat_block(0.5)) * channel(rows, layer, index, OBSERVED)


@inlined
def _visit_odds(rows: Rows, work: Work, k: int, index: int, layer: int, odds: Vector) -> Lanes:
    """Write each answer's odds at e = 0, over the largest. Returns the log of the one given."""
    places, highest = rows.curves.items[rows.curves.others[index]], splat_block(0.0)
    put(odds, 0, highest)
    for answer in range(1, places[ANSWERS]):
        which, score = _curve_and_score(places, answer)
        value = curve(rows, work, layer, places[COEFFICIENTS] + which * rows.curves.terms, k)
        step = splat_block(parameter(work, _step_position(places, answer), k))
        put(odds, answer, fma(value, splat_block(score), step))
        highest = maximum(highest, get(odds, answer))
    given = splat_block(0.0)
    for answer in range(places[ANSWERS]):
        log_odds = get(odds, answer) - highest
        given = fma(_has_answer(rows, layer, index, answer), log_odds, given)
        put(odds, answer, exp(log_odds))
    return given


@inlined
def _normaliser(work: Work, index: int, node: int, answers: int, odds: Vector) -> Lanes:
    factors, total = work.curves.node_factors, splat_block(0.0)
    first = (index * factors.shape[1] + node) * factors.shape[2]
    for answer in range(answers):
        total = fma(splat_block(element(factors, first + answer)), get(odds, answer), total)
    return total


@routine
def coded_likelihoods(rows: Rows, work: Work, members: Members, index: int, out: Vector) -> None:
    places, nodes = rows.curves.items[rows.curves.others[index]], rows.curves.nodes[0]
    answers, scratch = places[ANSWERS], work.curves.scratch[members.chunk]
    begin, end = rows.curves.layers[members.block], rows.curves.layers[members.block + 1]
    at_zero = loadings = splat_block(0.0)  # the sums of the given answers' log odds and loadings
    for node in range(len(nodes)):  # The normalisers' products follow the odds in the scratch.
        put(out, node, splat_block(0.0))
        put(scratch, answers + node, splat_block(1.0))
    for layer in range(begin, end):
        at_zero += _visit_odds(rows, work, members.k, index, layer, scratch)
        for answer in range(1, answers):
            loading = splat_block(answer_loading(work, places, answer))
            loadings = fma(_has_answer(rows, layer, index, answer), loading, loadings)
        observed = channel(rows, layer, index, OBSERVED)
        is_due = layer == end - 1 or (layer - begin + 1) % _VISITS_A_LOG == 0
        for node in range(len(nodes)):
            normaliser = _normaliser(work, index, node, answers, scratch)
            product = get(scratch, answers + node) * fma(
                observed, normaliser, splat_block(1.0) - observed
            )
            if is_due:
                put(out, node, get(out, node) - log(product))
            put(scratch, answers + node, splat_block(1.0) if is_due else product)
    visits = splat_block(0.0)
    for layer in range(begin, end):
        visits += channel(rows, layer, index, OBSERVED)
    for node in range(len(nodes)):
        log_scale = splat_block(-work.curves.node_factors[index, node, answers])
        at_node = fma(loadings, splat_block(nodes[node]), at_zero)
        increase(out, node, fma(visits, log_scale, at_node))


@routine
def coded_gradient(rows: Rows, work: Work, members: Members, index: int, weights: Vector) -> None:
    """The derivative in an answer's log odds is its indicator less its probability."""
    places, nodes = rows.curves.items[rows.curves.others[index]], rows.curves.nodes[0]
    answers, scratch = places[ANSWERS], work.curves.scratch[members.chunk]
    total = moment = splat_block(0.0)  # of the weights, and of their products with the nodes
    for node in range(len(nodes)):
        total += get(weights, node)
        moment = fma(get(weights, node), splat_block(nodes[node]), moment)
    for layer in range(rows.curves.layers[members.block], rows.curves.layers[members.block + 1]):
        _visit_odds(rows, work, members.k, index, layer, scratch)
        for node in range(len(nodes)):
            normaliser = _normaliser(work, index, node, answers, scratch)
            put(scratch, answers + node, get(weights, node) / normaliser)
        for answer in range(1, answers):
            expected = with_node = splat_block(0.0)
            for node in range(len(nodes)):
                factor = splat_block(work.curves.node_factors[index, node, answer])
                term = factor * get(scratch, answers + node)
                expected += term
                with_node = fma(term, splat_block(nodes[node]), with_node)
            given = _has_answer(rows, layer, index, answer)
            odds = get(scratch, answer) * channel(rows, layer, index, OBSERVED)
            residual = given * total - odds * expected
            which, score = _curve_and_score(places, answer)
            first = places[COEFFICIENTS] + which * rows.curves.terms
            add_curve_gradient(rows, work, members, layer, first, residual * splat_block(score))
            add_gradient(work, members, _step_position(places, answer), residual)
            if places[LOADINGS] >= 0:
                derivative = (given * moment - odds * with_node) * splat_block(score)
                add_gradient(work, members, places[LOADINGS] + which, derivative)
