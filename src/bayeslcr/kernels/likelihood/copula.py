"""The terms that correlated normal items add to a pass: see ``families/correlations.py``.

In class k, let z be a row's D standardised values, R their correlation matrix, and Q its inverse.
Let o be the items that the row has and m those that it lacks. Given z_o, the missing values have

    the covariance  V = inverse(Q_mm)   and the mean  -V Q_mo z_o.

With z completed by that mean, the items' own log densities gain

    log c = (-log det(R) - log det(Q_mm) - z' Q z + z_o' z_o) / 2,

which sums the missing values out. V and its determinant are computed once for each pattern.

The E step is that of complete data: it sums w r z, and w r (z z' + V), over the rows. By Fisher's
identity, those sums also give the gradient.
"""

import math

import numpy as np

from bayeslcr.kernels.likelihood.structure import Mixture, RowBlock, block_weights, row_weight
from bayeslcr.kernels.likelihood.sums import FIRST_COLUMN_SECTION, add_block, read_sum, sum_offset
from bayeslcr.kernels.numerics.arrays import Matrix, Vector
from bayeslcr.kernels.numerics.jit import inlined, int64, kernel, macro
from bayeslcr.kernels.numerics.lanes import (
    BLOCK_SIZE,
    add_to,
    element,
    fma,
    load_block,
    load_column,
    splat_block,
    store,
)
from bayeslcr.kernels.numerics.linear import invert
from bayeslcr.kernels.state import Rows, State, Work


@inlined
def product_index(later: int, earlier: int) -> int:
    """The index of z_j z_l among the copula's statistics, for ``later`` j >= ``earlier`` l."""
    return 1 + later * (later + 1) // 2 + earlier


@inlined
def copula_sections(rows: Rows) -> int:
    """The number of the copula's sections in ``Work.sums``: the size, the products and each z_j."""
    count = len(rows.copula.features)
    return 1 + count * (count + 3) // 2


@inlined
def _section(rows: Rows, columns: int, index: int) -> int:
    """The section of the product at a `product_index`. That of z_j is where z_D z_j would be."""
    return FIRST_COLUMN_SECTION + columns + len(rows.feature_positions) + index


@macro
def _lacking(rows: Rows, pattern: int) -> np.ndarray:
    starts = rows.copula.pattern_starts
    return rows.copula.missing[starts[pattern, 0] : starts[pattern + 1, 0]]


@kernel
def read_precision(eta: Matrix, k: int, precision: Matrix) -> None:
    """Write class k's Q, from the copula's (statistic, class) natural parameters."""
    for j in range(len(precision)):
        precision[j, j] = 1.0 - 2.0 * eta[product_index(j, j), k]
        for h in range(j):
            precision[j, h] = precision[h, j] = -eta[product_index(j, h), k]


@kernel
def tabulate_copula(rows: Rows, state: State, work: Work) -> None:
    """Fill in each class's means, sds and Q, and each pattern's V, from the natural parameters."""
    copula, buffers, eta = rows.copula, work.copula, state.natural_parameters
    first, count = rows.item_offsets[rows.item_count], len(copula.features)
    submatrix, inverse = np.zeros((count, count)), np.zeros((count, count))
    for k in range(state.classes[0]):
        for j in range(count):
            c = rows.feature_positions[copula.features[j]]
            precision = -2.0 * eta[c + 2, k]
            buffers.means[k, j] = eta[c + 1, k] / precision
            buffers.inverse_sds[k, j] = math.sqrt(precision)
        read_precision(eta[first:], k, buffers.precisions[k])
        buffers.log_normalisers[k] = eta[first, k]
        for pattern in range(len(copula.pattern_starts) - 1):
            lacking, at = _lacking(rows, pattern), copula.pattern_starts[pattern, 1]
            size = len(lacking)
            for a in range(size):
                for b in range(a + 1):
                    submatrix[a, b] = buffers.precisions[k, lacking[a], lacking[b]]
            buffers.log_determinants[k, pattern] = invert(submatrix[:size], inverse[:size])
            for a in range(size):
                for b in range(size):
                    buffers.covariances[k, at + a * size + b] = inverse[a, b]


@inlined
def _complete(rows: Rows, work: Work, k: int, pattern: int, lane: int, scores: Vector) -> None:
    """Replace the zeros that stand for one row's missing z by their conditional means."""
    lacking, at = _lacking(rows, pattern), rows.copula.pattern_starts[pattern, 1]
    precision, count, size = work.copula.precisions[k], len(rows.copula.features), len(lacking)
    for a in range(size):  # Q_mo z_o is kept after the scores.
        product = 0.0
        for j in range(count):
            product += precision[lacking[a], j] * element(scores, j * BLOCK_SIZE + lane)
        scores[count * BLOCK_SIZE + a] = product
    for a in range(size):
        mean = 0.0
        for b in range(size):
            mean -= work.copula.covariances[k, at + a * size + b] * scores[count * BLOCK_SIZE + b]
        scores[lacking[a] * BLOCK_SIZE + lane] = mean


