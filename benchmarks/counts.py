"""How often every default finds the true number of classes in simulated data, and how soon."""

from collections import Counter

import cases
import numpy as np
import pandas as pd

import bayeslcr

ITEMS, ANSWERS = 12, 3


def scenario(rng, shares, slopes, sharpness):
    """Each class favours one answer to each item, at random, with probability ``sharpness``."""
    favourites = np.eye(ANSWERS, dtype=bool)[rng.integers(ANSWERS, size=(ITEMS, len(shares)))]
    probabilities = np.where(favourites, sharpness, (1 - sharpness) / (ANSWERS - 1))
    effects = 0.5 * rng.standard_normal((len(shares), slopes))
    return bayeslcr.Scenario(probabilities, np.column_stack([np.log(shares), effects]))


def classes(shares, rows=5000, slopes=0, repeated=0.0, sharpness=0.6):
    def make(rng):
        truth = scenario(rng, shares, slopes, sharpness)
        data = bayeslcr.simulate(truth, rows, int(rng.integers(2**32)))
        for source, echo in (("y1", "y2"), ("y3", "y4")):
            data[echo] = data[echo].where(rng.random(rows) >= repeated, data[source])
        return data, truth.predictors

    return make, len(shares)


def noise(rng, rows, items):
    chances = rng.dirichlet([4] * ANSWERS, items)
    return pd.DataFrame(
        {f"y{100 + at}": 1 + rng.choice(ANSWERS, rows, p=own) for at, own in enumerate(chances)}
    )


def padded(rng):
    data = bayeslcr.simulate(1, 150, int(rng.integers(2**32))).reset_index(drop=True)
    return data.join(noise(rng, 150, 25)), []


CASES = {
    "three": classes([0.5, 0.3, 0.2]),
    "eight": classes([1 / 8] * 8),
    "rare": classes([0.48, 0.3, 0.2, 0.02], sharpness=0.75),
    "rare-blurred": classes([0.48, 0.3, 0.2, 0.02]),
    "dependent": classes([0.5, 0.3, 0.2], repeated=0.3),
    "large": classes([0.4, 0.3, 0.2, 0.1], rows=50_000, slopes=4),
    "noise": (lambda rng: (noise(rng, 300, 12), []), 1),
    "wide-noise": (lambda rng: (noise(rng, 150, 33), []), 1),
    "padded": (padded, 2),
}

if __name__ == "__main__":
    options = cases.options(__doc__, CASES, seeds=20)
    for name in options.cases:
        make, truth = CASES[name]
        found, routes, converged, seconds = Counter(), Counter(), 0, []
        for seed in range(1, options.seeds + 1):
            data, predictors = make(np.random.default_rng([seed, *name.encode()]))
            fit, cpu, wall = cases.timed_fit(data, "y*", predictors, warmed=seed > 1)
            found[1 if fit.lacks_evidence else len(fit.classes)] += 1
            routes[fit.posterior.choice.route.reason or "exact"] += 1
            converged += fit.diagnostics.converged
            seconds.append((wall, cpu))
        print(
            f"{name}: {truth} found in {found[truth]} of {options.seeds} {dict(found)}; "
            f"{converged} converged; {dict(routes)}; "
            f"at most {max(seconds)[0]:.1f} s, and {max(cpu for _, cpu in seconds):.1f} CPU s",
            flush=True,
        )
