"""The report's tables of estimates."""

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Item
from bayeslcr.data.text import text_of
from bayeslcr.model.measured import measured_family
from bayeslcr.posterior.convergence.diagnostics import rounded_up, sampled_probabilities
from bayeslcr.posterior.convergence.rule import LEAST_ESS, MOST_ERROR, MOST_RHAT
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.scores import answer_numbers, scored_items
from bayeslcr.report.blocks import Cell, Table, class_cells
from bayeslcr.report.cautions import floor_caution
from bayeslcr.report.distributions import by_item, item_estimates
from bayeslcr.report.findings import RATIO
from bayeslcr.report.selection import (
    chosen_columns,
    classes_left_out,
    column_priors,
    left_out,
    most_telling,
    shown_classes,
)
from bayeslcr.report.wording import (
    BLANK,
    class_names,
    decimals_for,
    inclusion_text,
    interval,
    item_labels,
    number,
    odds_ratio,
    series,
)

_MOST_ANSWERS = 400
_MOST_MEANS = 100
_MOST_COLUMNS = 60
_MOST_REASONS = 15
_KINDS = {
    "class_count": "Number of classes",
    "concentration": "Concentration",
    "log_likelihood": "Log-likelihood",
    "item_inclusion": "Item inclusion",
    "predictor_inclusion": "Predictor inclusion",
    "share": "Class shares",
    "coefficient": "Coefficients",
    "adjusted_coefficient": "Coefficients with every predictor in",
    "profile": "Answer probabilities",
    "mean": "Means of measured items",
    "loading": "Loadings",
    "pair_effect": "Pairs' effects",
    "trait_mean": "Groups' means of the trait",
    "direct_inclusion": "Inclusion of direct effects",
    "direct_effect": "Direct effects",
    "outlier_share": "Share of outliers",
    "sd": "Their standard deviations",
}


def exclusions(posterior: Posterior) -> Table:
    source = posterior.provenance
    reasons = sorted(source.exclusions.items(), key=lambda pair: -pair[1])
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = [("other reasons", sum(n for _, n in reasons[_MOST_REASONS:]))]
    counts = [("In the data", source.rows)]
    counts += [(f"Excluded: {why.replace('; ', ' and ')}", count) for why, count in reasons]
    counts.append(("Analysed", source.rows_used))
    rows = [[name, f"{count:,}", number(100 * count / source.rows, 1)] for name, count in counts]
    return Table("Rows of the data", ["Rows", "Number", "%"], rows)


def profiles(posterior: Posterior) -> Table:
    items = posterior.codebook.items
    classes = shown_classes(posterior)
    fitting = np.searchsorted(
        np.cumsum(sorted((len(item.answers) for item in posterior.codebook.coded), reverse=True)),
        _MOST_ANSWERS,
        "right",
    )
    chosen, note = most_telling(posterior, posterior.codebook.coded, int(fitting))
    values = item_estimates(posterior)
    labels = item_labels(posterior)
    rows = list[list[Cell]]()
    for at in chosen:
        rows.append([Cell(labels[items[at].name])])
        for answer, estimates in zip(items[at].answers, values[at][:, :classes], strict=True):
            cells = [
                Cell(
                    number(mean),
                    f"{number(lower)}\N{EN DASH}{number(upper)}" if upper >= 0 else "",
                    shade=mean,
                )
                for mean, lower, upper in estimates
            ]
            rows.append([Cell(answer), *cells])
    return Table(
        "Answer probabilities by class, with 95% intervals",
        ["Answer", *class_cells(posterior)[:classes]],
        rows,
        note + classes_left_out(posterior),
        folded=True,
    )


def item_tables(posterior: Posterior) -> list[Table]:
    """The answer probabilities, means and sds, of the items that have them."""
    codebook = posterior.codebook
    found = [profiles(posterior)] if codebook.coded else []
    if scored := scored_items(codebook):
        caption = "Means by class, with 95% intervals"
        found.append(_by_item(posterior, caption, posterior.means, scored, _units(scored)))
    if free := [item for item in codebook.measured if measured_family(item.type).free_sd]:
        caption = "Standard deviations within the classes, with 95% intervals"
        found.append(_by_item(posterior, caption, posterior.sds, free, floor_caution(posterior)))
    return found


def _units(items: list[Item]) -> str:
    sentences = []
    if any(item.measured for item in items):
        sentences.append("A measured item is in its own units.")
    is_numbered = {answer_numbers(item) is not None for item in items if not item.measured}
    if True in is_numbered:
        sentences.append("Answers that have numbers score as those.")
    if False in is_numbered:
        sentences.append("Answers in words score 1, 2, 3 and so on, in order.")
    return " ".join(sentences)


