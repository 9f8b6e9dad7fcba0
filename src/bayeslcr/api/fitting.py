"""From a questionnaire to a fit."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from bayeslcr.api.results import Fit, warned
from bayeslcr.api.study import Study
from bayeslcr.data.options.codes import Codes
from bayeslcr.data.options.types import Types
from bayeslcr.model.priors import Priors


def fit(
    data: Any,
    items: str | Sequence[str],
    predictors: str | Sequence[str] | None = None,
    *,
    classes: int | str = "auto",
    min_gain: float = 0.05,
    select: str = "both",
    keep: str | Sequence[str] | None = None,
    types: Types = None,
    priors: Priors | None = None,
    outcomes: str | Sequence[str] | None = None,
    subscales: Mapping[str, str | Sequence[str]] | None = None,
    id: str | None = None,
    counts: str | None = None,
    missing: Codes = None,
    answers: Codes = None,
    real: Codes = None,
    categorical: str | Sequence[str] | None = None,
    where: str | None = None,
    ticks: str | Sequence[str] | None = None,
    split: str | Sequence[str] | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    chains: int = 4,
    draws: int | None = None,
    warmup: int | None = None,
    thin: int = 1,
    max_sweeps: int | None = None,
    sampler: str = "auto",
    seed: int | None = 1,
    executor: Executor | None = None,
    progress: bool = True,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Fit:
    """Fit a latent class model, with a regression of class on predictors if any are given.

    Parameters
    ----------
    data
        A pandas or Polars frame, or the path of a text, Excel, SPSS, Stata, SAS or Parquet file.
    items
        Column names or glob patterns.
    predictors
        Column names, or a formula such as ``"age + sex * asd"``.
    classes
        A number; ``"auto"`` to find it; or ``"dp"`` for a Dirichlet process, without predictors.
    min_gain
        With ``"auto"``, the least that a further class must add to the fit, as a share of what
        the earlier ones added. 0 samples the exact posterior of the number, whatever the data.
    select
        What may drop out of the model: ``"both"``, ``"items"``, ``"predictors"`` or ``"none"``.
    keep
        Predictors that are never selected out, such as confounders.
    types
        The items' models: one for all, or a dict by name or pattern.
    priors
        A :class:`Priors`.
    outcomes
        Columns to estimate by class. They do not shape the classes, unless also predictors.
    subscales
        Sums of items, as ``{name: items}``. A minus sign, as in ``"-q3"``, reverses an item.
    id, counts
        A column of respondent ids, and a column of whole-number frequencies.
    missing, answers, real
        Further codes that mean no answer; the answers in order, with any that nobody gave; and
        codes that look missing but are not. Each is a list for all items, or a dict by column.
    categorical
        Numeric predictors or outcomes to treat as categories.
    where
        The rows to analyse, such as ``"visit == 1 and age >= 18"``. It is never run as Python.
    ticks, split
        Columns in which a blank means no; and columns with several answers in a cell, each of
        which becomes a yes/no column.
    header
        False if the file has no row of names. Its columns are then ``v1``, ``v2`` and so on.
    decimal
        ``"."`` or ``","``, for numbers such as 45.000 that don't show which is the decimal mark.
    sheet, encoding
        A workbook's sheet, and a text file's encoding.
    chains, draws, warmup, thin
        ``draws`` are kept from each chain, one in ``thin`` sweeps, after ``warmup`` sweeps. By
        default the run goes on until it converges, and thins further if it grows long.
    max_sweeps
        The cap on such a run, for each chain. By default it is about 20 s of work.
    sampler
        ``"auto"``, or ``"polya-gamma"`` for the paper's Gibbs step on the coefficients.
    seed
        The same seed gives the same result on any number of threads. None picks one.
    executor
        A ``concurrent.futures.Executor`` to run the chains. By default they run on threads.
    progress
        Whether to show a progress bar.
    checkpoint, resume
        A file that holds the run while it is unfinished, and whether to go on from it.

    Raises
    ------
    InputError
        If the data or the options have a mistake.

    Warns
    -----
    ConvergenceWarning
        If the run did not converge.
    """
    study = Study.of(
        data,
        items=items,
        predictors=predictors,
        classes=classes,
        min_gain=min_gain,
        select=select,
        keep=keep,
        types=types,
        priors=priors,
        outcomes=outcomes,
        subscales=subscales,
        id=id,
        counts=counts,
        missing=missing,
        answers=answers,
        real=real,
        categorical=categorical,
        where=where,
        ticks=ticks,
        split=split,
        header=header,
        decimal=decimal,
        sheet=sheet,
        encoding=encoding,
        chains=chains,
        draws=draws,
        warmup=warmup,
        thin=thin,
        max_sweeps=max_sweeps,
        sampler=sampler,
        seed=seed,
    )
    result = study.fit(executor, progress, Path(checkpoint) if checkpoint else None, resume)
    if checkpoint:
        Path(checkpoint).unlink(missing_ok=True)
    return warned(result)
