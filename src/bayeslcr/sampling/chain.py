"""One chain, and the task that moves it on."""

from contextlib import nullcontext
from copy import deepcopy
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayeslcr.kernels.state import State, Trace, Tuning
from bayeslcr.kernels.sweep import advance
from bayeslcr.sampling.draws import Draws
from bayeslcr.sampling.layout import answer_cells
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.threads import Controls


class Chain(NamedTuple):
    """All that decides a chain's future, so that it can go on anywhere, at any later time."""

    rng: Generator
    state: State
    tuning: Tuning


class Stretch(NamedTuple):
    """A chain after some sweeps, and what it recorded on the way."""

    chain: Chain
    draws: Draws
    labels: NDArray[np.int8]  # (draws, respondents); no columns if the count is fixed


def move_on(problem: Problem, chain: Chain, draws: int, thin: int, controls: Controls) -> Stretch:
    """Run ``draws * thin`` sweeps. The chain given is left as it was, so a task can be retried."""
    chain, rows, fixed = deepcopy(chain), problem.rows, problem.specification.fixed
    places, capacity = chain.state.parameters.shape
    trace = Trace(
        parameters=np.zeros((draws, capacity, places), np.float32),
        shares=np.zeros((draws, capacity)),
        items=np.zeros((draws, len(chain.state.items)), bool),
        columns=np.zeros((draws, len(chain.state.columns)), bool),
        labels=np.zeros((draws, 0 if fixed else len(rows.weights)), np.int8),
        scalars=np.zeros((draws, 4)),
    )
    collapsed = True if problem.collapsed else None
    jumps = None if fixed or collapsed else True
    with nullcontext() if collapsed else controls.work(rows, capacity) as work:
        model = (rows, problem.prior, chain.tuning, chain.state, deepcopy(chain.state))
        advance(chain.rng, *model, trace, thin, controls.stop, work, collapsed, jumps)
    controls.check()
    return Stretch(chain, _read(problem, trace), trace.labels)


def _read(problem: Problem, trace: Trace) -> Draws:
    occupied, total = trace.scalars[:, :2].T.astype(np.int64)
    held = total if problem.specification.fixed else occupied
    classes, heads = held.max(initial=1), problem.rows.heads
    parameters = trace.parameters[:, :classes]
    profiles = np.exp(parameters.take(answer_cells(heads), axis=2))
    profiles[np.arange(classes) >= held[:, None]] = 0.0
    return Draws(
        shares=trace.shares[:, :classes].copy(),
        profiles=profiles,
        coefficients=np.einsum("dgq,pq->dgp", parameters[:, :, heads[-1] :], problem.to_user),
        items=trace.items,
        terms=trace.columns[:, problem.prior.terms[:-1]],
        occupied=occupied,
        total=total,
        log_likelihood=trace.scalars[:, 2].copy(),
        concentration=trace.scalars[:, 3].copy(),
    )
