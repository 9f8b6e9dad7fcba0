"""Missing predictors: the pass, the sampler against enumeration, and whole fits."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from exactness import BOUND, TINY, Case, unfenced, weighted
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from studies import quick_fit, reloaded

import bayeslcr
from bayeslcr import InputError, Priors
from bayeslcr.api.study import Study
from bayeslcr.data.dataset import prepare
from bayeslcr.data.predictors.distribution import Split
from bayeslcr.model.specification import Specification
from bayeslcr.posterior.convergence.rhat_ess import mean_error
from bayeslcr.report.sample import imputation_finding
from bayeslcr.sampling.chain import move_on
from bayeslcr.sampling.problem import build_problem
from bayeslcr.sampling.search.search import landscape_of
from bayeslcr.sampling.search.starts import at_random
from bayeslcr.sampling.threads import Controls
from bayeslcr.sampling.warmup.stages import warm_up

GAPS = TINY.assign(
    arm=[None, "a", "a", "b", None, "b", "b"], pet=["n", None, "n", "y", None, "y", "n"]
)
STRONG = Priors(coefficient_sd=4.0)


def with_gaps(rows, seed=1, share=0.25):
    """x1 goes with x2, and is missing for those who give certain answers."""
    data, rng = bayeslcr.simulate(2, rows, seed), np.random.default_rng(seed)
    data["site"] = pd.cut(
        data["x2"] + rng.normal(size=rows), [-9, -0.5, 0.5, 9], labels=list("abc")
    )
    data["x3"] = data["x1"] + rng.normal(size=rows)
    for name in ("x1", "x3", "site"):
        data[name] = data[name].mask(rng.random(rows) < share)
    return data


@pytest.mark.parametrize(
    ("classes", "sampler"), [(2, "auto"), (2, "polya-gamma"), ("auto", "auto")]
)
def test_the_sampler_matches_enumeration(classes, sampler):
    case = Case(classes, "both", ["arm"], STRONG, sampler, GAPS)
    case.check(sweeps=60_000, thin=5)


def test_enumeration_tells_a_wrong_distribution():
    case = Case(2, "both", ["arm"], STRONG, data=GAPS)
    rows = case.problem.rows
    wrong = rows.incomplete._replace(shapes=rows.incomplete.shapes * [10, 1])
    case.problem = replace(case.problem, rows=rows._replace(incomplete=wrong))
    assert case.discrepancy(case.sample(sweeps=60_000, thin=5))[0] > 1


def test_two_predictors_with_weights_match_a_sum_over_the_prior():
    """One's table depends on the other, and each is known in a row that lacks the other."""
    powers = np.array([2.6, 1.7, 0.4, 1.3, 2.2, 0.6, 1.5])
    dataset = prepare(GAPS, "q1,q2", "arm + pet")
    first, second = dataset.codebook.distribution.conditionals
    second = replace(
        second, splits=(Split(0, ((-1.0, 1.0),), 0.0),), table=((0.7, 0.3), (0.4, 0.6))
    )
    distribution = replace(dataset.codebook.distribution, conditionals=(first, second))
    dataset = replace(dataset, codebook=replace(dataset.codebook, distribution=distribution))
    specification = Specification(classes=2, select="none", priors=STRONG, warmup=100)
    problem = build_problem(weighted(dataset, powers), specification)

    rng, count = np.random.default_rng(0), 400_000
    arm, *pet = (rng.dirichlet(shape, count) for shape in distribution.prior.reshape(3, 2))
    centres = problem.rows.gram[0] @ np.linalg.inv(problem.to_user)
    slopes = rng.normal(0, 4, (count, 2))
    intercept = np.diff(np.log(rng.exponential(size=(count, 2))))[:, 0] - slopes @ centres[1:]
    profiles = [rng.dirichlet(np.ones(size), (count, 2)) for size in (3, 2)]
    logs = np.zeros(count)
    codes = zip(*(dataset.predictors[name].cat.codes for name in ("arm", "pet")), strict=True)
    for answers, known, power in zip(dataset.answers, codes, powers, strict=True):
        given = np.prod(
            [own[..., at] for own, at in zip(profiles, answers, strict=True) if at >= 0], 0
        )
        likelihood = 0.0
        for a, p in itertools.product(*([0, 1] if code < 0 else [code] for code in known)):
            chance = 1 / (1 + np.exp(-intercept - slopes @ [a, p]))
            likelihood += arm[:, a] * pet[a][:, p] * (given[:, 0] + chance * np.diff(given)[:, 0])
        logs += power * np.log(likelihood)

    def statistics(shares, slopes):
        return np.column_stack([shares, shares**2, np.tanh(slopes.prod(axis=1)) / 4])

    weights = softmax(logs)
    values = statistics(np.column_stack([arm[:, 0], pet[0][:, 0], pet[1][:, 0]]), slopes)
    wanted = weights @ values
    error = np.sqrt(weights**2 @ (values - wanted) ** 2)
    found = []
    for seed in range(2):
        chain = warm_up(problem, np.random.default_rng(seed), unfenced(problem), Controls()).chain
        draws = move_on(problem, chain, 10_000, 4, Controls()).draws
        shares = np.exp(draws.predictor_shares[:, ::2])
        found.append(statistics(shares, np.diff(draws.coefficients, axis=1)[:, 0, 1:]))
    errors = np.hypot(mean_error(np.moveaxis(np.array(found, np.float32), 2, 0)), error)
    worst = np.max(np.abs(np.mean(found, axis=(0, 1)) - wanted) / (BOUND * errors))
    assert errors.max() < 0.015 and worst < 1, f"off by {worst:.1f} times its bound"


