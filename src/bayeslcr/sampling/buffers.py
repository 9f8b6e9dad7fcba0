"""Allocating a chain's state and the kernels' buffers: see ``kernels/state.py``."""

import contextlib
import ctypes
import math
from functools import cache
from typing import Any, NamedTuple, cast

import numpy as np

from bayeslcr.families import FAMILIES
from bayeslcr.families.base import Measured, Parameters
from bayeslcr.families.correlations import Correlations
from bayeslcr.families.curves import CURVES, SCALES
from bayeslcr.families.effects import EFFECTS
from bayeslcr.families.group_classes import GROUP_CLASSES
from bayeslcr.families.transitions import INTERCEPTS, SLOPES
from bayeslcr.kernels.items import METHODS, shift, unshift
from bayeslcr.kernels.learned_prior import MEDIAN_PRECISION
from bayeslcr.kernels.likelihood.chunk import (
    QUEUE_FIELDS,
    TICKET,
    independent_chunk,
    pass_chunk,
)
from bayeslcr.kernels.likelihood.completions import sum_completions
from bayeslcr.kernels.likelihood.copula_pass import copula_chunk, run_copula_pass
from bayeslcr.kernels.likelihood.curves.curve_pass import curve_chunk, run_curve_pass
from bayeslcr.kernels.likelihood.dependence_pass import dependence_chunk, run_dependence_pass
from bayeslcr.kernels.likelihood.dependence_terms import FIRST_GROUP
from bayeslcr.kernels.likelihood.groups import run_group_pass
from bayeslcr.kernels.likelihood.panel import occasions
from bayeslcr.kernels.likelihood.panel.panel_pass import panel_chunk, run_panel_pass
from bayeslcr.kernels.likelihood.row_pass import pass_rows, run_pass
from bayeslcr.kernels.likelihood.single_precision.single_pass import run_single_pass, single_chunk
from bayeslcr.kernels.likelihood.structure import average_over_completions
from bayeslcr.kernels.likelihood.sums import FIRST_COLUMN_SECTION
from bayeslcr.kernels.numerics.arrays import Integers, empty_arrays
from bayeslcr.kernels.numerics.calls import address
from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE, LANES
from bayeslcr.kernels.numerics.singles import SINGLE_LANES, WIDE_BLOCK_SIZE
from bayeslcr.kernels.state import DependenceWork, Rows, SinglePrecisionWork, State, Work
from bayeslcr.model.model import Model
from bayeslcr.sampling.alignment import aligned
from bayeslcr.sampling.copula_layout import copula_work
from bayeslcr.sampling.curve_layout import NO_CURVE_WORK, curve_work
from bayeslcr.sampling.group_layout import NO_GROUP_WORK, group_work
from bayeslcr.sampling.learned_prior import smoothed_shares
from bayeslcr.sampling.panel_layout import NO_PANEL_WORK, panel_work

# As ``Rows.families`` numbers them.
ALL_FAMILIES = [
    *FAMILIES.values(),
    EFFECTS,
    Correlations(),
    INTERCEPTS,
    SLOPES,
    CURVES,
    SCALES,
    GROUP_CLASSES,
]

_ROWS_A_CHUNK = 16384
_MOST_CHUNKS = 128
_MANY_ROWS = 200_000  # from which the memory that earlier tasks have freed is worth giving back


class _EmissionRoutines(NamedTuple):
    """One kind of emission's routines: for a study of one time, and then for a panel's waves."""

    row_pass: Any
    chunk_pass: Any
    emit: Any
    tally: Any


_INDEPENDENT = _EmissionRoutines(
    run_pass, independent_chunk, occasions.emit_independent, occasions.tally_independent
)
_CORRELATED = _EmissionRoutines(
    run_copula_pass, copula_chunk, occasions.emit_correlated, occasions.tally_correlated
)
_DEPENDENT = _EmissionRoutines(
    run_dependence_pass, dependence_chunk, occasions.emit_dependent, occasions.tally_dependent
)


def family_codes(model: Model) -> Integers:
    """The index in ``ALL_FAMILIES`` of each block's family."""
    kinds: list[type] = [type(family) for family in ALL_FAMILIES]
    return np.array([kinds.index(type(block.family)) for block in model.blocks[:-1]])


def capacity_for(classes: int) -> int:
    """The smallest class capacity that holds so many classes."""
    return _round_up(classes, LANES)


def new_state(rows: Rows, classes: int, capacity: int) -> State:
    """A state with everything included, all parameters zero, and typical hyperparameters."""
    positions, columns = rows.item_offsets[-1], rows.design.shape[1]
    return State(
        parameters=np.zeros((positions + columns, capacity)),
        natural_parameters=np.zeros((positions, capacity)),
        statistics=np.zeros((positions + columns, capacity)),
        labels=np.zeros(len(rows.counts), np.int8),
        items=np.ones(len(rows.families), bool),
        columns=np.ones(columns, bool),
        inclusion_penalties=np.zeros(len(rows.families)),
        prior_scales=np.ones(columns),
        answer_centres=smoothed_shares(rows),
        answer_precisions=np.full(2, MEDIAN_PRECISION),
        imputation=rows.incomplete.start.copy(),
        classes=np.array([classes], np.int64),
        baseline=np.zeros(1, np.int64),
        sweep=np.zeros(1, np.int64),
        concentration=np.ones(1),
    )


