"""Findings, tables and methods on local dependence: a trait, pairs, direct effects, outliers."""

import numpy as np
import pandas as pd

from bayeslcr.data.item_types import type_name
from bayeslcr.kernels.likelihood.dependence_terms import OUTLIER_SHAPE
from bayeslcr.model.dependence.effect_design import EffectDesign
from bayeslcr.model.dependence.effects import COMMON_LOADING_SCALE, MEASURED_FACTOR, PRIOR_SDS
from bayeslcr.model.measured import measured_family
from bayeslcr.posterior.analysis import one_population
from bayeslcr.posterior.analysis.analysis import Analysis
from bayeslcr.posterior.analysis.trajectory_checks import LEVEL_SHARE
from bayeslcr.posterior.posterior import Posterior
from bayeslcr.report.blocks import Block, Cell, Heading, TableBlock
from bayeslcr.report.model_parts import kept_effects, selects_items
from bayeslcr.report.naming import Shown, item_labels
from bayeslcr.report.wording import (
    BOUNDS,
    interval,
    joined,
    left_out,
    number,
    probability,
    series,
    share_text,
)

_MOST_ROWS = 100
UNCLEAR = 0.25  # an inclusion probability from which a direct effect is shown


def dependence_findings(analysis: Analysis, shown: Shown = str) -> list[str]:
    """Return a sentence or two for each kind of local dependence in the model."""
    dependence, found = analysis.codebook.dependence, []
    if dependence.trait:
        stable = (
            "A person has one value of it for all waves, so the transitions are net of that stable "
            "difference between people."
        ) * bool(analysis.codebook.waves and len(analysis.classes) > 1)
        found.append(joined(_trait_finding(analysis, shown), stable))
    if dependence.pairs:
        found.append(_pair_finding(analysis, shown))
    if dependence.direct:
        found.append(_direct_finding(analysis, shown))
    if dependence.outliers:
        found.append(_outlier_finding(analysis))
    return found


def _outlier_finding(analysis: Analysis) -> str:
    mean, span = share_text(analysis.dependence.outlier_share, 1)
    return (
        f"About {mean} of respondents answered at random (95% interval {span}). The classes' "
        "profiles leave them out."
    )


def excludes_zero(table: pd.DataFrame) -> pd.Series:
    return (table["lower"] > 0) | (table["upper"] < 0)


def common_loading(analysis: Analysis) -> tuple[str, str]:
    """Format the one loading, in the direction in which it is positive."""
    mean, lower, upper = analysis.dependence.loadings[BOUNDS].iloc[0]
    return interval(mean, lower, upper) if mean >= 0 else interval(-mean, -upper, -lower)


def _trait_finding(analysis: Analysis, shown: Shown) -> str:
    table = analysis.dependence.loadings
    where = "the answers" if len(analysis.classes) == 1 else "each class"
    clear = table[excludes_zero(table)]
    if analysis.codebook.dependence.has_common_loading:
        mean, span = common_loading(analysis)
        return (
            f"A continuous trait was allowed for in {where}, and all the items have one loading on "
            f"it: {mean} (95% interval {span})."
        )
    if not len(clear):
        return f"No item clearly follows the continuous trait that was allowed for in {where}."
    clearest = (clear["mean"] / clear["sd"]).abs().nlargest(3).index
    count = "all of" if len(clear) == len(table) else f"{len(clear):,} of"
    return (
        f"A continuous trait runs through {where}, and {count} the {len(table):,} ordered items "
        f"follow it, most clearly {series(map(shown, clearest))}."
    )


def _pair_finding(analysis: Analysis, shown: Shown) -> str:
    effects = analysis.dependence.pair_effects
    is_clear = excludes_zero(effects).groupby(["item", "other"], sort=False).any()
    names = [f"{shown(item)} with {shown(other)}" for item, other in is_clear.index]
    text = f"The model lets these items depend on each other within a class: {series(names, 5)}."
    if unclear := [name for name, clear in zip(names, is_clear, strict=True) if not clear]:
        text += f" There is no clear sign of it for {series(unclear, 5)}."
    return text


def _direct_finding(analysis: Analysis, shown: Shown) -> str:
    inclusion = analysis.dependence.direct_inclusion.sort_values(ascending=False)
    by_wave = analysis.codebook.has_direct_waves
    name = shown(str(analysis.codebook.dependence.direct))
    where, groups = ("at", "different waves") if by_wave else ("in", f"the groups of {name}")

    def named(some: pd.Series) -> str:
        return series((f"{shown(str(item))} ({probability(p)})" for item, p in some.items()), 6)

    likely = inclusion[inclusion >= 0.5]
    unclear = inclusion[inclusion.between(UNCLEAR, 0.5, "left")]
    text = f"No item is likely to work differently {where} {groups}."
    if len(likely):
        who = f"answers differ at {groups}" if by_wave else f"{groups} answer differently"
        text = (
            f"Beyond any difference in classes, {who} on {named(likely)}, and the model allows "
            "for that. In brackets is its probability."
        )
    if len(unclear):
        text += f" The data can't tell for {named(unclear)}."
    if 2 * len(likely) > len(inclusion):
        text += (
            f" With so few items alike, the {_groups(analysis)}' classes can hardly be compared."
        )
    return text


