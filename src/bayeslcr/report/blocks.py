"""What a page is made of. Every string in a block is plain text, which the template escapes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.colours import COLOURS
from bayeslcr.report.wording import class_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # smaller, on a line of its own
    colour: str = ""  # a class's swatch
    shade: float = 0.0  # from 0 to 1
    strong: bool = False
    inset: bool = False  # under the heading above it


@dataclass(frozen=True)
class Table:
    """The first cell of a row is its heading, and a row of one cell heads those below it."""

    caption: str
    head: Sequence[Cell | str]
    rows: Sequence[Sequence[Cell | str]]
    note: str = ""
    lead: str = ""  # what must be read before the numbers
    folded: bool = False  # shown on request
    words: int = 1  # the leading columns that hold words, where the rest hold numbers
    open_rows: int = 9  # past which a page folds it too

    @property
    def is_long(self) -> bool:
        return len(self.rows) * len(self.parts) > self.open_rows

    @property
    def parts(self) -> list[list[int]]:
        """The columns of each of the tables that a wide one is cut into, so as to fit a page."""
        detailed = any(isinstance(cell, Cell) and cell.detail for row in self.rows for cell in row)
        numbers = range(self.words, len(self.head))
        count = max(1, -(-len(numbers) // (5 if detailed else 8)))
        return [[*range(self.words), *part.tolist()] for part in np.array_split(numbers, count)]


@dataclass(frozen=True)
class Picture:
    """A plot, drawn only when the page is written."""

    draw: Callable[[], "Figure"]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Code:
    text: str


Block = str | Table | Picture | Heading | Code


def class_cells(posterior: Posterior) -> list[Cell]:
    """Each class's name with its colour. Those past the last colour have none."""
    colours = dict(enumerate(COLOURS))
    return [
        Cell(name, colour=colours.get(at, "")) for at, name in enumerate(class_names(posterior))
    ]
