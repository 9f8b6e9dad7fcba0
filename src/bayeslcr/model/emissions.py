"""The emissions: the distribution of a row's answers in each class.

Each item has a family, and a block of rows in the kernels' arrays, with one row for each of its
sufficient statistics and that statistic's natural parameter eta. A block for the normal items'
correlations may follow, or blocks of the effects of local dependence, and then a structure's.
This file converts between eta and the distributions that are reported.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.codebook import Codebook, Item
from bayeslcr.data.covariance import COVARIANCES, UNCONSTRAINED_INDEPENDENCE, correlated_items
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.local_dependence import LocalDependence
from bayeslcr.families import FAMILIES
from bayeslcr.families.base import Family, Measured, Standardisation
from bayeslcr.families.correlations import Correlations
from bayeslcr.families.effects import EFFECTS
from bayeslcr.families.normal import Normal
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.model.dependence.components import Distributions, averaged
from bayeslcr.model.dependence.effect_design import EffectDesign
from bayeslcr.model.measured import measured_family
from bayeslcr.model.parameters import ParameterBlock, offsets_of

_DIGITS = 6  # the decimals to which a standardised value is rounded


class MeasuredEmission(NamedTuple):
    """A measured item's family on the kernels' scale, its statistics' span, and that scale."""

    family: Measured
    span: slice
    standardisation: Standardisation


