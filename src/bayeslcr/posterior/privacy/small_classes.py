"""Classes with too few members to describe."""

from dataclasses import replace

import numpy as np

from bayeslcr.class_count.choice import Choice, signature
from bayeslcr.class_count.tables import mode_order
from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.sampling.draws import Draws, evenly

_PLENTY = 50  # respondents; a share that stands for so many needs no closer look
_DRAWS = 200
_DOMINANT = 0.25  # of a class's expected size, from which its few clear members show in its profile


def small_classes(posterior: Posterior) -> list[list[int]]:
    """List the small classes as [number of classes, position], for every number in the draws."""
    draws = posterior.run.draws.pooled()
    counts = posterior.class_counts.ravel()
    found = []
    for count in np.unique(counts).tolist():
        positions = np.flatnonzero(counts == count)
        at_count = draws[positions[evenly(len(positions), _DRAWS)]].with_classes(count)
        found += [[count, at] for at in np.flatnonzero(_is_small(posterior, at_count)).tolist()]
    return found


def _is_small(posterior: Posterior, draws: Draws) -> Flags:
    """Flag the small classes in pooled draws of one count. Without the rows, the shares decide."""
    shares = draws.shares.mean(axis=0)
    respondents = posterior.provenance.respondents
    doubtful = shares * respondents < _PLENTY
    # A panel study's shares take in the waves that people missed, so they settle nothing.
    if not (doubtful.any() or posterior.codebook.waves):
        return doubtful
    if posterior.respondents is None:
        # A share's posterior mean is (members + a) / (respondents + classes * a).
        prior = posterior.specification.priors.share_parameter
        return np.round(shares * (respondents + len(shares) * prior) - prior) < SMALLEST_GROUP
    counts = posterior.dataset.counts
    if len(shares) == len(posterior.classes):
        probabilities = attended_probabilities(posterior)
    else:
        probabilities = Classifier.of(posterior.dataset).mean(draws)[:, None]
    return too_few(probabilities, counts)


def attended_probabilities(posterior: Posterior) -> Floats:
    """Return the (row, wave, class) probabilities, with zeros at the waves that were missed."""
    return posterior.wave_probabilities * posterior.dataset.attended[..., None]


def too_few(probabilities: Floats, counts: Integers) -> Flags:
    """Flag the classes that these (row, wave, class) probabilities leave too small to describe.

    A class is too small if its expected size rounds to under `SMALLEST_GROUP`. So is one to which
    fewer respondents than that are assigned, if they make up `_DOMINANT` of its expected size or
    more. A respondent counts once, at the wave where they are likeliest to be in the class. That is
    a lower bound on their probability of ever being in it.
    """
    is_likeliest = probabilities.argmax(axis=2)[..., None] == np.arange(probabilities.shape[2])
    if_assigned = (probabilities * is_likeliest).max(axis=1)
    expected = counts @ probabilities.max(axis=1)
    assigned, of_assigned = counts @ (if_assigned > 0), counts @ if_assigned
    dominated = (assigned < SMALLEST_GROUP) & (of_assigned >= _DOMINANT * expected)
    return (np.round(expected) < SMALLEST_GROUP) | dominated


def without_mode(posterior: Posterior, shown: Floats) -> Choice | None:
    """Return the search's record, with the redacted signature ``shown`` in place of its mode's."""
    choice = posterior.choice
    if not choice or not choice.profiles:
        return choice
    profiles = np.empty_like(shown)
    profiles[mode_order(signature(posterior.draws), choice)] = shown
    return replace(choice, profiles=profiles.tolist())
