"""What the outputs say of the rows used, missing values and a survey's design."""

import numpy as np
import pandas as pd

from bayeslcr.data.options import shell
from bayeslcr.data.text import counted
from bayeslcr.posterior.posterior import SHARE, Posterior
from bayeslcr.report.blocks import Block, Heading, TableBlock
from bayeslcr.report.classes import MOST_CLASSES, has_classes
from bayeslcr.report.columns import column_table
from bayeslcr.report.model_parts import occasion_noun, selects_items
from bayeslcr.report.naming import Shown
from bayeslcr.report.tables import MOST_ROWS, ColumnFormats, class_table, listing
from bayeslcr.report.wording import joined, left_out, number, percent, series

EXCLUDED, MISSING_ANSWERS = "Excluded: ", "Missing answers, n (%)"  # labels in tables
_MOST_REASONS = 15
WITHOUT_ROWS = (
    "This fit was saved without its rows, so whatever needs single respondents is left out: the "
    "quality of the classification, the co-clustering map, the predictive checks, the effects "
    "of predictors on class probabilities, and any outcomes."
)
FEW_DEGREES = 10
_MOSTLY_MISSING = 0.5
_WHOLE_GROUP = 20  # respondents, too many for all to lack a predictor by chance


def input_rows(posterior: Posterior, noun: str = "row") -> str:
    """Count what the data held before any exclusion, which with waves or times is people."""
    rows = posterior.provenance.rows
    return f"{rows:,} people" if posterior.codebook.is_longitudinal else counted(rows, noun)


def when_attending(posterior: Posterior) -> str:
    """Return the words that follow a mention of missing answers."""
    return (
        f" at a {occasion_noun(posterior)} that a person attended"
        * posterior.codebook.is_longitudinal
    )


def accounting(posterior: Posterior) -> str:
    """State how many rows were used, how many were excluded, and why."""
    source = posterior.provenance
    text = f"Used {source.rows_used:,} of {input_rows(posterior)}"
    if source.respondents != source.rows_used:
        text += f", which stand for {source.respondents:,} respondents"
    reasons = [
        f"{count:,} {reason.replace('; ', ' and ')}"
        for reason, count in list(source.exclusions.items())[:4]
    ]
    if len(source.exclusions) > 4:
        reasons.append("and other reasons")
    if not reasons:
        return f"{text}; none excluded."
    return f"{text}; {source.rows - source.rows_used:,} excluded ({'; '.join(reasons)})."


def taken_as_numbers(posterior: Posterior, shown: Shown = str) -> str:
    """Warn of predictors with only a few values that were given a single slope."""
    variables = posterior.codebook.codes_taken_as_numbers
    if len(variables) > 1:
        names = series(
            (f"{shown(variable.name)} ({variable.few_codes})" for variable in variables), 5
        )
        return (
            f"{names} have only a few values each, and were taken as numbers, with the same effect "
            "for each step. If any stands for categories, name it in categorical= (--categorical)."
        )
    if not variables:
        return ""
    name = shown(variables[0].name)
    return (
        f"{name} has only {variables[0].few_codes} values, and was taken as a number, with the "
        "same effect for each step. If they stand for categories, fit again with "
        f"categorical={name!r} ({shell.option('categorical', name)})."
    )


def set_aside_finding(posterior: Posterior, shown: Shown) -> str:
    items = posterior.codebook.set_aside
    reasons = series((f"{shown(item.name)} ({item.reason})" for item in items), 3)
    return f"Set aside {reasons}." if items else ""


def _described(posterior: Posterior, shown: Shown) -> str:
    design = posterior.codebook.survey
    parts = [f"the weights in {shown(design.weights)}"] if design.weights else []
    if cap := posterior.provenance.reading.get("max_weight"):
        parts[0] += f" (trimmed at {cap:g})"
    if design.strata:
        strata = "stratum" if design.stratum_count == 1 else "strata"
        parts.append(f"{design.stratum_count:,} {strata} ({shown(design.strata)})")
        if posterior.provenance.reading.get("lone_strata"):
            parts[-1] = parts[-1][:-1] + "; any with one unit is compared with the grand mean)"
    if design.clusters:
        parts.append(f"{counted(design.unit_count, 'cluster')} ({shown(design.clusters)})")
    return series(parts)


def _freedom(posterior: Posterior) -> str:
    return f"{counted(posterior.codebook.survey.degrees_of_freedom, 'degree')} of freedom"


