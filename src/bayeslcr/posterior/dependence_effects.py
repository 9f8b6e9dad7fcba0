"""Loadings, pair effects, trait means and direct effects, as users read them.

The sampler holds these in centred bases (``model/dependence/effects.py``). They are reported as
contrasts: each answer or group against the first, or one step up an ordered scale.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from bayeslcr.data.codebook import Codebook, Item
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.dependence.effect_design import EffectDesign
from bayeslcr.model.dependence.effects import Basis, Kind
from bayeslcr.sampling.draws import Draws

PER_STEP, SHIFT = "per step", "shift"

# The parts of a contrast's label, for each kind of effect.
LEVELS: dict[Kind, list[str]] = {
    "loading": ["item"],
    "pair": ["item", "other", "answers", "other_answers"],
    "trait mean": ["group"],
    "direct": ["item", "answers", "group"],
}


class EffectContrasts(NamedTuple):
    """The contrasts of all the effects of one kind."""

    labels: list[tuple[str, ...]]  # with the parts that `LEVELS` names
    values: Floats  # (..., contrast)


def contrasts(codebook: Codebook, effects: Floats, kind: Kind) -> EffectContrasts:
    """Convert (..., effect) draws in the sampler's coding to the contrasts of one kind."""
    design, groups = EffectDesign(codebook.items, codebook.dependence), codebook.dependence.groups
    labels, parts = list[tuple[str, ...]](), [np.zeros((*effects.shape[:-1], 0))]
    for effect in design.of_kind(kind):
        items = [codebook.items[basis.item] for basis in effect.bases]
        axes = list(map(_answer_contrasts, items, effect.bases))
        if kind in ("direct", "trait mean"):
            axes.append(_against_first(groups))
        matrices = [matrix for _, matrix in axes]
        if len(matrices) == len(items):  # All the groups share the effect.
            matrices.append(np.ones((1, 1)))
        parts.append(effect.contrasts(effects, matrices))
        names = [item.name for item in items]
        labels += [(*names, *texts) for texts in product(*(texts for texts, _ in axes))]
    labels = [label[: len(LEVELS[kind])] for label in labels]
    return EffectContrasts(labels, np.concatenate(parts, axis=-1))


def labels(codebook: Codebook, kind: Kind) -> list[tuple[str, ...]]:
    """Return the labels that `contrasts` gives, which do not depend on the draws."""
    size = EffectDesign(codebook.items, codebook.dependence).size
    return contrasts(codebook, np.zeros(size), kind).labels


def _answer_contrasts(item: Item, basis: Basis) -> tuple[list[str], Floats]:
    """Return the labels and the (contrast, answer) matrix by which an item's effect is reported."""
    if item.measured:
        return [SHIFT], np.ones((1, 1))
    texts, matrix = _against_first(item.answers)
    if basis.columns.shape[1] < len(texts):
        return [PER_STEP], matrix[:1]
    return texts, matrix


def _against_first(levels: tuple[str, ...]) -> tuple[list[str], Floats]:
    identity = np.eye(len(levels))
    return [f"{level} vs {levels[0]}" for level in levels[1:]], identity[1:] - identity[0]


def oriented(codebook: Codebook, draws: Draws) -> Draws:
    """Resolve the trait's sign, so that in every draw most loadings tend to be positive.

    Negating all the loadings and trait means changes neither the likelihood nor the prior. They are
    negated in the draws whose loadings point against the leading eigenvector of the loadings'
    second moments, and that vector is signed so that most of its entries are positive.
    """
    design = EffectDesign(codebook.items, codebook.dependence)
    if not codebook.dependence.trait:
        return draws
    loadings = draws.effects[..., [effect.start for effect in design.of_kind("loading")]]
    for at, effect in enumerate(design.of_kind("loading")):
        if codebook.items[effect.bases[0].item].measured:  # Its units must not count.
            loadings[..., at] /= np.sqrt(np.mean(loadings[..., at] ** 2))
    flat = loadings.reshape(-1, loadings.shape[-1])
    axis = np.linalg.eigh(flat.T @ flat)[1][:, -1]
    is_backwards = loadings @ axis * np.copysign(1, np.sign(axis).sum() or axis.sum()) < 0
    is_signed = np.zeros(design.size, bool)
    for effect in design.of_kind("loading") + design.of_kind("trait mean"):
        is_signed[effect.span] = True
    signs = np.where(is_backwards[..., None] & is_signed, -1, 1)
    return draws.changed(effects=draws.effects * signs)
