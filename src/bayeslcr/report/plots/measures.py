"""Measured items, each on its own scale: the mean and the spread of every class."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bayeslcr.data.item_types import ITEM_TYPES
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.censoring import uncensored_note
from bayeslcr.report.classes import shown_classes
from bayeslcr.report.colours import COLOURS, MARKERS, MUTED, tint
from bayeslcr.report.distributions import Moments, moments
from bayeslcr.report.naming import amount, item_labels
from bayeslcr.report.plots.lettering import height_of, width_of, wrapped
from bayeslcr.report.plots.saving import SMALL, TEXT
from bayeslcr.report.plots.sheet import NARROW, WIDTH, Sheet
from bayeslcr.report.wording import decimals_for, number

_NOTE = (
    " For a measured item, a marker is the class's mean, which is printed beside it, and its line "
    "is a 95% interval. The pale bar holds the central 80% of the class's values under the model."
)

_STEP = 0.17  # inches for a class
_BELOW = 0.38  # for the scale, and a gap
_CENTRAL = np.array([0.1, 0.9])


@dataclass(frozen=True)
class Measures:
    """Panels that go at the foot of a sheet, which must leave them this width and height."""

    estimates: list[Moments]
    labels: list[str]
    classes: int

    @classmethod
    def of(cls, posterior: Posterior, names: list[str]) -> "Measures":
        estimates, labels = moments(posterior), item_labels(posterior)
        chosen = [estimates[name] for name in names]
        return cls(chosen, [labels[name] for name in names], shown_classes(posterior))

    @property
    def note(self) -> str:
        """How to read the panels. It starts with a space, to follow another note."""
        censoring = uncensored_note(estimates.item for estimates in self.estimates)
        return _NOTE + (f" {censoring} Dashed lines mark those limits." if censoring else "")

    @property
    def width(self) -> float:
        return (0.0, NARROW, WIDTH)[min(len(self.labels), 2)]

    @property
    def height(self) -> float:
        return self._panel_height * math.ceil(len(self.labels) / 2) if self.labels else 0.0

    @property
    def _panel_width(self) -> float:
        return self.width / min(len(self.labels), 2)

    @property
    def _titles(self) -> list[str]:
        return [wrapped(label, self._panel_width - 0.25, TEXT) for label in self.labels]

    @property
    def _panel_height(self) -> float:
        header = max(height_of(title, TEXT) for title in self._titles) + 0.08
        return header + _STEP * self.classes + _BELOW

    def draw(self, sheet: Sheet) -> None:
        if not self.labels:
            return
        panel = self._panel_height
        first = sheet.height - self.height + panel - _BELOW - _STEP * self.classes
        for place, (estimates, title) in enumerate(zip(self.estimates, self._titles, strict=True)):
            x, y = place % 2 * self._panel_width, first + place // 2 * panel
            sheet.text(x, y - 0.04, title, va="bottom")
            self._panel(sheet, x, y, estimates)

    def _panel(self, sheet: Sheet, x: float, y: float, estimates: Moments) -> None:
        means = estimates.means[: self.classes]
        if np.isnan(means).all():
            sheet.text(x, y + _STEP / 2, "No estimate can be shown", SMALL, color=MUTED)
            return
        decimals = decimals_for(means)
        texts = [number(mean, decimals) for mean in means[:, 0]]
        right = x + self._panel_width - 0.3
        width = right - x - max(width_of(text, SMALL) for text in texts) - 0.25
        axes = sheet.rows(x + 0.1, y, width, _STEP, [""] * self.classes)
        rows = np.arange(self.classes)
        colours = COLOURS[: self.classes]
        low, high = estimates.quantiles(_CENTRAL)[: self.classes].T
        axes.hlines(rows, low, high, [tint(colour, 0.25) for colour in colours], linewidth=7)
        axes.hlines(rows, means[:, 1], means[:, 2], colours, linewidth=1.4)
        for k, text in enumerate(texts):
            axes.plot(means[k, 0], k, MARKERS[k], color=COLOURS[k], ms=4, clip_on=False)
            sheet.text(right, y + (k + 0.5) * _STEP, text, SMALL, ha="right")
        for limit in estimates.item.limits.ends.values():
            axes.axvline(limit, color=MUTED, linewidth=0.8, linestyle="--")
        ticks = 5 if max(map(len, texts)) < 7 else 3
        is_whole = ITEM_TYPES[estimates.item.type].whole
        axes.xaxis.set_major_locator(MaxNLocator(ticks, integer=is_whole, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: amount(value)))
        axes.grid(axis="x")
