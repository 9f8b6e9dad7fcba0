"""Whether a panel study's transitions are constant, or differ by wave.

Constant transitions that are wrong bias every wave's shares, while needless differences only cost
precision. So the choice is by a likelihood-ratio test at `LEVEL`, and not by BIC, which keeps
constant transitions against far stronger evidence. Both models have all the predictors.

An extra class can stand in for a change in the transitions. So if the number of classes is free,
the test is made with one class fewer too, whenever that model by wave has the lower AIC.
"""

from dataclasses import dataclass, replace

from scipy.special import chdtrc

from bayeslcr.data.dataset import Dataset
from bayeslcr.model.specification import Specification
from bayeslcr.sampling.search.maxima import Maxima, Maximum
from bayeslcr.sampling.search.search import Search, objective_of

LEVEL = 0.01


@dataclass(frozen=True)
class TransitionChoice:
    """The test of constant transitions against a matrix for each interval, with so many classes."""

    classes: int
    statistic: float  # twice the rise in log likelihood, divided by any mean design effect
    degrees_of_freedom: int

    @property
    def p_value(self) -> float:
        return float(chdtrc(self.degrees_of_freedom, self.statistic)) if self.classes > 1 else 1.0

    @property
    def by_wave(self) -> bool:
        return self.p_value < LEVEL


def has_transition_choice(dataset: Dataset, specification: Specification) -> bool:
    return specification.transitions == "auto" and dataset.codebook.waves.intervals > 1


def choose_transitions(
    dataset: Dataset, specification: Specification, constant: Search, classes: int
) -> TransitionChoice:
    """Make the test, given the search of the model with ``constant`` transitions."""
    one_class = replace(specification, classes=1, chosen=None)
    objective = objective_of(dataset.with_transitions(by_wave=True), one_class)
    by_wave = Maxima(replace(objective, is_brief=True), constant.executor, constant.answers)

    def tested(count: int) -> TransitionChoice:
        fewer, more = constant.model[count], by_wave[count]
        rise = max(more.log_likelihood - fewer.log_likelihood, 0.0) / more.design_effect
        return TransitionChoice(count, 2 * rise, more.parameters - fewer.parameters)

    choice = tested(classes)
    if choice.by_wave or specification.fixed or classes < 3:
        return choice
    is_better = _penalised(by_wave[classes - 1]) > _penalised(constant.model[classes])
    return tested(classes - 1) if is_better else choice


def _penalised(maximum: Maximum) -> float:
    return maximum.log_likelihood - maximum.design_effect * maximum.parameters
