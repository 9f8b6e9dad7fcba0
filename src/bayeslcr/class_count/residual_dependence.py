"""Trajectories refitted with residuals that are correlated over time and between items.

The model has independent residuals. If real ones are autocorrelated, or the items share a state at
each visit, one population gets classes that differ in their curvature. So the numbers of classes
are compared again under a normal model with both kinds of dependence, and the richest random
effects:

- The items become the normal scores of ``normalising.py``. If any has two answers they are left as
  numbers, as its scores would be mostly drawn from one population.
- They are turned into the principal components of their changes between visits, whose residuals are
  uncorrelated. The random effects' covariance is unstructured, so the rest of the model is kept.
- Residuals that lie t apart have the correlation r^(t / g), for the median gap g between visits.
  The likelihood is profiled over a few values of r.
"""

from concurrent.futures import Executor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from bayeslcr.class_count.criteria import information_criteria
from bayeslcr.class_count.growth_choice import ResidualDependence
from bayeslcr.class_count.normalising import normalise
from bayeslcr.class_count.rule import rule
from bayeslcr.data.codebook import Codebook, Item
from bayeslcr.data.covariance import NORMAL_TYPE
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.growth import time_basis
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.draws import evenly
from bayeslcr.sampling.search.maxima import Maxima, Maximum, gain_between, refined_maximum
from bayeslcr.sampling.search.search import objective_of
from bayeslcr.sampling.threads import run_all

AUTOCORRELATIONS = (0.0, 0.2, 0.4, 0.6, 0.8)
LEAST_CORRELATION = 0.15  # between two items' changes, that is worth a mention
_MOST_PEOPLE = 3000
_FEWEST_CHANGES = 10  # for each item


def residual_dependence(
    dataset: Dataset, specification: Specification, executor: Executor | None, classes: int
) -> ResidualDependence | None:
    """Fit up to so many classes to the answers alone, with dependent residuals.

    Returns None unless one of those fits has a lower BIC than any with independent residuals.
    """
    scored = _as_scores(dataset)
    if scored is None or len(changes := _changes(scored)) < _FEWEST_CHANGES * changes.shape[1]:
        return None
    if are_normalised := all(len(item.answers) != 2 for item in dataset.codebook.coded):
        changes = _changes(scored := normalise(scored).dataset)
    one_class = replace(specification, classes=1, chosen=None, keep=())
    numbers, people = range(1, classes + 1), int(scored.counts.sum())

    def maxima_of(data: Dataset) -> list[Maximum]:
        maxima = Maxima(replace(objective_of(data, one_class), is_brief=True), executor)
        return [maxima[k] for k in numbers]

    items = changes.shape[1]
    between_items = float(np.abs(np.corrcoef(changes.T) - np.eye(items)).max())
    if is_rotated := between_items >= LEAST_CORRELATION:
        scored = _standardised_and_completed(scored, changes)
    independent = maxima = maxima_of(scored)
    if is_rotated:
        scored = replace(scored, values=scored.values @ np.linalg.eigh(np.corrcoef(changes.T))[1])
        maxima = maxima_of(scored)

    def bic(maximum: Maximum, added: int = 0) -> float:
        fit = maximum.log_likelihood, maximum.parameters + added
        return float(information_criteria(*fit, people, independent[-1].design_effect)["bic"])

    assert scored.times is not None
    gaps, fits = np.diff(scored.times), {}
    for r in AUTOCORRELATIONS[: None if scored.codebook.growth.distinct_times > 3 else 1]:
        residual_range = r and np.median(gaps[gaps > 0]) / -np.log(r)
        objective = objective_of(scored.with_growth(residual_range=residual_range), one_class)
        tasks = [(objective.likelihood(), maximum.local_modes[0]) for maximum in maxima]
        maxima = run_all(refined_maximum, tasks, executor)
        fits[r] = [replace(it, by_row=it.by_row + objective.rows.constants) for it in maxima]
    added = is_rotated * items * (items - 1) // 2
    bics = pd.DataFrame({r: [bic(it, added + bool(r)) for it in fits[r]] for r in fits})
    r = float(bics.min().idxmin())
    if not (r or is_rotated) or bics[r].min() >= min(map(bic, independent)):
        return None

    best = [fits[r][k] for k, r in enumerate(bics.idxmin(axis=1))]
    gains = [gain_between(objective, *pair) for pair in pairwise([best[0], *best])]
    number = rule(lambda k: gains[k - 1], specification.min_gain, classes).classes
    lowest = bics.min(axis=1).tolist()
    return ResidualDependence(r, between_items * is_rotated, number, lowest, are_normalised)


