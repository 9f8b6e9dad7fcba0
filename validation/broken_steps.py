"""Break each sampler step in a copy of the source, and check that its test fails.

Each copy is compiled afresh, so this takes about half a minute a step.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FIXED, UNKNOWN = "test_fixed_count.py", "test_unknown_count.py"
MOMENTS = "test_coefficient_moments.py"

# The fault: the kernel's file, the text to replace and its replacement, and the tests to run.
FAULTS = {
    "Item inclusion ignores the first class": (
        "answers.py",
        "range(state.counters[CLASSES]):\n            odds",
        "range(1, state.counters[CLASSES]):\n            odds",
        FIXED,
        "without_predictors and items",
    ),
    "Hamiltonian moves take a whole kick at the ends": (
        "hamiltonian.py",
        "time / 2 if at_end else time",
        "time if step else time / 2",
        MOMENTS,
        "moments",
    ),
    "Polya-Gamma offsets are not recomputed between classes": (
        "coefficient_gibbs.py",
        "= value[index]\n        _predict(rows, state, linear, group)",
        "= value[index]",
        FIXED,
        "polya-gamma and 3",
    ),
    "Predictor jumps leave out the proposal's density": (
        "term_selection.py",
        "(prior.term_odds - density)",
        "prior.term_odds",
        FIXED,
        "correlated",
    ),
    "The prior's baseline class changes without a test": (
        "membership.py",
        "if not accept(rng, ratio + ",
        "if not accept(rng, 1e9 + ",
        FIXED,
        "each_coefficient_move",
    ),
    "A reseated row still counts its own answers": (
        "reseat.py",
        "lane) - itself, splat(0.0))",
        "lane), splat(0.0))",
        UNKNOWN,
        "collapsed_moves",
    ),
    "The concentration's shape is one too large": (
        "reseat.py",
        "state.counters[CLASSES] - 1\n",
        "state.counters[CLASSES]\n",
        UNKNOWN,
        "learned",
    ),
    "A merge does not price the way back": (
        "split_merge.py",
        "if not split and threshold < -ratio:",
        "if split and threshold > 0.0:",
        UNKNOWN,
        "collapsed_moves",
    ),
    "A split's coefficients leave out the proposal's density": (
        "class_coefficients.py",
        "value)[0] - proposal",
        "value)[0]",
        UNKNOWN,
        "moves_with_predictors",
    ),
    "A birth forgets how many classes could die": (
        "birth_death.py",
        " - math.log(last + 1.0)",
        "",
        UNKNOWN,
        "moves_with_predictors",
    ),
    "A renewed class ignores how it was proposed": (
        "birth_death.py",
        "proposed - _log_favour(rows, prior, state, group))",
        "proposed)",
        FIXED,
        "renewing",
    ),
    "A scale's step counts one contrast too many in each column": (
        "prior_scales.py",
        "(last - first) * (classes - 1)",
        "(last - first) * classes",
        MOMENTS,
        "moments",
    ),
    "A jump between scales leaves out the way back": (
        "prior_scales.py",
        "ratio += flip(rng, rows, prior, state, work, term)[1]",
        "flip(rng, rows, prior, state, work, term)",
        MOMENTS,
        "moments",
    ),
    "A move across the fence is undone, but not its items' inclusion": (
        "fence.py",
        "target.items[item] = source.items[item]",
        "target.items[item] = target.items[item]",
        "test_fence.py",
        "restricted",
    ),
    "Adjusted coefficients stay at their normal approximation": (
        "adjustment.py",
        "for step in range(steps):",
        "for step in range(0 * steps):",
        "test_adjustment.py",
        "given_the_answer",
    ),
}


def caught(file, old, new, module, selection):
    """The test's complaint, or None if the broken step passed."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(
            ROOT / "src", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
        )
        path = Path(folder) / "bayeslcr" / "kernels" / file
        assert path.read_text().count(old) == 1, f"{file} has changed; update the fault"
        path.write_text(path.read_text().replace(old, new))
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-x",
            "--tb=short",
            f"tests/kernels/{module}",
            "-k",
            selection,
        ]
        output = subprocess.run(
            command,
            cwd=ROOT,
            env=os.environ | {"PYTHONPATH": folder},
            capture_output=True,
            text=True,
        ).stdout
    complaints = [line for line in output.splitlines() if line.startswith("E   AssertionError: ")]
    if not complaints:
        print(output[-1500:], file=sys.stderr)
    return complaints[0].split("AssertionError: ")[1] if complaints else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words", nargs="?", default="", help="run only faults with this in their name"
    )
    words, missed = parser.parse_args().words, 0
    for name, fault in FAULTS.items():
        if words in name:
            complaint = caught(*fault)
            missed += complaint is None
            print(f"{name}: {complaint or 'NOT CAUGHT'}", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
