"""The normal items of a study of trajectories, with their random effects integrated out.

A person's values y of item j enter through A = sum phi phi', c = sum phi y and sum y^2, over their
n visits. With the class's coefficients b and residual sd sigma, let

    e = c - A b,    R = sum y^2 - b'(c + e),

which is the residual sum of squares. Stack the first r elements of every item's e / sigma^2 into v,
and the r by r corners of A / sigma^2 into a block diagonal H, where r is 1 for random intercepts
and 2 with slopes. The standardised effects x then have the posterior covariance S = (I + L'H L)^-1
and mean mu = S L'v, and

    log L_ik = -sum_j (n log sigma + R / (2 sigma^2)) + (v'L mu + log det S) / 2.
"""

import math

from bayeslcr.kernels.likelihood.curves.common import (
    COEFFICIENTS,
    DISPERSION,
    SHARED,
    Members,
    add_gradient,
    get,
    increase,
    parameter,
    put,
)
from bayeslcr.kernels.numerics.arrays import Vector
from bayeslcr.kernels.numerics.jit import inlined, int64, kernel
from bayeslcr.kernels.numerics.lanes import element, fma, load_column, log, splat_block
from bayeslcr.kernels.numerics.vectors import Lanes
from bayeslcr.kernels.state import Rows, Work

_USUAL_TERMS = int64(3)  # The loops are compiled once more with this constant, and so unrolled.


