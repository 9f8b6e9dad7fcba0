"""Choosing the normal items' covariance structure together with the number of classes.

1. Each structure gets its number by the rule of gains, in which the correlations' own gain counts
   among the earlier ones. A solution that has collapsed is passed over for one with fewer classes.
2. Of those solutions, the one with the least BIC is chosen. But independent items get more classes
   than correlated ones only if they gain clearly by it: see `gains_on_correlations`.
3. The same is done with the items normalised: see ``normalising.py``. That solution stands instead
   if it has fewer classes and the lower BIC, or if floors or ties leave the two BICs incomparable.
4. Classes of it that are concentric count as one.
5. If steps 3 or 4 changed anything, the model is the solution for the original values that has the
   least BIC among those that reproduce these classes. If none does, a class is dropped. With floors
   or ties, which a class with its own variance can close in on, shared variances are preferred.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayeslcr.class_count.covariance_choice import Candidate, CovarianceChoice, Flaw
from bayeslcr.class_count.criteria import information_criteria
from bayeslcr.class_count.degeneracy import has_collapsed, merge_concentric
from bayeslcr.class_count.normalising import OVERDISPERSED, Normalised, normalise
from bayeslcr.class_count.rule import CLEAR, Ruling, rule
from bayeslcr.data.covariance import COVARIANCES, NORMAL_TYPE, ONE_MATRIX
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.limits import MAX_CLASSES, MAX_CORRELATED
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.combinations import refusal
from bayeslcr.model.model import structure_of
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.search.maxima import Gain, Maxima, Maximum, gain_between
from bayeslcr.sampling.search.objective import Objective
from bayeslcr.sampling.search.search import answer_maxima, answers_only
from bayeslcr.sampling.threads import Controls

# Among many correlated items, a needless class often gains two standard errors by chance. So its
# gain is a sign of something more only from this many.
BEYOND_CHANCE = 3.0
_LEAST_SKEW = 0.3  # within classes, for which a transformation is advised


def structures(dataset: Dataset, specification: Specification) -> list[str]:
    """List the structures to choose among. With one normal item, only two of them differ.

    A model with local dependence keeps the items' variances by class, unless it is given another.
    One of trajectories keeps them equal.
    """
    codebook = dataset.codebook
    if (
        specification.covariance != "auto"
        or codebook.dependence
        or codebook.growth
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
    if specification.fixed or dataset.codebook.growth:
        return len(structures(dataset, specification)) > 1
    return _has(dataset, [NORMAL_TYPE, *OVERDISPERSED])


def _has(dataset: Dataset, types: Iterable[str]) -> bool:
    return any(item.type in types for item in dataset.codebook.items)


def gains_on_correlations(objective: Objective, correlated: Maximum, classes: Maximum) -> bool:
    """Whether some ``classes`` fit clearly better than fewer with ``correlated`` items do.

    BIC and AIC would not do. They charge the correlated model for every pair of items, where a
    factor or two might serve, so with many items they prefer classes that only imitate the factors.
    Here each parameter that the classes save earns them a half, which is what it adds to a maximum
    log likelihood by chance. So if the correlated model is true, they expect no gain at all.
    """
    gain = gain_between(objective, correlated, classes)
    saved = max(correlated.parameters - classes.parameters, 0)
    return gain.value - classes.design_effect * saved / 2 > CLEAR * gain.error


class CovarianceSearch:
    """The maxima of the answers' likelihood under each structure, which are found on demand."""

    def __init__(
        self,
        dataset: Dataset,
        specification: Specification,
        executor: Executor | None,
        is_brief: bool = False,
    ) -> None:
        structure = structure_of(dataset.codebook)
        self._fewest = structure.fewest_classes
        self._dataset = answers_only(dataset)
        self._specification, self._executor = specification, executor
        self._respondents = int(dataset.counts.sum())
        self._possible = min(structure.most_classes, self._respondents)
        self._most = min(specification.priors.max_classes, self._possible)
        self.maxima: dict[str, Maxima] = {
            name: answer_maxima(
                self._dataset.with_covariance(name), specification, executor, is_brief=is_brief
            )
            for name in structures(dataset, specification)
        }
        self.candidate = cache(self._candidate)

    def choose(self) -> CovarianceChoice:
        if self._specification.fixed:
            classes = self._specification.most_classes
            return self._recorded(self._least(self._with(classes)), Ruling(classes, False, (0, 0)))
        source, best, ruling, normalised = self._deciding()
        merged = merge_concentric(source.maxima[best.covariance], best.classes)
        if source is self and len(set(merged)) == best.classes:
            choice = self._recorded(best, ruling)
        else:
            choice = self._reproducing(source, best, ruling, normalised)
        stop: Flaw = "collapsed" if best.classes < ruling.classes else ""
        if choice.classes < best.classes:
            is_merged = source is self or choice.classes >= len(set(merged))
            stop = "concentric" if is_merged else "unmatched"
        return replace(choice, stop=stop, shapes=self._shapes(normalised, choice))

    def _shapes(
        self, normalised: Normalised | None, choice: CovarianceChoice
    ) -> dict[str, list[str]]:
        """Name the shapes that were allowed for, but not skew that is only the mixture's own.

        Without ties, the normalised items stand only if removing their skew removed a class.
        """
        if not (normalised and normalised.has_ties and choice.classes > 1):
            return normalised.shapes if normalised else {}
        membership = _responsibilities(self.maxima[choice.covariance], choice.classes)
        stacked = self._dataset.stacked_values()
        by_class = membership.reshape(-1, choice.classes) * stacked.weights[:, None]
        columns = zip(self._dataset.codebook.measured, stacked.values.T, strict=True)
        skewed = [
            item.name
            for item, values in columns
            if item.name in normalised.shapes.get("skew", ()) and _is_skewed(values, by_class)
        ]
        shapes = normalised.shapes | {"skew": skewed}
        return {shape: names for shape, names in shapes.items() if names}

    def _deciding(self) -> tuple["CovarianceSearch", Candidate, Ruling, Normalised | None]:
        """Take steps 1 to 3. Return the solution that stands, after the search that found it.

        The structures are compared by brief searches, as a wrong one may go on to many classes.
        """
        normalised, found = normalise(self._dataset), None
        if not normalised.has_ties:
            found, _ = self._brief(self._dataset, MAX_CLASSES).by_gains()
        if found is None or (normalised and found.classes > 1):
            other = self._brief(normalised.dataset, found.classes + 1 if found else MAX_CLASSES)
            best, ruling = other.by_gains(normalised.gain)
            log_likelihood = best.log_likelihood + normalised.log_jacobian
            bic = self._bic(log_likelihood, best.parameters + normalised.parameters)
            if found is None or (best.classes < found.classes and bic < found.bic):
                return other, best, ruling, normalised
        return self, *self._ruled(found.covariance), None

    def _brief(self, dataset: Dataset, most: int) -> "CovarianceSearch":
        """Prepare a brief search that goes to no more than the ``most`` classes."""
        search = CovarianceSearch(dataset, self._specification, self._executor, is_brief=True)
        search._most = min(search._most, most)
        return search

    def by_gains(self, earlier: float = 0.0) -> tuple[Candidate, Ruling]:
        """Take steps 1 and 2, counting a further gain among the ``earlier`` ones."""
        rulings = dict(self._ruled(name, earlier) for name in self.maxima)
        rivals = [each for each in rulings if each.covariance == ONE_MATRIX or each.classes == 1]
        best = self._least(
            each for each in rulings if not any(self._imitates(each, rival) for rival in rivals)
        )
        return best, rulings[best]

    def _imitates(self, candidate: Candidate, rival: Candidate) -> bool:
        """Whether a candidate's further classes may only stand in for a rival's correlations."""
        is_correlated = [COVARIANCES[each.covariance].is_correlated for each in (candidate, rival)]
        if is_correlated != [False, True] or candidate.classes <= rival.classes:
            return False
        maxima, rivals = self.maxima[candidate.covariance], self.maxima[rival.covariance]
        return not gains_on_correlations(
            rivals.objective, rivals[rival.classes], maxima[candidate.classes]
        )

    def _ruled(self, covariance: str, earlier: float = 0.0) -> tuple[Candidate, Ruling]:
        """Take step 1 for one structure."""

        def gain(classes: int) -> Gain:
            found = self.maxima[covariance].gain(classes)
            return replace(found, value=found.value + earlier * (classes == 1))

        ruling = rule(gain, self._specification.min_gain, self._most)
        codebook = self._dataset.with_covariance(covariance).codebook
        if ruling.misfit and len(codebook.correlated) == len(codebook.items):
            following = map(gain, range(ruling.classes + 1, self._possible + 1)[:2])
            ruling = replace(
                ruling, misfit=any(g.value > BEYOND_CHANCE * g.error for g in following)
            )
        classes = max(ruling.classes, self._fewest)
        while classes > self._fewest and self.candidate(covariance, classes).flaw:
            classes -= 1
        return self.candidate(covariance, classes), ruling

    def _reproducing(
        self,
        source: "CovarianceSearch",
        best: Candidate,
        ruling: Ruling,
        normalised: Normalised | None,
    ) -> CovarianceChoice:
        """Take steps 4 and 5, given the ``best`` solution of the ``source``."""
        judged: dict[Candidate, Flaw] = {}
        maxima = source.maxima[best.covariance]
        weights = source._dataset.weights[:, None] * source._dataset.attended
        for components in range(best.classes, 0, -1):
            merged = merge_concentric(maxima, components)
            wanted = merged[modal_classes(maxima, components)]
            classes, matching = max(len(set(merged)), self._fewest), []
            if classes < components and source is self:
                judged[self.candidate(best.covariance, components)] = "concentric"
            for candidate in self._with(classes):
                assigned = modal_classes(self.maxima[candidate.covariance], classes)
                if len(assigned) < len(wanted):  # The source has a row for each respondent.
                    assigned = np.repeat(assigned, self._dataset.counts, axis=0)
                if not _are_alike(assigned, wanted, weights, classes):
                    judged[candidate] = "unmatched"
                elif not candidate.flaw:
                    matching.append(candidate)
            if matching or classes == self._fewest:
                break
        shared = [each for each in matching if COVARIANCES[each.covariance].is_shared]
        if shared and classes > 1 and normalised and normalised.has_ties:
            judged |= {each: "tied" for each in matching if each not in shared}
            matching = shared
        chosen = self._least(matching or self._with(classes))
        judged.pop(chosen, None)
        flawed = [replace(each, flaw=each.flaw or flaw) for each, flaw in judged.items()]
        return self._recorded(chosen, ruling, flawed)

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
        self, best: Candidate, ruling: Ruling, judged: Sequence[Candidate] = ()
    ) -> CovarianceChoice:
        """Record every structure with up to one class more than was chosen, or as were given."""
        numbers = [best.classes]
        if not self._specification.fixed:
            last = max([best.classes + 1, *(each.classes for each in judged)])
            numbers = list(range(1, min(last, self._possible) + 1))
        flawed = {(each.covariance, each.classes): each for each in judged}
        keys = ((name, classes) for name in self.maxima for classes in numbers)
        candidates = [flawed.get(key) or self.candidate(*key) for key in keys]
        if not self._specification.fixed:
            candidates = [
                replace(each, flaw=each.flaw or "correlated")
                if each.bic < best.bic and self._imitates(each, best)
                else each
                for each in candidates
            ]
        is_by_gains = best.classes == ruling.classes and not self._specification.fixed
        plausible = ruling.plausible if is_by_gains else (best.classes, best.classes)
        return CovarianceChoice(
            best.covariance, best.classes, plausible, ruling.classes, ruling.misfit, candidates
        )


