"""The completions of rows that lack a predictor, as the arrays that kernels take."""

import math

import numpy as np

from bayeslcr.data.predictors.completions import Completions
from bayeslcr.data.predictors.estimation import MOST_ROWS, evenly_among
from bayeslcr.kernels.numerics.arrays import Floats, Integers, empty_arrays
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE
from bayeslcr.kernels.state import IncompleteRows
from bayeslcr.sampling.alignment import aligned


def all_complete(rows: int) -> IncompleteRows:
    """The arrays for so many rows, none of which lacks a predictor."""
    blocks = math.ceil(rows / BLOCK_SIZE)
    return empty_arrays(IncompleteRows, layers=np.zeros(blocks + 1, np.int64))


def by_completions(completions: Completions, rows: Integers) -> Integers:
    """The order that sorts these rows by their number of completions, so blocks need few layers."""
    return np.argsort(np.diff(completions.starts)[rows], kind="stable")


def lay_out_incomplete(
    completions: Completions, design: Floats, rows: Integers, weights: Floats | None = None
) -> IncompleteRows:
    """Lay out the completions of these ``rows``, in order. ``design`` is (completion, P).

    A sampler also needs the ``weights`` of all the rows that were completed, to set its metric.
    """
    distribution = completions.distribution
    if not completions.incomplete[rows].any():
        return all_complete(len(rows))
    sizes = np.diff(completions.starts)[rows]
    depths = np.pad(sizes, (0, -len(rows) % BLOCK_SIZE)).reshape(-1, BLOCK_SIZE).max(axis=1)
    layers = np.append(0, depths.cumsum())
    row_of = np.repeat(np.arange(len(rows)), sizes)
    number = np.arange(len(row_of)) - np.repeat(sizes.cumsum() - sizes, sizes)
    sources = completions.starts[rows][row_of] + number
    layer, lane = layers[row_of // BLOCK_SIZE] + number, row_of % BLOCK_SIZE

    def layered(by_completion: np.ndarray, padding: float = 0.0) -> Floats:
        """Return (layer, column, 16). Lanes past the last row get ``padding`` in one layer."""
        array = aligned((layers[-1], by_completion.shape[1], BLOCK_SIZE))
        array[layers[-2]] = padding
        array[layer, :, lane] = by_completion[sources]
        return array

    learned = [distribution.conditionals[at] for at in distribution.learned]
    shapes = np.array([each.shape for each in learned], np.int64).reshape(-1, 2)
    first_regressors = distribution.regressor_ends[distribution.learned] - shapes[:, 0]
    counts = shapes.prod(axis=1)
    return IncompleteRows(
        layers=layers,
        design=layered(design),
        regressors=layered(completions.regressors),
        bins=layered(completions.bins),
        base=layered(completions.base[:, None], 1.0).ravel(),
        probabilities=layered(completions.probabilities[:, None], 1.0).ravel(),
        regressions=np.column_stack([first_regressors, shapes, counts.cumsum() - counts]),
        start=distribution.coefficients,
        precisions=np.concatenate([[], *(each.model.precisions.ravel() for each in learned)]),
        roots=np.zeros((0, 0)) if weights is None else _covariance_roots(completions, weights),
    )


def _covariance_roots(completions: Completions, weights: Floats) -> Floats:
    """``IncompleteRows.roots``, from the information in the rows that have each predictor."""
    distribution = completions.distribution
    regressors, roots = completions.averaging() @ completions.regressors, []
    for at in distribution.learned:
        conditional, end = distribution.conditionals[at], distribution.regressor_ends[at]
        present = np.flatnonzero(~np.isnan(completions.numbers[:, at]))
        rows = evenly_among(present, MOST_ROWS)
        information = conditional.model.information(
            np.array(conditional.coefficients),
            regressors[rows, end - conditional.shape[0] : end],
            weights[rows] * weights[present].sum() / weights[rows].sum(),
        )
        basis = conditional.model.basis.reshape(-1, len(information))
        roots.append(basis @ np.linalg.inv(np.linalg.cholesky(information)).T.round(9))
    most = max(root.shape[1] for root in roots)
    return np.vstack([np.pad(root, ((0, 0), (0, most - root.shape[1]))) for root in roots])
