"""Simulation-based calibration: is the truth's rank among the posterior draws uniform?

Run ``python validation/calibration.py``. Each replicate draws parameters from the prior and data
from those, and fits the data. The exit status is 1 if a right sampler fails or a wrong one passes.
"""

import sys

import numpy as np
import pandas as pd
import prior
from harness import options, quiet_fit, show, spread, workers
from scipy import special, stats

import bayeslcr

LEVEL = 0.01  # for all the quantities of all the models in a run together
RIGHT = {
    "lca": {"classes": 3, "thin": 10},
    "lcr": {"classes": 3, "predictors": prior.PREDICTORS, "thin": 10},
    "lcr-polya-gamma": {
        "classes": 3,
        "predictors": prior.PREDICTORS,
        "sampler": "polya-gamma",
        "thin": 30,
    },
    "auto": {"classes": "auto", "min_gain": 0, "thin": 30},
    "auto-predictors": {
        "classes": "auto",
        "min_gain": 0,
        "predictors": prior.PREDICTORS,
        "thin": 20,
    },
    "dp": {"classes": "dp", "thin": 30},
}
WRONG = {
    # The same draws as from a predictor step whose acceptance ratio is 100 times too small.
    "wrong-ratio": RIGHT["lcr"] | {"priors": bayeslcr.Priors(predictor_inclusion=1 / 101)},
    # The posterior under a flat prior on answers, as if the hyperparameters had no effect.
    "wrong-prior": RIGHT["lca"]
    | {"priors": bayeslcr.Priors(answer_concentration=1, share_concentration=prior.SHARE)},
    # A true posterior, but of part of the data: only quantities that use the data can tell.
    "wrong-rows": RIGHT["lca"] | {"skipped": 0.2},
}
RUN = {"chains": 2, "draws": 20, "warmup": 200}


def quantities(draw, indicators):
    """Functions of one draw and the data that no order of the classes changes."""
    joint = special.log_softmax(draw.scores, axis=1) + indicators @ np.log(draw.profiles + 1e-37).T
    likelihoods = np.logaddexp.reduce(joint, axis=1)
    membership = np.exp(joint - likelihoods[:, None])
    return {
        "log likelihood": likelihoods.sum(),
        "entropy": special.entr(membership).sum(),
        "two rows together": membership[0] @ membership[1],
        "occupied classes": draw.occupied,
        "largest share": draw.shares.max(),
        "smallest share": draw.shares.min(),
        "items included": draw.items.sum(),
        "an answer's mean": draw.shares @ draw.profiles[:, 0],
        "an answer's range": np.ptp(draw.profiles[:, -1]),
        "all answers' spread": draw.profiles.std(axis=0).mean(),
        "mean log probability": np.log(draw.profiles + 1e-37).mean(),
        "predictors included": draw.terms.sum() if len(draw.terms) else np.nan,
        "a slope's range": np.ptp(draw.age_slopes) if len(draw.terms) else np.nan,
        "all effects' spread": (
            (draw.scores - draw.scores.mean(axis=0)).std(axis=1).mean()
            if len(draw.terms)
            else np.nan
        ),
        "concentration": draw.concentration,
    }


def posterior_draws(fit, frame):
    draws, design = fit.posterior.run.draws.pooled(), fit.posterior.codebook.design
    matrix = design.matrix(frame)
    held = draws.total if fit.specification.fixed else draws.occupied
    for at, classes in enumerate(held):
        coefficients = draws.coefficients[at, :classes]
        yield prior.Parameters(
            draws.shares[at, :classes],
            draws.profiles[at, :classes].astype(float),
            matrix @ coefficients.T,
            coefficients[:, design.columns.index("age") if design.terms else 0],
            draws.items[at],
            draws.terms[at],
            draws.occupied[at],
            draws.concentration[at],
        )


def replicate(model, rows, longer, seed):
    """The truth's rank for each quantity, with ties broken at random, scaled to lie in (0, 1)."""
    settings = RUN | (RIGHT | WRONG)[model]
    settings |= {name: settings[name] * longer for name in ("thin", "warmup")}
    rng = np.random.default_rng([seed, *model.encode()])
    frame, truth = prior.draw(rng, rows, settings["classes"], "predictors" in settings)
    seen = frame.iloc[int(settings.pop("skipped", 0) * rows) :]
    fit = quiet_fit(
        seen, list(prior.ANSWERS), answers=prior.ANSWERS, seed=seed, steps=1, **settings
    )
    indicators = np.hstack([frame[[name]].to_numpy() == own for name, own in prior.ANSWERS.items()])
    values = pd.DataFrame(
        quantities(draw, indicators) for draw in (truth, *posterior_draws(fit, frame))
    )
    values = values.loc[:, values.iloc[0].notna()].round(9)  # Rounding error must not break a tie.
    assert values.notna().all(axis=None)
    below, tied = (values < values.iloc[0]).sum(), (values == values.iloc[0]).sum()
    return (below + tied * rng.random(len(tied))) / len(values)


def uniformity(ranks):
    """Each column's p-value in Neyman's smooth test of order 4: shift, spread, skew and tails."""
    orders = np.arange(1, 5)[:, None]
    means = special.eval_sh_legendre(orders[..., None], ranks.to_numpy()).mean(axis=1)
    statistic = len(ranks) * np.sum((2 * orders + 1) * means**2, axis=0)
    return pd.Series(stats.chi2.sf(statistic, len(orders)), ranks.columns)


def summary(ranks):
    """``p`` is the smallest over the quantities, times their number (Bonferroni)."""
    values = uniformity(ranks)
    inside = (abs(ranks - 0.5) < 0.45).mean()
    return {
        "quantities": len(values),
        "worst": values.idxmin(),
        "p": min(1.0, values.min() * len(values)),
        "least in central 90%": inside.min(),
        "most in central 90%": inside.max(),
    }


def verdict(results, controls):
    """Print each run's `summary`, and return the exit status of the study.

    That is 0 if the ranks are uniform in every run but the ``controls``, and in none of those.
    """
    table = pd.DataFrame.from_dict(results, orient="index")
    table["uniform"] = table["p"] > LEVEL / len(table)
    show("Summary", table.assign(p=table["p"].map("{:.2g}".format)), 3)
    return int(any(table["uniform"] == [name in controls for name in table.index]))


def main():
    parser = options(__doc__, replicates=500)
    parser.add_argument("--rows", type=int, default=150)
    parser.add_argument("--longer", type=int, default=1, help="multiplies warm-up and thinning")
    parser.add_argument("--models", nargs="+", choices=[*RIGHT, *WRONG], default=[*RIGHT, *WRONG])
    given, results = parser.parse_args(), {}
    with workers(given) as executor:
        for model in given.models:
            ranks = spread(executor, replicate, given.replicates, model, given.rows, given.longer)
            tenths = ranks.apply(lambda own: np.histogram(own, 10, (0, 1))[0]).T
            show(f"{model}: ranks by tenths", tenths.assign(p=uniformity(ranks)), 4)
            results[model] = summary(ranks)
        return verdict(results, [name for name in results if name in WRONG])


if __name__ == "__main__":
    sys.exit(main())
