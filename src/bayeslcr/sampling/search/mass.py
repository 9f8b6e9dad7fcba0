"""The posterior mass around a mode, by Laplace's method.

The density at a mode misleads by itself: a mode with a small class is broad, and can hold more mass
than a higher one. Let n be the items' expected sufficient statistics at the mode, theta the items'
parameters and b the coefficients. Let F be the fraction of the information that is missing because
the class indicators are unknown. Then

    log mass = log p(y | theta, b) + sum over items of [log p(n) - log p(n | theta)]
               + log p(b) + log(the normal volume of b, given the indicators)
               - log det(I - F) / 2.

p(n) is the family's evidence, with the item's inclusion summed out too. Without the last line this
is the approximation of Cheeseman and Stutz (1996).
"""

import numpy as np
from scipy.special import logit

from bayeslcr.kernels.likelihood.chunk import VALUE
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.kernels.state import PriorArrays, State
from bayeslcr.sampling.search import dependence_evidence
from bayeslcr.sampling.search.curve_evaluator import CurveEvaluator
from bayeslcr.sampling.search.evaluator import Evaluator, WhitenedCoordinates

_DIFFERENCE = 1e-4
_FLATTEST = 0.02  # no direction is quadratic for long enough to count as flatter than this
_MOST_PARAMETERS = 2000  # for which F is worth its cost


def inclusion_by_rate(prior: PriorArrays, evidence: Floats) -> tuple[Floats, Floats]:
    """Weigh the items' inclusion, given their (M,) log evidence as included.

    For each of the prior's two rates of inclusion, this returns the items' log odds, as a (2, M)
    array, and the log evidence with their inclusion summed out, up to a constant.
    """
    rates = np.where(prior.learned, np.array([[0.5], [prior.sparse_inclusion]]), 0.5)
    log_odds = evidence - prior.excluded_evidence + prior.item_odds + logit(rates)
    return log_odds, np.sum(np.logaddexp(log_odds, 0.0) + np.log1p(-rates), axis=1)


def select_items(evaluator: Evaluator, state: State) -> bool:
    """Include just the items that the expected statistics favour. Returns whether any changed."""
    evaluator.statistics(state)
    log_odds, log_masses = inclusion_by_rate(evaluator.prior, evaluator.evidence(state))
    included = log_odds[log_masses.argmax()] > 0
    if not included.any() or np.array_equal(included, state.items):
        return False
    evaluator.maximise_items(state, included)
    return True


def approximate_log_mass(evaluator: Evaluator, state: State, selects_items: bool) -> float:
    """Return the first two lines of the formula, up to a constant."""
    if isinstance(evaluator, CurveEvaluator):  # With no p(n), it is Laplace's method throughout.
        log_density = evaluator.item_log_volume(state) + evaluator.evaluate(state)[0]
        return float(log_density + np.log(np.diag(evaluator.coefficient_root(state)[1])).sum())
    likelihood_and_coefficient_prior = evaluator.run(state, VALUE)[0]
    independent, statistics = evaluator.without_dependence(state)
    complete_log_likelihood = np.sum(
        statistics * independent.natural_parameters[:, : state.classes[0]]
    )
    by_item = evaluator.evidence(independent)
    evidence = by_item.sum()
    if selects_items:
        evidence = np.logaddexp(*inclusion_by_rate(evaluator.prior, by_item)[1])
    log_volume = np.log(np.diag(evaluator.coefficient_root(state)[1])).sum()
    if evaluator.model.emissions.dependence:
        log_volume += dependence_evidence.extra_log_mass(evaluator, state, independent)
    return float(likelihood_and_coefficient_prior + evidence - complete_log_likelihood + log_volume)


def log_widening(evaluator: Evaluator, state: State) -> float:
    """Return the formula's last line, by differences of the gradient; 0 in too many dimensions."""
    frame = WhitenedCoordinates(evaluator, state)
    if frame.size > _MOST_PARAMETERS:
        return 0.0
    gradient = frame.evaluate(np.zeros(frame.size))[1]
    curvature = np.empty((frame.size, frame.size))
    for at, direction in enumerate(np.eye(frame.size)):
        free = frame.without_shifts(direction)
        # A shift of all of an item's log probabilities changes nothing, so it is given curvature 1.
        curvature[at] = (
            (gradient - frame.evaluate(_DIFFERENCE * free)[1]) / _DIFFERENCE + direction - free
        )
    curvatures = np.linalg.eigvalsh((curvature + curvature.T) / 2)
    return float(-np.log(np.maximum(curvatures, _FLATTEST)).sum() / 2)
