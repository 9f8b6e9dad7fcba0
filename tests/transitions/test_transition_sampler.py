"""Latent transition analysis: its sampler is exact, and its maxima are those of the references.

The oracle is validation/transition_calibration.py.
"""

import itertools
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import transition_calibration as study
from calibration import summary
from exactness import BOUND, COARSEST
from scipy import special

from bayeslcr.api.study import Study
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.posterior.convergence.rhat_ess import mean_error
from bayeslcr.posterior.relabelling import relabel
from bayeslcr.sampling.buffers import new_state, new_work
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.search.evaluator import Evaluator, WhitenedCoordinates
from bayeslcr.sampling.search.search import Search
from bayeslcr.sampling.threads import Controls

_ = np.nan
TINY = np.array(  # (person, wave, item), with a gap, a late entry and a dropout
    [
        [[1, 1, 1], [1, 1, 0], [0, 0, 0]],
        [[1, 1, 0], [_, _, _], [1, 1, 1]],
        [[_, _, _], [0, 0, 1], [0, 0, 0]],
        [[0, 0, _], [0, 0, 0], [_, _, _]],
    ]
)
X = np.array([[-0.5, 0.5], [-0.5, -0.5], [0.5, -0.5], [0.5, 0.5]])


def chains(problem, draws=3000):
    streams = map(np.random.default_rng, range(2))
    return [
        run_sweeps(problem, study.warmed_up(problem, rng), draws, 4, Controls()).draws
        for rng in streams
    ]


def discrepancy(series, wanted, oracle_error=0.0):
    """The largest error of the means of (event, chain, draw) values, in units of its bound."""
    errors = np.hypot(mean_error(series.astype(float)), oracle_error)
    assert errors.max() < 2 * COARSEST, "the estimates are too coarse to test"
    return np.max(np.abs(series.mean(axis=(1, 2)) - wanted) / (BOUND * errors + 1e-6))


def with_prior(problem, block, factor):
    """Multiply the hyperparameters of one block."""
    hyperparameters = problem.prior.hyperparameters.copy()
    hyperparameters[problem.model.spans[block]] *= factor
    return replace(problem, prior=problem.prior._replace(hyperparameters=hyperparameters))


def log_dirichlet_multinomial(counts):
    """Under a flat prior, for counts along the last axis."""
    size = counts.shape[-1]
    normaliser = special.gammaln(size + counts.sum(axis=-1)) - special.gammaln(size)
    return special.gammaln(1 + counts).sum(axis=-1) - normaliser


def enumerated(by_wave):
    """Every labelling of the twelve occasions, with all the parameters integrated out.

    Returns the probabilities that each item is included, and that each two occasions share a class.
    """
    labels = np.array(list(itertools.product(range(2), repeat=12))).reshape(-1, 4, 3)
    members = np.eye(2)[labels]
    moves = np.einsum("lith,litk->lthk", members[:, :, :-1], members[:, :, 1:])
    moves = moves if by_wave else moves.sum(axis=1, keepdims=True)
    log_weights = log_dirichlet_multinomial(members[:, :, 0].sum(axis=1))
    log_weights += log_dirichlet_multinomial(moves).sum(axis=(1, 2))
    counts = np.einsum("litk,itjy->ljky", members, TINY[..., None] == [0, 1])
    included = log_dirichlet_multinomial(counts).sum(axis=2)
    either = np.logaddexp(included, log_dirichlet_multinomial(counts.sum(axis=2)))
    weights = special.softmax(log_weights + either.sum(axis=1))
    return weights @ np.hstack([np.exp(included - either), together(labels)])


def together(labels):
    first, second = np.triu_indices(12, 1)
    flat = labels.reshape(len(labels), 12)
    return flat[:, first] == flat[:, second]


@pytest.mark.parametrize("transitions", ["constant", "by_wave"])
def test_a_tiny_posterior_matches_enumeration(transitions):
    """Its labels switch all the time, so the paths also test that each draw's two axes agree."""
    problem = study.problem_of(TINY, X, study.Setting(2, transitions, False, 3))
    classifier = Classifier(problem.model, problem.rows, problem.positions)

    def sampled(problem):
        series = []
        for draws in chains(problem):
            assert 0.3 < np.mean(draws.shares[:, 0] > 0.5) < 0.7
            paths = classifier.paths(np.random.default_rng(0), draws, np.ones(4, int)).classes
            series.append(np.hstack([draws.items, together(paths)]).T)
        return np.stack(series, axis=1)

    wanted = enumerated(transitions == "by_wave")
    assert discrepancy(sampled(problem), wanted) < 1
    assert discrepancy(sampled(with_prior(problem, "transitions", 3.0)), wanted) > 1


def test_a_tiny_posterior_with_a_predictor_matches_importance_sampling():
    setting = study.Setting(3, "constant", True, 3)

    def events(chain):
        found = study.quantities(chain, TINY, X)
        slopes = found["size of slopes"] < 1, found["slope from lowest to highest"] > 0.3
        return np.vstack([chain.included.T, found["mean chance of staying"], *slopes])

    prior = study.prior(np.random.default_rng(0), setting, 100_000)
    weights = prior.likelihoods(TINY, X).prod(axis=1)
    values, weights = events(prior), weights / weights.sum()
    wanted = values @ weights
    oracle_error = np.linalg.norm((values - wanted[:, None]) * weights, axis=1)

    def sampled(problem):
        return np.stack([events(study.Chain.fitted(each, setting)) for each in chains(problem)], 1)

    problem = study.problem_of(TINY, X, setting)
    assert discrepancy(sampled(problem), wanted, oracle_error) < 1
    assert (
        discrepancy(sampled(with_prior(problem, "transitions[x]", 4.0)), wanted, oracle_error) > 1
    )


