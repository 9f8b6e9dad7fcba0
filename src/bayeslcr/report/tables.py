"""The report's tables of estimates."""

import numpy as np
import pandas as pd

from bayeslcr.data.codebook import Item
from bayeslcr.data.options.codes import Codes
from bayeslcr.model.measured import measured_family
from bayeslcr.posterior.combined import combined_answers
from bayeslcr.posterior.convergence.diagnostics import rounded_up, sampled_probabilities
from bayeslcr.posterior.convergence.rule import LEAST_ESS, MOST_ERROR, MOST_RHAT
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.posterior.scores import answer_numbers, scored_items
from bayeslcr.report.blocks import Cell, Table, class_cells
from bayeslcr.report.cautions import floor_caution
from bayeslcr.report.distributions import by_item, item_estimates
from bayeslcr.report.naming import Naming
from bayeslcr.report.ratios import Ratios
from bayeslcr.report.sample import Shown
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


def fitting_items(posterior: Posterior) -> tuple[list[int], str]:
    """The coded items whose answers a table has room for, and a sentence on any others."""
    sizes = sorted((len(item.answers) for item in posterior.codebook.coded), reverse=True)
    count = int(np.searchsorted(np.cumsum(sizes), _MOST_ANSWERS, "right"))
    return most_telling(posterior, posterior.codebook.coded, count) if count else ([], "")


def probability_cell(mean: float, lower: float, upper: float) -> Cell:
    span = f"{number(lower)}\N{EN DASH}{number(upper)}" if upper >= 0 else ""
    return Cell(number(mean), span, shade=mean)


def combined(posterior: Posterior, answers: Codes) -> Table:
    table, classes = combined_answers(posterior, answers), shown_classes(posterior)
    labels, keys = item_labels(posterior), table.index.droplevel("class").unique()
    rows = [
        [Cell(labels[name], wording), *(probability_cell(*own) for own in values[:classes])]
        for (name, wording), values in zip(
            keys[:_MOST_ANSWERS], by_item(table, len(posterior.classes)).values(), strict=False
        )
    ]
    note = left_out(len(rows), len(keys), "items") + classes_left_out(posterior)
    head: list[Cell | str] = ["Item", *class_cells(posterior)[:classes]]
    return Table("Probabilities of combined answers, with 95% intervals", head, rows, note)


def profiles(posterior: Posterior) -> Table:
    items = posterior.codebook.items
    classes = shown_classes(posterior)
    chosen, note = fitting_items(posterior)
    values = item_estimates(posterior)
    labels = item_labels(posterior)
    rows = list[list[Cell]]()
    for at in chosen:
        rows.append([Cell(labels[items[at].name])])
        for answer, estimates in zip(items[at].answers, values[at][:, :classes], strict=True):
            rows.append([Cell(answer), *(probability_cell(*own) for own in estimates)])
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
    return found + measured_tables(
        posterior, scored_items(codebook), item_labels(posterior).__getitem__
    )


def measured_tables(posterior: Posterior, items: list[Item], shown: Shown) -> list[Table]:
    """The means of these items, and the sds of those that have their own."""
    found = []
    if items:
        caption = "Means by class, with 95% intervals"
        found.append(_by_item(posterior, caption, posterior.means, items, _units(items), shown))
    if free := [item for item in items if item.measured and measured_family(item.type).free_sd]:
        caption = "Standard deviations within the classes, with 95% intervals"
        note = floor_caution(posterior)
        found.append(_by_item(posterior, caption, posterior.sds, free, note, shown))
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
    posterior: Posterior,
    caption: str,
    table: pd.DataFrame,
    items: list[Item],
    note: str,
    shown: Shown,
) -> Table:
    classes = shown_classes(posterior)
    chosen, omitted = most_telling(posterior, items, _MOST_MEANS)
    estimates = by_item(table, len(posterior.classes))
    rows = []
    for at in chosen:
        name = posterior.codebook.items[at].name
        by_class = estimates[name][:classes]
        decimals = decimals_for(by_class)
        cells = [Cell(*interval(mean, lower, upper, decimals)) for mean, lower, upper in by_class]
        rows.append([Cell(shown(name)), *cells])
    note = omitted + classes_left_out(posterior) + note
    if posterior.attachments.withheld.moments:
        note += " Estimates that would rest on a few respondents are withheld."
    head: list[Cell | str] = ["Item", *class_cells(posterior)[:classes]]
    return Table(caption, head, rows, note, folded=not posterior.codebook.measured)


def odds_ratios(posterior: Posterior) -> Table:
    design, ratios, shown = posterior.codebook.design, Ratios(posterior), Naming(posterior)
    columns, note = chosen_columns(posterior, None, _MOST_COLUMNS)
    selected, priors = posterior.specification.selects_predictors, column_priors(posterior)
    rows = []
    for at in columns:
        cells = [Cell(own.estimate, own.span, strong=own.clear) for own in ratios.texts(at)]
        inclusion = [Cell(inclusion_text(ratios.inclusion(at), priors[at]))] if selected else []
        rows.append([Cell(shown.columns[at]), *inclusion, *cells])
    note += f"{classes_left_out(posterior)}Bold marks an interval that excludes 1. "
    note += ratios.references(shown, design.columns) + ratios.adjustment()
    if selected and ratios.is_adjusted:
        note += (
            "Inclusion is the probability that a term matters at all. It weighs every contrast "
            "between classes together, so it can be low although one interval excludes 1, or high "
            "although none does. "
        )
    names = class_cells(posterior)
    return Table(
        f"Odds ratios against {class_names(posterior)[posterior.reference]}, with 95% intervals",
        ["Term", *(["Inclusion"] if selected else []), *(names[at] for at in ratios.groups)],
        rows,
        note,
        open_rows=20,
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
