"""Types or a continuum, and the check of direct effects, in default runs."""

import links as study
import numpy as np
import pytest
from studies import quick_fit, reloaded

import bayeslcr
from bayeslcr import Scenario

SCALE = bayeslcr.simulate(study.one_scale(), 1000)
TYPES = bayeslcr.simulate(Scenario(study.patterns(12, 3, 0.6), study.SHARES), 400)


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
    found = quick_fit(TYPES, "y*", classes=3).continuum
    assert found.finding == "types" and found.explained < 0.6
    assert "only that one scale is not enough" in found.verdict and "several" not in found.verdict


def test_reversed_items_change_nothing():
    turned = SCALE.assign(y1=5 - SCALE["y1"], y9=5 - SCALE["y9"])
    one, other = (quick_fit(data, "y*", classes=2).continuum for data in (SCALE, turned))
    assert one.explained == pytest.approx(other.explained, abs=0.002)


def test_items_with_no_known_order_do_not_enter():
    words = np.array(["", "cat", "dog", "fish"])
    worded = {f"w{at}": words[TYPES[f"y{at}"]] for at in range(1, 13)}
    fit = quick_fit(SCALE[:400].assign(**worded), "y*,w*", classes=3, select="none")
    assert fit.continuum.finding == "continuum" and "leaves out 12 items" in fit.continuum.verdict
    assert quick_fit(TYPES.assign(**worded), "w*", classes=3).continuum.finding is None


def test_profiles_of_one_factor_are_no_types():
    truth = Scenario(
        [Scenario.measured("normal", [0], [1])] * 5,
        [(0,)],
        loadings={f"y{at}": 1 for at in range(1, 6)},
    )
    fit = quick_fit(bayeslcr.simulate(truth, 500), "y*", types="normal", classes=3)
    assert fit.continuum.finding == "continuum" and fit.continuum.explained > 1


@pytest.mark.parametrize(
    ("file", "items", "options", "finding", "several"),
    [
        (
            "nhanes_2017_design.csv",
            "DPQ0[1-9]0",
            {"missing": [7, 9], "classes": 3},
            "ordered",
            False,
        ),
        ("election.csv", "*[GB]", {"classes": 5}, "types", True),
        ("bfi.csv", "[ACENO][1-5]", {"classes": 5}, "types", True),
    ],
    ids=["phq", "election", "bfi"],
)
def test_real_surveys(shared, file, items, options, finding, several):
    found = quick_fit(shared / "data" / file, items, **options).continuum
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
