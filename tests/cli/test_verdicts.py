"""Output that rests on an unconverged fit ends in its verdict, and in status 3."""

import numpy as np
import pandas as pd
import pytest
from reported import regression, survey, unconverged

import bayeslcr
from bayeslcr.cli import main
from bayeslcr.cli.comparing import comparison_text
from bayeslcr.cli.verdicts import comparison_failure

SHORT = "--draws 20 --chains 2 --warmup 50"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(bayeslcr.Fit, "report", lambda fit, path, combine=None: None)
    bayeslcr.simulate(1, 200).to_csv("data.csv", index=False)
    survey(items=25).to_csv("new.csv")
    unconverged().save("short.nc")


@pytest.mark.parametrize(
    "line",
    [
        f"fit data.csv --items y* --classes 2 {SHORT}",
        f"fit data.csv --items y* --two-stage {SHORT}",
        f"compare data.csv --items y* --classes 2 {SHORT}",
        "extend short.nc --draws 5 --out results",
        "demo --out results",
        "report short.nc",
        "predict short.nc new.csv --out results/p.csv",
    ],
)
def test_the_verdict_comes_last(line, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(bayeslcr, "fit", lambda *arguments, **options: unconverged())  # for demo
    assert main(line.split()) == 3
    assert capsys.readouterr().out.split("\n\n")[-1].startswith("NOT CONVERGED")
    assert line.startswith("report") or any((tmp_path / "results").iterdir())


def test_a_converged_fit_gives_status_0(capsys):
    regression().save("long.nc")
    assert main(["report", "long.nc"]) == 0
    assert "NOT CONVERGED" not in capsys.readouterr().out


@pytest.fixture
def table():
    numbers = ["gain", "aic", "bic", "loo", "loo_difference", "loo_difference_se", "entropy"]
    table = pd.DataFrame(-123456.789, pd.Index(range(1, 9), name="classes"), numbers)
    table = table.assign(probability=np.nan, respondents=50_000, probability_converged=True)
    table = table.assign(recommended=table.index == 3, converged=table.index != 8)
    table.attrs["verdict"] = "Findings."
    return table


def test_a_comparison_has_one_line_for_each_number(table):
    heading, *lines = comparison_text(table).split("\n\n")[1].splitlines()
    assert len(lines) == 8 and max(map(len, lines)) <= 100
    assert "gain" in heading and "probability" not in heading
    assert lines[2].endswith("recommended") and lines[7].endswith("not converged")
    assert "probability" in comparison_text(table.assign(probability=0.1))
    assert "gain" not in comparison_text(table.drop(columns=["gain", "recommended"]))


def test_any_fit_of_a_comparison_can_fail_it(table):
    assert "with 8 classes" in comparison_failure(table)
    assert not comparison_failure(table.assign(converged=True))
    assert comparison_failure(table.assign(converged=True, probability_converged=False))
