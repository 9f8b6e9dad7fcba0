"""A model is its emissions and its structure.

The emissions give the likelihood of a row's answers in each class. The structure gives the
distribution of the classes, and says which of them are exchangeable.
``reference.py`` has the likelihood that the two make, and ``combinations.py`` says which options
cannot be combined.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.diagnostic_tests import CLASS_NAMES
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.curves.emissions import emissions_type
from bayeslcr.model.emissions import Emissions
from bayeslcr.model.observations import Observations
from bayeslcr.model.parameters import ParameterBlock, offsets_of
from bayeslcr.model.structures.base import Structure
from bayeslcr.model.structures.groups import GroupStructure
from bayeslcr.model.structures.mixture import MixtureStructure
from bayeslcr.model.structures.transitions import TransitionStructure


def structure_of(codebook: Codebook) -> Structure:
    """Return the structure that a codebook describes."""
    if codebook.waves:
        return TransitionStructure(len(codebook.design.columns), codebook.waves)
    names = CLASS_NAMES if codebook.tests.has_priors else codebook.known.names
    if (group_classes := codebook.multilevel.classes) > 1:
        return GroupStructure(len(codebook.design.columns), names, group_classes)
    return MixtureStructure(len(codebook.design.columns), names)


@dataclass(frozen=True, eq=False)
class Model:
    """A model for any number of classes."""

    emissions: Emissions
    structure: Structure

    @classmethod
    def of(cls, dataset: Dataset) -> "Model":
        """The model that is fitted to a data set, on the scales in which its priors are stated."""
        structure = structure_of(dataset.codebook).standardised(dataset)
        return cls(emissions_type(dataset.codebook).standardised(dataset), structure)

    @cached_property
    def blocks(self) -> list[ParameterBlock]:
        return [*self.emissions.blocks, *self.structure.blocks]

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each block's rows in the (C + P, class) matrix of parameters, by the block's name."""
        ends = pairwise(offsets_of(self.blocks))
        return {block.name: slice(*span) for block, span in zip(self.blocks, ends, strict=True)}

    @cached_property
    def item_offsets(self) -> Integers:
        """The row at which each block but the coefficients starts, followed by C."""
        return offsets_of(self.blocks[:-1])

    @cached_property
    def block_of(self) -> Integers:
        """The (C,) block to which each of those rows belongs."""
        return np.repeat(np.arange(len(self.blocks) - 1), np.diff(self.item_offsets))

    @property
    def structure_span(self) -> slice:
        """The structure's rows among those C."""
        return slice(int(self.emissions.item_offsets[-1]), int(self.item_offsets[-1]))

    @property
    def has_items_alone(self) -> bool:
        """Whether those are all the rows of items: with no dependence, waves, curves or groups."""
        emissions = self.emissions
        return emissions.has_statistics and len(self.item_offsets) == len(emissions.items) + 1

    def observe(
        self, dataset: Dataset, values: Floats, design: Floats, rows: Integers | slice = slice(None)
    ) -> Observations:
        """Take some ``rows`` of a data set, with their rescaled ``values`` and their ``design``."""
        known = None if dataset.known is None else dataset.known[rows]
        times = None if dataset.times is None else dataset.times[rows]
        observations = Observations(
            dataset.answers[rows], values, design, dataset.groups[rows], known, times=times
        )
        return self.structure.observe(observations, dataset, rows)

    def free_parameters(self, totals: Floats, classes: int) -> int:
        """Count the identified parameters, given the data's (C,) summed sufficient statistics."""
        emissions, structure = self.emissions, self.structure
        return emissions.free_parameters(totals, classes) + structure.free_parameters(classes)
