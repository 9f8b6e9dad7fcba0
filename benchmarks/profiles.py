"""Latent profiles of the PISA scales with every default, beside mclust and at ten times the rows.

mclust is given our maxima for the four structures with two to ``--most`` classes, and stops each
model at the first start that reaches its maximum. No user could stop so soon. It skips any maximum
that our floor on the variances holds back, as its own is then unbounded.
"""

from itertools import product

import cases
import numpy as np
import pandas as pd
import scale

from bayeslcr.api.study import Study
from bayeslcr.class_count.covariance_search import CovarianceSearch
from bayeslcr.data.covariance import COVARIANCES

ITEMS = ["broad_interest", "enjoyment", "instrumental_mot", "self_efficacy"]
ROWS = 5358


def path(options):
    return options.data.parent / "studies" / "lpa_pisa.csv"


def mclust(options):
    data = cases.read(path(options))
    study = Study.of(data, ITEMS, types="normal")
    search = CovarianceSearch(study.dataset, study.specification, None)
    every = (search.candidate(name, k) for name in COVARIANCES for k in range(2, options.most + 1))
    fits = [fit for fit in every if not fit.flaw]
    wanted = {
        "models": [COVARIANCES[fit.covariance].mclust for fit in fits],
        "classes": [str(fit.classes) for fit in fits],
        "maxima": [str(fit.log_likelihood) for fit in fits],
    }
    for seed in scale.seeds(options):
        fit, cpu, wall = cases.timed_fit(data, ITEMS, types="normal", seed=seed)
        found = f"{len(fit.classes)} {fit.covariance}, converged: {fit.diagnostics.converged}"
        print(f"Ours: {cpu:.2f} CPU s, {wall:.2f} s; {found}", flush=True)
        if options.rscript:
            arguments = {"items": ITEMS, "seed": seed} | wanted
            print(cases.peer(options.rscript, "run_mclust.R", path(options), **arguments))


def resampled(rows, csv):
    """The pupils, drawn with replacement."""
    drawn = cases.read(csv)[ITEMS].sample(rows, replace=True, random_state=0)
    return drawn.add_prefix("y_").reset_index(drop=True)


def correlated(rows, _):
    """Three classes on four items, with a correlation of 0.5 within them and no ties."""
    rng = np.random.default_rng(0)
    means = np.array([[0, 0, 0, 0], [2, 2, 0, 0], [0, 2, 2, 3]])[rng.integers(3, size=rows)]
    errors = rng.multivariate_normal(np.zeros(4), 0.5 + 0.5 * np.eye(4), rows)
    return pd.DataFrame(means + errors).add_prefix("y")


def growth(options):
    settings = {"types": "normal", "predictors": None, "real": ["(extreme)"]}
    for maker, rows in product(("resampled", "correlated"), (ROWS, 10 * ROWS)):
        arguments = f"profiles.{maker}", [rows, str(path(options))]
        found = [scale.measured(*arguments, settings | {"seed": s}) for s in scale.seeds(options)]
        scale.show(f"{maker}, {rows:,} rows", found)


CASES = {"mclust": mclust, "growth": growth}

if __name__ == "__main__":
    parser = cases.parser(__doc__, CASES)
    parser.add_argument("--most", type=int, default=6, help="classes that mclust tries")
    parsed = parser.parse_args()
    for name in parsed.cases or CASES:
        CASES[name](parsed)
