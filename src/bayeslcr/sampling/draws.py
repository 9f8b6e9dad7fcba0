"""The arrays that the chains record, and the operations that act on all of them alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.model.dependence.components import Distributions
from bayeslcr.model.emissions import Emissions
from bayeslcr.model.model import Model


class ClassAxis(str):
    """The name of an axis that runs over the latent classes. An array may have several."""


CLASS, ORIGIN, DESTINATION = map(ClassAxis, ["class", "from", "to"])


@dataclass(frozen=True)
class Draws:
    """Posterior draws, as named arrays with the leading axes (draw,) or (chain, draw).

    Each field is annotated with its further axes. If the number of classes is unknown, each
    `ClassAxis` has a draw's occupied classes and then zeros.

    Every field must also be declared as a quantity in ``posterior/catalogue.py``, which gives its
    labels and its rule for disclosure.
    """

    # P(class k | predictors), averaged over the respondents and any waves.
    shares: Annotated[Floats, CLASS]
    # The next three are for a panel study, and are otherwise empty. The flows are P(class h at the
    # start of an interval and class k at its end | predictors), averaged over the people.
    flows: Annotated[Floats, "interval", ORIGIN, DESTINATION]
    # The log odds of each move against staying, by ``Waves.columns``, with every term included.
    transition_coefficients: Annotated[Floats, ORIGIN, DESTINATION, "transition_column"]
    transition_terms: Annotated[Flags, "transition_term"]  # inclusion indicators
    # The next four are for a model with classes h of groups, and are otherwise empty. They are what
    # each adds to the log odds, P(h) for a group, the share of the respondents whose group is in h,
    # and P(class k | h, predictors) averaged over those.
    group_intercepts: Annotated[Floats, CLASS, "group_class"]
    group_class_shares: Annotated[Floats, "group_class"]
    group_members: Annotated[Floats, "group_class"]
    group_shares: Annotated[Floats, CLASS, "group_class"]
    # P(answer | class k) for the coded items, end to end; and the measured items' moments in the
    # user's units. Under local dependence, all three are averaged over the trait and the groups.
    profiles: Annotated[NDArray[np.float32], CLASS, "answer"]
    means: Annotated[Floats, CLASS, "measured"]
    sds: Annotated[Floats, CLASS, "measured"]
    # Of the normal items within a class, by pair; empty unless they are correlated.
    correlations: Annotated[Floats, CLASS, "pair"]
    # A study of trajectories has all its emissions' parameters here: see ``model/curves/``. Its
    # profiles, means and sds follow from them, and are those at ``Growth.origin``.
    curves: Annotated[Floats, CLASS, "curve_parameter"]
    # The profiles, means and sds before any effects of local dependence are added.
    # Without local dependence, these and the next two are empty.
    base_profiles: Annotated[NDArray[np.float32], CLASS, "base_answer"]
    base_means: Annotated[Floats, CLASS, "base_measured"]
    base_sds: Annotated[Floats, CLASS, "base_measured"]
    effects: Annotated[Floats, "effect"]  # in the order of ``model/dependence/effects.py``
    direct: Annotated[Flags, "direct_item"]  # whether each item has direct effects
    # Of the multinomial logit for membership. Only differences between classes are identified.
    coefficients: Annotated[Floats, CLASS, "column"]
    items: Annotated[Flags, "item"]  # inclusion indicators
    terms: Annotated[Flags, "term"]  # inclusion indicators
    # Of the regressions that impute missing predictors, ordered as ``Distribution.coefficients``.
    imputation: Annotated[NDArray[np.float32], "imputation_coefficient"]
    # Under a survey design, the centred cluster totals of the weighted log likelihood; otherwise
    # empty. "contrast" is the saved format's name for this axis.
    influence: Annotated[NDArray[np.float32], "contrast"]
    occupied: Integers  # the number of classes that have a member
    total: Integers  # the number of classes, with the empty ones if the chain represents those
    log_likelihood: Floats  # NaN for a collapsed chain
    concentration: Floats  # of the Dirichlet process
    divergent: Flags  # whether a trajectory diverged since the previous draw

    @classmethod
    @cache
    def axes(cls) -> dict[str, tuple[str, ...]]:
        """Return the names of each array's axes after the leading ones."""
        return {field.name: getattr(field.type, "__metadata__", ()) for field in fields(cls)}

    @property
    def base(self) -> Distributions:
        """The items' distributions in each class, before any effects of local dependence."""
        if self.effects.shape[-1]:
            return Distributions(self.base_profiles, self.base_means, self.base_sds)
        return Distributions(self.profiles, self.means, self.sds)

    def packed(self, model: Model, capacity: int) -> Floats:
        """Return (draw, C + P, capacity) natural parameters and coefficients, of pooled draws."""
        count, classes, _ = self.coefficients.shape
        span = model.spans["coefficients"]
        packed = np.zeros((count, span.stop, capacity))
        eta = packed[:, : span.start, :classes]
        model.emissions.natural_parameters(
            self.base, self.correlations, self.effects, self.curves, eta
        )
        model.structure.natural_parameters(self.arrays(), eta[:, model.structure_span])
        packed[:, span, :classes] = self.coefficients.mT
        return packed

    def natural_parameters(self, emissions: Emissions) -> Floats:
        """Return the emissions' (draw, row, class) natural parameters of pooled draws."""
        eta = np.zeros((len(self), emissions.item_offsets[-1], self.shares.shape[-1]))
        emissions.natural_parameters(self.base, self.correlations, self.effects, self.curves, eta)
        return eta

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self, name) for name in self.axes()}

    def changed(self, **arrays: NDArray[Any]) -> "Draws":
        return replace(self, **arrays)

    def map(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> "Draws":
        return type(self)(**{name: change(array) for name, array in self.arrays().items()})

    def __getitem__(self, index: Any) -> "Draws":
        return self.map(lambda array: array[index])

    def __len__(self) -> int:
        return len(self.occupied)

    def pooled(self) -> "Draws":
        """Join the chains end to end, so that (chain, draw) becomes (draw,)."""
        return self.map(lambda array: array.reshape(self.occupied.size, *array.shape[2:]))

    def thinned(self, most: int) -> "Draws":
        """Keep at most ``most`` of the pooled draws, evenly spaced."""
        return self if len(self) <= most else self[evenly(len(self), most)]

    def balanced(self, eligible: Flags) -> "Draws":
        """Keep equally many of each chain's ``eligible`` (chain, draw) draws, evenly spaced.

        If some chain has no eligible draw, every chain is left empty.
        """
        if eligible.all():
            return self
        by_chain = [np.flatnonzero(chain) for chain in eligible]
        fewest = min(map(len, by_chain))
        positions = np.array([chain[evenly(len(chain), fewest)] for chain in by_chain])
        return self[np.arange(len(self))[:, None], positions]

    def reordered(self, orders: Integers) -> "Draws":
        """Permute every class axis, so that class k of a draw is its former class orders[..., k].

        ``orders`` has the shape of the shares.
        """
        *leading, classes = orders.shape
        sources = orders + np.arange(0, orders.size, classes).reshape(*leading, 1)

        def permuted(array: NDArray[Any], axis: int) -> NDArray[Any]:
            moved = np.moveaxis(array, axis, len(leading))
            stacked = moved.reshape(orders.size, *moved.shape[orders.ndim :])
            return np.moveaxis(stacked.take(sources, axis=0), len(leading), axis)

        return self._along_class_axes(permuted)

    def with_classes(self, classes: int) -> "Draws":
        """Cut every class axis to this length, or pad it with zeros."""

        def resized(array: NDArray[Any], axis: int) -> NDArray[Any]:
            if array.shape[axis] >= classes:
                return array[(slice(None),) * axis + (slice(classes),)]
            widths = [(0, 0)] * array.ndim
            widths[axis] = (0, classes - array.shape[axis])
            return np.pad(array, widths)

        return self._along_class_axes(resized)

    def of_classes(self, kept: Flags) -> "Draws":
        """Keep only the flagged classes along every class axis. Nothing is renormalised."""
        return self._along_class_axes(lambda array, axis: array.compress(kept, axis))

    def _along_class_axes(self, change: Callable[[NDArray[Any], int], NDArray[Any]]) -> "Draws":
        """Apply ``change(array, axis)`` to each class axis of each array in turn."""
        arrays = self.arrays()
        for name, axes in self.axes().items():
            for axis in class_axes(axes):
                arrays[name] = change(arrays[name], self.occupied.ndim + axis)
        return type(self)(**arrays)


def shares_by_wave(flows: Floats) -> Floats:
    """Return the (..., wave, class) shares, which are the margins of ``Draws.flows``."""
    return np.concatenate([flows[..., :1, :, :].sum(axis=-1), flows.sum(axis=-2)], axis=-2)


def class_axes(axes: Sequence[object]) -> tuple[int, ...]:
    """Return the positions of the class axes among ``axes``."""
    return tuple(at for at, axis in enumerate(axes) if isinstance(axis, ClassAxis))


FIELDS_BY_CLASS = tuple(name for name, axes in Draws.axes().items() if class_axes(axes))


@dataclass(frozen=True)
class Adjusted:
    """Coefficients drawn from the model with every term, for some of each chain's draws."""

    positions: Integers  # of those draws in each chain
    coefficients: Floats  # (chain, position, class, column)
    centres: Floats  # (column,) the respondents' mean of each column of the design matrix

    def of(self, draws: Draws) -> Draws:
        """Select those (chain, draw) draws, with these coefficients and every term included."""
        chosen = draws[:, self.positions]
        return replace(chosen, coefficients=self.coefficients, terms=np.ones_like(chosen.terms))


def evenly(count: int, most: int) -> Integers:
    """Return at most ``most`` evenly spaced positions below ``count``."""
    return np.arange(min(count, most)) * count // max(min(count, most), 1)


def combine(parts: Sequence[Draws], join: Callable[[list[NDArray[Any]]], NDArray[Any]]) -> Draws:
    """Join draws array by array, after padding them to the largest number of classes."""
    classes = max(part.shares.shape[-1] for part in parts)
    padded = [part.with_classes(classes).arrays() for part in parts]
    return parts[0].changed(**{name: join([part[name] for part in padded]) for name in padded[0]})
