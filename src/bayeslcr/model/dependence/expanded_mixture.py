"""A model with local dependence, written out as a plain finite mixture.

A component is a class, a group of the direct effects and a quadrature node of the trait, with the
node varying fastest. One more component, the last, is that of the outliers, who answer uniformly at
random. Given the component, only items that pairs join depend on each other. Without local
dependence, the components are the classes.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.answer_sampler import IndependentBlock, ItemBlock, JointBlock, MeasuredBlock
from bayeslcr.model.dependence.components import (
    Distributions,
    component_weights,
    components,
    joint_probabilities,
)
from bayeslcr.model.dependence.effect_design import EffectDesign
from bayeslcr.model.measured import measured_family


@dataclass(frozen=True, eq=False)
class ExpandedMixture:
    """The components of a model with so many ``classes``.

    Methods take one value of the parameters: the (class, ...) ``base`` distributions, before any
    effects, and the (effect,) ``effects``.
    """

    design: EffectDesign
    classes: int

    @property
    def _shape(self) -> tuple[int, int, int]:
        return self.classes, len(self.design.dependence.group_shares), self.design.nodes.shape[1]

    @property
    def component_classes(self) -> Integers:
        """The (component,) class of each component. The outliers count as a further class."""
        classes = np.indices(self._shape)[0].ravel()
        return np.append(classes, self.classes) if self.design.dependence else classes

    def index(
        self,
        classes: NDArray[np.integer],
        groups: NDArray[np.integer],
        nodes: Integers,
        is_outlier: NDArray[np.bool_],
    ) -> Integers:
        """Return each respondent's component. The arguments broadcast against each other."""
        regular = np.ravel_multi_index((classes, groups, nodes), self._shape, mode="clip")
        return np.where(is_outlier, np.prod(self._shape), regular)

    def weights(self, shares: Floats, effects: Floats) -> Floats:
        """Return the (component,) mixture weights, given the (class,) shares.

        With a share e of outliers, they are (1 - e) times the class's share times the
        `component_weights`, and last e.
        """
        if not self.design.dependence:
            return shares
        outlier_share = self.design.outlier_share(effects)
        regular = np.outer(shares, component_weights(self.design)).ravel()
        return np.append((1 - outlier_share) * regular, outlier_share)

    def margins(self, base: Distributions, effects: Floats) -> Distributions:
        """Return every item's marginal distribution in each component, as (component, ...)."""
        if not self.design.dependence:
            return base
        profiles, means, sds = (
            array.reshape(np.prod(self._shape), -1)
            for array in components(self.design, base, effects[None])
        )
        levels = np.diff(self.design.first_answers)
        uniform = 1 / np.repeat(levels, levels)
        # A model with outliers has no measured item, so any moments will do for that component.
        return Distributions(
            np.vstack([profiles, uniform]), np.vstack([means, means[:1]]), np.vstack([sds, sds[:1]])
        )

    def blocks(self, base: Distributions, effects: Floats) -> list[ItemBlock]:
        """Return the blocks from which `draw_answers` draws every item.

        All the coded items are drawn from their margins, and then the `paired_blocks` replace some.
        """
        design, margins = self.design, self.margins(base, effects)
        levels = np.diff(design.first_answers)
        blocks: list[ItemBlock] = []
        if coded := np.flatnonzero(levels).tolist():
            blocks.append(IndependentBlock(coded, levels[coded], margins.profiles.astype(float)))
        for j, means, sds in zip(design.measured, margins.means.T, margins.sds.T, strict=True):
            family = measured_family(design.items[j])
            blocks.append(MeasuredBlock([j], family.distribution, means, sds))
        return blocks + self.paired_blocks(base, effects)

    def paired_blocks(self, base: Distributions, effects: Floats) -> list[ItemBlock]:
        """Return the joint distribution of each set of items that pairs join, by component."""
        if not self.design.dependence.pairs:
            return []
        joints = joint_probabilities(self.design, base, effects[None])
        blocks: list[ItemBlock] = []
        for cluster, joint in zip(self.design.clusters, joints, strict=True):
            if len(cluster.items) > 1:
                size = len(cluster.answers)
                probabilities = np.vstack([joint.reshape(-1, size), np.full(size, 1 / size)])
                blocks.append(JointBlock(cluster.items, cluster.answers, probabilities))
        return blocks
