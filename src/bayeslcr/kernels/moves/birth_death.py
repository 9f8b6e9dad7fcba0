"""Classes drawn from the prior, or removed, with the labels summed out (Stephens 2000).

This is how empty classes come and go. It also removes a small class that owes its members to the
predictors, which a merge rarely can, as the split that would undo it looks at answers alone.
The prior must treat all classes alike.
"""

import math

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.likelihood.rows import pass_rows
from bayeslcr.kernels.likelihood.slab import VALUE
from bayeslcr.kernels.moves.items import normalise
from bayeslcr.kernels.moves.membership import prior_precision
from bayeslcr.kernels.numerics.jit import int64, kernel
from bayeslcr.kernels.numerics.linear import copy
from bayeslcr.kernels.numerics.variates import accept, log_gamma, uniform_index
from bayeslcr.kernels.state import CLASSES, Prior, Rows, State, Work

_ATTEMPTS = 3
_RUNG = math.log(8.0)  # A new weight is its prior draw, shrunk by a random power of eight.


@kernel
def _rungs(rows: Rows) -> int:
    return 2 + int(math.log(len(rows.weights)) / _RUNG)


@kernel
def _log_favour(rows: Rows, prior: Prior, state: State, group: int) -> float:
    """How much likelier a class is as a proposal than under the prior."""
    favour, weight = 0.0, math.exp(state.parameters[rows.heads[-1], group])
    for rung in range(_rungs(rows)):
        favour += math.exp(prior.share * rung * _RUNG - weight * math.expm1(rung * _RUNG))
    return math.log(favour / _rungs(rows))


@kernel
def _draw_class(rng: Generator, rows: Rows, prior: Prior, state: State, group: int) -> None:
    parameters, heads = state.parameters, rows.heads
    for item in range(len(state.items)):
        for cell in range(heads[item] + 1, heads[item + 1]):
            own = log_gamma(rng, prior.answers[cell]) if state.items[item] else parameters[cell, 0]
            parameters[cell, group] = own
    normalise(heads, parameters, group + 1)
    parameters[heads[-1], group] = log_gamma(rng, prior.share) - _RUNG * uniform_index(
        rng, _rungs(rows)
    )
    for column in range(1, len(state.columns)):
        slope = rng.standard_normal() / math.sqrt(prior_precision(prior, state, column))
        parameters[heads[-1] + column, group] = slope * state.columns[column]


@kernel
def birth_death(rng: Generator, rows: Rows, prior: Prior, state: State, work: Work) -> None:
    """Try a few births and deaths. The labels must be drawn afresh before they are used."""
    parameters = state.parameters
    current = pass_rows(rows, state, work, int64(VALUE))
    for _ in range(_ATTEMPTS):
        birth, classes = rng.random() < 0.5, state.counters[CLASSES]
        if classes == (prior.max_classes if birth else 1):
            continue
        last = classes if birth else classes - 1
        if birth:
            _draw_class(rng, rows, prior, state, last)
        else:
            group = uniform_index(rng, classes)
            for place in range(len(parameters)):
                chosen = parameters[place, group]
                parameters[place, group], parameters[place, last] = parameters[place, last], chosen

        ratio = -_log_favour(rows, prior, state, last) - math.log(last + 1.0)
        state.counters[CLASSES] = last + birth
        proposed = pass_rows(rows, state, work, int64(VALUE))
        if accept(rng, proposed - current + (ratio if birth else -ratio)):
            current = proposed
        else:
            state.counters[CLASSES] = classes
        for place in range(len(parameters) if state.counters[CLASSES] == last else 0):
            parameters[place, last] = 0.0


@kernel
def renew(rng: Generator, rows: Rows, prior: Prior, state: State, work: Work) -> None:
    """A death and a birth in one, for a fixed count: a spare class can start again elsewhere."""
    saved, current = np.zeros(state.parameters.shape), pass_rows(rows, state, work, int64(VALUE))
    for _ in range(_ATTEMPTS):
        group = uniform_index(rng, state.counters[CLASSES])
        copy(state.parameters, saved)
        ratio = _log_favour(rows, prior, state, group) - current
        _draw_class(rng, rows, prior, state, group)
        proposed = pass_rows(rows, state, work, int64(VALUE))
        if accept(rng, ratio + proposed - _log_favour(rows, prior, state, group)):
            current = proposed
        else:
            copy(saved, state.parameters)
