"""Latent transition analysis: each person's classes follow a Markov chain over the waves."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import log_softmax, logsumexp

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.waves import Waves
from bayeslcr.families.transitions import INTERCEPTS, SLOPES
from bayeslcr.kernels.likelihood.panel.transitions import ORIGINS
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.basis import standardise
from bayeslcr.model.observations import Observations
from bayeslcr.model.parameters import ParameterBlock
from bayeslcr.model.structures.base import Structure

_DIGITS = 9  # of a standardised predictor


@dataclass(frozen=True, eq=False)
class TransitionStructure(Structure):
    """Person i, with the classes z_1, ..., z_W at the waves, has the likelihood

        f_i = sum over z of pi_i(z_1) L_i1(z_1) prod_t T_it(z_t, z_t+1) L_i,t+1(z_t+1),

    where L is 1 at a missed wave (Collins and Lanza 2010). Each origin h has a multinomial logit,

        T_it(h, k) = exp(a_thk + x_it' b_hk) / sum_j exp(a_thj + x_it' b_hj).

    A trait is the person's own at every wave, so f_i is averaged over it as a whole (Muthen and
    Asparouhov 2022). So it is over the completions of any missing x.

    ``kernels/likelihood/panel/`` is the compiled form.
    """

    columns: int  # P, of the design matrix for the first class
    study: Waves
    # (1 + Q, 1 + Q) from the kernels' intercept and slopes to the user's; None for the identity
    to_user: Floats | None = None

    most_classes = ORIGINS

    @property
    def waves(self) -> int:
        return len(self.study.names)

    @property
    def blocks(self) -> list[ParameterBlock]:
        intercepts = ParameterBlock("transitions", self.study.matrices * ORIGINS, INTERCEPTS)
        slopes = [
            ParameterBlock(f"transitions[{term.name}]", len(term.columns) * ORIGINS, SLOPES)
            for term in self.study.design.terms
        ]
        return [intercepts, *slopes, ParameterBlock("coefficients", self.columns)]

    def free_parameters(self, classes: int) -> int:
        return (classes - 1) * (self.columns + classes * len(self.study.columns))

    def standardised(self, dataset: Dataset) -> "TransitionStructure":
        completions = dataset.transition_completions
        weights = (dataset.weights[:, None] * completions.probabilities)[completions.is_present]
        by_interval = np.repeat(weights, self.study.intervals)
        return replace(
            self, to_user=standardise(self.study.design, completions.frame, by_interval)[1]
        )

    def centred(self, dataset: Dataset) -> "TransitionStructure":
        matrix = self.study.design.matrix(dataset.transition_completions.frame)
        to_user = np.eye(matrix.shape[1])
        to_user[0, 1:] = -matrix[:, 1:].mean(axis=0)
        return replace(self, to_user=to_user)

    def observe(
        self, observations: Observations, dataset: Dataset, rows: Integers | slice
    ) -> Observations:
        completions, columns = dataset.transition_completions, len(self.study.design.columns) - 1
        matrix = (self.study.design.matrix(completions.frame) @ self._to_user)[:, 1:]
        design = np.zeros((*completions.probabilities.shape, self.study.intervals, columns))
        present = completions.is_present
        design[present] = matrix.round(_DIGITS).reshape(present.sum(), *design.shape[2:])
        is_fixed = np.all(design == design[:, :, :1])
        return replace(
            observations,
            transition_design=design[rows, :, : 1 if is_fixed else None],
            completion_probabilities=completions.probabilities[rows],
        )

    @property
    def _to_user(self) -> Floats:
        return np.eye(len(self.study.design.columns)) if self.to_user is None else self.to_user

    @property
    def column_map(self) -> Floats:
        """The same map as ``to_user`` over ``Waves.columns``, with all their intercepts."""
        matrices, to_user = self.study.matrices, self._to_user
        whole = np.eye(len(self.study.columns))
        whole[matrices:, matrices:] = to_user[1:, 1:]
        whole[:matrices, matrices:] = to_user[0, 1:]
        return whole

    def describe(self, eta: Floats) -> Floats:
        count, classes, rows = eta.shape  # The destination comes first.
        by_column = eta.reshape(count, classes, rows // ORIGINS, ORIGINS)[..., :classes]
        coefficients = np.einsum("dkqh,pq->dhkp", by_column, self.column_map)
        return coefficients - np.einsum("dhhp->dhp", coefficients)[:, :, None]

    def natural_parameters(self, described: Mapping[str, Floats], out: Floats) -> None:
        coefficients = described["transition_coefficients"]
        count, classes, _, columns = coefficients.shape
        eta = np.zeros((count, columns, ORIGINS, classes))
        eta[:, :, :classes] = np.einsum(
            "dhkp,qp->dqhk", coefficients, np.linalg.inv(self.column_map)
        )
        matrices = self.study.matrices
        eta[:, :matrices, :classes] = log_softmax(eta[:, :matrices, :classes], axis=-1)
        out[:] = eta.reshape(out.shape)

    def log_likelihoods(
        self, observations: Observations, log_priors: Floats, log_emissions: Floats, eta: Floats
    ) -> tuple[Floats, Floats]:
        """Sum over every path, which takes K^W terms."""
        design, probabilities = (
            observations.transition_design,
            observations.completion_probabilities,
        )
        assert design is not None and probabilities is not None
        classes, waves, matrices = log_priors.shape[1], self.waves, self.study.matrices
        coefficients = eta.reshape(-1, ORIGINS, classes)[:, :classes]
        log_odds = coefficients[:matrices] + np.einsum(
            "imtq,qhk->imthk", design, coefficients[matrices:]
        )
        log_moves = log_softmax(log_odds, axis=-1) + np.zeros((waves - 1, 1, 1))
        log_emissions = log_emissions.reshape(len(log_priors), waves, classes, -1)

        paths, steps = np.array(list(product(range(classes), repeat=waves))), np.arange(waves)
        moving = log_moves[:, :, steps[:-1], paths[:, :-1], paths[:, 1:]].sum(axis=-1)
        of_path = log_priors[:, paths[:, 0]] + logsumexp(moving, 1, probabilities[..., None])
        log_joint = of_path + logsumexp(log_emissions[:, steps, paths].sum(axis=2), axis=-1)
        by_person = logsumexp(log_joint, axis=1)
        posterior = np.exp(log_joint - by_person[:, None])
        return by_person, np.einsum("ip,ptk->itk", posterior, np.eye(classes)[paths]).reshape(
            -1, classes
        )
