"""Finding the chains that sit in a far worse mode than the others."""

import numpy as np
from scipy.special import digamma, gammaln

from bayeslcr.kernels.state import Flags, Floats
from bayeslcr.sampling.draws import Draws
from bayeslcr.sampling.layout import answer_cells
from bayeslcr.sampling.problem import Problem

_FAR = 10.0  # in log posterior mass: such a mode holds under 1/20,000 of the best one's
_BATCHES = 5


def stragglers(problem: Problem, chains: list[Draws]) -> tuple[Flags, int]:
    """Which chains are far behind the best one, allowing for Monte Carlo error; and the best."""
    if len(chains[0]) < 4 * _BATCHES:
        return np.zeros(len(chains), bool), 0
    means, variances = np.transpose([_log_mass(problem, draws) for draws in chains])
    best = int(np.argmax(means))
    return means[best] - means > _FAR + 3 * np.sqrt(variances + variances[best]), best


def _log_mass(problem: Problem, draws: Draws) -> tuple[float, float]:
    """An estimate of the log posterior mass around a chain, up to a constant, and its variance.

    It is the mean log likelihood less the information that the parameters gained. Likelihood alone
    would prefer a spare class that fits noise to one that is rightly empty.
    """
    batches = [
        draws.log_likelihood[part].mean() - _information(problem, draws[part].spread(4)).mean()
        for part in np.array_split(np.arange(len(draws)), _BATCHES)
    ]
    return float(np.mean(batches)), float(np.var(batches, ddof=1) / _BATCHES)


def _information(problem: Problem, draws: Draws) -> Floats:
    """By draw, roughly the KL divergence of the posterior given the labels from the prior."""
    rows, prior = problem.rows, problem.prior
    sizes = draws.shares * rows.weights.sum()
    alpha, starts = (
        prior.answers[answer_cells(rows.heads)],
        rows.heads[:-1] - np.arange(len(rows.heads) - 1),
    )
    counts = sizes[:, :, None] * draws.profiles

    def dirichlet(counts: Floats) -> Floats:
        after = alpha + counts
        cells = gammaln(alpha) - gammaln(after) + counts * digamma(after)
        seen, before = np.add.reduceat(counts, starts, axis=-1), prior.answers[rows.heads[:-1]]
        totals = gammaln(before + seen) - gammaln(before) - seen * digamma(before + seen)
        return np.add.reduceat(cells, starts, axis=-1) + totals

    items = np.where(draws.items, dirichlet(counts).sum(axis=1), dirichlet(counts.sum(axis=1)))
    included = np.repeat(draws.terms, np.diff(prior.terms), axis=1)
    ratios = np.log1p(sizes[:, :, None] * np.diag(rows.gram) / prior.precision) / 2
    columns = ratios.sum(axis=1) - ratios.max(axis=1)
    return items.sum(axis=1) + columns[:, 0] + (columns[:, 1:] * included).sum(axis=1)
