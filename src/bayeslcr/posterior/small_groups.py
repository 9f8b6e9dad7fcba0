"""Finding the values that too few respondents have, and bounds that are nobody's value."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.kernels.numerics.arrays import Floats, Integers

FEW = f"fewer than {SMALLEST_GROUP} respondents"


def tally(values: ArrayLike | pd.Series, counts: Integers) -> pd.Series:
    """Count the respondents who have each value that occurs. Missing values are left out.

    In a panel study a respondent has several ``values``, which follow each other. They count once
    for each distinct value, however often they have it.
    """
    codes, distinct = _codes(values, len(counts))
    sizes = code_sizes(codes, counts, len(distinct))
    return pd.Series(sizes, list(distinct) if distinct.dtype == "category" else distinct)


def _codes(values: ArrayLike | pd.Series, rows: int) -> tuple[Integers, pd.Index]:
    """Return the (row, occasion) position of each value among the distinct ones, and those."""
    codes, distinct = pd.factorize(pd.Series(np.ravel(values) if np.ndim(values) > 1 else values))
    return codes.reshape(rows, len(codes) // max(rows, 1)), distinct


def by_item(responses: NDArray[Any]) -> NDArray[Any]:
    """Lay out a data set's answers or values as (item, row, wave). One time counts as one wave."""
    return np.moveaxis(responses if responses.ndim == 3 else responses[:, None], -1, 0)


def code_sizes(codes: Integers, counts: Integers, size: int) -> Floats:
    """Count the respondents who ever have each of ``size`` (row, occasion) codes. -1 is missing."""
    ordered = np.sort(codes, axis=1).astype(np.int64)
    is_new = np.diff(ordered, axis=1, prepend=-1) > 0
    return np.bincount(ordered[is_new], counts[np.nonzero(is_new)[0]], size).astype(float)


def respondents_with(flags: ArrayLike | pd.Series, counts: Integers) -> int:
    """Count the respondents who are flagged on any of their occasions."""
    return int(counts @ np.reshape(np.asarray(flags), (len(counts), -1)).any(axis=1))


def rare(sizes: pd.Series) -> list:
    """List the values in a tally that too few respondents have."""
    return sizes.index[sizes < SMALLEST_GROUP].tolist()


def few_differ(values: ArrayLike | pd.Series, counts: Integers) -> bool:
    """Whether all but a few share one value, so that any mean or slope is about those few."""
    codes, distinct = _codes(values, len(counts))
    if not len(distinct):
        return False
    commonest = code_sizes(codes, counts, len(distinct)).argmax()
    return 0 < respondents_with((codes >= 0) & (codes != commonest), counts) < SMALLEST_GROUP


def outer_bounds(sizes: pd.Series) -> tuple[float, float]:
    """Return the range of a tally, without revealing an end that few respondents have.

    Such an end is rounded outwards, to a multiple of the largest power of ten within the range.
    """
    low, high = sizes.index.min(), sizes.index.max()
    unit = _unit(high - low or abs(high))
    if sizes[low] < SMALLEST_GROUP:
        low = np.floor(low / unit) * unit
    if sizes[high] < SMALLEST_GROUP:
        high = np.ceil(high / unit) * unit
    return float(low), float(high)


def inner_bounds(sizes: pd.Series, tail: float) -> tuple[float, float]:
    """Return round values that lie inside the two tails of a tally.

    At least the share ``tail`` of the respondents, and a large enough group, lie at or beyond each.
    """
    sizes = sizes.sort_index()
    beyond = min(max(tail * sizes.sum(), SMALLEST_GROUP), sizes.sum() / 2)
    low = sizes.index[np.searchsorted(sizes.cumsum(), beyond)]
    high = sizes.index[::-1][np.searchsorted(sizes.iloc[::-1].cumsum(), beyond)]
    if low >= high:
        return float(low), float(low)
    unit = _unit((high - low) / 5)
    return float(np.ceil(low / unit) * unit), float(np.floor(high / unit) * unit)


def _unit(span: float) -> float:
    return float(10.0 ** np.floor(np.log10(span or 1)))


def band_starts(sizes: Floats) -> Integers:
    """Return the first position of each band, when a row of counts is pooled into bands.

    Every band has a large enough group, provided that the whole row has.
    """
    starts = [0]
    in_band = 0.0
    for at, size in enumerate(sizes):
        if in_band >= SMALLEST_GROUP and sizes[at:].sum() >= SMALLEST_GROUP:
            starts.append(at)
            in_band = 0.0
        in_band += size
    return np.array(starts)


def pooled_reasons(exclusions: Mapping[str, int]) -> dict[str, int]:
    """Count excluded rows by reason. A rare combination of reasons counts under its first."""
    pooled: dict[str, int] = {}
    for reason, count in exclusions.items():
        shown = reason if count >= SMALLEST_GROUP else reason.partition("; ")[0]
        pooled[shown] = pooled.get(shown, 0) + count
    return dict(sorted(pooled.items(), key=lambda pair: -pair[1]))


def pooled_outcome(column: pd.Series, counts: Integers) -> pd.Series | None:
    """Pool an outcome's rare categories, or return None if it would describe only a few people.

    To blank a category would hide nothing, as proportions add up to one. So a pool that is still
    small takes in the smallest of the other categories.
    """
    sizes = tally(column, counts)
    if few_differ(column, counts):
        return None
    if not isinstance(column.dtype, pd.CategoricalDtype) or not (joined := rare(sizes)):
        return column
    if len(joined) == len(sizes):
        return None
    name = "(rare categories)"
    if sizes[joined].sum() < SMALLEST_GROUP:
        smallest = sizes.drop(joined).idxmin()
        joined.append(smallest)
        name = f"{smallest} or a rare category"
    kept = [level for level in column.cat.categories if level not in joined]
    pooled = column.cat.set_categories([*kept, name])
    return pooled.mask(column.isin(joined), name)
