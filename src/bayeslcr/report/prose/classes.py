"""The Results on the classes: their sizes, their separation, and how each one answers."""

from collections.abc import Iterator

import numpy as np

from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.kernels.numerics.arrays import Floats
from bayeslcr.report.blocks import Cell
from bayeslcr.report.cautions import measured_cautions, ordinal_hint
from bayeslcr.report.classes import (
    class_names,
    has_contrasts,
    has_shares,
    shown_classes,
    small_classes,
    undescribed,
)
from bayeslcr.report.evidence import bands, item_evidence
from bayeslcr.report.model_parts import inclusion_condition, over_waves
from bayeslcr.report.profile_rows import ProfileRow, journal_rows
from bayeslcr.report.prose.paper import Paper, Part, Passage, some, without_advice
from bayeslcr.report.prose.trajectories import curves
from bayeslcr.report.selection import partition_is_single
from bayeslcr.report.statements import separated
from bayeslcr.report.typical import LEAST_GAP
from bayeslcr.report.wording import BLANK, in_words, joined, number, probability, series

_APPRECIABLE, _POOR = 0.05, 0.6  # a difference in entropy, and an entropy
_MOST_FEATURES = 4  # in each direction, of one class


def _sizes(paper: Paper) -> Iterator[Passage]:
    view, rows = paper.view, paper.rows("classes")
    if not (view.lacks_evidence or has_shares(view)):
        yield Part.CLASSES, "There were too few posterior draws to describe the classes."
    if not rows:
        return
    whom = "the population" if view.codebook.survey.weights else "respondents"
    interval = iter([f"{paper.interval} "])  # Only the first interval is named.
    shares = [
        f"{share.text}% ({next(interval, '')}{share.detail}) for {name.text}"
        for name, share, *_ in rows
    ]
    text = (
        f"The estimated shares of {whom}{over_waves(view) and f'{over_waves(view)},'} were "
        f"{series(shares, len(rows))}{paper.cite('classes')}."
    )
    if view.respondents is not None:
        quality = view.classification
        entropy = number(quality.entropy)
        if quality.entropy - quality.membership_entropy >= _APPRECIABLE:
            lower = number(quality.membership_entropy)
            entropy += f", or {lower} allowing for the uncertainty of the parameters"
        text += f" Relative entropy was {entropy}"
        if len(means := quality.mean_probability.iloc[: len(rows)].dropna()):
            ends = dict.fromkeys([probability(means.min()), probability(means.max())])
            text += f", and the average posterior probabilities were {' to '.join(ends)}"
        text += f". {paper.pointer('classification', 'the probabilities of misclassification')}"
    yield Part.CLASSES, text.strip()
    source = view.provenance
    parameters = view.class_choice["parameters"].get(len(view.classes), 0) / len(view.classes)
    if view.shares["mean"].min() * (source.occasions or source.respondents) < parameters:
        yield (
            Part.LIMITATIONS,
            "The smallest class had fewer members than parameters, so its estimates lean on the "
            "prior, and the information criteria are a rough guide.",
        )


def separation(paper: Paper) -> Iterator[Passage]:
    view = paper.view
    if not has_contrasts(view) or view.respondents is None:
        return
    if partition_is_single(view):
        yield (
            Part.LIMITATIONS,
            "Membership was too uncertain for individuals to be sorted into classes: the best "
            "single partition of the respondents had only one cluster.",
        )
    elif view.classification.membership_entropy < _POOR or separated(view) == "poorly":
        yield (
            Part.LIMITATIONS,
            "The classes were poorly separated, so the class of many respondents is uncertain.",
        )


def description(paper: Paper) -> Iterator[Passage]:
    view = paper.view
    yield from _sizes(paper)
    yield Part.CLASSES, joined(*curves(paper))
    if not paper.labels("profiles"):
        return
    what = "the profile of each class" if len(view.classes) > 1 else "the estimates for each item"
    yield (
        Part.CLASSES,
        joined(
            paper.pointer("profiles", what),
            *_item_evidence(paper),
            paper.pointer("answers", "the probability of every answer"),
        ),
    )
    rows = journal_rows(view, paper.combine)[0]
    if len(view.classes) > 1:
        opening = (
            "We describe each class by the items on which it differed most from the other classes "
            f"together{paper.cite('profiles')}."
        )
        texts = (_described(paper, rows, k) for k in range(shown_classes(view)))
        yield Part.CLASSES, joined(opening * has_contrasts(view), *texts)
    yield Part.CLASSES, joined(*_scores(paper))


def _item_evidence(paper: Paper) -> Iterator[str]:
    view = paper.view
    if not (item_evidence(view) and view.specification.selects_items):
        return
    band = bands(view.item_inclusion, view.item_inclusion_prior)
    names = {
        kind: some(map(paper.shown, band.index[band == kind]), 8)
        for kind in ("for", "against", "unclear")
    }
    if (band == "for").all():
        yield "There was evidence that the classes differed on every item."
    elif (band == "for").mean() > 0.5:
        yield "There was evidence that the classes differed on most items."
    elif names["for"]:
        yield f"There was evidence that the classes differed on {names['for']}."
    else:
        yield "No single item showed clear evidence of differing between the classes."
    if names["against"]:
        yield f"The evidence was against a difference on {names['against']}."
    if names["unclear"]:
        yield f"The evidence was inconclusive for {names['unclear']}."
    yield inclusion_condition(view, paper.shown)