def new_work(
    rows: Rows,
    capacity: int,
    stop: Integers | None = None,
    *,
    passes: bool = True,
    families: bool = True,
) -> Work:
    """Allocate the buffers for these rows. Pages that are never written cost no memory.

    A task that makes no ``passes``, or calls no ``families``, gets no buffers or code for them.
    """
    count = len(rows.design_blocks) * BLOCK_SIZE if passes else 0
    if count >= _MANY_ROWS:
        _release_memory()
    positions, columns = int(rows.item_offsets[-1]), rows.design.shape[1]
    features = len(rows.feature_positions)
    correlated = len(rows.copula.features)
    sections = FIRST_COLUMN_SECTION + columns + features + 1 + correlated * (correlated + 3) // 2
    sections += len(rows.curves.roles)
    completions = rows.incomplete.probabilities.copy() if passes else np.zeros(0)
    chunks = _chunk_count(count * max(rows.panel.waves, rows.curves.terms))
    work_queue = np.zeros(len(QUEUE_FIELDS), np.int64)
    work_queue[TICKET] = chunks

    has_dependence = passes and rows.dependence.group_count > 0
    has_single = passes and families and has_single_precision(rows)
    routines = _DEPENDENT if has_dependence else _CORRELATED if correlated else _INDEPENDENT
    double, panel, curves = (0, 0), NO_PANEL_WORK, NO_CURVE_WORK
    if passes and rows.panel.waves > 1:
        double = _pass_addresses(run_panel_pass, panel_chunk)
        panel = panel_work(rows, capacity, chunks)._replace(
            emission_pass=address(pass_rows, routines.row_pass),
            emit=address(occasions.emit, routines.emit),
            tally=address(occasions.tally, routines.tally),
        )
    elif passes and rows.curves.terms:
        double = _pass_addresses(run_curve_pass, curve_chunk)
        curves = curve_work(rows.curves, capacity, chunks)
    elif passes:
        double = _pass_addresses(routines.row_pass, routines.chunk_pass)
    groups = NO_GROUP_WORK
    if passes and rows.groups.classes:
        groups = group_work(rows, capacity, double[0])
        double = address(pass_rows, run_group_pass), double[1]
    single = _pass_addresses(run_single_pass, single_chunk) if has_single else double
    dependence = _dependence_work(rows, capacity, chunks) if has_dependence else _NO_DEPENDENCE_WORK
    return Work(
        row_pass=double[0],
        chunk_pass=double[1],
        completion_pass=address(average_over_completions, sum_completions)
        if len(completions)
        else 0,
        single_row_pass=single[0],
        single_chunk_pass=single[1],
        single_precision=_single_precision_work(rows, capacity, chunks if has_single else 0),
        dependence=dependence,
        copula=copula_work(rows.copula, capacity, chunks),
        panel=panel,
        curves=curves,
        groups=groups,
        methods=_methods(rows.families if families else rows.families[:0]),
        answer_factors=aligned((positions * LANES,)),
        node_table=aligned((len(rows.nodes) * capacity,)),
        feature_table=np.zeros((features, capacity)),
        log_odds=np.zeros((columns, capacity)),
        included_columns=np.zeros(columns, np.int64),
        work_queue=work_queue,
        stop=np.zeros(1, np.int64) if stop is None else stop,
        # Each chunk's row is whole cache lines, so that threads share none.
        node_sums=aligned((chunks, _round_up(len(rows.nodes), 2) * capacity)),
        sums=aligned((chunks, sections * capacity * LANES)),
        prior_probabilities=aligned((count * capacity,)),
        responsibilities=aligned((count * capacity,)),
        row_log_likelihoods=np.zeros(count),
        prior_sizes=np.zeros(capacity),
        posterior_sizes=np.zeros(capacity),
        statistics=aligned((positions, capacity)),
        likelihood_gradient=aligned((positions, capacity)),
        log_likelihood=np.full(1, np.nan),
        has_responsibilities=np.zeros(1, np.int64),
        completion_probabilities=completions,
        completion_likelihoods=np.ones(len(completions)),
        completion_scratch=aligned(
            (chunks if len(completions) else 0, (columns + 1) * capacity, BLOCK_SIZE)
        ),
        frozen=aligned((count * capacity,)),
        log_scales=np.zeros(count),
        frozen_sizes=np.zeros(capacity),
        is_frozen=np.zeros(1, np.int64),
    )


