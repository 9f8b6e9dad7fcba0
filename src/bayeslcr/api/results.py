"""The object that a fit returns: the public face of a posterior."""

import os
import warnings
from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from bayeslcr.api.running import running
from bayeslcr.api.stages import Stages
from bayeslcr.data.appending import appended, as_frame
from bayeslcr.data.growth import Growth, as_date
from bayeslcr.data.options.codes import Codes
from bayeslcr.data.options.declaring import SURVIVAL
from bayeslcr.data.options.names import entries
from bayeslcr.data.outcomes import read_outcomes
from bayeslcr.data.panel.time_column import given_times
from bayeslcr.data.population.design import SurveyDesign
from bayeslcr.data.text import text_of
from bayeslcr.errors import ConvergenceWarning, InputError
from bayeslcr.model.specification import Specification
from bayeslcr.posterior import views
from bayeslcr.posterior.analysis import effects
from bayeslcr.posterior.analysis.accuracy_table import NO_CONDITION, accuracy_table
from bayeslcr.posterior.analysis.analysis import Analysis, shareable
from bayeslcr.posterior.analysis.checks import Checks
from bayeslcr.posterior.analysis.classification import Classification
from bayeslcr.posterior.analysis.outcome_sample import outcome_position
from bayeslcr.posterior.analysis.transition_effects import transitions_at
from bayeslcr.posterior.attachments import Continuum, ExtraTable
from bayeslcr.posterior.combined import combined_answers
from bayeslcr.posterior.comparison.verdict import titled
from bayeslcr.posterior.convergence.diagnostics import Diagnostics
from bayeslcr.posterior.estimates import COLUMNS
from bayeslcr.posterior.forecast import read_new_rows
from bayeslcr.posterior.partitions.summaries import CredibleBall
from bayeslcr.posterior.prediction import predict
from bayeslcr.posterior.provenance import Provenance
from bayeslcr.posterior.trajectories import curves_at
from bayeslcr.report.multilevel import tables as group_tables
from bayeslcr.report.page import notebook_html
from bayeslcr.report.plots import Plots
from bayeslcr.report.results import result_tables, write_tables
from bayeslcr.report.summary import summary_text
from bayeslcr.report.trajectories.tables import candidates_frame
from bayeslcr.report.writing import write_report


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The result of :func:`bayeslcr.fit`. It never changes; methods that alter it return a new one.

    Classes are numbered from 1, largest first unless :meth:`relabel` has put them in another order,
    and the first is the reference. Any ``known`` classes come first, and a study of tests has "Not
    diseased" and then "Diseased". Estimates have the columns ``mean``, ``sd``, ``lower`` and
    ``upper``, a 95% highest-density interval. Under a survey's design they describe its population,
    and the last three allow for it. If the number of classes was inferred, class-wise results are
    at its most probable value. Tables that have nothing to show, such as ``outcomes`` when none
    were named, are empty.

    In a fit saved with ``rows=False``, whatever needs the respondents raises ``InputError``, and
    the estimates of small groups are blank.
    """

    posterior: Analysis

    @property
    def specification(self) -> Specification:
        """The model and the sampler's settings."""
        return self.posterior.specification

    @property
    def provenance(self) -> Provenance:
        """The counts of rows, how they were read, and the versions of the software."""
        return self.posterior.provenance

    @property
    def diagnostics(self) -> Diagnostics:
        """``converged``, a ``verdict`` in plain words, and a ``table``."""
        return self.posterior.diagnostics

    # Classes and selection

    @property
    def classes(self) -> pd.Index:
        """The numbers or names of the classes that the tables describe."""
        return self.posterior.classes

    @property
    def shares(self) -> pd.DataFrame:
        """Each class's share of the population, averaged over the predictors and any waves."""
        return self.posterior.shares

    @property
    def profiles(self) -> pd.DataFrame:
        """Answer probabilities by item, answer and class. Measured items have :attr:`means`."""
        return self.posterior.profiles

    @property
    def means(self) -> pd.DataFrame:
        """Means by item and class, of every item that is measured or has answers in a known order.

        A measured item is in its own units. Answers that are numbers score as themselves, and
        words score 1, 2, 3 in order.
        """
        return self.posterior.means

    @property
    def sds(self) -> pd.DataFrame:
        """Standard deviations within the classes, by measured item and class.

        The column ``mean`` is the estimate of that standard deviation, and ``sd`` its uncertainty.
        """
        return self.posterior.sds

    def combined(self, answers: Codes) -> pd.DataFrame:
        """The probability of giving any of these answers, by item and class, with its interval.

        Give a list, such as ``["Sometimes", "Usually"]``, or a dict of lists by item or pattern.
        An item with none of them is left out.
        """
        return combined_answers(self.posterior, answers)

    def relabel(
        self,
        names: Sequence[str] | Mapping[Hashable, str] | None = None,
        reference: Hashable | None = None,
        *,
        order: Sequence[Hashable] | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> "Fit":
        """A view with its classes named or reordered, or with display names. Nothing is sampled.

        Parameters
        ----------
        names
            One for each class as they stand now, or a mapping from some present numbers or names.
        reference
            A class's present number, or its name. It is class 1 until you give another.
        order
            All the classes, by present number or by name. They are then numbered in that order.
        labels
            Names to show in plots and reports, by column or by category such as ``"sex[2]"``.
        """
        view = views.relabelled(self.posterior, names, reference, order)
        return Fit(views.with_labels(view, labels) if labels else view)

    @property
    def item_inclusion(self) -> pd.Series:
        """The probability that each item's answers differ between classes."""
        return self.posterior.item_inclusion

    @property
    def predictor_inclusion(self) -> pd.Series:
        """The probability that each term predicts membership."""
        return self.posterior.predictor_inclusion

    @property
    def predictor_inclusion_prior(self) -> pd.Series:
        """Each term's prior probability of inclusion, which interactions and ``keep`` change."""
        return self.posterior.predictor_inclusion_prior

    @property
    def coefficients(self) -> pd.DataFrame:
        """Log odds against the reference class, by class and term, in the predictors' own units.

        They are adjusted for every predictor, whatever its ``inclusion``, and a class's rows make
        one equation. The odds ratio is the exponential of the mean. In a panel study they are for
        the class at the first wave.
        """
        return self.posterior.coefficients

    @property
    def odds_ratios(self) -> pd.DataFrame:
        """Those of :attr:`coefficients` with their intervals, for a step that can be read.

        ``per`` is that step: the gap between a predictor's two values, or a power of ten near its
        spread, such as 10 years or 10,000 dollars.
        """
        return self.posterior.odds_ratios

    @property
    def selected_coefficients(self) -> pd.DataFrame:
        """The paper's view: each term over the draws that include it, and blank if under ten do.

        A term is then not adjusted for those that selection leaves out. The intercept is the one
        that goes with these slopes.
        """
        return self.posterior.selected_coefficients

    # The number of classes

    @property
    def class_choice(self) -> pd.DataFrame:
        """By number of classes, what the last one adds to the likelihood of the answers.

        The ``gain`` is the rise in the maximum log likelihood, less the parameters added. The
        ``relative_gain`` is that, less the part ``from_pairs`` of overlapping items, as a share of
        the earlier gains' sum. ``attrs["verdict"]`` says how the number was reached.
        """
        return self.posterior.class_choice

    @property
    def solutions(self) -> pd.DataFrame:
        """The distinct solutions with this number of classes, the reported one first.

        A ``weight`` is an approximate share of the posterior; those under 0.01 are left out.
        ``agreement`` is the adjusted Rand index with the reported solution's assignments, and
        ``moved`` is the share of respondents who change class.
        """
        return self.posterior.solutions

    @property
    def class_count(self) -> pd.Series:
        """The probability of each number of occupied classes. :meth:`given` leaves it as it is.

        It is empty if the number was chosen by its gains, which gives it no probability, and in
        a model that never draws each respondent's class: one with local dependence or a design.
        """
        return self.posterior.class_count

    @property
    def class_count_prior(self) -> pd.Series:
        """Its prior, where it was inferred. Predictors, which change it little, are left aside."""
        return self.posterior.class_count_prior

    @property
    def total_class_count(self) -> pd.Series:
        """P(G) for ``classes="auto"``. It counts empty classes too, as BayesLCA does."""
        return self.posterior.total_class_count

    @property
    def concentration(self) -> pd.Series:
        """The estimate of the concentration, for ``classes="dp"``."""
        return self.posterior.concentration

    @property
    def class_evidence(self) -> float:
        """The probability that the classes fit the answers better than a single class."""
        return self.posterior.class_evidence

    @property
    def lacks_evidence(self) -> bool:
        """Whether classes were looked for, and :attr:`class_evidence` is under 0.95."""
        return self.posterior.lacks_evidence

    def given(self, classes: int) -> "Fit":
        """A view of only the draws with this many occupied classes. Nothing is sampled."""
        return Fit(views.at_count(self.posterior, classes))

    def with_comparison(self, table: pd.DataFrame) -> "Fit":
        """A view that keeps the table from :func:`bayeslcr.compare`, and shows it in its report."""
        shown = titled(table, self.provenance.respondents)
        attachments = self.posterior.attachments.with_table("compare", shown)
        return Fit(replace(self.posterior, attachments=attachments))

    # Change over time

    @property
    def transitions(self) -> pd.DataFrame:
        """With waves: the probability of each move, by the ``wave`` reached, ``from`` and ``to``.

        With predictors, it is that of the people who are expected to be in the class ``from``.
        """
        return self.posterior.transitions

    @property
    def wave_shares(self) -> pd.DataFrame:
        """By wave and class, the share of all the people, whether or not they attended the wave."""
        return self.posterior.wave_shares

    @property
    def paths(self) -> pd.DataFrame:
        """The probabilities of the ten likeliest sequences of classes, with a level for each wave.

        They are the model's, averaged over the people's predictors. If ``checks.waves`` flags the
        history, more people stay in one class throughout than they say.
        """
        return self.posterior.paths

    @property
    def transition_odds_ratios(self) -> pd.DataFrame:
        """By term, ``from`` and ``to``, the ratio of the odds of that move against staying.

        They are adjusted for every predictor of the transitions, and ``per`` is as in
        :attr:`odds_ratios`.
        """
        return self.posterior.transition_odds_ratios

    def transitions_at(self, at: Mapping[str, Any] | pd.DataFrame) -> pd.DataFrame:
        """:attr:`transitions` by ``point``, at chosen values of some or all of their predictors.

        The ``difference`` columns are against the first point.

        Parameters
        ----------
        at
            As in :meth:`class_probabilities`, such as ``{"treated": [0, 1]}``. Other predictors are
            averaged over the people who are in the class ``from`` as the interval starts.
        """
        return transitions_at(self.posterior, at)

    @property
    def transition_inclusion(self) -> pd.Series:
        """The probability that each term predicts the transitions."""
        return self.posterior.transition_inclusion

    # Classes of groups

    @property
    def group_shares(self) -> pd.DataFrame:
        """With groups: the share of each class among the members of each class of groups."""
        return group_tables.shares_frame(self._of_groups())

    @property
    def group_class_shares(self) -> pd.DataFrame:
        """The share of the groups that is in each of their classes. The largest is first."""
        return group_tables.class_shares_frame(self._of_groups())

    @property
    def group_membership(self) -> pd.DataFrame:
        """Each group's probability of each of those, in order of appearance. It is private."""
        return self._of_groups().group_membership.copy()

    @property
    def group_variation(self) -> pd.DataFrame:
        """The share of the variance of membership that lies between the classes of groups.

        It is an intraclass correlation for each class, and for ``"all"`` Goodman and Kruskal's tau.
        """
        return group_tables.variation_frame(self._of_groups())

    @property
    def group_choice(self) -> pd.DataFrame:
        """The maximum likelihood fits that chose the number of classes of groups, if any did."""
        return group_tables.candidates_frame(self._of_groups())

    def _of_groups(self) -> Analysis:
        if not self.posterior.codebook.multilevel:
            raise InputError("This fit has no groups. Name a column of them in groups= (--groups).")
        return self.posterior

    # Trajectories

    def trajectories(self, at: Sequence[Any] | None = None) -> pd.DataFrame:
        """With times: each class's mean curve, by item, answer, time and class.

        It is the mean over the class's people of a measured or ordered item, whose ``answer`` is
        then blank. Otherwise it is the probability of each answer, or of the second of two.

        Parameters
        ----------
        at
            The times, or dates. By default they are the visits' if people share a few, and
            otherwise five across their range.
        """
        growth = self._growth()
        if at is None:
            return self.posterior.estimates("trajectory")
        return self.posterior.summarise(curves_at(self.posterior.codebook, given_times(growth, at)))

    @property
    def growth(self) -> pd.DataFrame:
        """Those curves' ``level`` and ``slope`` at :attr:`time_origin`, and their whole ``change``.

        They are in the item's own units, and a slope is per unit of time, or per year for dates.
        """
        return self._of_curves("growth")

    @property
    def time_origin(self) -> float | pd.Timestamp:
        """The time at which levels, slopes, ``means`` and ``profiles`` are: the mean, rounded."""
        growth = self._growth()
        return as_date(growth.origin) if growth.date_format else growth.origin

    @property
    def curve_coefficients(self) -> pd.DataFrame:
        """The coefficients of the powers of time less :attr:`time_origin`, with no random effects.

        They give a measurement's mean, a count's log mean, or an answer's log odds against the
        first. An ordinal item's are against the answer before.
        """
        return self._of_curves("curve_coefficient")

    @property
    def random_sds(self) -> pd.DataFrame:
        """By item and effect, the sds of the random intercepts and slopes, on those scales."""
        return self._of_curves("random_sd")

    @property
    def random_correlations(self) -> pd.DataFrame:
        """The correlations between those effects."""
        return self._of_curves("random_correlation")

    @property
    def residual_sds(self) -> pd.DataFrame:
        """By item and class, the sd about a person's own curve.

        For a negative binomial count of mean m, it is the d in its variance m + (d m)^2.
        """
        return self._of_curves("residual_sd")

    @property
    def observed_trajectories(self) -> pd.DataFrame:
        """The observed ``mean`` and its mean ``time``, by item, answer, period and class.

        Each visit is weighted by the person's probability of the class. A row is blank unless five
        ``people`` who are likeliest in the class have a value in the period.
        """
        self._growth()
        return self.posterior.observed_trajectories.copy()

    @property
    def random(self) -> str:
        """The random effects, as given or as chosen."""
        return self._growth().random

    @property
    def random_choice(self) -> pd.DataFrame:
        """The maximum likelihood fits that chose them, by ``random`` and number of classes."""
        return candidates_frame(self.posterior)

    def _growth(self) -> Growth:
        if not self.posterior.codebook.growth:
            raise InputError(
                "This fit has no trajectories. Name a column of times in time= (--time)."
            )
        return self.posterior.codebook.growth

    def _of_curves(self, name: str) -> pd.DataFrame:
        """Return the estimates of a quantity that only a study of trajectories declares."""
        has_it = name in self.posterior.quantities
        return (
            self.posterior.estimates(name) if has_it else pd.DataFrame(columns=COLUMNS, dtype=float)
        )

    # Correlated normal items

    @property
    def covariance(self) -> str:
        """The structure of the normal items' covariance within classes, as given or as chosen."""
        return self.posterior.codebook.covariance

    @property
    def covariance_choice(self) -> pd.DataFrame:
        """The maximum likelihood fits that chose it, by structure and number of classes.

        A ``flaw`` says why one was passed over, and ``attrs["verdict"]`` states the result.
        """
        return self.posterior.covariance_choice

    @property
    def correlations(self) -> pd.DataFrame:
        """Estimates by pair of normal items and class. It is empty if they are independent."""
        return self.posterior.correlations

    # Local dependence

    @property
    def continuum(self) -> Continuum:
        """Whether the classes are more than bands of one scale.

        It has a ``finding``, the share of the classes' gain that one trait has ``explained``, and a
        ``verdict`` in plain words.
        """
        return self.posterior.continuum

    @property
    def loadings(self) -> pd.DataFrame:
        """With ``trait=True``: by item, what one sd of the trait adds to the log odds of each step.

        For a normal item it adds to the mean, and for a Poisson one to the log of the rate.
        With ``trait="common"`` all have the same, but negated if a positive result comes first.
        """
        return self.posterior.dependence.loadings

    @property
    def trait_scores(self) -> pd.DataFrame:
        """Each input row's ``mean`` and ``sd`` of the trait, against others of its class."""
        return self.posterior.dependence.trait_scores

    @property
    def trait_means(self) -> pd.DataFrame:
        """With a trait and ``direct``: each group's mean of the trait, less the first group's."""
        return self.posterior.dependence.trait_means

    @property
    def pair_effects(self) -> pd.DataFrame:
        """With ``pairs``: their log odds ratios within a class, by pair and contrast of answers."""
        return self.posterior.dependence.pair_effects

    @property
    def direct_inclusion(self) -> pd.Series:
        """With ``direct``: the probability that each item works differently in the groups."""
        return self.posterior.dependence.direct_inclusion

    @property
    def direct_effects(self) -> pd.DataFrame:
        """What a group adds to an item's log odds within a class, against the first group.

        Each is over the draws that include it, and is blank if under ten do.
        """
        return self.posterior.dependence.direct_effects

    @property
    def outlier_share(self) -> pd.Series:
        """With ``outliers=True``: the estimate of the share who answer at random."""
        return self.posterior.dependence.outlier_share

    @property
    def outlier_probability(self) -> pd.Series:
        """Each input row's probability of having answered at random."""
        return self.posterior.dependence.outlier_probability

    # Diagnostic tests

    def accuracy(self, positive: Codes = None) -> pd.DataFrame:
        """The accuracy of tests with two results, by item and measure, from a fit of two classes.

        The measures are ``sensitivity``, ``specificity``, ``positive_predictive_value`` and
        ``negative_predictive_value``, and ``prevalence`` is under the item ``"(all)"``. The class
        with more positive results is the diseased one. Accuracy is averaged over any trait.

        If the predictors define populations, a third level has ``"(all)"`` and each ``population``.

        Parameters
        ----------
        positive
            The positive result: one for all the tests, a list, or a dict by test. By default it is
            the fit's, or else the plain one of a pair such as 0 and 1, or "neg" and "pos".

        Warns
        -----
        UserWarning
            If there is no evidence of classes. The numbers then measure no condition.
        """
        table = accuracy_table(self.posterior, positive)
        if self.lacks_evidence:
            warnings.warn(NO_CONDITION, stacklevel=2)
        return table

    # The sample

    @property
    def survey_design(self) -> SurveyDesign:
        """Its columns, its numbers of strata and units, and its ``degrees_of_freedom``."""
        return self.posterior.codebook.survey

    @property
    def design_effects(self) -> pd.DataFrame:
        """Under a survey's design, how many times larger each variance is for it.

        By term and class, for the coefficients and, as the term ``"(share)"``, for the shares.
        """
        return self.posterior.design_effects

    @property
    def missing(self) -> pd.DataFrame:
        """By item and predictor, the number and ``share`` of the respondents used who lack it."""
        return self.posterior.missing

    # Respondents

    @property
    def membership(self) -> pd.DataFrame:
        """Class probabilities, one row for each input row; blank for an excluded row.

        A panel study has a row for each person and wave, whether or not they attended it.
        """
        return self.posterior.membership

    @property
    def assigned(self) -> pd.Series:
        """The most probable class in each row of :attr:`membership`."""
        return self.posterior.assigned

    @property
    def excluded(self) -> pd.DataFrame:
        """The rows that were left out, each with its reason."""
        return self.posterior.excluded

    def coclustering(self, rows: Sequence[Any] | None = None) -> pd.DataFrame:
        """The probability that each two rows share a class, for at most 10,000 rows.

        ``rows`` chooses some by their labels in the index of :attr:`membership`.
        """
        return self.posterior.clustering.coclustering(rows)

    def partition(self, method: str = "vi", classes: int | None = None) -> pd.Series:
        """One class for each input row, chosen for all rows together.

        It can have fewer classes than the fit, even just one, if membership is very uncertain.
        Each row's most probable class is a different thing: see :attr:`assigned`.

        Parameters
        ----------
        method
            ``"vi"`` minimises Wade and Ghahramani's lower bound on the posterior expected variation
            of information, as the paper does. ``"exact"`` minimises the expectation itself, which
            merges classes that overlap. ``"nearest"`` is the draw nearest to the co-clustering
            matrix.
        classes
            With ``"nearest"``, look only among the draws that have this many classes.
        """
        return self.posterior.clustering.partition(method, classes)

    def credible_ball(self, level: float = 0.95) -> CredibleBall:
        """The smallest ball in VI around :meth:`partition` that holds ``level`` of the draws."""
        return self.posterior.clustering.credible_ball(level)

    def predict(
        self,
        new: Any,
        *,
        scores: bool = False,
        next_wave: str | int | Sequence[str | int] | None = None,
        append: bool = False,
        id: str | None = None,
        where: str | None = None,
        missing: Codes = None,
        real: Codes = None,
        header: bool | None = None,
        decimal: str | None = None,
        sheet: str | int | None = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Class probabilities for the rows of a frame or file, whose columns are matched by name.

        A predictor that a row lacks is averaged over, unless the fit left such rows out, when it is
        blank. So is a row with neither answers nor predictors.
        With ``scores``, a fit that has a trait or outliers adds the columns ``trait`` and
        ``trait_sd``, or ``outlier_probability``.

        The rows are read as the fit's were, and its ``where`` applies if they have its columns.
        Give another to choose other rows, or ``where=""`` for all. Codes add to the fit's.

        A panel study's rows may be long or wide. The result is by person and wave, given all of
        that person's answers, so a wave that they have yet to attend is a forecast.

        So may those of a study of trajectories. The result is by person, given whatever visits they
        have had, even just one.

        Parameters
        ----------
        next_wave
            The name of a wave after the fit's last, or a list of them, to forecast too. A predictor
            of the moves is taken from any row for that wave, and otherwise stays as it was at the
            wave before. If the transitions differ by wave, the last are repeated, with a warning.
        append
            Whether to return the data itself, with the further columns ``class`` and
            ``probability_1`` and so on. A wide file has those for each wave, as in ``class_3``.
            A long one has them only for the waves at which it has a row. They are blank for a
            person with no answers, and start with ``lca_`` if the data has any of those names.
        """
        dataset = read_new_rows(
            self.posterior.codebook,
            new,
            next_wave,
            id=id,
            where=where,
            missing=missing,
            real=real,
            header=header,
            decimal=decimal,
            sheet=sheet,
            encoding=encoding,
        )
        table = predict(self.posterior, dataset, scores)
        if not append:
            return table
        frame = as_frame(self.posterior.codebook, new, header, sheet, encoding)
        return appended(frame, dataset, table, self.classes)

    # Checks, effects, outcomes and subscales

    @property
    def classification(self) -> Classification:
        """Relative ``entropy``, ``mean_probability`` by class, and ``misclassification``."""
        return self.posterior.classification

    @property
    def checks(self) -> Checks:
        """Predictive checks of ``pairs``, ``items``, ``direct`` effects and the ``total_score``.

        A panel study's checks over time are in ``waves``.
        """
        return self.posterior.checks

    def class_probabilities(self, at: Mapping[str, Any] | pd.DataFrame) -> pd.DataFrame:
        """Estimates by point and class, at chosen values of some or all predictors.

        In a panel study this, :meth:`probability_curve` and :attr:`marginal_effects` are for the
        class at the first wave, which their column ``wave`` names.

        Parameters
        ----------
        at
            A frame with one row for each point, or a dict whose values are crossed, such as
            ``{"age": [20, 40], "sex": "Female"}``. Other predictors are averaged over the
            respondents.
        """
        return effects.class_probabilities(self.posterior, at)

    def probability_curve(self, variable: str) -> pd.DataFrame:
        """:meth:`class_probabilities` by value and class, over one predictor's range or levels."""
        return effects.probability_curve(self.posterior, variable)

    @property
    def marginal_effects(self) -> pd.DataFrame:
        """The average change in each class's probability, by variable, level and class.

        The level says what changes: ``"per unit"`` for a slope, ``"B vs A"`` for two categories or
        values, or ``"one unit more"`` where a threshold or a root leaves no slope. Each is from the
        model with every predictor.
        """
        return self.posterior.marginal_effects

    def with_outcomes(
        self,
        data: Any,
        columns: str | Sequence[str] | None = None,
        *,
        survival: str | Sequence[object] | None = None,
        adjust_for: str | Sequence[str] | None = None,
        outcome_wave: str | int | None = None,
        missing: Codes = None,
        real: Codes = None,
        categorical: str | Sequence[str] | None = None,
        ticks: str | Sequence[str] | None = None,
        split: str | Sequence[str] | None = None,
        decimal: str | None = None,
        sheet: str | int | None = None,
        encoding: str | None = None,
    ) -> "Fit":
        """A view with these outcomes in place of any others. Nothing is sampled.

        ``data`` has the fitted rows in their order, which is checked. The options are those of
        :func:`bayeslcr.fit`, and a plain list of codes is for all the ``columns``. Without an
        ``outcome_wave``, a panel study keeps the fit's.
        """
        outcome_position(self.posterior.codebook.waves, outcome_wave)
        codes = {"missing": missing, "real": real}
        kinds = {"categorical": categorical, "ticks": ticks, "split": split}
        file = {"decimal": decimal, "sheet": sheet, "encoding": encoding}
        dataset = self.posterior.dataset
        timed, adjusting = SURVIVAL.read(survival), entries(adjust_for)
        found = read_outcomes(dataset, data, columns, timed, adjusting, **codes, **kinds, **file)
        provenance = self.provenance.with_outcomes(
            list(found.outcomes), timed, adjusting, codes, decimal=decimal, **kinds
        )
        attachments = replace(self.posterior.attachments, **found._asdict())
        view = replace(self.posterior, provenance=provenance, attachments=attachments)
        if outcome_wave is not None:
            view = view.with_reading(outcome_wave=text_of(outcome_wave))
        return Fit(view)

    @property
    def outcomes(self) -> pd.DataFrame:
        """Outcomes corrected for misclassification, by outcome, level and class.

        A numeric outcome has the one level ``"mean"``, and a categorical one has proportions. The
        ``difference`` columns are against the reference class. See :attr:`outcomes_verdict`.

        In a panel study every table of outcomes is by the class at one ``wave``, by default the
        last. It is from those who attended that wave, weighted to stand for everyone.
        """
        return self.posterior.outcomes

    @property
    def outcome_ratios(self) -> pd.DataFrame:
        """Risk, odds and rate ratios against the reference class, by outcome, level and measure.

        ``adjustment`` says whether each is ``"standardised"`` or ``"conditional"``, or ``"none"``.
        """
        return self.posterior.outcome_ratios

    @property
    def outcome_contrasts(self) -> pd.DataFrame:
        """Every difference and ratio, hazard ratios included, of each class ``versus`` another."""
        return self.posterior.outcome_contrasts

    @property
    def hazard_ratios(self) -> pd.DataFrame:
        """By class, the hazard ratio against the reference class, conditional on any covariates.

        ``events`` and ``person_time`` are those expected of its members, with no survey weights.
        """
        return self.posterior.hazard_ratios

    @property
    def survival_curves(self) -> pd.DataFrame:
        """By time and class, the probability of no event yet, standardised over any covariates.

        It is blank once fewer than ten of the class are expected to be ``at_risk``.
        """
        return self.posterior.survival_curves

    @property
    def outcome_tests(self) -> pd.DataFrame:
        """By outcome, the test that it is the same in all the ``classes`` that have an estimate.

        It has Wald's ``f``, its ``numerator_df`` and ``denominator_df``, and the ``p_value``.
        """
        return self.posterior.outcome_tests

    @property
    def outcomes_verdict(self) -> str:
        """How far :attr:`outcomes` can be trusted, and why any of it is blank."""
        return self.posterior.outcomes_verdict

    @property
    def assigned_description(self) -> pd.DataFrame:
        """The outcomes of those assigned to each class. Misclassification blurs these.

        In a panel study, the class is at the outcomes' wave, among those who attended it.
        """
        return self.posterior.assigned_description

    @property
    def subscale_scores(self) -> pd.DataFrame:
        """Each input row's sums; blank for an excluded row, or where an answer is missing."""
        return self.posterior.subscale_scores

    @property
    def subscale_profiles(self) -> pd.DataFrame:
        """Expected scores by subscale and class, from 0 (lowest possible) to 1 (highest).

        In a fit with its rows, ``assigned_mean`` is the plain mean of those assigned to the class.
        """
        return self.posterior.subscale_profiles

    @property
    def extra_tables(self) -> dict[str, ExtraTable]:
        """Further aggregate tables by name, each with a ``title``, a ``table`` and a ``note``."""
        return self.posterior.extra_tables

    # Output

    def summary(self) -> str:
        """The main results as one screen of plain text, the verdict on convergence first."""
        return summary_text(self.posterior)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return notebook_html(self.posterior)

    @property
    def plot(self) -> Plots:
        """Matplotlib figures, such as ``fit.plot.profiles(path="profiles.pdf")``."""
        return Plots(self.posterior)

    def report(self, path: str | os.PathLike[str], *, combine: Codes = None) -> None:
        """Write the report as one .html file, or a manuscript as .docx or .tex.

        A manuscript has Methods, Results, Limitations, tables, figures and a supplement. LaTeX's
        figures are saved beside it. None has ids, free text or local paths, or describes a group of
        fewer than five.

        Parameters
        ----------
        combine
            Answers to show together, as in :meth:`combined`, in the main figure and the profiles.
        """
        write_report(self.posterior, Path(path), combine)

    def to_excel(self, path: str | os.PathLike[str], rows: bool = True) -> None:
        """Write every table to one xlsx workbook, after a sheet with the verdict and the methods.

        With ``rows=False`` it has no tables of single respondents, and withholds what the report
        does.
        """
        is_whole = rows and not self.posterior.attachments.withheld.screened
        view = self.posterior if is_whole else shareable(self.posterior)
        write_tables(view, result_tables(view, rows), Path(path))

    def to_arviz(self) -> Any:
        """The relabelled draws and the pointwise log likelihood, for ArviZ.

        It is an xarray ``DataTree``, or an ``InferenceData`` if ArviZ 0.x is installed. If the
        number of classes was inferred, class-wise draws are those at the tables' number. Read
        coefficients from the group ``adjusted``, in which every predictor is in the model.
        """
        from bayeslcr.storage.datatree import to_datatree

        return to_datatree(self.posterior)

    def save(self, path: str | os.PathLike[str], rows: bool = True) -> None:
        """Write one netCDF file, which :func:`bayeslcr.load` opens.

        With ``rows=False`` it holds nothing about single respondents, and withholds what the report
        does. It still has the tables and predicts, but has no membership or partitions and cannot
        be extended.
        """
        from bayeslcr.storage.results import save

        save(self.posterior, Path(path), rows)

    def extend(
        self, draws: int | None = None, *, executor: Executor | None = None, progress: bool = True
    ) -> "Fit":
        """A fit whose chains have gone on from where these stopped.

        Each gets ``draws`` more, or by default runs until converged or until the cap once more.
        The classes are numbered afresh, so their names and order are dropped.
        """
        return warned(Fit(_extended(views.by_size(self.posterior), draws, executor, progress)))


def _extended(
    posterior: Analysis, draws: int | None, executor: Executor | None, progress: bool
) -> Analysis:
    stages = Stages(posterior.dataset, posterior.specification)
    with running(executor, progress) as runner:
        finished = stages.extended(stages.without_later_stages(posterior.run), draws, runner)
        finished = stages.completed(finished, runner, may_extend=draws is None)
    extensions = (*posterior.provenance.extensions, draws)
    return replace(
        posterior,
        provenance=replace(posterior.provenance, extensions=extensions),
        run=finished.run,
        convergence=finished.table,
        condition=None,
    )


def warned(fit: Fit) -> Fit:
    """The fit, after a :class:`ConvergenceWarning` if it has not converged."""
    if not fit.diagnostics.converged:
        warnings.warn(fit.diagnostics.verdict, ConvergenceWarning, stacklevel=3)
    return fit


def load(path: str | os.PathLike[str]) -> Fit:
    """Open a file written by :meth:`Fit.save`. No code is run from it."""
    from bayeslcr.storage import results

    return warned(Fit(results.load(Analysis, Path(path))))