def modal_classes(maxima: Maxima, classes: int) -> Integers:
    """Return the (row, wave) most probable classes, at the maximum with so many classes."""
    return _responsibilities(maxima, classes).argmax(axis=-1)


def _responsibilities(maxima: Maxima, classes: int) -> Floats:
    """Return the (row, wave, class) probabilities. A study of one time has one wave."""
    objective, mode = maxima.objective, maxima[classes].local_modes[0]
    with objective.evaluator(classes, Controls()) as evaluator:
        found = evaluator.responsibilities(mode.state(objective.rows))
    by_wave = found.reshape(-1, len(objective.rows.weights), classes)
    return by_wave[:, objective.positions].swapaxes(0, 1)


def _is_skewed(values: Floats, by_class: Floats) -> bool:
    """Whether (row,) values are clearly skewed within classes, given their (row, class) weights."""
    values, by_class = values[~np.isnan(values)], by_class[~np.isnan(values)]
    residuals = values[:, None] - values @ by_class / (by_class.sum(axis=0) + 1e-12)
    second, third = (np.average(residuals**power, weights=by_class) for power in (2, 3))
    return bool(abs(third) > max(_LEAST_SKEW, 3 * np.sqrt(6 / by_class.sum())) * second**1.5)


def _are_alike(one: Integers, other: Integers, weights: Floats, classes: int) -> bool:
    """Whether two partitions' classes pair off, each pair sharing over half of either's members."""
    table = np.zeros((classes, classes))
    np.add.at(table, (one, other), weights)
    rows, columns = linear_sum_assignment(table, maximize=True)
    sizes = np.maximum(table.sum(axis=1)[rows], table.sum(axis=0)[columns])
    return bool(np.all(table[rows, columns] > sizes / 2))
