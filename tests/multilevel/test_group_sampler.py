"""Classes of groups: the likelihood, the sampler's exactness, the references and the default."""

import json
from copy import deepcopy
from dataclasses import replace
from itertools import product

import multilevel as designs
import multilevel_calibration as study
import numpy as np
import pandas as pd
import pytest
from calibration import summary
from scipy import special, stats
from studies import quick_fit

import bayeslcr
from bayeslcr.api.study import Study
from bayeslcr.model.reference import Predictors, evaluate_likelihood
from bayeslcr.posterior.classifier import Classifier
from bayeslcr.sampling.chain import run_sweeps
from bayeslcr.sampling.layout import observations_of
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.search.search import Search, objective_of
from bayeslcr.sampling.search.starts import at_random
from bayeslcr.sampling.threads import Controls

GROUPED = {"groups": "group", "group_classes": 3, "classes": 3}


def mixed():
    data = bayeslcr.simulate(3, 61, missing=0.1)
    return data.assign(
        group=data.index % 19,
        sex=list("aab" * 21)[:61],
        w=1 + data.index % 4,
        gap=data["x1"].mask(data.index % 5 == 0),
    )


@pytest.mark.parametrize(
    ("options", "has_reference"),
    [
        ({"items": "y1,y2,y3", "types": None}, True),
        ({"predictors": "x1,sex", "covariance": "full"}, True),
        ({"predictors": "x1", "trait": True, "direct": "sex"}, True),
        ({"predictors": "gap,sex", "weights": "w"}, False),
    ],
)
def test_the_likelihood_is_the_references_and_the_gradient_is_its_own(options, has_reference):
    data = mixed()
    read = Study.of(data, **{"items": "y*", "types": data.attrs["types"]} | GROUPED | options)
    objective, rng = objective_of(read.dataset, read.specification), np.random.default_rng(1)
    model, rows = objective.model, objective.rows
    state = at_random(rng, rows, 3, 1)[0].state(rows)
    first = model.structure_span.start
    state.parameters[first:, :3] += rng.normal(0, 0.4, state.parameters[first:, :3].shape)
    with objective.evaluator(3, Controls()) as evaluator:
        gradient, by_row = evaluator.evaluate(state)[1], evaluator.likelihoods(state)
        responsibilities = evaluator.responsibilities(state)
        for position in product([1, 2, *range(first, len(state.parameters))], range(3)):
            ends = [deepcopy(state), deepcopy(state)]
            ends[0].parameters[position] += 1e-5
            ends[1].parameters[position] -= 1e-5
            difference = (evaluator.evaluate(ends[0])[0] - evaluator.evaluate(ends[1])[0]) / 2e-5
            assert gradient[position] == pytest.approx(difference, abs=1e-4)
    if has_reference:
        seen = observations_of(model, rows)
        seen = seen[np.repeat(np.arange(len(seen)), rows.counts)]
        eta = np.vstack([state.natural_parameters, state.parameters[model.spans["coefficients"]]])
        wanted = evaluate_likelihood(
            model, seen, Predictors.complete(seen.design), np.ones(len(seen)), eta[:, :3]
        )
        assert responsibilities.repeat(rows.counts, 0) == pytest.approx(
            wanted.responsibilities, abs=1e-5
        )
        if not model.emissions.features.size:
            by_group = np.bincount(seen.nesting, by_row.repeat(rows.counts))
            assert by_group == pytest.approx(np.bincount(seen.nesting, wanted.by_unit))


GROUPS = np.array([0, 0, 0, 1, 1, 2, 2, 2])
ANSWERS = np.array(
    [[1, 1, 1], [1, 1, 0], [1, 1, 1], [1, 0, 1], [1, 1, 1], [0, 0, 0], [0, 1, 0], [0, 0, 0]]
)


def enumerated():
    """P(groups 0 and 1, and 0 and 2, share a class), and P(the first and last rows do)."""
    points = stats.qmc.Sobol(5, seed=0).random(2**13)
    theta = stats.norm.ppf(points[:, 1:], 0, 1.5).reshape(-1, 2, 2)
    theta -= theta.mean(axis=1, keepdims=True)
    omega = special.softmax(theta.sum(axis=2) / np.sqrt(2), axis=1)
    second = special.expit(
        special.logit(stats.beta.ppf(points[:, :1], 2, 2)) + np.diff(theta)[..., 0]
    )
    sums = np.zeros(4)
    for z in map(np.array, product((0, 1), repeat=len(GROUPS))):
        yes = np.array([ANSWERS[z == k].sum(axis=0) for k in (0, 1)])
        evidence = special.beta(1 + yes, 1 + np.bincount(z, minlength=2)[:, None] - yes).prod()
        ones, sizes = np.bincount(GROUPS, z), np.bincount(GROUPS)
        by_group = (
            omega[..., None] * second[..., None] ** ones * (1 - second[..., None]) ** (sizes - ones)
        )
        for h in product((0, 1), repeat=3):
            weight = evidence * by_group[:, h, range(3)].prod(axis=1).mean()
            sums += weight * np.array([1, h[0] == h[1], h[0] == h[2], z[0] == z[-1]])
    return sums[1:] / sums[0]


