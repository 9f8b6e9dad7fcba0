"""What every registered family must do. Each check is also shown to fail when something is wrong.

The oracle is validation/item_priors.py, to which a new family adds its prior.
"""

import itertools
from dataclasses import replace

import family_calibration as study
import item_priors
import numpy as np
import pandas as pd
import pytest
from calibration import summary
from exactness import BOUND, COARSEST, weighted
from scipy import special

from bayeslcr import Priors
from bayeslcr.data.item_types import ITEM_TYPES
from bayeslcr.families import FAMILIES
from bayeslcr.families.base import Measured
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.convergence.rhat_ess import mean_error
from bayeslcr.sampling.buffers import new_state, new_work
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.plan import schedule
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.search.evaluator import Evaluator, WhitenedCoordinates
from bayeslcr.sampling.threads import Controls

every_type = pytest.mark.parametrize("kind", FAMILIES)
# These types' updates cost most. They get shorter runs, and none that the other tests imply.
COSTLY = ("censored", "negative_binomial")
CHEAP = [kind for kind in FAMILIES if kind not in COSTLY]

PRIOR_DRAWS = 200_000


def pilot_of(kind):
    return np.array(item_priors.PILOTS[kind], float)


def random_evaluator(kind, classes=5):
    """A state with random parameters, and an evaluator of the pilot's values, shuffled."""
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.choice(pilot_of(kind), 40) for _ in range(study.ITEMS)])
    problem = study.with_data(study.pilot_problem(kind, True, classes), values)
    state = new_state(problem.rows, classes, problem.capacity)
    state.parameters[:, :classes] = rng.normal(0, 0.7, (len(state.parameters), classes))
    work = new_work(problem.rows, problem.capacity)
    return Evaluator(problem.model, problem.rows, problem.prior, work), state


def worst_error(series, wanted, oracle_error):
    """In units of its bound, from (quantity, chain, draw) values."""
    errors = mean_error(series.astype(float))
    assert errors.max() < COARSEST, "the chains mix too slowly to test"
    gaps = np.abs(series.mean(axis=(1, 2)) - wanted)
    return np.max(gaps / (BOUND * np.hypot(errors, oracle_error) + 1e-9))


@every_type
def test_it_is_registered_everywhere(kind):
    assert ITEM_TYPES.keys() == FAMILIES.keys() == item_priors.PRIORS.keys()
    assert ITEM_TYPES[kind].measured == isinstance(FAMILIES[kind], Measured)


@every_type
def test_gradient(kind):
    evaluator, state = random_evaluator(kind)
    frame = WhitenedCoordinates(evaluator, state)
    steps = 1e-5 * np.eye(frame.size)
    differences = [(frame.evaluate(step)[0] - frame.evaluate(-step)[0]) / 2e-5 for step in steps]
    np.testing.assert_allclose(frame.evaluate(np.zeros(frame.size))[1], differences, atol=1e-5)

    evaluator.prior = evaluator.prior._replace(strength=1.1)
    assert np.abs(frame.evaluate(np.zeros(frame.size))[1] - differences).max() > 1e-3


@pytest.mark.parametrize("strength", [1.0, 1e-8])
@every_type
def test_its_m_steps_end_where_the_gradient_is_zero(kind, strength):
    evaluator, state = random_evaluator(kind, classes=2)
    evaluator.prior = evaluator.prior._replace(strength=strength)
    assert np.abs(evaluator.evaluate(state)[1][:, :2]).max() > 1
    evaluator.run_em(state, 2000, 1e-12)
    assert np.abs(evaluator.evaluate(state)[1][:, :2]).max() < 1e-3