def _groups(posterior: Posterior) -> str:
    """Return the word for what the direct effects compare."""
    return "waves" if posterior.codebook.has_direct_waves else "groups"


def dependence_section(analysis: Analysis) -> list[Block]:
    """Say whether the classes are types, and tabulate any effects of local dependence."""
    dependence, tables = analysis.codebook.dependence, analysis.dependence
    blocks: list[Block] = [analysis.continuum.verdict, profile_meaning(analysis)]
    if dependence.trait:
        note = f"A loading is what one standard deviation of the trait adds to {_scales(analysis)}."
        if unordered := [item.name for item in analysis.codebook.items if not item.has_order]:
            note += f" Items with no known order have none: {series(unordered)}."
        clear = f"{excludes_zero(tables.loadings).sum():,} of the {len(tables.loadings):,}"
        if dependence.has_common_loading:
            mean, span = common_loading(analysis)
            note += f" All share one, of {mean} ({span}), and its sign is only a convention."
        else:
            note += f" The interval excludes zero for {clear} items."
        blocks += [Heading("The trait"), _estimates(analysis, "Loadings", tables.loadings, note)]
    if len(tables.trait_means):
        groups = f"the groups of {dependence.direct}"
        note = f"They are between {groups} within a class, in the trait's sds."
        blocks.append(_estimates(analysis, "Differences in the trait", tables.trait_means, note))
    if dependence.pairs:
        note = "Each is a log odds ratio between the two items' answers, the same in every class."
        effects = _estimates(analysis, "Pairs' effects", tables.pair_effects, note)
        blocks += [Heading("Pairs of items"), effects]
    if dependence.direct:
        blocks += [Heading(f"Direct effects of {dependence.direct}"), *_direct_tables(analysis)]
    if dependence.outliers:
        blocks += [
            Heading("Random answers"),
            f"{_outlier_finding(analysis)} Their answers say nothing of their class, so their "
            "class probabilities are those of their predictors alone.",
            TableBlock(
                "Random answers, with a 95% interval",
                ["Quantity", "Estimate"],
                [["Share of respondents", Cell(*share_text(tables.outlier_share, 1))]],
            ),
        ]
    return blocks


def profile_meaning(posterior: Posterior) -> str:
    dependence = posterior.codebook.dependence
    if not dependence or len(posterior.classes) == 1:
        return ""
    text = "In this model every item may differ between classes: none is selected out."
    if selects_items(posterior):
        kept = kept_effects(posterior)
        text = f"An item that is excluded keeps its {kept}." if kept else ""
    over = ["the trait"] * dependence.trait
    over += [f"the {_groups(posterior)}"] * bool(dependence.direct)
    return joined(text, f"A class's profile is an average over {series(over)}." if over else "")


def _scales(posterior: Posterior) -> str:
    """Name the scale on which an effect acts, for each type of item in the fit."""
    families = {item.type: measured_family(item) for item in posterior.codebook.measured}
    parts = ["the log odds of each step up an item's scale"] if posterior.codebook.coded else []
    parts += [
        f"for a {type_name(kind)} item {family.shift_description}"
        for kind, family in families.items()
    ]
    return "; ".join(parts)


