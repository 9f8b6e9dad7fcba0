"""Which parameters a model of trajectories has, where they lie, and their priors.

``kernels/likelihood/curves/`` has the notation. The priors are for a standardised time, and for
measurements that are standardised too. A count is on the log scale, and an answer in log odds.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayeslcr.data.codebook import Item
from bayeslcr.data.covariance import COVARIANCES, NORMAL_TYPE
from bayeslcr.data.growth import RANDOM_EFFECTS, Growth
from bayeslcr.data.item_types import ITEM_TYPES, ORDERED_TYPE, OVERDISPERSED_TYPE
from bayeslcr.families.base import Parameters
from bayeslcr.families.curves import CURVES, SCALES
from bayeslcr.families.effects import EFFECTS
from bayeslcr.kernels.likelihood.curves.common import BY_CLASS, COEFFICIENT, NORMALISER, SHARED
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.parameters import ParameterBlock

# The prior sds of a curve's level, of its slope and of each higher coefficient, and the scale of
# the half-normal prior on the sd of a random intercept.
PRIOR_SDS = {
    "measurement": (2.0, 1.0, 0.5, 1.0),
    "count": (2.0, 1.0, 0.5, 1.0),
    "answer": (3.0, 2.0, 1.0, 2.0),
}
DISPERSION_SCALE = 1.0  # of the half-normal prior on a residual sd, or on 1 / sqrt(size)
SLOPE_SCALE = 0.5  # in place of the random intercept's scale, for a random slope
CORRELATION_SD = 0.7  # of the inverse hyperbolic tangent of a correlation with the common factor
_WIDEST_NODE = 4.5


class ItemRows(NamedTuple):
    """An item's sizes, and its first position c among each kind of parameter, or -1 for none."""

    answers: int  # 0 for a measured item
    curves: int
    coefficients: int  # (curve, p)
    dispersion: int = -1  # sigma, or a negative binomial count's kappa
    steps: int = -1  # (Y - 2,) an ordinal item's alpha
    loadings: int = -1  # (curve,) tau, unless the item is normal
    correlation: int = -1  # the parameter behind rho


def scale_of(item: Item) -> str:
    """Return the item's key in `PRIOR_SDS`."""
    if not item.measured:
        return "answer"
    return "count" if ITEM_TYPES[item.type].whole else "measurement"


@dataclass
class _Layout:
    """Blocks of parameters, and each of their rows' prior sd or scale, role and item."""

    blocks: list[ParameterBlock] = field(default_factory=list)
    rows: list[tuple[float, int, int]] = field(default_factory=list)

    def add(self, item: int, sds: list[float], role: int = SHARED) -> int:
        """Append rows, and return the position of the first, or -1 if there are none."""
        self.rows += [(sd, role, item) for sd in sds]
        return len(self.rows) - len(sds) if sds else -1

    def close(self, name: str, family: Parameters) -> None:
        """Make a block of the rows since the last one, if there are any."""
        if size := len(self.rows) - sum(block.size for block in self.blocks):
            self.blocks.append(ParameterBlock(name, size, family, self.rows[-1][1] == SHARED))


