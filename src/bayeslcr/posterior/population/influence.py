"""The sampling units' influence on a fit, from which `DesignVariance` is computed."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import orth
from scipy.special import softmax

from bayeslcr.data.codebook import Codebook
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.population.centred_totals import CentredTotals
from bayeslcr.data.predictors.expression import columns_in
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.transition_logits import transition_matrices
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.sampling.draws import Draws
from bayeslcr.sampling.threads import Controls, run_all

_MEMBERSHIP_DRAWS = 50


def centred_likelihood_totals(
    dataset: Dataset, totals: CentredTotals, draws: Draws
) -> NDArray[np.float32]:
    """Return the (chain, draw, total) centred cluster totals of the rows' log likelihoods.

    The weights are scaled to a fixed sum, so a row enters by its log likelihood less the weighted
    mean over all rows. Where some rows lack predictors, the log likelihood of the predictors is
    added, linearised in the imputation coefficients at their posterior mean. Last, each total is
    centred on its mean over the draws, which changes no covariance.
    """
    classifier = Classifier.of(dataset)
    merged, weights = totals.merged(classifier.sets), classifier.rows.weights

    def of_chain(chain: int, controls: Controls) -> Floats:
        parts = []
        for _, block in classifier.blocks(draws[chain], likelihoods=True):
            controls.check()
            parts.append(merged(block.T - block @ weights / weights.sum()).T)
        return np.concatenate(parts)

    by_draw = np.stack(run_all(of_chain, [(chain,) for chain in range(len(draws))]))
    if draws.imputation.size:
        of_ones = totals(np.ones(len(dataset.weights))) / weights.sum()
        gradients = dataset.completions.summed_scores(
            mean_imputation(draws.pooled()),
            lambda scores: totals(scores) - np.outer(of_ones, dataset.weights @ scores),
        )
        by_draw += draws.imputation @ gradients.T
    by_draw -= by_draw.mean(axis=(0, 1))
    codebook = dataset.codebook
    if draws.group_members.size and codebook.survey.clusters == codebook.multilevel.column:
        by_draw = _for_classes_of_groups(by_draw, draws, codebook)
    return by_draw.astype(np.float32)


def _for_classes_of_groups(totals: Floats, draws: Draws, codebook: Codebook) -> Floats:
    """Make two corrections to the (chain, draw, total) totals, where the clusters are the groups.

    The p parameters of the groups' level are fitted to the groups, whose totals then understate the
    errors. So the part that is linear in those parameters is divided by 1 - p / (G (K - 1)), which
    is one less the mean leverage, as in the jackknife (MacKinnon and White 1985).

    If two divisions of the groups compete, one group can tip the balance, and a linear influence
    far overstates a variance that their distance bounds. The posterior already counts groups as its
    units there. So the design effect of polynomials in the shares of their classes is limited to
    Kish's.
    """
    groups, pooled = codebook.multilevel, draws.pooled()
    flat, contrasts = totals.reshape(len(pooled), -1), max(pooled.shares.shape[1] - 1, 1)
    columns = [True]
    for term in codebook.design.terms:
        names = {name for factor in term.factors for name in columns_in(factor.expression)}
        columns += [names <= set(groups.predictors)] * len(term.columns)
    by_class = np.concatenate([pooled.coefficients[..., columns], pooled.group_intercepts], axis=-1)
    of_level = _whitened(
        np.diff(by_class, axis=1), np.diff(np.log(pooled.group_class_shares + 1e-300))
    )
    leverage = min(of_level.shape[1] / (groups.count * contrasts), 0.5)
    flat = flat + of_level @ (of_level.T @ flat) / len(flat) * leverage / (1 - leverage)

    shares = np.concatenate([pooled.group_class_shares, pooled.group_members], axis=-1)
    of_shares = _whitened(shares, shares**2, shares**3)
    left, values, right = np.linalg.svd(of_shares.T @ flat / len(flat), full_matrices=False)
    excess = np.maximum(values - np.sqrt(codebook.survey.weighting_effect), 0.0)
    return (flat - of_shares @ (left * excess) @ right).reshape(totals.shape)


def _whitened(*arrays: Floats) -> Floats:
    """Return (draw, rank) uncorrelated columns of variance 1 that span these (draw, ...) values."""
    values = np.hstack([array.reshape(len(array), -1) for array in arrays])
    return orth(values - values.mean(axis=0), 1e-5) * np.sqrt(len(values))


def mean_imputation(draws: Draws) -> Floats:
    """The posterior mean of the imputation model's coefficients, from pooled draws."""
    return draws.imputation.mean(axis=0, dtype=float)


