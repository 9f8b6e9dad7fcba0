"""Trajectories with every default: the number of classes, and the coverage of curves and ratios.

Run ``python validation/trajectories.py STUDY``. Each data set has 500 people and five visits. They
drop out the more often the higher their last value was. The data come from NumPy, and not from the
package.
"""

import numpy as np
import pandas as pd
from harness import options, quiet_fit, show, spread, workers
from scipy import optimize, special

PEOPLE, VISITS = 500, 5
# The coefficients of 1, t and t^2: steady, recovering, and worsening ever faster.
SHAPES = np.array([[10, 0, 0], [17, -3.5, 0.45], [11, 0, 0.55]])
ONE = np.array([[12, 0.5, 0]])
SLOPES = np.array([0, 0.7, -0.7])  # log odds ratios of x
INTERCEPTS = np.array([0, -0.4, -0.8])
TIMES = np.arange(VISITS, dtype=float)


def latent(rng, shapes, intercept_sd=2.0, slope_sd=0.4, sd=2.0):
    """Return the people's x, their (person, visit) times, and normal values about their curves."""
    x = rng.normal(size=PEOPLE)
    log_odds = (INTERCEPTS + np.outer(x, SLOPES))[:, : len(shapes)]
    classes = (log_odds + rng.gumbel(size=log_odds.shape)).argmax(axis=1)
    times = TIMES + rng.uniform(-0.2, 0.2, (PEOPLE, VISITS))
    first, second = rng.normal(size=(2, PEOPLE, 1))
    own = intercept_sd * first + slope_sd * (np.sqrt(0.91) * second - 0.3 * first) * times
    curves = (shapes[classes, None] * times[..., None] ** np.arange(3)).sum(axis=2)
    return x, times, curves + own + sd * rng.normal(size=times.shape)


def long_frame(rng, x, times, **items):
    """Lay out the visits attended. About a third of the people leave before the last."""
    first = next(iter(items.values()))
    leaves = rng.random(first.shape) < special.expit(-2.5 + (first - first.mean()) / first.std())
    attends = leaves.cumsum(axis=1) == leaves
    ids = np.nonzero(attends)[0]
    columns = {name: values[attends] for name, values in items.items()}
    return pd.DataFrame(columns).assign(
        id=ids, time=times[attends], x=x[ids], noise=rng.normal(size=PEOPLE)[ids]
    )


def design(rng, name):
    """Return a data set and its items' types."""
    shapes = SHAPES if name.startswith("three") else ONE
    spreads = {
        "three, no random effects": (0, 0, 2),
        "one": (3, 1, 2),
        "one, log-normal": (3, 1, 2),
    }
    x, times, y = latent(rng, shapes, *spreads.get(name, (2, 0.4, 2)))
    items, kind = {"y": y}, "normal"
    if name.endswith("log-normal"):
        items["y"] = np.exp(y / 6)
    elif name.endswith("floor"):
        items["y"] = np.maximum(y.round() - 11, 0)
    elif name.endswith("two items"):
        levels = (y - 12 - 0.5 * times).mean(axis=1, keepdims=True)
        items["y2"] = 0.7 * levels + latent(rng, ONE)[2]
    elif name.endswith("autocorrelated"):
        x, times, y = latent(rng, shapes, 2.0, 0.4, 0.0)
        correlations = 0.6 ** abs(TIMES - TIMES[:, None])
        items["y"] = y + 2.5 * rng.multivariate_normal(np.zeros(VISITS), correlations, PEOPLE)
    elif name.endswith("three items of one score"):
        items = {f"y{j}": y + rng.normal(0, 1.5, y.shape) for j in range(3)}
    elif name.endswith("three ratings"):
        ratings = (y + rng.normal(0, 2, y.shape) for _ in range(3))
        items = {f"y{j}": 1 + np.digitize(it, [9, 12, 15, 18]) for j, it in enumerate(ratings)}
        kind = "ordinal"
    elif name.endswith(("counts", "yes or no")):
        y = latent(rng, shapes, 3.0 if len(shapes) == 1 else 1.0, 0.0, 0.0)
        x, times, y = y[0], y[1], y[2] - 13
        if name.endswith("counts"):
            items["y"], kind = (
                rng.poisson(np.exp(1 + y / 4) * rng.gamma(4, 1 / 4, y.shape)),
                "poisson",
            )
        else:
            items["y"], kind = 1 * (rng.logistic(size=y.shape) < y / 1.5), "categorical"
    return long_frame(rng, x, times, **items), kind


