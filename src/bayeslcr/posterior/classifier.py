"""Posterior class probabilities of rows under each draw, computed in blocks of draws."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.predictors.completions import Completions
from bayeslcr.data.predictors.design import Design
from bayeslcr.data.predictors.distribution import Distribution
from bayeslcr.kernels.evaluation import classify
from bayeslcr.kernels.likelihood.dependence_terms import FIRST_GROUP
from bayeslcr.kernels.likelihood.latent import MOMENTS, TRAIT, TRAIT_SQUARE, add_moments, draw_nodes
from bayeslcr.kernels.likelihood.panel.paths import draw_paths
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.kernels.state import Rows, Work
from bayeslcr.model.curves.emissions import emissions_type
from bayeslcr.model.model import Model, structure_of
from bayeslcr.sampling.buffers import capacity_for, new_state, new_work
from bayeslcr.sampling.draws import Draws
from bayeslcr.sampling.incomplete_layout import lay_out_incomplete
from bayeslcr.sampling.layout import lay_out, merge_units, observations_of, occasion_weights

_BLOCK = 2**17  # numbers in a block, which then stays in cache
_TILT = 0.01  # the step of the finite differences that give a trait's moments


class Paths(NamedTuple):
    """Draws of the respondents' latent variables."""

    classes: NDArray[np.int8]  # (draw, respondent, wave)
    nodes: Integers  # (draw, respondent) of the trait's quadrature rule; -1 for an outlier


