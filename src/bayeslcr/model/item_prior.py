"""Which items have a learned prior, and what its two rates of inclusion imply for each item."""

import numpy as np
from scipy.special import expit

from bayeslcr.data.codebook import Codebook
from bayeslcr.families import FAMILIES
from bayeslcr.kernels.numerics.arrays import Flags, Floats
from bayeslcr.model.priors import Priors


def learned_items(codebook: Codebook, priors: Priors) -> Flags:
    """Return (item,) flags: whether the Dirichlet parameters of its answers are sampled."""
    can_learn = np.array([FAMILIES[item.type].learns_prior for item in codebook.items])
    return can_learn & (priors.answer_concentration is None and not codebook.growth)


def inclusion_given_others(codebook: Codebook, priors: Priors, included: Flags) -> Floats:
    """Each item's prior probability of inclusion given the others', averaged over the draws.

    ``included`` is (draw, item). If k of the n other categorical items are in, the odds of the
    lower rate r against 0.5 are (2 r)^k (2 - 2 r)^(n - k).
    """
    learned = learned_items(codebook, priors)
    rate = priors.sparse_inclusion(int(learned.sum()))
    others_in = included[:, learned].sum(axis=1, keepdims=True) - included[:, learned]
    others_out = learned.sum() - 1 - others_in
    is_sparse = expit(others_in * np.log(2 * rate) + others_out * np.log(2 - 2 * rate))
    probabilities = np.full(len(learned), priors.item_rate)
    probabilities[learned] -= (0.5 - rate) * is_sparse.mean(axis=0)
    return probabilities