def _pass_addresses(row_routine: Any, chunk_routine: Any) -> tuple[int, int]:
    return address(pass_rows, row_routine), address(pass_chunk, chunk_routine)


def _release_memory() -> None:
    """Have glibc return what it holds for reuse: in a search of a million rows, 0.4 GB."""
    with contextlib.suppress(AttributeError, TypeError):  # Other systems have no such function.
        ctypes.CDLL(None).malloc_trim(0)


def _round_up(count: int, multiple: int) -> int:
    return math.ceil(count / multiple) * multiple


def _chunk_count(rows: int) -> int:
    return max(1, min(rows // _ROWS_A_CHUNK, _MOST_CHUNKS))


def has_single_precision(rows: Rows) -> bool:
    """Whether the rows are laid out for a pass in single precision."""
    return len(rows.single_design_blocks) > 0


def _single_precision_work(rows: Rows, capacity: int, chunks: int) -> SinglePrecisionWork:
    width = _round_up(capacity, SINGLE_LANES)
    by_node = _round_up(len(rows.nodes) * width, BLOCK_SIZE) if chunks else 0
    sections = 1 + rows.design.shape[1]
    scratch = width * (sections * BLOCK_SIZE + 2 * WIDE_BLOCK_SIZE)
    return SinglePrecisionWork(
        node_table=aligned((by_node,), np.float32),
        node_sums=aligned((chunks, by_node), np.float32),
        by_position=aligned((rows.item_offsets[-1] * SINGLE_LANES,), np.float32),
        log_shares=np.zeros((chunks, width), np.float32),
        scratch=aligned((chunks, scratch), np.float32),
    )


def _table_shape(rows: Rows, capacity: int) -> tuple[int, int]:
    """The numbers of rows and of components in ``DependenceWork.table``."""
    dependence = rows.dependence
    patterns = len(dependence.pattern_starts) - 1
    by_group = len(dependence.cluster_starts) + patterns + len(rows.feature_positions)
    components = _round_up(capacity * dependence.nodes.shape[1], BLOCK_SIZE)
    return dependence.group_count * by_group, components


def dependence_bytes(rows: Rows, classes: int) -> int:
    """Roughly the memory that the buffers of one pass with local dependence take."""
    table_rows, components = _table_shape(rows, capacity_for(classes))
    states = rows.dependence.group_count * len(rows.dependence.state_positions)
    return 8 * components * (states + table_rows * (1 + _chunk_count(len(rows.answers))))


def _dependence_work(rows: Rows, capacity: int, chunks: int) -> DependenceWork:
    dependence = rows.dependence
    table_rows, components = _table_shape(rows, capacity)
    states, groups = len(dependence.state_positions), dependence.group_count
    term_shape = (FIRST_GROUP + groups, states + len(dependence.measured) + 1)
    linear_shape = (groups * states + 1, _round_up(capacity + 1, SINGLE_LANES))
    most_states = np.diff(dependence.cluster_starts[:, 0]).max(initial=0)
    shift_routines = np.zeros((len(dependence.measured), 2), np.int64)
    for index, code in enumerate(rows.families[dependence.measured]):
        routines = cast(Measured, ALL_FAMILIES[code]).shifting
        shift_routines[index] = address(shift, routines.shift), address(unshift, routines.unshift)
    return DependenceWork(
        shift_routines=shift_routines,
        terms=np.zeros(term_shape),
        term_gradient=np.zeros(term_shape),
        state_probabilities=aligned((groups * states, components)),
        table=aligned((table_rows, components)),
        origin_peaks=aligned((groups, dependence.nodes.shape[1])),
        origin_ratios=aligned((groups, components)),
        has_ratios=np.zeros(groups, bool),
        table_weights=aligned((chunks, table_rows, components)),
        linear_terms=aligned(linear_shape),
        linear_weights=aligned((chunks, *linear_shape)),
        components=aligned((chunks, BLOCK_SIZE, components + _round_up(capacity + 1, BLOCK_SIZE))),
        inverse_likelihoods=aligned((chunks, BLOCK_SIZE, capacity)),
        outlier_likelihoods=aligned((chunks, BLOCK_SIZE)),
        outlier_weights=np.zeros(chunks),
        node_shifts=np.zeros(dependence.nodes.shape[1]),
        state_counts=aligned((most_states, components)),
        cluster_counts=aligned((components,)),
        state_residuals=aligned((components,)),
    )


_NO_DEPENDENCE_WORK = empty_arrays(DependenceWork)


def _methods(codes: Integers) -> Integers:
    table = np.zeros((len(codes), len(METHODS)), np.int64)
    for code, family in enumerate(ALL_FAMILIES):
        if code in codes:
            table[codes == code] = _addresses(family)
    return table


@cache
def _addresses(family: Parameters) -> list[int]:
    return [address(caller, getattr(family.routines, name)) for name, caller in METHODS.items()]
