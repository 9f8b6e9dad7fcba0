"""The Results on who was analysed, and on what was missing or withheld."""

from collections.abc import Iterator
from itertools import takewhile

from bayeslcr.data.text import counted
from bayeslcr.posterior.privacy.options import WITHHELD
from bayeslcr.posterior.privacy.view import notes
from bayeslcr.report import sample
from bayeslcr.report.model_parts import occasion_noun
from bayeslcr.report.prose.paper import Paper, Part, Passage, some, without_advice
from bayeslcr.report.wording import BLANK, joined, percent, series

_MOST_DESCRIBED = 6  # predictors


def respondents(paper: Paper) -> Iterator[Passage]:
    source = paper.view.provenance
    people = counted(source.respondents, "respondent")
    cited = paper.cite("records") or paper.cite("sample")
    text = f"All {people} were included in the analysis{cited}."
    if source.exclusions:
        reasons = [
            f"{label.text.removeprefix(sample.EXCLUDED)} (n = {count.text})"
            for label, count, _ in paper.rows("records")
            if label.text.startswith(sample.EXCLUDED)
        ]
        kept = f"{source.rows_used:,}"
        if source.respondents != source.rows_used:
            kept += f", which stood for {people},"
        text = (
            f"Of {sample.input_rows(paper.view, 'record')}, {kept} were included in the "
            f"analysis{cited}. The others were excluded for "
            f"{'these reasons' if reasons[1:] else 'one reason'}: {some(reasons, 3)}."
        )
    yield Part.SAMPLE, text
    yield Part.SAMPLE, _characteristics(paper)
    if paper.view.respondents is None:
        yield Part.NOTE, sample.WITHOUT_ROWS


def _characteristics(paper: Paper) -> str:
    """Read each predictor's mean, or its commonest category, from the table of the sample."""
    rows, clauses = paper.rows("sample"), []
    for at, (label, *cells) in enumerate(rows):
        name, _, kind = label.text.rpartition(", ")
        if kind == "mean (SD)" and cells[0].detail:
            clauses.append(f"mean {name} was {cells[0].text} (SD {cells[0].detail})")
        elif not cells and label.text != sample.MISSING_ANSWERS:
            levels = list(takewhile(lambda row: row[0].inset, rows[at + 1 :]))
            counts = [row for row in levels if row[1].detail and row[0].text != "Missing"]
            if counts and all(row[1].text != BLANK for row in levels):
                level, total, *_ = max(counts, key=lambda row: float(row[1].detail))
                clauses.append(f"{name} was “{level.text}” for {total.detail}%")
    whom = "the weighted sample" if paper.view.codebook.survey.weights else "the sample"
    listed = series(clauses[:_MOST_DESCRIBED])
    cited = paper.cite("sample") if paper.labels("records") else ""
    return f"In {whom}, {listed}{cited}." if clauses else ""


def missing_and_design(paper: Paper) -> Iterator[Passage]:
    view, shown, cited = paper.view, paper.shown, paper.cite("missing")
    table = view.missing
    most = table["share"][table["role"] == "item"].max()
    if most > 0:
        what = "missing answers to any one item"
        if view.codebook.is_longitudinal:
            what = f"people who skipped any one item at a {occasion_noun(view)} that they attended"
        yield Part.SAMPLE, f"The share of {what} was at most {percent(most, 1)}{cited}."
    elif most == 0:
        yield Part.SAMPLE, f"No answer to any item was missing{sample.when_attending(view)}."
    if len(imputed := sample.imputed(view)):
        shares = imputed["share"].sort_values(ascending=False).items()
        listed = some(f"{shown(str(name))} for {percent(share, 1)}" for name, share in shares)
        yield Part.SAMPLE, f"We imputed {listed} of respondents{cited}."
    if most > 0 or len(imputed):
        yield (
            Part.LIMITATIONS,
            "Missing values were assumed to be missing at random, which the data cannot confirm.",
        )
    yield Part.LIMITATIONS, joined(*map(without_advice, sample.imputation_cautions(view, shown)))
    design = view.codebook.survey
    if design:
        yield Part.SAMPLE, "The estimates and intervals that follow allow for the survey design."
    else:
        yield Part.SAMPLE, sample.design_finding(view, shown)
    if design and design.degrees_of_freedom < sample.FEW_DEGREES:
        yield (
            Part.LIMITATIONS,
            "The design had few degrees of freedom, so the widths of the intervals are rough.",
        )


def set_aside(paper: Paper) -> Iterator[Passage]:
    if items := paper.view.codebook.set_aside:
        reasons = some(f"{paper.shown(item.name)} ({item.reason})" for item in items)
        yield Part.SAMPLE, f"We left {reasons} out of the model{paper.cite('set aside')}."


def credit(paper: Paper) -> Iterator[Passage]:
    yield Part.NOTE, paper.view.provenance.note


def withheld(paper: Paper) -> Iterator[Passage]:
    """Say what is withheld. A manuscript shows no option's value, so it needs no note on those."""
    for note in notes(paper.view):
        general = "Values that could identify a few respondents are not shown."
        yield Part.WITHHELD, general if WITHHELD in note else note
