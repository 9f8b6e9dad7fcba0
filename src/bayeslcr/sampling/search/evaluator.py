"""The log posterior for a fixed number of classes: its value, derivatives and maximisation."""

from copy import deepcopy
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from bayeslcr.kernels.em import run_em
from bayeslcr.kernels.evaluation import evaluate, item_evidence, known_label_precision
from bayeslcr.kernels.items import Block
from bayeslcr.kernels.likelihood.chunk import KEEP, SMOOTH, STATISTICS, VALUE
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE
from bayeslcr.kernels.state import PriorArrays, Rows, State, Work
from bayeslcr.model.model import Model
from bayeslcr.sampling.buffers import capacity_for, has_single_precision
from bayeslcr.sampling.layout import occasion_weights
from bayeslcr.sampling.learned_prior import fit_prior
from bayeslcr.sampling.search.copula_root import correlation_root
from bayeslcr.sampling.threads import StoppedError

_FIRST_STEPS = 10
_LEAST_SINGLE_PRECISION_GAIN = (
    1e-6  # per respondent: several times the error of a pass in single precision
)


class Evaluator:
    """Evaluates and maximises one model's log posterior, with the labels summed out.

    Its values leave out ``Rows.constants``, whose rounding would let an item's units break ties.
    """

    def __init__(self, model: Model, rows: Rows, prior: PriorArrays, work: Work) -> None:
        self.model, self.rows, self.prior, self.work = model, rows, prior, work
        self.weight = float(rows.weights.sum())
        self._log_volumes = np.zeros(len(rows.families))

    def run(self, state: State, task: int, refill: bool = True) -> tuple[float, Floats]:
        """Make one pass. Returns the log posterior, if ``task`` has VALUE, and its gradient.

        The natural parameters are first computed from the parameters, unless ``refill`` is false.
        """
        gradient = np.zeros_like(state.parameters)
        terms = evaluate(self.rows, self.prior, state, self.work, task, gradient, refill)
        if self.work.stop[0]:
            raise StoppedError
        return sum(terms), gradient

    def evaluate(self, state: State) -> tuple[float, Floats]:
        """Return the log posterior, and its gradient in the layout of ``State.parameters``."""
        return self.run(state, VALUE | STATISTICS)

    def statistics(self, state: State, refill: bool = True, task: int = STATISTICS) -> Floats:
        """The E step: the items' (C, class) expected sufficient statistics."""
        self.run(state, task, refill)
        return self.work.statistics[:, : state.classes[0]].copy()

    def learn_prior(self, state: State, refill: bool = True) -> None:
        """Fit any learned prior to this state's expected statistics, and use it from now on."""
        if self.prior.learned.any():
            statistics = self.statistics(state, refill)
            self.prior, self._log_volumes = fit_prior(
                self.rows, self.prior, statistics, state.items
            )

    def evidence(self, state: State) -> Floats:
        """Each item's log marginal likelihood if included, given the last E step's statistics.

        After `learn_prior`, the centres of the learned prior are integrated out.
        """
        evidence = np.zeros(len(state.items))
        item_evidence(self.rows, self.prior, state, self.work, False, evidence)
        return evidence + self._log_volumes

    def evidence_given(self, state: State, statistics: Floats) -> Floats:
        """Each item's log marginal likelihood if included, given these (C, class) statistics."""
        self.prior, self._log_volumes = fit_prior(self.rows, self.prior, statistics, state.items)
        self.work.statistics[:, : state.classes[0]] = statistics
        return self.evidence(state)

    def likelihoods(self, state: State) -> Floats:
        """Each row's log likelihood."""
        self.run(state, VALUE)
        return self.work.row_log_likelihoods[: len(self.rows.weights)].copy()

    def responsibilities(self, state: State, refill: bool = True) -> Floats:
        """The (row, class) responsibilities: the class probabilities given all of a row's data.

        In a panel study, the rows at the first wave are followed by those at each later one.
        """
        classes, blocks, waves = (
            state.classes[0],
            len(self.rows.design_blocks),
            self.rows.panel.waves,
        )
        self.run(state, KEEP | (SMOOTH if waves > 1 else 0), refill)
        by_wave = self.work.panel.smoothed if waves > 1 else self.work.responsibilities[None]
        padded = by_wave[:, : blocks * capacity_for(classes) * BLOCK_SIZE]
        by_block = padded.reshape(waves, blocks, -1, BLOCK_SIZE)[:, :, :classes].mT.copy()
        return by_block.reshape(waves, -1, classes)[:, : len(self.rows.weights)].reshape(
            -1, classes
        )

    @cached_property
    def weights(self) -> Floats:
        """The weights of those rows. A wave that a person missed has none."""
        return occasion_weights(self.model.emissions, self.rows)

    def class_shares(self, state: State) -> Floats:
        """The weighted mean of the responsibilities."""
        return self.weights @ self.responsibilities(state) / self.weights.sum()

    def item_root(self, state: State) -> "ItemCovarianceRoot":
        """Return a root of the approximate covariance of all parameters but the coefficients."""
        return ItemCovarianceRoot.at(self, state)

    def coefficient_root(self, state: State) -> tuple[Floats, Floats]:
        """Return the last pass's class sizes, plus 1/2, and an upper triangular matrix R.

        R R' approximates the included coefficients' covariance given the labels, over (column,
        class).
        """
        sizes = np.maximum(self.work.posterior_sizes[: state.classes[0]], 0.0) + 0.5
        precision = known_label_precision(self.rows, self.prior, state, sizes)
        return sizes, np.linalg.inv(np.linalg.cholesky(precision)).T

    def maximise_items(self, state: State, items: np.ndarray | None = None) -> None:
        """Take one EM step in the items' parameters, with these ``items`` included afterwards."""
        self.run(state, STATISTICS)
        if items is not None:
            state.items[:] = items
        self.run_em(state, 0, 0.0)

    def run_em(
        self, state: State, cycles: int, tolerance: float, single_precision: bool = False
    ) -> float:
        """Maximise by accelerated EM, in place, and return the log posterior that was reached.

        With ``single_precision``, the first passes are made in that, for as long as it resolves the
        gains.
        """
        if self.model.emissions.dependence and cycles:
            return self._maximise_with_dependence(state, 3 * cycles, tolerance)
        until = np.inf
        if single_precision and has_single_precision(self.rows):
            until = _LEAST_SINGLE_PRECISION_GAIN * self.weight
        value = run_em(self.rows, self.prior, state, self.work, cycles, tolerance, until)
        if self.work.stop[0]:
            raise StoppedError
        return value

    def _maximise_with_dependence(self, state: State, passes: int, tolerance: float) -> float:
        """Effects have no M step, so use L-BFGS, in rounds of doubling length.

        Each round whitens the coordinates again, at the state that it starts from.
        """
        value, steps = -np.inf, _FIRST_STEPS
        while passes > 0:
            before = value
            value = self.run_lbfgs(state, min(steps, passes), np.sqrt(tolerance) / 2)
            if value - before < tolerance:
                break
            passes, steps = passes - steps, 2 * steps
        return value

    def without_dependence(self, state: State) -> tuple[State, Floats]:
        """Return a state whose items are fitted to the expected statistics, and the statistics.

        Under local dependence, that is a copy after a few M steps that ignore the effects. A
        family's curvature and marginal likelihood apply only to such a state.
        """
        statistics = self.statistics(state)
        if self.model.emissions.dependence:
            state = deepcopy(state)
            for _ in range(3):
                self.run_em(state, 0, 0.0)
        return state, statistics

    def effect_information(self, state: State, statistics: Floats) -> Floats:
        """Approximate each effect's Fisher information, given the labels.

        A measured item has sum_k n_k (d mean_k / d shift)^2 / sd_k^2 about a shift.
        """
        emissions, eta = self.model.emissions, state.natural_parameters[:, : state.classes[0]]
        by_item = [statistics[offset + 1 : end] for offset, end in pairwise(emissions.item_offsets)]
        for item, (family, span, _) in zip(
            emissions.effect_design.measured, emissions.measures, strict=True
        ):
            mean, sd = family.moments(eta[span])
            derivative = (family.shifted(mean, sd, np.array(1e-4))[0] - mean) / 1e-4
            by_item[item] = np.array(statistics[span.start] @ (derivative / sd) ** 2)
        share = float(emissions.effect_design.outlier_share(eta[emissions.effect_span, 0]))
        return emissions.effect_design.information(by_item, self.weights.sum(), share)

    def effect_sds(self, state: State) -> Floats:
        """The (C,) approximate posterior sds of the effects given the labels; 0 for the items."""
        sds, span = np.zeros(len(state.natural_parameters)), self.model.emissions.effect_span
        if self.model.emissions.dependence:
            information = self.effect_information(state, self.statistics(state))
            sds[span] = 1 / np.sqrt(information + self.prior.hyperparameters[span] ** -2.0)
        return sds

    def run_lbfgs(self, state: State, steps: int, tolerance: float = 0.02) -> float:
        """Maximise by L-BFGS in whitened coordinates, in place, and return the log posterior.

        It is quicker than EM where the coefficients converge slowly.
        """
        frame = WhitenedCoordinates(self, state)

        def negative_log_posterior(position: Floats) -> tuple[float, Floats]:
            with np.errstate(invalid="ignore"):  # A line search may step far out of bounds.
                value, gradient = frame.evaluate(position)
            return -value, -gradient

        options = {"maxiter": steps, "gtol": tolerance, "ftol": 0.0, "maxcor": 20}
        start = np.zeros(frame.size)
        best = minimize(negative_log_posterior, start, jac=True, method="L-BFGS-B", options=options)
        state.parameters[:] = frame.origin + frame.displacement(best.x)
        return self.evaluate(state)[0]


