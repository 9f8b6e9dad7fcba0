"""The items down the page and the classes across, which suits a long questionnaire."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from bayeslcr.data.options.codes import Codes
from bayeslcr.data.options.names import Selection
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.censoring import uncensored_note
from bayeslcr.report.classes import class_names, classes_left_out, shown_classes
from bayeslcr.report.colours import INK
from bayeslcr.report.naming import Naming
from bayeslcr.report.plots.lettering import column, height_of, width_of, wrapped
from bayeslcr.report.plots.look import Look
from bayeslcr.report.plots.saving import SMALL
from bayeslcr.report.plots.sheet import Sheet, width_for
from bayeslcr.report.profile_rows import ProfileRow, item_rows
from bayeslcr.report.selection import chosen_items
from bayeslcr.report.wording import joined, percent

_DARKEST = np.array(to_rgb("#08306b"))
_WHITE_TEXT = 0.55  # the level from which a tile is too dark for black text


def heat_map(posterior: Posterior, look: Look, items: Selection, answers: Codes) -> Figure:
    chosen, omitted = chosen_items(posterior, items)
    rows, shown = item_rows(posterior, chosen, answers), Naming(posterior, from_file=True)
    classes, kinds = shown_classes(posterior), {row.answer for row in rows}
    labels = [
        row.name(shown) + (f": {row.answer}" if row.answer and len(kinds) > 1 else "")
        for row in rows
    ]
    labels, left = column(labels, 0.45 * width_for(look), SMALL)
    step = max(height_of(label, SMALL) for label in labels) + 0.04
    names = class_names(posterior)[:classes]
    word = max(width_of(word, SMALL) for word in " ".join([*names, "(100%)"]).split()) + 0.1
    span = max(min((width_for(look) - left) / classes, 1.6), min(word, 1.6))
    heads = [
        f"{wrapped(name, span - 0.08, SMALL, 4)}\n({percent(share)})"
        for name, share in zip(names, posterior.shares["mean"], strict=False)
    ]
    top = max(height_of(head, SMALL) for head in heads) + 0.08
    width, height = left + span * classes, top + step * len(rows) + 0.08
    notes = joined(omitted, classes_left_out(posterior), _meaning(rows))
    sheet = Sheet(posterior, look, "Heat map of the class profiles", width, height, notes)
    axes, tiles, colours = sheet.canvas(width, height), [], []
    for k, head in enumerate(heads):
        sheet.text(left + span * (k + 0.5), top - 0.05, head, SMALL, ha="center", va="bottom")
    for at, (label, row) in enumerate(zip(labels, rows, strict=True)):
        y = top + at * step
        sheet.text(left - 0.08, y + step / 2, label, SMALL, ha="right")
        for k, (cell, level) in enumerate(zip(row.cells, np.nan_to_num(row.levels), strict=False)):
            x, ink = left + k * span, "white" if level > _WHITE_TEXT else INK
            tiles.append([(x, y), (x + span, y), (x + span, y + step), (x, y + step)])
            colours.append(1 - np.clip(level, 0, 1) * (1 - _DARKEST))
            sheet.text(x + span / 2, y + step / 2, cell.text, SMALL, ha="center", color=ink)
    axes.add_collection(PolyCollection(tiles, facecolors=np.array(colours), edgecolors="white"))
    return sheet.finished()


def _meaning(rows: list[ProfileRow]) -> str:
    """Say what the numbers and the shades stand for."""
    answers = {row.answer for row in rows}
    if None not in answers:
        which = f"“{rows[0].answer}”" if len(answers) == 1 else "the answer that is named"
        return f"Each number is the probability of {which}, from white for 0 to dark blue for 1."
    return joined(
        "Each number is the item's mean in the class"
        + (", or the probability of the answer that is named." if len(answers) > 1 else "."),
        "A darker tile is higher on the scale of answers."
        * any(not row.item.measured for row in rows),
        "A measured item is darker the further its mean lies above the overall mean, in SDs."
        * any(row.item.measured for row in rows),
        uncensored_note(row.item for row in rows),
    )
