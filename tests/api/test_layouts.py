"""The options for a file's layout reach new rows, outcomes, the CSHQ and the report."""

import numpy as np
import pandas as pd
import pytest
from reported import quick, survey

from bayeslcr import cshq
from bayeslcr.cli import main
from bayeslcr.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::bayeslcr.ConvergenceWarning")
SHORT = {"classes": 2, "draws": 20, "warmup": 20, "progress": False}


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = survey(rows=120)[["q1", "q2", "q3"]].assign(
        visit=[1, 2] * 60,
        race=[1, 2, 3, 4, 5] * 24,
        box=["x", None, None] * 40,
        pets=["cat;dog", "dog", "cat", "fish;cat", "fish"] * 24,
    )
    data.to_csv("bare.csv", index=False, header=False)
    return data


def test_new_rows_and_outcomes(data):
    fit = quick("bare.csv", "v[1-3]", classes=2, header=False, where="v4 == 1")
    assert fit.predict("bare.csv").iloc[:, 0].notna().tolist() == [True, False] * 60
    assert fit.predict("bare.csv", where="").notna().all(axis=None)
    later = fit.with_outcomes("bare.csv", "v6,v7", ticks="v6", split="v7")
    assert list(later.posterior.attachments.outcomes) == ["v6", "v7_cat", "v7_dog", "v7_fish"]
    assert (later.posterior.attachments.outcomes["v6"] == "Yes").sum() == 20

    fit.save("fit.nc")
    data.assign(q1=data["q1"].mask(data.index == 1, 99)).to_csv(
        "new.csv", index=False, header=False
    )
    command = ["predict", "fit.nc", "new.csv", "--where", "v4 == 2"]
    assert main(command) == 2
    assert main([*command, "--missing", "v1=99"]) in (0, 3)
    assert pd.read_csv("predictions.csv").iloc[:, 1].notna().tolist() == [False, True] * 60


def test_codes_taken_as_numbers_are_named(data):
    fit = quick(data, "q*", "race", classes=2)
    fit.report("report.html")
    with open("report.html", encoding="utf-8") as page:
        for text in (str(fit), page.read()):
            assert "race has only 5 values, and was taken as a number" in " ".join(text.split())
    assert "as a number" not in str(quick(data, "q*", "C(race)", classes=2))


def test_the_cshq_takes_one_visit(data):
    first = cshq.simulate().reset_index(drop=True).rename_axis("child").reset_index()
    first["nap"] = np.resize(["x", None], len(first))
    both = pd.concat([first.assign(visit=1), first.assign(visit=2, BR1="?")], ignore_index=True)
    with pytest.raises(InputError, match='--ticks nap --where "visit == 1"'):
        cshq.fit(both, "nap", id="child", **SHORT)
    fit = cshq.fit(both, "nap", id="child", where="visit == 1", ticks="nap", **SHORT)
    alone = cshq.fit(first, "nap", id="child", ticks="nap", **SHORT)
    pd.testing.assert_frame_equal(fit.profiles, alone.profiles)
    assert fit.extra_tables["cshq_cutoff"].table.equals(alone.extra_tables["cshq_cutoff"].table)
    assert fit.provenance.exclusions["outside the rows chosen"] == len(first)
    assert cshq.score(both, where="visit == 1")["total"][len(first) :].isna().all()
    both.to_csv("both.csv", index=False)
    assert main(["cshq", "both.csv", "--score-only", "--where", "visit == 1"]) == 0
