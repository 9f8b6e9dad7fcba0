"""Matching a mode's classes with the known ones.

Permuting the classes changes the likelihood only in the rows whose class is known. So let

    S_kh = the sum over the known members i of class k of w_i log(pi_ih L_ih).

If class k takes the parameters of class v(k), the log likelihood is sum_k S_k,v(k) plus a constant.
EM cannot get from one permutation to another, but the best is a linear assignment.

Priors on the accuracy of tests name the classes too. They allow only one of the two orders.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.kernels.state import State
from bayeslcr.sampling.search.evaluator import Evaluator
from bayeslcr.sampling.search.objective import Mode


def _scores(evaluator: Evaluator, state: State) -> Floats:
    """Return the (class, class) matrix S, by a pass at each rotation of the classes.

    The rows of the classes that have no known members are zero. The parameters end as they began.
    """
    classes, rows = state.classes[0], evaluator.rows
    scores, every = np.zeros((classes, classes)), np.arange(classes)
    for shift in every:
        by_row = rows.weights * evaluator.likelihoods(state)
        scores[every, (every + shift) % classes] = np.bincount(rows.known + 1, by_row, classes + 1)[
            1:
        ]
        state.parameters[:, :classes] = np.roll(state.parameters[:, :classes], -1, axis=1)
    return scores


def put_diseased_second(evaluator: Evaluator, state: State) -> bool:
    """Exchange two classes if the priors on tests forbid their order, and return whether it did."""
    if not len(positives := evaluator.prior.positives) or state.classes[0] != 2:
        return False
    evaluator.likelihoods(state)  # It brings the natural parameters up to date.
    first, second = np.exp(state.natural_parameters[positives, :2]).sum(axis=0)
    if first > second:
        for matrix in (state.parameters, state.natural_parameters):
            matrix[:, [0, 1]] = matrix[:, [1, 0]]
    return bool(first > second)


def anchor(evaluator: Evaluator, state: State) -> bool:
    """Put a state's classes in their best order, and return whether that changed them."""
    if not len(evaluator.rows.known):
        return put_diseased_second(evaluator, state)
    scores = _scores(evaluator, state)
    every, order = linear_sum_assignment(scores, maximize=True)
    if scores[every, order].sum() <= np.trace(scores) + 1e-9:
        return False
    state.parameters[:, every] = state.parameters[:, order]
    return True


def exchanges(evaluator: Evaluator, mode: Mode) -> list[Mode]:
    """Return the mode with each named class exchanged for each other class, and scored again.

    If the known members are few, or are not typical of any one class, these are secondary modes.
    """
    if not len(evaluator.rows.known):
        return []
    scores, exchanged = _scores(evaluator, mode.state(evaluator.rows)), []
    for k in range(len(evaluator.model.structure.names)):
        for h in range(k + 1, mode.classes):
            order = np.arange(mode.classes)
            order[[k, h]] = h, k
            loss = scores[k, k] + scores[h, h] - scores[k, h] - scores[h, k]
            exchanged.append(
                replace(mode.reordered(evaluator.rows, order), score=mode.score - loss)
            )
    return exchanged
