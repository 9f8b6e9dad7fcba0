"""What is in the model: items and predictors, how many classes, and who shares one."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.errors import InputError
from bayeslcr.kernels.numerics.arrays import Floats, Integers
from bayeslcr.posterior.partitions import summaries
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.small_groups import band_starts
from bayeslcr.report.classes import shown_classes, small_classes
from bayeslcr.report.colours import BAND, COLOURS, INK, MUTED, PALE, SLATE
from bayeslcr.report.evidence import FACTOR, bands, bounds
from bayeslcr.report.naming import Naming, item_labels
from bayeslcr.report.plots.lettering import column
from bayeslcr.report.plots.look import Look
from bayeslcr.report.plots.saving import SMALL
from bayeslcr.report.plots.sheet import NARROW, WIDTH, Sheet, width_for
from bayeslcr.report.selection import MOST_ITEMS, RespondentSample, strongest
from bayeslcr.report.wording import inclusion_text, left_out

_MOST_RESPONDENTS = 300


def inclusion(posterior: Posterior, look: Look, of: str) -> Figure:
    specification = posterior.specification
    parts = {}
    if of not in ("both", "items", "predictors"):
        raise InputError(f"of= is 'both', 'items' or 'predictors', not {of!r}.")
    if of != "predictors" and specification.selects_items:
        parts["items"] = posterior.item_inclusion.rename(item_labels(posterior))
    if of != "items" and specification.selects_predictors and posterior.codebook.design.terms:
        parts["predictors"] = posterior.predictor_inclusion
    if posterior.attachments.withheld.inclusion:
        raise InputError("This fit withholds inclusion, as it would describe a small class.")
    if not parts:
        what = "items or predictors" if of == "both" else of
        raise InputError(f"This fit selected no {what}, so there is no inclusion. See select=.")
    notes = "".join(
        left_out(MOST_ITEMS, len(values), f"{name} (the likeliest to matter)")
        for name, values in parts.items()
    )
    priors = {
        "items": posterior.item_inclusion_prior,
        "predictors": posterior.predictor_inclusion_prior,
    }
    shown_places = {name: strongest(part.to_numpy(), MOST_ITEMS) for name, part in parts.items()}
    parts = {name: values.iloc[shown_places[name]] for name, values in parts.items()}
    shown = Naming(posterior)
    labels, left = column(
        [shown(label) for values in parts.values() for label in values.index],
        0.54 * width_for(look),
        SMALL,
    )
    step = 0.31 if any("\n" in label for label in labels) else 0.2
    width = width_for(look, min(WIDTH, max(NARROW, left + 3)))
    height = step * len(labels) + 0.58 * len(parts)
    notes += (
        "A tick marks the prior probability. Over the shaded span the data can't tell: they have "
        f"changed the odds less than {FACTOR}-fold. A dark bar ends past it, which is evidence for "
        "inclusion. A bar that ends short of it is evidence against."
    )
    sheet = Sheet(posterior, look, "Probability of inclusion", width, height, notes)
    y = 0.22
    for name, values in parts.items():
        sheet.text(left, y - 0.1, name.capitalize(), color=MUTED)
        axes = sheet.rows(left, y, width - left - 0.5, step, labels[: len(values)], SMALL)
        prior = priors[name].iloc[shown_places[name]].set_axis(values.index)
        places = np.arange(len(values))
        low, high = bounds(prior)
        axes.barh(places, high - low, 1, low, color=BAND, linewidth=0)
        colours = np.where(bands(values, prior) == "for", SLATE, PALE)
        axes.barh(places, values, 0.13 / step, color=colours)
        axes.vlines(prior, places - 0.5, places + 0.5, INK, linewidth=0.7, clip_on=False)
        axes.set(xlim=(0, 1), xticks=[0, 0.5, 1])
        for at, value in enumerate(values):
            text = inclusion_text(value, prior.iloc[at])
            sheet.text(width, y + (at + 0.5) * step, text, SMALL, ha="right")
        labels = labels[len(values) :]
        y = y + step * len(values) + 0.58
    return sheet.finished()


def class_count(posterior: Posterior, look: Look) -> Figure:
    found = posterior.class_count
    fixed = posterior.specification.fixed
    notes = f"The model has {len(posterior.classes)}; some may be empty." if fixed else ""
    width, top = width_for(look, NARROW), 0.05 if fixed else 0.25
    sheet = Sheet(posterior, look, "Number of classes", width, 2.5, notes, least=1.5)
    axes = sheet.axes(0.55, top, width - 0.6, sheet.height - top - 0.5)
    last = len(found) + 1
    axes.bar(found.index, found, 0.7, color=SLATE, label="Posterior")
    if not fixed:
        prior = posterior.class_count_prior
        last = max(last, int(np.searchsorted(prior.cumsum(), 0.99)) + 1)
        prior = prior.iloc[:last]
        axes.plot(prior.index, prior, "o--", color=INK, mfc="white", linewidth=0.9, label="Prior")
        axes.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0)
    axes.set(
        xlim=(0.4, last + 0.6), ylim=(0, None), xlabel="Occupied classes", ylabel="Probability"
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y")
    return sheet.finished()


def _in_groups(matrix: Floats, classes: Integers) -> Floats:
    """Average the co-clustering matrix over groups of neighbours in a class, none of them small."""
    if not len(classes):
        return np.full((1, 1), np.nan)
    firsts = np.flatnonzero(np.diff(classes, prepend=-1))
    runs = zip(firsts, np.diff(firsts, append=len(classes)), strict=True)
    starts = np.concatenate([first + band_starts(np.ones(size)) for first, size in runs])
    sizes = np.diff(starts, append=len(classes))
    sums = np.add.reduceat(np.add.reduceat(matrix, starts, axis=0), starts, axis=1)
    selves = np.diag(sizes)  # Everyone shares a class with themselves.
    means = (sums - selves) / (np.outer(sizes, sizes) - selves)
    return means.repeat(sizes, axis=0).repeat(sizes, axis=1)


def coclustering(posterior: Posterior, look: Look) -> Figure:
    """Plot the posterior similarity matrix of a sample of respondents.

    They are sorted by class and by certainty, so their places say nothing of the file's order.
    """
    if posterior.codebook.waves:
        raise InputError("In a panel study people change class. See plot.transitions() instead.")
    sample = RespondentSample(posterior, _MOST_RESPONDENTS)
    side = 3.9
    likeliest = sample.probabilities.argmax(axis=1)
    classes = shown_classes(posterior)
    order = np.lexsort([-sample.probabilities.max(axis=1), likeliest])
    total = posterior.provenance.respondents
    notes = f"A random {len(order):,} of the {total:,}" if len(order) < total else f"All {total:,}"
    notes += " respondents, sorted by their most probable class and then by how certain it is."
    matrix = summaries.coclustering(np.ascontiguousarray(sample.labels[:, order]))
    if posterior.attachments.withheld.screened:
        sizes = np.bincount(likeliest, minlength=len(posterior.classes))
        shown = ((sizes >= SMALLEST_GROUP) & ~small_classes(posterior))[likeliest[order]]
        order = order[shown]
        matrix = _in_groups(matrix[np.ix_(shown, shown)], likeliest[order])
        notes += f" Each line is the mean of at least {SMALLEST_GROUP} of them."
        if not shown.all():
            notes += " A class with fewer is left out."
    sheet = Sheet(posterior, look, "Who shares a class", NARROW, side + 0.35, notes, range(classes))
    axes = sheet.axes(0.12, 0.25, side, side)
    image = axes.imshow(matrix, "Greys", vmin=0, vmax=1, interpolation="none", aspect="auto")
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(True)
    edges = np.searchsorted(likeliest[order], np.arange(classes + 1)) - 0.5
    aside = [-0.5 - 0.018 * len(order)] * 2
    for k in range(classes):
        if edges[k] < edges[k + 1]:
            middle = (edges[k] + edges[k + 1] + 1) / 2 / len(order)
            sheet.marker(0.12 + side * middle, 0.06, k, 5)
        for x, y in ((edges[k : k + 2], aside), (aside, edges[k : k + 2])):
            axes.add_line(
                Line2D(x, y, lw=6, color=COLOURS[k], solid_capstyle="butt", clip_on=False)
            )
    scale = sheet.axes(side + 0.27, 0.25, 0.12, side)
    axes.figure.colorbar(image, scale, label="Probability that two respondents share a class")
    return sheet.finished()
