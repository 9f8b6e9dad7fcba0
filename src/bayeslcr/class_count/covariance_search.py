"""Choosing the normal items' covariance structure together with the number of classes.

1. Each structure gets its number by the rule of gains, in which the correlations' own gain counts
   among the earlier ones. A solution that has collapsed is passed over for one with fewer classes.
2. Of those solutions, the one with the least BIC is chosen.
3. The same is done with the items normalised: see ``normalising.py``. That number stands instead if
   it is lower and has the lower BIC, or if floors or ties leave the two BICs incomparable.
4. The model is still one of the original values. So it is then the solution with the least BIC
   among those that reproduce the normalised items' classes. If none does, a class is dropped.
"""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayeslcr.class_count.covariance_choice import Candidate, CovarianceChoice, Flaw
from bayeslcr.class_count.criteria import information_criteria
from bayeslcr.class_count.normalising import OVERDISPERSED, Normalised, normalise
from bayeslcr.class_count.rule import Ruling, rule
from bayeslcr.data.covariance import COVARIANCES, NORMAL_TYPE
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.limits import MAX_CORRELATED
from bayeslcr.families.correlations import as_matrices
from bayeslcr.families.normal import EXCESS
from bayeslcr.kernels.numerics.arrays import Integers
from bayeslcr.model.combinations import refusal
from bayeslcr.model.model import structure_of
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.search.maxima import Gain, Maxima
from bayeslcr.sampling.search.search import answer_maxima, answers_only
from bayeslcr.sampling.threads import Controls

_NEAR_FLOOR = 1.05  # a variance, as a multiple of its floor


def structures(dataset: Dataset, specification: Specification) -> list[str]:
    """List the structures to choose among. With one normal item, only two of them differ.

    A model with local dependence keeps the items' variances by class, unless it is given another.
    """
    codebook = dataset.codebook
    if (
        specification.covariance != "auto"
        or codebook.dependence
        or not _has(dataset, [NORMAL_TYPE])
    ):
        return [codebook.covariance]
    options = (replace(codebook, covariance=name) for name in COVARIANCES)
    return [
        option.covariance
        for option in options
        if COVARIANCES[option.covariance].is_correlated == bool(option.correlated)
        and len(option.correlated) <= MAX_CORRELATED
        and not refusal(option, specification)
    ]


def is_needed(dataset: Dataset, specification: Specification) -> bool:
    """Whether there is a structure to choose, or a number that the items' shapes could inflate."""
    if specification.fixed:
        return len(structures(dataset, specification)) > 1
    return _has(dataset, [NORMAL_TYPE, *OVERDISPERSED])


def _has(dataset: Dataset, types: Iterable[str]) -> bool:
    return any(item.type in types for item in dataset.codebook.items)


