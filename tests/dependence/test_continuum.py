"""Types or a continuum, and the check of direct effects, in default runs."""

from functools import partial

import continuum as study
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import quick_fit, reloaded

import bayeslcr
from bayeslcr import Scenario
from bayeslcr.posterior.analysis.competing_models import CompetingModels
from bayeslcr.posterior.analysis.continuum import _against_one_trait

LEVELS = ("continuum", "ordered")
SHORT = {"draws": 50, "warmup": 50, "chains": 1, "select": "none"}
INDEPENDENT = {"types": "normal", "covariance": "diagonal"}


def made(design, rows, seed=1):
    return design(np.random.default_rng(seed), rows)


def fitted(data, classes, **options):
    return quick_fit(data, list(data), classes=classes, real=study.REAL, **SHORT | options)


def verdict(data, classes, **options):
    return fitted(data, classes, **options).continuum


def verdicts(data, classes, **options):
    """The verdict, and that of the test against one trait, which normal items may never reach."""
    fit = fitted(data, classes, **options)
    return fit.continuum, _against_one_trait(fit.posterior)


SCALE, TYPES = made(study.one_scale, 1000), made(study.patterns, 400)


def test_bands_of_one_scale_are_called_so_before_all_else(tmp_path):
    fit = quick_fit(SCALE, "y*", classes=3)
    assert fit.continuum.finding == "continuum" and fit.continuum.explained > 1
    assert "no sign of types" in fit.summary() and "--trait" in fit.continuum.verdict
    fit.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert (
        page.index("describes 3 classes")
        < page.index("no sign of types")
        < page.index("was set to 3")
    )
    assert reloaded(fit, tmp_path / "fit.nc", rows=False).continuum == fit.continuum


def test_classes_with_different_patterns_are_types():
    found = verdict(TYPES, 3)
    assert found.finding == "types" and found.explained < 0.7
    assert "only that one scale is not enough" in found.verdict and "several" not in found.verdict


@pytest.mark.parametrize("classes", [1, 2])
def test_too_few_classes_do_not_make_patterns_a_continuum(classes):
    assert verdict(TYPES, classes).finding not in LEVELS


def test_needless_classes_do_not_make_a_scale_cross():
    """In these data, two of seven classes cross by chance at the maximum of the likelihood."""
    assert verdict(made(study.one_scale, 300, seed=101), 7).finding == "continuum"


def test_two_clear_classes_on_a_few_tests_are_not_levels():
    """At the rate of 1 in 20 that is allowed, 2 or more of 5 have a probability of 0.02."""
    findings = [verdict(made(study.diagnostic_tests, 400, seed), 2).finding for seed in range(1, 6)]
    assert sum(finding in LEVELS for finding in findings) < 2


def test_two_classes_with_slight_dependence_are_not_levels():
    rng = np.random.default_rng(1)
    diseased = rng.random((20_000, 1)) < 0.3
    signal = np.where(diseased, 1.0, -1.2) + 0.45 * rng.normal(size=diseased.shape)
    fit = quick_fit(study.frame(1 * (signal > rng.normal(size=(20_000, 5)))), "y*", classes=2)
    models = CompetingModels.of(fit.posterior)
    further = models.gain(models.several_classes, over=models.two_classes)
    assert further.value > 2 * further.error and fit.continuum.finding not in LEVELS


def test_two_classes_are_types_where_the_data_can_tell():
    data = made(partial(study.by_class, shares=(0.6, 0.4), yes=[[0.1] * 10, [0.85] * 10]), 1000)
    found = verdict(data, 2)
    assert found.finding == "types" and found.explained > 0.85


def test_classes_in_order_are_levels():
    assert verdict(made(study.levels, 3000), 3).finding == "ordered"


def test_the_traits_misfit_to_graded_responses_makes_no_levels():
    found = verdict(made(partial(study.one_scale, items=8), 8000), 4)
    assert found.finding == "continuum" and found.explained < 1


