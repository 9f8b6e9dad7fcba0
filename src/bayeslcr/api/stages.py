"""Where the chains sample a simpler model than the one asked for, and how the rest is added.

In two steps they leave out the predictors, which are regressed on the classes afterwards. Under
a survey's design they keep every item and predictor in, and then come each unit's influence and a
selection that allows for it. Predictors of transitions are always selected after sampling.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeslcr.api.running import Finished, Runner
from bayeslcr.api.sampled_model import first_problem
from bayeslcr.class_count.covariance_choice import CovarianceChoice
from bayeslcr.class_count.covariance_search import CovarianceSearch, is_needed, structures
from bayeslcr.class_count.group_choice import GroupCandidate, group_candidates, has_group_choice
from bayeslcr.class_count.growth_choice import GrowthChoice
from bayeslcr.class_count.growth_search import choose_growth
from bayeslcr.class_count.redundancy import refuse_redundant_item
from bayeslcr.class_count.rule import rule
from bayeslcr.class_count.transition_choice import (
    TransitionChoice,
    choose_transitions,
    has_transition_choice,
)
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.limits import MAX_CLASSES
from bayeslcr.data.population.centred_totals import CentredTotals
from bayeslcr.data.text import listed
from bayeslcr.errors import InputError
from bayeslcr.model.combinations import check_combination, refusal
from bayeslcr.model.model import structure_of
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.convergence.rule import classes_by_draw, regression_rows
from bayeslcr.posterior.population.design_variance import DesignVariance
from bayeslcr.posterior.population.influence import centred_likelihood_totals, share_influence
from bayeslcr.posterior.population.selection import selected, selected_transition_terms
from bayeslcr.sampling.adjusting import adjust
from bayeslcr.sampling.budget import sweep_cap
from bayeslcr.sampling.design_evidence import item_inclusion
from bayeslcr.sampling.draws import Draws
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.run import Run
from bayeslcr.sampling.search.class_change import ClassChange, class_change
from bayeslcr.sampling.search.search import Search, without_predictors
from bayeslcr.sampling.second_step import regress, regression_problem
from bayeslcr.sampling.threads import run_all

_MOST_EXTENSIONS = 3


class Settled(NamedTuple):
    stages: "Stages"  # with the covariance structure, the transitions and the number of steps
    search: Search | None  # of what their chains run, if one has been begun
    change: ClassChange | None
    covariances: CovarianceChoice | None = None
    transitions: TransitionChoice | None = None
    growth: GrowthChoice | None = None
    groups: Sequence[GroupCandidate] = ()


@dataclass(frozen=True)
class Stages:
    dataset: Dataset
    specification: Specification

    @property
    def _regresses(self) -> bool:
        return self.specification.two_steps and bool(self.dataset.codebook.design.terms)

    @property
    def _selects_terms(self) -> bool:
        """Whether predictors are selected after sampling, as they are under a survey's design."""
        codebook = self.dataset.codebook
        return self.specification.selects_predictors and bool(
            codebook.design.terms and codebook.survey
        )

    @property
    def _selects_items(self) -> bool:
        """Whether items are selected after sampling: under a design, or where no move does it."""
        codebook, specification = self.dataset.codebook, self.specification
        has_no_move = not codebook.samples_indicators and specification.most_classes == 1
        return specification.selects_items and (bool(codebook.survey) or has_no_move)

    @property
    def _regression(self) -> Specification:
        """The specification that is sampled. Under a design, it keeps every item and predictor."""
        if self.dataset.codebook.survey:
            return replace(self.specification, select="none")
        return self.specification

    def check(self) -> None:
        """Refuse at once what a later stage cannot do."""
        specification = self.specification
        check_combination(self.dataset.codebook, specification)
        most_general = structures(self.dataset, specification)[-1]
        refuse_redundant_item(self.dataset.occasions.with_covariance(most_general))
        named = structure_of(self.dataset.codebook).names
        if specification.most_classes < len(named):
            raise InputError(
                f"The data name {len(named)} classes ({listed(named)}), so a fit cannot have at "
                f"most {specification.most_classes}. Ask for that many or more."
            )
        if self._regresses:
            classes = specification.most_classes if specification.fixed else 1
            regression_problem(self.dataset, specification, classes)

    @property
    def has_choices(self) -> bool:
        """Whether the form of the covariances, transitions, curves or groups is to be chosen."""
        sampled = self.sampled()
        return (
            is_needed(*sampled)
            or has_transition_choice(*sampled)
            or has_group_choice(*sampled)
            or bool(sampled[0].codebook.growth)
        )

    def settled(self, runner: Runner, most: int = MAX_CLASSES) -> "Settled":
        """Settle ``covariance`` or ``random``, ``transitions`` or ``steps``, and ``group_classes``.

        Each is from maximum likelihood fits, with no more than the ``most`` classes.
        """
        dataset, specification = self.sampled()
        if not (self.has_choices or dataset.codebook.design.terms):
            return Settled(self, None, None)
        problem = first_problem(dataset, specification)
        runner.progress("Searching for solutions", 0, 0)
        stages, chosen, growth = self, None, None
        if is_needed(dataset, specification):
            covariances = CovarianceSearch(dataset, specification, runner.executor)
            chosen = covariances.choose()
            stages = replace(self, dataset=self.dataset.with_covariance(chosen.covariance))
            answers, most = covariances.maxima[chosen.covariance], min(most, chosen.classes)
            search = Search(*stages.sampled(), runner.executor, answers=answers)
        elif dataset.codebook.growth:
            growth, chosen, answers = choose_growth(dataset, specification, runner.executor)
            most = min(most, chosen.classes)
            stages = replace(self, dataset=self.dataset.with_growth(random=growth.random))
            search = Search(*stages.sampled(), runner.executor, answers=answers)
        else:
            search = Search(dataset, specification, runner.executor, problem)
        settle = stages._with_transitions if dataset.codebook.waves else stages._with_steps
        settled = settle(search, most)._replace(covariances=chosen, growth=growth)
        if has_group_choice(dataset, specification):
            return stages._with_group_classes(settled, search, most)
        return settled

    def _with_group_classes(self, settled: "Settled", search: Search, most: int) -> "Settled":
        """Choose the number of classes of groups, given the search of the model with one."""
        candidates = group_candidates(*self.sampled(), search, self._tested_classes(search, most))
        if (number := min(candidates, key=lambda it: it.bic).group_classes) > 1:
            stages = replace(self, dataset=self.dataset.with_group_classes(number))
            search = Search(*stages.sampled(), search.executor, answers=search.answers)
            settled = settled._replace(stages=stages, search=search)
        return settled._replace(groups=candidates)

    def _tested_classes(self, search: Search, most: int) -> int:
        """The given number of classes, or the gains' number up to the ``most``."""
        if self.specification.fixed:
            return self.specification.most_classes
        min_gain = self.specification.min_gain or Specification.min_gain
        classes = min(rule(search.answers.gain, min_gain, search.most).classes, most)
        return max(classes, search.problem.model.structure.fewest_classes)

    def _with_transitions(self, search: Search, most: int) -> "Settled":
        """Test whether a panel study's transitions are constant, and if not let them differ."""
        if not has_transition_choice(*self.sampled()):
            return Settled(self, search, None)
        choice = choose_transitions(*self.sampled(), search, self._tested_classes(search, most))
        if not choice.by_wave:
            return Settled(self, search, None, transitions=choice)
        stages = replace(self, dataset=self.dataset.with_transitions(by_wave=True))
        return Settled(stages, Search(*stages.sampled(), search.executor), None, transitions=choice)

    def _with_steps(self, search: Search, most: int) -> "Settled":
        """Test whether the predictors change the classes, and if so take two steps."""
        dataset, specification = self.sampled()
        codebook = dataset.codebook
        # Such tests have no classes of their own, with which those of the model could be compared.
        is_unidentified = codebook.tests and (
            len(codebook.items) < 3 or codebook.tests.identification.needs_populations
        )
        if is_unidentified or not codebook.design.terms:
            return Settled(self, search, None)
        classes = self._tested_classes(search, most)
        tested = search
        if codebook.known or codebook.multilevel.classes > 1:  # Or it would blame the predictors.
            unlabelled = dataset.without_known_classes().with_group_classes(1)
            tested = Search(unlabelled, specification, search.executor, answers=search.answers)
        change = class_change(tested, classes)
        in_two_steps = replace(self.specification, chose_two_steps=True)
        is_free = specification.steps == "auto" and not refusal(dataset.codebook, in_two_steps)
        if not (is_free and change and change.is_material):
            return Settled(self, search, change)
        stages = replace(self, specification=in_two_steps)
        search = Search(*stages.sampled(), search.executor, answers=search.answers)
        return Settled(stages, search, change)

    def sampled(self) -> tuple[Dataset, Specification]:
        """What the chains run."""
        if self._regresses:
            return without_predictors(self.dataset), replace(self._regression, keep=())
        return self.dataset, self._regression

    def with_requested_selection(self, sampled: Specification) -> Specification:
        """Return the chains' specification, with the user's ``select`` and ``keep`` restored."""
        return replace(sampled, select=self.specification.select, keep=self.specification.keep)

    def extended(self, run: Run, draws: int | None, runner: Runner) -> Finished:
        """The chains' run with so many more draws, or until it converges or meets the cap again."""
        dataset, specification = self.sampled()
        if draws is None:
            cap = sweep_cap(build_problem(dataset, specification), int(run.draws.total.max()))
            run = replace(run, goal=run.kept + max(1, run.kept // 2), cap=run.sweeps + cap)
            specification = replace(specification, draws=None)
        else:
            more = replace(specification, draws=draws).draws or 0
            run = replace(run, goal=run.kept + more, cap=0)
            specification = replace(specification, draws=run.goal)
        return runner.sample(dataset, build_problem(dataset, specification), run)

    def _regressed(self, finished: Finished, runner: Runner) -> Finished:
        """The chains' run with its second step, and the convergence rule's rows for that."""
        runner.progress("Regressing the classes on the predictors", 0, 0)
        run, executor = finished.run, runner.executor
        classes_in_draws = classes_by_draw(self.specification, run.draws)
        draws = regress(self.dataset, self._regression, run.draws, classes_in_draws, executor)
        problem = regression_problem(self.dataset, self._regression, int(classes_in_draws.max()))
        run = replace(run, draws=draws, adjusted=adjust(problem, draws, classes_in_draws, executor))
        rows = regression_rows(self.dataset.codebook, self._regression, run)
        return Finished(run, pd.concat([finished.table, *rows]).rename_axis("quantity"))

    def completed(self, finished: Finished, runner: Runner, may_extend: bool) -> Finished:
        """The chains' judged run, with the later stages.

        A second step follows the first draw by draw. So if only the second has not converged, and
        the length is free, the first goes on.
        """
        whole = self._regressed(finished, runner) if self._regresses else finished
        for _ in range(_MOST_EXTENSIONS if may_extend else 0):
            if finished.converged and not whole.converged:
                finished = self.extended(finished.run, None, replace(runner, checkpoint=None))
                whole = self._regressed(finished, runner)
        run, table, executor = whole.run, whole.table, runner.executor
        classes_in_draws = classes_by_draw(self.specification, run.draws)
        codebook = self.dataset.codebook
        if (codebook.terms or codebook.multilevel.classes > 1) and not self._regresses:
            classes = int(np.bincount(classes_in_draws.ravel()).argmax())
            modal = run.draws[classes_in_draws == classes].with_classes(classes)
            run = replace(run, share_influence=share_influence(self.dataset, modal))
        if centred_totals := self.dataset.centred_totals:
            runner.progress("Allowing for the design", 0, 0)
            run = self._with_influence(finished.run.draws, run, centred_totals, executor)
        if self._selects_terms:
            pooled, classes = run.draws.pooled(), self.specification.most_classes
            problem = regression_problem(self.dataset, self.specification, classes)
            chosen = selected(problem, pooled, DesignVariance.of(self.dataset.codebook, pooled))
            run = replace(
                run, draws=chosen.map(lambda a: a.reshape(*classes_in_draws.shape, *a.shape[1:]))
            )
        if codebook.waves.design.terms and self.specification.selects_predictors:
            pooled = run.draws.pooled()
            terms = selected_transition_terms(self.dataset, self.specification, pooled)
            shape = run.draws.transition_terms.shape
            run = replace(run, draws=run.draws.changed(transition_terms=terms.reshape(shape)))
        if self._selects_items:
            run = self._with_selected_items(run)
        return Finished(run, table)

    def _with_selected_items(self, run: Run) -> Run:
        """Replace the item indicators by independent draws with their computed probabilities.

        The profiles are not conditioned on these indicators.
        """
        task = (build_problem(*self.sampled()), run.chains[0].state)
        (probabilities,) = run_all(item_inclusion, [task])
        chains, draws, _ = run.draws.items.shape
        quantiles = (np.arange(chains * draws) + 0.5) / (chains * draws)
        rng = np.random.default_rng([self.specification.seed, 6])
        items = rng.permuted(quantiles[:, None] < probabilities, axis=0)
        return replace(run, draws=run.draws.changed(items=items.reshape(chains, draws, -1)))

    def _with_influence(
        self, sampled: Draws, run: Run, centred_totals: CentredTotals, executor: Executor | None
    ) -> Run:
        """In two steps, a unit bears on the classes by the first step's likelihood alone.

        It bears on the coefficients by the second's too, given the classes. To take out what the
        classes do to that one, its value at an independent draw of the coefficients is subtracted.
        """
        dataset, draws = self.dataset, run.draws
        influence = centred_likelihood_totals(dataset, centred_totals, draws)
        if self._regresses:
            independent = regress(
                dataset, self._regression, sampled, sampled.total, executor, stream=1
            )
            influence -= centred_likelihood_totals(dataset, centred_totals, independent)
            influence += centred_likelihood_totals(
                without_predictors(dataset), centred_totals, sampled
            )
        return replace(run, draws=draws.changed(influence=influence))

    def without_later_stages(self, run: Run) -> Run:
        """A completed run as its chains left it, so that they can go on."""
        draws = run.draws.changed(influence=run.draws.influence[..., :0])
        draws = draws.changed(transition_terms=np.ones_like(draws.transition_terms))
        if self._selects_items:
            draws = draws.changed(items=np.ones_like(draws.items))
        if self._regresses:
            draws = draws.changed(
                coefficients=np.log(np.maximum(draws.shares, 1e-300))[..., None],
                terms=draws.terms[..., :0],
                imputation=draws.imputation[..., :0],
            )
        elif self._selects_terms and run.adjusted:
            draws = run.adjusted.of(draws)
        return replace(run, draws=draws, adjusted=None, share_influence=None)
