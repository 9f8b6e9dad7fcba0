"""A result of a fit that describes itself.

The convergence rule, the tables of estimates with their design variance, the export to ArviZ, the
checks on a saved file and the redaction of shared draws all loop over quantities, and read from
each one what they need. ``catalogue.py`` declares them.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.posterior.disclosure import Disclosure
from bayeslcr.posterior.population.design_variance import UNBOUNDED, Bounds
from bayeslcr.posterior.withheld import Withheld
from bayeslcr.sampling.draws import ClassAxis, Draws, class_axes

Label = tuple[Hashable, ...]


@dataclass(frozen=True, eq=False)
class Dimension:
    """An axis of a quantity that does not run over the classes.

    Attributes
    ----------
    name
        The dimension's name in ArviZ.
    levels
        The names of the levels that it gives to a table's index, such as ("item", "answer").
    labels
        For each position, one value for each level.
    separator
        The text that joins those values into one ArviZ coordinate.
    """

    name: str
    levels: Sequence[str]
    labels: Sequence[Label]
    separator: str = ", "

    @classmethod
    def of(cls, name: str, labels: Sequence[Hashable], level: str = "") -> "Dimension":
        """Make a dimension of one level, which has the dimension's name by default."""
        return cls(name, [level or name], [(label,) for label in labels])

    @property
    def coordinates(self) -> list[Hashable]:
        if len(self.levels) == 1:
            return [value for (value,) in self.labels]
        return [self.separator.join(map(str, label)) for label in self.labels]


@dataclass(frozen=True, eq=False)
class Quantity:
    """An array of parameters, or of functions of them, that has a value in every draw.

    An *entry* is one scalar of that array. Entries are listed in the array's row-major order.

    Attributes
    ----------
    name
        The stem of its entries' names in the convergence table, as in ``share[2]``.
    source
        The field of `Draws` that stores it, or a function that computes its (..., *dimensions)
        values from draws with any leading axes. The values' type decides how convergence is
        judged: they are indicators, whole numbers or continuous.
    dimensions
        Its axes after the leading ones. Any number of them may be class axes.
    disclosure
        What must be withheld from anything that is shared. It has no default, so that no result
        can be disclosed by omission.
    bounds
        The lower and the upper limit of its values, which broadcast against one draw. They set the
        scale on which a design variance widens an interval.
    monitored
        Whether the convergence rule judges it.
    exported
        Whether ArviZ is given it.
    arviz_name
        Its name in ArviZ, if that is not ``name``.
    included
        For a quantity under spike-and-slab selection, a function that gives the (..., position)
        inclusion indicators along its last dimension. An excluded entry is exactly zero, and its
        table of estimates is conditional on inclusion.
    reference
        For differences from a reference class along the first class axis, that class's position.
        Its entries are zero by definition, so tables and the convergence rule leave them out.
    against_staying
        Whether it compares moves with staying, so that the entries with the same origin and
        destination are left out likewise.
    row_influence
        For an average over the rows' predictors, the (total, *dimensions) centred totals whose
        squares sum to the sampling variance of that average. See `DesignVariance`.
    sums_to_one
        Whether its entries sum to one along the last dimension.
    describes_count
        Whether it is about the number of classes, so that it would mislead in a subset of draws
        that was chosen for having one number.
    classes_first
        Whether labels have the classes before the other dimensions, and not after them.
    """

    name: str
    source: str | Callable[[Draws], NDArray[Any]]
    dimensions: tuple[Dimension | ClassAxis, ...]
    disclosure: Disclosure
    bounds: Bounds = UNBOUNDED
    monitored: bool = True
    exported: bool = True
    arviz_name: str = ""
    included: Callable[[Draws], Flags] | None = None
    reference: int | None = None
    against_staying: bool = False
    row_influence: Floats | None = None
    sums_to_one: bool = False
    describes_count: bool = False
    classes_first: bool = False

    def values(self, draws: Draws) -> NDArray[Any]:
        return getattr(draws, self.source) if isinstance(self.source, str) else self.source(draws)

    @cached_property
    def class_axes(self) -> tuple[int, ...]:
        return class_axes(self.dimensions)

    def shape(self, classes: int) -> tuple[int, ...]:
        """Return the shape of its value in one draw that has so many classes."""
        return tuple(len(dimension.labels) for dimension in self.labelled(range(classes)))

    def labelled(self, classes: Sequence[Hashable]) -> list[Dimension]:
        """Return its dimensions, with these labels on each class axis."""
        return [
            Dimension.of(str(axis), classes) if isinstance(axis, ClassAxis) else axis
            for axis in self.dimensions
        ]

    @cached_property
    def label_order(self) -> list[int]:
        """The positions of its dimensions, in the order that labels and tables have them."""
        axes = range(len(self.dimensions))
        return sorted(axes, key=lambda axis: (axis in self.class_axes) != self.classes_first)

    def labels(self, classes: Sequence[Hashable]) -> list[Label]:
        """Return each entry's label, such as ("smokes", "daily", 2)."""
        entries = product(*(dimension.labels for dimension in self.labelled(classes)))
        return [tuple(chain(*(entry[axis] for axis in self.label_order))) for entry in entries]

    def entry_names(self, classes: int) -> list[str]:
        """Return each entry's name in the convergence table, where classes are numbered from 1."""
        if not self.dimensions:
            return [self.name]
        labels = self.labels(range(1, classes + 1))
        return [f"{self.name}[{', '.join(map(str, label))}]" for label in labels]

    def estimated(self, classes: int) -> Flags:
        """Flag the entries that are not fixed at zero by the choice of a reference class."""
        flags = np.ones(self.shape(classes), bool)
        if self.reference is not None:
            np.moveaxis(flags, self.class_axes[0], 0)[self.reference] = False
        if self.against_staying:
            np.moveaxis(flags, self.class_axes, (0, 1))[np.diag_indices(classes)] = False
        return flags

    def withheld(self, record: Withheld, classes: int) -> Flags:
        """Flag the entries that must not be shared, in draws that have so many classes."""
        flags = np.zeros(self.shape(classes), bool)
        if self.disclosure.small_classes:
            for axis in self.class_axes:
                np.moveaxis(flags, axis, 0)[record.small(classes)] = True
        return flags | self.disclosure.entries(record, classes)

    def redacted(self, values: NDArray[Any], counts: Integers, record: Withheld) -> NDArray[Any]:
        """Return its stored (chain, draw, ...) values as a shared file may hold them.

        ``counts`` (chain, draw) is the number of classes in each draw.
        """
        values = values.copy()
        for classes in np.unique(counts).tolist():
            entries = np.argwhere(self.withheld(record, classes))
            if len(entries):
                draws = (position[:, None] for position in np.nonzero(counts == classes))
                values[*draws, *entries.T] = self.disclosure.placeholder
        return self.disclosure.transform(values, counts, record)
