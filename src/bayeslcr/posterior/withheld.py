"""The record of what a shareable view leaves out. A fit saved without its rows carries it."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.kernels.numerics.arrays import Flags, Floats
from bayeslcr.sampling.draws import Draws

STAND_IN = re.compile(r"\(rare \d+\)")  # for a wording that few gave

_NOT_ESTIMATES = ("inclusion", "respondents", "assigned", "share", "share_sd", "wave")
_ROUNDING = 1e-7


@dataclass(frozen=True)
class Withheld:
    """What a shareable view leaves out. By default that is nothing, as in the owner's fit.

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
    waves, intervals
        In a panel study, the positions of those whose shares, or whose transitions, are withheld.
    transition_columns, transition_directions
        As ``columns`` and ``directions``, for the design of the transitions.
    group_classes
        In a multilevel study, the positions of the classes that have too few groups.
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
    waves: list[int] = field(default_factory=list)
    intervals: list[int] = field(default_factory=list)
    transition_columns: list[str] = field(default_factory=list)
    transition_directions: list[list[float]] = field(default_factory=list)
    group_classes: list[int] = field(default_factory=list)

    @property
    def has_rare_predictors(self) -> bool:
        """Whether some category or combination of the predictors is that of a small group."""
        return bool(self.columns or self.levels)

    def small(self, count: int) -> Flags:
        """Flag the classes that are withheld, in the draws that have ``count`` classes."""
        return np.array([[count, k] in self.classes for k in range(count)])

    def wholly(self, count: int) -> list[str]:
        """List the measured items whose moments are withheld in all of ``count`` classes."""
        return [name for name, classes in self.moments.items() if len(classes) == count]

    def blank(self, table: Any, classes: pd.Index) -> Any:
        """Copy a table or series by class, with the estimates of small classes blank. Sizes stay.

        This is for analyses of the rows. A `Quantity` is blanked by its rule for disclosure.
        """
        small = classes[self.small(len(classes))]
        levels = {"class", "versus"}.intersection(table.index.names)
        rows = np.any([table.index.isin(small, level) for level in levels], axis=0)
        if isinstance(table, pd.Series):
            return table.mask(rows)
        table = table.copy()
        if rows.any():
            table.loc[rows, ~table.columns.isin(_NOT_ESTIMATES)] = np.nan
        return table

    def described(self, draws: Draws) -> Draws:
        """Drop the withheld classes from pooled draws that all have one number of classes."""
        small = self.small(draws.shares.shape[1])
        return draws.of_classes(~small) if small.any() else draws

    def reaches(self, matrix: Floats) -> Flags:
        """Flag the rows x of a design matrix whose odds rest on withheld coefficients.

        They are those for which x'd is not zero, beyond rounding error, for some direction d.
        """
        return _reaches(matrix, self.directions)

    def reaches_transitions(self, matrix: Floats) -> Flags:
        """As `reaches`, for the rows of a design matrix of the transitions."""
        return _reaches(matrix, self.transition_directions)


def _reaches(matrix: Floats, directions: list[list[float]]) -> Flags:
    columns = np.reshape(directions, (-1, matrix.shape[1])).T
    along, size = np.abs(matrix @ columns), np.abs(matrix) @ np.abs(columns)
    return (along > _ROUNDING * size).any(axis=1)
