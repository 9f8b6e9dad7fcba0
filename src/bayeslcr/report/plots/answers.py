"""How each class answers: profiles and mosaics."""

import re

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from bayeslcr.data.options.names import Selection
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.classes import class_names, classes_left_out, shown_classes
from bayeslcr.report.colours import COLOURS, INK, MUTED
from bayeslcr.report.distributions import item_estimates, moments, named_bands
from bayeslcr.report.naming import item_labels
from bayeslcr.report.plots.dots import dot_plot
from bayeslcr.report.plots.lettering import column, height_of, in_turn, width_of, wrapped
from bayeslcr.report.plots.look import Look
from bayeslcr.report.plots.measures import Measures
from bayeslcr.report.plots.saving import SMALL, TEXT
from bayeslcr.report.plots.sheet import WIDTH, Sheet, width_for
from bayeslcr.report.selection import chosen_items
from bayeslcr.report.wording import percent

_TITLE = "How each class answers"
_ROW, _BAR = 0.5, 0.41  # inches for an item, and for a probability of one
_MOST_KEYED = 8  # answers in a mosaic's key


def _box(x: float, y: float, width: float, height: float) -> list[tuple[float, float]]:
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]


def profiles(posterior: Posterior, look: Look, items: Selection) -> Figure:
    """Plot the items with answers, and under them the measured items."""
    chosen, notes = chosen_items(posterior, items)
    every = posterior.codebook.items
    coded = [at for at in chosen if not every[at].measured]
    measures = Measures.of(posterior, [every[at].name for at in chosen if every[at].measured])
    if coded:
        sheet = _answers(posterior, look, coded, notes, measures)
    else:
        notes = f"{notes}{classes_left_out(posterior)}{measures.note.strip()}"
        key = range(measures.classes)
        title = "Each class's values"
        sheet = Sheet(posterior, look, title, measures.width, measures.height, notes, key)
    measures.draw(sheet)
    return sheet.finished()


def _answers(
    posterior: Posterior, look: Look, chosen: list[int], notes: str, measures: Measures
) -> Sheet:
    estimates, names = item_estimates(posterior), list(item_labels(posterior).values())
    values, labels = [estimates[at] for at in chosen], [names[at] for at in chosen]
    answers = [posterior.codebook.items[at].answers for at in chosen]
    if max(map(len, answers)) > 2:
        return _bars(posterior, look, labels, answers, values, notes, measures)
    unit = f"Probability of the answer “{wrapped(answers[0][1], 2.0, TEXT, 1)}”"
    if len({pair[1] for pair in answers}) > 1:
        labels = [f"{label} = {pair[1]}" for label, pair in zip(labels, answers, strict=True)]
        unit = "Probability of that answer"
    seconds = np.array(values)[:, 1]
    sheet, axes = dot_plot(posterior, look, _TITLE, labels, seconds, unit, notes, measures=measures)
    axes.set_xlim(0, 1)
    return sheet


def _bars(
    posterior: Posterior,
    look: Look,
    labels: list[str],
    answers: list[tuple[str, ...]],
    values: list[Floats],
    notes: str,
    measures: Measures,
) -> Sheet:
    """Draw a grid with items down and classes across, and in each cell a bar for every answer."""
    classes = shown_classes(posterior)
    labels, left = column(labels, 0.29 * width_for(look), SMALL, 3)
    names = class_names(posterior)[:classes]
    word = max(width_of(word, SMALL) for word in re.split(r"[-\s]", " ".join(names))) + 0.08
    span = float(np.clip((width_for(look) - left - 0.2) / classes, np.clip(word, 0.58, 0.9), 1.35))
    right = left + span * classes
    width = max(right + 0.2, min(4.0, width_for(look)), measures.width)
    names = [wrapped(name, span - 0.06, SMALL, 4) for name in names]
    header = max(height_of(name, SMALL) for name in names) + 0.22
    keys, baselines = [], []
    y = header
    for at, scale in enumerate(answers):
        if not at or scale != answers[at - 1]:
            text = wrapped("Bars, left to right:  " + "  |  ".join(scale), width, SMALL, 4)
            keys.append((y + 0.16, in_turn(text, "|")))
            y += height_of(text, SMALL) + 0.11
        baselines.append(y := y + _ROW)
    notes += f"{classes_left_out(posterior)}Bars are probabilities, with 95% intervals."
    if measures.labels:
        height = y + 0.25 + measures.height
        sheet = Sheet(posterior, look, _TITLE, width, height, notes + measures.note, range(classes))
    else:
        sheet = Sheet(posterior, look, _TITLE, width, y + 0.1, notes)
    axes = sheet.canvas(width, y + 0.1)

    for top, text in keys:
        sheet.text(0, top, text, SMALL, color=MUTED, va="top")
    for baseline, label in zip(baselines, labels, strict=True):
        sheet.text(left - 0.08, baseline - _BAR / 2, label, SMALL, ha="right")
    for level in (0, 1):
        sheet.text(right + 0.02, baselines[0] - level * _BAR, str(level), SMALL, color=MUTED)
    whiskers, panels = [], []
    shares = posterior.shares["mean"].to_numpy()
    for k, name in enumerate(names):
        start = left + k * span + 0.04
        inner = span - 0.08
        bars = [_box(start, header - 0.03, inner, 0.03)]
        sheet.text(start + inner / 2, header - 0.21, name, SMALL, ha="center", va="bottom")
        sheet.text(start + inner / 2, header - 0.12, percent(shares[k]), SMALL, ha="center")
        for baseline, item in zip(baselines, values, strict=True):
            panels.append(_box(start, baseline, inner, -_BAR))
            step = inner / len(item)
            for place, (mean, lower, upper) in enumerate(np.nan_to_num(item[:, k]) * _BAR):
                x = start + (place + 0.5) * step
                bars.append(_box(x - 0.4 * step, baseline, 0.8 * step, -mean))
                whiskers += [(x, baseline - lower), (x, baseline - upper), (np.nan, np.nan)]
        axes.add_collection(PolyCollection(bars, facecolors=COLOURS[k], linewidths=0, zorder=2))
    axes.add_collection(PolyCollection(panels, facecolors="#f0f2f5", linewidths=0))
    axes.plot(
        *np.transpose(whiskers), color="black", linewidth=0.8, solid_capstyle="butt", zorder=3
    )
    return sheet


