"""The root of a covariance that Hamiltonian moves use, against NumPy's."""

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bayeslcr.kernels.numerics.linear import covariance_root, times_root


@numba.njit
def products(precision, vector):
    roots = covariance_root(precision)
    out = np.zeros((2, roots.shape[1] // 2))
    for side in range(2):
        times_root(roots, side == 1, vector, out[side])
    return out[:, : len(vector)]


@given(seed=st.integers(0, 10**6), size=st.sampled_from([1, 3, 15, 16, 17, 32, 50]))
def test_products_with_the_root_and_its_transpose(seed, size):
    rng = np.random.default_rng(seed)
    scales = 10.0 ** rng.uniform(-4, 4, size)
    factor = scales[:, None] * rng.normal(size=(size, size + 5))
    precision, vector = factor @ factor.T, rng.normal(size=size)
    root = np.linalg.inv(np.linalg.cholesky(precision)).T
    np.testing.assert_allclose(products(precision, vector), [root @ vector, vector @ root], 1e-6)
