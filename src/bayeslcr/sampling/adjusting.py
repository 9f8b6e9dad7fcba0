"""The regression on every predictor, for the classes that a run with selection has found.

A coefficient from draws that leave other predictors out is not adjusted for them. So for each of
some draws of the items' parameters, all the coefficients are drawn again with every term included:
see ``cut_posterior.py``. They start from the same draw's coefficients, and an excluded term starts
from the normal approximation that proposes it in selection. In large data they all start from a
normal approximation, which is then nearly exact and takes one pass.
"""

from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from bayeslcr.kernels.moves.hamiltonian import LARGE_ROWS
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.kernels.sweep import Replay
from bayeslcr.sampling.budget import adjustment_plan
from bayeslcr.sampling.buffers import capacity_for, has_single_precision
from bayeslcr.sampling.chain import Chain, run_sweeps
from bayeslcr.sampling.cut_posterior import coefficient_chain, information_at, tune_step_size
from bayeslcr.sampling.draws import Adjusted, Draws, evenly
from bayeslcr.sampling.plan import adjustment_schedule
from bayeslcr.sampling.problem import Problem
from bayeslcr.sampling.threads import Controls, run_all, serial_algebra

_TUNING_SWEEPS = 30
_LEAST_INFORMATION = 100  # in every direction, from which the posterior is taken to be normal


def adjust(
    problem: Problem, draws: Draws, class_counts: Integers, executor: Executor | None
) -> Adjusted:
    """Adjust relabelled (chain, draw) draws. ``class_counts`` has each one's number of classes."""
    frequencies = np.bincount(class_counts.ravel()) / class_counts.size
    wanted, sweeps = adjustment_plan(problem, int(frequencies.argmax()))
    if draws.terms.all():
        wanted = class_counts.shape[1]
    positions = evenly(class_counts.shape[1], int(wanted / frequencies.max()))
    tasks = [
        (problem, draws[chain, positions], class_counts[chain, positions], sweeps, chain)
        for chain in range(len(draws))
    ]
    # The standardised columns are the user's times ``to_user``, and so are their means.
    centres = problem.rows.gram[0] @ np.linalg.inv(problem.to_user)
    return Adjusted(positions, np.stack(run_all(adjust_chain, tasks, executor)), centres)


def adjust_chain(
    problem: Problem,
    draws: Draws,
    class_counts: Integers,
    sweeps: int,
    stream: int,
    controls: Controls,
) -> Floats:
    """Return one chain's (draw, class, column) coefficients. A draw with every term is kept."""
    rng = np.random.default_rng([problem.specification.seed, stream, 3])
    coefficients = draws.coefficients.copy()
    lacking = ~draws.terms.all(axis=1) & (class_counts > 1)
    for classes in np.unique(class_counts[lacking]):
        which = np.flatnonzero(lacking & (class_counts == classes))
        given = draws[which].with_classes(classes)
        columns = np.ones((len(given), len(problem.to_user)), bool)
        columns[:, 1:] = np.repeat(given.terms, np.diff(problem.prior.terms), axis=1)
        fixed = replace(problem, specification=replace(problem.specification, chosen=int(classes)))
        chain = coefficient_chain(fixed, rng, classes, adjustment_schedule(fixed))
        with serial_algebra():
            replay = Replay(problem.pack(given, capacity_for(classes)), columns)
            chain = _tuned(fixed, chain, sweeps, controls, replay)
            segment = run_sweeps(fixed, chain, len(given), sweeps, controls, replay)
        rng = segment.chain.rng
        coefficients[which, :classes] = segment.draws.coefficients
    return coefficients


def _tuned(
    problem: Problem, chain: Chain, sweeps: int, controls: Controls, replay: Replay
) -> Chain:
    """Choose how the chain starts each draw, and adapt its step."""
    rows = problem.rows
    if sweeps == 1 and has_single_precision(rows) and len(rows.counts) > LARGE_ROWS:
        chain = run_sweeps(problem, chain, 1, 1, controls, replay).chain
        information = information_at(problem, chain.state, controls)
        # Adding the same to every class's coefficient changes nothing, once for each column.
        if np.linalg.eigvalsh(information)[rows.design.shape[1]] > _LEAST_INFORMATION:
            tuning = chain.tuning._replace(coefficient_information=information)
            tuning.coefficient_step[0] = 2.0
            chain = chain._replace(tuning=tuning, schedule=adjustment_schedule(problem, True))
            return tune_step_size(problem, chain, _TUNING_SWEEPS // 3, controls, replay)
    return tune_step_size(problem, chain, _TUNING_SWEEPS, controls, replay)
