"""The correlations of the D normal items within a class, as a Gaussian copula.

Each item keeps its own mean and variance in ``normal.py``, so that it can be selected by itself.
With z the items' values standardised by those, and R their correlation matrix, the multivariate
normal density is the product of the items' densities and

    Density                c(z) = det(R)^(-1/2) exp(-z' (inverse(R) - I) z / 2)
    Sufficient statistics  (1, z_j z_l for l <= j)
    Natural parameters     (-log det(R) / 2, the coefficients of those products in log c)
    Prior                  R = (1 - floor) L L' + floor I, where L L' is uniform over the
                           correlation matrices (Lewandowski, Kurowicka and Joe 2009)

That is the separation strategy of Barnard, McCulloch and Meng (2000). The floor, which is
``Block.constant``, bounds R's eigenvalues from below, so that no class can collapse onto a line.

The parameters are u_jl = atanh(r_jl) for l < j, where r_jl is the partial correlation of items j
and l in L L', given the items before l. So L_jl = r_jl prod_(h < l) sqrt(1 - r_jh^2), and under the
prior the u_jl are independent, with densities proportional to (1 - r_jl^2)^((D - l) / 2).

The statistics depend on the items' parameters and no prior is conjugate, so these parameters are
sampled by Hamiltonian moves alone. If the classes share them, they are kept in the first class.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bayeslcr.families.base import CovarianceRoot, ItemPrior, Parameters, Routines
from bayeslcr.families.effects import redraw
from bayeslcr.families.normal import LEAST_SD, classes_in_set, relative_floor
from bayeslcr.kernels.items import Block
from bayeslcr.kernels.likelihood.copula import product_index, read_precision
from bayeslcr.kernels.numerics.arrays import Floats, Matrix
from bayeslcr.kernels.numerics.jit import inlined, kernel, routine
from bayeslcr.kernels.numerics.linear import invert
from bayeslcr.kernels.numerics.variates import log_gamma

_HIGHEST = 1 - 1e-6  # a partial correlation that an M step may give
_OF_TOTAL = 0.2  # the highest floor, as a share of the least eigenvalue in the whole sample


@inlined
def _item_count(block: Block) -> int:
    """Return D, from the block's 1 + D (D + 1) / 2 statistics."""
    return int(math.sqrt(2.0 * (len(block.prior) - 1)))


@inlined
def _prior_power(block: Block, earlier: int) -> float:
    """Return (D - l) / 2, the power of 1 - r_jl^2 in the prior, where l is ``earlier``."""
    return (_item_count(block) - earlier) / 2


@inlined
def _log_prior_kernel(block: Block, earlier: int, u: float) -> float:
    return -2.0 * _prior_power(block, earlier) * (abs(u) + math.log1p(math.exp(-2.0 * abs(u))))


@kernel
def _fill_factor(block: Block, k: int, factor: Matrix) -> None:
    """Write class k's lower triangular L."""
    for j in range(len(factor)):
        remaining = 1.0
        for h in range(j):
            u = block.parameters[product_index(j, h), k]
            factor[j, h] = math.tanh(u) * remaining
            remaining /= math.cosh(u)
        factor[j, j] = remaining


@kernel
def _fill_products(block: Block, statistics: Matrix, first: int, products: Matrix) -> float:
    """Write the sum of z z' over the set of classes from ``first``, and return their size."""
    size = 0.0
    for k in range(first, first + classes_in_set(block)):
        size += statistics[0, k]
        for j in range(len(products)):
            for h in range(j + 1):
                earlier = products[j, h] if k > first else 0.0
                products[j, h] = products[h, j] = earlier + statistics[product_index(j, h), k]
    return size


@kernel
def _multiply(left: Matrix, right: Matrix, product: Matrix) -> None:
    for row in range(len(left)):
        for column in range(len(left)):
            value = 0.0
            for inner in range(len(left)):
                value += left[row, inner] * right[inner, column]
            product[row, column] = value


@routine
def fill(block: Block) -> None:
    count, eta, floor = _item_count(block), block.natural_parameters, block.constant
    factor, matrix = np.zeros((count, count)), np.zeros((count, count))
    precision = np.zeros((count, count))
    for first in range(0, block.classes, classes_in_set(block)):
        _fill_factor(block, first, factor)
        for j in range(count):
            for h in range(j + 1):
                matrix[j, h] = floor if h == j else 0.0
                for inner in range(h + 1):
                    matrix[j, h] += (1.0 - floor) * factor[j, inner] * factor[h, inner]
        log_determinant = invert(matrix, precision)
        for k in range(first, first + classes_in_set(block)):
            eta[0, k] = -log_determinant / 2
            for j in range(count):
                eta[product_index(j, j), k] = (1.0 - precision[j, j]) / 2
                for h in range(j):
                    at = product_index(j, h)
                    eta[at, k] = -precision[j, h]
                    block.parameters[at, k] = block.parameters[at, first]


