"""The tables of a panel study: attendance, shares by wave, transitions, odds ratios and paths."""

import numpy as np

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.text import printable
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.analysis.wave_checks import HISTORY, MEANING, OVERALL, STABILITY
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.blocks import Cell, Row, TableBlock
from bayeslcr.report.classes import class_names, classes_left_out
from bayeslcr.report.naming import Naming, Shown
from bayeslcr.report.outputs import ReportStyle
from bayeslcr.report.ratios import reference_categories, unit_notes
from bayeslcr.report.selection import strongest
from bayeslcr.report.tables import (
    MOST_ROWS,
    class_cells,
    class_table,
    estimate_cells,
    interval_note,
    percentage_cells,
    probability_cells,
)
from bayeslcr.report.transitions.estimates import (
    Change,
    MoveRatios,
    differ_by_interval,
    shown_intervals,
    shown_waves,
    wave_name,
)
from bayeslcr.report.wording import (
    BLANK,
    BOUNDS,
    joined,
    left_out,
    number,
    odds_ratio,
    p_value,
    percent,
    probability,
)

ARROW = " \N{RIGHTWARDS ARROW} "
CHECK_NAMES = {
    STABILITY: "Stable differences between people",
    MEANING: "Change in an item's meaning",
    HISTORY: "Dependence on earlier waves",
}

_MOST_CHECKED = 5  # items, of each check
_LONGEST_LISTED = 6  # waves, up to which a path names its class at each


def attendance(posterior: Posterior) -> TableBlock:
    source, rows = posterior.provenance, list[Row]()
    for name, size in zip(posterior.codebook.waves.names, source.attendance, strict=False):
        if size is None:
            rows.append([name, f"< {SMALLEST_GROUP}", BLANK])
        else:
            rows.append([name, f"{size:,}", number(100 * size / source.respondents, 1)])
    note = (
        f"A person attended a wave if they answered any item at it. Percentages are of the "
        f"{source.respondents:,} people analysed"
        f"{', and are not weighted' * bool(posterior.codebook.survey.weights)}."
    )
    return TableBlock("Attendance at each wave", ["Wave", "People", "%"], rows, note, open_rows=20)


def wave_shares(posterior: Posterior) -> TableBlock:
    change, names, shown = Change(posterior), posterior.codebook.waves.names, shown_waves(posterior)
    rows: list[Row] = [[names[at], *percentage_cells(change.shares[at])] for at in shown]
    rows.append(["Change", *estimate_cells(100 * change.growth, signed=True, decimals=1)])
    note = joined(
        interval_note(posterior, "Shares are of all the people, whether or not they attended"),
        f"The change is in percentage points, from {wave_name(posterior, shown[0])} to "
        f"{wave_name(posterior, shown[-1])}, and is bold if its interval excludes zero.",
    )
    caption = "Class shares at each wave, in per cent"
    return class_table(posterior, caption, "Wave", rows, note, open_rows=21)


def _matrix_rows(posterior: Posterior, matrix: Floats) -> list[Row]:
    rows = list[Row]()
    for h, name in enumerate(class_cells(posterior)):
        cells = probability_cells(matrix[h])
        cells[h] = Cell(cells[h].text, cells[h].detail, shade=cells[h].shade, strong=True)
        rows.append([name, *cells])
    return rows


def _matrix_note(posterior: Posterior) -> str:
    return joined(
        "A row is the class at one wave, and a column the class at the next. Bold marks staying.",
        interval_note(posterior, "Probabilities are posterior means"),
        "Each is averaged over the predictors of the people in the row's class."
        * bool(posterior.codebook.waves.design.terms),
    )


def transitions(posterior: Posterior) -> TableBlock:
    """Tabulate the one transition matrix, which is an average if the intervals differ."""
    change, caption = Change(posterior), "Probabilities of transition from one wave to the next"
    caption += ", averaged over the intervals" * differ_by_interval(posterior)
    note = f"{_matrix_note(posterior)} Of everyone, {percent(change.staying)} stay."
    rows = _matrix_rows(posterior, change.matrix)
    return class_table(posterior, caption, "From", rows, note, open_rows=20)


def transitions_by_interval(posterior: Posterior) -> TableBlock:
    matrices, rows = Change(posterior).matrices, list[Row]()
    for at in shown_intervals(posterior):
        rows.append([f"From {wave_name(posterior, at)} to {wave_name(posterior, at + 1)}"])
        rows += _matrix_rows(posterior, matrices[at])
    note = _matrix_note(posterior)
    if not posterior.codebook.waves.by_wave:
        note += " The model is the same in every interval, and only those predictors differ."
    caption = "Probabilities of transition in each interval"
    return class_table(posterior, caption, "From", rows, note)


