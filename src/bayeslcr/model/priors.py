"""The priors that users can adjust."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np

from bayeslcr.data.limits import MAX_CLASSES
from bayeslcr.errors import InputError
from bayeslcr.model.beta_prior import BetaSetting, checked_by_test

SCALES = (0.4, 1.0, 2.5)  # a term's prior sd is one of these, unless it is given
# For a slope of the transitions. A predictor often acts on few of the moves, and a scale that was
# learned from them all would shrink those few by half.
GROUP_SD = 1.5  # of what a class of groups adds to a log odds, and of its own log share
TRANSITION_SD = 1.5
TRANSITION_CONCENTRATION = 1.0  # of the Dirichlet prior on each origin's transition probabilities
PAPER_SD = 10.0
FEW_ITEMS = 6  # that differ between classes, on average, at the lower rate of inclusion
TEST_MEASURES = ("sensitivity", "specificity")

_RANGES = {
    "answer_concentration": (1e-3, 1e6),
    "share_concentration": (0.1, 1e3),
    "coefficient_sd": (1e-4, 1e4),
    "coefficient_mean": (-1e4, 1e4),
    "item_inclusion": (1e-9, 1 - 1e-9),
    "predictor_inclusion": (1e-9, 1 - 1e-9),
    "concentration": (1e-9, 1e6),
    "concentration_shape": (0.1, 1e6),
    "concentration_rate": (1e-6, 1e6),
}
_BY_NAME = ("answer_concentration", "coefficient_sd", "coefficient_mean")
_OPTIONAL = (
    "answer_concentration",
    "share_concentration",
    "coefficient_sd",
    "item_inclusion",
    "concentration",
)

Concentration = float | Sequence[float]


@dataclass(frozen=True, kw_only=True)
class Priors:
    """Prior distributions. The defaults depend on no unit, reference level or order of classes.

    Parameters
    ----------
    answer_concentration
        Dirichlet parameters of an item's answer probabilities (Beta, for two answers): one number,
        one for each answer in order, or either of those by item name, with 1 for the items that
        are not named. By default a categorical item's are learned: they are 0.2 + kappa K m, for K
        answers, a centre m that the classes share and a precision kappa that the included items
        share. An ordinal item's, and all of them under the paper's prior, are then 1.
    share_concentration
        The class shares are Dirichlet with this parameter, at the predictors' means. By default
        it is 2, which keeps the largest class of a small sample from swallowing the others. With a
        given ``answer_concentration`` it is 1.
    coefficient_sd, coefficient_mean
        Normal prior on the difference between two classes in a term's coefficients: a number, or
        numbers by term name. The default prior measures it per sd of a numeric predictor and per
        step between categories. A mean is relative to the prior's baseline class, which the data
        choose, so it needs a fixed number of classes. A term whose sd is not given has 0.4, 1 or
        2.5, with equal prior probability; under the paper's prior it has 10.
    item_inclusion, predictor_inclusion
        Prior probability that each is included, where they are selected. For items it is 0.5 by
        default, but see :meth:`sparse_inclusion`.
    max_classes
        With ``classes="auto"``, the count G has a prior proportional to 1 / G! up to this.
    concentration
        With ``classes="dp"``, a fixed concentration. By default it is learned, under a Gamma prior
        with ``concentration_shape`` and ``concentration_rate``.
    sensitivity, specificity
        Beta priors for diagnostic tests, by the test's name. Each is its two parameters, as in
        ``(4.44, 13.31)``, or a best guess with a bound of which you are 95% sure, as in
        ``{"mode": 0.9, "above": 0.8}`` or ``{"mode": 0.2, "below": 0.45}``. They make the fit a
        study of accuracy, in which whatever has no such prior has a uniform one.
    kind
        Set by :meth:`paper`.
    """

    answer_concentration: Concentration | Mapping[str, Concentration] | None = None
    share_concentration: float | None = None
    coefficient_sd: float | Mapping[str, float] | None = None
    coefficient_mean: float | Mapping[str, float] = 0.0
    item_inclusion: float | None = None
    predictor_inclusion: float = 0.5
    max_classes: int = 30
    concentration: float | None = None
    concentration_shape: float = 2.0
    concentration_rate: float = 4.0
    sensitivity: Mapping[str, BetaSetting] | None = None
    specificity: Mapping[str, BetaSetting] | None = None
    kind: Literal["default", "paper"] = "default"

    @classmethod
    def paper(cls, **changes: Any) -> "Priors":
        """The paper's prior: Normal(0, 10^2) against one class, in the predictors' own units.

        It covers the intercept too, whose term name is ``"Intercept"``. Answer probabilities are
        Dirichlet(1).
        """
        return cls(**{"coefficient_sd": PAPER_SD, **changes}, kind="paper")

    def __post_init__(self) -> None:
        if self.kind not in ("default", "paper"):
            raise InputError(f"The kind of prior is 'default' or 'paper', not {self.kind!r}.")
        if not isinstance(self.max_classes, Integral) or not 1 <= self.max_classes <= MAX_CLASSES:
            raise InputError(
                f"max_classes is a whole number from 1 to {MAX_CLASSES}, not {self.max_classes!r}."
            )
        object.__setattr__(self, "max_classes", int(self.max_classes))
        if self.kind == "paper" and self.answer_concentration is None:
            object.__setattr__(self, "answer_concentration", 1.0)
        for name in _RANGES:
            value = getattr(self, name)
            if name in _BY_NAME and isinstance(value, Mapping):
                value = {str(key): _checked(name, setting) for key, setting in value.items()}
            elif value is not None or name not in _OPTIONAL:
                value = _checked(name, value)
            object.__setattr__(self, name, value)
        for name in TEST_MEASURES:
            object.__setattr__(self, name, checked_by_test(name, getattr(self, name)))

    @property
    def on_tests(self) -> dict[tuple[str, str], BetaSetting]:
        """The priors on tests, by the test's name and the measure."""
        return {
            (test, measure): setting
            for measure in TEST_MEASURES
            for test, setting in (getattr(self, measure) or {}).items()
        }

    @property
    def symmetric(self) -> bool:
        """Whether the prior on coefficients treats all classes alike."""
        means = self.coefficient_mean
        return self.kind != "paper" and not any(
            means.values() if isinstance(means, Mapping) else [means]
        )

    @property
    def share_parameter(self) -> float:
        """``share_concentration``, or its default."""
        return self.share_concentration or (2.0 if self.answer_concentration is None else 1.0)

    @property
    def item_rate(self) -> float:
        """``item_inclusion``, or its default."""
        return self.item_inclusion or 0.5

    def sparse_inclusion(self, categorical_items: int) -> float:
        """The lower of the two rates at which categorical items may be included.

        Under the learned prior, either half of those items or about six of them are expected to
        differ between classes, and the two are equally likely. Without the lower rate, every noise
        item would count against classes. This is 0.5 where there is only one rate.
        """
        is_learned = self.answer_concentration is None and self.item_inclusion is None
        return FEW_ITEMS / max(categorical_items, 2 * FEW_ITEMS) if is_learned else 0.5

    def to_json(self) -> dict[str, Any]:
        """Plain values that ``Priors(**values)`` accepts."""
        return asdict(self)


def _checked(name: str, value: Any) -> float | tuple[float, ...]:
    low, high = _RANGES[name]
    try:
        numbers = np.asarray(value, float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if numbers.ndim > (name == "answer_concentration") or not np.all(
        (low <= numbers) & (numbers <= high)
    ):
        bounds = "between 0 and 1" if high < 1 else f"from {low:g} to {high:g}"
        raise InputError(f"The prior's {name} is a number {bounds}, not {value!r}.")
    return tuple(numbers.tolist()) if numbers.ndim else float(numbers)
