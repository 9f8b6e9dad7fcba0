"""The tables of outcomes by class, each outcome by the estimator that suits it.

The BCH method of ``bch.py`` serves unless the outcome is adjusted, is determined by the answers, is
a time to an event, or is a risk or a rate that BCH puts at its boundary, where it has no ratio.
Those are estimated in ``two_step.py``. Contrasts and tests come from the same draws as the means.
In a panel study all are by the class at one wave: see ``outcome_sample.py``.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product
from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.text import quoted
from bayeslcr.kernels.numerics.arrays import Flags, Floats
from bayeslcr.posterior.analysis import outcome_contrasts as contrasts
from bayeslcr.posterior.analysis import outcome_verdict as verdict
from bayeslcr.posterior.analysis.bch import BchCorrection
from bayeslcr.posterior.analysis.description import MEAN
from bayeslcr.posterior.analysis.determination import DETERMINED, RELATED, determination
from bayeslcr.posterior.analysis.outcome_contrasts import HAZARD, Measure, Scale
from bayeslcr.posterior.analysis.outcome_families import family_of
from bayeslcr.posterior.analysis.outcome_sample import OutcomeSample, outcome_sample
from bayeslcr.posterior.analysis.outcome_tests import Test, difference_test
from bayeslcr.posterior.analysis.outcome_verdict import Approach, Approaches
from bayeslcr.posterior.analysis.positivity import lacks_overlap
from bayeslcr.posterior.analysis.resampling import Means
from bayeslcr.posterior.analysis.survival import CURVE_COLUMNS, estimate_survival, survival_names
from bayeslcr.posterior.analysis.two_step import TwoStep, unrepresented
from bayeslcr.posterior.estimates import COLUMNS, DIFFERENCES, FEWEST
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.small_groups import outer_bounds, tally
from bayeslcr.posterior.tables import ordered_index
from bayeslcr.sampling.threads import serial_algebra

_NONPROPORTIONAL = 0.05  # the p-value below which that is said


@dataclass(frozen=True, eq=False)
class OutcomeResults:
    """The tables that `Fit` describes. Columns' names are `marked` in the ``cautions``."""

    table: pd.DataFrame
    contrasts: pd.DataFrame
    tests: pd.DataFrame
    hazard_ratios: pd.DataFrame
    curves: pd.DataFrame
    approaches: Approaches
    cautions: list[str]
    verdict: str


def estimate_outcomes(posterior: Posterior) -> OutcomeResults:
    sample = outcome_sample(posterior)
    estimator, attachments = _Estimator(sample), sample.attachments
    with serial_algebra():
        for name, column in attachments.outcomes.items():
            estimator.add_outcome(str(name), column)
        if len(attachments.survival):
            estimator.add_survival(attachments.survival)
    return estimator.results()


def _frame(rows: dict[tuple, Any], names: list[str], columns: list[str]) -> pd.DataFrame:
    values = np.reshape(np.array(list(rows.values()), float), (len(rows), len(columns)))
    return pd.DataFrame(values, ordered_index(list(rows), names), columns)


