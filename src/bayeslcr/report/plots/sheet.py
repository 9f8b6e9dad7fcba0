"""The figure that every plot is drawn on: any warning, a title, a key, the plot and its notes."""

import io
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bayeslcr.errors import InputError
from bayeslcr.files import replacing
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.colours import ALARM, COLOURS, INK, MARKERS, MUTED, RULE
from bayeslcr.report.plots.lettering import FONT, LEADING, height_of, width_of, wrapped
from bayeslcr.report.wording import class_names

WIDTH, NARROW, MARGIN = 7.2, 5.0, 0.12  # inches
TEXT, SMALL = 9.0, 8.0  # points

_STYLE: dict[Any, Any] = {
    "font.sans-serif": ["Helvetica", "Arial", FONT],
    "font.size": TEXT,
    "text.parse_math": False,
    "text.usetex": False,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.labelsize": TEXT,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": False,
    "axes.facecolor": "none",
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "figure.facecolor": "white",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelsize": SMALL,
    "ytick.labelsize": SMALL,
    "svg.fonttype": "none",
    "svg.image_inline": True,
    "pdf.fonttype": 42,
}
_METADATA: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": {"CreationDate": None},
    "png": {},
}


@contextmanager
def styled(salt: str = "bayeslcr") -> Iterator[None]:
    """Our style while a figure is made or written. The user's settings come back afterwards."""
    with matplotlib.rc_context(_STYLE):
        # The user's own font supplies the scripts that ours lacks.
        families = dict.fromkeys([FONT, *matplotlib.rcParams["font.family"]])
        matplotlib.rcParams["font.family"] = list(families)
        matplotlib.rcParams["svg.hashsalt"] = salt
        yield


class Plot(Figure):
    """A figure that shows in a notebook although pyplot does not know of it."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return rendered(self, "png"), {"width": round(self.get_figwidth() * 96)}


def rendered(figure: Figure, kind: str, salt: str = "bayeslcr") -> bytes:
    """The same figure always gives the same bytes. ``salt`` sets the ids inside an SVG."""
    buffer = io.BytesIO()
    with styled(salt), warnings.catch_warnings():
        if kind == "svg":  # Its text is drawn by the viewer, with the viewer's fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        figure.savefig(buffer, format=kind, dpi=200, metadata=_METADATA[kind])
    return buffer.getvalue()


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    if (kind := Path(path).suffix[1:].lower()) not in _METADATA:
        raise InputError(f"Cannot tell the format of {path}. End its name in .svg, .pdf or .png.")
    with replacing(Path(path)) as temporary:
        temporary.write_bytes(rendered(figure, kind))


class Sheet:
    """Places things in inches, from the top left corner of the space for the plot itself."""

    def __init__(
        self,
        posterior: Posterior,
        title: str,
        width: float,
        height: float,
        notes: str = "",
        key: Sequence[int] = (),
    ) -> None:
        """``key`` has the positions of the classes whose colours need explaining."""
        styles = [(warning, TEXT, ALARM) for warning in _warnings(posterior)]
        styles.append((title, 10.5, INK))
        heading = [
            (wrapped(text, width / 1.15, size, 3), size, colour) for text, size, colour in styles
        ]
        feet = [
            wrapped(foot, width, SMALL, 8) for foot in (notes, posterior.provenance.note) if foot
        ]
        entries = _flow(class_names(posterior), key, width)
        key_height = entries[-1][3] + 0.26 if entries else 0.0
        above = sum(height_of(text, size) + 0.08 for text, size, _ in heading) + key_height
        below = sum(height_of(text, SMALL) + 0.04 for text in feet)
        self.height = height
        self._top = MARGIN + above
        self._size = width + 2 * MARGIN, self._top + height + below + MARGIN
        self.figure = Plot(figsize=self._size)
        self.figure.set_label(title)

        y = -above
        for text, size, colour in heading:
            self.text(0, y, text, size, color=colour, weight="bold", va="top")
            y += height_of(text, size) + 0.08
        for at, name, x, down in entries:
            self.marker(x + 0.06, y + down + 0.09, MARKERS[at], COLOURS[at])
            self.text(x + 0.17, y + down + 0.09, name)
        y = height
        for text in feet:
            self.text(0, y + 0.04, text, SMALL, color=MUTED, va="top")
            y += height_of(text, SMALL) + 0.04

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return (MARGIN + x) / self._size[0], 1 - (self._top + y) / self._size[1]

    def text(self, x: float, y: float, text: str, size: float = TEXT, **style: Any) -> None:
        style.setdefault("va", "center")
        self.figure.text(*self._at(x, y), text, size=size, linespacing=LEADING, **style)

    def marker(self, x: float, y: float, shape: str, colour: Any) -> None:
        left, up = self._at(x, y)
        self.figure.add_artist(Line2D([left], [up], marker=shape, color=colour, markersize=6))

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        box = *self._at(x, y + height), width / self._size[0], height / self._size[1]
        return self.figure.add_axes(box)

    def canvas(self, width: float, height: float) -> Axes:
        """Bare axes whose coordinates are the sheet's. They cost far less than a grid of axes."""
        axes = self.axes(0, 0, width, height)
        axes.set(xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        return axes

    def rows(
        self,
        left: float,
        top: float,
        width: float,
        step: float,
        labels: list[str],
        size: float = TEXT,
    ) -> Axes:
        """Axes with rows 0, 1, ... from the top, each ``step`` high and labelled on its left."""
        axes = self.axes(left, top, width, step * len(labels))
        axes.set(ylim=(len(labels) - 0.5, -0.5), yticks=[])
        axes.spines["left"].set_visible(False)
        for at, label in enumerate(labels):
            self.text(left - 0.1, top + (at + 0.5) * step, label, size, ha="right")
        return axes


def _warnings(posterior: Posterior) -> list[str]:
    lines = []
    if not posterior.diagnostics.converged:
        lines.append("NOT CONVERGED: do not report these results.")
    if posterior.lacks_evidence:
        lines.append("There is no evidence of classes in these data.")
    return lines


def _flow(
    names: list[str], key: Sequence[int], width: float
) -> list[tuple[int, str, float, float]]:
    """Each entry of the key with its place, in rows no wider than the sheet."""
    entries = []
    x = 0.0
    y = 0.0
    for at in key:
        name = wrapped(names[at], width - 0.2, TEXT, 1)
        if x + (needed := width_of(name, TEXT) + 0.2) > width:
            x, y = 0.0, y + 0.19
        entries.append((at, name, x, y))
        x += needed + 0.15
    return entries
