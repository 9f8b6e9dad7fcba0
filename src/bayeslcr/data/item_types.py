"""What each type of item asks of its column. ``families/`` has the model of each."""

import math
from dataclasses import dataclass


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
    """

    measured: bool = False
    needs_order: bool = False
    whole: bool = False
    lowest: float = -math.inf


DEFAULT_TYPE = "categorical"

ITEM_TYPES = {
    "categorical": ItemType(),
    "ordinal": ItemType(needs_order=True),
    "normal": ItemType(measured=True),
}
