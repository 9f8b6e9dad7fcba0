"""Choosing a trajectory model's random effects and its number of classes together.

Without random effects, one population with varied levels and slopes is cut into parallel classes.
With needless ones, real classes are harder to find. All the fits here are of the answers alone.

1. The rule of ``rule.py`` gives a number of classes for each kind of random effects, whose own gain
   counts among the earlier gains.
2. BIC chooses among those models. Of the kinds that give the same number as its choice, AIC then
   takes one, since omitted random effects make intervals too narrow and needless ones cost little.
3. Skew, floors and overdispersion make classes too (Bauer and Curran 2003). So if there are
   classes, both steps are taken again on the items of ``normalising.py``. If that gives fewer, it
   stands, provided that its BIC is lower or cannot be compared.
4. So do correlated residuals. If ``residual_dependence.py`` finds any, the number of classes is at
   most the one that the rule gives under its model.
"""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayeslcr.class_count.covariance_choice import CovarianceChoice
from bayeslcr.class_count.criteria import information_criteria
from bayeslcr.class_count.growth_choice import FormTest, GrowthCandidate, GrowthChoice
from bayeslcr.class_count.normalising import normalise
from bayeslcr.class_count.residual_dependence import residual_dependence
from bayeslcr.class_count.rule import Ruling, rule
from bayeslcr.data.codebook import Codebook
from bayeslcr.data.covariance import NORMAL_TYPE, UNCONSTRAINED_INDEPENDENCE
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.growth import RANDOM_EFFECTS
from bayeslcr.kernels.likelihood.curves.common import COEFFICIENT
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.model import structure_of
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.search.maxima import Maxima, Maximum, refined_maximum
from bayeslcr.sampling.search.objective import Mode
from bayeslcr.sampling.search.search import answers_only, objective_of
from bayeslcr.sampling.threads import run_all


class Chosen(NamedTuple):
    growth: GrowthChoice
    number: CovarianceChoice  # the number of classes, and any shapes that it allowed for
    maxima: Maxima  # with the chosen random effects


def possible_effects(codebook: Codebook) -> list[str]:
    """List the kinds of random effects. Slopes need a normal item, and at least three times."""
    has_normal = any(item.type == NORMAL_TYPE for item in codebook.items)
    return list(RANDOM_EFFECTS)[: 2 + (has_normal and codebook.growth.distinct_times > 2)]


def choose_growth(
    dataset: Dataset, specification: Specification, executor: Executor | None
) -> Chosen:
    """Take the four steps, and test the form of the model that they give."""
    fewest = structure_of(dataset.codebook).fewest_classes
    search = GrowthSearch(answers_only(dataset), specification, executor, fewest)
    best, ruling, shapes = search.deciding()
    residuals, lowered_by = None, ""
    if not specification.fixed:
        most = max(best.classes, 2)
        residuals = residual_dependence(search.dataset, specification, executor, most)
    if residuals and (most := max(residuals.classes, fewest)) < best.classes:
        best, lowered_by = search.with_least_aic(search.rulings, most), residuals.words
        ruling = Ruling(most, False, (most, most))

    numbers = {random: each.classes for random, each in search.rulings.items()}
    numbers[best.random] = max(numbers[best.random], best.classes)
    beyond = not specification.fixed
    last = {it: max(min(count + beyond, search.most), count) for it, count in numbers.items()}
    counts = ((it, k) for it in search.maxima for k in range(1, last.get(it, 1) + 1))
    candidates = [search.candidate(*pair) for pair in counts]
    tests = search.tests(best.random, best.classes)
    growth = GrowthChoice(best.random, numbers, candidates, tests, residuals)
    number = CovarianceChoice(
        dataset.codebook.covariance, best.classes, ruling.plausible, best.classes, False, []
    )
    return Chosen(
        growth, replace(number, shapes=shapes, residuals=lowered_by), search.maxima[best.random]
    )


