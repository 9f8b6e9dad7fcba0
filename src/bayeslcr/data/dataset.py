"""From a file or a frame to coded answers, predictors and exclusions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data import rows
from bayeslcr.data.answers import keep_or_set_aside, read_items
from bayeslcr.data.codebook import Codebook
from bayeslcr.data.covariance import EQUAL_VARIANCES
from bayeslcr.data.growth import Growth
from bayeslcr.data.known_classes import KnownClasses, known_classes
from bayeslcr.data.multilevel import Multilevel, Nesting
from bayeslcr.data.options.codes import ALL_ITEMS
from bayeslcr.data.options.doubts import Doubts, settled
from bayeslcr.data.options.names import Selection
from bayeslcr.data.options.request import Request
from bayeslcr.data.panel import transitions
from bayeslcr.data.panel.completions import TransitionCompletions
from bayeslcr.data.panel.file_rows import FileRows
from bayeslcr.data.panel.occasions import Cohort, Panel, respondents_of
from bayeslcr.data.panel.visits import describe_growth
from bayeslcr.data.panel.wide import as_long
from bayeslcr.data.population.centred_totals import CentredTotals
from bayeslcr.data.population.design import Units
from bayeslcr.data.population.groups import carried_within_groups, check_groups, read_groups
from bayeslcr.data.population.reading import read_design, unit_codes
from bayeslcr.data.predictors.completions import Completions
from bayeslcr.data.predictors.design import Design
from bayeslcr.data.predictors.distribution import Distribution
from bayeslcr.data.predictors.estimation import estimate_distribution
from bayeslcr.data.predictors.rank import check_finite, check_rank
from bayeslcr.data.selection import choose_columns
from bayeslcr.data.survey import Source, open_survey
from bayeslcr.data.text import listed, quoted, text_of
from bayeslcr.data.variable_reading import design_and_frame, read_variables
from bayeslcr.data.waves import Waves
from bayeslcr.errors import InputError


class StackedValues(NamedTuple):
    values: NDArray[np.float64]  # (row and wave, measured item), with the waves varying fastest
    weights: NDArray[np.float64]
    counts: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Coded data, with every input row accounted for.

    In a panel study a row is a person, whether the file was long or wide, and ``answers`` and
    ``values`` have an axis of waves in the middle. At a wave that a person missed, all are missing.
    In a study of trajectories that axis has each person's visits in order of time.

    Attributes
    ----------
    answers : (rows used, coded items) int8
        Positions in each item's answers, or -1 where missing.
    values : (rows used, measured items) float64
        Numbers in the user's units, or NaN where missing.
    predictors
        The source columns of the design in the rows used, as float64 or Categorical. Any
        may be missing, if the codebook has their distribution.
    counts : (rows used,) int64
        How many respondents each row stands for.
    used : (input rows,) bool
    index : (input rows,)
        The ids, a pandas frame's own index, or row numbers from 1.
    excluded
        The `row` number and the `reason` of each row that is not used.
    units
        The rows' places in a survey's design, if there is one.
    known : (rows used,) int8
        The position of each row's class, or -1 where it is not known. None if no row's is.
    transition_predictors
        In a panel study, the source columns of ``Waves.design``, as in ``predictors``. There is a
        row for each person's each interval, with the intervals varying fastest.
    file_rows
        In a panel study, the person and the wave of each of the file's rows. The input rows of
        ``used`` and ``index`` are then all the people in the file, in order of appearance, and
        the `row` of one who is excluded is their first.
    times : (rows used, visits) float64
        In a study of trajectories, the time of each visit, or NaN after a person's last.
    nesting
        In a multilevel study, each row's group.
    """

    codebook: Codebook
    answers: NDArray[np.int8]
    values: NDArray[np.float64]
    predictors: pd.DataFrame
    counts: NDArray[np.int64]
    used: NDArray[np.bool_]
    index: pd.Index
    excluded: pd.DataFrame
    units: Units | None = None
    known: NDArray[np.int8] | None = None
    transition_predictors: pd.DataFrame = field(default_factory=pd.DataFrame)
    file_rows: FileRows | None = None
    times: NDArray[np.float64] | None = None
    nesting: Nesting | None = None

    @property
    def row_numbers(self) -> NDArray[np.intp]:
        """Each input row's number in the file, from 1. A person has that of their first row."""
        return self.file_rows.first_numbers if self.file_rows else np.arange(len(self.used)) + 1

    @cached_property
    def attended(self) -> NDArray[np.bool_]:
        """Whether each (row used, wave) has any answer. A study of one time has one wave."""
        if self.answers.ndim == 2:
            return np.ones((len(self.counts), 1), bool)
        return np.asarray((self.answers >= 0).any(axis=-1) | ~np.isnan(self.values).all(axis=-1))

    @cached_property
    def occasions(self) -> "Dataset":
        """A panel study's waves pooled, with a row for each one that a person `attended`.

        It has no terms, and its only predictor is any column of ``direct``. A person's rows share
        their unit in any survey's design. A study of one time is returned as it is.
        """
        if self.answers.ndim == 2:
            return self
        (people, waves), units = np.nonzero(self.attended), self.units
        grouping = pd.DataFrame(index=pd.RangeIndex(len(people)))
        if (direct := self.codebook.dependence.direct) and self.codebook.has_direct_waves:
            grouping[direct] = pd.Categorical.from_codes(waves, list(self.codebook.waves.names))
        elif direct:
            grouping[direct] = self.predictors[direct].array[people]
        plain = replace(self.codebook, design=Design(), distribution=Distribution())
        return Dataset(
            replace(plain, waves=Waves(), growth=Growth()),
            self.answers[self.attended],
            self.values[self.attended],
            grouping,
            self.counts[people],
            np.ones(len(people), bool),
            self.index[self.used][people],
            self.excluded[:0],
            units and replace(units, weights=units.weights[people], of_row=units.of_row[people]),
        )

    def stacked_values(self) -> "StackedValues":
        """Return the measured values with a row for each person's every wave, attended or not."""
        waves = self.attended.shape[1]
        values = self.values.reshape(self.attended.size, self.values.shape[-1])
        return StackedValues(values, self.weights.repeat(waves), self.counts.repeat(waves))

    def without_known_classes(self) -> "Dataset":
        return replace(self, codebook=replace(self.codebook, known=KnownClasses()), known=None)

    def with_covariance(self, covariance: str) -> "Dataset":
        return replace(self, codebook=replace(self.codebook, covariance=covariance))

    def with_transitions(self, by_wave: bool) -> "Dataset":
        if not self.codebook.waves:
            raise InputError(
                "transitions= (--transitions) needs a panel study. Name its column of waves with "
                "wave= (--wave), and its people with id= (--id)."
            )
        waves = replace(self.codebook.waves, by_wave=by_wave and self.codebook.waves.intervals > 1)
        return replace(self, codebook=replace(self.codebook, waves=waves))

    def with_growth(self, **form: Any) -> "Dataset":
        """Change the ``degree`` or the ``random`` effects of a study of trajectories."""
        growth = replace(self.codebook.growth, **form)
        return replace(self, codebook=replace(self.codebook, growth=growth))

    def with_group_classes(self, classes: int) -> "Dataset":
        multilevel = replace(self.codebook.multilevel, classes=classes)
        return replace(self, codebook=replace(self.codebook, multilevel=multilevel))

    def by_respondent(self) -> "Dataset":
        """Repeat each row as often as its count. This is for data with no design or known class."""
        copies = np.repeat(np.arange(len(self.counts)), self.counts)
        intervals = self.codebook.waves.intervals
        moves = (copies[:, None] * intervals + np.arange(intervals)).ravel()
        return replace(
            self,
            answers=self.answers[copies],
            values=self.values[copies],
            predictors=self.predictors.iloc[copies].reset_index(drop=True),
            counts=np.ones_like(copies),
            used=np.ones(len(copies), bool),
            index=self.index[self.used][copies],
            transition_predictors=self.transition_predictors.iloc[moves].reset_index(drop=True),
            times=None if self.times is None else self.times[copies],
        )

    def at_thresholds(self) -> "Dataset":
        """The same data, with each censored value at its threshold, where a prior looks for it."""
        thresholds = [item.limits.thresholds for item in self.codebook.measured]
        return replace(self, values=np.clip(self.values, *np.reshape(thresholds, (-1, 2)).T))

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """How much of the population each row stands for. They add up to the respondents."""
        return self.counts * self.units.weights if self.units else self.counts.astype(float)

    @cached_property
    def centred_totals(self) -> CentredTotals | None:
        """What gives the design's variance, if there is a design."""
        return CentredTotals.of(self.units, self.counts) if self.units else None

    @cached_property
    def completions(self) -> Completions:
        design, distribution = self.codebook.design, self.codebook.distribution
        responses = (self.answers, self.values)
        by_row = (it.reshape(len(it), math.prod(it.shape[1:])) for it in responses)
        return Completions.of(design, distribution, self.predictors, *by_row)

    @cached_property
    def transition_completions(self) -> TransitionCompletions:
        frame, responses = self.transition_predictors, (self.answers, self.values)
        return TransitionCompletions.of(self.codebook.waves, frame, *responses)

    @cached_property
    def groups(self) -> NDArray[np.int8]:
        """Each row's place in ``LocalDependence.groups``, or 0 if there are none.

        In a panel study it is (people, waves), as the groups may be the waves, and is 0 at a
        missed wave.
        """
        dependence = self.codebook.dependence
        if self.codebook.waves:
            groups = np.zeros(self.attended.shape, np.int8)
            groups[self.attended] = self.occasions.groups
            return groups
        if not dependence.direct:
            return np.zeros(len(self.counts), np.int8)
        places, values = pd.factorize(self.predictors[dependence.direct])
        texts = list(map(text_of, values))
        if strange := [text for text in texts if text not in dependence.groups]:
            raise InputError(
                f"The column {quoted(dependence.direct)} has {listed(strange)}, and the fit's "
                f"direct effects are for {listed(dependence.groups)}. Correct it, or declare it "
                "missing."
            )
        return np.array(list(map(dependence.groups.index, texts)), np.int8)[places]


