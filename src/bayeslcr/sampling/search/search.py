"""The search of one data set, which all numbers of classes share."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from bayeslcr.data.covariance import UNCONSTRAINED_INDEPENDENCE
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.dependence_matching import with_dependence
from bayeslcr.data.predictors.design import Design
from bayeslcr.data.predictors.distribution import Distribution
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.problem import MAX_COEFFICIENTS, Problem, build_problem
from bayeslcr.sampling.search import starts
from bayeslcr.sampling.search.maxima import Gain, Maxima, gain_between
from bayeslcr.sampling.search.multistart import MultiStart
from bayeslcr.sampling.search.objective import Mode, Objective
from bayeslcr.sampling.search.solutions import Solutions, find_solutions
from bayeslcr.sampling.threads import Controls

MOST_STEPWISE_CLASSES = 12  # the most classes whose search starts from the maxima with fewer


class Search:
    """Results are computed on demand, and do not depend on the order in which they are asked for.

    Attributes
    ----------
    answers, model
        The maxima of the likelihood without predictors or known classes, and with them.
    answers_alone
        The posterior of the model without either.
    problem
        The problem with one class, whose rows any fixed number of classes can share.
    most
        The most classes that these data and options allow.
    """

    def __init__(
        self,
        dataset: Dataset,
        specification: Specification,
        executor: Executor | None,
        like: Problem | None = None,
        answers: Maxima | None = None,
    ) -> None:
        """Reuse the rows of a problem ``like`` this one, and another search's ``answers``."""
        one_class, self.executor = replace(specification, classes=1, chosen=None), executor
        self.problem: Problem = build_problem(dataset, one_class, like)
        whole = alone = _objective(self.problem)
        unlabelled = answers_only(dataset)
        if dataset.codebook.terms or dataset.codebook.known or whole.rows.groups.classes:
            alone = objective_of(unlabelled, replace(one_class, keep=()))
        self.answers = answers or answer_maxima(unlabelled, specification, executor, alone)
        self.model = self.answers if whole is alone else Maxima(whole, executor, self.answers)
        self._multistart = MultiStart.of(whole, executor)
        self.answers_alone, self._answers_sample = alone, alone.sample()
        self._solutions: dict[int, Solutions] = {}
        self.most = min(
            specification.priors.max_classes,
            whole.model.structure.most_classes,
            int(dataset.counts.sum()),
            MAX_COEFFICIENTS // whole.rows.design.shape[1],
        )

    def solutions(self, classes: int) -> Solutions:
        """Find the posterior modes, starting from the maxima with this many classes, or one off."""
        if classes not in self._solutions:
            rows = self._multistart.whole.rows
            given = []
            if 1 < classes <= MOST_STEPWISE_CLASSES:
                rng = np.random.default_rng(classes)
                given = starts.nearby(rows, self.answers[classes].local_modes)
                if classes < self.problem.model.structure.most_classes:
                    given += starts.removals(rows, self.answers[classes + 1].local_modes[:2])
                given += starts.splits(rng, rows, self.answers[classes - 1].local_modes[:2])
            self._solutions[classes] = find_solutions(self._multistart, classes, given)
        return self._solutions[classes]

    def gain_in_model(self, classes: int) -> Gain:
        """The gain from the last of so many classes, with any predictors and known classes."""
        return gain_between(self._multistart.whole, self.model[classes - 1], self.model[classes])

    def without_predictors(self, mode: Mode) -> Mode:
        """Drop a mode's slopes, and give it intercepts for its expected sizes at the first wave."""
        objective = self._multistart.sample
        with objective.evaluator(mode.classes, Controls()) as evaluator:
            evaluator.statistics(mode.state(objective.rows))
            sizes = np.maximum(evaluator.work.posterior_sizes[: mode.classes], 0.0)
        offsets = self.answers_alone.rows.item_offsets
        parameters = np.vstack([mode.parameters[: offsets[-1]], np.log(sizes + 1e-9)])
        return Mode(parameters, mode.items[: len(offsets) - 1])

    def responsibilities(self, mode: Mode) -> tuple[Floats, Floats]:
        """Return the (row, class) probabilities at a mode of `answers`, and the rows' weights."""
        rows = self.answers_alone.rows
        with self.answers_alone.evaluator(mode.classes, Controls()) as evaluator:
            return evaluator.responsibilities(mode.state(rows)), evaluator.weights

    def cross_classification(self, fewer: Mode, more: Mode) -> Floats:
        """Cross-classify the respondents by two modes of the model without predictors.

        Entry (k, h) is the mean over respondents of the product of their responsibilities for class
        k of ``fewer`` and class h of ``more``.
        """
        objective = self._answers_sample
        memberships = []
        for mode in (fewer, more):
            with objective.evaluator(mode.classes, Controls()) as evaluator:
                memberships.append(evaluator.responsibilities(mode.state(objective.rows)))
        weights = evaluator.weights / evaluator.weights.sum()
        return memberships[0].T @ (memberships[1] * weights[:, None])


def answer_maxima(
    dataset: Dataset,
    specification: Specification,
    executor: Executor | None,
    objective: Objective | None = None,
    is_brief: bool = False,
) -> Maxima:
    """Prepare to maximise the likelihood of data with `answers_only`, or of their ``objective``.

    The gain of the first class is then that of any trait, correlations or random effects.
    """
    codebook, one_class = dataset.codebook, replace(specification, classes=1, chosen=None, keep=())
    baseline = None
    if codebook.dependence.trait or codebook.correlated:
        plain = with_dependence(dataset, replace(codebook.dependence, trait=False))
        plain = plain.with_covariance(UNCONSTRAINED_INDEPENDENCE)
        baseline = Maxima(objective_of(plain, one_class), executor)
    elif codebook.growth.random != "none":
        baseline = Maxima(objective_of(dataset.with_growth(random="none"), one_class), executor)
    objective = replace(objective or objective_of(dataset, one_class), is_brief=is_brief)
    return Maxima(objective, executor, None, baseline)


def without_predictors(dataset: Dataset) -> Dataset:
    """Drop the predictors, but keep the same respondents and the groups of any direct effects.

    A respondent who was excluded because of a predictor stays excluded. Known classes go with the
    predictors, since who is known may depend on those, and could then no longer be ignored.
    """
    if dataset.codebook.design.terms:
        dataset = dataset.without_known_classes()
    tests = replace(dataset.codebook.tests, populations=())
    no_terms: dict[str, Any] = {"design": Design(), "distribution": Distribution()}
    waves = replace(dataset.codebook.waves, **no_terms)
    codebook = replace(dataset.codebook, **no_terms, tests=tests, waves=waves)
    grouping = dataset.predictors.columns.intersection([codebook.dependence.direct])
    return replace(dataset, codebook=codebook, predictors=dataset.predictors[grouping])


def answers_only(dataset: Dataset) -> Dataset:
    """Drop the predictors, and any known classes or classes of groups."""
    return without_predictors(dataset).without_known_classes().with_group_classes(1)


def objective_of(dataset: Dataset, specification: Specification) -> Objective:
    return _objective(build_problem(dataset, specification))


def _objective(problem: Problem) -> Objective:
    selects_items = problem.specification.selects_items and problem.samples_indicators
    return Objective(
        problem.model,
        problem.rows,
        problem.prior,
        selects_items,
        problem.centred_totals,
        problem.positions,
    )
