"""Finding the chains that are in a far worse mode than the others.

The log posterior mass of the mode that a chain is in is, up to a constant,

    the posterior mean of log L - KL(the posterior in that mode || the prior).

The likelihood alone would prefer a spare class that fits noise to one that is rightly empty. The
divergence is approximated as if the labels were known.

``search/mass.py`` approximates the same mass at a maximum, with every term included. Here it is
averaged over draws, which gives it a Monte Carlo error, and each draw has its own terms.
"""

import numpy as np

from bayeslcr.kernels.likelihood.chunk import SINGLE_PRECISION, STATISTICS
from bayeslcr.kernels.numerics.arrays import Flags, Floats
from bayeslcr.sampling.buffers import new_state
from bayeslcr.sampling.draws import Draws
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.search.evaluator import Evaluator
from bayeslcr.sampling.threads import Controls

_FAR = 10.0  # in log posterior mass: such a mode holds under 1/20,000 of the best one's
_BATCHES = 5
_DRAWS_PER_BATCH = 4


def far_behind(problem: Problem, chains: list[Draws]) -> tuple[Flags, int]:
    """Flag the chains whose log mass is far below the best one's, and return the best's index.

    The difference must pass the threshold by three standard errors, which come from batch means.
    Under local dependence or with waves there is no estimate of the mass, so no chain is flagged. A
    trapped chain then fails the check of convergence instead.
    """
    if not problem.model.has_items_alone or len(chains[0]) < _DRAWS_PER_BATCH * _BATCHES:
        return np.zeros(len(chains), bool), 0
    with Controls().work(problem.rows, problem.capacity) as work:
        evaluator = Evaluator(problem.model, problem.rows, problem.prior, work)
        batches = np.array([_log_masses(problem, evaluator, draws) for draws in chains])
    means, variances = batches.mean(axis=1), batches.var(axis=1, ddof=1) / _BATCHES
    best = int(np.argmax(means))
    return means[best] - means > _FAR + 3 * np.sqrt(variances + variances[best]), best


def _log_masses(problem: Problem, evaluator: Evaluator, draws: Draws) -> Floats:
    """The batch means of one chain's estimate of the log mass."""
    some = draws.thinned(_DRAWS_PER_BATCH * _BATCHES)
    divergence = _item_divergence(problem, evaluator, some)
    divergence += _coefficient_divergence(problem, some)
    return (some.log_likelihood - divergence).reshape(_BATCHES, -1).mean(axis=1)


def _item_divergence(problem: Problem, evaluator: Evaluator, draws: Draws) -> Floats:
    """For each draw, log p(n | theta) - log p(n), with n the items' expected statistics.

    Its mean is the divergence of the items' parameters theta. The marginal likelihood p(n) has the
    prior odds of each included item, and is relative to that with every item excluded.
    """
    prior, classes, intercept = problem.prior, draws.shares.shape[1], problem.rows.item_offsets[-1]
    state = new_state(problem.rows, classes, problem.capacity)
    eta, coefficients = np.split(problem.pack(draws, problem.capacity), [intercept], axis=1)
    divergence = np.zeros(len(draws))
    for draw, included in enumerate(draws.items):
        state.natural_parameters[:], state.parameters[intercept:] = eta[draw], coefficients[draw]
        state.items[:] = included
        if draw == 0:  # The hyperparameters vary little within one mode.
            evaluator.learn_prior(state, refill=False)
        statistics = evaluator.statistics(state, refill=False, task=STATISTICS | SINGLE_PRECISION)
        log_odds = evaluator.evidence(state) - prior.excluded_evidence + prior.item_odds
        divergence[draw] = np.sum(statistics * eta[draw, :, :classes]) - log_odds[included].sum()
    return divergence


def _coefficient_divergence(problem: Problem, draws: Draws) -> Floats:
    """For each draw, roughly the divergence of the included coefficients.

    Each adds half the log of its posterior precision over its prior's:

        log(1 + n_k mean(x^2) / precision) / 2.

    The largest class is left out, as only differences between classes are identified.
    """
    rows, prior = problem.rows, problem.prior
    sizes = draws.shares * rows.weights.sum()
    growth = np.log1p(sizes[:, :, None] * np.diag(rows.gram) / prior.precision) / 2
    by_column = growth.sum(axis=1) - growth.max(axis=1)
    included = np.repeat(draws.terms, np.diff(prior.terms), axis=1)
    return by_column[:, 0] + (by_column[:, 1:] * included).sum(axis=1)
