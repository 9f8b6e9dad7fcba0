"""The distinct posterior modes for one number of classes, and the posterior mass of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.sampling.search import mass
from bayeslcr.sampling.search.anchoring import exchanges
from bayeslcr.sampling.search.evaluator import Evaluator
from bayeslcr.sampling.search.multistart import MultiStart
from bayeslcr.sampling.search.objective import Mode, Objective
from bayeslcr.sampling.search.starts import regrouped
from bayeslcr.sampling.threads import Controls, run_all

SERIOUS = 0.05  # the share of the posterior mass from which a secondary mode is serious

_EFFORT = 15e6  # the random starts in a round, times the `likelihood_terms` of each
_CONTENDING = 15.0  # in approximate log mass; a mode further behind is dropped
_MOST_CONTENDERS = 8
_MOST_REGROUPINGS = 4
_WIDER = 3.0  # times the prior sds of the coefficients
_NEAR = 10.0  # in log mass; a start that ends this close to the best has replicated it
_SAME_MODE = 50.0  # the squared `_distance` within which two modes count as one


@dataclass(frozen=True, eq=False)
class SecondaryMode:
    """Another mode, with its classes in the order that best matches the best mode's.

    With n the items' expected statistics at a mode, and eta any natural parameters, the projection
    sum((n at this mode - n at the best) * eta) grows as eta goes from the best mode's to this
    one's. ``direction`` is that difference of statistics, scaled so that the projection grows by 1.
    ``halfway`` is the projection midway, which is the limit of the `ModeRestriction`.
    """

    mode: Mode
    weight: float  # its share of the posterior mass
    agreement: float  # the adjusted Rand index between the two modes' modal assignments
    overlap: Floats  # (best mode's class, this one's) the share of respondents assigned to both
    barrier: float  # how far the log likelihood midway lies below the lower of the two modes
    direction: Floats  # (C, class)
    halfway: float


@dataclass(frozen=True, eq=False)
class Solutions:
    """The mode with the most posterior mass, and the secondary modes, heaviest first."""

    best: Mode
    statistics: Floats  # (C, class) the expected statistics at the best mode
    secondary_modes: list[SecondaryMode]
    replicated: bool  # whether at least two starts came near the best
    # In a multilevel study, differences between modes that divide only the groups differently.
    regroupings: Sequence[Floats] = ()


def find_solutions(multistart: MultiStart, classes: int, starts: list[Mode]) -> Solutions:
    """Search the posterior from these starts and from random ones, and compare the modes' masses.

    Under a survey design, differences in log mass are divided by the mean design effect.
    """
    modes = multistart.find_modes(multistart.stream(classes), classes, starts, _EFFORT)
    replicated = sum(mode.hits for mode in modes if mode.score > modes[0].score - _NEAR) > 1
    objective = multistart.whole
    with objective.evaluator(classes, Controls()) as evaluator:
        design_effect = objective.design_effect(evaluator, modes[0])
        modes = sorted([*modes, *exchanges(evaluator, modes[0])], key=lambda mode: -mode.score)
        least_score = modes[0].score - _CONTENDING * design_effect
        candidates: list[_Candidate] = []
        for new in (_Candidate.of(evaluator, mode) for mode in modes if mode.score > least_score):
            if all(_distance(old, new.matched(evaluator, old)) > _SAME_MODE for old in candidates):
                candidates.append(new)
        candidates = candidates[:_MOST_CONTENDERS]
        if len(candidates) == 1:
            (only,) = candidates
            return Solutions(
                only.mode,
                only.statistics,
                [],
                replicated,
                _regroupings(multistart, evaluator, only),
            )
        tasks = [(objective, candidate.mode) for candidate in candidates]
        weights = softmax(np.divide(run_all(log_mass, tasks, multistart.executor), design_effect))
        first, *others = np.argsort(-weights, kind="stable")
        best = candidates[first]
        secondary_modes = [
            _secondary_mode(evaluator, best, candidates[at], weights[at]) for at in others
        ]
        regroupings = _regroupings(multistart, evaluator, best)
    return Solutions(best.mode, best.statistics, secondary_modes, replicated, regroupings)


def _regroupings(multistart: MultiStart, evaluator: Evaluator, best: "_Candidate") -> list[Floats]:
    """Find other modes with the best one's classes, and order both kinds of class as it does.

    The slopes have a wide prior here. Chains learn its scale, and so reach modes that a narrow one
    would lack.
    """
    objective, span = multistart.whole, evaluator.model.structure_span
    if not objective.rows.groups.classes or best.mode.classes == 1:
        return []
    precision = objective.prior.precision / _WIDER**2
    prior = objective.prior._replace(precision=precision, baseline_precision=precision)
    wide = replace(objective, prior=prior)
    starts = regrouped(multistart.stream(best.mode.classes), objective.rows, best.mode)
    modes, found = MultiStart.of(wide, multistart.executor).maximise([best.mode, *starts]), []
    for mode in modes[:_MOST_REGROUPINGS]:
        other = _Candidate.of(evaluator, mode).matched(evaluator, best)
        if mode.score > modes[0].score - _NEAR and _distance(best, other) <= _SAME_MODE:
            parameters = other.mode.parameters.copy()
            products = best.mode.parameters[span] @ parameters[span].T
            parameters[span] = parameters[span][linear_sum_assignment(products, maximize=True)[1]]
            found.append(parameters)
    return [parameters - found[0] for parameters in found[1:]]


def log_mass(objective: Objective, mode: Mode, controls: Controls) -> float:
    """Add to a mode's score the correction for unknown labels: see ``mass.py``."""
    with objective.evaluator(mode.classes, controls) as evaluator:
        state = mode.state(objective.rows)
        evaluator.learn_prior(state)
        return mode.score + mass.log_widening(evaluator, state)


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A mode, with the results of an E step there."""

    mode: Mode
    responsibilities: Floats  # (row, class) the responsibilities
    statistics: Floats  # (C, class) expected, for the emissions' rows alone

    @classmethod
    def of(cls, evaluator: Evaluator, mode: Mode) -> "_Candidate":
        state = mode.state(evaluator.rows)
        statistics = evaluator.statistics(state)[: evaluator.model.structure_span.start]
        return cls(mode, evaluator.responsibilities(state), statistics)

    def matched(self, evaluator: Evaluator, other: "_Candidate") -> "_Candidate":
        """Reorder the exchangeable classes to maximise their overlap with the other mode's."""
        overlap = other.responsibilities.T @ (self.responsibilities * evaluator.weights[:, None])
        order = evaluator.model.structure.best_order(overlap)
        return _Candidate(
            self.mode.reordered(evaluator.rows, order),
            self.responsibilities[:, order],
            self.statistics[:, order],
        )


