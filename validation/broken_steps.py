"""Break each sampler step in a copy of the source, and check that its test fails.

Each copy is compiled afresh, so this takes about half a minute a step.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FIXED, UNKNOWN = "kernels/test_fixed_count.py", "kernels/test_unknown_count.py"
MOMENTS, CONTRACT = "kernels/test_coefficient_moments.py", "families/test_contract.py"
IMPUTATION, LEARNED = "surveys/test_imputation.py", "kernels/test_learned_prior.py"
TRANSITIONS = "transitions/test_transition_sampler.py"

# The fault: its file, the text to replace and its replacement, and the tests to run.
FAULTS = {
    "The transitions' prior leaves out the Jacobian": (
        "families/transitions.py",
        "value += block.prior[index] * block.natural_parameters[index, k]",
        "value += (block.prior[index] - 0.5) * block.natural_parameters[index, k]",
        TRANSITIONS,
        "enumeration",
    ),
    "The backward recursion takes the transitions transposed": (
        "kernels/likelihood/panel/forward_backward.py",
        "matrix + h * classes + k)\n                        future",
        "matrix + k * classes + h)\n                        future",
        TRANSITIONS,
        "enumeration",
    ),
    "The prior on the transitions' slopes is twice as precise": (
        "families/transitions.py",
        "block.parameters[index, k] ** 2 / 2",
        "block.parameters[index, k] ** 2",
        TRANSITIONS,
        "importance",
    ),
    "A known row may be in any earlier class": (
        "kernels/likelihood/emission.py",
        "if k != known:",
        "if k > known:",
        "api/test_known_classes.py",
        "enumeration",
    ),
    "An item's jump leaves out the reverse proposal's density": (
        "kernels/moves/item_jumps.py",
        "log_ratio -= _log_prior_over_proposal(work, item, old, statistics)",
        "log_ratio -= 0.0",
        "kernels/test_item_jumps.py",
        "categorical",
    ),
    "The regression of a missing predictor forgets its last momentum": (
        "kernels/moves/imputation.py",
        "log_ratio -= momentum[dimension] ** 2 / 2",
        "log_ratio -= 0.0",
        IMPUTATION,
        "importance",
    ),
    "A missing predictor is drawn whatever the class": (
        "kernels/moves/imputation.py",
        "return 1.0 / sum_odds",
        "return 1.0",
        IMPUTATION,
        "enumeration and polya",
    ),
    "A direct effect's way out skips its first test": (
        "kernels/moves/direct.py",
        "accept(rng, -log_odds) and ",
        "",
        "dependence/test_exactness.py",
        "enumeration",
    ),
    "Item inclusion ignores the first class": (
        "families/categorical.py",
        "range(block.classes):\n            if counts",
        "range(block.classes > 1, block.classes):\n            if counts",
        FIXED,
        "without_predictors and items",
    ),
    "A step in the learned prior's centre lacks its Jacobian": (
        "kernels/moves/answer_prior.py",
        "log_ratio = math.log(new_a * new_b / (centre[a] * centre[b]))",
        "log_ratio = 0.0",
        LEARNED,
        "conditional_posterior",
    ),
    "The learned prior's precision is uniform, and not log-uniform": (
        "kernels/moves/answer_prior.py",
        "log_ratio = _log_density(",
        "log_ratio = step + _log_density(",
        LEARNED,
        "conditional_posterior",
    ),
    "An excluded item's evidence ignores the learned prior's present values": (
        "kernels/moves/items.py",
        "        if prior.learned[item]:\n            block",
        "        if False:\n            block",
        FIXED,
        "without_predictors and items",
    ),
    "The rate of inclusion is drawn from its prior": (
        "kernels/moves/items.py",
        "math.exp(-sparse_log_odds)",
        "1.0",
        LEARNED,
        "two_rates",
    ),
    "Hamiltonian moves drift for a whole step at the end": (
        "kernels/moves/hamiltonian.py",
        "if 0 < step < steps else",
        "if 0 < step else",
        MOMENTS,
        "moments",
    ),
    "A Hamiltonian move is tested against a likelihood from before the items moved": (
        "kernels/moves/items.py",
        "likelihood = rest + _excluded_likelihood(rows, state)",
        "likelihood = work.log_likelihood[0]",
        "sampling/test_moves_record.py",
        "hands_on",
    ),
    "An excluded item is drawn from the first class's answers alone": (
        "kernels/items.py",
        "statistics if included else rows.totals",
        "statistics",
        FIXED,
        "excluded_item",
    ),
    "Labels are drawn from an earlier pass": (
        "kernels/moves/labels.py",
        "math.isnan(log_likelihood) or not work.has_responsibilities[0]",
        "False",
        FIXED,
        "labels_follow",
    ),
    "Polya-Gamma offsets are not recomputed between classes": (
        "kernels/moves/coefficient_gibbs.py",
        "    for k in range(classes):\n        if count and not (prior.anchor and k == baseline):\n"
        "            c = log_sum_odds(rows, coefficients",
        "    stale = coefficients.copy()\n"
        "    for k in range(classes):\n        if count and not (prior.anchor and k == baseline):\n"
        "            c = log_sum_odds(rows, stale",
        FIXED,
        "polya-gamma and 3",
    ),
    "A predictor enters without its proposal's density": (
        "kernels/moves/term_jumps.py",
        "prior.term_odds - log_q",
        "prior.term_odds",
        FIXED,
        "correlated",
    ),
    "The prior's baseline class changes without a test": (
        "kernels/moves/baseline.py",
        "if accept(rng, log_ratio + ",
        "if accept(rng, 1e9 + ",
        FIXED,
        "each_coefficient_move",
    ),
    "A reseated row still counts its own answers": (
        "kernels/moves/reseat.py",
        "lane) - is_origin, splat(0.0))",
        "lane), splat(0.0))",
        UNKNOWN,
        "collapsed_moves",
    ),
    "The concentration's shape is one too large": (
        "kernels/moves/concentration.py",
        "state.classes[0] - 1\n",
        "state.classes[0]\n",
        UNKNOWN,
        "learned",
    ),
    "A merge does not price the way back": (
        "kernels/moves/split_merge.py",
        "log_ratio -= _allocate(rng, rows, prior, state, members, scratch, is_split)[1]",
        "pass",
        UNKNOWN,
        "collapsed_moves",
    ),
    "A split's coefficients leave out the proposal's density": (
        "kernels/moves/class_coefficients.py",
        "beta)[0] - log_q",
        "beta)[0]",
        UNKNOWN,
        "moves_with_predictors",
    ),
    "A birth forgets how many classes could die": (
        "kernels/moves/birth_death.py",
        " - math.log(last + 1.0)",
        "",
        UNKNOWN,
        "moves_with_predictors",
    ),
    "A renewed class ignores how it was proposed": (
        "kernels/moves/birth_death.py",
        "proposed - _log_rho(rows, prior, state, k))",
        "proposed)",
        FIXED,
        "renewing",
    ),
    "A scale's step counts one contrast too many in each column": (
        "kernels/moves/prior_scales.py",
        "(last - first) * (classes - 1)",
        "(last - first) * classes",
        MOMENTS,
        "moments",
    ),
    "A jump between scales leaves out the way back": (
        "kernels/moves/prior_scales.py",
        "log_ratio += toggle_term(rng, rows, prior, state, work, term)[1]",
        "toggle_term(rng, rows, prior, state, work, term)",
        MOMENTS,
        "moments",
    ),
    "A move out of the mode's region is undone, but not its items' inclusion": (
        "kernels/restriction.py",
        "target.items[item] = source.items[item]",
        "target.items[item] = target.items[item]",
        "kernels/test_restriction.py",
        "restricted",
    ),
    "Adjusted coefficients stay at their normal approximation": (
        "sampling/plan.py",
        ' | {"move_coefficients": 1}',
        "",
        "kernels/test_adjustment.py",
        "given_the_answer",
    ),
    "An ordinal item takes its Laplace proposal untested": (
        "families/ordinal.py",
        "_log_weight(block, counts, laplace, x) - current_log_weight",
        "0.0",
        CONTRACT,
        "ordinal and (enumeration or recovers)",
    ),
    "An ordinal item's evidence leaves out its common slope's prior": (
        "families/ordinal.py",
        "value -= math.log1p(block.classes * COMMON) / 2",
        "pass",
        CONTRACT,
        "ordinal and enumeration",
    ),
    "A Laplace proposal for one class is taken untested": (
        "families/laplace.py",
        "new - _log_weight(laplace, old_a, old_b, old_density)",
        "0.0",
        CONTRACT,
        "censored and (enumeration or recovers)",
    ),
    "The correlations' prior has the wrong power": (
        "families/correlations.py",
        "return (_item_count(block) - earlier) / 2",
        "return (_item_count(block) - earlier) / 2 + 1.0",
        "families/test_covariance.py",
        "full and enumeration",
    ),
    "The copula mistakes a missing value's variance": (
        "kernels/likelihood/copula.py",
        "out[at + lane] -= buffers.log_determinants[k, pattern] / 2",
        "out[at + lane] += buffers.log_determinants[k, pattern]",
        "families/test_covariance.py",
        "summed_out",
    ),
    "A normal item's evidence ignores the floor on its variance": (
        "families/normal.py",
        " + log_gamma_below(shape, rate / floor)",
        "",
        CONTRACT,
        "normal and enumeration",
    ),
}


def caught(file, old, new, module, selection):
    """The test's complaint, or None if the broken step passed."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(
            ROOT / "src", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
        )
        path = Path(folder) / "bayeslcr" / file
        assert path.read_text().count(old) == 1, f"{file} has changed; update the fault"
        path.write_text(path.read_text().replace(old, new))
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-x",
            "--tb=short",
            f"tests/{module}",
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
    complaints = re.findall(r"^E   (?:AssertionError|assert)\b.*", output, re.MULTILINE)
    if not complaints:
        print(output[-1500:], file=sys.stderr)
    return complaints[0][4:] if complaints else None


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