class _Estimator:
    """Estimates one outcome at a time, and collects the rows of the tables and the cautions."""

    def __init__(self, sample: OutcomeSample) -> None:
        posterior, self._sample, self._dataset = sample.posterior, sample, sample.dataset
        self._posterior, self._classes = posterior, posterior.classes
        self._covariates, counts = sample.attachments.covariates, self._dataset.counts
        self._complete = self._covariates.reindex(range(len(counts))).notna().all(axis=1).to_numpy()
        self._has_evidence = len(posterior.classes) == 1 or not posterior.lacks_evidence
        self._too_small = counts @ sample.probabilities < SMALLEST_GROUP
        self._corrects = False  # whether any outcome has needed a correction
        self._rows: dict[tuple, Any] = {}
        self._contrasts: dict[tuple, Floats] = {}
        self._curves: dict[tuple, Floats] = {}
        self._hazards = np.full(
            (len(self._classes) * bool(len(posterior.attachments.survival)), 5), np.nan
        )
        self._tests: dict[str, Test] = {}
        self._approaches: dict[str, Approach] = {}
        self._notes: list[str] = []

    @cached_property
    def _bch(self) -> BchCorrection:
        return BchCorrection(self._sample)

    @cached_property
    def _two_step(self) -> TwoStep:
        return TwoStep(self._sample, self._complete)

    @cached_property
    def _separated(self) -> Flags:
        return self._bch.reliable(self._dataset.counts > 0) & self._has_evidence

    @cached_property
    def _unusable(self) -> list[str]:
        """The covariates that the answers determine."""
        columns = self._covariates.items()
        return [str(name) for name, x in columns if self._determination(x) >= DETERMINED]

    def _determination(self, column: pd.Series) -> float:
        return determination(self._dataset, self._bch.weights, column)

    def _planned(
        self, name: str, column: pd.Series, timed: bool = False
    ) -> tuple[Flags, Flags, Approach]:
        """Return the (row,) flags of those who have an outcome, and (class,) of its estimates."""
        present = column.notna().to_numpy() & self._complete
        self._tests[name] = Test(0)
        if self._unusable:
            return present, np.zeros(len(self._classes), bool), Approach()
        share = self._determination(column) if self._has_evidence else 0.0
        determined = share >= DETERMINED and not timed
        related = share >= RELATED and not determined and len(self._classes) > 1
        self._corrects |= not determined

        eligible = self._separated | determined
        shown = eligible & (self._sizes(present) >= SMALLEST_GROUP)
        if shown.any() and not (determined or present.all()):
            shown &= self._bch.reliable(present)
        varying = [key for key, x in self._covariates.items() if x[present].nunique() > 1]
        self._notes += [
            verdict.restriction(name, str(key), key not in varying)
            for key, covariate in self._covariates.items()
            if shown.any() and (key not in varying or unrepresented(covariate, present).any())
        ]
        if (few := (eligible | self._too_small) & ~shown).any():
            self._notes.append(verdict.too_few(name, self._classes, few))
        compared = varying if shown.any() and column[present].nunique() + timed > 1 else []
        scarce = {str(key): self._lacks_overlap(key, present) & shown for key in compared}
        return present, shown, Approach(None, determined, related, scarce)

    def _sizes(self, present: Flags) -> Floats:
        return (self._dataset.counts * present) @ self._sample.probabilities

    def _lacks_overlap(self, name: object, present: Flags) -> Flags:
        column, rows = self._covariates[name], self._complete
        weights = (self._sample.weights * ~unrepresented(column, present))[rows]
        return lacks_overlap(column[rows], weights, self._two_step.members(present))

    def add_outcome(self, name: str, column: pd.Series) -> None:
        levels = list(column.cat.categories) if column.dtype == "category" else [MEAN]
        keys = list(product([name], levels, self._classes))
        self._rows |= dict.fromkeys(keys, np.full(2 * len(COLUMNS), np.nan))
        present, shown, approach = self._planned(name, column)
        if not shown.any():
            return
        scale, varies = Scale.of(column), column[present].nunique() > 1
        regressed = varies and (approach.determined or approach.adjusted)
        if not regressed:
            means = at_centre = self._bch.means(column, present)
            regressed = varies and _lacks_ratios(scale, means, shown)
        if regressed:
            family = family_of(column[present])
            means, at_centre = self._two_step.means(family, present, approach.determined)
            approach = replace(approach, regression=family.name)
        self._approaches[name] = approach
        self._tests[name] = self._test(means, present, shown)

        bounds = 0.0, 1.0
        if column.dtype != "category":
            bounds = outer_bounds(tally(column, self._dataset.counts))
        means = _clipped(means, bounds, column.dtype == "category")
        self._rows |= zip(
            keys, _estimates(means, bounds, self._posterior.reference, shown), strict=True
        )
        found = contrasts.measures(scale, means, at_centre if regressed else means)
        self._add_contrasts(name, found if varies else found[:1], shown)

    def add_survival(self, frame: pd.DataFrame) -> None:
        name, proportionality = survival_names(frame)
        event, counts = frame.iloc[:, 1], self._dataset.counts
        present, shown, approach = self._planned(name, event, timed=True)
        if counts[present] @ (event[present].cat.codes == 1) < SMALLEST_GROUP:
            self._notes.append(verdict.too_few_events(name))
            return
        if not shown.any():
            return
        survival = estimate_survival(self._two_step, frame, counts, present)
        self._approaches[name] = replace(approach, regression=verdict.HAZARDS)
        self._tests[name] = self._test(survival.log_hazards, present, shown)
        trends = self._test(survival.trends, present, shown) if survival.trends else Test(0)
        self._tests[proportionality] = trends
        if trends.p_value < _NONPROPORTIONAL:
            self._approaches[name] = replace(self._approaches[name], proportional=False)
        if (sparse := shown & (survival.totals[:, 0].round() < SMALLEST_GROUP)).any():
            self._notes.append(verdict.sparse_events(name, self._classes, sparse))

        level, reference = event.cat.categories[1], self._posterior.reference
        (ratios,) = self._add_contrasts(
            name, [Measure(HAZARD, [level], survival.log_hazards)], shown
        )
        self._hazards = np.hstack([ratios[0, :, reference], survival.totals])
        self._hazards[reference, 0] = 1.0
        self._hazards[~shown] = survival.curves[:, ~shown] = np.nan
        keys = product(survival.times, self._classes)
        self._curves = dict(zip(keys, np.vstack([*survival.curves]), strict=True))

    def _test(self, means: Means, present: Flags, shown: Flags) -> Test:
        direct = None if means.direct is None else means.direct[..., shown]
        smallest = self._sizes(present)[shown].min()
        return difference_test(means.draws[..., shown], direct, means.design_variance, smallest)

    def _add_contrasts(self, name: str, measures: list[Measure], shown: Flags) -> list[Floats]:
        tables = [contrasts.pairwise(measure, shown) for measure in measures]
        for measure, table in zip(measures, tables, strict=True):
            for level, values in zip(measure.levels, table, strict=True):
                for (k, first), (j, second) in permutations(enumerate(self._classes), 2):
                    self._contrasts[name, level, measure.name, first, second] = values[k, j]
        pairs = np.outer(shown, shown) & ~np.eye(len(shown), dtype=bool)
        has_draws = len(measures[0].means.draws) >= FEWEST
        if has_draws and any(np.isnan(table[:, pairs]).any() for table in tables):
            self._notes.append(verdict.blank_ratios(name))
        return tables

    def results(self) -> OutcomeResults:
        names = ["outcome", "level", "measure", "class", "versus"]
        compared = _frame(self._contrasts, names, ["estimate", "lower", "upper"])
        compared["adjustment"] = [self._adjustment(key[0], key[2]) for key in self._contrasts]
        columns = ["hazard_ratio", "lower", "upper", "events", "person_time"]
        cautions, scope = self._cautions(), verdict.scope(self._sample)
        lines = scope + verdict.estimation(self._approaches, list(self._covariates)) + cautions
        lines += verdict.advice(self._posterior.attachments, self._unusable)
        tables = (
            _frame(self._rows, ["outcome", "level", "class"], COLUMNS + DIFFERENCES),
            compared,
            pd.DataFrame(self._tests.values(), pd.Index(self._tests, name="outcome"), Test._fields),
            pd.DataFrame(self._hazards, self._classes[: len(self._hazards)], columns),
            _frame(self._curves, ["time", "class"], CURVE_COLUMNS),
        )
        table, compared, tests, hazards, curves = map(self._sample.labelled, tables)
        text = verdict.rendered(" ".join(lines), quoted)
        return OutcomeResults(
            table, compared, tests, hazards, curves, self._approaches, scope + cautions, text
        )

    def _adjustment(self, name: str, measure: str) -> str:
        if not self._approaches[name].adjusted:
            return "none"
        return contrasts.kind_of_adjustment(measure)

    def _cautions(self) -> list[str]:
        if self._unusable:
            return [verdict.determined_covariates(self._unusable)]
        approaches, counts = self._approaches, self._dataset.counts
        attachments, lines = self._sample.attachments, []
        if approaches:
            lines += verdict.covariate_notes(self._covariates, int(counts @ ~self._complete))
        lines += verdict.cautions(approaches, self._classes)
        if self._corrects:
            entropy = self._bch.entropy
            lines += verdict.separation(self._classes, self._separated, self._too_small, entropy)
        lacking = {str(name): counts @ x.isna() for name, x in attachments.outcomes.items()}
        if len(survival := attachments.survival):
            lacking[survival_names(survival)[0]] = counts @ survival.iloc[:, 0].isna()
        if approaches:
            lines += verdict.dropout(lacking, counts.sum(), approaches) + verdict.censoring(
                approaches
            )
        return lines + self._notes


