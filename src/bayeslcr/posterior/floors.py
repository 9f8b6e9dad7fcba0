"""Finding the classes whose sd of an item lies at the floor that the item's family sets."""

from dataclasses import replace

import numpy as np

from bayeslcr.model.measured import measured_family
from bayeslcr.posterior.posterior import Posterior

# A posterior that the floor cuts at or above its mode has its mean within 1.33 sds of the floor.
_NEAR_IN_SDS = 1.5
_NEAR_AS_RATIO = 1.25  # which leaves out a class that only has a wide posterior


def at_floor(posterior: Posterior) -> dict[str, list[int]]:
    """Find, for each measured item, the classes whose sd lies at its floor.

    The sd is that before any effects of local dependence. A withheld sd is never listed.
    """
    if posterior.codebook.growth:  # Its sds take in the random effects, and have no floor.
        return {}
    dataset = posterior.dataset.occasions
    shape = len(posterior.codebook.measured), len(posterior.classes), 2
    base_sd = replace(posterior.quantities["sd"], source=lambda draws: draws.base.sds)
    estimates = posterior.summarise(base_sd)[["mean", "sd"]].to_numpy().reshape(shape)
    base_mean = replace(posterior.quantities["mean"], source=lambda draws: draws.base.means)
    means = posterior.summarise(base_mean)["mean"].to_numpy().reshape(shape[:2])
    found = {}
    for at, item in enumerate(posterior.codebook.measured):
        given = ~np.isnan(dataset.values[:, at])
        counts = dataset.counts[given].astype(float)
        floor = measured_family(item).least_sds(dataset.values[given, at], counts, means[at])
        sd, error = estimates[at].T
        near = (sd < floor + _NEAR_IN_SDS * error) & (sd < _NEAR_AS_RATIO * floor)
        if near.any():
            found[item.name] = np.flatnonzero(near).tolist()
    return found
