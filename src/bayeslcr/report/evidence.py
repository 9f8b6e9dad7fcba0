"""What the inclusion probabilities and the odds ratios say, in words.

A probability means little without its prior: 0.6 is evidence against a term whose prior was 0.85.
So the words follow the Bayes factor, which is the posterior odds over the prior odds.
"""

import numpy as np
import pandas as pd

from bayeslcr.data.predictors.design import Design, Term
from bayeslcr.data.text import counted
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.classes import (
    class_names,
    has_contrasts,
    has_shares,
    reference_name,
    tentative_classes,
)
from bayeslcr.report.model_parts import at_first_wave, inclusion_condition
from bayeslcr.report.naming import Naming, Shown, amount
from bayeslcr.report.ratios import has_odds_ratios
from bayeslcr.report.selection import separation, variables_in
from bayeslcr.report.wording import joined, odds_ratio, probability, series

FACTOR = 3  # a Bayes factor between 1/3 and 3 can't tell (Kass and Raftery 1995)


def bounds(prior: pd.Series | float) -> tuple[pd.Series | float, pd.Series | float]:
    """Return the posterior probabilities at which the Bayes factor is 1 / FACTOR and FACTOR."""
    return prior / (prior + FACTOR * (1 - prior)), FACTOR * prior / (FACTOR * prior + 1 - prior)


def bands(inclusion: pd.Series, prior: pd.Series | float) -> pd.Series:
    """Grade the evidence as "for", "against" or "unclear", or "kept" for what is always in."""
    low, high = bounds(prior)
    cases = [np.broadcast_to(prior == 1, len(inclusion)), inclusion >= high, inclusion <= low]
    return pd.Series(np.select(cases, ["kept", "for", "against"], "unclear"), inclusion.index)


def predictor_bands(posterior: Posterior) -> pd.Series:
    return bands(posterior.predictor_inclusion, posterior.predictor_inclusion_prior)


def item_evidence(posterior: Posterior, shown: Shown = str) -> str:
    """State on which items the classes differ."""
    if posterior.codebook.growth or not (has_contrasts(posterior) and has_shares(posterior)):
        return ""
    inclusion = posterior.item_inclusion
    order = inclusion.index[np.argsort(-separation(posterior), kind="stable")]
    if not posterior.specification.selects_items:
        return f"The classes differ most on {series(map(shown, order[:3]))}."
    band = bands(inclusion, posterior.item_inclusion_prior)
    differing = [shown(name) for name in order if band[name] == "for"]
    how_many = f"{len(differing):,} of the {counted(len(band), 'item')}"
    if len(differing) == len(band):
        how_many = "every item"
    if differing:
        which = f", and most on {series(differing[:3])}"
        if len(differing) <= 3:
            which = f": {series(differing)}"
        sentences = [f"There is evidence that the classes differ on {how_many}{which}."]
    else:
        sentences = ["No one item shows clear evidence of differing between the classes."]
    if len(names := band.index[band == "against"]):
        sentences.append(f"The evidence is against a difference on {series(map(shown, names), 5)}.")
    if len(names := band.index[band == "unclear"]):
        sentences.append(f"The data can't tell for {series(map(shown, names), 5)}.")
    return joined(*sentences, inclusion_condition(posterior, shown))


def predictor_evidence(posterior: Posterior, shown: Shown = str, most: int = 8) -> str:
    """State the evidence on each selected predictor, naming at most ``most`` in each list."""
    evidence = posterior.predictor_inclusion, posterior.predictor_inclusion_prior
    return term_evidence(*evidence, f"membership{at_first_wave(posterior)}", shown, most)


def term_evidence(
    inclusion: pd.Series, prior: pd.Series, subject: str, shown: Shown, most: int = 8
) -> str:
    """State whether the ``subject`` depends on each term."""
    band, in_full = bands(inclusion, prior), subject.replace("membership", "class membership")
    sentences = []
    selected = prior[band != "kept"]
    one_prior = selected.map(probability).nunique() == 1

    def entry(name: str) -> str:
        before = "" if one_prior else f", from {probability(prior[name])}"
        return f"{shown(name)} ({probability(inclusion[name])}{before})"

    for kind, opening in (
        ("for", f"There is evidence that {in_full} depends on"),
        ("unclear", f"The data can't tell whether {subject} depends on"),
        ("against", f"There is evidence that {subject} does not depend on"),
    ):
        if len(names := band.index[band == kind]):
            sentences.append(f"{opening} {series(map(entry, names), most)}.")
    if len(selected):
        before = f"from {probability(selected.iloc[0])}" if one_prior else "and what it was"
        matters = "each matters" if len(selected) > 1 else "it matters"
        given = " given the others" if len(band) > 1 else ""
        sentences.append(
            f"In brackets is the probability that {matters}{given}, {before} before the data."
        )
    if len(names := band.index[band == "kept"]):
        verb = "were" if len(names) > 1 else "was"
        sentences.append(f"{series(map(shown, names), most)} {verb} always kept in.")
    return " ".join(sentences)