class CovarianceSearch:
    """The maxima of the answers' likelihood under each structure, which are found on demand."""

    def __init__(
        self, dataset: Dataset, specification: Specification, executor: Executor | None
    ) -> None:
        self._fewest = structure_of(dataset.codebook).fewest_classes
        self._dataset = answers_only(dataset)
        self._specification, self._executor = specification, executor
        self._respondents = int(dataset.counts.sum())
        self.maxima: dict[str, Maxima] = {
            name: answer_maxima(self._dataset.with_covariance(name), specification, executor)
            for name in structures(dataset, specification)
        }
        self.candidate = cache(self._candidate)

    def choose(self) -> CovarianceChoice:
        if self._specification.fixed:
            classes = self._specification.most_classes
            return self._recorded(self._least(self._with(classes)), Ruling(classes, False, (0, 0)))
        normalised = normalise(self._dataset)
        found = None if np.isnan(normalised.log_jacobian) else self.by_gains()
        if found and (found[0].classes == 1 or not normalised):
            return self._recorded(*found)
        other = CovarianceSearch(normalised.dataset, self._specification, self._executor)
        best, ruling = other.by_gains(normalised.gain)
        if found:
            log_likelihood = best.log_likelihood + normalised.log_jacobian
            bic = self._bic(log_likelihood, best.parameters + normalised.parameters)
            if best.classes >= found[0].classes or bic >= found[0].bic:
                return self._recorded(*found)
        return self._reproducing(other, best, replace(ruling, classes=best.classes), normalised)

    def by_gains(self, earlier: float = 0.0) -> tuple[Candidate, Ruling]:
        """Take steps 1 and 2, counting a further gain among the ``earlier`` ones."""
        most = min(self._specification.priors.max_classes, self._respondents)
        rulings = {}
        for name, maxima in self.maxima.items():

            def gain(classes: int, maxima: Maxima = maxima) -> Gain:
                found = maxima.gain(classes)
                return replace(found, value=found.value + earlier * (classes == 1))

            ruling = rule(gain, self._specification.min_gain, most)
            classes = max(ruling.classes, self._fewest)
            while classes > self._fewest and self.candidate(name, classes).flaw:
                classes -= 1
            rulings[self.candidate(name, classes)] = ruling
        best = self._least(rulings)
        return best, rulings[best]

    def _reproducing(
        self, other: "CovarianceSearch", best: Candidate, ruling: Ruling, normalised: Normalised
    ) -> CovarianceChoice:
        """Take step 4, given the ``best`` solution of the ``other`` search."""
        judged: list[Candidate] = []
        for classes in range(max(best.classes, self._fewest), self._fewest - 1, -1):
            wanted, matching = other.assigned(best.covariance, classes), []
            for candidate in self._with(classes):
                assigned = self.assigned(candidate.covariance, classes)
                if len(assigned) < len(wanted):  # The other search has a row for each respondent.
                    assigned = np.repeat(assigned, self._dataset.counts)
                if _are_alike(assigned, wanted, normalised.dataset, classes):
                    matching.append(candidate)
                else:
                    judged.append(replace(candidate, flaw=candidate.flaw or "unmatched"))
            if any(not candidate.flaw for candidate in matching):
                break
        choice = self._recorded(self._least(matching or self._with(classes)), ruling, judged)
        return replace(choice, shapes=normalised.shapes)

    def assigned(self, covariance: str, classes: int) -> Integers:
        """Return each row's modal class at a maximum."""
        maxima = self.maxima[covariance]
        objective, mode = maxima.objective, maxima[classes].local_modes[0]
        with objective.evaluator(classes, Controls()) as evaluator:
            modal = evaluator.responsibilities(mode.state(objective.rows)).argmax(axis=1)
        return modal[objective.positions]

    def _with(self, classes: int) -> list[Candidate]:
        return [self.candidate(name, classes) for name in self.maxima]

    def _least(self, candidates: Iterable[Candidate]) -> Candidate:
        """Return the first with the least BIC. It is a flawed one only if all are."""
        return min(candidates, key=lambda each: (bool(each.flaw), round(each.bic, 2)))

    def _bic(self, log_likelihood: float, parameters: int) -> float:
        """Under a survey's design, every candidate is discounted by one design effect."""
        effect = list(self.maxima.values())[-1][1].design_effect
        return float(
            information_criteria(log_likelihood, parameters, self._respondents, effect)["bic"]
        )

    def _candidate(self, covariance: str, classes: int) -> Candidate:
        maxima = self.maxima[covariance]
        maximum = maxima[classes]
        numbers = maximum.log_likelihood, maximum.parameters
        flaw: Flaw = "collapsed" if has_collapsed(maxima, classes) else ""
        return Candidate(covariance, classes, *numbers, self._bic(*numbers), flaw)

    def _recorded(
        self, best: Candidate, ruling: Ruling, judged: Iterable[Candidate] = ()
    ) -> CovarianceChoice:
        """Record every structure with up to one class more than was chosen, or as were given."""
        numbers = [best.classes]
        if not self._specification.fixed:
            last = max(best.classes + 1, ruling.classes)
            numbers = list(range(1, min(last, self._respondents) + 1))
        flawed = {(each.covariance, each.classes): each for each in judged}
        keys = ((name, classes) for name in self.maxima for classes in numbers)
        candidates = [flawed.get(key) or self.candidate(*key) for key in keys]
        is_by_gains = best.classes == ruling.classes and not self._specification.fixed
        plausible = ruling.plausible if is_by_gains else (best.classes, best.classes)
        return CovarianceChoice(
            best.covariance, best.classes, plausible, ruling.classes, candidates
        )


def has_collapsed(maxima: Maxima, classes: int) -> bool:
    """Whether one class's own variance lies at the floor, where the whole sample's does not."""
    if COVARIANCES[maxima.objective.model.emissions.covariance].is_shared:
        return False
    return bool(np.any(_at_floor(maxima, classes) & ~_at_floor(maxima, 1)))


def _at_floor(maxima: Maxima, classes: int) -> np.ndarray:
    """Flag each normal item's variance, and any correlations, if at the floor in some class."""
    emissions, floors = maxima.objective.model.emissions, maxima.objective.prior.constants
    mode = maxima[classes].local_modes[0]
    normal = [at for at, item in enumerate(emissions.items) if item.type == NORMAL_TYPE]
    excess = np.exp(mode.parameters[emissions.item_offsets[normal] + EXCESS].min(axis=1))
    flags = floors[normal] + excess < _NEAR_FLOOR * floors[normal]
    if not emissions.correlated:
        return flags
    matrices = as_matrices(emissions.item_correlations(mode.natural_parameters.T))
    least = np.linalg.eigvalsh(matrices).min()
    return np.append(flags, least < _NEAR_FLOOR * floors[len(emissions.items)])


def _are_alike(one: Integers, other: Integers, dataset: Dataset, classes: int) -> bool:
    """Whether two partitions' classes pair off, each pair sharing over half of either's members."""
    table = np.zeros((classes, classes))
    np.add.at(table, (one, other), dataset.weights)
    rows, columns = linear_sum_assignment(table, maximize=True)
    sizes = np.maximum(table.sum(axis=1)[rows], table.sum(axis=0)[columns])
    return bool(np.all(table[rows, columns] > sizes / 2))
