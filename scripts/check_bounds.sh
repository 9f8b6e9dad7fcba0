#!/usr/bin/env bash
# Runs the tests on Python 3.11 with the oldest release that pyproject.toml allows of each
# dependency. Arguments go to pytest. It needs uv, which the dev extra installs.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

uv venv --quiet --python 3.11 "$scratch/venv"
uv pip install --quiet --python "$scratch/venv" --resolution lowest-direct --editable ".[test]"
NUMBA_CACHE_DIR="$scratch/cache" "$scratch/venv/bin/pytest" "$@"
