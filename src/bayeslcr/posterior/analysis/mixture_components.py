"""Each respondent's mixture component in each posterior draw, and replicated answers given it.

The components are those of `ExpandedMixture`: the classes, or with local dependence their
combinations with a group and a node of the trait, and the outliers. In a panel study a
respondent has a component at each wave, and the waves that they attended are replicated.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.numerics.arrays import Integers
from bayeslcr.model.answer_sampler import IndependentBlock, draw_answers
from bayeslcr.model.dependence.effect_design import EffectDesign
from bayeslcr.model.dependence.expanded_mixture import ExpandedMixture
from bayeslcr.posterior.analysis.banded import Banded
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.occasions import occasion_rows
from bayeslcr.sampling.draws import Draws


@dataclass(frozen=True, eq=False)
class ComponentDraws:
    """Draws of the parameters, each with a draw of the respondents' components given the data."""

    mixture: ExpandedMixture
    draws: Draws
    components: NDArray[np.integer]  # (draw, occasion), with each respondent's occasions together
    paths: NDArray[np.int8]  # (draw, respondent, wave) the classes, at missed waves too

    @classmethod
    def sample(
        cls,
        rng: np.random.Generator,
        dataset: Dataset,
        rows: Integers,
        repeats: Integers,
        draws: Draws,
    ) -> "ComponentDraws":
        """Draw the components of ``repeats`` respondents from each of these distinct ``rows``."""
        design = EffectDesign(dataset.codebook.items, dataset.codebook.dependence)
        mixture = ExpandedMixture(design, draws.shares.shape[1])
        classifier = Classifier.of(dataset, rows, repeats)
        paths, nodes = classifier.paths(rng, draws, repeats)
        respondents = np.repeat(rows, repeats)
        people, waves = np.nonzero(dataset.attended[respondents])
        classes = paths[:, people, waves]
        if not design.dependence:
            return cls(mixture, draws, classes, paths)
        groups = dataset.occasions.groups[occasion_rows(dataset, respondents)]
        nodes = nodes[:, people]
        return cls(mixture, draws, mixture.index(classes, groups, nodes, nodes < 0), paths)

    def profiles(self, banded: Banded) -> Iterator[NDArray[np.float32]]:
        """Yield each draw's (component, indicator) probabilities of the answers and bands."""
        if not self.mixture.design.dependence:
            return iter(banded.profiles(self.draws.base))
        draws = (self.draws[index] for index in range(len(self.draws)))
        return (banded.profiles(self.mixture.margins(draw.base, draw.effects)) for draw in draws)

    def replicate(
        self, rng: np.random.Generator, index: int, profiles: NDArray[np.float32], levels: Integers
    ) -> NDArray[np.int8]:
        """Draw (item, occasion) answers and bands from one posterior draw's ``profiles``."""
        draw = self.draws[index]
        blocks = [
            IndependentBlock(range(len(levels)), levels, profiles),
            *self.mixture.paired_blocks(draw.base, draw.effects),
        ]
        return np.array(draw_answers(rng, blocks, self.components[index]), np.int8)