@every_type
def test_normalisation(kind):
    evaluator, state = random_evaluator(kind)
    evaluator.evaluate(state)
    emissions = evaluator.model.emissions
    table = state.natural_parameters[: emissions.item_offsets[1], :5]
    if not emissions.measures:
        assert np.exp(table[1:]).sum(axis=0) == pytest.approx(1) and not table[0].any()
        assert np.exp(state.parameters[1 : len(table), :5] + 0.1).sum(axis=0) != pytest.approx(1)
        return

    family = emissions.measures[0].family
    values, weights = quadrature(kind, emissions.unscaled().items[0].limits)
    logs = table.T @ family.features(values) + family.log_constant(values)
    assert np.exp(logs) @ weights == pytest.approx(1, abs=1e-5)
    assert np.exp(logs + 0.01 * table[1, :, None] * values) @ weights != pytest.approx(1, abs=1e-5)

    mean, sd = family.moments(table)
    np.testing.assert_allclose(family.table(mean, sd), table, atol=1e-9)
    distribution = family.distribution(mean[:, None], sd[:, None])
    log_density = distribution.logpmf if ITEM_TYPES[kind].whole else distribution.logpdf
    np.testing.assert_allclose(logs, log_density(values), rtol=1e-9, atol=1e-5)
    uncensored = FAMILIES[kind].distribution(mean, sd)
    np.testing.assert_allclose(getattr(uncensored, "uncensored", uncensored).stats(), [mean, sd**2])


def quadrature(kind, limits):
    """Values and weights that integrate over an item's support, with weight 1 at any limit."""
    if ITEM_TYPES[kind].whole:
        return np.arange(5000.0), np.ones(5000)
    edges = np.linspace(*np.clip(limits.thresholds, -30, 30), 20_001)
    atoms = list(limits.ends.values())
    values = np.append((edges[1:] + edges[:-1]) / 2, atoms)
    return values, np.append(np.diff(edges), np.ones(len(atoms)))


MOVES = {
    "given labels": {"select_items": 1, "score_rows": 1, "draw_labels": 1},
    "renewal": {"renew_class": 1, "move_jointly": 4},
    "hamiltonian": {"move_jointly": 1},
}


