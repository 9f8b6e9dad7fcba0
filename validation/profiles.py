"""How many profiles the defaults find in measured items, and when they call them types.

Run ``python validation/profiles.py``. Each data set has 600 rows and most have five items,
from one population or from classes. The data come from NumPy, and not from the package.
"""

import numpy as np
import pandas as pd
from harness import options, quiet_fit, spread, workers

ROWS, SHARES = 600, (0.5, 0.3, 0.2)
PATTERNS = np.array([[-1, -1, -1, 0, 0], [1, 1, -1, -1, 0], [0, 1, 1, 1, 1]])


def errors(rng, correlation):
    """Standard normal values, with one correlation between all the items."""
    common, own = rng.normal(size=(ROWS, 1)), rng.normal(size=(ROWS, PATTERNS.shape[1]))
    return np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own


def independent(rng, levels):
    return levels + errors(rng, 0)


def correlated(rng, levels):
    return levels + errors(rng, 0.5)


def log_normal(rng, levels):
    return np.exp(0.7 * correlated(rng, levels))


def heavy_tails(rng, levels):
    """A multivariate t distribution, with five degrees of freedom."""
    return levels + errors(rng, 0.5) * np.sqrt(3 / rng.chisquare(5, (ROWS, 1)))


def floor(rng, levels):
    """About 30% of one population lie at the floor."""
    return np.maximum(0.5 + 1.2 * levels + errors(rng, 0), 0)


def correlated_floor(rng, levels):
    return np.maximum(0.5 + 1.2 * levels + errors(rng, 0.5), 0)


def counts(rng, levels):
    """Negative binomial counts."""
    sizes = np.array([0.7, 1, 2, 3, 5])
    return rng.poisson(rng.gamma(sizes, 5 * np.exp(1.1 * levels) / sizes))


def many_independent(rng, levels):
    """Sixteen items, which repeat the classes' patterns at 60% of their size."""
    return 0.6 * levels[:, np.arange(16) % 5] + rng.normal(size=(ROWS, 16))


def two_factors(rng, levels):
    """Sixteen items that follow two factors, with loadings of 0.55."""
    factors = rng.normal(size=(ROWS, 2))[:, np.arange(16) % 2]
    return levels[:, np.arange(16) % 5] + 0.55 * factors + rng.normal(0, 0.835, (ROWS, 16))


def two_factors_close(rng, levels):
    return two_factors(rng, 0.6 * levels)


def gap(rng, levels):
    """The second class lies five sds above the others on one item, and there is no third."""
    return errors(rng, 0.5) + np.outer(levels[:, 0] > 0, [5, 0, 0, 0, 0])


def with_yes_no(rng, levels):
    """Six items that follow two factors, of which the last two are cut into yes and no."""
    values = 0.8 * rng.normal(size=(ROWS, 2))[:, [0, 0, 1, 1, 0, 1]] + rng.normal(0, 0.6, (ROWS, 6))
    values += 1.2 * levels[:, [0, 1, 2, 3, 4, 2]]
    values[:, 4:] = values[:, 4:] > 0
    return values


# Each is a design, the items' types and the true number of classes.
MAIN = [
    *((draw, "normal", 3) for draw in (independent, correlated)),
    *((draw, "normal", 1) for draw in (correlated, log_normal, floor, correlated_floor)),
    (counts, "poisson", 1),
]
FURTHER = [  # These get half of the replicates.
    *((draw, "normal", 3) for draw in (many_independent, two_factors, two_factors_close)),
    *((draw, "normal", 3) for draw in (log_normal, floor)),
    *((draw, "normal", 1) for draw in (two_factors, heavy_tails)),
    (gap, "normal", 2),
    *((with_yes_no, {"q[0-3]": "normal"}, classes) for classes in (1, 3)),
    *((floor, "censored", classes) for classes in (1, 3)),
    *((counts, "negative_binomial", classes) for classes in (1, 3)),
]
REAL = ["(extreme)", 66, 77, 88, 97, 98, 99, 999]  # or a long tail looks like missing codes


def simulated(draw, classes, seed):
    rng = np.random.default_rng([seed, classes, *draw.__name__.encode()])
    levels = PATTERNS[rng.choice(3, ROWS, p=SHARES)] * (classes > 1)
    return pd.DataFrame(draw(rng, levels)).add_prefix("q")


def replicate(draw, kind, classes, seed):
    """A run that did not converge counts towards nothing else."""
    fit = quiet_fit(simulated(draw, classes, seed), "q*", types=kind, real=REAL)
    converged = fit.diagnostics.converged
    return {
        "converged": converged,
        "right number": converged and len(fit.classes) == classes,
        "called types": converged and fit.continuum.finding == "types",
        "unclear": converged and fit.continuum.finding == "unclear",
    }


def main():
    given = options(__doc__, replicates=20).parse_args()
    with workers(given) as executor:
        for designs, replicates in ((MAIN, given.replicates), (FURTHER, -(-given.replicates // 2))):
            for draw, kind, classes in designs:
                found = spread(executor, replicate, replicates, draw, kind, classes).sum()
                tallies = ", ".join(f"{name} {count}" for name, count in found.items())
                print(f"{draw.__name__}, {kind}, {classes}: of {replicates}, {tallies}", flush=True)


if __name__ == "__main__":
    main()
