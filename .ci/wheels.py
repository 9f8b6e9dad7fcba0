"""Check that what pip would pick has a wheel, on each platform and each supported Python.

pip takes the newest release that the requirements allow, even one that it must build from source.
So the versions are chosen once for all platforms, with source releases allowed. Each platform's
wheels are then looked up in the listings that this fetched. Nothing is installed.

Arguments are further files of requirements, to resolve with the project's.
"""

import subprocess
import sys
import tomllib
from itertools import product
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"
PLATFORMS = (
    "x86_64-pc-windows-msvc",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
)
EXTRAS = ("--extra=app", "--extra=parquet", "--extra=dask")
RESOLVE = (sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--no-annotate")


def supported_pythons() -> list[str]:
    """Read the versions from the project's classifiers."""
    classifiers = tomllib.loads(PROJECT.read_text("utf-8"))["project"]["classifiers"]
    return [text.rpartition(" ")[2] for text in classifiers if ":: Python :: 3." in text]


def newest_versions(oldest_python: str) -> str:
    """Give the pinned requirements, with markers for the platforms and Pythons that differ."""
    scope = ["--universal", f"--python-version={oldest_python}"]
    command = [*RESOLVE, str(PROJECT), *sys.argv[1:], *EXTRAS, *scope]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def has_wheels(pins: str, platform: str, python: str) -> bool:
    """Say whether all of them have a wheel there, and print which does not."""
    target = [f"--python-platform={platform}", f"--python-version={python}"]
    command = [*RESOLVE, "-", "--no-deps", "--only-binary=:all:", "--offline", *target]
    result = subprocess.run(command, input=pins, capture_output=True, text=True)
    if result.returncode:
        print(f"Python {python} on {platform}:\n{result.stderr}", file=sys.stderr)
    return not result.returncode


if __name__ == "__main__":
    pythons = supported_pythons()
    pins = newest_versions(pythons[0])
    found = [has_wheels(pins, *target) for target in product(PLATFORMS, pythons)]
    print(f"Wheels resolve for {sum(found)} of {len(found)} pairs of a platform and a Python.")
    sys.exit(not all(found))
