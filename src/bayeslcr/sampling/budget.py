"""The length of each stage of a run.

Lengths come from the size of the problem and never from a clock, so a seed gives the same result on
a fast machine and a slow one. The estimates of time here set only how much is sampled. They have no
part in the search, nor in a default run that samples the number of classes.
"""

import math

import numpy as np

from bayeslcr.kernels.numerics.lanes import BLOCK_SIZE
from bayeslcr.kernels.state import Rows
from bayeslcr.sampling.buffers import capacity_for
from bayeslcr.sampling.problem import Problem

MOST_KEPT = 2000  # the most draws that a chain stores while it runs to convergence
# At the first check, in a study of tests. Its intervals can be wide, and are read to a per cent.
_DRAWS_OF_TESTS = 5000
_CAP_SECONDS = 20.0
_ADJUSTMENT_SECONDS = 0.6
_SECOND_STEP_SECONDS = 1.0
_LABEL_BYTES = 8e6
# Where the number of classes is sampled, lengths are in updates: sweeps times respondents.
_WARMUP_UPDATES, _FIRST_UPDATES = 1_000_000, 2_000_000
_MOST_FIRST_SWEEPS = 30_000  # the most sweeps before the first check of convergence


def pass_seconds(rows: Rows, classes: int) -> float:
    """Estimate the time of one pass over the rows on a current core."""
    by_completion = 1e-9 * classes * (1 + 0.3 * rows.design.shape[1])
    nodes, panel = max(rows.dependence.nodes.shape[1], 1), rows.panel
    by_move = 1e-9 * (0.5 * nodes + 0.5 * len(panel.mean_squares))
    recursions = len(panel.probabilities) * (panel.waves - 1) * classes**2 * by_move
    if group_classes := rows.groups.classes:
        return (2 + group_classes / 2) * (
            _complete_seconds(rows, classes) + len(rows.incomplete.base) * by_completion
        )
    return _complete_seconds(rows, classes) + len(rows.incomplete.base) * by_completion + recursions


def _complete_seconds(rows: Rows, classes: int) -> float:
    """The part of `pass_seconds` that does not come from missing predictors or transitions."""
    count, columns = len(rows.answers), rows.design.shape[1]
    if rows.curves.terms:
        return 1e-9 * (1000 + classes * (count * (2 + 0.5 * columns) + curve_terms(rows)))
    if (dependence := rows.dependence).group_count:
        node_blocks = math.ceil(classes * dependence.nodes.shape[1] / BLOCK_SIZE)
        lookups = len(dependence.lines) / max(count, 1) + len(rows.feature_positions)
        by_row = 15 + classes * (3 + 0.5 * columns) + node_blocks * (8 + 1.2 * lookups)
        by_row += 1.5 * dependence.states.shape[1]
        return 1e-9 * (
            5000
            + count * by_row
            + 100 * dependence.group_count * len(dependence.state_positions) * node_blocks
        )
    vectors, correlated = capacity_for(classes) / 4, len(rows.copula.features)
    features = len(rows.feature_positions) + correlated * (correlated + 3) / 2
    by_class = 0.5 + 0.5 * columns + (0.5 + 0.4 * features if features else 0.0)
    by_row = vectors * (1 + 1.5 * rows.leaves.shape[1]) + classes * by_class
    return 1e-9 * (1000 + count * by_row + 25 * int(rows.item_offsets[-1]) * vectors)


def curve_terms(rows: Rows) -> int:
    """Count the operations on a study's trajectories in one class, in units of about 1 ns."""
    curves, nodes = rows.curves, rows.curves.nodes.shape[1]
    others, size = len(curves.others), curves.root_positions.shape[1]
    by_person = (
        len(curves.normal) * curves.terms + size**3 // 2 + (others > 1) * others * nodes**2 // 8
    )
    return len(rows.answers) * by_person + BLOCK_SIZE * len(curves.basis) * others * (5 + nodes)


def sweep_seconds(problem: Problem, classes: int) -> float:
    """Estimate the time of one sweep."""
    specification, rows = problem.specification, problem.rows
    count, columns = rows.design.shape
    if problem.collapsed:
        vectors, items = capacity_for(classes + 1) / 4, len(rows.families)
        return 1e-9 * (
            1000 + count * (15 + items * (2 + vectors)) + 15 * rows.item_offsets[-1] * classes
        )
    one_pass = pass_seconds(rows, classes)
    if specification.sampler == "polya-gamma" and problem.has_predictors:
        one_pass += 15e-9 * rows.counts.sum() * classes
    passes = 10 + (len(problem.prior.needs) if specification.selects_predictors else 0)
    return (
        passes * one_pass + 1e-9 * (classes * columns) ** 3 / 5 + _laplace_seconds(problem, classes)
    )


