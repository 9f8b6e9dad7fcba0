"""The joint answers of the items' clusters, and the linear map from the effects to their terms."""

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from bayeslcr.data.codebook import Item
from bayeslcr.data.local_dependence import LocalDependence
from bayeslcr.data.predictors.design import crossed
from bayeslcr.kernels.likelihood.dependence_terms import (
    COMMON,
    FIRST_GROUP,
    LOGISTIC_SD,
    OUTLIER_SHAPE,
    SLOPE,
)
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE
from bayeslcr.model.dependence.effects import Effect, Kind, list_effects, margins_of

_TRAIT_RANGE = 5.0  # the outermost quadrature node, in sds of the trait
_FEWEST_NODE_BLOCKS, _MOST_NODE_BLOCKS = 2, 8  # vector blocks of quadrature nodes
_STEPS_OF_A_MEASUREMENT = 15


class Cluster(NamedTuple):
    """A set of coded items that pairs join, or a single coded item."""

    items: tuple[int, ...]
    answers: Integers  # (joint answer, item)
    states: slice  # the positions of its joint answers among those of all the clusters


class TermEntries(NamedTuple):
    """The non-zero entries of the sparse map from effects to terms, each an (entry,) array."""

    kinds: Integers  # the term's row
    units: Integers  # the term's column
    effects: Integers  # the effect's position
    attenuated: Integers  # 1 if the effect l enters as sqrt(1.7^2 + l^2) - 1.7, and else 0
    multipliers: Floats


