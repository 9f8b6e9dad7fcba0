"""Subscales, the total and the cut-off."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayeslcr.cshq.instrument import CUTOFF, ITEMS, MOST_PRORATED, SUBSCALES, words
from bayeslcr.cshq.reading import Coding, read_sheet
from bayeslcr.data.options import Codes
from bayeslcr.errors import InputError

RULES = {"above": f"above {CUTOFF}", "at-or-above": f"{CUTOFF} or above"}


def score(
    data: Any,
    *,
    columns: Mapping[str, str] | None = None,
    reversal: str | None = None,
    sleepiness: str | None = None,
    cutoff: str = "above",
    prorate: bool = False,
    id: str | None = None,
    missing: Codes = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Score the CSHQ, with one row for each input row.

    Parameters
    ----------
    data
        A frame or a file's path. Answers are words, value labels or numbers.
    columns
        The column of each code, where it is not called by that code: ``{"BR1": "q1", ...}``.
    reversal
        Needed for numbers: ``"raw"`` if the six reversed items are as answered, or ``"applied"``
        if they have been reversed already. Words are always raw.
    sleepiness
        Needed for numbers: whether DS7 and DS8 are coded ``"1-3"`` or ``"0-2"``. They score 1 to 3.
    cutoff
        ``"above"`` 41, as in the paper, or ``"at-or-above"``.
    prorate
        Whether to scale up a total that lacks up to three items. Otherwise it is blank.
    id, missing, sheet, encoding
        As for :func:`bayeslcr.fit`.

    Returns
    -------
    DataFrame
        The 33 items' scores, the eight subscales, ``items_missing``, ``total`` and
        ``above_cutoff``. A subscale is blank if any of its items is.
    """
    coding = Coding(reversal, sleepiness)
    read = read_sheet(data, coding, columns, id=id, missing=missing, sheet=sheet, encoding=encoding)
    scores = with_totals(read.scores, cutoff, prorate)
    if note := getattr(data, "attrs", {}).get("note"):
        scores.attrs["note"] = note
    return scores


def with_totals(items: pd.DataFrame, cutoff: str, prorate: bool) -> pd.DataFrame:
    if cutoff not in RULES:
        raise InputError(f"cutoff is 'above' or 'at-or-above' {CUTOFF}, not {cutoff!r}.")
    sums = {name: items[list(own)].to_numpy().sum(axis=1) for name, own in SUBSCALES.items()}
    lacking = items.isna().to_numpy().sum(axis=1)
    answered = np.where(lacking <= MOST_PRORATED * bool(prorate), len(ITEMS) - lacking, np.nan)
    total = np.nansum(items, axis=1) * len(ITEMS) / answered
    above = pd.arrays.BooleanArray(
        total > CUTOFF if cutoff == "above" else total >= CUTOFF, np.isnan(total)
    )
    return items.astype("Int8").assign(
        **sums, items_missing=lacking, total=total, above_cutoff=above
    )


def cutoff_counts(scores: pd.DataFrame, counts: Any = None) -> pd.Series:
    """How many of the respondents in :func:`score`'s table are below, at and above 41.

    ``counts`` is the number of respondents that each row stands for.
    """
    total = scores["total"].to_numpy()
    groups = {
        f"Below {CUTOFF}": total < CUTOFF,
        f"Exactly {CUTOFF}": total == CUTOFF,
        f"Above {CUTOFF}": total > CUTOFF,
        "No total": np.isnan(total),
    }
    sizes = [int(np.sum(own * (1 if counts is None else counts))) for own in groups.values()]
    return pd.Series(sizes, pd.Index(list(groups), name="total"), name="respondents")


def answers(scores: pd.DataFrame) -> pd.DataFrame:
    """The raw answers in words behind :func:`score`'s table, as a CSHQ fit's ``predict`` needs."""
    codes = scores[list(ITEMS)].fillna(0).astype(np.int8) - 1
    columns = {
        item: pd.Categorical.from_codes(codes[item], words(item), ordered=True) for item in ITEMS
    }
    return pd.DataFrame(columns, scores.index)
