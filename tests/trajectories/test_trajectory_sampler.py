"""Trajectories: the sampler is exact, its maxima are the references', and the default is right."""

import json

import numpy as np
import pandas as pd
import pytest
import trajectories as designs
import trajectory_calibration as study
from calibration import summary
from studies import quick_fit

import bayeslcr
from bayeslcr.api.study import Study
from bayeslcr.sampling.search.search import answer_maxima

COHORT = {"id": "id", "time": "time"}
SCORE = COHORT | {"items": "y", "types": "normal"}
REFERENCES = {
    "lcga": SCORE | {"random": "none"},
    "lcga_class_sd": SCORE | {"random": "none", "covariance": "diagonal"},
    "random_intercept": SCORE | {"random": "intercept"},
    "random_slope": SCORE | {"random": "slope"},
    "lcga_binary": COHORT | {"items": "dependent", "random": "none", "degree": 1},
}


def test_calibration():
    def p_value(copies):
        ranks = [study.replicate("normal, slopes", copies, 30, 4, seed) for seed in range(1, 21)]
        return summary(pd.DataFrame(ranks))["p"]

    assert p_value("right") > 0.001 > p_value("control")


def reference(shared, name):
    files = json.loads((shared / "reference" / "studies.json").read_text())["files"]
    return files["trajectory_paquid.csv"]["models"][name]


@pytest.mark.parametrize("name", REFERENCES)
def test_the_maximum_is_the_references(shared, name):
    read = Study.of(shared / "studies" / "trajectory_paquid.csv", **REFERENCES[name])
    wanted = reference(shared, name)
    found = answer_maxima(read.dataset, read.specification, None)[wanted["estimates"]["classes"]]
    assert found.log_likelihood == pytest.approx(wanted["loglik"], abs=0.02)
    assert found.parameters == wanted["n_parameters"]
    assert len(read.dataset.counts) == wanted["estimates"]["people"]


def test_the_estimates_are_near_the_references_in_the_users_units(shared):
    path, wanted = shared / "studies" / "trajectory_paquid.csv", reference(shared, "random_slope")
    fit, wanted = quick_fit(path, classes=2, **REFERENCES["random_slope"]), wanted["estimates"]
    times, origin = np.array([0.5, 1.5, 2.5]), fit.time_origin
    curves = np.array(wanted["intercept_time_time2"]) @ times ** np.arange(3)[:, None]
    curves = curves[np.argsort(curves[:, -1])]
    fit = fit.relabel(
        order=list(fit.trajectories(times[-1])["mean"].droplevel([0, 1, 2]).sort_values().index)
    )
    table = fit.trajectories(times)
    assert np.all(abs(table["mean"] - curves.T.ravel()) < table["sd"])
    shift = np.array([[1, origin], [0, 1]])
    covariance = shift @ wanted["random_effect_covariance"] @ shift.T
    sds = np.sqrt(np.diag(covariance))
    assert np.all(abs(fit.random_sds["mean"] - sds) < fit.random_sds["sd"])
    correlation = fit.random_correlations.iloc[0]
    assert abs(correlation["mean"] - covariance[0, 1] / sds.prod()) < correlation["sd"]
    assert fit.residual_sds["mean"].to_numpy() == pytest.approx(wanted["residual_sd"], abs=0.05)


@pytest.mark.parametrize(
    ("name", "classes", "finding"),
    [
        ("one", 1, "continuum"),
        ("one, log-normal", 1, "continuum"),
        ("one, autocorrelated", 1, "continuum"),
        ("three", 3, "types"),
    ],
)
def test_the_default_number(name, classes, finding):
    data, kind = designs.design(np.random.default_rng(0), name)
    fit = quick_fit(data, "y", types=kind, **COHORT)
    assert (len(fit.classes), fit.continuum.finding) == (classes, finding)
    assert fit.random != "none"
    assert ("skew" in fit.class_choice.attrs["verdict"]) == name.endswith("log-normal")
    assert ("over time" in fit.continuum.residuals) == name.endswith("autocorrelated")


def test_a_state_that_items_share_at_each_visit_makes_no_types():
    data, _ = designs.design(np.random.default_rng(0), "one, three items of one score")
    data["y1"] = data["y1"].mask(data.index % 7 == 0)
    fit = quick_fit(data, "y0,y1", types="normal", classes=2, random="slope", **COHORT)
    assert fit.continuum.finding == "continuum"
    assert fit.random_choice["bic"].idxmin() == ("slope", 2)
    assert "fit their total instead" in fit.continuum.verdict


def test_classes_that_only_cut_one_population_are_said_to():
    data, _ = designs.design(np.random.default_rng(0), "one")
    fit = quick_fit(data, classes=3, random="none", **SCORE)
    assert fit.continuum.finding == "continuum"
    assert "one population with varied levels and slopes would do" in " ".join(
        fit.summary().split()
    )


def test_far_parallel_classes_are_levels():
    curve = bayeslcr.Curve([(0, 1), (8, 1)], intercept_sd=1)
    data = bayeslcr.simulate(bayeslcr.TrajectoryScenario([curve], [(0,), (0,)]), 200)
    fit = quick_fit(data, "y1", types="normal", **COHORT)
    assert (len(fit.classes), fit.continuum.finding) == (2, "ordered")


@pytest.mark.parametrize(
    ("options", "flagged"), [({"degree": 1}, [True]), ({"degree": 2}, [False])]
)
def test_the_check_of_the_shape(options, flagged):
    curve = bayeslcr.Curve([(0, 2, -0.4)], intercept_sd=1)
    data = bayeslcr.simulate(bayeslcr.TrajectoryScenario([curve], [(0,)]), 200, dropout=(0.05, 0.3))
    fit = quick_fit(data, "y1", types="normal", classes=1, **COHORT, **options)
    assert fit.checks.curves["flagged"].tolist() == flagged
    assert ("--degree 2" in fit.checks.verdict) == flagged[0]


def test_unequal_residual_variances_are_flagged_and_can_be_fitted():
    data = bayeslcr.simulate(6, 300)
    noise = np.random.default_rng(0).normal(0, 3, len(data)) * (data["true_class"] == 3)
    options = COHORT | {"types": "normal", "classes": 3, "random": "intercept"}
    data = data.assign(y1=data["y1"] + noise)
    assert quick_fit(data, "y1", **options).checks.curves.loc["variances", "flagged"]
    sds = quick_fit(data, "y1", covariance="diagonal", **options).residual_sds
    wide = np.hypot(2, noise[noise != 0].std())
    assert sorted(sds["mean"]) == pytest.approx([2, 2, wide], abs=3 * sds["sd"].max())
