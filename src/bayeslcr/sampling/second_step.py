"""The second step of a two-step fit: the regression of classes found by the answers alone.

For each draw of the items' parameters from the first step, the coefficients and their selection are
updated given that draw: see ``cut_posterior.py``. They start from their values for the previous
draw, with the intercepts moved by the change in the log shares.
"""

from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.numerics.arrays import Integers
from bayeslcr.kernels.sweep import Replay
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.budget import second_step_sweeps
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.cut_posterior import coefficient_chain, information_at, tune_step_size
from bayeslcr.sampling.draws import Draws, combine
from bayeslcr.sampling.plan import second_step_schedule
from bayeslcr.sampling.problem import Problem, build_problem
from bayeslcr.sampling.threads import Controls, run_all, serial_algebra

_TUNING_SWEEPS = 60  # in each of three stages


def regression_problem(dataset: Dataset, specification: Specification, classes: int) -> Problem:
    given = replace(specification, classes=classes, chosen=None, sampler="auto")
    return build_problem(dataset, given)


def regress(
    dataset: Dataset,
    specification: Specification,
    draws: Draws,
    class_counts: Integers,
    executor: Executor | None,
    stream: int = 0,
) -> Draws:
    """Add a regression to the relabelled (chain, draw) draws of a fit without predictors.

    ``class_counts`` has each draw's number of classes.
    """
    design, shape, total = dataset.codebook.design, class_counts.shape, class_counts.size
    draws = draws.changed(
        coefficients=np.zeros((*draws.shares.shape, len(design.columns))),
        terms=np.ones((*shape, len(design.terms)), bool),
        imputation=np.zeros((*shape, len(dataset.codebook.distribution.coefficients)), np.float32),
    )
    for classes in np.unique(class_counts).tolist():
        problem = regression_problem(dataset, specification, classes)
        which = class_counts == classes
        tasks = [
            (problem, draws[chain, which[chain]].with_classes(classes), total, [chain, stream])
            for chain in np.flatnonzero(which.any(axis=1))
        ]
        found = combine(run_all(regress_chain, tasks, executor), np.concatenate)
        draws.coefficients[which, :classes] = found.coefficients
        draws.terms[which] = found.terms
        draws.imputation[which] = found.imputation
    return draws


def regress_chain(
    problem: Problem, draws: Draws, total_draws: int, stream: list[int], controls: Controls
) -> Draws:
    """Run the second step for those draws of one chain that have the problem's number of classes.

    ``total_draws``, over all chains, sets the budget. Tuning has three stages: the step size, the
    step size again under the measured information, and a trial of the autocorrelation.
    """
    classes, intercept = problem.specification.most_classes, problem.rows.item_offsets[-1]
    rng = np.random.default_rng([problem.specification.seed, *stream, classes, 4])
    chain = coefficient_chain(problem, rng, classes, second_step_schedule(problem))
    packed = draws.packed(problem.model, problem.capacity)
    intercepts = np.log(np.maximum(draws.shares, 1e-4))
    packed[1:, intercept, :classes] = np.diff(intercepts, axis=0)
    chain.state.parameters[intercept, :classes] = intercepts[0]
    replay = Replay(packed, np.zeros((0, 0), bool))
    with serial_algebra():
        chain = tune_step_size(problem, chain, _TUNING_SWEEPS, controls, replay)
        information = information_at(problem, chain.state, controls)
        chain = chain._replace(tuning=chain.tuning._replace(coefficient_information=information))
        chain.tuning.coefficient_step[0] = 1.0
        chain = tune_step_size(problem, chain, _TUNING_SWEEPS, controls)
        alone = chain._replace(schedule={"move_coefficients": 1})
        trial = run_sweeps(problem, alone, _TUNING_SWEEPS, 1, controls)
        sweeps = second_step_sweeps(problem, total_draws, _highest_autocorrelation(trial.draws))
        chain = trial.chain._replace(schedule=chain.schedule)
        return run_sweeps(problem, chain, len(draws), sweeps, controls, replay).draws


def _highest_autocorrelation(draws: Draws) -> float:
    """The highest lag-one autocorrelation of any contrast of coefficients; 1 if none moved."""
    contrasts = np.diff(draws.coefficients, axis=1).reshape(len(draws), -1)
    centred = (contrasts - contrasts.mean(axis=0))[:, np.ptp(contrasts, axis=0) > 0]
    correlations = np.sum(centred[1:] * centred[:-1], axis=0) / np.sum(centred**2, axis=0)
    return float(correlations.max()) if len(correlations) else 1.0
