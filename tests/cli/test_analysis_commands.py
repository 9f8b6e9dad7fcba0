import subprocess
import sys

import pandas as pd
import pytest

import bayeslcr
from bayeslcr.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::bayeslcr.ConvergenceWarning")

QUICK = "--draws 100 --chains 2 --warmup 100"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bayeslcr.simulate(1, 200).to_csv("data.csv", index=False)


@pytest.fixture
def no_report(monkeypatch):
    """Drawing the plots takes most of a command's time, and the report has its own tests."""
    monkeypatch.setattr(bayeslcr.Fit, "report", lambda fit, path, combine=None: None)


def run(line):
    return main(line.split())


def test_compare_keeps_earlier_results(capsys):
    line = f"compare data.csv --items y* {QUICK} --classes"
    assert run(f"{line} 1-2") == 3
    assert capsys.readouterr().out.startswith("NOT CONVERGED")
    assert run(f"{line} 1") == 2 and "--force" in capsys.readouterr().err
    assert run(f"{line} 3-1 --force") == 2 and "range or a list" in capsys.readouterr().err
    assert pd.read_csv("results/compare.csv")["classes"].tolist() == [1, 2]
    assert run(f"{line} 1 --force") in (0, 3) and len(pd.read_csv("results/compare.csv")) == 1


def test_fit_saves_all_that_was_asked_for(no_report):
    attachments = "--outcomes x2 --subscales a=y1,-y2 --subscales b=y3 --compare 1,2"
    assert run(f"fit data.csv --items y* --two-stage {attachments} {QUICK}") == 3
    fit = bayeslcr.load("results/fit.nc")
    assert set(fit.extra_tables) == {"two_stage", "compare"}
    assert list(fit.subscale_scores) == ["a", "b"] and len(fit.outcomes) == len(fit.classes)


def test_cshq_scores_and_fits(no_report, capsys):
    data = bayeslcr.cshq.simulate(120).rename(columns={"BR1": "bed, time", "P1": "q12"})
    data.to_csv("cshq.csv")
    line = ["cshq", "cshq.csv", "--id", "child", "--columns", "BR1=bed, time,P1=q12"]
    assert main([*line, "--score-only"]) == 0 and "Exactly 41" in capsys.readouterr().out
    assert main([*line, "--score-only"]) == 2
    assert main([*line, *f"--classes 2 --predictors asd {QUICK}".split()]) == 3
    scores = [pd.read_csv(f"results/{place}cshq_scores.csv") for place in ("", "tables/")]
    pd.testing.assert_frame_equal(*scores)
    assert "mean_age" in pd.read_csv("results/tables/cshq_classes.csv")


def test_the_demo_says_that_it_is_simulated(tmp_path, capsys):
    assert run("demo cshq --out demo") == 0
    printed = capsys.readouterr().out
    assert printed.startswith("Converged") and "SIMULATED" in printed
    for name in ("report.html", "summary.json", "tables/00-NOTE.txt"):
        assert "SIMULATED" in (tmp_path / "demo" / name).read_text("utf-8")


def test_help_imports_nothing_heavy():
    code = "import sys, bayeslcr.cli as c; c.main(['--help']); sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
