"""Local dependence in the search: the items with direct effects, and the effects' Occam factor."""

import numpy as np
from scipy.special import betaln

from bayeslcr.kernels.likelihood.chunk import STATISTICS, VALUE
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.kernels.state import State
from bayeslcr.sampling.search.evaluator import Evaluator


def select_direct(evaluator: Evaluator, state: State) -> bool:
    """Include the most probable set of items' direct effects, and return whether it changed.

    Each item's log Bayes factor is the sum over its effects of z^2 / 2 + log(sd / prior sd), at
    the estimate that a Newton step would reach.
    """
    emissions = evaluator.model.emissions
    first, item_offsets = emissions.first_direct, emissions.item_offsets
    count, span = len(emissions.blocks) - first, slice(item_offsets[first], item_offsets[-1])
    if not count:
        return False
    sds = evaluator.effect_sds(state)[span]
    prior_sds, effects = evaluator.prior.hyperparameters[span], state.natural_parameters[span, 0]
    estimates = effects + sds**2 * (
        evaluator.work.likelihood_gradient[span, 0] - effects / prior_sds**2
    )
    by_effect = (estimates / sds) ** 2 / 2 + np.log(sds / prior_sds)
    factors = np.add.reduceat(by_effect, item_offsets[first:-1] - item_offsets[first])
    order = np.argsort(-factors)
    scores = np.append(0.0, factors[order].cumsum()) + _log_prior(np.arange(count + 1), count)
    included = np.isin(np.arange(count), order[: scores.argmax()])
    if np.array_equal(included, state.items[first : first + count]):
        return False
    state.items[first : first + count] = included
    state.parameters[np.flatnonzero(~state.items[evaluator.model.block_of])] = 0.0
    return True


def _log_prior(included: Integers, items: int) -> Floats:
    """Return the log prior of one set of so many items, if their share is Beta(1, items)."""
    return betaln(1 + included, 2 * items - included) - betaln(1, items)


def extra_log_mass(evaluator: Evaluator, state: State, independent: State) -> float:
    """Return what local dependence adds to the approximate log mass of a mode.

    That is log(posterior sd / prior sd) - (b / prior sd)^2 / 2 for each included effect b, and the
    log prior of the set of direct effects. The items' evidence was found at the ``independent``
    state, so the difference between their log prior here and there is added too.
    """
    emissions, first = evaluator.model.emissions, evaluator.rows.dependence.first_direct
    effects = np.r_[emissions.effect_span]
    included = effects[state.items[emissions.item_of[effects]]]
    prior_sds = evaluator.prior.hyperparameters[included]
    value = np.sum(np.log(evaluator.effect_sds(state)[included] / prior_sds))
    value -= np.sum((state.natural_parameters[included, 0] / prior_sds) ** 2) / 2
    if len(direct := state.items[first : len(emissions.blocks)]):
        value += _log_prior(direct.sum(), len(direct))
    prior_of_independent, prior_of_state = (
        evaluator.run(at, VALUE | STATISTICS)[0] - evaluator.run(at, VALUE)[0]
        for at in (independent, state)
    )
    return float(value + prior_of_state - prior_of_independent)
