"""A fit saved in format version 1 must open, whole, in every later version.

Never remake the files in ``saved/``. The JSON has what the fit gave when it was saved.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import bayeslcr

pytestmark = pytest.mark.filterwarnings("ignore::bayeslcr.ConvergenceWarning")

FOLDER = Path(__file__).with_name("saved")
EXPECTED = json.loads((FOLDER / "version-1.json").read_text())
KINDS = json.loads((FOLDER / "version-1-kinds.json").read_text())


@pytest.fixture(scope="module")
def fit():
    return bayeslcr.load(FOLDER / "version-1.nc")


def assert_as_it_was(fit, name, saved):
    """The coefficients of then are the selected ones of now, whose intercept was mended."""
    table = getattr(fit, "selected_coefficients" if name == "coefficients" else name)
    wanted, rows = np.array(saved, float).reshape(table.shape), np.ones(len(table), bool)
    if name == "coefficients":
        rows = table.index.get_level_values("term") != "Intercept"
    np.testing.assert_allclose(table.to_numpy(float)[rows], wanted[rows], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", EXPECTED["tables"])
def test_its_tables_are_as_they_were(fit, name):
    assert_as_it_was(fit, name, EXPECTED["tables"][name])


def test_its_names_and_rows_are_kept(fit):
    assert list(fit.classes) == ["well", "unwell"] and fit.posterior.reference == 1
    assert list(fit.excluded.index) == ["002"] and fit.membership.index[6] == "007"
    assert fit.partition("exact").dropna().tolist() == EXPECTED["partition"]
    assert list(fit.posterior.attachments.outcomes) == ["x3"] and list(fit.subscale_scores) == [
        "first"
    ]


def test_it_predicts_reports_and_goes_on(fit, tmp_path):
    new = fit.predict(FOLDER / "version-1.csv")
    np.testing.assert_allclose(
        new, np.array(EXPECTED["tables"]["membership"], float)[:3], atol=1e-5
    )
    fit.report(tmp_path / "report.html")
    assert "unwell" in (tmp_path / "report.html").read_text("utf-8")
    assert fit.extend(10).posterior.run.kept == fit.posterior.run.kept + 10


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_opens_reports_and_is_saved_again(kind, tmp_path):
    fit = bayeslcr.load(FOLDER / f"version-1-{kind}.nc")
    for name, saved in KINDS[kind].items():
        assert_as_it_was(fit, name, saved)
    assert fit.class_choice.empty and fit.solutions.empty
    fit.report(tmp_path / "report.html")
    fit.save(tmp_path / "again.nc")
    again = bayeslcr.load(tmp_path / "again.nc")
    np.testing.assert_array_equal(again.coefficients, fit.coefficients)
    if kind != "no-rows":
        assert again.extend(5).posterior.run.kept == fit.posterior.run.kept + 5


def test_its_model_stays_the_one_that_was_fitted():
    specification = bayeslcr.load(FOLDER / "version-1-auto.nc").specification
    assert specification.min_gain == 0
    assert specification.priors.coefficient_sd == {"x1": 1.0, "x5": 2.5}


def test_coefficients_are_adjusted_from_the_rows_and_never_guessed_without_them(fit):
    assert not fit.posterior.draws.terms.all() and fit.posterior.adjusted.terms.all()
    assert fit.coefficients["mean"].notna().all()
    bare = bayeslcr.load(FOLDER / "version-1-no-rows.nc")
    assert bare.coefficients["mean"].isna().all()
    assert bare.selected_coefficients.loc[(2, "x1"), "mean"] > -np.inf
    with pytest.raises(bayeslcr.InputError, match="too few draws with every predictor"):
        bare.class_probabilities({"x1": 0, "x5": 3})
