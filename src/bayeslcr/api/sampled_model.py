"""From a specification to a finished run, by the procedure in ``class_count/``."""

from dataclasses import dataclass, replace

import numpy as np

from bayeslcr.api.running import Finished, Runner
from bayeslcr.class_count.choice import Choice, record
from bayeslcr.class_count.covariance_choice import CovarianceChoice
from bayeslcr.class_count.route import Route, by_gains, sweeps_to_settle
from bayeslcr.data.dataset import Dataset
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.memory import check_memory
from bayeslcr.sampling.mode_restriction import separate_modes
from bayeslcr.sampling.problem import Problem, build_problem
from bayeslcr.sampling.run import Run
from bayeslcr.sampling.search.search import Search


@dataclass(frozen=True)
class SampledModel:
    specification: Specification  # with the number of classes that was chosen, if one was
    finished: Finished
    choice: Choice | None  # None if nothing was searched for


def sample_model(
    dataset: Dataset,
    specification: Specification,
    runner: Runner,
    search: Search | None = None,
    covariances: CovarianceChoice | None = None,
) -> SampledModel:
    """Reach the number of classes and sample the model, reusing ``search`` if one is given."""
    problem = first_problem(dataset, specification, search.problem if search else None)
    if specification.infers_number:
        _, earlier = runner.interrupted([problem]) or (0, None)
        return SampledModel(specification, runner.sample(dataset, problem, earlier), None)
    runner.progress("Searching for solutions", 0, 0)
    search = search or Search(dataset, specification, runner.executor, like=problem)
    if specification.fixed:
        route = Route("given", specification.most_classes)
    else:
        route = by_gains(dataset, specification, search, covariances)
        problem = build_problem(dataset, _at(specification, route.classes), search.problem)
    if route.kind != "exact":
        _, earlier = runner.interrupted([problem]) or (0, None)
        return _with_fixed_number(dataset, problem, route, runner, search, earlier, covariances)

    unknown = build_problem(dataset, specification)
    has_fallen_back, earlier = runner.interrupted([unknown, problem]) or (0, None)
    if not has_fallen_back:
        # A run whose length the user has set may well be too short, and then fails for that alone.
        has_set_length = specification.draws is not None or specification.max_sweeps is not None
        cap = None if has_set_length else sweeps_to_settle(dataset)
        finished, earlier = runner.sample(dataset, unknown, earlier, cap), None
        if finished.converged or has_set_length:
            likeliest = int(np.bincount(finished.run.draws.occupied.ravel()).argmax())
            choice = record(search, replace(route, classes=likeliest), None)
            return SampledModel(specification, finished, choice)
    route = replace(route, kind="chosen", reason="unsettled")
    return _with_fixed_number(dataset, problem, route, runner, search, earlier)


def first_problem(
    dataset: Dataset, specification: Specification, like: Problem | None = None
) -> Problem:
    """Return the problem that was asked for, with one class if their number is still to be found.

    A mistake in the options, or a run too large for memory, is refused here, before any search.
    """
    is_settled = specification.fixed or specification.infers_number
    problem = build_problem(dataset, specification if is_settled else _at(specification, 1), like)
    check_memory(problem)
    return problem


def _with_fixed_number(
    dataset: Dataset,
    problem: Problem,
    route: Route,
    runner: Runner,
    search: Search,
    earlier: Run | None,
    covariances: CovarianceChoice | None = None,
) -> SampledModel:
    """Sample the best solution with the route's number of classes, or go on with an earlier run."""
    runner.progress("Searching for solutions", 0, 0)
    solutions = separate_modes(problem, search.solutions(route.classes), runner.executor)
    finished = runner.sample(dataset, problem, earlier or solutions)
    return SampledModel(
        problem.specification, finished, record(search, route, solutions, covariances)
    )


def _at(specification: Specification, classes: int) -> Specification:
    return replace(specification, chosen=classes)