def _direct_tables(analysis: Analysis) -> list[Block]:
    inclusion, labels = analysis.dependence.direct_inclusion, item_labels(analysis)
    ranked = inclusion.sort_values(ascending=False).head(_MOST_ROWS // 4)
    rows = [
        [Cell(labels[str(item)]), Cell(probability(p), strong=p >= 0.5)]
        for item, p in ranked.items()
    ]
    note = (
        f"{left_out(len(rows), len(inclusion), 'items (the likeliest)')}Before the data it was "
        f"{number(1 / (len(inclusion) + 1))} for each."
    )
    where = "between waves" if analysis.codebook.has_direct_waves else "in the groups"
    caption = f"The probability that an item works differently {where}"
    blocks: list[Block] = [TableBlock(caption, ["Item", "Probability"], rows, note)]
    effects = analysis.dependence.direct_effects
    if len(effects := effects[effects["inclusion"] >= UNCLEAR]):
        note = (
            f"An effect is what the group adds, within a class, to {_scales(analysis)}. It is "
            f"given that the item has one, for the items with a probability of {UNCLEAR} or more."
        )
        blocks.append(_estimates(analysis, "Direct effects", effects, note))
    return blocks


def _estimates(posterior: Posterior, caption: str, table: pd.DataFrame, note: str) -> TableBlock:
    labels = item_labels(posterior) if table.index.names == ["item"] else {}
    keys = table.index.to_frame().to_numpy()[:_MOST_ROWS]
    rows = [
        [*(Cell(labels.get(key, key)) for key in row), Cell(*interval(*bounds))]
        for row, bounds in zip(keys, table[BOUNDS].to_numpy(), strict=False)
    ]
    head = [str(name).replace("_", "'s ").capitalize() for name in table.index.names]
    note = left_out(len(rows), len(table), "rows") + note
    return TableBlock(
        f"{caption}, with 95% intervals", [*head, "Estimate"], rows, note, words=len(head)
    )


def dependence_methods(posterior: Posterior) -> list[str]:
    """Describe the model's terms for local dependence, and their priors."""
    dependence = posterior.codebook.dependence
    names = [item.name for item in posterior.codebook.items]
    sentences = []
    if dependence.trait:
        nodes = EffectDesign(posterior.codebook.items, dependence).nodes.shape[1]
        loadings = (
            "Each ordered item had a loading on it, the same in all classes, as in the generalised "
            "partial credit model (Muraki 1992)"
        )
        if dependence.has_common_loading:
            loadings = (
                "All ordered items had one loading on it, in all classes, as in Qu, Tan and Kutner "
                "(1996) but with a logistic link"
            )
        sentences.append(
            f"A standard normal trait, summed over {nodes} evenly spaced nodes, ran through each "
            f"class. {loadings}."
        )
    if dependence.trait and posterior.codebook.waves:
        sentences.append(
            "A person had one value of the trait for all waves, as in the random-intercept model "
            "of Muthén and Asparouhov (2022)."
        )
    if dependence.pairs:
        pairs = series((f"{names[j]} with {names[other]}" for j, other in dependence.pairs), 20)
        sentences.append(
            f"Log-linear terms, the same in all classes, joined {pairs}: linear in an ordinal "
            "item's answers, and free in a categorical item's."
        )
    if dependence.direct:
        sentences.append(
            f"Each item could have direct effects of {dependence.direct}, the same in all classes, "
            "which were in or out together; the share of items with them had a "
            f"Beta(1, {len(names)}) prior."
        )
    if dependence.direct and dependence.trait:
        sentences.append(
            "The trait's mean could differ between its groups, with a standard normal prior."
        )
    if dependence.outliers:
        sentences.append(
            f"A share of respondents, with a Beta(1, {OUTLIER_SHAPE:g}) prior, answered uniformly "
            "at random."
        )
    if is_common := dependence.has_common_loading:
        sentences.append(
            "The common loading l had a prior density proportional to exp(-(l/s)^4/2), with s = "
            f"{COMMON_LOADING_SCALE:g} divided by the square root of K - 1 for items of K answers."
        )
    kinds = (
        ("a loading", PRIOR_SDS["loading"], dependence.trait and not is_common),
        ("a pair's term", PRIOR_SDS["pair"], dependence.pairs),
        ("a direct effect", PRIOR_SDS["direct"], dependence.direct),
    )
    if sds := [f"{sd:g} for {name}" for name, sd, is_used in kinds if is_used]:
        measured = f", and multiplied by {MEASURED_FACTOR:g} for a measured item"
        sentences.append(
            f"{'The other' if is_common else 'These'} effects had normal priors around 0, with "
            f"standard deviation {series(sds)}, divided by the square root of K - 1 for each item "
            "whose K answers entered as steps"
            f"{measured if posterior.codebook.measured else ''}."
        )
    return sentences


def continuum_methods(analysis: Analysis) -> list[str]:
    if analysis.continuum.finding is None:
        return []
    if analysis.codebook.growth:
        return [
            "We compared the classes by BIC with one population that had random effects, and took "
            f"them as parallel if {LEVEL_SHARE:.0%} of the variance between their curves was in "
            "level."
        ]
    gaps = (
        "we counted the respondents along each two classes' linear discriminant and along each "
        "measured item, and looked for a gap with under half the density at either class's mean."
    )
    if analysis.continuum.verdict == one_population.GAPS.verdict:
        return [f"To tell types from a continuum, {gaps}"]
    if one_population.is_applicable(analysis) and np.isnan(analysis.continuum.explained):
        return [
            "To tell types from a continuum, we compared the classes with one population of "
            "correlated items. Classes whose profiles crossed were not taken as levels of a scale."
        ]
    deciles = " Measured items entered by their deciles." if analysis.codebook.measured else ""
    if analysis.continuum.verdict == one_population.SOME_GAPS.verdict:
        deciles += f" Then {gaps}"
    elif analysis.continuum.verdict == one_population.OTHER_ITEMS.verdict:
        deciles += " The normal items alone were also compared with one correlated population."
    return [
        "To tell types from a continuum, we compared the classes, two classes and a single normal "
        "or log-normal trait by their maximum log likelihood less their number of parameters, "
        "taking a difference of over two standard errors (Vuong 1989) as clear. Classes whose "
        f"profiles crossed were not taken as levels of one scale.{deciles}"
    ]
