"""Multilevel latent class analysis: each group has a class, which sets its members' intercepts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from bayeslcr.data.dataset import Dataset
from bayeslcr.families.group_classes import GROUP_CLASSES
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.observations import Observations
from bayeslcr.model.parameters import ParameterBlock
from bayeslcr.model.structures.mixture import MixtureStructure

_SAMPLED_MEMBERS = 50  # of a group, which are enough to tell its class


@dataclass(frozen=True)
class GroupStructure(MixtureStructure):
    """Group g's likelihood is f_g = sum_h omega_h prod_(i in g) sum_k pi_ihk L_ik (Vermunt 2003).

    ``kernels/likelihood/groups.py`` defines omega and pi, and is the compiled form.
    """

    group_classes: int = 2

    @property
    def blocks(self) -> list[ParameterBlock]:
        return [ParameterBlock("group_classes", self.group_classes, GROUP_CLASSES), *super().blocks]

    def free_parameters(self, classes: int) -> int:
        return super().free_parameters(classes) + (self.group_classes - 1) * classes * (classes > 1)

    def observe(
        self, observations: Observations, dataset: Dataset, rows: Integers | slice
    ) -> Observations:
        assert dataset.nesting is not None
        return replace(observations, nesting=dataset.nesting.of_row[rows])

    def subsample(self, observations: Observations, weights: Floats, size: int) -> Integers:
        """Take groups at random, and no more of each one's rows than tell its class."""
        assert observations.nesting is not None
        rng, count = np.random.default_rng(0), observations.nesting.max() + 1
        rows = super().subsample(observations, weights, min(int(weights.sum()), 100 * size))
        rows = rng.permutation(rows)
        groups = rng.permutation(count)[observations.nesting[rows]]
        rows, groups = rows[np.argsort(groups, kind="stable")], np.sort(groups)
        places = np.arange(len(rows)) - np.searchsorted(groups, groups)
        return rows[places < max(_SAMPLED_MEMBERS, size // count)][:size]

    def describe_groups(self, eta: Floats) -> tuple[Floats, Floats]:
        """Split the (draw, class, h) theta into its centred intercepts, and the (draw, h) omega."""
        sums = eta.sum(axis=1) / np.sqrt(eta.shape[1])
        return eta - eta.mean(axis=1, keepdims=True), softmax(sums, axis=-1)

    def natural_parameters(self, described: Mapping[str, Floats], out: Floats) -> None:
        intercepts = described["group_intercepts"]
        logs = np.log(described["group_class_shares"] + 1e-300)[:, None]
        logs -= logs.mean(axis=-1, keepdims=True)
        centred = intercepts - intercepts.mean(axis=1, keepdims=True)
        out[:] = (centred + logs / np.sqrt(intercepts.shape[1])).mT

    def log_likelihoods(
        self, observations: Observations, log_priors: Floats, log_emissions: Floats, eta: Floats
    ) -> tuple[Floats, Floats]:
        """For rows that lack no predictor. Each is given an equal part of its group's log f_g."""
        groups, single_level = observations.nesting, super().log_likelihoods
        assert groups is not None
        by_class = [
            single_level(observations, log_softmax(log_priors + theta, axis=1), log_emissions, eta)
            for theta in eta
        ]
        log_joint = np.transpose([np.bincount(groups, log_f) for log_f, _ in by_class])
        log_joint += log_softmax(eta.sum(axis=1) / np.sqrt(eta.shape[1]))
        posterior = softmax(log_joint, axis=1)[groups]
        by_group = logsumexp(log_joint, axis=1) / np.bincount(groups)
        return by_group[groups], np.einsum("ih,hik->ik", posterior, [r for _, r in by_class])
