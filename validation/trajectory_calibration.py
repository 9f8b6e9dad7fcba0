"""Simulation-based calibration of trajectories, for every type of item and its random effects.

Run ``python validation/trajectory_calibration.py``. The prior and the data are written here from
docs/model.md, with continuous random effects, so the quadrature is tested too. Chains are not kept
to one order of the classes, and no quantity depends on it. The control counts each person twice.
The exit status is 1 if a right sampler fails or a control passes.
"""

import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from calibration import summary, verdict
from harness import options, spread, workers
from scipy import special
from transition_calibration import COPIES, DRAWS, warmed_up

from bayeslcr.api.study import Study
from bayeslcr.data.panel.visits import node_count
from bayeslcr.families.base import Standardisation
from bayeslcr.model.curves.parameters import CurveParameters
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.layout import lay_out
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.threads import Controls

VISITS, CLASSES, FLOOR, MEAN_COUNT, HIGHEST_COUNT = 4, 2, -0.5, 2, 100
SDS = {"categorical": (3, 2, 1), "ordinal": (3, 2, 1)}  # of a curve's terms; otherwise (2, 1, 0.5)
ANSWERS = {"categorical": 3, "ordinal": 4}


class Setting(NamedTuple):
    types: tuple[str, ...]
    random: str
    degree: int = 1
    covariance: str = "auto"


SETTINGS = {
    "normal, slopes": Setting(("normal",), "slope", 2),
    "two normal, variances by class": Setting(("normal", "normal"), "intercept", 1, "diagonal"),
    "categorical, no random effects": Setting(("categorical",), "none"),
    "normal and ordinal": Setting(("normal", "ordinal"), "intercept"),
    "Poisson": Setting(("poisson",), "intercept"),
    "censored and negative binomial": Setting(("censored", "negative_binomial"), "intercept"),
}


