"""The printed summary, which fits one screen. Notebooks save it, so it must be shareable."""

import textwrap
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeslcr.data.text import counted, printable
from bayeslcr.posterior.accuracy import PREVALENCE
from bayeslcr.posterior.analysis.analysis import Analysis, shareable
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.accuracy.estimates import HEADINGS, estimate, has_accuracy, population_labels
from bayeslcr.report.accuracy.tables import percentage
from bayeslcr.report.classes import (
    class_names,
    compared_classes,
    first_classes,
    has_classes,
    has_shares,
    shown_classes,
    undescribed,
)
from bayeslcr.report.evidence import item_evidence, predictor_evidence
from bayeslcr.report.findings import DATA_TOPICS, PANEL_TOPICS, stated
from bayeslcr.report.multilevel.statements import compositions
from bayeslcr.report.multilevel.tables import has_group_classes
from bayeslcr.report.naming import Naming
from bayeslcr.report.outcome_tables import OutcomeCells
from bayeslcr.report.outcomes import has_outcomes
from bayeslcr.report.outputs import Output
from bayeslcr.report.ratios import OddsRatios, has_odds_ratios
from bayeslcr.report.tables import estimate_cells
from bayeslcr.report.trajectories.estimates import (
    at_time,
    course,
    course_times,
    growth_estimates,
    has_curves,
    shown_series,
    time_unit,
)
from bayeslcr.report.transitions.estimates import (
    Change,
    differ_by_interval,
    has_transitions,
    has_wave_shares,
    shown_waves,
)
from bayeslcr.report.transitions.tables import path_names
from bayeslcr.report.typical import TypicalAnswer, typical_answers
from bayeslcr.report.wording import BLANK, joined, left_out, percent, share_text, shortened

MOST_LINES = 40
PANEL_LINES = 24  # more, for the tables of a panel or a multilevel study

_WIDTH = 100
_LONGEST_TERM = 32
_MOST_WAVES, _MOST_WITH_INTERVALS = 7, 6  # columns of shares, and of transitions


class _Limits(NamedTuple):
    """The most that the summary shows of each thing."""

    classes: int
    terms: int  # rows of odds ratios
    outcomes: int  # rows of their estimates
    lines: int  # of any one statement


# The first limits under which the summary fits are used. Under the last it always does.
_LIMITS = (
    (12, 8, 12, 8),
    (12, 4, 12, 8),
    (12, 4, 12, 4),
    (12, 0, 12, 8),
    (12, 0, 12, 4),
    (12, 0, 6, 3),
    (6, 0, 3, 6),
    (6, 0, 3, 3),
    (3, 0, 2, 4),
    (3, 0, 2, 3),
    (3, 0, 1, 2),
    (3, 0, 0, 2),
)


def summary_text(analysis: Analysis) -> str:
    view = shareable(analysis)
    for limits in _LIMITS:
        text = _summary(view, _Limits(*limits))
        if len(text.splitlines()) <= MOST_LINES + PANEL_LINES * bool(
            view.codebook.waves or has_group_classes(view)
        ):
            break
    return text


def _summary(view: Analysis, most: _Limits) -> str:
    naming = Naming(view)

    def shown(name: str) -> str:
        return shortened(naming(name))

    on_data, on_classes = [_filled(view.diagnostics.verdict, max(most.lines, 5))], list[str]()
    found = stated(view, Output.SUMMARY, shown)
    on_waves = {topic: _filled(joined(*found.pop(topic, ())), most.lines) for topic in PANEL_TOPICS}
    on_groups = _filled(joined(*found.pop("groups")), most.lines) if has_group_classes(view) else ""
    for topic, texts in found.items():
        lines = on_data if topic in DATA_TOPICS else on_classes
        lines.append(_filled(joined(*texts), most.lines))
    parts = [on_data, on_classes]
    if not has_wave_shares(view):
        on_classes += on_waves.values()
    if has_classes(view) and has_shares(view):
        if has_accuracy(view):
            parts.append(_accuracy(view, most))
        else:
            evidence = _filled(item_evidence(view, shown), most.lines)
            parts.append([*_classes(view, most.classes), evidence])
        if has_wave_shares(view):
            parts.append([*_wave_shares(view, most), on_waves["shares by wave"]])
            sentences = on_waves["transitions"], on_waves["constancy"], on_waves["moves"]
            parts.append([*_transitions(view, most), *sentences])
        if has_group_classes(view):
            parts.append([on_groups, *_group_classes(view, most)])
        if has_curves(view):
            parts.append(_slopes(view, most))
        if has_odds_ratios(view):
            parts.append(_odds_ratios(view, most))
            if view.specification.selects_predictors:
                parts[-1].append(_filled(predictor_evidence(view, shown, most.lines), most.lines))
        if has_outcomes(view):
            parts.append(_outcomes(OutcomeCells(view, shown), most))
    elif has_curves(view):
        parts.append(_slopes(view, most))
    return "\n\n".join("\n".join(filter(None, lines)) for lines in parts)


