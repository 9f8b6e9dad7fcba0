"""The check that a run will fit in memory."""

import psutil

from bayeslcr.errors import InputError
from bayeslcr.sampling.budget import MOST_KEPT, label_draws
from bayeslcr.sampling.buffers import capacity_for, dependence_bytes
from bayeslcr.sampling.problem import MANY_CLASSES, Problem
from bayeslcr.sampling.quotas import address_space_left, group_memory_left
from bayeslcr.sampling.threads import THREAD_BYTES, cores

_LIBRARY_BYTES = 150e6  # for what is loaded after the check: the samplers, tables and plots


def free_memory() -> tuple[float, str]:
    """The bytes that a run's arrays may take, and the limit that sets them, if any."""
    mapped = address_space_left() - _LIBRARY_BYTES - cores() * THREAD_BYTES
    free, limit = min(
        (psutil.virtual_memory().available, ""),
        (group_memory_left() - _LIBRARY_BYTES, "the container's or job's memory quota"),
        (mapped, "the limit set by ulimit -v or -d"),
    )
    return max(free, 0.0), limit


def check_memory(problem: Problem) -> None:
    """Refuse a run whose draws and buffers would not fit in the memory that is free."""
    specification = problem.specification
    rows, columns = problem.rows.design.shape
    classes = specification.most_classes
    if not specification.fixed:
        classes = min(classes, MANY_CLASSES)
    draws = specification.chains * (specification.draws or MOST_KEPT)
    statistics = int(problem.rows.item_offsets[-1]) + len(problem.rows.feature_positions)
    stored = 3 * draws * classes * (4 * statistics + 8 * columns + 8)
    stored += 3 * draws * 8 * (problem.rows.panel.waves - 1) * classes**2  # the flows
    lanes = 0 if problem.collapsed else 3 * capacity_for(classes)
    per_thread = rows * 8 * (lanes + 3) + 16 * len(problem.rows.incomplete.base)
    per_thread += 8 * (len(problem.rows.answers) - rows) * capacity_for(classes)  # by wave
    if problem.model.emissions.dependence:
        stored *= 2
        per_thread += dependence_bytes(problem.rows, classes)
    buffers = min(specification.chains, cores()) * per_thread
    needed = stored + buffers + 2 * rows * label_draws(rows)
    free, limit = free_memory()
    if needed <= free:
        return
    remedy = "use fewer chains"
    if stored > buffers:
        remedy = "keep fewer draws (draws, with a larger thin)"
    remedy = f"Raise {limit}, or {remedy}" if limit else remedy.capitalize()
    raise InputError(
        f"This run needs about {_size(needed)} of memory, and {_size(free)} is free. {remedy}, "
        "or fewer classes, items or rows."
    )


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"
