"""Time PyMC with nutpie on a latent transition model, with the classes summed out.

Answer probabilities are Dirichlet(1). So are the first wave's shares and each origin's transition
probabilities, at the predictors' means. Two classes' slopes differ by a standard normal, per step
of a two-valued predictor and per sd of any other. The transition probabilities at the means are
scored, and the slopes of the moves against staying.
"""

import argparse
import json
import time

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from run_nutpie import align, run_chain, score
from threadpoolctl import threadpool_limits

MOST_GROUPS = 8  # of people with the same predictors of the moves; each has its own recursion


def logit(name, predictors, shape):
    """The probabilities at the means, the slopes per unit, and the probabilities by person.

    The last are given for each distinct row of predictors, with each person's row.
    """
    scales = predictors.std().where(predictors.nunique() > 2, predictors.max() - predictors.min())
    distinct, rows = np.unique(predictors - predictors.mean(), axis=0, return_inverse=True)
    at_means = pm.Dirichlet(name, np.ones(shape))
    standard = pm.ZeroSumNormal(f"{name}_slopes", np.sqrt(0.5), shape=(len(scales), *shape))
    slopes = standard.reshape((len(scales), -1)) / scales.to_numpy()[:, None]
    odds = at_means * pt.exp(distinct @ slopes).reshape((len(distinct), *shape))
    return at_means, slopes.reshape((-1, *shape)), odds / odds.sum(axis=-1, keepdims=True), rows


def build_model(indicators, levels, predictors, transition_predictors, classes):
    """The forward recursion is unrolled over the waves, with one matrix product at each.

    Each distinct row of answers is evaluated once. The recursion is not rescaled, as a few waves
    of a few items cannot underflow.
    """
    patterns, by_wave = np.unique(indicators, axis=0, return_inverse=True)
    by_wave = by_wave.reshape(-1, len(predictors))
    with pm.Model() as model:
        blocks = [
            pm.Dirichlet(f"answers_{count}", np.ones((classes, len(group), count)))
            for count, group in levels.groupby(levels)
        ]
        profiles = pt.concatenate([block.reshape((classes, -1)) for block in blocks], axis=1)
        emissions = pt.exp(patterns @ pt.log(pm.Deterministic("profiles", profiles)).T)
        _, _, first, rows = logit("first", predictors, (classes,))
        at_means, slopes, moves, groups = logit("moves", transition_predictors, (classes, classes))
        pm.Deterministic("scored", pt.concatenate([at_means[None], slopes]))
        for group in np.unique(groups):
            own = groups == group
            forward = first[rows[own]] * emissions[by_wave[0, own]]
            for answers in by_wave[1:, own]:
                forward = forward @ moves[group] * emissions[answers]
            pm.Potential(f"likelihood_{group}", pt.log(forward.sum(axis=1)).sum())
    return model


def aligned(chains, positions):
    """All chains' draws with the classes in order of mean answer, and which share the best mode."""
    best = max(chains, key=lambda chain: chain["logp"].mean())
    labels = np.arange(best["profiles"].shape[1])[None]
    orders, good = align([chain | {"scored": labels} for chain in chains])
    orders = orders[:, 0, np.argsort(best["profiles"].mean(axis=0) @ positions)]
    draws = [
        chain["scored"][:, :, order[:, None], order]
        for chain, order in zip(chains, orders, strict=True)
    ]
    return np.array(draws), good


def scored(draws):
    """From (chain, draw, probabilities and then each slope, origin, destination) to a flat list."""
    slopes = draws[:, :, 1:] - np.einsum("cdqhh->cdqh", draws[:, :, 1:])[..., None]
    parts = draws[:, :, 0], slopes[..., ~np.eye(draws.shape[-1], dtype=bool)]
    return np.concatenate([part.reshape(*draws.shape[:2], -1) for part in parts], axis=2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv")
    for name in ("--items", "--predictors", "--transition-predictors"):
        parser.add_argument(name, required=True, type=lambda text: text.split(","))
    parser.add_argument("--id", required=True)
    parser.add_argument("--wave", required=True)
    parser.add_argument("--classes", required=True, type=int)
    parser.add_argument("--chains", default=4, type=int)
    parser.add_argument("--tune", default=400, type=int)
    parser.add_argument("--draws", default=1000, type=int)
    parser.add_argument("--adaptation", default="diag", choices=["diag", "low_rank"])
    parser.add_argument("--seed", default=1, type=int)
    options = parser.parse_args()
    first, moves = options.predictors, options.transition_predictors

    data = pd.read_csv(options.csv, keep_default_na=False, na_values=[""])
    people = data[[options.id, *dict.fromkeys(first + moves)]].drop_duplicates()
    people = people.set_index(options.id)
    if not people.index.is_unique or people.isna().any(axis=None):
        parser.error("the predictors must be complete, and fixed over time")
    if len(people[moves].drop_duplicates()) > MOST_GROUPS:
        parser.error(f"the predictors of the moves may have at most {MOST_GROUPS} distinct rows")
    grid = pd.MultiIndex.from_product([np.unique(data[options.wave]), people.index])
    answers = data.set_index([options.wave, options.id])[options.items].reindex(grid)
    levels = answers.nunique().sort_values(kind="stable")
    indicators = np.hstack([pd.get_dummies(answers[item], dtype=float) for item in levels.index])

    compiled = nutpie.compile_pymc_model(
        build_model(indicators, levels, people[first], people[moves], options.classes),
        var_names=["profiles", "scored"],
    )
    threadpool_limits(1)  # Idle BLAS threads spin, which would count as the peer's CPU time.
    run_chain(compiled, 0, tune=10, draws=4, maxdepth=2)  # Finishes lazy imports and compiling.
    settings = {name: getattr(options, name) for name in ("tune", "draws", "adaptation")}
    seeds = np.random.SeedSequence(options.seed).generate_state(options.chains)
    chains = [run_chain(compiled, int(seed), **settings) for seed in seeds]

    started = time.process_time()
    draws, good = aligned(chains, np.concatenate([np.arange(count) for count in levels]))
    draws = scored(draws)
    seconds = np.array([chain["seconds"] for chain in chains])
    seconds += (time.process_time() - started) / len(chains)

    result = {
        "peer": f"PyMC {pm.__version__} with nutpie {nutpie.__version__}",
        "people": len(people),
        **score(draws, seconds.sum()),
        "best_mode": {"chains": int(good.sum()), **score(draws[good], seconds[good].sum())},
        "worse_chains": np.flatnonzero(~good).tolist(),
        "log_density": [chain["logp"].mean() for chain in chains],
        "divergences": [int(chain["diverging"].sum()) for chain in chains],
        "mean": draws[good].mean(axis=(0, 1)).round(5).tolist(),
        "sd": draws[good].std(axis=(0, 1)).round(5).tolist(),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
