"""Maximising an objective from many starts side by side, and keeping its distinct local modes.

The search has a random stream of its own, which no seed changes. So every run on the same data
finds the same modes and samples the same one, however close the others come to it.
"""

from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.kernels.state import Rows
from bayeslcr.model.emissions import Emissions
from bayeslcr.sampling.budget import curve_terms
from bayeslcr.sampling.search import dependence_evidence, mass
from bayeslcr.sampling.search.anchoring import anchor, put_diseased_second
from bayeslcr.sampling.search.evaluator import Evaluator
from bayeslcr.sampling.search.objective import Mode, Objective
from bayeslcr.sampling.search.starts import at_random
from bayeslcr.sampling.threads import Controls, run_all

STREAM = 0
SAME = 0.02  # scores this close count as equal

_ALIKE = 0.02
_TASKS = 4
_TRIAL_CYCLES = 7  # after which the lower half of a task's starts are dropped
_MOST_CYCLES = 300
_FEWEST_STARTS, _MOST_STARTS = 8, 96
_MOST_LBFGS_STARTS = 24  # under local dependence, where a start is costly however small the data
_UNANIMOUS = 24  # random starts that are enough, if there is only one mode among all so far
_ROUNDS = 3
_ENOUGH_HITS = 3
_SELECTION_ROUNDS = 3
_KEPT = 12
_SAMPLE_ERROR = 10.0  # in the gap between two modes, that comes of taking a sample of the rows
_SAMPLE_MARGIN = 40.0  # a mode this far behind in a sample of the rows is not tried on them all
_TRIED_ON_ALL = 3
_CURVE_TERMS = 300


@dataclass(frozen=True, eq=False)
class MultiStart:
    """Searches one objective. Large data is searched in a sample, and only the best on all rows."""

    whole: Objective
    sample: Objective
    executor: Executor | None

    @classmethod
    def of(cls, objective: Objective, executor: Executor | None) -> "MultiStart":
        return cls(objective, objective.sample(), executor)

    def stream(self, classes: int) -> Generator:
        return np.random.default_rng([STREAM, classes, self.whole.flat])

    def find_modes(
        self, rng: Generator, classes: int, starts: list[Mode], effort: float
    ) -> list[Mode]:
        """Return the modes reached from these starts and from random ones, best first.

        A round has as many random starts as the ``effort`` is times the terms in the likelihood,
        within bounds. There are further rounds while few starts have reached the best mode.
        """
        rows = self.sample.rows
        count = int(np.clip(effort / likelihood_terms(rows, classes), _FEWEST_STARTS, _MOST_STARTS))
        if self.whole.model.emissions.dependence:
            count = min(count, _MOST_LBFGS_STARTS)
        if classes == 1:
            return self._maximise(self.whole, at_random(rng, rows, 1, 2), screened=False)
        most = 2 * max(count, classes)
        rounds, count = (1, _FEWEST_STARTS) if self.whole.is_brief else (_ROUNDS, count)
        found = self._maximise(self.sample, starts[:most], screened=len(starts) > count)
        for _ in range(rounds):
            fresh = at_random(rng, rows, classes, count)
            for some in (fresh[:_UNANIMOUS], fresh[_UNANIMOUS:]):
                reached = self._maximise(self.sample, some, screened=True)
                found = _distinct(found + reached, self.whole.model.emissions)
                if len(found) == 1:
                    break
            if self._hits(found) >= _ENOUGH_HITS:
                break
        if self.sample is self.whole:
            return found[:_KEPT]
        near = [mode for mode in found if mode.score > found[0].score - _SAMPLE_MARGIN]
        return self._maximise(self.whole, near[:_TRIED_ON_ALL], screened=False)

    def maximise(self, starts: list[Mode]) -> list[Mode]:
        """Return the modes that these starts reach, none of which is dropped for being behind."""
        found = self._maximise(self.sample, starts, screened=False)
        if self.sample is self.whole:
            return found
        return self._maximise(self.whole, found[:_TRIED_ON_ALL], screened=False)

    def _hits(self, found: list[Mode]) -> int:
        """Count the starts that reached the best mode, or one that a sample cannot tell from it."""
        if self.sample is self.whole:
            return found[0].hits
        return sum(mode.hits for mode in found if mode.score > found[0].score - _SAMPLE_ERROR)

    def _maximise(self, objective: Objective, starts: list[Mode], screened: bool) -> list[Mode]:
        tasks = [
            (objective, starts[at::_TASKS], screened) for at in range(min(_TASKS, len(starts)))
        ]
        parts = run_all(maximise_from, tasks, self.executor)
        return _distinct([mode for part in parts for mode in part], objective.model.emissions)