def prepare(data: Any, items: Selection, predictors: Selection = None, **options: Any) -> Dataset:
    """Read and code a questionnaire: a file's path, or a pandas or Polars frame.

    The `options` are the other fields of `Request`.

    Raises
    ------
    InputError
        If the data or the options have a mistake, or can be read in two ways.
    """
    return read_all(data, Request.of(items=items, predictors=predictors, **options))[0]


class Read(NamedTuple):
    """The coded data. The outcomes, and what they are adjusted for, are of every input row."""

    dataset: Dataset
    outcomes: pd.DataFrame
    survival: pd.DataFrame
    covariates: pd.DataFrame


def read_all(data: Any, request: Request) -> Read:
    """Read all that was asked for. All its doubts stop it at once."""
    if not any(request.items):
        raise InputError("No items are named. Give the columns of answers in items= (--items).")
    return settled(partial(read_once, Source(data)), request)


def read_once(source: Source, request: Request) -> Read:
    """As `read_all`, but stopping at the first step that has doubts."""
    request = replace(request, clusters=request.clusters or request.groups)
    table, request, templates = as_long(source.table(request), request)
    occasions = open_survey(table, request)
    parts = choose_columns(occasions.table, request)
    respondents = respondents_of(occasions, request, parts.items)
    doubts = Doubts()
    panel = respondents if isinstance(respondents, Panel) and request.wave else None
    if panel:
        transitions.check_several_waves(panel)
        moving = transitions.read_transition_predictors(panel, parts, doubts)
    survey = respondents.survey
    items = read_items(occasions, parts, doubts)
    values = read_variables(survey, parts.predictors, parts.categorical, doubts)
    outcomes = read_variables(survey, parts.outcomes, parts.outcome_categories, doubts)
    survival = read_variables(survey, parts.survival, parts.outcome_categories, doubts)
    covariates = read_variables(survey, parts.covariates, parts.categorical, doubts)
    given = {request.known: survey.table.names.position(request.known)} if request.known else {}
    labelled = read_variables(survey, given, given.values(), doubts, may_be_ticks=False)
    respondents.check_fixed(parts.outcomes | parts.survival, "an outcome", doubts)
    respondents.check_fixed(parts.covariates, "a covariate", doubts)
    respondents.check_fixed(given, "the known classes", doubts)
    doubts.stop()

    of_groups = {}
    if request.groups:
        codes = unit_codes(
            survey.whole, request.groups, "group", survey.declarations, survey.chosen & False
        )
        carried = {name: carried_within_groups(it, codes) for name, it in values.items()}
        of_groups = {name: column for name, column in carried.items() if column is not None}
        values |= of_groups
    imputes = request.missing_predictors != "drop"
    grouping = survey.table.names.position(request.direct) if request.direct else None
    causes = {
        f"missing {name}": rows.is_missing(column)
        for name, column in values.items()
        if not imputes or parts.predictors[name] == grouping
    }
    if panel and not imputes:
        causes |= transitions.lacking(panel, moving, causes)
    eligible = survey.chosen
    for applies in causes.values():
        eligible &= ~applies
    if not eligible.any():
        raise _nothing_left({**causes, **survey.left_out})
    kept, set_aside = keep_or_set_aside(items, respondents.occasions_of(eligible), occasions.counts)
    answered = np.zeros(len(eligible), bool)
    for column in kept.values():
        answered |= respondents.have(~rows.is_missing(column))
    used = eligible & answered

    design, frame = design_and_frame(survey, parts.terms, values, used, survey.counts)
    check_finite(design, frame, survey.whole.row_numbers[used])

    sample, units = read_design(
        survey.whole,
        request,
        survey.declarations,
        survey.weights,
        survey.counts,
        survey.sampled,
        used,
    )
    codebook = Codebook(
        tuple(kept), set_aside, design, request.id, request.counts, survey.layout, survey=sample
    )
    answers, numbers = respondents.item_matrices(kept.values(), used)
    index = rows.row_index(survey.whole, request.id)
    causes = {rows.NO_ANSWERS: ~answered, **causes}
    excluded = rows.exclusions(index, used, causes, survey.left_out, respondents.first_numbers)
    counts = survey.counts[used]
    dataset = Dataset(codebook, answers, numbers, frame, counts, used, index, excluded, units)
    if request.groups:
        nesting = read_groups(survey.whole, request.groups, survey.declarations, used)
        check_groups(nesting, units, counts)
        multilevel = Multilevel(request.groups, len(nesting.codes), predictors=tuple(of_groups))
        codebook = replace(codebook, multilevel=multilevel)
        dataset = replace(dataset, codebook=codebook, nesting=nesting)
    if panel:
        transitions.check_followed_up(dataset.attended)
        waves, by_interval = transitions.describe_waves(panel, parts, moving, used, dataset.weights)
        codebook = replace(codebook, waves=waves)
        dataset = replace(dataset, transition_predictors=by_interval)
    elif isinstance(respondents, Cohort):
        times = respondents.visit_times(used, dataset.attended)
        growth = describe_growth(respondents, codebook.items, list(values), times, numbers, counts)
        codebook = replace(codebook, growth=growth, covariance=EQUAL_VARIANCES)
        dataset = replace(dataset, times=times)
    if isinstance(respondents, Panel):
        codebook = replace(codebook, layout=replace(survey.layout, wide=templates))
        dataset = replace(dataset, codebook=codebook, file_rows=respondents.file_rows)
    for name, found in labelled.items():
        classes, known = known_classes(
            name, found, used, survey, request.missing.get(ALL_ITEMS, [])
        )
        codebook = replace(codebook, known=classes)
        dataset = replace(dataset, codebook=codebook, known=known)
    if imputes:
        distribution = estimate_distribution(design, frame, counts, dataset.weights)
        dataset = replace(dataset, codebook=replace(codebook, distribution=distribution))
    check_rank(design, frame, dataset.completions.likeliest)
    frames = (rows.outcome_frame(columns, index) for columns in (outcomes, survival, covariates))
    return Read(dataset, *frames)


def _nothing_left(causes: Mapping[str, NDArray[np.bool_]]) -> InputError:
    worst = sorted(causes, key=lambda cause: -causes[cause].sum())[:5]
    tally = ", ".join(f"{quoted(c)} in {causes[c].sum():,}" for c in worst if causes[c].any())
    return InputError(
        f"No row can be used: {tally}. Leave out predictors that are mostly missing, and check "
        "the missing-value codes."
    )
