"""The findings of a latent transition analysis in plain words."""

import pandas as pd

from bayeslcr.class_count.transition_choice import LEVEL
from bayeslcr.data.columns.free_text import SMALLEST_GROUP
from bayeslcr.data.panel.notes import panel_notes
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.classes import class_names, has_classes, has_contrasts
from bayeslcr.report.evidence import bands, change_in, stands_alone, term_evidence
from bayeslcr.report.naming import Naming, Shown
from bayeslcr.report.transitions.estimates import (
    Change,
    MoveRatio,
    MoveRatios,
    has_move_ratios,
    has_transitions,
    has_wave_shares,
    shown_waves,
    wave_name,
)
from bayeslcr.report.wording import joined, number, p_value, percent, series

MOST_RATIOS = 3  # that a statement names

_MOST_LISTED = 8  # waves whose attendance a statement gives one by one


def attendance_finding(posterior: Posterior, _: Shown) -> str:
    """State how many attended each wave, and how the predictors and the waves were read."""
    sizes, waves = posterior.provenance.attendance, posterior.codebook.waves
    if not sizes:
        return ""
    texts = [f"under {SMALLEST_GROUP}" if size is None else f"{size:,}" for size in sizes]
    text = f"The {len(sizes)} waves were attended by {series(texts, _MOST_LISTED)} people."
    if not has_missed_waves(posterior):
        text = f"Everyone attended all {len(sizes)} waves."
    elif len(sizes) > _MOST_LISTED:
        text = (
            f"The first of the {len(waves.names)} waves was attended by {texts[0]} people, and the "
            f"last by {texts[-1]}."
        )
    missed = "Missed waves are taken as missing at random." * has_missed_waves(posterior)
    return joined(text, missed, *panel_notes(posterior.codebook))


def has_missed_waves(posterior: Posterior) -> bool:
    source = posterior.provenance
    return any(size != source.respondents for size in source.attendance)


def stability_finding(posterior: Posterior, shown: Shown) -> str:
    """State who stays in their class, and the moves that most people make."""
    if posterior.codebook.waves and not has_classes(posterior):
        return "Without two or more classes, there are no transitions to describe."
    if not has_transitions(posterior):
        return ""
    change, names = Change(posterior), list(map(shown, class_names(posterior)))
    text = f"From one wave to the next, {percent(change.staying)} of people stay in their class"
    text += ", on average" * (len(shown_waves(posterior)) > 2)
    if len(ranked := change.by_stability) < 2:
        return f"{text}."
    most, least = (
        f"{percent(change.matrix[k, k, 0])} in {names[k]}" for k in (ranked[0], ranked[-1])
    )
    moves = [
        f"from {names[h]} to {names[k]} ({percent(change.matrix[h, k, 0])}"
        f"{' of its members' * (at == 0)})"
        for at, (h, k) in enumerate(change.largest_moves)
    ]
    return f"{text}: from {most} down to {least}. The commonest moves are {series(moves)}."


def share_finding(posterior: Posterior, shown: Shown) -> str:
    """State how the shares change from the first wave to the last."""
    if not has_wave_shares(posterior):
        return ""
    change, names = Change(posterior), list(map(shown, class_names(posterior)))
    first, *_, last = shown_waves(posterior)
    span = f"Between {wave_name(posterior, first)} and {wave_name(posterior, last)}"
    clauses = [
        f"{names[k]} {'grows' if change.growth[k, 0] > 0 else 'shrinks'} from "
        f"{percent(change.shares[first, k, 0])} to {percent(change.shares[last, k, 0])}"
        for k in change.clear_changes
    ]
    if not clauses:
        return f"{span}, no class's share clearly changes."
    rest = "No other share clearly changes." * (len(clauses) < len(change.described))
    return joined(f"{span}, {series(clauses, 10)}.", rest)


def constancy_test(posterior: Posterior) -> str:
    """Give the test of constant transitions in brackets, if one was made."""
    choice = posterior.choice.transitions if posterior.choice else None
    if choice is None or choice.classes < 2:
        return ""
    value = p_value(choice.p_value)
    other = f", with {choice.classes} classes" * (choice.classes != len(posterior.classes))
    adjusted = "design-adjusted " * bool(posterior.codebook.survey)
    return (
        f"({adjusted}likelihood-ratio statistic {number(choice.statistic, 1)} on "
        f"{choice.degrees_of_freedom:,} degrees of freedom, p {'= ' * (value[0] != '<')}"
        f"{value.replace('<', '< ')}{other})"
    )


def form_finding(posterior: Posterior, _: Shown) -> str:
    """State whether the transitions are constant or differ by wave, and why."""
    waves = posterior.codebook.waves
    if waves.intervals < 2 or not has_contrasts(posterior):
        return ""
    given = ", given their predictors" * bool(waves.design.terms)
    if not (test := constancy_test(posterior)):
        form = "to differ by wave" if waves.by_wave else f"to be the same at every wave{given}"
        return f"The transitions were taken {form}, with no test."
    if waves.by_wave:
        return f"The transitions differ by wave{given}. The test rejects constant ones {test}."
    return (
        f"The transitions are taken to be the same at every wave{given}. A test at "
        f"{percent(LEVEL)} finds no clear difference {test}."
    )


def move_bands(ratios: MoveRatios) -> pd.Series:
    """Grade the evidence for each predictor of the moves."""
    return bands(ratios.posterior.transition_inclusion, pd.Series(ratios.prior))


def supported_ratios(ratios: MoveRatios) -> list[MoveRatio]:
    """List the clear ratios of the terms that have evidence, and share no variable."""
    band, design = move_bands(ratios), ratios.posterior.codebook.waves.design
    return [
        ratio
        for ratio in ratios.clear
        if band[ratio.term.name] in ("for", "kept") and stands_alone(design, ratio.term)
    ]


def move_findings(posterior: Posterior, shown: Shown) -> str:
    """State which terms predict the moves, and then the clearest odds ratios."""
    if not has_move_ratios(posterior):
        return ""
    ratios, names = MoveRatios(posterior), list(map(shown, class_names(posterior)))
    band, sentences = move_bands(ratios), []
    if posterior.specification.selects_predictors:
        evidence = posterior.transition_inclusion, pd.Series(ratios.prior)
        sentences.append(term_evidence(*evidence, "moving between classes", shown))
    adjusted = ", other predictors being equal" * (len(band) > 1)
    for ratio in supported_ratios(ratios)[:MOST_RATIOS]:
        sentences.append(
            f"{change_in(Naming(posterior), ratio.term, ratio.column)} goes with "
            f"{ratio.text.estimate} times the odds of moving from {names[ratio.origin]} to "
            f"{names[ratio.destination]} rather than staying (95% interval {ratio.text.span})"
            f"{adjusted}."
        )
    clear = dict.fromkeys(ratio.term.name for ratio in ratios.clear)
    if doubtful := [shown(name) for name in clear if band[name] in ("against", "unclear")]:
        sentences.append(
            f"For {series(doubtful)} an interval excludes 1, as can happen by chance among many."
        )
    elif not clear:
        sentences.append("No odds ratio of a move has a 95% interval that excludes 1.")
    return joined(*sentences)