class CurveDesign:
    """The parameters of these items' curves and random effects.

    Attributes
    ----------
    normal, others
        The positions of the normal items, and of the rest.
    blocks
        Each item's curves, each dispersion, the sds of the random effects, and all other effects.
    places
        Each item's `ItemRows`.
    root_positions : (D, E)
        The position of each entry of L, or -1 where it is 0. It is lower triangular, but for any
        last column, which has the loadings on the common factor.
    prior_sds, roles, item_of : (C,)
        Each parameter's prior sd or scale, its role as in ``CurveRows.roles``, and its item.
    """

    def __init__(self, items: tuple[Item, ...], growth: Growth, covariance: str) -> None:
        self.items, self.growth, self.terms = items, growth, growth.degree + 1
        self.normal = [j for j, item in enumerate(items) if item.type == NORMAL_TYPE]
        self.others = [j for j, item in enumerate(items) if item.type != NORMAL_TYPE]
        self.effects_each = list(RANDOM_EFFECTS).index(growth.random)  # of a normal item
        effects = self.effects_each * len(self.normal)
        self.root_positions = np.full((effects, effects + bool(effects and self.others)), -1)
        self.places: list[ItemRows] = []
        layout = _Layout()
        self._add_curves(layout)
        self._add_dispersions(layout, SHARED if COVARIANCES[covariance].is_shared else BY_CLASS)
        self._add_random_sds(layout)
        self._add_effects(layout)
        self.blocks = layout.blocks
        sds, roles, item_of = zip(*layout.rows, strict=True)
        self.prior_sds, self.roles = np.array(sds), np.array(roles, np.int8)
        self.item_of = np.array(item_of)

    def _place(self, j: int, **positions: int) -> None:
        self.places[j] = self.places[j]._replace(**positions)

    def _add_curves(self, layout: _Layout) -> None:
        for j, item in enumerate(self.items):
            curves = 1 if item.measured or item.type == ORDERED_TYPE else len(item.answers) - 1
            sds = [PRIOR_SDS[scale_of(item)][min(d, 2)] for d in range(self.terms)]
            layout.add(j, [1.0], NORMALISER)
            first = layout.add(j, sds * curves, COEFFICIENT)
            self.places.append(ItemRows(len(item.answers), curves, first))
            layout.close(f"item[{item.name}]", CURVES)

    def _add_dispersions(self, layout: _Layout, role_of_sds: int) -> None:
        for j, item in enumerate(self.items):
            if scale_of(item) == "measurement" or item.type == OVERDISPERSED_TYPE:
                role = SHARED if item.type == OVERDISPERSED_TYPE else role_of_sds
                self._place(j, dispersion=layout.add(j, [DISPERSION_SCALE], role))
                layout.close(f"dispersion[{item.name}]", SCALES)

    def _effect(self, d: int) -> tuple[int, list[float]]:
        """Return the item of row d of L, and the prior scale of an entry there."""
        index, is_slope = divmod(d, self.effects_each)
        return self.normal[index], [SLOPE_SCALE if is_slope else PRIOR_SDS["measurement"][3]]

    def _add_random_sds(self, layout: _Layout) -> None:
        for d in range(len(self.root_positions)):
            self.root_positions[d, d] = layout.add(*self._effect(d))
        for j in self.others if self.effects_each else ():
            if self.places[j].curves == 1:
                self._place(j, loadings=layout.add(j, [PRIOR_SDS[scale_of(self.items[j])][3]]))
        layout.close("random_sds", SCALES)

    def _add_effects(self, layout: _Layout) -> None:
        """Two effects have one correlation, so if there are no more, the first is the factor."""
        effects = len(self.root_positions)
        for d, e in np.ndindex(self.root_positions.shape):
            if e < d or e == effects:
                self.root_positions[d, e] = layout.add(*self._effect(d))
        is_factor = len(self.others) == 1 or (len(self.others) == 2 and not effects)
        for index, j in enumerate(self.others):
            answers, curves = self.places[j][:2]
            if curves == 1 and answers:
                self._place(j, steps=layout.add(j, [float(answers)] * (answers - 2)))
            if self.effects_each and curves > 1:
                self._place(j, loadings=layout.add(j, [PRIOR_SDS["answer"][3]] * curves))
            if self.effects_each and (index or not is_factor):
                self._place(j, correlation=layout.add(j, [CORRELATION_SD]))
        layout.close("effects", EFFECTS)

    @cached_property
    def stored(self) -> Integers:
        """The positions of the parameters, in the order of ``Draws.curves``."""
        return np.flatnonzero(self.roles != NORMALISER)

    @cached_property
    def nodes(self) -> Floats:
        """The (2, G) nodes of a standard normal random effect, and their log weights."""
        if not self.effects_each:
            return np.zeros((2, 1))
        nodes = np.linspace(-_WIDEST_NODE, _WIDEST_NODE, self.growth.nodes)
        return np.array([nodes, -(nodes**2) / 2 - np.log(np.exp(-(nodes**2) / 2).sum())])

    def free_parameters(self, classes: int) -> int:
        by_class = np.isin(self.roles, (COEFFICIENT, BY_CLASS)).sum()
        return int(classes * by_class + np.sum(self.roles == SHARED))