@dataclass(frozen=True, eq=False)
class EffectDesign:
    """The map from the effects of local dependence to the terms that they add to the log odds.

    The terms form a matrix of `term_shape`. Its rows, or kinds, are the slope on the trait, the
    term common to all groups, and one term for each group. Its columns, or units, are the clusters'
    joint answers and then the measured items. A last column holds each group's mean of the trait
    and, in the common row, the normal score of the outliers' share.
    """

    items: tuple[Item, ...]
    dependence: LocalDependence

    @cached_property
    def effects(self) -> list[Effect]:
        return list_effects(self.items, self.dependence)

    def of_kind(self, kind: Kind) -> list[Effect]:
        return [effect for effect in self.effects if effect.kind == kind]

    @property
    def size(self) -> int:
        """The number of scalar effects."""
        return self.effects[-1].span.stop if self.effects else 0

    @cached_property
    def clusters(self) -> list[Cluster]:
        clusters, start = [], 0
        for positions in self.dependence.clusters(self._positions(measured=False)):
            levels = [len(self.items[j].answers) for j in positions]
            answers = np.indices(levels).reshape(len(positions), -1).T
            clusters.append(Cluster(positions, answers, slice(start, start + len(answers))))
            start += len(answers)
        return clusters

    @cached_property
    def first_answers(self) -> Integers:
        """The (item + 1,) offsets of the items' answers in ``Draws.profiles``."""
        return np.cumsum([0, *(len(item.answers) for item in self.items)])

    @property
    def states(self) -> int:
        """The number of joint answers in all the clusters."""
        return self.clusters[-1].states.stop if self.clusters else 0

    @cached_property
    def measured(self) -> list[int]:
        """The positions of the measured items."""
        return self._positions(measured=True)

    def _positions(self, measured: bool) -> list[int]:
        return [j for j, item in enumerate(self.items) if item.measured == measured]

    @property
    def term_shape(self) -> tuple[int, int]:
        return FIRST_GROUP + len(self.dependence.group_shares), self.states + len(self.measured) + 1

    @cached_property
    def nodes(self) -> Floats:
        """The (2, node) quadrature rule: evenly spaced values of the trait, and their log weights.

        The more steps the items have in all, the narrower a respondent's posterior for the trait,
        so the closer the nodes must be.
        """
        if not self.dependence.trait:
            return np.zeros((2, 1))
        loaded = (item for item in self.items if item.has_order)
        steps = sum(
            _STEPS_OF_A_MEASUREMENT if item.measured else len(item.answers) - 1 for item in loaded
        )
        blocks = int(
            np.clip(math.ceil(math.sqrt(steps) / 3), _FEWEST_NODE_BLOCKS, _MOST_NODE_BLOCKS)
        )
        values = np.linspace(-_TRAIT_RANGE, _TRAIT_RANGE, blocks * BLOCK_SIZE)
        return np.array([values, special.log_softmax(-(values**2) / 2)])

    @cached_property
    def entries(self) -> TermEntries:
        parts = [part for effect in self.effects for part in self._entries_of(effect)]
        return TermEntries._make(map(np.concatenate, zip(*parts, strict=True)))

    def _entries_of(self, effect: Effect) -> list[TermEntries]:
        """Return one effect's entries: the products of its bases' columns and group contrasts.

        A coded item's loading l also adds -h_y (sqrt(1.7^2 + l^2) - 1.7) to the common term of
        answer y, with h the summed thresholds. That roughly undoes the attenuation of the item's
        marginal log odds by the trait.
        """
        units, answers = self._units_of([basis.item for basis in effect.bases])
        by_unit = np.ones((len(units), 1))
        for basis, y in zip(effect.bases, answers, strict=True):
            by_unit = crossed([by_unit, basis.columns[y]])
        first = {"loading": SLOPE, "pair": COMMON, "outliers": COMMON}.get(effect.kind, FIRST_GROUP)
        values = np.einsum("ub,gh->gubh", by_unit, effect.by_group)
        values = values.reshape(*values.shape[:2], -1)
        group, unit, column = np.nonzero(values)
        multipliers = values[group, unit, column]
        entries = [
            TermEntries(first + group, units[unit], effect.start + column, 0 * unit, multipliers)
        ]
        if effect.kind == "loading" and not self.items[item := effect.bases[0].item].measured:
            ones = np.ones_like(units)
            offsets = -self._summed_thresholds[item][answers[0]]
            entries.append(TermEntries(COMMON * ones, units, effect.start * ones, ones, offsets))
        return entries

    def _units_of(self, items: list[int]) -> tuple[Integers, list[Integers]]:
        """Return the units that an effect on these items enters, and each item's answer in them."""
        if not items:
            return np.array([self.term_shape[1] - 1]), []
        if self.items[items[0]].measured:
            return np.array([self.states + self.measured.index(items[0])]), [np.zeros(1, int)]
        cluster = self._cluster_of[items[0]]
        answers = [cluster.answers[:, cluster.items.index(j)] for j in items]
        return np.arange(cluster.states.start, cluster.states.stop), answers

    @cached_property
    def _cluster_of(self) -> dict[int, Cluster]:
        return {j: cluster for cluster in self.clusters for j in cluster.items}

    @cached_property
    def _summed_thresholds(self) -> dict[int, Floats]:
        """By item, h_y = sum over a < y of Phi^-1(P(answer <= a)), at the item's margins."""
        return {
            j: np.append(0.0, special.ndtri(shares.cumsum()[:-1]).cumsum())
            for j, shares in margins_of(self.items, self.dependence).items()
        }

    def terms(self, effects: Floats) -> Floats:
        """Map (..., effect) values to the (..., kind, unit + 1) terms."""
        if not self.size:
            return np.zeros((*effects.shape[:-1], *self.term_shape))
        flat = effects.reshape(-1, self.size)
        extended = np.hstack([flat, np.hypot(LOGISTIC_SD, flat) - LOGISTIC_SD])
        return (self._map @ extended.T).T.reshape(*effects.shape[:-1], *self.term_shape)

    @cached_property
    def _map(self) -> sparse.csr_array:
        entries, shape = self.entries, self.term_shape
        indices = (
            entries.kinds * shape[1] + entries.units,
            entries.effects + entries.attenuated * self.size,
        )
        return sparse.csr_array((entries.multipliers, indices), (math.prod(shape), 2 * self.size))

    def outlier_share(self, effects: Floats) -> Floats:
        """Return the (...) share 1 - Phi(-z)^(1 / b), which is Beta(1, b) if z is N(0, 1)."""
        if not self.dependence.outliers:
            return np.zeros(effects.shape[:-1])
        z = effects[..., self.of_kind("outliers")[0].start]
        return -np.expm1(special.log_ndtr(-z) / OUTLIER_SHAPE)

    def information(self, by_item: list[Floats], respondents: float, share: float) -> Floats:
        """Approximate each effect's Fisher information, were the classes known.

        It is the number of respondents times the within-class variance of each of the effect's
        bases and of its group contrast. ``by_item`` has a coded item's (answer, class) counts, or a
        measured item's information about its shift. ``share`` is the share of outliers.
        """
        weights = np.divide(self.dependence.group_shares, sum(self.dependence.group_shares))
        information = np.zeros(self.size)
        for effect in self.effects:
            factors = [
                _sums_of_squares(basis.columns, by_item[basis.item]) / respondents
                for basis in effect.bases
            ]
            factors.append(weights @ effect.by_group**2 if len(effect.by_group) > 1 else np.ones(1))
            information[effect.span] += respondents * reduce(np.multiply.outer, factors).ravel()
            if effect.kind == "outliers":  # The share's log changes about as fast as z.
                information[effect.span] *= max(share, 1 / respondents)
        return information


def _sums_of_squares(columns: Floats, counts: Floats) -> Floats:
    """Return each basis column's sum of squares within classes, from (answer, class) counts."""
    if not counts.ndim:
        return np.array([counts])
    sums = columns.T @ counts
    return (columns.T**2 @ counts - sums**2 / (counts.sum(axis=0) + 1e-9)).sum(axis=1).clip(0)
