"""Rows of estimates, with a marker and an interval for each class."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.colours import COLOURS, DASHES, MARKERS, tint
from bayeslcr.report.plots.lettering import column, wrapped
from bayeslcr.report.plots.look import Look
from bayeslcr.report.plots.measures import NOTE, Measures
from bayeslcr.report.plots.saving import TEXT
from bayeslcr.report.plots.sheet import WIDTH, Sheet, width_for
from bayeslcr.report.selection import classes_left_out, shown_classes


def row_height(classes: int) -> float:
    return max(0.33, 0.065 * classes + 0.08)


def dot_plot(
    posterior: Posterior,
    look: Look,
    title: str,
    labels: list[str],
    values: Floats,
    unit: str,
    notes: str,
    *,
    joined: bool = False,
    measures: Measures | None = None,
    groups: Sequence[int] | None = None,
) -> tuple[Sheet, Axes]:
    """``values`` are (row, class, [mean, lower, upper]). The limits may all be NaN.

    They are of every class, or of those at the positions in ``groups``. The sheet has room below
    for any ``measures``.
    """
    groups = range(shown_classes(posterior)) if groups is None else groups
    texts, left = column(labels, 0.39 * width_for(look), TEXT)
    step = row_height(len(groups))
    width = width_for(look, min(WIDTH, left + 4.5))
    notes = f"{notes}{classes_left_out(posterior)}"
    if not np.isnan(values[..., 1:]).all():
        notes += "Lines are 95% intervals."
    unit = wrapped(unit, width - left, TEXT)
    height = step * len(texts) + 0.5 + 0.15 * unit.count("\n")
    if measures and measures.labels:
        width = max(width, measures.width)
        height += measures.height + 0.1
        notes += NOTE
    sheet = Sheet(posterior, look, title, width, height, notes, groups)
    axes = sheet.rows(left, 0, width - left - 0.1, step, texts)
    for row in range(0, len(texts), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f3f5f7", linewidth=0, zorder=0)
    for place, at in enumerate(groups):
        mean, lower, upper = values[:, place].T
        rows = np.arange(len(texts)) + (place - (len(groups) - 1) / 2) * 0.065 / step
        if joined and len(groups) <= 5:  # More lines than that only tangle.
            axes.plot(mean, rows, color=tint(COLOURS[at], 0.6), linewidth=0.7, dashes=DASHES[at])
        axes.hlines(rows, lower, upper, COLOURS[at], linewidth=1.2)
        axes.plot(mean, rows, MARKERS[at], color=COLOURS[at], markersize=4, clip_on=False)
    axes.set_xlabel(unit)
    axes.grid(axis="x")
    return sheet, axes