def _filled(text: str, lines: int) -> str:
    placeholder = " ... (see the report)"
    return textwrap.fill(printable(text), _WIDTH, max_lines=lines, placeholder=placeholder)


def _classes(posterior: Posterior, most: int) -> list[str]:
    """Return a line for each class, with its share and as many of its typical answers as fit."""
    names, shown = list(map(shortened, class_names(posterior))), Naming(posterior)
    what = "answers that are typical of each class"
    if posterior.codebook.measured:
        what = "means against those of the other classes"
        if posterior.codebook.coded:
            what = f"typical answers, or {what}"
    if posterior.codebook.growth:
        what = f"the mean curves at {course_times(posterior, shown)}"
    shares = "Mean shares over the waves," if posterior.codebook.waves else "Class shares"
    lines = [f"{shares} with 95% intervals, and {what}"]
    for k, name in enumerate(names[:most]):
        mean, span = share_text(posterior.shares.iloc[k])
        line = f"{name:<{max(map(len, names))}} {mean:>4} {f'({span})':<13} "
        texts = [_brief(typical, shown) for typical in typical_answers(posterior, k)]
        if posterior.codebook.growth:
            texts = list(map(printable, course(posterior, k, shown)))
        while len(line + ", ".join(texts)) > _WIDTH and texts:
            texts.pop()
        lines.append(line + (undescribed(posterior, k) or ", ".join(texts)))
    return [line.rstrip() for line in (*lines, first_classes(posterior, most))]


def _group_classes(view: Posterior, most: _Limits) -> list[str]:
    """Return a line for each class of groups, with its share of them and its members' classes."""
    lines = []
    for h, size, members in compositions(view):
        shares = ", ".join(
            f"{shortened(name, 16)} {share}" for name, share in members[: most.classes]
        )
        lines.append(_filled(f"Group class {h}, {size} of groups: {shares or 'withheld'}", 1))
    return lines


