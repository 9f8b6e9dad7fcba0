"""The maximum of the likelihood for each number of classes, and the gain from each class."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.sampling.search import starts
from bayeslcr.sampling.search.bivariate_residuals import BivariateResiduals
from bayeslcr.sampling.search.multistart import SAME, MultiStart
from bayeslcr.sampling.search.objective import Mode, Objective
from bayeslcr.sampling.threads import Controls, run_all

_EFFORT = 5e6  # the random starts in a round, times the `likelihood_terms` of each
_SPLIT = 2  # local maxima whose classes are split, to start the next number
_REFINED = 4  # local maxima that are refined to a tight tolerance
_WORTH_SEARCHING = 2.0  # a gain, in standard errors


@dataclass(frozen=True, eq=False)
class Maximum:
    """The maximum-likelihood fit with one number of classes."""

    log_likelihood: float
    replicated: int  # the number of starts that reached it
    parameters: int  # the number that are free; an answer that nobody gave adds none
    local_modes: list[Mode]  # the maximum, and then the other local ones
    by_row: Floats  # each distinct row's log likelihood, less its constant
    design_effect: float  # the parameters' mean design effect; 1 without a survey design


@dataclass(frozen=True)
class Gain:
    """The increase in maximum log likelihood from one more class, less the parameters it adds.

    Under a survey design, each parameter counts as much as the mean design effect (Lumley and Scott
    2015), and the standard error is design-based.
    """

    value: float
    error: float  # the standard error, from the respondents' log likelihood ratios (Vuong 1989)
    from_pairs: float  # the part of the value that only accounts for dependent pairs of items

    @property
    def net(self) -> float:
        return self.value - self.from_pairs


def gain_between(objective: Objective, fewer: Maximum, more: Maximum) -> Gain:
    """Compute the `Gain` from one fit to another, of the objective's rows.

    With d_i a row's log likelihood ratio and w_i its weight, the value is sum_i w_i d_i less the
    penalty. Its variance is sum_i w_i (d_i - mean d)^2, times the design effect of d.
    """
    weights, log_ratios = objective.rows.weights, more.by_row - fewer.by_row
    variance = weights @ (log_ratios - np.average(log_ratios, weights=weights)) ** 2
    if objective.centred_totals:
        variance *= objective.centred_totals.design_effect(log_ratios, weights)
    value = float(weights @ log_ratios) - more.design_effect * (more.parameters - fewer.parameters)
    return Gain(value, float(np.sqrt(variance)), 0.0)


class Maxima:
    """Finds the maximum for each number of classes on demand, from splits of the previous one.

    With predictors, ``guide`` has the maxima of the answers alone, which are the starts instead.
    With a trait, correlated items or random effects, ``baseline`` has the maxima without those.
    """

    def __init__(
        self,
        objective: Objective,
        executor: Executor | None,
        guide: "Maxima | None" = None,
        baseline: "Maxima | None" = None,
    ) -> None:
        self._multistart = MultiStart.of(objective.likelihood(), executor)
        self.objective = self._multistart.whole
        self._guide = guide
        self.baseline = baseline
        self._found: dict[int, Maximum] = {}
        self._gains: dict[int, Gain] = {}

    def __getitem__(self, classes: int) -> Maximum:
        if classes not in self._found:
            self._found[classes] = self._maximise(classes)
        return self._found[classes]

    def gain(self, classes: int) -> Gain:
        """The gain from the last of so many classes, in a model without predictors.

        For the first class it is the gain over the baseline, or 0 if there is none.
        """
        if classes not in self._gains:
            if classes == 1 and self.baseline:
                fewer = self.baseline[1]
            else:
                fewer = self[max(classes - 1, 1)]
            self._gains[classes] = self._gain(fewer, self[classes])
        return self._gains[classes]

    def _gain(self, fewer: Maximum, more: Maximum) -> Gain:
        gain = gain_between(self._multistart.whole, fewer, more)
        # Against one class, pairs of items would explain away any gain at all.
        has_pairs = self.objective.model.emissions.has_statistics
        if gain.value <= 0 or fewer.local_modes[0].classes == 1 or not has_pairs:
            return gain
        explained_by_pairs = self._pairs.explained_by_pairs(
            fewer.local_modes[0], more.local_modes[0], more.design_effect
        )
        return replace(gain, from_pairs=min(explained_by_pairs, gain.value))

    @cached_property
    def _pairs(self) -> BivariateResiduals:
        return BivariateResiduals(
            self._multistart.sample, self._multistart.whole.rows.weights.sum()
        )

    def _maximise(self, classes: int) -> Maximum:
        """Search briefly first, if the items are correlated, and go on only if the class gains.

        A needless class of correlated items has a great many maxima, which differ by chance and
        take EM hundreds of cycles each.
        """
        objective, multistart = self.objective, self._multistart
        if classes > 1 and objective.model.emissions.correlated and not objective.is_brief:
            brief = MultiStart.of(replace(objective, is_brief=True), multistart.executor)
            found = self._search(brief, classes)
            gain = gain_between(objective, self[classes - 1], found)
            if gain.value < _WORTH_SEARCHING * gain.error:
                return found
        return self._search(multistart, classes)

    def _search(self, multistart: MultiStart, classes: int) -> Maximum:
        rows, rng = multistart.whole.rows, multistart.stream(classes)
        given = []
        if self._guide:
            given = starts.nearby(rows, self._guide[classes].local_modes)
        elif classes > 1:
            given = starts.splits(rng, rows, self[classes - 1].local_modes[:_SPLIT])
        local_modes = multistart.find_modes(rng, classes, given, _EFFORT)
        refined = 1 if multistart.whole.is_brief else _REFINED
        near = [mode for mode in local_modes[:refined] if mode.score > local_modes[0].score - 1]
        maxima = run_all(
            refined_maximum, [(multistart.whole, mode) for mode in near], multistart.executor
        )
        best = max(maxima, key=lambda maximum: maximum.local_modes[0].score)
        replicated = sum(
            mode.hits
            for mode, maximum in zip(near, maxima, strict=True)
            if maximum.local_modes[0].score > best.local_modes[0].score - SAME
        )
        return replace(
            best, replicated=replicated, local_modes=[*best.local_modes, *local_modes[len(near) :]]
        )


def refined_maximum(objective: Objective, mode: Mode, controls: Controls) -> Maximum:
    """Refine one local maximum of the likelihood to a tight tolerance."""
    state = mode.state(objective.rows)
    with objective.evaluator(mode.classes, controls) as evaluator:
        if objective.rows.design.shape[1] > 1 or len(objective.rows.panel.mean_squares):
            evaluator.run_lbfgs(state, 200, 1e-2)
        evaluator.run_em(state, 300, max(1e-4, 1e-8 * objective.rows.weights.sum()))
        by_row = evaluator.likelihoods(state)
        weights = objective.rows.weights
        refined = Mode.at(state, float(by_row @ weights))
        design_effect = objective.design_effect(evaluator, refined)
    log_likelihood = refined.score + float(weights @ objective.rows.constants)
    parameters = objective.model.free_parameters(objective.rows.totals[:, 0], mode.classes)
    return Maximum(log_likelihood, 1, parameters, [refined], by_row, design_effect)
