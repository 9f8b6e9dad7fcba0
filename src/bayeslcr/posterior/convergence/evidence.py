"""The evidence that there are classes at all.

The number of classes cannot give it. Classes that differ in nothing are as likely as their prior
makes them, and a fixed number is there whatever the data. So each draw's log likelihood is compared
with that of a draw from the one-class posterior, and the evidence is the share of draws that win. A
comparison with the one-class maximum would count every uninformative item against the classes,
since a draw falls short of its maximum by half its number of parameters.

With ``classes="auto"`` the posterior has already weighed one class against more. Otherwise it has
not, and spare classes fit noise. They are then penalised by the optimism of their fit, which is
half their effective number of parameters beyond the one class's, counted as for WAIC (Watanabe
2010).

The one-class model has any local dependence that the fit has. With predictors it is also credited
with what a direct effect on a single item would gain: see ``lone_item.py``. Known classes are
left out of the comparison, which is of the answers.

Under a survey design, the rise in the maximum log likelihood is first divided by the mean design
effect of the rows' log likelihoods.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from bayeslcr.data.dataset import Dataset
from bayeslcr.data.population.centred_totals import CentredTotals
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.convergence.lone_item import lone_item_gain
from bayeslcr.sampling.buffers import capacity_for, new_state
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.draws import Draws, evenly
from bayeslcr.sampling.problem import Problem, build_problem
from bayeslcr.sampling.search.search import Search
from bayeslcr.sampling.threads import Controls, run_all
from bayeslcr.sampling.warmup.stages import warm_up
from bayeslcr.sampling.warmup.starts import chain_at

ENOUGH = 0.95  # the evidence from which a fit speaks of classes

_WORK = 1e7  # rows by draws, where each row's likelihood has to be computed
_MOST_DRAWS = 1000
_DEPENDENCE_DRAWS = 200
_DESIGN_DRAWS = 40
_BURN_IN = 20  # sweeps, for a learned prior and for items that are not conjugate


class ClassEvidence:
    """The posterior probability that the classes fit the answers better than a single class."""

    def __init__(self, dataset: Dataset, problem: Problem) -> None:
        self._dataset, self._problem = dataset.without_known_classes(), problem

    def __call__(self, draws: Draws, counts: Integers) -> float:
        """Estimate it from (chain, draw) draws, whose numbers of classes are ``counts``."""
        dataset, problem = self._dataset, self._problem
        chosen = evenly(counts.size, int(np.clip(_WORK / len(dataset.counts), 50, _MOST_DRAWS)))
        draws, counts = draws.pooled()[chosen], counts.ravel()[chosen]
        differ = draws.items.any(axis=1) | np.ptp(draws.correlations, axis=1).any(axis=1)
        has_classes = (counts > 1) & differ
        if not has_classes.any():
            return 0.0
        if not problem.model.has_items_alone:
            single = self._single_class_with_dependence[np.arange(len(draws)) % _DEPENDENCE_DRAWS]
        else:
            (single,) = run_all(_single_class, [(problem, draws)])
        threshold = single.log_likelihood + lone_item_gain(dataset, draws, counts)
        largest_penalty = (
            problem.rows.item_offsets[-1] * draws.shares.shape[1] + draws.coefficients[0].size
        )
        if not dataset.units and np.all(draws.log_likelihood - threshold > largest_penalty):
            return float(has_classes.mean())

        classifier = Classifier.of(dataset)
        likelihoods, parameters = _likelihoods_and_waic_parameters(classifier, draws, counts)
        optimism = 0.0
        if problem.specification.fixed or problem.specification.classes == "dp":
            single_parameters = _likelihoods_and_waic_parameters(
                classifier, single, np.ones_like(counts)
            )[1]
            optimism = max(parameters - single_parameters, 0.0) / 2
        if dataset.centred_totals:
            rise = max(np.mean(likelihoods - threshold) + optimism, 0.0)
            optimism += rise * (1 - 1 / _design_effect(classifier, dataset.centred_totals, draws))
        return float(np.mean(has_classes & (likelihoods - optimism > threshold)))

    @cached_property
    def _single_class_with_dependence(self) -> Draws:
        """Draws of the one-class posterior with the same local dependence, from a short chain."""
        specification = replace(self._problem.specification, classes=1, chosen=None, warmup=100)
        problem = build_problem(self._dataset, specification)
        start = Search(self._dataset, specification, None).solutions(1)

        def sample(controls: Controls) -> Draws:
            chain = warm_up(problem, np.random.default_rng(0), start, controls).chain
            return run_sweeps(problem, chain, _DEPENDENCE_DRAWS, 1, controls).draws

        return run_all(sample, [()])[0]


def _likelihoods_and_waic_parameters(
    classifier: Classifier, draws: Draws, counts: Integers
) -> tuple[Floats, float]:
    """Return each draw's log likelihood, and WAIC's effective number of parameters.

    That number is the sum over rows i of w_i Var(log L_i), with the variance taken over the draws.
    """
    weights, likelihoods = classifier.rows.weights, np.zeros(len(draws))
    sums, squares = np.zeros((2, len(weights)))
    for count in np.unique(counts):
        totals = []
        for _, block in classifier.blocks(draws[counts == count].with_classes(count), True):
            totals.append(block @ weights)
            sums += block.sum(axis=0)
            squares += (block**2).sum(axis=0)
        likelihoods[counts == count] = np.concatenate(totals)
    return likelihoods, float(weights @ (squares / len(draws) - (sums / len(draws)) ** 2))


def _design_effect(classifier: Classifier, totals: CentredTotals, draws: Draws) -> float:
    """Return the mean design effect of the rows' log likelihoods, each centred over the draws."""
    some = draws.thinned(_DESIGN_DRAWS)
    values = np.concatenate([block for _, block in classifier.blocks(some, True)])
    deviations = (values - values.mean(axis=0)).T
    return totals.merged(classifier.sets).design_effect(deviations, classifier.rows.weights)


def _single_class(problem: Problem, draws: Draws, controls: Controls) -> Draws:
    """Pair each of the pooled draws with a draw of the one-class posterior.

    An item that a draw excludes keeps that draw's parameters, so it cancels from the comparison.
    """
    rows, emissions = problem.rows, problem.model.emissions
    problem = replace(problem, specification=replace(problem.specification, chosen=1))
    state = new_state(rows, 1, capacity_for(1))
    state.items[:] = False
    chain = chain_at(problem, np.random.default_rng(0), state)
    moves = ["draw_items", "update_answer_prior"] if problem.prior.learned.any() else ["draw_items"]
    chain = chain._replace(schedule=dict.fromkeys(moves, 1))
    fresh = run_sweeps(problem, chain, _BURN_IN + len(draws), 1, controls).draws[_BURN_IN:]
    partners = draws.with_classes(1)

    by_answer = draws.items[:, None, emissions.item_of[emissions.answers]]
    by_measure = draws.items[:, None, emissions.is_measured]
    single = fresh.changed(
        profiles=np.where(by_answer, fresh.profiles, partners.profiles),
        means=np.where(by_measure, fresh.means, partners.means),
        sds=np.where(by_measure, fresh.sds, partners.sds),
    )
    likelihoods = (
        single.natural_parameters(emissions)[:, :, 0] @ rows.totals[:, 0]
        + rows.weights @ rows.constants
    )
    return single.changed(log_likelihood=likelihoods)
