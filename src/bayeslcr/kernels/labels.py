"""Draw every respondent's class, given the parameters."""

import numpy as np
from numpy.random import Generator

from bayeslcr.kernels.jit import kernel
from bayeslcr.kernels.lanes import element
from bayeslcr.kernels.likelihood import ACTIVE, COUNTS, TASK, WIDTH, collect
from bayeslcr.kernels.state import CLASSES, Rows, State, Work
from bayeslcr.kernels.variates import binomial


@kernel
def draw_labels(rng: Generator, rows: Rows, state: State, work: Work) -> None:
    """Draw labels from ``work.posterior`` and recount the statistics.

    A row that stands for several respondents is shared out by a multinomial draw.
    """
    leaves, design, posterior, sums = rows.leaves, rows.design, work.posterior, work.sums[0]
    classes, width, columns = state.counters[CLASSES], work.board[WIDTH], design.shape[1]
    slopes, groups, remaining = len(rows.nodes) * width, leaves.shape[1], np.zeros(classes + 1)
    for offset in range(slopes + columns * width):
        sums[offset] = 0.0
    for row in range(len(design)):
        left, group = int(rows.weights[row]), 0
        if left == 1:
            point = rng.random()
            for rival in range(classes - 1):
                point -= element(posterior, row * width + rival)
                group += point >= 0.0
            state.labels[row] = group
        else:
            for rival in range(classes - 1, -1, -1):
                remaining[rival] = remaining[rival + 1] + posterior[row * width + rival]
        while left:
            taken = left
            if rows.weights[row] > 1 and group < classes - 1:
                taken = binomial(rng, left, posterior[row * width + group] / remaining[group])
            for index in range(groups):
                sums[np.uint64(element(leaves, row * groups + index) * width + group)] += taken
            for column in range(columns):
                sums[np.uint64(slopes + column * width + group)] += taken * design[row, column]
            left -= taken
            group += 1

    # Excluded columns are summed too, so that the statistics hold whatever is selected next.
    for column in range(columns):
        work.active[column] = column
    work.board[ACTIVE], work.board[TASK] = columns, COUNTS
    collect(rows, work, state.statistics)
