"""What a study of diagnostic accuracy adds to its codebook."""

from dataclasses import dataclass
from typing import Any, NamedTuple

CLASS_NAMES = ("Not diseased", "Diseased")  # in this order, so that odds ratios are of disease

Population = tuple[str | float, ...]  # a category or a number for each predictor's column


class Identification(NamedTuple):
    """How many of a model's parameters the likelihood determines: the rank of its Jacobian."""

    parameters: int = 0
    by_data: int = 0  # from the data alone
    with_priors: int = 0  # counting those with informative priors as determined
    needs_populations: bool = False  # whether one common prevalence would leave any undetermined


@dataclass(frozen=True)
class DiagnosticTests:
    """The items as tests for one condition. It is false in any other fit.

    Attributes
    ----------
    positive
        For each item, the position of its positive result among its two answers.
    populations
        The values of the predictors for which the prevalence is reported.
    has_priors
        Whether any test has a prior on its accuracy, so that the classes are not exchangeable.
    """

    positive: tuple[int, ...] = ()
    populations: tuple[Population, ...] = ()
    has_priors: bool = False
    identification: Identification = Identification()  # noqa: RUF009 (it is immutable)

    def __bool__(self) -> bool:
        return bool(self.positive)

    @classmethod
    def from_json(cls, content: Any) -> "DiagnosticTests":
        populations = (
            tuple(value if isinstance(value, str) else float(value) for value in values)
            for values in content["populations"]
        )
        parameters, by_data, with_priors, needs_populations = map(int, content["identification"])
        return cls(
            tuple(map(int, content["positive"])),
            tuple(populations),
            bool(content["has_priors"]),
            Identification(parameters, by_data, with_priors, bool(needs_populations)),
        )
