"""Whether there are classes at all."""

import numpy as np
from scipy.special import xlogy

from bayeslcr.data.dataset import Dataset
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.sampling.draws import Draws

ENOUGH = 0.95  # the evidence from which a fit speaks of classes

_WORK = 2e7  # rows by draws, where the likelihood has to be computed


def class_evidence(dataset: Dataset, draws: Draws) -> float:
    """The posterior probability that the classes fit the answers better than any single class.

    The number of classes cannot say this. Classes that differ in nothing are as likely as their
    prior makes them, and a fixed number is there whatever the data.
    """
    single = 0.0
    for answers in dataset.answers.T:
        counts = np.bincount(answers + 1, dataset.counts)[1:]
        single += xlogy(counts, counts / counts.sum()).sum()
    draws = draws.pooled()
    likelihoods = draws.log_likelihood
    if np.isnan(likelihoods).any():
        classifier, parts = Classifier.of(dataset), []
        weights = classifier.rows.weights
        draws = draws.spread(int(np.clip(_WORK / len(weights), 50, 400)))
        for count in np.unique(draws.occupied):
            own = draws[draws.occupied == count].with_classes(count)
            parts += [values @ weights for _, values in classifier.blocks(own, likelihoods=True)]
        likelihoods = np.concatenate(parts)
    return float(np.mean(likelihoods > single))
