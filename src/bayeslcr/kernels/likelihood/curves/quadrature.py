"""The items that are not normal, summed over their random intercepts and the common factor.

The factor u and each item's e_j lie on the same G nodes, whose weights omega are proportional to
the normal density. Given u_q, e_j has the probabilities W_j(q, g), which are proportional to the
density of Normal(rho_j u_q, 1 - rho_j^2). An item with no rho has e_j = u. Let l_j be its
likelihood by node, and let the normal items give u the posterior Normal(m, V). Then the other items
multiply L_ik by

    sum_q omega_q Normal(u_q; m, V) / Normal(u_q; 0, 1) prod_j h_j(q),    h_j = W_j l_j.

If the terms of that sum give u the mean m' and the variance V', the normal items' effects have
their mean raised by s (m' - m) / V, and their covariance by kappa s s', where s is their covariance
with u and kappa = (V' - V) / V^2.
"""

import math

from bayeslcr.kernels.likelihood.curves.coded_items import answer_loading
from bayeslcr.kernels.likelihood.curves.common import (
    ANSWERS,
    CORRELATION,
    LOADINGS,
    Members,
    add_gradient,
    get,
    increase,
    node_gradient,
    node_likelihoods,
    parameter,
    put,
)
from bayeslcr.kernels.likelihood.curves.normal_items import covariance_class
from bayeslcr.kernels.numerics.arrays import Matrix, Vector
from bayeslcr.kernels.numerics.calls import interface
from bayeslcr.kernels.numerics.jit import inlined, kernel, routine
from bayeslcr.kernels.numerics.lanes import element, exp, fma, log, maximum, splat_block
from bayeslcr.kernels.numerics.vectors import Lanes
from bayeslcr.kernels.state import Rows, Work

# rho = MOST_CORRELATION tanh(eta), so that W_j's sd is never far under the nodes' distance.
MOST_CORRELATION = 0.97
_TINY = 1e-300
_HIGHEST_SHIFT = 200.0  # of a count's log mean


@interface
def tabulate_nodes(address: int, rows: Rows, work: Work) -> None:
    """Fill ``CurveWork.node_factors`` and ``conditionals``, for the parameters of a pass."""


@interface
def sum_over_nodes(address: int, rows: Rows, work: Work, members: Members, value: Vector) -> None:
    """Add the log of the sum to the (16,) ``value``, and keep what its gradient needs."""


@interface
def gradient_over_nodes(
    address: int, rows: Rows, work: Work, members: Members, weights: Vector
) -> None:
    """Add that gradient to the chunk's sums, with the (16,) weights w_i r_ik."""


@kernel
def _fill_conditionals(nodes: Vector, eta: float, weights: Matrix, derivatives: Matrix) -> None:
    """Write W and its derivative in eta."""
    rho = MOST_CORRELATION * math.tanh(eta)
    variance, slope = 1.0 - rho * rho, MOST_CORRELATION - rho * rho / MOST_CORRELATION
    for q in range(len(nodes)):
        total = mean_score = 0.0
        for g in range(len(nodes)):
            x = (nodes[g] - rho * nodes[q]) / variance
            weights[q, g] = math.exp(max(-x * x * variance / 2, -200.0))
            derivatives[q, g] = slope * x * (nodes[q] - rho * x)
            total += weights[q, g]
            mean_score += weights[q, g] * derivatives[q, g]
        for g in range(len(nodes)):
            weights[q, g] /= total
            derivatives[q, g] = weights[q, g] * (derivatives[q, g] - mean_score / total)


@routine
def fill_node_tables(rows: Rows, work: Work) -> None:
    """A coded item's factors exp(loading e) are divided by the largest, whose log follows them."""
    nodes, conditionals = rows.curves.nodes[0], work.curves.conditionals
    for index in range(len(rows.curves.others)):
        places, factors = (
            rows.curves.items[rows.curves.others[index]],
            work.curves.node_factors[index],
        )
        for node in range(len(nodes)):
            highest = 0.0
            for answer in range(places[ANSWERS]):
                highest = max(highest, answer_loading(work, places, answer) * nodes[node])
            for answer in range(places[ANSWERS]):
                shift = answer_loading(work, places, answer) * nodes[node]
                factors[node, answer] = math.exp(shift - highest)
            factors[node, places[ANSWERS]] = highest
            if not places[ANSWERS]:
                shift = parameter(work, places[LOADINGS], 0) * nodes[node]
                factors[node, 0] = math.exp(min(shift, _HIGHEST_SHIFT))
        if places[CORRELATION] >= 0:
            eta = parameter(work, places[CORRELATION], 0)
            _fill_conditionals(nodes, eta, conditionals[2 * index], conditionals[2 * index + 1])


@inlined
def _slot(work: Work, members: Members, slot: int) -> int:
    """The row of ``CurveWork.by_node`` with u's posterior (0), or with an item's l or h."""
    return members.k * (1 + 2 * len(work.curves.routines)) + slot


