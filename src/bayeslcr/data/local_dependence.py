"""Local dependence: a trait, pairs of items, direct effects and outliers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.options.dependence_options import DependenceOptions


@dataclass(frozen=True)
class LocalDependence:
    """The options of `DependenceOptions`, matched with the data. It is false if there are none.

    Attributes
    ----------
    pairs
        Items' positions.
    groups
        The values of the predictor ``direct``.
    group_shares, margins
        Roughly the share of respondents in each group, and who gave each answer to each coded
        item. Effects are centred on these, so that they barely change the classes' profiles.
    directions
        If the items share one loading, for each item 1 if the trait raises its later answers, and
        -1 if it raises its earlier ones. It is empty if each item has its own loading.
    """

    trait: bool = False
    pairs: tuple[tuple[int, int], ...] = ()
    direct: str | None = None
    outliers: bool = False
    groups: tuple[str, ...] = ()
    group_shares: tuple[float, ...] = (1.0,)
    margins: tuple[tuple[float, ...], ...] = ()
    directions: tuple[int, ...] = ()

    @property
    def has_common_loading(self) -> bool:
        return self.trait and bool(self.directions)

    def __bool__(self) -> bool:
        return bool(self.options)

    @property
    def options(self) -> list[str]:
        """The names of the options that are in use."""
        return [name for name in DependenceOptions.__annotations__ if getattr(self, name)]

    def clusters(self, positions: Sequence[int]) -> list[tuple[int, ...]]:
        """Partition these items into the connected components of the graph of pairs."""
        joined: dict[int, tuple[int, ...]] = {position: (position,) for position in positions}
        for first, second in self.pairs:
            members = tuple(sorted({*joined[first], *joined[second]}))
            joined |= dict.fromkeys(members, members)
        return sorted(set(joined.values()))

    def joined(self, items: int, correlated: Sequence[int] = ()) -> NDArray[np.bool_]:
        """Return an (item, item) matrix of whether the model has the two items' dependence.

        It does if they are in one cluster, or are both among the ``correlated`` items.
        """
        firsts = np.zeros(items, int)
        for cluster in (*self.clusters(range(items)), correlated):
            firsts[list(cluster)] = min(cluster, default=0)
        return firsts[:, None] == firsts


def joint_answers(levels: Sequence[int], cluster: Sequence[int]) -> int:
    """How many ways there are of answering all of a cluster's items."""
    return math.prod(levels[position] for position in cluster)
