"""Latent transition analysis of the HELP trial beside LMest and nutpie, and of large panels.

Our time is always that of the whole of ``bayeslcr.fit``, after compiling. Beside nutpie, both sides
have the same priors and run four chains, and the two posteriors are compared. Each large panel is
fitted in a process of its own, so that its peak memory is its own.
"""

from statistics import median

import cases
import numpy as np
import pandas as pd
import scale
from scipy.special import softmax

from bayeslcr import Priors
from bayeslcr.posterior.convergence.rhat_ess import rhat_and_ess

ITEMS = ["blues", "concentrate", "depressed", "sleep", "lonely", "sad"]
PANEL = {"id": "id", "wave": "wave", "classes": 3}
MODEL = PANEL | {"predictors": ["female", "age10"], "transition_predictors": ["female"]}
MATCHED = {"select": "none", "priors": Priors(answer_concentration=1, coefficient_sd=1)}
MAXIMUM = -9715.893  # of the log likelihood
SIZES = ["10000x5", "100000x5", "10000x20"]


def path(options):
    return options.data.parent / "studies" / "lta_help.csv"


def ours(data, **settings):
    return cases.timed_fit(data, ITEMS, transitions="constant", **MODEL, **settings)


def peer(interpreter, script, options, **arguments):
    model = {name.replace("_", "-"): value for name, value in MODEL.items()}
    return cases.peer(interpreter, script, path(options), items=ITEMS, **model, **arguments)


def lmest(options):
    data, ratios = cases.read(path(options)), []
    for seed in scale.seeds(options):
        fit, cpu, wall = ours(data, seed=seed)
        print(f"Ours: {cpu:.2f} CPU s, {wall:.2f} s; converged: {fit.diagnostics.converged}")
        if options.rscript:
            print(found := peer(options.rscript, "run_lmest.R", options, seed=seed), flush=True)
            if abs(found["log_likelihood"] - MAXIMUM) > 0.05:
                raise SystemExit(f"LMest did not reach the maximum of {MAXIMUM}.")
            ratios.append(cpu / found["cpu_seconds"])
    if ratios:
        print(f"Our CPU time over LMest's: {spread(ratios)}; the target is at most 0.5")


def spread(values):
    return f"{median(values):.3g} ({min(values):.3g} to {max(values):.3g})"


def scored(fit, data):
    """By (quantity, chain, draw), what ``run_nutpie_transitions.py`` scores, in its order."""
    draws = fit.posterior.run.draws
    positions = np.concatenate([np.arange(count) for count in data[ITEMS].nunique()])
    order = np.argsort(draws.profiles.mean(axis=(0, 1)) @ positions)
    coefficients = draws.transition_coefficients[:, :, order[:, None], order]
    means = data.groupby("id")[MODEL["transition_predictors"]].first().mean()
    at_means = softmax(coefficients @ np.append(1, means), axis=-1)
    slopes = np.moveaxis(coefficients[..., 1:], -1, 2)[..., ~np.eye(len(order), dtype=bool)]
    parts = [part.reshape(*part.shape[:2], -1) for part in (at_means, slopes)]
    return np.moveaxis(np.concatenate(parts, axis=2), 2, 0)


def agreement(values, found):
    gaps = (values.mean(axis=(1, 2)) - found["mean"]) / found["sd"]
    ratios = values.std(axis=(1, 2)) / found["sd"]
    return (
        f"means within {np.abs(gaps).max():.3f} sds, "
        f"ratios of sds {ratios.min():.3f} to {ratios.max():.3f}"
    )


def nutpie(options):
    data = cases.read(path(options))
    lengths = {"default length": None, f"{options.draws:,} draws a chain": options.draws}
    ratios = {name: [] for name in lengths}
    for seed in scale.seeds(options):
        found = None
        if options.python:
            settings = {"draws": options.draws, "adaptation": options.adaptation, "seed": seed}
            found = peer(options.python, "run_nutpie_transitions.py", options, **settings)
            print({key: own for key, own in found.items() if key not in ("mean", "sd")})
        for name, draws in lengths.items():
            fit, cpu, _ = ours(data, seed=seed, draws=draws, **MATCHED)
            values = scored(fit, data)
            ess = rhat_and_ess(values)[1].min()
            line = f"Ours, {name}: ESS {ess:,.0f} in {cpu:.2f} CPU s, {ess / cpu:,.0f} a second"
            line += f"; converged: {fit.diagnostics.converged}"
            if found and (found["best_mode"]["rhat"] or 1) < 1.05:  # A failed run would flatter us.
                ratios[name].append(ess / cpu / found["best_mode"]["ess_per_second"])
                line += f"; {agreement(values, found)}"
            print(line, flush=True)
    for name, own in ratios.items():
        if own:
            print(f"Our rate over nutpie's, {name}: {spread(own)}; the target is at least 100")


def panel(people, waves):
    """Three classes and six items of four answers. A third drop out, at any wave after the first.

    Two predictors act on the first class, and a binary and a numeric one on the moves.
    """
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(2, size=people), rng.normal(size=people)])
    w = np.column_stack([rng.integers(2, size=people), rng.normal(size=people)])
    last = np.where(rng.random(people) < 1 / 3, rng.integers(1, waves, people), waves)
    levels = np.array([[-1.0] * 6, [0.3, 0.3, 0.3, -0.3, -0.3, -0.3], [1.0] * 6])
    effects = np.array([[0, 0.5, -0.5], [0, -0.3, 0.3]])
    fixed = {"id": np.arange(people), "x1": x[:, 0], "x2": x[:, 1], "w1": w[:, 0], "w2": w[:, 1]}
    log_odds, frames = x @ effects, []
    for wave in range(1, waves + 1):
        classes = (log_odds + rng.gumbel(size=(people, 3))).argmax(axis=1)
        utilities = levels[classes, :, None] * np.arange(4) + rng.gumbel(size=(people, 6, 4))
        answers = pd.DataFrame(utilities.argmax(axis=2)).add_prefix("y")
        frames.append(answers.assign(wave=wave, **fixed)[wave <= last])
        log_odds = 2 * np.eye(3)[classes] + w @ effects
    return pd.concat(frames).sort_values("id", kind="stable", ignore_index=True)


def growth(options):
    settings = PANEL | {"transition_predictors": "w*"}
    for size in options.sizes:
        people, waves = map(int, size.split("x"))
        found = [
            scale.measured("transitions.panel", [people, waves], settings | {"seed": seed})
            for seed in scale.seeds(options)
        ]
        for run in found:
            run["CPU s per million person-waves"] = 1e6 * run["cpu"] / (people * waves)
        scale.show(f"{people:,} people by {waves} waves", found)


CASES = {"lmest": lmest, "nutpie": nutpie, "growth": growth}

if __name__ == "__main__":
    parser = cases.parser(__doc__, CASES)
    parser.add_argument("--draws", type=int, default=4000, help="of each chain, beside nutpie")
    parser.add_argument("--adaptation", default="diag", choices=["diag", "low_rank"])
    parser.add_argument(
        "--sizes", default=SIZES, type=lambda text: text.split(","), help=",".join(SIZES)
    )
    parsed = parser.parse_args()
    for name in parsed.cases or CASES:
        CASES[name](parsed)
