"""The true transitions of a simulated panel study, and the people who drop out of it.

A person in class h at one wave is in class k at the next with a probability proportional to

    T_t(h, k) exp(sum_p x_p b_p(h, k)),

where T_t is the interval's matrix, and x_p a predictor at the wave where the interval ends. Nothing
here uses `TransitionStructure`, so the fitted model can be tested against this one.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from bayeslcr.data.limits import MAX_WAVES
from bayeslcr.errors import InputError
from bayeslcr.model.true_items import CodedItem, MeasuredItem, finite_array

Floats = NDArray[np.float64]
Matrix = Sequence[Sequence[float]]

TREATED = "treated"

_DEFAULT_WAVES = 3
_TAKEN = re.compile(r"id|wave|[xy]\d+|true_.*")


@dataclass(frozen=True, kw_only=True)
class TrueTransitions:
    """The fields of a `Scenario` that make it a panel study."""

    transitions: Matrix | Sequence[Matrix] | None = field(default=None, hash=False)
    transition_slopes: Mapping[str, Matrix] = field(default_factory=dict, hash=False)
    waves: int | None = None

    @property
    def transition_matrices(self) -> Floats:
        """The (interval, from, to) probabilities where every predictor is zero."""
        matrices = np.array(self.transitions, float)
        if matrices.ndim == 3:
            return matrices
        return np.tile(matrices, ((self.waves or _DEFAULT_WAVES) - 1, 1, 1))

    @property
    def panel_options(self) -> dict[str, Any]:
        """The options of :func:`bayeslcr.fit` that model these transitions."""
        if self.transitions is None:
            return {}
        slopes = list(self.transition_slopes)
        return {"id": "id", "wave": "wave"} | ({"transition_predictors": slopes} if slopes else {})


def check_transitions(truth: TrueTransitions, classes: int, predictors: Sequence[str]) -> None:
    if truth.transitions is None:
        if truth.waves is not None or truth.transition_slopes:
            raise InputError(
                "Waves need a scenario with transitions, such as 5. Give your own a matrix in "
                "transitions=."
            )
        return
    message = (
        f"A scenario's transitions are a {classes} by {classes} matrix, or one for each interval. "
        "Each row has the probabilities of the moves from one class, which sum to 1."
    )
    try:
        matrices = finite_array(truth.transitions, 3, message)
        intervals = len(matrices)
    except InputError:
        matrices, intervals = finite_array(truth.transitions, 2, message)[None], None
    is_square = matrices.shape[1:] == (classes, classes)
    if not is_square or matrices.min() < 0 or np.abs(matrices.sum(axis=2) - 1).max() > 1e-6:
        raise InputError(message)
    if truth.waves is not None:
        if not isinstance(truth.waves, Integral) or not 2 <= truth.waves <= MAX_WAVES:
            raise InputError(f"waves= is a number from 2 to {MAX_WAVES}, not {truth.waves!r}.")
        if intervals not in (None, truth.waves - 1):
            raise InputError(
                f"{truth.waves} waves need {truth.waves - 1} matrices of transitions, and there "
                f"are {intervals}. Give one for each interval, or a single one for all."
            )
    _check_slopes(truth.transition_slopes, classes, predictors)


def _check_slopes(slopes: Mapping[str, Matrix], classes: int, predictors: Sequence[str]) -> None:
    message = (
        f"A scenario's transition_slopes is a dict of {classes} by {classes} matrices, by the "
        "predictor's name. Each has log odds ratios against staying, so its diagonal is 0."
    )
    if not isinstance(slopes, Mapping):
        raise InputError(message)
    for name, given in slopes.items():
        matrix = finite_array(given, 2, message)
        if not isinstance(name, str) or matrix.shape != (classes, classes) or np.diag(matrix).any():
            raise InputError(message)
        if name not in predictors and _TAKEN.fullmatch(name):
            raise InputError(
                f"A predictor of transitions cannot be called {name!r}. Name a predictor that has "
                f"coefficients, or {TREATED!r}, or a new column."
            )


def draw_transition_predictors(
    rng: np.random.Generator, truth: TrueTransitions, fixed: Mapping[str, Floats], people: int
) -> dict[str, NDArray[Any]]:
    """Return each predictor's (person, wave) values. The ``fixed`` ones are (person,)."""
    shape = people, len(truth.transition_matrices) + 1

    def values(name: str) -> NDArray[Any]:
        if name in fixed:
            return fixed[name][:, None]
        return rng.integers(2, size=(people, 1)) if name == TREATED else rng.standard_normal(shape)

    return {name: np.broadcast_to(values(name), shape) for name in truth.transition_slopes}


def transition_probabilities(
    truth: TrueTransitions, predictors: Mapping[str, NDArray[Any]], people: int
) -> Floats:
    """Return the (person, interval, from, to) probabilities, from (person, wave) predictors."""
    with np.errstate(divide="ignore"):
        log_odds = np.log(truth.transition_matrices)
    for name, slopes in truth.transition_slopes.items():
        log_odds = log_odds + np.multiply.outer(predictors[name][:, 1:], slopes)
    return np.broadcast_to(softmax(log_odds, axis=-1), (people, *log_odds.shape[-3:]))


def dropout_rates(dropout: float | Sequence[float], first: CodedItem | MeasuredItem) -> Floats:
    """Read one rate for everyone, or one for each answer to the ``first`` item."""
    message = (
        "dropout= (--dropout) is a rate from 0 to below 1, or a list with one for each answer to "
        f"y1, not {dropout!r}."
    )
    rates = finite_array(dropout, int(isinstance(dropout, Sequence | np.ndarray)), message)
    has_one_each = isinstance(first, CodedItem) and rates.size == first.levels
    if rates.min() < 0 or rates.max() >= 1 or (rates.ndim and not has_one_each):
        raise InputError(message)
    return rates


def draw_attendance(
    rng: np.random.Generator, rates: Floats, answers: NDArray[Any]
) -> NDArray[np.bool_]:
    """Flag the (person, wave) attended, given the first item's (person, wave) answers from 1."""
    leaves = rng.random(answers.shape) < (rates[answers - 1] if rates.ndim else rates)
    return np.asarray(leaves.cumsum(axis=1) == leaves)  # Nobody has left at an earlier wave.
