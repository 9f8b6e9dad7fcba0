"""From a specification to a finished run, by way of the search and the choice of the count.

Which way a run goes is decided by the data and the model alone. The search has its own random
stream, and the trial of the exact sampler has the default seed and length whatever the run's are.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayeslcr.api.running import Finished, Runner
from bayeslcr.data.dataset import Dataset
from bayeslcr.errors import InputError
from bayeslcr.model.priors import Priors
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.choice import Choice, Reason, Route, record
from bayeslcr.posterior.convergence.evidence import ENOUGH
from bayeslcr.posterior.convergence.rule import shortfall
from bayeslcr.sampling.budget import patience, trial_sweeps
from bayeslcr.sampling.fence import separate
from bayeslcr.sampling.memory import check_memory
from bayeslcr.sampling.plan import schedule
from bayeslcr.sampling.problem import Problem, build_problem
from bayeslcr.sampling.run import Run
from bayeslcr.sampling.search.rule import rule
from bayeslcr.sampling.search.search import Search
from bayeslcr.sampling.search.solutions import Solutions

_MOST_STEPS_DOWN = 2
_GLANCE = 300  # draws of each chain that are enough to see whether two classes are real
_FEW_ITEMS = 4  # that a sparse prior expects to matter
_MOST_TRIED = 200_000  # respondents, past which no trial is affordable, so none is laid out
_WITHIN_REACH = 5  # a trial goes on if it needs fewer than this many times its sweeps


@dataclass(frozen=True)
class Answer:
    specification: Specification  # with the number of classes that was chosen, if one was
    finished: Finished
    choice: Choice | None  # None if nothing was searched for


@dataclass(frozen=True)
class Decision:
    """What the data say about the number of classes, before the run itself."""

    by_gains: int  # the classes that matter, by the rule
    reason: Reason | None  # why the exact posterior of the number is no answer; None if it is
    trial: Finished | None = None  # the exact sampler's trial, if that settled
    raised: int = 0  # further classes that a trial showed to be needed
    sparse: bool = False  # whether classes showed only once few items were expected to matter

    @property
    def classes(self) -> int:
        return self.by_gains + self.raised

    @property
    def classless(self) -> bool:
        return self.trial.run.evidence < ENOUGH if self.trial else self.classes == 1

    def chosen(self, classes: int, stable: int) -> Route:
        reason = self.reason or "unsettled"
        return Route("chosen", classes, reason, self.by_gains, stable, self.raised, self.sparse)


def answer(
    dataset: Dataset, specification: Specification, runner: Runner, search: Search | None = None
) -> Answer:
    """Sample the model. ``search`` is one that other numbers of classes have begun."""
    inferred = specification.classes == "dp" or (
        specification.classes == "auto" and specification.min_gain == 0
    )
    # A mistake in the options, or a run too large for memory, is refused before any search.
    simplest = specification if inferred or specification.fixed else _at(specification, 1)
    problem = _feasible(dataset, simplest, search.problem if search else None)
    if inferred:
        _, earlier = runner.interrupted([problem]) or (0, None)
        return Answer(specification, runner.sample(dataset, problem, earlier), None)
    runner.progress("Searching for solutions", 0, 0)
    search = search or Search(dataset, specification, runner.executor, like=problem)
    if not specification.fixed:
        decision = decide(dataset, specification, runner, search)
        might_hide = decision.classless and decision.reason != "misfit"
        if might_hide and (sparse := _with_sparse_prior(dataset, specification)):
            again = Search(dataset, sparse, runner.executor, search)
            if not (second := decide(dataset, sparse, runner, again)).classless:
                return answer_by(replace(second, sparse=True), dataset, sparse, runner, again)
        return answer_by(decision, dataset, specification, runner, search)
    _, earlier = runner.interrupted([problem]) or (0, None)
    solutions = _solutions(problem, search, runner)
    finished = runner.sample(dataset, problem, earlier or solutions)
    route = Route("given", specification.most_classes)
    return Answer(specification, finished, record(search, route, solutions))


def decide(
    dataset: Dataset, specification: Specification, runner: Runner, search: Search
) -> Decision:
    """Apply the rule and, unless the model misfits, try the exact sampler on a short budget."""
    gain = search.answers.gain
    ruling = rule(gain, specification.min_gain, search.most, gain(1).value)
    if ruling.misfit:
        return Decision(ruling.classes, "misfit")
    decision = _try_exact(dataset, _with_default_run(specification), runner, ruling.classes)
    if decision.classless and _shows_two(dataset, _with_default_run(specification), runner, search):
        return Decision(ruling.classes, "diluted", raised=max(0, 2 - ruling.classes))
    return decision


def _try_exact(
    dataset: Dataset, specification: Specification, runner: Runner, classes: int
) -> Decision:
    """``classes`` is the rule's number, which stands if the exact sampler gives no answer."""
    if dataset.counts.sum() > _MOST_TRIED:
        return Decision(classes, "too large")
    if not can_infer(dataset, specification):
        return Decision(classes, "unavailable")
    problem = build_problem(dataset, specification)
    if not (budget := trial_sweeps(problem, classes)):
        return Decision(classes, "too large")
    trial = runner.unkept().sample(dataset, problem, None, budget)
    if not trial.converged and shortfall(trial.table) < _WITHIN_REACH:
        longer = replace(trial.run, cap=budget * (_WITHIN_REACH + 1))
        trial = runner.unkept().sample(dataset, problem, longer)
    if trial.converged:
        return Decision(classes, None, trial)
    return Decision(classes, "unsettled", raised=_needed(trial.run, classes) - classes)


