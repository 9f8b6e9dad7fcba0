"""A journal's table of the sample's characteristics by class, with what is missing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.dataset import Dataset
from bayeslcr.data.text import text_of
from bayeslcr.kernels.numerics.arrays import Flags, Floats, Integers
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.analysis.description import Groups, by_partition
from bayeslcr.posterior.small_groups import few_differ
from bayeslcr.report.blocks import Cell, TableBlock
from bayeslcr.report.classes import classes_left_out, has_classes, shown_classes, small_classes
from bayeslcr.report.model_parts import at_first_wave
from bayeslcr.report.naming import Naming
from bayeslcr.report.sample import MISSING_ANSWERS, when_attending
from bayeslcr.report.suppression import is_small, suppressed
from bayeslcr.report.tables import class_cells
from bayeslcr.report.wording import BLANK, decimals_for, number, percent


@dataclass(frozen=True, eq=False)
class SampleColumns:
    """The table's columns: everyone who is described, and then each class that is."""

    groups: Groups

    def sizes(self, chosen: Flags) -> Integers:
        return self.groups.members[chosen].sum(axis=0)

    def _weights(self, chosen: Flags) -> Floats:
        return self.groups.weights[chosen] @ self.groups.members[chosen]

    def counted(
        self, chosen: Flags, among: Flags, hidden: Flags, by_class: bool = True
    ) -> list[Cell]:
        """Count those ``chosen`` in each column, with their weighted percentage of those ``among``.

        If ``by_class`` is false, a class has only a whole percentage, and no count.
        """
        with np.errstate(invalid="ignore"):
            shares = 100 * self._weights(chosen) / self._weights(among)
        cells = [
            Cell(f"{size:,}", number(share, 1) if size else "")
            for size, share in zip(self.sizes(chosen), shares, strict=True)
        ]
        if not by_class:
            cells[1:] = [Cell(percent(share / 100)) for share in shares[1:]]
        return [
            Cell(BLANK) if is_hidden else cell
            for cell, is_hidden in zip(cells, hidden, strict=True)
        ]

    def lacking(self, label: str, chosen: Flags) -> list[list[Cell]]:
        """Count those who lack a value: by class only if no class has a few with or without it."""
        if not self.sizes(chosen)[0]:
            return []
        hidden = np.full(len(self.groups.classes), self.has_few(chosen) or self.has_few(~chosen))
        hidden[0] = False
        return [[Cell(label, inset=True), *self.counted(chosen, np.ones_like(chosen), hidden)]]

    def has_few(self, chosen: Flags) -> bool:
        return bool(is_small(self.sizes(chosen)).any())

    def categories(self, codes: Integers, levels: list[str]) -> list[list[Cell]]:
        """Count each category of a predictor.

        If a class has only a few without a value, its counts would reveal them by subtraction, so
        the classes then have only percentages.
        """
        present = codes >= 0
        by_class = not self.has_few(~present)
        counts = np.array([self.sizes(codes == at) for at in range(len(levels))])
        rows = [
            [Cell(level, inset=True), *self.counted(codes == at, present, hidden, by_class)]
            for at, (level, hidden) in enumerate(zip(levels, suppressed(counts), strict=True))
        ]
        return rows + self.lacking("Missing", ~present)

    def means(self, values: Floats) -> list[Cell]:
        """Give each column's mean and standard deviation.

        If a class's rest on a few respondents, the total's would reveal them, so both are blank.
        """
        table, present = self.groups.describe(values), ~np.isnan(values)
        for at, members in enumerate(self.groups.members.T):
            if few_differ(values, members) or is_small(members[present].sum()):
                table.iloc[[0, at], 1:] = np.nan
        decimals = decimals_for([(sd, 0, sd) for sd in table["sd"]], 1)
        return [
            Cell(number(mean, decimals), number(sd, decimals) if sd >= 0 else "")
            for mean, sd in table[["mean", "sd"]].to_numpy()
        ]


