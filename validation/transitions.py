"""Latent transition analysis with every default: coverage, imputation, and the number of classes.

Run ``python validation/transitions.py STUDY``. Each data set has 500 people, three waves, three
classes and six yes-or-no items. A third drop out, the more often the more they said yes at their
last wave. The data come from NumPy, and not from the package.
"""

import numpy as np
import pandas as pd
from harness import options, quiet_fit, show, spread, workers
from scipy import optimize, special, stats

WAVES, FIRST = 3, np.array([0.5, 0.3, 0.2])
YES = np.array([[0.15] * 6, [0.8] * 3 + [0.2] * 3, [0.85] * 6])
MOVES = np.array([[0.75, 0.17, 0.08], [0.2, 0.6, 0.2], [0.1, 0.2, 0.7]])
# Log odds ratios against staying. As in a trial, the predictor acts on only some of the moves.
SLOPES = np.array([[0, 0, 0], [1.0, 0, 0], [0, 0.7, 0]])
IS_MOVE = ~np.eye(3, dtype=bool)
PANEL = {"id": "id", "wave": "wave"}


def moves_at(x, intercepts):
    return special.softmax(intercepts + np.multiply.outer(x, SLOPES), axis=-1)


def simulated(rng, people, x, moves=(MOVES, MOVES), leaving=True):
    """A long frame of the waves that people attended, for the (person, wave) predictor x."""
    everyone, classes = np.arange(people), [rng.choice(3, people, p=FIRST)]
    for wave, matrix in enumerate(moves, start=1):
        chances = moves_at(x[:, wave], np.log(matrix))[everyone, classes[-1]]
        classes.append(rng.multinomial(1, chances).argmax(axis=1))
    answers = rng.random((people, len(classes), 6)) < YES[np.transpose(classes)]
    leaves = rng.random(answers.shape[:2]) < special.expit(-2.78 + 0.45 * answers.sum(axis=2))
    attends = (leaves.cumsum(axis=1) - leaves == 0) | (not leaving)
    frame = pd.DataFrame(answers[attends].astype(int)).add_prefix("q")
    ids, waves = np.nonzero(attends)
    return frame.assign(id=ids, wave=waves + 1, x=x[attends], noise=rng.normal(size=people)[ids])


def true_transitions(x):
    """The (interval, from, to) probabilities among the people who are expected in each class."""
    shares, found = np.tile(FIRST, (len(x), 1)), []
    for wave in range(1, x.shape[1]):
        flows = shares[..., None] * moves_at(x[:, wave], np.log(MOVES))
        found.append(flows.sum(axis=0) / shares.sum(axis=0)[:, None])
        shares = flows.sum(axis=1)
    return np.array(found)


def true_order(fit):
    """For each true class, the position of the fitted one that is nearest to it."""
    yes = fit.profiles["mean"].xs("1", level="answer").unstack().to_numpy().T
    return optimize.linear_sum_assignment(np.abs(YES[:, None] - yes).sum(axis=2))[1]


def by_move(column, order):
    """A (..., from, to) array in the true order, from a column of one of the fit's tables."""
    return column.unstack().to_numpy().reshape(-1, 3, 3)[:, order][:, :, order]


def scored(fit, x):
    order, truth = true_order(fit), true_transitions(x)
    mean, lower, upper = (
        by_move(fit.transitions[name], order) for name in ("mean", "lower", "upper")
    )
    ratios = fit.transition_odds_ratios.loc["x"]
    estimate, least, most = (
        by_move(np.log(ratios[name]) / ratios["per"], order)[0]
        for name in ("odds_ratio", "lower", "upper")
    )
    covered = (least <= SLOPES) & (most >= SLOPES)
    return {
        "converged": fit.diagnostics.converged,
        "transitions covered": np.mean((lower <= truth) & (truth <= upper)),
        "bias of staying": np.mean((mean - truth)[:, ~IS_MOVE]),
        "odds ratios covered": covered[IS_MOVE].mean(),
        "those other than 1": covered[SLOPES != 0].mean(),
        "their share of the truth": np.mean(estimate[SLOPES != 0] / SLOPES[SLOPES != 0]),
        "x selected": fit.transition_inclusion["x"] > 0.5,
        "noise selected": fit.transition_inclusion.get("noise", np.nan) > 0.5,
    }


def cross_tabulated(frame, x):
    """Pool the waves, assign each row to a class, and give each move an exact binomial interval."""
    pooled = quiet_fit(frame.filter(like="q"), "q*", classes=3)
    assigned = np.argsort(true_order(pooled))[pooled.assigned.to_numpy(int) - 1]
    paths = frame.assign(z=assigned).pivot(index="id", columns="wave", values="z")
    counts = np.array([pd.crosstab(paths[t], paths[t + 1]) for t in range(1, WAVES)])
    others, truth = counts.sum(axis=2, keepdims=True) - counts, true_transitions(x)
    lower, upper = (
        stats.beta.ppf(0.025, counts, others + 1),
        stats.beta.ppf(0.975, counts + 1, others),
    )
    return {
        "cross-tabulated: covered": np.mean(~(truth < lower) & ~(truth > upper)),
        "cross-tabulated: bias of staying": np.mean(
            (counts / (counts + others) - truth)[:, ~IS_MOVE]
        ),
    }


def coverage(people, seed):
    rng = np.random.default_rng([seed, 1])
    x = np.repeat(rng.integers(2, size=(people, 1)), WAVES, axis=1)
    frame = simulated(rng, people, x)
    fit = quiet_fit(frame, "q*", classes=3, transition_predictors="x,noise", **PANEL)
    dropped = 1 - np.sum(frame["wave"] == WAVES) / people
    return {"dropped out": dropped, **scored(fit, x), **cross_tabulated(frame, x)}


def imputation(people, seed):
    """A changing number, correlated 0.7 from wave to wave. A third miss the middle wave."""
    rng = np.random.default_rng([seed, 2])
    lags = np.abs(np.subtract.outer(np.arange(WAVES), np.arange(WAVES)))
    x = rng.multivariate_normal(np.zeros(WAVES), 0.7**lags, people)
    frame = simulated(rng, people, x, leaving=False)
    frame = frame[(frame["wave"] != 2) | (rng.random(len(frame)) > 1 / 3)]
    frame["x"] = frame["x"].mask(rng.random(len(frame)) < 0.1)
    return scored(quiet_fit(frame, "q*", classes=3, transition_predictors="x", **PANEL), x)


def count(people, seed):
    """Constant transitions, and then a first interval in which far more leave the third class."""
    found, early = {}, np.vstack([MOVES[:2], [0.35, 0.3, 0.35]])
    for name, moves in {"constant": (MOVES, MOVES), "by wave": (early, MOVES)}.items():
        frame = simulated(
            np.random.default_rng([seed, 3]), people, np.zeros((people, WAVES)), moves
        )
        fit = quiet_fit(frame, "q*", **PANEL)
        found[f"{name}: three classes"] = fit.diagnostics.converged and len(fit.classes) == 3
        found[f"{name}: fitted by wave"] = fit.posterior.codebook.waves.by_wave
    return found


STUDIES = {"coverage": coverage, "imputation": imputation, "count": count}


def main():
    parser = options(__doc__, replicates=20)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--people", type=int, default=500)
    given = parser.parse_args()
    with workers(given) as executor:
        found = spread(executor, STUDIES[given.study], given.replicates, given.people).astype(float)
    show("Means over the data sets", found.agg(["mean", "sem"]).T, 3)


if __name__ == "__main__":
    main()