def _lacks_ratios(scale: Scale, means: Means, shown: Flags) -> bool:
    """Whether a yes/no outcome's risk, or a count's rate, is too often at or past its boundary."""
    if scale.measure == contrasts.DIFFERENCE or len(scale.levels) > 1 or shown.sum() < 2:
        return False
    values = scale.reported(means.draws[..., shown])
    outside = (values < 1e-6) | ((values > 1 - 1e-6) & (scale.measure == contrasts.RISK))
    return bool(outside.mean(axis=0).max() > contrasts.AT_BOUNDARY)


def _clipped(means: Means, bounds: tuple[float, float], are_proportions: bool) -> Means:
    """Hold the draws within the outcome's range, which the BCH method can overshoot."""
    if not are_proportions:
        return means._replace(draws=np.clip(means.draws, *bounds))
    values = np.maximum(means.draws, 0.0)
    return means._replace(draws=values / np.maximum(values.sum(axis=1, keepdims=True), 1e-300))


def _estimates(means: Means, bounds: tuple[float, float], reference: int, shown: Flags) -> Floats:
    """Summarise the means and their differences from the reference class, by level and class."""
    values, direct, design_variance = np.where(shown, means.draws, np.nan), *means[1:3]
    differences = values - values[..., [reference]]
    differences[..., reference] = np.nan
    direct_differences = None if direct is None else direct - direct[..., [reference]]

    index = pd.RangeIndex(values[0].size)
    table = design_variance.estimates(values, index, means.bounds, direct)
    table[["lower", "upper"]] = table[["lower", "upper"]].clip(*bounds)
    return np.hstack(
        [table, design_variance.estimates(differences, index, direct=direct_differences)]
    )
