"""The two simulation studies of the paper, with its prior, beside its printed figures.

Run ``python validation/paper.py --data FOLDER``. ``--replicates`` is the number of random
subsamples at each size below 500. Runs go on until they converge, or reach their cap.
"""

import numpy as np
import pandas as pd
from harness import options, quiet_fit, show, spread, workers
from scipy.optimize import linear_sum_assignment

import bayeslcr
from bayeslcr.model.simulation import SCENARIOS

MODES = ["none", "items", "predictors", "both"]
INFORMATIVE = {1: 4, 2: 8}  # the first so many items differ between classes
# sim1.csv has the slopes 1.2, 1.0 and 0.8 of the paper's text in the columns x2, x3 and x1.
COLUMNS = {1: ["x2", "x3", "x1", "x4", "x5", "x6"], 2: SCENARIOS[2].predictors}
PRINTED = {  # Tables 2 and 3
    1: {
        150: [0.93, 0.80, 0.29, 0.14, 0.03, 0.01],
        200: [0.99, 0.99, 0.23, 0.19, 0.03, 0.00],
        300: [1.00, 1.00, 0.49, 0.28, 0.00, 0.00],
        400: [1.00, 1.00, 0.71, 0.34, 0.00, 0.00],
        500: [1.00, 1.00, 0.99, 0.71, 0.00, 0.00],
    },
    2: {
        150: [0.78, 0.68, 0.39, 0.01, 0.00, 0.00],
        200: [0.85, 0.93, 0.48, 0.01, 0.00, 0.00],
        300: [1.00, 1.00, 0.92, 0.08, 0.00, 0.00],
        400: [1.00, 1.00, 1.00, 0.21, 0.00, 0.00],
        500: [1.00, 1.00, 1.00, 0.63, 0.00, 0.00],
    },
}


def read(folder, number):
    """The data, with the predictors in the order of the paper's text."""
    names = dict(zip(COLUMNS[number], SCENARIOS[number].predictors, strict=True))
    return pd.read_csv(folder / f"sim{number}.csv").rename(columns=names)


def fitted(number, frame, select, seed, **settings):
    truth = SCENARIOS[number]
    settings |= {"classes": truth.classes, "select": select, "priors": bayeslcr.Priors.paper()}
    return quiet_fit(frame, truth.items, truth.predictors, seed=seed, **settings)


def coverage(fit, truth, frame):
    """Whether each 95% interval holds the truth, for the coefficients and the answers."""
    overlap = np.eye(truth.classes)[frame["true_class"] - 1].T @ fit.membership.to_numpy()
    ours = fit.classes[linear_sum_assignment(overlap, maximize=True)[1]]
    table = fit.relabel(reference=ours[-1]).selected_coefficients.loc[ours[:-1]]
    slopes = pd.Series(np.ravel(truth.coefficients[:-1]), table.index)
    answers = [
        truth.answer_probabilities[truth.items.index(item)][ours.get_loc(group)][int(answer) - 1]
        for item, answer, group in fit.profiles.index
    ]
    return (
        slopes.between(table["lower"], table["upper"])[table["inclusion"] >= 0.5],
        pd.Series(answers, fit.profiles.index).between(
            fit.profiles["lower"], fit.profiles["upper"]
        ),
    )


def mode_row(number, frame, select):
    truth, fit = SCENARIOS[number], fitted(number, frame, select, 1)
    slopes, answers = coverage(fit, truth, frame)
    return {
        "converged": fit.diagnostics.converged,
        "smallest share": fit.shares["mean"].min(),
        "ARI": bayeslcr.adjusted_rand_index(fit.assigned, frame["true_class"]),
        "coefficients covered": f"{slopes.sum()}/{len(slopes)}",
        "missed": " ".join(term for _, term in slopes.index[~slopes]),
        "answers covered": f"{answers.sum()}/{len(answers)}",
        "least informative": fit.item_inclusion.iloc[: INFORMATIVE[number]].min(),
        "most noise": fit.item_inclusion.iloc[INFORMATIVE[number] :].max(),
    }


def subsample(number, frame, rows, cap, seed):
    part = frame.sample(rows, random_state=np.random.default_rng([number, rows, seed]))
    fit = fitted(number, part, "both", seed, max_sweeps=cap)
    # The posterior had each included predictor's prior odds been 10^(G-1) times smaller.
    terms = fit.posterior.draws.terms
    weights = 10.0 ** (-(SCENARIOS[number].classes - 1) * terms.sum(axis=1))
    return {
        **fit.predictor_inclusion,
        **dict(enumerate(np.average(terms, axis=0, weights=weights))),
        "converged": fit.diagnostics.converged,
    }


def inclusion_table(executor, number, frame, given):
    names, lines = SCENARIOS[number].predictors, {}
    for rows, printed in PRINTED[number].items():
        count = given.replicates if rows < len(frame) else 1
        runs = spread(executor, subsample, count, number, frame, rows, given.max_sweeps)
        runs = runs[runs["converged"]]
        lines[rows, "ours"] = [*runs[names].mean(), f"{len(runs)}/{count}"]
        lines[rows, "standard error"] = [*runs[names].sem(), ""]
        lines[rows, "reweighted"] = [*runs[list(range(len(names)))].mean(), ""]
        lines[rows, "printed"] = [*printed, ""]
    return pd.DataFrame(lines.values(), pd.MultiIndex.from_tuples(lines), [*names, "converged"])


def main():
    parser = options(__doc__, replicates=10, data=True)
    parser.add_argument("--max-sweeps", type=int, default=20_000, help="for Tables 2 and 3")
    given = parser.parse_args()
    with workers(given) as executor:
        for number in COLUMNS:
            truth, frame = SCENARIOS[number], read(given.data, number)
            best = truth.membership(frame).idxmax(axis=1)
            ceiling = bayeslcr.adjusted_rand_index(best, frame["true_class"])
            modes = executor.map(mode_row, [number] * len(MODES), [frame] * len(MODES), MODES)
            title = f"Simulation {number}: the ARI with the true parameters is {ceiling:.3f}"
            show(title, pd.DataFrame(modes, MODES), 3)
            show(f"Table {number + 1}", inclusion_table(executor, number, frame, given))


if __name__ == "__main__":
    main()
