"""The objective of a search, which is a model of some rows under a prior, and its modes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from bayeslcr.data.population.centred_totals import CentredTotals
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.kernels.state import PriorArrays, Rows, State
from bayeslcr.model.model import Model
from bayeslcr.sampling.buffers import capacity_for, new_state
from bayeslcr.sampling.layout import observations_of, some_units
from bayeslcr.sampling.panel_layout import with_classes
from bayeslcr.sampling.search.curve_evaluator import evaluator_of
from bayeslcr.sampling.search.evaluator import Evaluator, WhitenedCoordinates
from bayeslcr.sampling.threads import Controls, serial_algebra

_DIRECTIONS = 40  # random ones, over which the design effect is averaged
_DIFFERENCE_STEP = 1e-4  # in posterior sds given the labels
_SAMPLE = 10_000  # respondents in the subsample, for data with over twice as many distinct rows


@dataclass(frozen=True, eq=False)
class Mode:
    """A local maximum of the likelihood or of the posterior, or a starting value."""

    parameters: Floats  # (C + P, class), as in ``State.parameters``
    items: Flags  # (M,) whether each is included
    score: float = -np.inf  # the log likelihood or, for a posterior mode, roughly its log mass
    hits: int = 1  # the number of starts that reached it
    # (C, class); empty for a starting value
    natural_parameters: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    @property
    def classes(self) -> int:
        return self.parameters.shape[1]

    @classmethod
    def at(cls, state: State, score: float) -> "Mode":
        classes = state.classes[0]
        parameters, eta = state.parameters[:, :classes], state.natural_parameters[:, :classes]
        return cls(parameters.copy(), state.items.copy(), score, natural_parameters=eta.copy())

    def reordered(self, rows: Rows, order: Integers) -> "Mode":
        return replace(
            self,
            parameters=with_classes(rows, self.parameters, order),
            natural_parameters=with_classes(rows, self.natural_parameters, order),
        )

    def state(self, rows: Rows) -> State:
        state = new_state(rows, self.classes, capacity_for(self.classes))
        state.parameters[:, : self.classes] = self.parameters
        state.items[:] = self.items
        return state


@dataclass(frozen=True, eq=False)
class Objective:
    """The log posterior, or log likelihood, of some rows, for any fixed number of classes."""

    model: Model
    rows: Rows
    prior: PriorArrays
    selects_items: bool
    centred_totals: CentredTotals | None = None  # of a survey's design
    # Each of the data set's rows' position among ``rows``; empty for a subsample.
    positions: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    flat: bool = False  # whether the prior is negligible, which leaves the likelihood
    # Whether it is searched from few starts, to a loose tolerance. Such maxima are good enough for
    # gains, whose standard errors are several units, but not to be reported.
    is_brief: bool = False

    def likelihood(self) -> "Objective":
        """The same rows with every item included, under a prior too weak to move a maximum."""
        precision = np.full_like(self.prior.precision, 1e-7)
        prior = self.prior._replace(
            strength=1e-8,
            learned=np.zeros_like(self.prior.learned),
            mean=np.zeros_like(self.prior.mean),
            precision=precision,
            baseline_precision=precision,
            mixed=np.zeros_like(self.prior.mixed),
            anchor=1.0,
        )
        return replace(self, prior=prior, selects_items=False, flat=True)

    def sample(self) -> "Objective":
        """The same model of a subsample, drawn in proportion to weight; itself, if it is small."""
        rows = self.rows
        if len(rows.weights) <= 2 * _SAMPLE:
            return self
        observations = observations_of(self.model, rows)
        chosen = self.model.structure.subsample(observations, rows.weights, _SAMPLE)
        fewer = some_units(self.model, rows, chosen, np.ones(len(chosen)), single_precision=True)
        return replace(self, rows=fewer, centred_totals=None, positions=self.positions[:0])

    @contextmanager
    def evaluator(self, classes: int, controls: Controls) -> Iterator[Evaluator]:
        with serial_algebra(), controls.work(self.rows, capacity_for(classes)) as work:
            yield evaluator_of(self.model, self.rows, self.prior, work)

    def class_shares(self, mode: Mode) -> Floats:
        """The shares at a mode without predictors, over the waves that people attended."""
        if self.rows.panel.waves == 1 and not self.rows.groups.classes:
            return softmax(mode.parameters[len(mode.natural_parameters)])
        with self.evaluator(mode.classes, Controls()) as evaluator:
            return evaluator.class_shares(mode.state(self.rows))

    def design_effect(self, evaluator: Evaluator, mode: Mode) -> float:
        """Estimate the mean design effect of the parameters at a mode (Rao and Scott 1984).

        It is the design effect of the rows' scores, pooled over random directions in whitened
        coordinates. The scores are finite differences.
        """
        if self.centred_totals is None:
            return 1.0
        state = mode.state(self.rows)
        before, frame = evaluator.likelihoods(state), WhitenedCoordinates(evaluator, state)
        scores = []
        for direction in np.random.default_rng(0).standard_normal((_DIRECTIONS, frame.size)):
            state.parameters[:] = frame.origin + frame.displacement(_DIFFERENCE_STEP * direction)
            scores.append((evaluator.likelihoods(state) - before) / _DIFFERENCE_STEP)
        return self.centred_totals.design_effect(np.transpose(scores), self.rows.weights)
