"""What a panel study's shares by wave and transitions would tell of a few people."""

from dataclasses import replace
from functools import partial

import numpy as np

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.predictors.distribution import as_numbers
from bayeslcr.kernels.numerics.arrays import Flags, Floats
from bayeslcr.posterior.catalogue import direct_influence, transition_probabilities
from bayeslcr.posterior.provenance import Provenance
from bayeslcr.posterior.small_groups import code_sizes
from bayeslcr.posterior.withheld import Withheld
from bayeslcr.sampling.draws import shares_by_wave
from bayeslcr.sampling.run import Run


def sparse_waves(dataset: Dataset) -> list[int]:
    """List the positions of the waves that some attended, but too few."""
    sizes = dataset.counts @ dataset.attended
    return np.flatnonzero((sizes > 0) & (sizes < SMALLEST_GROUP)).tolist()


def sparse_intervals(dataset: Dataset) -> list[int]:
    """List the intervals that begin or end at a sparse wave, or that too few were followed over.

    Someone is followed over an interval if they attended a wave on each side of it. Transitions
    that are constant rest on all who were followed over any.
    """
    attended = dataset.attended
    before = np.logical_or.accumulate(attended[:, :-1], axis=1)
    after = np.logical_or.accumulate(attended[:, :0:-1], axis=1)[:, ::-1]
    followed = before & after
    if not dataset.codebook.waves.by_wave:
        followed = np.any(followed, axis=1, keepdims=True)
    is_sparse = np.isin(np.arange(attended.shape[1]), sparse_waves(dataset))
    is_few = dataset.counts @ followed < SMALLEST_GROUP
    return np.flatnonzero(is_few | is_sparse[:-1] | is_sparse[1:]).tolist()


def with_safe_flows(run: Run, record: Withheld) -> Run:
    """Take whatever the record withholds out of the flows, and out of the influence on them.

    The overall shares are averaged over the other waves, or they would give a withheld one away.
    """
    draws, influence = run.draws, run.share_influence
    if not (record.intervals or record.classes):
        return run
    safe = partial(_safe_flows, record=record)
    if (carried := direct_influence(influence, draws.pooled(), safe)) is not None:
        influence = carried.reshape(len(carried), -1)
    shown = np.delete(shares_by_wave(draws.flows), record.waves, axis=-2)
    if record.waves and shown.size:
        draws = draws.changed(shares=shown.mean(axis=-2))
    return replace(run, draws=draws.changed(flows=safe(draws.flows)), share_influence=influence)


def _safe_flows(flows: Floats, record: Withheld) -> Floats:
    """To blank an entry would hide nothing, as it follows from the others and the margins.

    So the chain is confined to the described classes, a withheld wave is given the other waves'
    mean shares, and the classes at the two ends of a withheld interval are made independent.
    """
    small = record.small(flows.shape[-1])
    flows = _among(flows, ~small) if small.any() and not small.all() else flows
    by_wave = shares_by_wave(flows)
    if (shown := np.delete(by_wave, record.waves, axis=-2)).size:
        by_wave[..., record.waves, :] = shown.mean(axis=-2, keepdims=True)
    independent = by_wave[..., :-1, :, None] * by_wave[..., 1:, None, :]
    is_withheld = np.isin(np.arange(flows.shape[-3]), record.intervals)[:, None, None]
    return np.where(is_withheld, independent, flows)


def _among(flows: Floats, kept: Flags) -> Floats:
    """Return the (..., interval, from, to) flows of a chain that never leaves the ``kept`` classes.

    It has the first wave's shares and each origin's transitions, renormalised over those classes.
    """
    shares = flows[..., 0, :, :].sum(axis=-1) * kept
    shares /= shares.sum(axis=-1, keepdims=True)
    among = transition_probabilities(flows * kept)
    for interval in range(flows.shape[-3]):
        among[..., interval, :, :] *= shares[..., None]
        shares = among[..., interval, :, :].sum(axis=-2)
    return among


def without_sparse_attendance(source: Provenance, waves: list[int]) -> Provenance:
    """Drop these waves' attendance, and the totals from which it would follow."""
    if not (waves and source.attendance):
        return source
    attendance = [None if at in waves else size for at, size in enumerate(source.attendance)]
    return replace(source, attendance=attendance, occasions=None, file_rows=None)


def has_small_bins(dataset: Dataset) -> bool:
    """Whether a transition predictor is imputed from a value that stands for too few people."""
    waves, frame, counts = dataset.codebook.waves, dataset.transition_predictors, dataset.counts
    for conditional in waves.distribution.conditionals:
        name = waves.imputation_design.variables[conditional.variable].name
        # A changing predictor's value before or after an interval is one of its own values.
        column = frame[name if name in frame else name.rpartition(" (")[0]]
        bins = conditional.bins(as_numbers(column)).reshape(len(counts), -1)
        if code_sizes(bins, counts, len(conditional.values)).min() < SMALLEST_GROUP:
            return True
    return False
