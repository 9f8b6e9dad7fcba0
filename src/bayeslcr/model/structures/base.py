"""The interface of a structure."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.observations import IndependentUnits, Observations
from bayeslcr.model.parameters import ParameterBlock


class Structure(ABC):
    """The joint distribution of the rows' classes. Of the items it sees only their likelihood."""

    @property
    @abstractmethod
    def blocks(self) -> list[ParameterBlock]:
        """Its parameters, which follow the emissions'."""

    @abstractmethod
    def free_parameters(self, classes: int) -> int:
        """Count its identified parameters."""

    @abstractmethod
    def units(self, observations: Observations) -> IndependentUnits:
        """Say which rows make up each independent unit."""

    @abstractmethod
    def log_likelihoods(
        self, observations: Observations, log_priors: Floats, log_emissions: Floats
    ) -> tuple[Floats, Floats]:
        """Return each unit's log likelihood and the (N, K) responsibilities, in plain NumPy.

        The arguments are the rows' (N, K) log pi_ik and log L_ik: see ``model/reference.py``.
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
