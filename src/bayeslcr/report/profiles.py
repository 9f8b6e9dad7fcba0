"""Tables of how each class answers: probabilities, means and subscale scores."""

from collections import Counter
from dataclasses import replace
from itertools import groupby

import pandas as pd

from bayeslcr.data.codebook import Item
from bayeslcr.data.options.codes import Codes
from bayeslcr.data.text import listed
from bayeslcr.model.measured import measured_family
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.combined import combined_answers
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.scores import answer_numbers, scored_items
from bayeslcr.report.blocks import Cell, TableBlock
from bayeslcr.report.cautions import floor_caution
from bayeslcr.report.censoring import limit_tables, uncensored_note
from bayeslcr.report.classes import has_contrasts, is_described, shown_classes
from bayeslcr.report.distributions import by_item, by_row
from bayeslcr.report.model_parts import inclusion_condition
from bayeslcr.report.naming import Naming, Shown, item_labels
from bayeslcr.report.outputs import PAGE_STYLE, ReportStyle
from bayeslcr.report.profile_rows import (
    MOST_ANSWERS,
    MOST_MEANS,
    ProfileRow,
    answer_rows,
    is_compact,
    journal_rows,
    usual_answers,
)
from bayeslcr.report.selection import most_distinctive
from bayeslcr.report.tables import (
    class_table,
    estimate_cells,
    estimates_table,
    interval_note,
    probability_cells,
)
from bayeslcr.report.wording import BOUNDS, joined, left_out, probability


def item_tables(posterior: Posterior, style: ReportStyle) -> list[TableBlock]:
    """Tabulate the answer probabilities, means and standard deviations of the items that have them.

    A journal has the means of measured items only, and a page those of ordered items too.
    """
    codebook = posterior.codebook
    tables = [profiles(posterior, style)] if codebook.coded else []
    items = list(codebook.measured) if style.journal else scored_items(codebook)
    if items:
        caption, note = "Means by class", _units(items)
        tables.append(_moments(posterior, style, caption, posterior.means, items, note, True))
    if free := [item for item in codebook.measured if measured_family(item).free_sd]:
        caption = "Standard deviations within the classes"
        note = joined(uncensored_note(free), floor_caution(posterior))
        tables.append(_moments(posterior, style, caption, posterior.sds, free, note))
        tables += limit_tables(posterior, _item_names(posterior, style), style.journal)
    return [table for table in tables if table.rows]


def _item_names(posterior: Posterior, style: ReportStyle) -> Shown:
    return Naming(posterior, True) if style.journal else item_labels(posterior).__getitem__


def profiles(posterior: Posterior, style: ReportStyle = PAGE_STYLE) -> TableBlock:
    """Tabulate the items that have answers. A journal has one row for each, if there are many."""
    if not style.journal:
        rows, omitted = answer_rows(posterior, both=True)
        body = _body(posterior, rows, _item_names(posterior, style), None, False)
        caption = "Answer probabilities by class, with 95% intervals"
        return class_table(posterior, caption, "Answer", body, omitted=omitted, folded=True)
    rows, omitted = journal_rows(posterior, style.combine)
    return _for_journal(posterior, [row for row in rows if not row.item.measured], omitted)


def every_answer(posterior: Posterior, style: ReportStyle) -> list[TableBlock]:
    """Tabulate each answer for a supplement, if the paper's own table has one row for each item."""
    if not (is_described(posterior) and is_compact(posterior, style.combine)):
        return []
    return [_for_journal(posterior, *answer_rows(posterior), inclusion=False)]


def _for_journal(
    posterior: Posterior, rows: list[ProfileRow], omitted: str, inclusion: bool = True
) -> TableBlock:
    shown, sizes = Naming(posterior, True), Counter(row.item.name for row in rows)
    lone = [row.answer for row in rows if sizes[row.item.name] == 1]
    usual = lone[0] if len(set(lone)) == 1 and 2 * len(lone) > len(sizes) else None
    selects = inclusion and _has_inclusion(posterior)
    caption, note = "Answer probabilities by class", interval_note(posterior, "Posterior means")
    if scored := [row.item for row in rows if row.answer is None]:
        caption = "Mean item scores by class"
        named = "A row that names an answer has its probability." * (len(scored) < len(rows))
        note = joined(note, _units(scored), _order(posterior, rows), named)
    elif usual:
        caption = f"Probability of answering “{usual}”, by class"
        note += " The other items have a row for each answer." * (len(lone) < len(sizes))
    note = joined(note, _inclusion_note(posterior, shown) if selects else "")
    body, after = _body(posterior, rows, shown, usual, selects), ["Inclusion"] * selects
    return class_table(
        posterior, caption, "Item", body, note, omitted=omitted, shares=True, after=after
    )


