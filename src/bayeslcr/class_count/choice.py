"""What the search found, and how the number of classes was reached. None of it is about rows."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from bayeslcr.class_count.covariance_choice import CovarianceChoice
from bayeslcr.class_count.criteria import relative_entropy
from bayeslcr.class_count.group_choice import GroupCandidate
from bayeslcr.class_count.growth_choice import GrowthChoice
from bayeslcr.class_count.route import Route
from bayeslcr.class_count.transition_choice import TransitionChoice
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.emissions import Emissions
from bayeslcr.sampling.draws import Draws
from bayeslcr.sampling.search.objective import Mode
from bayeslcr.sampling.search.search import MOST_STEPWISE_CLASSES, Search
from bayeslcr.sampling.search.solutions import Solutions

Matrix = list[list[float]]

_BEYOND = 2  # numbers shown past the one that was chosen
_FEWEST_TESTS = 3  # whose results alone identify two classes, so that numbers can be compared


@dataclass(frozen=True)
class Step:
    """The maximum likelihood fit of the answers alone, with one number of classes."""

    log_likelihood: float
    parameters: int
    gain: float  # over one class fewer; for one class, that of any trait or correlations, or NaN
    gain_se: float
    from_pairs: float  # the part of the gain that local dependence of item pairs accounts for
    smallest_class: float  # its smallest share
    flow: Matrix  # the joint shares of respondents, by the previous step's class and this one's
    # Format 2 saved none of the following.
    entropy: float = np.nan  # the relative entropy
    design_effect: float = np.nan  # the parameters' mean design effect
    replicated: float = np.nan  # the number of starts that reached the maximum


@dataclass(frozen=True)
class SecondaryModeSummary:
    """A secondary mode. Its classes, like the best mode's, are in the search's order."""

    weight: float
    agreement: float
    overlap: Matrix  # the joint shares of respondents, by the best mode's class and this one's
    items: list[int]  # the positions of the items on which it differs most from the best mode


@dataclass(frozen=True)
class Choice:
    """The record of a search, with one step for each number of classes from 1.

    ``profiles`` is the best mode's `signature`, by which its classes are matched with the fit's.
    """

    route: Route
    steps: list[Step]
    profiles: Matrix
    alternatives: list[SecondaryModeSummary]
    covariances: CovarianceChoice | None = None  # for a model with normal or Poisson items
    transitions: TransitionChoice | None = None  # for a panel study, unless they were given
    growth: GrowthChoice | None = None  # for a study of trajectories
    groups: list[GroupCandidate] = field(default_factory=list)  # if their number was chosen

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Choice":
        route = values["route"]
        return cls(
            Route(**route | {"plausible": route["plausible"] and tuple(route["plausible"])}),
            [Step(**step) for step in values["steps"]],
            values["profiles"],
            [SecondaryModeSummary(**alternative) for alternative in values["alternatives"]],
            (covariances := values.get("covariances")) and CovarianceChoice.from_json(covariances),
            (transitions := values.get("transitions")) and TransitionChoice(**transitions),
            (growth := values.get("growth")) and GrowthChoice.from_json(growth),
            [GroupCandidate(**candidate) for candidate in values.get("groups", [])],
        )


def record(
    search: Search,
    route: Route,
    solutions: Solutions | None,
    covariances: CovarianceChoice | None = None,
) -> Choice:
    """Keep what a search found about the numbers of classes around the route's."""
    if search.problem.is_of_tests and len(search.problem.model.emissions.items) < _FEWEST_TESTS:
        last = 0
    elif route.kind == "given":
        last = route.classes + 1 if route.classes <= MOST_STEPWISE_CLASSES else 0
    else:
        last = max(route.classes, route.by_gains or 0) + _BEYOND
    by_count = steps(search, min(last, max(search.most, route.classes)), solutions)
    if solutions is None:
        return Choice(route, by_count, [], [], covariances)
    emissions, alternatives = search.problem.model.emissions, []
    best = _signature_of(emissions, solutions.best)
    answers = [len(item.answers) for item in emissions.items]
    item_of_entry = np.append(
        np.repeat(np.arange(len(answers)), answers), np.flatnonzero(emissions.is_measured)
    )
    for secondary in solutions.secondary_modes:
        differences = secondary.overlap.sum(axis=0) @ np.abs(
            _signature_of(emissions, secondary.mode) - best
        )
        order = np.argsort(-np.bincount(item_of_entry, differences), kind="stable")
        alternatives.append(
            SecondaryModeSummary(
                secondary.weight,
                secondary.agreement,
                secondary.overlap.tolist(),
                order[:3].tolist(),
            )
        )
    return Choice(route, by_count, best.tolist(), alternatives, covariances)


def signature(draws: Draws) -> Floats:
    """Return (class, feature) numbers that identify the classes, from draws of one count."""
    return _signature(*(array.mean(axis=0) for array in (draws.profiles, draws.means, draws.sds)))


def _signature_of(emissions: Emissions, mode: Mode) -> Floats:
    return _signature(*(array[0] for array in emissions.describe(mode.natural_parameters.T[None])))


def _signature(profiles: np.ndarray, means: Floats, sds: Floats) -> Floats:
    """Join the answer probabilities and the standardised means. A withheld class is NaN.

    A mean is centred on the classes' average mean, and divided by their average sd.
    """
    shown = ~np.isnan(means).any(axis=1)
    if shown.any():
        means = (means - means[shown].mean(axis=0)) / sds[shown].mean(axis=0)
    return np.hstack([profiles, means])


def steps(search: Search, last: int, solutions: Solutions | None = None) -> list[Step]:
    """Describe the maximum likelihood fits with 1 to ``last`` classes.

    If ``solutions`` are given, the flows at their number of classes are those of their best mode.
    """
    by_count = []
    before = None
    for classes in range(1, last + 1):
        maximum = search.answers[classes]
        mode = maximum.local_modes[0]
        if solutions and solutions.best.classes == classes:
            mode = search.without_predictors(solutions.best)
        gain = search.answers.gain(classes) if classes > 1 or search.answers.baseline else None
        by_count.append(
            Step(
                log_likelihood=maximum.log_likelihood,
                parameters=maximum.parameters,
                gain=gain.value if gain else np.nan,
                gain_se=gain.error if gain else np.nan,
                from_pairs=gain.from_pairs if gain else np.nan,
                smallest_class=float(
                    search.answers.objective.class_shares(maximum.local_modes[0]).min()
                ),
                flow=search.cross_classification(before or mode, mode).tolist(),
                entropy=relative_entropy(*search.responsibilities(maximum.local_modes[0])),
                design_effect=float(maximum.design_effect),
                replicated=int(maximum.replicated),
            )
        )
        before = mode
    return by_count
