"""Simulate questionnaires from known classes, and partitions from the Dirichlet process."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from bayeslcr.data.limits import check_respondents
from bayeslcr.errors import InputError
from bayeslcr.model import true_transitions as panel
from bayeslcr.model.answer_sampler import draw_paths
from bayeslcr.model.true_curves import COHORT, TrajectoryScenario
from bayeslcr.model.true_dependence import (
    TrueDependence,
    check_dependence,
    dependent_log_likelihood,
    draw_items,
)
from bayeslcr.model.true_items import (
    CodedItem,
    MeasuredItem,
    OrdinalItem,
    finite_array,
)

TrueItem = Sequence[Sequence[float]] | CodedItem | MeasuredItem


@dataclass(frozen=True)
class Scenario(TrueDependence, panel.TrueTransitions):
    """The true parameters of a latent class regression with standard normal predictors.

    Attributes
    ----------
    answer_probabilities
        For each item, for each class, the probability of each answer. An item of another type is
        instead what :meth:`ordinal` or :meth:`measured` returns.
    coefficients
        For each class, the intercept and then a slope for each predictor. With intercepts
        alone there are no predictors, and the shares are proportional to their exponentials.
    loadings, direct
        By item, what one sd of a trait within the classes adds to the log odds of each step; and
        what ``x1`` adds directly, which is then 0 or 1.
    pairs
        By pair of items, the log odds ratio between a step in each.
    outliers
        The share of respondents who answer at random.
    transitions, waves
        For a panel study, the (from, to) probabilities of the moves where every predictor is 0.
        Give a matrix for each interval, or one for all the ``waves``, which are 3 by default. The
        ``coefficients`` are then for the first wave.
    transition_slopes
        By predictor, the (from, to) log odds ratios of each move against staying. A predictor is
        one of ``x1``...; or ``"treated"``, which is 0 or 1 at random for each person; or under any
        other name a standard normal that is drawn afresh at each wave.
    group_intercepts, group_size
        For a multilevel study, what each class of groups adds to each class's intercept. Those
        classes are equally likely, and every so many rows make a group.
    """

    answer_probabilities: Sequence[TrueItem]
    coefficients: Sequence[Sequence[float]]
    group_intercepts: Sequence[Sequence[float]] = field(default=(), kw_only=True)
    group_size: int = field(default=30, kw_only=True)

    def __post_init__(self) -> None:
        coefficients = _table(self.coefficients, "coefficients")
        items = [_checked_item(item, j + 1) for j, item in enumerate(self.answer_probabilities)]
        if not items:
            raise InputError("A scenario needs the answer probabilities of at least one item.")
        object.__setattr__(self, "answer_probabilities", tuple(items))
        object.__setattr__(self, "coefficients", coefficients)
        for number, item in enumerate(self.true_items.values(), start=1):
            if item.classes != len(coefficients):
                raise InputError(
                    f"Item {number} has parameters for {item.classes} classes, but there are "
                    f"coefficients for {len(coefficients)}. Give both a row for every class, "
                    "with zero coefficients for the reference class."
                )
        check_dependence(self, self.true_items, bool(self.predictors))
        panel.check_transitions(self, self.classes, self.predictors)
        if self.outliers and self.panel_options:
            raise InputError("A scenario with transitions cannot have outliers. Leave out one.")
        if len(self.group_intercepts):
            intercepts = _table(self.group_intercepts, "group_intercepts")
            object.__setattr__(self, "group_intercepts", intercepts)
            is_sized = isinstance(self.group_size, Integral) and self.group_size > 0
            if len(intercepts[0]) != self.classes or self.panel_options or not is_sized:
                raise InputError(
                    "A scenario with groups needs an intercept for every class in each row of "
                    "group_intercepts, a whole group_size above 0, and no transitions."
                )

    @staticmethod
    def ordinal(baseline: Sequence[float], slopes: Sequence[float]) -> OrdinalItem:
        """An item whose answer k has, in class g, probability proportional to a_k exp(k b_g).

        Parameters
        ----------
        baseline
            The probabilities a of the answers, in a class whose slope is 0.
        slopes
            For each class, b: what it adds to the log odds of every step up the scale.
        """
        return OrdinalItem.of(baseline, slopes)

    @staticmethod
    def measured(
        type: str,
        means: Sequence[float],
        sds: Sequence[float] | None = None,
        *,
        floor: float | None = None,
        ceiling: float | None = None,
    ) -> MeasuredItem:
        """An item of a measured type, with a mean and a standard deviation for each class.

        A type whose mean fixes its standard deviation needs no ``sds``, and makes no use of them.
        A censored item takes a ``floor``, a ``ceiling`` or both, and its means and standard
        deviations are those before censoring.
        """
        return MeasuredItem.of(type, means, sds, floor, ceiling)

    @property
    def true_items(self) -> dict[str, CodedItem | MeasuredItem]:
        """Each item's model, by name."""
        return {
            name: item if isinstance(item, CodedItem | MeasuredItem) else CodedItem(item)
            for name, item in zip(self.items, self.answer_probabilities, strict=True)
        }

    @property
    def types(self) -> dict[str, str]:
        """Each item's type by name, as the option ``types`` of :func:`bayeslcr.fit` takes it."""
        return {name: item.type for name, item in self.true_items.items()}

    @property
    def classes(self) -> int:
        """The number of classes."""
        return len(self.coefficients)

    @property
    def items(self) -> list[str]:
        """The names of the simulated items."""
        return [f"y{number + 1}" for number in range(len(self.answer_probabilities))]

    @property
    def predictors(self) -> list[str]:
        """The names of the simulated predictors."""
        return [f"x{number}" for number in range(1, len(self.coefficients[0]))]

    def membership(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Each simulated row's class probabilities under the true parameters."""
        classes = pd.RangeIndex(1, self.classes + 1, name="class")
        log_joint = np.logaddexp(*self._log_joint(frame))
        return pd.DataFrame(softmax(log_joint, axis=1), frame.index, classes)

    def outlier_probability(self, frame: pd.DataFrame) -> pd.Series:
        """Each simulated row's probability of being an outlier, under the true parameters."""
        regular, outliers = (np.logaddexp.reduce(part, axis=1) for part in self._log_joint(frame))
        return pd.Series(np.exp(outliers - np.logaddexp(regular, outliers)), frame.index)

    def _log_joint(self, frame: pd.DataFrame) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the (row, class) log P(class, answers, o), for o no outlier and an outlier."""
        if self.panel_options or self.group_intercepts:
            raise InputError(
                "A scenario gives class probabilities only for a study of one time, with no "
                "groups. Any simulated study has its true_class."
            )
        log_prior = _log_odds(self, frame[self.predictors].to_numpy(np.float64))
        log_prior -= np.logaddexp.reduce(log_prior, axis=1, keepdims=True)
        regular, at_random = dependent_log_likelihood(self, self.true_items, frame, self.classes)
        with np.errstate(divide="ignore"):
            outliers = log_prior + at_random[:, None] + np.log(self.outliers)
        return log_prior + regular + np.log1p(-self.outliers), outliers


def _checked_item(item: TrueItem, number: int) -> TrueItem:
    if isinstance(item, CodedItem | MeasuredItem):
        return item
    table = _table(item, "answer probabilities")
    if np.min(table) < 0 or np.abs(np.sum(table, axis=1) - 1).max() > 1e-6:
        raise InputError(
            f"Item {number}'s probabilities must be 0 or more and sum to 1 in each class."
        )
    return table


def _table(rows: Sequence[Sequence[float]], what: str) -> tuple[tuple[float, ...], ...]:
    message = f"A scenario's {what} need one row of numbers a class, of equal lengths."
    return tuple(map(tuple, finite_array(rows, 2, message).tolist()))


def _log_odds(scenario: Scenario, predictors: NDArray[np.float64]) -> NDArray[np.float64]:
    coefficients = np.array(scenario.coefficients)
    return coefficients[:, 0] + predictors @ coefficients[:, 1:].T


def _mixed_types() -> Scenario:
    """Three classes. Of each of four types, two items tell them apart, and a third is noise."""
    items: list[TrueItem] = [
        [(0.2, 0.8), (0.7, 0.3), (0.75, 0.25)],
        [(0.6, 0.25, 0.15), (0.15, 0.65, 0.2), (0.2, 0.2, 0.6)],
        [(0.4, 0.5, 0.1)] * 3,
        Scenario.ordinal((0.2, 0.3, 0.3, 0.2), (1.0, 0.0, -1.0)),
        Scenario.ordinal((0.1, 0.2, 0.4, 0.2, 0.1), (0.0, -1.0, 0.8)),
        Scenario.ordinal((0.4, 0.3, 0.2, 0.1), (0.0, 0.0, 0.0)),
    ]
    for kind in ("normal", "poisson"):
        for means in [(2.0, 4.5, 7.0), (6.0, 3.0, 3.0), (4.0, 4.0, 4.0)]:
            sds = np.sqrt(means).tolist()  # which suits a count too
            items.append(MeasuredItem(kind, means, tuple(sds)))
    return Scenario(items, [(0.3, 1, -0.5, 0), (0, -1, 0.5, 0), (0,) * 4])


def _every_dependence() -> Scenario:
    """Three classes, each high on four of twelve ordinal items, with every kind of dependence."""
    slopes = np.repeat(1.6 * np.eye(3) - 0.8, 4, axis=0).tolist()
    return Scenario(
        [Scenario.ordinal((0.25, 0.25, 0.25, 0.25), by_class) for by_class in slopes],
        [(0.4, 0.7), (0.2, -0.7), (0, 0)],
        loadings={f"y{number}": 0.6 for number in range(1, 13)},
        pairs={("y1", "y2"): 0.4},
        direct={"y5": 1.0},
        outliers=0.03,
    )


def _trial() -> Scenario:
    """Three classes over four waves: well, low in mood, and low with bodily symptoms too.

    Treatment multiplies the odds of a move to the first class by 2.7, and of a move from it by 0.6.
    """
    mood, body = [(0.85, 0.15), (0.2, 0.8), (0.1, 0.9)], [(0.9, 0.1), (0.8, 0.2), (0.15, 0.85)]
    return Scenario(
        [mood] * 3 + [body] * 3,
        [(0, 0), (-0.3, 0.5), (-0.5, 1.0)],
        transitions=[(0.8, 0.15, 0.05), (0.2, 0.65, 0.15), (0.1, 0.2, 0.7)],
        transition_slopes={"treated": [(0, -0.5, -0.5), (1, 0, 0), (1, 0, 0)]},
        waves=4,
    )


# 1 and 2 are the simulation studies of "Bayesian Latent Class Regression and Variable Selection
# with Applications to Sleep Patterns Data". The last class is the reference.
def _schools() -> Scenario:
    """Yes to none, to half or to all of eight items. One class of groups has more of both."""
    chances = [(0.1, 0.85, 0.9)] * 4 + [(0.1, 0.15, 0.85)] * 4
    return Scenario(
        [[(1 - chance, chance) for chance in by_class] for by_class in chances],
        [(0, 0, 0), (-0.4, 0.5, 0), (-0.9, 0.8, 0)],
        group_intercepts=[(0, -0.7, -1), (0, 0.7, 1)],
    )


SCENARIOS: dict[int, Any] = {
    1: Scenario(
        [
            [(0.15, 0.25, 0.6), (0.7, 0.2, 0.1)],
            [(0.2, 0.35, 0.45), (0.55, 0.3, 0.15)],
            [(0.1, 0.15, 0.75), (0.8, 0.15, 0.05)],
            [(0.25, 0.4, 0.35), (0.45, 0.35, 0.2)],
            [(0.4, 0.5, 0.1)] * 2,
            [(0.7, 0.1, 0.2)] * 2,
            [(0.1, 0.5, 0.4)] * 2,
            [(1 / 3, 1 / 3, 1 / 3)] * 2,
        ],
        [(-0.5, 1.2, 1.0, 0.8, 0.4, 0, 0), (0,) * 7],
    ),
    2: Scenario(
        [
            [(0.15, 0.85), (0.6, 0.4), (0.8, 0.2)],
            [(0.25, 0.75), (0.45, 0.55), (0.7, 0.3)],
            [(0.7, 0.3), (0.2, 0.8), (0.65, 0.35)],
            [(0.1, 0.25, 0.65), (0.35, 0.4, 0.25), (0.7, 0.2, 0.1)],
            [(0.2, 0.15, 0.65), (0.25, 0.6, 0.15), (0.65, 0.25, 0.1)],
            [(0.15, 0.2, 0.65), (0.5, 0.35, 0.15), (0.75, 0.15, 0.1)],
            [(0.1, 0.15, 0.25, 0.5), (0.25, 0.35, 0.25, 0.15), (0.6, 0.25, 0.1, 0.05)],
            [(0.15, 0.2, 0.2, 0.45), (0.2, 0.45, 0.25, 0.1), (0.55, 0.2, 0.15, 0.1)],
            [(0.4, 0.5, 0.1)] * 3,
            [(0.7, 0.1, 0.2)] * 3,
            [(0.2, 0.2, 0.2, 0.2, 0.2)] * 3,
            [(0.1, 0.15, 0.2, 0.25, 0.3)] * 3,
            [(0.2, 0.3, 0.3, 0.1, 0.1)] * 3,
        ],
        [(0, 1, -1, 0.5, -0.4, 0, 0), (0, -1, 1, -0.5, 0.4, 0, 0), (0,) * 7],
    ),
    3: _mixed_types(),
    4: _every_dependence(),
    5: _trial(),
    6: COHORT,
    7: _schools(),
}


def simulate(
    scenario: int | Scenario | TrajectoryScenario = 1,
    rows: int = 500,
    seed: int | None = 1,
    *,
    missing: float = 0.0,
    waves: int | None = None,
    dropout: float | Sequence[float] = 0.0,
) -> pd.DataFrame:
    """Draw a questionnaire from known classes.

    Parameters
    ----------
    scenario
        1 or 2 for the paper's simulations, with two and three classes; 3 for three classes with
        categorical, ordinal, normal and Poisson items; 4 for three with a trait, a pair, a direct
        effect and outliers; 5 for a trial with three classes and four waves; 6 for three classes of
        trajectories over five visits; 7 for three classes in two classes of groups; or your own.
    rows
        The number of respondents. In a panel study each has a row for every wave they attend.
    missing
        The probability that each answer is missing. It changes nothing else in the data.
    waves
        In a panel study, their number, in place of the scenario's. For trajectories, the visits'.
    dropout
        In a panel study, the probability of leaving for good after each wave. Give one rate, or one
        for each answer to ``y1`` at that wave. For trajectories, give one rate, or two: after a
        ``y1`` up to its overall median, and after one above. It only takes rows out of the data.

    Returns
    -------
    DataFrame
        Items ``y1``..., predictors ``x1``... and ``true_class``. Answers and classes are
        numbered from 1. ``attrs["types"]`` is the value of ``types`` that fits the true model,
        and ``attrs["links"]`` has any further options. Those come with a ``true_trait`` or a
        ``true_outlier``. A panel study has ``id``, ``wave`` and the predictors of transitions too,
        trajectories have ``id`` and ``time``, and groups ``group`` and ``true_group_class``.
    """
    if not isinstance(scenario, Scenario | TrajectoryScenario):
        if not isinstance(scenario, Integral) or scenario not in SCENARIOS:
            raise InputError(f"There is no scenario {scenario!r}. Choose one from 1 to 7.")
        scenario = SCENARIOS[scenario]
    _check_rows(rows)
    if not isinstance(missing, Real) or not 0 <= missing < 1:
        raise InputError(f"missing= (--missing) is a rate from 0 to below 1, not {missing!r}.")
    rng = _generator(seed)
    if isinstance(scenario, TrajectoryScenario):
        scenario = scenario if waves is None else scenario.with_visits(waves)
        rates = panel.dropout_rates(dropout, CodedItem([(0.5, 0.5)]))  # for two halves of y1
        frame, options = scenario.draw(rng, rows), {"id": "id", "time": "time"}
        first_answers = 1 + (frame["y1"] > frame["y1"].median()).to_numpy().reshape(rows, -1)
    else:
        assert isinstance(scenario, Scenario)
        scenario = scenario if waves is None else replace(scenario, waves=waves)
        rates = panel.dropout_rates(dropout, scenario.true_items["y1"])
        if rates.any() and not scenario.panel_options:
            raise InputError("dropout= (--dropout) needs a scenario with waves, such as 5 or 6.")
        frame = _complete_frame(rng, scenario, rows)
        options = scenario.panel_options | scenario.dependence_options
        options |= {"groups": "group"} if scenario.group_intercepts else {}
        first_answers = frame["y1"].to_numpy().reshape(rows, -1)
    if missing:
        for name in scenario.types:
            frame[name] = _with_missing(frame[name].to_numpy(), rng.random(len(frame)) < missing)
    if rates.any():
        attended = panel.draw_attendance(rng, rates, first_answers)
        frame = frame[attended.ravel()].reset_index(drop=True)
    frame.attrs |= {"types": scenario.types, "links": options}
    return frame


def _complete_frame(rng: np.random.Generator, scenario: Scenario, people: int) -> pd.DataFrame:
    """Draw a row for each person's each wave, with nothing missing."""
    predictors = rng.standard_normal((people, len(scenario.predictors)))
    if scenario.direct:
        predictors[:, 0] = predictors[:, 0] > 0
    fixed = dict(zip(scenario.predictors, predictors.T, strict=True))
    moving, transitions = {}, np.zeros((people, 0, 0, 0))
    if scenario.panel_options:
        moving = panel.draw_transition_predictors(rng, scenario, fixed, people)
        transitions = panel.transition_probabilities(scenario, moving, people)
    log_odds, of_groups = _log_odds(scenario, predictors), {}
    if scenario.group_intercepts:
        numbers = np.arange(people) // scenario.group_size
        kinds = rng.integers(len(scenario.group_intercepts), size=numbers[-1] + 1)[numbers]
        log_odds = log_odds + np.array(scenario.group_intercepts)[kinds]
        of_groups = {"group": numbers + 1, "true_group_class": kinds + 1}
    classes = draw_paths(rng, softmax(log_odds, axis=1), transitions)
    groups = predictors[:, 0] if scenario.direct else np.zeros(people)
    columns, latent = draw_items(rng, scenario, scenario.true_items, classes, groups)
    columns |= {name: values.repeat(classes.shape[1]) for name, values in fixed.items()}
    columns |= {name: values.ravel() for name, values in moving.items()}
    if scenario.panel_options:
        ids, waves = np.indices(classes.shape).reshape(2, -1) + 1
        columns = {"id": ids, "wave": waves} | columns
    return pd.DataFrame(columns | {"true_class": classes.ravel() + 1} | latent | of_groups)


def _with_missing(answers: NDArray[Any], is_missing: NDArray[np.bool_]) -> Any:
    if answers.dtype.kind == "f":
        return np.where(is_missing, np.nan, answers)
    return pd.arrays.IntegerArray(answers, is_missing)


def chinese_restaurant(rows: int, concentration: float, seed: int | None = 1) -> NDArray[np.int64]:
    """Draw a partition from the Chinese restaurant process, the Dirichlet process's prior.

    Returns
    -------
    (rows,) int64
        Each row's class, numbered from 1 in order of appearance.
    """
    _check_process(rows, concentration)
    # Joining a class in proportion to its size is copying that of a random earlier row.
    earlier = np.arange(rows)
    uniforms = _generator(seed).random(rows) * (earlier + concentration)
    is_new_class = uniforms >= earlier
    ancestor = np.where(is_new_class, earlier, uniforms).astype(np.int64)
    while not is_new_class[ancestor].all():
        ancestor = ancestor[ancestor]
    return np.cumsum(is_new_class, dtype=np.int64)[ancestor]


def expected_classes(rows: int, concentration: float) -> float:
    """The mean number of classes among `rows` rows under the Chinese restaurant process."""
    _check_process(rows, concentration)
    return float(np.sum(concentration / (concentration + np.arange(rows))))


def _generator(seed: int | None) -> np.random.Generator:
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    return np.random.default_rng(seed)


def _check_rows(rows: int) -> None:
    if not isinstance(rows, Integral) or rows < 1:
        raise InputError(f"rows= (--rows) must be a whole number, 1 or more, not {rows!r}.")
    check_respondents(rows)


def _check_process(rows: int, concentration: float) -> None:
    _check_rows(rows)
    if not isinstance(concentration, Real) or not 0 < concentration < np.inf:
        raise InputError(f"The concentration must be a positive number, not {concentration!r}.")
