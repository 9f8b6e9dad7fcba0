"""The interface of a family. ``kernels/items.py`` specifies its compiled `Routines`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bayeslcr.data.item_types import Limits
from bayeslcr.kernels.items import Block
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Matrix
from bayeslcr.kernels.numerics.jit import routine


@routine
def zero_log_weight(rng: Generator, block: Block, statistics: Matrix) -> float:
    """A conjugate family draws from the exact conditional, so its importance weight is 1."""
    return 0.0


class Routines(NamedTuple):
    """A family's implementation of each interface of the same name in ``kernels/items.py``."""

    fill: Callable[..., None]
    log_prior: Callable[..., float]
    gradient: Callable[..., None]
    maximise: Callable[..., None]
    evidence: Callable[..., float]
    redraw: Callable[..., bool]
    draw_class: Callable[..., None]
    weigh: Callable[..., float] = zero_log_weight


class Shifting(NamedTuple):
    """A measured family's routines for the shifts in location from a trait or direct effects."""

    shift: Callable[..., None]
    unshift: Callable[..., None]


class Observed(NamedTuple):
    """The settings and data on which one item's prior may depend."""

    concentration: Floats  # (answer,) the user's Dirichlet parameters; empty for a measured item
    values: Floats  # the values that are not missing; empty unless the item is measured
    counts: Floats  # the number of respondents with each of those values


class ItemPrior(NamedTuple):
    """One item's hyperparameters, which kernels get as ``Block.prior`` and ``Block.constant``."""

    hyperparameters: Floats  # one for each of the item's sufficient statistics
    constant: float = 0.0


class CovarianceRoot(NamedTuple):
    """A sparse matrix R, where R R' approximates an item's posterior covariance given the labels.

    The four arrays have one shape, with an element for each nonzero entry of R. A row of R stands
    for the parameter ``Block.parameters[index, k]``.
    """

    indices: Any
    classes: Any
    columns: Any
    values: Floats
    shift_invariant: bool = False  # whether a class's parameters matter only up to a constant

    @classmethod
    def independent(cls, sds: Floats, shift_invariant: bool = False) -> "CovarianceRoot":
        """A diagonal root, from the (index, class) sds of the parameters from index 1 on."""
        indices, classes = np.indices(sds.shape)
        columns = np.arange(sds.size).reshape(sds.shape)
        return cls(1 + indices, classes, columns, sds, shift_invariant)


class Standardisation(NamedTuple):
    """The standardisation of a measured item: kernels see (value - centre) / scale."""

    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, values: Floats, counts: NDArray[np.number]) -> "Standardisation":
        """Standardise by the mean and sd of values that occur ``counts`` times each."""
        centre = np.average(values, weights=counts)
        variance = np.average((values - centre) ** 2, weights=counts)
        return cls(float(centre), float(np.sqrt(variance)))

    def applied(self, limits: Limits) -> Limits:
        """Convert limits from the user's scale to the kernels'."""
        floor, ceiling = ((end - self.centre) / self.scale for end in limits[:2])
        return Limits(floor, ceiling, limits.step / self.scale)


class Parameters(ABC):
    """A block of parameters that the moves and the search update: an item's, or some effects.

    They are unconstrained, and scaled so that 0 is typical and 1 is a clear difference between
    classes.
    """

    routines: Routines

    @abstractmethod
    def covariance_root(self, block: Block, statistics: Floats) -> CovarianceRoot:
        """Approximate the posterior covariance, given (statistic, class) sufficient statistics.

        Neither the block nor the statistics have padding beyond the last class.
        """


class Family(Parameters):
    """The distribution of one item in each class, and its prior.

    Attributes
    ----------
    description, prior_description
        For the methods paragraph: a phrase on the model, and a sentence on its prior.
    conjugate
        Whether `evidence` is the exact log marginal likelihood, and `redraw` a Gibbs step.
    collapses
        Whether it is Dirichlet-multinomial, as collapsed Gibbs and split-merge moves require.
    learns_prior
        Whether its Dirichlet parameters are sampled by default: see ``kernels/learned_prior.py``.
    """

    description: str
    prior_description: str
    conjugate = True
    collapses = False
    learns_prior = False

    @abstractmethod
    def prior(self, observed: Observed) -> ItemPrior:
        """Choose the hyperparameters of one item."""

    @abstractmethod
    def free_parameters(self, answers: int, classes: int) -> int:
        """Count an item's identified parameters, if so many distinct answers were observed."""


class Measured(Family):
    """A family for numbers, whose distribution in a class is determined by its mean and sd.

    A registered family knows nothing of any one item. ``model/measured.py`` gives an item's own.

    Attributes
    ----------
    statistic_count
        The number of sufficient statistics. The first is 1, and the second is the value itself.
    free_sd
        Whether the sd is a free parameter, rather than a function of the mean.
    standardised
        Whether the family is closed under changes of location and scale. If so, it is given values
        under its `standardisation`.
    shift_description
        What a loading or a direct effect changes, in words.
    """

    statistic_count: int
    free_sd = True
    standardised = False
    shifting: Shifting
    shift_description: str

    def within(self, limits: Limits) -> "Measured":
        """The family of an item with this floor and ceiling, on the scale of its values."""
        return self

    def is_censored(self, values: Floats) -> Flags:
        """Which values lie at a limit, and so have a probability in place of a density."""
        return np.zeros(values.shape, bool)

    def standardisation(self, values: Floats, counts: NDArray[np.number]) -> Standardisation:
        """The scale on which the prior is stated, for values that occur ``counts`` times each."""
        return Standardisation.of(values, counts) if self.standardised else Standardisation()

    def least_sd(self, values: Floats, counts: Floats) -> float:
        """The lower bound on every class's sd, in the units of the values."""
        return 0.0

    def least_sds(self, values: Floats, counts: Floats, means: Floats) -> Floats:
        """The (class,) lower bounds on the sds of classes with these means."""
        return np.full_like(means, self.least_sd(values, counts))

    @abstractmethod
    def features(self, values: Floats) -> Floats:
        """The (statistic, value) sufficient statistics T(y), of values on the kernels' scale."""

    @abstractmethod
    def log_constant(self, values: Floats) -> Floats:
        """The log base measure log h(y): the part of the log density with no parameter in it."""

    @abstractmethod
    def table(self, mean: Floats, sd: Floats) -> Floats:
        """The (statistic, ...) natural parameters of distributions with these moments."""

    @abstractmethod
    def moments(self, natural_parameters: Floats) -> tuple[Floats, Floats]:
        """The means and sds of distributions with these (statistic, ...) natural parameters."""

    @abstractmethod
    def shifted(self, mean: Floats, sd: Floats, shifts: Floats) -> tuple[Floats, Floats]:
        """The means and sds after a trait or a direct effect has shifted the distributions."""

    @abstractmethod
    def distribution(self, mean: Floats, sd: Floats) -> Any:
        """The frozen SciPy distribution with these moments, censored at any limits."""
