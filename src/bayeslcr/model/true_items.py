"""The true parameters of one simulated item, of each type."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.item_types import DEFAULT_TYPE, ITEM_TYPES, ORDERED_TYPE
from bayeslcr.data.text import listed
from bayeslcr.errors import InputError

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class CodedItem:
    """For each class, the probability of each answer. Answers are numbered from 1."""

    probabilities: Sequence[Sequence[float]]
    type: ClassVar[str] = DEFAULT_TYPE

    @property
    def classes(self) -> int:
        return len(self.probabilities)

    @property
    def levels(self) -> int:
        return len(self.probabilities[0])

    def draw(self, random: np.random.Generator, classes: NDArray[np.int64]) -> NDArray[Any]:
        return draw_category(random, np.cumsum(self.probabilities, axis=1)[classes]) + 1

    def log_likelihood(self, answers: Floats) -> Floats:
        """(row, class) of answers with none missing."""
        with np.errstate(divide="ignore"):
            return np.log(np.transpose(self.probabilities))[answers.astype(np.intp) - 1]


class OrdinalItem(CodedItem):
    """One whose probabilities follow the adjacent-category logit."""

    type = ORDERED_TYPE

    @classmethod
    def of(cls, baseline: Sequence[float], slopes: Sequence[float]) -> "OrdinalItem":
        chances = numbers(baseline, "An ordinal item's baseline")
        shifts = numbers(slopes, "An ordinal item's slopes")
        if len(chances) < 2 or chances.min() <= 0 or abs(chances.sum() - 1) > 1e-6:
            raise InputError(
                "An ordinal item's baseline is two or more probabilities above 0 that sum to 1."
            )
        logits = np.log(chances) + np.outer(shifts, np.arange(len(chances)))
        return cls(tuple(map(tuple, softmax(logits).tolist())))


@dataclass(frozen=True)
class MeasuredItem:
    """For each class, the mean and the sd of a number."""

    type: str
    means: tuple[float, ...]
    sds: tuple[float, ...]

    @classmethod
    def of(
        cls, kind: str, means: Sequence[float], sds: Sequence[float] | None = None
    ) -> "MeasuredItem":
        if kind not in (kinds := measured_types()):
            raise InputError(f"{kind!r} is not a measured type. Choose from {listed(kinds)}.")
        centres = numbers(means, "A measured item's means")
        if centres.min() <= (lowest := ITEM_TYPES[kind].lowest):
            raise InputError(f"The means of a {kind} item must be above {lowest:g}.")
        if sds is None and family_of(kind).free_sd:
            raise InputError(f"A {kind} item needs a standard deviation for each class.")
        spreads = np.ones_like(centres) if sds is None else numbers(sds, "A measured item's sds")
        if len(spreads) != len(centres) or spreads.min() <= 0:
            raise InputError("A measured item needs one standard deviation above 0 for each mean.")
        return cls(kind, tuple(centres.tolist()), tuple(spreads.tolist()))

    @property
    def classes(self) -> int:
        return len(self.means)

    def draw(self, random: np.random.Generator, classes: NDArray[np.int64]) -> NDArray[Any]:
        means, sds = np.take(self.means, classes), np.take(self.sds, classes)
        distribution = family_of(self.type).distribution(means, sds)
        return distribution.rvs(len(classes), random_state=random)


def family_of(kind: str) -> Any:
    """Imported late, as the families bring Numba, which other simulations have no use for."""
    from bayeslcr.model.measured import measured_family

    return measured_family(kind)


def measured_types() -> list[str]:
    return [name for name, kind in ITEM_TYPES.items() if kind.measured]


def numbers(values: Sequence[float], what: str) -> Floats:
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.ndim != 1 or array.size == 0 or not np.isfinite(array).all():
        raise InputError(f"{what} must be a list of numbers.")
    return array


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def draw_category(random: np.random.Generator, cumulative: Floats) -> NDArray[np.int64]:
    """For each row of cumulative probabilities, a position from 0."""
    return (random.random((len(cumulative), 1)) >= cumulative[:, :-1]).sum(axis=1)
