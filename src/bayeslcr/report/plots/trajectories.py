"""Each class's mean curves with their bands, beside the observed means."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bayeslcr.data.growth import as_date
from bayeslcr.data.options.names import Names, Selection
from bayeslcr.errors import InputError
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.analysis.visits import series_values, visit_times
from bayeslcr.posterior.trajectories import Series, series_of
from bayeslcr.report.classes import classes_left_out, shown_classes
from bayeslcr.report.colours import COLOURS, DASHES, MARKERS, tint
from bayeslcr.report.naming import Naming
from bayeslcr.report.plots.lettering import wrapped
from bayeslcr.report.plots.look import Look
from bayeslcr.report.plots.saving import TEXT
from bayeslcr.report.plots.sheet import Sheet, width_for
from bayeslcr.report.trajectories.estimates import curve_estimates, series_name
from bayeslcr.report.wording import left_out
from bayeslcr.sampling.draws import evenly

_WIDTH, _LEFT, _BELOW = 6.2, 0.8, 0.55  # inches
_TIMES, _MOST_PEOPLE = 41, 150


def trajectories(analysis: Analysis, look: Look, items: Selection, individuals: bool) -> Figure:
    growth, shown = analysis.codebook.growth, Naming(analysis)
    if not growth:
        raise InputError("This fit has no trajectories. Name a column of times in time= (--time).")
    if individuals and analysis.attachments.withheld.screened:
        raise InputError("This fit is for sharing, so it shows no single person's line.")
    names = [item.name for item in analysis.codebook.items]
    wanted = {names[at] for at in Names(names).select(items).values()} if items else set(names)
    times = np.linspace(*growth.span, _TIMES)
    curves = curve_estimates(analysis, times, wanted)
    classes = range(shown_classes(analysis))
    every = [it for it in series_of(analysis.codebook) if it.item.name in wanted]
    notes = f"{left_out(len(curves), len(every), 'curves')}{classes_left_out(analysis)}"
    notes += "Lines are mean curves, and bands are their 95% intervals."
    if analysis.respondents is not None:
        weighted = ", weighted by the probability of the class" * (len(classes) > 1)
        notes += (
            f" Points are the observed means of five or more people{weighted}. If those who drop "
            "out differ, the points drift from the curves, which allow for that."
        )
    if individuals:
        notes += f" Thin lines are those of up to {_MOST_PEOPLE} people, in their likeliest class."

    columns = 1 if len(curves) == 1 else 2 if len(curves) <= 6 else 3
    rows, width = math.ceil(len(curves) / columns), width_for(look, _WIDTH)
    height = rows * (3.5 if columns == 1 else 2.3 if rows < 3 else 1.75)
    title = "Mean trajectories" + " by class" * (len(classes) > 1)
    key = classes if len(classes) > 1 else ()
    sheet = Sheet(analysis, look, title, width, height, notes, key, lines=True, least=1.3 * rows)
    across, tall = width / columns - _LEFT - 0.1, sheet.height / rows - _BELOW - 0.05
    for at, (series, estimates) in enumerate(curves.items()):
        row, column = divmod(at, columns)
        axes = sheet.axes(
            column * width / columns + _LEFT, row * sheet.height / rows + 0.05, across, tall
        )
        for k in classes:
            mean, lower, upper = estimates[:, k].T
            axes.fill_between(times, lower, upper, color=tint(COLOURS[k], 0.16), lw=0, zorder=0)
            axes.plot(times, estimates[:, k, 1:], color=tint(COLOURS[k], 0.5), lw=0.4, zorder=2)
            axes.plot(times, mean, color=COLOURS[k], dashes=DASHES[k], zorder=3)
        if analysis.respondents is not None:
            _observed(axes, analysis, series, classes)
        if individuals:
            _individuals(axes, analysis, series)
        _time_axis(axes, analysis, across)
        name = series_name(series, shown)
        axes.set_xlabel(wrapped(shown(str(growth.column)), across, TEXT, 1))
        axes.set_ylabel(wrapped(name[0].upper() + name[1:], tall + 0.3, TEXT, 2))
        if series.answer:
            axes.set_ylim(-0.02, 1.02)
        axes.grid(axis="y")
    return sheet.finished()


def _observed(axes: Axes, analysis: Analysis, series: Series, classes: range) -> None:
    table = analysis.observed_trajectories
    chosen = table.index.droplevel(["period", "class"]).isin([(series.item.name, series.answer)])
    points = table.loc[chosen, ["time", "mean"]].to_numpy().reshape(-1, len(analysis.classes), 2)
    for k in classes:
        axes.plot(*points[:, k].T, ls="none", marker=MARKERS[k], ms=4, color=COLOURS[k], zorder=4)


def _individuals(axes: Axes, analysis: Analysis, series: Series) -> None:
    dataset, assigned = analysis.dataset, analysis.probabilities.argmax(axis=1)
    times, values = visit_times(dataset), series_values(dataset, series)
    for person in evenly(len(assigned), _MOST_PEOPLE):
        given, colour = ~np.isnan(values[person]), COLOURS[assigned[person] % len(COLOURS)]
        axes.plot(
            times[person, given], values[person, given], color=tint(colour, 0.4), lw=0.4, zorder=1
        )


def _time_axis(axes: Axes, analysis: Analysis, width: float) -> None:
    """Mark the scheduled times if they fit, or else round ones. Dates are shown as dates."""
    growth, most = analysis.codebook.growth, max(int(width / 0.45), 3)
    (first, last), gaps = growth.span, np.diff(growth.schedule)
    if len(gaps) and gaps.min() * most >= last - first and not growth.date_format:
        axes.set_xticks(growth.schedule)
    elif growth.date_format and last - first < 3:
        form = "%b %Y" if last - first > 0.5 else "%d %b"
        axes.xaxis.set_major_locator(MaxNLocator(most // 2 + 1))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda time, _: as_date(time).strftime(form)))
    else:
        axes.xaxis.set_major_locator(
            MaxNLocator(most, steps=[1, 2, 5, 10], integer=bool(growth.date_format))
        )
        axes.ticklabel_format(axis="x", useOffset=False)
