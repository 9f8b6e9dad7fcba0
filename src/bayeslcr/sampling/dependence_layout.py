"""The arrays for local dependence: see ``kernels/likelihood/dependence_terms.py``."""

import numpy as np
from numpy.typing import NDArray

from bayeslcr.kernels.numerics.arrays import Integers, empty_arrays
from bayeslcr.kernels.state import DependenceRows
from bayeslcr.model.dependence.effect_design import Cluster
from bayeslcr.model.emissions import Emissions

NO_DEPENDENCE = empty_arrays(
    DependenceRows,
    nodes=np.zeros((2, 0)),
    entries=np.zeros((0, 4), np.int64),
    pattern_starts=np.zeros(1, np.int64),
    group_count=0,
    first_direct=0,
)


def lay_out_dependence(
    emissions: Emissions, answers: NDArray[np.int8], groups: NDArray[np.int8], waves: int
) -> DependenceRows:
    """From the (occasion, coded item) ``answers`` and each occasion's group.

    A person's occasions share one node, so each is given an equal part of its log weight.
    """
    design = emissions.effect_design
    column_of = np.cumsum(~emissions.is_measured) - 1
    widest = max((len(cluster.items) for cluster in design.clusters), default=0)
    state_positions = np.full((design.states, widest), -1)
    count, groups = len(design.clusters), np.array(groups, np.int8)
    has_trait, linear_states = (
        design.nodes.shape[1] > 1,
        len(design.dependence.group_shares) * design.states,
    )
    lines = np.zeros((len(answers), count), np.int32)  # counted from the group's origin
    states = np.full((len(answers), count * has_trait), linear_states, np.int32)
    agreeing: list[Integers] = []
    starts = [(0, 0)]
    for at, cluster in enumerate(design.clusters):
        items = list(cluster.items)
        state_positions[cluster.states, : len(items)] = (
            emissions.item_offsets[items] + 1 + cluster.answers
        )
        in_cluster, agree = _patterns(cluster, answers[:, column_of[items]])
        lines[:, at] = np.where(in_cluster < 0, 1 + at, 1 + count + len(agreeing) + in_cluster)
        if has_trait:
            only = np.array([*(it[0] if len(it) == 1 else -1 for it in agree), -1])[in_cluster]
            states[only >= 0, at] = (groups.astype(np.int32) * design.states + only)[only >= 0]
        agreeing += agree
        starts.append((cluster.states.stop, len(agreeing)))

    lines += groups[:, None].astype(np.int32) * (
        1 + count + len(agreeing) + len(emissions.features)
    )
    is_read = states == linear_states if has_trait else np.ones(lines.shape, bool)
    levels = [len(item.answers) for item in emissions.items if not item.measured]
    at_random = -np.dot(answers >= 0, np.log(levels)) if design.dependence.outliers else np.zeros(0)
    entries = design.entries
    positions = emissions.first_effect + entries.effects
    return DependenceRows(
        groups=groups,
        states=states,
        lines=lines[is_read],
        line_starts=np.append(0, np.cumsum(is_read.sum(axis=1))),
        outlier_log_likelihoods=at_random,
        nodes=design.nodes / np.array([[1], [waves]]),
        cluster_starts=np.array(starts),
        state_positions=state_positions,
        pattern_starts=np.cumsum([0, *map(len, agreeing)]),
        pattern_states=np.concatenate([np.zeros(0, np.int64), *agreeing]),
        measured=np.array(design.measured, np.int64),
        entries=np.column_stack([entries.kinds, entries.units, positions, entries.attenuated]),
        multipliers=entries.multipliers,
        group_count=len(design.dependence.group_shares),
        first_direct=emissions.first_direct,
    )


def _patterns(cluster: Cluster, answers: NDArray[np.int8]) -> tuple[Integers, list[Integers]]:
    """Return each row's pattern (-1 if it has no answer), and the states that agree with each."""
    shape = tuple(cluster.answers.max(axis=0) + 2)
    codes = np.ravel_multi_index(tuple(answers.T + 1), shape)
    occurs = np.bincount(codes, minlength=1) > 0
    occurs[0] = False
    states = []
    for pattern in np.transpose(np.unravel_index(np.flatnonzero(occurs), shape)) - 1:
        agrees = ((cluster.answers == pattern) | (pattern < 0)).all(axis=1)
        states.append(cluster.states.start + np.flatnonzero(agrees))
    return (np.cumsum(occurs) - 1)[codes], states
