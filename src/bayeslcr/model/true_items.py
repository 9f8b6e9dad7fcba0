"""The true parameters of one simulated item, of each type."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from bayeslcr.data.item_types import (
    DEFAULT_TYPE,
    ITEM_TYPES,
    NO_LIMITS,
    ORDERED_TYPE,
    OVERDISPERSED_TYPE,
    Limits,
)
from bayeslcr.data.text import listed
from bayeslcr.errors import InputError
from bayeslcr.model.answer_sampler import IndependentBlock, MeasuredBlock

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class CodedItem:
    """An item with a (class, answer) table of probabilities."""

    probabilities: Sequence[Sequence[float]]
    type: ClassVar[str] = DEFAULT_TYPE

    @property
    def classes(self) -> int:
        return len(self.probabilities)

    @property
    def levels(self) -> int:
        return len(self.probabilities[0])

    def block(self, position: int) -> IndependentBlock:
        return IndependentBlock([position], np.array([self.levels]), np.array(self.probabilities))


class OrdinalItem(CodedItem):
    """An item with an adjacent-category logit: P(y | k) is proportional to a_y exp(y b_k)."""

    type = ORDERED_TYPE

    @classmethod
    def of(cls, baseline: Sequence[float], slopes: Sequence[float]) -> "OrdinalItem":
        probabilities = _vector(baseline, "An ordinal item's baseline")
        class_slopes = _vector(slopes, "An ordinal item's slopes")
        if (
            len(probabilities) < 2
            or probabilities.min() <= 0
            or abs(probabilities.sum() - 1) > 1e-6
        ):
            raise InputError(
                "An ordinal item's baseline is two or more probabilities above 0 that sum to 1."
            )
        logits = np.log(probabilities) + np.outer(class_slopes, np.arange(len(probabilities)))
        return cls(tuple(map(tuple, softmax(logits, axis=1).tolist())))


@dataclass(frozen=True)
class MeasuredItem:
    """A numeric item with a mean and a standard deviation in each class, before any censoring."""

    type: str
    means: tuple[float, ...]
    sds: tuple[float, ...]
    limits: Limits = NO_LIMITS

    @classmethod
    def of(
        cls,
        kind: str,
        means: Sequence[float],
        sds: Sequence[float] | None = None,
        floor: float | None = None,
        ceiling: float | None = None,
    ) -> "MeasuredItem":
        if kind not in (kinds := measured_types()):
            raise InputError(f"{kind!r} is not a measured type. Choose from {listed(kinds)}.")
        class_means = _vector(means, "A measured item's means")
        if class_means.min() <= (lowest := ITEM_TYPES[kind].lowest):
            raise InputError(f"The means of a {kind} item must be above {lowest:g}.")
        if sds is None and family_of(cls(kind, (), ())).free_sd:
            raise InputError(f"A {kind} item needs a standard deviation for each class.")
        class_sds = (
            np.ones_like(class_means) if sds is None else _vector(sds, "A measured item's sds")
        )
        if len(class_sds) != len(class_means) or class_sds.min() <= 0:
            raise InputError("A measured item needs one standard deviation above 0 for each mean.")
        if kind == OVERDISPERSED_TYPE and np.any(class_sds**2 <= class_means):
            raise InputError(f"The variances of a {kind} item must be above its means.")
        limits = _limits(kind, floor, ceiling)
        return cls(kind, tuple(class_means.tolist()), tuple(class_sds.tolist()), limits)

    @property
    def classes(self) -> int:
        return len(self.means)

    def block(self, position: int) -> MeasuredBlock:
        distribution = family_of(self).distribution
        return MeasuredBlock([position], distribution, np.array(self.means), np.array(self.sds))


def _limits(kind: str, floor: float | None, ceiling: float | None) -> Limits:
    ends = {"floor": floor, "ceiling": ceiling}.items()
    given = {name: end for name, end in ends if end is not None}
    if given and not ITEM_TYPES[kind].has_limits:
        raise InputError(f"A {kind} item has no floor or ceiling. Make it censored.")
    message = "A floor and a ceiling are numbers, and the floor is the lower."
    limits = Limits(**{name: float(finite_array(end, 0, message)) for name, end in given.items()})
    if limits.floor >= limits.ceiling:
        raise InputError(message)
    return limits


def family_of(item: MeasuredItem) -> Any:
    """Import the families late, as they load Numba, which other simulations do not need."""
    from bayeslcr.model.measured import measured_family

    return measured_family(item)


def measured_types() -> list[str]:
    return [name for name, kind in ITEM_TYPES.items() if kind.measured]


def finite_array(values: Any, dimensions: int, message: str) -> Floats:
    """Convert a user's values to a non-empty array of finite numbers, or raise ``message``."""
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.ndim != dimensions or array.size == 0 or not np.isfinite(array).all():
        raise InputError(message)
    return array


def _vector(values: Sequence[float], what: str) -> Floats:
    return finite_array(values, 1, f"{what} must be a list of numbers.")
