"""Read a panel study's waves and the predictors of its transitions."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data import rows
from bayeslcr.data.columns.variables import Values
from bayeslcr.data.options.doubts import Doubts
from bayeslcr.data.panel.completions import estimate_transition_distribution
from bayeslcr.data.panel.occasions import Panel
from bayeslcr.data.predictors.design import Design
from bayeslcr.data.predictors.rank import check_finite, check_rank, finite_rows
from bayeslcr.data.selection import Parts
from bayeslcr.data.sources.table import Mask
from bayeslcr.data.text import listed, quoted
from bayeslcr.data.variable_reading import design_and_frame, read_variables
from bayeslcr.data.waves import Waves
from bayeslcr.errors import InputError


def check_several_waves(panel: Panel) -> None:
    """Refuse a study in which nobody could move between classes."""
    if len(panel.waves) < 2:
        found = f"only the wave {listed(panel.waves)}" if panel.waves else "no wave"
        raise InputError(
            f"There are answers at {found} in {quoted(panel.column)}, and transitions need two or "
            "more. To find the classes at one time, leave out wave= (--wave) or {wave}."
        )


def check_followed_up(attended: Mask) -> None:
    """Refuse a study in which no one attended two waves. ``attended`` is (person, wave)."""
    if attended.sum(axis=1).max() < 2:
        raise InputError(
            "Nobody has answers at two waves, so nothing shows who moves between classes. Check "
            "that a person has the same id at each wave. If each wave is a new sample, give the "
            "column of waves in predictors= (--predictors) in place of wave= (--wave)."
        )


def read_transition_predictors(panel: Panel, parts: Parts, doubts: Doubts) -> dict[str, Values]:
    """Read the predictors for every (person, interval), adding to `doubts`."""
    values: dict[str, Values] = {}
    for name, at in parts.transition_predictors.items():
        values |= read_variables(panel.read_from(name), {name: at}, parts.categorical, doubts)
    return {name: rows.taken(found, panel.interval_rows(name)) for name, found in values.items()}


def lacking(
    panel: Panel, values: Mapping[str, Values], causes: Mapping[str, Mask]
) -> dict[str, Mask]:
    """Add to the ``causes`` of exclusion those who lack a predictor in a row of theirs.

    At a missed wave it is still imputed, or else everyone who missed one would be left out.
    """
    has_row, found = panel.grid[:, 1:] >= 0, {}
    for name, column in values.items():
        cause, is_missing = f"missing {name}", rows.is_missing(column).reshape(has_row.shape)
        found[cause] = np.any(is_missing & has_row, axis=1) | causes.get(cause, False)
    return found


def describe_waves(
    panel: Panel,
    parts: Parts,
    values: Mapping[str, Values],
    used: Mask,
    weights: NDArray[np.float64],
) -> tuple[Waves, pd.DataFrame]:
    """Return the waves, and the transition predictors in the intervals of the people ``used``.

    The ``values`` are from `read_transition_predictors`, and ``weights`` is (people used,).
    """
    intervals = len(panel.waves) - 1
    in_use, counts = np.repeat(used, intervals), np.repeat(panel.survey.counts, intervals)
    design, frame = design_and_frame(
        panel.occasions, parts.transition_terms, values, in_use, counts
    )
    check_finite_in_intervals(design, frame, panel, used)
    changing = tuple(filter(panel.changes, parts.predictors | parts.transition_predictors))
    waves = Waves(panel.waves, panel.column, design, changing=changing)
    observed = frame.copy()
    observed.loc[panel.has_left[used, 1:].ravel(), frame.columns.intersection(changing)] = np.nan
    filled = observed.ffill().bfill()  # Any observed values will do to judge the rank.
    check_rank(design, observed, filled[finite_rows(design, filled)])
    distribution = estimate_transition_distribution(
        waves, observed, panel.survey.counts[used], weights
    )
    return replace(waves, distribution=distribution), frame


def check_finite_in_intervals(
    design: Design, frame: pd.DataFrame, panel: Panel, used: Mask
) -> None:
    """As `check_finite`, naming the row where the interval ends, or else the person's first."""
    ends, firsts = panel.grid[used, 1:], panel.survey.whole.row_numbers[used, None]
    numbers = np.where(ends < 0, firsts, panel.occasions.whole.row_numbers[ends])
    check_finite(design, frame, numbers.ravel())