@inlined
def add_log_copula(rows: Rows, work: Work, mixture: Mixture, block: RowBlock, out: Vector) -> None:
    """Add log c to a block's log L in ``out``, and keep its completed z for `add_products`."""
    copula, buffers, count = rows.copula, work.copula, len(rows.copula.features)
    for k in range(mixture.classes):
        scores, at = buffers.scores[mixture.chunk, k], block.likelihoods + k * BLOCK_SIZE
        squares = splat_block(0.0)
        for j in range(count):
            present = load_column(rows.features, block.number, element(copula.features, j))
            value = load_column(rows.features, block.number, element(copula.features, j) + 1)
            centred = fma(splat_block(-element(buffers.means, k * count + j)), present, value)
            z = centred * splat_block(element(buffers.inverse_sds, k * count + j))
            store(scores, j * BLOCK_SIZE, z)
            squares = fma(z, z, squares)
        for lane in range(BLOCK_SIZE if len(copula.patterns) else 0):
            pattern = element(copula.patterns, block.number * BLOCK_SIZE + lane)
            if pattern >= 0:
                _complete(rows, work, k, pattern, lane, scores)
                out[at + lane] -= buffers.log_determinants[k, pattern] / 2
        half_form = splat_block(0.0)  # z' Q z / 2, from Q's lower triangle
        for j in range(count):
            row, z = (k * count + j) * count, load_block(scores, j * BLOCK_SIZE)
            inner = splat_block(element(buffers.precisions, row + j) / 2) * z
            for h in range(j):
                entry = splat_block(element(buffers.precisions, row + h))
                inner = fma(entry, load_block(scores, h * BLOCK_SIZE), inner)
            half_form = fma(inner, z, half_form)
        log_normaliser = splat_block(element(buffers.log_normalisers, k))
        add_to(out, at, fma(splat_block(0.5), squares, log_normaliser) - half_form)


@inlined
def add_products(
    rows: Rows, work: Work, mixture: Mixture, block: RowBlock, posterior: Vector
) -> None:
    """Add a block's w r, w r z and w r (z z' + V) to its chunk's sums."""
    copula, sums, chunk, classes = rows.copula, work.sums, mixture.chunk, mixture.classes
    count, first_row = len(copula.features), block.number * BLOCK_SIZE
    for k in range(classes):
        scores, at = work.copula.scores[chunk, k], block.probabilities + k * BLOCK_SIZE
        weights = block_weights(rows, block.unit) * load_block(posterior, at)
        add_block(sums, chunk, classes, _section(rows, mixture.columns, int64(0)), k, weights)
        for j in range(count):
            weighted = weights * load_block(scores, j * BLOCK_SIZE)
            section = _section(rows, mixture.columns, product_index(count, j))
            add_block(sums, chunk, classes, section, k, weighted)
            section = _section(rows, mixture.columns, product_index(j, 0))
            for h in range(j + 1):
                product = weighted * load_block(scores, h * BLOCK_SIZE)
                add_block(sums, chunk, classes, section + h, k, product)
        for lane in range(BLOCK_SIZE if len(copula.patterns) else 0):
            pattern = element(copula.patterns, first_row + lane)
            if pattern < 0:
                continue
            weight = row_weight(rows, block.unit, lane) * posterior[at + lane]
            lacking, start = _lacking(rows, pattern), copula.pattern_starts[pattern, 1]
            for a in range(len(lacking)):
                for b in range(a + 1):
                    section = _section(rows, mixture.columns, product_index(lacking[a], lacking[b]))
                    covariance = work.copula.covariances[k, start + a * len(lacking) + b]
                    sums[chunk, sum_offset(sums, 0, classes, section, k)] += weight * covariance


@inlined
def _write_moments(out: Matrix, c: int, k: int, mean: float, sd: float, sums: tuple) -> None:
    """Write a normal item's sums of (1, y, y^2), from the ``sums`` of (1, z, z^2)."""
    size, total, squares = sums
    out[c, k] = size
    out[c + 1, k] = size * mean + sd * total
    out[c + 2, k] = size * mean * mean + 2.0 * mean * sd * total + sd * sd * squares


@kernel
def collect_copula(rows: Rows, work: Work, classes: int, columns: int) -> None:
    """Write the statistics and the gradient of the copula and of the normal items.

    Let a class have the size n, and the sums s of z and Z of z z'. An independent item with the
    sums (n', s', q') of (1, z, z^2) would give the same gradient in its mean and variance if

        s' = (Q s)_j   and   q' - n' = (Q Z)_jj - n.

    Those are written as item j's gradient. With n' = n Q_jj they also have its information about
    the mean, given the other items. n' is raised if that is needed for q' n' >= s'^2.
    """
    copula, buffers, statistics = rows.copula, work.copula, work.statistics
    first, count = rows.item_offsets[rows.item_count], len(copula.features)
    for k in range(classes):
        for index in range(product_index(count, 0)):
            section = _section(rows, columns, index)
            statistics[first + index, k] = read_sum(work.sums, classes, section, k)
        size = statistics[first, k]
        for c in range(first, len(statistics)):
            work.likelihood_gradient[c, k] = statistics[c, k]
        first_total = _section(rows, columns, product_index(count, 0))
        for j in range(count):
            linear, excess = 0.0, -size
            for h in range(count):
                product = statistics[first + product_index(max(j, h), min(j, h)), k]
                total = read_sum(work.sums, classes, first_total + h, k)
                linear += buffers.precisions[k, j, h] * total
                excess += buffers.precisions[k, j, h] * product
            least = math.sqrt(excess * excess / 4 + linear * linear) - excess / 2
            working = max(size * buffers.precisions[k, j, j], least)
            total = read_sum(work.sums, classes, first_total + j, k)
            expected = size, total, statistics[first + product_index(j, j), k]
            c = rows.feature_positions[copula.features[j]]
            mean, sd = buffers.means[k, j], 1.0 / buffers.inverse_sds[k, j]
            _write_moments(statistics, c, k, mean, sd, expected)
            matched = working, linear, working + excess
            _write_moments(work.likelihood_gradient, c, k, mean, sd, matched)
