"""The model's log likelihood in plain NumPy. The kernels are tested against it.

For rows i with weights w_i, it is sum_i w_i log f_i. In a mixture with classes k,

    f_i = sum_k pi_k(x_i) L_ik.

The emissions give L_ik, the likelihood of row i's answers in class k. The structure makes f from
those and the prior class probabilities pi_k(x_i): see ``structures/``.

No fit runs this code. It is slow, and is written to be read beside docs/model.md, where the classes
are g.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax
from scipy.stats import multivariate_normal, norm

from bayeslcr.families.correlations import as_matrices
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.model.curves.emissions import CurveEmissions
from bayeslcr.model.curves.parameters import CurveParameters
from bayeslcr.model.curves.reference import log_likelihoods
from bayeslcr.model.dependence.components import Distributions, components, joint_probabilities
from bayeslcr.model.dependence.effect_design import EffectDesign
from bayeslcr.model.emissions import Emissions
from bayeslcr.model.measured import measured_family
from bayeslcr.model.model import Model
from bayeslcr.model.observations import Observations


class Predictors(NamedTuple):
    """The completions of the rows' predictors. A row that lacks none has one, of probability 1."""

    design: Floats  # (completion, P) x, with the intercept's 1 first
    rows: Integers  # (completion,) the row that each completes
    probabilities: Floats  # (completion,) given the row's known predictors

    @classmethod
    def complete(cls, design: Floats) -> "Predictors":
        """For an (N, P) design in which nothing is missing."""
        return cls(design, np.arange(len(design)), np.ones(len(design)))


class Evaluation(NamedTuple):
    """The likelihood at one value of the parameters."""

    log_likelihood: float  # sum_i w_i log f_i
    by_unit: Floats  # (N,) log f_i, or in a multilevel study the row's part of its group's
    responsibilities: Floats  # (N W, K) the probability of each row's class, given all the data


def evaluate_likelihood(
    model: Model,
    observations: Observations,
    predictors: Predictors,
    weights: Floats,
    parameters: Floats,
) -> Evaluation:
    """The whole likelihood, for (N,) weights that are constant within any group.

    The (C + P, K) ``parameters`` are the natural parameters, and then beta.
    """
    emissions, structure = model.emissions.unscaled(), model.structure
    eta = parameters[: emissions.item_offsets[-1]].T
    if isinstance(emissions, CurveEmissions) and observations.times is not None:
        curves = CurveParameters(emissions.design, emissions.curves(eta))
        people = zip(observations.times, emissions.responses(observations), strict=True)
        by_node = np.array([log_likelihoods(curves, *person) for person in people])[..., None]
    else:
        by_node = _by_node(emissions, observations.by_occasion(), eta, structure.waves)
    by_unit, responsibilities = structure.log_likelihoods(
        observations,
        log_prior_probabilities(predictors, parameters[model.spans["coefficients"]]),
        by_node,
        parameters[model.structure_span],
    )
    return Evaluation(float(weights @ by_unit), by_unit, responsibilities)


def _by_node(emissions: Emissions, occasions: Observations, eta: Floats, waves: int) -> Floats:
    """(N W, K, node) `log_emissions` with any correlations, and the nodes' log weights."""
    base = emissions.base(eta)._replace(profiles=np.exp(eta[:, emissions.answers]))
    by_node = log_emissions(emissions.effect_design, occasions, base, emissions.effects(eta[0]))
    by_node += emissions.effect_design.nodes[1] / waves
    if emissions.correlated:
        z = (occasions.values[:, None] - base.means) / base.sds
        correlations = emissions.item_correlations(eta)
        by_node += log_copula(z[..., emissions.correlated_columns], correlations)[..., None]
    return by_node


def log_prior_probabilities(predictors: Predictors, coefficients: Floats) -> Floats:
    """(N, K) log pi_ik: a multinomial logit, averaged over the row's completions m.

    pi_ik = sum_m P(m | the row's known predictors) exp(x_m' beta_k) / sum_h exp(x_m' beta_h)
    """
    by_completion = log_softmax(predictors.design @ coefficients, axis=1)
    by_completion += np.log(predictors.probabilities)[:, None]
    by_row = np.full((predictors.rows.max() + 1, coefficients.shape[1]), -np.inf)
    np.logaddexp.at(by_row, predictors.rows, by_completion)
    return by_row


