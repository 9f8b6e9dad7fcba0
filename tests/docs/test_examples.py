"""The examples in the manual and the README run as written, and their fits converge."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import bayeslcr
from bayeslcr import cshq
from bayeslcr.cli import main

ROOT = Path(__file__).resolve().parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *sorted((ROOT / "docs").glob("*.md")),
    *sorted((ROOT / "validation").glob("*.md")),
]
RUN = ("python", "sh")
NOT_RUN = ("text", "{.python .no-run}", "{.sh .no-run}", "{.r .no-run}")


def blocks(page):
    """Each fenced block's label and code. Blank lines put the code at its line in the page."""
    text = page.read_text("utf-8")
    return [
        (found[1], "\n" * text.count("\n", 0, found.start(2)) + found[2])
        for found in re.finditer(r"^ *```(.*)\n((?s:.*?))^ *```$", text, re.MULTILINE)
    ]


def write_survey(path):
    """Three clear classes, with the columns that the examples name."""
    usual = np.full((3, 3), 0.08) + 0.76 * np.eye(3)
    items = [usual] * 4 + [usual[[0, 0, 2]]] * 5  # Two are closer, so two classes have one mode.
    scenario = bayeslcr.Scenario(items, [[0, 0, 0], [-0.3, 0.8, 0], [-0.6, -0.8, 0.8]])
    drawn, rng = bayeslcr.simulate(scenario, 240), np.random.default_rng(0)
    words = {1: "never", 2: "sometimes", 3: "always"}
    survey = drawn.filter(like="y").rename(columns=lambda name: f"q{name[1:]}").map(words.get)
    survey["age"] = (45 + 8 * drawn["x1"]).round()
    survey["sex"] = np.where(drawn["x2"] > 0, "Female", "Male")
    survey["grade"] = rng.normal(drawn["true_class"]).round(1)
    survey["referred"] = rng.choice(["yes", "no"], len(survey))
    survey.to_csv(path, index=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write_survey(tmp_path / "survey.csv")
    cshq.simulate().to_csv(tmp_path / "sleep.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_block_says_whether_it_runs(page):
    assert {label for label, _ in blocks(page)} <= {*RUN, *NOT_RUN}


@pytest.mark.filterwarnings("error::bayeslcr.errors.ConvergenceWarning")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(label in RUN for label, _ in blocks(page))],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_examples_run(page, folder):
    names = {}
    for label, code in blocks(page):
        if label == "python":
            exec(compile(code, page, "exec"), names)
        elif label == "sh":
            for line in code.replace("\\\n", " ").strip().splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "bayeslcr", f"only bayeslcr is run; mark this .no-run: {line}"
                assert main(arguments) == 0, line
    for summary in folder.rglob("summary.json"):
        assert json.loads(summary.read_text())["converged"], summary
