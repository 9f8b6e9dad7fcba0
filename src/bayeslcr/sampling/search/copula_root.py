"""The posterior correlations among the parameters of correlated normal items.

The estimates of two items' means are as correlated as the items are, and so are those of their
variances and correlations. A metric that ignored this would force very short Hamiltonian steps.
"""

import numpy as np
from scipy import sparse

from bayeslcr.families.correlations import as_matrices
from bayeslcr.families.normal import EXCESS, MEAN
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.kernels.state import State
from bayeslcr.model.emissions import Emissions

_NEGLIGIBLE = 0.03  # an entry of a root, as a fraction of the diagonal one in its row


def correlation_root(emissions: Emissions, state: State) -> sparse.csr_array:
    """Return a root of those correlations, over the flattened ``State.parameters``.

    It is the identity for the parameters of the other items.
    """
    family, offsets = emissions.correlations, emissions.item_offsets
    classes, capacity = int(state.classes[0]), state.parameters.shape[1]
    eta = state.natural_parameters[emissions.correlation_span, :classes]
    later, earlier = np.tril_indices(family.items, -1)
    of_means = offsets[emissions.correlated] + MEAN
    of_pairs = emissions.correlation_span.start + 1 + later * (later + 1) // 2 + earlier
    of_covariances = np.append(offsets[emissions.correlated] + EXCESS, of_pairs)
    parts = []
    for k, factor in enumerate(np.linalg.cholesky(as_matrices(family.correlations(eta.T)))):
        parts.append((of_means * capacity + k, factor))
        if k == 0 or not family.is_shared:
            parts.append((of_covariances * capacity + k, _of_covariance(factor)))
    others = np.delete(np.arange(state.parameters.size), np.hstack([at for at, _ in parts]))
    entries = [(others, others, np.ones(len(others)))]
    for positions, root in parts:
        rows, columns = np.nonzero(np.abs(root) >= _NEGLIGIBLE * np.abs(np.diag(root))[:, None])
        entries.append((positions[rows], positions[columns], root[rows, columns]))
    rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((values, (rows, columns)))


def _of_covariance(factor: Floats) -> Floats:
    """Return a root of the correlations among the D log variances and the D (D - 1) / 2 u_jl.

    By Bartlett's decomposition, the Cholesky ``factor`` L of a sample covariance matrix errs by
    L E, where E is lower triangular, with independent entries of variance 1 / n below the diagonal
    and 1 / (2 n) on it. Row j of L gives the log variance log(T_0), and u_jl = asinh(L_jl /
    sqrt(T_(l+1))), where T_l is the sum of L_jm^2 over m >= l. The delta method does the rest.
    """
    count = len(factor)
    later, earlier = np.tril_indices(count, -1)
    tails = np.cumsum(factor[:, ::-1] ** 2, axis=1)[:, ::-1]
    # (parameter, m) the derivative in L_jm, for the parameter's own row j, up to a factor.
    in_row = -factor[later] * (factor[later, earlier] / tails[later, earlier + 1])[:, None]
    in_row[np.arange(count) <= earlier[:, None]] = 0.0
    in_row[np.arange(len(later)), earlier] = 1.0
    in_row = np.vstack([factor, in_row])
    rows, columns = (np.append(np.arange(count), index) for index in (later, earlier))
    root = factor[np.ix_(rows, rows)] * in_row[:, columns]
    root[:, :count] /= np.sqrt(2)
    return root / np.linalg.norm(root, axis=1, keepdims=True)