def _needed(trial: Run, classes: int) -> int:
    """The rule's number, raised as far as a trial that did not settle can still justify.

    The gains pay for useless items and leave out the predictors, so they can miss a class. The
    trial adds one if its chains all but never go lower. If they stay far higher, that is misfit.
    """
    if trial.evidence < ENOUGH:
        return classes
    least = max(classes, 2)
    floor = int(np.quantile(trial.draws.occupied, 1 - ENOUGH, method="lower"))
    return floor if floor == least + 1 else least


def _shows_two(
    dataset: Dataset, specification: Specification, runner: Runner, search: Search
) -> bool:
    """Whether a short run with two classes finds evidence of them, once items are selected.

    Useless items hide classes from both other tests. The gains pay for their parameters. And in
    the posterior of the number, each is a factor against classes: with classes it must be left
    out, which has prior probability 1 - p, while with one class it is as good in as out.
    """
    if not specification.selects_items or search.most < 2:
        return False
    one, two = search.solutions(1).best, search.solutions(2).best
    handicap = -np.count_nonzero(~two.items) * np.log1p(-specification.priors.item_inclusion)
    if two.score + handicap < one.score:
        return False
    problem = build_problem(dataset, replace(_at(specification, 2), draws=_GLANCE), search.problem)
    start = replace(search.solutions(2), rivals=[])
    return runner.unkept().sample(dataset, problem, start).run.evidence >= ENOUGH


def _with_sparse_prior(dataset: Dataset, specification: Specification) -> Specification | None:
    """The model that expects only a few of many items to matter, unless the user set that prior.

    Even odds for each of 33 items all but rule out that only four do, and so hide such classes.
    """
    priors = specification.priors
    share = _FEW_ITEMS / len(dataset.codebook.items)
    is_default = priors.item_inclusion == Priors().item_inclusion
    if not specification.selects_items or not is_default or share > priors.item_inclusion / 2:
        return None
    return replace(specification, priors=replace(priors, item_inclusion=float(f"{share:.2g}")))


def can_infer(dataset: Dataset, specification: Specification) -> bool:
    """Whether the items, the prior, the predictors and the memory allow an unknown count."""
    try:
        _feasible(dataset, specification)
    except InputError:
        return False
    return True


def _feasible(
    dataset: Dataset, specification: Specification, like: Problem | None = None
) -> Problem:
    problem = build_problem(dataset, specification, like)
    schedule(problem)
    check_memory(problem)
    return problem


def stable_count(search: Search, classes: int) -> int:
    """This number, or the next below it whose best solution has no serious rival."""
    lower = _numbers_down_from(classes)
    return next((count for count in lower if not search.solutions(count).contested), classes)


def answer_by(
    decision: Decision,
    dataset: Dataset,
    specification: Specification,
    runner: Runner,
    search: Search,
) -> Answer:
    """Make the attempts in turn until one converges: the exact posterior, then chosen numbers."""
    if decision.trial and specification == _with_default_run(specification):
        return _exact(specification, decision.trial, decision, search)
    # A run whose length the user has set may well be too short, and then fails for that alone.
    until_converged = specification.draws is None and specification.max_sweeps is None
    attempts = [] if decision.reason else [specification]
    stable = decision.classes
    if decision.reason or until_converged:
        stable = stable_count(search, decision.classes)
        attempts += [_at(specification, count) for count in _numbers_down_from(stable)]
    if not until_converged:
        attempts = attempts[:1]

    first = 0
    earlier = None
    if runner.checkpoint and runner.checkpoint.exists():
        problems = [build_problem(dataset, attempt, search.problem) for attempt in attempts]
        first, earlier = runner.interrupted(problems) or (0, None)
    for attempt in attempts[first:]:
        problem = build_problem(dataset, attempt, search.problem)
        last = attempt is attempts[-1]
        solutions = _solutions(problem, search, runner) if attempt.fixed else None
        budget = patience(problem) if attempt.fixed and not last else None
        finished = runner.sample(dataset, problem, earlier or solutions, budget)
        earlier = None
        if finished.converged or last:
            break
    if not attempt.fixed:
        return _exact(specification, finished, decision, search)
    route = decision.chosen(attempt.most_classes, stable)
    return Answer(attempt, finished, record(search, route, solutions))


def _exact(
    specification: Specification, finished: Finished, decision: Decision, search: Search
) -> Answer:
    likeliest = int(np.bincount(finished.run.draws.occupied.ravel()).argmax())
    route = Route("exact", likeliest, by_gains=decision.by_gains, sparse=decision.sparse)
    return Answer(specification, finished, record(search, route, None))


def _solutions(problem: Problem, search: Search, runner: Runner) -> Solutions:
    runner.progress("Searching for solutions", 0, 0)
    found = search.solutions(problem.specification.most_classes)
    return separate(problem, found, runner.executor)


def _numbers_down_from(classes: int) -> list[int]:
    """One class is no stand-in for classes that are hard to pin down, so the steps end at two."""
    return [classes, *range(classes - 1, max(1, classes - 1 - _MOST_STEPS_DOWN), -1)]


def _at(specification: Specification, classes: int) -> Specification:
    return replace(specification, chosen=classes)


def _with_default_run(specification: Specification) -> Specification:
    return Specification(
        classes="auto",
        min_gain=specification.min_gain,
        select=specification.select,
        keep=specification.keep,
        priors=specification.priors,
    )