DESIGNS = (
    "one",
    "one, log-normal",
    "one, with a floor",
    "one, two items",
    "one, three items of one score",
    "one, autocorrelated",
    "one, three ratings",
    "one, counts",
    "one, yes or no",
    "three",
    "three, no random effects",
    "three, log-normal",
    "three, with a floor",
    "three, three items of one score",
    "three, autocorrelated",
    "three, three ratings",
    "three, counts",
)


def counted(name, seed):
    data, kind = design(np.random.default_rng([seed, *name.encode()]), name)
    fit = quiet_fit(data, "y*", "x,noise", types=kind, id="id", time="time")
    without = fit.random_choice.loc["none"].index.max() - 1
    return {
        "classes": len(fit.classes),
        "random": fit.random,
        "finding": fit.continuum.finding,
        "converged": fit.diagnostics.converged,
        "shape flagged": fit.checks.curves["flagged"]["shape"],
        "classes without random effects": without,
    }


def count(executor, replicates):
    rows = {}
    for name in DESIGNS:
        found = spread(executor, counted, replicates // (4 if "ratings" in name else 1), name)
        is_right = found["classes"] == (3 if name.startswith("three") else 1)
        rows[name] = {
            "data sets": len(found),
            "right": (is_right & found["converged"]).sum(),
            "converged": found["converged"].sum(),
            "classes": found["classes"].value_counts().to_dict(),
            "random": found["random"].value_counts().to_dict(),
            "called types": (found["finding"] == "types").sum(),
            "shape flagged": found["shape flagged"].sum(),
            "median with none": found["classes without random effects"].median(),
        }
        print(name, rows[name], flush=True)
    show("The default fits", pd.DataFrame.from_dict(rows, orient="index"))


def covered(variant, seed):
    """Score a default fit, if it has three classes and converged."""
    rng = np.random.default_rng([seed, *variant.encode()])
    x, times, y = latent(rng, SHAPES)
    data, more = long_frame(rng, x, times, y=y), {}
    if variant == "x missing for a fifth":
        data["x"] = data["x"].mask((rng.random(PEOPLE) < 0.2)[data["id"]])
    elif variant == "weights":
        data["weight"], more = rng.lognormal(0, 0.5, PEOPLE)[data["id"]], {"weights": "weight"}
    fit = quiet_fit(data, "y", "x,noise", types="normal", id="id", time="time", **more)
    if len(fit.classes) != 3 or not fit.diagnostics.converged:
        return {"scored": 0.0}
    truth = SHAPES @ TIMES ** np.arange(3)[:, None]
    mean, lower, upper = (
        fit.trajectories(TIMES)[it].to_numpy().reshape(-1, 3).T for it in ("mean", "lower", "upper")
    )
    order = optimize.linear_sum_assignment(np.abs(truth[:, None] - mean).sum(axis=2))[1]
    ratios = fit.relabel(reference=fit.classes[order[0]]).coefficients.xs("x", level="term")
    ratios = ratios.loc[fit.classes[order[1:]]]
    last = fit.observed_trajectories["mean"].to_numpy().reshape(-1, 3)[-1, order]
    last_time = fit.observed_trajectories["time"].to_numpy().reshape(-1, 3)[-1, order]
    return {
        "scored": 1.0,
        "curves": np.mean((lower[order] <= truth) & (truth <= upper[order])),
        "odds ratios": np.mean((ratios["lower"] <= SLOPES[1:]) & (SLOPES[1:] <= ratios["upper"])),
        "bias at the last visit": np.mean((mean[order] - truth)[:, -1]),
        "that of the observed means": np.nanmean(
            last - (SHAPES * last_time[:, None] ** np.arange(3)).sum(axis=1)
        ),
        "x included": fit.predictor_inclusion["x"] > 0.5,
        "noise included": fit.predictor_inclusion["noise"] > 0.5,
    }


def coverage(executor, replicates):
    variants = ("complete predictors", "x missing for a fifth", "weights")
    found = {name: spread(executor, covered, replicates, name).astype(float) for name in variants}
    show("Means", pd.DataFrame({name: table.mean() for name, table in found.items()}), 3)
    show("Standard errors", pd.DataFrame({name: table.sem() for name, table in found.items()}), 3)


STUDIES = {"count": count, "coverage": coverage}

if __name__ == "__main__":
    parser = options(__doc__, replicates=20)
    parser.add_argument("study", choices=STUDIES)
    given = parser.parse_args()
    with workers(given) as executor:
        STUDIES[given.study](executor, given.replicates)
