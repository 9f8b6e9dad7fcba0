"""The metric, or inverse mass matrix, of the joint Hamiltonian move.

It starts from the posterior covariance given the labels, which is the identity in the coordinates
of `WhitenedCoordinates`. Not knowing the labels widens the posterior, mostly in a few directions.
If minus the Hessian of the log posterior has the eigenvalue c < 1 along a unit vector v, the metric
gains the low-rank term (1 / c - 1) v v'.
"""

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.likelihood.chunk import SINGLE_PRECISION, STATISTICS
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.kernels.state import State, Tuning
from bayeslcr.sampling.buffers import capacity_for, has_single_precision
from bayeslcr.sampling.search.evaluator import Evaluator, WhitenedCoordinates

_FEWEST_ITERATIONS, _MOST_ITERATIONS = 40, 96  # Lanczos iterations, each of which costs a gradient
_ITERATIONS_WITH_DEPENDENCE = 192  # as each effect adds a direction, and a pass costs far more
_WORTH_KEEPING = 0.75  # the eigenvalue below which a direction joins the low-rank term
_MOST_MEASURED = 600  # dimensions, up to which large data have the whole Hessian measured
_WORTH_KEEPING_IF_EXACT = 0.97  # replaces _WORTH_KEEPING if the whole Hessian is measured
_FLATTEST = 0.03  # the floor on an eigenvalue, unless 1 / sqrt(n) is lower


def with_metric(rng: Generator, evaluator: Evaluator, centre: State, tuning: Tuning) -> Tuning:
    """Return the tuning with the joint move's metric, measured at a central state.

    ``joint_frequency`` is the root of the mean eigenvalue that remains under that metric.
    """
    frame = WhitenedCoordinates(evaluator, centre)
    iterations = _iterations(evaluator, frame.size)
    step = 1e-4  # the step of a finite difference, in posterior sds
    if has_single_precision(evaluator.rows):  # It must be large against the gradient's rounding.
        step = 0.01 * max(1.0, np.sqrt(evaluator.weight) / 100)
    curvatures, directions, spectral_weights = _lanczos(rng, frame, iterations, step)
    chosen = np.flatnonzero(curvatures < _WORTH_KEEPING)[: iterations * 2 // 3]
    if iterations == frame.size:
        chosen = np.flatnonzero(curvatures < _WORTH_KEEPING_IF_EXACT)
    remaining = np.clip(curvatures, _WORTH_KEEPING / 2, 1.0)  # under the new metric
    remaining[chosen] = 1.0
    # Where the curvature vanishes, the quartic term limits the sd to n^(1/4) times the usual one.
    least = min(_FLATTEST, 1 / np.sqrt(evaluator.weight))
    extra_sds = np.sqrt(np.maximum(1 / np.maximum(np.abs(curvatures), least) - 1, 0.0))
    low_rank = np.zeros((capacity_for(len(chosen)), tuning.low_rank_metric.shape[1]), np.float32)
    for row, index in enumerate(chosen):
        change = frame.displacement(directions[index]).ravel()
        low_rank[row, : len(change)] = extra_sds[index] * change
    return tuning._replace(
        joint_frequency=np.sqrt([spectral_weights @ remaining]),
        sizes=frame.sizes,
        metric_entries=frame.item_root.values,
        metric_rows=frame.item_root.rows,
        metric_columns=frame.item_root.columns,
        low_rank_metric=low_rank,
        effect_sds=evaluator.effect_sds(centre),
    )


def _iterations(evaluator: Evaluator, size: int) -> int:
    """Choose the number of Lanczos iterations.

    It is the whole dimension where a pass over the rows costs far more than a full-rank metric
    does.
    """
    if evaluator.model.emissions.dependence:
        return _ITERATIONS_WITH_DEPENDENCE
    if size <= _MOST_MEASURED and len(evaluator.rows.answers) > size**2 / 4:
        return size
    return int(np.clip(size // 4, _FEWEST_ITERATIONS, _MOST_ITERATIONS))


def _lanczos(
    rng: Generator, frame: WhitenedCoordinates, iterations: int, step: float
) -> tuple[Floats, Floats, Floats]:
    """Approximate the eigenvalues and eigenvectors of minus the Hessian, by Lanczos's method.

    Products with the Hessian are finite differences of the gradient. Returns the Ritz values in
    increasing order, their vectors as rows, and their spectral weights: the squared components of
    the random starting vector along them.
    """
    gradient = frame.evaluate(np.zeros(frame.size), STATISTICS | SINGLE_PRECISION)[1]
    basis, images = np.zeros((2, min(iterations, frame.size), frame.size))
    vector = rng.standard_normal(frame.size)
    for count in range(len(basis)):
        for _ in range(2):  # Once is not enough to stay orthogonal in floating point.
            vector = vector - (basis[:count] @ vector) @ basis[:count]
        vector = frame.without_shifts(vector)
        if (length := np.linalg.norm(vector)) < 1e-7:
            basis, images = basis[:count], images[:count]
            break
        basis[count] = vector / length
        displaced = frame.evaluate(step * basis[count], STATISTICS | SINGLE_PRECISION)[1]
        vector = images[count] = (gradient - displaced) / step
    projected = basis @ images.T
    curvatures, eigenvectors = np.linalg.eigh((projected + projected.T) / 2)
    return curvatures, eigenvectors.T @ basis, eigenvectors[0] ** 2
