"""The commands in the manual and the README can be pasted into cmd and PowerShell, as into bash."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *sorted((ROOT / "docs").glob("*.md")),
    *sorted((ROOT / "validation").glob("*.md")),
]
FENCE = re.compile(r"^ *```(.*)\n((?s:.*?))^ *```$", re.MULTILINE)
POSIX_SETUP, WINDOWS_SETUP = "python3 -m venv", "py -m venv"
# Each is looked for outside double quotes, which are the only quotes that all the shells share.
FAULTS = {
    "'": "cmd passes single quotes on, so use double ones",
    r"\\$": "only bash joins lines at a backslash, so write one line",
    r"\s#": "cmd passes a comment on as arguments",
    r"\*": "bash and zsh expand a bare pattern, so put it in double quotes",
    "&&": "Windows PowerShell has no &&",
    r"^(source |python3 |\.venv/|\w+=)": "Windows has no such command",
}


def faults(command):
    bare = re.sub(r'"[^"]*"', '""', command.strip())
    return [f"{command}: {advice}" for sign, advice in FAULTS.items() if re.search(sign, bare)]


def commands(text):
    """The lines of shell blocks, and inline commands and options.

    A block that sets up Linux or macOS is passed over if the page has one for Windows too.
    """
    for label, code in FENCE.findall(text):
        has_twin = POSIX_SETUP in code and WINDOWS_SETUP in text
        if (re.search(r"\bsh\b", label) and not has_twin) or WINDOWS_SETUP in code:
            yield from code.splitlines()
    for code in re.findall(r"`([^`]+)`", FENCE.sub("", text)):
        if re.match(r"--\w|(bayeslcr|pip|python) ", code):
            yield code


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_commands_suit_every_shell(page):
    assert not [fault for line in commands(page.read_text("utf-8")) for fault in faults(line)]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Give `--items 'q*'`.", 2),
        ("```sh\nbayeslcr fit a.csv \\\n  --classes 3  # or 4\n```", 2),
        ("```{.sh .no-run}\npython3 -m venv .venv && .venv/bin/pip install .\n```", 2),
        ('```sh\nbayeslcr inspect a.csv --where "sex == \'Female\'" --items "q*"\n```', 0),
        ("In Python it is `items='q*'`.", 0),
    ],
)
def test_the_faults_are_found(text, count):
    assert sum(len(faults(line)) for line in commands(text)) == count
