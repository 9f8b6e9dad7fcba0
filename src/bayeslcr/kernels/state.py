"""The arrays that kernels read and write.

Shapes use N rows, M items, P design columns (the intercept first), T terms and C cells. An item
with K answers owns K + 1 consecutive cells: a head cell, then one for each answer. A missing answer
is coded -1, so it lands on the head cell, which is set up to leave the likelihood unchanged.
Classes run along the last axis, padded to a capacity that is a multiple of the vector width.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Positions in State.counters.
CLASSES, BASELINE, SWEEP = range(3)

# Positions in Tuning.every.
(
    SELECT_ITEMS,
    SELECT_TERMS,
    MOVE_COEFFICIENTS,
    MOVE_JOINTLY,
    POLYA_GAMMA,
    RESEAT,
    SPLIT_MERGE,
    BIRTH_DEATH,
    RENEW,
    DRAW_SCALES,
    JUMP_SCALES,
) = MOVES = range(11)


class Rows(NamedTuple):
    """The data."""

    answers: NDArray[np.int8]  # (N, M)
    design: Floats  # (N, P)
    weights: Floats  # (N,) respondents that each row stands for
    heads: Integers  # (M + 1,) each item's head cell, then C
    nodes: NDArray[np.int32]  # (E, 2) a trie of joint answers: each node's parent and cell
    leaves: NDArray[np.int32]  # (tile, group, 16) four times a row's node in each group of items
    tiles: Floats  # (tile, P, 16) the design again, with the weights in place of the intercept
    queue: Integers  # (N, 2) for collapsed chains: each row in turn, and if it equals the last
    gram: Floats  # (P, P) the mean of x x'


class Prior(NamedTuple):
    """The prior, on the scale of ``Rows.design``.

    In each column, the baseline class is Normal(0, 1 / pinning). Any other class is Normal with
    ``precision`` around ``mean + anchor * baseline``. With ``anchor = 1`` this is the paper's
    prior on contrasts, and the baseline's own value is a dummy that the likelihood cannot see.
    With ``anchor = 0``, the intercepts are instead logs of Gamma(``share``, 1) weights.
    Both precisions are for scale 1, and are divided by the square of ``State.prior_scales``.
    """

    answers: Floats  # (C,) Dirichlet parameters, with each item's sum in its head cell
    item_odds: Floats  # (M,) log prior odds of inclusion, less the log evidence when excluded
    mean: Floats  # (P,)
    precision: Floats  # (P,)
    pinning: Floats  # (P,) the same as ``precision``, unless the baseline's value is a dummy
    terms: Integers  # (T + 1,) each term's first column, then P
    needs: Flags  # (T, T) whether the row's term needs the column's
    kept: Flags  # (T,) whether a term is always in
    mixed: Flags  # (T,) whether its scale is one of the choices, and not just 1
    scale_choices: Floats  # equally likely, smallest first
    opening: Floats  # (capacity + 1,) seating weight of a new class when k are occupied
    term_odds: float  # log prior odds of including a term
    anchor: float
    share: float  # 0 for the Dirichlet process
    max_classes: int
    shape: float  # of the Gamma prior on the concentration; 0 if that is fixed
    rate: float


class State(NamedTuple):
    """Where a chain is. Kernels update it in place."""

    parameters: Floats  # (C + P, capacity) log answer probabilities (0 in heads), coefficients
    statistics: Floats  # (C + P, capacity) answer counts (totals in heads), sums of x, by class
    labels: NDArray[np.int8]  # (N,) meaningful where rows are single respondents
    items: Flags  # (M,) included
    columns: Flags  # (P,) included
    prior_scales: Floats  # (P,) the scale of each column's term
    counters: Integers
    concentration: Floats  # (1,) multiplies Prior.opening


class Tuning(NamedTuple):
    """Which moves run, and their settings. Only warm-up changes them."""

    every: Integers  # a move runs in every so many sweeps; 0 is never
    steps: Floats  # leapfrog step for coefficients, and jointly; adaptation rate; joint duration
    visits: Floats  # (2, T) chance that a sweep tries to flip a term; flips accepted so far
    scales: Floats  # (C, capacity) sd of log answer probabilities if labels were known
    sizes: Floats  # (capacity,) class sizes behind the joint move's metric
    slow: Floats  # (k, C + P, capacity) directions of further spread; k is a multiple of 4
    fence: Floats  # (sides, C, capacity) weights on the log answer probabilities
    fence_limits: Floats  # (sides,) the most that each weighted sum may be


class Work(NamedTuple):
    """Buffers for passes over the rows. Those by row and class run over (tile, class, 16)."""

    table: Floats  # the likelihood of each trie node, in blocks of four classes; then coefficients
    sums: Floats  # (slabs, ...) what each slab of rows adds up to
    frozen: Floats  # the likelihood of each row's answers in each class
    scales: Floats  # by row, the log of a factor taken out of that likelihood
    expected: Floats  # class probabilities from predictors alone
    posterior: Floats  # class probabilities from predictors and answers
    values: Floats  # log likelihood of each row
    sizes: Floats  # (2, capacity) respondents in each class by ``expected`` and by ``posterior``
    active: Integers  # (P,) the included columns
    board: Integers  # the pass in progress, for the threads that share it
    stop: Integers  # (1,) nonzero to give up at once, leaving the state meaningless


class Trace(NamedTuple):
    """Room for recorded draws. Unused classes are left at zero."""

    parameters: NDArray[np.float32]  # (draws, capacity, C + P)
    shares: Floats  # (draws, capacity)
    items: Flags  # (draws, M)
    columns: Flags  # (draws, P)
    labels: NDArray[np.int8]  # (draws, N), or (draws, 0) if the number of classes is fixed
    scalars: Floats  # (draws, 4) occupied classes, all classes, log likelihood, concentration
