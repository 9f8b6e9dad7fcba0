"""The log posterior of a fixed number of classes, as a surface to climb and to measure."""

from copy import deepcopy

import numpy as np
from scipy.optimize import minimize

from bayeslcr.kernels.ascent import climb
from bayeslcr.kernels.evaluation import evaluate, known_label_precision
from bayeslcr.kernels.likelihood.slab import COUNTS, KEEP, VALUE
from bayeslcr.kernels.numerics.lanes import TILE
from bayeslcr.kernels.state import CLASSES, Floats, Prior, Rows, State, Work
from bayeslcr.sampling.layout import answer_cells, capacity_for
from bayeslcr.sampling.threads import StoppedError


class Surface:
    """The log posterior of a fixed number of classes, with the labels summed out."""

    def __init__(self, rows: Rows, prior: Prior, work: Work) -> None:
        self.rows, self.prior, self.work = rows, prior, work
        self.cells = answer_cells(rows.heads)
        self.item_of = np.repeat(np.arange(len(rows.heads) - 1), np.diff(rows.heads) - 1)
        self.first_column = int(rows.heads[-1])

    def evaluate(self, state: State) -> tuple[float, Floats]:
        """The log posterior and its gradient, laid out as the parameters."""
        gradient = np.zeros_like(state.parameters)
        terms = evaluate(self.rows, self.prior, state, self.work, VALUE | COUNTS, gradient)
        if self.work.stop[0]:
            raise StoppedError
        return sum(terms), gradient

    def sizes(self, state: State) -> Floats:
        """(2, class) sizes in the last evaluation: from predictors alone, and with answers too."""
        return np.maximum(self.work.sizes[:, : state.counters[CLASSES]], 0.0)

    def answer_counts(self, state: State, gradient: Floats) -> Floats:
        """(answer, class) expected counts plus the prior's, from the gradient at this state."""
        classes = state.counters[CLASSES]
        answered = gradient[self.rows.heads[self.item_of], :classes]
        fitted = answered * np.exp(state.parameters[self.cells, :classes])
        return np.maximum(fitted + gradient[self.cells, :classes], 0.0)

    def expected_statistics(self, state: State) -> Floats:
        """The mean of ``State.statistics`` over the labels."""
        classes, gradient = state.counters[CLASSES], np.zeros_like(state.statistics)
        state = state._replace(items=np.ones_like(state.items))  # An excluded item has no gradient.
        evaluate(self.rows, self.prior, state, self.work, COUNTS | KEEP, gradient)
        counts = np.maximum(
            self.answer_counts(state, gradient) - self.prior.answers[self.cells, None], 0.0
        )
        statistics, tiles = np.zeros_like(gradient), self.rows.tiles
        statistics[self.cells, :classes] = counts
        np.add.at(statistics[:, :classes], self.rows.heads[self.item_of], counts)
        members = self.work.posterior.reshape(len(tiles), -1, TILE)[:, :classes] * tiles[:, :1]
        statistics[self.first_column, :classes] = members.sum(axis=(0, 2))
        statistics[self.first_column + 1 :, :classes] = np.einsum(
            "tpr,tgr->pg", tiles[:, 1:], members
        )
        return statistics

    def by_row(self, state: State) -> tuple[Floats, Floats]:
        """Each row's log likelihood, and its (row, class) probabilities."""
        classes, count, tiles = state.counters[CLASSES], len(self.rows.weights), self.rows.tiles
        evaluate(
            self.rows, self.prior, state, self.work, VALUE | KEEP, np.zeros_like(state.parameters)
        )
        kept = self.work.posterior[: len(tiles) * capacity_for(classes) * TILE]
        by_tile = kept.reshape(len(tiles), -1, TILE)[:, :classes].transpose(0, 2, 1)
        return self.work.values[:count].copy(), by_tile.reshape(-1, classes)[:count].copy()

    def climb(self, state: State, cycles: int, tolerance: float) -> float:
        """Move the state uphill by accelerated EM, and return its height."""
        height = climb(self.rows, self.prior, state, self.work, cycles, tolerance)
        if self.work.stop[0]:
            raise StoppedError
        return height

    def polish(self, state: State, steps: int, tolerance: float = 0.02) -> float:
        """Climb the rest of the way by L-BFGS, which is quicker where coefficients are slow."""
        frame = Frame(self, state)

        def downhill(position: Floats) -> tuple[float, Floats]:
            with np.errstate(invalid="ignore"):  # A line search may step far out of bounds.
                value, slope = frame.evaluate(position)
            return -value, -slope

        options = {"maxiter": steps, "gtol": tolerance, "ftol": 0.0, "maxcor": 20}
        best = minimize(
            downhill, np.zeros(frame.size), jac=True, method="L-BFGS-B", options=options
        )
        state.parameters[:] = frame.origin + frame.displacement(best.x)
        return self.evaluate(state)[0]


class Frame:
    """Coordinates around a state in which its posterior would be a unit ball, given the labels."""

    def __init__(self, surface: Surface, state: State) -> None:
        gradient = surface.evaluate(state)[1]
        self._surface, self._state = surface, deepcopy(state)
        self.origin, self.classes = state.parameters.copy(), int(state.counters[CLASSES])
        self.sizes = surface.sizes(state)[1] + 0.5
        self.scales = 1 / np.sqrt(np.maximum(surface.answer_counts(state, gradient), 1e-2))
        self._included = state.items[surface.item_of]
        self._cells = surface.cells[self._included]
        self._scales = self.scales[self._included]
        items = surface.item_of[self._included]
        _, self._starts, self._items = np.unique(items, return_index=True, return_inverse=True)
        lengths = np.array([np.bincount(self._items, own**-2) for own in self._scales.T]).T
        self._shifts = 1 / self._scales / np.sqrt(lengths[self._items])
        self._columns = surface.first_column + np.flatnonzero(state.columns)
        precision = known_label_precision(surface.rows, surface.prior, state, self.sizes)
        self._root = np.linalg.inv(np.linalg.cholesky(precision)).T
        self.size = self._scales.size + len(self._root)
        self.log_coefficient_volume = float(np.log(np.diag(self._root)).sum())

    def displacement(self, position: Floats) -> Floats:
        """The change of parameters that a position stands for."""
        change, split = np.zeros_like(self.origin), self._scales.size
        change[self._cells, : self.classes] = self._scales * position[:split].reshape(
            -1, self.classes
        )
        change[self._columns, : self.classes] = (self._root @ position[split:]).reshape(
            -1, self.classes
        )
        return change

    def evaluate(self, position: Floats) -> tuple[float, Floats]:
        """The log posterior and its gradient in these coordinates."""
        self._state.parameters[:] = self.origin + self.displacement(position)
        value, gradient = self._surface.evaluate(self._state)
        answers = self._scales * gradient[self._cells, : self.classes]
        coefficients = gradient[self._columns, : self.classes].ravel() @ self._root
        return value, np.concatenate([answers.ravel(), coefficients])

    def without_shifts(self, position: Floats) -> Floats:
        """Remove what only shifts all of an item's log probabilities, and so changes nothing."""
        if not (split := self._scales.size):
            return position
        answers = position[:split].reshape(-1, self.classes)
        along = np.add.reduceat(answers * self._shifts, self._starts)[self._items]
        return np.concatenate([(answers - along * self._shifts).ravel(), position[split:]])
