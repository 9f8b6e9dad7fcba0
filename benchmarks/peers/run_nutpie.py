"""Time PyMC with nutpie on a latent class model with the labels summed out.

With predictors the model has the paper's prior, and the coefficients are scored. Without, the
class shares have a Dirichlet(1) prior and are scored. Answer probabilities are Dirichlet(1).
With ``--types ordinal`` those are an item's baseline, and each class adds k times a normal slope.
"""

import argparse
import json
import time

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from arviz_stats.base import array_stats
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax
from threadpoolctl import threadpool_limits

MODE_GAP = 2.0  # Posterior sds between two chains' answer probabilities that mean another mode.


def ordinal_block(classes, items, count):
    baseline = pm.Dirichlet(f"baseline_{count}", np.ones((items, count)))
    covariance = 4 / (count - 1) * (np.eye(classes) + 9)
    slopes = pm.MvNormal(f"slopes_{count}", np.zeros(classes), covariance, shape=(items, classes))
    slopes = slopes.T[:, :, None]
    return pt.special.softmax(pt.log(baseline) + slopes * np.arange(count), axis=2)


def build_model(data, items, predictors, classes, types):
    """Identical rows are merged, and all items enter through one matrix product."""
    merged = data.value_counts(dropna=False).reset_index(name="_count")
    levels = data[items].nunique()
    with pm.Model() as model:
        indicators, blocks = [], []
        for count, group in levels.groupby(levels):
            indicators += [pd.get_dummies(merged[item]) for item in group.index]
            if types == "ordinal":
                block = ordinal_block(classes, len(group), count)
            else:
                block = pm.Dirichlet(f"answers_{count}", np.ones((classes, len(group), count)))
            blocks.append(block.reshape((classes, -1)))
        profiles = pm.Deterministic("profiles", pt.concatenate(blocks, axis=1))
        joint = pt.log(profiles) @ np.hstack(indicators).T.astype(float, order="C")
        if predictors:
            design = np.vstack([np.ones(len(merged)), merged[predictors].T])
            free = pm.Normal("free", 0, 10, shape=(classes - 1, len(design)))
            padded = pt.concatenate([free, pt.zeros((1, len(design)))])
            score = pm.Deterministic("scored", padded) @ design
            rows = pt.logsumexp(joint + score, axis=0) - pt.logsumexp(score, axis=0)
        else:
            shares = pm.Dirichlet("scored", np.ones(classes))
            rows = pt.logsumexp(joint + pt.log(shares)[:, None], axis=0)
        pm.Potential("likelihood", rows @ merged["_count"].to_numpy(float))
    return model


def run_chain(compiled, seed, **settings):
    started = time.process_time()
    trace = nutpie.sample(
        compiled, chains=1, cores=1, seed=seed, save_warmup=False, progress_bar=False, **settings
    )
    return {
        "seconds": time.process_time() - started,
        **{name: trace.posterior[name].to_numpy()[0] for name in ("profiles", "scored")},
        **{name: trace.sample_stats[name].to_numpy()[0] for name in ("logp", "diverging")},
    }


def align(chains):
    """Give every chain the labels of the best one, and say which chains share its mode."""
    best = max(chains, key=lambda chain: chain["logp"].mean())["profiles"]
    centre, spread = best.mean(axis=0), best.std(axis=0)
    aligned, same_mode = [], []
    for chain in chains:
        mean, sd = chain["profiles"].mean(axis=0), chain["profiles"].std(axis=0)
        _, order = linear_sum_assignment(((centre[:, None] - mean) ** 2).sum(axis=2))
        aligned.append(chain["scored"][:, order])
        gaps = np.abs(mean[order] - centre) / np.maximum(spread, sd[order])
        same_mode.append(gaps.max() < MODE_GAP)
    return np.array(aligned), np.array(same_mode)


def score(draws, seconds):
    ess = array_stats.ess(draws, chain_axis=0, draw_axis=1, method="bulk").min()
    rhat = array_stats.rhat(draws, chain_axis=0, draw_axis=1).max() if len(draws) > 1 else None
    return {"cpu_seconds": seconds, "ess": ess, "ess_per_second": ess / seconds, "rhat": rhat}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv")
    parser.add_argument("--items", required=True, type=lambda text: text.split(","))
    parser.add_argument("--predictors", default=[], type=lambda text: text.split(","))
    parser.add_argument("--classes", required=True, type=int)
    parser.add_argument("--types", default="categorical", choices=["categorical", "ordinal"])
    parser.add_argument(
        "--missing", default=[], type=lambda text: list(map(float, text.split(",")))
    )
    parser.add_argument("--chains", default=4, type=int)
    parser.add_argument("--tune", default=400, type=int)
    parser.add_argument("--draws", default=1000, type=int)
    parser.add_argument("--adaptation", default="diag", choices=["diag", "low_rank"])
    parser.add_argument("--seed", default=1, type=int)
    options = parser.parse_args()
    items, predictors = options.items, options.predictors

    data = pd.read_csv(options.csv, keep_default_na=False, na_values=[""])[items + predictors]
    data[items] = data[items].mask(data[items].isin(options.missing))
    data = data.dropna(subset=predictors).dropna(subset=items, how="all")
    compiled = nutpie.compile_pymc_model(
        build_model(data, items, predictors, options.classes, options.types)
    )
    threadpool_limits(1)  # Idle BLAS threads spin, which would count as the peer's CPU time.
    run_chain(compiled, 0, tune=10, draws=4, maxdepth=2)  # Finishes lazy imports and compiling.
    settings = {name: getattr(options, name) for name in ("tune", "draws", "adaptation")}
    seeds = np.random.SeedSequence(options.seed).generate_state(options.chains)
    chains = [run_chain(compiled, int(seed), **settings) for seed in seeds]

    started = time.process_time()
    draws, good = align(chains)
    if predictors:
        design = np.vstack([np.ones(len(data)), data[predictors].T])
        shares = softmax(draws[good].mean(axis=(0, 1)) @ design, axis=0).mean(axis=1)
        draws = draws[:, :, np.argsort(-shares)]
        draws = draws[:, :, 1:] - draws[:, :, :1]
    else:
        draws = draws[:, :, np.argsort(-draws[good].mean(axis=(0, 1)))]
    seconds = np.array([chain["seconds"] for chain in chains])
    seconds += (time.process_time() - started) / len(chains)

    result = {
        "peer": f"PyMC {pm.__version__} with nutpie {nutpie.__version__}",
        "rows": len(data),
        "scored": "coefficients" if predictors else "shares",
        **score(draws, seconds.sum()),
        "best_mode": {"chains": int(good.sum()), **score(draws[good], seconds[good].sum())},
        "worse_chains": np.flatnonzero(~good).tolist(),
        "log_density": [chain["logp"].mean() for chain in chains],
        "divergences": [int(chain["diverging"].sum()) for chain in chains],
        "mean": draws[good].mean(axis=(0, 1)).round(4).tolist(),
        "sd": draws[good].std(axis=(0, 1)).round(4).tolist(),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
