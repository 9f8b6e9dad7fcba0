"""The record of how a trajectory model's random effects were chosen, and the tests of its form."""

from dataclasses import dataclass, replace
from typing import Any

from scipy.special import chdtrc

LEVEL = 0.01  # of the tests
# The least rise in log likelihood for each person that matters. It is that of moving everyone's
# curve by a seventh of the standard error that their own visits give it.
LEAST_RISE = 0.01


@dataclass(frozen=True)
class GrowthCandidate:
    """The maximum likelihood fit with one kind of random effects, and one number of classes."""

    random: str
    classes: int
    log_likelihood: float
    parameters: int
    bic: float
    shares: list[float]  # largest first


@dataclass(frozen=True)
class FormTest:
    """The likelihood-ratio test of a model against one with further parameters."""

    statistic: float  # twice the rise in log likelihood, divided by any mean design effect
    degrees_of_freedom: int
    rise: float  # in log likelihood, for each person, beyond the half that a parameter adds anyway

    @property
    def p_value(self) -> float:
        return float(chdtrc(self.degrees_of_freedom, self.statistic))

    @property
    def is_flagged(self) -> bool:
        return self.p_value < LEVEL and self.rise > LEAST_RISE


@dataclass(frozen=True)
class ResidualDependence:
    """What ``residual_dependence.py`` found, if dependent residuals fit better."""

    autocorrelation: float  # at the median gap between visits
    between_items: float  # the largest correlation of two items' changes, or 0 if all are slight
    classes: int  # by the rule of gains, with such residuals
    bics: list[float]  # of one class, two and so on, with such residuals
    are_normalised: bool  # the items; if not, their shapes may have made classes

    @property
    def words(self) -> str:
        kinds = ["over time"] * bool(self.autocorrelation) + ["between items"] * bool(
            self.between_items
        )
        return f"residuals that are correlated {' and '.join(kinds)}"


@dataclass(frozen=True)
class GrowthChoice:
    """What was chosen, and from what.

    Attributes
    ----------
    numbers
        For each kind of random effects that was a candidate, its number of classes.
    candidates
        The fits of each kind up to one class past that number, and of one class of every kind.
    tests
        Those that could be made: ``"shape"``, against curves of one degree more, and
        ``"variances"``, against residual variances by class.
    residuals
        If the number of classes was chosen, any dependence of the residuals that it allowed for.
    """

    random: str
    numbers: dict[str, int]
    candidates: list[GrowthCandidate]
    tests: dict[str, FormTest]
    residuals: ResidualDependence | None = None

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "GrowthChoice":
        candidates = [GrowthCandidate(**candidate) for candidate in values["candidates"]]
        tests = {name: FormTest(**test) for name, test in values["tests"].items()}
        residuals = values["residuals"] and ResidualDependence(**values["residuals"])
        return replace(cls(**values), candidates=candidates, tests=tests, residuals=residuals)

    def candidate(self, random: str, classes: int) -> GrowthCandidate | None:
        found = (it for it in self.candidates if (it.random, it.classes) == (random, classes))
        return next(found, None)

    @property
    def one_population(self) -> GrowthCandidate:
        """The model of one class with the lowest BIC."""
        return min((it for it in self.candidates if it.classes == 1), key=lambda it: it.bic)
