"""Simulation-based calibration of the classes of groups.

Run ``python validation/multilevel_calibration.py``. The prior and the data are written here from
docs/model.md. The draws are the chains' own, before any widening for the design, and no quantity
depends on the order of either kind of class. The control counts each respondent twice. The exit
status is 1 if a right sampler fails or a control passes.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from calibration import summary, verdict
from harness import options, spread, workers
from scipy import special
from transition_calibration import COPIES, DRAWS

from bayeslcr import Priors
from bayeslcr.api.study import Study
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.search.multistart import MultiStart
from bayeslcr.sampling.search.objective import Objective
from bayeslcr.sampling.search.solutions import find_solutions
from bayeslcr.sampling.threads import Controls
from bayeslcr.sampling.warmup.stages import warm_up

ITEMS, GROUP_SD = 5, 1.5
PRIORS = Priors(answer_concentration=1, share_concentration=2, coefficient_sd=1)
SIZES = [1, 2, 3, 5, 8, 8, 12, 20] * 2
# The numbers of classes of members and of groups, and the predictors.
SETTINGS = {
    "two classes of groups": (2, 2, None),
    "three of each": (3, 3, None),
    "predictors of members and of groups": (2, 2, "x,z"),
}


def warmed_up(problem, rng):
    """Warm a chain up as a fit does, but free to visit every solution of the members' classes."""
    objective = Objective(problem.model, problem.rows, problem.prior, False, is_brief=True)
    solutions = find_solutions(MultiStart.of(objective, None), problem.specification.classes, [])
    return warm_up(problem, rng, replace(solutions, secondary_modes=[]), Controls()).chain


def prior(rng, classes, group_classes, slopes):
    """Draw (class, item) chances of yes, (class, column) coefficients, theta and omega."""
    coefficients = np.column_stack(
        [np.log(rng.dirichlet([2] * classes)), rng.normal(0, 0.5**0.5, (classes, slopes))]
    )
    theta = rng.normal(0, GROUP_SD, (group_classes, classes))
    theta -= theta.mean(axis=0)
    omega = special.softmax(theta.sum(axis=1) / np.sqrt(classes))
    return rng.random((classes, ITEMS)), coefficients, theta, omega


def quantities(draws, dataset):
    classifier, omega = Classifier.of(dataset), draws.group_class_shares
    blocks = classifier.blocks(draws, likelihoods=True)
    within = special.softmax(draws.coefficients[..., :1] + draws.group_intercepts, axis=1)
    shares = np.einsum("dkh,dh->dk", within, omega)
    return pd.DataFrame(
        {
            "log likelihood": np.concatenate([it for _, it in blocks]) @ classifier.rows.weights,
            "largest share of groups": omega.max(axis=1),
            "largest share": shares.max(axis=1),
            "variance between groups": np.einsum(
                "dkh,dh->d", (within - shares[..., None]) ** 2, omega
            ),
            "first item": np.sum(shares * draws.profiles[..., 1], axis=1),
            **{
                f"range of slope {at}": np.ptp(draws.coefficients[..., at], axis=1)
                for at in range(1, draws.coefficients.shape[2])
            },
        }
    )


def replicate(name, copies, thin, seed):
    """The truth's rank for each quantity, scaled to lie in (0, 1)."""
    rng, (classes, group_classes, predictors) = (
        np.random.default_rng([seed, *name.encode()]),
        SETTINGS[name],
    )
    groups = np.repeat(np.arange(len(SIZES)), SIZES)
    frame = pd.DataFrame({"x": rng.random(len(groups)), "z": rng.permutation(len(SIZES))[groups]})
    frame = (frame - frame.mean()) / frame.std(ddof=0)
    design = np.column_stack([np.ones(len(groups)), frame])[:, : 3 if predictors else 1]
    chances, coefficients, theta, omega = prior(rng, classes, group_classes, design.shape[1] - 1)
    log_odds = (
        design @ coefficients.T + theta[rng.choice(group_classes, len(SIZES), p=omega)[groups]]
    )
    members = (log_odds + rng.gumbel(size=log_odds.shape)).argmax(axis=1)
    answers = (rng.random((len(groups), ITEMS)) < chances[members]).astype(np.int8)

    frame = frame.assign(
        group=groups, **{f"y{j}": np.arange(len(groups)) % 2 for j in range(ITEMS)}
    )
    numbers = {"classes": classes, "group_classes": group_classes}
    study = Study.of(
        frame, "y*", predictors, groups="group", priors=PRIORS, select="none", warmup=100, **numbers
    )
    dataset = replace(study.dataset, answers=answers)
    counted = replace(dataset, counts=dataset.counts * COPIES[copies])
    problem = build_problem(counted, study.specification)
    draws = run_sweeps(problem, warmed_up(problem, rng), DRAWS, thin, Controls()).draws
    truth = draws[:1].changed(
        profiles=np.stack([1 - chances, chances], axis=-1).reshape(1, classes, -1),
        coefficients=coefficients[None],
        group_intercepts=theta.T[None],
        group_class_shares=omega[None],
    )
    below = (quantities(draws, dataset) < quantities(truth, dataset).iloc[0]).sum()
    return (below + rng.random(len(below))) / (DRAWS + 1)


def main():
    parser = options(__doc__, replicates=200)
    parser.add_argument("--thin", type=int, default=15)
    given = parser.parse_args()
    with workers(given) as executor:
        results = {
            (name, copies): summary(
                spread(executor, replicate, given.replicates, name, copies, given.thin)
            )
            for name in SETTINGS
            for copies in COPIES
        }
        return verdict(results, [key for key in results if key[1] == "control"])


if __name__ == "__main__":
    sys.exit(main())
