"""Telling whether an outcome was added up from the items, as a total score is."""

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Item
from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.scores import answer_scores
from bayeslcr.sampling.draws import evenly

_MOST_RESPONDENTS = 5000
_MOST_COLUMNS = 1000
_SPARE = 10  # respondents beyond the columns, without whom any outcome would be fitted exactly
_UNEXPLAINED = 1e-3  # the share of the variance that rounding may leave


def sums_items(dataset: Dataset, column: pd.Series) -> bool:
    """Whether a regression on the answers leaves next to nothing of a numeric outcome.

    Each answer has a score of its own, so no order is needed. If the respondents who answered
    everything are too few for that, an item whose order is certain has one slope instead.
    A measured item always has one slope.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    # Measured items that many lack would hide a sum of the others.
    if dataset.codebook.measured and _explained(dataset, column, dataset.values):
        return True
    return _explained(dataset, column, dataset.values[:, :0])


def _explained(dataset: Dataset, column: pd.Series, measured: Floats) -> bool:
    """By the coded items and these (row, item) numbers, among those who have them all."""
    complete = column.notna().to_numpy() & (dataset.answers >= 0).all(axis=1)
    complete &= ~np.isnan(measured).any(axis=1)
    counts = dataset.counts[complete]
    # Evenly spaced respondents, so that a count and as many repeated rows give the same ones.
    chosen = np.searchsorted(counts.cumsum(), evenly(counts.sum(), _MOST_RESPONDENTS), "right")
    rows = np.flatnonzero(complete)[chosen]
    answers = dataset.answers[rows]
    values = column.to_numpy(float)[rows]
    for slopes in (False, True):
        codings = [_coding(item, slopes) for item in dataset.codebook.coded]
        width = measured.shape[1] + sum(coding.shape[1] for coding in codings)
        if width <= min(_MOST_COLUMNS, len(values) - _SPARE - 1):
            columns = [coding[given] for coding, given in zip(codings, answers.T, strict=True)]
            numbers = measured[rows] - measured[rows].mean(axis=0)
            numbers /= np.maximum(numbers.std(axis=0), np.finfo(float).tiny)
            design = np.column_stack([np.ones(len(values)), numbers, *columns])
            residuals = values - design @ np.linalg.lstsq(design, values)[0]
            return bool(np.ptp(values) and residuals.var() < _UNEXPLAINED * values.var())
    return False


def _coding(item: Item, slope: bool) -> Floats:
    """(answer, column) an indicator of each answer but the first, or else one score."""
    if not (slope and item.ordered):
        return np.eye(len(item.answers))[:, 1:]
    return answer_scores(item)[:, None]