@dataclass(frozen=True, eq=False)
class Classifier:
    """Evaluates P(class k | row i, draw), proportional to pi_k(x_i) f_k(y_i), for a set of rows.

    Identical rows are merged, and their weights added. ``rows`` has the distinct ones as the
    kernels read them, and ``sets`` gives each original row's position among those.
    """

    model: Model
    rows: Rows
    sets: Integers
    # In a panel study, whether probabilities are for the rows at each wave in turn, or the first.
    every_wave: bool = False
    has_direct_waves: bool = False  # as in `Codebook`

    @property
    def waves(self) -> int:
        return self.rows.panel.waves if self.every_wave else 1

    @cached_property
    def weights(self) -> Floats:
        """The weight of each column of the probabilities."""
        return (
            occasion_weights(self.model.emissions, self.rows)
            if self.every_wave
            else self.rows.weights
        )

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        rows: Integers | None = None,
        weights: NDArray[Any] | None = None,
        predictors: bool = True,
    ) -> "Classifier":
        """Prepare all the rows used, or the ``rows`` at some positions.

        ``weights`` replace the data's weights. With ``predictors=False`` the design matrix has only
        the intercept, and known classes are dropped with any predictors: see `without_predictors`.
        So are any classes of groups.
        """
        if not predictors and dataset.codebook.design.terms:
            dataset = dataset.without_known_classes()
        if not predictors:
            dataset = dataset.with_group_classes(1)
        chosen = slice(None) if rows is None else rows
        weights = np.asarray(dataset.weights[chosen] if weights is None else weights, float)
        design, completions = _completed(dataset, rows, predictors)
        completed = design.matrix(completions.frame)
        matrix = completions.averaging() @ completed if completions.incomplete.any() else completed
        emissions = emissions_type(dataset.codebook).centred(
            dataset.codebook, dataset.values[chosen]
        )
        structure = structure_of(replace(dataset.codebook, design=design))
        model = Model(emissions, structure.centred(dataset))
        values = emissions.in_units(dataset.values[chosen])
        observations = model.observe(dataset, values, matrix, chosen)
        firsts, sets = merge_units(model, observations, completions)
        counts, summed = np.bincount(sets, dataset.counts[chosen]), np.bincount(sets, weights)
        incomplete = lay_out_incomplete(completions, completed, firsts)
        laid_out = lay_out(
            model, observations[firsts], counts, summed, incomplete, single_precision=False
        )
        return cls(model, laid_out, sets, has_direct_waves=dataset.codebook.has_direct_waves)

    def blocks(self, draws: Draws, likelihoods: bool = False) -> Iterator[tuple[Floats, Floats]]:
        """Yield class probabilities and log likelihoods for successive blocks of draws.

        Their shapes are (draw, class, distinct row) and (draw, distinct row). The class is summed
        out of the log likelihoods, which have no columns unless ``likelihoods`` is set. The draws
        must be pooled, and have one number of classes.
        """
        rows, classes = self.rows, draws.shares.shape[1]
        capacity, count = capacity_for(classes), len(rows.weights)
        state, work = new_state(rows, classes, capacity), new_work(rows, capacity, families=False)
        step = max(1, _BLOCK // max(classes * count * self.waves, state.parameters.size))
        for first in range(0, len(draws), step):
            some = draws[first : first + step]
            packed = some.packed(self.model, capacity)
            probabilities = np.empty((len(packed), classes, count * self.waves))
            values = np.empty((len(packed), count if likelihoods else 0))
            classify(rows, state, work, packed, _imputation(some), probabilities, values)
            if likelihoods:
                values += rows.constants
            yield probabilities, values

    def mean(self, draws: Draws) -> Floats:
        """Return the (row, class) probabilities, averaged over the draws.

        With ``every_wave`` they are (row, wave, class).
        """
        summed = np.zeros((draws.shares.shape[1], self.waves * len(self.rows.weights)))
        for block, _ in self.blocks(draws):
            summed += block.sum(axis=0)
        by_wave = summed.reshape(len(summed), self.waves, -1).T[self.sets] / len(draws)
        return by_wave if self.every_wave else by_wave[:, 0]

    def labels(
        self, rng: np.random.Generator, draws: Draws, repeats: NDArray[np.int64]
    ) -> NDArray[np.int8]:
        """Draw each respondent's class once for each draw of the parameters.

        Row i stands for ``repeats[i]`` respondents, and the result has the shape (draw,
        respondent).
        """
        sets = np.repeat(self.sets, repeats)
        labels = np.zeros((len(draws), len(sets)), np.int8)
        filled = 0
        for block, _ in self.blocks(draws):
            for part in np.array_split(
                block, min(len(block), 1 + len(block) * len(sets) // _BLOCK)
            ):
                uniforms = rng.random((len(part), len(sets)))
                for k in range(part.shape[1] - 1):
                    uniforms -= part[:, k, sets]
                    labels[filled : filled + len(part)] += uniforms >= 0
                filled += len(part)
        return labels

    def _evaluations(self, draws: Draws) -> Iterator[Work]:
        """Evaluate the likelihood at each draw in turn, and yield the buffers that it filled."""
        rows, classes = self.rows, draws.shares.shape[1]
        capacity = capacity_for(classes)
        state, work = new_state(rows, classes, capacity), new_work(rows, capacity, families=False)
        probabilities = np.empty((1, classes, len(rows.weights)))
        for packed, imputation in zip(
            draws.packed(self.model, capacity), _imputation(draws), strict=True
        ):
            classify(
                rows, state, work, packed[None], imputation[None], probabilities, np.empty((1, 0))
            )
            yield work

    def group_probabilities(self, draws: Draws) -> Floats:
        """Return the (group, class of groups) probabilities, averaged over the draws."""
        summed = np.zeros((len(self.rows.groups.sizes), self.rows.groups.classes))
        for work in self._evaluations(draws):
            summed += work.groups.posterior.T[: len(summed)]
        return summed / len(draws)

    def latent_moments(self, draws: Draws) -> Floats:
        """Return the (moment, row) posterior means of the latent variables, over the draws.

        The moments are those of `MOMENTS`: the outlier indicator, the trait and its square.
        """
        if self.rows.panel.waves > 1:
            return self._panel_moments(draws)[:, self.sets]
        moments = np.zeros((len(MOMENTS), len(self.rows.weights)))
        for work in self._evaluations(draws):
            add_moments(self.rows, work, moments)
        return moments[:, self.sets] / len(draws)

    def _panel_moments(self, draws: Draws) -> Floats:
        """Return `latent_moments` by distinct person, each with one trait t for all the waves.

        Multiplying the nodes' weights by exp(h t) adds log E(exp(h t) | answers) to a person's log
        likelihood. So its first two derivatives in h are the posterior mean and variance of t. The
        mean of a person's group is added, but not that of a wave, which is not their own.
        """
        rows, waves = self.rows, self.rows.panel.waves
        values, log_weights = rows.dependence.nodes  # A wave has its share of each log weight.

        def tilted(h: float) -> Floats:
            nodes = np.array([values, log_weights + h * values / waves])
            changed = rows._replace(dependence=rows.dependence._replace(nodes=nodes))
            blocks = replace(self, rows=changed).blocks(draws, likelihoods=True)
            return np.concatenate([log_likelihoods for _, log_likelihoods in blocks])

        below, middle, above = map(tilted, (-_TILT, 0.0, _TILT))
        means, variances = (above - below) / (2 * _TILT), (above - 2 * middle + below) / _TILT**2
        emissions = self.model.emissions
        if not self.has_direct_waves:
            groups = observations_of(self.model, rows).groups.max(axis=1)
            means += emissions.effect_design.terms(draws.effects)[:, FIRST_GROUP + groups, -1]
        moments = np.zeros((len(MOMENTS), len(rows.weights)))
        moments[TRAIT], moments[TRAIT_SQUARE] = means.mean(0), (variances + means**2).mean(0)
        return moments

    def paths(self, rng: np.random.Generator, draws: Draws, repeats: Integers) -> Paths:
        """Draw each respondent's classes at all the waves, and their node, once for each draw.

        A study of one time has one wave. Without a trait, the node is 0.
        """
        if self.rows.panel.waves == 1:
            labels = self.labels(rng, draws, repeats)
            return Paths(labels[..., None], self._nodes(rng, draws, repeats, labels))
        sets = np.repeat(self.sets, repeats)
        order = np.argsort(sets, kind="stable")
        classes = np.zeros((len(draws), len(sets), self.rows.panel.waves), np.int8)
        nodes = np.zeros(classes.shape[:2], np.int64)
        for draw, work in enumerate(self._evaluations(draws)):
            draw_paths(rng, self.rows, work, sets[order], classes[draw], nodes[draw])
        return Paths(classes[:, order.argsort()], nodes[:, order.argsort()])

    def _nodes(
        self, rng: np.random.Generator, draws: Draws, repeats: Integers, labels: NDArray[np.int8]
    ) -> Integers:
        """Draw the trait's quadrature node for each (draw, respondent), given the class labels.

        An outlier gets -1.
        """
        sets, nodes = np.repeat(self.sets, repeats), np.zeros(labels.shape, np.int64)
        if not self.model.emissions.dependence:
            return nodes
        for work, classes, out in zip(self._evaluations(draws), labels, nodes, strict=True):
            draw_nodes(rng, self.rows, work, sets, classes, out)
        return nodes


def _completed(
    dataset: Dataset, rows: Integers | None, predictors: bool
) -> tuple[Design, Completions]:
    """Return the design, and the completions of the chosen rows' missing predictors."""
    codebook = dataset.codebook
    if predictors and rows is None:
        return codebook.design, dataset.completions
    frame = dataset.predictors if rows is None else dataset.predictors.iloc[rows]
    if not predictors:
        return Design(), Completions.of(Design(), Distribution(), frame[[]])
    responses = dataset.answers[rows], dataset.values[rows]
    return codebook.design, Completions.of(
        codebook.design, codebook.distribution, frame, *responses
    )


def _imputation(draws: Draws) -> Floats:
    return np.array(draws.imputation, float, order="C")
