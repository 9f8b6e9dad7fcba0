"""The record of what a shareable view leaves out. A fit saved without its rows carries it."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.kernels.numerics.arrays import Flags, Floats
from bayeslcr.sampling.draws import BY_CLASS, Draws

STAND_IN = re.compile(r"\(rare \d+\)")  # for a wording that few gave

_NOT_ESTIMATES = ("inclusion", "respondents", "assigned", "share", "share_sd")
_ROUNDING = 1e-7


@dataclass(frozen=True)
class Withheld:
    """By default nothing is withheld, as in the owner's own fit.

    Attributes
    ----------
    screened
        Whether the fit was searched for things to withhold.
    classes
        Each small class, as the number of classes in the draws and its position among them.
    moments
        By measured item, the positions of the other classes whose mean and sd of it are withheld.
    inclusion
        Whether under two classes are left, so that inclusion too would describe a small one.
    columns
        The design's columns whose coefficients can't be had without a small group.
    directions
        The combinations of the coefficients that only small groups bear on.
    levels
        By categorical predictor, its rare categories.
    variables
        The numeric predictors whose effect is that of a small group.
    options
        Whether values were taken out of the options that read the data.
    notes
        What else was changed or left out, in sentences.
    at_floor
        By measured item, the positions of the classes whose sd is shown only with a caution, as it
        sits at its floor. Finding them takes the rows.
    """

    screened: bool = False
    classes: list[list[int]] = field(default_factory=list)
    moments: dict[str, list[int]] = field(default_factory=dict)
    inclusion: bool = False
    columns: list[str] = field(default_factory=list)
    directions: list[list[float]] = field(default_factory=list)
    levels: dict[str, list[str]] = field(default_factory=dict)
    variables: list[str] = field(default_factory=list)
    options: bool = False
    notes: list[str] = field(default_factory=list)
    at_floor: dict[str, list[int]] = field(default_factory=dict)

    def small(self, count: int) -> Flags:
        """Which classes are withheld, in the draws that have so many."""
        return np.array([[count, at] in self.classes for at in range(count)])

    def wholly(self, count: int) -> list[str]:
        """The measured items whose moments are withheld in all of so many classes."""
        return [name for name, places in self.moments.items() if len(places) == count]

    def blank(self, table: Any, classes: pd.Index) -> Any:
        """A table or series by class, without the estimates of small classes. Sizes stay."""
        rows = table.index.get_level_values("class").isin(classes[self.small(len(classes))])
        if "term" in table.index.names:
            rows |= table.index.get_level_values("term").isin(self.columns)
        if self.moments and table.index.names == ["item", "class"]:
            cells = [(name, classes[at]) for name, places in self.moments.items() for at in places]
            rows |= table.index.isin(cells)
        if isinstance(table, pd.Series):
            return table.mask(rows)
        table = table.copy()
        if rows.any():
            table.loc[rows, ~table.columns.isin(_NOT_ESTIMATES)] = np.nan
        return table

    def described(self, draws: Draws) -> Draws:
        """Pooled draws of one number of classes, with only the classes that are described."""
        small = self.small(draws.shares.shape[1])
        if not small.any():
            return draws
        return draws.changed(**{name: getattr(draws, name)[:, ~small] for name in BY_CLASS})

    def reaches(self, matrix: Floats) -> Flags:
        """Which rows of a design matrix belong to a group whose coefficients are withheld."""
        directions = np.reshape(self.directions, (-1, matrix.shape[1])).T
        along, size = np.abs(matrix @ directions), np.abs(matrix) @ np.abs(directions)
        return (along > _ROUNDING * size).any(axis=1)
