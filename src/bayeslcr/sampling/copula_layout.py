"""The arrays for correlated normal items: see ``kernels/likelihood/copula.py``."""

import numpy as np

from bayeslcr.kernels.numerics.arrays import Floats, empty_arrays
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE
from bayeslcr.kernels.state import CopulaRows, CopulaWork
from bayeslcr.model.emissions import Emissions

NO_COPULA = empty_arrays(CopulaRows, pattern_starts=np.zeros((1, 2), np.int64))


def lay_out_copula(emissions: Emissions, values: Floats) -> CopulaRows:
    """Find the patterns of missing values among the (N, measured item) ``values``."""
    if not emissions.correlated:
        return NO_COPULA
    is_missing = np.isnan(values[:, emissions.correlated_columns])
    incomplete = np.flatnonzero(is_missing.any(axis=1))
    distinct, numbers = np.unique(is_missing[incomplete], axis=0, return_inverse=True)
    patterns = np.full(len(values) + -len(values) % BLOCK_SIZE if len(distinct) else 0, -1)
    patterns[incomplete] = numbers.ravel()
    sizes = np.append(0, distinct.sum(axis=1))
    return CopulaRows(
        features=np.searchsorted(emissions.features, emissions.item_offsets[emissions.correlated]),
        patterns=patterns,
        pattern_starts=np.column_stack([sizes, sizes**2]).cumsum(axis=0),
        missing=np.nonzero(distinct)[1].copy(),
    )


def copula_work(copula: CopulaRows, capacity: int, chunks: int) -> CopulaWork:
    count = len(copula.features)
    return CopulaWork(
        means=np.zeros((capacity, count)),
        inverse_sds=np.zeros((capacity, count)),
        precisions=np.zeros((capacity, count, count)),
        log_normalisers=np.zeros(capacity),
        covariances=np.zeros((capacity, copula.pattern_starts[-1, 1])),
        log_determinants=np.zeros((capacity, len(copula.pattern_starts) - 1)),
        scores=np.zeros((chunks, capacity, count * (BLOCK_SIZE + 1))),
    )
