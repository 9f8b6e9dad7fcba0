"""The items along the axis, and a line for each class."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayeslcr.data.options.codes import Codes
from bayeslcr.data.options.names import Selection
from bayeslcr.data.text import printable
from bayeslcr.errors import InputError
from bayeslcr.posterior.combined import combined_answers
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.classes import classes_left_out, shown_classes
from bayeslcr.report.colours import COLOURS, MUTED, line_style
from bayeslcr.report.line_values import Panel, panels
from bayeslcr.report.model_parts import over_waves
from bayeslcr.report.naming import Naming
from bayeslcr.report.plots.lettering import height_of, width_of, wrapped
from bayeslcr.report.plots.look import Look
from bayeslcr.report.plots.saving import SMALL, TEXT
from bayeslcr.report.plots.sheet import NARROW, WIDTH, Sheet, width_for
from bayeslcr.report.selection import MOST_ITEMS, chosen_items, most_distinctive

_HEIGHT, _LEAST_HEIGHT = 2.5, 1.3  # inches, of the axes
_LONGEST = 1.7  # of a label
_NARROWEST = 0.09  # for an item
_SIDE = 0.55  # for a scale of numbers and its name


class Lettering(NamedTuple):
    """The items' labels, level or slanted so that they clear each other."""

    texts: list[str]
    angle: float
    size: float

    @classmethod
    def of(cls, labels: list[str], step: float) -> "Lettering":
        words = printable(" ".join(labels)).split()
        if max(width_of(word, SMALL) for word in words) < step - 0.06:
            return cls([wrapped(label, step - 0.06, SMALL, 5) for label in labels], 0, SMALL)
        size = min(SMALL, 72 * step / 1.1)
        line = height_of("x", size)
        angle = 45 if step * math.sqrt(0.5) > line else 90
        rows = min(2, max(1, int(step * math.sin(math.radians(angle)) / line - 0.3)))
        return cls([wrapped(label, _LONGEST, size, rows) for label in labels], angle, size)

    def extent(self, text: str) -> tuple[float, float]:
        """Return the inches that a label reaches to the left of its item, and downwards."""
        long, high = width_of(text, self.size), height_of(text, self.size)
        sine, cosine = math.sin(math.radians(self.angle)), math.cos(math.radians(self.angle))
        return long * cosine if self.angle else 0.0, long * sine + high * cosine


def lines(posterior: Posterior, look: Look, items: Selection, answers: Codes) -> Figure:
    chosen, notes = chosen_items(posterior, items)
    if answers is not None and not items:
        names = combined_answers(posterior, answers).index.unique("item")
        among = [item for item in posterior.codebook.items if item.name in names]
        chosen, notes = most_distinctive(posterior, among, MOST_ITEMS)
    parts = panels(posterior, [posterior.codebook.items[at] for at in chosen], answers)
    if not (count := sum(len(part.items) for part in parts)):
        raise InputError("None of those items has any of those answers.")
    shown = Naming(posterior, from_file=True)
    labels = [
        f"{shown(item.name)}: {answer}" if answer else shown(item.name)
        for part in parts
        for item, answer in zip(part.items, part.answers, strict=True)
    ]
    sides = [_side(part) for part in parts]
    width = width_for(look, NARROW if count <= 5 else WIDTH)
    width = max(width, sum(sides) + _NARROWEST * count + 0.5)
    step = (width - sum(sides)) / count
    lettering = Lettering.of(labels, step)
    reaches, depths = np.transpose([lettering.extent(text) for text in lettering.texts])
    sides[0] = max(sides[0], np.max(reaches - 0.9 * step * (np.arange(count) + 0.5)))
    step, foot = (width - sum(sides)) / count, depths.max() + 0.16

    notes += "".join(part.note for part in parts) + classes_left_out(posterior)
    notes += "Vertical lines are 95% intervals. The key has each class's share"
    notes += f"{over_waves(posterior)}."
    classes, title = range(shown_classes(posterior)), "Class profiles across the items"
    height, least = foot + _HEIGHT, foot + _LEAST_HEIGHT
    sheet = Sheet(posterior, look, title, width, height, notes, classes, lines=True, least=least)
    tall, left, texts = sheet.height - foot - 0.08, 0.0, iter(lettering.texts)
    style = {"ha": "center", "va": "top"}
    if lettering.angle:
        style = {"ha": "right", "va": "center", "rotation_mode": "anchor"}
    for part, side in zip(parts, sides, strict=True):
        left += side
        axes = sheet.axes(left, 0.08, step * len(part.items), tall)
        _draw(axes, part, len(classes), step)
        _scale(sheet, axes, part, left, tall)
        for at in range(len(part.items)):
            x, y = left + step * (at + 0.5), tall + 0.17
            sheet.text(x, y, next(texts), lettering.size, rotation=lettering.angle, **style)
        left += step * len(part.items)
    return sheet.finished()


def _tick_texts(part: Panel) -> dict[float, str]:
    return {score: wrapped(text, 0.85, SMALL) for score, text in (part.ticks or {}).items()}


def _side(part: Panel) -> float:
    widths = [width_of(text, SMALL) + 0.32 for text in _tick_texts(part).values()]
    return max([_SIDE + 0.12, *widths])


def _draw(axes: Axes, part: Panel, classes: int, step: float) -> None:
    """Draw the classes' lines, set a little apart at each item so that their intervals show."""
    gap = min(0.035 / step, 0.5 / classes)
    size = float(np.clip(26 * step, 3, 5))
    for k in range(classes):
        mean, lower, upper = part.values[:, k].T
        x = np.arange(len(mean)) + gap * (k - (classes - 1) / 2)
        axes.vlines(x, lower, upper, COLOURS[k], linewidth=0.9, clip_on=False)
        axes.plot(x, mean, linewidth=1.3, markersize=size, clip_on=False, **line_style(k))
    axes.set(xlim=(-0.5, len(part.items) - 0.5), xticks=range(len(part.items)), xticklabels=[])
    axes.grid(axis="y")


def _scale(sheet: Sheet, axes: Axes, part: Panel, left: float, tall: float) -> None:
    if part.limits:
        axes.set_ylim(part.limits)
    name = wrapped(part.axis, tall + 0.4, TEXT)
    if not (part.ticks and part.limits):
        axes.set_ylabel(name)
        return
    low, high = part.limits
    axes.set(yticks=list(part.ticks), yticklabels=[])
    for score, text in _tick_texts(part).items():
        y = 0.08 + tall * (high - score) / (high - low)
        sheet.text(left - 0.08, y, text, SMALL, ha="right", color=MUTED)
    sheet.text(left - _side(part), 0.08 + tall / 2, name, rotation=90, ha="left")
