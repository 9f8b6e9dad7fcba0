"""The checks themselves stay in working order."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from broken_steps import FAULTS, ROOT


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_still_matches_the_source(name):
    file, old, new, module, _ = FAULTS[name]
    source = (ROOT / "src" / "bayeslcr" / file).read_text("utf-8")
    assert source.count(old) == 1 and old != new
    compile(source.replace(old, new), file, "exec")
    assert (ROOT / "tests" / module).is_file()


def test_a_test_that_needs_the_references_cannot_skip_while_they_are_there(tmp_path):
    tests = tmp_path / "checkout" / "tests"
    tests.mkdir(parents=True)
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tests)
    (tests / "test_one.py").write_text("import pytest\ndef test_one(shared): pytest.skip('lazy')\n")

    def status():
        command = [sys.executable, "-m", "pytest", "-q"]
        return subprocess.run(command, cwd=tests, capture_output=True).returncode

    assert status() == 0
    (tmp_path / "shared").mkdir()
    assert status() == 1