def test_a_weak_scale_of_many_items_is_a_continuum():
    rng = np.random.default_rng(1)
    data = study.graded(rng, 0.4 * rng.normal(size=20_000), 10, [0.0])
    found = verdict(data, 2)
    assert found.finding == "continuum" and found.explained < 1.05


def test_classes_that_cross_are_types_though_a_trait_has_most_of_their_gain():
    found = verdict(made(study.crossing_classes, 2000), 4)
    assert found.finding == "types" and found.explained > 0.85 and "cross" in found.verdict


def test_measured_classes_that_cross_are_types():
    rng = np.random.default_rng(1)
    means = np.repeat([(0, 0, 0), (1.5, 1, 1), (3, 3, 1.5), (3, 1.5, 3)], 2, axis=1)
    classes = rng.choice(4, 1500, p=(0.45, 0.35, 0.1, 0.1))
    final, found = verdicts(study.frame(rng.normal(means[classes]).round(3)), 4, **INDEPENDENT)
    assert final.finding == found.finding == "types" and found.explained > 0.85


def test_a_repeated_question_does_not_make_a_scale_types():
    data = made(partial(study.one_scale, items=6), 2000)
    found = verdict(data.assign(again=data["y1"].where(data.index % 5 > 0, data["y2"])), 5)
    assert found.finding != "types" and found.explained < 0.85


@pytest.mark.parametrize(
    "name",
    ["floored-trait", "skewed-items", "floored-items", "overdispersed-counts"],
)
def test_one_scale_of_any_shape_is_no_types(name):
    design, rows, options = study.STUDIES[name]
    final, found = verdicts(made(design, rows), 3, covariance="diagonal", **options)
    assert final.finding in LEVELS
    assert found.finding in LEVELS and found.explained > 0.9 and "ranks" not in found.verdict


@pytest.mark.parametrize("name", ["skewed-trait", "floored-items"])
def test_nor_is_it_with_correlated_items(name):
    design, rows, options = study.STUDIES[name]
    assert verdict(made(design, rows), 2, covariance="full", **options).finding != "types"


@pytest.mark.parametrize("sign", [1, -1])
def test_the_trait_may_be_skewed_either_way(sign):
    data = sign * made(partial(study.measured_scale, of_trait=np.exp), 1500)
    found = verdict(data, 3, **INDEPENDENT)
    assert found.finding in LEVELS and found.explained > 0.95


@pytest.mark.parametrize(("data", "finding"), [(SCALE, "continuum"), (TYPES, "types")])
@pytest.mark.parametrize("shape", [4, 1e12], ids=["overdispersed", "poisson"])
def test_an_unrelated_large_count_changes_no_finding(data, finding, shape):
    rng = np.random.default_rng(0)
    visits = rng.poisson(rng.gamma(shape, 1e6 / shape, len(data)))
    found = verdict(data.assign(visits=visits), 3, **study.COUNT)
    assert found.finding == finding
    assert ("skew or spread of single items" in found.verdict) == (shape == 4)


MEASURED = made(study.measured_scale, 300)


@pytest.fixture(scope="module")
def untransformed():
    return verdicts(MEASURED, 2, **INDEPENDENT)


@settings(max_examples=3, deadline=None, derandomize=True)
@given(
    powers=st.lists(st.floats(0.1, 1.0), min_size=6, max_size=6),
    units=st.floats(1e-3, 1e6),
    order=st.permutations(list(MEASURED)),
)
def test_rising_transformations_of_measured_items_change_nothing(
    untransformed, powers, units, order
):
    found = verdicts(units * np.exp(MEASURED * powers)[order], 2, **INDEPENDENT)
    assert [each.finding for each in found] == [each.finding for each in untransformed]
    assert found[1].explained == pytest.approx(untransformed[1].explained, abs=0.002)