def _by_item(
    posterior: Posterior, caption: str, table: pd.DataFrame, items: list[Item], note: str
) -> Table:
    classes = shown_classes(posterior)
    chosen, omitted = most_telling(posterior, items, _MOST_MEANS)
    estimates = by_item(table, len(posterior.classes))
    labels = item_labels(posterior)
    rows = []
    for at in chosen:
        name = posterior.codebook.items[at].name
        by_class = estimates[name][:classes]
        decimals = decimals_for(by_class)
        cells = [Cell(*interval(mean, lower, upper, decimals)) for mean, lower, upper in by_class]
        rows.append([Cell(labels[name]), *cells])
    note = omitted + classes_left_out(posterior) + note
    if posterior.attachments.withheld.moments:
        note += " Estimates that would rest on a few respondents are withheld."
    head: list[Cell | str] = ["Item", *class_cells(posterior)[:classes]]
    return Table(caption, head, rows, note, folded=not posterior.codebook.measured)


def odds_ratios(posterior: Posterior) -> Table:
    design = posterior.codebook.design
    adjusted = len(posterior.adjusted) > 0
    table = posterior.coefficients if adjusted else posterior.selected_coefficients
    columns, note = chosen_columns(posterior, None, _MOST_COLUMNS)
    groups = [at for at in range(shown_classes(posterior)) if at != posterior.reference]
    selected = posterior.specification.selects_predictors
    rows = []
    priors = column_priors(posterior)
    for at in columns:
        by_class = table.loc[[(posterior.classes[group], design.columns[at]) for group in groups]]
        ratios = [odds_ratio(*row) for row in by_class[RATIO].to_numpy()]
        cells = [Cell(ratio.estimate, ratio.span, strong=ratio.clear) for ratio in ratios]
        inclusion = (
            [Cell(inclusion_text(by_class["inclusion"].iloc[0], priors[at]))] if selected else []
        )
        rows.append([Cell(design.columns[at]), *inclusion, *cells])
    factors = {
        factor.name: factor for term in design.terms for factor in term.factors if factor.levels
    }
    note += classes_left_out(posterior)
    note += "Bold marks an interval that excludes 1. "
    if any(not factor.levels for term in design.terms for factor in term.factors):
        note += "A numeric predictor's ratio is for one unit. "
    if steps := [
        f"{text_of(high)} against {text_of(low)} for {name}"
        for name, (low, high) in posterior.attachments.two_valued.items()
        if high - low == 1
    ]:
        note += f"That is {series(steps)}. "
    if factors:
        levels = "; ".join(f"{name} “{factor.reference}”" for name, factor in factors.items())
        note += f"The reference categories are: {levels}. "
    if any(term.parents for term in design.terms):
        note += (
            "A term in an interaction has its ratio where the others are zero or at their "
            "reference. "
        )
    if not adjusted:
        note += (
            "This fit has too few draws with every predictor, so these ratios are NOT adjusted for "
            "the predictors that selection left out. Fit again for adjusted ones. "
        )
    elif len(design.terms) > 1:
        note += "Every ratio is adjusted for all the other predictors. "
    if selected and adjusted:
        note += (
            "Inclusion is the probability that a term matters at all. It weighs every contrast "
            "between classes together, so it can be low although one interval excludes 1, or high "
            "although none does. "
        )
    if posterior.attachments.withheld.columns:
        note += "Ratios that would describe a small group are withheld."
    names = class_cells(posterior)
    return Table(
        f"Odds ratios against {class_names(posterior)[posterior.reference]}, with 95% intervals",
        ["Term", *(["Inclusion"] if selected else []), *(names[group] for group in groups)],
        rows,
        note,
    )


def convergence(posterior: Posterior) -> Table:
    table = posterior.diagnostics.table
    rows = [
        [
            _KINDS.get(kind, kind),
            f"{len(quantities):,}",
            _worst(quantities["rhat"]),
            number(np.floor(quantities["ess"].min()), 0),
            _worst(quantities["mcse"]),
            Cell(f"{(~quantities['ok']).sum():,}", strong=not quantities["ok"].all()),
        ]
        for kind, quantities in table.groupby(
            table.index.str.partition("[").get_level_values(0), sort=False
        )
    ]
    note = (
        f"An estimate passes with R-hat at most {MOST_RHAT} and at least {LEAST_ESS} effective "
        "draws."
    )
    if probabilities := sampled_probabilities(table):
        note += f" The {probabilities} pass with Monte Carlo error under {MOST_ERROR}."
    return Table(
        "Convergence, by the worst quantity of each kind",
        ["Quantities", "Number", "R-hat", "Effective draws", "Monte Carlo error", "Failing"],
        rows,
        note,
    )


def _worst(values: pd.Series) -> str:
    return rounded_up(values.max()) if values.notna().any() else BLANK


def set_aside(posterior: Posterior) -> Table:
    items = posterior.codebook.set_aside
    rows = [[item.name, item.reason] for item in items[:_MOST_COLUMNS]]
    note = left_out(len(rows), len(items), "items")
    return Table("Items that were set aside", ["Item", "Reason"], rows, note, words=2)
