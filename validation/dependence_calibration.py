"""Simulation-based calibration of a trait, pairs, direct effects and outliers.

Run ``python validation/dependence_calibration.py``. The prior and the likelihood are written again
here, from docs/model.md. Items are selected, as they are by default. Effects are centred on the
data's margins, so those are fixed from pilot data, whose place each replicate's data takes. A
control fits with one part of the prior wrong. The exit status is 1 if a right sampler fails or a
control passes.
"""

import sys
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import prior
from calibration import summary, verdict
from family_calibration import warmed_up
from harness import options, spread, workers
from scipy import special

from bayeslcr import Priors
from bayeslcr.api.study import Study
from bayeslcr.model.dependence.effect_design import EffectDesign
from bayeslcr.model.observations import Observations
from bayeslcr.posterior.dependence_effects import contrasts
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.layout import lay_out
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.threads import Controls

LEVELS, CLASSES, MISSING, DRAWS = (3, 2, 3, 2), 2, 0.1, 19
PILOT = np.array([[0, 0, 1, 2, 2] * 4, [0, 1, 1, 1] * 5, [0, 1, 1, 1, 2] * 4, [0, 1] * 10]).T
MARGINS = [np.bincount(column) / len(column) for column in PILOT.T]
GROUP_SHARE = 0.4
MODELS = {
    "trait": {"trait": True},
    "pairs": {"pairs": [("q0", "q1"), ("q1", "q2")]},
    "direct": {"direct": "group"},
    "outliers": {"outliers": True},
}
MODELS["all"] = {name: value for model in MODELS.values() for name, value in model.items()}
STATES = np.array(list(product(*map(range, LEVELS))))
SCORES = STATES - [margin @ np.arange(len(margin)) for margin in MARGINS]
NODES = np.linspace(-5, 5, 32)


def draw_prior(rng, model):
    """Class shares, (group, class, node, state) log odds, the outliers' share, and summaries."""
    steps, items = np.array(LEVELS) - 1, rng.random(len(LEVELS)) < 0.5
    precisions = {True: prior.draw_precision(rng), False: prior.draw_precision(rng)}
    found, logs = {"items included": items.sum()}, np.zeros((CLASSES, len(STATES)))
    found |= {"first item included": int(items[0]), "second item included": int(items[1])}
    for at, (count, is_in) in enumerate(zip(LEVELS, items, strict=True)):
        profiles = prior.learned_profiles(rng, precisions[is_in], count, CLASSES if is_in else 1)
        logs += np.log(profiles)[:, STATES[:, at]]
    logs = logs[None, :, None] + np.zeros((2, 1, len(NODES), 1))
    groups = np.array([0, 1])[:, None, None, None] - GROUP_SHARE
    if "trait" in model:
        loadings = rng.normal(0, 3 / np.sqrt(steps))
        shift = rng.normal() if "direct" in model else 0.0
        logs += (NODES[:, None] + shift * groups) * (SCORES @ loadings)
        for at, margin in enumerate(MARGINS):
            thresholds = np.append(0, special.ndtri(margin.cumsum()[:-1]).cumsum())
            logs -= thresholds[STATES[:, at]] * (np.hypot(1.7, loadings[at]) - 1.7)
        found |= {"a loading": abs(loadings[0]), "two loadings": loadings[1] * loadings[2]}
        found |= {"groups' trait": shift * loadings[3]} if "direct" in model else {}
    for first, second in [(0, 1), (1, 2)] if "pairs" in model else []:
        table = rng.normal(0, 1, (LEVELS[first], LEVELS[second]))  # Any log odds ratio has sd 2.
        table -= MARGINS[first] @ table
        table -= (table @ MARGINS[second])[:, None]
        logs += table[STATES[:, first], STATES[:, second]]
        found[f"pair {first}"] = table[1, 1] - table[1, 0] - table[0, 1] + table[0, 0]
    if "direct" in model:
        included = rng.random(len(LEVELS)) < rng.beta(1, len(LEVELS))
        effects = included * rng.normal(0, 1 / np.sqrt(steps))
        logs += groups * (SCORES @ effects)
        found |= {"direct items": included.sum(), "direct effects": np.abs(effects).sum()}
    share = rng.beta(1, 19) if "outliers" in model else 0.0
    found |= {"outliers": share} if "outliers" in model else {}
    return rng.dirichlet([prior.SHARE] * CLASSES), logs, share, found


def state_probabilities(shares, logs, outliers):
    """(group, state) the probability of each way of answering all the items."""
    weights = special.softmax(-(NODES**2) / 2)
    mixed = np.einsum("gcns,c,n->gs", special.softmax(logs, axis=3), shares, weights)
    return (1 - outliers) * mixed + outliers / len(STATES)


