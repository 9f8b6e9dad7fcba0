"""Describe the visits of a study of trajectories, and check that curves can be fitted to them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.codebook import Item
from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.growth import FEWEST_NODES, MOST_NODES, Growth
from bayeslcr.data.item_types import CENSORED_TYPE, ITEM_TYPES
from bayeslcr.data.limits import MAX_CURVES, check_limit
from bayeslcr.data.panel.occasions import Cohort
from bayeslcr.data.text import quoted
from bayeslcr.errors import InputError

Floats = NDArray[np.float64]
_LONGEST_SCHEDULE = 12
_NODES_A_RATIO = 8  # They span 9 sds, and so lie about 1.1 posterior sds apart.
_MOST_NODES_OF_SEVERAL = 81  # as the time for several items grows with their square


def describe_growth(
    cohort: Cohort,
    items: tuple[Item, ...],
    predictors: list[str],
    times: Floats,
    values: Floats,
    counts: NDArray[np.int64],
) -> Growth:
    """Describe the (person, visit) ``times`` of the people used, with their measured ``values``."""
    check_limit(len(items), MAX_CURVES, "items", "Fit curves to their total, or to a few scores.")
    attended = ~np.isnan(times)
    if not attended[:, 1:].any() or np.nanmin(times) == np.nanmax(times):
        raise InputError(
            f"Nobody has answers at two different times in {quoted(cohort.column)}, so there is no "
            "change to describe. Check that id= (--id) names the person and not the row."
        )
    given, sizes = times[attended], np.broadcast_to(counts[:, None], times.shape)[attended]
    centre = float(np.average(given, weights=sizes))
    scale = float(np.sqrt(np.average((given - centre) ** 2, weights=sizes)))
    distinct, places = np.unique(given, return_inverse=True)
    is_shared = np.bincount(places, sizes).min() >= SMALLEST_GROUP
    has_schedule = is_shared and len(distinct) <= _LONGEST_SCHEDULE
    growth = Growth(
        cohort.column,
        centre,
        scale,
        (float(distinct[0]), float(distinct[-1])),
        tuple(distinct.tolist()) if has_schedule else (),
        len(distinct),
        cohort.times.date_format,
        cohort.times.missing,
        tuple(name for name in predictors if cohort.changes(name)),
        degree=min(Growth.degree, len(distinct) - 1),
        nodes=node_count(items, values),
    )
    if has_schedule:
        return growth
    first = _shared_end(np.nanmin(times, axis=1), counts)
    last = -_shared_end(-np.nanmax(times, axis=1), counts)
    if first >= last:
        first, last = centre - scale, centre + scale
    return replace(growth, span=(growth.rounded(first), growth.rounded(last)))


def _shared_end(earliest: Floats, counts: NDArray[np.int64]) -> float:
    """Return the time by which 2% of the people, and no fewer than a small group, were seen."""
    order = np.argsort(earliest)
    enough = min(max(SMALLEST_GROUP, 0.02 * counts.sum()), counts.sum())
    return float(earliest[order[np.searchsorted(counts[order].cumsum(), enough)]])


def node_count(items: tuple[Item, ...], values: Floats) -> int:
    """Choose how many evenly spaced nodes the integral over a random intercept needs.

    The trapezoidal rule is accurate to about 1e-6 if its step is near the sd of the integrand. So
    the count follows the ratio of the sd of people's means to the standard error of one such mean,
    for the best measured twentieth of the people. Counts are taken on the log scale.
    """
    visits = values.shape[1]
    ratios = [np.sqrt(visits)] * any(not item.measured for item in items)
    measured = [item for item in items if item.measured]
    for item, column in zip(measured, np.moveaxis(values, -1, 0), strict=True):
        column = column[~np.isnan(column).all(axis=1)]
        if ITEM_TYPES[item.type].whole:
            between = np.log(np.nanmean(column, axis=1) + 0.5).std()
            ratios.append(between * np.sqrt(np.quantile(np.nansum(column, axis=1), 0.95)))
        elif item.type == CENSORED_TYPE:
            changes = np.diff(column, axis=1)
            changes = changes[~np.isnan(changes)]
            within = changes.std() / np.sqrt(2) if len(changes) else 0.0
            ratios.append(np.sqrt(visits) * np.nanmean(column, axis=1).std() / (within + 1e-300))
    most = MOST_NODES if len(ratios) == len(items) == 1 else _MOST_NODES_OF_SEVERAL
    return int(np.clip(_NODES_A_RATIO * max(ratios, default=0.0), FEWEST_NODES, most)) | 1


def check_within_reach(growth: Growth, cohort: Cohort, times: Floats) -> None:
    """Refuse new rows whose times are further from the fit's than those are from each other."""
    low, high = growth.span
    is_far = (times < 2 * low - high) | (times > 2 * high - low)
    is_other_kind = bool(cohort.times.date_format) != bool(growth.date_format)
    if is_far.any() or (is_other_kind and not np.isnan(times).all()):
        example = times[is_far if is_far.any() else ~np.isnan(times)][0]
        shown = replace(growth, date_format=cohort.times.date_format).shown(example)
        raise InputError(
            f"The column {quoted(cohort.column)} has the time {shown}, and the fit's curves run "
            f"from {growth.shown(low)} to {growth.shown(high)}. Give the times in the fit's unit "
            "and from its origin, or leave out the rows so far beyond it."
        )
