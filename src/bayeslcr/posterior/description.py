"""Plain descriptions of the respondents assigned to each class. Nothing here is corrected."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayeslcr.kernels.state import Floats
from bayeslcr.posterior.extras import ExtraTable
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.tables import ordered_index

MEAN = "mean"  # the one level of a numeric outcome


def describe(posterior: Posterior, values: Floats) -> pd.DataFrame:
    """By assigned class, the respondents who have a value, and its mean and sd."""
    present, classes = ~np.isnan(values), posterior.classes
    values, counts = values[present], posterior.dataset.counts[present]
    assigned = posterior.probabilities.argmax(axis=1)[present]
    sizes = np.bincount(assigned, counts, len(classes))
    means = np.bincount(assigned, counts * values, len(classes)) / np.where(sizes, sizes, np.nan)
    squares = np.bincount(assigned, counts * (values - means[assigned]) ** 2, len(classes))
    sds = np.sqrt(squares / np.where(sizes > 1, sizes - 1, np.nan))
    return pd.DataFrame({"respondents": sizes.astype(int), "mean": means, "sd": sds}, classes)


def outcome_levels(column: pd.Series) -> Iterator[tuple[str, Floats]]:
    """A numeric outcome's values, or an indicator of each category. NaN is missing."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        yield MEAN, column.to_numpy(float)
        return
    codes = column.cat.codes.to_numpy()
    for code, level in enumerate(column.cat.categories):
        yield level, np.where(codes < 0, np.nan, codes == code)


def assigned_description(posterior: Posterior) -> pd.DataFrame:
    entries, rows = [], []
    for name, column in posterior.extras.outcomes.items():
        for level, values in outcome_levels(column):
            table = describe(posterior, values)
            if isinstance(column.dtype, pd.CategoricalDtype):
                table["sd"] = np.nan
            entries += [(name, level, group) for group in table.index]
            rows += table.to_dict("records")
    index = ordered_index(entries, ["outcome", "level", "class"])
    return pd.DataFrame(rows, index, ["respondents", "mean", "sd"])


def class_summary(posterior: Posterior, summary: ExtraTable) -> ExtraTable:
    """Each class's share, and the mean of each column. A column of flags has no sd."""
    table = posterior.shares[["mean", "sd"]].set_axis(["share", "share_sd"], axis=1)
    table["assigned"] = describe(posterior, np.ones(len(summary.table)))["respondents"]
    for name, column in summary.table.items():
        own = describe(posterior, column.to_numpy(float, na_value=np.nan))
        if column.dtype.kind == "b":
            table[name] = own["mean"]
        else:
            table[[f"mean_{name}", f"{name}_sd"]] = own[["mean", "sd"]]
    return ExtraTable(summary.title, table, summary.note)