@inlined
def _moment(rows: Rows, terms: int, block: int, index: int, a: int, b: int) -> Lanes:
    """An entry of a normal item's (p + 1, p + 1) sums of products of (phi, y)."""
    row, first = max(a, b), index * ((terms + 1) * (terms + 2) // 2 + 1)
    return load_column(rows.curves.moments, block, first + row * (row + 1) // 2 + min(a, b))


@inlined
def _visits(rows: Rows, terms: int, block: int, index: int) -> Lanes:
    """A normal item's n, which is stored after its sums of products."""
    return _moment(rows, terms, block, index, terms + 1, 0)


@inlined
def _sd(rows: Rows, work: Work, index: int, k: int) -> float:
    return parameter(work, rows.curves.items[rows.curves.normal[index], DISPERSION], k)


@inlined
def _root(work: Work, d: int, e: int) -> Lanes:
    """The entry L_de, in every lane."""
    return splat_block(element(work.curves.root, d * work.curves.root.shape[1] + e))


@inlined
def covariance_class(rows: Rows, k: int) -> int:
    """The class in whose place class k's S is kept: the first, if all have the same sigma."""
    curves = rows.curves
    return 0 if curves.roles[curves.items[curves.normal[0], DISPERSION]] == SHARED else k


@inlined
def _invert(matrix: Vector, size: int) -> Lanes:
    """Invert positive definite matrices in place by Gauss-Jordan, and return their log det."""
    log_determinant = splat_block(0.0)
    for pivot in range(size):
        log_determinant += log(get(matrix, pivot * size + pivot))
        inverse = splat_block(1.0) / get(matrix, pivot * size + pivot)
        put(matrix, pivot * size + pivot, splat_block(1.0))
        for b in range(size):
            put(matrix, pivot * size + b, get(matrix, pivot * size + b) * inverse)
        for a in range(size):
            if a != pivot:
                multiple = splat_block(0.0) - get(matrix, a * size + pivot)
                put(matrix, a * size + pivot, splat_block(0.0))
                for b in range(size):
                    increase(matrix, a * size + b, multiple * get(matrix, pivot * size + b))
    return log_determinant


@kernel
def _posterior_covariance(rows: Rows, work: Work, members: Members) -> None:
    """Write H L, and then S followed by log det S."""
    effects, size = work.curves.root.shape
    each = effects // len(rows.curves.normal)
    products = work.curves.products[members.chunk, members.k]
    covariance = work.curves.covariances[members.chunk, members.k]
    for d in range(effects):
        index = d // each
        precision = splat_block(_sd(rows, work, index, members.k) ** -2)
        for e in range(size):
            entry = splat_block(0.0)
            for b in range(each):
                moment = _moment(rows, rows.curves.terms, members.block, index, d % each, b)
                entry = fma(moment, _root(work, index * each + b, e), entry)
            put(products, d * size + e, entry * precision)
    for a in range(size):
        for e in range(size):
            entry = splat_block(1.0 if a == e else 0.0)
            for d in range(effects):
                entry = fma(_root(work, d, a), get(products, d * size + e), entry)
            put(covariance, a * size + e, entry)
    put(covariance, size * size, splat_block(0.0) - _invert(covariance, size))


@inlined
def normal_log_likelihood(rows: Rows, work: Work, members: Members) -> Lanes:
    """Return log L_ik of the normal items, less its constant, and keep e, R and mu."""
    if rows.curves.terms == _USUAL_TERMS:
        return _log_likelihood(rows, work, members, _USUAL_TERMS)
    return _log_likelihood(rows, work, members, rows.curves.terms)


@inlined
def _log_likelihood(rows: Rows, work: Work, members: Members, terms: int) -> Lanes:
    curves, block, k = rows.curves, members.block, members.k
    residuals, value = work.curves.residuals[members.chunk, k], splat_block(0.0)
    for index in range(len(curves.normal)):
        first, sd = curves.items[curves.normal[index], COEFFICIENTS], _sd(rows, work, index, k)
        squares = _moment(rows, terms, block, index, terms, terms)
        for a in range(terms):
            product = residual = _moment(rows, terms, block, index, a, terms)
            for b in range(terms):
                coefficient = splat_block(-parameter(work, first + b, k))
                residual = fma(coefficient, _moment(rows, terms, block, index, a, b), residual)
            put(residuals, index * (terms + 1) + a, residual)
            squares -= splat_block(parameter(work, first + a, k)) * (product + residual)
        put(residuals, index * (terms + 1) + terms, squares)
        value -= _visits(rows, terms, block, index) * splat_block(math.log(sd))
        value -= squares * splat_block(0.5 / (sd * sd))
    if len(work.curves.root):
        value += _integrate_effects(rows, work, members)
    return value


@kernel
def _integrate_effects(rows: Rows, work: Work, members: Members) -> Lanes:
    """Write mu, and return (v'L mu + log det S) / 2."""
    (effects, size), k = work.curves.root.shape, members.k
    each, source = effects // len(rows.curves.normal), covariance_class(rows, k)
    if source == k:
        _posterior_covariance(rows, work, members)
    covariance = work.curves.covariances[members.chunk, source]
    residuals, means = work.curves.residuals[members.chunk, k], work.curves.means[members.chunk, k]
    projected = work.curves.scratch[members.chunk]  # L'v
    for e in range(size):
        put(projected, e, splat_block(0.0))
    for index in range(len(rows.curves.normal)):
        precision = splat_block(_sd(rows, work, index, k) ** -2)
        for a in range(each):
            score = get(residuals, index * (rows.curves.terms + 1) + a) * precision
            for e in range(size):
                increase(projected, e, _root(work, index * each + a, e) * score)
    value = get(covariance, size * size)
    for a in range(size):
        mean = splat_block(0.0)
        for e in range(size):
            mean = fma(get(covariance, a * size + e), get(projected, e), mean)
        put(means, a, mean)
        value = fma(mean, get(projected, a), value)
    put(means, size, splat_block(0.0))
    return value * splat_block(0.5)


@inlined
def add_normal_gradient(rows: Rows, work: Work, members: Members, weights: Lanes) -> None:
    """Add the gradient of the normal items' log likelihood, with these weights w_i r_ik.

    With the posterior mean effects a = L mu, the gradient is (e - A a) / sigma^2 in b, and
    (E(residual sum of squares given the effects) / sigma^2 - n) / sigma in sigma.
    """
    if rows.curves.terms == _USUAL_TERMS:
        _add_gradient(rows, work, members, weights, _USUAL_TERMS)
    else:
        _add_gradient(rows, work, members, weights, rows.curves.terms)


@inlined
def _add_gradient(rows: Rows, work: Work, members: Members, weights: Lanes, terms: int) -> None:
    curves, block, k = rows.curves, members.block, members.k
    residuals, means = work.curves.residuals[members.chunk, k], work.curves.means[members.chunk, k]
    effects, size = work.curves.root.shape
    each, shifts = effects // max(len(curves.normal), 1), work.curves.scratch[members.chunk]
    for index in range(len(curves.normal)):
        places, sd = curves.items[curves.normal[index]], _sd(rows, work, index, k)
        precision = splat_block(1.0 / (sd * sd))
        for a in range(each):
            shift = splat_block(0.0)
            for e in range(size):
                shift = fma(_root(work, index * each + a, e), get(means, e), shift)
            put(shifts, a, shift)
        squares = get(residuals, index * (terms + 1) + terms) * precision
        for a in range(terms):
            before = residual = get(residuals, index * (terms + 1) + a)
            for b in range(each):
                residual -= _moment(rows, terms, block, index, a, b) * get(shifts, b)
            score = residual * precision
            add_gradient(work, members, places[COEFFICIENTS] + a, weights * score)
            if a < each:
                squares -= get(shifts, a) * fma(before, precision, score)
                squares += _add_root_gradient(rows, work, members, index * each + a, score, weights)
        excess = squares - _visits(rows, terms, block, index)
        add_gradient(work, members, places[DISPERSION], weights * excess * splat_block(1.0 / sd))


@kernel
def _add_root_gradient(
    rows: Rows, work: Work, members: Members, d: int, score: Lanes, weights: Lanes
) -> Lanes:
    """Add the gradient in row d of L, which is score mu' - (H L S)_d, and return (H L S L')_dd.

    The other items' answers add kappa s s' to S, where s is its last column: see ``quadrature.py``.
    """
    size, source = work.curves.root.shape[1], covariance_class(rows, members.k)
    means = work.curves.means[members.chunk, members.k]
    products = work.curves.products[members.chunk, source]
    covariance = work.curves.covariances[members.chunk, source]
    along_factor, trace = splat_block(0.0), splat_block(0.0)
    for e in range(size - 1, -1, -1):
        entry = splat_block(0.0)
        for a in range(size):
            entry = fma(get(products, d * size + a), get(covariance, a * size + e), entry)
        if e == size - 1:
            along_factor = entry * get(means, size)
        entry = fma(along_factor, get(covariance, e * size + size - 1), entry)
        derivative = score * get(means, e) - entry
        add_gradient(work, members, rows.curves.root_positions[d, e], weights * derivative)
        trace = fma(entry, _root(work, d, e), trace)
    return trace
