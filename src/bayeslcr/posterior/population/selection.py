"""Selecting predictors by evidence that is discounted by each term's own design effect.

A predictor that is the same throughout each cluster has a far larger design effect than one that
varies within them, so no one power of the likelihood would do for both. The chains therefore keep
every term in. Their slopes are taken to be normal, the prior is divided out, and each term's
information is divided by its mean design effect (Rao and Scott 1984; Lumley and Scott 2015). Gibbs
steps then draw which terms are in, and their scales, under the usual prior.

The predictors of a panel study's transitions are selected in this way with or without a design.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import block_diag
from scipy.special import softmax

from bayeslcr.data.dataset import Dataset
from bayeslcr.kernels.likelihood.panel.transitions import ORIGINS
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.kernels.state import PriorArrays
from bayeslcr.model.priors import TRANSITION_SD
from bayeslcr.model.specification import Specification
from bayeslcr.model.term_prior import kept_terms, needs
from bayeslcr.posterior.population.design_variance import DesignVariance
from bayeslcr.sampling.draws import Draws
from bayeslcr.sampling.problem import Problem, build_problem

_OUT = -1  # in place of a scale's position
_UPDATES = 20_000
_FEWEST_SWEEPS = 1000
_BURN_IN = 20
_LEAST_INFORMATION = 0.05  # the least share of the posterior precision that the data are given


def selected(problem: Problem, draws: Draws, variance: DesignVariance) -> Draws:
    """Draw the included terms for each pooled draw of the model that has every term.

    Each draw's coefficients are then conditioned on the excluded slopes being zero, as if they were
    jointly normal.
    """
    prior, (count, classes, columns) = problem.prior, draws.coefficients.shape
    standardised = draws.coefficients @ np.linalg.inv(problem.to_user).T
    contrasts = (standardised[:, 1:] - standardised[:, :1]).mT.reshape(count, -1)  # column, class
    covariance = _covariance(contrasts)
    ends = prior.terms * (classes - 1)
    likelihood = _DiscountedLikelihood.of(
        prior, contrasts[:, ends[0] :], covariance[ends[0] :, ends[0] :], variance, classes
    )
    rng = np.random.default_rng([problem.specification.seed, 5])
    terms = _draw_terms(rng, prior, likelihood, count)

    # Given that some slopes are zero, a normal's other entries move by their regression on those.
    for included in np.unique(terms, axis=0):
        which = (terms == included).all(axis=1)
        excluded = ends[0] + np.flatnonzero(~np.repeat(included, np.diff(ends)))
        regression = np.linalg.solve(covariance[np.ix_(excluded, excluded)], covariance[excluded])
        contrasts[which] -= contrasts[np.ix_(which, excluded)] @ regression
        contrasts[np.ix_(which, excluded)] = 0.0
    coefficients = np.zeros_like(standardised)
    coefficients[:, 1:] = contrasts.reshape(count, columns, classes - 1).mT
    return draws.changed(coefficients=coefficients @ problem.to_user.T, terms=terms)


def selected_transition_terms(
    dataset: Dataset, specification: Specification, draws: Draws
) -> Flags:
    """Draw the (draw, term) predictors of the transitions to include, from pooled draws with all.

    The chains' prior is divided out, and the terms are weighed under that of the membership model.
    The coefficients are left as they are, and so stay adjusted for every term.
    """
    codebook, classes = dataset.codebook, draws.shares.shape[1]
    problem, design = build_problem(dataset, specification), codebook.waves.design
    first, offsets = problem.rows.emission_count + 1, problem.rows.item_offsets
    widths, mixed = (
        [len(term.columns) for term in design.terms],
        problem.prior.constants[first:] > 0,
    )
    sampled = np.append(0.0, problem.prior.hyperparameters[offsets[first] :: ORIGINS])
    prior = problem.prior._replace(
        terms=np.cumsum([1, *widths]),
        precision=sampled
        * np.append(1.0, np.repeat(np.where(mixed, TRANSITION_SD**2, 1.0), widths)),
        mixed=mixed,
        needs=needs(design),
        kept=kept_terms(design, specification.keep, codebook.design),
    )
    eta = draws.packed(problem.model, classes)[:, offsets[first] : offsets[-1]]
    by_move = eta.reshape(len(draws), -1, ORIGINS, classes)[:, :, :classes]
    slopes = by_move[:, :, ~np.eye(classes, dtype=bool)].reshape(len(draws), -1)
    variance = DesignVariance.of(codebook, draws)
    likelihood = _DiscountedLikelihood.of(
        prior, slopes, _covariance(slopes), variance, classes, sampled
    )
    return _draw_terms(
        np.random.default_rng([specification.seed, 7]), prior, likelihood, len(draws)
    )


def _covariance(values: Floats) -> Floats:
    """Estimate the covariance of (draw, quantity) values, shrunk towards its diagonal.

    With p quantities and n draws, the diagonal has the weight (p / (p + n))^2.
    """
    count, size = values.shape
    centred = values - values.mean(axis=0)
    covariance = centred.T @ centred / count
    shrinkage = (size / (size + count)) ** 2
    return (1 - shrinkage) * covariance + np.diag(shrinkage * np.diag(covariance) + 1e-12)


@dataclass(frozen=True, eq=False)
class _DiscountedLikelihood:
    """The discounted log likelihood of the slopes b, which is shift'b - b' information b / 2."""

    information: Floats
    shift: Floats
    positions: list[Integers]  # of each term's slopes in b
    precisions: list[list[Floats]]  # of the prior, by term and scale

    @classmethod
    def of(
        cls,
        prior: PriorArrays,
        slopes: Floats,
        covariance: Floats,
        variance: DesignVariance,
        classes: int,
        sampled_precision: Floats | None = None,
    ) -> "_DiscountedLikelihood":
        """Estimate it from (draw, column and contrast) slopes.

        A column has the K - 1 contrasts with one class, of each of one or more multinomial logits.
        If the chains had another prior, ``sampled_precision`` is its precision by column.

        The data's information is the inverse of the slopes' ``covariance``, less the prior
        precision averaged over the posterior of each term's scale. Its rows and columns for a term
        are then each divided by t_ratio sqrt(d), where d is the term's mean design effect, and at
        least 1.
        """
        others = slopes.shape[1] // (len(prior.precision) - 1)
        positions = np.split(np.arange(slopes.shape[1]), (prior.terms[1:-1] - 1) * others)
        # The precision of differences from one class, if the classes are independent.
        against_one = np.kron(
            np.eye(others // max(classes - 1, 1)), np.eye(classes - 1) - 1 / classes
        )
        precisions, mean_precisions, discounts = [], [], np.ones(slopes.shape[1])
        for term, of_term in enumerate(positions):
            columns = slice(*prior.terms[term : term + 2])
            unit_precision = np.kron(np.diag(prior.precision[columns]), against_one)
            scales = prior.scale_choices if prior.mixed[term] else np.ones(1)
            precisions.append([unit_precision / scale**2 for scale in scales])
            squares = np.einsum(
                "dp,pq,dq->d", slopes[:, of_term], unit_precision, slopes[:, of_term]
            )
            scale_probabilities = softmax(
                -squares[:, None] / scales**2 / 2 - len(of_term) * np.log(scales), axis=1
            )
            by_column = prior.precision * (scale_probabilities.mean(axis=0) @ scales**-2.0)
            by_column = by_column if sampled_precision is None else sampled_precision
            mean_precisions.append(np.kron(np.diag(by_column[columns]), against_one))
            if variance and len(of_term):
                design = variance.covariance(slopes[:, of_term])
                effect = np.trace(
                    np.linalg.solve(covariance[np.ix_(of_term, of_term)], design)
                ) / len(of_term)
                discounts[of_term] = np.sqrt(max(effect, 1.0)) * variance.t_ratio

        # Where the posterior's covariance is the identity, the data's precision is the rest of it.
        root = np.linalg.cholesky(covariance)
        of_prior, directions = np.linalg.eigh(root.T @ block_diag(*mean_precisions) @ root)
        of_data = np.maximum(1 - of_prior, _LEAST_INFORMATION)
        whitening = np.linalg.solve(root.T, directions).T
        estimate = root @ directions @ (whitening @ slopes.mean(axis=0) / of_data)
        information = whitening.T * of_data @ whitening / np.outer(discounts, discounts)
        return cls(information, information @ estimate, positions, precisions)

    def log_factors(self, term: int, scales: tuple[int, ...]) -> Floats:
        """Return a term's log Bayes factor for inclusion, at each of its prior scales.

        ``scales`` has each other term's scale, or `_OUT`. Integrating out their slopes leaves this
        term an information I and a shift s. With prior precision P, the log Bayes factor is

            (log|P| - log|P + I| + s' (P + I)^-1 s) / 2.
        """
        of_term, included = (
            self.positions[term],
            [at for at, scale in enumerate(scales) if scale != _OUT],
        )
        rest = np.concatenate([of_term[:0], *(self.positions[at] for at in included)])
        prior = block_diag(np.zeros((0, 0)), *(self.precisions[at][scales[at]] for at in included))
        across = self.information[np.ix_(rest, of_term)]
        regression = np.linalg.solve(self.information[np.ix_(rest, rest)] + prior, across)
        information = self.information[np.ix_(of_term, of_term)] - across.T @ regression
        shift = self.shift[of_term] - self.shift[rest] @ regression
        precisions = np.array(self.precisions[term])
        posterior_precisions = precisions + information
        log_determinant_ratio = (
            np.linalg.slogdet(precisions)[1] - np.linalg.slogdet(posterior_precisions)[1]
        )
        return (log_determinant_ratio + np.linalg.solve(posterior_precisions, shift) @ shift) / 2


def _draw_terms(
    rng: np.random.Generator, prior: PriorArrays, likelihood: _DiscountedLikelihood, count: int
) -> Flags:
    """Draw (draw, term) inclusion indicators, by Gibbs steps on each term's state.

    A term is either excluded, or included at one of its scales. With many terms there are fewer
    sweeps than draws, and each sweep serves for several.
    """
    terms = len(prior.needs)

    @lru_cache(maxsize=2**16)
    def cumulative(term: int, others: tuple[int, ...]) -> Floats:
        """Return the cumulative probabilities of exclusion, and then of each scale."""
        is_in = np.array(others) != _OUT
        factors = likelihood.log_factors(term, others)
        log_odds = np.append(0.0, factors + prior.term_odds - np.log(len(factors)))
        if prior.kept[term] or (prior.needs[:, term] & is_in).any():
            log_odds[0] = -np.inf
        if (prior.needs[term] & ~is_in).any():
            log_odds[1:] = -np.inf
        return softmax(log_odds).cumsum()[:-1]

    scales, drawn = [0] * terms, []
    sweeps = min(count, max(_FEWEST_SWEEPS, _UPDATES // terms))
    for uniforms in rng.random((_BURN_IN + sweeps, terms)):
        for term, uniform in enumerate(uniforms):
            scales[term] = _OUT
            scales[term] += int(cumulative(term, tuple(scales)).searchsorted(uniform, "right"))
        drawn.append([scale != _OUT for scale in scales])
    return np.array(drawn[_BURN_IN:])[np.arange(count) % sweeps]
