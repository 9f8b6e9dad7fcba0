"""The printed summary, which fits about one screen. A notebook saves it, so it is shareable."""

import textwrap
from typing import NamedTuple

import pandas as pd

from bayeslcr.data.text import counted, printable
from bayeslcr.posterior.analysis.analysis import Analysis, shareable
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.privacy.view import notes
from bayeslcr.report import statements
from bayeslcr.report.cautions import measured_cautions
from bayeslcr.report.evidence import item_evidence, predictor_evidence
from bayeslcr.report.findings import RATIO, TypicalAnswer, scale_finding, typical_answers
from bayeslcr.report.links import link_findings
from bayeslcr.report.sample import sample_findings
from bayeslcr.report.selection import chosen_columns, left_out
from bayeslcr.report.wording import (
    WITHHELD,
    class_names,
    has_classes,
    has_contrasts,
    odds_ratio,
    percent,
    probability,
    series,
    small_classes,
)

MOST_LINES = 40

_WIDTH = 100
_LONGEST_NAME = 24


class _Room(NamedTuple):
    """The most that is shown."""

    classes: int
    terms: int  # rows of odds ratios
    lines: int  # of any one statement


# The first of these that fits is used. The last always does.
_ROOMS = (
    _Room(12, 8, 8),
    _Room(12, 4, 8),
    _Room(12, 0, 8),
    _Room(6, 0, 6),
    _Room(3, 0, 4),
    _Room(3, 0, 3),
    _Room(3, 0, 2),
)


def summary_text(analysis: Analysis) -> str:
    posterior = shareable(analysis)
    for room in _ROOMS:
        text = _summary(posterior, room)
        if len(text.splitlines()) <= MOST_LINES:
            break
    return text


def _summary(posterior: Analysis, room: _Room) -> str:
    def paragraph(*texts: str) -> str:
        return "\n".join(_filled(text, room.lines) for text in texts if text)

    lead = paragraph(
        statements.accounting(posterior),
        " ".join(filter(None, sample_findings(posterior, _short))),
        posterior.provenance.note,
        _set_aside(posterior),
        statements.taken_as_numbers(posterior, _short),
        " ".join(notes(posterior)),
    )
    count = f"{statements.count_finding(posterior)} {_probable_counts(posterior)}"
    parts = [
        f"{_filled(posterior.diagnostics.verdict, max(room.lines, 5))}\n{lead}",
        paragraph(
            count,
            scale_finding(posterior),
            statements.rival_finding(posterior),
            " ".join(link_findings(posterior, _short)),
            *measured_cautions(posterior, _short),
        ),
    ]
    if not has_classes(posterior) or posterior.shares["mean"].isna().any():
        return "\n\n".join(parts)
    parts.append(_classes(posterior, room.classes))
    if has_contrasts(posterior):
        parts[-1] += f"\n{paragraph(item_evidence(posterior, _short))}"
    if has_contrasts(posterior) and posterior.codebook.design.terms:
        parts.append(_odds_ratios(posterior, room))
        if posterior.specification.selects_predictors:
            parts[-1] += f"\n{paragraph(predictor_evidence(posterior, _short, room.lines))}"
    return "\n\n".join(parts)


def _filled(text: str, lines: int) -> str:
    return textwrap.fill(
        printable(text), _WIDTH, max_lines=lines, placeholder=" ... (see the report)"
    )


def _short(text: str, width: int = _LONGEST_NAME) -> str:
    text = printable(text)
    return text if len(text) <= width else f"{text[: width - 3]}..."


def _set_aside(posterior: Posterior) -> str:
    items = posterior.codebook.set_aside
    reasons = series((f"{_short(item.name)} ({item.reason})" for item in items), 3)
    return f"Set aside {reasons}." if items else ""


def _probable_counts(posterior: Posterior) -> str:
    counts = posterior.class_count
    if posterior.specification.fixed or posterior.lacks_evidence:
        return ""
    others = counts[counts >= 0.05].drop(counts.idxmax(), errors="ignore")
    entries = series(f"{at} ({probability(chance)})" for at, chance in others.items())
    return f"Also possible: {entries}." if entries else ""


def _classes(posterior: Posterior, most: int) -> str:
    """A line for each class: its share, and as many of its typical answers as fit."""
    names = [_short(name) for name in class_names(posterior)]
    typical = "answers that are typical of each class"
    if posterior.codebook.measured:
        typical = "means against those of the other classes"
        if posterior.codebook.coded:
            typical = f"typical answers, or {typical}"
    lines = [f"Class shares with 95% intervals, and {typical}"]
    for group, (_, share) in enumerate(posterior.shares.iloc[:most].iterrows()):
        span = f"({percent(share['lower'])} to {percent(share['upper'])})"
        line = f"{names[group]:<{max(map(len, names))}} {percent(share['mean']):>4} {span:<13} "
        marks = list(map(_mark, typical_answers(posterior, group)))
        while len(line + ", ".join(marks)) > _WIDTH and marks:
            marks.pop()
        lines.append(line + (WITHHELD if small_classes(posterior)[group] else ", ".join(marks)))
    lines.append(left_out(most, len(names), "classes (the largest)"))
    return "\n".join(line.rstrip() for line in lines if line)


def _mark(mark: TypicalAnswer) -> str:
    if mark.answer is None:
        return f"{_short(mark.item)} {' vs '.join(mark.means)}"
    return f"{_short(mark.item)}={_short(mark.answer, 20)} {percent(mark.inside)}"


def _odds_ratios(posterior: Posterior, room: _Room) -> str:
    design = posterior.codebook.design
    table = posterior.coefficients
    if not room.terms or not len(posterior.adjusted):
        return f"The odds ratios of {counted(len(design.terms), 'term')} are in the report."
    columns, omitted = chosen_columns(posterior, None, room.terms)
    names = class_names(posterior)
    small = small_classes(posterior)
    groups = [at for at in range(len(names))[: room.classes] if at != posterior.reference]
    groups = [at for at in groups if not small[at]]
    full, brief = [], []
    for at in columns:
        keys = [(posterior.classes[group], design.columns[at]) for group in groups]
        ratios = [odds_ratio(*row) for row in table.loc[keys, RATIO].to_numpy()]
        full.append(
            [
                f"{ratio.estimate} ({ratio.span})" if ratio.span else ratio.estimate
                for ratio in ratios
            ]
        )
        brief.append([ratio.estimate + ("*" if ratio.clear else " ") for ratio in ratios])
    labels = (
        [_short(design.columns[at]) for at in columns],
        [_short(names[at], 16) for at in groups],
    )
    title = f"Odds ratios against {_short(names[posterior.reference])}"
    if len(design.terms) > 1:
        title += ", adjusted for every predictor"
    body = pd.DataFrame(full, *labels).to_string()
    key = ", with 95% intervals"
    if max(map(len, body.splitlines())) > _WIDTH:
        body = pd.DataFrame(brief, *labels).to_string(line_width=_WIDTH)
        key = " (* the 95% interval excludes 1)"
    return "\n".join(filter(None, [_filled(title + key, 2), body, omitted.strip()]))
