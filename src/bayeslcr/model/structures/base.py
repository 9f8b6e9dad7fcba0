"""The interface of a structure."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.limits import MAX_CLASSES
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.observations import Observations
from bayeslcr.model.parameters import ParameterBlock


class Structure(ABC):
    """The joint distribution of the rows' classes. Of the items it sees only their likelihood.

    A row has a class at each of its `waves`, and the first of those follows the multinomial logit
    whose block is last. Any blocks before that have families, as the emissions' do.
    """

    most_classes = MAX_CLASSES

    @property
    def waves(self) -> int:
        return 1

    @property
    @abstractmethod
    def blocks(self) -> list[ParameterBlock]:
        """Its parameters, which follow the emissions'."""

    @abstractmethod
    def free_parameters(self, classes: int) -> int:
        """Count its identified parameters."""

    def subsample(self, observations: Observations, weights: Floats, size: int) -> Integers:
        """Choose so many rows in proportion to their weights, in random order. Some may repeat."""
        order = np.random.default_rng(0).permutation(len(weights))
        bounds = np.cumsum(weights[order])
        positions = np.arange(size) * int(bounds[-1]) // size
        return order[np.searchsorted(bounds, positions, "right")]

    def standardised(self, dataset: Dataset) -> "Structure":
        """Return it with any predictors of its own on the scale of their prior."""
        return self

    def centred(self, dataset: Dataset) -> "Structure":
        """Return it with those only centred, which suits any rows, however few."""
        return self

    def observe(
        self, observations: Observations, dataset: Dataset, rows: Integers | slice
    ) -> Observations:
        """Add those predictors to the observations of some of a data set's rows."""
        return observations

    def describe(self, eta: Floats) -> Floats:
        """Convert its (draw, class, row) eta to ``Draws.transition_coefficients``."""
        return np.zeros((*eta.shape[:2], eta.shape[1], 0))

    def describe_groups(self, eta: Floats) -> tuple[Floats, Floats]:
        """Convert the same to ``Draws.group_intercepts`` and ``Draws.group_class_shares``."""
        return np.zeros((*eta.shape[:2], 0)), np.zeros((len(eta), 0))

    def natural_parameters(self, described: Mapping[str, Floats], out: Floats) -> None:  # noqa: B027
        """Invert those, from the arrays of `Draws` by name, into the (draw, row, class) ``out``."""

    @abstractmethod
    def log_likelihoods(
        self, observations: Observations, log_priors: Floats, log_emissions: Floats, eta: Floats
    ) -> tuple[Floats, Floats]:
        """Return each row's log likelihood and the (N W, K) responsibilities, in plain NumPy.

        The arguments are the (N, K) log pi_ik, the (N W, K, node) `log_emissions` of
        ``model/reference.py``, and the (row, K) natural parameters of its own blocks.
        """

    @property
    def names(self) -> tuple[str, ...]:
        """The first classes' names, which the data or the priors fix. The rest are exchangeable."""
        return ()

    @property
    def fewest_classes(self) -> int:
        return max(len(self.names), 1)

    def best_order(self, scores: Floats) -> Integers:
        """Return the order of the classes that maximises sum_k scores[k, order[k]].

        It permutes only the exchangeable classes, and so leaves the likelihood as it is.
        """
        named = len(self.names)
        others = linear_sum_assignment(scores[named:, named:], maximize=True)[1]
        return np.append(np.arange(named), named + others)
