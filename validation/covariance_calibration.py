"""Simulation-based calibration of each covariance structure, with selection and missing values.

Run ``python validation/covariance_calibration.py``. The prior is written here from docs/model.md,
and is fixed from pilot values as in family_calibration.py. The control counts each respondent
twice. The exit status is 1 if a right sampler fails or a control passes.
"""

import sys
from functools import cache
from typing import NamedTuple

import item_priors
import numpy as np
import pandas as pd
from calibration import summary, verdict
from family_calibration import DRAWS, MISSING, with_data
from harness import options, spread, workers
from prior import SHARE
from scipy import special

from bayeslcr.api.study import Study
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.search.multistart import MultiStart
from bayeslcr.sampling.search.objective import Objective
from bayeslcr.sampling.search.solutions import Solutions
from bayeslcr.sampling.search.starts import at_random
from bayeslcr.sampling.threads import Controls
from bayeslcr.sampling.warmup.stages import warm_up

ITEMS, CLASSES = 3, 2
STRUCTURES = ("equal", "diagonal", "shared", "full")
SWEEPS = {"right": 1, "control": 2}  # how often each respondent counts
PAIRS = np.triu_indices(ITEMS, 1)

_VALUES = np.array(item_priors.PILOTS["normal"])
PILOT = np.column_stack([_VALUES[:7], _VALUES[[0, 2, 1, 7, 6, 5, 4]], _VALUES[:0:-1]])


class Mixture(NamedTuple):
    """Draws of the model. Each array's first axis is the draw."""

    shares: np.ndarray  # (draw, class)
    included: np.ndarray  # (draw, item)
    means: np.ndarray  # (draw, class, item)
    sds: np.ndarray
    correlations: np.ndarray  # (draw, class, pair)

    @classmethod
    def fitted(cls, draws):
        correlations = draws.correlations if draws.correlations.size else 0 * draws.means
        return cls(draws.shares, draws.items, draws.means, draws.sds, correlations)

    @property
    def covariances(self):
        return matrices(self.correlations) * self.sds[..., None] * self.sds[..., None, :]

    def log_joint(self, values):
        """The (draw, class, row) log of a class's share times its density of the values given."""
        logs, covariances = [], self.covariances
        for row in values:
            given = np.flatnonzero(~np.isnan(row))
            matrix = covariances[..., given[:, None], given]
            gaps = (row - self.means)[..., given, None]
            form = (gaps.mT @ np.linalg.solve(matrix, gaps))[..., 0, 0]
            logs.append(-(form + np.linalg.slogdet(2 * np.pi * matrix)[1]) / 2)
        return np.log(self.shares)[..., None] + np.stack(logs, axis=-1)


def matrices(correlations):
    found = np.ones((*correlations.shape[:-1], ITEMS, ITEMS))
    found[..., PAIRS[0], PAIRS[1]] = found[..., PAIRS[1], PAIRS[0]] = correlations
    return found


def uniform_correlations(rng, count):
    """Uniform over the correlation matrices, by rejection from the cube."""
    proposals = rng.uniform(-1, 1, (2 * count + 100, len(PAIRS[0])))
    return proposals[np.linalg.det(matrices(proposals)) > 0][:count]


def prior(rng, covariance, draws, floor):
    """Draw from the prior, whose correlation matrices have no eigenvalue under ``floor``."""
    included, sets = rng.random((draws, ITEMS)) < 0.5, CLASSES
    if covariance in ("equal", "shared"):
        sets = 1
    means, sds = np.empty((2, draws, CLASSES, ITEMS))
    for j, pilot in enumerate(PILOT.T):
        sds[..., j] = item_priors.normal(rng, pilot, draws, sets).sd
        means[..., j] = rng.normal(np.nanmean(pilot), sds[..., j] / np.sqrt(0.05))
    means, sds = (np.where(included[:, None], array, array[:, :1]) for array in (means, sds))
    correlations = np.zeros((draws, CLASSES, len(PAIRS[0])))
    if covariance in ("shared", "full"):
        uniform = uniform_correlations(rng, draws * sets).reshape(draws, sets, -1)
        correlations[:] = (1 - floor) * uniform
    return Mixture(rng.dirichlet([SHARE] * CLASSES, draws), included, means, sds, correlations)


@cache
def pilot_problem(covariance):
    frame = pd.DataFrame(PILOT).add_prefix("q")
    settings = {"classes": CLASSES, "select": "items", "warmup": 100}
    study = Study.of(frame, "q*", types="normal", covariance=covariance, **settings)
    return build_problem(study.dataset, study.specification)


def floor_of(problem):
    return problem.prior.constants[-1]


def quantities(mixture, values):
    """(draw, quantity) functions of the parameters and data that no order of classes changes."""
    joint = mixture.log_joint(values)
    likelihoods = special.logsumexp(joint, axis=1)
    found = {
        "log likelihood": likelihoods.sum(axis=1),
        "entropy": special.entr(np.exp(joint - likelihoods[:, None])).sum(axis=(1, 2)),
        "largest share": mixture.shares.max(axis=1),
        "items included": mixture.included.sum(axis=1),
    }
    for name in ("means", "sds", "correlations"):
        for at, by_class in enumerate(getattr(mixture, name).transpose(2, 0, 1)):
            found[f"{name} {at}: average"] = np.sum(mixture.shares * by_class, axis=1)
            found[f"{name} {at}: gap"] = np.ptp(by_class, axis=1)
    return pd.DataFrame(found)


def started_at_mode(problem, rng):
    """Warm a chain up from the best mode, as a fit does.

    From a random start, one chain in eight stays where shared correlations stand in for a class.
    """
    objective = Objective(problem.model, problem.rows, problem.prior, False, is_brief=True)
    starts = at_random(rng, problem.rows, CLASSES, 16)
    best = MultiStart.of(objective, None).find_modes(rng, CLASSES, starts, 0)[0]
    return warm_up(problem, rng, Solutions(best, None, [], True), Controls()).chain


def replicate(covariance, sweep, rows, thin, seed):
    """The truth's rank for each quantity, with ties broken at random, scaled to lie in (0, 1)."""
    rng, pilot = np.random.default_rng([seed, *covariance.encode()]), pilot_problem(covariance)
    truth = prior(rng, covariance, 1, floor_of(pilot))
    labels = rng.choice(CLASSES, rows, p=truth.shares[0])
    roots = np.linalg.cholesky(truth.covariances[0])[labels]
    values = truth.means[0, labels] + (roots @ rng.normal(size=(rows, ITEMS, 1)))[..., 0]
    values[rng.random(values.shape) < MISSING] = np.nan

    problem = with_data(pilot, values, SWEEPS[sweep])
    draws = run_sweeps(problem, started_at_mode(problem, rng), DRAWS, thin, Controls()).draws
    wanted = quantities(truth, values).iloc[0].round(5)
    table = quantities(Mixture.fitted(draws), values).round(5)
    below, tied = (table < wanted).sum(), (table == wanted).sum() + 1
    return (below + tied * rng.random(len(tied))) / (DRAWS + 1)


def main():
    parser = options(__doc__, replicates=500)
    parser.add_argument("--rows", type=int, default=60)
    parser.add_argument("--thin", type=int, default=50)
    given = parser.parse_args()
    with workers(given) as executor:
        results = {
            (covariance, sweep): summary(
                spread(
                    executor, replicate, given.replicates, covariance, sweep, given.rows, given.thin
                )
            )
            for covariance in STRUCTURES
            for sweep in SWEEPS
        }
        return verdict(results, [key for key in results if key[1] == "control"])


if __name__ == "__main__":
    sys.exit(main())
