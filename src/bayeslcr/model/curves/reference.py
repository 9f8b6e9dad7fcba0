"""The likelihood of trajectories in plain NumPy, against which the kernels are tested."""

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.model.curves.parameters import CurveParameters
from bayeslcr.model.measured import measured_family


def log_likelihoods(parameters: CurveParameters, times: Floats, responses: Floats) -> Floats:
    """Return the (class,) log likelihood of one person's (visit, item) responses, NaN if missing.

    It is log sum_q omega_q p(the normal items | u_q) prod_j sum_g W_j(q, g) p(item j | e_g).
    """
    design, given = parameters.design, ~np.isnan(responses)
    nodes, log_weights = design.nodes
    by_factor = _normal_items(parameters, times, responses) + log_weights
    for j in design.others:
        at, y = times[given[:, j]], responses[given[:, j], j]
        by_node = []
        for node in nodes:
            shifted = parameters.linear_predictors(j, at) + node * parameters.loadings(j)[:, None]
            if design.items[j].measured:
                moments = parameters.conditional_moments(j, shifted)
                distribution = measured_family(design.items[j]).distribution(*moments)
                logs = (getattr(distribution, "logpmf", None) or distribution.logpdf)(y)
            else:
                probabilities = parameters.answer_probabilities(j, shifted)
                logs = np.log(probabilities[:, np.arange(len(y)), y.astype(int)])
            by_node.append(logs.sum(axis=1))
        by_factor += logsumexp(np.transpose(by_node)[:, None], 2, parameters.conditionals(j))
    return logsumexp(by_factor, axis=1)


def _normal_items(parameters: CurveParameters, times: Floats, responses: Floats) -> Floats:
    """Return the (class, node) log density of all the normal items' values, given the factor."""
    design, given = parameters.design, ~np.isnan(responses)
    nodes, effects = design.nodes[0], len(design.root_positions)
    logs = np.zeros((len(parameters.values), len(nodes)))
    if not given[:, design.normal].any():
        return logs
    residuals, variances, roots = [], [], []
    for j in design.normal:
        at = times[given[:, j]]
        means, sds = parameters.conditional_moments(j, parameters.linear_predictors(j, at))
        residuals.append(responses[given[:, j], j] - means)
        variances.append(sds**2)
        roots.append(parameters.effect_root(j, at))
    stacked = (np.concatenate(parts, axis=1) for parts in (residuals, variances, roots))
    for k, (residual, variance, root) in enumerate(zip(*stacked, strict=True)):
        covariance = np.diag(variance) + root[:, :effects] @ root[:, :effects].T
        shifts = np.outer(nodes, root[:, effects:].sum(axis=1))
        logs[k] = stats.multivariate_normal(cov=covariance).logpdf(residual - shifts)
    return logs
