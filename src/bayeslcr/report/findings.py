"""The findings, in plain words."""

from dataclasses import dataclass

import numpy as np

from bayeslcr.data.text import counted
from bayeslcr.posterior.analysis import Analysis
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.blocks import Cell, Table, class_cells
from bayeslcr.report.evidence import item_evidence, predictor_bands, predictor_evidence
from bayeslcr.report.selection import (
    classes_left_out,
    item_estimates,
    shown_classes,
    variables_in,
)
from bayeslcr.report.statements import accounting, count_finding, rival_finding, taken_as_numbers
from bayeslcr.report.wording import (
    class_names,
    has_classes,
    interval,
    item_labels,
    percent,
    series,
)

_LEAST_GAP = 0.1  # in an answer's probability, for it to be called typical of a class
_MARKS = 3
RATIO = ["odds_ratio", "odds_ratio_lower", "odds_ratio_upper"]


def subtitle(posterior: Posterior) -> str:
    source, codebook = posterior.provenance, posterior.codebook
    parts = [
        source.source,
        counted(source.respondents, "respondent"),
        counted(len(codebook.items), "item"),
        counted(len(codebook.design.variables), "predictor") if codebook.design.terms else "",
    ]
    return " · ".join(filter(None, parts))


def findings(posterior: Posterior) -> list[str]:
    """The headline, and then the rest."""
    lines = [count_finding(posterior)]
    shares = posterior.shares["mean"]
    if shares.isna().any() and not posterior.lacks_evidence:
        lines.append("There are too few draws to describe the classes.")
    elif has_classes(posterior):
        sizes = f"holding {series(map(percent, shares))}"
        if len(shares) > 8:
            sizes = f"each holding from {percent(shares.min())} to {percent(shares.max())}"
        lines.insert(0, f"The model describes {len(shares)} classes, {sizes} of respondents.")
        lines += filter(None, [rival_finding(posterior), item_evidence(posterior)])
        lines += _predictors(posterior)
    elif posterior.specification.classes == 1:
        lines.append("With one class, the model only describes how often each answer is given.")
    else:
        lines.append("So no classes are described. More respondents or other items may show some.")
    return [*lines, *taken_as_numbers(posterior), accounting(posterior)]


def quality(analysis: Analysis) -> list[str]:
    """The findings that take longer to compute, and need the respondents."""
    if analysis.respondents is None:
        return []
    lines = []
    if has_classes(analysis):
        entropy = analysis.classification.entropy
        word = "well" if entropy >= 0.8 else "moderately well" if entropy >= 0.6 else "poorly"
        lines.append(
            f"The classes are {word} separated: relative entropy is {entropy:.2f}, where 1 means "
            "that everyone's class is certain."
        )
    checks, misfits = analysis.checks, []
    if flagged := int(checks.pairs["flagged"].sum()):
        pairs = counted(len(checks.pairs), "item pair")
        misfits.append(f"the dependence in {flagged:,} of {pairs}")
    misfits += ["the distribution of the total score"] * checks.total_flagged
    if misfits:
        return [*lines, f"The model does not fully explain {' or '.join(misfits)}; see Checks."]
    return [*lines, checks.verdict]


def _predictors(posterior: Posterior) -> list[str]:
    """Which terms matter, and the clearest odds ratio of the first few."""
    design, table, lines = posterior.codebook.design, posterior.coefficients, []
    if not design.terms:
        return []
    table = table[(table["lower"] > 0) | (table["upper"] < 0)]
    columns = table.index.get_level_values("term")
    if posterior.specification.selects_predictors:
        band = predictor_bands(posterior)
        chosen = [term for term in design.terms if band[term.name] in ("for", "kept")]
        lines.append(predictor_evidence(posterior))
    else:
        chosen = [term for term in design.terms if columns.isin(term.columns).any()]
        which = series(term.name for term in chosen) or "no predictor"
        lines.append(f"A 95% interval for an odds ratio between classes excludes 1 for {which}.")

    # A term that shares a column with another has no odds ratio of its own.
    reads = [set(variables_in(term)) for term in design.terms]
    names = dict(zip(posterior.classes, class_names(posterior), strict=True))
    reference, clearest = class_names(posterior)[posterior.reference], []
    for term, own in zip(design.terms, reads, strict=True):
        rows = table[columns.isin(term.columns)]
        if term not in chosen or rows.empty or sum(bool(own & other) for other in reads) > 1:
            continue
        scores = (rows["mean"] / rows["sd"]).abs()
        (group, column), factor = scores.idxmax(), term.factors[0]
        change = f"Each extra unit of {column}"
        if factor.levels:
            level = factor.contrasted[term.columns.index(column)]
            change = f"For {factor.name}, “{level}” as against “{factor.reference}”"
        ratio, span = interval(*rows.loc[(group, column), RATIO])
        text = (
            f"{change} goes with {ratio} times the odds of being in {names[group]} rather than "
            f"{reference} (95% interval {span})"
        )
        clearest.append((-scores.max(), text + ", other predictors being equal" * (len(reads) > 1)))
    return lines + [f"{text}." for _, text in sorted(clearest)[:2]]


@dataclass(frozen=True)
class TypicalAnswer:
    item: str
    answer: str
    inside: float  # its probability in the class
    outside: float  # and in all the others together


def typical_answers(posterior: Posterior, group: int) -> list[TypicalAnswer]:
    """The answers that the class at this position gives most often, relative to everyone else."""
    shares = posterior.shares["mean"].to_numpy()
    others, marks = shares * (np.arange(len(shares)) != group), []
    for item, own in zip(posterior.codebook.items, item_estimates(posterior), strict=True):
        inside, outside = own[:, group, 0], own[..., 0] @ others / others.sum()
        at = np.argmax(inside - outside)
        if inside[at] - outside[at] >= _LEAST_GAP:
            marks.append(TypicalAnswer(item.name, item.answers[at], inside[at], outside[at]))
    return sorted(marks, key=lambda own: own.outside - own.inside)[:_MARKS]


def overview(posterior: Posterior) -> list[Table]:
    """Each class's size and typical answers."""
    if not has_classes(posterior) or posterior.shares["mean"].isna().any():
        return []
    shares, labels, rows = posterior.shares, item_labels(posterior), list[list[Cell | str]]()
    for group, name in enumerate(class_cells(posterior)[: shown_classes(posterior)]):
        share = shares.iloc[group]
        span = f"{percent(share['lower'], 1)} to {percent(share['upper'], 1)}"
        typical = "\n".join(
            f"{labels[own.item]} “{own.answer}”: {percent(own.inside)} against "
            f"{percent(own.outside)}"
            for own in typical_answers(posterior, group)
        )
        rows.append([name, typical or "None stands out", Cell(percent(share["mean"], 1), span)])
    note = (
        f"{classes_left_out(posterior)}Typical answers are those that the class gives most often "
        "compared with all other classes together. Shares have 95% intervals."
    )
    return [
        Table("The classes at a glance", ["Class", "Typical answers", "Share"], rows, note, words=2)
    ]
