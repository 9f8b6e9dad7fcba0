"""The Results on the number of classes, and on other solutions with that number."""

from collections.abc import Iterator

import pandas as pd

from bayeslcr.class_count.choice import Choice
from bayeslcr.class_count.tables import stopping_reason
from bayeslcr.posterior.convergence.evidence import ENOUGH
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.choice import CRITERIA, criteria
from bayeslcr.report.prose.paper import Paper, Part, Passage
from bayeslcr.report.statements import evidence_text, secondary_mode_finding
from bayeslcr.report.wording import in_words, joined, percent, probability, series

_NAMES = {"bic": "BIC", "adjusted_bic": "aBIC", "aic": "AIC"}
_TAKEN_AS_KNOWN = (
    "The number of classes was chosen from the data, and the intervals do not reflect the "
    "uncertainty of that choice."
)


def classes_in_words(count: int) -> str:
    return f"{in_words(count)} class{'' if count == 1 else 'es'}"


def number_of_classes(paper: Paper) -> Iterator[Passage]:
    view = paper.view
    specification, count = view.specification, len(view.classes)
    if paper.labels("comparison"):
        yield Part.NUMBER, _compared(paper, criteria(view)[0])
    if view.lacks_evidence and specification.most_classes > 1:
        yield (
            Part.NUMBER,
            "The evidence of latent classes was too weak for any to be described: the probability "
            f"that they fitted better than a single class was {evidence_text(view)}, where "
            f"{ENOUGH} was required{paper.cite('stages', 'checks')}.",
        )
    elif view.choice and specification.chosen:
        yield from _chosen(paper, view.choice)
    elif not specification.fixed:
        yield from _inferred(paper)
    elif "two_stage" in view.attachments.tables:
        yield (
            Part.NUMBER,
            f"We fitted {classes_in_words(count)}, as many as in the best partition of the "
            f"respondents by a first model without predictors{paper.cite('stages')}.",
        )
        yield Part.LIMITATIONS, _TAKEN_AS_KNOWN
    else:
        yield Part.NUMBER, f"The number of classes was fixed at {in_words(count)}."
    if view.lacks_evidence:
        yield (
            Part.LIMITATIONS,
            "A lack of evidence does not show that there are no classes: a larger sample or other "
            "items might reveal some.",
        )
        return
    if specification.fixed and view.class_count.get(count, 1.0) < 0.95:
        yield Part.NUMBER, "At least one of the classes may be empty, so fewer may suffice."
    if len(counts := view.plausible_counts) > 1:
        ends = map(in_words, (counts[0], counts[-1]))
        span = (" or " if len(counts) == 2 else " to ").join(ends)
        yield Part.NUMBER, f"The data were compatible with {span} classes."
        yield (
            Part.LIMITATIONS,
            f"The data did not settle whether there are {span} classes, and the results are "
            f"conditional on {in_words(count)}.",
        )


def _compared(paper: Paper, table: pd.DataFrame) -> str:
    """Say which number each information criterion favours, and what any bootstrap test found."""
    fitted = table.dropna(subset="log_likelihood").index
    if len(fitted) < 2:
        return paper.pointer("comparison", "the support for each number of classes")
    favoured: dict[int, list[str]] = {}
    for name, heading in _NAMES.items():
        if table[name].notna().any():
            favoured.setdefault(int(table[name].idxmin()), []).append(heading)
    clauses = [
        f"{series(names)} {'were' if len(names) > 1 else 'was'} lowest with "
        f"{classes_in_words(count)}{' (the most that we fitted)' * (count == int(fitted[-1]))}"
        for count, names in favoured.items()
    ]
    fewer = f"{', '.join(map(in_words, fitted[:-1]))} and"
    if len(fitted) > 2 and fitted[-1] - fitted[0] < len(fitted):
        fewer = f"{in_words(fitted[0])} to"
    sentences = [
        f"We compared models with {fewer} {classes_in_words(fitted[-1])}"
        f"{paper.cite('comparison', 'compare')}.",
        f"{'; '.join(clauses)}." if clauses else "",
    ]
    if "bootstrap_p" in table and len(tests := table["bootstrap_p"].dropna()):
        finding = "favoured each of these models over the one with a class fewer"
        if len(level := tests[tests > 0.05]):
            finding = (
                f"first failed to favour a further class at {classes_in_words(level.index[0])} "
                f"(p = {CRITERIA['bootstrap_p'].format(level.iloc[0])})"
            )
        sentences.append(f"The bootstrap likelihood-ratio test {finding}.")
    if len(once := table.index[table["replicated"] < 2]):
        sentences.append(
            f"With {series(map(in_words, once))} classes, only one start reached the highest "
            "likelihood, so a higher one may exist."
        )
    return joined(*sentences)


