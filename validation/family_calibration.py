"""Simulation-based calibration of each item family, with labels and without.

Run ``python validation/family_calibration.py``. A measured item's prior depends on its values,
so it is fixed from pilot values, whose place each replicate's data takes. The control counts each
respondent twice. The exit status is 1 if a right sampler fails or a control passes.
"""

import sys
from dataclasses import replace
from functools import cache, partial
from unittest import mock

import item_priors
import numpy as np
import pandas as pd
import prior
from calibration import summary, verdict
from harness import options, spread, workers
from scipy import special

from bayeslcr import Priors
from bayeslcr.api.study import Study
from bayeslcr.data import measurements
from bayeslcr.data.item_types import Limits
from bayeslcr.model.observations import Observations
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.layout import lay_out
from bayeslcr.sampling.prior_arrays import pooled_evidence
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.search.solutions import Solutions
from bayeslcr.sampling.search.starts import at_random
from bayeslcr.sampling.threads import Controls
from bayeslcr.sampling.warmup.stages import warm_up

ITEMS, CLASSES, MISSING, DRAWS = 3, 2, 0.1, 19
SWEEPS = {"labels": 1, "no labels": 1, "control": 2}  # how often each respondent counts
LEARNED = "learned"  # in place of a type: categorical items under the learned prior


def _type(kind):
    return "categorical" if kind == LEARNED else kind


def small_study(frame, **options):
    """A study of a few rows, in which a censored item's ends are limits however few have them."""
    with mock.patch.object(measurements, "limits_of", lambda tally: Limits(*tally.values[[0, -1]])):
        return Study.of(frame, "q*", **options)


@cache
def pilot_problem(kind, labelled, classes=CLASSES, warmup=100, selects=False):
    """Items of one type. They are selected if there are labels, or if it ``selects`` anyway."""
    frame = pd.DataFrame({f"q{at}": item_priors.PILOTS[_type(kind)] for at in range(ITEMS)})
    select = "items" if labelled or selects else "none"
    options = {"types": kind, "priors": Priors(answer_concentration=1)}
    if kind == LEARNED:
        options = {}
    study = small_study(frame, classes=classes, select=select, warmup=warmup, **options)
    problem = build_problem(study.dataset, study.specification)
    return replace(problem, samples_indicators=labelled)


def with_data(problem, values, count=1):
    """The problem with its prior as it is, and other (row, item) values."""
    emissions, nothing, counts = problem.model.emissions, values[:, :0], np.full(len(values), count)
    if emissions.measures:
        answers, numbers = nothing, emissions.in_units(values)
    else:
        answers, numbers = np.nan_to_num(values, nan=-1), nothing
    observed = Observations(answers.astype(np.int8), numbers, np.ones((len(values), 1)), 0 * counts)
    rows = lay_out(problem.model, observed, counts, counts)
    pooled = pooled_evidence(rows, problem.prior)
    return replace(problem, rows=rows, prior=problem.prior._replace(excluded_evidence=pooled))


def warmed_up(problem, rng):
    start = at_random(rng, problem.rows, problem.prior.max_classes, 1)[0]
    return warm_up(problem, rng, Solutions(start, None, [], True), Controls()).chain


def quantities(laws, shares, included, values):
    """(draw, quantity) functions of the parameters and data that no order of classes changes."""
    joint = np.log(shares)[..., None] + sum(
        law.log_density(column) for law, column in zip(laws, values.T, strict=True)
    )
    likelihoods = special.logsumexp(joint, axis=1)
    found = {
        "log likelihood": likelihoods.sum(axis=1),
        "entropy": special.entr(np.exp(joint - likelihoods[:, None])).sum(axis=(1, 2)),
        "largest share": shares.max(axis=1),
        "items included": included.sum(axis=1),
    }
    for at, law in enumerate(laws):
        found[f"item {at}: mean"] = np.sum(shares * law.mean, axis=1)
        found[f"item {at}: sd"] = np.sum(shares * law.sd, axis=1)
        found[f"item {at}: gap"] = np.ptp(law.mean, axis=1)
    return pd.DataFrame(found)


def replicate(kind, sweep, rows, thin, seed):
    """The truth's rank for each quantity, with ties broken at random, scaled to lie in (0, 1)."""
    rng = np.random.default_rng([seed, *kind.encode(), *sweep.encode()])
    labelled, pilot = sweep != "no labels", np.array(item_priors.PILOTS[_type(kind)])
    shares = rng.dirichlet([prior.SHARE if kind == LEARNED else 1] * CLASSES, 1)
    included = rng.random((1, ITEMS)) < 0.5
    inside = outside = item_priors.PRIORS.get(kind)
    if kind == LEARNED:
        inside, outside = (
            partial(item_priors.learned, prior.draw_precision(rng)) for _ in range(2)
        )
    laws = [
        inside(rng, pilot, 1, CLASSES)
        if is_in
        else item_priors.excluded(outside, rng, pilot, 1, CLASSES)
        for is_in in included[0]
    ]
    labels = rng.choice(CLASSES, rows, p=shares[0])
    values = np.column_stack([law.simulate(rng, labels) for law in laws])
    values[rng.random(values.shape) < MISSING] = np.nan

    problem = with_data(pilot_problem(kind, labelled, selects=True), values, SWEEPS[sweep])
    draws = run_sweeps(problem, warmed_up(problem, rng), DRAWS, thin, Controls()).draws
    sampled = [item_priors.fitted(kind, draws, at) for at in range(ITEMS)]
    truth = quantities(laws, shares, included, values).iloc[0].round(9)
    table = quantities(sampled, draws.shares, draws.items, values).round(9)
    below, tied = (table < truth).sum(), (table == truth).sum() + 1
    return (below + tied * rng.random(len(tied))) / (DRAWS + 1)


def main():
    parser = options(__doc__, replicates=500)
    parser.add_argument("--rows", type=int, default=60)
    parser.add_argument("--thin", type=int, default=50)
    parser.add_argument("--types", nargs="+", default=[*item_priors.PRIORS, LEARNED])
    given, results = parser.parse_args(), {}
    with workers(given) as executor:
        for kind in given.types:
            for sweep in SWEEPS:
                arguments = (kind, sweep, given.rows, given.thin)
                results[kind, sweep] = summary(
                    spread(executor, replicate, given.replicates, *arguments)
                )
        return verdict(results, [key for key in results if key[1] == "control"])


if __name__ == "__main__":
    sys.exit(main())
