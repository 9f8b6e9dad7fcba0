"""One Markov chain, and the task that advances it."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayeslcr.kernels.moves.outcome import make_move
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.kernels.numerics.calls import address
from bayeslcr.kernels.restriction import ModeRestriction
from bayeslcr.kernels.state import State, Tuning
from bayeslcr.kernels.sweep import Replay, Schedule, Trace, advance
from bayeslcr.model.dependence.components import Distributions
from bayeslcr.sampling.alignment import aligned
from bayeslcr.sampling.draws import Draws, shares_by_wave
from bayeslcr.sampling.plan import PLAN, Rates
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.threads import Controls

NO_REPLAY = Replay(np.zeros((0, 0, 0)), np.zeros((0, 0), bool))


class Chain(NamedTuple):
    """Everything that determines a chain's future draws, so that any process can continue it."""

    rng: Generator
    state: State
    tuning: Tuning
    restriction: ModeRestriction
    schedule: Rates


class SavedChain(NamedTuple):
    """A chain as it was read from a file. It is not interpreted until it is to be continued."""

    values: Mapping[str, Any]
    arrays: Mapping[str, NDArray[Any]]


class MoveCounts(NamedTuple):
    """One move's proposals in one chain, and how many were accepted or diverged."""

    proposed: int = 0
    accepted: int = 0
    divergent: int = 0

    def plus(self, other: "MoveCounts") -> "MoveCounts":
        return MoveCounts(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


class Segment(NamedTuple):
    """A chain after some sweeps, and the draws that it recorded in them."""

    chain: Chain
    draws: Draws
    labels: NDArray[np.int8]  # (draws, respondents), or (draws, 0) for a fixed number of classes
    tallies: dict[str, MoveCounts]  # by name, for the moves that made proposals
    centre: Floats  # the draws' mean ``State.parameters``, for a fixed number of classes


def run_sweeps(
    problem: Problem,
    chain: Chain,
    draws: int,
    thin: int,
    controls: Controls,
    replay: Replay = NO_REPLAY,
) -> Segment:
    """Run ``draws * thin`` sweeps. The chain given is left as it was, so a task can be retried."""
    chain = deepcopy(chain)
    state, names = chain.state, [name for name in PLAN if name in chain.schedule]
    schedule = Schedule(
        addresses=np.array([address(make_move, PLAN[name].routine) for name in names], np.int64),
        every=np.array([chain.schedule[name] for name in names], np.int64),
        early=np.array([PLAN[name].early for name in names], bool),
        moves_items=np.array([PLAN[name].moves_items for name in names], bool),
        imputed=np.array([PLAN[name].imputed for name in names], bool),
        proposed=np.zeros(len(names), np.int64),
        accepted=np.zeros(len(names), np.int64),
        divergent=np.zeros(len(names), np.int64),
    )
    trace = _new_trace(problem, state, draws)
    # Every leapfrog step reads the whole low-rank metric, so it is aligned to cache lines.
    metric = aligned(chain.tuning.low_rank_metric.shape, np.float32)
    metric[:] = chain.tuning.low_rank_metric
    tuning = chain.tuning._replace(low_rank_metric=metric)
    imputed = problem.rows
    if "draw_completions" in names:
        imputed = imputed._replace(
            design=imputed.design.copy(), design_blocks=imputed.design_blocks.copy()
        )
    capacity = state.parameters.shape[1]
    with controls.work(problem.rows, capacity, passes=not problem.collapsed) as work:
        prior = deepcopy(problem.prior)
        model = (chain.rng, problem.rows, prior, tuning, state, work)
        advance(*model, imputed, schedule, chain.restriction, deepcopy(state), replay, trace, thin)
    controls.check()
    counts = np.column_stack([schedule.proposed, schedule.accepted, schedule.divergent]).tolist()
    tallies = {
        name: MoveCounts(*count) for name, count in zip(names, counts, strict=True) if count[0]
    }
    centre = trace.parameter_sums / max(draws, 1)
    labels = trace.labels
    if labels.shape[1] and len(problem.rows.incomplete.base):
        # The rows were sorted by their completions, so restore the respondents' order.
        labels = labels[:, np.argsort(problem.sources, kind="stable")]
    return Segment(chain, _to_draws(problem, trace), labels, tallies, centre)


def _new_trace(problem: Problem, state: State, draws: int) -> Trace:
    (statistics, capacity), fixed = state.natural_parameters.shape, problem.specification.fixed
    return Trace(
        natural_parameters=np.zeros((capacity, draws, statistics), np.float32),
        coefficients=np.zeros((draws, capacity, len(state.columns)), np.float32),
        shares=np.zeros((draws, capacity)),
        flows=np.zeros((draws, problem.rows.panel.waves - 1, capacity, capacity)),
        members=np.zeros((draws, problem.rows.groups.classes, capacity)),
        items=np.zeros((draws, len(state.items)), bool),
        columns=np.zeros((draws, len(state.columns)), bool),
        imputation=np.zeros((draws, len(state.imputation)), np.float32),
        labels=np.zeros((draws, 0 if fixed else len(state.labels)), np.int8),
        occupied=np.zeros(draws, np.int64),
        total=np.zeros(draws, np.int64),
        log_likelihood=np.zeros(draws),
        concentration=np.zeros(draws),
        divergent=np.zeros(draws, bool),
        parameter_sums=np.zeros((len(state.parameters) if fixed else 0, capacity)),
    )


def _to_draws(problem: Problem, trace: Trace) -> Draws:
    """Convert a trace from the kernels' parameters to the user's."""
    class_counts = trace.total if problem.specification.fixed else trace.occupied
    classes = class_counts.max(initial=1)
    emissions, eta = (
        problem.model.emissions,
        trace.natural_parameters[:classes].swapaxes(0, 1).copy(),
    )
    profiles, means, sds = emissions.describe(eta)
    if emissions.dependence:
        base = emissions.base(eta)
    else:
        base = Distributions(profiles[..., :0], means[..., :0], sds[..., :0])
    profiles[np.arange(classes) >= class_counts[:, None]] = 0.0
    flows = trace.flows[..., :classes, :classes] / problem.rows.weights.sum()
    structure, of_structure = (
        problem.model.structure,
        eta[..., problem.model.structure_span].astype(float),
    )
    group_intercepts, group_class_shares = structure.describe_groups(of_structure)
    members = trace.members[..., :classes].mT + 1e-300
    return Draws(
        shares=shares_by_wave(flows).mean(axis=1)
        if flows.size
        else trace.shares[:, :classes].copy(),
        flows=flows,
        transition_coefficients=structure.describe(of_structure),
        transition_terms=trace.items[:, len(emissions.blocks) + 1 :],
        group_intercepts=group_intercepts,
        group_class_shares=group_class_shares,
        group_members=members.sum(axis=1) / problem.rows.weights.sum(),
        group_shares=members / members.sum(axis=1, keepdims=True),
        profiles=profiles.astype(np.float32, copy=False),
        means=means,
        sds=sds,
        correlations=emissions.item_correlations(eta),
        curves=emissions.curves(eta),
        base_profiles=base.profiles.astype(np.float32),
        base_means=base.means,
        base_sds=base.sds,
        effects=emissions.effects(eta[:, 0]),
        direct=trace.items[:, emissions.first_direct : len(emissions.blocks)],
        coefficients=np.einsum("dgq,pq->dgp", trace.coefficients[:, :classes], problem.to_user),
        items=trace.items[:, : len(emissions.items)],
        terms=trace.columns[:, problem.prior.terms[:-1]],
        imputation=trace.imputation,
        influence=np.zeros((len(eta), 0), np.float32),
        occupied=trace.occupied,
        total=trace.total,
        log_likelihood=trace.log_likelihood + problem.rows.weights @ problem.rows.constants,
        concentration=trace.concentration,
        divergent=trace.divergent,
    )