def test_reversed_items_change_nothing():
    turned = SCALE.assign(y1=3 - SCALE["y1"], y9=3 - SCALE["y9"])
    one, other = (verdict(data, 3) for data in (SCALE, turned))
    assert one.finding == other.finding
    assert one.explained == pytest.approx(other.explained, abs=0.002)


def test_copies_of_respondents_are_no_evidence_under_a_design():
    data = made(study.crossing_classes, 120)
    copies = pd.concat([data.assign(person=data.index)] * 25, ignore_index=True)
    assert (
        quick_fit(copies, "y*", classes=4, clusters="person", **SHORT).continuum.finding != "types"
    )


def test_independent_answers_are_no_continuum():
    found = verdict(study.frame(np.random.default_rng(1).integers(0, 2, (300, 6))), 1)
    assert found.finding == "unclear" and np.isnan(found.explained)


def test_items_with_no_known_order_do_not_enter_but_may_leave_it_unclear():
    words, rng = np.array(["cat", "dog", "fish"]), np.random.default_rng(1)
    noise = {f"w{at}": rng.choice(words, len(SCALE)) for at in range(3)}
    found = verdict(SCALE.assign(**noise), 3)
    assert found.finding == "continuum" and "leaves out 3 items" in found.verdict

    kinds = rng.integers(0, 3, len(SCALE))
    worded = {
        f"w{at}": np.where(
            rng.random(len(SCALE)) < 0.9, words[kinds], rng.choice(words, len(SCALE))
        )
        for at in range(8)
    }
    assert verdict(SCALE.assign(**worded), 3).finding == "unclear"
    assert verdict(pd.DataFrame(worded), 3).finding is None


PHQ = {"missing": [7, 9], "classes": 4}
DESIGN = {"weights": "wt", "strata": "stratum", "clusters": "psu"}


@pytest.mark.parametrize(
    ("file", "items", "options", "finding", "several"),
    [
        ("data/nhanes_2017_design.csv", "DPQ0[1-9]0", PHQ, "ordered", False),
        ("data/cesd.csv", "F1*", {"classes": 3}, "continuum", False),
        ("data/election.csv", "*[GB]", {"classes": 5}, "types", True),
        ("data/bfi.csv", "[ACENO][1-5]", {"classes": 5}, "types", True),
        ("studies/tests_hivtests.csv", "V*", {"counts": "count", "classes": 2}, "unclear", False),
        ("studies/multimorbidity.csv", "c_*", {"classes": 4}, "types", False),
        ("studies/multimorbidity.csv", "c_*", {"classes": 4} | DESIGN, "types", False),
    ],
    ids=["phq", "cesd", "election", "bfi", "hiv", "multimorbidity", "multimorbidity-design"],
)
def test_real_surveys(shared, file, items, options, finding, several):
    found = quick_fit(shared / file, items, **SHORT | options).continuum
    assert found.finding == finding and ("several scales" in found.verdict) == several


@pytest.mark.parametrize("classes", ["auto", 2])
def test_one_item_that_differs_by_group_makes_no_classes(classes):
    truth = Scenario([[(0.5, 0.5)]] * 6, [(0.0, 0.0)], direct={"y1": 2.0})
    fit = quick_fit(bayeslcr.simulate(truth, 600), "y*", "x1", classes=classes)
    assert fit.lacks_evidence
    assert list(fit.checks.direct.query("flagged").index) == [("x1", "y1")]
    assert "direct='x1' (--direct x1)" in fit.checks.verdict


def test_a_number_that_acts_on_an_item_is_flagged_and_one_that_does_not_is_not():
    data = bayeslcr.simulate(1, 600)
    data["y8"] = np.where(data["x5"] > 0.3, 3, data["y8"])
    checks = quick_fit(data, "y*", "x1,x2,x5", classes=2).checks
    assert list(checks.direct.query("flagged").index) == [("x5", "y8")]
    assert "cut x5 into a few groups" in checks.verdict