def _has_inclusion(posterior: Posterior) -> bool:
    return posterior.specification.selects_items and has_contrasts(posterior)


def _inclusion_note(posterior: Posterior, shown: Shown) -> str:
    priors = posterior.item_inclusion_prior
    ends = dict.fromkeys([probability(priors.min()), probability(priors.max())])
    return joined(
        "Inclusion is the posterior probability that the item differs between the classes. Its "
        f"prior probability, given the other items, is {' to '.join(ends)}.",
        inclusion_condition(posterior, shown),
    )


def _order(posterior: Posterior, rows: list[ProfileRow]) -> str:
    """Give the order of the worded answers that most items have."""
    usual = usual_answers(posterior)
    if all(row.item.answers != usual or answer_numbers(row.item) is not None for row in rows):
        return ""
    unless = ", unless an item is marked as reversed" * any(row.is_reversed for row in rows)
    return f"The usual order is from “{usual[0]}” to “{usual[-1]}”{unless}."


def _body(
    posterior: Posterior, rows: list[ProfileRow], shown: Shown, usual: str | None, selects: bool
) -> list[list[Cell]]:
    """Set an item's answers under its name. An item with one row has no heading of its own."""
    body, blank, inclusions = [], [Cell("")] * selects, posterior.item_inclusion
    for name, group in groupby(rows, lambda row: row.item.name):
        first, *rest = answers = list(group)
        inclusion = [Cell(probability(inclusions[name]))] if selects else []
        if rest:
            body.append([Cell(shown(name)), *blank * shown_classes(posterior), *inclusion])
            body += [[Cell(str(row.answer), inset=True), *row.cells, *blank] for row in answers]
        else:
            suffix = "" if first.answer in (usual, None) else f": {first.answer}"
            body.append([Cell(first.name(shown) + suffix), *first.cells, *inclusion])
    return body


def combined(posterior: Posterior, answers: Codes) -> TableBlock:
    labels, estimates = item_labels(posterior), by_row(combined_answers(posterior, answers))
    rows = [
        [Cell(labels[name], wording), *probability_cells(values)]
        for (name, wording), values in list(estimates.items())[:MOST_ANSWERS]
    ]
    caption = "Probabilities of combined answers, with 95% intervals"
    omitted = left_out(len(rows), len(estimates), "items")
    return class_table(posterior, caption, "Item", rows, omitted=omitted)


def _units(items: list[Item]) -> str:
    is_numbered = {answer_numbers(item) is not None for item in items if not item.measured}
    return joined(
        "A measured item is in its own units." * any(item.measured for item in items),
        uncensored_note(items),
        "Numbered answers are scored by their numbers." * (True in is_numbered),
        "Worded answers are scored 1, 2, 3 and so on, in order." * (False in is_numbered),
    )


def _moments(
    posterior: Posterior,
    style: ReportStyle,
    caption: str,
    frame: pd.DataFrame,
    items: list[Item],
    note: str,
    inclusion: bool = False,
) -> TableBlock:
    chosen, omitted = most_distinctive(posterior, items, MOST_MEANS)
    shown, estimates = _item_names(posterior, style), by_item(frame)
    selects = style.journal and _has_inclusion(posterior) and inclusion
    rows = [
        [Cell(shown(name)), *estimate_cells(estimates[name])]
        + [Cell(probability(posterior.item_inclusion[name]))] * selects
        for name in (posterior.codebook.items[j].name for j in chosen)
    ]
    if posterior.attachments.withheld.moments:
        note += " Estimates that would rest on a few respondents are withheld."
    caption, after = f"{caption}, with 95% intervals", ["Inclusion"] * selects
    note = joined(note, _inclusion_note(posterior, shown) if selects else "")
    table = class_table(
        posterior, caption, "Item", rows, note, omitted=omitted, shares=style.journal, after=after
    )
    return replace(table, folded=not posterior.codebook.measured)


def subscales(analysis: Analysis) -> TableBlock:
    note = "Scores run from 0, the lowest possible, to 1, the highest."
    scales = analysis.attachments.subscales
    if constant := sorted({constant.item for scale in scales for constant in scale.constants}):
        note += (
            f" Everyone gave one answer to {listed(constant)}, which adds the same to each class."
        )
    caption = "Expected subscale scores, with 95% intervals"
    return estimates_table(analysis, caption, "Subscale", analysis.subscale_profiles[BOUNDS], note)