def _shades(colour: str, count: int) -> Floats:
    """Return ``count`` RGB shades, from pale to the colour itself."""
    return 1 - np.linspace(0.18, 1, count)[:, None] * (1 - np.array(to_rgb(colour)))


def _tiles(posterior: Posterior, chosen: list[int]) -> tuple[list[tuple[str, ...]], list[Floats]]:
    """Return the names of these items' answers or bands, and (answer, class) probabilities."""
    estimates = item_estimates(posterior)
    measured = moments(posterior)
    shares = posterior.draws.shares.mean(axis=0)
    tiles = []
    for at in chosen:
        item = posterior.codebook.items[at]
        if item.measured:
            tiles.append(named_bands(measured[item.name], shares))
        else:
            tiles.append((item.answers, estimates[at][..., 0]))
    return [names for names, _ in tiles], [probabilities for _, probabilities in tiles]


def mosaic(posterior: Posterior, look: Look, items: Selection, most: int) -> Figure:
    chosen, notes = chosen_items(posterior, items, most)
    answers, values = _tiles(posterior, chosen)
    labels = list(item_labels(posterior).values())
    classes = shown_classes(posterior)
    across = 1 if len(chosen) == 1 or width_for(look) < 5 else 2 if len(chosen) <= 12 else 3
    span, side = (WIDTH / 2, 1.25) if len(chosen) > 1 else (5.0, 2.2)
    titles = [wrapped(labels[at], span - 0.2, TEXT) for at in chosen]
    header = max(height_of(title, TEXT) for title in titles) + 0.05
    key = column([text for scale in answers for text in scale], 1.3, SMALL)[1] + 0.2
    width, height = span * across, (header + side + 0.3) * -(-len(chosen) // across)
    notes += (
        f"{classes_left_out(posterior)}A column's width is the class's share, and a tile's height "
        "is the probability of that answer in the class. Later answers are darker."
    )
    if any(posterior.codebook.items[at].measured for at in chosen):
        notes += " A measured item is cut into bands, whose probabilities are those of its model."
    sheet = Sheet(posterior, look, "Answers by class", width, height, notes, range(classes))
    axes = sheet.canvas(width, height)
    widths = np.nan_to_num(posterior.shares["mean"].to_numpy()[:classes]) * (span - key - 0.15)
    tiles = []
    colours = list[Floats]()
    for place, (title, scale) in enumerate(zip(titles, answers, strict=True)):
        x, y = place % across * span, place // across * (header + side + 0.3) + header
        sheet.text(x, y - 0.04, title, va="bottom")
        for k, wide in enumerate(widths):
            heights = np.nan_to_num(values[place][:, k]) * side
            tops = y + side - np.cumsum(heights)
            tiles += [_box(x, top, wide, tall) for top, tall in zip(tops, heights, strict=True)]
            colours += list(_shades(COLOURS[k], len(scale)))
            if wide > 0.03:
                sheet.marker(x + wide / 2, y + side + 0.08, k, 4.5)
            x += wide
        keyed = np.unique(np.linspace(0, len(scale) - 1, _MOST_KEYED).round().astype(int))
        for rank, answer in enumerate(keyed):
            middle = y + side * (1 - (rank + 0.5) / len(keyed))
            tiles.append(_box(x + 0.06, middle - 0.055, 0.11, 0.11))
            colours.append(_shades(INK, len(scale))[answer])
            text = wrapped(scale[answer], 1.3, SMALL, 2 if len(keyed) <= 4 else 1)
            sheet.text(x + 0.21, middle, text, SMALL)
    axes.add_collection(
        PolyCollection(tiles, facecolors=np.array(colours), edgecolors="white", linewidths=0.7)
    )
    return sheet.finished()
