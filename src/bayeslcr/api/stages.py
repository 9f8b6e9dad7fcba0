"""Where the chains sample a simpler model than the one asked for, and how the rest is added.

With ``steps=2`` they leave out the predictors, which are regressed on the classes afterwards. Under
a survey's design they keep every predictor in, and then come each unit's influence and a selection
that allows for it.
"""

from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeslcr.api.running import Finished, Runner
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.population.contrasts import Contrasts
from bayeslcr.errors import InputError
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.convergence.rule import held_classes, regression_rows
from bayeslcr.posterior.population.influence import share_contrasts, unit_likelihoods
from bayeslcr.posterior.population.selection import selected
from bayeslcr.posterior.population.spread import Spread
from bayeslcr.sampling.adjusting import adjust
from bayeslcr.sampling.draws import Draws
from bayeslcr.sampling.run import Run
from bayeslcr.sampling.search.search import without_predictors
from bayeslcr.sampling.second_step import regress, regression_problem


@dataclass(frozen=True)
class Stages:
    dataset: Dataset
    specification: Specification

    @property
    def _regresses(self) -> bool:
        return self.specification.steps == 2 and bool(self.dataset.codebook.design.terms)

    @property
    def _selects(self) -> bool:
        codebook = self.dataset.codebook
        selects = self.specification.select == "predictors" and bool(codebook.design.terms)
        return selects and bool(codebook.survey)

    @property
    def _regression(self) -> Specification:
        return replace(self.specification, select="none") if self._selects else self.specification

    def check(self) -> None:
        """Refuse at once what a later stage cannot do."""
        codebook, specification = self.dataset.codebook, self.specification
        if self._regresses and codebook.links.direct:
            raise InputError(
                "steps=2 (--steps 2) keeps the predictors from the answers, so it cannot be used "
                "with direct= (--direct). Leave out one of the two."
            )
        if self._regresses and specification.sampler == "polya-gamma":
            raise InputError(
                "steps=2 (--steps 2) sums out each respondent's class, so it cannot be used with "
                "sampler='polya-gamma'. Leave out one of the two."
            )
        if self._selects and not specification.priors.symmetric:
            raise InputError(
                "The paper's prior, or a prior mean other than zero, singles out one class, so "
                f"predictors cannot be selected under it with {codebook.survey.spelled}. Give "
                "select='none' (--select none)."
            )
        if self._regresses:
            classes = specification.most_classes if specification.fixed else 1
            regression_problem(self.dataset, specification, classes)

    def sampled(self) -> tuple[Dataset, Specification]:
        """What the chains run."""
        if self._regresses:
            return without_predictors(self.dataset), replace(self._regression, keep=())
        return self.dataset, self._regression

    def asked(self, sampled: Specification) -> Specification:
        """The chains' specification, with whatever they settled, as it was asked for."""
        return replace(sampled, select=self.specification.select, keep=self.specification.keep)

    def completed(self, finished: Finished, runner: Runner) -> Finished:
        """The chains' judged run, with the later stages."""
        run, table, executor = finished.run, finished.table, runner.executor
        held = held_classes(self.specification, run.draws)
        if self._regresses:
            runner.progress("Regressing the classes on the predictors", 0, 0)
            draws = regress(self.dataset, self._regression, run.draws, held, executor)
            problem = regression_problem(self.dataset, self._regression, int(held.max()))
            run = replace(run, draws=draws, adjusted=adjust(problem, draws, held, executor))
            rows = regression_rows(self.dataset.codebook, self._regression, run)
            table = pd.concat([table, *rows]).rename_axis("quantity")
        if contrasts := self.dataset.contrasts:
            runner.progress("Allowing for the design", 0, 0)
            run = self._with_influence(finished.run.draws, run, contrasts, executor)
        if self._selects:
            pooled, classes = run.draws.pooled(), self.specification.most_classes
            problem = regression_problem(self.dataset, self.specification, classes)
            chosen = selected(problem, pooled, Spread.of(self.dataset.codebook, pooled))
            run = replace(run, draws=chosen.map(lambda a: a.reshape(*held.shape, *a.shape[1:])))
        return Finished(run, table)

    def _with_influence(
        self, sampled: Draws, run: Run, contrasts: Contrasts, executor: Executor | None
    ) -> Run:
        """In two steps, a unit bears on the classes by the first step's likelihood alone.

        It bears on the coefficients by the second's too, given the classes. To take out what the
        classes do to that one, its value at a twin draw of the coefficients is subtracted.
        """
        dataset, draws = self.dataset, run.draws
        influence = unit_likelihoods(dataset, contrasts, draws)
        if self._regresses:
            twins = regress(dataset, self._regression, sampled, sampled.total, executor, stream=1)
            influence -= unit_likelihoods(dataset, contrasts, twins)
            influence += unit_likelihoods(without_predictors(dataset), contrasts, sampled)
        elif dataset.codebook.design.terms:
            run = replace(run, share_contrasts=share_contrasts(dataset, contrasts, draws.pooled()))
        return replace(run, draws=draws.changed(influence=influence))

    def undone(self, run: Run) -> Run:
        """A completed run as its chains left it, so that they can go on."""
        draws = run.draws.changed(influence=run.draws.influence[..., :0])
        if self._regresses:
            draws = draws.changed(
                coefficients=np.log(np.maximum(draws.shares, 1e-300))[..., None],
                terms=draws.terms[..., :0],
                predictor_shares=draws.predictor_shares[..., :0],
            )
        elif self._selects and run.adjusted:
            draws = run.adjusted.of(draws)
        return replace(run, draws=draws, adjusted=None, share_contrasts=None)