def _slopes(view: Posterior, most: _Limits) -> list[str]:
    """Set out the level and the slope of the first curves."""
    shown, names = Naming(view), class_names(view)
    chosen = shown_series(view)[: max(most.terms // 2, 1)]
    rows = [
        (
            _term(f"{shown(it.item.name)}{it.answer and f'={it.answer}'}, {measure}"),
            [cell.inline for cell in estimate_cells(growth_estimates(view, it, measure))],
        )
        for it in chosen
        for measure in ("level", "slope")
    ]
    is_shown = [k < most.classes and not undescribed(view, k) for k in range(shown_classes(view))]
    if not rows or not any(is_shown):
        return []
    origin, unit = at_time(view, view.codebook.growth.origin, shown), time_unit(view, shown)
    return [
        _filled(f"Levels at {origin}, and slopes there per {unit}, with 95% intervals", 2),
        _grid(
            [cells for _, cells in rows], [it for it, _ in rows], names[: len(is_shown)], is_shown
        ),
    ]


def _wave_shares(view: Posterior, most: _Limits) -> list[str]:
    """Set out the shares at as many evenly spaced waves as fit across."""
    waves, names = shown_waves(view), class_names(view)[: most.classes]
    waves = [waves[at] for at in np.unique(np.linspace(0, len(waves) - 1, _MOST_WAVES, dtype=int))]
    texts = [list(map(percent, row)) for row in Change(view).shares[waves, : len(names), 0].T]
    heads = [shortened(view.codebook.waves.names[at], 10) for at in waves]
    table = pd.DataFrame(texts, [shortened(name, 16) for name in names], heads)
    which = "each wave" if len(waves) == len(shown_waves(view)) else "some of the waves"
    return [f"Class shares at {which}", table.to_string()]


def _transitions(view: Analysis, most: _Limits) -> list[str]:
    """Set out the transition matrix, with intervals if they fit, and the commonest paths."""
    if not has_transitions(view):
        return []
    names = class_names(view)[: most.classes]
    matrix = 100 * Change(view).matrix[: len(names), : len(names)]
    has_intervals = len(names) <= _MOST_WITH_INTERVALS
    form = "{:.0f} ({:.0f}, {:.0f})" if has_intervals else "{:.0f}"
    texts = [[BLANK if np.isnan(it[0]) else form.format(*it) for it in row] for row in matrix]
    heads = [shortened(name, 11) if has_intervals else k + 1 for k, name in enumerate(names)]
    title = "Per cent going from each class (rows) to each at the next wave"
    title += ", on average" * differ_by_interval(view) + ", with 95% intervals" * has_intervals
    labels = path_names(view, [shortened(str(label), 12) for label in view.classes], ">")
    paths = [
        f"{path} ({percent(share)})" for path, share in zip(labels, view.paths["mean"], strict=True)
    ]
    return [
        title,
        pd.DataFrame(texts, [shortened(name, 16) for name in names], heads).to_string(),
        _filled(f"The commonest paths: {'; '.join(paths[:3])}.", 2) * bool(paths),
    ]


def _accuracy(view: Posterior, most: _Limits) -> list[str]:
    """Set out the accuracy of the first tests, and the prevalence in the first populations."""
    shown, names = Naming(view), [item.name for item in view.codebook.items]
    tests = names[: most.classes]
    texts = [[percentage(estimate(view, each, test)).inline for each in HEADINGS] for test in tests]
    labels = [shortened(shown(test), 11) for test in tests]
    prevalences = "; ".join(
        f"{label}, {percentage(estimate(view, PREVALENCE, population=name)).inline}"
        for name, label in population_labels(view, shown).items()
    )
    return [
        "Accuracy and predictive values in per cent, with 95% intervals",
        _grid(texts, labels, list(HEADINGS.values()), [True] * len(HEADINGS)),
        left_out(len(tests), len(names), "tests"),
        prevalences and _filled(f"Prevalence in each population. {prevalences}.", most.lines),
    ]


def _brief(typical: TypicalAnswer, shown: Naming) -> str:
    item = shortened(shown(typical.item))
    if typical.answer is None:
        return f"{item} {' vs '.join(typical.means)}"
    return f"{item}={shortened(typical.answer, 20)} {percent(typical.inside)}"


def _odds_ratios(posterior: Posterior, most: _Limits) -> list[str]:
    """Set out the odds ratios as text."""
    terms, names = posterior.codebook.design.terms, class_names(posterior)
    if not most.terms or not len(posterior.adjusted):
        return [f"The odds ratios of {counted(len(terms), 'term')} are in the report."]
    classes = compared_classes(posterior)
    is_shown = [k < most.classes and not undescribed(posterior, k) for k in classes]
    if not any(is_shown) or undescribed(posterior, posterior.reference):
        return ["The odds ratios are in the report."]
    ratios = OddsRatios.of(posterior, most.terms)
    texts = [[cell.inline for cell in row] for row in ratios.cells]
    adjusted = ", adjusted for every predictor" if len(terms) > 1 else ""
    return [
        _filled(f"{ratios.title}{adjusted}, with 95% intervals", 2),
        _grid(texts, list(map(_term, ratios.labels)), [names[k] for k in classes], is_shown),
        _filled(joined(ratios.omitted, ratios.references), 2),
    ]


def _outcomes(cells: OutcomeCells, most: _Limits) -> list[str]:
    """Set out each outcome's estimates, and under them its contrast with the reference class."""
    view, lines = cells.view, cells.compared
    is_shown = [k < most.classes and not undescribed(view, k) for k in range(len(cells.names))]
    if not most.outcomes or not any(is_shown):
        return ["The outcomes are in the report."]
    # Survival is last, and is kept when others are left out.
    kept = [*cells.lines[: most.outcomes - bool(cells.survival)], *filter(None, [cells.survival])]
    rows = []
    for line in kept:
        if line.estimates:
            rows.append((_term(line.heading), line.estimates))
        if cells.has(line, line.measure) or not line.estimates:
            label = (
                f"  {line.measure}" if line.estimates else _term(f"{line.label}, {line.measure}")
            )
            rows.append((label, cells.against_reference(line, line.measure)))
    texts = [[cell.inline.replace(" to ", ", ") for cell in row] for _, row in rows]
    adjustment = cells.adjustment(
        "risks and means" * bool(cells.lines), "hazard ratios" * bool(cells.survival)
    )
    return [
        _filled(f"Outcomes, corrected for misclassification, with 95% intervals. {adjustment}", 3),
        _grid(texts, [label for label, _ in rows], cells.names, is_shown),
        _filled(joined(left_out(len(kept), len(lines), "rows"), *cells.cautions()), most.lines),
    ]


def _grid(texts: list[list[str]], labels: list[str], names: list[str], shown: list[bool]) -> str:
    """Lay out the ``shown`` classes' columns. Those that don't fit across go on below."""
    table = pd.DataFrame(texts, labels, [shortened(name, 16) for name in names]).loc[:, shown]
    return table.to_string(line_width=_WIDTH).replace("\\\n", "\n")


def _term(label: str) -> str:
    """Shorten a term's label in the middle, since its end has the category or the step."""
    text = printable(label)
    return text if len(text) <= _LONGEST_TERM else f"{text[: _LONGEST_TERM - 19]}...{text[-16:]}"
