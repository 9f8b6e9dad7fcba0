"""The effects of local dependence, in the order of ``Draws.effects``, and their normal priors.

An effect multiplies a basis of its item's answers. A scored basis is the answer's position, so one
number moves the log odds of every step up the scale. A free basis has a contrast for each answer
but one. A measured item's basis is 1, as the effect is its shift. Groups are coded by contrasts
too, so that the prior does not depend on their order.

A common loading (Qu, Tan and Kutner 1996) is listed once for each item, always at the same place.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import helmert

from bayeslcr.data.codebook import Item
from bayeslcr.data.item_types import ORDERED_TYPE
from bayeslcr.data.local_dependence import LocalDependence
from bayeslcr.kernels.numerics.arrays import Floats

Kind = Literal["loading", "pair", "trait mean", "outliers", "direct"]

# Prior sds for items with two answers. Each scored item of Y answers divides them by sqrt(Y - 1).
PRIOR_SDS: dict[Kind, float] = {
    "loading": 3.0,
    "pair": 2.0,
    "trait mean": 1.0,
    "outliers": 1.0,
    "direct": 1.0,
}
MEASURED_FACTOR = 0.5  # multiplies them for a measured item
# A common loading is for dependence within classes. One of 2 already correlates two tests' latent
# values by 0.55, and one of 4 lets the trait stand in for the classes themselves. A normal prior
# that ruled out the second would shrink the first, so its log density is -(loading / scale)^4 / 2.
COMMON_LOADING_SCALE = 1.5


class Basis(NamedTuple):
    item: int  # its position
    columns: Floats  # (answer, column), centred on the item's margins
    factor: float  # of the prior sd


class Effect(NamedTuple):
    """A block of scalar effects, one for each product of a column of every basis and ``by_group``.

    They lie in ``Draws.effects`` from ``start``, with the groups' contrasts varying fastest.
    """

    kind: Kind
    bases: tuple[Basis, ...]
    by_group: Floats  # (group, column) centred contrasts; or one 1, if the groups share it
    start: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (*(basis.columns.shape[1] for basis in self.bases), self.by_group.shape[1])

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + int(np.prod(self.shape)))

    @property
    def sd(self) -> float:
        return PRIOR_SDS[self.kind] * float(np.prod([basis.factor for basis in self.bases]))

    def contrasts(self, effects: Floats, differences: Sequence[Floats]) -> Floats:
        """Return (..., contrast) linear contrasts of this block, from the (..., effect) vector.

        ``differences`` has a (contrast, answer) matrix for each basis, and last a (contrast, group)
        one. The result has every combination of their rows.
        """
        axes = [*(basis.columns for basis in self.bases), self.by_group]
        parts = (matrix @ axis for matrix, axis in zip(differences, axes, strict=True))
        return effects[..., self.span] @ reduce(np.kron, parts).T


def list_effects(items: Sequence[Item], dependence: LocalDependence) -> list[Effect]:
    """List the effects that are always in the model, and then each item's direct effects."""
    effects: list[Effect] = []
    for kind, bases, by_group in _effect_specifications(items, dependence):
        is_first = not effects or (kind == "loading" and dependence.has_common_loading)
        effects.append(Effect(kind, bases, by_group, 0 if is_first else effects[-1].span.stop))
    return effects


def margins_of(items: Sequence[Item], dependence: LocalDependence) -> dict[int, Floats]:
    """Return each coded item's approximate marginal probabilities, by the item's position."""
    coded = [j for j, item in enumerate(items) if not item.measured]
    return {
        j: np.divide(shares, sum(shares))
        for j, shares in zip(coded, dependence.margins, strict=True)
    }


def _effect_specifications(
    items: Sequence[Item], dependence: LocalDependence
) -> Iterator[tuple[Kind, tuple[Basis, ...], Floats]]:
    if not dependence:
        return
    margins, shared = margins_of(items, dependence), np.ones((1, 1))

    def basis(j: int, is_scored: bool) -> Basis:
        if items[j].measured:
            return Basis(j, np.ones((1, 1)), MEASURED_FACTOR)
        count = len(items[j].answers)
        if is_scored or count == 2:
            return Basis(
                j, _centred(np.arange(float(count))[:, None], margins[j]), (count - 1) ** -0.5
            )
        return Basis(j, _contrasts(margins[j]), 1.0)

    by_group = _contrasts(np.array(dependence.group_shares)) if dependence.direct else shared
    loaded = [basis(j, True) for j, item in enumerate(items) if dependence.trait and item.has_order]
    if dependence.has_common_loading:  # It has the prior of the item with the most answers.
        factor = min(each.factor for each in loaded) * COMMON_LOADING_SCALE / PRIOR_SDS["loading"]
        loaded = [Basis(j, dependence.directions[j] * columns, factor) for j, columns, _ in loaded]
    for each in loaded:
        yield "loading", (each,), shared
    for pair in dependence.pairs:
        yield "pair", tuple(basis(j, items[j].type == ORDERED_TYPE) for j in pair), shared
    if dependence.trait and dependence.direct:
        yield "trait mean", (), by_group
    if dependence.outliers:
        yield "outliers", (), shared
    for j, item in enumerate(items):
        if dependence.direct:
            yield "direct", (basis(j, item.has_order),), by_group


def _contrasts(shares: Floats) -> Floats:
    """Return (level, level - 1) Helmert contrasts, centred on the levels' shares.

    They are scaled so that standard normal coefficients give a standard normal difference between
    any two levels.
    """
    return _centred(-helmert(len(shares)).T / np.sqrt(2), shares)


def _centred(columns: Floats, shares: Floats) -> Floats:
    return columns - np.average(columns, axis=0, weights=shares)
