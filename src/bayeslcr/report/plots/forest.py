"""The odds ratios, as a forest plot."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from bayeslcr.data.options.names import Selection
from bayeslcr.errors import InputError
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.colours import MUTED
from bayeslcr.report.naming import Naming
from bayeslcr.report.plots.dots import dot_plot
from bayeslcr.report.plots.look import Look
from bayeslcr.report.ratios import Ratios
from bayeslcr.report.selection import chosen_columns
from bayeslcr.report.wording import class_names

_FARTHEST = 1e6  # from 1, that the axis goes


def odds_ratios(posterior: Posterior, look: Look, terms: Selection, most: int) -> Figure:
    ratios = Ratios(posterior)
    columns, notes = chosen_columns(posterior, terms, most)
    columns = [at for at in columns if at]
    if not (columns and ratios.groups):
        raise InputError("There are no odds ratios to plot: that needs predictors and two classes.")
    names, design = Naming(posterior, from_file=True), posterior.codebook.design
    values = np.clip([ratios.values(at) for at in columns], 1 / _FARTHEST, _FARTHEST)
    notes += ratios.references(names, [design.columns[at] for at in columns]) + ratios.adjustment()
    reference = class_names(posterior)[posterior.reference]
    labels = [names.columns[at] for at in columns]
    title, unit = f"Odds ratios against {reference}", "Odds ratio"
    sheet, axes = dot_plot(
        posterior, look, title, labels, values, unit, notes, groups=ratios.groups
    )
    low, high = np.nanmin([*values.flat, 1.0]) / 1.05, np.nanmax([*values.flat, 1.0]) * 1.05
    axes.set(xscale="log", xlim=(low, high))
    axes.axvline(1, color=MUTED, linewidth=0.8, linestyle=(0, (3, 2)))
    steps = (1, 2, 5) if high / low < 300 else (1,)
    locator = MaxNLocator(5, steps=[1, 2, 5, 10]) if high / low < 5 else LogLocator(subs=steps)
    axes.xaxis.set(major_locator=locator, minor_locator=NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.6g}"))
    return sheet.finished()