@routine
def log_prior(block: Block) -> float:
    value = 0.0
    for first in range(0, block.classes, classes_in_set(block)):
        for j in range(_item_count(block)):
            for h in range(j):
                value += _log_prior_kernel(block, h, block.parameters[product_index(j, h), first])
    return block.strength * value


@routine
def gradient(block: Block, statistics: Matrix, out: Matrix) -> None:
    """Apply the chain rule from R through L to u.

    With Q = inverse(R), and Z the sum of z z' over n respondents, the gradient in L is
    (1 - floor) (Q Z - n I) Q L. The derivative of L_jm in u_jl is -r_jl L_jm for m > l.
    """
    count = _item_count(block)
    precision, factor = np.zeros((count, count)), np.zeros((count, count))
    first_product, second = np.zeros((count, count)), np.zeros((count, count))
    in_factor = np.zeros((count, count))
    for first in range(0, block.classes, classes_in_set(block)):
        size = _fill_products(block, statistics, first, second)
        read_precision(block.natural_parameters, first, precision)
        _fill_factor(block, first, factor)
        _multiply(precision, second, first_product)
        for j in range(count):
            first_product[j, j] -= size
        _multiply(precision, factor, second)
        _multiply(first_product, second, in_factor)
        for j in range(count):
            later, remaining = 0.0, 1.0  # The sum over m > l of L_jm times the gradient in it.
            for h in range(j + 1):
                later += in_factor[j, h] * factor[j, h]
            for h in range(j):
                u = block.parameters[product_index(j, h), first]
                partial = math.tanh(u)
                later -= in_factor[j, h] * factor[j, h]
                own = in_factor[j, h] * (1.0 - partial * partial) * remaining
                shrinkage = 2.0 * block.strength * _prior_power(block, h) * partial
                derivative = (1.0 - block.constant) * (own - partial * later) - shrinkage
                out[product_index(j, h), first] = derivative
                remaining /= math.cosh(u)


@routine
def maximise(block: Block, statistics: Matrix) -> None:
    """Set R to the correlations of z, as far as the floor allows, and shrink u towards 0.

    The prior counts as D - l respondents with u_jl = 0, which gives nearly its mode.
    """
    count, floor = _item_count(block), block.constant
    products, factor = np.zeros((count, count)), np.zeros((count, count))
    for first in range(0, block.classes, classes_in_set(block)):
        size = _fill_products(block, statistics, first, products) + 1e-12
        for j in range(count):
            remaining = 1.0
            for h in range(j):
                scale = (1.0 - floor) * math.sqrt(products[j, j] * products[h, h]) + 1e-300
                entry = products[j, h] / scale
                for inner in range(h):
                    entry -= factor[j, inner] * factor[h, inner]
                partial = min(max(entry / (factor[h, h] * remaining), -_HIGHEST), _HIGHEST)
                factor[j, h] = partial * remaining
                remaining *= math.sqrt(1.0 - partial * partial)
                weight = size / (size + 2.0 * block.strength * _prior_power(block, h))
                block.parameters[product_index(j, h), first] = weight * math.atanh(partial)
            factor[j, j] = remaining


@routine
def evidence(block: Block, statistics: Matrix) -> float:
    """Laplace's approximation at the block's parameters, which must be near their mode.

    Each u_jl has a posterior variance near 1 / (n + D - l). Its prior is close to a normal one with
    the variance 1 / (D - l - 1), which gives the prior's normaliser.
    """
    value = 0.0
    for k in range(block.classes):
        for index in range(len(statistics)):
            value += statistics[index, k] * block.natural_parameters[index, k]
    for first in range(0, block.classes, classes_in_set(block)):
        size = 0.0
        for k in range(first, first + classes_in_set(block)):
            size += statistics[0, k]
        for j in range(_item_count(block)):
            for h in range(j):
                u, weight = block.parameters[product_index(j, h), first], 2 * _prior_power(block, h)
                value += _log_prior_kernel(block, h, u) - _log_prior_kernel(block, h, 0.0)
                value += math.log((weight - 1.0) / (size + weight)) / 2
    return value