def _laplace_seconds(problem: Problem, classes: int) -> float:
    """Estimate a sweep's time on non-conjugate items, each of which takes a dozen Newton steps."""
    if not problem.samples_indicators:
        return 0.0
    statistics = np.diff(problem.rows.item_offsets)[problem.model.emissions.not_conjugate]
    return 1e-9 * float(np.sum(statistics * classes * (100 + 20 * classes) + 20 * classes**3))


def is_nearly_normal(problem: Problem, classes: int) -> bool:
    """Whether there are over 50 respondents per parameter, so the posterior is close to normal."""
    rows = problem.rows
    transitions = classes * (rows.panel.intercept_matrices + len(rows.panel.mean_squares))
    by_class = rows.item_offsets[rows.emission_count] + rows.design.shape[1] + transitions
    return bool(rows.weights.sum() > 50 * classes * by_class)


def sweeps_in(seconds: float, problem: Problem, classes: int, least: int, most: int) -> int:
    """The number of sweeps that take about so many seconds, within bounds."""
    return int(np.clip(seconds / sweep_seconds(problem, classes), least, most))


def warmup_sweeps(problem: Problem) -> int:
    specification = problem.specification
    if specification.warmup is not None:
        return specification.warmup
    if specification.fixed:
        return sweeps_in(0.5, problem, specification.most_classes, 100, 200)
    return int(np.clip(_WARMUP_UPDATES / len(problem.rows.counts), 400, 1000))


def sweep_cap(problem: Problem, classes: int) -> int:
    """The sweeps per chain after which a run stops, even if it has not converged."""
    least = 2000 if problem.specification.fixed else 6000
    return problem.specification.max_sweeps or sweeps_in(
        _CAP_SECONDS, problem, classes, least, 10**6
    )


def adjustment_plan(problem: Problem, classes: int) -> tuple[int, int]:
    """For ``adjusting.py``: the number of draws from each chain, and of sweeps for each draw.

    In large data the normal approximation that starts the coefficients is nearly exact, so one
    sweep is enough.
    """
    chains, one_step = problem.specification.chains, 4 * pass_seconds(problem.rows, classes)
    least = 1 if problem.rows.weights.sum() > 2000 * classes * len(problem.to_user) ** 0.5 else 4
    draws = np.clip(_ADJUSTMENT_SECONDS / (least * one_step), 1000, 4000)
    steps = np.clip(_ADJUSTMENT_SECONDS / (draws * one_step), least, 20)
    return int(np.ceil(draws / chains)), int(steps)


def second_step_sweeps(problem: Problem, draws: int, autocorrelation: float) -> int:
    """For ``second_step.py``: the number of sweeps for each of so many first-step draws.

    They are enough to bring the highest lag-one ``autocorrelation``, raised to their number, under
    0.1. There are more if they are very cheap, but never over 18.
    """
    one_sweep = 4 * pass_seconds(problem.rows, problem.specification.most_classes)
    needed = math.ceil(math.log(0.1) / math.log(np.clip(autocorrelation, 0.3, 0.99)))
    return int(min(max(_SECOND_STEP_SECONDS / (draws * one_sweep), needed), 18))


def first_plan(problem: Problem, classes: int) -> tuple[int, int, int]:
    """Choose the thinning, the draws at the first check of convergence, and the cap (0 if none).

    Where sweeps are very cheap the draws are thinned, so that as many draws give more accurate
    results.
    """
    specification = problem.specification
    if specification.draws is not None:
        return specification.thin, specification.draws, 0
    cap = sweep_cap(problem, classes)
    if not specification.fixed:
        affordable = _FIRST_UPDATES // len(problem.rows.counts) if problem.collapsed else 0
        limit = specification.max_sweeps or _MOST_FIRST_SWEEPS
        thin = max(specification.thin, min(affordable, limit, _MOST_FIRST_SWEEPS) // 1000)
        return thin, max(1, min(1000, limit // thin)), cap
    thin = max(specification.thin, min(sweeps_in(0.15, problem, classes, 0, 3000), cap) // 1000)
    # A survey design's variance is estimated from the draws, so it gets more of them.
    most = MOST_KEPT if problem.centred_totals else 1000
    if problem.is_of_tests:
        most = _DRAWS_OF_TESTS
    return thin, max(1, min(sweeps_in(3.0, problem, classes, 400, most), cap // thin)), cap


def label_draws(respondents: int) -> int:
    """The most draws of all the respondents' labels that are stored at once."""
    return int(np.clip(_LABEL_BYTES / respondents, np.clip(1e8 / respondents, 50, 1000), 10**5))
