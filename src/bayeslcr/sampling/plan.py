"""Which moves a chain runs, and how often."""

import numpy as np

from bayeslcr.kernels import state as moves
from bayeslcr.sampling.budget import sweeps_in
from bayeslcr.sampling.chain import Stretch
from bayeslcr.sampling.problem import Problem

_RARE_VISIT = 0.1
_SPARE_SHARE = 0.05
_MOST_USEFUL_STEPS = 10  # in a joint trajectory


def schedule(problem: Problem) -> dict[int, int]:
    """The moves that a warmed-up chain runs, each in every so many sweeps."""
    specification, every = problem.specification, {}
    if specification.selects_items:
        every[moves.SELECT_ITEMS] = 1
    if not specification.fixed:
        # A Dirichlet process opens small classes readily, so it has less need of splits.
        every[moves.SPLIT_MERGE] = 5 if specification.classes == "dp" else 2
        every |= {moves.RESEAT: 1, moves.BIRTH_DEATH: 1}
    if problem.has_predictors and specification.selects_predictors:
        every[moves.SELECT_TERMS] = 1 if specification.fixed else 2
    if problem.prior.mixed.any():
        every |= {moves.DRAW_SCALES: 1, moves.JUMP_SCALES: 4}
    if specification.sampler == "polya-gamma":
        return every | {moves.POLYA_GAMMA: int(problem.has_predictors)}
    if problem.has_predictors:
        every[moves.MOVE_COEFFICIENTS] = 20 if specification.fixed else 1
    if specification.fixed and specification.most_classes > 1:
        every[moves.MOVE_JOINTLY] = 1
        if specification.priors.symmetric or not problem.has_predictors:
            every[moves.RENEW] = 1
    return every


def reschedule(problem: Problem, stretch: Stretch, classes: int) -> None:
    """Spend less on the moves that the end of warm-up showed to be of little use."""
    tuning = stretch.chain.tuning
    if sweeps_in(1.0, problem, classes, 0, 10**4) < 10**4:
        tuning.visits[0] = np.where(tuning.visits[1] > 0, 1.0, _RARE_VISIT)
    if tuning.every[moves.MOVE_JOINTLY]:
        _allow_for_spare_classes(problem, stretch)


def _allow_for_spare_classes(problem: Problem, stretch: Stretch) -> None:
    """A class that the data does not need wanders, so no one metric fits. Other moves do better."""
    tuning = stretch.chain.tuning
    if stretch.draws.shares.min() > _SPARE_SHARE:
        tuning.every[moves.RENEW] *= 20
    elif tuning.steps[3] > _MOST_USEFUL_STEPS * tuning.steps[1] and tuning.steps[3] > np.pi / 2:
        tuning.every[moves.MOVE_JOINTLY] = 4
        tuning.every[moves.MOVE_COEFFICIENTS] = problem.has_predictors
    elif problem.has_predictors:
        tuning.every[moves.MOVE_COEFFICIENTS] = 2
