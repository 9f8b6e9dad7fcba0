"""Descriptions of the visits in a study of trajectories. None rests on a small group."""

import numpy as np
import pandas as pd

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.small_groups import few_differ
from bayeslcr.posterior.tables import ordered_index
from bayeslcr.posterior.trajectories import Series, series_of

_PERIODS = 8
_MOST_VISITS = 12


def visit_times(dataset: Dataset) -> Floats:
    assert dataset.times is not None
    return dataset.times


def series_values(dataset: Dataset, series: Series) -> Floats:
    """Return the (person, visit) values whose mean a series is, with NaN where missing."""
    if series.item.measured:
        return dataset.values[..., dataset.codebook.measured.index(series.item)]
    answers = dataset.answers[..., dataset.codebook.coded.index(series.item)]
    return np.append(series.weights, np.nan)[answers]


def described_series(posterior: Posterior) -> list[Series]:
    """List the series, without those of items that are withheld in every class."""
    hidden = posterior.attachments.withheld.wholly(len(posterior.classes))
    return [each for each in series_of(posterior.codebook) if each.item.name not in hidden]


def observed_means(posterior: Posterior) -> pd.DataFrame:
    """Return ``Fit.observed_trajectories``.

    The periods are the scheduled times, or else have equally many visits. Each visit has the weight
    w_i p_ik, for the person's weight w and their probability p of the class.
    """
    dataset, growth, probabilities = (
        posterior.dataset,
        posterior.codebook.growth,
        posterior.probabilities,
    )
    people, times = np.nonzero(dataset.attended)[0], visit_times(dataset)[dataset.attended]
    cuts = np.array(growth.schedule[1:])
    if not growth.schedule:
        cuts = np.unique(np.quantile(times, np.arange(1, _PERIODS) / _PERIODS))
    periods, count = np.searchsorted(cuts, times, "right"), len(cuts) + 1
    weights = (dataset.weights[:, None] * probabilities)[people]
    assigned, classes = probabilities.argmax(axis=1), probabilities.shape[1]
    entries, parts = [], [np.zeros((0, 3))]
    for series in described_series(posterior):
        values = series_values(dataset, series)[dataset.attended]
        given = ~np.isnan(values)
        sums = np.zeros((3, count, classes))
        for total, factor in zip(sums, (times, values, np.ones_like(times)), strict=True):
            np.add.at(total, periods[given], weights[given] * factor[given, None])
        period, person = np.divmod(
            np.unique(periods[given] * len(assigned) + people[given]), len(assigned)
        )
        sizes = np.bincount(
            period * classes + assigned[person], dataset.counts[person], count * classes
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            cells = np.column_stack([*(sums[:2] / sums[2]).reshape(2, -1), sizes])
        parts.append(np.where(sizes[:, None] >= SMALLEST_GROUP, cells, np.nan))
        entries += [
            (series.item.name, series.answer, at + 1, k)
            for at in range(count)
            for k in posterior.classes
        ]
    index = ordered_index(entries, ["item", "answer", "period", "class"])
    return posterior.blank(pd.DataFrame(np.vstack(parts), index, ["time", "mean", "people"]))


def _mean_and_sd(values: Floats, dataset: Dataset) -> tuple[float, float]:
    """The weighted moments of (person,) values, or NaN if they would tell of a few people."""
    given = ~np.isnan(values)
    if dataset.counts @ given < SMALLEST_GROUP or few_differ(values, dataset.counts):
        return np.nan, np.nan
    mean = np.average(values[given], weights=dataset.weights[given])
    return mean, np.sqrt(np.average((values[given] - mean) ** 2, weights=dataset.weights[given]))


def visit_table(posterior: Posterior) -> pd.DataFrame:
    """Describe each person's first visit, their second and so on, while enough people had one.

    The columns are ("people", ""), and then the mean and the sd of the time and of each series.
    """
    dataset = posterior.dataset
    columns: dict[Series | str, Floats] = {"time": visit_times(dataset)}
    columns |= {each: series_values(dataset, each) for each in described_series(posterior)}
    sizes = (dataset.counts @ dataset.attended)[:_MOST_VISITS]
    rows = [
        [size, *(moment for it in columns.values() for moment in _mean_and_sd(it[:, at], dataset))]
        for at, size in enumerate(sizes[sizes >= SMALLEST_GROUP])
    ]
    labels = [("people", ""), *((name, moment) for name in columns for moment in ("mean", "sd"))]
    return pd.DataFrame(
        rows, pd.RangeIndex(1, len(rows) + 1, name="visit"), pd.Index(labels, tupleize_cols=False)
    )


def attrition(posterior: Posterior) -> dict[Series | int, float]:
    """Correlate a person's number of visits with each series' first value, and with each predictor.

    A predictor is given by its column in the design matrix. The result is empty if few people
    differ in their number of visits.
    """
    dataset = posterior.dataset
    visits = dataset.attended.sum(axis=1).astype(float)
    if not np.ptp(visits) or few_differ(visits, dataset.counts):
        return {}
    columns: dict[Series | int, Floats] = {
        each: series_values(dataset, each)[:, 0] for each in described_series(posterior)
    }
    design, withheld = posterior.codebook.design, posterior.attachments.withheld.columns
    matrix = design.matrix(dataset.completions.likeliest)
    matrix[dataset.predictors.isna().any(axis=1).to_numpy()] = np.nan
    columns |= {
        at: matrix[:, at] for at, name in enumerate(design.columns) if at and name not in withheld
    }
    found = {}
    for key, values in columns.items():
        given = ~np.isnan(values)
        if _mean_and_sd(values, dataset)[1] > 0 and np.ptp(visits[given]):
            products = np.cov(values[given], visits[given], aweights=dataset.weights[given])
            found[key] = float(products[0, 1] / np.sqrt(products[0, 0] * products[1, 1]))
    return found
