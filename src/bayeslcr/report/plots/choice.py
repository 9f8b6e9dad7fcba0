"""What each further class adds, beside how the classes split as their number grows."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.colours import BAND, INK, MUTED, PALE, SLATE, tint
from bayeslcr.report.plots.look import Look
from bayeslcr.report.plots.saving import SMALL
from bayeslcr.report.plots.sheet import Sheet, width_for
from bayeslcr.report.wording import number, percent

_ROW, _BAR, _TOP = 0.52, 0.2, 0.3  # inches
_GAINS, _GAIN_WIDTH = 0.65, 1.15
_TREE, _GAP = 2.6, 0.05
_FLOW = tint(SLATE, 0.28)
_FAINTEST = 0.01  # a share of respondents, under which a band is not drawn


def class_choice(posterior: Posterior, look: Look) -> Figure:
    if not (posterior.choice and posterior.choice.steps):
        raise InputError(
            "This fit did not compare numbers of classes. One with classes='auto' and the default "
            "min_gain does, and so does one with a given number up to 12."
        )
    table, width = posterior.class_choice, max(width_for(look), 5.0)
    height = _TOP + _ROW * len(posterior.choice.steps)
    notes = (
        "The gain is the rise in the log likelihood of the answers, less the parameters added, "
        "with two standard errors either side. Any pale part only makes up for overlapping items. "
        "A percentage is the rest, as a share of the earlier gains. Bands follow respondents "
        "from one number of classes to the next."
    )
    if posterior.codebook.dependence.trait:
        notes += " The first gain is that of the trait."
    if posterior.codebook.correlated:
        notes += " The first gain is that of the correlations."
    notes += " The shares pool the waves." * bool(posterior.codebook.waves)
    if table["reported"].any():
        notes += (
            " The shaded row has the fit's number of classes; its shares are those of a mode, and "
            "so can differ from the posterior means."
        )
    title = "What each class adds, and how the classes split"
    sheet = Sheet(posterior, look, title, width, height, notes)
    canvas = sheet.canvas(width, height)
    for x, heading in ((0, "Classes"), (_GAINS, "Gain"), (_TREE, "Shares of respondents")):
        sheet.text(x, 0.12, heading, color=MUTED)
    middles = _TOP + _ROW * (np.arange(len(table)) + 0.5)
    for (classes, row), y in zip(table.iterrows(), middles, strict=True):
        sheet.text(0.25, y, str(classes), ha="center", weight="bold" if row["reported"] else None)
        if row["reported"]:
            canvas.fill_between([0, width], y - _ROW / 2, y + _ROW / 2, color=BAND, linewidth=0)
    has_gain = table["gain"].notna().to_numpy()
    _gains(sheet, canvas, table[has_gain], middles[has_gain])
    _tree(sheet, canvas, [np.array(step.flow) for step in posterior.choice.steps], middles, width)
    return sheet.finished()


def _gains(sheet: Sheet, canvas: Axes, table: pd.DataFrame, middles: Floats) -> None:
    scale = _GAIN_WIDTH / max((table["gain"] + 2 * table["gain_se"]).max(), 1.0)
    for (_, row), y in zip(table.iterrows(), middles, strict=True):
        gain, error = row["gain"], 2 * row["gain_se"]
        for value, colour in ((gain, PALE), (gain - row["from_pairs"], SLATE)):
            canvas.barh(y, scale * max(value, 0), _BAR, _GAINS, color=colour, linewidth=0)
        ends = _GAINS + scale * np.maximum([gain - error, gain + error], 0)
        canvas.plot(ends, [y, y], color=INK, linewidth=1)
        label = number(gain, 0)
        if row["relative_gain"] > 0:
            label += f" ({percent(row['relative_gain'], int(row['relative_gain'] < 0.1))})"
        sheet.text(ends[1] + 0.06, y, label, SMALL)


def _tree(sheet: Sheet, canvas: Axes, flows: list[Floats], middles: Floats, width: float) -> None:
    """Draw each number's class shares, ordered by where their members come from."""
    unit = width - _TREE - 0.05 - _GAP * (len(flows) - 1)
    above = np.zeros(1)  # the left ends of the classes in the row before
    for at, (flow, y) in enumerate(zip(flows, middles, strict=True)):
        shares = flow.sum(axis=0)
        order = np.argsort(above @ flow / np.maximum(shares, 1e-12), kind="stable")
        lefts = np.zeros(len(shares))
        inset = _GAP * (len(flows) - len(shares)) / 2
        lefts[order] = _TREE + inset + np.cumsum(unit * shares[order] + _GAP)
        lefts -= unit * shares + _GAP
        canvas.barh(y, unit * shares, _BAR, lefts, color=SLATE, linewidth=0)
        for left, share in zip(lefts, shares, strict=True):
            if unit * share > 0.17:
                label = f"{100 * share:.0f}" + ("%" if unit * share > 0.3 else "")
                sheet.text(left + unit * share / 2, y, label, SMALL, ha="center", color="white")
        if at:
            _bands(canvas, unit * flow, above, lefts, y, _FAINTEST * unit)
        above = lefts


def _bands(
    canvas: Axes, widths: Floats, above: Floats, below: Floats, y: float, least: float
) -> None:
    along = np.linspace(0, 1, 12)
    ease = along**2 * (3 - 2 * along)
    down = y - _ROW + _BAR / 2 + along * (_ROW - _BAR)
    arrivals = below.copy()
    for source in np.argsort(above):
        start = above[source]
        for target in np.argsort(below):
            width = widths[source, target]
            if width >= least:
                left = start + ease * (arrivals[target] - start)
                canvas.fill_betweenx(down, left, left + width, fc=_FLOW, ec="white", linewidth=0.3)
            start += width
            arrivals[target] += width
