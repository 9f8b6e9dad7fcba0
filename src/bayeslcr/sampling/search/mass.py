"""The posterior mass around a mode, by Laplace's method.

Heights alone mislead: a mode with a small class is broad, and can hold more than a higher one. With
n the expected answer counts at the mode, theta and b its parameters, and F the fraction of the
information that is missing because the labels are unknown,

    log mass = log p(y | theta, b) + sum over items of [log p(n) - log p(n | theta)]
               + log p(b) + log(the normal volume of b, given the labels)
               - log det(I - F) / 2.

p(n) is exact, with the answer probabilities and the item's inclusion summed out. Without the last
line this is the estimate of Cheeseman and Stutz (1996).
"""

import numpy as np
from scipy.special import gammaln

from bayeslcr.kernels.state import CLASSES, Floats, State
from bayeslcr.sampling.search.surface import Frame, Surface

_NUDGE = 1e-4
_FLATTEST = 0.02  # no direction is quadratic for long enough to count as flatter than this
_MOST_PARAMETERS = 2000  # for which F is worth its cost


def expected_counts(surface: Surface, state: State) -> Floats:
    """(cell, class) expected answer counts, with each item's total in its head cell."""
    return surface.expected_statistics(state)[: surface.first_column, : state.counters[CLASSES]]


def _log_evidence(surface: Surface, counts: Floats) -> Floats:
    """By item, the Dirichlet-multinomial log probability of its counts, summed over columns."""
    heads, alpha = surface.rows.heads[:-1], surface.prior.answers[:, None]
    terms = (gammaln(alpha + counts) - gammaln(alpha)).sum(axis=1)
    terms[heads] *= -1
    return np.add.reduceat(terms, heads)


def select_items(surface: Surface, state: State) -> bool:
    """Include just the items that the expected counts favour. Returns whether any changed."""
    counts, classes = expected_counts(surface, state), state.counters[CLASSES]
    included = _log_evidence(surface, counts) + surface.prior.item_odds > 0
    if not included.any() or np.array_equal(included, state.items):
        return False
    state.items[:] = included
    pooled = counts.sum(axis=1, keepdims=True)
    shown = np.where(included[surface.item_of, None], counts[surface.cells], pooled[surface.cells])
    state.parameters[surface.cells, :classes] = np.log(
        shown + surface.prior.answers[surface.cells, None]
    )
    return True


def rough_log_mass(surface: Surface, state: State, selects_items: bool) -> float:
    """The first two lines of the formula, up to a constant."""
    counts, classes = expected_counts(surface, state), state.counters[CLASSES]
    frame = Frame(surface, state)
    logs = state.parameters[surface.cells, :classes]
    evidence = _log_evidence(surface, counts)
    if selects_items:
        evidence = np.logaddexp(evidence + surface.prior.item_odds, 0.0)
    included = state.items[surface.item_of]
    answer_prior = (surface.prior.answers[surface.cells, None] * logs)[included].sum()
    likelihood_and_coefficient_prior = surface.evaluate(state)[0] - answer_prior
    answers = evidence.sum() - (counts[surface.cells] * logs).sum()
    return float(likelihood_and_coefficient_prior + answers + frame.log_coefficient_volume)


def log_widening(surface: Surface, state: State) -> float:
    """The formula's last line, from differences of the gradient; 0 if there are too many."""
    frame = Frame(surface, state)
    if frame.size > _MOST_PARAMETERS:
        return 0.0
    slope = frame.evaluate(np.zeros(frame.size))[1]
    curvature = np.empty((frame.size, frame.size))
    for at, direction in enumerate(np.eye(frame.size)):
        free = frame.without_shifts(direction)
        # A shift of all of an item's log probabilities changes nothing, so it is given curvature 1.
        curvature[at] = (slope - frame.evaluate(_NUDGE * free)[1]) / _NUDGE + direction - free
    curvatures = np.linalg.eigvalsh((curvature + curvature.T) / 2)
    return float(-np.log(np.maximum(curvatures, _FLATTEST)).sum() / 2)
