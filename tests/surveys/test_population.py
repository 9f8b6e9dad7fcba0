"""Fits under a survey's design."""

import json
import shlex

import numpy as np
import pandas as pd
import populations as study
import pytest
from studies import quick_fit, reloaded

import bayeslcr
from bayeslcr import InputError, Priors
from bayeslcr.cli import main
from bayeslcr.report.choice import comparison
from bayeslcr.storage import netcdf

ITEMS, DESIGN = study.ITEMS, study.DESIGN
LONG = {"classes": 3, "draws": 1000, "chains": 2}
RATIO_ERROR = 0.027  # Monte Carlo error in the largest ratio of sds on NHANES, whose limit is 1.59
TABLES = ["shares", "profiles", "means", "coefficients", "selected_coefficients", "design_effects"]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    return study.with_gaps(rng, study.survey_sample(rng)).reset_index(drop=True)


@pytest.fixture(scope="module")
def fit(data):
    extras = {"outcomes": "score,ill", "adjust_for": "x2", "subscales": {"s": "y1,y2"}}
    return quick_fit(data, ITEMS, "x1 + x2 + noise", **extras, **LONG, **DESIGN)


@pytest.fixture(scope="module")
def people():
    return study.people(np.random.default_rng(2), np.random.default_rng(3).normal(size=800))


def everything(fit):
    at = fit.class_probabilities({"x2": [1.0]})
    effects = fit.marginal_effects
    tables = [fit.shares, fit.profiles, fit.means, fit.coefficients, at, effects, fit.outcomes]
    return [table[["mean", "sd", "lower", "upper"]] for table in (*tables, fit.subscale_profiles)]


@pytest.mark.parametrize("classes", [2, 3])
def test_nhanes_agrees_with_the_jackknife(shared, classes):
    reference = json.loads((shared / "reference" / "survey.json").read_text())
    design = {name: reference[name] for name in DESIGN}
    path, options = shared / "data" / reference["file"], {"classes": classes, "missing": [7, 9]}
    fit = bayeslcr.fit(
        path, "DPQ0[1-9]0", reference["predictors"], progress=False, **options, **design
    )
    assert fit.provenance.rows_used == reference["rows"]
    assert fit.survey_design.degrees_of_freedom == reference["design_degrees_of_freedom"]
    for name, (mean, error, _) in reference["classes"][str(classes)].items():
        term, group = name.split()
        row = (
            fit.shares.loc[int(group)]
            if term == "share"
            else fit.coefficients.loc[int(group), term]
        )
        assert abs(row["mean"] - mean) < 0.75 * error
        assert 0.8 < row["sd"] / error < {2: 1.25, 3: 1.6 + 3 * RATIO_ERROR}[classes]


def test_weights_correct_the_shares(data, fit):
    truth = study.truth(True)["shares"]
    assert np.all(np.abs(fit.shares["mean"] - truth) < 3 * fit.shares["sd"])
    plain = quick_fit(data, ITEMS, classes=3).shares
    assert np.max(np.abs(plain["mean"] - truth) / plain["sd"]) > 3
    assert fit.classification.misclassification.sum(axis=1).to_numpy() == pytest.approx(1)


@pytest.mark.parametrize("steps", [1, 2])
def test_repeating_every_respondent_in_a_cluster_adds_nothing(people, steps):
    options = {"outcomes": "score", "subscales": {"s": "y1,y2"}, "steps": steps, **LONG}
    once = quick_fit(people, ITEMS, "x1 + x2", select="predictors", **options)
    visits = pd.concat([people.reset_index(names="person")] * 5, ignore_index=True)
    repeated = quick_fit(visits, ITEMS, "x1 + x2", clusters="person", **options)
    for one, other in zip(everything(once), everything(repeated), strict=True):
        widths = (other["upper"] - other["lower"]) / (one["upper"] - one["lower"])
        assert 0.85 < (other["sd"] / one["sd"]).median() < 1.3 and 0.85 < widths.median() < 1.3
    assert 4 < repeated.design_effects["design_effect"].median() < 7
    tests = [fit.outcome_tests["f"].item() for fit in (once, repeated)]
    assert tests[1] == pytest.approx(tests[0], 0.35)
    gains = repeated.class_choice.loc[4]
    assert gains["gain"] < 2 * gains["gain_se"]
    checks = repeated.checks
    assert not (checks.pairs["flagged"].any() or checks.direct["flagged"].any())


def test_repeating_noise_makes_no_classes():
    noise = pd.DataFrame(np.random.default_rng(0).integers(1, 4, (150, 8)), columns=ITEMS)
    visits = pd.concat([noise.reset_index(names="person")] * 8, ignore_index=True)
    assert len(quick_fit(visits, ITEMS, clusters="person").classes) == 1
    assert quick_fit(visits, ITEMS, classes=2, clusters="person").lacks_evidence
    assert not quick_fit(visits, ITEMS, classes=2).lacks_evidence


