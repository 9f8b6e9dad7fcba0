"""Short fits, and the scripts in validation/, for the tests of a fit's analysis."""

import warnings

import bayeslcr

QUICK = {"draws": 150, "chains": 2, "warmup": 100}


def quick_fit(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=bayeslcr.ConvergenceWarning):
        return bayeslcr.fit(*arguments, progress=False, **QUICK | options)


def reloaded(fit, path, rows=True):
    fit.save(path, rows=rows)
    with warnings.catch_warnings(action="ignore", category=bayeslcr.ConvergenceWarning):
        return bayeslcr.load(path)
