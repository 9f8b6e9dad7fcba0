"""The evidence for items and for direct effects, discounted for a survey's design.

The chains raise each row's likelihood to its weight, and so treat the rows as independent. Under
clustering or uneven weights, that overstates the gain g in log likelihood from including some
parameters, by a design effect delta (Rao and Scott 1984). As in a design-based BIC (Lumley and
Scott 2015), the evidence should rest on g / delta.

Here g is the weighted sum of the rows' differences in log likelihood between the posterior modes
with and without the parameters, and delta is the design effect of that sum. So every item has its
own delta, as does every item's set of direct effects. Under local dependence an excluded item's
tied parameters are only near their mode, so its g errs towards inclusion.

The Occam factor stays that of the nominal sample size. That of the effective size would let in too
many noise items when there are few clusters, as delta is then estimated poorly.
"""

from copy import deepcopy

import numpy as np
from scipy.special import expit, softmax

from bayeslcr.data.population.centred_totals import CentredTotals
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.kernels.state import PriorArrays, State
from bayeslcr.sampling.prior_arrays import pooled_evidence
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.search import mass
from bayeslcr.sampling.search.evaluator import Evaluator
from bayeslcr.sampling.threads import Controls

_EM_CYCLES, _LBFGS_STEPS, _M_STEPS = 100, 25, 3
_DECISIVE = 500.0  # a discounted gain that no refitting of the other parameters would undo


def _gain(
    evaluator: Evaluator, totals: CentredTotals, at_mode: Floats, other: State
) -> tuple[float, float]:
    """Return g and delta for the mode against another state, which is first maximised in place.

    ``at_mode`` has the (row,) log likelihoods at the mode.
    """
    weights = evaluator.rows.weights
    differences = at_mode - evaluator.likelihoods(other)
    if weights @ differences < _DECISIVE * totals.design_effect(differences, weights):
        evaluator.run_lbfgs(other, _LBFGS_STEPS)
        differences = at_mode - evaluator.likelihoods(other)
    return float(weights @ differences), totals.design_effect(differences, weights)


def direct_penalties(problem: Problem, evaluator: Evaluator, start: State) -> Floats:
    """Return (M,) penalties g (1 - 1 / delta) for the sets of direct effects, and 0 for the rest.

    They are taken off the prior log odds of inclusion, and the chains then sample the weighted
    posterior under that prior exactly.
    """
    emissions, totals, penalties = (
        problem.model.emissions,
        problem.centred_totals,
        np.zeros(len(start.items)),
    )
    if totals is None or not emissions.dependence.direct:
        return penalties
    mode = deepcopy(start)
    evaluator.run_lbfgs(mode, _LBFGS_STEPS)
    at_mode = evaluator.likelihoods(mode)
    for item in range(emissions.first_direct, len(emissions.blocks)):
        switched = deepcopy(mode)
        switched.items[item] = not mode.items[item]
        switched.parameters[slice(*emissions.item_offsets[item : item + 2])] = 0.0
        gain, effect = _gain(evaluator, totals, at_mode, switched)
        penalties[item] = max(gain if mode.items[item] else -gain, 0.0) * (1 - 1 / effect)
    return penalties


def item_inclusion(problem: Problem, start: State, controls: Controls) -> Floats:
    """Return each item's probability of inclusion, from a state of a chain that keeps them all.

    Let S be an item's expected sufficient statistics at the mode, and B(S) the Bayes factor for its
    inclusion if the classes were known. Known classes would also give the gain g_0 = sum(S (eta -
    eta_0)), for its natural parameters as included and as excluded. Laplace's method then gives

        log Bayes factor = log B(S) - g_0 + g / delta,

    which is the discounted gain less the Occam factor. With one class the data say nothing, with or
    without a design, and the result is the prior.
    """
    emissions, totals, mode = problem.model.emissions, problem.centred_totals, deepcopy(start)
    count, classes = len(emissions.items), mode.classes[0]
    if totals is None or classes == 1:
        return _inclusion(problem.prior, problem.prior.excluded_evidence)[:count]
    mode.prior_scales[:] = 1.0  # as EM requires
    with controls.work(problem.rows, problem.capacity) as work:
        evaluator = Evaluator(problem.model, problem.rows, problem.prior, work)
        evaluator.learn_prior(mode)
        evaluator.run_em(mode, _EM_CYCLES, 1e-3)
        at_mode = evaluator.likelihoods(mode)
        included, statistics = evaluator.without_dependence(mode)
        # Under local dependence, the sum over the classes is not the total of the raw answers.
        pooled, excluded = statistics.sum(axis=1, keepdims=True), deepcopy(included)
        pooling = Evaluator(
            problem.model, problem.rows._replace(totals=pooled), evaluator.prior, work
        )
        for _ in range(_M_STEPS):
            pooling.maximise_items(excluded, np.arange(len(mode.items)) >= count)
        eta = included.natural_parameters - excluded.natural_parameters
        known_gains = np.bincount(
            problem.model.block_of, np.sum(statistics * eta[:, :classes], axis=1)
        )

        gains, effects = np.zeros(len(mode.items)), np.ones(len(mode.items))
        for item in range(count):
            without = _excluding(evaluator, mode, excluded, item)
            gains[item], effects[item] = _gain(evaluator, totals, at_mode, without)

        prior = problem.prior._replace(
            excluded_evidence=pooled_evidence(pooling.rows, problem.prior)
        )
        evidence = pooling.evidence_given(mode, statistics)
    return _inclusion(prior, evidence - known_gains + gains / effects)[:count]


def _inclusion(prior: PriorArrays, evidence: Floats) -> Floats:
    """Return the (M,) probabilities of inclusion, given the log evidence for included items."""
    log_odds, log_masses = mass.inclusion_by_rate(prior, evidence)
    return softmax(log_masses) @ expit(log_odds)


def _excluding(evaluator: Evaluator, mode: State, excluded: State, item: int) -> State:
    """Return the mode with one item's parameters tied across the classes.

    Without local dependence, the best such parameters are those in the ``excluded`` state. With it,
    the mean over the classes does better where they differ little. The likelier of the two is used.
    """
    span, classes = slice(*evaluator.model.emissions.item_offsets[item : item + 2]), mode.classes[0]
    shares = evaluator.class_shares(mode)
    candidates = []
    for tied in (excluded.parameters[span, 0], mode.parameters[span, :classes] @ shares):
        candidates.append(deepcopy(mode))
        candidates[-1].items[item] = False
        candidates[-1].parameters[span, :classes] = tied[:, None]
    return max(candidates, key=lambda state: evaluator.rows.weights @ evaluator.likelihoods(state))
