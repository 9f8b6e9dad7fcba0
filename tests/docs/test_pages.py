"""The manual names everything that is public, and the README leads to every page."""

import inspect
import re
from dataclasses import fields
from pathlib import Path

import pytest

import bayeslcr
from bayeslcr.cli import app
from bayeslcr.model.priors import TEST_MEASURES
from bayeslcr.report.plots import Plots

ROOT = Path(__file__).resolve().parents[2]
PRIORS = {own.name for own in fields(bayeslcr.Priors)}


def members(kind):
    return {name for name in dir(kind) if not name.startswith("_")}


def named_in(page, section):
    """The names that start a piece of inline code, under one heading."""
    text = (ROOT / "docs" / page).read_text("utf-8").split(f"\n## {section}\n")[1].split("\n## ")[0]
    text = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    return {re.split(r"[(.=]", code)[0] for code in re.findall(r"`([^`]+)`", text)}


@pytest.mark.parametrize(
    ("names", "page", "section"),
    [
        (bayeslcr.__all__, "api.md", "Functions and classes"),
        (bayeslcr.cshq.__all__, "api.md", "Functions and classes"),
        (bayeslcr.datasets.__all__, "api.md", "Functions and classes"),
        (inspect.signature(bayeslcr.fit).parameters, "api.md", "Options of fit"),
        (members(bayeslcr.Fit), "api.md", "A Fit"),
        (members(Plots), "api.md", "A Fit"),
        (PRIORS - {"kind", *TEST_MEASURES}, "model.md", "Priors"),
        (TEST_MEASURES, "diagnostic-tests.md", "Priors"),
    ],
    ids=["package", "cshq", "datasets", "options", "fit", "plots", "priors", "test priors"],
)
def test_public_names_are_listed(names, page, section):
    assert names
    assert not set(names) - named_in(page, section)


def test_a_fit_describes_each_of_its_members():
    assert all(getattr(bayeslcr.Fit, name).__doc__ for name in members(bayeslcr.Fit))


def test_commands_are_listed():
    listed = {code.split()[1] for code in named_in("api.md", "Commands") if "bayeslcr " in code}
    assert listed == {name for name in app if not name.startswith("-")}


def test_the_readme_links_to_every_page_and_to_nothing_missing():
    dependence = set(re.findall(r"\]\(([^)#]+)", (ROOT / "README.md").read_text("utf-8")))
    assert not {link for link in dependence if not (ROOT / link).exists()}
    assert {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")} - dependence == {
        "docs/index.md"
    }
