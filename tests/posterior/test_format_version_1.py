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


@pytest.fixture(scope="module")
def fit():
    return bayeslcr.load(FOLDER / "version-1.nc")


@pytest.mark.parametrize("name", EXPECTED["tables"])
def test_its_tables_are_as_they_were(fit, name):
    wanted = np.array(EXPECTED["tables"][name], float)
    np.testing.assert_allclose(getattr(fit, name).to_numpy(float), wanted, rtol=1e-4, atol=1e-5)


def test_its_names_and_rows_are_kept(fit):
    assert list(fit.classes) == ["well", "unwell"] and fit.reference == 1
    assert list(fit.excluded.index) == ["002"] and fit.membership.index[6] == "007"
    assert fit.partition("exact").dropna().tolist() == EXPECTED["partition"]
    assert list(fit.extras.outcomes) == ["x3"] and list(fit.subscale_scores) == ["first"]


def test_it_predicts_reports_and_goes_on(fit, tmp_path):
    new = fit.predict(FOLDER / "version-1.csv")
    np.testing.assert_allclose(
        new, np.array(EXPECTED["tables"]["membership"], float)[:3], atol=1e-5
    )
    fit.report(tmp_path / "report.html")
    assert "unwell" in (tmp_path / "report.html").read_text("utf-8")
    assert fit.extend(10).run.kept == fit.run.kept + 10
