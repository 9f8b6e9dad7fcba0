"""What the search found, and how the number of classes was reached. None of it is about rows."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from bayeslcr.sampling.search.search import LONGEST_LADDER, Search
from bayeslcr.sampling.search.solutions import Solutions

Reason = Literal["misfit", "unsettled", "too large", "unavailable", "diluted"]
Matrix = list[list[float]]

_BEYOND = 2  # numbers shown past the one that was chosen


@dataclass(frozen=True)
class Route:
    """How a number of classes was reached: ``"given"``, ``"exact"`` or ``"chosen"`` by gains."""

    kind: Literal["given", "exact", "chosen"]
    classes: int
    reason: Reason | None = None  # why a chosen number is not from the exact posterior
    by_gains: int | None = None  # the number that the rule gave
    stable: int | None = None  # the number wanted, or a lower one that has no serious rival
    raised: int = 0  # classes beyond the rule's that a trial run showed to be needed
    sparse: bool = False  # whether the items' prior probability was lowered, to let classes show

    @property
    def wanted(self) -> int:
        """The number before any step down."""
        return (self.by_gains or self.classes) + self.raised


@dataclass(frozen=True)
class Step:
    """The maximum of the answers' likelihood with one number of classes."""

    log_likelihood: float
    parameters: int
    gain: float  # NaN for one class
    gain_se: float
    from_pairs: float
    flow: Matrix  # the share of respondents in each class of the step before, and in each of these


@dataclass(frozen=True)
class Alternative:
    """A rival solution. Its classes, like the best one's, are in the search's order."""

    weight: float
    agreement: float
    overlap: Matrix  # the share of respondents assigned to each of the best's classes, and its own
    items: list[int]  # positions, those on which it differs most from the best first


@dataclass(frozen=True)
class Choice:
    """``profiles`` are the best mode's, by which its classes are matched with the fit's."""

    route: Route
    steps: list[Step]
    profiles: Matrix
    alternatives: list[Alternative]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Choice":
        return cls(
            Route(**values["route"]),
            [Step(**step) for step in values["steps"]],
            values["profiles"],
            [Alternative(**alternative) for alternative in values["alternatives"]],
        )


def record(search: Search, route: Route, solutions: Solutions | None) -> Choice:
    """Keep what a search found about the numbers of classes around the route's."""
    if route.kind == "given":
        last = route.classes + 1 if route.classes <= LONGEST_LADDER else 0
    else:
        last = max(route.classes, route.wanted) + _BEYOND
    ladder = steps(search, min(last, max(search.most, route.classes)), solutions)
    if solutions is None:
        return Choice(route, ladder, [], [])
    heads, alternatives = search.heads, []
    cells = np.delete(np.arange(heads[-1]), heads[:-1])
    best = np.exp(solutions.best.parameters[: heads[-1]])
    for rival in solutions.rivals:
        gaps = np.abs(np.exp(rival.mode.parameters[: heads[-1]]) - best) @ rival.overlap.sum(axis=0)
        order = np.argsort(-np.add.reduceat(gaps, heads[:-1]), kind="stable")
        alternatives.append(
            Alternative(rival.weight, rival.agreement, rival.overlap.tolist(), order[:3].tolist())
        )
    return Choice(route, ladder, best[cells].T.tolist(), alternatives)


def steps(search: Search, last: int, solutions: Solutions | None = None) -> list[Step]:
    """From 1 class to ``last``. The flows pass through the best of the solutions, if given."""
    ladder, before = [], None
    for classes in range(1, last + 1):
        maximum = search.answers[classes]
        mode = maximum.peaks[0]
        if solutions and solutions.best.classes == classes:
            mode = search.without_predictors(solutions.best)
        gain = search.answers.gain(classes) if classes > 1 else None
        ladder.append(
            Step(
                log_likelihood=maximum.log_likelihood,
                parameters=maximum.parameters,
                gain=gain.value if gain else np.nan,
                gain_se=gain.error if gain else np.nan,
                from_pairs=gain.from_pairs if gain else np.nan,
                flow=search.flow(before or mode, mode).tolist(),
            )
        )
        before = mode
    return ladder
