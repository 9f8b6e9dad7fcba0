"""The true parameters of a study of trajectories, and data drawn from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.polynomial import polynomial
from numpy.random import Generator
from scipy.special import softmax

from bayeslcr.data.covariance import NORMAL_TYPE
from bayeslcr.data.item_types import CENSORED_TYPE, ITEM_TYPES, OVERDISPERSED_TYPE, type_choices
from bayeslcr.data.limits import MAX_VISITS, check_respondents
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.answer_sampler import draw_category
from bayeslcr.model.true_items import finite_array


@dataclass(frozen=True)
class Curve:
    """One item of a :class:`TrajectoryScenario`.

    Attributes
    ----------
    by_class
        For each class, the coefficients of 1, time, time squared and so on. They give a
        measurement's mean, a count's log mean, or an answer's log odds against the one before.
    type
        As in ``types``.
    sd
        A measurement's residual sd. A negative binomial count has the variance m + (sd m)^2.
    intercept_sd, slope_sd, correlation
        Of each person's own additions to the first two coefficients.
    steps
        For an item with answers, what each answer after the first adds to those log odds. The
        default gives two answers.
    floor, ceiling
        Of a censored item.
    """

    by_class: Sequence[Sequence[float]]
    type: str = NORMAL_TYPE
    sd: float = 1.0
    intercept_sd: float = 0.0
    slope_sd: float = 0.0
    correlation: float = 0.0
    steps: Sequence[float] = (0.0,)
    floor: float | None = None
    ceiling: float | None = None

    def __post_init__(self) -> None:
        finite_array(
            self.by_class, 2, "A curve needs one row of numbers a class, of equal lengths."
        )
        finite_array(self.steps, 1, "A curve's steps are a list of numbers.")
        if self.type not in ITEM_TYPES:
            raise InputError(f"There is no type {self.type!r}. The types are {type_choices()}.")
        if not (
            self.sd > 0 <= min(self.intercept_sd, self.slope_sd) and abs(self.correlation) <= 1
        ):
            raise InputError(
                "A curve needs an sd above 0, no negative sds, and a correlation from -1 to 1."
            )

    def draw(
        self, rng: Generator, classes: np.ndarray, times: Floats, levels: Floats
    ) -> np.ndarray:
        """Draw (person, visit) responses, given the people's standard normal ``levels``."""
        coefficients = np.array(self.by_class, float)[classes].T[..., None]
        slopes = self.correlation * levels + np.sqrt(1 - self.correlation**2) * rng.standard_normal(
            levels.shape
        )
        predictor = polynomial.polyval(times, coefficients, tensor=False)
        predictor += self.intercept_sd * levels[:, None] + self.slope_sd * slopes[:, None] * times
        if not ITEM_TYPES[self.type].measured:
            log_odds = np.cumsum(predictor.reshape(-1, 1) + self.steps, axis=1)
            return 1 + draw_category(
                rng, softmax(np.insert(log_odds, 0, 0.0, axis=1), axis=1)
            ).reshape(times.shape)
        if not ITEM_TYPES[self.type].whole:
            values = rng.normal(predictor, self.sd)
            has_limits = self.type == CENSORED_TYPE and (self.floor, self.ceiling) != (None, None)
            return values.clip(self.floor, self.ceiling) if has_limits else values
        rates = np.exp(np.minimum(predictor, 20.0))
        if self.type == OVERDISPERSED_TYPE:
            rates *= rng.gamma(self.sd**-2, self.sd**2, rates.shape)
        return rng.poisson(rates)


@dataclass(frozen=True)
class TrajectoryScenario:
    """The true parameters of a growth mixture model with standard normal predictors.

    Attributes
    ----------
    curves
        A :class:`Curve` for each item.
    coefficients
        As in :class:`Scenario`.
    times, jitter
        The times of the visits. Each of a person's is later by a uniform amount up to ``jitter``.
    level_correlation
        Between every two items' random intercepts, from 0 to 1.
    """

    curves: Sequence[Curve]
    coefficients: Sequence[Sequence[float]]
    times: Sequence[float] = (0.0, 1.0, 2.0, 3.0, 4.0)
    jitter: float = 0.0
    level_correlation: float = 0.0

    def __post_init__(self) -> None:
        message = "A scenario needs one or more curves, and a row of coefficients for each class."
        classes = len(finite_array(self.coefficients, 2, message))
        if {len(curve.by_class) for curve in self.curves} != {classes}:
            raise InputError(message)
        visits = len(finite_array(self.times, 1, "A scenario's times are a list of numbers."))
        if not (2 <= visits <= MAX_VISITS and self.jitter >= 0 <= self.level_correlation <= 1):
            raise InputError(
                f"A scenario needs 2 to {MAX_VISITS:,} times, no negative jitter, and a "
                "level_correlation from 0 to 1."
            )

    @property
    def types(self) -> dict[str, str]:
        """Each item's type by name, as the option ``types`` of :func:`bayeslcr.fit` takes it."""
        return {f"y{number}": curve.type for number, curve in enumerate(self.curves, start=1)}

    def with_visits(self, count: int) -> "TrajectoryScenario":
        """The same scenario, with so many evenly spaced visits over the same time."""
        if not (isinstance(count, int) and 2 <= count <= MAX_VISITS):
            raise InputError(f"waves= (--waves) is a whole number from 2 to {MAX_VISITS:,}.")
        return replace(self, times=np.linspace(self.times[0], self.times[-1], count).tolist())

    def draw(self, rng: Generator, people: int) -> pd.DataFrame:
        """Draw a row for each person's each visit, with nothing missing."""
        coefficients, visits = np.array(self.coefficients, float), len(self.times)
        check_respondents(people * visits)
        predictors = rng.standard_normal((people, coefficients.shape[1] - 1))
        classes = draw_category(
            rng, softmax(coefficients[:, 0] + predictors @ coefficients[:, 1:].T, axis=1)
        )
        times = (self.times + self.jitter * rng.random((people, visits))).round(4)
        shared = np.sqrt(self.level_correlation) * rng.standard_normal(people)
        columns = {"id": np.arange(1, people + 1).repeat(visits), "time": times.ravel()}
        for name, curve in zip(self.types, self.curves, strict=True):
            levels = shared + np.sqrt(1 - self.level_correlation) * rng.standard_normal(people)
            columns[name] = curve.draw(rng, classes, times, levels).ravel()
        columns |= {f"x{at + 1}": values.repeat(visits) for at, values in enumerate(predictors.T)}
        return pd.DataFrame(columns | {"true_class": classes.repeat(visits) + 1})


# Three classes of a score: steadily low, falling from high, and rising ever faster.
COHORT = TrajectoryScenario(
    [Curve([(10, 0, 0), (18, -3.5, 0.4), (11, 0, 0.6)], sd=2, intercept_sd=2, slope_sd=0.4)],
    [(0, 0, 0), (-0.5, 0.8, 0), (-0.9, -0.8, 0)],
    jitter=0.4,
)