def _as_scores(dataset: Dataset) -> Dataset | None:
    """Take the items that have an order as normal, for at most a few thousand people.

    Beyond that, people are sampled in proportion to their weights.
    """
    codebook, growth = dataset.codebook, dataset.codebook.growth
    rows, counts, units = np.arange(len(dataset.counts)), dataset.counts, dataset.units
    if len(rows) > _MOST_PEOPLE:
        ends = dataset.weights.cumsum()
        rows = np.searchsorted(ends, evenly(int(ends[-1]), _MOST_PEOPLE), "right")
        counts, units = np.ones_like(rows), None
    answers = dataset.answers[rows][..., [item.has_order for item in codebook.coded]]
    values = np.dstack([np.where(answers < 0, np.nan, answers), dataset.values[rows]])
    values = values[..., [pd.Series(it.ravel()).nunique() > 1 for it in values.T]]
    if not values.size or dataset.times is None:
        return None
    items = tuple(Item(str(j), "", (), type=NORMAL_TYPE) for j in range(values.shape[-1]))
    growth = replace(growth, random="slope" if growth.distinct_times > 2 else "intercept")
    return Dataset(
        Codebook(items, growth=growth, covariance=codebook.covariance),
        answers[..., :0],
        values,
        pd.DataFrame(index=pd.RangeIndex(len(rows))),
        counts,
        np.ones(len(rows), bool),
        pd.RangeIndex(len(rows)),
        dataset.excluded[:0],
        units,
        times=dataset.times[rows],
    )


def _changes(scored: Dataset) -> Floats:
    """Return the (pair of visits, item) complete changes, less those of the mean curve."""
    growth = scored.codebook.growth
    basis = time_basis(growth.standardised(np.nan_to_num(np.asarray(scored.times))), growth.degree)
    changes = np.diff(scored.values, axis=1)
    complete = ~np.isnan(changes).any(axis=-1)
    changes, terms = changes[complete], np.diff(basis, axis=1)[complete]
    return changes - terms @ np.linalg.lstsq(terms, changes)[0]


def _standardised_and_completed(scored: Dataset, changes: Floats) -> Dataset:
    """Divide each item by the sd of its changes, and draw those that are missing at a visit.

    They are drawn given the others, about the person's means.
    """
    values, attended = scored.values.copy(), scored.attended
    by_visit = pd.DataFrame(values[attended])
    means = by_visit.groupby(np.nonzero(attended)[0]).transform("mean").fillna(by_visit.mean())
    residuals, rng = (by_visit - means).to_numpy(copy=True), np.random.default_rng(0)
    precision = np.linalg.pinv(np.cov(changes.T) / 2)
    patterns, of_visit = np.unique(np.isnan(residuals), axis=0, return_inverse=True)
    for at, missing in enumerate(patterns):
        if missing.any():
            rows = np.flatnonzero(of_visit == at)
            covariance = np.linalg.pinv(precision[np.ix_(missing, missing)])
            centres = -np.nan_to_num(residuals[rows]) @ precision[:, missing] @ covariance
            noise = rng.multivariate_normal(np.zeros(missing.sum()), covariance, len(rows))
            residuals[np.ix_(rows, missing)] = centres + noise
    values[attended] = means.to_numpy() + residuals
    return replace(scored, values=values / changes.std(axis=0))
