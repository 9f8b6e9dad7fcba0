"""Simulation-based calibration of latent transition analysis, with item selection and missed waves.

Run ``python validation/transition_calibration.py``. The prior and the likelihood are written here
from docs/model.md. Chains are not kept to one order of the classes, and no quantity depends on it.
The control counts each person twice. The exit status is 1 if a right sampler fails or a control
passes.
"""

import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from calibration import summary, verdict
from harness import options, spread, workers
from scipy import special

from bayeslcr import Priors
from bayeslcr.api.study import Study
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.search.multistart import MultiStart
from bayeslcr.sampling.search.objective import Objective
from bayeslcr.sampling.search.solutions import Solutions
from bayeslcr.sampling.search.starts import at_random
from bayeslcr.sampling.threads import Controls
from bayeslcr.sampling.warmup.stages import warm_up

WAVES, DRAWS, SLOPE_SD = 3, 39, 1.5
COPIES = {"right": 1, "control": 2}


class Setting(NamedTuple):
    classes: int
    transitions: str
    has_predictor: bool
    items: int = 6


SETTINGS = {
    "constant": Setting(3, "constant", False),
    "by wave": Setting(2, "by_wave", False),
    "a changing predictor": Setting(3, "constant", True),
}


class Chain(NamedTuple):
    """Draws of a latent Markov model with yes-or-no items. Each array's first axis is the draw."""

    first: np.ndarray  # (draw, class) shares at the first wave
    intercepts: np.ndarray  # (draw, interval or 1, from, to) log odds at x = 0
    slopes: np.ndarray  # (draw, from, to)
    included: np.ndarray  # (draw, item)
    yes: np.ndarray  # (draw, class, item)

    @classmethod
    def fitted(cls, draws, setting):
        coefficients = np.moveaxis(draws.transition_coefficients, -1, 1)
        slopes = coefficients[:, -1] * setting.has_predictor
        intercepts = coefficients[:, :-1] if setting.has_predictor else coefficients
        first = special.softmax(draws.coefficients[..., 0], axis=1)
        return cls(first, intercepts, slopes, draws.items, draws.profiles[..., 1::2].astype(float))

    def moves(self, x):
        """The (draw, person, interval, from, to) probabilities, for (person, interval) x."""
        shifts = x[..., None, None] * self.slopes[:, None, None]
        return special.softmax(self.intercepts[:, None] + shifts, axis=-1)

    def likelihoods(self, answers, x):
        """The (draw, person) likelihoods of (person, wave, item) answers, by the forward pass."""
        yes = self.yes[:, None, None]
        given = answers[:, :, None]
        emitted = np.where(np.isnan(given), 1.0, np.where(given == 1, yes, 1 - yes)).prod(axis=-1)
        forward, moves = self.first[:, None] * emitted[:, :, 0], self.moves(x)
        for t in range(1, answers.shape[1]):
            forward = np.einsum("dih,dihk->dik", forward, moves[:, :, t - 1]) * emitted[:, :, t]
        return forward.sum(axis=-1)


def prior(rng, setting, draws):
    """Draw from the prior, for a predictor whose mean is 0 and whose two values are 1 apart."""
    classes, flat = setting.classes, np.ones(setting.classes)
    matrices = WAVES - 1 if setting.transitions == "by_wave" else 1
    sd = SLOPE_SD / np.sqrt(2) * setting.has_predictor
    included = rng.random((draws, setting.items)) < 0.5
    yes = rng.random((draws, classes, setting.items))
    return Chain(
        rng.dirichlet(flat, draws),
        np.log(rng.dirichlet(flat, (draws, matrices, classes))),
        sd * rng.normal(size=(draws, classes, classes)),
        included,
        np.where(included[:, None], yes, yes[:, :1]),
    )


def balanced_predictor(rng, people):
    return rng.permutation(np.resize([-0.5, 0.5], people * (WAVES - 1))).reshape(people, -1)


def simulated(rng, truth, x):
    """(person, wave, item) answers under the first draw. A fifth of the later waves are missed."""
    people, moves = np.arange(len(x)), truth.moves(x)[0]
    classes = [rng.choice(truth.first.shape[1], len(x), p=truth.first[0])]
    for t in range(WAVES - 1):
        classes.append(rng.multinomial(1, moves[people, t, classes[-1]]).argmax(axis=1))
    yes = truth.yes[0, np.transpose(classes)]
    answers = (rng.random(yes.shape) < yes).astype(float)
    answers[:, 1:][rng.random(x.shape) < 0.2] = np.nan
    return answers