def _chosen(paper: Paper, choice: Choice) -> Iterator[Passage]:
    view, route, cited = paper.view, choice.route, paper.cite("gains")
    count = route.classes
    if route.account:
        text = f"We retained {classes_in_words(count)}, by the rule that the Supplement gives"
    elif route.by_gains and route.by_gains != count:
        text = (
            f"Given the respondents whose classes were known, we retained {classes_in_words(count)}"
            f", although the answers alone supported {in_words(route.by_gains)}"
        )
    else:
        text = f"We retained {classes_in_words(count)}, because {_why_no_more(view, choice)}"
    yield Part.NUMBER, f"{text}{cited}."
    if count == 1 and len(choice.steps) > 1:
        beyond = " beyond dependence between some items, although one class did not fit well"
        yield Part.NUMBER, f"There was no evidence of classes{beyond * (route.reason == 'misfit')}."
    elif route.reason == "misfit":
        yield (
            Part.NUMBER,
            "The gains from further classes showed the pattern that arises when items are not "
            "independent within classes. The number that a criterion or the posterior favours then "
            "grows with the sample, so neither decided our choice.",
        )
    elif route.reason == "unsettled":
        yield Part.NUMBER, "Sampling of the posterior of the number of classes did not converge."
    yield Part.LIMITATIONS, _TAKEN_AS_KNOWN * (count > 1)


def _why_no_more(view: Posterior, choice: Choice) -> str:
    if choice.covariances and choice.covariances.reason:
        return choice.covariances.reason
    count, min_gain = choice.route.classes, view.specification.min_gain
    reason = stopping_reason(count, choice.steps, min_gain)
    if reason == "threshold":
        gain = CRITERIA["relative_gain"].format(view.class_choice["relative_gain"].iloc[count])
        return f"the relative gain in fit from a further class, {gain}, was below our threshold"
    return {
        "limit": "no larger model was allowed",
        "pairs": "a further class would mainly have absorbed dependence between pairs of items",
        "rare class": "the last added little but clearly more than chance, and the gains ended",
        "chance": "the net gain in fit from a further class did not exceed its standard error",
    }[reason]


def _inferred(paper: Paper) -> Iterator[Passage]:
    view = paper.view
    counts, count = view.class_count, len(view.classes)
    likeliest = int(counts.idxmax())
    others = [
        f"{probability(value)} for {in_words(other)}"
        for other, value in counts.items()
        if other != likeliest and (value >= 0.05 or (other == count and value >= 0.005))
    ]
    against = f", against {series(others)}" if others else ""
    yield (
        Part.NUMBER,
        f"The posterior probability was highest for {classes_in_words(likeliest)}, at "
        f"{probability(counts.max())}{against}{paper.cite('comparison')}. The results that follow "
        f"are {'nevertheless ' * (count != likeliest)}for {classes_in_words(count)}.",
    )
    if view.specification.classes == "dp":
        yield Part.LIMITATIONS, "A Dirichlet process tends to add small classes as a sample grows."


def other_solutions(paper: Paper) -> Iterator[Passage]:
    if not paper.labels("solutions"):
        return
    table = paper.view.solutions
    yield (
        Part.NUMBER,
        f"The posterior had more than one solution with {classes_in_words(len(paper.view.classes))}"
        f"{paper.cite('solutions')}. The one that we report held about "
        f"{probability(table['weight'].iloc[0])} of its mass; the leading alternative held "
        f"{probability(table['weight'].iloc[1])}, and placed {percent(table['moved'].iloc[1])} of "
        "respondents in another class.",
    )
    if secondary_mode_finding(paper.view):
        yield (
            Part.LIMITATIONS,
            "Other solutions with as many classes had appreciable support, and the estimates and "
            "intervals leave them out.",
        )
