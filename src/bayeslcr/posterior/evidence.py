"""Whether there are classes at all."""

import numpy as np
from scipy.special import xlogy

from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.state import Floats, Integers
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.sampling.draws import Draws, evenly

ENOUGH = 0.95  # the evidence from which a fit speaks of classes

_WORK = 2e7  # rows by draws, where the likelihood has to be computed
_MOST_DRAWS = 2000


def class_evidence(dataset: Dataset, draws: Draws, held: Integers, concentration: Floats) -> float:
    """The posterior probability that the classes fit the answers better than a single class.

    The number of classes cannot say this. Classes that differ in nothing are as likely as their
    prior makes them, and a fixed number is there whatever the data.

    Each draw's likelihood is held against that of a draw from the one-class posterior, whose
    Dirichlet prior has this ``concentration``. A draw falls short of its model's maximum by about
    half its parameters, so against the one-class maximum every useless item would count against
    the classes. An item that a draw excludes has the same probabilities on both sides.
    """
    draws, held = draws.pooled(), held.ravel()
    most = _MOST_DRAWS
    if unrecorded := np.isnan(draws.log_likelihood).any():
        classifier = Classifier.of(dataset)
        most = int(np.clip(_WORK / len(classifier.rows.weights), 50, 1000))
    chosen = evenly(len(draws), most)
    draws, held = draws[chosen], held[chosen]
    likelihoods = draws.log_likelihood.copy()
    for count in np.unique(held) if unrecorded else ():
        blocks = classifier.blocks(draws[held == count].with_classes(count), likelihoods=True)
        likelihoods[held == count] = np.concatenate([own for _, own in blocks]) @ (
            classifier.rows.weights
        )
    has_classes = (held > 1) & draws.items.any(axis=1)
    return float(np.mean(has_classes & (likelihoods > _single(dataset, draws, concentration))))


def _single(dataset: Dataset, draws: Draws, concentration: Floats) -> Floats:
    """For each draw, the log likelihood of a one-class draw that shares its excluded items."""
    rng, likelihoods, first = np.random.default_rng(0), np.zeros(len(draws)), 0
    for at, item in enumerate(dataset.codebook.items):
        cells = slice(first, first := first + len(item.answers))
        counts = np.bincount(dataset.answers[:, at] + 1, dataset.counts, len(item.answers) + 1)[1:]
        fresh = rng.dirichlet(concentration[cells] + counts, len(draws))
        shared = draws.profiles[:, 0, cells].astype(float)
        chances = np.where(draws.items[:, [at]], fresh, shared / shared.sum(axis=1, keepdims=True))
        likelihoods += xlogy(counts, chances).sum(axis=1)
    return likelihoods