@pytest.mark.parametrize(
    ("kind", "moves"),
    [*itertools.product(CHEAP, MOVES), *itertools.product(COSTLY, ["given labels", "renewal"])],
)
def test_with_no_data_it_recovers_its_prior(kind, moves):
    labelled, rates = moves == "given labels", MOVES[moves]
    rng = np.random.default_rng(0)
    problem = study.with_data(
        study.pilot_problem(kind, labelled), np.full((2, study.ITEMS), np.nan)
    )
    chain = study.warmed_up(problem, rng)._replace(schedule=rates)

    def summaries(law):
        return np.array([law.mean[:, 0], law.sd[:, 1], np.abs(law.mean[:, 0] - law.mean[:, 1])])

    prior = summaries(item_priors.PRIORS[kind](rng, pilot_of(kind), PRIOR_DRAWS // 4, 2))
    cuts = np.quantile(prior, [0.1, 0.5, 0.9], axis=1)[..., None]

    def discrepancy(prior_arrays):
        wrong = replace(problem, prior=prior_arrays)
        draws = run_sweeps(wrong, chain, 10_000, 8, Controls()).draws
        below = summaries(item_priors.fitted(kind, draws, 0))[:, draws.items[:, 0]] < cuts
        wanted = np.repeat([0.1, 0.5, 0.9], 3)
        worst = worst_error(below.reshape(9, 1, -1), wanted, 0.5 / np.sqrt(prior.shape[1]))
        inclusion = 0.5 if labelled else 1.0
        return max(worst, worst_error(draws.items.T[:, None], inclusion, 0.0))

    right = problem.prior
    assert discrepancy(right) < 1
    assert (
        discrepancy(
            right._replace(hyperparameters=2 * right.hyperparameters, constants=2 * right.constants)
        )
        > 1
    )


def tiny_study(kind, select):
    pilot = pilot_of(kind)
    frame = pd.DataFrame({"q1": pilot[:7], "q2": pilot[[0, 2, 1, 7, 6, 5, 4]], "q3": pilot[:0:-1]})
    options = {"classes": 2, "select": select, "priors": Priors(answer_concentration=1)}
    return frame.to_numpy(), study.small_study(frame, types=kind, warmup=100, **options)


def together(membership):
    """(pair of rows, ...) the probability of sharing a class, from (..., class, row) ones."""
    first, second = np.triu_indices(membership.shape[-1], 1)
    return np.moveaxis(np.sum(membership[..., first] * membership[..., second], axis=-2), -1, 0)


def sampled(problem, dataset, draws=6000):
    """(quantity, chain, draw) each item's inclusion, then whether each two rows are together."""
    classifier, chains = Classifier.of(dataset), []
    for seed in range(2):
        chain = study.warmed_up(problem, np.random.default_rng(seed))
        sampled = run_sweeps(problem, chain, draws, 4, Controls()).draws
        membership = np.concatenate([block for block, _ in classifier.blocks(sampled)])
        chains.append(np.vstack([sampled.items.T, together(membership[..., classifier.sets])]))
    return np.stack(chains, axis=1)


@every_type
def test_item_selection_matches_enumeration(kind):
    """Every labelling is weighed, with each item's evidence from draws of its prior."""
    values, tiny = tiny_study(kind, "items")
    rng = np.random.default_rng(0)
    labels = np.array(list(itertools.product([0, 1], repeat=len(values))))
    members = np.stack([labels == 0, labels == 1], axis=1).astype(float)  # (labelling, class, row)
    estimates = []
    for _ in range(8):
        weights, odds = special.factorial(members.sum(axis=2)).prod(axis=1), []
        for column in values.T:
            laws = (
                item_priors.PRIORS[kind](rng, column, PRIOR_DRAWS // 20, 2),
                item_priors.excluded(item_priors.PRIORS[kind], rng, column, PRIOR_DRAWS // 20, 2),
            )
            inside, outside = (
                np.exp(np.tensordot(law.log_density(column), members, ([1, 2], [1, 2]))).mean(
                    axis=0
                )
                for law in laws
            )
            weights = weights * (inside + outside)
            odds.append(inside / (inside + outside))
        estimates.append(np.vstack([odds, together(members)]) @ weights / weights.sum())
    wanted, error = np.mean(estimates, axis=0), np.std(estimates, axis=0, ddof=1) / np.sqrt(8)

    problem = build_problem(tiny.dataset, tiny.specification)
    draws = 3000 if kind in COSTLY else 6000
    assert error.max() < COARSEST
    assert worst_error(sampled(problem, tiny.dataset, draws), wanted, error) < 1
    wrong = replace(problem, prior=problem.prior._replace(item_odds=problem.prior.item_odds + 0.4))
    assert worst_error(sampled(wrong, tiny.dataset, draws), wanted, error) > 1


@pytest.mark.parametrize("kind", CHEAP)
def test_the_sweep_without_labels_takes_any_weights(kind):
    """Against importance sampling from the prior, with each row's likelihood to its power."""
    values, tiny = tiny_study(kind, "none")
    rng, powers = np.random.default_rng(0), np.array([0.3, 0.9, 0.2, 0.5, 1.3, 0.4, 0.6])
    joint = np.log(rng.dirichlet([1, 1], PRIOR_DRAWS))[..., None]
    for column in values.T:
        joint = joint + item_priors.PRIORS[kind](rng, column, PRIOR_DRAWS, 2).log_density(column)
    likelihoods = special.logsumexp(joint, axis=1, keepdims=True)
    weights = special.softmax(likelihoods[:, 0] @ powers)
    pairs = np.vstack([np.ones((study.ITEMS, PRIOR_DRAWS)), together(np.exp(joint - likelihoods))])
    wanted = pairs @ weights
    error = np.sqrt((pairs - wanted[:, None]) ** 2 @ weights**2)

    problem = build_problem(weighted(tiny.dataset, powers), tiny.specification)
    assert not schedule(problem).keys() & {"draw_labels", "draw_items", "draw_shares"}
    assert worst_error(sampled(problem, tiny.dataset), wanted, error) < 1
    whole = build_problem(weighted(tiny.dataset, np.ceil(powers)), tiny.specification)
    assert worst_error(sampled(whole, tiny.dataset), wanted, error) > 1


@every_type
def test_calibration(kind):
    def p_value(sweep):
        seeds = range(1, 31 if kind in COSTLY else 51)
        ranks = [study.replicate(kind, sweep, 40, 15, seed) for seed in seeds]
        return summary(pd.DataFrame(ranks))["p"]

    assert p_value("labels") > 0.001 > p_value("control")
