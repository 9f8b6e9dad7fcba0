"""Refusing a correlated item that is a linear function of others, as a total is of its parts.

Their covariance matrix is singular. The floor on a class's eigenvalues then holds for the whole
sample, which inflates the standard deviations and the correlations, and rewards false classes.
"""

import numpy as np

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.text import listed, quoted
from bayeslcr.errors import InputError
from bayeslcr.families.correlations import Correlations
from bayeslcr.kernels.numerics.arrays import Floats

_SINGULAR = 0.001, 0.01  # the range within which the floor sets the least eigenvalue allowed
_INVOLVED = 0.05  # an item's weight in the relation, as a share of the greatest


def refuse_redundant_item(dataset: Dataset) -> None:
    """Raise an `InputError` if the correlated items' least eigenvalue is at or near its floor.

    The eigenvalue is that of the complete rows. Chance alone lowers it by about (1 - sqrt(D / n))^2
    (Marchenko and Pastur 1967), which is allowed for. The item with the most missing values is then
    left out, and so on, since a few complete rows may not show the relation.
    """
    codebook, counts = dataset.codebook, dataset.counts.astype(float)
    correlated = {codebook.items[at].name for at in codebook.correlated}
    columns = [j for j, item in enumerate(codebook.measured) if item.name in correlated]
    if not columns:
        return
    _, floor = Correlations(len(columns)).prior(dataset.values[:, columns], counts)[:2]
    missing = np.isnan(dataset.values)
    while len(columns) > 1:
        complete = ~missing[:, columns].any(axis=1)
        values = dataset.values[complete][:, columns]
        if (rows := len(np.unique(values, axis=0))) > len(columns) + 5:
            eigenvalue, weights = _least_direction(values, counts[complete])
            if eigenvalue < np.clip(floor, *_SINGULAR) * (1 - np.sqrt(len(columns) / rows)) ** 2:
                raise InputError(_refusal([codebook.measured[j].name for j in columns], weights))
        if complete.all():
            return
        columns.pop(int(missing[:, columns].sum(axis=0).argmax()))


def _least_direction(values: Floats, counts: Floats) -> tuple[float, Floats]:
    """Return the correlations' least eigenvalue, and the items' absolute weights in its vector."""
    centred = values - np.average(values, axis=0, weights=counts)
    products = centred.T @ (centred * counts[:, None])
    scales = np.sqrt(np.diag(products)) + 1e-300
    correlations = products / scales / scales[:, None]
    correlations[np.ptp(values, axis=0) == 0] = correlations[:, np.ptp(values, axis=0) == 0] = 0.0
    np.fill_diagonal(correlations, 1.0)
    eigenvalues, vectors = np.linalg.eigh(correlations)
    return float(eigenvalues[0]), np.abs(vectors[:, 0])


def _refusal(names: list[str], weights: Floats) -> str:
    """Name the item with the greatest weight, which a total has, or the last of several."""
    redundant = names[np.flatnonzero(weights > 0.99 * weights.max())[-1]]
    others = [
        name
        for name, weight in zip(names, weights, strict=True)
        if name != redundant and weight > _INVOLVED * weights.max()
    ]
    return (
        f"The item {quoted(redundant)} follows almost exactly from {listed(others)}, as a total "
        "does from its parts. It adds nothing to them, and would distort the standard deviations, "
        "the correlations and the classes. Leave it out of items= (--items)."
    )
