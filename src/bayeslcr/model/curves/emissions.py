"""The emissions of a study of trajectories, in which a row is a person with all their visits."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.growth import Growth
from bayeslcr.families.base import ItemPrior, Standardisation
from bayeslcr.families.curves import SCALES
from bayeslcr.kernels.likelihood.curves.common import (
    BY_CLASS,
    COEFFICIENT,
    NORMALISER,
    WORKING_INFORMATION,
)
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.curves.design import CurveDesign, scale_of
from bayeslcr.model.curves.parameters import CurveParameters
from bayeslcr.model.dependence.components import Distributions
from bayeslcr.model.emissions import Emissions
from bayeslcr.model.measured import measured_family
from bayeslcr.model.observations import Observations
from bayeslcr.model.parameters import ParameterBlock

LEAST_DISPERSION = 1e-3  # a residual sd in the item's sds, or 1 / sqrt(size)


@dataclass(frozen=True, eq=False)
class CurveEmissions(Emissions):
    """Each item has curves in time for each class, and each person has random effects.

    What a model of one time reports as the items' distributions is here those at ``growth.origin``.
    """

    growth: Growth = field(default_factory=Growth)
    has_statistics = False

    @classmethod
    def of(cls, codebook: Codebook, standardisations: list[Standardisation]) -> Self:
        return replace(super().of(codebook, standardisations), growth=codebook.growth)

    @cached_property
    def design(self) -> CurveDesign:
        return CurveDesign(self.items, self.growth, self.covariance)

    @cached_property
    def blocks(self) -> list[ParameterBlock]:
        return self.design.blocks

    @cached_property
    def features(self) -> Integers:
        return np.zeros(0, np.int64)

    def free_parameters(self, totals: Floats, classes: int) -> int:
        return self.design.free_parameters(classes)

    def responses(self, observations: Observations) -> Floats:
        """Join the answers and the values as (person, visit, item), with NaN where missing."""
        answers = observations.answers
        responses = np.empty((*answers.shape[:2], len(self.items)))
        responses[..., ~self.is_measured] = np.where(answers < 0, np.nan, answers)
        responses[..., self.is_measured] = observations.values
        return responses

    def priors(self, values: Floats, counts: Floats) -> Iterator[ItemPrior]:
        """Yield each block's prior, given the (occasion, measured item) values and their counts.

        A count's level is centred on the log of its mean. A residual sd that differs by class has
        the floor of the item's family, as a class could otherwise collapse onto tied values.
        """
        design, columns = self.design, iter(values.T)
        constants = np.zeros(len(design.roles))  # at each block's first position
        for item, places in zip(self.items, design.places, strict=True):
            if not item.measured:
                continue
            column = next(columns)
            given, sizes = column[~np.isnan(column)], counts[~np.isnan(column)]
            least = LEAST_DISPERSION
            if scale_of(item) == "count":
                constants[places.coefficients - 1] = np.log(np.average(given, weights=sizes))
            elif design.roles[places.dispersion] == BY_CLASS:
                least = measured_family(item).least_sd(given, sizes)
                least /= Standardisation.of(given, sizes).scale
            if places.dispersion >= 0:
                constants[places.dispersion] = least**2
        for block, first in zip(self.blocks, self.item_offsets, strict=False):
            sign = -1 if block.family is SCALES and block.is_tied else 1
            yield ItemPrior(sign * design.prior_sds[first : first + block.size], constants[first])

    @cached_property
    def _to_user(self) -> tuple[Floats, Floats]:
        """The (C,) origins and units that take eta to the user's scale."""
        design = self.design
        origins, units = np.zeros(len(design.roles)), np.ones(len(design.roles))
        for j, scale in zip(np.flatnonzero(self.is_measured), self.standardisations, strict=True):
            origins[design.places[j].coefficients] = scale.centre
            units[design.item_of == j] = scale.scale
        units[[it.correlation for it in design.places if it.correlation >= 0]] = 1.0
        return origins, units

    def curves(self, eta: NDArray[np.floating]) -> Floats:
        origins, units = self._to_user
        return (origins + units * eta)[..., self.design.stored]

    def describe(self, eta: NDArray[np.floating]) -> Distributions:
        return CurveParameters(self.design, self.curves(eta)).distributions(self.growth.origin)

    def features_of_classes(self, eta: Floats) -> Floats:
        return np.arcsinh(eta[self.design.roles == COEFFICIENT])

    def natural_parameters(
        self,
        base: Distributions,
        correlations: Floats,
        effects: Floats,
        curves: Floats,
        out: Floats,
    ) -> None:
        design, (origins, units) = self.design, self._to_user
        out[:, design.stored] = ((curves - origins[design.stored]) / units[design.stored]).mT
        for j, at in enumerate(np.flatnonzero(design.roles == NORMALISER)):
            coefficients = out[:, at + 1 : self.item_offsets[j + 1]]
            out[:, at] = -WORKING_INFORMATION * np.sum(coefficients**2, axis=1) / 2


def emissions_type(codebook: Codebook) -> type[Emissions]:
    """Return the kind of emissions that a codebook describes."""
    return CurveEmissions if codebook.growth else Emissions