def _distance(one: _Candidate, other: _Candidate) -> float:
    """The squared distance between two modes, in posterior sds given the labels.

    It is sum((n' - n) * (eta' - eta)), the symmetrised Kullback-Leibler divergence of an
    exponential family with the expected statistics n and the natural parameters eta.
    """
    change = other.mode.natural_parameters - one.mode.natural_parameters
    return float(np.sum((other.statistics - one.statistics) * change[: len(one.statistics)]))


def _secondary_mode(
    evaluator: Evaluator, best: _Candidate, other: _Candidate, weight: float
) -> SecondaryMode:
    other = other.matched(evaluator, best)
    direction = (other.statistics - best.statistics) / _distance(best, other)
    middle = Mode((best.mode.parameters + other.mode.parameters) / 2, best.mode.items)
    log_likelihoods = [
        evaluator.likelihoods(mode.state(evaluator.rows)) @ evaluator.rows.weights
        for mode in (middle, best.mode, other.mode)
    ]
    table = np.zeros((best.mode.classes,) * 2)
    assigned = best.responsibilities.argmax(axis=1), other.responsibilities.argmax(axis=1)
    np.add.at(table, assigned, evaluator.weights)
    eta_sum = best.mode.natural_parameters + other.mode.natural_parameters
    return SecondaryMode(
        mode=other.mode,
        weight=float(weight),
        agreement=rand_index(table),
        overlap=table / table.sum(),
        barrier=float(min(log_likelihoods[1:]) - log_likelihoods[0]),
        direction=direction,
        halfway=float(np.sum(direction * eta_sum[: len(direction)]) / 2),
    )


def rand_index(table: Floats) -> float:
    """The adjusted Rand index (Hubert and Arabie 1985), from two partitions' contingency table."""
    in_one, in_other, in_both, pairs = (
        float(np.sum(counts * (counts - 1)))
        for counts in (table.sum(axis=1), table.sum(axis=0), table, table.sum())
    )
    if in_one == in_other == in_both:
        return 1.0
    by_chance = in_one * in_other / pairs
    return (in_both - by_chance) / ((in_one + in_other) / 2 - by_chance)
