"""The maximisation and the curvature of a model of trajectories, which has no M step."""

from copy import deepcopy

import numpy as np

from bayeslcr.kernels.bfgs import run_bfgs
from bayeslcr.kernels.likelihood.chunk import STATISTICS
from bayeslcr.kernels.likelihood.curves.common import NORMALISER, SHARED
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.kernels.state import PriorArrays, Rows, State, Work
from bayeslcr.model.model import Model
from bayeslcr.sampling.search.evaluator import Evaluator, ItemCovarianceRoot
from bayeslcr.sampling.threads import StoppedError

_PASSES_A_CYCLE = 3  # of accelerated EM, in whose cycles the search states its effort
_STEP = 1e-5  # of a finite difference
_LEAST_CURVATURE = 0.5


class CurveEvaluator(Evaluator):
    """It maximises by BFGS, and measures the curvature by finite differences of the gradient."""

    def _free_positions(self, state: State) -> Integers:
        """The offsets of the emissions' free parameters, in the flattened ``State.parameters``."""
        roles, classes = self.rows.curves.roles[:, None], np.arange(state.parameters.shape[1])
        free_classes = np.where(roles == SHARED, 1, state.classes[0]) * (roles != NORMALISER)
        return np.flatnonzero(classes < free_classes)

    def run_em(
        self, state: State, cycles: int, tolerance: float, single_precision: bool = False
    ) -> float:
        capacity, classes = state.parameters.shape[1], state.classes[0]
        columns = len(state.natural_parameters) + np.flatnonzero(state.columns)
        coefficients = (columns[:, None] * capacity + np.arange(classes)).ravel()
        emissions = self._free_positions(state)
        # The first guess at a variance is that of a mean over one class, or of its log odds.
        variances = (
            np.repeat([1.0, 4.0], [len(emissions), len(coefficients)]) * classes / self.weight
        )
        model = self.rows, self.prior, state, self.work
        free = np.append(emissions, coefficients)
        value = run_bfgs(*model, free, variances, _PASSES_A_CYCLE * cycles, tolerance)
        if self.work.stop[0]:
            raise StoppedError
        return value

    def run_lbfgs(self, state: State, steps: int, tolerance: float = 0.02) -> float:
        return self.run_em(state, steps, tolerance**2)

    def _covariance_root(self, state: State) -> tuple[Integers, Floats]:
        """Return the free positions, and a root of minus the inverse Hessian in those.

        It is the symmetric one, with each eigenvalue taken as positive and bounded away from 0.
        """
        free, gradient = self._free_positions(state), self.run(state, STATISTICS)[1]
        curvature, moved = np.empty((len(free), len(free))), deepcopy(state)
        for row, position in zip(curvature, free, strict=True):
            moved.parameters[:] = state.parameters
            moved.parameters.ravel()[position] += _STEP
            row[:] = (gradient - self.run(moved, STATISTICS)[1]).take(free) / _STEP
        self.run(state, STATISTICS)
        eigenvalues, axes = np.linalg.eigh((curvature + curvature.T) / 2)
        return free, (axes / np.sqrt(np.maximum(np.abs(eigenvalues), _LEAST_CURVATURE))) @ axes.T

    def item_root(self, state: State) -> ItemCovarianceRoot:
        free, root = self._covariance_root(state)
        columns, rows = (index.ravel() for index in np.indices(root.shape))
        blocks = self.model.block_of[free[rows] // state.parameters.shape[1]]
        return ItemCovarianceRoot(
            root.T.ravel(), free[rows], columns, blocks, np.full_like(rows, -1)
        )

    def item_log_volume(self, state: State) -> float:
        """The log volume of the normal approximation in the emissions' parameters."""
        return float(np.linalg.slogdet(self._covariance_root(state)[1])[1])


def evaluator_of(model: Model, rows: Rows, prior: PriorArrays, work: Work) -> Evaluator:
    """Return the evaluator that suits a model's emissions."""
    kind = Evaluator if model.emissions.has_statistics else CurveEvaluator
    return kind(model, rows, prior, work)
