"""The tables of a study of tests: accuracy, populations, priors and the observed results."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.positive_results import members
from bayeslcr.model.beta_prior import SURE
from bayeslcr.posterior.accuracy import PREDICTIVE_VALUES, PREVALENCE
from bayeslcr.posterior.estimates import LEVEL
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.small_groups import FEW
from bayeslcr.report.accuracy.estimates import (
    HEADINGS,
    estimate,
    given_priors,
    has_accuracy,
    population_labels,
)
from bayeslcr.report.blocks import Cell, Row, TableBlock
from bayeslcr.report.naming import Naming
from bayeslcr.report.outputs import ReportStyle
from bayeslcr.report.tables import interval_note, percentage_cells
from bayeslcr.report.wording import BLANK, BOUNDS, joined, series

_PREDICTIVE = "PPV and NPV are the positive and the negative predictive value"
_MOST_PATTERNS = 40
_SIGNS = np.array(["\N{MINUS SIGN}", "+", "?"])  # a negative, a positive and a missing result


def percentage(row: pd.Series) -> Cell:
    return percentage_cells(row[BOUNDS].to_numpy(float)[None])[0]


def _note(view: Posterior) -> str:
    return interval_note(view, "Estimates are posterior means in per cent")


def accuracy(view: Posterior, style: ReportStyle) -> Iterator[TableBlock]:
    """Tabulate each test's accuracy, with its predictive values at the overall prevalence."""
    if not has_accuracy(view):
        return
    shown = Naming(view, style.journal)
    rows: list[Row] = [
        [shown(item.name), *(percentage(estimate(view, each, item.name)) for each in HEADINGS)]
        for item in view.codebook.items
    ]
    prevalence = percentage(estimate(view, PREVALENCE))
    note = joined(
        _note(view),
        f"{_PREDICTIVE}, at the overall prevalence of {prevalence.text}% ({prevalence.detail}).",
        "Accuracy is averaged over the trait." * view.codebook.dependence.trait,
    )
    head = ["Test", *HEADINGS.values()]
    yield TableBlock("Accuracy of the tests", head, rows, note, open_rows=len(rows))


def populations(view: Posterior, style: ReportStyle) -> Iterator[TableBlock]:
    """Tabulate each population's prevalence, and under it each test's predictive values there."""
    if not (has_accuracy(view) and view.codebook.tests.populations):
        return
    shown, rows = Naming(view, style.journal), list[Row]()
    for name, label in population_labels(view, shown).items():
        prevalence = percentage(estimate(view, PREVALENCE, population=name))
        rows.append([Cell(label, strong=True), prevalence, "", ""])
        for item in view.codebook.items:
            values = (estimate(view, each, item.name, name) for each in PREDICTIVE_VALUES)
            rows.append([Cell(shown(item.name), inset=True), "", *map(percentage, values)])
    head = ["Population and test", "Prevalence", *(HEADINGS[each] for each in PREDICTIVE_VALUES)]
    note = f"{_note(view)} {_PREDICTIVE}. A population of {FEW} is not shown."
    yield TableBlock("Prevalence and predictive values by population", head, rows, note)


def priors(view: Posterior, style: ReportStyle) -> Iterator[TableBlock]:
    """Set each given prior beside its posterior, which shows how much the data have added."""
    shown, rows = Naming(view, style.journal), list[Row]()
    for prior in given_priors(view):
        source = prior.distribution
        if isinstance(guess := prior.setting, Mapping):
            side = "above" if "above" in guess else "below"
            source += f": mode {100 * guess['mode']:g}%, {SURE:.0%} {side} {100 * guess[side]:g}%"
        (before,) = percentage_cells(np.array([[prior.mean, *prior.interval(LEVEL)]]))
        after = percentage(estimate(view, prior.measure, prior.test))
        rows.append([shown(prior.test), HEADINGS[prior.measure], source, before, after])
    if rows:
        head = ["Test", "Measure", "Prior distribution", "Prior", "Posterior"]
        note = f"{_note(view)} The priors have their means and central intervals."
        yield TableBlock("Priors and posteriors of the accuracy", head, rows, note, words=3)


def results(view: Posterior, style: ReportStyle) -> Iterator[TableBlock]:
    """Cross-tabulate the observed results, in each population if there are any.

    If some population is too small to show, the others' totals would give its size away. All are
    then tabulated together.
    """
    if not view.codebook.tests or view.respondents is None:
        return
    dataset, shown, tests = view.dataset, Naming(view, style.journal), view.codebook.tests
    signs = np.where(dataset.answers < 0, 2, dataset.answers == tests.positive)
    patterns, places = np.unique(signs, axis=0, return_inverse=True)
    groups = {
        label: members(dataset, population)
        for label, population in zip(
            population_labels(view, shown).values(), tests.populations, strict=True
        )
    }
    is_listed = np.any([np.zeros(len(signs), bool), *groups.values()], axis=0)
    is_known = dataset.predictors.notna().all(axis=1).to_numpy()
    if not groups or (is_known & ~is_listed).any():
        groups = {"Respondents": np.ones(len(signs), bool)}
    counts = np.column_stack(
        [np.bincount(places, dataset.counts * inside) for inside in groups.values()]
    ).astype(int)
    is_pooled = _pooled(counts)
    rows: list[Row] = [
        [
            " ".join(_SIGNS[pattern]),
            *np.where(pooled, BLANK, list(map("{:,}".format, row))).tolist(),
        ]
        for pattern, row, pooled in zip(patterns, counts, is_pooled, strict=True)
        if row[~pooled].any()
    ]
    names = series((shown(item.name) for item in view.codebook.items), len(view.codebook.items))
    note = f"The results are those of {names}, in that order."
    note += " A question mark is a missing result." * bool((signs == 2).any())
    note += " The counts are not weighted." * bool(view.codebook.survey.weights)
    if counts.sum() < dataset.counts.sum():
        note += " Those whose population is unknown are left out."
    if is_pooled.any():
        rows.append(["All others", *map("{:,}".format, (counts * is_pooled).sum(axis=0))])
        note += f" Counts that are not shown are pooled, so that none is of {FEW}."
    yield TableBlock("Cross-tabulation of the results", ["Results", *groups], rows, note)


def _pooled(counts: np.ndarray) -> np.ndarray:
    """Flag the (pattern, population) counts to pool: the small ones, and those of rare patterns.

    If a population's pool is itself small, its next smallest count joins it.
    """
    is_pooled = counts < SMALLEST_GROUP
    is_pooled[np.argsort(-counts.sum(axis=1), kind="stable")[_MOST_PATTERNS:]] = True
    is_pooled &= counts > 0
    for column, pooled in zip(counts.T, is_pooled.T, strict=True):
        if 0 < column[pooled].sum() < SMALLEST_GROUP:
            pooled[np.where(pooled | (column == 0), np.inf, column).argmin()] = True
    return is_pooled
