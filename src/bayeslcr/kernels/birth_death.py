"""Add a class drawn from the prior, or remove one, with the labels summed out (Stephens 2000).

This is how empty classes come and go. It also removes a small class that owes its members to the
predictors, which a merge rarely can, as the split that would undo it looks at answers alone.
"""

import math

from numpy.random import Generator

from bayeslcr.kernels.answers import normalise
from bayeslcr.kernels.jit import int64, kernel
from bayeslcr.kernels.likelihood import pass_rows
from bayeslcr.kernels.state import CLASSES, Prior, Rows, State, Work
from bayeslcr.kernels.tiles import VALUE
from bayeslcr.kernels.variates import accept, log_gamma, uniform_index

_ATTEMPTS = 3
_RUNG = math.log(8.0)  # A new weight is its prior draw, shrunk by a random power of eight.


@kernel
def _draw_class(rng: Generator, rows: Rows, prior: Prior, state: State, group: int) -> None:
    parameters, heads = state.parameters, rows.heads
    for item in range(len(state.items)):
        for cell in range(heads[item] + 1, heads[item + 1]):
            own = log_gamma(rng, prior.answers[cell]) if state.items[item] else parameters[cell, 0]
            parameters[cell, group] = own
    normalise(heads, parameters, group + 1)
    parameters[heads[-1], group] = log_gamma(rng, prior.share)
    for column in range(1, len(state.columns)):
        slope = rng.standard_normal() / math.sqrt(prior.precision[column])
        parameters[heads[-1] + column, group] = slope * state.columns[column]


@kernel
def birth_death(rng: Generator, rows: Rows, prior: Prior, state: State, work: Work) -> None:
    """Try a few births and deaths. The labels must be drawn afresh before they are used."""
    parameters, cells = state.parameters, rows.heads[-1]
    rungs = 2 + int(math.log(len(rows.weights)) / _RUNG)
    current = pass_rows(rows, state, work, int64(VALUE))
    for _ in range(_ATTEMPTS):
        birth, classes = rng.random() < 0.5, state.counters[CLASSES]
        if classes == (prior.max_classes if birth else 1):
            continue
        last = classes if birth else classes - 1
        if birth:
            _draw_class(rng, rows, prior, state, last)
            parameters[cells, last] -= _RUNG * uniform_index(rng, rungs)
        else:
            group = uniform_index(rng, classes)
            for place in range(len(parameters)):
                chosen = parameters[place, group]
                parameters[place, group], parameters[place, last] = parameters[place, last], chosen

        favour, weight = 0.0, math.exp(parameters[cells, last])  # of the proposal over the prior
        for rung in range(rungs):
            favour += math.exp(prior.share * rung * _RUNG - weight * math.expm1(rung * _RUNG))
        ratio = -math.log(favour / rungs * (last + 1))
        state.counters[CLASSES] = last + birth
        proposed = pass_rows(rows, state, work, int64(VALUE))
        if accept(rng, proposed - current + (ratio if birth else -ratio)):
            current = proposed
        else:
            state.counters[CLASSES] = classes
        for place in range(len(parameters) if state.counters[CLASSES] == last else 0):
            parameters[place, last] = 0.0
