"""The classes at each wave of a panel study, and the moves between them, as a flow diagram."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.classes import classes_left_out, small_classes
from bayeslcr.report.colours import COLOURS, INK, MUTED, tint
from bayeslcr.report.plots.lettering import height_of, width_of, wrapped
from bayeslcr.report.plots.look import Look
from bayeslcr.report.plots.saving import SMALL
from bayeslcr.report.plots.sheet import NARROW, WIDTH, Sheet, width_for
from bayeslcr.report.transitions.estimates import shown_intervals, shown_waves
from bayeslcr.report.wording import percent
from bayeslcr.sampling.draws import shares_by_wave

_SIDE, _BAR, _GAP, _LONGEST_NAME = 0.2, 0.36, 0.07, 1.2  # inches
_LEAST_FLOW = 0.005  # of everyone, for a band to be drawn
_STAYING, _MOVING = 0.22, 0.55  # the strengths of the bands' tints
_POINTS = 17  # along a band's edge


def transitions(posterior: Posterior, look: Look) -> Figure:
    names, classes = posterior.codebook.waves.names, np.flatnonzero(~small_classes(posterior))
    if not names:
        raise InputError(
            "There are no transitions to plot: that needs a panel study. Name its column of waves "
            "with wave= (--wave), and its people with id= (--id)."
        )
    if len(classes) < 2 or not shown_intervals(posterior):
        raise InputError("There are no transitions to plot: that needs two classes to describe.")
    flows = posterior.draws.flows.mean(axis=0)[:, classes][:, :, classes]
    shares = shares_by_wave(flows)

    width = width_for(look, min(WIDTH, NARROW + 1.1 * (len(names) - 2)))
    bar = min(_BAR, 0.3 * (width - 2 * _SIDE) / (len(names) - 1))
    labels, is_upright, side = _wave_labels(names, width, bar)
    places = np.linspace(side, width - side, len(names)).tolist()
    below = max((height_of if is_upright else width_of)(label, SMALL) for label in labels) + 0.1
    has_counts = is_upright and width_of(_count(posterior.provenance.respondents), SMALL) < min(
        places[1] - places[0] - 0.05, 2 * side
    )
    below += 0.17 * has_counts
    gaps, notes = _GAP * (len(classes) - 1), _notes(posterior, flows, has_counts)
    title, height = "Moves between the classes over time", 2.5 + 0.12 * len(classes) + gaps + below
    key, least = classes.tolist(), 1.0 + gaps + below
    sheet = Sheet(posterior, look, title, width, height, notes, key, least=least)
    bottom = sheet.height - below
    scale, axes = bottom - gaps - 0.05, sheet.canvas(width, sheet.height)
    tops = 0.05 + scale * (shares.cumsum(axis=1) - shares) + _GAP * np.arange(len(classes))

    for at in shown_intervals(posterior):
        ends = places[at] + bar / 2, places[at + 1] - bar / 2
        axes.add_collection(_bands(scale * flows[at], tops[at : at + 2], ends, key))
    shown = shown_waves(posterior)
    for at in shown:
        sizes, colours = scale * shares[at], [COLOURS[k] for k in classes]
        axes.bar(places[at], sizes, bar, tops[at], color=colours, linewidth=0, zorder=2)
        for k, share, top, size in zip(key, shares[at], tops[at], sizes, strict=True):
            if at in (shown[0], shown[-1]):
                beside = (bar / 2 + 0.1) * (-1 if at == shown[0] else 1)
                sheet.marker(places[at] + beside, top + size / 2, k, 4.5)
            if size > 0.125 and width_of("99%", SMALL) < bar:
                text, ink = percent(share), "white" if _is_dark(COLOURS[k]) else INK
                sheet.text(
                    places[at], top + size / 2, text, SMALL, color=ink, ha="center", zorder=6
                )
    attendance = posterior.provenance.attendance
    for at, (x, label) in enumerate(zip(places, labels, strict=True)):
        rotation = 0 if is_upright else 90
        sheet.text(x, bottom + 0.06, label, SMALL, ha="center", va="top", rotation=rotation)
        if has_counts and attendance:
            y = sheet.height - 0.12
            sheet.text(x, y, _count(attendance[at]), SMALL, color=MUTED, ha="center")
    return sheet.finished()


def _count(attended: int | None) -> str:
    return f"n < {SMALLEST_GROUP}" if attended is None else f"n = {attended:,}"


def _wave_labels(names: tuple[str, ...], width: float, bar: float) -> tuple[list[str], bool, float]:
    """Return the waves' labels, whether they fit upright, and the margin that the ends need."""
    room = min(width / len(names) - 0.06, _LONGEST_NAME)
    if all(map(str.isdecimal, names)) and width_of(f"Wave {names[-1]}", SMALL) < room:
        names = tuple(f"Wave {name}" for name in names)
    labels = [wrapped(name, room, SMALL, 3) for name in names]
    least = bar / 2 + _SIDE
    if max(width_of(word, SMALL) for name in names for word in name.split()) > room < 0.8:
        return [wrapped(name, _LONGEST_NAME, SMALL, 1) for name in names], False, least
    return labels, True, max(least, *(width_of(labels[at], SMALL) / 2 for at in (0, -1)))


def _bands(
    flows: Floats, tops: Floats, ends: tuple[float, float], key: list[int]
) -> PolyCollection:
    """Draw one interval's (from, to) flows, between bars with the (2, class) ``tops``.

    Bands leave a bar in the order of their destinations, and arrive in that of their origins, so
    that none crosses another of the same bar. They are opaque, with the thinner ones on top.
    """
    starts = tops[0][:, None] + flows.cumsum(axis=1) - flows
    arrivals = tops[1] + flows.cumsum(axis=0) - flows
    along = np.linspace(0, 1, _POINTS)
    xs, rise = ends[0] + (ends[1] - ends[0]) * along, (1 - np.cos(np.pi * along)) / 2
    moves = np.argwhere(flows >= _LEAST_FLOW * flows.sum()).tolist()
    shapes, colours = [], []
    for h, k in sorted(moves, key=lambda move: (move[0] != move[1], -flows[*move])):
        ys = starts[h, k] + (arrivals[h, k] - starts[h, k]) * rise
        shapes.append(np.column_stack([[*xs, *xs[::-1]], [*ys, *ys[::-1] + flows[h, k]]]))
        colours.append(tint(COLOURS[key[h]], _STAYING if h == k else _MOVING))
    return PolyCollection(shapes, facecolors=colours, edgecolors="white", linewidths=0.25)


def _is_dark(colour: str) -> bool:
    red, green, blue = (int(colour[at : at + 2], 16) for at in (1, 3, 5))
    return 0.299 * red + 0.587 * green + 0.114 * blue < 135


def _notes(posterior: Posterior, flows: Floats, has_counts: bool) -> str:
    text = (
        f"{classes_left_out(posterior)}A bar is a class's estimated share of all the people at a "
        "wave, whether or not they attended it. A band is the share who go from one class to "
        "another, in the colour of the class that they leave, and is paler for those who stay."
    )
    if np.any(flows < _LEAST_FLOW):
        text += f" Moves of under {percent(_LEAST_FLOW, 1)} of everyone are not drawn."
    if posterior.attachments.withheld.intervals:
        text += " What rests on too few people is left blank."
    return text + " Under each wave is the number who attended." * bool(has_counts)
