"""Telling whether an outcome was added up from the items, as a total score is."""

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Item
from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.state import Floats
from bayeslcr.posterior.analysis.subscales import answer_numbers
from bayeslcr.sampling.draws import evenly

_MOST_RESPONDENTS = 5000
_MOST_COLUMNS = 1000
_SPARE = 10  # respondents beyond the columns, without whom any outcome would be fitted exactly
_UNEXPLAINED = 1e-3  # the share of the variance that rounding may leave


def sums_items(dataset: Dataset, column: pd.Series) -> bool:
    """Whether a regression on the answers leaves next to nothing of a numeric outcome.

    Each answer has a score of its own, so no order is needed. If the respondents who answered
    everything are too few for that, an item whose order is certain has one slope instead.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    complete = column.notna().to_numpy() & (dataset.answers >= 0).all(axis=1)
    answers = dataset.answers[complete]
    values = column.to_numpy(float)[complete]
    counts = dataset.counts[complete]
    # Evenly spaced respondents, so that a count and as many repeated rows give the same ones.
    chosen = np.searchsorted(counts.cumsum(), evenly(counts.sum(), _MOST_RESPONDENTS), "right")
    answers = answers[chosen]
    values = values[chosen]
    for slopes in (False, True):
        codings = [_coding(item, slopes) for item in dataset.codebook.items]
        width = sum(coding.shape[1] for coding in codings)
        if width <= min(_MOST_COLUMNS, len(values) - _SPARE - 1):
            columns = [coding[given] for coding, given in zip(codings, answers.T, strict=True)]
            design = np.column_stack([np.ones(len(values)), *columns])
            residuals = values - design @ np.linalg.lstsq(design, values)[0]
            return bool(np.ptp(values) and residuals.var() < _UNEXPLAINED * values.var())
    return False


def _coding(item: Item, slope: bool) -> Floats:
    """(answer, column) an indicator of each answer but the first, or else one score."""
    if not (slope and item.ordered):
        return np.eye(len(item.answers))[:, 1:]
    numbers = answer_numbers(item)
    return (np.arange(float(len(item.answers))) if numbers is None else numbers)[:, None]
