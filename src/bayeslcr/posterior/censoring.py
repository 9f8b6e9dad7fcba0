"""Each class's share at the floor or the ceiling of the censored items."""

import numpy as np
from scipy.special import ndtr

from bayeslcr.data.codebook import Codebook
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.dependence.components import component_weights, components
from bayeslcr.model.dependence.effect_design import EffectDesign
from bayeslcr.posterior import disclosure
from bayeslcr.posterior.population.design_variance import PROBABILITY
from bayeslcr.posterior.quantity import Dimension, Quantity
from bayeslcr.sampling.draws import CLASS, Draws

_CHUNK = 50  # draws whose components are held at once


def limit_shares(codebook: Codebook) -> Quantity:
    """Declare the (class, limit) probabilities Phi((L - m) / sd) and Phi((m - U) / sd).

    L and U are the thresholds. Under local dependence they are averaged over the trait and
    the groups.
    """
    ends = [
        (j, item.name, end, item.limits.thresholds[end == "ceiling"])
        for j, item in enumerate(codebook.measured)
        for end in item.limits.ends
    ]
    positions = np.array([j for j, *_ in ends], int)
    limits = np.array([limit for *_, limit in ends], float)
    signs = np.array([1.0 if end == "floor" else -1.0 for _, _, end, _ in ends])

    def tails(means: Floats, sds: Floats) -> Floats:
        return ndtr(signs * (limits - means[..., positions]) / sds[..., positions])

    def shares(draws: Draws) -> Floats:
        if not (ends and codebook.dependence):
            return tails(draws.means, draws.sds)
        design, flat = EffectDesign(codebook.items, codebook.dependence), draws
        if draws.shares.ndim > 2:
            flat = draws.pooled()
        parts = []
        for first in range(0, len(flat), _CHUNK):
            some = flat[first : first + _CHUNK]
            _, means, sds = components(design, some.base, some.effects[:, None])
            parts.append(np.einsum("dkgnl,gn->dkl", tails(means, sds), component_weights(design)))
        return np.concatenate(parts).reshape(*draws.shares.shape, len(ends))

    labels = [(name, end) for _, name, end, _ in ends]
    return Quantity(
        "limit_share",
        shares,
        (CLASS, Dimension("item_limit", ["item", "limit"], labels, ": ")),
        disclosure.of_moments([name for name, _ in labels]),
        PROBABILITY,
        monitored=False,
    )