@kernel
def _exponentiate(logs: Vector, count: int) -> Lanes:
    """Replace logs by their exponentials over the largest, and return that one's log."""
    highest = get(logs, 0)
    for node in range(1, count):
        highest = maximum(highest, get(logs, node))
    for node in range(count):
        put(logs, node, exp(get(logs, node) - highest))
    return highest


@inlined
def _product(matrix: Matrix, first: int, stride: int, by_node: Vector) -> Lanes:
    """Multiply a row or a column of a (G, G) matrix by (G, 16) values. G is odd."""
    even, odd = splat_block(element(matrix, first)) * get(by_node, 0), splat_block(0.0)
    for at in range(1, len(matrix), 2):
        odd = fma(splat_block(element(matrix, first + at * stride)), get(by_node, at), odd)
        entry = splat_block(element(matrix, first + (at + 1) * stride))
        even = fma(entry, get(by_node, at + 1), even)
    return even + odd


@routine
def add_node_sum(rows: Rows, work: Work, members: Members, value: Vector) -> None:
    curves, by_node, nodes = rows.curves, work.curves.by_node[members.chunk], rows.curves.nodes[0]
    count, posterior = len(nodes), by_node[_slot(work, members, 0)]
    size, mean, variance = work.curves.root.shape[1], splat_block(0.0), splat_block(1.0)
    means = work.curves.means[members.chunk, members.k]
    source = covariance_class(rows, members.k) if size else 0
    covariance = work.curves.covariances[members.chunk, source]
    if size:
        mean, variance = get(means, size - 1), get(covariance, size * size - 1)
        increase(value, 0, log(variance) * splat_block(-0.5))
    curvature = splat_block(-0.5) / variance
    for q in range(count):
        distance = splat_block(nodes[q]) - mean
        log_ratio = splat_block(curves.nodes[1, q] + nodes[q] * nodes[q] / 2)
        put(posterior, q, fma(distance * distance, curvature, log_ratio))

    for index in range(len(curves.others)):
        likelihoods = by_node[_slot(work, members, 1 + 2 * index)]
        node_likelihoods(work.curves.routines[index, 0], rows, work, members, index, likelihoods)
        if curves.items[curves.others[index], CORRELATION] < 0:
            for q in range(count):
                increase(posterior, q, get(likelihoods, q))
    if count == 1:
        increase(value, 0, get(posterior, 0))
        put(posterior, 0, splat_block(1.0))
        return
    increase(value, 0, _exponentiate(posterior, count))
    for index in range(len(curves.others)):
        if curves.items[curves.others[index], CORRELATION] >= 0:
            likelihoods = by_node[_slot(work, members, 1 + 2 * index)]
            given_factor = by_node[_slot(work, members, 2 + 2 * index)]
            increase(value, 0, _exponentiate(likelihoods, count))
            for q in range(count):
                h = _product(work.curves.conditionals[2 * index], q * count, 1, likelihoods)
                put(given_factor, q, h)
                put(posterior, q, get(posterior, q) * h)

    total, first, second = splat_block(_TINY), splat_block(0.0), splat_block(0.0)
    for q in range(count):
        term, distance = get(posterior, q), splat_block(nodes[q]) - mean
        total, first = total + term, fma(term, distance, first)
        second = fma(term * distance, distance, second)
    increase(value, 0, log(total))
    inverse = splat_block(1.0) / total
    for q in range(count):
        put(posterior, q, get(posterior, q) * inverse)
    if size:
        first, second = first * inverse, second * inverse
        for e in range(size):
            increase(means, e, get(covariance, e * size + size - 1) * first / variance)
        put(means, size, (second - first * first - variance) / (variance * variance))


@routine
def add_node_gradient(rows: Rows, work: Work, members: Members, weights: Vector) -> None:
    """With t_q = P(u_q | answers) / h_j(q), e_j has the posterior l_j(g) sum_q t_q W_j(q, g)."""
    curves, by_node, count = (
        rows.curves,
        work.curves.by_node[members.chunk],
        rows.curves.nodes.shape[1],
    )
    posterior = by_node[_slot(work, members, 0)]
    for q in range(count):
        put(posterior, q, get(posterior, q) * get(weights, 0))
    for index in range(len(curves.others)):
        position, node_weights = curves.items[curves.others[index], CORRELATION], posterior
        if position >= 0:
            node_weights = by_node[_slot(work, members, 1 + 2 * index)]
            ratios, in_correlation = by_node[_slot(work, members, 2 + 2 * index)], splat_block(0.0)
            for q in range(count):
                put(ratios, q, get(posterior, q) / get(ratios, q))
            for g in range(count):
                likelihood = get(node_weights, g)
                derivative = _product(work.curves.conditionals[2 * index + 1], g, count, ratios)
                in_correlation = fma(likelihood, derivative, in_correlation)
                prior = _product(work.curves.conditionals[2 * index], g, count, ratios)
                put(node_weights, g, likelihood * prior)
            add_gradient(work, members, position, in_correlation)
        node_gradient(work.curves.routines[index, 1], rows, work, members, index, node_weights)
