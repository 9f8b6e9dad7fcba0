"""In a real browser, from a file to a manuscript that equals the command's."""

import shlex
import shutil
import subprocess
import sys

import docx
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from playwright.sync_api import expect, sync_playwright

import bayeslcr
from bayeslcr.cli import main

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE = 300_000  # milliseconds, as a run may have to compile

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium on PATH")


@pytest.fixture
def page(tmp_path, monkeypatch):
    """The page in a narrow window. It may ask nothing of any other address, and raise no error."""
    monkeypatch.chdir(tmp_path)
    command = [sys.executable, "-m", "bayeslcr", "app", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, faults = server.stdout.readline().split()[-1], []
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=CHROMIUM)
                tab = browser.new_page(viewport={"width": 375, "height": 700})
                tab.set_default_timeout(PATIENCE)
                tab.on("request", lambda it: it.url.startswith(address) or faults.append(it.url))
                tab.on("pageerror", faults.append)
                tab.on("console", lambda it: "Security Policy" in it.text and faults.append(it))
                tab.goto(address)
                tab.server = server
                yield tab
            assert not faults
        finally:
            server.terminate()


def press(page, name, role="button"):
    """Use a control by keyboard, and check that the screen which it leads to fits the window."""
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.press("Enter")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def unfold(page, name):
    page.locator("summary", has_text=name).press("Enter")


def choose(page, path):
    with page.expect_navigation():
        page.get_by_label("Drop a file here").set_input_files(path)


def run(page, classes):
    page.get_by_label("Classes", exact=True).fill(classes)
    press(page, "Run")
    page.wait_for_selector("#report")


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).press("Enter")
    return started.value.path()


def words(path):
    document = docx.Document(str(path))
    cells = [cell.text for table in document.tables for row in table.rows for cell in row.cells]
    return [paragraph.text for paragraph in document.paragraphs] + cells


def manuscript_of_both(page):
    """Type the commands that the page shows, and return the manuscript if both give the same."""
    for line in page.locator("#command").text_content().splitlines():
        assert main(shlex.split(line)[1:]) == 0
    downloaded = words(download(page, "Manuscript"))
    assert downloaded == words(f"{line.split()[-1]}/report.docx")
    return " ".join(downloaded)


def test_a_qualtrics_export_with_a_doubt(page, tmp_path):
    bayeslcr.datasets.write_nhanes_export("whole.csv")
    lines = (tmp_path / "whole.csv").read_text().splitlines(keepends=True)
    silent = ",".join(["1", *[""] * 12, "40", "Male", "No", "25", "No\n"])
    (tmp_path / "export.csv").write_text("".join([*lines[:403], silent]))
    choose(page, "export.csv")
    press(page, "Next")
    expect(page.get_by_role("heading", name="questions about your file")).to_be_visible()
    page.get_by_label("Treat '-99' as no answer").first.press("Space")
    with page.expect_response(lambda it: "role%3Asex=&" in (it.request.post_data or "")):
        page.get_by_label("Role of sex").select_option("Not used")
    page.reload()
    expect(page.get_by_label("Role of sex")).to_have_value("")
    expect(page.get_by_text("1 answered question")).to_be_visible()
    press(page, "Take the likelier answer")
    press(page, "Next")
    run(page, "2")

    unfold(page, "Name and order")
    page.get_by_label("Name of class 2").fill('<b>Low</b>, "tired"')
    page.get_by_label("Place of class 2").select_option("1")
    press(page, "Use these names")
    expect(page.frame_locator("#report").locator("main")).to_contain_text(
        '<b>Low</b>, "tired"', timeout=PATIENCE
    )
    assert "--predictors age --id ResponseId --missing=-99" in page.text_content("#command")
    assert "Little interest" in manuscript_of_both(page)
    fit = bayeslcr.load("results-1-named/fit.nc")
    assert fit.classes[0] == '<b>Low</b>, "tired"'
    classified = pd.read_csv(download(page, "Your file with the classes"))
    assert list(classified)[:18] == lines[0].strip().split(",")
    np.testing.assert_allclose(classified.filter(like="probability"), fit.membership, atol=1e-4)
    assert classified["class"].isna().sum() == len(fit.excluded) == 1


def test_an_spss_file_with_a_remedy_a_mistake_and_a_cancelled_run(page):
    drawn = bayeslcr.simulate(1, 300).filter(regex="y[1-4]|x1")
    drawn.loc[drawn.index[:9], "y1"] = 9
    labels = {1: "Never", 2: "Sometimes", 3: "Always"}
    pyreadstat.write_sav(
        drawn.astype(float),
        "my survey.sav",
        column_labels={"y1": "Wakes at night"},
        variable_value_labels={f"y{j}": labels for j in range(1, 5)},
        missing_ranges={"y1": [9]},
    )
    choose(page, "my survey.sav")
    expect(page.get_by_role("row", name="Wakes at night")).to_contain_text("3 answers, 9 missing")
    press(page, "Next")
    page.get_by_label("Classes", exact=True).fill("lots")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("lots", timeout=PATIENCE)
    press(page, "Go back to its settings")
    run(page, "2")
    assert "Wakes at night" in manuscript_of_both(page)

    unfold(page, "Try another model")
    press(page, "Fit with “types ordinal”")
    press(page, "Cancel")
    expect(page.locator("main")).to_contain_text("This run was cancelled")
    press(page, "Runs", "link")
    rows = page.get_by_role("row").all_inner_texts()[1:]
    assert "Failed" in rows[0] and "300 respondents" in rows[1]
    assert "--types ordinal" in rows[2] and "Cancelled" in rows[2]


def test_a_panel_and_then_stopping(page):
    bayeslcr.simulate(5, 200, waves=3).filter(regex="^(id|wave|y)").to_csv("panel.csv", index=False)
    choose(page, "panel.csv")
    expect(page.get_by_label("Role of wave")).to_have_value("wave")
    press(page, "Next")
    expect(page.get_by_role("radio", name="Waves")).to_be_checked()
    run(page, "3")
    assert "latent transition" in manuscript_of_both(page).lower()
    press(page, "Stop", "link")
    press(page, "Stop and remove")
    assert page.server.wait(30) == 0
