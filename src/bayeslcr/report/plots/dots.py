"""Rows of estimates, with a marker and an interval for each class."""

import numpy as np
from matplotlib.axes import Axes

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.colours import COLOURS, MARKERS
from bayeslcr.report.plots.lettering import column
from bayeslcr.report.plots.measures import NOTE, Measures
from bayeslcr.report.plots.sheet import TEXT, WIDTH, Sheet
from bayeslcr.report.selection import classes_left_out, shown_classes


def row_height(classes: int) -> float:
    return max(0.33, 0.065 * classes + 0.08)


def dot_plot(
    posterior: Posterior,
    title: str,
    labels: list[str],
    values: Floats,
    unit: str,
    notes: str,
    joined: bool = False,
    measures: Measures | None = None,
) -> tuple[Sheet, Axes]:
    """``values`` are (row, class, [mean, lower, upper]). The limits may all be NaN.

    The sheet has room below for any ``measures``.
    """
    classes = shown_classes(posterior)
    texts, left = column(labels, 2.8, TEXT)
    step = row_height(classes)
    width = min(WIDTH, left + 4.5)
    notes = f"{notes}{classes_left_out(posterior)}"
    if not np.isnan(values[..., 1:]).all():
        notes += "Lines are 95% intervals."
    height = step * len(texts) + 0.5
    if measures and measures.labels:
        width = max(width, measures.width)
        height += measures.height + 0.1
        notes += NOTE
    sheet = Sheet(posterior, title, width, height, notes, range(classes))
    axes = sheet.rows(left, 0, width - left - 0.1, step, texts)
    for row in range(0, len(texts), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f3f5f7", linewidth=0, zorder=0)
    for at in range(classes):
        mean, lower, upper = values[:, at].T
        rows = np.arange(len(texts)) + (at - (classes - 1) / 2) * 0.065 / step
        if joined and classes <= 5:  # More lines than that only tangle.
            axes.plot(mean, rows, color=COLOURS[at], linewidth=0.7, alpha=0.5)
        axes.hlines(rows, lower, upper, COLOURS[at], linewidth=1.2)
        axes.plot(mean, rows, MARKERS[at], color=COLOURS[at], markersize=4, clip_on=False)
    axes.set_xlabel(unit)
    axes.grid(axis="x")
    return sheet, axes
