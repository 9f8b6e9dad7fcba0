"""A model is its emissions and its structure.

The emissions give the likelihood of a row's answers in each class. The structure gives the
distribution of the classes, and says which rows are independent and which classes exchangeable.
``reference.py`` has the likelihood that the two make, and ``combinations.py`` says which options
cannot be combined.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.diagnostic_tests import CLASS_NAMES
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.emissions import Emissions
from bayeslcr.model.parameters import ParameterBlock, offsets_of
from bayeslcr.model.structures.base import Structure
from bayeslcr.model.structures.mixture import MixtureStructure


def structure_of(codebook: Codebook) -> Structure:
    """Return the structure that a codebook describes."""
    names = CLASS_NAMES if codebook.tests.has_priors else codebook.known.names
    return MixtureStructure(len(codebook.design.columns), names)


@dataclass(frozen=True, eq=False)
class Model:
    """A model for any number of classes."""

    emissions: Emissions
    structure: Structure

    @classmethod
    def of(cls, dataset: Dataset) -> "Model":
        """The model that is fitted to a data set, on the scales in which its priors are stated."""
        return cls(Emissions.standardised(dataset), structure_of(dataset.codebook))

    @cached_property
    def blocks(self) -> list[ParameterBlock]:
        return [*self.emissions.blocks, *self.structure.blocks]

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each block's rows in the (C + P, class) matrix of parameters, by the block's name."""
        ends = pairwise(offsets_of(self.blocks))
        return {block.name: slice(*span) for block, span in zip(self.blocks, ends, strict=True)}

    def free_parameters(self, totals: Floats, classes: int) -> int:
        """Count the identified parameters, given the data's (C,) summed sufficient statistics."""
        emissions, structure = self.emissions, self.structure
        return emissions.free_parameters(totals, classes) + structure.free_parameters(classes)