@settings(max_examples=8)
@given(st.integers(0, 1000), st.integers(2, 5), st.booleans())
def test_the_pass_sums_over_completions_and_has_its_gradient(seed, classes, trait):
    data = with_gaps(150, seed)
    study = Study.of(data, "y1,y2,y3,y4", "x1 * site + I(x3^2)", trait=trait, select="none")
    dataset = study.dataset
    landscape = landscape_of(dataset, replace(study.specification, classes=classes))
    rng = np.random.default_rng(seed)
    state = at_random(rng, landscape.rows, classes, 1)[0].state(landscape.rows)
    coefficients = state.parameters[len(state.table) :, :classes]
    coefficients[:] = rng.normal(0, 0.7, coefficients.shape)
    with landscape.surface(classes, Controls()) as surface:
        gradient = surface.evaluate(state)[1][len(state.table) :, :classes]
        direction, start = rng.normal(size=coefficients.shape), coefficients.copy()
        heights = []
        for step in (1e-5, -1e-5):
            coefficients[:] = start + step * direction
            heights.append(surface.evaluate(state)[0])
        assert (heights[0] - heights[1]) / 2e-5 == pytest.approx(
            np.sum(gradient * direction), 1e-4, 1e-4
        )

        members = surface.membership(state)
        np.testing.assert_allclose(
            surface.work.posterior_sizes[:classes], landscape.rows.weights @ members
        )
        start = coefficients.copy()
        coefficients[:] = 0.0
        by_answers = surface.membership(state)
    problem = build_problem(dataset, replace(study.specification, classes=classes))
    completions = dataset.completions
    odds = dataset.codebook.design.matrix(completions.frame) @ problem.to_user @ start
    wanted = (completions.averaging() @ softmax(odds, axis=1))[problem.sources] * by_answers
    np.testing.assert_allclose(members, wanted / wanted.sum(axis=1, keepdims=True), 1e-6)


@given(st.integers(0, 1000), st.sampled_from([30, 400]), st.floats(0.05, 0.6))
def test_completions_keep_what_is_known_and_fill_in_the_rest(seed, rows, share):
    dataset = prepare(with_gaps(rows, seed, share), "y*", "x1 + x2 + x3 + site")
    completions = dataset.completions
    known = dataset.predictors.iloc[completions.rows].reset_index(drop=True)
    assert completions.frame.notna().all(axis=None)
    assert ((completions.frame == known) | known.isna()).all(axis=None)
    np.testing.assert_allclose(completions.averaging().sum(axis=1), 1)
    assert np.diff(completions.starts).max() <= 32


def test_a_missing_value_is_imputed_from_the_other_predictors():
    data = with_gaps(4000, share=0.0)
    data["x3"] = 2.0**40 + 3 * data["x1"] + np.random.default_rng(5).normal(size=len(data))
    hidden = np.arange(len(data)) % 4 == 0
    dataset = prepare(data.assign(x1=data["x1"].mask(hidden)), "y*", "x1 + x2 + x3")
    means = dataset.completions.averaging() @ dataset.completions.frame["x1"]
    assert np.corrcoef(means[hidden], data["x1"][hidden])[0, 1] > 0.9


@pytest.fixture(scope="module")
def data():
    return with_gaps(500)


