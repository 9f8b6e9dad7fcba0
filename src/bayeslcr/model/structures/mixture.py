"""The finite mixture, in which each row has its own class, by a multinomial logit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.observations import Observations
from bayeslcr.model.parameters import ParameterBlock
from bayeslcr.model.structures.base import Structure


@dataclass(frozen=True)
class MixtureStructure(Structure):
    """Row i has the likelihood f_i = sum_k pi_ik L_ik, and the responsibilities pi_ik L_ik / f_i.

    A row whose class is known has only that class's term in the sum. This takes it that whether a
    class is known depends on nothing but the row's answers and predictors.

    ``kernels/likelihood/structure.py`` is the compiled form. There, the emission stage has already
    set L to 0 in the classes that a row is known not to be in, before it scales L.
    """

    columns: int = 1  # P, of the design matrix
    known: tuple[str, ...] = ()  # the classes that are named, by known members or by priors

    @property
    def names(self) -> tuple[str, ...]:
        return self.known

    @property
    def blocks(self) -> list[ParameterBlock]:
        return [ParameterBlock("coefficients", self.columns)]

    def free_parameters(self, classes: int) -> int:
        return (classes - 1) * self.columns

    def log_likelihoods(
        self, observations: Observations, log_priors: Floats, log_emissions: Floats, eta: Floats
    ) -> tuple[Floats, Floats]:
        log_joint = log_priors + logsumexp(log_emissions, axis=2)
        if (known := observations.known) is not None:
            is_other = known[:, None] != np.arange(log_joint.shape[1])
            log_joint[is_other & (known >= 0)[:, None]] = -np.inf
        return logsumexp(log_joint, axis=1), softmax(log_joint, axis=1)