class ItemCovarianceRoot(NamedTuple):
    """Every block's `CovarianceRoot`, as one sparse matrix. Each array has its nonzero entries."""

    values: Floats
    rows: Integers  # offsets in the flattened ``State.parameters``
    columns: Integers
    items: Integers  # the block to which the entry belongs
    shift_groups: Integers  # numbers the (item, class), if that is shift invariant; else -1

    @classmethod
    def at(cls, evaluator: Evaluator, state: State) -> "ItemCovarianceRoot":
        emissions, prior = evaluator.model.emissions, evaluator.prior
        state, statistics = evaluator.without_dependence(state)
        if emissions.dependence:
            statistics[emissions.effect_span, 0] = evaluator.effect_information(state, statistics)
        classes, capacity = int(state.classes[0]), state.parameters.shape[1]
        parts, first_column = [], 0
        for item, (_, _, family, _) in enumerate(evaluator.model.blocks[:-1]):
            assert family is not None
            span = slice(*evaluator.rows.item_offsets[item : item + 2])
            block = Block(
                state.parameters[span, :classes],
                state.natural_parameters[span, :classes],
                prior.hyperparameters[span],
                prior.constants[item],
                prior.strength,
                classes,
            )
            root = family.covariance_root(block, statistics[span])
            rows = (span.start + root.indices) * capacity + root.classes
            groups = np.where(root.shift_invariant, item * classes + root.classes, -1)
            items = np.full(rows.shape, item)
            parts.append((root.values, rows, first_column + root.columns, items, groups))
            first_column += root.columns.max(initial=-1) + 1
        whole = cls(*(np.concatenate(field, axis=None) for field in zip(*parts, strict=True)))
        return whole._correlated(evaluator.model, state) if emissions.correlated else whole

    def _correlated(self, model: Model, state: State) -> "ItemCovarianceRoot":
        """Correlate the normal items' parameters, whose own roots are diagonal."""
        size = state.parameters.size
        separate = sparse.csr_array((self.values, (self.rows, self.columns)), (size, size))
        pattern, groups = separate.astype(bool).astype(float), np.full(size, -1)
        groups[self.rows] = self.shift_groups
        off_diagonal = correlation_root(model.emissions, state) - sparse.eye_array(size)
        sds = sparse.diags_array(separate.sum(axis=1))
        joined = (separate + sds @ off_diagonal @ pattern).tocsc().tocoo()  # in order of columns
        rows, columns = (index.astype(np.int64) for index in joined.coords)
        items = model.block_of[rows // state.parameters.shape[1]]
        return ItemCovarianceRoot(joined.data, rows, columns, items, groups[rows])


class WhitenedCoordinates:
    """Whitened coordinates u around a state: the parameters are origin + R u.

    R R' approximates the posterior covariance given the labels, so u would then be standard normal.
    Its entries are for the included items' parameters, and then for the included coefficients.
    """

    def __init__(self, evaluator: Evaluator, state: State) -> None:
        self.item_root = evaluator.item_root(state)
        self.sizes, self._coefficient_root = evaluator.coefficient_root(state)
        self._evaluator, self._state = evaluator, deepcopy(state)
        self.origin = state.parameters.copy()
        self._classes = int(state.classes[0])
        self._columns = len(state.natural_parameters) + np.flatnonzero(state.columns)

        included = state.items[self.item_root.items]
        entries = ItemCovarianceRoot._make(field[included] for field in self.item_root)
        self._values, self._offsets = entries.values, entries.rows
        distinct, self._coordinates = np.unique(entries.columns, return_inverse=True)
        self._item_size = len(distinct)
        self.size = self._item_size + len(self._coefficient_root)

        # For each group, the unit vector in u that adds one constant to all of its parameters.
        shifting = entries.shift_groups >= 0
        self._shifted, self._groups = self._coordinates[shifting], entries.shift_groups[shifting]
        lengths = np.sqrt(np.bincount(self._groups, entries.values[shifting] ** -2))
        self._shifts = 1 / entries.values[shifting] / lengths[self._groups]

    def displacement(self, position: Floats) -> Floats:
        """R u, in the layout of ``State.parameters``."""
        moves = self._values * position[self._coordinates]
        change = np.bincount(self._offsets, moves, self.origin.size).astype(float)
        change = change.reshape(self.origin.shape)
        coefficients = self._coefficient_root @ position[self._item_size :]
        change[self._columns, : self._classes] = coefficients.reshape(-1, self._classes)
        return change

    def evaluate(self, position: Floats, task: int = VALUE | STATISTICS) -> tuple[float, Floats]:
        """Return the log posterior at u, and its gradient in u."""
        self._state.parameters[:] = self.origin + self.displacement(position)
        value, gradient = self._evaluator.run(self._state, task)
        items = np.bincount(self._coordinates, self._values * gradient.take(self._offsets))
        coefficients = gradient[self._columns, : self._classes].ravel() @ self._coefficient_root
        return value, np.concatenate([items, coefficients])

    def without_shifts(self, position: Floats) -> Floats:
        """Project out the directions that add a constant to an item's logits in one class.

        The posterior is flat along those.
        """
        along = np.bincount(self._groups, position[self._shifted] * self._shifts)
        free = position.copy()
        free[self._shifted] -= along[self._groups] * self._shifts
        return free