def move_ratios(posterior: Posterior, style: ReportStyle) -> TableBlock:
    """Tabulate a matrix of odds ratios for each column, under its term's inclusion."""
    ratios, design = MoveRatios(posterior), posterior.codebook.waves.design
    shown, names = Naming(posterior, style.journal), class_cells(posterior)
    labels, inclusion = shown.columns_of(design)[1:], posterior.transition_inclusion
    by_column = inclusion[[term.name for term in ratios.terms]].to_numpy()
    most = len(labels) if style.journal else MOST_ROWS // len(names)
    columns, rows = strongest(by_column, most), list[Row]()
    for at in columns:
        is_selected = ratios.prior[ratios.terms[at].name] < 1
        rows.append([labels[at] + f"; inclusion {probability(by_column[at])}" * is_selected])
        for h, name in enumerate(names):
            texts = (odds_ratio(*values) for values in ratios.values[at, h])
            cells = [Cell(text.estimate, text.span, strong=text.clear) for text in texts]
            cells[h] = Cell("(stay)")
            rows.append([name, *cells])
    note = joined(
        interval_note(posterior, "Odds ratios"),
        "Each is of moving from the row's class to the column's, against staying. Bold marks an "
        "interval that excludes 1.",
        reference_categories(shown, design, [design.columns[at + 1] for at in columns]),
        unit_notes(shown, design),
        "Every ratio is adjusted for all the other predictors of the moves."
        * (len(design.terms) > 1),
        "Ratios that would describe a small group are withheld."
        * bool(posterior.attachments.withheld.transition_columns),
        "Inclusion is the posterior probability that a predictor matters to any move. It weighs "
        "all the moves together, so it can be low although one interval excludes 1."
        * (min(ratios.prior.values()) < 1),
    )
    omitted = left_out(len(columns), len(labels), "terms (the likeliest to matter)")
    caption = "Odds ratios of each move against staying"
    return class_table(posterior, caption, "From", rows, note, omitted=omitted, open_rows=24)


def path_names(analysis: Analysis, names: list[str], arrow: str = ", ") -> list[str]:
    """Name each of the commonest paths. A long one gives its spells, with their lengths."""
    texts = []
    for path in np.transpose(analysis.paths.index.codes):
        starts = np.flatnonzero(np.diff(path, prepend=-1))
        if len(starts) == 1:
            texts.append(f"{names[path[0]]} throughout")
        elif len(path) <= _LONGEST_LISTED:
            texts.append(arrow.join(names[k] for k in path))
        else:
            spells = zip(path[starts], np.diff(starts, append=len(path)), strict=True)
            texts.append(arrow.join(f"{names[k]} (for {length})" for k, length in spells))
    return texts


def paths(analysis: Analysis, style: ReportStyle) -> TableBlock:
    table = analysis.paths
    names = path_names(analysis, class_names(analysis), ", " if style.journal else ARROW)
    rows = list(zip(names, percentage_cells(table[BOUNDS].to_numpy()), strict=True))
    note = joined(
        classes_left_out(analysis),
        "A path is the class at each wave in turn.",
        "In brackets is the number of waves in a row." * (table.index.nlevels > _LONGEST_LISTED),
        interval_note(analysis, "Shares are those that the model implies for all the people"),
        f"These paths hold {percent(table['mean'].sum())} of them. None is shown that fewer than "
        f"{SMALLEST_GROUP} people are expected to take.",
    )
    return TableBlock("The commonest paths", ["Path", "Share, %"], rows, note, open_rows=20)


def checks_over_time(analysis: Analysis, shown: Shown = str) -> TableBlock:
    rows = list[Row]()
    for check, table in analysis.checks.waves.groupby(level="check", sort=False):
        rows.append([CHECK_NAMES[str(check)]])
        for row in table.head(_MOST_CHECKED).itertuples():
            item = "Overall" if row.Index[1] == OVERALL else printable(shown(row.Index[1]))
            effect = percent(row.effect, 1) if check == MEANING else number(row.effect)
            test = Cell(p_value(row.p_value), strong=row.flagged)
            rows.append([item, effect, number(row.excess, 1), test])
    note = (
        "For stable differences, the size is the correlation of a person's answers across waves, "
        "given their classes. For meaning, it is the share of answers that would have to change "
        "for each class to answer alike at every wave. For earlier waves, it is the residual "
        "correlation with the class of two waves before. The excess is in standard deviations. "
        f"Each check has its {_MOST_CHECKED} worst rows, with p-values that allow for all its "
        "rows, in bold if under 0.01."
    )
    head = ["Item", "Size", "Excess", "Adjusted p"]
    return TableBlock("Checks over time", head, rows, note, open_rows=20)