@dataclass(frozen=True, eq=False)
class Emissions:
    """The items of one model, and their local dependence.

    ``standardisations`` has the standardisation of each measured item.
    """

    items: tuple[Item, ...]
    standardisations: tuple[Standardisation, ...] = ()
    dependence: LocalDependence = field(default_factory=LocalDependence)
    covariance: str = UNCONSTRAINED_INDEPENDENCE
    has_statistics: ClassVar[bool] = True  # whether the items have sufficient statistics

    @classmethod
    def of(cls, codebook: Codebook, standardisations: list[Standardisation]) -> Self:
        return cls(
            codebook.items, tuple(standardisations), codebook.dependence, codebook.covariance
        )

    @classmethod
    def standardised(cls, dataset: Dataset) -> Self:
        """The emissions for fitting, on the scales in which the families state their priors."""
        codebook, items, dataset = dataset.codebook, dataset.codebook.items, dataset.occasions
        standardisations = [
            family.standardisation(column[present], dataset.counts[present])
            for family, (column, present) in zip(
                _measured_families(items), _columns(dataset.values), strict=True
            )
        ]
        return cls.of(codebook, standardisations)

    @classmethod
    def centred(cls, codebook: Codebook, values: Floats) -> Self:
        """Emissions for evaluating the likelihood of any rows, however few. They suit no prior.

        Values are only centred on their median, which avoids cancellation in their squares.
        """
        items, standardisations = codebook.items, []
        for family, (column, present) in zip(
            _measured_families(items), _columns(values), strict=True
        ):
            is_shifted = family.standardised and present.any()
            standardisations.append(
                Standardisation(float(np.median(column[present])) if is_shifted else 0.0)
            )
        return cls.of(codebook, standardisations)

    @cached_property
    def effect_design(self) -> EffectDesign:
        return EffectDesign(self.items, self.dependence)

    @cached_property
    def families(self) -> list[Family]:
        normal = Normal(COVARIANCES[self.covariance].is_shared)
        families = (FAMILIES[item.type] for item in self.items)
        return [normal if isinstance(family, Normal) else family for family in families]

    @cached_property
    def correlated(self) -> list[int]:
        """The positions of the items that are correlated within classes."""
        return correlated_items([item.type for item in self.items], self.covariance)

    @property
    def correlated_columns(self) -> Integers:
        """The positions of those items among the measured ones."""
        return np.cumsum(self.is_measured)[self.correlated] - 1

    @cached_property
    def correlations(self) -> Correlations:
        return Correlations(len(self.correlated), COVARIANCES[self.covariance].is_shared)

    @property
    def correlation_span(self) -> slice:
        """The rows of the correlations' block. There are none if no items are correlated."""
        return slice(int(self.item_offsets[len(self.items)]), self.first_effect)

    @property
    def is_locally_independent(self) -> bool:
        return len(self.blocks) == len(self.items)

    @cached_property
    def blocks(self) -> list[ParameterBlock]:
        """The items, any correlations, the effects that are always in, and the direct effects."""
        blocks = [
            ParameterBlock(
                f"item[{item.name}]",
                family.statistic_count if isinstance(family, Measured) else 1 + len(item.answers),
                family,
            )
            for family, item in zip(self.families, self.items, strict=True)
        ]
        if self.correlated:
            size = self.correlations.statistic_count
            blocks.append(ParameterBlock("correlations", size, self.correlations))
        sizes = [math.prod(effect.shape) for effect in self.effect_design.of_kind("direct")]
        names = ["effects", *(f"direct_effects[{item.name}]" for item in self.items)]
        for name, size in zip(names, [self.effect_design.size - sum(sizes), *sizes], strict=False):
            if size:
                blocks.append(ParameterBlock(name, size, EFFECTS, is_tied=True))
        return blocks

    @property
    def first_direct(self) -> int:
        """The first of the blocks that each hold one item's direct effects."""
        return len(self.blocks) - len(self.effect_design.of_kind("direct"))

    @cached_property
    def item_offsets(self) -> Integers:
        """The index at which each block starts, followed by the end of the last."""
        return offsets_of(self.blocks)

    def free_parameters(self, totals: Floats, classes: int) -> int:
        """Count the identified parameters. An answer whose (C,) total is zero adds none."""
        by_block = np.split(totals, self.item_offsets[1:-1])
        dependence = self.effect_design.size + self.correlations.free_parameters(classes)
        return dependence + sum(
            family.free_parameters(int(np.count_nonzero(sums[1:])), classes)
            for family, sums in zip(self.families, by_block, strict=False)
        )

    @property
    def first_effect(self) -> int:
        return int(self.item_offsets[-1]) - self.effect_design.size

    @property
    def effect_span(self) -> slice:
        return slice(self.first_effect, int(self.item_offsets[-1]))

    @cached_property
    def item_of(self) -> Integers:
        """The (C,) block to which each statistic belongs."""
        return np.repeat(np.arange(len(self.blocks)), np.diff(self.item_offsets))

    @cached_property
    def is_measured(self) -> Flags:
        """Whether each item is a number, rather than a coded answer."""
        return np.array([item.measured for item in self.items])

    @cached_property
    def not_conjugate(self) -> Flags:
        """Whether each item's prior is not conjugate."""
        return np.array([not family.conjugate for family in self.families])

    @cached_property
    def answers(self) -> Integers:
        """The indices of the answers' indicators, in the order of ``Draws.profiles``."""
        return np.setdiff1d(np.flatnonzero(~self._is_feature), self.item_offsets)

    @cached_property
    def features(self) -> Integers:
        """The indices of the measured items' statistics."""
        return np.flatnonzero(self._is_feature)

    @property
    def _is_feature(self) -> Flags:
        return self.is_measured[self.item_of[: self.correlation_span.start]]

    @cached_property
    def effect_units(self) -> Floats:
        """For each effect, the factor that converts it from the kernels' scale to the user's."""
        scales = dict(
            zip(
                self.effect_design.measured,
                (standardisation.scale for standardisation in self.standardisations),
                strict=True,
            )
        )
        factors = np.ones(self.effect_design.size)
        for effect in self.effect_design.effects:
            if effect.bases:
                factors[effect.span] = scales.get(effect.bases[0].item, 1.0)
        return factors

    @cached_property
    def measures(self) -> list[MeasuredEmission]:
        """The measured items, in the order of ``Draws.means``."""
        spans = [
            slice(*self.item_offsets[item : item + 2]) for item in np.flatnonzero(self.is_measured)
        ]
        families = _measured_families(self.standardised_items)
        return list(map(MeasuredEmission, families, spans, self.standardisations))

    @cached_property
    def standardised_items(self) -> tuple[Item, ...]:
        """The items, with their limits on the kernels' scale."""
        items = list(self.items)
        for j, scale in zip(np.flatnonzero(self.is_measured), self.standardisations, strict=True):
            items[j] = items[j].within(scale.applied(items[j].limits))
        return tuple(items)

    def in_units(self, values: Floats) -> Floats:
        """Convert (row, measured item) values from the user's scale to the kernels'."""
        centres, scales = np.reshape(self.standardisations, (-1, 2)).T
        return (values - centres) / scales

    def rounded(self, values: Floats) -> Floats:
        """As `in_units`, but rounded, so that a change of units gives the very same draws.

        A value at a limit is not rounded, so that it stays there.
        """
        result = self.in_units(values)
        for measure, column in zip(self.measures, result.T, strict=True):
            np.copyto(column, column.round(_DIGITS), where=~measure.family.is_censored(column))
        return result

    def statistics(self, values: Floats) -> tuple[list[Floats], Floats]:
        """Compute the measured items' sufficient statistics, from values on the kernels' scale.

        Returns an (N,) column for each statistic, which is 0 where the value is missing, and
        ``Rows.constants``: each row's log base measure, with the Jacobian of the standardisation.
        """
        features, constants = [], np.zeros(len(values))
        for measure, (column, present) in zip(self.measures, _columns(values), strict=True):
            family, given = measure.family, column[present]
            block = np.zeros((family.statistic_count, len(values)))
            block[:, present] = family.features(given)
            features += list(block)
            log_jacobian = -np.log(measure.standardisation.scale) * ~family.is_censored(given)
            constants[present] += family.log_constant(given) + log_jacobian
        return features, constants

    def describe(self, eta: NDArray[np.floating]) -> Distributions:
        """Convert (draw, class, C) natural parameters to profiles, means and sds, as in `Draws`.

        Under local dependence they are marginal: those of the respondents who are not outliers,
        averaged over the trait and the groups.
        """
        base = self.base(eta)
        return (
            averaged(self.effect_design, base, self.effects(eta[:, 0])) if self.dependence else base
        )

    def curves(self, eta: NDArray[np.floating]) -> Floats:
        """Extract ``Draws.curves`` from (..., C) natural parameters. Only trajectories have any."""
        return np.zeros((*eta.shape[:-1], 0))

    def features_of_classes(self, eta: Floats) -> Floats:
        """Return (feature, class) numbers of about unit size, from (C, class) eta."""
        means = [np.arcsinh(family.moments(eta[span])[0]) for family, span, _ in self.measures]
        return np.vstack([np.exp(eta[self.answers]), *means])

    def effects(self, eta: NDArray[np.floating]) -> Floats:
        """Extract the effects, on the user's scale, from (..., C) natural parameters."""
        return eta[..., self.effect_span] * self.effect_units

    def item_correlations(self, eta: NDArray[np.floating]) -> Floats:
        """Extract the (..., pair) correlations from (..., C) natural parameters."""
        if not self.correlated:
            return np.zeros((*eta.shape[:-1], 0))
        return self.correlations.correlations(eta[..., self.correlation_span].astype(float))

    def base(self, eta: NDArray[np.floating]) -> Distributions:
        """Convert (..., C) natural parameters to profiles, means and sds, ignoring any effects."""
        means, sds = np.zeros((2, *eta.shape[:-1], len(self.measures)))
        for j, (family, span, standardisation) in enumerate(self.measures):
            mean, sd = family.moments(np.moveaxis(eta[..., span], -1, 0).astype(float))
            means[..., j] = standardisation.centre + standardisation.scale * mean
            sds[..., j] = standardisation.scale * sd
        return Distributions(np.exp(eta.take(self.answers, axis=-1), dtype=np.float32), means, sds)

    def natural_parameters(
        self,
        base: Distributions,
        correlations: Floats,
        effects: Floats,
        curves: Floats,
        out: Floats,
    ) -> None:
        """Invert `base`, `item_correlations`, `effects` and `curves`, into (draw, C, class)."""
        if self.correlated:
            out[:, self.correlation_span] = self.correlations.table(correlations).mT
        out[:, self.answers] = np.log(np.maximum(base.profiles, np.float32(1e-37))).mT
        for j, (family, span, standardisation) in enumerate(self.measures):
            mean = (base.means[..., j] - standardisation.centre) / standardisation.scale
            out[:, span] = family.table(mean, base.sds[..., j] / standardisation.scale).swapaxes(
                0, 1
            )
        out[:, self.effect_span] = (effects / self.effect_units)[..., None]

    def unscaled(self) -> Self:
        """The same emissions, reporting measured items on the kernels' scale and not the user's."""
        standardisations = (Standardisation(),) * len(self.standardisations)
        return replace(self, items=self.standardised_items, standardisations=standardisations)


def _measured_families(items: tuple[Item, ...]) -> list[Measured]:
    return [measured_family(item) for item in items if item.measured]


def _columns(values: Floats) -> Iterator[tuple[Floats, Flags]]:
    """Yield each measured item's values, and which rows have one."""
    return ((column, ~np.isnan(column)) for column in values.T)
