"""Tables that compare numbers of classes, and the other solutions with the same number."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeslcr.class_count.tables import criteria_table
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.blocks import Cell, TableBlock
from bayeslcr.report.tables import ColumnFormats, listing
from bayeslcr.report.wording import joined, number, p_value, percent, probability

_LEAST_PROBABILITY = 0.005  # for a number of classes to get a row
_TENTHS, _PERCENT = partial(number, decimals=1), partial(percent, decimals=1)


class Criterion(NamedTuple):
    """A column in a comparison of numbers of classes."""

    heading: str
    format: Callable[[float], str]
    meaning: str = ""  # for the table's note


CRITERIA = {
    "log_likelihood": Criterion("Log-likelihood", _TENTHS),
    "parameters": Criterion("Parameters", partial(number, decimals=0)),
    "gain": Criterion("Gain", _TENTHS),
    "gain_se": Criterion("SE", _TENTHS),
    "from_pairs": Criterion("From pairs", _TENTHS),
    "design_effect": Criterion("Design effect", number),
    "aic": Criterion("AIC", _TENTHS),
    "bic": Criterion("BIC", _TENTHS),
    "adjusted_bic": Criterion("aBIC", _TENTHS, "aBIC is the sample-size adjusted BIC."),
    "bootstrap_p": Criterion(
        "BLRT p", p_value, "BLRT is the bootstrap likelihood-ratio test against one class fewer."
    ),
    "relative_gain": Criterion("Relative gain", _PERCENT),
    "loo": Criterion("LOO", _TENTHS),
    "loo_difference": Criterion("LOO difference", _TENTHS),
    "loo_difference_se": Criterion("SE", _TENTHS),
    "entropy": Criterion("Entropy", number),
    "smallest_class": Criterion("Smallest class", _PERCENT),
    "probability": Criterion(
        "Probability",
        probability,
        "The probability is the posterior's, of so many occupied classes.",
    ),
}
_GAINS = ("gain", "gain_se", "from_pairs")
_NOT_FOR_JOURNALS = (*_GAINS, "relative_gain", "loo", "loo_difference", "loo_difference_se")


def _criteria_table(
    posterior: Posterior, caption: str, frame: pd.DataFrame, names: list[str], note: str
) -> TableBlock:
    """Tabulate the named criteria, with the reported number of classes in bold."""
    rows = []
    for count, row in frame.iterrows():
        texts = [str(count), *(CRITERIA[name].format(float(row[name])) for name in names)]
        rows.append([Cell(text, strong=count == len(posterior.classes)) for text in texts])
    return TableBlock(caption, ["Classes", *(CRITERIA[name].heading for name in names)], rows, note)


def gains(posterior: Posterior) -> TableBlock:
    names = ["log_likelihood", "parameters", *_GAINS, "relative_gain", "smallest_class"]
    note = (
        "These are maximum-likelihood fits to all the items, without predictors. The gain is the "
        "rise in log-likelihood from the last class, less the parameters that it adds, with its "
        "standard error (SE). The part from pairs absorbs dependence between pairs of items. The "
        "relative gain is the rest, as a share of the earlier gains. To see another number in "
        "full, fit it with classes= (--classes)."
    )
    caption, frame = "The gain in fit from each further class", posterior.class_choice
    return replace(_criteria_table(posterior, caption, frame, names, note), folded=True)


def comparison(posterior: Posterior) -> list[TableBlock]:
    """Tabulate the `criteria`, unless there is only the one number that was given."""
    frame, note = criteria(posterior)
    if len(frame) < 2 and posterior.specification.fixed:
        return []
    if posterior.codebook.survey.weights:
        note += " Log-likelihoods are weighted."
    known = frame.columns[frame.notna().any()]
    if "design_effect" in known:
        note += (
            " The criteria divide the log-likelihood and the sample size by the mean design "
            f"effect of the largest model, {number(frame['design_effect'].max())}."
        )
    names = [name for name in CRITERIA if name in known and name not in _NOT_FOR_JOURNALS]
    meanings = (CRITERIA[name].meaning for name in names)
    note = joined(note, *meanings, "Bold marks the number that is reported.")
    return [_criteria_table(posterior, "Comparison of numbers of classes", frame, names, note)]


def criteria(posterior: Posterior) -> tuple[pd.DataFrame, str]:
    """Return the criteria of ``compare`` if the fit has them, or else of its search, and a note.

    A fit that inferred its number of classes gives the probabilities itself.
    """
    if compared := posterior.attachments.tables.get("compare"):
        table = compared.table
        if table.index.nlevels > 1:
            table = table.xs(posterior.codebook.covariance)
        table, note = _from_compare(table)
    else:
        steps, codebook = posterior.choice.steps if posterior.choice else [], posterior.codebook
        table = criteria_table(steps, posterior.provenance.respondents, bool(codebook.survey))
        without = ["predictors"] * bool(codebook.design.terms)
        without += ["known classes"] * bool(codebook.known)
        note = (
            "These are maximum-likelihood fits to the answers alone"
            f"{', without the ' * bool(without)}{' or '.join(without)}, so their entropy and class "
            "sizes can differ from those of the Bayesian model."
        ) * bool(steps)
    if not posterior.specification.fixed:
        by_count = posterior.class_count
        counts = table.index.union(by_count.index[by_count >= _LEAST_PROBABILITY])
        table = table.reindex(counts).assign(probability=by_count.reindex(counts, fill_value=0.0))
    return table, note


def _from_compare(compared: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    table, note = compared.copy(), "Every model has the same respondents, items and predictors."
    if not table["converged"].all():
        table.loc[~table["converged"], ["entropy", "smallest_class"]] = np.nan
        note += " Entropy and the smallest class are left out where the chains did not converge."
    if not table["probability_converged"].all():
        del table["probability"]
    return table, note


def solutions(posterior: Posterior) -> TableBlock:
    """Tabulate the reported mode of the posterior and its secondary modes."""
    columns: ColumnFormats = {
        "Solution": lambda row: str(row.Index),
        "How it differs": lambda row: row.difference,
        "Weight": lambda row: probability(row.weight),
        "Agreement": lambda row: number(row.agreement),
        "Moved": lambda row: percent(row.moved),
    }
    note = (
        "A weight is an approximate share of the posterior. Agreement is the adjusted Rand index "
        "with the reported solution, and the last column is the share who change class. All "
        "other results are for the reported solution alone."
    )
    caption = f"Distinct solutions with {len(posterior.classes)} classes"
    return listing(caption, posterior.solutions, columns, note, words=2)