def template(rng, setting, people):
    """Data that fix the scales of the prior: standardised measurements, and a known mean count."""
    size = people * VISITS
    frame = pd.DataFrame({"id": np.arange(size) // VISITS, "time": rng.random(size)})
    for j, kind in enumerate(setting.types):
        values = np.resize(np.arange(ANSWERS.get(kind, 2 * MEAN_COUNT + 1)), size)
        if kind in ("normal", "censored"):
            values = rng.normal(size=size)
        frame[f"y{j}"] = values
    types = {f"y{j}": kind for j, kind in enumerate(setting.types)}
    form = {name: getattr(setting, name) for name in Setting._fields[1:]}
    study = Study.of(
        frame, "y*", types=types, id="id", time="time", classes=CLASSES, warmup=100, **form
    )
    dataset, items = study.dataset, study.dataset.codebook.items
    items = tuple(
        replace(it, floor=FLOOR if it.type == "censored" else None, ceiling=None, step=0.0)
        for it in items
    )
    return replace(dataset, codebook=replace(dataset.codebook, items=items)), study.specification


def prior(rng, design, floors):
    """Draw the (class, parameter) values. Only their positions are taken from the package."""
    values = np.zeros((CLASSES, len(design.roles)))
    for j, (item, places) in enumerate(zip(design.items, design.places, strict=True)):
        sds = np.tile(SDS.get(item.type, (2, 1, 0.5))[: design.terms], places.curves)
        values[:, places.coefficients + np.arange(len(sds))] = rng.normal(
            0, sds, (CLASSES, len(sds))
        )
        if item.type in ("poisson", "negative_binomial"):
            values[:, places.coefficients] += np.log(MEAN_COUNT)
        if places.dispersion >= 0:
            own = CLASSES if j in floors else 1
            values[:, places.dispersion] = np.hypot(rng.normal(size=own), floors.get(j, 1e-3))
        if places.steps >= 0:
            values[:, places.steps + np.arange(2)] = rng.normal(0, 4, 2)
        if places.loadings >= 0:
            values[:, places.loadings] = abs(rng.normal(0, 2 if item.type in SDS else 1))
        if places.correlation >= 0:
            values[:, places.correlation] = rng.normal(0, 0.7)
    for d, e in np.argwhere(design.root_positions >= 0):
        entry = rng.normal(0, 0.5 if design.effects_each == 2 and d % 2 else 1)
        values[:, design.root_positions[d, e]] = abs(entry) if d == e else entry
    return values


def simulated(rng, design, values, shares, z):
    """Draw (person, visit, item) responses at the standardised times z."""
    people = len(z)
    own = values[rng.choice(CLASSES, people, p=shares)]
    basis = np.stack([np.ones_like(z), z, np.sqrt(5) * (z * z - 1) / 2], axis=-1)[
        ..., : design.terms
    ]
    x = rng.normal(size=(people, len(design.root_positions) + 1))  # The last is the common factor.
    root = np.where(design.root_positions >= 0, values[0, design.root_positions], 0.0)
    effects, each, responses = x[:, : root.shape[1]] @ root.T, design.effects_each, []
    for j, (item, places) in enumerate(zip(design.items, design.places, strict=True)):
        b = own[:, places.coefficients + np.arange(places.curves * design.terms)]
        eta = basis @ b.reshape(people, places.curves, -1).mT
        if item.type == "normal":
            eta += basis[..., :each] @ effects[:, each * j : each * (j + 1), None]
        elif each:
            rho = 0.97 * np.tanh(values[0, places.correlation]) if places.correlation >= 0 else 1
            intercepts = rho * x[:, -1] + np.sqrt(1 - rho**2) * rng.normal(size=people)
            eta += values[0, places.loadings] * intercepts[:, None, None]
        responses.append(
            response(
                rng, item.type, eta, own[:, [places.dispersion]], values[0, places.steps :][:2]
            )
        )
    return np.stack(responses, axis=-1).astype(float)


def response(rng, kind, eta, dispersion, steps):
    if kind in ANSWERS:
        log_odds = np.insert(eta, 0, 0, axis=-1)
        if kind == "ordinal":
            log_odds = np.r_[0, steps, 0] + eta * np.arange(4) / np.sqrt(3)
        return (log_odds + rng.gumbel(size=log_odds.shape)).argmax(axis=-1)
    eta = eta[..., 0]
    if kind in ("normal", "censored"):
        return np.maximum(rng.normal(eta, dispersion), FLOOR if kind == "censored" else -np.inf)
    rates = np.exp(np.minimum(eta, 20))
    if kind == "negative_binomial":
        rates *= rng.gamma(dispersion**-2, dispersion**2, eta.shape)
    return rng.poisson(rates)


def quantities(draws, dataset, design):
    """(draw, quantity) functions of the parameters and data that no order of classes changes."""
    blocks = Classifier.of(dataset).blocks(draws, likelihoods=True)
    weights, parameters = Classifier.of(dataset).rows.weights, CurveParameters(design, draws.curves)
    shares = special.softmax(draws.coefficients[..., 0], axis=1)
    found = {
        "log likelihood": np.concatenate([block for _, block in blocks]) @ weights,
        "largest share": shares.max(axis=1),
    }
    for j, places in enumerate(design.places):
        b = parameters.coefficients(j)[:, :, 0]
        found[f"mean level {j}"] = np.sum(shares * b[..., 0], axis=1)
        found[f"range of the last term {j}"] = np.ptp(b[..., -1], axis=1)
        if places.dispersion >= 0:
            found[f"dispersion {j}"] = parameters.dispersion(j).min(axis=1)
        if places.loadings >= 0:
            found[f"random intercept {j}"] = parameters.loadings(j)[:, 0, 0]
        if places.correlation >= 0:
            found[f"correlation {j}"] = parameters.factor_correlation(j)[:, 0]
    for d, e in np.argwhere(design.root_positions >= 0):
        found[f"root {d}, {e}"] = parameters.root[:, 0, d, e]
    return pd.DataFrame(found)


def replicate(name, copies, people, thin, seed):
    """The truth's rank for each quantity, scaled to lie in (0, 1).

    Data with very high counts are drawn again. A choice that depends on the data alone leaves the
    ranks uniform.
    """
    rng, setting = np.random.default_rng([seed, *name.encode()]), SETTINGS[name]
    dataset, specification = template(rng, setting, people)
    emissions = (problem := build_problem(dataset, specification)).model.emissions
    design, by_class = emissions.design, setting.covariance == "diagonal"
    floors = {
        j: np.sqrt(problem.prior.constants[len(design.items) + j]) for j in range(2 * by_class)
    }
    while True:
        values, shares = prior(rng, design, floors), rng.dirichlet([2] * CLASSES)
        responses = simulated(
            rng, design, values, shares, design.growth.standardised(dataset.times)
        )
        if responses.max() < HIGHEST_COUNT:
            break
    responses[:, 1:][rng.random((people, VISITS - 1)) < 0.2] = np.nan
    answers = np.nan_to_num(responses[..., ~emissions.is_measured], nan=-1).astype(np.int8)
    measured = responses[..., emissions.is_measured]
    nodes = node_count(design.items, measured)
    problem = build_problem(dataset.with_growth(nodes=nodes), specification)
    dataset = replace(dataset.with_growth(nodes=nodes), answers=answers, values=measured)
    as_given = (Standardisation(),) * measured.shape[2]
    model = replace(
        problem.model, emissions=replace(problem.model.emissions, standardisations=as_given)
    )
    observations = model.observe(dataset, measured, np.ones((people, 1)))
    weights = np.full(people, COPIES[copies])
    problem = replace(problem, model=model, rows=lay_out(model, observations, weights, weights))

    draws = run_sweeps(problem, warmed_up(problem, rng), DRAWS, thin, Controls()).draws
    truth = draws[:1].changed(
        curves=values[None, :, design.stored], coefficients=np.log(shares)[None, :, None]
    )
    design = model.emissions.design
    below = (quantities(draws, dataset, design) < quantities(truth, dataset, design).iloc[0]).sum()
    return (below + rng.random(len(below))) / (DRAWS + 1)


def main():
    parser = options(__doc__, replicates=200)
    parser.add_argument("--people", type=int, default=40)
    parser.add_argument("--thin", type=int, default=15)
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
