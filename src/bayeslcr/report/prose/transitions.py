"""The Results and Limitations on change over time. Numbers are formatted as their tables are."""

from collections.abc import Iterator

from bayeslcr.data.panel.notes import panel_notes
from bayeslcr.posterior.analysis.wave_checks import (
    HISTORY,
    MEANING,
    OVERALL,
    STABILITY,
    flagged_items,
)
from bayeslcr.report.classes import class_names, has_classes
from bayeslcr.report.prose.paper import Paper, Part, Passage, some
from bayeslcr.report.prose.predictors import ratio_entry, term_evidence
from bayeslcr.report.transitions.estimates import (
    Change,
    MoveRatios,
    differ_by_interval,
    has_move_ratios,
    has_transitions,
    has_wave_shares,
    shown_waves,
    wave_name,
)
from bayeslcr.report.transitions.statements import has_missed_waves, move_bands, supported_ratios
from bayeslcr.report.wording import interval, joined, number, percent, series

_MOST_RATIOS, _MOST_PATHS = 6, 3

# For each check over time: its subject, what a failure showed, and the limitation that follows.
_CHECKS = {
    STABILITY: (
        "stable differences between people",
        "a person's answers were more alike across waves than the model implied",
        "People differed in stable ways that the model lacked, which can pass for staying in a "
        "class.",
    ),
    MEANING: (
        "measurement invariance over time",
        "members of a class answered differently at different waves",
        "Some items changed their meaning over time, which can pass for moves between classes.",
    ),
    HISTORY: (
        "the first-order Markov assumption",
        "a person's class also depended on their class two waves before",
        "Earlier classes mattered beyond the last wave, so the transitions are averages over "
        "people who differ, and the shares of unchanging paths are too low.",
    ),
}


def attendance(paper: Paper) -> Iterator[Passage]:
    view, rows = paper.view, paper.rows("attendance")
    if not rows:
        return
    cited = paper.cite("attendance")
    if not has_missed_waves(view):
        yield Part.SAMPLE, f"Everyone attended every wave{cited}."
    else:
        first, last = (
            f"{size.text} ({share.text}%)" if size.text[0] != "<" else "very few"
            for _, size, share in (rows[0], rows[-1])
        )
        yield Part.SAMPLE, f"The first wave was attended by {first}, and the last by {last}{cited}."
        yield (
            Part.LIMITATIONS,
            "Missed waves were assumed to be missing at random. If people stayed away because of "
            "their class at the time, the shares and transitions are biased.",
        )
    if any("unevenly" in note for note in panel_notes(view.codebook)):
        yield Part.LIMITATIONS, "The waves were unevenly spaced, so intervals differ in length."


def change(paper: Paper) -> Iterator[Passage]:
    view = paper.view
    if view.codebook.waves and not has_classes(view):
        yield Part.TRANSITIONS, "Without two classes, there were no transitions to describe."
    if has_wave_shares(view):
        yield Part.TRANSITIONS, joined(*_shares(paper))
    if has_transitions(view):
        yield Part.TRANSITIONS, joined(*_moves(paper), *_paths(paper))


def _shares(paper: Paper) -> Iterator[str]:
    view, found = paper.view, Change(paper.view)
    first, *_, last = shown_waves(view)
    names, kind = class_names(view), iter([f"{paper.interval} "])  # Only the first is named.
    yield paper.pointer("wave shares", "the share of each class at each wave")
    clauses = []
    for k in found.clear_changes:
        before, after = (number(100 * found.shares[at, k, 0], 1) for at in (first, last))
        mean, lower, upper = 100 * found.growth[k]
        points, span = interval(mean, lower, upper, 1)
        clauses.append(
            f"{names[k]} {'grew' if found.growth[k, 0] > 0 else 'shrank'} from {before}% to "
            f"{after}% (change {points} points, {next(kind, '')}{span})"
        )
    span = f"Between {wave_name(view, first)} and {wave_name(view, last)}"
    yield f"{span}, {series(clauses, 10) or 'no share changed clearly'}."
    if 0 < len(clauses) < len(found.described):
        yield "No other share changed clearly."


