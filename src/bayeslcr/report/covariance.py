"""What the outputs say of the normal items' covariance, and their standardised profiles."""

from collections.abc import Iterator
from dataclasses import replace

from bayeslcr.data.covariance import COVARIANCES, NORMAL_TYPE, ONE_MATRIX
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.blocks import Cell, Row, TableBlock
from bayeslcr.report.classes import has_contrasts, is_described
from bayeslcr.report.distributions import by_row
from bayeslcr.report.line_values import standardised
from bayeslcr.report.model_parts import items_by_type
from bayeslcr.report.naming import Naming, Shown
from bayeslcr.report.outputs import ReportStyle
from bayeslcr.report.tables import MOST_ROWS, class_table, estimate_cells, interval_note
from bayeslcr.report.wording import joined, left_out, number, series

_FLAWS = {
    "collapsed": ("†", "a class collapsed onto tied values"),
    "concentric": ("‡", "two classes differed in their spread, and hardly in their means"),
    "unmatched": ("§", "its classes followed the shapes of single items"),
    "tied": ("¶", "variances by class could follow tied values, and shared ones would do"),
    "correlated": ("#", "its further classes may only stand in for correlations"),
}
_MARKS = {"": ""} | {flaw: mark for flaw, (mark, _) in _FLAWS.items()}
_REMEDIES = {
    "skew": "a transformation, such as a logarithm, for skew",
    "floor or ceiling": "the type censored for a floor or ceiling",
    "ties": "the type ordinal for a scale with few values",
    "overdispersion": "the type negative_binomial for overdispersion",
}


def covariance_finding(posterior: Posterior, shown: Shown) -> str:
    """State the structure, and how the items' shapes could be modelled if they set the number."""
    choice = posterior.choice.covariances if posterior.choice else None
    verdict = posterior.covariance_choice.attrs["verdict"]
    if not (choice and choice.shapes):
        return verdict
    remedies = (
        f"{_REMEDIES[shape]} ({_named(posterior, names, shown)})"
        for shape, names in choice.shapes.items()
    )
    return joined(
        verdict,
        f"The estimates do not allow for the items' shapes. For that, use {series(remedies)}.",
        "Only normal items are correlated within classes, so give other types trait=True (--trait)."
        * bool(posterior.codebook.correlated and choice.shapes.keys() - {"skew"}),
    )


def _named(posterior: Posterior, names: list[str], shown: Shown) -> str:
    """Name up to three items, or else count them."""
    if len(names) == len(posterior.codebook.items) > 1:
        return "every item"
    return series(map(shown, names)) if len(names) < 4 else f"{len(names)} items"


def covariance_methods(posterior: Posterior) -> list[str]:
    """Describe the structure, its prior, and how it was chosen."""
    codebook, choice = posterior.codebook, posterior.choice and posterior.choice.covariances
    sentences = []
    has_profiles = posterior.specification.most_classes > 1 and not codebook.growth
    if NORMAL_TYPE in items_by_type(posterior) and has_profiles:
        structure = COVARIANCES[codebook.covariance]
        sentences.append(
            f"The normal items had {structure.description} (model {structure.mclust} of Scrucca et "
            "al. 2016)."
        )
    if codebook.correlated:
        sentences.append(
            "Their correlations had a uniform prior (Lewandowski, Kurowicka and Joe 2009), "
            "independent of the means and variances, and missing values were summed out."
        )
    if choice and choice.has_alternatives:
        compared = "had its own number of classes, and we" if posterior.specification.chosen else ""
        sentences.append(
            f"Each covariance structure {compared or 'was fitted by maximum likelihood, and we'} "
            "took the one with the least BIC, passing over any in which a class had collapsed."
        )
        if posterior.specification.chosen and ONE_MATRIX in {
            c.covariance for c in choice.candidates
        }:
            sentences.append(
                "Independent items got more classes than correlated ones only if that improved the "
                "fit by over two standard errors (Vuong 1989)."
            )
    if choice and choice.shapes:
        sentences.append(
            "As the shapes of single items can pass for classes (Bauer and Curran 2003), the "
            "number was found with counts taken as negative binomial and normal items transformed "
            "smoothly to normality, with tied and extreme values treated as censored."
        )
    return sentences


def structure_table(posterior: Posterior, _: ReportStyle) -> Iterator[TableBlock]:
    """Tabulate the BIC of each structure by the number of classes, if several were compared."""
    table = posterior.covariance_choice
    names = list(table.index.unique("covariance"))
    if len(names) < 2:
        return
    rows: list[Row] = [
        [
            str(classes),
            *(
                Cell(number(fit.bic, 1) + _MARKS[str(fit.flaw)], strong=bool(fit.reported))
                for fit in by_structure.itertuples()
            ),
        ]
        for classes, by_structure in table.groupby("classes")
    ]
    note = joined(
        "These are maximum-likelihood fits to the answers alone.",
        *(f"“{name.capitalize()}” is {COVARIANCES[name].description}." for name in names),
        *(
            f"{mark} Passed over, as {reason}."
            for flaw, (mark, reason) in _FLAWS.items()
            if (table["flaw"] == flaw).any()
        ),
        "Bold marks the model that is reported. BIC chooses the structure, and not the number.",
    )
    head = ["Classes", *map(str.capitalize, names)]
    yield TableBlock("BIC by covariance structure and number of classes", head, rows, note)


def standardised_profiles(posterior: Posterior, style: ReportStyle) -> Iterator[TableBlock]:
    """Tabulate the classes' means in sds from the overall mean, if every item is measured."""
    items, shown = list(posterior.codebook.items), Naming(posterior, style.journal)
    if posterior.codebook.coded or not (is_described(posterior) and has_contrasts(posterior)):
        return
    estimates = standardised(posterior, items[:MOST_ROWS]).values
    rows = [
        [Cell(shown(item.name)), *estimate_cells(by_class, decimals=2)]
        for item, by_class in zip(items, estimates, strict=False)
    ]
    note = interval_note(posterior, "Class means in standard deviations from the overall mean")
    omitted = left_out(len(rows), len(items), "items")
    yield class_table(posterior, "Standardised profiles", "Item", rows, note, omitted=omitted)


def correlation_table(posterior: Posterior, style: ReportStyle) -> Iterator[TableBlock]:
    """Tabulate the correlations by pair of items. Shared ones, or one class's, take one column."""
    if not len(table := posterior.correlations.dropna()):
        return
    shown, estimates = Naming(posterior, style.journal), by_row(posterior.correlations)
    is_shared = COVARIANCES[posterior.codebook.covariance].is_shared or len(posterior.classes) == 1
    if is_shared:
        estimates = by_row(table.groupby(["item", "other"], sort=False).head(1))
    elif not is_described(posterior):
        return
    rows = [
        [
            Cell(f"{shown(item)} with {shown(other)}"),
            *estimate_cells(by_class, signed=True, decimals=2),
        ]
        for (item, other), by_class in list(estimates.items())[:MOST_ROWS]
    ]
    note = joined(interval_note(posterior, "Posterior means"), "Bold intervals exclude zero.")
    omitted = left_out(len(rows), len(estimates), "pairs")
    caption = "Correlations" + " within the classes" * (len(posterior.classes) > 1)
    block = class_table(posterior, caption, "Items", rows, note, omitted=omitted)
    yield replace(block, head=["Items", "Correlation"]) if is_shared else block
