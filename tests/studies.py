"""Short fits, and the scripts in validation/, for the tests of a fit's analysis."""

import runpy
import warnings
from pathlib import Path
from types import SimpleNamespace

import bayeslcr

QUICK = {"draws": 150, "chains": 2, "warmup": 100}


def quick_fit(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=bayeslcr.ConvergenceWarning):
        return bayeslcr.fit(*arguments, progress=False, **QUICK | options)


def reloaded(fit, path, rows=True):
    fit.save(path, rows=rows)
    with warnings.catch_warnings(action="ignore", category=bayeslcr.ConvergenceWarning):
        return bayeslcr.load(path)


def validation(name):
    path = Path(__file__).resolve().parents[1] / "validation" / f"{name}.py"
    return SimpleNamespace(**runpy.run_path(str(path)))
