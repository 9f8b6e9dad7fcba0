"""How many profiles the defaults find in measured items, and when they call them types.

Run ``python validation/profiles.py``. Each data set has 600 rows and five items, from one
population or from three classes. The data come from NumPy, and not from the package.
"""

import numpy as np
import pandas as pd
from harness import options, quiet_fit, show, spread, workers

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


def scores(rng, levels):
    """Whole scores from 0 to 10, piled at both ends."""
    return (3 + 3.6 * levels + 3 * errors(rng, 0)).round().clip(0, 10)


def counts(rng, levels):
    """Negative binomial counts."""
    sizes = np.array([0.7, 1, 2, 3, 5])
    return rng.poisson(rng.gamma(sizes, 5 * np.exp(1.1 * levels) / sizes))


DESIGNS = [
    *((draw, "normal") for draw in (independent, correlated, log_normal, heavy_tails)),
    *((draw, "normal") for draw in (floor, correlated_floor, scores)),
    *((draw, "censored") for draw in (floor, correlated_floor, scores)),
    *((counts, kind) for kind in ("poisson", "negative_binomial")),
]


def simulated(draw, classes, seed):
    rng = np.random.default_rng([seed, classes, *draw.__name__.encode()])
    levels = PATTERNS[rng.choice(3, ROWS, p=SHARES)] * (classes > 1)
    return pd.DataFrame(draw(rng, levels)).add_prefix("q")


def replicate(draw, kind, classes, seed):
    fit = quiet_fit(simulated(draw, classes, seed), "q*", types=kind, real=["(extreme)", 99])
    converged = fit.diagnostics.converged
    return {
        "converged": converged,
        "right number": converged and len(fit.classes) == classes,
        "called types": fit.continuum.finding == "types",
    }


def main():
    given = options(__doc__, replicates=20).parse_args()
    with workers(given) as executor:
        found = {
            (draw.__name__, kind, classes): spread(
                executor, replicate, given.replicates, draw, kind, classes
            ).sum()
            for draw, kind in DESIGNS
            for classes in (1, 3)
        }
    show(f"Data sets, of {given.replicates}", pd.DataFrame(found).T, 0)


if __name__ == "__main__":
    main()
