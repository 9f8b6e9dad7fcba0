"""The regression of classes that the answers alone have settled (Bakk and Kuha 2018).

For each draw of the items' parameters, the coefficients and their selection take some steps that
each leave their posterior given that draw as it is. They start from where the draw before left
them, with the intercepts moved by the change in the shares. So the predictors never reach the
classes, and the coefficients still carry the doubt about them: a cut posterior (Plummer 2015).
"""

from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.numerics.arrays import Integers
from bayeslcr.kernels.sweep import Replay
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.budget import second_step_sweeps
from bayeslcr.sampling.buffers import new_state
from bayeslcr.sampling.chain import move_on
from bayeslcr.sampling.draws import Draws, combine
from bayeslcr.sampling.plan import second_step_schedule
from bayeslcr.sampling.problem import Problem, build_problem
from bayeslcr.sampling.threads import Controls, run_all, serial_algebra
from bayeslcr.sampling.warmup.starts import chain_at

_TUNING_SWEEPS = 100


def regression_problem(dataset: Dataset, specification: Specification, classes: int) -> Problem:
    given = replace(specification, classes=classes, chosen=None, sampler="auto")
    return build_problem(dataset, given)


def regress(
    dataset: Dataset,
    specification: Specification,
    draws: Draws,
    held: Integers,
    executor: Executor | None,
    stream: int = 0,
) -> Draws:
    """The relabelled (chain, draw) draws of a fit without predictors, with their regression."""
    design, shape = dataset.codebook.design, held.shape
    draws = draws.changed(
        coefficients=np.zeros((*draws.shares.shape, len(design.columns))),
        terms=np.ones((*shape, len(design.terms)), bool),
        predictor_shares=np.zeros((*shape, len(dataset.codebook.distribution.shares)), np.float32),
    )
    for classes in np.unique(held).tolist():
        problem = regression_problem(dataset, specification, classes)
        which = held == classes
        sweeps = second_step_sweeps(problem, held.size)
        tasks = [
            (problem, draws[chain, which[chain]].with_classes(classes), sweeps, [chain, stream])
            for chain in np.flatnonzero(which.any(axis=1))
        ]
        found = combine(run_all(regress_chain, tasks, executor), np.concatenate)
        draws.coefficients[which, :classes] = found.coefficients
        draws.terms[which] = found.terms
        draws.predictor_shares[which] = found.predictor_shares
    return draws


def regress_chain(
    problem: Problem, draws: Draws, sweeps: int, stream: list[int], controls: Controls
) -> Draws:
    """One chain's draws, which have the problem's number of classes."""
    classes, cells = problem.specification.most_classes, problem.rows.heads[-1]
    rng = np.random.default_rng([problem.specification.seed, *stream, classes, 4])
    walker = chain_at(problem, rng, new_state(problem.rows, classes, problem.capacity))
    walker = walker._replace(schedule=second_step_schedule(problem))
    packed = problem.cells.pack(draws, problem.capacity)
    intercepts = np.log(np.maximum(draws.shares, 1e-4))
    packed[1:, cells, :classes] = np.diff(intercepts, axis=0)
    walker.state.parameters[cells, :classes] = intercepts[0]
    replay = Replay(packed, np.zeros((0, 0), bool))
    with serial_algebra():
        walker.tuning.adaptation[0] = 0.3
        walker = move_on(problem, walker, 1, _TUNING_SWEEPS, controls, replay).chain
        walker.tuning.adaptation[0] = 0.0
        return move_on(problem, walker, len(draws), sweeps, controls, replay).draws