@pytest.fixture(scope="module")
def fit(data):
    return quick_fit(data, "y*", "x1 + x2 + site", classes=3, outcomes="x4")


def test_rows_are_kept_and_counted(data, fit, tmp_path):
    assert fit.provenance.rows_used == 500 and fit.membership.notna().all(axis=None)
    assert fit.missing["missing"].to_dict() == data[fit.missing.index].isna().sum().to_dict()
    assert fit.marginal_effects.notna().all(axis=None) and len(fit.checks.direct)
    fit.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Missing values among" in page and "summed out within the sampler" in page
    dropped = quick_fit(data, "y*", "x1 + x2 + site", classes=3, missing_predictors="drop")
    complete = data[["x1", "site"]].notna().all(axis=1)
    assert dropped.assigned.notna().equals(complete)
    assert dropped.predict(data).notna().all(axis=1).equals(complete)


def test_predict_and_saving_handle_them(data, fit, tmp_path):
    np.testing.assert_allclose(fit.predict(data), fit.membership, atol=1e-9)
    new = data.head(20).assign(x2=np.nan)  # Nobody in the fit lacked this one.
    for rows in (True, False):
        again = reloaded(fit, tmp_path / f"{rows}.nc", rows)
        np.testing.assert_allclose(again.predict(new), fit.predict(new))
    assert fit.predict(new).notna().all(axis=None)
    assert (
        fit.predict(data.head(2).mask(np.ones((2, data.shape[1]), bool) & [[True], [False]]))
        .iloc[0]
        .isna()
        .all()
    )
    with pytest.warns(bayeslcr.ConvergenceWarning):
        longer = reloaded(fit, tmp_path / "whole.nc").extend(5)
        assert longer.coefficients.equals(fit.extend(5).coefficients)
    assert len(fit.with_outcomes(data, "x5").outcomes) == 3


def test_an_inferred_count_keeps_each_label_with_its_row(data):
    fit = quick_fit(data, "y*", "x1", min_gain=0)
    same = fit.membership.to_numpy() @ fit.membership.to_numpy().T
    assert np.corrcoef(same.ravel(), fit.coclustering().to_numpy().ravel())[0, 1] > 0.9


def test_a_shared_file_does_not_place_a_rare_category(data, tmp_path):
    site = data["site"].cat.add_categories("z").mask(data.index == data.index[3], "z")
    fit = quick_fit(data.assign(site=site), "y*", "x1 + site", classes=2)
    shared = reloaded(fit, tmp_path / "shared.nc", rows=False)
    assert not shared.posterior.codebook.distribution
    assert shared.coefficients.xs("site[(rare 1)]", level="term")["mean"].isna().all()
    with pytest.warns(UserWarning, match="lacks a predictor"):
        assert shared.predict(data)[data["x1"].isna()].isna().all(axis=None)


def test_what_cannot_be_imputed_is_named(data):
    with pytest.raises(InputError, match="'x1' has no value"):
        prepare(data.assign(x1=np.nan), "y*", "x1")
    with pytest.raises(InputError, match="collinear"):
        prepare(data.assign(x2=12 * data["x1"]), "y*", "x1 + x2")
    with pytest.raises(InputError, match="'impute' or 'drop'"):
        prepare(data, "y*", "x1", missing_predictors="mean")
    asked = data.assign(x2=data["x2"].mask(data["site"] == "a"))
    finding = imputation_finding(quick_fit(asked, "y*", "x2 + site", classes=2).posterior)
    assert "Nobody whose site is a has a value of x2" in finding


def test_averages_over_the_respondents_allow_for_who_lacks_a_predictor():
    """Those who lack x1 are mostly of one class, so theirs is not like the others' x1."""
    data = bayeslcr.simulate(1, 3000)
    gaps = (data["y1"] == 1) & (data["y2"] == 1) | (data["y3"] == 1) & (data["y4"] == 1)
    fit = bayeslcr.fit(data.assign(x1=data["x1"].mask(gaps)), "y*", "x1,x2", classes=2)
    posterior, filled = fit.posterior, fit.posterior.dataset.completions.frame["x1"].to_numpy()
    true, error = data["x1"][gaps].mean(), data["x1"][gaps].sem()
    assert abs((posterior.averaging @ filled)[gaps].mean() - true) < 3 * error
    assert abs((posterior.dataset.completions.averaging() @ filled)[gaps].mean() - true) > 3 * error
