"""A posterior with its costly analyses, each computed when first asked for and then cached."""

from dataclasses import replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.posterior.analysis import description, effects, subscales
from bayeslcr.posterior.analysis.checks import Checks, check
from bayeslcr.posterior.analysis.classification import Classification, classification
from bayeslcr.posterior.analysis.continuum import continuum
from bayeslcr.posterior.analysis.outcome_contrasts import ODDS, RATE, RISK
from bayeslcr.posterior.analysis.outcome_sample import outcome_sample
from bayeslcr.posterior.analysis.outcome_verdict import Approaches
from bayeslcr.posterior.analysis.outcomes import OutcomeResults, estimate_outcomes
from bayeslcr.posterior.analysis.paths import commonest_paths, without_rare
from bayeslcr.posterior.analysis.visits import observed_means
from bayeslcr.posterior.attachments import Continuum, ExtraTable
from bayeslcr.posterior.dependence_tables import DependenceTables
from bayeslcr.posterior.occasions import by_occasion
from bayeslcr.posterior.partitions.clustering import Clustering
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.privacy.view import screened

A = TypeVar("A", bound="Analysis")


class Analysis(Posterior):
    """A posterior that also caches its analyses. It overrides nothing.

    The members are described in :class:`bayeslcr.Fit`.
    """

    _owner: "Analysis | None"  # of a shareable view: the full fit, whose results it reuses

    @cached_property
    def _shareable(self) -> Self:
        view = screened(self)
        names = [[item.name for item in fit.codebook.items] for fit in (self, view)]
        if view is not self and names[0] == names[1]:
            object.__setattr__(view, "_owner", self)
        return view

    @cached_property
    def clustering(self) -> Clustering:
        """The draws of every respondent's class, from which partitions are made."""
        return self._owner.clustering if self._owner else Clustering(self)

    @cached_property
    def groups(self) -> description.Groups:
        """The assignment of respondents to classes that descriptive tables use.

        In a panel study it is of the people, by their class at the first wave.
        """
        if description.by_partition(self):
            return description.Groups.of(self, self.clustering.members())
        return description.Groups.most_probable(self)

    @cached_property
    def classification(self) -> Classification:
        quality = self._owner.classification if self._owner else classification(self)
        return replace(
            quality,
            mean_probability=self.blank(quality.mean_probability),
            misclassification=self.blank(quality.misclassification),
        )

    @cached_property
    def checks(self) -> Checks:
        checks = self._owner.checks if self._owner else check(self)
        if self.attachments.withheld.screened:
            return replace(checks, total_score=checks.total_bands)
        return checks

    @cached_property
    def continuum(self) -> Continuum:
        return self._owner.continuum if self._owner else continuum(self)

    @property
    def paths(self) -> pd.DataFrame:
        return without_rare(self, self._paths)

    @cached_property
    def _paths(self) -> pd.DataFrame:
        return self._owner._paths if self._owner else commonest_paths(self)

    @cached_property
    def observed_trajectories(self) -> pd.DataFrame:
        return observed_means(self)

    @cached_property
    def dependence(self) -> DependenceTables:
        return DependenceTables(self)

    @property
    def marginal_effects(self) -> pd.DataFrame:
        return self._marginal_effects.copy()

    @cached_property
    def _marginal_effects(self) -> pd.DataFrame:
        withheld = self.attachments.withheld
        if self._owner and not withheld.columns and not withheld.small(len(self.classes)).any():
            return self._owner._marginal_effects
        return effects.marginal_effects(self)

    @property
    def outcomes(self) -> pd.DataFrame:
        return self.blank(self._outcome_results.table)

    @property
    def outcome_contrasts(self) -> pd.DataFrame:
        return self.blank(self._outcome_results.contrasts)

    @property
    def outcome_ratios(self) -> pd.DataFrame:
        table = self.outcome_contrasts.rename(columns={"estimate": "ratio"})
        chosen = table.index.isin([self.classes[self.reference]], "versus")
        return table[chosen & table.index.isin([RISK, RATE, ODDS], "measure")].droplevel("versus")

    @property
    def hazard_ratios(self) -> pd.DataFrame:
        table = self.blank(self._outcome_results.hazard_ratios)
        if self.attachments.withheld.screened and not all(
            table["events"].round() >= SMALLEST_GROUP
        ):
            table["events"] = np.nan  # in every class, or a subtraction would give the few
        return table

    @property
    def survival_curves(self) -> pd.DataFrame:
        return self.blank(self._outcome_results.curves)

    @property
    def outcome_cautions(self) -> list[str]:
        """The verdict's cautions, in which columns' names are still to be `rendered`."""
        return self._outcome_results.cautions

    @property
    def outcome_tests(self) -> pd.DataFrame:
        return self._outcome_results.tests.copy()

    @property
    def outcomes_verdict(self) -> str:
        return self._outcome_results.verdict

    @property
    def outcome_approaches(self) -> Approaches:
        """How each outcome that has an estimate was estimated."""
        return self._outcome_results.approaches

    @cached_property
    def _outcome_results(self) -> OutcomeResults:
        owner = self._owner
        if owner and owner.reference == self.reference:
            ours, theirs = self.attachments, owner.attachments
            if ours.outcomes is theirs.outcomes and ours.survival is theirs.survival:
                return owner._outcome_results
        return estimate_outcomes(self)

    @property
    def assigned_description(self) -> pd.DataFrame:
        sample, groups = outcome_sample(self), self.groups
        if self.codebook.waves:
            groups = description.Groups.of_rows(self.classes, sample.dataset, sample.probabilities)
        table = description.assigned_description(sample.attachments.outcomes, groups)
        return self.blank(sample.labelled(table))

    @property
    def subscale_scores(self) -> pd.DataFrame:
        declared = self.attachments.subscales
        names = pd.Index([subscale.name for subscale in declared], name="subscale")
        return by_occasion(self.dataset, subscales.row_scores(self.dataset, declared), names)

    @property
    def subscale_profiles(self) -> pd.DataFrame:
        groups = None
        if self.respondents is not None:
            groups = description.Groups.of_occasions(self) if self.codebook.waves else self.groups
        return self.blank(subscales.profiles(self, groups))

    @property
    def extra_tables(self) -> dict[str, ExtraTable]:
        by_class = {
            name: description.class_summary(self, self.groups, summary)
            for name, summary in self.attachments.summaries.items()
        }
        tables = self.attachments.tables
        return by_class | {
            name: replace(extra, table=extra.table.copy()) for name, extra in tables.items()
        }


def shareable(analysis: A) -> A:
    """Return the view with no free text, which describes no group of under five respondents."""
    return analysis._shareable
