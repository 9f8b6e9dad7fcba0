"""Each class's survival curve, with the numbers at risk under it."""

import numpy as np
from matplotlib.figure import Figure

from bayeslcr.errors import InputError
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.analysis.survival import FEWEST_AT_RISK
from bayeslcr.report.classes import classes_left_out, shown_classes
from bayeslcr.report.colours import COLOURS, line_style, tint
from bayeslcr.report.naming import Naming, amount
from bayeslcr.report.plots.lettering import wrapped
from bayeslcr.report.plots.look import Look
from bayeslcr.report.plots.saving import SMALL, TEXT
from bayeslcr.report.plots.sheet import Sheet, width_for
from bayeslcr.report.transitions.estimates import at_outcome_wave
from bayeslcr.report.wording import BOUNDS, number, series

_WIDTH, _LEFT, _ROW = 5.8, 0.75, 0.16  # inches


def survival(analysis: Analysis, look: Look) -> Figure:
    table, frame = analysis.survival_curves, analysis.attachments.survival
    if frame.empty:
        raise InputError("This fit has no time to an event. Give one in survival= (--survival).")
    times = table.index.unique("time").to_numpy(float)
    if table["mean"].iloc[len(analysis.classes) :].isna().all():
        raise InputError(f"There are no survival curves to plot. {analysis.outcomes_verdict}")
    values = table[[*BOUNDS, "at_risk"]].to_numpy().reshape(len(times), -1, 4)
    reached = np.isfinite(values).any(axis=(1, 2))
    times, values = times[reached], values[reached]
    shown, classes = Naming(analysis), range(shown_classes(analysis))
    notes = f"{classes_left_out(analysis)}Curves are corrected for misclassification"
    if len(covariates := analysis.attachments.covariates.columns):
        notes += f", and standardised for {series(map(shown, covariates))}"
    notes += (
        f". They are estimated at the marked times, while {FEWEST_AT_RISK} are expected to be at "
        "risk, and do not assume proportional hazards. Bands are 95% intervals."
    )
    width, below = width_for(look, _WIDTH), 0.7 + _ROW * len(classes)
    title = f"Time to the event ({shown(frame.columns[1])}) by class{at_outcome_wave(analysis)}"
    sheet = Sheet(
        analysis, look, title, width, 2.7 + below, notes, classes, lines=True, least=1.2 + below
    )
    across, tall = width - _LEFT - 0.05, sheet.height - below
    axes = sheet.axes(_LEFT, 0.05, across, tall - 0.05)
    margin = 0.04 * times[-1]
    places = _LEFT + across * (times + margin) / (times[-1] + 2 * margin)
    sheet.text(0, tall + 0.5, "Expected number at risk", SMALL)
    for k in classes:
        mean, lower, upper, at_risk = values[:, k].T
        axes.fill_between(times, lower, upper, color=tint(COLOURS[k], 0.16), linewidth=0, zorder=0)
        axes.plot(times, values[:, k, 1:3], color=tint(COLOURS[k], 0.5), linewidth=0.4)
        axes.plot(times, mean, ms=4, zorder=3, **line_style(k))
        y = tall + 0.68 + _ROW * k
        sheet.marker(0.35, y, k, 5)
        for x, size in zip(places, at_risk, strict=True):
            sheet.text(x, y, number(size, 0), SMALL, ha="center")
    axes.set_xticks(times, list(map(amount, times)))
    lowest = np.floor(10 * np.nanmin(values[:, classes, 1])) / 10
    axes.set(xlim=(-margin, times[-1] + margin), ylim=(lowest, 1 + 0.02 * (1 - lowest)))
    axes.set_xlabel(wrapped(shown(frame.columns[0]), across, TEXT, 1))
    axes.set_ylabel(wrapped("Probability of no event", tall, TEXT, 1))
    axes.grid(axis="y")
    return sheet.finished()