def test_a_tiny_posterior_matches_enumeration():
    frame = pd.DataFrame(ANSWERS).add_prefix("y").assign(group=GROUPS)
    read = Study.of(
        frame, "y*", groups="group", classes=2, group_classes=2, priors=study.PRIORS, select="none"
    )
    classifier, exact = Classifier.of(read.dataset), enumerated()

    def errors(copies):
        problem = build_problem(
            replace(read.dataset, counts=read.dataset.counts * copies), read.specification
        )
        chain = study.warmed_up(problem, rng := np.random.default_rng(0))
        jumps = rng.normal(0, 0.5, (2, *chain.state.parameters.shape))  # Any at all are valid.
        segment = run_sweeps(
            problem,
            chain._replace(tuning=chain.tuning._replace(mode_jumps=jumps)),
            6000,
            2,
            Controls(),
        )
        assert segment.tallies["jump_modes"].accepted > 500
        values = []
        for work in classifier._evaluations(segment.draws):
            q, r = (
                work.groups.posterior,
                work.responsibilities[:32].reshape(2, 16)[:, classifier.sets],
            )
            values.append([q[:, 0] @ q[:, 1], q[:, 0] @ q[:, 2], r[:, 0] @ r[:, -1]])
        means = np.reshape(values, (30, -1, 3)).mean(axis=1)
        assert stats.sem(means).max() < 0.012
        return np.abs(means.mean(axis=0) - exact) / stats.sem(means)

    assert errors(1).max() < 4.5 < errors(2).max()


def test_the_imputing_regression_is_drawn_given_the_groups():
    """With all else fixed, P(x = 1) has one dimension. The control has independent rows."""
    rng, groups = np.random.default_rng(0), np.arange(120) // 20
    frame = pd.DataFrame(
        1 * (rng.random((120, 4)) < np.where(groups % 2, 0.85, 0.4)[:, None])
    ).add_prefix("y")
    frame = frame.assign(
        group=groups, x=pd.Series(np.resize([0, 1], 120)).where(np.arange(120) % 20 < 10)
    )
    read = Study.of(frame, "y*", "x", groups="group", classes=2, group_classes=2, select="none")
    problem = build_problem(read.dataset, read.specification)
    chain = study.warmed_up(problem, rng)._replace(schedule={"move_imputation": 1})
    chain.state.parameters[-2:, :2] = [[0, 0], [-1, 1]]
    chain.state.natural_parameters[-2:, :2] = [
        [0.2, 1.2],
        [-0.2, -1.2],
    ]  # One class is thought rare.

    incomplete, grid = problem.rows.incomplete, np.linspace(-2, 2, 321)  # the log odds of x = 1
    draws = run_sweeps(problem, chain, 4000, 1, Controls()).draws
    means = np.diff(draws.imputation).reshape(20, -1).mean(axis=1)
    at = draws[np.zeros(len(grid), int)].changed(imputation=np.outer(grid, [-0.5, 0.5]))
    classifier = Classifier.of(read.dataset)
    answers = (
        np.concatenate([it for _, it in classifier.blocks(at, likelihoods=True)])
        @ classifier.rows.weights
    )
    observed = 30 * special.log_softmax(at.imputation, axis=1).sum(axis=1)  # so many of each value
    others = observed - at.imputation**2 @ incomplete.precisions / 2
    assert stats.sem(means) < 0.012
    assert abs(means.mean() - special.softmax(answers + others) @ grid) < 4.5 * stats.sem(means)
    averaged = sum(
        share
        * np.exp(
            np.concatenate(
                [it for _, it in Classifier.of(single).blocks(shifted, likelihoods=True)]
            )
        )
        for single in [read.dataset.with_group_classes(1)]
        for share, intercepts in zip(
            draws.group_class_shares[0], draws.group_intercepts[0].T, strict=True
        )
        for shifted in [at.changed(coefficients=at.coefficients + np.outer(intercepts, [1, 0]))]
    )
    independent = np.log(averaged) @ Classifier.of(read.dataset.with_group_classes(1)).rows.weights
    assert abs(means.mean() - special.softmax(independent + others) @ grid) > 4.5 * stats.sem(means)


def test_calibration():
    def p_value(copies):
        name = "predictors of members and of groups"
        return summary(
            pd.DataFrame([study.replicate(name, copies, 3, seed) for seed in range(1, 21)])
        )["p"]

    assert p_value("right") > 0.001 > p_value("control")


@pytest.mark.parametrize("name", ["single_level", "group_classes", "female", "female_high_school"])
def test_the_maximum_is_the_references(shared, name):
    files = json.loads((shared / "reference" / "studies.json").read_text())["files"]
    wanted = files["multilevel_nyts18.csv"]["models"][name]
    estimates = wanted["estimates"]
    options = {"groups": "group", "classes": 3, "group_classes": estimates["group_classes"]}
    read = Study.of(
        shared / "studies" / "multilevel_nyts18.csv",
        "E*",
        list(estimates["coefficients"]),
        **options,
    )
    found = Search(read.dataset, read.specification, None).model[3]
    assert found.log_likelihood == pytest.approx(wanted["loglik"], abs=0.02)
    assert found.parameters == wanted["n_parameters"]
    if name == "group_classes":
        fit = quick_fit(shared / "studies" / "multilevel_nyts18.csv", "E*", **options)
        gaps = fit.group_shares["mean"] - np.ravel(estimates["class_shares_by_group_class"])
        assert np.all(abs(gaps) < fit.group_shares["sd"])
        membership = pd.DataFrame(estimates["group_membership"]).T
        assert list(fit.group_membership.index) == list(membership.index)
        assert fit.group_membership.to_numpy() == pytest.approx(membership.to_numpy(), abs=0.15)


@pytest.mark.parametrize("number", [1, 3])
def test_the_default_number(number):
    fit = quick_fit(designs.design(np.random.default_rng(0), number), "y*", groups="group")
    assert (len(fit.classes), len(fit.group_class_shares)) == (3, number)
    assert fit.group_choice["reported"].tolist() == [*[False] * (number - 1), True, False]
    assert ("no evidence of classes among the 60 groups" in fit.summary()) == (number == 1)
