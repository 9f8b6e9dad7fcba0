"""Descriptive statistics by assigned class. Nothing here is corrected for misclassification."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.text import counted
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.posterior.attachments import ExtraTable
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.tables import ordered_index

MEAN = "mean"  # the one level of a numeric outcome


@dataclass(frozen=True, eq=False)
class Groups:
    """An assignment of the respondents to classes."""

    classes: pd.Index
    members: Integers  # (row used, class) the number of the row's respondents in the class
    weights: Floats  # (row used,) the weight of one respondent in the row
    people: Integers | None = None  # (row,) the person, if one may have several rows

    @classmethod
    def of(cls, posterior: Posterior, members: Integers) -> "Groups":
        return cls(posterior.classes, members, posterior.dataset.weights / posterior.dataset.counts)

    @classmethod
    def most_probable(cls, posterior: Posterior) -> "Groups":
        """Assign the rows used. In a panel study they are the people, at the first wave."""
        return cls.of_rows(posterior.classes, posterior.dataset, posterior.probabilities)

    @classmethod
    def of_occasions(cls, posterior: Posterior) -> "Groups":
        """Assign each row of ``dataset.occasions`` to the person's likeliest class at that wave."""
        dataset = posterior.dataset
        groups = cls.of_rows(posterior.classes, dataset.occasions, posterior.occasion_probabilities)
        return replace(groups, people=np.nonzero(dataset.attended)[0])

    @classmethod
    def of_rows(cls, classes: pd.Index, rows: Dataset, probabilities: Floats) -> "Groups":
        """Assign any rows to the likeliest class, by their (row, class) probabilities."""
        chosen = probabilities.argmax(axis=1)[:, None] == np.arange(len(classes))
        return cls(classes, chosen * rows.counts[:, None], rows.weights / rows.counts)

    def _respondents(self, chosen: Flags) -> Integers:
        """Count by class the respondents in the ``chosen`` rows, and each person only once."""
        members = self.members[chosen]
        if self.people is not None:
            members = pd.DataFrame(members).groupby(self.people[chosen]).max().to_numpy()
        return members.sum(axis=0)

    def describe(self, values: Floats) -> pd.DataFrame:
        """Tabulate by class the number, weighted mean and sd of (row used,) values, omitting NaN.

        The mean and sd of under five respondents are left blank.
        """
        present = ~np.isnan(values)
        values = values[present]
        sizes = self._respondents(present)
        weights = self.members[present] * self.weights[present, None]
        totals = np.where(sizes >= SMALLEST_GROUP, weights.sum(axis=0), np.nan)
        means = values @ weights / totals
        squares = (weights * (values[:, None] - means) ** 2).sum(axis=0)
        sds = np.sqrt(squares / totals * sizes / np.maximum(sizes - 1, 1))
        return pd.DataFrame({"respondents": sizes, "mean": means, "sd": sds}, self.classes)


def by_partition(posterior: Posterior) -> bool:
    """Return whether the fit describes its partition, and not the most probable classes."""
    return posterior.provenance.reading.get("describe_by") == "partition"


def outcome_levels(column: pd.Series) -> Iterator[tuple[str, Floats]]:
    """Yield a numeric outcome's values, or an indicator of each category. NaN is missing."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        yield MEAN, column.to_numpy(float)
        return
    codes = column.cat.codes.to_numpy()
    for code, level in enumerate(column.cat.categories):
        yield level, np.where(codes < 0, np.nan, codes == code)


def assigned_description(outcomes: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    entries = []
    rows = []
    for name, column in outcomes.items():
        for level, values in outcome_levels(column):
            table = groups.describe(values)
            if isinstance(column.dtype, pd.CategoricalDtype):
                table["sd"] = np.nan
            entries += [(name, level, latent_class) for latent_class in table.index]
            rows += table.to_dict("records")
    index = ordered_index(entries, ["outcome", "level", "class"])
    return pd.DataFrame(rows, index, ["respondents", "mean", "sd"])


def class_summary(posterior: Posterior, groups: Groups, summary: ExtraTable) -> ExtraTable:
    """Tabulate each class's share, and the mean and sd of each column. A flag has no sd."""
    table = posterior.shares[["mean", "sd"]].set_axis(["share", "share_sd"], axis=1)
    table["assigned"] = groups.members.sum(axis=0)
    small = posterior.attachments.withheld.small(len(table))
    for name, column in summary.table.items():
        described = groups.describe(column.to_numpy(float, na_value=np.nan))
        if column.dtype.kind == "b":
            table[name] = described["mean"]
            if posterior.attachments.withheld.screened:
                table[name] = _with_complement_blank(described, small)
        else:
            table[[f"mean_{name}", f"{name}_sd"]] = described[["mean", "sd"]]
    table = posterior.attachments.withheld.blank(table, posterior.classes)
    note = summary.note
    if left_over := posterior.provenance.respondents - int(groups.members.sum()):
        note += f" The partition puts {counted(left_over, 'respondent')} in none of these classes."
    if table.isna().any(axis=None):
        note += f" A mean of fewer than {SMALLEST_GROUP} respondents is left blank"
        if posterior.attachments.withheld.screened:
            note += ", and so is a proportion that would give it away by subtraction"
        note += "."
    return ExtraTable(summary.title, table, note)


def _with_complement_blank(described: pd.DataFrame, small: Flags) -> pd.Series:
    """Blank the small classes' proportions, with complementary suppression.

    The overall count is published elsewhere. So if the blank classes have under five respondents in
    all, the smallest other class is blanked too.
    """
    means = described["mean"].mask(small)
    sizes = described["respondents"]
    if 0 < sizes[means.isna()].sum() < SMALLEST_GROUP and means.notna().any():
        means[sizes[means.notna()].idxmin()] = np.nan
    return means
