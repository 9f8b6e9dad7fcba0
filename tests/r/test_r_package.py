"""The R package passes R's own checks, and its fit is Python's."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bayeslcr

PACKAGE = Path(__file__).resolve().parents[2] / "r"
FIT = """
library(bayeslcr, lib.loc = "bayeslcr.Rcheck")
survey <- read.csv("survey.csv", na.strings = "")
survey$told_doctor_sleep <- survey$told_doctor_sleep == "Yes"
fit <- lca_fit(tired:concentration + told_doctor_sleep ~ age + sex, survey, classes = 2, seed = 7)
lca_save(fit, "fit.nc")
write.csv(fit$profiles, "profiles.csv", row.names = FALSE)
"""


def r(*arguments, folder):
    settings = {"RETICULATE_PYTHON": sys.executable, "_R_CHECK_FORCE_SUGGESTS_": "false"}
    # With a repository of its own, the check looks up no packages elsewhere.
    (folder / "src" / "contrib").mkdir(parents=True, exist_ok=True)
    (folder / "src" / "contrib" / "PACKAGES").touch()
    (folder / "profile.R").write_text(f"options(repos = c(CRAN = '{folder.as_uri()}'))\n")
    settings["R_PROFILE_USER"] = str(folder / "profile.R")
    done = subprocess.run(
        arguments, cwd=folder, env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(not shutil.which("Rscript"), reason="there is no R on PATH")
def test_it_passes_r_cmd_check_and_its_fit_equals_pythons(tmp_path):
    installed = r("Rscript", "-e", "cat(rownames(installed.packages()))", folder=tmp_path)
    if lacking := {"reticulate", "testthat"} - set(installed.split()):
        pytest.skip(f"R lacks {' and '.join(lacking)}")
    r("R", "CMD", "build", PACKAGE, folder=tmp_path)
    (archive,) = tmp_path.glob("*.tar.gz")
    checked = r("R", "CMD", "check", "--no-manual", archive.name, folder=tmp_path)
    assert "Status: OK" in checked, checked
    assert (tmp_path / "bayeslcr.Rcheck/bayeslcr/python/src/bayeslcr/r/calls.py").is_file()

    survey = bayeslcr.datasets.nhanes().head(400)
    survey.loc[survey.index[:20], "told_doctor_sleep"] = None
    survey.to_csv(tmp_path / "survey.csv")
    (tmp_path / "fit.R").write_text(FIT)
    r("Rscript", "fit.R", folder=tmp_path)
    told = survey["told_doctor_sleep"].map({"Yes": True, "No": False}).astype("boolean")
    items = "tired,appetite,bad_about_self,concentration,told_doctor_sleep"
    ours = bayeslcr.fit(
        survey.assign(told_doctor_sleep=told), items, "age + sex", classes=2, seed=7
    )
    theirs = bayeslcr.load(tmp_path / "fit.nc")
    for table in ("profiles", "coefficients", "missing"):
        pd.testing.assert_frame_equal(
            getattr(theirs, table), getattr(ours, table), check_exact=True
        )
    in_r = pd.read_csv(tmp_path / "profiles.csv", dtype={"answer": str})
    pd.testing.assert_frame_equal(in_r, ours.profiles.reset_index(), check_dtype=False)


def test_both_packages_have_one_version():
    description = (PACKAGE / "DESCRIPTION").read_text("utf-8")
    assert re.search(r"^Version: (.*)", description, re.MULTILINE)[1] == bayeslcr.__version__