def test_the_checks_see_misfit_under_a_design(data):
    rng = np.random.default_rng(0)
    copied = data.assign(y2=data["y2"].mask(rng.random(len(data)) < 0.3, data["y1"]))
    copied["y5"] = copied["y5"].mask((data["x2"] > 0) & (rng.random(len(data)) < 0.4), 0)
    checks = quick_fit(copied, ITEMS, "x2", classes=3, **DESIGN).checks
    assert checks.pairs.loc[("y1", "y2"), "flagged"] and checks.direct.loc[("x2", "y5"), "flagged"]
    assert "cut x2 into a few groups, and name that column in direct=" in checks.verdict


def test_equal_weights_are_no_design_and_nearly_equal_ones_agree(people):
    people = people.assign(noise=np.random.default_rng(0).normal(size=len(people)), w=7.5)
    formula = "x1 + x2 * noise"
    plain, equal = (quick_fit(people, ITEMS, formula, weights=w, **LONG) for w in (None, "w"))
    assert equal.coefficients.equals(plain.coefficients) and "all equal" in equal.summary()
    nearly = quick_fit(
        people.assign(w=1 + people.index % 2 / 100), ITEMS, formula, weights="w", **LONG
    )
    for name in ("shares", "profiles", "coefficients"):
        one, other = getattr(plain, name), getattr(nearly, name)
        assert ((one["mean"] - other["mean"]).abs() / one["sd"]).max() < 0.4
        assert 0.9 < (other["sd"] / one["sd"]).median() < 1.2
    np.testing.assert_allclose(nearly.predictor_inclusion, plain.predictor_inclusion, atol=0.1)
    one, other = (fit.selected_coefficients.xs("x1", level="term") for fit in (plain, nearly))
    assert ((one["mean"] - other["mean"]).abs() / one["sd"]).max() < 0.4


def test_selection_discounts_each_term_by_its_own_design_effect():
    """Clusters differ greatly in their classes, so what is true of a cluster seems to count."""
    rng = np.random.default_rng(0)
    cluster = np.arange(24 * 150) // 150
    data = study.people(rng, np.zeros(len(cluster)), rng.normal(size=(24, 4))[cluster])
    data[[f"n{at}" for at in range(3)]] = rng.normal(size=(24, 3))[cluster]
    options = {"predictors": "x1 + n0 + n1 + n2", "keep": "n2", **LONG}
    blind = quick_fit(data, ITEMS, **options).predictor_inclusion
    aware = quick_fit(data.assign(c=cluster), ITEMS, clusters="c", **options).predictor_inclusion
    assert blind[["n0", "n1"]].max() > 0.99 and aware[["n0", "n1"]].max() < 0.8
    assert aware["x1"] > 0.99 and aware["n2"] == 1


def test_it_is_saved_whole_and_goes_on(data, fit, tmp_path):
    again, shared = (reloaded(fit, tmp_path / f"{rows}.nc", rows) for rows in (True, False))
    for other, name in ((other, name) for other in (again, shared) for name in TABLES):
        pd.testing.assert_frame_equal(getattr(other, name), getattr(fit, name))
    assert again.outcomes.equals(fit.outcomes) and again.outcome_tests.equals(fit.outcome_tests)
    assert shared.survey_design == fit.survey_design and shared.missing.equals(fit.missing)
    assert not any(
        key.startswith(("rows/", "units/")) for key in netcdf.read(tmp_path / "False.nc")[1]
    )
    longer = again.extend(50, progress=False)
    assert longer.coefficients.equals(fit.extend(50, progress=False).coefficients)
    np.testing.assert_allclose(longer.coefficients["sd"], fit.coefficients["sd"], 0.15)
    assert fit.with_outcomes(data, "score,ill", adjust_for="x2").outcomes.equals(fit.outcomes)


def test_a_shared_file_has_no_respondents_likelihood(people, tmp_path):
    few = people.head(200).assign(w=1 + np.arange(200) % 3)
    fit = quick_fit(few, ITEMS, classes=2, weights="w")
    own = fit.posterior.draws.influence.T

    def closest(other):
        """To each respondent's own contrast."""
        return np.abs(np.corrcoef(own, other.posterior.draws.influence.T)[:200, 200:]).max(axis=1)

    whole, shared = (reloaded(fit, tmp_path / f"{rows}.nc", rows) for rows in (True, False))
    assert closest(whole).min() > 0.999 and np.quantile(closest(shared), 0.9) < 0.8
    np.testing.assert_allclose(shared.profiles, fit.profiles, 1e-4)


def test_arviz_gets_the_designs_intervals(fit):
    tree = fit.to_arviz()
    ends = tree.posterior["share"].quantile([0.025, 0.975], ["chain", "draw"]).T
    np.testing.assert_allclose(ends, fit.shares[["lower", "upper"]], atol=0.01)
    assert not hasattr(tree, "log_likelihood")