def design_finding(posterior: Posterior, shown: Shown = str) -> str:
    design = posterior.codebook.survey
    if not design:
        if design.weights:
            return f"The weights in {shown(design.weights)} are all equal, so they change nothing."
        return ""
    text = (
        f"Estimates and intervals allow for {_described(posterior, shown)}, with "
        f"{_freedom(posterior)}."
    )
    if design.degrees_of_freedom < FEW_DEGREES:
        text += " With so few degrees of freedom, the intervals' widths are themselves rough."
    return text


def imputed(posterior: Posterior) -> pd.DataFrame:
    """Return the rows of ``missing`` for the predictors that were imputed."""
    table = posterior.missing
    return table[(table["role"] == "predictor") & (table["share"] > 0)]


def _with_shares(table: pd.DataFrame, shown: Shown, decimals: int) -> list[str]:
    return [f"{shown(name)} ({percent(share, decimals)})" for name, share in table["share"].items()]


def imputation_finding(posterior: Posterior, shown: Shown = str) -> str:
    table = imputed(posterior).sort_values("share", ascending=False)
    if table.empty:
        return ""
    listed = series(_with_shares(table, shown, 0), 5)
    text = f"Those who lack a predictor are kept, and it is imputed: {listed}."
    return joined(text, *imputation_cautions(posterior, shown))


def imputation_cautions(posterior: Posterior, shown: Shown) -> list[str]:
    table, sentences = imputed(posterior).sort_values("share", ascending=False), []
    if mostly := list(table.index[table["share"] > _MOSTLY_MISSING]):
        sentences.append(
            f"Most respondents lack {series(map(shown, mostly), 3)}, so the results lean on their "
            "being like the rest."
        )
    return [*sentences, *_never_asked(posterior, list(table.index), shown)[:2]]


def _never_asked(posterior: Posterior, names: list[str], shown: Shown) -> list[str]:
    """Warn of each predictor that is missing for a whole category of another."""
    if (dataset := posterior.respondents) is None or not names:
        return []
    frame, sentences = dataset.predictors, []
    names = [name for name in names if name in frame]
    for other, categories in frame.select_dtypes("category").items():
        sizes = pd.Series(dataset.counts).groupby(categories, observed=True).sum()
        known = frame[names].notna().groupby(categories, observed=True).any()
        is_large = sizes.to_numpy() >= _WHOLE_GROUP
        for level, at in np.argwhere(~known.to_numpy() & is_large[:, None]):
            sentences.append(
                f"Nobody whose {shown(other)} is {shown(sizes.index[level])} has a value of "
                f"{shown(names[at])}, so theirs is taken from other groups. If it does not apply "
                "to them, make that a category of its own."
            )
    return sentences


def sample_finding(posterior: Posterior, shown: Shown) -> str:
    return joined(design_finding(posterior, shown), imputation_finding(posterior, shown))


def respondents(posterior: Posterior) -> list[Block]:
    """Return a page's account of the rows, the columns, missing values and a survey's design."""
    source = posterior.provenance
    unit = "person" if posterior.codebook.is_longitudinal else "row"
    text = f"No {unit} was excluded."
    if source.exclusions:
        text = f"A {unit} was excluded only for the reasons below."
    text += " A respondent who skipped some of the items is kept, with the answers that they gave."
    if posterior.codebook.is_longitudinal:
        text += f" So is one who missed some of the {occasion_noun(posterior)}s."
    if source.respondents != source.rows_used:
        text += (
            f" The {source.rows_used:,} rows analysed stand for {source.respondents:,} respondents."
        )
    blocks: list[Block] = [text]
    if source.exclusions:
        blocks.append(exclusions(posterior))
    blocks += set_aside(posterior)
    blocks.append(WITHOUT_ROWS if posterior.respondents is None else column_table(posterior))
    if (posterior.missing["share"] > 0).any():
        blocks += [Heading("Missing values"), imputation_finding(posterior), missing(posterior)]
    if design := posterior.codebook.survey:
        text = design_finding(posterior)
        if design.weights:
            text += (
                " The spread of the weights alone would make variances "
                f"{number(design.weighting_effect)} times as large. Counts of respondents are not "
                "weighted."
            )
        blocks += [Heading("The survey's design"), text]
        if has_classes(posterior) and len(posterior.design_effects):
            blocks.append(_design_effects(posterior))
    return blocks


def set_aside(posterior: Posterior, shown: Shown = str) -> list[TableBlock]:
    items = posterior.codebook.set_aside
    rows = [[shown(item.name), item.reason] for item in items[:MOST_ROWS]]
    caption, note = "Items that were set aside", left_out(len(rows), len(items), "items")
    return [TableBlock(caption, ["Item", "Reason"], rows, note, words=2)] if items else []