def test_gradient():
    rng = np.random.default_rng(0)
    problem = study.problem_of(TINY, X, study.Setting(3, "by_wave", True, 3))
    state = new_state(problem.rows, 3, problem.capacity)
    state.parameters[:, :3] = rng.normal(0, 0.5, (len(state.parameters), 3))
    work = new_work(problem.rows, problem.capacity)
    evaluator = Evaluator(problem.model, problem.rows, problem.prior, work)
    frame = WhitenedCoordinates(evaluator, state)
    steps = 1e-5 * np.eye(frame.size)
    differences = [(frame.evaluate(step)[0] - frame.evaluate(-step)[0]) / 2e-5 for step in steps]
    np.testing.assert_allclose(frame.evaluate(np.zeros(frame.size))[1], differences, atol=1e-5)

    evaluator.prior = evaluator.prior._replace(strength=1.1)
    assert np.abs(frame.evaluate(np.zeros(frame.size))[1] - differences).max() > 1e-3


def test_calibration():
    def p_value(copies):
        ranks = [
            study.replicate("a changing predictor", copies, 40, 5, seed) for seed in range(1, 31)
        ]
        return summary(pd.DataFrame(ranks))["p"]

    assert p_value("right") > 0.001 > p_value("control")


def test_switched_labels_are_undone_on_both_axes():
    """One class is empty at the first wave, so that the later ones must tell it from the others."""
    rng, setting = np.random.default_rng(0), study.Setting(3, "constant", True)
    moves = np.log([[[[0.6, 0.3, 0.1], [0.05, 0.7, 0.25], [0.3, 0.05, 0.65]]]])
    yes = 0.1 + 0.8 * np.repeat(np.eye(3), 2, axis=1)[None]
    truth = study.Chain(np.array([[0.7, 0.3, 0]]), moves, np.tri(3)[None], None, yes)
    x = study.balanced_predictor(rng, 400)
    frame = pd.DataFrame(np.concatenate(study.simulated(rng, truth, x))).add_prefix("q")
    frame["id"], frame["wave"] = np.divmod(np.arange(len(frame)), 3)
    frame["x"] = np.column_stack([x[:, 0], x]).ravel()
    options = {"id": "id", "wave": "wave", "transition_predictors": "x", "draws": 100, "chains": 2}
    posterior = Study.of(frame, "q*", classes=setting.classes, **options).fit(None, False).posterior
    draws = posterior.run.draws
    switched = draws.reordered(
        rng.permuted(np.broadcast_to(np.arange(3), draws.shares.shape), axis=2)
    )
    assert np.abs(switched.flows - draws.flows).max() > 0.2
    restored = relabel(posterior.dataset, switched, draws.total, [3])
    for name in ("flows", "transition_coefficients", "profiles"):
        np.testing.assert_array_equal(getattr(restored, name), getattr(draws, name))


HELP = {"classes": 3, "transitions": "constant"}
REFERENCES = {
    ("help", "k3_homogeneous"): HELP,
    ("help", "k3_by_wave"): HELP | {"transitions": "by_wave"},
    ("help", "k3_first"): HELP | {"predictors": "female,age10"},
    ("help", "k3_first_and_transitions"): HELP
    | {"predictors": "female,age10", "transition_predictors": "female"},
    ("help", "k4_homogeneous"): HELP | {"classes": 4},
    ("nlsy97", "k4_homogeneous"): {"classes": 4, "transitions": "constant"},
    ("nlsy97", "k4_by_wave"): {"classes": 4, "transitions": "by_wave"},
    ("nlsy97", "k3_by_wave_random_intercept"): {
        "classes": 3,
        "transitions": "by_wave",
        "trait": True,
    },
}


def reference_study(shared, name, model):
    file = f"lta_{name}.csv"
    entry = json.loads((shared / "reference" / "studies.json").read_text())["files"][file]
    options = {"id": "id", "wave": "wave", **REFERENCES[name, model]}
    return Study.of(shared / "studies" / file, entry["items"], **options), entry["models"][model]


@pytest.mark.parametrize(("name", "model"), REFERENCES)
def test_the_maximum_is_the_references(shared, name, model):
    read, wanted = reference_study(shared, name, model)
    found = Search(read.dataset, read.specification, None).model[read.specification.classes]
    assert found.log_likelihood == pytest.approx(wanted["loglik"], abs=0.02)
    assert found.parameters == wanted["n_parameters"]


def test_the_posterior_is_near_the_references_estimates(shared):
    read, wanted = reference_study(shared, "help", "k3_first_and_transitions")
    fit, wanted = read.fit(None, False), wanted["estimates"]
    assert fit.diagnostics.converged
    order = fit.means["mean"].groupby("class").mean().argsort().to_numpy()

    def by_move(column):
        return column.unstack().to_numpy()[np.ix_(order, order)]

    first = fit.wave_shares.loc["1"].iloc[order]
    assert np.all(np.abs(first["mean"] - wanted["first_shares"]) < first["sd"] / 2)
    moves = fit.transitions.loc["2"]
    assert np.all(np.abs(by_move(moves["mean"]) - wanted["transitions"][0]) < by_move(moves["sd"]))
    slopes = by_move(np.log(fit.transition_odds_ratios.loc["female", "odds_ratio"]))
    estimates, errors = (
        np.array(wanted[f"transition_{part}"]["female"], float) for part in ("coefficients", "se")
    )
    is_move = ~np.eye(3, dtype=bool)
    assert np.all(np.abs(slopes - estimates)[is_move] < 1.5 * errors[is_move])