class GrowthSearch:
    """The maxima of the answers' likelihood under each kind of random effects, found on demand.

    If the ``most`` classes are given, the search is brief.
    """

    def __init__(
        self,
        dataset: Dataset,
        specification: Specification,
        executor: Executor | None,
        fewest: int,
        most: int | None = None,
    ) -> None:
        self.dataset, self._specification, self._fewest = dataset, specification, fewest
        self._executor = executor
        self._one_class = replace(specification, classes=1, chosen=None, keep=())
        self._respondents = int(dataset.counts.sum())
        self.most = min(specification.priors.max_classes, most or self._respondents)
        self.maxima: dict[str, Maxima] = {}
        for random in possible_effects(dataset.codebook):
            objective = objective_of(dataset.with_growth(random=random), self._one_class)
            objective = replace(objective, is_brief=bool(most))
            self.maxima[random] = Maxima(objective, executor, None, self.maxima.get("none"))

    @cached_property
    def rulings(self) -> dict[str, Ruling]:
        """Step 1, for each kind that the options allow."""
        specification, rulings = self._specification, {}
        for random in (it for it in self.maxima if specification.random in ("auto", it)):
            ruling = Ruling(specification.most_classes, False, (0, 0))
            if not specification.fixed:
                ruling = rule(self.maxima[random].gain, specification.min_gain, self.most)
            rulings[random] = replace(ruling, classes=max(ruling.classes, self._fewest))
        return rulings

    @cached_property
    def best(self) -> GrowthCandidate:
        """Step 2."""
        ruled = [self.candidate(random, it.classes) for random, it in self.rulings.items()]
        classes = min(ruled, key=lambda candidate: candidate.bic).classes
        return self.with_least_aic([it.random for it in ruled if it.classes == classes], classes)

    def with_least_aic(self, kinds: Iterable[str], classes: int) -> GrowthCandidate:
        fits = (self.candidate(random, classes) for random in kinds)
        return min(fits, key=lambda it: self._criterion("aic", it.log_likelihood, it.parameters))

    def deciding(self) -> tuple[GrowthCandidate, Ruling, dict[str, list[str]]]:
        """Step 3. Return the model that stands, its ruling, and any shapes that it allowed for."""
        best, specification = self.best, self._specification
        is_free = best.classes > self._fewest and not specification.fixed
        if is_free and (changed := normalise(self.dataset)):
            most = best.classes + 1
            other = GrowthSearch(changed.dataset, specification, self._executor, self._fewest, most)
            found = other.best
            log_likelihood = found.log_likelihood + changed.log_jacobian
            bic = self._criterion("bic", log_likelihood, found.parameters + changed.parameters)
            if found.classes < best.classes and not bic >= best.bic:
                return found, other.rulings[found.random], changed.shapes
        return best, self.rulings[best.random], {}

    def _criterion(self, name: str, log_likelihood: float, parameters: int) -> float:
        """Under a survey's design, all take the design effect of the richest random effects."""
        random, ruling = list(self.rulings.items())[-1]
        effect = self.maxima[random][ruling.classes].design_effect
        criteria = information_criteria(log_likelihood, parameters, self._respondents, effect)
        return float(criteria[name])

    def candidate(self, random: str, classes: int) -> GrowthCandidate:
        maxima = self.maxima[random]
        fit = maxima[classes].log_likelihood, maxima[classes].parameters
        shares = np.sort(maxima.objective.class_shares(maxima[classes].local_modes[0]))[::-1]
        return GrowthCandidate(random, classes, *fit, self._criterion("bic", *fit), shares.tolist())

    def tests(self, random: str, classes: int) -> dict[str, FormTest]:
        """Test a model's degree, unless it already fits every time, and any equal variances."""
        maximum, dataset = self.maxima[random][classes], self.dataset.with_growth(random=random)
        growth, parameters = dataset.codebook.growth, maximum.local_modes[0].parameters
        tests, terms = {}, growth.degree + 1
        if terms < growth.distinct_times:
            coefficients = np.flatnonzero(
                self.maxima[random].objective.rows.curves.roles == COEFFICIENT
            )
            start = np.insert(parameters, coefficients[terms - 1 :: terms] + 1, 0.0, axis=0)
            tests["shape"] = self._test(maximum, dataset.with_growth(degree=terms), start)
        by_class = dataset.with_covariance(UNCONSTRAINED_INDEPENDENCE)
        if classes > 1 and by_class.codebook != dataset.codebook and dataset.codebook.measured:
            tests["variances"] = self._test(maximum, by_class, parameters)
        return {name: test for name, test in tests.items() if test.degrees_of_freedom}

    def _test(self, fewer: Maximum, dataset: Dataset, start: Floats) -> FormTest:
        """Maximise the likelihood of a wider model, from where the narrower one has its maximum."""
        objective = objective_of(dataset, self._one_class).likelihood()
        (more,) = run_all(refined_maximum, [(objective, Mode(start, fewer.local_modes[0].items))])
        rise = max(more.log_likelihood - fewer.log_likelihood, 0.0)
        added = more.parameters - fewer.parameters
        excess = (rise - more.design_effect * added / 2) / dataset.weights.sum()
        return FormTest(2 * rise / more.design_effect, added, float(excess))