def log_likelihood(probabilities, answers, groups):
    agrees = ((answers[:, None] == STATES) | (answers[:, None] < 0)).all(axis=2)
    return np.log((probabilities[groups] * agrees).sum(axis=1)).sum()


def summaries(codebook, draws):
    """The same, from the sampler's draws."""
    dependence, found = codebook.dependence, {"items included": draws.items.sum(axis=1)}
    found["first item included"], found["second item included"] = draws.items[:, :2].T.astype(int)
    loadings, pairs, means, direct = (
        contrasts(codebook, draws.effects, kind).values
        for kind in ("loading", "pair", "trait mean", "direct")
    )
    if dependence.trait:
        found |= {"a loading": abs(loadings[:, 0]), "two loadings": loadings[:, 1] * loadings[:, 2]}
        found |= {"groups' trait": means[:, 0] * loadings[:, 3]} if dependence.direct else {}
    if dependence.pairs:
        found |= {"pair 0": pairs[:, 0], "pair 1": pairs[:, 2]}
    if dependence.direct:
        found |= {
            "direct items": draws.direct.sum(axis=1),
            "direct effects": np.abs(direct).sum(axis=1),
        }
    if dependence.outliers:
        found["outliers"] = EffectDesign(codebook.items, dependence).outlier_share(draws.effects)
    return found


@cache
def pilot(name, answer_concentration=None, select="both"):
    """The problem has no predictors, so that the groups differ only by their effects."""
    frame = pd.DataFrame(PILOT).add_prefix("q").assign(group=[0, 0, 0, 1, 1] * 4)
    options = MODELS[name] | {"priors": Priors(answer_concentration=answer_concentration)}
    study = Study.of(frame, "q*", classes=CLASSES, select=select, warmup=100, **options)
    study = study.without_predictors()
    return study.dataset.codebook, build_problem(study.dataset, study.specification)


def replicate(name, is_control, rows, thin, seed):
    """The truth's rank for each quantity, with ties broken at random, scaled to lie in (0, 1)."""
    rng = np.random.default_rng([seed, *name.encode(), is_control])
    shares, logs, outliers, truth = draw_prior(rng, MODELS[name])
    chances, mixed = (state_probabilities(shares, logs, share) for share in (0.0, outliers))
    groups = (rng.random(rows) < GROUP_SHARE).astype(np.int8) * ("direct" in MODELS[name])
    answers = STATES[rng.multinomial(1, mixed[groups]).argmax(axis=1)]
    answers = np.where(rng.random(answers.shape) < MISSING, -1, answers).astype(np.int8)
    truth["log likelihood"] = log_likelihood(mixed, answers, groups)
    truth["largest share"] = shares.max()
    truth["an answer"] = [1 - GROUP_SHARE, GROUP_SHARE] @ chances @ (STATES[:, 0] == 0)

    codebook, problem = pilot(name)
    ones = np.ones(rows)
    laid_out = lay_out(
        problem.model, Observations(answers, np.zeros((rows, 0)), ones[:, None], groups), ones, ones
    )
    problem = replace(problem, rows=laid_out)
    if is_control:
        narrower = problem.prior.hyperparameters.copy()
        narrower[problem.model.emissions.first_effect :] /= 4
        problem = replace(problem, prior=problem.prior._replace(hyperparameters=narrower))
    draws = run_sweeps(problem, warmed_up(problem, rng), DRAWS, thin, Controls()).draws
    found = summaries(codebook, draws) | {
        "log likelihood": draws.log_likelihood,
        "largest share": draws.shares.max(axis=1),
        "an answer": np.sum(draws.shares * draws.profiles[..., 0], axis=1),
    }
    table, truth = pd.DataFrame(found).round(9), pd.Series(truth)[list(found)].round(9)
    below, tied = (table < truth).sum(), (table == truth).sum() + 1
    return (below + tied * rng.random(len(tied))) / (DRAWS + 1)


def main():
    parser = options(__doc__, replicates=300)
    parser.add_argument("--rows", type=int, default=80)
    parser.add_argument("--thin", type=int, default=30)
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
    given, results = parser.parse_args(), {}
    with workers(given) as executor:
        for name, is_control in product(given.models, (False, True)):
            arguments = (name, is_control, given.rows, given.thin)
            ranks = spread(executor, replicate, given.replicates, *arguments)
            results[name, "control" if is_control else "right"] = summary(ranks)
        return verdict(results, [key for key in results if key[1] == "control"])


if __name__ == "__main__":
    sys.exit(main())