def _moves(paper: Paper) -> Iterator[str]:
    view, found = paper.view, Change(paper.view)
    names, kind = class_names(view), iter([f"{paper.interval} "])

    def estimate(h: int, k: int) -> str:
        mean, lower, upper = found.matrix[h, k]
        text, span = interval(mean, lower, upper, 2)
        return f"{text}, {next(kind, '')}{span}"

    yield (
        f"From one wave to the next, {percent(found.staying)} of people stayed in their class"
        f"{' on average' * differ_by_interval(view)}{paper.cite('transitions')}."
    )
    if len(ranked := found.by_stability) > 1:
        most, least = (f"{names[k]} ({estimate(k, k)})" for k in (ranked[0], ranked[-1]))
        yield f"The probability of staying was highest in {most}, and lowest in {least}."
        moves = [
            f"from {names[h]} to {names[k]} ({'probability ' * (at == 0)}{estimate(h, k)})"
            for at, (h, k) in enumerate(found.largest_moves)
        ]
        yield f"The moves that most people made were {series(moves)}."
    yield paper.pointer("intervals", "the transitions in each interval")


def _paths(paper: Paper) -> Iterator[str]:
    rows = paper.rows("paths")[:_MOST_PATHS]
    entries = [f"“{path.text}” ({share.text}%)" for path, share in rows]
    if entries:
        subject = "paths were" if entries[1:] else "path was"
        yield f"The commonest {subject} {series(entries)}{paper.cite('paths')}."


def predictors_of_moves(paper: Paper) -> Iterator[Passage]:
    view = paper.view
    if not has_move_ratios(view):
        if view.codebook.waves.design.terms:
            yield Part.MOVES, "Without transitions to describe, their predictors were not examined."
        return
    ratios, names = MoveRatios(view), class_names(view)
    band, kind = move_bands(ratios), iter([f"{paper.interval} "])
    sentences = [paper.pointer("move ratios", "the odds ratios (OR) of each move against staying")]
    if view.specification.selects_predictors:
        sentences += term_evidence(paper, view.transition_inclusion, band, "the moves were")
    odds = "adjusted odds" if len(band) > 1 else "odds"
    supported = supported_ratios(ratios)
    for ratio in supported[:_MOST_RATIOS]:
        entry = ratio_entry(paper, ratio.term, ratio.column, *ratio.text[:2], next(kind, ""))
        sentences.append(
            f"The {odds} of moving from {names[ratio.origin]} to {names[ratio.destination]} rather "
            f"than staying were {'higher' if ratio.is_above_one else 'lower'} {entry}."
        )
    if len(supported) > _MOST_RATIOS:
        sentences.append("The table marks further associations.")
    clear = dict.fromkeys(ratio.term.name for ratio in ratios.clear)
    if doubtful := [paper.shown(name) for name in clear if band[name] in ("against", "unclear")]:
        sentences.append(f"For {some(doubtful)}, an interval nevertheless excluded a ratio of one.")
    elif not clear:
        sentences.append("No interval excluded an odds ratio of one.")
    yield Part.MOVES, joined(*sentences)
    yield (
        Part.LIMITATIONS,
        "The odds ratios of the moves compare people who were in the same class at the wave "
        "before, and so need not be causal effects. Their intervals were not adjusted for the "
        "number of moves.",
    )


def checks_over_time(paper: Paper) -> Iterator[Passage]:
    view, cited = paper.view, paper.cite("checks", "over time")
    for check in view.checks.waves.index.unique("check"):
        subject, finding, limitation = _CHECKS[check]
        if not (flagged := flagged_items(view.checks.waves, check)):
            yield Part.CHECKS, f"The check of {subject} passed{cited}."
            continue
        items = [paper.shown(item) for item in flagged if item != OVERALL]
        which = f", {'most of all ' * (len(items) > 3)}on {some(items[:3])}" * bool(items)
        yield Part.CHECKS, f"The check of {subject} failed: {finding}{which}{cited}."
        yield Part.LIMITATIONS, limitation * has_classes(view)
