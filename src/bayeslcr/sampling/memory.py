"""Whether a run fits in memory."""

import psutil

from bayeslcr.errors import InputError
from bayeslcr.sampling.budget import MOST_KEPT, label_draws
from bayeslcr.sampling.layout import capacity_for
from bayeslcr.sampling.problem import MANY_CLASSES, Problem
from bayeslcr.sampling.threads import cores


def check_memory(problem: Problem) -> None:
    """Refuse a run whose draws and buffers would not fit in the memory that is free."""
    specification, (rows, columns) = problem.specification, problem.rows.design.shape
    classes = specification.most_classes
    if not specification.fixed:
        classes = min(classes, MANY_CLASSES)
    draws = specification.chains * (specification.draws or MOST_KEPT)
    stored = 3 * draws * classes * (4 * int(problem.rows.heads[-1]) + 8 * columns + 8)
    lanes = 0 if problem.collapsed else 3 * capacity_for(classes)
    buffers = min(specification.chains, cores()) * rows * 8 * (lanes + 3)
    needed, free = (
        stored + buffers + 2 * rows * label_draws(rows),
        psutil.virtual_memory().available,
    )
    if needed > free:
        remedy = (
            "Keep fewer draws (draws, with a larger thin)"
            if stored > buffers
            else "Use fewer chains"
        )
        raise InputError(
            f"This run needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            f"free. {remedy}, or fewer classes, items or rows."
        )
