"""One table that compares numbers of classes."""

import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.api.progress import showing_progress
from bayeslcr.api.study import Study
from bayeslcr.errors import ConvergenceWarning, InputError
from bayeslcr.posterior import comparison
from bayeslcr.posterior.classification import mean_entropy
from bayeslcr.posterior.leave_one_out import leave_one_out
from bayeslcr.posterior.maximum import maximise
from bayeslcr.sampling.problem import pose


def compare(
    data: Any,
    items: str | Sequence[str],
    classes: Iterable[int] | int = range(1, 7),
    predictors: str | Sequence[str] | None = None,
    *,
    executor: Executor | None = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Fit each number of classes to the same respondents, with all items and all predictors.

    The other arguments are those of :func:`fit`, except ``select``.

    Returns
    -------
    DataFrame
        One row for each number of classes, and the findings in words in ``attrs["verdict"]``.

        From maximum likelihood: ``log_likelihood``; ``replicated``, the number of starts that
        reached it; ``parameters``; and ``aic``, ``bic`` and ``adjusted_bic``, best where lowest.

        From the posterior, if it ``converged``: ``loo``, best where highest, with ``loo_se`` and
        the respondents who have a ``bad_pareto_k``; relative ``entropy``; and the share of the
        ``smallest_class``.

        From one more fit that infers the number: its ``probability``, and whether that fit
        converged (``probability_converged``).

    Warns
    -----
    ConvergenceWarning
        If any of the fits did not converge.
    """
    if options.pop("select", "none") != "none":
        raise InputError("compare uses all the items and predictors. Leave out select=.")
    study = Study.of(data, items=items, predictors=predictors, **options)
    table = compare_study(study, classes, executor, progress)
    if not table[["converged", "probability_converged"]].all(axis=None):
        warnings.warn(table.attrs["verdict"], ConvergenceWarning, stacklevel=2)
    return table


def class_numbers(study: Study, classes: Iterable[int] | int) -> list[int]:
    """The numbers in order, once each has been found to suit the data."""
    single = isinstance(classes, str) or not isinstance(classes, Iterable)
    given: Any = [classes] if single else classes
    numbers = {study.with_model(classes=own).specification.classes for own in given}
    whole = sorted(own for own in numbers if isinstance(own, int))
    if not whole or len(whole) < len(numbers):
        raise InputError("Give the numbers of classes to compare, as in classes=range(1, 7).")
    pose(study.dataset, study.with_model(classes=whole[-1]).specification)
    return whole


def compare_study(
    study: Study, classes: Iterable[int] | int, executor: Executor | None, progress: bool
) -> pd.DataFrame:
    numbers, study = class_numbers(study, classes), study.with_model(select="none")
    size, rows = study.provenance.respondents, []
    for number in numbers:
        fit = study.with_model(classes=number).fit(executor, progress)
        with showing_progress(progress) as move:
            move(f"Scoring the fit with {number} of up to {numbers[-1]} classes", 0, 0)
            best = maximise(study.dataset, number, study.specification.seed, executor)
            deviance = -2 * best.log_likelihood
            rows.append(
                {
                    **asdict(best),
                    "aic": deviance + 2 * best.parameters,
                    "bic": deviance + np.log(size) * best.parameters,
                    "adjusted_bic": deviance + np.log((size + 2) / 24) * best.parameters,
                    **asdict(leave_one_out(fit)),
                    "entropy": mean_entropy(fit),
                    "smallest_class": fit.draws.shares.mean(axis=0).min(),
                    "converged": fit.diagnostics.converged,
                    "respondents": size,
                }
            )
    table = pd.DataFrame(rows, pd.Index(numbers, name="classes"))
    table["probability"], table["probability_converged"] = np.nan, True
    if _can_infer(study := study.with_model(classes="auto")):
        fit = study.fit(executor, progress)
        table["probability"] = fit.class_count.reindex(numbers, fill_value=0.0)
        table["probability_converged"] = fit.diagnostics.converged
    table = table[comparison.COLUMNS]
    table.attrs["verdict"] = f"{comparison.verdict(table)} {study.provenance.note}".strip()
    return table


def _can_infer(study: Study) -> bool:
    try:
        pose(study.dataset, study.specification)
    except InputError:
        return False
    return True
