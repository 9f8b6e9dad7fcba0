"""Rows of estimates, with a marker and an interval for each class."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.classes import classes_left_out, shown_classes
from bayeslcr.report.colours import COLOURS, DASHES, MARKERS, tint
from bayeslcr.report.plots.lettering import column, wrapped
from bayeslcr.report.plots.look import Look
from bayeslcr.report.plots.measures import Measures
from bayeslcr.report.plots.saving import TEXT
from bayeslcr.report.plots.sheet import WIDTH, Sheet, width_for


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
    classes: Sequence[int] | None = None,
) -> tuple[Sheet, Axes]:
    """Draw (row, class, [mean, lower, upper]) ``values``, whose limits may all be NaN.

    They are for every class, or for those whose indices are in ``classes``. Space is left at the
    foot of the sheet for any ``measures``.
    """
    classes = range(shown_classes(posterior)) if classes is None else classes
    texts, left = column(labels, 0.39 * width_for(look), TEXT)
    step = max(0.33, 0.065 * len(classes) + 0.08)
    width = width_for(look, min(WIDTH, left + 4.5))
    notes = f"{notes}{classes_left_out(posterior)}"
    if not np.isnan(values[..., 1:]).all():
        notes += "Lines are 95% intervals."
    unit = wrapped(unit, width - left, TEXT)
    height = step * len(texts) + 0.5 + 0.15 * unit.count("\n")
    if measures and measures.labels:
        width = max(width, measures.width)
        height += measures.height + 0.1
        notes += measures.note
    sheet = Sheet(posterior, look, title, width, height, notes, classes)
    axes = sheet.rows(left, 0, width - left - 0.1, step, texts)
    for row in range(0, len(texts), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f3f5f7", linewidth=0, zorder=0)
    for place, k in enumerate(classes):
        mean, lower, upper = values[:, place].T
        rows = np.arange(len(texts)) + (place - (len(classes) - 1) / 2) * 0.065 / step
        if joined and len(classes) <= 5:  # More lines than that only tangle.
            axes.plot(mean, rows, color=tint(COLOURS[k], 0.6), linewidth=0.7, dashes=DASHES[k])
        axes.hlines(rows, lower, upper, COLOURS[k], linewidth=1.2)
        axes.plot(mean, rows, MARKERS[k], color=COLOURS[k], markersize=4, clip_on=False)
    axes.set_xlabel(unit)
    axes.grid(axis="x")
    return sheet, axes