def _described(paper: Paper, rows: list[ProfileRow], k: int) -> str:
    """Describe a class by the rows of its table that most set it apart from the other classes."""
    view = paper.view
    name, small = class_names(view)[k], small_classes(view)
    if small[k]:
        return f"{name} had too few members to be described without risk of identifying them."
    if undescribed(view, k):
        return (
            f"{name} was too small or too uncertain to describe, as the interval for its size "
            f"reached below {in_words(SMALLEST_GROUP)} respondents."
        )
    others = ~small & (np.arange(len(small)) != k)
    if not others.any():
        return f"{name} had no other class with which to be compared."
    levels, weights = np.array([row.levels for row in rows]), view.shares["mean"].to_numpy()[others]
    gaps = np.nan_to_num(levels[:, k] - levels[:, others] @ weights / weights.sum())
    items = [row.item.name for row in rows]
    # Where every answer has a row, the commoner answers say all that the rarer ones would.
    is_alone = np.array([items.count(item) == 1 for item in items])
    clauses = []
    for word, signed in (("higher", gaps), ("lower", -gaps * is_alone)):
        by_item: dict[str, ProfileRow] = {}
        for at in np.argsort(-signed, kind="stable")[: np.sum(signed >= LEAST_GAP)]:
            by_item.setdefault(items[at], rows[at])
        clauses += _features(paper, list(by_item.values())[:_MOST_FEATURES], k, word)
    rank = (
        _rank(levels[:, k].round(2), levels[:, others].round(2))
        if is_alone.all() and len(rows) > 2
        else ""
    )
    listed = ", and ".join(filter(None, [", ".join(clauses[:-1]), *clauses[-1:]]))
    features = f"stood out with {listed}" if clauses else "did not stand out on any one item"
    return f"{name} {rank and f'{rank}, and '}{features}."


def _rank(own: Floats, others: Floats) -> str:
    """Say where a class stands on most items, from its (item,) and others' (item, class) levels."""
    lowest, highest = others.min(axis=1), others.max(axis=1)
    for text, holds in (
        ("had the highest estimates", own > highest),
        ("had the lowest estimates", own < lowest),
        ("lay between other classes", (lowest < own) & (own < highest)),
    ):
        if holds.mean() >= 2 / 3:
            return f"{text} on {'every item' if holds.all() else 'most items'}"
    return ""


def _features(paper: Paper, rows: list[ProfileRow], k: int, word: str) -> list[str]:
    by_answer: dict[str | None, list[str]] = {}
    for row in rows:
        entry = f"{row.name(paper.shown)} ({row.cells[k].text})"
        by_answer.setdefault(row.answer, []).append(entry)
    clauses = []
    for answer, names in by_answer.items():
        one, several = ("mean", "means") if answer is None else ("probability", "probabilities")
        what = f"a {word} {one}" if len(names) == 1 else f"{word} {several}"
        clauses.append(f"{what}{'' if answer is None else f' of “{answer}”'} for {series(names)}")
    return clauses


def _scores(paper: Paper) -> Iterator[str]:
    """Give the range across the classes of the subscale that differs most, and of any total."""
    names = class_names(paper.view)

    def values(cells: list[Cell]) -> dict[float, str]:
        pairs = zip(cells, names, strict=False)
        known = ((cell.text, name) for cell, name in pairs if cell.text != BLANK)
        return {float(text): f"{text} in {name}" for text, name in known}

    def span(cells: list[Cell]) -> str:
        found = values(cells)
        return f"from {found[min(found)]} to {found[max(found)]}"

    if varying := [row for row in paper.rows("subscales") if len(values(row[1:])) > 1]:
        label, *cells = max(varying, key=lambda row: np.ptp(list(values(row[1:]))))
        yield (
            f"Of the subscales, {label.text} differed most between the classes: its expected score "
            f"ranged {span(cells)}{paper.cite('subscales')}."
        )
    else:
        yield paper.pointer("subscales", "the expected subscale scores")
    subjects = {"Total": "the mean total", "Above": "the percentage above the cut-off"}
    ranges = [
        f"{subjects[label.text[:5]]} ranged {span(cells)}"
        for label, *cells in paper.rows("scores")
        if label.text[:5] in subjects and len(values(cells)) > 1
    ]
    if ranges:
        yield f"Among those assigned to each class, {', and '.join(ranges)}{paper.cite('scores')}."
    else:
        yield paper.pointer("scores", "the total scores by class")
    yield paper.pointer("cut-off", "the totals in the whole sample against the cut-off")


def covariances(paper: Paper) -> Iterator[Passage]:
    """The Methods give the structure, and the Results on the number say what the shapes did."""
    yield Part.NUMBER, paper.pointer("structures", "the covariance structures that we compared")
    choice = paper.view.choice.covariances if paper.view.choice else None
    if choice and choice.shapes:
        yield (
            Part.LIMITATIONS,
            f"The number of classes allowed for the items' {series(choice.shapes)}, but the "
            "estimates did not.",
        )
    yield (
        Part.CLASSES,
        joined(
            paper.pointer("standardised", "the standardised profiles"),
            paper.pointer("correlations", "the items' correlations"),
        ),
    )


def measured_items(paper: Paper) -> Iterator[Passage]:
    for caution in measured_cautions(paper.view, paper.shown):
        yield Part.LIMITATIONS, without_advice(caution)


def item_types(paper: Paper) -> Iterator[Passage]:
    if ordinal_hint(paper.view):
        yield (
            Part.LIMITATIONS,
            "Items with ordered answers were modelled as nominal, which makes no assumption about "
            "their order but takes more parameters than an ordinal model would.",
        )