def sample_by_class(analysis: Analysis) -> TableBlock:
    """Tabulate the sample, from a shareable view that has its rows."""
    dataset, members = analysis.dataset, analysis.groups.members
    is_shown = (members.sum(axis=0) >= SMALLEST_GROUP) & ~small_classes(analysis)
    classes = np.flatnonzero(is_shown[: shown_classes(analysis)] & has_classes(analysis))
    total = members[:, is_shown].sum(axis=1) if len(classes) else dataset.counts
    members = np.column_stack([total, members[:, classes]])
    columns = SampleColumns(
        Groups(pd.RangeIndex(members.shape[1]), members, analysis.groups.weights)
    )
    everyone = np.ones(len(members), bool)

    rows = [[Cell("Respondents, n"), *(Cell(f"{size:,}") for size in columns.sizes(everyone))]]
    shown = Naming(analysis, from_file=True)
    for name, column in _person_predictors(dataset).items():
        if name not in analysis.attachments.withheld.variables:
            rows += _predictor(columns, column, shown)
    gaps = (dataset.answers < 0).any(axis=-1) | np.isnan(dataset.values).any(axis=-1)
    skipped = np.any(gaps.reshape(len(members), -1) & dataset.attended, axis=1)
    missing, attachments = columns.lacking("Any item", skipped), analysis.attachments
    for name, column in (*attachments.outcomes.items(), *attachments.survival.items()):
        missing += columns.lacking(shown(name), column.isna().to_numpy())
    rows += [[Cell(MISSING_ANSWERS)], *missing] if missing else []

    names = class_cells(analysis)
    head: list[Cell | str] = ["Characteristic", "Total", *(names[k] for k in classes)]
    caption = f"Characteristics of the sample (N = {analysis.provenance.respondents:,})"
    caption += f", by class{at_first_wave(analysis)}" * bool(len(classes))
    return TableBlock(
        caption, head, rows, _note(analysis, rows, int(total.sum()), len(classes) > 0)
    )


def _person_predictors(dataset: Dataset) -> pd.DataFrame:
    """Return the predictors of the classes, and those of the moves that are fixed over time."""
    waves, frame = dataset.codebook.waves, dataset.transition_predictors
    fixed = [name for name in frame if name not in (*waves.changing, *dataset.predictors)]
    return dataset.predictors.assign(**{it: frame[it].array[:: waves.intervals] for it in fixed})


def _predictor(columns: SampleColumns, column: pd.Series, shown: Naming) -> list[list[Cell]]:
    """Describe one predictor. A number with only two values is counted as categories."""
    name = str(column.name)
    if column.dtype != "category" and column.nunique() == 2:
        column = column.astype("category")
    if column.dtype == "category":
        levels = [shown.level(name, text_of(level)) for level in column.cat.categories]
        rows = columns.categories(column.cat.codes.to_numpy(), levels)
        return [[Cell(f"{shown(name)}, n (%)")], *rows]
    values = column.to_numpy(float)
    row = [Cell(f"{shown(name)}, mean (SD)"), *columns.means(values)]
    return [row, *columns.lacking("Missing, n (%)", np.isnan(values))]


def _note(analysis: Analysis, rows: list[list[Cell]], described: int, by_class: bool) -> str:
    sentences = []
    if by_class:
        where = "the partition's" if by_partition(analysis) else "their most probable"
        sentences.append(
            f"{classes_left_out(analysis)}Respondents are counted in {where} class, so these "
            "descriptions are not corrected for misclassification."
        )
    if others := analysis.provenance.respondents - described:
        sentences.append(f"The total leaves out {others:,} who are in no class that is described.")
    if analysis.codebook.survey.weights:
        sentences.append("Percentages, means and SDs are weighted, and counts are not.")
    waves = analysis.codebook.waves
    if any(variable.name in waves.changing for variable in waves.design.variables):
        sentences.append("Predictors of the moves that changed over time are not described.")
    if any(_person_predictors(analysis.dataset).isna().any()):
        sentences.append("A predictor is described among those who have a value.")
    elif not any(len(row) == 1 and row[0].text.startswith("Missing") for row in rows) and not any(
        analysis.dataset.transition_predictors.isna().any()
    ):
        sentences.append(f"No answer or predictor was missing{when_attending(analysis)}.")
    if any(cell.text == BLANK for row in rows for cell in row):
        sentences.append(
            f"A dash withholds what rests on fewer than {SMALLEST_GROUP} respondents, or would "
            "give that away. For the same reason, some classes may have only percentages."
        )
    return " ".join(sentences)