def log_emissions(
    design: EffectDesign, observations: Observations, base: Distributions, effects: Floats
) -> Floats:
    """(N, K, node) log L_ikt, from each class's ``base`` distributions and the ``effects``.

    At the node t of a standard normal trait, and with a share e of outliers,

        L_ikt = (1 - e) P(answers_i | k, t) p(values_i | k, t) + e prod_j 1 / Y_j,

    where the last product is over the items that the row answered, and item j has Y_j answers. A
    mixture has L_ik = sum_t v_t L_ikt, for the nodes' weights v. In a panel study, each of a
    person's W occasions is given the W-th root of v_t.

    Without a trait there is one node, and without outliers e is 0. Then L_ik = prod_j f_kj(y_ij).
    """
    given_trait = _log_answer_probabilities(design, observations, base, effects)
    given_trait += _log_value_densities(design, observations, base, effects)
    if not design.dependence.outliers:
        return given_trait
    share = design.outlier_share(effects)
    answer_counts = [len(item.answers) for item in design.items if not item.measured]
    at_random = (observations.answers >= 0) @ -np.log(answer_counts)
    return np.logaddexp(np.log1p(-share) + given_trait, np.log(share) + at_random[:, None, None])


def log_copula(z: Floats, correlations: Floats) -> Floats:
    """(N, K) what the (K, pair) correlations of the normal items add to log L_ik.

    ``z`` is (N, K, item), standardised within each class. Over the items o that a row has, it is
    log Normal(z_o; 0, R_oo) - sum_j log Normal(z_j; 0, 1), for the class's correlation matrix R.
    """
    added = np.zeros(z.shape[:2])
    for i, k in np.ndindex(added.shape):
        if (given := ~np.isnan(z[i, k])).any():
            joint = multivariate_normal(cov=as_matrices(correlations[k])[np.ix_(given, given)])
            added[i, k] = joint.logpdf(z[i, k, given]) - norm.logpdf(z[i, k, given]).sum()
    return added


def _log_answer_probabilities(
    design: EffectDesign, observations: Observations, base: Distributions, effects: Floats
) -> Floats:
    """(N, K, node) log P(answers_i | k, t), in the row's group.

    Items that pairs join form a cluster, and any other coded item is a cluster alone. Clusters are
    independent given k, t and the group. A cluster's factor is the sum of its joint probabilities
    over the joint answers that agree with the row, so a missing answer is summed out.
    """
    coded = [j for j, item in enumerate(design.items) if not item.measured]
    total = np.zeros((len(observations.groups), len(base.profiles), design.nodes.shape[1]))
    for cluster, joint in zip(
        design.clusters, joint_probabilities(design, base, effects), strict=True
    ):
        given = observations.answers[:, None, [coded.index(j) for j in cluster.items]]
        agrees = np.all((given == cluster.answers) | (given < 0), axis=2)  # (N, joint answer)
        total += np.log(np.einsum("kits,is->ikt", joint[:, observations.groups], agrees))
    return total


def _log_value_densities(
    design: EffectDesign, observations: Observations, base: Distributions, effects: Floats
) -> Floats:
    """(N, K, node) log p(values_i | k, t), in the row's group. Missing values are left out."""
    _, means, sds = components(design, base, effects)  # (K, group, node, measured item)
    total = np.zeros((len(observations.groups), len(base.profiles), design.nodes.shape[1]))
    for index, j in enumerate(design.measured):
        mean, sd = (
            moment[..., index].swapaxes(0, 1)[observations.groups] for moment in (means, sds)
        )
        distribution = measured_family(design.items[j]).distribution(mean, sd)
        log_density = getattr(distribution, "logpmf", None) or distribution.logpdf
        values = observations.values[:, index, None, None]
        total += np.where(np.isnan(values), 0.0, log_density(values))
    return total
