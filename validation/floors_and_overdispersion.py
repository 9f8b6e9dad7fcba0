"""How many classes the defaults find in censored items and in overdispersed counts.

Run ``python validation/floors_and_overdispersion.py``. Each design has five items, which are
independent within its one class or three. The data come from NumPy, and not from the package.
"""

import numpy as np
import pandas as pd
from harness import options, quiet_fit, show, spread, workers

ROWS, SHARES = 600, (0.5, 0.3, 0.2)
PATTERNS = np.array([[-1, -1, -1, 0, 0], [1, 1, -1, -1, 0], [0, 1, 1, 1, 1]])


def floored(rng, levels):
    """About 30% of one population lie at the floor."""
    return np.maximum(rng.normal(0.5 + 1.2 * levels), 0)


def scores(rng, levels):
    """Whole scores from 0 to 10, piled at both ends."""
    return rng.normal(3 + 3.6 * levels, 3).round().clip(0, 10)


def counts(rng, levels):
    sizes = np.array([0.7, 1, 2, 3, 5])
    return rng.poisson(rng.gamma(sizes, 5 * np.exp(1.1 * levels) / sizes))


DESIGNS = {
    "a floor": (floored, "censored"),
    "whole scores": (scores, "censored"),
    "overdispersed counts": (counts, "negative_binomial"),
}


def replicate(design, classes, seed):
    rng = np.random.default_rng([seed, classes, *design.encode()])
    draw, kind = DESIGNS[design]
    levels = PATTERNS[rng.choice(3, ROWS, p=SHARES)] * (classes > 1)
    data = pd.DataFrame(draw(rng, levels)).add_prefix("q")
    fit = quiet_fit(data, "q*", types=kind, real=["(extreme)", 99])
    converged = fit.diagnostics.converged
    return {"converged": converged, "right": converged and len(fit.classes) == classes}


def main():
    given = options(__doc__, replicates=10).parse_args()
    with workers(given) as executor:
        found = {
            (design, classes): spread(executor, replicate, given.replicates, design, classes).sum()
            for design in DESIGNS
            for classes in (1, 3)
        }
    show(f"Data sets, of {given.replicates}", pd.DataFrame(found).T, 0)


if __name__ == "__main__":
    main()
