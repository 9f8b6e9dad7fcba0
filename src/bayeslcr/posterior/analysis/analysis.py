"""What a reviewer asks of a fit: its quality, its checks, effects, outcomes and subscales."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.options.codes import Codes
from bayeslcr.data.outcomes import read_outcomes
from bayeslcr.kernels.state import Floats
from bayeslcr.posterior.analysis import description, effects, subscales
from bayeslcr.posterior.analysis.checks import Checks, check
from bayeslcr.posterior.analysis.classification import Classification, classification
from bayeslcr.posterior.analysis.outcomes import Corrected, correct
from bayeslcr.posterior.attachments import ExtraTable
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.comparison.verdict import titled
from bayeslcr.posterior.partitions.clustering import Clustering
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.privacy.view import prediction_caveats, screened
from bayeslcr.sampling.draws import Draws

A = TypeVar("A", bound="Analysis")

_DRAWS_TO_PREDICT = 2000


class Analysis(Posterior):
    """Tables that have nothing to show, such as ``outcomes`` when none were named, are empty.

    In a fit saved with ``rows=False``, whatever needs the respondents raises ``InputError``.
    There, and in the view that :func:`shareable` gives, the estimates of small groups are blank.
    """

    _owner: "Analysis | None" = None  # the fit behind a shareable view, whose work it reuses

    @cached_property
    def _shareable(self) -> Self:
        view = screened(self)
        names = [[item.name for item in own.codebook.items] for own in (self, view)]
        if view is not self and names[0] == names[1]:
            object.__setattr__(view, "_owner", self)
        return view

    def _blank(self, table: Any) -> Any:
        return self.attachments.withheld.blank(table, self.classes)

    @property
    def profiles(self) -> pd.DataFrame:
        """Answer probabilities by item, answer and class."""
        return self._blank(self._profiles)

    def _coefficient_table(self, draws: Draws) -> pd.DataFrame:
        return self._blank(super()._coefficient_table(draws))

    @property
    def item_inclusion(self) -> pd.Series:
        """The probability that each item's answers differ between classes."""
        return self._unless_withheld(super().item_inclusion)

    @property
    def predictor_inclusion(self) -> pd.Series:
        """The probability that each term predicts membership."""
        return self._unless_withheld(super().predictor_inclusion)

    def _unless_withheld(self, inclusion: pd.Series) -> pd.Series:
        return inclusion * np.nan if self.attachments.withheld.inclusion else inclusion

    @cached_property
    def probabilities(self) -> Floats:
        """(row used, class) the numbers in :attr:`membership`."""
        return self._owner.probabilities if self._owner else self._classify(self.dataset)

    def _classify(self, dataset: Dataset) -> Floats:
        """Without its rows, a fit has only what it did not withhold to go by."""
        withheld = self.attachments.withheld
        if self.respondents is not None or not (caveats := prediction_caveats(self)):
            return super()._classify(dataset)
        warnings.warn(caveats, stacklevel=3)
        small = withheld.small(len(self.classes))
        probabilities = np.full((len(dataset.counts), len(small)), np.nan if small.all() else 0.0)
        if len(probabilities) and not small.all():
            draws = withheld.described(self.draws.spread(_DRAWS_TO_PREDICT))
            probabilities[:, ~small] = Classifier.of(dataset).mean(draws)
        probabilities[withheld.reaches(self.codebook.design.matrix(dataset.predictors))] = np.nan
        return probabilities

    @cached_property
    def clustering(self) -> Clustering:
        """The draws of every respondent's class, from which partitions are made."""
        return self._owner.clustering if self._owner else Clustering(self)

    @cached_property
    def _groups(self) -> description.Groups:
        if description.by_partition(self):
            return description.Groups(self.classes, self.clustering.members())
        return description.Groups.most_probable(self)

    @cached_property
    def classification(self) -> Classification:
        """Relative ``entropy``, ``mean_probability`` by class, and ``misclassification``."""
        quality = self._owner.classification if self._owner else classification(self)
        return replace(
            quality,
            mean_probability=self._blank(quality.mean_probability),
            misclassification=self._blank(quality.misclassification),
        )

    @cached_property
    def checks(self) -> Checks:
        """Posterior predictive checks: item ``pairs``, the ``total_score``, and a ``verdict``."""
        checks = self._owner.checks if self._owner else check(self)
        if self.attachments.withheld.screened:
            return replace(checks, total_score=checks.total_bands)
        return checks

    def class_probabilities(self, at: Mapping[str, Any] | pd.DataFrame) -> pd.DataFrame:
        """Estimates by point and class, at chosen values of some or all predictors.

        Parameters
        ----------
        at
            A frame with one row for each point, or a dict whose values are crossed, such as
            ``{"age": [20, 40], "sex": "Female"}``. Other predictors are averaged over the
            respondents.
        """
        return effects.class_probabilities(self, at)

    def probability_curve(self, variable: str) -> pd.DataFrame:
        """:meth:`class_probabilities` by value and class, over one predictor's range or levels."""
        return effects.probability_curve(self, variable)

    @property
    def marginal_effects(self) -> pd.DataFrame:
        """The average change in each class's probability, by variable, level and class.

        The level says what changes: ``"per unit"`` for a slope, ``"B vs A"`` for two categories or
        values, or ``"one unit more"`` where a threshold or a root leaves no slope. Each is from the
        model with every predictor.
        """
        return self._marginal_effects.copy()

    @cached_property
    def _marginal_effects(self) -> pd.DataFrame:
        withheld = self.attachments.withheld
        if self._owner and not withheld.columns and not withheld.small(len(self.classes)).any():
            return self._owner._marginal_effects
        return effects.marginal_effects(self)

    @property
    def outcomes(self) -> pd.DataFrame:
        """Outcomes corrected for misclassification, by outcome, level and class.

        A numeric outcome has the one level ``"mean"``, and a categorical one has proportions. The
        ``difference`` columns are against the reference class. See :attr:`outcomes_verdict`.
        """
        return self._blank(self._corrected.table)

    @property
    def outcomes_verdict(self) -> str:
        """How far :attr:`outcomes` can be trusted, and why any of it is blank."""
        return self._corrected.verdict

    @cached_property
    def _corrected(self) -> Corrected:
        owner, outcomes = self._owner, self.attachments.outcomes
        if owner and owner.attachments.outcomes is outcomes and owner.reference == self.reference:
            return owner._corrected
        return correct(self)

    @property
    def assigned_description(self) -> pd.DataFrame:
        """The outcomes of those assigned to each class. Misclassification blurs these."""
        return self._blank(description.assigned_description(self, self._groups))

    def with_outcomes(
        self,
        data: Any,
        columns: str | Sequence[str],
        *,
        missing: Codes = None,
        real: Codes = None,
        categorical: str | Sequence[str] | None = None,
        ticks: str | Sequence[str] | None = None,
        split: str | Sequence[str] | None = None,
        decimal: str | None = None,
        sheet: str | int | None = None,
        encoding: str | None = None,
    ) -> Self:
        """A view with these outcomes in place of any others. Nothing is sampled.

        ``data`` has the fitted rows in their order, which is checked. The options are those of
        :func:`bayeslcr.fit`, and a plain list of codes is for all the ``columns``.
        """
        codes = {"missing": missing, "real": real}
        kinds = {"categorical": categorical, "ticks": ticks, "split": split}
        file = {"decimal": decimal, "sheet": sheet, "encoding": encoding}
        frame = read_outcomes(self.dataset, data, columns, **codes, **kinds, **file)
        provenance = self.provenance.with_outcomes(list(frame), codes, decimal=decimal, **kinds)
        return replace(
            self, provenance=provenance, attachments=replace(self.attachments, outcomes=frame)
        )

    @property
    def subscale_scores(self) -> pd.DataFrame:
        """Each input row's sums; blank for an excluded row, or where an answer is missing."""
        dataset, declared = self.dataset, self.attachments.subscales
        values = np.full((len(dataset.used), len(declared)), np.nan)
        values[dataset.used] = subscales.row_scores(dataset, declared)
        names = pd.Index([subscale.name for subscale in declared], name="subscale")
        return pd.DataFrame(values, dataset.index, names)

    @property
    def subscale_profiles(self) -> pd.DataFrame:
        """Expected scores by subscale and class, from 0 (lowest possible) to 1 (highest).

        In a fit with its rows, ``assigned_mean`` is the plain mean of those assigned to the class.
        """
        groups = None if self.respondents is None else self._groups
        return self._blank(subscales.profiles(self, groups))

    @property
    def extra_tables(self) -> dict[str, ExtraTable]:
        """Further aggregate tables by name, each with a ``title``, a ``table`` and a ``note``."""
        by_class = {
            name: description.class_summary(self, self._groups, summary)
            for name, summary in self.attachments.summaries.items()
        }
        tables = self.attachments.tables
        return by_class | {
            name: replace(own, table=own.table.copy()) for name, own in tables.items()
        }

    def with_comparison(self, table: pd.DataFrame) -> Self:
        """A view that keeps the table from :func:`bayeslcr.compare`, and shows it in its report."""
        shown = titled(table, self.provenance.respondents)
        return replace(self, attachments=self.attachments.with_table("compare", shown))


def shareable(analysis: A) -> A:
    """The view with no free text, which describes no group of fewer than five respondents."""
    return analysis._shareable
