"""Does predictor selection keep the clear effects, and leave out the noise?

Run ``python validation/selection.py``. Each data set has three classes, a six-level and a numeric
predictor with modest effects, and one of each with none. A term is clear if the likelihood-ratio
test of leaving it out has p under 1e-5. The default prior is held beside one with a fixed sd.
"""

import numpy as np
import pandas as pd
from harness import options, quiet_fit, show, spread, workers
from scipy import special, stats

import bayeslcr
from bayeslcr.api.study import Study
from bayeslcr.model.simulation import SCENARIOS
from bayeslcr.sampling.search.search import Search

REAL, NOISE = ["region", "age"], ["site", "height"]
PRIORS = {"default": bayeslcr.Priors(), "sd 2.5": bayeslcr.Priors(coefficient_sd=2.5)}
CLEAR = 1e-5


def simulate(rng, rows):
    """Effects shrink with the sample, so that their p-values fall on both sides of the bound."""
    size = 0.22 * np.sqrt(6000 / rows)
    region, age = rng.integers(6, size=rows), rng.standard_normal(rows)
    scores = size * (rng.choice([-0.5, 0.5], (6, 3))[region] * 1.4 + np.outer(age, [0.5, 0, -0.5]))
    classes = (rng.random((rows, 1)) > special.softmax(scores, axis=1).cumsum(axis=1)).sum(axis=1)
    letters = np.array(list("abcdef"))
    data = {"region": letters[region], "age": age, "site": rng.choice(letters, rows)}
    data["height"] = rng.standard_normal(rows)
    for at, item in enumerate(SCENARIOS[2].answer_probabilities[:8], start=1):
        data[f"y{at}"] = 1 + rng.multinomial(1, np.array(item)[classes]).argmax(axis=1)
    return pd.DataFrame(data)


def maximum(data, predictors):
    study = Study.of(data, items="y*", predictors=predictors, classes=3)
    return Search(study.dataset, study.specification, None).model[3]


def replicate(rows, seed):
    data, result = simulate(np.random.default_rng([rows, seed]), rows), {}
    full = maximum(data, REAL + NOISE)
    for term in REAL:
        fewer = maximum(data, [own for own in REAL + NOISE if own != term])
        statistic = 2 * (full.log_likelihood - fewer.log_likelihood)
        result[f"p {term}"] = stats.chi2.sf(statistic, full.parameters - fewer.parameters)
    for name, priors in PRIORS.items():
        fit = quiet_fit(data, "y*", REAL + NOISE, classes=3, priors=priors)
        inclusion = fit.predictor_inclusion if fit.diagnostics.converged else {}
        result |= {f"{name} {term}": inclusion.get(term, np.nan) for term in REAL + NOISE}
    return result


def main():
    parser = options(__doc__, replicates=40)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 6000])
    given, lines = parser.parse_args(), {}
    with workers(given) as executor:
        for rows in given.rows:
            runs = spread(executor, replicate, given.replicates, rows)
            for name in PRIORS:
                clear = pd.concat([runs[f"{name} {own}"][runs[f"p {own}"] < CLEAR] for own in REAL])
                noise = pd.concat([runs[f"{name} {own}"] for own in NOISE])
                lines[rows, name] = {
                    "converged": runs[f"{name} age"].count(),
                    "clear terms": clear.count(),
                    "of those, in": (clear > 0.5).sum(),
                    "noise terms": noise.count(),
                    "of those in": (noise > 0.5).sum(),
                }
        show("Terms with inclusion over 0.5", pd.DataFrame.from_dict(lines, orient="index"))


if __name__ == "__main__":
    main()
