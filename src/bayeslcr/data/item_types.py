"""What each type of item asks of its column. ``families/`` has the model of each."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Limits(NamedTuple):
    """The values at which a measured item is censored. One that it lacks is infinite.

    If its values come in steps, as a score's do, ``step`` is their distance next to a limit.
    """

    floor: float = -math.inf
    ceiling: float = math.inf
    step: float = 0.0

    @property
    def ends(self) -> dict[str, float]:
        """The floor and the ceiling by name, without one that is lacking."""
        both = {"floor": self.floor, "ceiling": self.ceiling}
        return {name: end for name, end in both.items() if math.isfinite(end)}

    @property
    def thresholds(self) -> tuple[float, float]:
        """The points beyond which an uncensored value is recorded at a limit.

        They are half a step inside the limits. At the limits themselves, the model would put values
        in half a step where none can be, and classes would form to avoid that.
        """
        return self.floor + self.step / 2, self.ceiling - self.step / 2


NO_LIMITS = Limits()


@dataclass(frozen=True)
class ItemType:
    """How a column is read.

    Attributes
    ----------
    measured
        Whether it holds numbers that are modelled as they are. If not, it is coded into answers.
    needs_order
        Whether the order of its answers must be certain.
    whole, lowest
        For numbers, whether they must be whole, and the least that is possible.
    has_limits
        Whether a floor and a ceiling are looked for in its values.
    purpose
        What it is for, in words, if that is narrower than what its column must hold.
    """

    measured: bool = False
    needs_order: bool = False
    whole: bool = False
    lowest: float = -math.inf
    has_limits: bool = False
    purpose: str = ""

    @property
    def suits(self) -> str:
        """What it is for, in words."""
        return self.purpose or self.holds

    @property
    def holds(self) -> str:
        """What its column must hold, in words."""
        if not self.measured:
            return "answers in a known order" if self.needs_order else "any answers"
        numbers = "whole numbers" if self.whole else "numbers"
        return numbers if self.lowest == -math.inf else f"{numbers} from {self.lowest:g} up"


DEFAULT_TYPE = "categorical"
ORDERED_TYPE = "ordinal"
CENSORED_TYPE = "censored"
OVERDISPERSED_TYPE = "negative_binomial"

ITEM_TYPES = {
    "categorical": ItemType(),
    "ordinal": ItemType(needs_order=True),
    "normal": ItemType(measured=True),
    "poisson": ItemType(measured=True, whole=True, lowest=0),
    "censored": ItemType(measured=True, has_limits=True, purpose="numbers with a floor or ceiling"),
    "negative_binomial": ItemType(
        measured=True, whole=True, lowest=0, purpose="overdispersed counts"
    ),
}


def type_name(kind: str) -> str:
    """A type's name as it stands in a sentence."""
    return kind.replace("_", " ")


def type_choices() -> str:
    """Every type and what it is for, as part of a sentence."""
    *others, last = (f"{name} ({kind.suits})" for name, kind in ITEM_TYPES.items())
    return f"{', '.join(others)} and {last}"


def types_for_numbers(numbers: Iterable[float]) -> list[str]:
    """List the measured types that allow all these numbers. Any NaN is passed over."""
    present = [number for number in numbers if not math.isnan(number)]
    lowest, whole = min(present), all(number % 1 == 0 for number in present)
    return [
        name
        for name, kind in ITEM_TYPES.items()
        if kind.measured and lowest >= kind.lowest and (whole or not kind.whole)
    ]
