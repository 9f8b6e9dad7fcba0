"""The printed summary, which fits about one screen."""

import textwrap

import pandas as pd

from bayeslcr.data.text import printable
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report import statements
from bayeslcr.report.evidence import item_evidence, predictor_evidence
from bayeslcr.report.findings import RATIO, typical_answers
from bayeslcr.report.selection import chosen_columns, classes_left_out, shown_classes
from bayeslcr.report.wording import class_names, has_classes, interval, percent, probability, series

_WIDTH = 100
_MOST_TERMS = 8
_LONGEST_NAME = 24


def summary_text(posterior: Posterior) -> str:
    lead = [posterior.diagnostics.verdict, statements.accounting(posterior)]
    lead += [posterior.provenance.note, _set_aside(posterior)]
    lead += statements.taken_as_numbers(posterior)
    count = [statements.count_finding(posterior), _probable_counts(posterior)]
    parts = [_paragraph(*lead), _paragraph(" ".join(count), statements.rival_finding(posterior))]
    if has_classes(posterior) and posterior.shares["mean"].notna().all():
        parts.append(f"{_classes(posterior)}\n{_paragraph(item_evidence(posterior))}")
        if posterior.codebook.design.terms:
            parts.append(_predictors(posterior))
    return "\n\n".join(parts)


def _paragraph(*lines: str) -> str:
    return "\n".join(textwrap.fill(printable(line), _WIDTH) for line in lines if line)


def _cut(text: str, width: int) -> str:
    text = printable(text)
    return text if len(text) <= width else f"{text[: width - 3]}..."


def _set_aside(posterior: Posterior) -> str:
    items = posterior.codebook.set_aside
    return (
        f"Set aside {series((f'{own.name}: {own.reason}' for own in items), 3)}." if items else ""
    )


def _probable_counts(posterior: Posterior) -> str:
    counts = posterior.class_count
    others = counts[(counts >= 0.05) & (counts < counts.max())]
    if posterior.specification.fixed or posterior.lacks_evidence or not len(others):
        return ""
    return f"Also possible: {series(f'{at} ({probability(own)})' for at, own in others.items())}."


def _classes(posterior: Posterior) -> str:
    """A line for each class: its share, and as many of its typical answers as fit."""
    names = [_cut(name, _LONGEST_NAME) for name in class_names(posterior)]
    lines = ["Class shares with 95% intervals, and answers that are typical of each class"]
    for group, (_, share) in enumerate(
        posterior.shares.iloc[: shown_classes(posterior)].iterrows()
    ):
        span = f"({percent(share['lower'])} to {percent(share['upper'])})"
        line = f"{names[group]:<{max(map(len, names))}} {percent(share['mean']):>4} {span:<13}"
        marks = [
            f"{own.item}={own.answer} {percent(own.inside)}"
            for own in typical_answers(posterior, group)
        ]
        lines.append(_cut(f"{line} {', '.join(marks)}".rstrip(), _WIDTH))
    return "\n".join([*lines, classes_left_out(posterior)]).rstrip()


def _predictors(posterior: Posterior) -> str:
    design, table = posterior.codebook.design, posterior.coefficients
    columns, omitted = chosen_columns(posterior, None, _MOST_TERMS)
    names, cells = class_names(posterior), {}
    for group in range(shown_classes(posterior)):
        if group != posterior.reference:
            keys = [(posterior.classes[group], design.columns[at]) for at in columns]
            cells[_cut(names[group], 16)] = table.loc[keys, RATIO].to_numpy()
    terms = [_cut(design.columns[at], _LONGEST_NAME) for at in columns]
    title = f"Odds ratios against {names[posterior.reference]}"
    if len(design.terms) > 1:
        title += ", adjusted for every predictor"
    full = {name: [_with_interval(*row) for row in rows] for name, rows in cells.items()}
    body, key = pd.DataFrame(full, terms).to_string(), ", with 95% intervals"
    if max(map(len, body.splitlines())) > _WIDTH:
        brief = {name: [_starred(*row) for row in rows] for name, rows in cells.items()}
        body = pd.DataFrame(brief, terms).to_string(line_width=_WIDTH)
        key = " (* the 95% interval excludes 1)"
    evidence = predictor_evidence(posterior) if posterior.specification.selects_predictors else ""
    return "\n".join(filter(None, [_paragraph(title + key), body, _paragraph(omitted, evidence)]))


def _with_interval(ratio: float, lower: float, upper: float) -> str:
    estimate, span = interval(ratio, lower, upper)
    return f"{estimate} ({span})" if span else ""


def _starred(ratio: float, lower: float, upper: float) -> str:
    estimate, span = interval(ratio, lower, upper)
    return estimate + ("*" if lower > 1 or upper < 1 else " ") if span else ""
