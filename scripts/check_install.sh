#!/usr/bin/env bash
# Installs a wheel and the git URL of this checkout's last commit, each into a new environment
# outside the checkout, and runs the demo there.
#
#     scripts/check_install.sh python3.11 python3.13
set -euo pipefail
[ $# -gt 0 ] || { echo "Name the Python interpreters to install with." >&2; exit 2; }
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

"$1" -m venv "$scratch/build"
"$scratch/build/bin/pip" wheel --quiet --no-deps --wheel-dir "$scratch" "$checkout"
wheel=$(echo "$scratch"/bayeslcr-*.whl)
missing=$(comm -23 \
    <(git -C "$checkout/src" ls-files | sort) \
    <("$1" -m zipfile --list "$wheel" | cut -d' ' -f1 | sort))
[ -z "$missing" ] || { echo "The wheel lacks: $missing" >&2; exit 1; }

for python in "$@"; do
    for source in "$wheel" "git+file://$checkout@$(git -C "$checkout" rev-parse HEAD)"; do
        place=$(mktemp -d "$scratch/XXXXXX")
        "$python" -m venv "$place/venv"
        "$place/venv/bin/pip" install --quiet --no-compile "$source"
        (cd "$place" && venv/bin/bayeslcr demo --no-progress >demo.txt)
        grep -q '^Converged' "$place/demo.txt"
        test -s "$place/bayeslcr-demo/report.html"
        echo "The demo ran on $("$python" --version), from $source"
        rm -rf "$place"
    done
done
