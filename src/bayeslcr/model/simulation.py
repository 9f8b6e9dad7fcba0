"""Simulate questionnaires from known classes, and partitions from the Dirichlet process."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeslcr.data.limits import check_respondents
from bayeslcr.errors import InputError


@dataclass(frozen=True)
class Scenario:
    """The true parameters of a latent class regression with standard normal predictors.

    Attributes
    ----------
    answer_probabilities
        For each item, for each class, the probability of each answer.
    coefficients
        For each class, the intercept and then a slope for each predictor. With intercepts
        alone there are no predictors, and the shares are proportional to their exponentials.
    """

    answer_probabilities: Sequence[Sequence[Sequence[float]]]
    coefficients: Sequence[Sequence[float]]

    def __post_init__(self) -> None:
        coefficients = _table(self.coefficients, "coefficients")
        items = [_table(item, "answer probabilities") for item in self.answer_probabilities]
        if not items:
            raise InputError("A scenario needs the answer probabilities of at least one item.")
        for number, item in enumerate(items, start=1):
            if len(item) != len(coefficients):
                raise InputError(
                    f"Item {number} has probabilities for {len(item)} classes, but there are "
                    f"coefficients for {len(coefficients)}. Give both a row for every class, "
                    "with zero coefficients for the reference class."
                )
            if np.min(item) < 0 or np.abs(np.sum(item, axis=1) - 1).max() > 1e-6:
                raise InputError(
                    f"Item {number}'s probabilities must be 0 or more and sum to 1 in each class."
                )
        object.__setattr__(self, "answer_probabilities", tuple(items))
        object.__setattr__(self, "coefficients", coefficients)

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
        scores = _log_odds(self, frame[self.predictors].to_numpy(np.float64))
        for name, item in zip(self.items, self.answer_probabilities, strict=True):
            # Row 0 stands for a missing answer, which is as likely in every class.
            with np.errstate(divide="ignore"):
                table = np.log(np.vstack([np.ones(self.classes), np.transpose(item)]))
            scores += table[frame[name].fillna(0).to_numpy(np.intp)]
        classes = pd.RangeIndex(1, self.classes + 1, name="class")
        return pd.DataFrame(_softmax(scores), index=frame.index, columns=classes)


def _table(rows: Sequence[Sequence[float]], what: str) -> tuple[tuple[float, ...], ...]:
    try:
        array = np.array(rows, np.float64)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.ndim != 2 or array.size == 0 or not np.isfinite(array).all():
        raise InputError(f"A scenario's {what} need one row of numbers a class, of equal lengths.")
    return tuple(map(tuple, array.tolist()))


def _log_odds(scenario: Scenario, predictors: NDArray[np.float64]) -> NDArray[np.float64]:
    coefficients = np.array(scenario.coefficients)
    return coefficients[:, 0] + predictors @ coefficients[:, 1:].T


def _softmax(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


# The two simulation studies of "Bayesian Latent Class Regression and Variable Selection with
# Applications to Sleep Patterns Data". The last class is the reference.
SCENARIOS = {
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
}


def simulate(
    scenario: int | Scenario = 1, rows: int = 500, seed: int | None = 1, *, missing: float = 0.0
) -> pd.DataFrame:
    """Draw a questionnaire from known classes.

    Parameters
    ----------
    scenario
        1 or 2 for the paper's simulations, with two and three classes, or your own.
    missing
        The chance that each answer is missing. It changes nothing else in the data.

    Returns
    -------
    DataFrame
        Items ``y1``..., predictors ``x1``... and ``true_class``. Answers and classes are
        numbered from 1.
    """
    if not isinstance(scenario, Scenario):
        if not isinstance(scenario, Integral) or scenario not in SCENARIOS:
            raise InputError(f"There is no scenario {scenario!r}. Choose 1 or 2.")
        scenario = SCENARIOS[scenario]
    _check_rows(rows)
    if not isinstance(missing, Real) or not 0 <= missing < 1:
        raise InputError(f"missing= (--missing) is a rate from 0 to below 1, not {missing!r}.")
    random = _generator(seed)
    predictors = random.standard_normal((rows, len(scenario.predictors)))
    classes = _draw(random, _softmax(_log_odds(scenario, predictors)).cumsum(axis=1))
    columns = {
        name: _draw(random, np.cumsum(item, axis=1)[classes]) + 1
        for name, item in zip(scenario.items, scenario.answer_probabilities, strict=True)
    }
    if missing:
        for name, answers in columns.items():
            columns[name] = pd.arrays.IntegerArray(answers, random.random(rows) < missing)
    columns |= dict(zip(scenario.predictors, predictors.T, strict=True))
    return pd.DataFrame(columns | {"true_class": classes + 1})


def _draw(random: np.random.Generator, cumulative: NDArray[np.float64]) -> NDArray[np.int64]:
    return (random.random((len(cumulative), 1)) >= cumulative[:, :-1]).sum(axis=1)


def chinese_restaurant(rows: int, concentration: float, seed: int | None = 1) -> NDArray[np.int64]:
    """Draw a partition from the Chinese restaurant process, the Dirichlet process's prior.

    Returns
    -------
    (rows,) int64
        Each row's class, numbered from 1 in order of appearance.
    """
    _check_process(rows, concentration)
    # Joining a class in proportion to its size is following an earlier row chosen evenly.
    earlier = np.arange(rows)
    places = _generator(seed).random(rows) * (earlier + concentration)
    opens = places >= earlier
    leader = np.where(opens, earlier, places).astype(np.int64)
    while not opens[leader].all():
        leader = leader[leader]
    return np.cumsum(opens, dtype=np.int64)[leader]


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