def problem_of(answers, x, setting, copies=1):
    """The answers are put in after reading, so that an item may be constant in them."""
    people, items = len(answers), [f"q{j}" for j in range(setting.items)]
    frame = pd.DataFrame({name: np.resize([0, 1], people * WAVES) for name in items})
    frame["id"], frame["wave"] = np.divmod(np.arange(len(frame)), WAVES)
    frame["x"] = np.column_stack([x[:, 0], x]).ravel()
    study = Study.of(
        frame,
        items,
        id="id",
        wave="wave",
        transition_predictors="x" if setting.has_predictor else None,
        transitions=setting.transitions,
        classes=setting.classes,
        select="items",
        priors=Priors(answer_concentration=1.0, item_inclusion=0.5),
        warmup=100,
    )
    codes = np.nan_to_num(answers, nan=-1).astype(np.int8)
    dataset = replace(study.dataset, answers=codes, counts=copies * study.dataset.counts)
    return build_problem(dataset, study.specification)


def warmed_up(problem, rng):
    """Warm a chain up from the best mode, as a fit does."""
    classes = problem.specification.classes
    objective = Objective(problem.model, problem.rows, problem.prior, False, is_brief=True)
    starts = at_random(rng, problem.rows, classes, 4)
    best = MultiStart.of(objective, None).find_modes(rng, classes, starts, 0)[0]
    return warm_up(problem, rng, Solutions(best, None, [], True), Controls()).chain


def quantities(chain, answers, x):
    """(draw, quantity) functions of the parameters and data that no order of classes changes."""
    moves = chain.moves(x).mean(axis=1)
    staying, level = np.einsum("dtkk->dtk", moves), chain.yes.mean(axis=2)
    contrasts = chain.slopes - np.einsum("dkk->dk", chain.slopes)[..., None]
    draws, high, low = np.arange(len(level)), level.argmax(axis=1), level.argmin(axis=1)
    found = {
        "log likelihood": np.log(chain.likelihoods(answers, x)).sum(axis=1),
        "items included": chain.included.sum(axis=1),
        "largest first share": chain.first.max(axis=1),
        "mean chance of staying": staying.mean(axis=(1, 2)),
        "least chance of staying": staying[:, -1].min(axis=1),
        "change in staying": np.sum(chain.first * (staying[:, -1] - staying[:, 0]), axis=1),
        "rise in level": np.einsum("dh,dhk,dk->d", chain.first, moves[:, 0], level)
        - np.sum(chain.first * level, axis=1),
        "size of slopes": np.abs(contrasts).mean(axis=(1, 2)),
        "slope from lowest to highest": contrasts[draws, low, high],
    }
    return pd.DataFrame(found)


def replicate(name, copies, people, thin, seed):
    """The truth's rank for each quantity, with ties broken at random, scaled to lie in (0, 1)."""
    rng, setting = np.random.default_rng([seed, *name.encode()]), SETTINGS[name]
    truth, x = prior(rng, setting, 1), balanced_predictor(rng, people)
    answers = simulated(rng, truth, x)
    problem = problem_of(answers, x, setting, COPIES[copies])
    draws = run_sweeps(problem, warmed_up(problem, rng), DRAWS, thin, Controls()).draws
    wanted = quantities(truth, answers, x).iloc[0].round(5)
    table = quantities(Chain.fitted(draws, setting), answers, x).round(5)
    below, tied = (table < wanted).sum(), (table == wanted).sum() + 1
    return (below + tied * rng.random(len(tied))) / (DRAWS + 1)


def main():
    parser = options(__doc__, replicates=200)
    parser.add_argument("--people", type=int, default=60)
    parser.add_argument("--thin", type=int, default=25)
    given = parser.parse_args()
    with workers(given) as executor:
        results = {
            (name, copies): summary(
                spread(
                    executor, replicate, given.replicates, name, copies, given.people, given.thin
                )
            )
            for name in SETTINGS
            for copies in COPIES
        }
        return verdict(results, [key for key in results if key[1] == "control"])


if __name__ == "__main__":
    sys.exit(main())