def exclusions(posterior: Posterior) -> TableBlock:
    source = posterior.provenance
    reasons = sorted(source.exclusions.items(), key=lambda pair: -pair[1])
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = [("other reasons", sum(n for _, n in reasons[_MOST_REASONS:]))]
    counts = [("In the data", source.rows)]
    counts += [(f"{EXCLUDED}{why.replace('; ', ' and ')}", count) for why, count in reasons]
    counts.append(("Analysed", source.rows_used))
    rows = [[name, f"{count:,}", number(100 * count / source.rows, 1)] for name, count in counts]
    note = f"The records stand for {source.respondents:,} respondents."
    note *= source.respondents != source.rows_used
    units = "People" if posterior.codebook.is_longitudinal else "Records"
    return TableBlock(f"{units} analysed and excluded", [units, "Number", "%"], rows, note)


def missing(posterior: Posterior, shown: Shown = str) -> TableBlock:
    whole = posterior.missing
    lacking = whole[whole["share"] > 0].sort_values(["role", "share"], ascending=False)
    note = "Nothing is missing in the other items and predictors." * (len(lacking) < len(whole))
    note += " Shares are not weighted." * bool(posterior.codebook.survey.weights)
    if posterior.codebook.growth:
        note += " These count the people who skipped an item at any visit."
    elif posterior.codebook.waves:
        note += (
            " These count the people who skipped an item at any wave that they attended, or whose "
            "value of a predictor is unknown at any wave where the model uses it."
        )
    columns: ColumnFormats = {
        "Variable": lambda row: shown(str(row.Index)),
        "Role": lambda row: row.role.capitalize(),
        "Missing": lambda row: f"{row.missing:,}",
        "Share": lambda row: percent(row.share, 1),
    }
    caption = "Missing values among the respondents used"
    return listing(caption, lacking, columns, note, of="columns that have any", words=2)


def _design_effects(posterior: Posterior) -> TableBlock:
    effects, classes = posterior.design_effects["design_effect"], posterior.classes[:MOST_CLASSES]
    terms, rows = effects.index.unique("term"), []
    for term in terms[:MOST_ROWS]:
        cells = (number(effects.get((term, label), np.nan)) for label in classes)
        rows.append(["Share" if term == SHARE else f"Log odds: {term}", *cells])
    note = (
        "Each is the design's variance over what the model would give in a simple random sample of "
        "this size. It takes in any misfit of the model too, and is never taken to be under 1."
    )
    omitted = left_out(len(rows), len(terms), "rows")
    return class_table(posterior, "Design effects", "Estimate", rows, note, omitted=omitted)


def sample_methods(posterior: Posterior, shown: Shown) -> list[str]:
    sentences = []
    table, variables = imputed(posterior), posterior.codebook.design.variables
    if len(table := table[table.index.isin([variable.name for variable in variables])]):
        listed = series(_with_shares(table, shown, 1), 20)
        conditionals = posterior.codebook.distribution.conditionals
        is_tree = any(conditional.splits is not None for conditional in conditionals)
        form = "a classification tree" if is_tree else "a sequence of multinomial logit regressions"
        sentences.append(
            f"Missing values of {listed} were taken to be missing at random, and were summed out "
            "within the sampler, over a predictor's categories or groups of its values. Their "
            f"distribution given the other predictors, {form}, was estimated with the model."
        )
    design = posterior.codebook.survey
    if not design:
        return sentences
    sentences.append(f"The analysis allowed for {_described(posterior, str)}.")
    if design.weights:
        sentences.append(
            "Each respondent's likelihood was raised to their weight, scaled to a mean of 1 "
            "(Savitsky and Toth 2016)."
        )
    sentences.append(
        "Standard errors were the design's, from each sampling unit's influence on the posterior "
        "means (Giordano and Broderick 2023), but never under the posterior's own. Intervals were "
        f"widened to them, with a t distribution on {_freedom(posterior)}."
    )
    discounted = ["the number of classes"] if posterior.specification.chosen else []
    if posterior.specification.selects_predictors and posterior.codebook.terms:
        discounted.append("each predictor, in a normal approximation,")
    if discounted:
        sentences.append(
            f"The evidence on {' and on '.join(discounted)} was discounted by its design effect "
            "(Lumley and Scott 2015)."
        )
    subjects = ["each item's inclusion"] * selects_items(posterior)
    subjects += ["each item's direct effects"] * bool(posterior.codebook.dependence.direct)
    if subjects:
        sentences.append(
            f"The evidence on {' and on '.join(subjects)} was discounted by its own design effect "
            "(Rao and Scott 1984; Lumley and Scott 2015)."
        )
    if selects_items(posterior):
        sentences.append(
            "The items' inclusion was found by Laplace's method at the posterior mode, and all "
            "other estimates are from the model with every item."
        )
    return sentences