def likelihood_terms(rows: Rows, classes: int) -> int:
    """Count the likelihood's terms: distinct rows, by classes, by items and design columns.

    With a trait, each item has a term for every quadrature node. In a panel study each occasion
    counts as a row, and each origin of a move as an item. A person's curves count for many terms,
    as their maximisation takes more passes.
    """
    if rows.curves.terms:
        return classes * (_CURVE_TERMS * len(rows.answers) + curve_terms(rows))
    origins, nodes = classes * (rows.panel.waves > 1), max(rows.dependence.nodes.shape[1], 1)
    by_class = (rows.emission_count + origins) * nodes + rows.design.shape[1]
    return len(rows.answers) * classes * by_class


def maximise_from(
    objective: Objective, starts: list[Mode], screened: bool, controls: Controls
) -> list[Mode]:
    """Return the modes that EM reaches from the starts or, if ``screened``, their better half."""
    with objective.evaluator(starts[0].classes, controls) as evaluator:
        candidates = [(start.state(objective.rows), start.hits) for start in starts]
        for state, _ in candidates:
            anchor(evaluator, state)
        if screened:
            candidates.sort(
                key=lambda candidate: (
                    -evaluator.run_em(candidate[0], _TRIAL_CYCLES, 0.0, single_precision=True)
                )
            )
            candidates = candidates[: (len(candidates) + 1) // 2]
        tolerance = max(0.02 if objective.is_brief else 1e-4, 2e-7 * objective.rows.weights.sum())
        reached = []
        for state, hits in candidates:
            value = evaluator.run_em(state, _MOST_CYCLES, tolerance, single_precision=True)
            if anchor(evaluator, state):
                value = evaluator.run_em(state, _MOST_CYCLES, tolerance)
                put_diseased_second(evaluator, state)  # Priors at odds with the data lead back.
            reached.append(replace(Mode.at(state, value), hits=hits))
        local_modes = _distinct(reached, objective.model.emissions)
        return [_scored(objective, evaluator, local_mode, tolerance) for local_mode in local_modes]


def _scored(objective: Objective, evaluator: Evaluator, mode: Mode, tolerance: float) -> Mode:
    """Score a mode by its log likelihood or, after selecting items, its approximate log mass."""
    state = mode.state(objective.rows)
    if objective.flat:
        return replace(mode, score=float(evaluator.likelihoods(state) @ objective.rows.weights))
    for done in range(_SELECTION_ROUNDS):
        evaluator.learn_prior(state)
        if objective.model.emissions.dependence:
            has_changed = dependence_evidence.select_direct(evaluator, state)
        else:
            has_changed = objective.selects_items and mass.select_items(evaluator, state)
        if not has_changed and (done or not objective.prior.learned.any()):
            break
        evaluator.run_em(state, _MOST_CYCLES, tolerance)
    score = mass.approximate_log_mass(evaluator, state, objective.selects_items)
    return replace(Mode.at(state, score), hits=mode.hits)


def _distinct(modes: list[Mode], emissions: Emissions) -> list[Mode]:
    """Return the distinct modes, best first, each with the hits of its duplicates added."""
    kept: list[Mode] = []
    summaries: list[Floats] = []
    for mode in sorted(modes, key=lambda mode: -mode.score):
        summary = _mean_squares(mode, emissions)
        equally_high = (at for at, other in enumerate(kept) if other.score - mode.score < SAME)
        same = next(
            (at for at in equally_high if np.abs(summaries[at] - summary).max() < _ALIKE), None
        )
        if same is None:
            kept.append(mode)
            summaries.append(summary)
        else:
            kept[same] = replace(kept[same], hits=kept[same].hits + mode.hits)
    return kept


def _mean_squares(mode: Mode, emissions: Emissions) -> Floats:
    """Return sum_k share_k m_k^2 for each probability or mean m, which no relabelling changes."""
    by_class = emissions.features_of_classes(mode.natural_parameters)
    return by_class**2 @ softmax(mode.parameters[len(mode.natural_parameters)])