def test_the_command_reports_the_design_and_repeats(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data.to_csv("survey.csv", index=False)
    words = "--weights weight --strata stratum --clusters cluster --outcomes score --adjust-for x2"
    command = (
        f"fit survey.csv --items y* --predictors x1 --classes 3 --steps 2 --compare 2-3 {words}"
    )
    assert main([*shlex.split(command), "--draws", "100", "--no-progress"]) == 3
    page = (tmp_path / "results" / "report.html").read_text("utf-8")
    for text in (
        "20 strata",
        "60 clusters",
        "40 degrees of freedom",
        "Design effects",
        "--steps 2",
    ):
        assert text in page
    assert all(option in page for option in words.replace(" --", "|--").split("|"))
    assert pd.read_csv("results/tables/compare.csv")["loo"].isna().all()
    assert len(pd.read_csv("results/tables/design_effects.csv")) == 5


def test_every_item_type_and_a_trait_take_a_design():
    data = bayeslcr.simulate(3, 300)
    data["w"] = np.random.default_rng(0).gamma(2.0, size=len(data))
    options = {"types": data.attrs["types"], "classes": 2, "trait": True, "weights": "w"}
    fit = quick_fit(data, "y*", **options)
    own = study.without_variance(fit)
    for name in ("means", "sds", "loadings"):
        ratios = getattr(fit, name)["sd"] / getattr(own, name)["sd"]
        assert ratios.min() >= 1 and 1.05 < ratios.median() < 2
    assert (fit.sds["lower"] > 0).all() and len(fit.checks.items)


def test_the_cshq_takes_a_design():
    data = bayeslcr.cshq.simulate(200)
    data = data.assign(w=1 + (data["asd"] == data["asd"].iloc[0]) * 4, school=np.arange(200) % 20)
    options = {"classes": 2, "draws": 50, "progress": False, "where": "school != 3"}
    with pytest.warns(bayeslcr.ConvergenceWarning):
        fit = bayeslcr.cshq.fit(data, "age", weights="w", clusters="school", **options)
    assert (fit.survey_design.unit_count, fit.survey_design.degrees_of_freedom) == (20, 18)
    scores = bayeslcr.cshq.score(data)[data["school"] != 3].dropna(subset="total")
    wanted = np.average(scores["total"] > 41, weights=data.loc[scores.index, "w"])
    assert fit.extra_tables["cshq_prevalence"].table["percent"].iloc[0] == pytest.approx(
        100 * wanted
    )


@pytest.mark.parametrize(
    "options",
    [
        {"min_gain": 0},
        {"classes": "dp"},
        {"predictors": "x2", "sampler": "polya-gamma"},
        {"predictors": "x2", "priors": Priors.paper()},
    ],
    ids=str,
)
def test_what_cannot_allow_for_a_design_is_refused_by_name(data, options):
    with pytest.raises(InputError, match=r"clusters= \(--clusters\)"):
        quick_fit(data, ITEMS, clusters="cluster", **options)


def test_the_cshq_reads_a_designs_missing_codes():
    data = bayeslcr.cshq.simulate(60).assign(c=[-9, 1, 2, 3] * 15)
    with pytest.raises(InputError, match="no cluster for 15 rows"):
        bayeslcr.cshq.fit(data, clusters="c", missing={"c": [-9]})


def test_a_shared_file_has_no_respondents_predictor(tmp_path):
    data = bayeslcr.simulate(1, 200).assign(pay=0.0, w=1.0)
    data.iloc[:7, -2:] = np.column_stack(
        [[1937, 1100, 1210, 1320, 1430, 1540, 1650], [45, *[1] * 6]]
    )
    fit = quick_fit(data, "y*", "pay", classes=2, weights="w", real={"w": 45, "pay": "(extreme)"})
    fit.save(tmp_path / "shared.nc", rows=False)
    (pay,) = netcdf.read(tmp_path / "shared.nc")[0]["codebook"]["distribution"]["conditionals"]
    assert len(pay["edges"]) == 1 and not {1937, 1100 / 2} & {*pay["values"], *pay["edges"]}


def test_every_criterion_follows_from_its_row_and_no_weights_are_made_up():
    people = bayeslcr.simulate(1, 100).reset_index(names="person")
    visits = pd.concat([people] * 3, ignore_index=True)
    options = {"clusters": "person", "draws": 20, "warmup": 40, "progress": False}
    with pytest.warns(bayeslcr.ConvergenceWarning):
        table = bayeslcr.compare(visits, "y*", [1, 2], **options)
    deviance = -2 * table["log_likelihood"] / table["design_effect"]
    assert table["design_effect"].min() > 2
    np.testing.assert_allclose(table["aic"], deviance + 2 * table["parameters"])
    size = table["respondents"] / table["design_effect"]
    np.testing.assert_allclose(table["bic"], deviance + np.log(size) * table["parameters"])
    assert "design-adjusted" in table.attrs["verdict"] and "weight" not in table.attrs["verdict"]
    fit = quick_fit(visits, "y*", classes=2, clusters="person").with_comparison(table)
    (printed,) = comparison(fit.posterior)
    assert "Design effect" in printed.head and "weight" not in printed.note
