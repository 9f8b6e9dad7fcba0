"""The members' classes in each class of groups, as stacked bars."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayeslcr.errors import InputError
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.report.classes import classes_left_out, shown_classes
from bayeslcr.report.colours import COLOURS, tint
from bayeslcr.report.multilevel.tables import class_shares_frame, shares_frame
from bayeslcr.report.plots.look import Look
from bayeslcr.report.plots.saving import SMALL
from bayeslcr.report.plots.sheet import Sheet, width_for
from bayeslcr.report.wording import percent

_WIDTH, _LEFT, _BAR, _BELOW = 5.8, 1.15, 0.48, 0.5  # inches
_LEAST_LABELLED = 0.055  # of the shares; a narrower bar has no room for its number


def groups(analysis: Analysis, look: Look) -> Figure:
    if not analysis.codebook.multilevel:
        raise InputError("This fit has no groups. Name a column of them in groups= (--groups).")
    sizes, classes = class_shares_frame(analysis)["mean"], range(shown_classes(analysis))
    shares = shares_frame(analysis)["mean"].to_numpy().reshape(len(sizes), -1)
    notes = (
        f"{classes_left_out(analysis)}Bars are posterior mean shares of the members of such groups."
    )
    width, height = width_for(look, _WIDTH), _BAR * len(sizes) + _BELOW
    title = "The members' classes in each class of groups"
    sheet = Sheet(analysis, look, title, width, height, notes, classes, least=height)
    axes = sheet.axes(_LEFT, 0.02, width - _LEFT - 0.2, sheet.height - _BELOW)
    starts = np.nancumsum(shares, axis=1) - shares
    for h, k in np.ndindex(len(sizes), len(classes)):
        if not np.isnan(share := shares[h, k]):
            axes.barh(
                h, share, 0.7, starts[h, k], color=tint(COLOURS[k], 0.55), edgecolor=COLOURS[k]
            )
            if share >= _LEAST_LABELLED:
                axes.text(
                    starts[h, k] + share / 2,
                    h,
                    percent(share),
                    size=SMALL,
                    ha="center",
                    va="center",
                )
    for h in np.flatnonzero(np.isnan(shares).all(axis=1)).tolist():
        axes.text(0.01, h, "Withheld, as it has too few groups", size=SMALL, va="center")
    axes.set_yticks(
        range(len(sizes)), [f"Group class {h}\n{percent(it)} of groups" for h, it in sizes.items()]
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlim=(0, 1), ylim=(len(sizes) - 0.5, -0.5), xlabel="Share of members")
    return sheet.finished()