def predictor_findings(posterior: Posterior, shown: Shown) -> list[str]:
    """State which terms matter, and then the clearest odds ratios."""
    if not (has_odds_ratios(posterior) and has_shares(posterior)):
        return []
    terms, reference = posterior.codebook.design.terms, reference_name(posterior)
    table = posterior.odds_ratios.dropna(subset="odds_ratio")
    limits = table[["odds_ratio", "lower", "upper"]].to_numpy()
    excluding_one = table.loc[np.array([odds_ratio(*row).clear for row in limits], bool)]
    known = [term for term in terms if len(_of_term(table, term))]
    clear = [term for term in known if len(_of_term(excluding_one, term))]
    text = ""
    if posterior.specification.selects_predictors:
        band, text = predictor_bands(posterior), predictor_evidence(posterior, shown)
        if diffuse := [term for term in known if band[term.name] == "for" and term not in clear]:
            text += (
                f" For {series(shown(term.name) for term in diffuse)}, no one odds ratio against "
                f"{reference} has a 95% interval that excludes 1. The evidence weighs every "
                "contrast between classes together, and any interactions."
            )
        clear = [term for term in clear if band[term.name] in ("for", "kept")]
    elif known:
        which = series(shown(term.name) for term in clear) or "no predictor"
        text = (
            f"A 95% interval for an odds ratio against {reference}{at_first_wave(posterior)} "
            f"excludes 1 for {which}."
        )
    return [text, _clearest_ratios(posterior, clear, excluding_one)]


def _of_term(table: pd.DataFrame, term: Term) -> pd.DataFrame:
    return table[table.index.isin(term.columns, level="term")]


def stands_alone(design: Design, term: Term) -> bool:
    """Return whether a term has an odds ratio by itself, as no other shares a variable with it."""
    others = (other for other in design.terms if other != term)
    return all(set(variables_in(term)).isdisjoint(variables_in(other)) for other in others)


def _clearest_ratios(posterior: Posterior, terms: list[Term], table: pd.DataFrame) -> str:
    """Put in words the ratio with the largest |mean| / sd of its log, for the best two terms."""
    tentative = tentative_classes(posterior)
    if tentative[posterior.reference]:
        return ""
    table = table[~table.index.isin(posterior.classes[tentative], level="class")]
    z_scores = (posterior.coefficients["mean"] / posterior.coefficients["sd"]).abs()
    names = dict(zip(posterior.classes, class_names(posterior), strict=True))
    adjusted = ", other predictors being equal" * (len(posterior.codebook.design.terms) > 1)
    sentences = []
    for term in terms:
        scores = z_scores[_of_term(table, term).index]
        if scores.empty or not stands_alone(posterior.codebook.design, term):
            continue
        label, column = scores.idxmax()
        ratio = odds_ratio(*table.loc[(label, column), ["odds_ratio", "lower", "upper"]])
        text = (
            f"{change_in(Naming(posterior), term, column)} goes with {ratio.estimate} times the "
            f"odds of being in {names[label]} rather than {reference_name(posterior)}"
            f"{at_first_wave(posterior)} (95% interval {ratio.span}){adjusted}."
        )
        sentences.append((-scores.max(), text))
    return joined(*(text for _, text in sorted(sentences)[:2]))


def contrasted(shown: Naming, term: Term, column: str) -> tuple[str, ...]:
    """Return the two values that a column of a one-factor term compares, unless it is a slope."""
    factor = term.factors[0]
    if factor.levels:
        levels = factor.contrasted[term.columns.index(column)], str(factor.reference)
        return tuple(shown.level(factor.name, level) for level in levels)
    step = shown.step(factor)
    return tuple(step.split(" vs ")) if " vs " in step else ()


def change_in(shown: Naming, term: Term, column: str) -> str:
    """Describe the change in a one-factor term that a column's odds ratio is for."""
    name = shown(term.name)
    if values := contrasted(shown, term, column):
        level, reference = (f"“{value}”" if term.factors[0].levels else value for value in values)
        return f"For {name}, {level} as against {reference}"
    unit = shown.posterior.units.get(column, 1.0)
    return f"Each extra {'unit' if unit == 1 else f'{amount(unit)} units'} of {name}"