def completed(dataset: Dataset, draws: Draws) -> tuple[sparse.csr_array, Floats]:
    """Return the completions' weights and prior class probabilities, at the posterior mean.

    The weights (row, completion) are the probabilities of each way to fill in a row's missing
    predictors, given its answers. The probabilities (completion, class) are pi_k(x) at each of
    those.
    """
    completions = dataset.completions
    log_odds = dataset.codebook.design.matrix(completions.frame) @ draws.coefficients.mean(axis=0).T
    by_class = softmax(log_odds, axis=1)
    if dataset.nesting and draws.group_intercepts.size:
        of_groups = Classifier.of(dataset).group_probabilities(draws.thinned(_MEMBERSHIP_DRAWS))
        within = softmax(log_odds[..., None] + draws.group_intercepts.mean(axis=0), axis=1)
        by_class = np.einsum(
            "ikh,ih->ik", within, of_groups[dataset.nesting.of_row[completions.rows]]
        )
    if not completions.incomplete.any():
        return completions.averaging(), by_class
    membership = Classifier.of(dataset).mean(draws.thinned(_MEMBERSHIP_DRAWS))
    return completions.given_answers(mean_imputation(draws), by_class, membership), by_class


def share_influence(dataset: Dataset, draws: Draws) -> Floats:
    """Return the (total, class) direct influence of the rows on the shares.

    A share is the weighted mean over rows of pi_k(x_i). Under a design, the result is the centred
    totals of (pi_k(x_i) - share_k) / sum(w). Otherwise it is the symmetric root of the sampling
    covariance of that mean. Either way, its matrix of cross-products is that covariance.

    In a panel study it is the influence on ``Draws.flows`` instead, with their axes flattened.
    """
    averaging, by_class = completed(dataset, draws)
    probabilities = averaging @ by_class
    if dataset.codebook.waves:
        probabilities = _flows(dataset, draws, probabilities)
    return influence_on_mean(dataset, probabilities)


def _flows(dataset: Dataset, draws: Draws, first: Floats) -> Floats:
    """Return each person's flattened flows, from the chances of their ``first`` class."""
    completions, coefficients = dataset.transition_completions, draws.transition_coefficients
    flows = transition_matrices(
        dataset.codebook.waves, coefficients.mean(axis=0), completions.frame
    )
    shares = first[np.nonzero(completions.is_present)[0]]
    for flow in flows.swapaxes(0, 1):
        flow *= shares[..., None]
        shares = flow.sum(axis=1)
    return completions.averaging() @ flows.reshape(len(flows), -1)


def influence_on_mean(dataset: Dataset, probabilities: Floats) -> Floats:
    """Return the (total, column) direct influence on the weighted means of (row, column) values."""
    weights = dataset.weights
    deviations = (probabilities - weights @ probabilities / weights.sum()) / weights.sum()
    if dataset.centred_totals:
        return dataset.centred_totals(deviations)
    return symmetric_root((deviations.T * weights) @ deviations)


def symmetric_root(covariance: Floats) -> Floats:
    """Return the symmetric R with RR = covariance, taking any negative eigenvalue as zero."""
    variances, axes = np.linalg.eigh(covariance)
    return (axes * np.sqrt(np.maximum(variances, 0.0))) @ axes.T
