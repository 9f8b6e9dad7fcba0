"""Whether there are classes at all.

The number of classes cannot say. Classes that differ in nothing are as likely as their prior makes
them, and a fixed number is there whatever the data. So each draw's likelihood is held against that
of a draw from the one-class posterior. Against the one-class maximum, every useless item would
count against the classes, since a draw falls short of its maximum by half its parameters.

With ``classes="auto"`` the posterior has already weighed one class against more. Otherwise it has
not, and spare classes fit noise. They are then charged the optimism of their fit, which is half
their effective parameters beyond the one class's, counted as for WAIC (Watanabe 2010).
"""

import numpy as np

from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.state import Floats, Integers
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.sampling.draws import Draws, evenly

ENOUGH = 0.95  # the evidence from which a fit speaks of classes

_WORK = 1e7  # rows by draws, where each row's likelihood has to be computed
_MOST_DRAWS = 1000


def class_evidence(
    dataset: Dataset, draws: Draws, held: Integers, concentration: Floats, weighed: bool
) -> float:
    """The posterior probability that the classes fit the answers better than a single class.

    Parameters
    ----------
    held : the number of classes in each draw.
    concentration : the Dirichlet prior of every answer.
    weighed : whether the posterior has weighed one class against more.
    """
    chosen = evenly(held.size, int(np.clip(_WORK / len(dataset.counts), 50, _MOST_DRAWS)))
    draws, held = draws.pooled()[chosen], held.ravel()[chosen]
    single, single_parameters = _single(dataset, draws, concentration)
    has_classes = (held > 1) & draws.items.any(axis=1)
    beyond_any_charge = draws.profiles[0].size + draws.coefficients[0].size
    if np.all(draws.log_likelihood - single > beyond_any_charge):
        return float(has_classes.mean())
    likelihoods, parameters = _with_classes(dataset, draws, held)
    optimism = 0.0 if weighed else max(parameters - single_parameters, 0.0) / 2
    return float(np.mean(has_classes & (likelihoods - optimism > single)))


def _with_classes(dataset: Dataset, draws: Draws, held: Integers) -> tuple[Floats, float]:
    """Each draw's log likelihood, and the sum over respondents of its variance among the draws."""
    classifier, likelihoods = Classifier.of(dataset), np.zeros(len(draws))
    weights = classifier.rows.weights
    sums, squares = np.zeros((2, len(weights)))
    for count in np.unique(held):
        totals = []
        for _, block in classifier.blocks(draws[held == count].with_classes(count), True):
            totals.append(block @ weights)
            sums += block.sum(axis=0)
            squares += (block**2).sum(axis=0)
        likelihoods[held == count] = np.concatenate(totals)
    return likelihoods, float(weights @ (squares / len(draws) - (sums / len(draws)) ** 2))


def _single(dataset: Dataset, draws: Draws, concentration: Floats) -> tuple[Floats, float]:
    """The same for one-class draws, each of which shares its partner's excluded items."""
    rng, likelihoods, variance, first = np.random.default_rng(0), np.zeros(len(draws)), 0.0, 0
    for at, item in enumerate(dataset.codebook.items):
        cells = slice(first, first := first + len(item.answers))
        counts = np.bincount(dataset.answers[:, at] + 1, dataset.counts, len(item.answers) + 1)[1:]
        fresh = rng.dirichlet(concentration[cells] + counts, len(draws))
        shared = draws.profiles[:, 0, cells].astype(float)
        chances = np.where(draws.items[:, [at]], fresh, shared / shared.sum(axis=1, keepdims=True))
        logs = np.log(np.maximum(chances, 1e-37))
        likelihoods += logs @ counts
        variance += logs.var(axis=0) @ counts
    return likelihoods, variance
