"""The findings, in plain words."""

import numpy as np

from bayeslcr.data.text import counted
from bayeslcr.posterior.analysis import Analysis
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.blocks import Cell, Table, class_cells
from bayeslcr.report.selection import (
    classes_left_out,
    item_estimates,
    separation,
    shown_classes,
    variables_in,
)
from bayeslcr.report.summary import accounting, count_finding, taken_as_numbers
from bayeslcr.report.wording import (
    class_names,
    has_classes,
    interval,
    item_labels,
    percent,
    probability,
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
        lines += [_items(posterior), *_predictors(posterior)]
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


def _items(posterior: Posterior) -> str:
    inclusion = posterior.item_inclusion
    order = inclusion.index[np.argsort(-separation(posterior), kind="stable")]
    best = f"The classes differ most on {series(order[:3])}."
    if not posterior.specification.selects_items:
        return best
    out = inclusion.index[inclusion < 0.5]
    if not len(out):
        return f"Every item probably helps to tell the classes apart. {best}"
    return (
        f"Of {counted(len(inclusion), 'item')}, {len(inclusion) - len(out):,} probably help to "
        f"tell the classes apart; the answers to {series(out, 5)} probably do not. {best}"
    )


def _predictors(posterior: Posterior) -> list[str]:
    """Which terms matter, and the clearest odds ratio of the first few."""
    design, table, lines = posterior.codebook.design, posterior.coefficients, []
    if not design.terms:
        return []
    table = table[(table["lower"] > 0) | (table["upper"] < 0)]
    columns = table.index.get_level_values("term")
    if posterior.specification.selects_predictors:
        inclusion = posterior.predictor_inclusion
        chosen = [term for term in design.terms if inclusion[term.name] >= 0.5]
        for label, own in (
            ("Class membership probably depends on", inclusion[inclusion >= 0.5]),
            ("There is little or no evidence that it depends on", inclusion[inclusion < 0.5]),
        ):
            if len(own):
                listed = series(f"{name} ({probability(value)})" for name, value in own.items())
                lines.append(f"{label if chosen else label.replace(' it ', ' class ')} {listed}.")
        lines = [" ".join([*lines, "In brackets is the probability that each matters."])]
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


def overview(posterior: Posterior) -> list[Table]:
    """Each class's size, and the answers that it gives most often relative to everyone else."""
    if not has_classes(posterior) or posterior.shares["mean"].isna().any():
        return []
    shares, values = posterior.shares, item_estimates(posterior)
    labels, rows = list(item_labels(posterior).values()), list[list[Cell | str]]()
    for group, name in enumerate(class_cells(posterior)[: shown_classes(posterior)]):
        others = shares["mean"].to_numpy() * (np.arange(len(shares)) != group)
        marks = []
        for label, item, own in zip(labels, posterior.codebook.items, values, strict=True):
            inside, outside = own[:, group, 0], own[..., 0] @ others / others.sum()
            at = np.argmax(inside - outside)
            if (gap := inside[at] - outside[at]) >= _LEAST_GAP:
                rates = f"{percent(inside[at])} against {percent(outside[at])}"
                marks.append((-gap, f"{label} “{item.answers[at]}”: {rates}"))
        share = shares.iloc[group]
        span = f"{percent(share['lower'], 1)} to {percent(share['upper'], 1)}"
        typical = "\n".join(text for _, text in sorted(marks)[:_MARKS])
        rows.append([name, typical or "None stands out", Cell(percent(share["mean"], 1), span)])
    note = (
        f"{classes_left_out(posterior)}Typical answers are those that the class gives most often "
        "compared with all other classes together. Shares have 95% intervals."
    )
    return [
        Table("The classes at a glance", ["Class", "Typical answers", "Share"], rows, note, words=2)
    ]
