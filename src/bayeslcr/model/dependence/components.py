"""The items' distributions in each group and at each node of the trait, and their averages.

In class k, group c and at the trait's node t, a cluster of items has the joint answer s with

    log P(s | k, c, t) = sum_j log base_kj(s_j) + shift_s(c, t) + constant,
    shift_s(c, t) = common_s + group_cs + slope_s (t + mean_c).

The terms are those of `EffectDesign.terms`. A measured item has a shift of the same form, which its
family applies to the mean and sd.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from bayeslcr.kernels.likelihood.dependence_terms import COMMON, FIRST_GROUP, SLOPE
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.dependence.effect_design import Cluster, EffectDesign
from bayeslcr.model.measured import measured_family

_BLOCK = 2**20  # numbers worked on at once


class Distributions(NamedTuple):
    """The items' (..., answer) probabilities, and (..., measured item) means and sds."""

    profiles: NDArray[Any]  # in single precision, if they are stored
    means: Floats
    sds: Floats


def component_weights(design: EffectDesign) -> Floats:
    """Return the (group, node) weights: the group's overall share times the node's weight."""
    shares = np.array(design.dependence.group_shares)
    return np.outer(shares / shares.sum(), np.exp(design.nodes[1]))


def joint_probabilities(design: EffectDesign, base: Distributions, effects: Floats) -> list[Floats]:
    """Return P(s | k, c, t) for each cluster, as (..., group, node, joint answer).

    The leading axes of ``base`` and ``effects`` broadcast against each other.
    """
    shifts = _shifts(design, effects)
    log_base = np.log(np.maximum(base.profiles, 1e-37, dtype=float))
    joint = []
    for cluster in design.clusters:
        logits = log_base[..., _profile_columns(design, cluster)].sum(axis=-1)
        joint.append(softmax(logits[..., None, None, :] + shifts[..., cluster.states], axis=-1))
    return joint


def components(design: EffectDesign, base: Distributions, effects: Floats) -> Distributions:
    """Return each item's marginal distribution, as (..., group, node, answer or measured item)."""
    shifts = _shifts(design, effects)[..., design.states :]
    shape = np.broadcast_shapes((*base.means.shape[:-1], 1, 1), shifts.shape[:-1])
    profiles = np.zeros((*shape, base.profiles.shape[-1]))
    for cluster, joint in zip(
        design.clusters, joint_probabilities(design, base, effects), strict=True
    ):
        profile_columns = _profile_columns(design, cluster)
        for answers, columns in zip(cluster.answers.T, profile_columns.T, strict=True):
            is_single = len(cluster.items) == 1
            margin = joint if is_single else joint @ np.eye(answers.max() + 1)[answers]
            profiles[..., columns.min() : columns.max() + 1] = margin
    means, sds = np.zeros((2, *shape, len(design.measured)))
    for j, position in enumerate(design.measured):
        moments = base.means[..., None, None, j], base.sds[..., None, None, j]
        family = measured_family(design.items[position])
        means[..., j], sds[..., j] = family.shifted(*moments, shifts[..., j])
    return Distributions(profiles, means, sds)


def averaged(design: EffectDesign, base: Distributions, effects: Floats) -> Distributions:
    """Return each class's distributions, averaged over groups and the trait, without outliers.

    The arrays of ``base`` and of the result are (draw, class, ...), and ``effects`` is (draw,
    effect). A measured item's variance follows from the law of total variance.
    """
    weights = component_weights(design)
    size_per_draw = base.means.shape[1] * weights.size * design.term_shape[1]
    step = max(1, _BLOCK // size_per_draw)
    result = Distributions(*map(np.zeros_like, base))
    for first in range(0, len(effects), step):
        chunk = slice(first, first + step)
        part = components(
            design, Distributions(*(array[chunk] for array in base)), effects[chunk, None]
        )
        profiles, means = (np.einsum("dcgnk,gn->dck", array, weights) for array in part[:2])
        squares = part.sds**2 + (part.means - means[:, :, None, None]) ** 2
        result.profiles[chunk], result.means[chunk] = profiles, means
        result.sds[chunk] = np.sqrt(np.einsum("dcgnk,gn->dck", squares, weights))
    return result


def _shifts(design: EffectDesign, effects: Floats) -> Floats:
    """Return shift(c, t) as (..., group, node, joint answer or measured item)."""
    terms = design.terms(effects)
    traits = design.nodes[0] + terms[..., FIRST_GROUP:, -1:]
    fixed = terms[..., [COMMON], :-1] + terms[..., FIRST_GROUP:, :-1]
    return fixed[..., None, :] + traits[..., None] * terms[..., None, [SLOPE], :-1]


def _profile_columns(design: EffectDesign, cluster: Cluster) -> NDArray[np.int64]:
    """Return the (joint answer, item) positions of a cluster's answers in ``Draws.profiles``."""
    return design.first_answers[list(cluster.items)] + cluster.answers
