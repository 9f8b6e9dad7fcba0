"""What follows from a fit: class probabilities by predictor, subscales, and the total score."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.text import text_of
from bayeslcr.errors import InputError
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.analysis.description import by_partition
from bayeslcr.posterior.analysis.effects import probability_curve
from bayeslcr.report.classes import classes_left_out, shown_classes
from bayeslcr.report.colours import COLOURS, INK, line_style, tint
from bayeslcr.report.model_parts import at_first_wave
from bayeslcr.report.naming import Naming
from bayeslcr.report.plots.dots import dot_plot
from bayeslcr.report.plots.lettering import wrapped
from bayeslcr.report.plots.look import Look
from bayeslcr.report.plots.saving import TEXT
from bayeslcr.report.plots.sheet import NARROW, Sheet, width_for
from bayeslcr.report.selection import MOST_ITEMS, curve_variable, ranked_variables
from bayeslcr.report.wording import BOUNDS, left_out

_BAND = "#cfd6df"


def probability(analysis: Analysis, look: Look, predictor: str | None) -> Figure:
    variables = analysis.codebook.design.variables
    classes = shown_classes(analysis)
    if not variables:
        raise InputError("This fit has no predictors to plot class probabilities against.")
    predictor = predictor or curve_variable(analysis) or ranked_variables(analysis)[0]
    curve = probability_curve(analysis, predictor)
    name = curve.index.names[0]
    points = curve.index.unique(0)
    values = curve[BOUNDS].to_numpy().reshape(len(points), -1, 3)
    shown = Naming(analysis, from_file=True)
    title = f"Class probability{at_first_wave(analysis)} by {shown(name)}"
    unit = "Probability of the class"
    notes = "Other predictors are averaged over the respondents. " if len(variables) > 1 else ""
    if points.dtype.kind not in "if" or len(points) <= 2:
        notes += left_out(MOST_ITEMS, len(points), "categories")
        labels = [shown.level(name, text_of(point)) for point in points[:MOST_ITEMS]]
        sheet, axes = dot_plot(analysis, look, title, labels, values[:MOST_ITEMS], unit, notes)
        axes.set_xlim(0, min(1, axes.get_xlim()[1]))
        return sheet.finished()
    notes += f"{classes_left_out(analysis)}Bands are 95% intervals."
    width = width_for(look, NARROW)
    sheet = Sheet(analysis, look, title, width, 3.15, notes, range(classes), lines=True, least=1.7)
    axes = sheet.axes(0.55, 0.05, width - 0.65, sheet.height - 0.55)
    for k in range(classes):
        mean, lower, upper = values[:, k].T
        axes.fill_between(points, lower, upper, color=tint(COLOURS[k], 0.16), linewidth=0, zorder=0)
        axes.plot(points, values[:, k, 1:], color=tint(COLOURS[k], 0.5), linewidth=0.4)
        axes.plot(points, mean, ms=4, markevery=max(1, len(points) // 6), zorder=3, **line_style(k))
    axes.set_xlabel(wrapped(shown(name), width - 0.8, TEXT, 1))
    axes.set_ylabel(wrapped(unit, sheet.height, TEXT, 1))
    axes.set_ylim(0, min(1, axes.get_ylim()[1]))
    axes.grid(axis="y")
    return sheet.finished()


def subscales(analysis: Analysis, look: Look, assigned: bool | None) -> Figure:
    table = analysis.subscale_profiles
    if table.empty:
        raise InputError("This fit has no subscales. Declare them with subscales= (--subscales).")
    names = list(table.index.unique("subscale"))
    notes = left_out(MOST_ITEMS, len(names), "subscales")
    score = "Expected score"
    if assigned is None:
        assigned = by_partition(analysis) and analysis.respondents is not None
    if assigned:
        analysis.dataset  # noqa: B018  It refuses a fit without rows.
        table = table.assign(mean=table["assigned_mean"], lower=np.nan, upper=np.nan)
        who = "whom the partition puts in" if by_partition(analysis) else "assigned to"
        notes += f"Plain means of those {who} each class, not corrected for misclassification. "
        if table["mean"].isna().any():
            notes += f"A mean of fewer than {SMALLEST_GROUP} respondents is left out. "
        score = "Mean score"
    title, labels = "Subscale profiles", list(map(Naming(analysis), names[:MOST_ITEMS]))
    values = table[BOUNDS].to_numpy().reshape(len(names), -1, 3)[:MOST_ITEMS]
    unit = f"{score}, from 0 (lowest possible) to 1 (highest)"
    sheet, axes = dot_plot(analysis, look, title, labels, values, unit, notes, joined=True)
    axes.set_xlim(0, 1)
    return sheet.finished()


def total_score(analysis: Analysis, look: Look) -> Figure:
    if not analysis.codebook.coded:
        raise InputError("This fit has only measured items, so it has no total score.")
    table = analysis.checks.total_score
    notes = analysis.checks.total_meaning
    if "first" not in table:
        table = table.assign(first=table.index, last=table.index)
    is_tail = table["first"].isna() | table["last"].isna()
    tails, bands = table[is_tail], table[~is_tail]
    widths = bands["last"] - bands["first"] + 1
    if (widths > 1).any():
        notes += " Scores that few have are averaged with their neighbours."
    if len(tails):
        notes += " A hollow point counts everyone at that score or beyond it."
    title = "Total score, observed and as the model expects"
    width = max(width_for(look, NARROW), 3.8)
    sheet = Sheet(analysis, look, title, width, 2.7, notes, least=1.7)
    axes = sheet.axes(0.65, 0.25, width - 0.7, sheet.height - 0.75)
    scores = (bands["first"] + bands["last"]) / 2
    limits = bands["lower"] / widths, bands["upper"] / widths
    axes.fill_between(scores, *limits, color=_BAND, linewidth=0, label="95% of simulated data")
    size = float(np.clip(200 / len(table), 1.5, 4))
    axes.plot(scores, bands["observed"] / widths, "o", color=INK, ms=size, label="Observed")
    if len(tails):
        ends = tails["first"].fillna(tails["last"])
        axes.vlines(ends, tails["lower"], tails["upper"], _BAND, linewidth=4)
        axes.plot(ends, tails["observed"], "o", color=INK, mfc="white", ms=size + 1)
    axes.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0)
    counted = "Respondents, over all waves" if analysis.codebook.waves else "Respondents"
    axes.set(xlabel="Total score", ylabel=counted, ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return sheet.finished()