@routine
def draw_class(rng: Generator, block: Block, k: int) -> None:
    """A priori (1 + r) / 2 is Beta(a, a), so 2 u is a difference of log Gamma(a) variates."""
    for j in range(_item_count(block) if classes_in_set(block) == 1 else 0):
        for h in range(j):
            shape = _prior_power(block, h)
            u = (log_gamma(rng, shape) - log_gamma(rng, shape)) / 2
            block.parameters[product_index(j, h), k] = u


def as_matrices(correlations: Floats) -> Floats:
    """Turn (..., pair) correlations, in the order of `numpy.triu_indices`, into (..., D, D)."""
    count = math.isqrt(2 * correlations.shape[-1]) + 1
    matrices = np.ones((*correlations.shape[:-1], count, count))
    rows, columns = np.triu_indices(count, 1)
    matrices[..., rows, columns] = matrices[..., columns, rows] = correlations
    return matrices


@dataclass(frozen=True)
class Correlations(Parameters):
    """The correlations of so many ``items``, by class or ``is_shared`` between the classes."""

    items: int = 0
    is_shared: bool = False
    routines = Routines(fill, log_prior, gradient, maximise, evidence, redraw, draw_class)

    @property
    def statistic_count(self) -> int:
        return 1 + self.items * (self.items + 1) // 2

    def free_parameters(self, classes: int) -> int:
        return math.comb(self.items, 2) * (1 if self.is_shared else classes)

    def prior(self, values: Floats, counts: Floats) -> ItemPrior:
        """Choose the floor, from the items' (row, D) values and the respondents in each row.

        It is the highest of the items' own floors on a variance, as a share of the item's variance.
        But it stays well under the least eigenvalue of the whole sample's correlations, so that it
        does not hold those down.
        """
        present = ~np.isnan(values)
        weights = present * counts[:, None]
        centred = np.nan_to_num(values - np.nansum(values * weights, axis=0) / weights.sum(axis=0))
        squares = (centred**2).T @ weights  # Of the row's item, where the column's is present too.
        total = centred.T @ (centred * weights) / np.sqrt(squares * squares.T + 1e-300)
        by_ties = max(
            relative_floor(column[given], counts[given]) ** 2
            for column, given in zip(values.T, present.T, strict=True)
        )
        floor = max(min(by_ties, _OF_TOTAL * np.linalg.eigvalsh(total)[0]), LEAST_SD**2)
        return ItemPrior(np.full(self.statistic_count, float(self.is_shared)), round(floor, 6))

    def covariance_root(self, block: Block, statistics: Floats) -> CovarianceRoot:
        """Give each u its marginal sd, which is that of Fisher's z. See `couple` for the rest.

        Near the floor the likelihood hardly depends on u, and the sd rises to about 1.
        """
        later, earlier = np.tril_indices(self.items, -1)
        indices = product_index.py_func(later, earlier)  # type: ignore[attr-defined]
        sizes = statistics[0].sum(keepdims=True) if self.is_shared else statistics[0]
        unexplained = np.cosh(block.parameters[indices, : len(sizes)]) ** -2
        information = sizes * (unexplained / (unexplained + block.constant)) ** 2
        sds = 1 / np.sqrt(information + (self.items - earlier[:, None]) * unexplained + 1)
        root = CovarianceRoot.independent(sds)
        return root._replace(indices=indices[root.indices - 1])

    def table(self, correlations: Floats) -> Floats:
        """Return the (..., statistic) natural parameters of (..., pair) correlations."""
        matrices = as_matrices(np.nan_to_num(correlations))
        later, earlier = np.tril_indices(self.items)
        products = (np.eye(self.items) - np.linalg.inv(matrices))[..., later, earlier]
        products[..., later == earlier] /= 2
        return np.concatenate([-np.linalg.slogdet(matrices)[1][..., None] / 2, products], axis=-1)

    def correlations(self, natural_parameters: Floats) -> Floats:
        """Invert `table`."""
        later, earlier = np.tril_indices(self.items)
        lower = np.zeros((*natural_parameters.shape[:-1], self.items, self.items))
        lower[..., later, earlier] = natural_parameters[..., 1:]
        covariances = np.linalg.inv(np.eye(self.items) - lower - lower.mT)
        sds = np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1))
        rows, columns = np.triu_indices(self.items, 1)
        return covariances[..., rows, columns] / (sds[..., rows] * sds[..., columns])
