"""What a study of tests shows in the terminal, the report and the manuscript."""

import shlex

import numpy as np
import pandas as pd
import pytest
from studies import quick_fit
from tested import screened, two_sites

import bayeslcr
from bayeslcr.cli import app, main
from bayeslcr.cli.options import arguments
from bayeslcr.data.options.dependence_options import with_trait_value
from bayeslcr.posterior.analysis.analysis import shareable
from bayeslcr.report import repeating
from bayeslcr.report.accuracy.tables import _pooled
from bayeslcr.report.blocks import as_cell
from bayeslcr.report.manuscript.content import NumberedTable, Text, manuscript
from bayeslcr.report.prose.checks import check_table


def parsed(line, *groups):
    given = app.parse_args(with_trait_value(shlex.split(line)[1:]), exit_on_error=False)[1]
    return arguments(*(given.arguments[name] for name in groups))


def test_the_command_writes_the_accuracy_and_can_be_repeated(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    screened(200).rename(columns={"b": "<b>"}).to_csv("tests.csv", index=False)
    priors = "--sensitivity a=mode:0.9,above:0.8 --specificity a=45,5.5"
    assert main(shlex.split(f"fit tests.csv --items a,<b> {priors} --draws 1000")) == 0
    fit = bayeslcr.load("results/fit.nc")
    table = pd.read_csv("results/tables/accuracy.csv", index_col=[0, 1])
    assert np.allclose(table, fit.accuracy()) and list(table.index) == list(fit.accuracy().index)
    page = (tmp_path / "results" / "report.html").read_text("utf-8")
    for text in (capsys.readouterr().out.replace("\n", " "), page):
        assert f"{100 * table.loc[('<b>', 'specificity'), 'mean']:.1f}" in text
        assert "rest on the priors" in text
    assert '"words">&lt;b&gt;' in page and '"words"><b>' not in page
    assert fit.specification.priors.sensitivity == {"a": {"mode": 0.9, "above": 0.8}}
    assert parsed(repeating.command(fit.posterior), "prior")["priors"] == fit.specification.priors


@pytest.mark.parametrize(
    ("words", "wanted"),
    [("--trait data.csv", True), ("data.csv --trait common", "common"), ("x --no-trait", False)],
)
def test_trait_is_still_a_switch(words, wanted):
    assert parsed(f"bayeslcr fit {words} --items q", "modelling")["trait"] == wanted


def test_the_manuscript_has_the_estimates_the_counts_and_the_checklist():
    elements = manuscript(shareable(two_sites().posterior), None)
    text = " ".join(each.text for each in elements if isinstance(each, Text))
    tables = {each.table.caption: each for each in elements if isinstance(each, NumberedTable)}
    assert all(each.label.split()[1] in text for each in tables.values())
    mean, _, lower, upper = 100 * two_sites().accuracy().loc[("b", "sensitivity", "(all)")]
    assert f"{mean:.1f}% ({lower:.1f} to {upper:.1f}) for b. Specificity" in text
    assert "[Authors:" in text and "Hui and Walter 1980" in text
    assert len(tables["STARD-BLCM checklist"].table.rows) == 31
    rows = tables["Cross-tabulation of the results"].table.rows
    counts = [[int(as_cell(cell).text) for cell in row[1:]] for row in rows]
    data = screened()
    assert counts == pd.crosstab([data["a"], data["b"]], data["site"]).to_numpy().tolist()


def test_no_small_count_is_shown_or_follows_by_subtraction():
    counts = np.array([[2, 3, 0], [38, 4, 9], [87, 50, 9], [35, 0, 9]])
    assert _pooled(counts).T.tolist() == [[1, 0, 0, 1], [1, 1, 0, 0], [0, 0, 0, 0]]


def everything_said(fit, path):
    """The summary, the page, and the manuscript's text and table of checks."""
    fit.report(path / "report.html")
    view = shareable(fit.posterior)
    texts = [each.text for each in manuscript(view, None) if isinstance(each, Text)]
    texts += [str(row[0]) for row in check_table(view).rows]
    return " ".join([*fit.summary().split(), (path / "report.html").read_text("utf-8"), *texts])


def test_checks_that_cannot_fail_are_not_reported(tmp_path):
    claims = ["independence passed", "effects passed", "score passed", "do not change the classes"]
    claims += ["Local independence", "Classes unchanged", "No pair of items", "not materially"]
    saturated = everything_said(two_sites(), tmp_path)
    assert [claim for claim in claims if claim in saturated] == []
    tested = everything_said(quick_fit(screened(), "a,b,c,d", "site", positive=1), tmp_path)
    assert [claim for claim in claims if claim not in tested] == []
    assert "fitted in one step" not in tested


def test_the_counts_by_population_do_not_give_a_small_one_away():
    data = screened(300)
    data.loc[0, "site"] = "west"
    fit = quick_fit(data, "a,b,c", "site", positive=1, real={"site": ["west"]}, draws=1000)
    elements = manuscript(shareable(fit.posterior), None)
    tables = {e.table.caption: e.table for e in elements if isinstance(e, NumberedTable)}
    table = tables["Cross-tabulation of the results"]
    assert table.head == ["Results", "Respondents"]
    assert sum(int(as_cell(row[1]).text) for row in table.rows) == 300
