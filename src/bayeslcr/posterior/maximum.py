"""The maximum of the likelihood, by EM from many random starts."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.evaluation import VALUE, evaluate
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.modes import Surface
from bayeslcr.sampling.problem import Problem, pose
from bayeslcr.sampling.threads import Controls, run_all, serial_algebra

_TASKS = 4
_STARTS = 25  # in each task
_FINISHED = 6  # of those, the best after a short climb, and twice as many in small data
_SMALL = 10_000  # answers in distinct rows
_SAME = 0.02  # log likelihoods this close count as one maximum


@dataclass(frozen=True)
class Maximum:
    """``replicated`` counts the starts that reached ``log_likelihood``."""

    log_likelihood: float
    replicated: int
    parameters: int


def maximise(dataset: Dataset, classes: int, seed: int, executor: Executor | None) -> Maximum:
    """With all items and predictors. An answer that nobody gave counts as no parameter."""
    with serial_algebra():
        problem = pose(dataset, Specification(classes=classes, select="none"))
        prior = problem.prior
        flat = prior._replace(
            answers=prior.answers * 1e-8, precision=np.full_like(prior.precision, 1e-7), anchor=1.0
        )
        tasks = [(replace(problem, prior=flat), [seed, classes, task]) for task in range(_TASKS)]
        heights = np.concatenate(run_all(_search, tasks, executor))
    free = sum(np.count_nonzero(np.bincount(own + 1)[1:]) - 1 for own in dataset.answers.T)
    return Maximum(
        float(heights.max()),
        int(np.sum(heights > heights.max() - _SAME)),
        int(classes * free + (classes - 1) * len(dataset.codebook.design.columns)),
    )


def _search(problem: Problem, seed: list[int], controls: Controls) -> list[float]:
    rng, classes = np.random.default_rng(seed), problem.specification.most_classes
    with serial_algebra(), controls.work(problem.rows, problem.capacity) as work:
        surface, heights = Surface(problem.rows, problem.prior, work), []
        starts = range(_STARTS if classes > 1 else 1)
        states = [surface.random_state(rng, classes, problem.capacity) for _ in starts]
        order = np.argsort([-surface.climb(state, 25) for state in states])
        for index in order[: _FINISHED * (1 + (problem.rows.answers.size < _SMALL))]:
            state, height = states[index], -np.inf
            for _ in range(10):  # EM frees probabilities near zero, where L-BFGS sees no slope.
                before, height = height, surface.polish(state, 200, 1e-3)
                if height - before < 1e-3:
                    break
                surface.climb(state, 30)
            gradient = np.zeros_like(state.parameters)
            heights.append(evaluate(problem.rows, problem.prior, state, work, VALUE, gradient)[0])
    return heights
